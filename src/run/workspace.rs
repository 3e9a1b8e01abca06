//! A worker's private copy of the inputs, put back as it was after each test that changes it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};
use rustix::io::Errno;
use tempfile::TempDir;

use crate::error::{Error, IoContext, Result};
use crate::scratch::{empty, remove};
use crate::subject::{Entry, FileTree};

/// Programs print and store the dates of their inputs, so every copy has this one.
const FILE_DATE: Timespec = Timespec { tv_sec: 1_000_000_000, tv_nsec: 0 };

/// The inputs lie in this folder of the workspace. The rest is for temporary files.
const INPUTS: &str = "faultlab";

const CHANGES: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CLOSE_WRITE)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::DELETE_SELF)
    .union(WatchFlags::MOVE_SELF);

/// The kernel reports what a test touches, so one that only reads costs nothing to clean up.
pub(super) struct Workspace {
    inputs: FileTree,
    root: PathBuf,
    watcher: OwnedFd,
    /// The folder, from `root`, that each watch is on.
    watches: HashMap<i32, PathBuf>,
    changed: BTreeSet<PathBuf>,
    /// Counts up until its reader resets it.
    pub restored: Restored,
    _holder: TempDir,
}

/// How much of the inputs had to be put back.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Restored {
    pub entries: u32,
    pub bytes: u64,
}

impl Workspace {
    pub fn new(inputs: &FileTree, scratch: &Path) -> Result<Self> {
        let holder = TempDir::new_in(scratch).cannot("create a folder in", scratch)?;
        let watcher =
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(cannot_watch)?;
        let (root, changed) = (holder.path().join("test"), BTreeSet::from([PathBuf::new()]));
        let mut placed = FileTree::default();
        for (path, entry) in [(Path::new(""), &Entry::Folder)].into_iter().chain(inputs.entries()) {
            placed
                .insert(&Path::new(INPUTS).join(path), entry.clone())
                .expect("one tree fits in a folder of another");
        }
        let inputs = placed;
        let mut workspace = Self {
            inputs,
            root,
            watcher,
            watches: HashMap::new(),
            changed,
            restored: Restored::default(),
            _holder: holder,
        };
        workspace.restore()?;
        Ok(workspace)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the inputs are, given where the root is seen.
    pub fn inputs_in(root: &Path) -> PathBuf {
        root.join(INPUTS)
    }

    /// The input files opened since the last call, or `None` if too much happened to tell.
    pub fn opened(&mut self) -> Result<Option<Vec<PathBuf>>> {
        let mut opened = Some(Vec::new());
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.watcher, &mut buffer);
        loop {
            let event = match events.next() {
                Err(Errno::AGAIN) => return Ok(opened),
                event => event.cannot("watch", &self.root)?,
            };
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                self.changed.insert(PathBuf::new());
                opened = None;
            } else if event.events().contains(ReadFlags::IGNORED) {
                self.watches.remove(&event.wd());
            } else if let Some(folder) = self.watches.get(&event.wd()) {
                let path = event.file_name().map_or_else(
                    || folder.clone(),
                    |name| folder.join(OsStr::from_bytes(name.to_bytes())),
                );
                // A moved input may have been read under its new name.
                if event.events().intersects(ReadFlags::MOVED_FROM)
                    && self.inputs.get(&path).is_some()
                {
                    opened = None;
                }
                if !event.events().contains(ReadFlags::OPEN) {
                    self.changed.insert(path);
                } else if let (Some(opened), Some(_)) = (&mut opened, self.inputs.file(&path)) {
                    opened.extend(path.strip_prefix(INPUTS).map(Path::to_owned));
                }
            }
        }
    }

    /// Whether [`Self::opened`] has seen a change.
    pub fn is_changed(&self) -> bool {
        !self.changed.is_empty()
    }

    /// Undoes the changes that [`Self::opened`] has seen.
    pub fn restore(&mut self) -> Result<()> {
        if self.changed.is_empty() {
            return Ok(());
        }
        let mut changed = std::mem::take(&mut self.changed);
        // A write through a hard link is reported under the link's name alone.
        let is_linked = |path: &PathBuf| {
            fs::symlink_metadata(self.root.join(path))
                .is_ok_and(|it| it.is_file() && it.nlink() > 1)
        };
        if changed.iter().any(is_linked) {
            changed.insert(PathBuf::new());
        }
        let mut last: Option<&Path> = None;
        for path in &changed {
            // Whatever lies under a restored path is new already.
            if !last.is_some_and(|last| path.starts_with(last)) {
                self.replace(path)?;
                last = Some(path);
            }
        }
        self.opened()?;
        self.changed.clear();
        Ok(())
    }

    fn replace(&mut self, path: &Path) -> Result<()> {
        let on_disk: PathBuf = self.root.join(path).components().collect();
        let mut folders = Vec::new();
        if on_disk == self.root {
            // The root stays, since a server has it mounted.
            fs::create_dir_all(&on_disk)
                .and_then(|()| empty(&on_disk))
                .cannot("clean", &on_disk)?;
            folders.push(path);
        } else {
            remove(&on_disk).cannot("clean", &on_disk)?;
        }
        let under = || self.inputs.at_or_below(path);
        for (path, entry) in under() {
            entry.create(&self.root.join(path))?;
            self.restored.entries = self.restored.entries.saturating_add(1);
            self.restored.bytes += entry.bytes().map_or(0, |bytes| bytes.len() as u64);
            folders.extend(matches!(entry, Entry::Folder).then_some(path));
        }
        let dates = Timestamps { last_access: FILE_DATE, last_modification: FILE_DATE };
        for path in under()
            .map(|(path, _)| path)
            .chain([path.parent().unwrap_or(path)])
            .map(|path| self.root.join(path))
        {
            rustix::fs::utimensat(CWD, &path, &dates, AtFlags::SYMLINK_NOFOLLOW)
                .cannot("set the date of", &path)?;
        }
        for folder in folders {
            let watch = inotify::add_watch(
                &self.watcher,
                self.root.join(folder),
                CHANGES | WatchFlags::OPEN,
            );
            self.watches.insert(watch.map_err(cannot_watch)?, folder.to_owned());
        }
        Ok(())
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = remove(&self.root);
    }
}

fn cannot_watch(cause: Errno) -> Error {
    Error::unmet(
        format!("cannot watch a test's folder for changes: {cause}"),
        "lower --jobs, or raise fs.inotify.max_user_instances and max_user_watches with sysctl",
    )
}
