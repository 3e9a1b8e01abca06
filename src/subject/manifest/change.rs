//! A subject whose one faulty version is a working tree, and whose golden one is an earlier state of it.

use std::path::{Path, PathBuf};

use super::{Manifest, whole};
use crate::spectra::Group;
use crate::subject::volume::Volume;
use crate::subject::{Subject, Version};
use crate::{Error, Result};

/// The tests are those of the manifest at `path`. The folder `earlier` stands for the manifest's
/// own, and is built by the manifest that it holds, or else by this one. Faults that either lists
/// are ignored. Also gives the working tree's source folder.
pub(crate) fn read_change(path: &Path, earlier: &Path) -> Result<(Subject, PathBuf)> {
    let bytes = Volume::Disk.read(path)?;
    let now = Manifest::new(&Volume::Disk, path, &bytes);
    let document = now.parse()?;
    if let Some(base) = &document.base {
        let cure = "name the subject that holds the sources";
        return Err(now.error(base, "a subject with a base has no working tree", cure));
    }
    let source = now.source(&document.build)?;
    let mut working =
        Version { name: "the working tree".into(), ..now.golden(&document, &source)?.0 };

    let old_path = earlier.join(path.file_name().unwrap_or_default());
    let old_bytes = if old_path.exists() { Volume::Disk.read(&old_path)? } else { bytes.clone() };
    let then = Manifest::new(&Volume::Disk, &old_path, &old_bytes);
    let old_document = then.parse()?;
    let old_source = then.source(&old_document.build)?;
    if Volume::Disk.resolve(&old_source) == Volume::Disk.resolve(&source) {
        return Err(Error::in_file(
            &source,
            "is the source folder of both the working tree and the baseline",
            "name another baseline, and give `source` as a relative path",
        ));
    }
    let golden =
        Version { name: "the baseline".into(), ..then.golden(&old_document, &old_source)?.0 };

    let programs = |version: &Version| -> Vec<_> {
        let paths = version.project.iter().flat_map(|project| &project.programs);
        paths.map(|path| path.file_name().map(ToOwned::to_owned)).collect()
    };
    if programs(&golden) != programs(&working) {
        return Err(Error::in_file(
            path,
            "lists other `programs` than the baseline's manifest, so some tests have no expected outputs",
            "name a baseline that has the same programs",
        ));
    }
    if needs_no_command(&golden, &working) {
        working.project = golden.project.clone();
    }
    let read_from =
        [now.read_from(&document, &working), then.read_from(&old_document, &golden)].concat();
    let subject = whole(&now, &document, Group::Own, (golden, vec![working]))?;
    Ok((Subject { read_from, ..subject }, source))
}

/// Whether a project differs only in edits to C files and headers. Any other file may be a stale
/// product of a build, which only the working tree's own dates can tell.
fn needs_no_command(golden: &Version, working: &Version) -> bool {
    let (Some(old), Some(new)) = (&golden.project, &working.project) else { return false };
    let is_edited_c = |(path, entry): (&Path, Option<_>)| {
        let is_c = path.extension().is_some_and(|it| it == "c" || it == "h");
        is_c && entry.is_some() && old.original.file(path).is_some()
    };
    (&old.command, &old.programs, &golden.flags, &golden.libs)
        == (&new.command, &new.programs, &working.flags, &working.libs)
        && old.changes(&working.sources).all(is_edited_c)
}
