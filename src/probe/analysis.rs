//! Ranking a faulty program's lines by what its mutants do to its tests.

use std::fmt;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::evidence::{Outlook, Scale, Trial, shares};
use super::search::{Candidate, Search};
use super::trials::{Trials, Workbench, starting_cost, with_workbench};
use crate::collect::{Collection, Collector, VersionRuns};
use crate::dependencies::Stamper;
use crate::error::Result;
use crate::localize::Counts;
use crate::random;
use crate::run::Tier;
use crate::spectra::{Level, Observation, Quality, TestId, Verdict};
use crate::store::{Key, KeyBuilder, Record};
use crate::subject::{Subject, Version};

/// Work is reckoned, not timed, so that results repeat. A second of the budget buys this much
/// reckoned processor time, which leaves two cores some slack before the clock ends the work.
const WORK_PER_SECOND: f64 = 1.1;
/// The reckoned time to compile a mutant.
const COMPILING: Duration = Duration::from_micros(500);
/// Compiling may take one part in so many of the work, and so may the tests' runs without a mutant.
const SETUP_PARTS: u32 = 5;
/// A test is left out if it alone would take more than one part in so many.
const TEST_PARTS: u32 = 500;
/// More would not sharpen any estimate.
const MOST_TESTS: Counts<usize> = Counts { failed: 256, passed: 4000 };

/// The settings of mutation-based localization.
#[derive(Clone, Copy, Debug)]
pub struct Analysis {
    /// The most time by the clock. It also sets how much work is planned.
    pub budget: Duration,
    /// Decides which tests are sampled.
    pub seed: u64,
}

/// All that an [`Analysis`] may know: a faulty program, its tests, and what they should give.
pub struct Case<'a> {
    /// Its only version is the faulty one.
    subject: Subject,
    runs: &'a VersionRuns,
    expected: &'a [Observation],
    tests: Vec<TestId>,
    tier: Tier,
}

/// What an [`Analysis`] found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Findings {
    /// Each executable line's share of the suspicion; 0 if no failing test runs it.
    pub scores: Vec<f64>,
    /// For each line, the mutant that gave it its score, unless coverage alone did.
    pub reasons: Vec<Option<Reason>>,
    /// How many mutants ran.
    pub mutants: usize,
    /// How many runs they made.
    pub runs: usize,
    /// The clock ended the work before its plan did, so another try may differ.
    pub is_cut_short: bool,
}

impl Record for Findings {
    const KIND: &str = "mutation";
}

/// Why a line is suspect. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    /// Such as "changing `>` to `>=`".
    pub change: String,
    /// What that did.
    pub trial: Trial,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { change, trial: Trial { failing, fixed, passing } } = self;
        match fixed {
            0 => write!(
                f,
                "{change} here alters {} of {} failing tests",
                failing.changed, failing.tried
            )?,
            _ => write!(f, "{change} here makes {fixed} of {} failing tests pass", failing.tried)?,
        }
        match (passing.reaching, passing.tried) {
            (0, _) => f.write_str(", and no passing test runs it"),
            (_, 0) => Ok(()),
            (_, tried) => write!(f, " and breaks {} of {tried} passing ones", passing.changed),
        }
    }
}

impl<'a> Case<'a> {
    /// The runs of `version` are the first in `collection`, and only `tests` count. It drops the
    /// other versions and the fault's place. Only the builder reads a project's original tree.
    pub fn new(
        subject: &Subject,
        version: &Version,
        collection: &'a Collection,
        tests: Vec<TestId>,
    ) -> Self {
        let (runs, expected) = (&collection.versions[0], &collection.golden.observations[..]);
        let golden = Version { faulty_lines: None, ..version.clone() };
        let subject = Subject {
            golden,
            other_golden: None,
            versions: Vec::new(),
            reference: None,
            ..subject.clone()
        };
        Self { subject, runs, expected, tests, tier: collection.tier }
    }

    /// The faulty version's name.
    pub fn version(&self) -> &str {
        &self.runs.name
    }

    /// The tests whose coverage is known, by verdict.
    fn counted(&self) -> Counts<Vec<TestId>> {
        let quality = &self.runs.spectra[Level::Statement].quality;
        let known = self.tests.iter().filter(|test| quality[test.index()] != Quality::Missing);
        let (failed, passed) = known.partition(|test| {
            self.runs.observations[test.index()].verdict(&self.expected[test.index()])
                == Verdict::Fail
        });
        Counts { failed, passed }
    }
}

impl Analysis {
    /// The budget unless a user sets one.
    pub const BUDGET: Duration = Duration::from_secs(40);

    /// Takes the findings from the store, or works them out and stores them.
    pub fn run(&self, collector: &Collector<'_>, case: &Case<'_>) -> Result<Findings> {
        let (key, deadline) = (self.key(collector, case), Instant::now() + self.budget);
        let stamper = Stamper::new(collector.store, &case.subject.inputs);
        if let Some(stored) = stamper.fresh(collector.load(key)?).next() {
            return Ok(stored.value);
        }
        let (spectra, tests) = (&case.runs.spectra[Level::Statement], case.counted());
        let [failed, passed] = [&tests.failed, &tests.passed].map(|tests| {
            spectra.matrix.column_counts(&Vec::from_iter(tests.iter().map(|it| it.index())))
        });
        let lines = Vec::from_iter(
            failed.into_iter().zip(passed).map(|(failed, passed)| Counts { failed, passed }),
        );
        let inquiry = Inquiry {
            collector,
            case,
            lines,
            all: sizes(&tests),
            work: self.budget.mul_f64(WORK_PER_SECOND),
        };
        if tests.failed.is_empty() {
            return Ok(inquiry.finish(inquiry.by_coverage()));
        }
        let sample = inquiry.sample(tests, self.seed);
        let work = |workbench: &Workbench<'_>| match inquiry.run(workbench, sample, deadline)? {
            findings if findings.is_cut_short => Ok(findings),
            findings => {
                stamper.save(key, &case.subject.name, findings, &workbench.bench.dependencies())
            }
        };
        with_workbench(collector, &case.subject, case.tier, work)
            .map_err(|error| collector.blame(error))
    }

    fn key(&self, collector: &Collector<'_>, case: &Case<'_>) -> Key {
        let mut key = KeyBuilder::new("findings");
        key.add(collector.golden_key(&case.subject, case.tier));
        key.add(self.budget.as_nanos().to_le_bytes()).add(self.seed.to_le_bytes());
        let outcome = |test: &TestId| {
            (test.index(), case.runs.observations[test.index()], case.expected[test.index()])
        };
        let outcomes = postcard::to_stdvec(&Vec::from_iter(case.tests.iter().map(outcome)));
        key.add(outcomes.expect("plain data serializes")).finish()
    }
}

fn sizes(tests: &Counts<Vec<TestId>>) -> Counts<u32> {
    Counts { failed: tests.failed.len() as u32, passed: tests.passed.len() as u32 }
}

struct Inquiry<'a> {
    collector: &'a Collector<'a>,
    case: &'a Case<'a>,
    /// For each executable line.
    lines: Vec<Counts<u32>>,
    all: Counts<u32>,
    /// The reckoned processor time that it may use.
    work: Duration,
}

impl Inquiry<'_> {
    /// Its scores are logarithms of weights until [`Self::finish`] has them.
    fn by_coverage(&self) -> Findings {
        let scale = Scale { all: self.all, usable: self.all };
        Findings {
            scores: self.lines.iter().map(|&line| scale.without_mutant(line)).collect(),
            reasons: vec![None; self.lines.len()],
            mutants: 0,
            runs: 0,
            is_cut_short: false,
        }
    }

    fn finish(&self, findings: Findings) -> Findings {
        let elements = &self.case.runs.spectra[Level::Statement].elements;
        let share_file =
            |a: usize, b: usize| elements[a].location.file == elements[b].location.file;
        let scores = shares(&findings.scores, &self.lines, self.all.failed, share_file);
        Findings { scores, ..findings }
    }

    /// As many of the tests as it can afford to run once, in a random order.
    fn sample(&self, mut tests: Counts<Vec<TestId>>, seed: u64) -> Counts<Vec<TestId>> {
        let mut stream = random::Key::new(seed).label("mutants' tests").stream();
        let mut room = self.work / SETUP_PARTS;
        for (tests, most) in
            [(&mut tests.failed, MOST_TESTS.failed), (&mut tests.passed, MOST_TESTS.passed)]
        {
            stream.shuffle(tests);
            // What a limit ended has no outputs for a mutant to change.
            tests.retain(|test| !self.case.runs.observations[test.index()].ending.is_limit());
            let fits = |test: &&TestId| {
                room = room.saturating_sub(starting_cost(&self.case.subject.tests[test.index()]));
                !room.is_zero()
            };
            tests.truncate(tests.iter().take(most).take_while(fits).count().max(1));
        }
        tests
    }

    fn run(
        &self,
        workbench: &Workbench<'_>,
        sample: Counts<Vec<TestId>>,
        deadline: Instant,
    ) -> Result<Findings> {
        let (program, mut findings) = (&workbench.program, self.by_coverage());
        let elements = &self.case.runs.spectra[Level::Statement].elements;
        let locations = Vec::from_iter(elements.iter().map(|it| it.location.clone()));
        let placed = |(index, mutant)| Some((index, program.column(mutant, &locations)?));
        let mut mutants = Vec::from_iter(program.mutants.iter().enumerate().filter_map(placed));
        mutants.retain(|&(_, column)| self.lines[column].failed > 0);
        mutants.sort_by(|&(_, a), &(_, b)| findings.scores[b].total_cmp(&findings.scores[a]));
        mutants.truncate((self.work / SETUP_PARTS).div_duration_f64(COMPILING) as usize);

        let (indices, tests) = (
            Vec::from_iter(mutants.iter().map(|it| it.0)),
            [&sample.failed[..], &sample.passed].concat(),
        );
        let trials =
            workbench.trials(&indices, &tests, &self.case.runs.observations, Some(deadline))?;
        let setup =
            COMPILING * indices.len() as u32 + tests.iter().filter_map(|&it| trials.cost(it)).sum();
        let tests = self.affordable(&trials, sample);
        let scale = Scale { all: self.all, usable: sizes(&tests) };
        let search = Search {
            collector: self.collector,
            trials: &trials,
            expected: self.case.expected,
            tests,
            lines: &self.lines,
            scale,
        };
        let candidate = |&(mutant, column): &(usize, usize)| {
            search.candidate(mutant, program.mutants[mutant].operator, column)
        };
        let mut candidates = Vec::from_iter(mutants.iter().filter_map(candidate));
        search.run(&mut candidates, self.work.saturating_sub(setup))?;

        for candidate @ &Candidate { mutant, column, trial, .. } in &candidates {
            findings.mutants += usize::from(trial.failing.tried > 0);
            findings.runs += (trial.failing.tried + trial.passing.tried) as usize;
            let score = search.score(candidate, Outlook::Wary);
            if trial.failing.changed > 0 && score > findings.scores[column] {
                findings.scores[column] = score;
                let change = program.describe(mutant, &self.case.subject.golden.program());
                findings.reasons[column] = Some(Reason { change, trial });
            }
        }
        findings.is_cut_short = trials.is_late();
        Ok(self.finish(findings))
    }

    /// Without the tests that are unusable or too slow, and with the two cheapest failing ones
    /// first, since every mutant runs those. The cheapest stays in any case.
    fn affordable(
        &self,
        trials: &Trials<'_>,
        mut tests: Counts<Vec<TestId>>,
    ) -> Counts<Vec<TestId>> {
        let is_cheap =
            |&test: &TestId| trials.cost(test).is_some_and(|cost| cost <= self.work / TEST_PARTS);
        let mut cheapest =
            Vec::from_iter(tests.failed.iter().filter_map(|&it| Some((trials.cost(it)?, it))));
        cheapest.sort_by_key(|&(cost, _)| cost);
        let cheapest = Vec::from_iter(cheapest.iter().take(2).map(|it| it.1));
        tests
            .failed
            .sort_by_key(|test| cheapest.iter().position(|it| it == test).unwrap_or(usize::MAX));
        tests.failed.retain(|test| is_cheap(test) || cheapest.first() == Some(test));
        tests.passed.retain(is_cheap);
        tests
    }
}
