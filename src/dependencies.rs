//! What a stored result depends on beside its key, and whether that is still as it was.
//!
//! A key covers what is known before the work: the sources, the settings, the test, and our own
//! code. Which files a build or a test reads is known only afterwards, from the sandbox's log. So
//! each result is stored with a stamp of each such file, and is used only while all of them match.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::sandbox::{self, Access, Confinement, Log, Use};
use crate::store::{Key, KeyBuilder, Record, Store};
use crate::subject::{Entry, FileTree};

/// These hold the machine's state, which like the time of day is no file to compare.
const STATE_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];

/// Something that a build or a test has read, or has looked for in vain.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Dependency {
    /// By its path from the top of the subject's inputs.
    Input(Aspect, OsString),
    /// A file of this machine.
    File(Aspect, OsString),
    /// How many processors there are.
    Processors,
    /// Something that could not be tracked. No later command may use the result.
    Unknown,
}

/// What was read of a file or a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Aspect {
    /// Whether it exists, and its kind, mode, size and date.
    Status,
    Content,
    /// The names and kinds of what is in it.
    Listing,
    /// All that is in it, at any depth.
    Tree,
}

pub(crate) type Dependencies = BTreeSet<Dependency>;

/// The folders in which a launch finds only what we have put there.
pub(crate) struct OwnFolders<'a> {
    pub scratch: &'a Path,
    /// None if the launch was not confined.
    pub confinement: Option<Confinement>,
    /// Where a test saw its inputs, and what they were.
    pub inputs: Option<(&'a Path, &'a FileTree)>,
}

impl OwnFolders<'_> {
    fn holds(&self, path: &Path) -> bool {
        path.starts_with(self.scratch) || self.confinement.is_some_and(|it| it.hides(path))
    }

    /// What the processes of `log` have read, other than what their key covers.
    pub fn dependencies(&self, log: &Log) -> Dependencies {
        let mut found = Dependencies::new();
        found.extend((log.is_untraced || log.is_incomplete).then_some(Dependency::Unknown));
        // A build uses that number only to decide how much to do at once.
        let counts_processors = log.counts_processors && self.inputs.is_some();
        found.extend(counts_processors.then_some(Dependency::Processors));
        for Access { path, how } in &log.accesses {
            let aspect = match how {
                Use::Look | Use::Attributes | Use::Write => Aspect::Status,
                Use::Open | Use::AnnouncedOpen | Use::Link => Aspect::Content,
                Use::List => Aspect::Listing,
                Use::Rename => Aspect::Tree,
            };
            // In our own folders, `..` may follow a folder that the run has made and removed.
            let path = if self.holds(path) { &self.follow(path) } else { path };
            let input = self.inputs.and_then(|(top, _)| path.strip_prefix(top).ok());
            let is_state = STATE_FOLDERS.iter().any(|it| path.starts_with(it))
                && !path.starts_with(sandbox::SHARED_MEMORY);
            if let Some(input) = input {
                found.insert(Dependency::Input(aspect, input.into()));
            } else if !self.holds(path) && !is_state && *how != Use::Write {
                found.insert(match how {
                    Use::Attributes => Dependency::Unknown,
                    _ => Dependency::File(aspect, path.into()),
                });
            } else if aspect == Aspect::Tree && self.inputs.is_some_and(|it| it.0.starts_with(path))
            {
                found.insert(Dependency::Input(aspect, OsString::new()));
            }
        }
        found
    }

    /// `path` without its dots.
    fn follow(&self, path: &Path) -> PathBuf {
        let mut reached = PathBuf::new();
        for part in path.components() {
            if part != Component::ParentDir {
                reached.push(part);
                continue;
            }
            let behind_links = |(top, tree): (&Path, &FileTree)| {
                Some(top.join(tree.resolve(reached.strip_prefix(top).ok()?)?))
            };
            reached = self.inputs.and_then(behind_links).unwrap_or(reached);
            reached.pop();
        }
        reached
    }
}

/// The state of a [`Dependency`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    state: Key,
    /// For a file of this machine that was read: a digest of its inode and change time, and one of
    /// its content. The first spares reading it again; the second holds on another machine too.
    file: Option<(Key, Key)>,
}

/// A record that is good only while its dependencies are as stamped.
#[derive(Serialize, Deserialize)]
pub(crate) struct Tracked<T> {
    pub value: T,
    pub stamps: Vec<(Dependency, Stamp)>,
}

impl<T: Record> Record for Tracked<T> {
    const KIND: &str = T::KIND;

    fn is_sound(&self) -> bool {
        self.value.is_sound()
    }
}

/// Makes and checks stamps for one piece of work, looking at each file once.
pub(crate) struct Stamper<'a> {
    store: &'a Store,
    inputs: &'a FileTree,
    started: SystemTime,
    /// Each state, and the file whose content counts too.
    known: Mutex<HashMap<Dependency, (Key, Option<Metadata>)>>,
}

impl<'a> Stamper<'a> {
    /// It must be made before the work starts.
    pub fn new(store: &'a Store, inputs: &'a FileTree) -> Self {
        Self { store, inputs, started: SystemTime::now(), known: Mutex::default() }
    }

    pub fn stamp(&self, dependency: &Dependency) -> (Dependency, Stamp) {
        let (state, file) = self.state(dependency);
        let (Dependency::File(_, path), Some(_)) = (dependency, &file) else {
            return (dependency.clone(), Stamp { state, file: None });
        };
        // The work may have read a file as it was before a change that was made meanwhile.
        let is_older = |file: &Metadata| {
            let changed = Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH + changed < self.started
        };
        match fs::metadata(path).ok().filter(is_older) {
            Some(file) => {
                let digests = (identity(&file), content(path.as_ref(), &file));
                (dependency.clone(), Stamp { state, file: Some(digests) })
            }
            None => self.stamp(&Dependency::Unknown),
        }
    }

    pub fn is_fresh(&self, (dependency, stamp): &(Dependency, Stamp)) -> bool {
        let (state, file) = self.state(dependency);
        state == stamp.state
            && match (dependency, file, stamp.file) {
                (Dependency::File(_, path), Some(file), Some((inode, bytes))) => {
                    identity(&file) == inode || content(path.as_ref(), &file) == bytes
                }
                (_, file, digests) => file.is_none() && digests.is_none(),
            }
    }

    /// Stores `value`, which the work that read `dependencies` has made.
    pub fn save<T: Record>(
        &self,
        key: Key,
        subject: &str,
        value: T,
        dependencies: &Dependencies,
    ) -> Result<T> {
        let tracked =
            Tracked { value, stamps: dependencies.iter().map(|it| self.stamp(it)).collect() };
        self.store.save(key, subject, &tracked).map(|()| tracked.value)
    }

    /// Those of `records` that are still good.
    pub fn fresh<T>(&self, records: Vec<Tracked<T>>) -> impl Iterator<Item = Tracked<T>> {
        records.into_iter().filter(|record| record.stamps.iter().all(|it| self.is_fresh(it)))
    }

    fn state(&self, dependency: &Dependency) -> (Key, Option<Metadata>) {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(state) = known().get(dependency) {
            return state.clone();
        }
        let mut key = KeyBuilder::new("state");
        let mut file = None;
        match dependency {
            Dependency::Input(aspect, path) => {
                describe_input(self.inputs, *aspect, path.as_ref(), &mut key)
            }
            Dependency::File(aspect, path) => match describe_file(*aspect, path.as_ref(), &mut key)
            {
                Ok(read) => file = read,
                Err(Untrackable) => _ = key.add(self.store.session()),
            },
            Dependency::Processors => _ = key.add(sandbox::processors().to_le_bytes()),
            Dependency::Unknown => _ = key.add(self.store.session()),
        }
        known().entry(dependency.clone()).or_insert((key.finish(), file)).clone()
    }
}

fn describe_input(inputs: &FileTree, aspect: Aspect, path: &Path, key: &mut KeyBuilder) {
    let mut describe = |name: &Path, entry: &Entry, with_content: bool| {
        key.add(name.as_os_str().as_encoded_bytes());
        match entry {
            Entry::Folder => key.add("folder"),
            Entry::Link(target) => key.add("link").add(target.as_os_str().as_encoded_bytes()),
            Entry::File { bytes, executable } => key
                .add([u8::from(*executable)])
                .add(bytes.len().to_le_bytes())
                .add_all(with_content.then_some(bytes)),
        };
    };
    let behind_links = inputs.resolve(path);
    for path in [path].into_iter().chain(behind_links.as_deref().filter(|&it| it != path)) {
        if let Some(entry) = inputs.get(path) {
            describe(path, entry, aspect != Aspect::Status);
        }
        for (name, entry) in inputs.below(path) {
            // A folder's count of links tells how many folders are in it.
            let shows = aspect >= Aspect::Listing || *entry == Entry::Folder;
            if aspect == Aspect::Tree {
                describe(name, entry, true);
            } else if shows && name.parent() == Some(Path::new("")) {
                describe(name, &bare(entry), false);
            }
        }
    }
    // A file can be made only where its folder is there.
    let folder = path.parent().and_then(|folder| inputs.resolve(folder));
    key.add([u8::from(folder.is_some_and(|it| inputs.get(&it) == Some(&Entry::Folder)))]);
}

/// An entry of the same kind, which is all that a listing tells.
fn bare(entry: &Entry) -> Entry {
    match entry {
        Entry::Folder => Entry::Folder,
        Entry::Link(_) => Entry::Link(PathBuf::new()),
        Entry::File { .. } => Entry::plain_file([]),
    }
}

/// A pipe, a device or a folder that was moved.
struct Untrackable;

/// Gives the file, if its content counts too.
fn describe_file(
    aspect: Aspect,
    path: &Path,
    key: &mut KeyBuilder,
) -> Result<Option<Metadata>, Untrackable> {
    key.add_all(fs::read_link(path).ok().map(|it| it.into_os_string().into_encoded_bytes()));
    let Ok(file) = fs::metadata(path) else { return Ok(None) };
    key.add(file.mode().to_le_bytes());
    match aspect {
        // A folder's date changes with any file in it.
        Aspect::Listing if file.is_dir() => {
            let names = fs::read_dir(path).into_iter().flatten().flatten();
            let with_kind = |entry: fs::DirEntry| {
                let kind = entry.file_type().map(|it| [it.is_dir(), it.is_file(), it.is_symlink()]);
                let kind = kind.unwrap_or_default().map(u8::from);
                [entry.file_name().as_encoded_bytes(), &kind].concat()
            };
            key.add_all(BTreeSet::from_iter(names.map(with_kind)));
        }
        Aspect::Status | Aspect::Content if file.is_dir() => {}
        _ if file.is_file() => {
            key.add(file.len().to_le_bytes()).add(file.nlink().to_le_bytes());
            // Equal machines and containers make these files at different times.
            if !path.starts_with("/etc") {
                key.add(file.mtime().to_le_bytes()).add(file.mtime_nsec().to_le_bytes());
            }
            return Ok((aspect != Aspect::Status).then_some(file));
        }
        Aspect::Status => {}
        _ => return Err(Untrackable),
    }
    Ok(None)
}

/// Changes with any write to the file, even one that puts its date back.
fn identity(file: &Metadata) -> Key {
    let facts = [file.dev(), file.ino(), file.ctime() as u64, file.ctime_nsec() as u64];
    KeyBuilder::new("inode").add_all(facts.map(u64::to_le_bytes)).finish()
}

/// Each subject's builds read the compiler, which is large, so digests are kept for the whole command.
fn content(path: &Path, file: &Metadata) -> Key {
    static KNOWN: LazyLock<Mutex<HashMap<Key, Key>>> = LazyLock::new(Mutex::default);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    *known.entry(identity(file)).or_insert_with(|| {
        let (mut key, mut piece) = (KeyBuilder::new("content"), Vec::with_capacity(1 << 16));
        // Who cannot read a file learns nothing from it.
        if let Ok(file) = File::open(path) {
            while (&file).take(1 << 16).read_to_end(&mut piece).is_ok_and(|length| length > 0) {
                key.add(&piece);
                piece.clear();
            }
        }
        key.finish()
    })
}
