//! Spending a budget of runs on the mutants that may say most: a few on all, then more on the best.

use std::collections::HashMap;
use std::time::Duration;

use super::evidence::{Outlook, Sample, Scale, Trial};
use super::trials::Trials;
use crate::collect::{Collector, Event};
use crate::error::Result;
use crate::localize::Counts;
use crate::mutate::Operator;
use crate::run::Session;
use crate::spectra::{Observation, TestId, Verdict};

/// One pass over the most promising mutants.
struct Stage {
    /// It takes so many lines, and so many mutants of each.
    lines: usize,
    per_line: usize,
    /// It brings the tests that each has run up to these.
    tests: Counts<u32>,
    /// So many broken tests tell their share well enough.
    broken: u32,
    /// The percentage of the budget that may be spent when it ends.
    until: u32,
}

const fn stage(
    lines: usize,
    per_line: usize,
    [failed, passed, broken]: [u32; 3],
    until: u32,
) -> Stage {
    Stage { lines, per_line, tests: Counts { failed, passed }, broken, until }
}

const ALL: usize = usize::MAX;
const STAGES: [Stage; 6] = [
    stage(ALL, ALL, [1, 0, 0], 55),
    stage(ALL, ALL, [2, 0, 0], 60),
    stage(ALL, ALL, [3, 6, 2], 72),
    stage(150, 6, [6, 30, 4], 82),
    stage(60, 3, [16, 150, 10], 92),
    stage(30, 2, [48, 1000, 30], 100),
];

/// A mutant, and what is known of it so far.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub mutant: usize,
    pub operator: Operator,
    pub column: usize,
    pub trial: Trial,
    /// A run has waited for the clock, and others would too.
    is_stuck: bool,
}

pub(super) struct Search<'a> {
    pub collector: &'a Collector<'a>,
    pub trials: &'a Trials<'a>,
    /// For each test of the plan.
    pub expected: &'a [Observation],
    /// The tests to run, in the order in which every mutant takes them.
    pub tests: Counts<Vec<TestId>>,
    /// For each executable line.
    pub lines: &'a [Counts<u32>],
    pub scale: Scale,
}

impl Search<'_> {
    /// One that has run nothing, unless no failing test reaches it.
    pub fn candidate(&self, mutant: usize, operator: Operator, column: usize) -> Option<Candidate> {
        let sample = |tests| Sample {
            reaching: self.reaching(tests, mutant).count() as u32,
            ..Sample::default()
        };
        let failing = Some(sample(&self.tests.failed)).filter(|it| it.reaching > 0)?;
        let trial = Trial { failing, fixed: 0, passing: sample(&self.tests.passed) };
        Some(Candidate { mutant, operator, column, trial, is_stuck: false })
    }

    fn reaching(&self, tests: &[TestId], mutant: usize) -> impl Iterator<Item = TestId> {
        tests.iter().copied().filter(move |&test| self.trials.reaches(test, mutant))
    }

    pub fn score(&self, candidate: &Candidate, outlook: Outlook) -> f64 {
        let Candidate { operator, column, trial, .. } = candidate;
        self.scale.with_mutant(self.lines[*column], *operator, trial, outlook)
    }

    /// Runs the stages until their reckoned cost reaches `budget`.
    pub fn run(&self, candidates: &mut [Candidate], budget: Duration) -> Result<()> {
        let mut spent = Duration::ZERO;
        for stage in &STAGES {
            let chosen = self.choose(candidates, stage);
            let mut waiting = &chosen[..];
            while !waiting.is_empty() && !self.trials.is_late() {
                // Costs are known only afterwards, and the threads must not decide where it ends.
                let mut room = (budget * stage.until / 100).saturating_sub(spent) / 2;
                let fits = |&&place: &&usize| {
                    let rest = room.checked_sub(self.most_cost(&candidates[place], stage));
                    rest.inspect(|&rest| room = rest).is_some()
                };
                let now;
                (now, waiting) = waiting.split_at(waiting.iter().take_while(fits).count());
                if now.is_empty() {
                    break;
                }
                let advance = |session: &mut Session<'_>, &place: &usize| {
                    self.advance(session, candidates[place], stage)
                };
                for (&place, (candidate, cost)) in now.iter().zip(self.trials.each(now, advance)?) {
                    (candidates[place], spent) = (candidate, spent + cost);
                }
            }
        }
        Ok(())
    }

    /// The places of those that take part in a stage, the most promising first.
    fn choose(&self, candidates: &[Candidate], stage: &Stage) -> Vec<usize> {
        let is_alive = |&place: &usize| {
            let Candidate { trial, is_stuck, .. } = candidates[place];
            !is_stuck && (trial.failing.changed > 0 || stage.tests.passed == 0)
        };
        let scores: Vec<_> = candidates.iter().map(|it| self.score(it, Outlook::Hopeful)).collect();
        let mut places: Vec<_> = (0..candidates.len()).filter(is_alive).collect();
        places.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        let mut taken = HashMap::new();
        places.retain(|&place| {
            let column = candidates[place].column;
            if taken.len() == stage.lines && !taken.contains_key(&column) {
                return false;
            }
            *taken.entry(column).and_modify(|count| *count += 1).or_insert(1) <= stage.per_line
        });
        places
    }

    /// The failing and the passing tests that a stage may still give to a mutant.
    fn pending(&self, candidate: Candidate, stage: &Stage) -> [impl Iterator<Item = TestId>; 2] {
        let (Candidate { mutant, trial, .. }, Stage { tests, .. }) = (candidate, stage);
        [
            (&self.tests.failed, trial.failing, tests.failed),
            (&self.tests.passed, trial.passing, tests.passed),
        ]
        .map(|(tests, sample, most)| {
            self.reaching(tests, mutant).take(most as usize).skip(sample.tried as usize)
        })
    }

    /// If its runs take as long as the original's.
    fn most_cost(&self, candidate: &Candidate, stage: &Stage) -> Duration {
        self.pending(*candidate, stage)
            .into_iter()
            .flatten()
            .filter_map(|test| self.trials.cost(test))
            .sum()
    }

    /// The candidate after a stage's runs, and their cost.
    fn advance(
        &self,
        session: &mut Session<'_>,
        mut candidate: Candidate,
        stage: &Stage,
    ) -> Result<(Candidate, Duration)> {
        let (mut cost, mut runs) = (Duration::ZERO, 0);
        let [failing, passing] = self.pending(candidate, stage);
        let Candidate { mutant, trial, is_stuck, .. } = &mut candidate;
        for (test, fails) in
            failing.map(|test| (test, true)).chain(passing.map(|test| (test, false)))
        {
            if *is_stuck
                || self.trials.is_late()
                || (!fails && trial.passing.changed >= stage.broken)
            {
                break;
            }
            let outcome = self.trials.run(session, test, *mutant)?;
            let passes = outcome.observation.verdict(&self.expected[test.index()]) == Verdict::Pass;
            let sample = if fails { &mut trial.failing } else { &mut trial.passing };
            sample.tried += 1;
            sample.changed += u32::from(self.trials.differs(test, &outcome.observation));
            trial.fixed += u32::from(fails && passes);
            (cost, runs, *is_stuck) = (cost + outcome.cost, runs + 1, outcome.is_stuck);
        }
        self.collector.tell(Event::Ran(runs));
        Ok((candidate, cost))
    }
}
