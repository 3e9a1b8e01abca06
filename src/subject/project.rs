//! A source folder that a command of its own builds.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use bstr::ByteSlice;

use super::volume::Volume;
use super::{Entry, FileTree, manifest};
use crate::Result;

/// Version control's files and our own, and what ties a configured tree to a place or a compiler.
const LEFT_OUT: &str = ".git .hg .svn .faultlab CMakeCache.txt CMakeFiles config.cache config.log \
    .ninja_log .ninja_deps";
/// By-products of compiling that [`is_compiled`] does not recognise.
const LEFT_OUT_EXTENSIONS: [&str; 6] = ["o", "lo", "la", "gch", "gcno", "gcda"];

/// Files written this soon after one another were copied or checked out together.
const SAME_MOMENT: Duration = Duration::from_secs(2);

/// How a project is built. All its versions share one.
#[derive(Debug)]
pub struct Project {
    /// Text for `sh -c`.
    pub command: String,
    /// The executables that it leaves, by their paths from the source folder. Empty stands for
    /// the only one.
    pub programs: Vec<PathBuf>,
    /// Whether it may use the machine's network, and not just a loopback device of its own.
    pub has_network: bool,
    /// The golden version's source folder.
    pub(crate) original: FileTree,
    /// Each file's place in the order of their dates, which is all that `make` asks of them.
    pub(crate) generations: BTreeMap<PathBuf, u32>,
    /// Of `original`, once a key has needed it.
    pub(crate) digest: OnceLock<[u8; 16]>,
}

impl Project {
    /// The paths at which `sources` differs from the golden version's, each with its new entry.
    pub(crate) fn changes<'a>(
        &'a self,
        sources: &'a FileTree,
    ) -> impl Iterator<Item = (&'a Path, Option<&'a Entry>)> {
        let new = sources.entries().filter(|(path, entry)| self.original.get(path) != Some(entry));
        let gone = self.original.entries().filter(|(path, _)| sources.get(path).is_none());
        new.map(|(path, entry)| (path, Some(entry))).chain(gone.map(|(path, _)| (path, None)))
    }
}

/// Whether a file is an object, a library or an executable.
pub(crate) fn is_compiled(bytes: &[u8]) -> bool {
    [&b"\x7fELF"[..], b"!<arch>\n", b"!<thin>\n"].iter().any(|start| bytes.starts_with(start))
}

/// Whether `folder` is a subject that adds faults to another, such as `seed` writes.
fn holds_faults(volume: &Volume, folder: &Path) -> bool {
    let manifest = folder.join(manifest::FILE_NAME);
    volume.is_file(&manifest)
        && volume.read(&manifest).is_ok_and(|text| text.lines().any(|it| it.starts_with(b"[base]")))
}

/// The folder at `path`, less the paths in `excluded` and what an earlier build has compiled,
/// which `make` would take for up to date.
pub(super) fn read_tree(volume: &Volume, path: &Path, excluded: &[PathBuf]) -> Result<FileTree> {
    let is_wanted = |inner: &Path| {
        let name = inner.file_name().unwrap_or_default();
        !(excluded.iter().any(|other| other == inner)
            || LEFT_OUT.split_whitespace().any(|other| other == name)
            || inner.extension().is_some_and(|own| LEFT_OUT_EXTENSIONS.iter().any(|it| own == *it))
            || volume.is_file(&path.join(inner).join("CMakeCache.txt"))
            || holds_faults(volume, &path.join(inner)))
    };
    let mut tree = FileTree::default();
    volume.copy_some_into(path, &mut tree, Path::new(""), is_wanted)?;
    let leads_to_source = |inner: &Path| {
        tree.resolve(inner).is_some_and(|target| !tree.file(&target).is_some_and(is_compiled))
    };
    let stale = tree.entries().map(|(inner, _)| inner).filter(|inner| !leads_to_source(inner));
    for inner in Vec::from_iter(stale.map(Path::to_owned)) {
        tree.remove(&inner);
    }
    Ok(tree)
}

/// The order of the dates of the files of `tree`, which was read from `path`. A copy or a checkout
/// dates files by chance, so those of one moment count as equally old.
pub(super) fn generations(volume: &Volume, path: &Path, tree: &FileTree) -> BTreeMap<PathBuf, u32> {
    let dated = tree.files().map(|(inner, _)| (volume.date(&path.join(inner)), inner));
    let mut dated: Vec<_> = dated.collect();
    dated.sort();
    let moments = dated.chunk_by(|(earlier, _), (later, _)| *later - *earlier < SAME_MOMENT);
    (moments.zip(0..))
        .flat_map(|(files, number)| files.iter().map(move |&(_, inner)| (inner.into(), number)))
        .collect()
}
