//! Where a path really leads, even if nothing is there yet.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// `path` from the root, without links or dots. Unlike [`fs::canonicalize`] it takes parts that do
/// not exist yet, so `new/../p.c` is seen to be `p.c` before `new` is made.
pub(crate) fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    follow(&mut real, &std::path::absolute(path)?, &mut 0).map(|()| real)
}

fn follow(real: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            _ => real.push(part),
        }
        if (!is_descriptor(real) || real.is_dir())
            && let Ok(target) = fs::read_link(&real)
        {
            *links += 1;
            if *links > MOST_LINKS {
                return Err(rustix::io::Errno::LOOP.into());
            }
            real.pop();
            follow(real, &target, links)?;
        }
    }
    Ok(())
}

/// Whether it stands for a file that is open already, as `/dev/stdout` and `/dev/fd/3` do.
pub(super) fn is_descriptor(real: &Path) -> bool {
    real.starts_with("/proc") && real.parent().is_some_and(|folder| folder.ends_with("fd"))
}

/// Opening a descriptor by name would write even to a file that was only given to be read.
pub(super) fn check_writable(descriptor: &Path) -> io::Result<()> {
    // The link's own mode tells how the file was opened.
    let is_writable = fs::symlink_metadata(descriptor)?.mode() & 0o200 != 0;
    is_writable.then_some(()).ok_or(ErrorKind::PermissionDenied.into())
}

/// Opens it so that nothing is lost that was written before, or is written after.
pub(super) fn open_stream(real: &Path) -> io::Result<File> {
    // Opened anew, they would get a second offset, and what is printed later would overwrite this.
    let own = resolve("/proc/self/fd".as_ref())?;
    match real.strip_prefix(own).ok().and_then(Path::to_str) {
        Some("1") => io::stdout().as_fd().try_clone_to_owned().map(File::from),
        Some("2") => io::stderr().as_fd().try_clone_to_owned().map(File::from),
        _ => File::options().append(true).open(real),
    }
}
