//! Tar archives, plain or gzipped, read into memory.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use tar::{EntryType, Header};

use super::tree::confined;
use super::volume::{Budget, MAX_BYTES, is_locked};
use super::{Entry, FileTree};
use crate::error::IoContext;
use crate::{Error, Result};

const BLOCK: usize = 512;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
/// The longest path that Linux accepts.
const MAX_PATH: usize = 4096;

/// An archive that has been recognised but not yet read.
pub(crate) struct Archive<'a> {
    path: &'a Path,
    tar: tar::Archive<Box<dyn Read + 'a>>,
}

impl<'a> Archive<'a> {
    /// The archive that `content` holds, if it starts as one does. `path` is for messages.
    pub(crate) fn recognise(path: &'a Path, content: impl Read + 'a) -> Result<Option<Self>> {
        let mut content = BufReader::with_capacity(1 << 16, content);
        let mut unpacked: Box<dyn Read> =
            if content.fill_buf().cannot("read", path)?.starts_with(GZIP_MAGIC) {
                Box::new(BufReader::with_capacity(1 << 16, MultiGzDecoder::new(content)))
            } else {
                Box::new(content)
            };
        let mut first = [0; BLOCK];
        if unpacked.read_exact(&mut first).is_err() || !is_header(&first) {
            return Ok(None);
        }
        // The budget counts only entries; this also bounds headers, long names and padding.
        let whole = Cursor::new(first).chain(unpacked).take(2 * MAX_BYTES);
        Ok(Some(Self { path, tar: tar::Archive::new(Box::new(whole)) }))
    }

    /// The first answer that `pick` gives for an entry's path. Nothing further is read, and the
    /// search ends without an answer where the archive passes the limits.
    pub(crate) fn find<T>(mut self, pick: impl Fn(&Path) -> Option<T>) -> Result<Option<T>> {
        let damaged = |cause| damaged(self.path, cause);
        let mut budget = Budget::default();
        for member in self.tar.entries().map_err(damaged)? {
            let member = member.map_err(damaged)?;
            let answer = pick(&member.path().map_err(damaged)?);
            if answer.is_some() || budget.spend(self.path, 1, member.size()).is_err() {
                return Ok(answer);
            }
        }
        Ok(None)
    }

    /// Every entry, less pipes, devices and locked files.
    pub(crate) fn unpack(mut self) -> Result<FileTree> {
        let path = self.path;
        let damaged = |cause| damaged(path, cause);
        let (mut tree, mut budget) = (FileTree::default(), Budget::default());
        for member in self.tar.entries().map_err(damaged)? {
            let mut member = member.map_err(damaged)?;
            let name = member.path().map_err(damaged)?.into_owned();
            let length = name.as_os_str().len();
            if length > MAX_PATH {
                return Err(refused(path, &name, &format!("is longer than {MAX_PATH} bytes")));
            }
            budget.spend(path, 1, member.size())?;
            let target = member.link_name().map_err(damaged)?.map(PathBuf::from);
            let mode = member.header().mode().map_err(damaged)?;
            let entry = match (member.header().entry_type(), target) {
                (EntryType::Directory, _) => Entry::Folder,
                // Before POSIX, a trailing slash was all that marked a folder.
                (EntryType::Regular, _) if member.path_bytes().ends_with(b"/") => Entry::Folder,
                (EntryType::Regular | EntryType::Link, _) if is_locked(mode) => continue,
                (EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse, _) => {
                    let executable = mode & 0o100 != 0;
                    let mut bytes = Vec::new();
                    member.read_to_end(&mut bytes).map_err(damaged)?;
                    Entry::File { bytes: bytes.into(), executable }
                }
                (EntryType::Symlink, Some(target)) => {
                    budget.spend(path, 0, target.as_os_str().len() as u64)?;
                    Entry::Link(target)
                }
                (EntryType::Link, Some(target)) => {
                    let entry = confined(&target).and_then(|target| tree.get(&target));
                    let entry = entry.ok_or_else(|| {
                        refused(path, &name, "is a hard link to a file that the archive lacks")
                    })?;
                    budget.spend(path, 0, entry.bytes().map_or(0, <[u8]>::len) as u64)?;
                    entry.clone()
                }
                _ => continue,
            };
            let before = tree.len();
            tree.insert(&name, entry).map_err(|why| refused(path, &name, &why.to_string()))?;
            // One deep path can stand for many folders.
            let added = tree.len() - before;
            budget.spend(path, added.saturating_sub(1), (added * length) as u64)?;
        }
        // Reading on checks gzip's checksum. A whole archive ends in two empty blocks, of which
        // one has been read.
        if io::copy(&mut self.tar.into_inner(), &mut io::sink()).map_err(damaged)? < BLOCK as u64 {
            return Err(damaged(io::ErrorKind::UnexpectedEof.into()));
        }
        Ok(tree)
    }
}

/// Old archives have no magic number, but every header has a checksum.
fn is_header(block: &[u8; BLOCK]) -> bool {
    let mut header = Header::from_byte_slice(block).clone();
    let stated = header.cksum().ok();
    header.set_cksum();
    stated == header.cksum().ok()
}

fn damaged(path: &Path, cause: io::Error) -> Error {
    Error::in_file(
        path,
        format!("the archive is damaged or cut short ({cause})"),
        "download or copy it again",
    )
}

fn refused(path: &Path, name: &Path, problem: &str) -> Error {
    let name = crate::text::excerpt(name.as_os_str().as_encoded_bytes());
    Error::in_file(
        path,
        format!("the entry `{name}` {problem}"),
        "pack the folder again from its parent, with `tar czf NAME.tar.gz NAME`",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::subject::scratch::{assert_refused, file_names, folder_with, shell};

    fn unpack(bytes: &[u8]) -> Result<FileTree> {
        Archive::recognise(Path::new("x.tar"), bytes)?.expect("an archive").unpack()
    }

    /// Headers without content, each given as its type, name, link target and size.
    fn headers(entries: &[(EntryType, &str, &str, u64)]) -> Vec<u8> {
        let mut bytes = Vec::new();
        for &(kind, name, target, size) in entries {
            let mut header = Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_link_name_literal(target).unwrap();
            header.set_entry_type(kind);
            header.set_mode(0o644);
            header.set_size(size);
            header.set_cksum();
            bytes.extend(header.as_bytes());
        }
        [bytes, vec![0; 2 * BLOCK]].concat()
    }

    #[test]
    fn every_format_of_tar_gives_the_same_tree() {
        let folder = folder_with(&[("top/a", "A"), ("top/sub/b", "B")]);
        shell(folder.path(), "ln top/a top/hard");
        for options in ["--format=v7", "--format=ustar", "--format=pax -z", "--format=gnu -z"] {
            let tree =
                unpack(&shell(folder.path(), &format!("tar {options} -cf - ./top"))).unwrap();
            assert_eq!(file_names(&tree), ["top/a", "top/hard", "top/sub/b"]);
            assert_eq!(
                tree.files().flat_map(|(_, bytes)| bytes.to_vec()).collect::<Vec<_>>(),
                b"AAB"
            );
        }
    }

    #[test]
    fn entries_that_lead_outside_or_pass_the_limit_are_refused() {
        let file = |name| (EntryType::Regular, name, "", 0);
        assert_refused(unpack(&headers(&[file("a/../../b")])), "`a/../../b` is absolute or holds");
        assert_refused(unpack(&headers(&[file("/b")])), "`/b` is absolute");
        let link = (EntryType::Symlink, "a", "..", 0);
        assert_refused(unpack(&headers(&[link, file("a/b")])), "passes through a link");
        assert_refused(unpack(&headers(&[(EntryType::Link, "a", "../b", 0)])), "hard link");
        assert_refused(unpack(&headers(&[(EntryType::Regular, "a", "", 1 << 40)])), "1 GiB");
    }

    #[test]
    fn a_cut_archive_is_never_taken_for_a_whole_one() {
        let folder = folder_with(&[("a", &"text ".repeat(300)), ("b", "B")]);
        let plain = shell(folder.path(), "tar -b1 -cf - a b");
        for length in (BLOCK..plain.len()).step_by(128) {
            assert_refused(unpack(&plain[..length]), "cut short");
        }
        let packed = shell(folder.path(), "tar -czf - a b");
        assert_refused(unpack(&packed[..packed.len() - 4]), "cut short");
    }
}
