//! Orders a suite by the golden version's coverage, without seeing any verdict.

mod additional;
mod art;
mod coverage;
mod given;
mod raptor;
mod technique;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::sync::OnceLock;

use art::Distances;
use coverage::Coverage;
pub use given::GivenOrder;
pub use technique::{SetDistance, Strategy, Technique};

use crate::random::{Key, Stream};
use crate::spectra::{Dataset, Level, PerLevel, Quality, Spectra, TestId};

/// One ordering of the subject's pool. Tests whose golden coverage is missing give a technique
/// that reads coverage nothing to go by, so it puts them last, in the plan's order.
pub fn order_pool(dataset: &Dataset, technique: Technique, seed: u64) -> Vec<TestId> {
    let (known, unknown): (Vec<TestId>, Vec<TestId>) = dataset.pool.iter().partition(|test| {
        let missing = |level| dataset.golden[level].quality[test.index()] == Quality::Missing;
        !technique.level().is_some_and(missing)
    });
    let key = Key::new(seed).label(&dataset.name).label("pool").label(technique.name());
    let order = Prioritizer::new(&dataset.golden, &known).order(technique, &mut key.stream());
    order.into_iter().map(|member| known[member as usize]).chain(unknown).collect()
}

/// The average percentage of faults detected, from 0 to 1, by an ordering of `tests` tests.
/// `mean_first_failure` is the mean, over the faults that it detects, of the position (from 1) of
/// the first test that does.
pub fn apfd(mean_first_failure: f64, tests: usize) -> f64 {
    1.0 - (mean_first_failure - 0.5) / tests as f64
}

/// Orders one suite any number of times; the orderings share what they work out about it.
pub(crate) struct Prioritizer<'a> {
    golden: &'a PerLevel<Spectra>,
    suite: &'a [TestId],
    coverage: PerLevel<OnceLock<Coverage>>,
    distances: PerLevel<OnceLock<Distances>>,
}

impl<'a> Prioritizer<'a> {
    pub fn new(golden: &'a PerLevel<Spectra>, suite: &'a [TestId]) -> Self {
        Self { golden, suite, coverage: PerLevel::default(), distances: PerLevel::default() }
    }

    /// The suite's members, as indices into it, in the technique's order.
    pub fn order(&self, technique: Technique, stream: &mut Stream) -> Vec<u32> {
        match technique {
            Technique::Random => self.shuffled(stream),
            Technique::Total(level) => {
                let Coverage { class_of, sizes, .. } = self.coverage(level);
                let mut order = self.shuffled(stream);
                order.sort_by_key(|&member| Reverse(sizes[class_of[member as usize] as usize]));
                order
            }
            Technique::Additional(level) => {
                additional::order(self.coverage(level), &self.shuffled(stream), stream)
            }
            Technique::Art(level, set_distance) => {
                let coverage = self.coverage(level);
                let distances = self.distances[level].get_or_init(|| Distances::new(coverage));
                art::order(coverage, distances, set_distance, stream)
            }
            Technique::Raptor(level) => raptor::order(self.coverage(level), stream),
        }
    }

    fn shuffled(&self, stream: &mut Stream) -> Vec<u32> {
        let mut members: Vec<u32> = (0..self.suite.len() as u32).collect();
        stream.shuffle(&mut members);
        members
    }

    fn coverage(&self, level: Level) -> &Coverage {
        self.coverage[level].get_or_init(|| Coverage::new(&self.golden[level], self.suite))
    }
}
