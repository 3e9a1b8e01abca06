//! Writing where a user says, without losing a file.
//!
//! A file may be replaced only if it is empty or faultlab wrote it, and never if the command reads
//! it. Each kind of output knows its own files by their content, so that they stay known when they
//! are copied or moved. Commands check before the work starts, and again as they write.

mod place;
mod stage;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

pub(crate) use place::resolve;
use rustix::fs::Access;
pub(crate) use stage::Stage;
use walkdir::WalkDir;

use crate::error::{Error, IoContext, Result};
use crate::scratch::write_through;

const ELSEWHERE: &str = "write somewhere else, or move this file away";

/// A kind of file that faultlab writes.
#[derive(Clone, Copy)]
pub(crate) struct Output<'a> {
    /// For messages, such as "SARIF report".
    pub name: &'a str,
    /// Whether faultlab wrote the regular file at this path, as an output of this kind.
    pub is_own: &'a dyn Fn(&Path) -> bool,
}

impl Output<'_> {
    /// Fails if [`Self::write`] would, or if `path` leads to one of the files in `inputs` or in its
    /// folders. It changes nothing.
    pub fn check(self, path: &Path, inputs: &[PathBuf]) -> Result<()> {
        let real = resolve(path).cannot("write", path)?;
        let found = match fs::metadata(&real) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return check_creatable(&real).cannot("write", path);
            }
            found => found.cannot("write", path)?,
        };
        if place::is_descriptor(&real) {
            place::check_writable(&real).cannot("write", path)?;
            return check_unread(path, &found, inputs);
        }
        if is_stream(&found) {
            return Ok(());
        }
        self.check_replaceable(path, &real, &found, inputs)?;
        check_creatable(real.parent().unwrap_or(&real)).cannot("write", path)
    }

    /// The same for a file that is replaced together with others in its folder. A link there is
    /// the user's, and so is refused. Tells whether there is a file.
    pub fn check_in_folder(self, path: &Path, inputs: &[PathBuf]) -> Result<bool> {
        match fs::symlink_metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            found => self
                .check_replaceable(path, path, &found.cannot("write", path)?, inputs)
                .map(|()| true),
        }
    }

    fn check_replaceable(
        self,
        path: &Path,
        real: &Path,
        found: &Metadata,
        inputs: &[PathBuf],
    ) -> Result<()> {
        check_unread(path, found, inputs)?;
        if found.is_file() && (found.len() == 0 || (self.is_own)(real)) {
            return Ok(());
        }
        let problem = format!("exists, and is not an earlier {} as faultlab wrote it", self.name);
        Err(Error::in_file(path, problem, ELSEWHERE))
    }

    /// Replaces the file that `path` leads to in one step, and makes its folder if need be. A pipe,
    /// a terminal or an open descriptor such as `/dev/stdout` is added to.
    pub fn write(self, path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
        self.check(path, &[])?;
        let write = || {
            let real = resolve(path)?;
            if place::is_descriptor(&real) || real.metadata().is_ok_and(|it| is_stream(&it)) {
                return fill(&mut place::open_stream(&real)?);
            }
            let folder = real.parent().unwrap_or(&real);
            fs::create_dir_all(folder)?;
            write_through(folder, &real, fill)
        };
        write().cannot("write", path)
    }
}

/// Where the folder at `path` is or would be, if files can be written there. It changes nothing.
pub(crate) fn check_folder(path: &Path) -> Result<PathBuf> {
    let real = resolve(path).cannot("write to", path)?;
    check_creatable(&real).cannot("write to", path)?;
    // Messages should show the user's own spelling, where that works.
    Ok(if path.is_dir() { path.to_owned() } else { real })
}

/// Fails if two outputs of one command would be the same file.
pub fn check_distinct(first: &Path, second: &Path) -> Result<()> {
    let [real, other] = [first, second].map(|path| resolve(path).cannot("write", path));
    let real = real?;
    if real != other?
        || place::is_descriptor(&real)
        || real.metadata().is_ok_and(|it| is_stream(&it))
    {
        return Ok(());
    }
    Err(Error::in_file(second, "is named for two outputs", "give each a file of its own"))
}

/// The first bytes of a file, enough to tell its kind; none if it cannot be read.
pub(crate) fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(4096).read_to_end(&mut head));
    head
}

fn is_stream(found: &Metadata) -> bool {
    let kind = found.file_type();
    kind.is_fifo() || kind.is_char_device() || kind.is_socket()
}

/// Whether the nearest thing that exists at or above `real` is a folder that takes new files.
fn check_creatable(real: &Path) -> io::Result<()> {
    match real.ancestors().find(|it| it.exists()) {
        Some(folder) if folder.is_dir() => {
            Ok(rustix::fs::access(folder, Access::WRITE_OK | Access::EXEC_OK)?)
        }
        _ => Err(ErrorKind::NotADirectory.into()),
    }
}

/// Files are compared by their inodes, so no link of either kind hides one.
fn check_unread(path: &Path, found: &Metadata, inputs: &[PathBuf]) -> Result<()> {
    if !found.is_file() {
        return Ok(());
    }
    let is_same = |file: Metadata| (file.dev(), file.ino()) == (found.dev(), found.ino());
    let mut files = inputs.iter().flat_map(|it| WalkDir::new(it).follow_links(true)).flatten();
    let Some(input) = files.find(|it| it.path().metadata().is_ok_and(is_same)) else {
        return Ok(());
    };
    let problem = match input.path() {
        same if same == path => "is an input of this command".to_owned(),
        other => format!("is {}, an input of this command", other.display()),
    };
    Err(Error::in_file(path, problem, ELSEWHERE))
}
