//! Finished runs on disk, in immutable, checksummed files named by their content.

mod batch;
mod evaluations;
mod inventory;
mod key;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) use batch::{Batch, StoredRun};
pub(crate) use evaluations::Evaluations;
pub use inventory::Entry;
use inventory::is_batch;
pub use key::Key;
pub(crate) use key::KeyBuilder;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result};
use crate::scratch::{Scratch, write_through};

/// Names the folder that holds this format's files, and starts each of them.
const FORMAT: &str = "runs-1";
const EXTENSION: &str = "batch";
/// Tells people what a key's folder holds. No result depends on it.
const LABEL: &str = "label";

/// What a file of the store may hold.
pub(crate) trait Record: Serialize + DeserializeOwned {
    /// One word, for `faultlab store`.
    const KIND: &str;

    /// Whether its parts fit together, so that reading it cannot go wrong.
    fn is_sound(&self) -> bool {
        true
    }
}

/// A folder of finished runs. Any number of commands may share one.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    session: Key,
}

/// What the store holds of one version.
pub(crate) struct Shelf<T> {
    pub batches: Vec<T>,
    /// Files that failed their checksum.
    pub damaged: Vec<PathBuf>,
}

impl Store {
    /// The store at `root`, which is made when something is first saved.
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let unique =
            format!("{:?} {} {:?}", SystemTime::now(), std::process::id(), rustix::system::uname());
        Self { root: root.into(), session: KeyBuilder::new("session").add(unique).finish() }
    }

    /// Differs each time that a store is opened, so what depends on it serves one command alone.
    pub(crate) fn session(&self) -> Key {
        self.session
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    fn folder(&self, version: Key) -> PathBuf {
        self.root.join(FORMAT).join(version.to_string())
    }

    /// A key's purpose decides the type of its files. They come in the order of their names, and
    /// damaged ones are removed.
    pub(crate) fn load_as<T: Record>(&self, version: Key) -> Result<Shelf<T>> {
        let folder = self.folder(version);
        let mut shelf = Shelf { batches: Vec::new(), damaged: Vec::new() };
        for path in listing(&folder)?.into_iter().filter(|path| is_batch(path)) {
            let bytes = match fs::read(&path) {
                // Another command has pruned it, or found it damaged.
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                bytes => bytes.cannot("read", &path)?,
            };
            match path.ends_with(file_name(version, &bytes)).then(|| decode(&bytes)).flatten() {
                Some(batch) => shelf.batches.push(batch),
                None => shelf.damaged.push(path),
            }
        }
        // A read-only store keeps them, and they are skipped again next time.
        shelf.damaged.iter().for_each(|path| _ = fs::remove_file(path));
        // The folder's date tells when it was last used. Unlike a given date, "now" may be set by
        // anyone who can write there.
        let now = Timespec { tv_sec: 0, tv_nsec: UTIME_NOW };
        let dates = Timestamps { last_access: now, last_modification: now };
        let _ = rustix::fs::utimensat(CWD, &folder, &dates, AtFlags::empty());
        Ok(shelf)
    }

    /// Fails now if [`Store::save`] would fail later for want of a writable folder.
    pub(crate) fn prepare(&self) -> Result<()> {
        let probe = fs::create_dir_all(&self.root).and_then(|()| Scratch::within(&self.root));
        probe.map(drop).map_err(|cause| self.unwritable(&cause))
    }

    /// A reader sees the whole file or none of it. `subject` is for the label.
    pub(crate) fn save<T: Record>(&self, version: Key, subject: &str, record: &T) -> Result<()> {
        let bytes = postcard::to_extend(record, FORMAT.as_bytes().to_vec())
            .expect("a record always serializes");
        let fill = |file: &mut File| file.write_all(&bytes).and_then(|()| file.sync_data());
        let write = || {
            let folder = self.labelled(version, T::KIND, subject)?;
            write_through(&self.root, &folder.join(file_name(version, &bytes)), fill)
        };
        // The folder may be pruned between the two steps.
        write().or_else(|_| write()).map_err(|cause| self.unwritable(&cause))
    }

    /// A new folder for a job's logs, which is listed and pruned like any entry.
    pub fn new_log_folder(&self, subject: &str) -> Result<PathBuf> {
        let unique = format!("{:?} {}", SystemTime::now(), std::process::id());
        let key = KeyBuilder::new("logs").add(unique).finish();
        self.labelled(key, "logs", subject).map_err(|cause| self.unwritable(&cause))
    }

    fn labelled(&self, key: Key, kind: &str, subject: &str) -> io::Result<PathBuf> {
        let folder = self.folder(key);
        fs::create_dir_all(&folder)?;
        if !folder.join(LABEL).metadata().is_ok_and(|label| label.len() > 0) {
            fs::write(folder.join(LABEL), format!("{kind} {subject}\n"))?;
        }
        Ok(folder)
    }

    fn unwritable(&self, cause: &io::Error) -> Error {
        Error::unmet(
            format!("cannot write to the store {}: {cause}", self.root.display()),
            match cause.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
                    "make room, as with `faultlab store prune`; the same command then resumes"
                }
                _ => "name a folder that you can write to with --store",
            },
        )
    }
}

/// What `folder` holds, sorted; nothing if it does not exist.
fn listing(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
    let mut paths: Vec<_> = match paths {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        paths => paths.cannot("read the store", folder)?,
    };
    paths.sort();
    Ok(paths)
}

/// The name is the checksum. It covers the folder too, so a misplaced file is not believed.
fn file_name(version: Key, bytes: &[u8]) -> String {
    format!("{}.{EXTENSION}", KeyBuilder::new("batch").add(version).add(bytes).finish())
}

fn decode<T: Record>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes.strip_prefix(FORMAT.as_bytes())?).ok().filter(T::is_sound)
}

/// Whether `row` has just the words for so many columns, and no bit past them.
fn fits(row: &[u64], columns: usize) -> bool {
    row.len() == columns.div_ceil(64) && crate::spectra::ones(row).all(|column| column < columns)
}

/// For the fuzzer, which could never hit on a checksum.
#[cfg(fuzzing)]
pub fn decode_as_each_kind(bytes: &[u8]) {
    drop((decode::<Batch>(bytes), decode::<Evaluations>(bytes)));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spectra::{Ending, Level, Observation, PerLevel, Quality, ones};

    fn batch(finished: u64) -> Batch {
        let observation = Observation { ending: Ending::Signal(11), outputs: [7; 16] };
        let run = StoredRun {
            test: Key([1; 16]),
            observation,
            cpu_micros: 90,
            quality: Quality::Recovered,
            row: 0,
        };
        Batch {
            finished,
            elements: PerLevel::default(),
            rows: vec![PerLevel::default()],
            runs: vec![run],
        }
    }

    #[test]
    fn batches_come_back_under_their_own_key() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path());
        for finished in [3, 1, 2] {
            store.save(Key([0; 16]), "s", &batch(finished)).unwrap();
        }
        let mut batches = store.load_as::<Batch>(Key([0; 16])).unwrap().batches;
        batches.sort_by_key(|batch| batch.finished);
        assert_eq!(batches, [batch(1), batch(2), batch(3)]);
        assert!(store.load_as::<Batch>(Key([1; 16])).unwrap().batches.is_empty());
    }

    /// Users' stores must open in every later release. The fixture is never written anew.
    #[test]
    fn a_store_of_the_first_format_opens() {
        let copy = crate::subject::scratch::folder_with(&[]);
        let script = concat!("cp -R '", env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/store/.' .");
        crate::subject::scratch::shell(copy.path(), script);
        let (store, mut seen) = (Store::new(copy.path()), Vec::new());
        for entry in store.entries().unwrap() {
            assert_eq!((&*entry.subject, entry.damaged_files().count()), ("sign", 0));
            if entry.kind == Evaluations::KIND {
                let found = store.load_as::<Evaluations>(entry.key).unwrap().batches.remove(0);
                seen.push(format!("{:?} {}", found.measured[0].conditions, found.runs.len()));
                continue;
            }
            for Batch { elements, rows, runs, .. } in
                store.load_as::<Batch>(entry.key).unwrap().batches
            {
                let lines = |run: &StoredRun| {
                    let columns = ones(&rows[run.row as usize][Level::Statement]);
                    Vec::from_iter(columns.map(|it| elements[Level::Statement][it].location.line))
                };
                let told =
                    runs.iter().map(|it| format!("{} {:?}", it.observation.ending, lines(it)));
                seen.push(Vec::from_iter(told).join(", "));
            }
        }
        seen.sort();
        let golden = "exit 0 [1, 2, 4], exit 1 [1, 2, 3]";
        let faulty = "exit 0 [1, 2, 4], signal 4 [1, 2, 3]";
        assert_eq!(seen, [r#"["c > 2", "v"] 2"#, golden, golden, faulty]);
    }

    #[test]
    fn a_row_that_is_not_there_makes_a_batch_unsound() {
        let mut batch = batch(1);
        batch.runs[0].row = 1;
        assert!(!batch.is_sound());
    }

    #[test]
    fn no_flipped_or_missing_byte_is_believed() {
        let folder = tempfile::tempdir().unwrap();
        let (store, key) = (Store::new(folder.path()), Key([0; 16]));
        store.save(key, "s", &batch(1)).unwrap();
        let path = listing(&store.folder(key))
            .unwrap()
            .into_iter()
            .find(|it| !it.ends_with(LABEL))
            .unwrap();
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped[..], &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                let shelf = store.load_as::<Batch>(key).unwrap();
                assert_eq!((shelf.batches.len(), shelf.damaged), (0, vec![path.clone()]));
            }
        }
    }
}
