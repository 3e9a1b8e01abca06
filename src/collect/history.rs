//! One version's stored runs, looked up by test.

use std::collections::HashMap;

use rayon::prelude::*;

use super::VersionRuns;
use super::keys::TestKeys;
use super::record::Runs;
use crate::run::Facts;
use crate::spectra::{
    BitMatrix, Element, Ending, Level, Observation, PerLevel, Quality, Spectra, TestId, Verdict,
    ones,
};
use crate::store::{Batch, Key, StoredRun};

/// Batches of one version, oldest first.
pub(super) struct History<'a> {
    pub key: Key,
    tests: &'a TestKeys,
    batches: Vec<Indexed>,
}

struct Indexed {
    record: Runs,
    /// Where in the batch each test's run is. Identical tests share one.
    places: HashMap<Key, usize>,
}

impl<'a> History<'a> {
    pub fn new(key: Key, tests: &'a TestKeys) -> Self {
        Self { key, tests, batches: Vec::new() }
    }

    /// Adds those of the runs whose stamps, by their indices, are all fresh.
    pub fn push(&mut self, mut record: Runs, is_fresh: impl Fn(usize) -> bool) {
        let details = record.details.iter();
        let are_fresh = Vec::from_iter(
            details.map(|it| it.dependencies.iter().all(|&stamp| is_fresh(stamp as usize))),
        );
        let runs = record.batch.runs.iter().zip(&record.detail_of_run).enumerate();
        let places = runs.filter(|(_, (_, detail))| are_fresh[**detail as usize]);
        let places = places.map(|(place, (run, _))| (run.test, place)).collect();
        record.stamps = Vec::new();
        self.batches.push(Indexed { record, places });
    }

    fn places(&self, test: TestId) -> impl Iterator<Item = (&Runs, usize)> {
        let key = self.tests.of(test);
        self.batches
            .iter()
            .filter_map(move |Indexed { record, places }| Some((record, *places.get(&key)?)))
    }

    /// Each batch's run of `test`, oldest first.
    pub fn runs(&self, test: TestId) -> impl Iterator<Item = (&Batch, &StoredRun)> {
        self.places(test).map(|(record, place)| (&record.batch, &record.batch.runs[place]))
    }

    /// Those of the first run of `test`.
    pub fn facts(&self, test: TestId) -> Option<&Facts> {
        let (record, place) = self.places(test).next()?;
        Some(&record.details[record.detail_of_run[place] as usize].facts)
    }

    pub fn all_facts(&self) -> impl Iterator<Item = &Facts> {
        self.batches.iter().flat_map(|it| &it.record.details).map(|detail| &detail.facts)
    }

    /// The elements that any of its runs has covered.
    pub fn covered(&self, level: Level) -> impl Iterator<Item = &Element> {
        self.batches.iter().flat_map(move |Indexed { record: Runs { batch, .. }, .. }| {
            let mut union = vec![0; batch.elements[level].len().div_ceil(64)];
            for row in &batch.rows {
                union.iter_mut().zip(&row[level]).for_each(|(any, word)| *any |= word);
            }
            Vec::from_iter(ones(&union).map(|column| &batch.elements[level][column]))
        })
    }

    /// The run that counts, which must exist.
    pub fn first(&self, test: TestId) -> (&Batch, &StoredRun) {
        self.runs(test).next().expect("every test has been run")
    }

    /// Those of `tests` that have no run.
    pub fn missing(&self, tests: &[TestId]) -> Vec<TestId> {
        tests.iter().copied().filter(|&test| self.runs(test).next().is_none()).collect()
    }

    /// Whether a run of `test` fails beside this version's.
    pub fn differs(&self, test: TestId, run: &Observation) -> bool {
        run.verdict(&self.first(test).1.observation) == Verdict::Fail
    }

    pub fn is_flaky(&self, test: TestId) -> bool {
        self.runs(test).any(|(_, run)| self.differs(test, &run.observation))
    }

    /// The tests that need another run of this, the golden version. Each gets two, and one after
    /// any run that failed: so a test that depends on the date is found flaky, not blamed on a version.
    pub fn unconfirmed(&self, tests: &[TestId], faulty: &[History<'_>]) -> Vec<TestId> {
        let is_unconfirmed = |&test: &TestId| {
            let Some((latest, _)) = self.runs(test).skip(1).last() else { return true };
            let mut runs = faulty.iter().filter_map(|history| history.runs(test).next());
            runs.any(|(batch, run)| {
                batch.finished > latest.finished && self.differs(test, &run.observation)
            })
        };
        tests.par_iter().copied().filter(is_unconfirmed).collect()
    }

    /// The first run of each of a plan's tests. The coverage of one that has none is missing.
    pub fn assemble(&self, name: &str, tests: usize) -> VersionRuns {
        let runs: Vec<_> = (0..tests).map(|test| self.runs(TestId::new(test)).next()).collect();
        let spectra = PerLevel::from_fn(|level| {
            let elements = self
                .batches
                .first()
                .map(|first| first.record.batch.elements[level].clone())
                .unwrap_or_default();
            let (mut matrix, mut quality) =
                (BitMatrix::new(tests, elements.len()), vec![Quality::Missing; tests]);
            for (test, (batch, run)) in
                runs.iter().enumerate().filter_map(|(test, run)| Some((test, (*run)?)))
            {
                matrix.row_mut(test).copy_from_slice(&batch.rows[run.row as usize][level]);
                quality[test] = run.quality;
            }
            Spectra { elements, matrix, quality }
        });
        let not_run = Observation { ending: Ending::Exit(0), outputs: [0; 16] };
        let observations =
            runs.iter().map(|run| run.map_or(not_run, |(_, run)| run.observation)).collect();
        let facts = (0..tests).filter_map(|test| self.facts(TestId::new(test)));
        let executed = facts.filter(|facts| facts.was_executed).count();
        VersionRuns { name: name.to_owned(), observations, spectra, executed }
    }
}
