//! Replacing several files of a folder, so that it never holds both old and new ones.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::Duration;

use crate::error::{IoContext, Result};
use crate::scratch::{Scratch, write_through};

/// New files, kept in a hidden part of the folder that they are for until all are written.
pub(crate) struct Stage {
    folder: PathBuf,
    path: PathBuf,
    _scratch: Scratch,
}

impl Stage {
    /// Makes `folder` if need be.
    pub fn new(folder: &Path) -> Result<Self> {
        let make = || {
            fs::create_dir_all(folder)?;
            let scratch = Scratch::within(folder)?;
            let path = scratch.path().join("new");
            fs::create_dir(&path).map(|()| Self { folder: folder.into(), path, _scratch: scratch })
        };
        make().cannot("write to", folder)
    }

    /// Where the new files go.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds a new file, by its path from the folder.
    pub fn add(&self, name: &str, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        let path = self.path.join(name);
        let made = fs::create_dir_all(path.parent().unwrap_or(&path));
        made.and_then(|()| fill(&mut File::create(&path)?)).cannot("write", self.folder.join(name))
    }

    /// Removes the files that `old` names, last first, and then moves in the `new` ones in order.
    /// So a file that vouches for those after it is there whenever they are, even after a kill.
    /// `old` is asked while other commands keep out of the folder.
    pub fn commit(self, new: &[String], old: impl FnOnce() -> Result<Vec<String>>) -> Result<()> {
        let _lock = lock(&self.folder);
        for path in old()?.iter().rev().map(|name| self.folder.join(name)) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => outcome.cannot("remove", path)?,
            }
        }
        new.iter().try_for_each(|name| {
            let path = self.folder.join(name);
            put(&self.path.join(name), &path).cannot("write", path)
        })
    }
}

/// A commit takes moments, so a lock that is held for long is some other program's, and is ignored.
fn lock(folder: &Path) -> Option<File> {
    let folder = File::open(folder).ok()?;
    for _ in 0..3000 {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(10)),
            _ => break,
        }
    }
    Some(folder)
}

fn put(staged: &Path, path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    match fs::rename(staged, path) {
        // A subfolder may be a link to another disk.
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            write_through(folder, path, |file| io::copy(&mut File::open(staged)?, file).map(drop))
        }
        outcome => outcome,
    }
}
