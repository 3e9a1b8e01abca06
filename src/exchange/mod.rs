//! Spectra from and to other tools: TCM, GZoltar, FAST, and folders of per-test gcov reports.
//!
//! [`Foreign::recognise`] tells the format by content. [`Foreign::read`] streams one level of it
//! into a [`Matrix`], and [`Matrix::save`] writes one.

mod fast;
mod gzoltar;
mod ids;
mod matrix;
mod names;
mod per_test;
mod rows;
mod save;
mod tcm;
#[cfg(test)]
mod tests;
mod verdicts;

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

pub use matrix::{Mark, Matrix, Outcomes};
pub use save::check_apart;

use crate::error::{Error, IoContext, Result};
use crate::named::named_enum;
use crate::spectra::Level;
use crate::subject::volume::is_hidden;
use crate::text::without_bom;

/// So much of a file's start tells its format.
const HEAD: u64 = 4096;

named_enum! {
    /// A format that faultlab writes.
    pub enum Target as "exchange format" {
        /// One file, with verdicts, faults and counts.
        Tcm = "tcm",
        /// A folder of three files, with verdicts and faults.
        Gzoltar = "gzoltar",
        /// One file of covered elements.
        Fast = "fast",
    }
}

/// What is kept of each cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Whether the test covered the element.
    Bits,
    /// Also how often.
    Counts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Layout {
    Tcm,
    Gzoltar,
    FastFile,
    FastFolder,
    PerTest,
}

/// Spectra made elsewhere, recognised but not yet read.
#[derive(Clone, Debug)]
pub struct Foreign {
    path: PathBuf,
    layout: Layout,
}

impl Foreign {
    /// The spectra at `path`, if it looks like any. Damage is found by reading them.
    pub fn recognise(path: &Path) -> Result<Option<Self>> {
        let layout = if path.is_dir() {
            let entries = entries(path)?;
            if gzoltar::is_folder(&entries) {
                Some(Layout::Gzoltar)
            } else if !fast::levels(&entries).is_empty() {
                Some(Layout::FastFolder)
            } else {
                per_test::is_folder(&entries).then_some(Layout::PerTest)
            }
        } else if path.is_file() {
            match head(path)?.as_slice() {
                head if tcm::is_start(head) => Some(Layout::Tcm),
                head => fast::is_start(head).then_some(Layout::FastFile),
            }
        } else {
            None
        };
        Ok(layout.map(|layout| Self { path: path.to_owned(), layout }))
    }

    /// The file or folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The files and folders that hold the spectra, which no output may replace.
    pub fn read_from(&self) -> Vec<PathBuf> {
        let Ok(all) = entries(&self.path) else { return vec![self.path.clone()] };
        let mut read: Vec<&Path> = match self.layout {
            Layout::Gzoltar => gzoltar::files(&all).into_iter().flatten().collect(),
            Layout::PerTest => all.iter().filter(|it| it.is_dir()).map(PathBuf::as_path).collect(),
            _ => fast::levels(&all).into_iter().map(|(_, file)| file).collect(),
        };
        read.extend(find(&all, &verdicts::FILE_NAMES));
        read.into_iter().map(Path::to_owned).collect()
    }

    /// What the spectra are called in results.
    pub fn name(&self) -> Result<String> {
        // `.` and `..` have no name of their own.
        let whole = fs::canonicalize(&self.path).cannot("read", &self.path)?;
        let name = if whole.is_dir() { whole.file_name() } else { self.path.file_stem() };
        Ok(name.unwrap_or_default().to_string_lossy().into_owned())
    }

    /// Whether it is a TCM file.
    pub fn is_tcm(&self) -> bool {
        self.layout == Layout::Tcm
    }

    /// Whether its levels are separate matrices, so that it may have more than one.
    pub fn has_levels(&self) -> bool {
        matches!(self.layout, Layout::FastFolder | Layout::PerTest)
    }

    /// Reads the coverage at `level`; with none, the finest that there is. It fails if the spectra
    /// lack that level. A lone matrix whose elements have no lines stands for any level.
    pub fn read(&self, level: Option<Level>, detail: Detail) -> Result<Matrix> {
        let path = self.path.as_path();
        if detail == Detail::Counts && !matches!(self.layout, Layout::Tcm | Layout::PerTest) {
            let problem = "says only whether an element ran, not how often";
            return Err(Error::in_file(path, problem, "leave out --counts"));
        }
        let mut matrix = match self.layout {
            Layout::Tcm => tcm::read(path, detail)?,
            Layout::Gzoltar => gzoltar::read(path)?,
            Layout::FastFile => fast::read_file(path)?,
            Layout::FastFolder => fast::read_folder(path, level)?,
            Layout::PerTest => per_test::read(path, level.unwrap_or(Level::Statement), detail)?,
        };
        match level {
            Some(level) if !matrix.has_lines() => matrix.level = level,
            Some(level) if level != matrix.level => {
                return Err(lacks(path, level, &[matrix.level]));
            }
            _ => {}
        }
        matrix.name = self.name()?;
        Ok(matrix)
    }
}

fn lacks(path: &Path, wanted: Level, held: &[Level]) -> Error {
    let held = Vec::from_iter(held.iter().map(|level| level.name())).join(" and ");
    Error::in_file(
        path,
        format!("holds {held} coverage, and this needs {wanted} coverage"),
        format!("choose a level, technique or criterion that reads {held} coverage"),
    )
}

/// The start of a file's text, from its first character that is not blank.
fn head(path: &Path) -> Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD as usize);
    File::open(path)
        .and_then(|file| file.take(HEAD).read_to_end(&mut head))
        .cannot("read", path)?;
    Ok(without_bom(&head).trim_ascii_start().to_vec())
}

/// What a folder holds, sorted, without hidden files.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).cannot("read", folder)? {
        let entry = entry.cannot("read", folder)?;
        if !is_hidden(&entry.file_name()) {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// The file among `entries` that has the earliest of `names`, in any letter case.
fn find<'a>(entries: &'a [PathBuf], names: &[&str]) -> Option<&'a Path> {
    let named = |name: &&str| {
        let has_name =
            |path: &Path| path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(name));
        entries.iter().map(PathBuf::as_path).find(|path| has_name(path) && path.is_file())
    };
    names.iter().find_map(named)
}
