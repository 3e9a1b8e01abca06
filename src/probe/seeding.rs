//! Choosing mutants of a golden version to serve as its faults.

use std::collections::{BTreeSet, VecDeque};
use std::ops::RangeInclusive;

use super::trials::{Trials, Workbench, with_workbench};
use crate::collect::{Collection, Collector, Event};
use crate::csource::Edit;
use crate::error::{Error, Result};
use crate::mutate::Operator;
use crate::random;
use crate::spectra::{Level, Location, TestId, Verdict};
use crate::subject::{Subject, Version};

/// Mutants that are built together, at least and for each fault wanted.
const BATCH: usize = 1000;
const BATCH_PER_FAULT: usize = 10;
/// Mutants that are screened together. It is fixed, so that the threads do not decide what is tried.
const ROUND: usize = 16;

/// What faults to make.
#[derive(Clone, Debug)]
pub struct Seeding {
    /// How many.
    pub count: usize,
    /// Decides which mutants are tried, and in what order.
    pub seed: u64,
    /// The share of the pool that may detect a fault. One test at least must.
    pub detection: RangeInclusive<f64>,
    /// The operators to draw from, in turn.
    pub operators: Vec<Operator>,
}

/// A mutant that has been built and tested as a version of its own.
#[derive(Clone, Debug)]
pub struct SeededFault {
    /// What made it.
    pub operator: Operator,
    /// Its change to the golden source.
    pub edit: Edit,
    /// The lines that count as finding it.
    pub faulty_lines: Vec<Location>,
    /// How many tests detect it.
    pub failing: usize,
}

/// The faults, and what became of the other mutants.
#[derive(Clone, Debug, Default)]
pub struct Harvest {
    /// In the order in which they were drawn, and each on a line of its own.
    pub faults: Vec<SeededFault>,
    /// The tests that have verdicts.
    pub pool: usize,
    /// The mutants on covered lines.
    pub candidates: usize,
    /// Those tried that too few tests detect.
    pub too_hard: usize,
    /// Those tried that too many do.
    pub too_easy: usize,
    /// Those tried that hang or flood an output. Every use of such a fault would wait for limits.
    pub hanging: usize,
    /// Those that seemed to fit, and did not when built on their own.
    pub unconfirmed: usize,
}

impl Seeding {
    /// Makes faults for the golden version of `subject`: fewer than asked if its mutants run out.
    /// Their runs are left in the store.
    pub fn run(&self, collector: &Collector<'_>, subject: &Subject) -> Result<Harvest> {
        let golden = collector.collect(subject, &[])?;
        let mut tests = golden.pool();
        let wanted = self.detecting(tests.len())?;
        let harvest = Harvest { pool: tests.len(), ..Harvest::default() };
        // Neighbours in a plan are alike, and a mix shows sooner that too many fail.
        random::Key::new(self.seed).label("seeded faults' tests").stream().shuffle(&mut tests);
        let work = |workbench: &Workbench<'_>| {
            Search { collector, subject, workbench, golden: &golden, tests, wanted, harvest }
                .run(self)
        };
        with_workbench(collector, subject, golden.tier, work)
            .map_err(|error| collector.blame(error))
    }

    /// How many of so many tests may detect a fault.
    fn detecting(&self, tests: usize) -> Result<RangeInclusive<usize>> {
        let fits = |&failing: &usize| self.detection.contains(&(failing as f64 / tests as f64));
        let ends = (1..=tests).find(fits).zip((1..=tests).rfind(fits));
        ends.map(|(least, most)| least..=most).ok_or_else(|| {
            let [least, most] = [self.detection.start(), self.detection.end()].map(|it| it * 100.0);
            Error::unmet(
                format!(
                    "no number of the {tests} tests, from one up, is {least}% to {most}% of them"
                ),
                "write more tests, or widen the range with --min-detection and --max-detection",
            )
        })
    }
}

struct Search<'a> {
    collector: &'a Collector<'a>,
    subject: &'a Subject,
    workbench: &'a Workbench<'a>,
    golden: &'a Collection,
    tests: Vec<TestId>,
    wanted: RangeInclusive<usize>,
    harvest: Harvest,
}

impl Search<'_> {
    fn run(mut self, seeding: &Seeding) -> Result<Harvest> {
        let (workbench, candidates) = (self.workbench, self.candidates(seeding));
        self.harvest.candidates = candidates.len();
        let line = |mutant: usize| &workbench.program.mutants[mutant].location;
        let (mut taken, mut promising) = (BTreeSet::new(), VecDeque::new());
        for batch in candidates.chunks(BATCH.max(seeding.count.saturating_mul(BATCH_PER_FAULT))) {
            let trials =
                workbench.trials(batch, &self.tests, &self.golden.golden.observations, None)?;
            let mut untried = batch.iter().copied().filter(|&mutant| trials.holds(mutant));
            loop {
                let is_free = |&mutant: &usize| !taken.contains(line(mutant));
                let round: Vec<_> = untried.by_ref().filter(is_free).take(ROUND).collect();
                if round.is_empty() {
                    break;
                }
                let fitting = self.screen(&trials, &round)?;
                promising.extend(fitting.into_iter().filter(|&mutant| taken.insert(line(mutant))));
                while let lacking @ 1.. = seeding.count - self.harvest.faults.len()
                    && promising.len() >= lacking
                {
                    self.confirm(&Vec::from_iter(promising.drain(..lacking)))?;
                }
                if self.harvest.faults.len() == seeding.count {
                    return Ok(self.harvest);
                }
            }
        }
        self.confirm(promising.make_contiguous())?;
        Ok(self.harvest)
    }

    /// The mutants on covered lines, in a random order in which the operators take turns.
    fn candidates(&self, seeding: &Seeding) -> Vec<usize> {
        let (program, spectra) =
            (&self.workbench.program, &self.golden.golden.spectra[Level::Statement]);
        let lines: Vec<_> = spectra.elements.iter().map(|it| it.location.clone()).collect();
        let covering =
            spectra.matrix.column_counts(&Vec::from_iter(self.tests.iter().map(|it| it.index())));
        let mut turns = Vec::new();
        for operator in Operator::ALL.into_iter().filter(|it| seeding.operators.contains(it)) {
            let is_candidate = |&index: &usize| {
                let mutant = &program.mutants[index];
                mutant.operator == operator
                    && mutant.edit.is_some()
                    && program.column(mutant, &lines).is_some_and(|column| covering[column] > 0)
            };
            let mut own: Vec<_> = (0..program.mutants.len()).filter(is_candidate).collect();
            let key = random::Key::new(seeding.seed).label("seeded faults").label(operator.name());
            key.stream().shuffle(&mut own);
            turns.extend(own.into_iter().enumerate());
        }
        turns.sort_by_key(|&(turn, _)| turn);
        turns.into_iter().map(|(_, mutant)| mutant).collect()
    }

    /// Those of `mutants` that a wanted number of tests detect in the shared program.
    fn screen(&mut self, trials: &Trials<'_>, mutants: &[usize]) -> Result<Vec<usize>> {
        let counts = trials.each(mutants, |session, &mutant| {
            let mut failing = 0;
            for &test in self.tests.iter().filter(|&&test| trials.reaches(test, mutant)) {
                let run = trials.run(session, test, mutant)?.observation;
                self.collector.tell(Event::Ran(1));
                if run.ending.is_limit() {
                    return Ok(None);
                }
                let expected = &self.golden.golden.observations[test.index()];
                failing += usize::from(run.verdict(expected) == Verdict::Fail);
                if failing > *self.wanted.end() {
                    break;
                }
            }
            Ok(Some(failing))
        })?;
        let mut fitting = Vec::new();
        for (&mutant, failing) in mutants.iter().zip(counts) {
            match failing {
                None => self.harvest.hanging += 1,
                Some(failing) if failing < *self.wanted.start() => self.harvest.too_hard += 1,
                Some(failing) if failing > *self.wanted.end() => self.harvest.too_easy += 1,
                Some(_) => fitting.push(mutant),
            }
        }
        Ok(fitting)
    }

    /// Collects each mutant as a version of its own, and keeps it if it still fits. Undefined
    /// behaviour, or a run that is slow but ends, can make the two builds differ.
    fn confirm(&mut self, mutants: &[usize]) -> Result<()> {
        let program = &self.workbench.program;
        let edit =
            |mutant: usize| program.mutants[mutant].edit.clone().expect("a candidate has one");
        let version = |&mutant: &usize| {
            let edit = edit(mutant);
            let name = format!("the mutant of {}:{}", edit.location, edit.columns.start + 1);
            Version { name, ..self.subject.golden.edited(&edit).expect("it was found there") }
        };
        let versions = mutants.iter().map(version).collect();
        let seeded =
            Subject { versions, release: None, other_golden: None, ..self.subject.clone() };
        let collection = match self.collector.collect(&seeded, &Vec::from_iter(&seeded.versions)) {
            // The golden version builds, so one of these does not.
            Err(Error::Build { .. }) => {
                self.harvest.unconfirmed += usize::from(mutants.len() == 1);
                let singly = mutants.chunks(1).filter(|_| mutants.len() > 1);
                return Vec::from_iter(singly).into_iter().try_for_each(|one| self.confirm(one));
            }
            collection => collection?,
        };
        let dataset = collection.dataset(&seeded)?;
        for ((&mutant, runs), version) in
            mutants.iter().zip(&collection.versions).zip(dataset.versions)
        {
            let failing = collection.failing(runs).len();
            if !self.wanted.contains(&failing) || version.faulty_lines.is_empty() {
                self.harvest.unconfirmed += 1;
                continue;
            }
            let line = |&column: &usize| version.statements.elements[column].location.clone();
            self.harvest.faults.push(SeededFault {
                operator: program.mutants[mutant].operator,
                edit: edit(mutant),
                faulty_lines: version.faulty_lines.iter().map(line).collect(),
                failing,
            });
        }
        Ok(())
    }
}
