//! A study's input: one subject's dataset, shipped suites, combinations and supplied orderings.

use std::collections::BTreeMap;

use super::evidence::usable_pool;
use super::iteration::Case;
use super::{Combinations, Exclusion, Settings, Shares};
use crate::error::{Error, Result};
use crate::prioritize::GivenOrder;
use crate::random::Key;
use crate::spectra::{Dataset, Level, Part, TestId};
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
    pub(super) fn check(&self, settings: &Settings) -> Result<()> {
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
        let (pool, _) = usable_pool(&self.dataset);
        let singles = self.dataset.versions.iter().map(Case::Single);
        let cases = singles.chain(self.combinations.kept.iter().map(Case::Several));
        cases.map(|case| case.evidence(settings).detection(&pool).exclusion).collect()
    }

    /// The root of its random streams.
    pub(super) fn key(&self, seed: u64) -> Key {
        let key = Key::new(seed).label(&self.dataset.name);
        self.dataset.release.iter().fold(key, |key, release| key.label(release))
    }
}
