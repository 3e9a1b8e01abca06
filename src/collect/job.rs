//! One subject's collection: finding which runs the store lacks, and making them.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rayon::prelude::*;

use super::history::History;
use super::record::Runs;
use super::repeats::Repeater;
use super::stock::{Stock, with_stock};
use super::workshop::{run_all, spare_threads, with_workshop};
use super::{Collection, Collector, Event};
use crate::build::{Builder, Dialect};
use crate::error::{Error, Result};
use crate::run::{Bench, Run, Runner, Tier};
use crate::spectra::TestId;
use crate::subject::{Subject, Version};

/// Unless it `tolerates` them, tests that cannot start are an error.
pub(super) fn collect(
    collector: &Collector<'_>,
    subject: &Subject,
    versions: &[&Version],
    tolerates: bool,
) -> Result<Collection> {
    let (mut planned, other_golden) =
        (super::planned_runs(subject, versions), super::other_golden(subject, versions));
    let versions: &Vec<_> = &versions.iter().copied().chain(other_golden).collect();
    with_stock(collector, subject, versions, |stock| {
        let mut golden = stock.load(&subject.golden)?;
        let mut faulty: Vec<_> =
            versions.par_iter().map(|version| stock.load(version)).collect::<Result<_>>()?;
        let check_starts =
            |golden: &History<'_>| if tolerates { Ok(()) } else { stock.check_starts(golden) };
        check_starts(&golden)?;

        let missing: usize =
            faulty.iter().chain([&golden]).map(|history| history.missing(&stock.tests).len()).sum();
        let needed = missing + golden.unconfirmed(&stock.tests, &faulty).len();
        collector.tell(Event::Stored(std::mem::take(&mut planned).saturating_sub(needed)));
        if needed > 0 {
            with_job(stock, |job| {
                let runner = job.fill_golden(&mut golden)?;
                check_starts(&golden)?;
                job.fill_faulty(
                    Golden { runner: &runner, history: &golden },
                    versions,
                    &mut faulty,
                )?;
                job.confirm(&mut golden, &runner, &faulty)
            })?;
        }
        let mut collection = stock.collection(&golden, versions, faulty);
        collection.other_golden = other_golden.and_then(|_| collection.versions.pop());
        Ok(collection)
    })
}

pub(super) fn with_job<T>(
    stock: &Stock<'_>,
    work: impl FnOnce(&Job<'_>) -> Result<T>,
) -> Result<T> {
    with_workshop(stock.collector, stock.subject, stock.tier, |builder, bench| {
        work(&Job { stock, builder, bench, flaky_runs: Mutex::default() })
    })
}

/// A hang should cost little, yet only a run far slower than the golden one may count as one.
pub(super) fn faulty_cpu_limit(timeout: Duration, golden_micros: u32) -> Duration {
    let usual = Duration::from_micros(golden_micros.into());
    (usual * 20).max(timeout / 10).max(Duration::from_secs(1)).min(timeout)
}

pub(super) struct Job<'a> {
    pub stock: &'a Stock<'a>,
    pub builder: &'a Builder<'a>,
    pub bench: &'a Bench<'a>,
    /// Golden runs that differ from the first, and that the golden history has yet to be given.
    pub flaky_runs: Mutex<Vec<Runs>>,
}

/// What a faulty version is compared with.
#[derive(Clone, Copy)]
pub(super) struct Golden<'a> {
    pub runner: &'a Runner<'a>,
    pub history: &'a History<'a>,
}

impl<'a> Job<'a> {
    /// Builds a version as the tier does. Where only a slower tier can, it steps down.
    pub fn build(&self, version: &Version, dialect: &Dialect) -> Result<Runner<'a>> {
        let Stock { subject, tier, .. } = *self.stock;
        let step_down = |tier, reason| {
            self.stock.step_down(tier, reason, (version, None), self.bench.dependencies())
        };
        let build_plainly = || self.builder.build_plainly(subject, version, dialect.clone());
        let runner = if tier >= Tier::Plain {
            Runner::plain(self.bench, build_plainly()?, tier == Tier::Gcov)?
        } else {
            let program = self.builder.build(subject, version, dialect.clone());
            if let Some(reason) = program.as_ref().ok().and_then(|it| it.unlike_own_build()) {
                return Err(step_down(Tier::Plain, reason.to_owned()));
            }
            match program.and_then(|program| Runner::new(self.bench, program)) {
                Err(Error::Build { problem, .. })
                    if self.builder.builds_plainly(subject, version, dialect)? =>
                {
                    return Err(step_down(
                        Tier::Plain,
                        format!("in faultlab's own build, {problem}"),
                    ));
                }
                runner => runner?,
            }
        };
        match runner.unreadable() {
            Some(problem) => Err(step_down(
                Tier::Gcov,
                format!("only gcov can read this compiler's files: {problem}"),
            )),
            None => Ok(runner),
        }
    }

    /// Builds the golden version, and gives each test its first run.
    pub fn fill_golden(&self, golden: &mut History<'_>) -> Result<Runner<'a>> {
        let Stock { collector, subject, tests, .. } = self.stock;
        let runner = self.build(&subject.golden, &Dialect::default())?;
        let mut runs = run_all(collector, &runner, &golden.missing(tests), |session, test| {
            session.run(&subject.tests[test.index()], subject.limits.timeout)
        })?;
        self.check(&runner, &subject.golden, &mut runs, None)?;
        self.save(golden, &runner, runs)?;
        Ok(runner)
    }

    fn fill_faulty(
        &self,
        golden: Golden<'_>,
        versions: &[&Version],
        faulty: &mut [History<'_>],
    ) -> Result<()> {
        let mut fill = || {
            let each = versions.par_iter().zip(&mut *faulty).with_max_len(1);
            each.try_for_each(|(version, history)| {
                let missing = history.missing(&self.stock.tests);
                if missing.is_empty() {
                    return Ok(());
                }
                let runner = self.build(version, golden.runner.dialect())?;
                let repeater = Repeater::new(self, golden.history);
                let mut runs =
                    run_all(self.stock.collector, &runner, &missing, |session, test| {
                        repeater.run_faulty(session, test)
                    })?;
                self.examine(&runner, &mut runs, golden)?;
                self.check(&runner, version, &mut runs, Some(golden.history))?;
                self.save(history, &runner, runs)
            })
        };
        match self.bench.has_waited().then(spare_threads).flatten() {
            Some(pool) => pool.install(fill),
            None => fill(),
        }
    }

    /// Makes the further golden runs that tell which tests are flaky.
    pub fn confirm(
        &self,
        golden: &mut History<'_>,
        runner: &Runner<'a>,
        faulty: &[History<'_>],
    ) -> Result<()> {
        let flaky_runs =
            std::mem::take(&mut *self.flaky_runs.lock().unwrap_or_else(PoisonError::into_inner));
        flaky_runs.into_iter().for_each(|record| golden.push(record, |_| true));
        let (tests, repeater) =
            (golden.unconfirmed(&self.stock.tests, faulty), Repeater::new(self, golden));
        let runs = run_all(self.stock.collector, runner, &tests, |session, test| {
            let mut runs = faulty.iter().filter_map(|history| history.runs(test).next());
            repeater.run_golden(
                session,
                test,
                runs.any(|(_, run)| golden.differs(test, &run.observation)),
            )
        })?;
        self.save(golden, runner, runs)
    }

    pub fn cpu_limit(&self, test: TestId, golden: Option<&History<'_>>) -> Duration {
        let timeout = self.stock.subject.limits.timeout;
        golden.map_or(timeout, |golden| faulty_cpu_limit(timeout, golden.first(test).1.cpu_micros))
    }

    pub fn record(&self, runner: &Runner<'_>, runs: Vec<(TestId, Run)>) -> Result<Runs> {
        Ok(Runs::new(runner.elements()?, runs, &self.stock.keys, &self.stock.stamper))
    }

    /// Stores the runs, and adds them to their version's history.
    fn save(
        &self,
        history: &mut History<'_>,
        runner: &Runner<'_>,
        runs: Vec<(TestId, Run)>,
    ) -> Result<()> {
        if !runs.is_empty() {
            let (Stock { stamper, subject, .. }, record) = (self.stock, self.record(runner, runs)?);
            history.push(
                stamper.save(history.key, &subject.name, record, &runner.dependencies())?,
                |_| true,
            );
        }
        Ok(())
    }
}
