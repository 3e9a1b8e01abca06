//! What one store file holds. Changing these types changes the format: see `docs/store.md`.

use serde::{Deserialize, Serialize};

use super::{Key, Record, fits};
use crate::spectra::{Element, Level, Observation, PerLevel, Quality};

/// Runs of one version that were made together.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Batch {
    /// When the last of them ended, in nanoseconds since 1970.
    pub finished: u64,
    pub elements: PerLevel<Vec<Element>>,
    /// The distinct coverage rows; many tests share one.
    pub rows: Vec<PerLevel<Vec<u64>>>,
    pub runs: Vec<StoredRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredRun {
    pub test: Key,
    pub observation: Observation,
    pub cpu_micros: u32,
    pub quality: Quality,
    /// An index into [`Batch::rows`].
    pub row: u32,
}

impl Record for Batch {
    const KIND: &str = "runs";

    fn is_sound(&self) -> bool {
        let is_row = |row: &PerLevel<Vec<u64>>| {
            Level::ALL.into_iter().all(|level| fits(&row[level], self.elements[level].len()))
        };
        self.rows.iter().all(is_row)
            && self.runs.iter().all(|it| (it.row as usize) < self.rows.len())
    }
}
