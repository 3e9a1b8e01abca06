//! What gcov lists for each source file, and the elements that this makes.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::spectra::{Element, Level, Location, Part, PerLevel};

/// Linux's limit on a path. Every element holds a copy of its file's name.
pub(super) const MAX_SOURCE_NAME: usize = 4096;

/// Far above any real name. Sorting a section's branches compares its function's name each time.
pub(super) const MAX_FUNCTION_NAME: usize = 65_536;

/// Each source's listing, by its [`source_name`].
pub(super) type Listings<T> = BTreeMap<String, Listing<T>>;

/// One source's lines, branches and functions, each with evidence `T` that it ran.
#[derive(Clone, Debug, Default)]
pub(super) struct Listing<T> {
    pub lines: Vec<(u32, T)>,
    pub branches: Vec<(BranchKey, T)>,
    /// By first line and name.
    pub functions: Vec<((u32, String), T)>,
}

/// What tells a branch from the others in its file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BranchKey {
    pub line: u32,
    /// Functions that start on one line are each listed in a section of their own. Keyed by its
    /// name, the copies that several units have of a header's function share their branches.
    pub section: Option<Arc<str>>,
    /// Among the line's branches in that section.
    pub index: u32,
}

impl<T> Listing<T> {
    /// Moves the entries of `other` to the end.
    pub fn append(&mut self, other: &mut Self) {
        self.lines.append(&mut other.lines);
        self.branches.append(&mut other.branches);
        self.functions.append(&mut other.functions);
    }

    /// The elements of a settled listing in order: each one's line and part, and its evidence.
    pub fn elements(&self, level: Level) -> Vec<((u32, Part), &T)> {
        match level {
            Level::Statement => self.lines.iter().map(|it| ((it.0, Part::Line), &it.1)).collect(),
            Level::Branch => (self.branches.chunk_by(|a, b| a.0.line == b.0.line))
                .flat_map(|branches| (0..).zip(branches))
                .map(|(ordinal, (key, evidence))| ((key.line, Part::Branch(ordinal)), evidence))
                .collect(),
            Level::Function => (self.functions.iter())
                .map(|((line, name), evidence)| ((*line, Part::Function(name.clone())), evidence))
                .collect(),
        }
    }

    /// Sorts the entries. Of two with equal keys, `merge` adds the second to the first.
    pub fn settle(&mut self, merge: impl Fn(&mut T, &mut T)) {
        settle(&mut self.lines, &merge);
        settle(&mut self.branches, &merge);
        settle(&mut self.functions, &merge);
    }
}

impl Listing<i64> {
    /// Sorts the entries, and sums the counts of equal ones.
    pub fn add_up(&mut self) {
        self.settle(|sum, count| *sum = sum.saturating_add(*count));
    }
}

fn settle<K: Ord, T>(entries: &mut Vec<(K, T)>, merge: impl Fn(&mut T, &mut T)) {
    // The stable sort takes linear time on a few runs that are sorted already.
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    entries.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        if same {
            merge(&mut kept.1, &mut later.1);
        }
        same
    });
}

/// The elements of settled listings in order, each with its evidence.
pub(super) fn elements<T>(listings: &Listings<T>) -> PerLevel<Vec<(Element, &T)>> {
    PerLevel::from_fn(|level| {
        let all = listings.iter().flat_map(|(file, listing)| {
            listing.elements(level).into_iter().map(|((line, part), evidence)| {
                (Element { location: Location { file: file.clone(), line }, part }, evidence)
            })
        });
        all.collect()
    })
}

/// A source's name without `.`, `folder/..` and doubled slashes, as gcov shows it.
pub(super) fn source_name(raw: &[u8]) -> String {
    let raw = String::from_utf8_lossy(raw);
    let mut parts = Vec::new();
    for part in raw.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if raw.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_lose_their_detours() {
        for (raw, name) in [
            ("./x.h", "x.h"),
            ("sub/../x.h", "x.h"),
            ("a//b/./c/../x.h", "a/b/x.h"),
            ("../../x.h", "../../x.h"),
            ("sub/../../x.h", "../x.h"),
            ("/usr/lib/../include/x.h", "/usr/include/x.h"),
        ] {
            assert_eq!(source_name(raw.as_bytes()), name);
        }
    }
}
