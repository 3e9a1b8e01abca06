//! A worker's private copy of the inputs, put back as it was after each test that changes it.

use std::collections::{BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};
use rustix::io::Errno;
use tempfile::TempDir;

use crate::error::{Error, IoContext, Result};
use crate::sandbox::{Confinement, Jail, KIT};
use crate::scratch::{empty, remove};
use crate::subject::{Entry, FileTree, PROGRAM_PATH, Subject};

/// Programs print and store the dates of their inputs, so every copy has this one.
const FILE_DATE: Timespec = Timespec { tv_sec: 1_000_000_000, tv_nsec: 0 };

/// Linux by default updates a file's access time only while that is older than its other dates. So
/// with this one, in 2037, reading a file leaves no mark for the next test.
const ACCESS_DATE: Timespec = Timespec { tv_sec: 2_140_000_000, tv_nsec: 0 };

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
    /// Its `folder` is the root of `tree`.
    pub jail: Jail,
    /// The inputs' top and the kit, as a test sees them.
    pub seen_inputs: PathBuf,
    pub seen_kit: PathBuf,
    kit: PathBuf,
    /// The file name of each of the subject's programs.
    programs: Vec<OsString>,
    /// From the root.
    workdir: PathBuf,
    tree: FileTree,
    watcher: OwnedFd,
    /// The folder, from the root, that each watch is on.
    watches: HashMap<i32, PathBuf>,
    /// The order in which each folder listed its entries when it was new, and its size.
    listings: HashMap<PathBuf, Vec<OsString>>,
    sizes: HashMap<PathBuf, u64>,
    changed: BTreeSet<PathBuf>,
    _holder: TempDir,
}

/// How much of the inputs had to be put back.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Restored {
    pub entries: u32,
    pub bytes: u64,
    pub has_replaced_workdir: bool,
}

impl Workspace {
    pub fn new(subject: &Subject, confinement: Confinement, scratch: &Path) -> Result<Self> {
        let holder = TempDir::new_in(scratch).cannot("create a folder in", scratch)?;
        let kit = holder.path().join(KIT);
        for folder in ["bin", "lib", "data"].map(|name| kit.join(name)) {
            fs::create_dir_all(&folder).cannot("create", folder)?;
        }
        let (folder, has_network) = (holder.path().join("test"), subject.limits.has_network);
        let jail = Jail { confinement, folder, kit: Some(kit.clone()), has_network };
        let name =
            |argv0: &String| Path::new(argv0).file_name().unwrap_or("program".as_ref()).into();
        let mut workspace = Self {
            seen_inputs: jail.view().join(INPUTS),
            seen_kit: jail.kit_view().unwrap_or_default(),
            jail,
            kit,
            programs: subject.programs.iter().map(name).collect(),
            workdir: Path::new(INPUTS).join(&subject.workdir),
            tree: FileTree::default(),
            watcher: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)
                .map_err(cannot_watch)?,
            watches: HashMap::new(),
            listings: HashMap::new(),
            sizes: HashMap::new(),
            changed: BTreeSet::new(),
            _holder: holder,
        };
        let inputs =
            subject.inputs.entries().map(|(path, entry)| (Path::new(INPUTS).join(path), entry));
        for (path, entry) in
            [INPUTS, KIT].map(|it| (it.into(), &Entry::Folder)).into_iter().chain(inputs)
        {
            let entry = match entry {
                Entry::Link(target) if target == PROGRAM_PATH => {
                    Entry::Link(workspace.seen_program(0))
                }
                _ => entry.clone(),
            };
            workspace.tree.insert(&path, entry).expect("one tree fits in a folder of another");
        }
        workspace.restore(true)?;
        Ok(workspace)
    }

    pub fn inputs_folder(&self) -> PathBuf {
        self.jail.folder.join(INPUTS)
    }

    /// Where the subject's programs leave their counts.
    pub fn data_folder(&self) -> PathBuf {
        self.kit.join("data")
    }

    /// A new file for the counters of programs that `exec` starts, and its path.
    pub fn counters_file(&self) -> Result<(File, PathBuf)> {
        let path = self.data_folder().join("counters");
        let file = remove(&path).and_then(|()| File::create_new(&path)).cannot("create", &path)?;
        Ok((file, path))
    }

    /// Where a test finds the subject's program of this index.
    pub fn seen_program(&self, program: usize) -> PathBuf {
        self.seen_kit.join("bin").join(&self.programs[program])
    }

    /// Puts a build's programs into the kit, and its libraries under the names given beside them.
    pub fn equip(&self, executables: &[PathBuf], libraries: &[(PathBuf, PathBuf)]) -> Result<()> {
        let [bin, lib] = ["bin", "lib"].map(|name| self.kit.join(name));
        [&bin, &lib].into_iter().try_for_each(|folder| empty(folder).cannot("clean", folder))?;
        let programs = executables.iter().zip(self.programs.iter().map(|name| bin.join(name)));
        let libraries = libraries.iter().map(|(file, name)| (file, lib.join(name)));
        programs
            .chain(libraries)
            .try_for_each(|(file, link)| fs::hard_link(file, &link).cannot("link", link))
    }

    /// Whether anything has changed since the last [`Self::restore`].
    pub fn is_changed(&mut self) -> Result<bool> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.watcher, &mut buffer);
        loop {
            let event = match events.next() {
                Err(Errno::AGAIN) => return Ok(!self.changed.is_empty()),
                event => event.cannot("watch", &self.jail.folder)?,
            };
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                self.changed.insert(PathBuf::new());
            } else if event.events().contains(ReadFlags::IGNORED) {
                self.watches.remove(&event.wd());
            } else if let Some(folder) = self.watches.get(&event.wd()) {
                let name = event.file_name().map(|name| OsStr::from_bytes(name.to_bytes()));
                self.changed.insert(name.map_or_else(|| folder.clone(), |name| folder.join(name)));
            }
        }
    }

    /// Undoes the changes that [`Self::is_changed`] has seen, or else makes `everything` anew.
    pub fn restore(&mut self, everything: bool) -> Result<Restored> {
        let (mut changed, mut restored) = (std::mem::take(&mut self.changed), Restored::default());
        changed.extend(everything.then(PathBuf::new));
        while !changed.is_empty() {
            let mut replaced = Vec::<PathBuf>::new();
            for path in changed {
                // Whatever lies under a restored path is new already.
                if !replaced.last().is_some_and(|last| path.starts_with(last)) {
                    self.replace(&path, &mut restored)?;
                    replaced.push(path);
                }
            }
            // Some file systems, such as tmpfs, list a folder in the order in which it was filled.
            let inputs = replaced.iter().filter(|path| self.tree.get(path).is_some());
            changed = inputs.filter_map(|path| Some(path.parent()?.to_owned())).collect();
            changed.retain(|folder| self.listings.get(folder) != Some(&self.listing(folder)));
            // Others, such as ext4, never shrink a folder. The root cannot be made anew.
            let folders = BTreeSet::from_iter(replaced.iter().filter_map(|path| path.parent()));
            let has_grown = |folder: &&Path| self.sizes.get(*folder) != Some(&self.size(folder));
            let inner = folders.into_iter().filter(|folder| self.tree.get(folder).is_some());
            changed.extend(
                inner.filter(|it| it.parent().is_some()).filter(has_grown).map(Path::to_owned),
            );
        }
        self.is_changed()?;
        self.changed.clear();
        Ok(restored)
    }

    fn listing(&self, folder: &Path) -> Vec<OsString> {
        let entries = fs::read_dir(self.jail.folder.join(folder)).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name()).collect()
    }

    fn size(&self, folder: &Path) -> u64 {
        fs::metadata(self.jail.folder.join(folder)).map_or(0, |it| it.len())
    }

    fn replace(&mut self, path: &Path, restored: &mut Restored) -> Result<()> {
        let root = &self.jail.folder;
        let on_disk: PathBuf = root.join(path).components().collect();
        let mut folders = Vec::new();
        if on_disk == *root {
            // The root stays, since a server has it mounted.
            fs::create_dir_all(&on_disk)
                .and_then(|()| empty(&on_disk))
                .cannot("clean", &on_disk)?;
            folders.push(path);
        } else {
            remove(&on_disk).cannot("clean", &on_disk)?;
        }
        restored.has_replaced_workdir |= self.workdir.starts_with(path);
        let under = || self.tree.at_or_below(path);
        for (path, entry) in under() {
            entry.create(&root.join(path))?;
            restored.entries = restored.entries.saturating_add(1);
            restored.bytes += entry.bytes().map_or(0, |bytes| bytes.len() as u64);
            folders.extend(matches!(entry, Entry::Folder).then_some(path));
        }
        let dates = Timestamps { last_access: ACCESS_DATE, last_modification: FILE_DATE };
        for path in under()
            .map(|(path, _)| path)
            .chain([path.parent().unwrap_or(path)])
            .map(|path| root.join(path))
        {
            rustix::fs::utimensat(CWD, &path, &dates, AtFlags::SYMLINK_NOFOLLOW)
                .cannot("set the date of", &path)?;
        }
        for folder in folders {
            let watch = inotify::add_watch(&self.watcher, root.join(folder), CHANGES);
            self.watches.insert(watch.map_err(cannot_watch)?, folder.to_owned());
            self.listings.insert(folder.to_owned(), self.listing(folder));
            self.sizes.insert(folder.to_owned(), self.size(folder));
        }
        Ok(())
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        let _ = remove(&self.jail.folder);
    }
}

fn cannot_watch(cause: Errno) -> Error {
    Error::unmet(
        format!("cannot watch a test's folder for changes: {cause}"),
        "lower --jobs, or raise fs.inotify.max_user_instances and max_user_watches with sysctl",
    )
}
