//! A subject's finished runs, and the verdicts and dataset that follow from them.

use std::collections::BTreeSet;

use rayon::prelude::*;

use crate::csource;
use crate::error::{Error, Result};
use crate::localize::at_level;
use crate::run::Tier;
use crate::spectra::{
    Dataset, FaultyVersion, Level, Location, Observation, PerLevel, Quality, Spectra, TestId,
    Verdict,
};
use crate::store::Key;
use crate::subject::{Subject, Version};

/// Every test's run on the golden version and on some faulty ones.
#[derive(Clone, Debug)]
pub struct Collection {
    /// The golden version's runs.
    pub golden: VersionRuns,
    /// Those of the subject's other golden version, when all its faulty versions were asked for.
    pub other_golden: Option<VersionRuns>,
    /// Those of the faulty versions that were asked for.
    pub versions: Vec<VersionRuns>,
    /// Tests whose golden runs disagree. They have no verdict.
    pub flaky: Vec<TestId>,
    /// Tests that were not run, since they need a shell and the system cannot confine one.
    pub unconfined: Vec<TestId>,
    /// Tests whose command or program cannot start. Only `init` gets a collection that has any.
    pub(crate) cannot_start: Vec<TestId>,
    /// Covers the subject's sources, plan and inputs.
    pub checksum: Key,
    /// What made the runs.
    pub tier: Tier,
}

/// Every test's run on one version.
#[derive(Clone, Debug)]
pub struct VersionRuns {
    /// The version's name.
    pub name: String,
    /// For each test.
    pub observations: Vec<Observation>,
    /// What the tests covered.
    pub spectra: PerLevel<Spectra>,
    /// How many of them were started by `exec`, and not by a server.
    pub executed: usize,
}

impl VersionRuns {
    /// The tests whose runs a signal or a limit ended.
    pub fn killed(&self) -> Vec<TestId> {
        tests_where(&self.observations, |run| run.ending.is_killed())
    }

    /// The tests whose coverage has this quality.
    pub fn of_quality(&self, quality: Quality) -> Vec<TestId> {
        tests_where(&self.spectra[Level::Statement].quality, |row| *row == quality)
    }

    /// For each test.
    pub fn verdicts(&self, golden: &Self) -> Vec<Verdict> {
        self.observations
            .iter()
            .zip(&golden.observations)
            .map(|(run, golden)| run.verdict(golden))
            .collect()
    }
}

impl Collection {
    /// The tests that have verdicts: all but the flaky and the unconfined ones.
    pub fn pool(&self) -> Vec<TestId> {
        let tests = (0..self.golden.observations.len()).map(TestId::new);
        tests
            .filter(|test| {
                [&self.flaky, &self.unconfined].iter().all(|out| out.binary_search(test).is_err())
            })
            .collect()
    }

    /// The tests of the pool that fail on `version`.
    pub fn failing(&self, version: &VersionRuns) -> Vec<TestId> {
        let verdicts = version.verdicts(&self.golden);
        self.pool().into_iter().filter(|test| verdicts[test.index()] == Verdict::Fail).collect()
    }

    /// Adds the faulty lines, and keeps what the analysis reads.
    pub fn dataset(&self, subject: &Subject) -> Result<Dataset> {
        self.dataset_at(subject, Level::Statement)
    }

    /// The same, for localizing faults among the elements of `level`.
    pub fn dataset_at(&self, subject: &Subject, level: Level) -> Result<Dataset> {
        let pool = self.pool();
        let versions = self.versions.par_iter().map(|runs| {
            let version = subject.version(&runs.name)?;
            let statements = runs.spectra[Level::Statement].clone();
            let executable: Vec<Location> =
                statements.elements.iter().map(|element| element.location.clone()).collect();
            let files: BTreeSet<&str> = executable.iter().map(|line| line.file.as_str()).collect();
            let lines = FaultyVersion {
                verdicts: runs.verdicts(&self.golden),
                killed: runs.observations.iter().map(|run| run.ending.is_killed()).collect(),
                faulty_lines: faulty_columns(subject, version, &executable)?,
                source_lines: files
                    .iter()
                    .filter_map(|file| version.sources.file(file.as_ref()))
                    .map(csource::source_lines)
                    .sum(),
                name: runs.name.clone(),
                statements,
            };
            Ok(at_level(lines, &runs.spectra, level))
        });
        let versions = versions.collect::<Vec<_>>().into_iter().collect::<Result<_>>()?;
        Ok(Dataset {
            decisions: None,
            release: subject.release.clone(),
            name: subject.name.clone(),
            group: subject.group,
            pool,
            golden: self.golden.spectra.clone(),
            versions,
        })
    }
}

fn tests_where<T>(values: &[T], holds: impl Fn(&T) -> bool) -> Vec<TestId> {
    (0..values.len()).filter(|&test| holds(&values[test])).map(TestId::new).collect()
}

fn faulty_columns(
    subject: &Subject,
    version: &Version,
    executable: &[Location],
) -> Result<Vec<usize>> {
    // A seeded fault is what its macro changes, whichever version is golden.
    let baseline = match subject.release {
        Some(_) => csource::Program { defines: &[], ..version.program() },
        None => subject.golden.program(),
    };
    let derive = || csource::faulty_lines(&baseline, &version.program(), executable);
    let column = |line: &Location| {
        executable.binary_search(line).map_err(|place| {
            let near =
                executable[place.saturating_sub(1)..].iter().take(2).map(Location::to_string);
            Error::in_file(
                &subject.origin,
                format!("{}'s faulty line {line} is not executable", version.name),
                format!(
                    "name a line of that version that gcov counts, such as {}",
                    near.collect::<Vec<_>>().join(" or ")
                ),
            )
        })
    };
    version.faulty_lines.clone().unwrap_or_else(derive).iter().map(column).collect()
}
