//! One way to read a subject's files, whether they are on disk, in an archive or in the binary.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use walkdir::WalkDir;

use super::{Entry, FileTree};
use crate::error::IoContext;
use crate::{Error, Result};

/// The most bytes in one folder or archive.
pub(super) const MAX_BYTES: u64 = 1 << 30;
/// The most entries in one folder or archive.
const MAX_ENTRIES: usize = 500_000;

/// Where files are read from. Paths are those that messages show, so a path into an archive
/// starts with the archive's own.
pub(crate) enum Volume {
    Disk,
    Memory { top: PathBuf, tree: FileTree },
}

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A pipe, socket or device.
    Special,
}

/// What has been read into memory so far from one folder or archive.
#[derive(Clone, Default)]
pub(super) struct Budget {
    bytes: u64,
    entries: usize,
}

impl Budget {
    /// Counts what is about to be read from `path`, and fails if that passes a limit.
    pub(super) fn spend(&mut self, path: &Path, entries: usize, bytes: u64) -> Result<()> {
        self.entries += entries;
        self.bytes = self.bytes.saturating_add(bytes);
        let limit = if self.entries > MAX_ENTRIES {
            format!("{MAX_ENTRIES} files and folders")
        } else if self.bytes > MAX_BYTES {
            format!("{} GiB", MAX_BYTES >> 30)
        } else {
            return Ok(());
        };
        Err(Error::in_file(
            path,
            format!("the subject's files pass the limit of {limit} here"),
            "leave out what the build and the tests do not need",
        ))
    }
}

impl Volume {
    /// Whether `path` leads to a regular file.
    pub(crate) fn is_file(&self, path: &Path) -> bool {
        self.kind(path) == Some(Kind::File)
    }

    /// Whether `path` leads to a folder.
    pub(crate) fn is_folder(&self, path: &Path) -> bool {
        self.kind(path) == Some(Kind::Folder)
    }

    /// The path without links or dots that leads where `path` does, if anything is there.
    pub(crate) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        match self {
            Self::Disk => fs::canonicalize(path).ok(),
            Self::Memory { top, tree } => {
                Some(top.join(tree.resolve(path.strip_prefix(top).ok()?)?))
            }
        }
    }

    /// What `folder` is called, even if its path is `.` or ends in `..`.
    pub(crate) fn name_of(&self, folder: &Path) -> String {
        let named = if folder.file_name().is_some() { None } else { self.resolve(folder) };
        let name = named.as_deref().unwrap_or(folder).file_name();
        name.unwrap_or(OsStr::new("subject")).to_string_lossy().into_owned()
    }

    /// The content of the regular file that `path` leads to.
    pub(crate) fn read(&self, path: &Path) -> Result<Arc<[u8]>> {
        // Opening a pipe would wait for a writer.
        if self.kind(path) == Some(Kind::Special) {
            return Err(special(path));
        }
        Ok(self.read_file(path, &mut Budget::default())?.0)
    }

    /// The names in `folder`, sorted.
    pub(crate) fn list(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        Ok(self.walk(folder, |_| false)?.into_iter().map(|(name, _)| name).collect())
    }

    /// What `folder` holds, as sorted paths from it. Only the folders that `enter` accepts are
    /// looked into, and links never are.
    pub(crate) fn walk(
        &self,
        folder: &Path,
        enter: impl Fn(&Path) -> bool,
    ) -> Result<Vec<(PathBuf, Kind)>> {
        let mut found = Vec::new();
        match self {
            Self::Disk => {
                let mut budget = Budget::default();
                let mut walk = WalkDir::new(folder).min_depth(1).into_iter();
                while let Some(entry) = walk.next() {
                    let entry = entry.cannot("read", folder)?;
                    budget.spend(folder, 1, 0)?;
                    let kind = match entry.file_type() {
                        kind if kind.is_file() => Kind::File,
                        kind if kind.is_dir() => Kind::Folder,
                        kind if kind.is_symlink() => Kind::Link,
                        _ => Kind::Special,
                    };
                    if kind == Kind::Folder && !enter(entry.relative_path()) {
                        walk.skip_current_dir();
                    }
                    found.push((entry.relative_path().to_owned(), kind));
                }
                found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            }
            Self::Memory { top, tree } => {
                let inner =
                    inside(top, tree, folder).ok_or(ErrorKind::NotFound).cannot("read", folder)?;
                let mut closed: Option<&Path> = None;
                for (path, entry) in tree.below(&inner) {
                    if closed.is_some_and(|closed| path.starts_with(closed)) {
                        continue;
                    }
                    if *entry == Entry::Folder && !enter(path) {
                        closed = Some(path);
                    }
                    found.push((path.to_owned(), Kind::of(entry)));
                }
            }
        }
        Ok(found)
    }

    /// Adds a copy of `folder` to `tree` at `place`. No link of the copy leads out of it, so
    /// nothing written through one reaches an original: a link that stays inside becomes the
    /// shortest relative link, one that leaves is read through, and one that leads nowhere is
    /// left out, as is a [locked](is_locked) file.
    pub(crate) fn copy_into(&self, folder: &Path, tree: &mut FileTree, place: &Path) -> Result<()> {
        self.copy_some_into(folder, tree, place, |_| true)
    }

    /// Like [`Self::copy_into`], for the files and folders whose paths from `folder` are wanted.
    pub(super) fn copy_some_into(
        &self,
        folder: &Path,
        tree: &mut FileTree,
        place: &Path,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        let root = self.resolve(folder).ok_or(ErrorKind::NotFound).cannot("read", folder)?;
        let mut budget = Budget::default();
        let mut add = |path: &Path, entry| {
            tree.insert(&place.join(path), entry).map_err(|problem| {
                Error::in_file(folder.join(path), format!("the path {problem}"), "rename it")
            })
        };
        add(Path::new(""), Entry::Folder)?;
        // Each folder still to read: its place in the copy, and the real folders that led to it.
        let mut pending = vec![(PathBuf::new(), vec![root.clone()])];
        while let Some((prefix, trail)) = pending.pop() {
            let shown = folder.join(&prefix);
            for (name, mut kind) in self.walk(&shown, |name| is_wanted(&prefix.join(name)))? {
                let (original, path) = (shown.join(&name), prefix.join(&name));
                if !is_wanted(&path) {
                    continue;
                }
                budget.spend(&original, 1, 0)?;
                if kind == Kind::Link {
                    let Some(target) = self.resolve(&original) else { continue };
                    if let Ok(inner) = target.strip_prefix(&root) {
                        add(&path, Entry::Link(route(&path, inner)))?;
                        continue;
                    }
                    kind = self.kind(&target).unwrap_or(Kind::Special);
                    if kind == Kind::Folder {
                        if trail.iter().any(|visited| visited.starts_with(&target)) {
                            return Err(Error::in_file(
                                original,
                                "the link leads to a folder that holds it, so a copy would never end",
                                "remove the link, or point it at the files that the tests need",
                            ));
                        }
                        pending.push((path.clone(), [&trail[..], &[target]].concat()));
                    }
                }
                let entry = match kind {
                    Kind::Folder => Entry::Folder,
                    Kind::File if self.holds_locked(&original) => continue,
                    Kind::File => {
                        let (bytes, executable) = self.read_file(&original, &mut budget)?;
                        Entry::File { bytes, executable }
                    }
                    Kind::Link | Kind::Special => return Err(special(&original)),
                };
                add(&path, entry)?;
            }
        }
        Ok(())
    }

    /// When the file at `path` was last written, since 1970. Only the disk keeps dates.
    pub(super) fn date(&self, path: &Path) -> Duration {
        let file = matches!(self, Self::Disk).then(|| fs::metadata(path).ok()).flatten();
        let since = |file: fs::Metadata| file.modified().ok()?.duration_since(UNIX_EPOCH).ok();
        file.and_then(since).unwrap_or_default()
    }

    /// An archive's locked files were left out when it was unpacked.
    fn holds_locked(&self, path: &Path) -> bool {
        matches!(self, Self::Disk)
            && fs::metadata(path).is_ok_and(|file| is_locked(file.permissions().mode()))
    }

    /// What `path` leads to, through any links.
    fn kind(&self, path: &Path) -> Option<Kind> {
        match self {
            Self::Disk => Some(match fs::metadata(path).ok()? {
                metadata if metadata.is_file() => Kind::File,
                metadata if metadata.is_dir() => Kind::Folder,
                _ => Kind::Special,
            }),
            // The top has no entry of its own.
            Self::Memory { top, tree } => {
                Some(tree.get(&inside(top, tree, path)?).map_or(Kind::Folder, Kind::of))
            }
        }
    }

    /// A regular file's content, and whether it may be run.
    pub(super) fn read_file(&self, path: &Path, budget: &mut Budget) -> Result<(Arc<[u8]>, bool)> {
        match self {
            Self::Disk => {
                let file = File::open(path).cannot("read", path)?;
                let metadata = file.metadata().cannot("read", path)?;
                budget.spend(path, 0, metadata.len())?;
                let mut bytes = Vec::with_capacity(metadata.len() as usize);
                file.take(metadata.len()).read_to_end(&mut bytes).cannot("read", path)?;
                Ok((bytes.into(), metadata.permissions().mode() & 0o100 != 0))
            }
            Self::Memory { top, tree } => {
                let Some(Entry::File { bytes, executable }) =
                    inside(top, tree, path).and_then(|inner| tree.get(&inner))
                else {
                    return Err(ErrorKind::NotFound).cannot("read", path);
                };
                budget.spend(path, 0, bytes.len() as u64)?;
                Ok((bytes.clone(), *executable))
            }
        }
    }
}

impl Kind {
    fn of(entry: &Entry) -> Self {
        match entry {
            Entry::File { .. } => Self::File,
            Entry::Folder => Self::Folder,
            Entry::Link(_) => Self::Link,
        }
    }
}

/// Whether a file's mode lets nobody read it. A test is meant to fail to open such a file, and
/// root would succeed, so copies go without it.
pub(super) fn is_locked(mode: u32) -> bool {
    mode & 0o444 == 0
}

/// Whether a name is one that its owner does not see: a dot file, or macOS's litter in archives.
pub(crate) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

/// The entry of `tree` that `path` leads to.
fn inside(top: &Path, tree: &FileTree, path: &Path) -> Option<PathBuf> {
    tree.resolve(path.strip_prefix(top).ok()?)
}

/// What a link at `link` must hold to lead to `target`; both are paths from the same folder.
pub(crate) fn route(link: &Path, target: &Path) -> PathBuf {
    let from = link.parent().unwrap_or(link);
    let shared = from.iter().zip(target).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| OsStr::new(".."));
    let route: PathBuf = up.chain(target.iter().skip(shared)).collect();
    if route.as_os_str().is_empty() { ".".into() } else { route }
}

fn special(path: &Path) -> Error {
    Error::in_file(path, "is a pipe, socket or device", "put a regular file in its place")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::archive::Archive;
    use crate::subject::scratch::{assert_refused, file_names, folder_with, shell};

    fn copy(volume: &Volume, folder: &Path) -> Result<FileTree> {
        let mut tree = FileTree::default();
        volume.copy_into(folder, &mut tree, Path::new("")).map(|()| tree)
    }

    #[test]
    fn no_link_leaves_a_copy() {
        let folder = folder_with(&[("in/sub/a", "A"), ("out/b", "B")]);
        let top = folder.path();
        shell(
            top,
            "cd in; ln sub/a hard; ln -s ../in/sub/a around; ln -s .. sub/up; ln -s ../out/b file
             ln -s ../out folder; ln -s ../in/sub ../out/back; ln -s ../gone dangling
             ln -s loop loop; cd ..; tar cf all.tar in out
             touch in/locked; tar rf all.tar --mode=0 in/locked; chmod 0 in/locked",
        );
        let tree = copy(&Volume::Disk, &top.join("in")).unwrap();
        assert_eq!(file_names(&tree), ["file", "folder/b", "hard", "sub/a"]);
        let links: Vec<_> = (tree.entries())
            .filter_map(|(path, entry)| match entry {
                Entry::Link(target) => Some(format!("{} {}", path.display(), target.display())),
                _ => None,
            })
            .collect();
        assert_eq!(links, ["around sub/a", "folder/back ../sub", "sub/up .."]);

        let tar = top.join("all.tar");
        let archive = Archive::recognise(&tar, File::open(&tar).unwrap()).unwrap().unwrap();
        let packed = Volume::Memory { top: tar.clone(), tree: archive.unpack().unwrap() };
        assert_eq!(copy(&packed, &tar.join("in")).unwrap(), tree);
    }

    #[test]
    fn what_cannot_be_copied_is_refused() {
        for (script, problem) in [
            ("ln -s .. in/up", "would never end"),
            ("mkdir out; ln -s ../out in/out; ln -s . out/again", "would never end"),
            ("mkfifo in/pipe", "is a pipe"),
            ("truncate -s 2G in/huge", "limit of 1 GiB"),
        ] {
            let folder = folder_with(&[("in/a", "")]);
            shell(folder.path(), script);
            assert_refused(copy(&Volume::Disk, &folder.path().join("in")), problem);
        }
    }
}
