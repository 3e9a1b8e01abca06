//! Running a version's tests in a given order, until enough have failed or time is up.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::history::History;
use super::job::{Golden, Job, with_job};
use super::repeats::Repeater;
use super::stock::{Stock, with_stock};
use super::workshop::share_out;
use super::{Collection, Collector, Event};
use crate::error::Result;
use crate::run::{Run, Runner, Transcript};
use crate::spectra::{Level, Quality, TestId};
use crate::subject::{Subject, Version};

/// So many failures are run once more, for their outputs.
const MOST_TRANSCRIPTS: usize = 10;

/// What ends an [`Attempt`] before the end of its order.
#[derive(Clone, Copy, Debug, Default)]
pub struct Brakes {
    /// So many tests have failed. The tests that count are then the same for any number of threads.
    pub failures: Option<usize>,
    /// So long has passed since the first test started. Those under way are finished.
    pub budget: Option<Duration>,
}

/// Some tests' runs on one version.
#[derive(Debug)]
pub struct Attempt {
    /// Its one faulty version has runs that mean something only for `ran`.
    pub collection: Collection,
    /// The start of the order, without flaky tests.
    pub ran: Vec<TestId>,
    /// Those of them that fail, in that order.
    pub failures: Vec<TestId>,
    /// The golden and the faulty run of each of the first few.
    pub transcripts: Vec<[Transcript; 2]>,
}

impl Attempt {
    /// Those that ran and left no coverage.
    pub fn uncovered(&self) -> Vec<TestId> {
        let quality = &self.collection.versions[0].spectra[Level::Statement].quality;
        let lost = self.ran.iter().copied().filter(|it| quality[it.index()] == Quality::Missing);
        Vec::from_iter(BTreeSet::from_iter(lost))
    }
}

pub(super) fn attempt(
    collector: &Collector<'_>,
    subject: &Subject,
    version: &Version,
    order: impl Fn(&Collection) -> Result<Vec<TestId>>,
    brakes: Brakes,
) -> Result<Attempt> {
    with_stock(collector, subject, &[version], |stock| attempt_in(stock, version, &order, brakes))
}

fn attempt_in(
    stock: &Stock<'_>,
    version: &Version,
    order: impl Fn(&Collection) -> Result<Vec<TestId>>,
    brakes: Brakes,
) -> Result<Attempt> {
    let subject = stock.subject;
    let mut golden = stock.load(&subject.golden)?;
    // These runs are not stored: whoever tries again wants to know whether a failure recurs.
    let mut history = History::new(stock.key(version), &stock.keys);
    with_job(stock, |job| {
        let golden_runner = job.fill_golden(&mut golden)?;
        stock.check_starts(&golden)?;
        job.confirm(&mut golden, &golden_runner, &[])?;
        let mut order = order(&stock.collection(&golden, &[], Vec::new()))?;
        let runner = job.build(version, golden_runner.dialect())?;
        let deadline = brakes.budget.map(|budget| Instant::now() + budget);
        let pass = Pass { job, runner: &runner, brakes, deadline };
        // A failure that turns out to be chance has not used up one of those allowed.
        while let mut runs = pass.run(&order, &golden, &history)?
            && !runs.is_empty()
        {
            job.examine(&runner, &mut runs, Golden { runner: &golden_runner, history: &golden })?;
            job.check(&runner, version, &mut runs, Some(&golden))?;
            history.push(job.record(&runner, runs)?, |_| true);
            job.confirm(&mut golden, &golden_runner, std::slice::from_ref(&history))?;
            order.retain(|&test| !golden.is_flaky(test));
        }

        let (mut ran, mut failures) = (Vec::new(), Vec::new());
        for test in order {
            let Some((_, run)) = history.runs(test).next() else { continue };
            ran.push(test);
            failures.extend(golden.differs(test, &run.observation).then_some(test));
            if Some(failures.len()) == brakes.failures {
                break;
            }
        }
        let shown = &failures[..failures.len().min(MOST_TRANSCRIPTS)];
        let transcribe = |runner: &Runner<'_>, golden| -> Result<Vec<_>> {
            let mut session = runner.session()?;
            let run = |&test: &TestId| {
                let limit = job.cpu_limit(test, golden);
                session.run_for_outputs(&subject.tests[test.index()], limit)
            };
            shown.iter().map(run).collect()
        };
        let both =
            transcribe(&golden_runner, None)?.into_iter().zip(transcribe(&runner, Some(&golden))?);
        Ok(Attempt {
            transcripts: both.map(Into::into).collect(),
            collection: stock.collection(&golden, &[version], vec![history]),
            ran,
            failures,
        })
    })
}

struct Pass<'a> {
    job: &'a Job<'a>,
    runner: &'a Runner<'a>,
    brakes: Brakes,
    deadline: Option<Instant>,
}

impl Pass<'_> {
    /// Makes the runs that `history` lacks, as far down `order` as the brakes allow.
    fn run(
        &self,
        order: &[TestId],
        golden: &History<'_>,
        history: &History<'_>,
    ) -> Result<Vec<(TestId, Run)>> {
        let repeater = Repeater::new(self.job, golden);
        let failed = Mutex::new(BTreeSet::new());
        let failed = || failed.lock().unwrap_or_else(PoisonError::into_inner);
        let places = Vec::from_iter(order.iter().copied().enumerate());
        let runs = share_out(self.runner, &places, |session, &(place, test)| {
            let has_enough = |most| failed().range(..place).nth(most - 1).is_some();
            if self.brakes.failures.is_some_and(has_enough) {
                return Ok(None);
            }
            let (observation, run) = match history.runs(test).next() {
                Some((_, stored)) => (stored.observation, None),
                None if place > 0 && self.deadline.is_some_and(|end| Instant::now() > end) => {
                    return Ok(None);
                }
                None => {
                    let run = repeater.run_faulty(session, test)?;
                    self.job.stock.collector.tell(Event::Ran(1));
                    (run.observation, Some((test, run)))
                }
            };
            if golden.differs(test, &observation) {
                failed().insert(place);
            }
            Ok(run)
        })?;
        Ok(runs.into_iter().flatten().collect())
    }
}
