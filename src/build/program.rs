//! A built version's files.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::blueprint::Blueprint;
use super::compile::Object;
use super::dialect::RENAMED;
use super::names::TOP;
use super::{Dialect, excerpt, relocate, run_tool};
use crate::csource;
use crate::error::{Error, IoContext, Result};
use crate::subject::Entry;
use crate::subject::project::is_compiled;

/// The source folder, in a program's folder.
pub(super) const SOURCES: &str = "source";

/// A built version: one executable for each of the subject's programs. Each has room for the
/// counters of all units, in the same places, so they can share one mapping.
#[derive(Clone)]
pub(crate) struct Program {
    /// It goes with the last program or object that lies in it.
    pub(super) folder: Arc<TempDir>,
    pub(super) blueprint: Arc<Blueprint>,
    /// For each unit.
    pub(super) objects: Vec<Arc<Object>>,
    pub dialect: Dialect,
}

impl Program {
    /// Writes the sources into `folder`, with the names that the dialect changes.
    pub(super) fn new(
        folder: TempDir,
        blueprint: Arc<Blueprint>,
        dialect: Dialect,
    ) -> Result<Self> {
        let program = Self { folder: folder.into(), blueprint, objects: Vec::new(), dialect };
        let (sources, prelude) = (program.sources(), program.folder().join("prelude.h"));
        for folder in [&sources, &program.executables()] {
            fs::create_dir(folder).cannot("create", folder)?;
        }
        fs::write(&prelude, program.dialect.prelude()).cannot("write", prelude)?;
        let rename =
            |source: Vec<u8>, name| csource::rename(&source, name, &format!("{RENAMED}{name}"));
        for (path, entry) in program.blueprint.files.entries() {
            let path = sources.join(path);
            match entry {
                Entry::File { bytes, .. } => {
                    let text = program.dialect.renamed().fold(bytes.to_vec(), rename);
                    let moved = (program.blueprint.is_recorded && !is_compiled(&text))
                        .then(|| relocate::includes(&text, TOP.as_ref(), &sources));
                    fs::write(&path, moved.flatten().unwrap_or(text)).cannot("write", path)?;
                }
                _ => entry.create(&path)?,
            }
        }
        Ok(program)
    }

    /// The folder that holds the executables and nothing else.
    pub fn executables(&self) -> PathBuf {
        self.folder().join("bin")
    }

    /// That of the subject's program with this index.
    pub fn executable(&self, program: usize) -> PathBuf {
        self.executables().join(&self.blueprint.names[program])
    }

    /// An executable that holds every covered unit, and so can have libgcov write all counts.
    pub fn ledger(&self) -> PathBuf {
        self.complete_target().map_or(self.folder().join("ledger"), |it| self.executable(it))
    }

    /// The first target that holds every covered unit.
    pub(super) fn complete_target(&self) -> Option<usize> {
        (self.blueprint.targets.iter())
            .position(|target| self.covered().all(|object| target.units.contains(&object.index)))
    }

    /// The top of the source folder, where gcov must run.
    pub fn sources(&self) -> PathBuf {
        self.folder().join(SOURCES)
    }

    /// The one name of the file that a compiler in `folder` calls `spelt`, when the source folder
    /// lies at `top`. The `.gcno` files of this program have such names already.
    pub fn file_name(&self, top: &Path, folder: &Path, spelt: &Path) -> PathBuf {
        self.blueprint.file_name(top, folder, spelt)
    }

    /// The folder of the objects and their `.gcno` files.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Each covered unit's file with this extension, as it is named in `folder`.
    pub fn unit_files(&self, folder: &Path, extension: &str) -> Vec<PathBuf> {
        self.covered().map(|object| folder.join(object.name(extension))).collect()
    }

    /// The object of every unit, covered or not.
    pub fn object_files(&self) -> impl Iterator<Item = PathBuf> {
        self.objects.iter().map(|object| object.file("o"))
    }

    pub(super) fn covered(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.iter().filter(|object| object.is_covered)
    }
}

/// What a tool prints in `folder`, where it has no cause to fail.
pub(super) fn output_of(
    tool: &Path,
    words: impl IntoIterator<Item = OsString>,
    folder: &Path,
) -> Result<Vec<u8>> {
    let output = run_tool(tool, words, Some(folder))?;
    if !output.status.success() {
        let (tool, said) = (tool.display(), excerpt(&output.stderr));
        let problem = format!("{tool} failed on a program that it has built:\n{said}");
        return Err(Error::unmet(problem, "run `faultlab doctor`"));
    }
    Ok(output.stdout)
}
