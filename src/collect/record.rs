//! What the store keeps of runs that were made together.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::keys::TestKeys;
use crate::dependencies::{Dependency, Stamp, Stamper};
use crate::run::{Facts, Run};
use crate::spectra::{Element, PerLevel, TestId};
use crate::store::{Batch, Record, StoredRun};

/// A [`Batch`], and what else is known of each of its runs.
#[derive(Serialize, Deserialize)]
pub(super) struct Runs {
    pub batch: Batch,
    /// For each run, an index into `details`; most runs share a few.
    pub detail_of_run: Vec<u32>,
    pub details: Vec<Detail>,
    /// Of what single runs have read. What the build has read is tracked for the whole record.
    pub stamps: Vec<(Dependency, Stamp)>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Detail {
    pub facts: Facts,
    /// Indices into [`Runs::stamps`].
    pub dependencies: Vec<u32>,
}

impl Record for Runs {
    const KIND: &str = Batch::KIND;

    fn is_sound(&self) -> bool {
        let mut dependencies = self.details.iter().flat_map(|detail| &detail.dependencies);
        self.batch.is_sound()
            && self.detail_of_run.len() == self.batch.runs.len()
            && self.detail_of_run.iter().all(|&it| (it as usize) < self.details.len())
            && dependencies.all(|&it| (it as usize) < self.stamps.len())
    }
}

/// Gives equal values one number, in the order of their first use.
fn number<T: Clone + Eq + std::hash::Hash>(
    known: &mut HashMap<T, u32>,
    all: &mut Vec<T>,
    value: T,
) -> u32 {
    *known.entry(value).or_insert_with_key(|value| {
        all.push(value.clone());
        all.len() as u32 - 1
    })
}

impl Runs {
    /// The rows of `runs` are over `elements`.
    pub fn new(
        elements: PerLevel<Vec<Element>>,
        runs: Vec<(TestId, Run)>,
        keys: &TestKeys,
        stamper: &Stamper<'_>,
    ) -> Self {
        let finished = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |age| age.as_nanos() as u64);
        let batch = Batch { finished, elements, rows: Vec::new(), runs: Vec::new() };
        let mut record =
            Self { batch, detail_of_run: Vec::new(), details: Vec::new(), stamps: Vec::new() };
        let (mut known_rows, mut known_details, mut stamped) =
            (HashMap::new(), HashMap::new(), BTreeMap::new());
        for (test, Run { observation, cpu_micros, quality, rows, dependencies, facts }) in runs {
            let row = number(&mut known_rows, &mut record.batch.rows, rows);
            record.batch.runs.push(StoredRun {
                test: keys.of(test),
                observation,
                cpu_micros,
                quality,
                row,
            });
            let stamp = |dependency| {
                *stamped.entry(dependency).or_insert_with_key(|dependency| {
                    record.stamps.push(stamper.stamp(dependency));
                    record.stamps.len() as u32 - 1
                })
            };
            let detail =
                Detail { facts, dependencies: dependencies.into_iter().map(stamp).collect() };
            record.detail_of_run.push(number(&mut known_details, &mut record.details, detail));
        }
        record
    }
}
