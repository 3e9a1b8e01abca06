//! Running failed tests again, so that chance is not blamed on a version.
//!
//! Every failure is repeated. If one then passes, the version's failures are examined: the test is
//! run on the version and on the golden one in turn, until one of them has told what it is.

use std::sync::PoisonError;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::history::History;
use super::job::{Golden, Job};
use super::stock::Stock;
use crate::error::Result;
use crate::run::{Run, Runner, Session};
use crate::spectra::TestId;

/// Among many failures, chance shows in one repeat of each. So only the first few get more.
const FIRST_FAILURES: usize = 4;
const MOST_REPEATS: usize = 8;
const REPEATING_TIME: Duration = Duration::from_millis(20);

/// If both versions differ from the first golden run equally often, the chance that so many
/// differences in a row are the faulty version's is one in a million.
const CONVINCING_FAILURES: usize = 20;
const MOST_ROUNDS: usize = 400;
/// For a test that has passed at least once, and for one that has not.
const EXAMINING_TIME: [Duration; 2] = [Duration::from_secs(30), Duration::from_millis(200)];

/// Makes one version's runs, and repeats those that matter for a failure.
pub(super) struct Repeater<'a> {
    job: &'a Job<'a>,
    golden: &'a History<'a>,
    /// How many have been repeated: of those that ended by themselves, and of those that a limit ended.
    repeated: [AtomicUsize; 2],
}

impl<'a> Repeater<'a> {
    pub fn new(job: &'a Job<'a>, golden: &'a History<'a>) -> Self {
        Self { job, golden, repeated: Default::default() }
    }

    /// A failure that a repeat contradicts is marked as intermittent.
    pub fn run_faulty(&self, session: &mut Session<'_>, id: TestId) -> Result<Run> {
        let (test, limit) =
            (&self.job.stock.subject.tests[id.index()], self.job.cpu_limit(id, Some(self.golden)));
        let mut run = session.run(test, limit)?;
        for _ in self.repeats(self.golden.differs(id, &run.observation), &run) {
            run.facts.is_intermittent =
                !self.golden.differs(id, &session.run_for_observation(test, limit)?);
            if run.facts.is_intermittent {
                break;
            }
        }
        Ok(run)
    }

    /// A further golden run. If a version `has_failed` the test, it looks harder for one that
    /// differs from the first.
    pub fn run_golden(
        &self,
        session: &mut Session<'_>,
        id: TestId,
        has_failed: bool,
    ) -> Result<Run> {
        let (test, limit) =
            (&self.job.stock.subject.tests[id.index()], self.job.cpu_limit(id, None));
        let mut run = session.run(test, limit)?;
        for _ in self.repeats(has_failed, &run).skip(1) {
            if self.golden.differs(id, &run.observation) {
                break;
            }
            run = session.run(test, limit)?;
        }
        Ok(run)
    }

    /// An item for each repeat of `run` that is worth its time.
    fn repeats(&self, is_wanted: bool, run: &Run) -> impl Iterator<Item = usize> + use<> {
        let is_limit = run.observation.ending.is_limit();
        let is_early = is_wanted
            && self.repeated[usize::from(is_limit)].fetch_add(1, Ordering::Relaxed)
                < FIRST_FAILURES;
        let most = match (is_early, is_limit) {
            (true, false) => MOST_REPEATS,
            // A hang costs a second or more.
            (false, true) => 0,
            _ => usize::from(is_wanted),
        };
        let started = (most > 1).then(Instant::now);
        (0..most).take_while(move |&done| {
            done == 0 || started.is_some_and(|it| it.elapsed() < REPEATING_TIME)
        })
    }
}

impl Job<'_> {
    /// If any of a faulty version's failures is intermittent, examines them all. Each then stays a
    /// failure, becomes a pass, or shows its test to be flaky.
    pub(super) fn examine(
        &self,
        runner: &Runner<'_>,
        runs: &mut [(TestId, Run)],
        golden: Golden<'_>,
    ) -> Result<()> {
        if !runs.iter().any(|(_, run)| run.facts.is_intermittent) {
            return Ok(());
        }
        let is_suspect = |(test, run): &&mut (TestId, Run)| {
            golden.history.differs(*test, &run.observation) && !golden.history.is_flaky(*test)
        };
        let mut suspects = Vec::from_iter(runs.iter_mut().filter(is_suspect));
        let share = suspects.len().div_ceil(rayon::current_num_threads()).max(1);
        let flaky_runs = suspects.par_chunks_mut(share).map(|suspects| {
            let mut sessions = [golden.runner.session()?, runner.session()?];
            let found = suspects.iter_mut().map(|(test, run)| {
                Ok(self
                    .examine_one(&mut sessions, *test, run, golden.history)?
                    .map(|it| (*test, it)))
            });
            found.filter_map(Result::transpose).collect::<Result<Vec<_>>>()
        });
        let flaky_runs = flaky_runs.collect::<Result<Vec<_>>>()?.concat();
        if !flaky_runs.is_empty() {
            // They are stored before the failures that they excuse.
            let (Stock { stamper, subject, .. }, record) =
                (self.stock, self.record(golden.runner, flaky_runs)?);
            let record = stamper.save(
                golden.history.key,
                &subject.name,
                record,
                &golden.runner.dependencies(),
            )?;
            self.flaky_runs.lock().unwrap_or_else(PoisonError::into_inner).push(record);
        }
        Ok(())
    }

    /// Gives a golden run that differs from the first, if there is one. Otherwise `run` is left a
    /// failure only if the version has failed convincingly often, or every time.
    fn examine_one(
        &self,
        [on_golden, on_faulty]: &mut [Session<'_>; 2],
        id: TestId,
        run: &mut Run,
        golden: &History<'_>,
    ) -> Result<Option<Run>> {
        let (test, started) = (&self.stock.subject.tests[id.index()], Instant::now());
        let (mut failures, mut passing) = (0, None);
        for _ in 0..MOST_ROUNDS {
            let expected = on_golden.run(test, self.cpu_limit(id, None))?;
            if golden.differs(id, &expected.observation) {
                return Ok(Some(expected));
            }
            let again = on_faulty.run(test, self.cpu_limit(id, Some(golden)))?;
            if golden.differs(id, &again.observation) {
                failures += 1;
            } else {
                (passing, run.facts.is_intermittent) = (Some(again), true);
            }
            if failures == CONVINCING_FAILURES {
                return Ok(None);
            }
            if started.elapsed() > EXAMINING_TIME[usize::from(!run.facts.is_intermittent)] {
                break;
            }
        }
        if let Some(passing) = passing {
            *run = passing;
            run.facts.is_intermittent = true;
        }
        Ok(None)
    }
}
