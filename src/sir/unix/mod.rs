//! The UNIX layout: several releases, each with faults that macros switch on, and STImpL plans.

mod definitions;
mod folder;
mod makefile;
mod plan;
mod pool;
mod quoting;
mod script;
mod seeds;
mod source;
mod stimpl;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use folder::Folder;
use pool::Pool;

use super::{File, RESTORE, matrix, numbered};
use crate::spectra::{Group, TestId};
use crate::subject::volume::Volume;
use crate::subject::{
    Choices, Comparison, FaultMatrix, GOLDEN, Golden, Limits, Reference, Subject, Test, Version,
};
use crate::{Error, Result};

const SEEDED: &str = "versions.alt/versions.seeded";
const ORIG: &str = "versions.alt/versions.orig";

/// The releases that have seeded faults. An object in another layout has none.
pub(super) fn releases(volume: &Volume, top: &Path) -> Result<Vec<String>> {
    let seeded = top.join(SEEDED);
    let mut releases =
        if volume.is_folder(&seeded) { numbered(volume, &seeded, "v")? } else { Vec::new() };
    // v0 is the base that the first faults' release is compared with.
    releases
        .retain(|name| name != "v0" || volume.is_file(&seeded.join(name).join(seeds::FILE_NAME)));
    Ok(releases)
}

/// A subject for each of `releases` that `choices` leaves.
pub(super) fn read(
    volume: &Volume,
    top: &Path,
    name: &str,
    mut releases: Vec<String>,
    choices: &Choices,
) -> Result<Vec<Subject>> {
    if let Some(chosen) = &choices.release {
        if !releases.contains(chosen) {
            let cure = format!("name one of {}", releases.join(", "));
            return Err(Error::in_file(top, format!("has no release `{chosen}`"), cure));
        }
        releases = vec![chosen.clone()];
    }
    let object = Object { volume, top, name, choices, folder: Folder::read(volume, top, name)? };
    releases.into_iter().map(|release| object.subject(release)).collect()
}

struct Object<'a> {
    volume: &'a Volume,
    top: &'a Path,
    name: &'a str,
    choices: &'a Choices,
    folder: Folder,
}

impl Object<'_> {
    fn subject(&self, release: String) -> Result<Subject> {
        let Self { volume, top, folder, choices, .. } = self;
        let [seeded, orig] = [SEEDED, ORIG].map(|kind| top.join(kind).join(&release));
        let header = File::optional(volume, seeded.join(seeds::FILE_NAME))?.ok_or_else(|| {
            Error::in_file(&seeded, format!("lacks {}", seeds::FILE_NAME), RESTORE)
        })?;
        let faults = seeds::parse(&header)?;
        let pool = Pool::choose(volume, top, &release, faults.len(), choices.pool.as_deref())?;
        let (tests, env) = plan::read(&pool.plan, folder, top)?;

        let named =
            |name: &str, version: Version| Version { name: format!("{release}/{name}"), ..version };
        let seeded = source::read(volume, &seeded, &faults)?;
        seeds::check_guards(&header, &faults, &seeded.sources)?;
        let switched_on = |fault: &seeds::Fault| {
            named(&fault.name, Version { defines: vec![fault.name.clone()], ..seeded.clone() })
        };
        let versions: Vec<_> = faults.iter().map(switched_on).collect();
        let original = volume.is_folder(&orig).then(|| source::read(volume, &orig, &faults));
        let (golden, other_golden) = match (choices.golden, original.transpose()?) {
            (Golden::Seeded, original) => {
                (seeded, original.map(|it| named(Golden::Orig.name(), it)))
            }
            (Golden::Orig, Some(original)) => {
                (original, Some(named(Golden::Seeded.name(), seeded)))
            }
            (Golden::Orig, None) => {
                return Err(Error::in_file(orig, "is missing", "leave out --golden orig"));
            }
        };
        let columns = versions.iter().map(|version| version.name.clone()).collect();
        let source = pool.plan.path.strip_prefix(top).unwrap_or(&pool.plan.path);
        Ok(Subject {
            name: self.name.to_owned(),
            programs: vec![folder.program()],
            origin: top.to_path_buf(),
            group: Group::Unix,
            golden: named(GOLDEN, golden),
            base: None,
            read_from: super::read_from(top),
            other_golden,
            versions,
            release: Some(release),
            pool: Some(source.display().to_string()),
            tests,
            inputs: folder.tree.clone(),
            workdir: folder.workdir(),
            env,
            // SIR's scripts keep both streams in one file, and never look at the exit code.
            compare: Comparison {
                stdout: true,
                stderr: false,
                merged: true,
                exit_code: false,
                files: Vec::new(),
            },
            limits: Limits::default(),
            reference: pool.matrix.map(|matrix| Arc::new(Shipped { matrix, columns }) as _),
        })
    }
}

/// The pool's fault matrix, not yet parsed.
#[derive(Debug)]
struct Shipped {
    matrix: File,
    /// The versions that it calls v1, v2, ...
    columns: Vec<String>,
}

impl Reference for Shipped {
    fn fault_matrix(&self, plan: &[Test]) -> Result<Option<FaultMatrix>> {
        let File { path, bytes } = &self.matrix;
        let mut by_label = matrix::parse(path, bytes, plan.len())?;
        let column = |(name, number): (&String, usize)| {
            let verdicts = by_label.remove(&format!("v{number}")).ok_or_else(|| {
                Error::in_file(path, format!("has no column v{number}, for {name}"), RESTORE)
            })?;
            Ok((name.clone(), verdicts))
        };
        self.columns.iter().zip(1..).map(column).collect::<Result<_>>().map(Some)
    }

    fn suites(&self, _: &str, _: &[Test]) -> Result<Option<Vec<Vec<TestId>>>> {
        Ok(None)
    }
}
