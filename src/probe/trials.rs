//! Building many mutants as one program, and running tests on them.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::build::{Builder, Dialect, Program, excerpt};
use crate::collect::{Collector, share_out, with_workshop};
use crate::error::Result;
use crate::mutate::{CONTROL_SYMBOL, Mutable, Schema, Word};
use crate::run::{Bench, Runner, Session, Tier, Words};
use crate::spectra::{Ending, Observation, TestId, Verdict, has_bit, set_bit};
use crate::subject::{Subject, Test, Version};

/// The schema counts what it needs itself, and builds and runs faster without gcov's counters.
const NO_COVERAGE: &str = "-fprofile-exclude-files=.";

/// A mutant's run is taken to hang after so many times the original's steps, and so many more.
const STEP_FACTOR: u64 = 10;
const SPARE_STEPS: u64 = 20_000;
/// The clock only has to end what the steps do not see, such as a deadlock in a library.
const TIME_FACTOR: u32 = 20;
const SPARE_TIME: Duration = Duration::from_millis(500);

// What a run is reckoned to cost. Unlike its time, this is the same on every machine.
const DIRECT_START: Duration = Duration::from_micros(150);
const SHELL_START: Duration = Duration::from_micros(3000);
const STEP_NANOS: u64 = 10;
/// For an input that the test changes or removes, and that is put back.
const RESTORED_ENTRY: Duration = Duration::from_micros(400);
const RESTORED_BYTE_NANOS: u64 = 5;

/// What a test's run is reckoned to cost before the program does anything.
pub(super) fn starting_cost(test: &Test) -> Duration {
    if test.script.is_some() { SHELL_START } else { DIRECT_START }
}

/// A subject's golden version, ready to be mutated.
pub(super) struct Workbench<'a> {
    subject: &'a Subject,
    builder: &'a Builder<'a>,
    pub bench: &'a Bench<'a>,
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
    deadline: Option<Instant>,
}

/// A test's run with no mutant switched on.
#[derive(Clone)]
struct Baseline {
    outcome: Outcome,
    wall_time: Duration,
    visited: Vec<u64>,
}

/// What a run did.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub observation: Observation,
    /// How many conditions it evaluated.
    steps: u64,
    /// The time that it is reckoned to take.
    pub cost: Duration,
    /// The clock ended it.
    pub is_stuck: bool,
}

/// All that `work` builds is removed afterwards.
pub(super) fn with_workbench<T>(
    collector: &Collector<'_>,
    subject: &Subject,
    tier: Tier,
    work: impl FnOnce(&Workbench<'_>) -> Result<T>,
) -> Result<T> {
    with_workshop(collector, subject, tier, |builder, bench| {
        let mut version = subject.golden.clone();
        version.flags.push(NO_COVERAGE.into());
        let original = builder.build(subject, &subject.golden, Dialect::default())?;
        let program = Mutable::new(original.preprocessed(collector.toolchain)?, &version.program());
        work(&Workbench { subject, builder, bench, version, original, program })
    })
}

impl Workbench<'_> {
    /// Builds those of `mutants` that GCC accepts, and runs `tests` with none switched on. A test
    /// that then differs from its plain run, as undefined behaviour may make it, is not used.
    /// Nor is one that would start after the `deadline`.
    pub fn trials(
        &self,
        mutants: &[usize],
        tests: &[TestId],
        plain: &[Observation],
        deadline: Option<Instant>,
    ) -> Result<Trials<'_>> {
        let mut schema = Schema::new(&self.program, mutants.iter().copied());
        let program = loop {
            match self.builder.rebuild(&self.version, &self.original, &schema.texts())? {
                Ok(program) => break program,
                Err(complaint) if schema.drop_rejected(&complaint) => {}
                Err(complaint) => {
                    return Err(self.subject.cannot_build(
                        format!("does not build with its mutants:\n{}", excerpt(&complaint)),
                        "write that code in plainer C, or leave its file out under [coverage]",
                    ));
                }
            }
        };
        let runner = Runner::new(self.bench, program)?;
        let mut trials = Trials {
            workbench: self,
            offset: runner.array_offset(CONTROL_SYMBOL),
            runner,
            places: schema.mutants().collect(),
            baselines: vec![None; self.subject.tests.len()],
            deadline,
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

    /// Whether the deadline has passed.
    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }

    /// The reckoned cost of the test's run without a mutant, if it can be used.
    pub fn cost(&self, test: TestId) -> Option<Duration> {
        Some(self.baselines[test.index()].as_ref()?.outcome.cost)
    }

    /// Whether a run of a test that can be used differs from that without a mutant.
    pub fn differs(&self, test: TestId, run: &Observation) -> bool {
        run.verdict(&self.usable(test).outcome.observation) == Verdict::Fail
    }

    fn usable(&self, test: TestId) -> &Baseline {
        self.baselines[test.index()].as_ref().expect("the test reaches a mutant")
    }

    /// Runs a test that [reaches](Self::reaches) the mutant.
    pub fn run(&self, session: &mut Session<'_>, test: TestId, mutant: usize) -> Result<Outcome> {
        let Baseline { outcome, wall_time, .. } = self.usable(test);
        let limits =
            (outcome.steps * STEP_FACTOR + SPARE_STEPS, *wall_time * TIME_FACTOR + SPARE_TIME);
        let (own, ..) = self.run_as(session, test, mutant + 1, limits, 0)?;
        let waiting =
            if own.is_stuck { SPARE_TIME } else { Duration::from_secs(outcome.cost.as_secs()) };
        Ok(Outcome { cost: own.cost + waiting, ..own })
    }

    fn baseline(
        &self,
        session: &mut Session<'_>,
        test: TestId,
        sites: usize,
    ) -> Result<Option<Baseline>> {
        if self.is_late() {
            return Ok(None);
        }
        let started = Instant::now();
        let (mut outcome, cpu_time, visits) =
            self.run_as(session, test, 0, (u64::MAX, Duration::MAX), sites)?;
        let wall_time = started.elapsed();
        // Whole seconds of waiting are the test's own doing, and not the machine's.
        outcome.cost += Duration::from_secs(wall_time.saturating_sub(cpu_time).as_secs());
        let mut visited = vec![0; sites.div_ceil(64)];
        (0..sites).filter(|&site| visits[site] > 0).for_each(|site| set_bit(&mut visited, site));
        Ok(Some(Baseline { outcome, wall_time, visited })
            .filter(|_| !outcome.observation.ending.is_limit()))
    }

    /// Also gives the processor time taken, and the visits of the first `sites`.
    fn run_as(
        &self,
        session: &mut Session<'_>,
        test: TestId,
        number: usize,
        (most_steps, most_time): (u64, Duration),
        sites: usize,
    ) -> Result<(Outcome, Duration, Vec<i64>)> {
        let subject = self.workbench.subject;
        let most_steps = most_steps.min(u32::MAX.into());
        let mut preset = [0; Word::Steps as usize];
        preset[Word::Mutant as usize] = number as i64;
        preset[Word::StepLimit as usize] = most_steps as i64;
        let words =
            Words { offset: self.offset, preset: &preset, read: Word::Visits as usize + sites };
        let (test, most_time) =
            (&subject.tests[test.index()], most_time.min(subject.limits.timeout));
        let (mut observation, time, restored, mut words) =
            session.run_with_words(test, most_time, &words)?;
        let is_stuck = observation.ending == Ending::Timeout;
        // A mutant can write anything into the words, and how far a stuck one got is chance.
        let steps =
            if is_stuck { 0 } else { (words[Word::Steps as usize] as u64).min(most_steps + 1) };
        if steps > most_steps {
            observation = Observation { ending: Ending::Timeout, outputs: [0; 16] };
        }
        let cost = starting_cost(test)
            + RESTORED_ENTRY * restored.entries
            + Duration::from_nanos(steps * STEP_NANOS + restored.bytes * RESTORED_BYTE_NANOS);
        Ok((
            Outcome { observation, steps, cost, is_stuck },
            time,
            words.split_off(Word::Visits as usize),
        ))
    }
}
