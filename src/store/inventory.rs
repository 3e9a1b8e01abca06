//! What a store holds, and removing some of it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{EXTENSION, FORMAT, Key, LABEL, Store, file_name, listing};
use crate::error::{IoContext, Result};
use crate::scratch;

/// What a Slurm job leaves in its entry, less the numbers in the names.
const JOB_FILES: [&str; 6] =
    ["slurm.sh", "status", ".done", "shard--try-.log", "merge-try-.log", "check-try-.log"];

/// The files that a store has under one key, such as one version's runs.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The subject that it was made for.
    pub subject: String,
    /// What it holds, such as `runs`.
    pub kind: String,
    /// The size of its files.
    pub bytes: u64,
    /// How long ago a command last read or wrote it.
    pub unused_for: Duration,
    pub(super) key: Key,
    folder: PathBuf,
    files: Vec<PathBuf>,
}

impl Store {
    /// All its entries, in no useful order.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for folder in listing(&self.root.join(FORMAT))? {
            // Another command may be pruning.
            let Ok(used) = folder.metadata().and_then(|it| it.modified()) else { continue };
            let Some(key) = key_of(&folder).filter(|_| folder.is_dir() && !folder.is_symlink())
            else {
                continue;
            };
            let label = fs::read_to_string(folder.join(LABEL)).unwrap_or_default();
            let (kind, subject) = label.trim_end().split_once(' ').unwrap_or(("unknown", ""));
            let mut files = listing(&folder)?;
            let is_empty = files.is_empty();
            files.retain(|file| is_own(file, kind));
            if files.is_empty() && !is_empty {
                continue;
            }
            entries.push(Entry {
                subject: subject.into(),
                kind: kind.into(),
                bytes: files.iter().filter_map(|file| Some(file.metadata().ok()?.len())).sum(),
                unused_for: SystemTime::now().duration_since(used).unwrap_or_default(),
                key,
                folder,
                files,
            });
        }
        Ok(entries)
    }

    /// The entries that pruning those that are `unwanted` removes.
    pub fn to_prune(&self, unwanted: impl Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
        Ok(self.entries()?.into_iter().filter(unwanted).collect())
    }
}

impl Entry {
    /// A command that is using it makes its runs again the next time. Files that a user has put in
    /// its folder stay.
    pub fn remove(&self) -> Result<()> {
        // The label tells which files are ours, so it goes last.
        let (label, others): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|it| it.ends_with(LABEL));
        for file in others.into_iter().chain(label) {
            scratch::remove(file).cannot("remove", file)?;
        }
        let _ = fs::remove_dir(&self.folder);
        Ok(())
    }

    /// Its files that fail their checksums.
    pub fn damaged_files(&self) -> impl Iterator<Item = &Path> {
        let is_damaged = |file: &&Path| {
            is_batch(file)
                && match fs::read(file) {
                    Ok(bytes) => !file.ends_with(file_name(self.key, &bytes)),
                    // Another command may be pruning.
                    Err(error) => error.kind() != ErrorKind::NotFound,
                }
        };
        self.files.iter().map(PathBuf::as_path).filter(is_damaged)
    }
}

fn key_of(folder: &Path) -> Option<Key> {
    parse_key(folder.file_name()?.to_str()?)
}

/// Only as a key is printed: a user's folder called `2024` or `add` is a number too.
fn parse_key(text: &str) -> Option<Key> {
    Some(Key(u128::from_str_radix(text, 16).ok()?.to_be_bytes()))
        .filter(|key| key.to_string() == text)
}

/// Whether a file is named as a record is.
pub(super) fn is_batch(file: &Path) -> bool {
    let parts = file.file_name().and_then(|name| name.to_str()?.split_once('.'));
    matches!(parts, Some((checksum, EXTENSION)) if parse_key(checksum).is_some())
}

/// Whether faultlab, or a Slurm job of its, wrote this file of an entry of this `kind`.
fn is_own(file: &Path, kind: &str) -> bool {
    let Some(name) = file.file_name().and_then(|name| name.to_str()) else { return false };
    let without_numbers = name.replace(|c: char| c.is_ascii_digit(), "");
    let is_named_as_ours = is_batch(file)
        || name == LABEL
        || (kind == "logs" && JOB_FILES.contains(&without_numbers.as_str()));
    is_named_as_ours && file.is_file() && !file.is_symlink()
}
