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
mod suite;
mod sweep;
#[cfg(test)]
mod trials;

use std::collections::BTreeMap;

pub use combinations::{Combinations, Combiner, draw_combinations};
pub use evidence::{Detection, Exclusion};
pub use scope::Scope;
pub use settings::{
    CrashingRuns, DEFAULT_SEED, Denominator, FlspSuites, PrefixWithoutFailure, RepeatedTests,
    Settings, ShippedSuites, Study,
};
pub use shares::Shares;
pub use statistics::{Line, Spread};
pub use suite::{Suite, SuiteSource};
pub use sweep::TENTHS;

use crate::error::{Error, Result};
use crate::prioritize::GivenOrder;
use crate::random::Key;
use crate::spectra::{Dataset, Group, Level, Part, TestId};
use crate::suites::Criterion;

/// What a study needs of one subject, or of one release of it.
#[derive(Clone, Debug)]
pub struct StudySubject {
    /// Its spectra and verdicts.
    pub dataset: Dataset,
    /// The `bigcov` suites that it ships, if any. They may repeat tests and hold some that are not
    /// in the pool.
    pub suites: Option<Vec<Vec<TestId>>>,
    /// Likewise those that it ships for the criteria of the adequacy study.
    pub suites_by_criterion: BTreeMap<Criterion, Vec<Vec<TestId>>>,
    /// Its versions with several faults.
    pub combinations: Combinations,
    /// The user's own orderings of its pool, by their names in the settings.
    pub orderings: BTreeMap<String, GivenOrder>,
    /// Where shards leave their versions' results, if there may be any.
    pub shares: Option<Shares>,
}

impl StudySubject {
    /// A subject with no combinations yet, and no suites for a criterion.
    pub fn new(dataset: Dataset, suites: Option<Vec<Vec<TestId>>>) -> Self {
        Self {
            dataset,
            suites,
            suites_by_criterion: BTreeMap::new(),
            combinations: Combinations::default(),
            orderings: BTreeMap::new(),
            shares: None,
        }
    }

    /// Reads its file of each ordering that the settings supply.
    pub fn read_orderings(&mut self, settings: &Settings) -> Result<()> {
        let Dataset { name: subject, release, .. } = &self.dataset;
        let key = release.as_ref().map_or(subject.clone(), |it| format!("{subject}/{it}"));
        for (name, files) in &settings.orderings {
            let file = files.get(&key).or(files.get(subject)).ok_or_else(|| {
                let cure =
                    format!("add `\"{key}\" = \"FILE\"` to the study file's [orderings.{name}]");
                Error::unmet(format!("the ordering {name} has no file for {key}"), cure)
            })?;
            self.orderings.insert(name.clone(), GivenOrder::read(file, &self.dataset)?);
        }
        Ok(())
    }

    /// Refuses a subject that was not made ready for `settings`.
    fn check(&self, settings: &Settings) -> Result<()> {
        let Dataset { name: subject, versions, .. } = &self.dataset;
        if let Some(name) = settings.orderings.keys().find(|it| !self.orderings.contains_key(*it)) {
            let problem = format!("{subject} lacks the ordering {name}");
            return Err(Error::unmet(problem, "call `StudySubject::read_orderings` first"));
        }
        let mut firsts = versions.iter().filter_map(|it| it.statements.elements.first());
        if settings.level != Level::Statement && firsts.any(|it| it.part == Part::Line) {
            let problem = format!("the versions of {subject} have no {} coverage", settings.level);
            return Err(Error::unmet(problem, "leave `level` at its default"));
        }
        Ok(())
    }

    /// Why `settings` leave out each of its versions and combinations, if they do.
    pub(crate) fn exclusions(&self, settings: &Settings) -> Vec<Option<Exclusion>> {
        let (pool, _) = evidence::usable_pool(&self.dataset);
        let singles = self.dataset.versions.iter().map(iteration::Case::Single);
        let cases = singles.chain(self.combinations.kept.iter().map(iteration::Case::Several));
        cases.map(|case| case.evidence(settings).detection(&pool).exclusion).collect()
    }

    /// The root of its random streams.
    fn key(&self, seed: u64) -> Key {
        let key = Key::new(seed).label(&self.dataset.name);
        self.dataset.release.iter().fold(key, |key, release| key.label(release))
    }
}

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
