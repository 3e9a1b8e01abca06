//! Objects of the Software-artifact Infrastructure Repository (SIR), read as they are shipped.

mod matrix;
mod siemens;
mod suites;
#[cfg(test)]
mod tests;
mod unix;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use nom::Parser;
use nom::bytes::complete::tag;
use nom::character::complete::u64 as number;
use nom::combinator::all_consuming;
use nom::sequence::preceded;

use crate::Result;
use crate::subject::volume::{Volume, is_hidden};
use crate::subject::{Choices, FileTree, Subject, Version};

/// Folders that only an object has. One is enough, so that an incomplete object is told what it
/// lacks.
const MARKS: [&str; 3] = ["source.alt", "versions.alt", "testplans.alt"];
const RESTORE: &str = "give the tarball as SIR ships it, or unpack it again";

/// Whether `folder` is the top of an object.
pub(crate) fn is_object(volume: &Volume, folder: &Path) -> bool {
    MARKS.iter().any(|mark| volume.is_folder(&folder.join(mark)))
}

/// The top of the object that an archive's entry belongs to, if its path shows one.
pub(crate) fn object_of(entry: &Path) -> Option<PathBuf> {
    let depth = entry.iter().position(|part| MARKS.iter().any(|mark| part == *mark))?;
    let top: PathBuf = entry.iter().take(depth).filter(|part| *part != ".").collect();
    (!top.iter().any(|part| part != ".." && is_hidden(part))).then_some(top)
}

/// The object whose top is `folder`: a subject for each of its releases.
pub(crate) fn read(
    volume: &Volume,
    folder: &Path,
    name: String,
    choices: &Choices,
) -> Result<Vec<Subject>> {
    let releases = unix::releases(volume, folder)?;
    if releases.is_empty() {
        return Ok(vec![siemens::read(volume, folder, name)?]);
    }
    unix::read(volume, folder, &name, releases, choices)
}

/// The parts of the object at `folder` that are read.
fn read_from(folder: &Path) -> Vec<PathBuf> {
    let others = ["source", "inputs", "testplans", "scripts", "info"];
    MARKS.iter().chain(&others).map(|name| folder.join(name)).collect()
}

/// A version that is linked with the maths library, and has no macro of its own.
fn plain_version(
    name: String,
    sources: FileTree,
    units: Vec<PathBuf>,
    flags: Vec<String>,
) -> Version {
    Version {
        name,
        sources,
        units,
        flags,
        defines: Vec::new(),
        libs: vec!["-lm".into()],
        project: None,
        scope: Default::default(),
        faulty_lines: None,
    }
}

/// A file of an object, read but not yet parsed.
#[derive(Clone, Debug)]
struct File {
    path: PathBuf,
    bytes: Arc<[u8]>,
}

impl File {
    /// The regular file that `path` leads to, if there is one.
    fn optional(volume: &Volume, path: PathBuf) -> Result<Option<Self>> {
        volume.is_file(&path).then(|| Ok(Self { bytes: volume.read(&path)?, path })).transpose()
    }
}

/// The names in `folder` that are `prefix` and a number, in the order of the numbers.
fn numbered(volume: &Volume, folder: &Path, prefix: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for name in volume.list(folder)?.iter().filter_map(|name| name.to_str()) {
        if let Ok((_, n)) = all_consuming(preceded(tag::<_, _, ()>(prefix), number)).parse(name) {
            found.push((n, name.to_owned()));
        }
    }
    found.sort();
    Ok(found.into_iter().map(|(_, name)| name).collect())
}
