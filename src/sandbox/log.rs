//! What the tracer has seen a tree of processes do.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// With more than these, a run is not worth checking file by file.
const MOST_ACCESSES: usize = 500_000;

/// How a process used a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Use {
    /// It asked about the file, or changed it without reading it.
    Look,
    /// It asked for the file's extended attributes.
    Attributes,
    /// It opened the file for writing alone.
    Write,
    /// It opened or executed the file.
    Open,
    /// The same, by a process that had [announced](super::Launch::is_announcement) itself.
    AnnouncedOpen,
    /// It read the names in the folder.
    List,
    /// It gave the file or folder another name, under which it may have read it.
    Rename,
    /// It gave the file a second name, through which it may also have changed it.
    Link,
}

/// One use of an absolute path, as the process saw and spelt it. The file need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Access {
    pub path: PathBuf,
    pub how: Use,
}

#[derive(Debug, Default)]
pub(crate) struct Log {
    pub accesses: BTreeSet<Access>,
    /// Whether no tracer was there, so that the rest says nothing.
    pub is_untraced: bool,
    /// Whether the processes may have read something that is not listed.
    pub is_incomplete: bool,
    /// Whether one asked which processors it may use.
    pub counts_processors: bool,
    /// Whether the disk was full when one removed a file.
    pub saw_full_disk: bool,
    /// Whether one set only a file's access time, which inotify reports as it does a read.
    pub sets_access_time: bool,
    /// Whether one ended with 126 or 127 after `exec` had failed, as `env` does for a missing command.
    pub has_failed_to_execute: bool,
    /// Whether one of the subject's programs ended with such a code.
    pub program_ends_like_shell: bool,
    /// Whether one of them called `vfork`, whose child counts in its parent's counters.
    pub has_vforked: bool,
    /// How many processes of the subject's programs a signal ended.
    pub killed_programs: u32,
    /// How many calls of their signal handlers did not return.
    pub open_handlers: u32,
    /// How many of their threads were still running when their process ended.
    pub unfinished_threads: u32,
    /// The interpreters that scripts named in vain.
    pub missing_interpreters: BTreeSet<PathBuf>,
}

impl Log {
    pub fn add(&mut self, path: PathBuf, how: Use) {
        if self.accesses.len() < MOST_ACCESSES {
            self.accesses.insert(Access { path, how });
        } else {
            self.is_incomplete = true;
        }
    }
}
