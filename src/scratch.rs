//! Temporary folders that outlive no command for good, and files that appear whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use crate::error::{Error, IoContext, Result};

/// With less room than this, a test's or a build's write may have failed.
const LEAST_FREE_BYTES: u64 = 64 << 20;
const LEAST_FREE_FILES: u64 = 256;

/// A folder that goes when this is dropped. It is locked until then, so if its process is killed,
/// the next one that makes a folder in the same place can tell, and removes it.
#[derive(Debug)]
pub struct Scratch {
    path: PathBuf,
    lock: File,
}

impl Scratch {
    /// In the system's folder for temporary files.
    pub fn new() -> Result<Self> {
        let parent = std::env::temp_dir();
        // A traced process names its files by their real paths.
        let scratch = fs::canonicalize(&parent)
            .and_then(|real| Self::named(&real, ""))
            .cannot("create a folder (TMPDIR says where) in", parent)?;
        scratch.check_room().map(|()| scratch)
    }

    /// A hidden one, for files that are then moved to their places in `parent`.
    pub(crate) fn within(parent: &Path) -> io::Result<Self> {
        Self::named(&Path::new(".").join(parent), ".")
    }

    fn named(parent: &Path, start: &str) -> io::Result<Self> {
        // On a shared disk, a lock may mean nothing to another machine.
        let host = rustix::system::uname().nodename().to_string_lossy().replace('/', "");
        let prefix = format!("{start}faultlab-scratch-{host}+");
        remove_abandoned(parent, &prefix);
        loop {
            let path = tempfile::Builder::new().prefix(&prefix).tempdir_in(parent)?.keep();
            // Until it is locked, another command may take it for abandoned.
            let lock = match open_folder(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                lock => lock?,
            };
            // Where locks do not work, nothing is removed either.
            let _ = lock.lock();
            if path.exists() {
                return Ok(Self { path, lock });
            }
        }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A program that finds the disk full acts otherwise, and that must not pass for a result.
    pub(crate) fn check_room(&self) -> Result<()> {
        let disk = rustix::fs::fstatvfs(&self.lock).cannot("read", &self.path)?;
        if has_room(&disk) {
            return Ok(());
        }
        Err(full_disk(self.path.parent().unwrap_or(&self.path)))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove(&self.path);
    }
}

/// Whether a write to the disk can be trusted to succeed.
pub(crate) fn has_room(disk: &rustix::fs::StatVfs) -> bool {
    // Some file systems count no files or no blocks.
    (disk.f_blocks == 0 || disk.f_bavail.saturating_mul(disk.f_frsize) >= LEAST_FREE_BYTES)
        && (disk.f_files == 0 || disk.f_favail >= LEAST_FREE_FILES)
}

/// The error for temporary files that lack room in `folder`.
pub(crate) fn full_disk(folder: &Path) -> Error {
    Error::unmet(
        format!(
            "the disk that holds {} is full, or has under {} MiB left",
            folder.display(),
            LEAST_FREE_BYTES >> 20
        ),
        "make room, or set TMPDIR to another disk; the same command then resumes",
    )
}

fn open_folder(path: &Path) -> io::Result<File> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
}

fn remove_abandoned(parent: &Path, prefix: &str) {
    let is_own = |folder: &File| {
        folder.metadata().is_ok_and(|it| it.uid() == rustix::process::geteuid().as_raw())
    };
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && let Ok(folder) = open_folder(&entry.path())
            && is_own(&folder)
            && folder.try_lock().is_ok()
        {
            let _ = remove(&entry.path());
        }
    }
}

/// Fills a file in a scratch folder of `stage`, which is on the same disk, and moves it to `path`.
pub(crate) fn write_through(
    stage: &Path,
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let stage = Scratch::within(stage)?;
    let staged = stage.path().join("file");
    fill(&mut File::create(&staged)?)?;
    fs::rename(staged, path)
}

/// Removes whatever is at `path`, even folders that a test has locked. Follows no link.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(found) if found.is_dir() => {
            fs::remove_dir_all(path).or_else(|_| empty(path).and_then(|()| fs::remove_dir(path)))
        }
        _ => fs::remove_file(path),
    }
}

/// [Removes](remove) what `folder` holds.
pub(crate) fn empty(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    fs::read_dir(folder)?.try_for_each(|entry| remove(&entry?.path()))
}
