//! The reference engine's builds: what plain gcc, or a project's own command, makes with coverage.
//!
//! They have one object of ours, `keeper.c`, and nothing of the fast engine's link or runtime.

mod link;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Builder, Dialect, Toolchain, run_tool};
use crate::dependencies::Dependencies;
use crate::error::{Error, IoContext, Result};
use crate::gcov::{self, Notes, Report};
use crate::store::Record;
use crate::subject::Entry;

/// gcov reads a source only to print it, so it is given blank ones, in this folder of a build.
const BLANK_SOURCES: &str = "blank";

/// What a plain build has left. The store keeps a project's, whose command may take minutes.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct PlainFiles {
    /// For each of the subject's programs.
    pub executables: Vec<Vec<u8>>,
    /// The shared libraries that it has made, each with all its file names.
    pub libraries: Vec<(Vec<u8>, Vec<OsString>)>,
    pub units: Vec<PlainUnit>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct PlainUnit {
    /// Its `.gcno` file, with each source under its one name.
    pub notes: Vec<u8>,
    /// The path of its `.gcda` file, before which libgcov puts `GCOV_PREFIX`.
    pub counts: OsString,
}

impl Record for PlainFiles {
    const KIND: &str = "plain";
}

/// A plain build, ready to run.
#[derive(Clone)]
pub(crate) struct PlainBuild<'a> {
    toolchain: &'a Toolchain,
    folder: Arc<TempDir>,
    /// For each of the subject's programs.
    pub executables: Vec<PathBuf>,
    /// Each shared library, once for each name that it has.
    pub libraries: Vec<(PathBuf, PathBuf)>,
    /// For each unit, from the folder that `GCOV_PREFIX` names.
    counts: Vec<PathBuf>,
    pub dialect: Dialect,
    pub dependencies: Dependencies,
}

impl<'a> Builder<'a> {
    pub(super) fn unpack(
        &self,
        files: PlainFiles,
        dialect: Dialect,
        dependencies: Dependencies,
    ) -> Result<PlainBuild<'a>> {
        let folder = self.new_folder()?;
        let write = |name: String, bytes: &[u8]| {
            let path = folder.path().join(name);
            Entry::File { bytes: bytes.into(), executable: true }.create(&path).map(|()| path)
        };
        let executables = files
            .executables
            .iter()
            .zip(0..)
            .map(|(bytes, index)| write(format!("{index}.exe"), bytes));
        let (executables, mut libraries) = (executables.collect::<Result<_>>()?, Vec::new());
        for (index, (bytes, names)) in files.libraries.iter().enumerate() {
            let path = write(format!("{index}.so"), bytes)?;
            libraries.extend(names.iter().map(|name| (path.clone(), name.into())));
        }

        let (sources, mut last_lines) = (folder.path().join(BLANK_SOURCES), BTreeMap::new());
        Entry::Folder.create(&sources)?;
        for (index, unit) in files.units.iter().enumerate() {
            let path = write(format!("{index}.gcno"), &unit.notes)?;
            for (file, line) in gcov::last_lines(&path, &unit.notes) {
                last_lines
                    .entry(file)
                    .and_modify(|last: &mut u32| *last = line.max(*last))
                    .or_insert(line);
            }
        }
        last_lines
            .into_iter()
            .try_for_each(|(file, line)| gcov::pad_source(&sources, &file, line))?;
        let relative = |unit: &PlainUnit| Path::new(&unit.counts).components().skip(1).collect();
        Ok(PlainBuild {
            toolchain: self.toolchain,
            executables,
            libraries,
            counts: files.units.iter().map(relative).collect(),
            folder: folder.into(),
            dialect,
            dependencies,
        })
    }
}

impl PlainBuild<'_> {
    fn notes_files(&self) -> impl Iterator<Item = PathBuf> {
        (0..self.counts.len()).map(|index| self.folder.path().join(format!("{index}.gcno")))
    }

    /// For each unit.
    pub fn notes(&self) -> Result<Vec<Notes>> {
        self.notes_files()
            .map(|path| Notes::parse(&path, &fs::read(&path).cannot("read", &path)?))
            .collect()
    }

    /// Where each unit's counts are written when `GCOV_PREFIX` is `data`.
    pub fn count_files(&self, data: &Path) -> impl Iterator<Item = PathBuf> {
        self.counts.iter().map(move |path| data.join(path))
    }

    /// The real gcov's report of the counts that a run has left in `data`, which it takes away.
    pub fn report(&self, data: &Path) -> Result<Report> {
        let folder =
            TempDir::new_in(self.folder.path()).cannot("create a folder in", self.folder.path())?;
        let mut arguments = Vec::from(["-b", "-c", "-t"].map(PathBuf::from));
        for (index, (notes, counts)) in self.notes_files().zip(self.count_files(data)).enumerate() {
            let beside_counts = folder.path().join(format!("{index}.gcno"));
            fs::hard_link(notes, &beside_counts).cannot("link", &beside_counts)?;
            // A unit that no process has used has none. Nor is a link that a test has left one.
            if fs::symlink_metadata(&counts).is_ok_and(|it| it.is_file()) {
                fs::rename(&counts, beside_counts.with_extension("gcda")).cannot("move", counts)?;
            }
            arguments.push(beside_counts);
        }
        let (gcov, mut report) = (self.toolchain.gcov(), Report::default());
        if !self.counts.is_empty() {
            let output = run_tool(gcov, arguments, Some(&self.folder.path().join(BLANK_SOURCES)))?;
            if !output.status.success() {
                let problem =
                    format!("{} failed: {}", gcov.display(), output.stderr.trim().as_bstr());
                return Err(Error::unmet(problem, "run `faultlab doctor`"));
            }
            report.add(Path::new("gcov's output"), &output.stdout)?;
        }
        Ok(report)
    }
}

/// The paths of `.gcda` files that compiled code holds, of those that start in `root`.
pub(super) fn count_paths<'a>(code: &'a [u8], root: &'a Path) -> impl Iterator<Item = &'a Path> {
    const ENDING: &str = ".gcda";
    code.find_iter(b".gcda\0").filter_map(move |end| {
        let text = &code[code[..end].rfind_byte(0).map_or(0, |nul| nul + 1)..end + ENDING.len()];
        Some(Path::new(OsStr::from_bytes(&text[text.find(root.as_os_str().as_bytes())?..])))
    })
}
