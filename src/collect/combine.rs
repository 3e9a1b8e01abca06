//! Versions with several faults, made by defining the macros of each.

use rayon::prelude::*;

use super::{Collection, VersionRuns};
use crate::csource;
use crate::error::{Error, Result};
use crate::localize::faulty_elements;
use crate::spectra::{Combination, Conflict, FaultSet, FaultyVersion, Level, Stage};
use crate::subject::{Subject, Version};

/// Some faults of a subject, and a version for each subset of them.
#[derive(Debug)]
pub struct Mixture<'a> {
    subject: &'a Subject,
    faults: Vec<&'a Version>,
    /// For each of [`FaultSet::subsets`].
    versions: Vec<Version>,
}

impl<'a> Mixture<'a> {
    /// Whether the fault of `version` is its defines alone, as a release's seeded faults are.
    pub fn takes(subject: &Subject, version: &Version) -> bool {
        let Version { sources, units, flags, libs, .. } = &subject.golden;
        let is_alike = || {
            (sources, units, flags, libs)
                == (&version.sources, &version.units, &version.flags, &version.libs)
        };
        !version.defines.is_empty() && (subject.release.is_some() || is_alike())
    }

    /// The mixture of one or more versions that it [takes](Self::takes).
    pub fn new(subject: &'a Subject, faults: Vec<&'a Version>) -> Self {
        let prefix = subject.release.as_ref().map_or(String::new(), |name| format!("{name}/"));
        let version = |set: FaultSet| {
            let members = || set.faults().map(|fault| faults[fault]);
            let names = members().map(|own| own.name.strip_prefix(&prefix).unwrap_or(&own.name));
            Version {
                name: format!("{prefix}{}", Vec::from_iter(names).join("+")),
                defines: members().flat_map(|own| own.defines.clone()).collect(),
                // They are found fault by fault, once the executable lines are known.
                faulty_lines: Some(Vec::new()),
                ..faults[0].clone()
            }
        };
        let versions = FaultSet::subsets(faults.len()).map(version).collect();
        Self { subject, faults, versions }
    }

    /// That of the version with all its faults, such as `v2/F_AA_1+F_HD_3`.
    pub fn name(&self) -> &str {
        &self.versions[FaultSet::all(self.faults.len()).index()].name
    }

    /// The versions to collect.
    pub fn versions(&self) -> Vec<&Version> {
        self.versions.iter().collect()
    }

    /// What the analysis reads, from the outcome of collecting [`Self::versions`].
    pub fn combination(
        &self,
        collected: Result<Collection>,
        level: Level,
    ) -> Result<Result<Combination, Conflict>> {
        let collection = match collected {
            // Each fault alone has been collected, so only their meeting can be to blame.
            Err(Error::Build { .. }) => {
                return Ok(Err(Conflict::DoesNotBuild));
            }
            collected => collected?,
        };
        let sets: Vec<_> = FaultSet::subsets(self.faults.len()).zip(&collection.versions).collect();
        let lines = sets.into_par_iter().map(|(set, runs)| self.columns(set, runs, level));
        let Some(lines) = lines.collect::<Option<Vec<_>>>() else {
            return Ok(Err(Conflict::HiddenFault));
        };
        let mixed = Subject { versions: self.versions.clone(), ..self.subject.clone() };
        let stage = |(version, lines): (FaultyVersion, Vec<Vec<usize>>)| Stage {
            version: FaultyVersion { faulty_lines: lines.concat(), ..version },
            lines,
        };
        Ok(Ok(Combination {
            faults: self.faults.iter().map(|fault| fault.name.clone()).collect(),
            stages: collection
                .dataset_at(&mixed, level)?
                .versions
                .into_iter()
                .zip(lines)
                .map(stage)
                .collect(),
        }))
    }

    /// Each fault's columns in the runs of the set's version, unless one of the set has none. They
    /// are where that version differs from the one in which the fault is fixed.
    fn columns(&self, set: FaultSet, runs: &VersionRuns, level: Level) -> Option<Vec<Vec<usize>>> {
        let elements = &runs.spectra[Level::Statement].elements;
        let executable: Vec<_> = elements.iter().map(|it| it.location.clone()).collect();
        let program = |set: Option<FaultSet>| csource::Program {
            defines: set.map_or(&[], |set| &self.versions[set.index()].defines),
            ..self.faults[0].program()
        };
        let killed = Vec::from_iter(runs.observations.iter().map(|run| run.ending.is_killed()));
        let mut columns = vec![Vec::new(); self.faults.len()];
        for fault in set.faults() {
            let lines = self.faults[fault].faulty_lines.clone().unwrap_or_else(|| {
                csource::faulty_lines(
                    &program(set.without(fault)),
                    &program(Some(set)),
                    &executable,
                )
            });
            // Another fault may have switched off a line that the user stated.
            let lines = lines.iter().filter_map(|it| executable.binary_search(it).ok());
            columns[fault] = faulty_elements(&Vec::from_iter(lines), &killed, &runs.spectra, level);
        }
        set.faults().all(|fault| !columns[fault].is_empty()).then_some(columns)
    }
}
