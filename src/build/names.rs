//! The one name of each file, however the compiler came to spell it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use super::blueprint::Blueprint;

/// Where a project's command sees the source folder. Records use this name even on a system that
/// cannot put the folder there.
pub(super) const TOP: &str = "/tmp/faultlab";
/// The compiler's name for the folder in which we run it.
pub(super) const HERE: &str = "/proc/self/cwd";

impl Blueprint {
    /// The file that a compiler in `folder` calls `spelt`, when the source folder lies at `top`:
    /// its path from there without links or dots, or an absolute one if it is outside.
    /// `folder` is absolute, or starts at the top.
    pub fn file_name(&self, top: &Path, folder: &Path, spelt: &Path) -> PathBuf {
        let inner = |path: &Path| {
            let recorded = || path.strip_prefix(TOP).ok().filter(|_| self.is_recorded);
            path.strip_prefix(top).ok().or_else(recorded).unwrap_or(path).to_owned()
        };
        let folder = inner(folder);
        let path = inner(&folder.join(spelt.strip_prefix(HERE).unwrap_or(spelt)));
        if path.is_absolute() {
            return inner(&fs::canonicalize(&path).unwrap_or_else(|_| without_dots(&path)));
        }
        // A `#line` directive may name a file from where its generator ran, beside the unit.
        let beside_a_unit = || {
            let units = self.units.iter().filter(|unit| unit.folder() == folder);
            let paths = units.filter_map(|unit| Some(unit.source().parent()?.join(spelt)));
            let mut found = BTreeSet::from_iter(paths.filter_map(|it| self.files.resolve(&it)));
            found.pop_first().filter(|_| found.is_empty())
        };
        // It may also name a file that is not there.
        let absent = || Some(self.files.resolve(path.parent()?)?.join(path.file_name()?));
        let found = self.files.resolve(&path).or_else(beside_a_unit).or_else(absent);
        found.unwrap_or_else(|| without_dots(&path))
    }
}

/// `path` without `.` and `folder/..`.
pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut simple = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if simple.file_name().is_some() => _ = simple.pop(),
            part => simple.push(part),
        }
    }
    simple
}
