//! Getting the golden version's MC/DC data: from the store, or by running an instrumented build.

use std::collections::HashMap;

use rayon::prelude::*;

use super::workshop::{run_all, with_workshop};
use super::{Collection, Collector, Event, Notice};
use crate::build::{Builder, Dialect, Program, excerpt};
use crate::dependencies::Stamper;
use crate::error::Result;
use crate::mcdc::{FLAGS_SYMBOL, Instrumented, Unit};
use crate::run::{Bench, Runner};
use crate::spectra::{
    self, BitMatrix, Decisions, Quality, TestId, Verdict, has_bit, ones, set_bit,
};
use crate::store::{Evaluations, KeyBuilder};
use crate::subject::Subject;

pub(super) fn collect(collector: &Collector<'_>, subject: &Subject) -> Result<Decisions> {
    let plain = super::job::collect(collector, subject, &[], false)?;
    let all = (0..subject.tests.len()).map(TestId::new);
    let tests: Vec<_> = all.filter(|test| plain.unconfined.binary_search(test).is_err()).collect();
    let key = KeyBuilder::new("decisions").add(collector.golden_key(subject, plain.tier)).finish();
    let stamper = Stamper::new(collector.store, &subject.inputs);
    let evaluations = match stamper.fresh(collector.load(key)?).next() {
        Some(stored) => {
            collector.tell(Event::Stored(subject.tests.len()));
            stored.value
        }
        None => {
            collector.tell(Event::Stored(plain.unconfined.len()));
            with_workshop(collector, subject, plain.tier, |builder, bench| {
                let made = measure(collector, subject, &tests, builder, bench)?;
                stamper.save(key, &subject.name, made, &bench.dependencies())
            })?
        }
    };
    Ok(judge(collector, subject, &plain, &tests, evaluations))
}

/// Builds the golden version with all the decisions instrumented that the compiler accepts so.
fn build(
    collector: &Collector<'_>,
    subject: &Subject,
    builder: &Builder<'_>,
) -> Result<(Program, Instrumented)> {
    let original = builder.build(subject, &subject.golden, Dialect::default())?;
    let texts = original.preprocessed(collector.toolchain)?;
    let counts = |file: &str| subject.golden.scope.covers(file.as_ref());
    let mut units: Vec<_> = texts.into_par_iter().map(|text| Unit::new(text, counts)).collect();
    loop {
        let instrumented = Instrumented::new(&units);
        let complaint = match builder.rebuild(&subject.golden, &original, &instrumented.texts)? {
            Ok(program) => return Ok((program, instrumented)),
            Err(complaint) => complaint,
        };
        if !units.iter_mut().fold(false, |any, unit| unit.skip_rejected(&complaint) | any) {
            return Err(subject.cannot_build(
                format!("does not build when instrumented for MC/DC:\n{}", excerpt(&complaint)),
                "write that code in plainer C, or do without MC/DC",
            ));
        }
    }
}

fn measure(
    collector: &Collector<'_>,
    subject: &Subject,
    tests: &[TestId],
    builder: &Builder<'_>,
    bench: &Bench<'_>,
) -> Result<Evaluations> {
    let (program, instrumented) = build(collector, subject, builder)?;
    let Instrumented { measured, skipped, events, .. } = instrumented;
    let runner = Runner::new(bench, program)?;
    let offset = runner.array_offset(FLAGS_SYMBOL);
    let runs = run_all(collector, &runner, tests, |session, test| {
        session.run_for_flags(&subject.tests[test.index()], offset, events.len())
    })?;

    let (mut distinct, mut flags) = (HashMap::new(), Vec::new());
    let mut number = |row: Vec<u64>| {
        *distinct.entry(row).or_insert_with_key(|row| {
            flags.push(row.clone());
            flags.len() as u32 - 1
        })
    };
    let runs = runs.into_iter().map(|(_, (seen, row))| (seen, row.map(&mut number))).collect();

    // Many evaluations never happen, and get no column.
    let is_kept = |&flag: &usize| {
        !matches!(events[flag], spectra::Event::Evaluation(_))
            || flags.iter().any(|row| has_bit(row, flag))
    };
    let mut kept: Vec<_> = (0..events.len()).filter(is_kept).collect();
    kept.sort_by_key(|&flag| &events[flag]);
    let mut columns = vec![0; events.len()];
    kept.iter().enumerate().for_each(|(column, &flag)| columns[flag] = column);
    let rows = flags.iter().map(|flags| {
        let mut row = vec![0; kept.len().div_ceil(64)];
        ones(flags).for_each(|flag| set_bit(&mut row, columns[flag]));
        row
    });
    let events = kept.iter().map(|&flag| events[flag].clone()).collect();
    Ok(Evaluations { measured, skipped, events, rows: rows.collect(), runs })
}

/// A row is exact only if the instrumented program did what the plain one does.
fn judge(
    collector: &Collector<'_>,
    subject: &Subject,
    plain: &Collection,
    tests: &[TestId],
    Evaluations { measured, skipped, events, rows, runs }: Evaluations,
) -> Decisions {
    let mut matrix = BitMatrix::new(subject.tests.len(), events.len());
    let mut quality = vec![Quality::Missing; subject.tests.len()];
    let (mut changed, mut lost) = (Vec::new(), Vec::new());
    for (&test, (observation, row)) in tests.iter().zip(runs) {
        let differs =
            observation.verdict(&plain.golden.observations[test.index()]) == Verdict::Fail;
        if differs && plain.flaky.binary_search(&test).is_err() {
            changed.push(test);
        }
        let Some(row) = row else {
            lost.push(test);
            continue;
        };
        matrix.row_mut(test.index()).copy_from_slice(&rows[row as usize]);
        let is_doubtful = differs || observation.ending.is_limit();
        quality[test.index()] = if is_doubtful { Quality::Recovered } else { Quality::Exact };
    }
    if !changed.is_empty() {
        collector.tell(Event::Notice(Notice::Changed { subject: subject.label(), tests: changed }));
    }
    if !lost.is_empty() {
        collector.tell(Event::Notice(Notice::Lost { subject: subject.label(), tests: lost }));
    }
    Decisions { measured, skipped, events, matrix, quality }
}
