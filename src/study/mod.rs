//! Whole experiments: their settings, the sweep over prefixes of orderings, and their results.

pub mod adequacy;
mod combinations;
mod compared;
mod evidence;
mod iteration;
mod orderings;
pub mod prioritization;
mod progress;
mod scope;
mod settings;
mod shares;
mod statistics;
mod subject;
mod suite;
mod sweep;
#[cfg(test)]
mod trials;

pub use combinations::{Combinations, Combiner, draw_combinations};
pub use evidence::{Detection, Exclusion};
pub use scope::Scope;
pub use settings::{
    CrashingRuns, DEFAULT_SEED, Denominator, FlspSuites, PrefixWithoutFailure, RepeatedTests,
    Settings, ShippedSuites, Study,
};
pub use shares::Shares;
pub use statistics::{Line, Spread};
pub use subject::StudySubject;
pub use suite::{Suite, SuiteSource};
pub use sweep::TENTHS;

use crate::spectra::Group;

/// Versions whose results are averaged together: a group's with one fault, or those with several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cohort {
    /// Their subjects' group.
    pub group: Group,
    /// Whether they have several faults.
    pub is_multi: bool,
}

impl Cohort {
    /// The name in the `group` column of results.
    pub fn name(self) -> &'static str {
        match self.group {
            group if !self.is_multi => group.name(),
            Group::Siemens => "siemens-multi",
            Group::Unix => "unix-multi",
            Group::Bundled => "bundled-multi",
            Group::Own => "own-multi",
        }
    }
}
