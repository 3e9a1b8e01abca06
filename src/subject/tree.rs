//! A folder held in memory.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::ops::Bound;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::Result;
use crate::error::IoContext;

/// The links that one path may pass through, as on Linux.
const MAX_LINKS: usize = 40;

/// One name in a [`FileTree`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A regular file.
    File {
        /// Its content.
        bytes: Arc<[u8]>,
        /// Whether it may be run.
        executable: bool,
    },
    /// A folder.
    Folder,
    /// A symbolic link to this target.
    Link(PathBuf),
}

/// Entries by relative path. No path holds `.` or `..`, and each entry's parents are folders of
/// the tree, so writing it out cannot leave the target folder.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileTree {
    entries: BTreeMap<PathBuf, Entry>,
}

impl FileTree {
    /// Every entry, each folder before what it holds.
    pub fn entries(&self) -> impl Iterator<Item = (&Path, &Entry)> {
        self.entries.iter().map(|(path, entry)| (path.as_path(), entry))
    }

    /// Every regular file with its content.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        self.entries().filter_map(|(path, entry)| Some((path, entry.bytes()?)))
    }

    /// The entry at `path`.
    pub fn get(&self, path: &Path) -> Option<&Entry> {
        self.entries.get(path)
    }

    /// The content of the regular file at `path`.
    pub fn file(&self, path: &Path) -> Option<&[u8]> {
        self.get(path)?.bytes()
    }

    /// Puts `entry` at `path`, adding the folders above it. A file or link that was there is
    /// replaced. Fails if the path leaves the tree, or passes through a file or a link.
    pub fn insert(&mut self, path: &Path, entry: Entry) -> Result<(), Misplaced> {
        let path = confined(path).ok_or(Misplaced::Outside)?;
        if self.is_folder(&path) {
            return if entry == Entry::Folder { Ok(()) } else { Err(Misplaced::OnFolder) };
        }
        let missing: Vec<_> = path.ancestors().skip(1).take_while(|p| !self.is_folder(p)).collect();
        if missing.last().is_some_and(|highest| self.entries.contains_key(*highest)) {
            return Err(Misplaced::BelowNonFolder);
        }
        self.entries.extend(missing.into_iter().map(|folder| (folder.to_owned(), Entry::Folder)));
        self.entries.insert(path, entry);
        Ok(())
    }

    /// Takes out the file or link at `path`.
    pub(super) fn remove(&mut self, path: &Path) {
        if !self.is_folder(path) {
            self.entries.remove(path);
        }
    }

    /// The entry at `path`, if any, and those at any depth in it.
    pub fn at_or_below<'a>(
        &'a self,
        path: &'a Path,
    ) -> impl Iterator<Item = (&'a Path, &'a Entry)> {
        let from = self.entries.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from.map(|(path, entry)| (path.as_path(), entry))
            .take_while(move |(entry, _)| entry.starts_with(path))
    }

    /// Writes every entry into `folder`, which is made if need be and holds none of them yet.
    pub fn write_to(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder).cannot("create", folder)?;
        self.entries().try_for_each(|(path, entry)| entry.create(&folder.join(path)))
    }

    /// The number of entries.
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The entries at any depth in `folder`, by their paths from it.
    pub(crate) fn below<'a>(
        &'a self,
        folder: &'a Path,
    ) -> impl Iterator<Item = (&'a Path, &'a Entry)> {
        let inside = self.at_or_below(folder).filter(move |(path, _)| *path != folder);
        inside.filter_map(move |(path, entry)| Some((path.strip_prefix(folder).ok()?, entry)))
    }

    /// The path without links or dots that leads where `path` does, if that is in the tree.
    pub(crate) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let mut reached = PathBuf::new();
        let mut ahead: Vec<_> = path.components().rev().collect();
        let mut links = 0;
        while let Some(step) = ahead.pop() {
            match step {
                Component::CurDir => {}
                Component::ParentDir if self.is_folder(&reached) && reached.pop() => {}
                Component::Normal(name) => {
                    reached.push(name);
                    if let Entry::Link(target) = self.get(&reached)? {
                        links += 1;
                        if links > MAX_LINKS {
                            return None;
                        }
                        reached.pop();
                        ahead.extend(target.components().rev());
                    }
                }
                _ => return None,
            }
        }
        Some(reached)
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.as_os_str().is_empty() || self.get(path) == Some(&Entry::Folder)
    }
}

/// Why a [`FileTree`] cannot hold an entry at some path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Misplaced {
    /// The path is absolute or holds `..`.
    #[error("is absolute or holds `..`")]
    Outside,
    /// One of its parents is a file or a link.
    #[error("passes through a link or a file")]
    BelowNonFolder,
    /// A folder is there already.
    #[error("names both a folder and a file")]
    OnFolder,
}

/// `path` without its `.` parts, unless it is absolute or holds `..`.
pub(super) fn confined(path: &Path) -> Option<PathBuf> {
    path.components()
        .filter(|part| *part != Component::CurDir)
        .map(|part| matches!(part, Component::Normal(_)).then_some(part))
        .collect()
}

impl Entry {
    /// The content, for a regular file.
    pub fn bytes(&self) -> Option<&[u8]> {
        match self {
            Self::File { bytes, .. } => Some(bytes),
            Self::Folder | Self::Link(_) => None,
        }
    }

    /// A regular file that is not meant to be run.
    pub fn plain_file(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::File { bytes: bytes.into(), executable: false }
    }

    /// Makes it at `path`, which must be free: so nothing is ever written through a link.
    pub fn create(&self, path: &Path) -> Result<()> {
        let mode = |open| Permissions::from_mode(if open { 0o755 } else { 0o644 });
        match self {
            Self::File { bytes, executable } => File::create_new(path).and_then(|mut file| {
                file.write_all(bytes).and_then(|()| file.set_permissions(mode(*executable)))
            }),
            Self::Folder => {
                fs::create_dir(path).and_then(|()| fs::set_permissions(path, mode(true)))
            }
            Self::Link(target) => symlink(target, path),
        }
        .cannot("write", path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::scratch::{folder_with, shell};

    fn sample() -> FileTree {
        let mut tree = FileTree::default();
        let script = Entry::File { bytes: (*b"echo ran").into(), executable: true };
        tree.insert(Path::new("./bin/run"), script).unwrap();
        tree.insert(Path::new("data/a"), Entry::plain_file(*b"A\n")).unwrap();
        tree.insert(Path::new("link"), Entry::Link("data".into())).unwrap();
        tree
    }

    #[test]
    fn no_entry_can_lie_outside() {
        let mut tree = sample();
        for (path, problem) in [
            ("/x", Misplaced::Outside),
            ("data/../x", Misplaced::Outside),
            ("link/deep/x", Misplaced::BelowNonFolder),
            ("data/a/x", Misplaced::BelowNonFolder),
            ("data", Misplaced::OnFolder),
            (".", Misplaced::OnFolder),
        ] {
            assert_eq!(tree.insert(Path::new(path), Entry::Link("/".into())), Err(problem));
        }
        assert_eq!(tree, sample());
    }

    #[test]
    fn a_copy_works_and_is_never_written_through_a_link() {
        let (tree, folder) = (sample(), folder_with(&[("other/a", "kept\n")]));
        let copy = folder.path().join("copy");
        tree.write_to(&copy).unwrap();
        assert_eq!(shell(&copy, "bin/run; cat link/a; rm -r *; ln -s ../other data"), b"ran\nA\n");
        assert!(tree.write_to(&copy).is_err());
        assert_eq!(shell(&copy, "cat ../other/a"), b"kept\n");
    }
}
