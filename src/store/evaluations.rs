//! What a store file of MC/DC data holds. Changing these types changes the format: see `docs/store.md`.

use serde::{Deserialize, Serialize};

use super::{Record, fits};
use crate::spectra::{Decision, Event, Observation, SkippedDecision};

/// A whole plan's runs on the instrumented golden version.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Evaluations {
    pub measured: Vec<Decision>,
    pub skipped: Vec<SkippedDecision>,
    pub events: Vec<Event>,
    /// The distinct sets of events, as bits; many tests share one.
    pub rows: Vec<Vec<u64>>,
    /// For each test that was run, in order: what it did, and its row unless it overwrote that.
    pub runs: Vec<(Observation, Option<u32>)>,
}

impl Record for Evaluations {
    const KIND: &str = "mcdc";

    fn is_sound(&self) -> bool {
        let is_stray = |event: &Event| matches!(event, Event::Evaluation(it) if it.decision >= self.measured.len());
        self.rows.iter().all(|row| fits(row, self.events.len()))
            && self.runs.iter().filter_map(|run| run.1).all(|row| (row as usize) < self.rows.len())
            && !self.events.iter().any(is_stray)
    }
}
