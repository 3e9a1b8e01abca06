//! One subject's collection: finding which runs the store lacks, and making them.

use std::collections::HashMap;
use std::sync::Once;
use std::time::{Duration, SystemTime};

use rayon::prelude::*;

use super::cross_check::{SANITIZER_FLAGS, Sample, cross_check};
use super::history::History;
use super::keys::TestKeys;
use super::stock::Stock;
use super::workshop::{run_all, spare_threads, with_workshop};
use super::{Collection, Collector, Event, Notice};
use crate::build::{Builder, Dialect};
use crate::error::Result;
use crate::run::{Bench, Engine, Run, Runner};
use crate::spectra::{Level, Quality, TestId};
use crate::store::{Batch, StoredRun};
use crate::subject::{Subject, Version};

/// Passing runs of each batch that are checked against gcov, beside one that fails.
const SAMPLE: usize = 2;
const GOLDEN_SAMPLE: usize = 16;

pub(super) fn collect(
    collector: &Collector<'_>,
    subject: &Subject,
    versions: &[&Version],
) -> Result<Collection> {
    let stock = Stock::new(collector, subject)?;
    let (planned, other_golden) =
        (super::planned_runs(subject, versions), super::other_golden(subject, versions));
    let versions: &Vec<_> = &versions.iter().copied().chain(other_golden).collect();
    let mut golden = stock.load(&subject.golden)?;
    let mut faulty: Vec<_> =
        versions.par_iter().map(|version| stock.load(version)).collect::<Result<_>>()?;

    let missing: usize =
        faulty.iter().chain([&golden]).map(|history| history.missing(&stock.tests).len()).sum();
    let needed = missing + golden.unconfirmed(&stock.tests, &faulty).len();
    collector.tell(Event::Stored(planned - needed));
    if needed > 0 {
        with_job(&stock, |job| job.fill(&mut golden, versions, &mut faulty))?;
    }
    let mut collection = stock.collection(&golden, versions, faulty);
    collection.other_golden = other_golden.and_then(|_| collection.versions.pop());
    Ok(collection)
}

pub(super) fn with_job<T>(
    stock: &Stock<'_>,
    work: impl FnOnce(&Job<'_>) -> Result<T>,
) -> Result<T> {
    let Stock { collector, subject, keys, tests, .. } = stock;
    with_workshop(collector, subject, |builder, bench| {
        work(&Job { collector, subject, keys, tests, builder, bench, fallback_notice: Once::new() })
    })
}

/// A hang should cost little, yet only a run far slower than the golden one may count as one.
pub(super) fn faulty_cpu_limit(timeout: Duration, golden_micros: u32) -> Duration {
    let usual = Duration::from_micros(golden_micros.into());
    (usual * 20).max(timeout / 10).max(Duration::from_secs(1)).min(timeout)
}

pub(super) struct Job<'a> {
    collector: &'a Collector<'a>,
    subject: &'a Subject,
    keys: &'a TestKeys,
    tests: &'a [TestId],
    builder: &'a Builder<'a>,
    bench: &'a Bench<'a>,
    fallback_notice: Once,
}

impl<'a> Job<'a> {
    pub fn build(&self, version: &Version, dialect: &Dialect) -> Result<Runner<'a>> {
        Runner::new(self.bench, self.builder.build(self.subject, version, dialect.clone())?)
    }

    /// The one asked for, unless only gcov can read the compiler's files.
    pub fn engine(&self, runner: &Runner<'_>) -> Engine {
        let (Engine::Fast, Some(reason)) = (self.collector.engine, runner.unreadable()) else {
            return self.collector.engine;
        };
        self.fallback_notice.call_once(|| {
            let (subject, reason) = (self.subject.name.clone(), reason.to_owned());
            self.collector.tell(Event::Notice(Notice::GcovEngine { subject, reason }));
        });
        Engine::Gcov
    }

    fn fill(
        &self,
        golden: &mut History<'_>,
        versions: &[&Version],
        faulty: &mut [History<'_>],
    ) -> Result<()> {
        let golden_runner = self.fill_golden(golden)?;
        let mut fill_faulty = || {
            let each = versions.par_iter().zip(&mut *faulty).with_max_len(1);
            each.try_for_each(|(version, history)| {
                let missing = history.missing(self.tests);
                if missing.is_empty() {
                    return Ok(());
                }
                let runner = self.build(version, &golden_runner.program.dialect)?;
                self.extend(history, &runner, version, &missing, Some(golden))
            })
        };
        match self.bench.has_waited().then(spare_threads).flatten() {
            Some(pool) => pool.install(fill_faulty)?,
            None => fill_faulty()?,
        }
        self.confirm(golden, &golden_runner, faulty)
    }

    /// Builds the golden version, and gives each test its first run.
    pub fn fill_golden(&self, golden: &mut History<'_>) -> Result<Runner<'a>> {
        let runner = self.build(&self.subject.golden, &Dialect::default())?;
        let missing = golden.missing(self.tests);
        self.extend(golden, &runner, &self.subject.golden, &missing, None)?;
        for file in self.bench.files_never_left().filter(|_| missing.len() == self.tests.len()) {
            self.collector.tell(Event::Notice(Notice::NeverLeft {
                subject: self.subject.label(),
                file: file.clone(),
            }));
        }
        Ok(runner)
    }

    /// Makes the further golden runs that tell which tests are flaky.
    pub fn confirm(
        &self,
        golden: &mut History<'_>,
        runner: &Runner<'a>,
        faulty: &[History<'_>],
    ) -> Result<()> {
        let unconfirmed = golden.unconfirmed(self.tests, faulty);
        self.extend(golden, runner, &self.subject.golden, &unconfirmed, None)
    }

    pub fn cpu_limit(&self, test: TestId, golden: Option<&History<'_>>) -> Duration {
        let timeout = self.subject.limits.timeout;
        golden.map_or(timeout, |golden| faulty_cpu_limit(timeout, golden.first(test).1.cpu_micros))
    }

    /// Runs `tests` on a version and stores them. `golden` is given for a faulty version.
    fn extend(
        &self,
        history: &mut History<'_>,
        runner: &Runner<'a>,
        version: &Version,
        tests: &[TestId],
        golden: Option<&History<'_>>,
    ) -> Result<()> {
        let engine = self.engine(runner);
        let runs = run_all(self.collector, runner, tests, |session, test| {
            session.run(engine, &self.subject.tests[test.index()], self.cpu_limit(test, golden))
        })?;
        if golden.is_none() && !history.missing(tests).is_empty() {
            self.tell_of_idle_commands(&runs);
        }
        if !runs.is_empty() {
            let batch = self.checked(history, runner, version, runs, golden)?;
            self.collector.store.save(history.key, &self.subject.name, &batch)?;
            history.push(batch);
        }
        Ok(())
    }

    /// `runs` as a batch for `history`, once a sample of them has been checked against gcov.
    pub fn checked(
        &self,
        history: &History<'_>,
        runner: &Runner<'a>,
        version: &Version,
        runs: Vec<(TestId, Run)>,
        golden: Option<&History<'_>>,
    ) -> Result<Batch> {
        let engine = self.engine(runner);
        if engine == Engine::Fast {
            let label = format!("{} {}", self.subject.name, version.name);
            let sanitized = || {
                let mut version = version.clone();
                version.flags.extend(SANITIZER_FLAGS.map(String::from));
                self.build(&version, &runner.program.dialect)
            };
            for notice in
                cross_check(runner, sanitized, &label, &self.sample(history, &runs, golden))?
            {
                self.collector.tell(Event::Notice(notice));
            }
        }
        let mut distinct = HashMap::new();
        let mut batch = Batch {
            finished: 0,
            elements: runner.elements(engine)?,
            rows: Vec::new(),
            runs: Vec::new(),
        };
        for (test, Run { observation, cpu_micros, quality, rows, opened }) in runs {
            let row = *distinct.entry(rows).or_insert_with_key(|rows| {
                batch.rows.push(rows.clone());
                batch.rows.len() as u32 - 1
            });
            batch.runs.push(StoredRun {
                test: self.keys.for_run(
                    test,
                    opened.as_deref().filter(|_| self.subject.tests[test.index()].script.is_none()),
                ),
                observation,
                cpu_micros,
                quality,
                row,
            });
        }
        batch.finished = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |age| age.as_nanos() as u64);
        Ok(batch)
    }

    /// A command with a wrong name for the program would pass on every version.
    fn tell_of_idle_commands(&self, runs: &[(TestId, Run)]) {
        let is_idle = |(id, run): &&(TestId, Run)| {
            self.subject.tests[id.index()].is_shell_command()
                && run.quality == Quality::Exact
                && run.rows[Level::Statement].iter().all(|&word| word == 0)
        };
        let tests: Vec<_> = runs.iter().filter(is_idle).map(|&(id, _)| id).collect();
        if !tests.is_empty() {
            let (subject, programs) = (self.subject.label(), self.subject.programs.clone());
            self.collector.tell(Event::Notice(Notice::Idle { subject, programs, tests }));
        }
    }

    /// Runs spread over the plan from a place that differs by version, and the first that fails.
    fn sample<'s>(
        &'s self,
        history: &History<'_>,
        runs: &'s [(TestId, Run)],
        golden: Option<&History<'_>>,
    ) -> Vec<Sample<'s>> {
        // Where a limit strikes is chance.
        let runs: Vec<_> =
            runs.iter().filter(|(_, run)| !run.observation.ending.is_limit()).collect();
        let step =
            runs.len().div_ceil(if golden.is_some() { SAMPLE } else { GOLDEN_SAMPLE }).max(1);
        let spread =
            runs.iter().skip(u128::from_le_bytes(history.key.0) as usize % step).step_by(step);
        let failing = golden.and_then(|golden| {
            runs.iter().find(|(test, run)| golden.differs(*test, &run.observation))
        });
        let sample = |&&(id, ref run): &&'s (TestId, Run)| Sample {
            id,
            test: &self.subject.tests[id.index()],
            cpu_limit: self.cpu_limit(id, golden),
            run,
        };
        spread.chain(failing).map(sample).collect()
    }
}
