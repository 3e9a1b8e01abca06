//! Seeing which sources a command reads other than by compiling them, as it may derive code from those.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::build::{Toolchain, run_tool};
use crate::error::{IoContext, Result};
use crate::subject::{Entry, FileTree};

pub(super) const WATCHER: &str = include_str!("watch.c");

// In the command's folder.
const SOURCE: &str = "faultlab-watch.c";
const LIBRARY: &str = "faultlab-watch.so";
const LOG: &str = "faultlab-opened";

/// A library that the command's processes preload, and what it sees.
#[derive(Default)]
pub(super) struct Watch {
    /// The variables that load it.
    pub env: Vec<(&'static str, OsString)>,
    log: PathBuf,
    /// Each source's device and inode before the command, as the log spells them.
    identities: BTreeMap<PathBuf, Vec<u8>>,
}

impl Watch {
    /// Watches the `sources` at `top`, from `folder`, which the command knows as `seen`.
    pub fn new(
        toolchain: &Toolchain,
        sources: &FileTree,
        top: &Path,
        folder: &Path,
        seen: &Path,
    ) -> Result<Self> {
        let mut watch = Self { log: folder.join(LOG), ..Self::default() };
        for (path, _) in sources.files() {
            let file = fs::metadata(top.join(path)).cannot("read", top.join(path))?;
            let identity = [file.dev(), file.ino()].map(u64::to_ne_bytes).concat();
            watch.identities.insert(path.to_owned(), identity);
        }
        Entry::plain_file(WATCHER.as_bytes()).create(&folder.join(SOURCE))?;
        let log = seen.join(LOG).into_os_string().into_encoded_bytes();
        let log = String::from_iter(log.iter().map(|byte| format!("\\{byte:03o}")));
        let words = format!("-shared -fPIC -DLOG=\"{log}\" {SOURCE} -o {LIBRARY} -ldl");
        let is_built = run_tool(toolchain.gcc(), words.split(' '), Some(folder))?.status.success();
        let library = seen.join(LIBRARY).into_os_string();
        // The loader splits the variable at these.
        if is_built && library.as_encoded_bytes().find_byteset(" :").is_none() {
            // A sanitized program would refuse to start behind another library.
            let tolerance = ("ASAN_OPTIONS", "verify_asan_link_order=0".into());
            watch.env = vec![("LD_PRELOAD", library), tolerance];
        }
        Ok(watch)
    }

    /// The sources that nothing but the compiler has opened: none, if the watch has failed.
    pub fn unopened(&self) -> BTreeSet<&Path> {
        let Ok(log) = fs::read(&self.log) else { return BTreeSet::new() };
        let opened = BTreeSet::from_iter(log.chunks(2 * size_of::<u64>()));
        let others = self.identities.iter().filter(|(_, it)| !opened.contains(&it[..]));
        others.map(|(path, _)| path.as_path()).collect()
    }
}
