//! Building many mutants as one program, and running tests on them.

use std::collections::HashMap;
use std::time::Duration;

use crate::build::{Builder, Dialect, Program, excerpt};
use crate::collect::{Collector, share_out, with_workshop};
use crate::error::{Error, Result};
use crate::mutate::{CONTROL_SYMBOL, Mutable, Schema, Word};
use crate::run::{Bench, Runner, Session, Words};
use crate::spectra::{Ending, Observation, TestId, Verdict, has_bit, set_bit};
use crate::subject::{Subject, Version};

/// The schema counts what it needs itself, and builds and runs faster without gcov's counters.
const NO_COVERAGE: &str = "-fprofile-exclude-files=.";

/// A mutant's run is taken to hang after so many times the original's steps, and so many more.
const STEP_FACTOR: u64 = 10;
const SPARE_STEPS: u64 = 20_000;
/// The clock only has to end loops that the steps do not see, as in a library.
const TIME_FACTOR: u32 = 50;
const SPARE_TIME: Duration = Duration::from_millis(500);

/// A subject's golden version, ready to be mutated.
pub(super) struct Workbench<'a> {
    collector: &'a Collector<'a>,
    subject: &'a Subject,
    builder: &'a Builder<'a>,
    bench: &'a Bench<'a>,
    version: Version,
    original: Program,
    pub program: Mutable,
}

/// Some mutants, built.
pub(super) struct Trials<'a> {
    workbench: &'a Workbench<'a>,
    runner: Runner<'a>,
    /// Of the control words in the shared mapping.
    offset: usize,
    /// For each mutant that GCC accepts, its site's bit in [`Baseline::visited`].
    places: HashMap<usize, usize>,
    /// For each test of the plan that can be used.
    baselines: Vec<Option<Baseline>>,
}

/// A test's run with no mutant switched on.
#[derive(Clone)]
struct Baseline {
    outcome: Outcome,
    cpu_time: Duration,
    visited: Vec<u64>,
}

/// What a run did.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub observation: Observation,
    /// How many conditions it evaluated.
    pub steps: u64,
}

/// All that `work` builds is removed afterwards.
pub(super) fn with_workbench<T>(
    collector: &Collector<'_>,
    subject: &Subject,
    work: impl FnOnce(&Workbench<'_>) -> Result<T>,
) -> Result<T> {
    with_workshop(collector, subject, |builder, bench| {
        let mut version = subject.golden.clone();
        version.flags.push(NO_COVERAGE.into());
        let original = builder.build(subject, &subject.golden, Dialect::default())?;
        let program = Mutable::new(original.preprocessed(collector.toolchain)?, &version.program());
        work(&Workbench { collector, subject, builder, bench, version, original, program })
    })
}

impl Workbench<'_> {
    /// Builds those of `mutants` that GCC accepts, and runs `tests` with none switched on. A test
    /// that then differs from its plain run, as undefined behaviour may make it, is not used.
    pub fn trials(
        &self,
        mutants: &[usize],
        tests: &[TestId],
        plain: &[Observation],
    ) -> Result<Trials<'_>> {
        let mut schema = Schema::new(&self.program, mutants.iter().copied());
        let program = loop {
            match self.builder.rebuild(&self.version, &self.original, &schema.texts())? {
                Ok(program) => break program,
                Err(complaint) if schema.drop_rejected(&complaint) => {}
                Err(complaint) => {
                    return Err(Error::in_file(
                        &self.subject.origin,
                        format!("does not build with its mutants:\n{}", excerpt(&complaint)),
                        "write that code in plainer C, or leave its file out under [coverage]",
                    ));
                }
            }
        };
        let mut trials = Trials {
            workbench: self,
            offset: program.shared_offset(self.collector.toolchain, CONTROL_SYMBOL)?,
            runner: Runner::new(self.bench, program)?,
            places: schema.mutants().collect(),
            baselines: vec![None; self.subject.tests.len()],
        };
        let baselines = trials.each(tests, |session, &test| {
            let (run, plain) =
                (trials.baseline(session, test, schema.counted_sites())?, plain[test.index()]);
            Ok(run.filter(|run| run.outcome.observation.verdict(&plain) == Verdict::Pass))
        })?;
        for (test, baseline) in tests.iter().zip(baselines) {
            trials.baselines[test.index()] = baseline;
        }
        Ok(trials)
    }
}

impl Trials<'_> {
    /// Does `work` on each item, on all threads. The results are in the items' order.
    pub fn each<I: Sync, T: Send>(
        &self,
        items: &[I],
        work: impl Fn(&mut Session<'_>, &I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        share_out(&self.runner, items, work)
    }

    /// Whether GCC accepted the mutant.
    pub fn holds(&self, mutant: usize) -> bool {
        self.places.contains_key(&mutant)
    }

    /// Whether the test can be used and runs the mutant's code. If not, the mutant cannot change it.
    pub fn reaches(&self, test: TestId, mutant: usize) -> bool {
        let both = self.baselines[test.index()].as_ref().zip(self.places.get(&mutant));
        both.is_some_and(|(baseline, &place)| has_bit(&baseline.visited, place))
    }

    /// Runs a test that [reaches](Self::reaches) the mutant.
    pub fn run(&self, session: &mut Session<'_>, test: TestId, mutant: usize) -> Result<Outcome> {
        let baseline = self.baselines[test.index()].as_ref().expect("the test reaches the mutant");
        let steps = baseline.outcome.steps * STEP_FACTOR + SPARE_STEPS;
        let time = baseline.cpu_time * TIME_FACTOR + SPARE_TIME;
        let (outcome, ..) = self.run_as(session, test, mutant + 1, (steps, time), 0)?;
        Ok(outcome)
    }

    fn baseline(
        &self,
        session: &mut Session<'_>,
        test: TestId,
        sites: usize,
    ) -> Result<Option<Baseline>> {
        let limits = (u64::MAX, self.workbench.subject.limits.timeout);
        let (outcome, cpu_time, visits) = self.run_as(session, test, 0, limits, sites)?;
        let mut visited = vec![0; sites.div_ceil(64)];
        (0..sites).filter(|&site| visits[site] > 0).for_each(|site| set_bit(&mut visited, site));
        let baseline = Baseline { outcome, cpu_time, visited };
        Ok(Some(baseline).filter(|_| !outcome.observation.ending.is_limit()))
    }

    /// Also gives the time taken, and the visits of the first `sites`.
    fn run_as(
        &self,
        session: &mut Session<'_>,
        test: TestId,
        number: usize,
        (most_steps, most_time): (u64, Duration),
        sites: usize,
    ) -> Result<(Outcome, Duration, Vec<i64>)> {
        let Workbench { collector, subject, .. } = self.workbench;
        let most_steps = most_steps.min(u32::MAX.into());
        let mut preset = [0; Word::Steps as usize];
        preset[Word::Mutant as usize] = number as i64;
        preset[Word::StepLimit as usize] = most_steps as i64;
        let words =
            Words { offset: self.offset, preset: &preset, read: Word::Visits as usize + sites };
        let (test, most_time) =
            (&subject.tests[test.index()], most_time.min(subject.limits.timeout));
        let (mut observation, time, mut words) =
            session.run_with_words(collector.engine, test, most_time, &words)?;
        // A mutant can write anything into the words.
        let steps = (words[Word::Steps as usize] as u64).min(most_steps + 1);
        if steps > most_steps {
            observation = Observation { ending: Ending::Timeout, outputs: [0; 16] };
        }
        Ok((Outcome { observation, steps }, time, words.split_off(Word::Visits as usize)))
    }
}
