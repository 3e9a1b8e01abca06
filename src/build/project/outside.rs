//! The headers and libraries from outside a project, whose change outdates its records and runs.
//!
//! Only a build tells which they are, and a key is needed before that. So the store keeps their
//! stamps, and a key covers just how they differ from those.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;

use crate::build::keys::stamp;
use crate::build::{Toolchain, run_tool};
use crate::error::Result;
use crate::store::{Key, KeyBuilder, Record, STAMPS, Store};

type Stamps = BTreeMap<OsString, Option<String>>;

impl Record for Stamps {
    const KIND: &str = STAMPS;
}

/// The key that `start` leads to while the files are as they are now. [`remember`] leaves it so.
pub(super) fn state(store: &Store, subject: &str, start: Key) -> Key {
    let mut key = KeyBuilder::new("outside").add(start).finish();
    loop {
        // No earlier run has this key. A store that cannot be read at all is reported when its runs are.
        let Ok(known) = stamps_at(store, subject, key) else {
            return KeyBuilder::new("unreadable").add(format!("{:?}", SystemTime::now())).finish();
        };
        let changes = BTreeMap::from_iter(known.iter().flatten().filter_map(|(path, old)| {
            let new = stamp(Path::new(path));
            (new != *old).then(|| (path.as_encoded_bytes(), new.unwrap_or_default()))
        }));
        if changes.is_empty() {
            return key;
        }
        // A build after this change may have read further files.
        let changes = changes.iter().flat_map(|(path, new)| [*path, new.as_bytes()]);
        key = KeyBuilder::new("outside").add(key).add_all(changes).finish();
    }
}

/// Stamps that are lost might have told of a change, so one that matches no file takes their place.
fn stamps_at(store: &Store, subject: &str, key: Key) -> Result<Vec<Stamps>> {
    let unmatched = |name: String| Stamps::from([(format!("\0{name}").into(), Some(name))]);
    let mut shelf = store.read_as::<Stamps>(key)?;
    let names = shelf.damaged.iter().filter_map(|file| file.file_name());
    let stand_ins = Vec::from_iter(names.map(|name| unmatched(name.display().to_string())));
    if stand_ins.iter().all(|stamps| store.save(key, subject, stamps).is_ok()) {
        shelf.remove_damaged();
    }
    shelf.batches.extend(stand_ins);
    Ok(shelf.batches)
}

/// Notes that a build in this `state` has used `files`.
pub(super) fn remember(
    store: &Store,
    state: Key,
    subject: &str,
    files: &BTreeSet<PathBuf>,
) -> Result<()> {
    store.save(
        state,
        subject,
        &Stamps::from_iter(files.iter().map(|path| (path.into(), stamp(path)))),
    )
}

/// The files that the linker may take for `flags`, whether they exist or not.
pub(super) fn libraries(toolchain: &Toolchain, flags: &[&str]) -> Result<BTreeSet<PathBuf>> {
    let values = |option| flags.iter().filter_map(move |flag| flag.strip_prefix(option));
    let mut files = BTreeSet::from_iter(flags.iter().map(PathBuf::from));
    for name in BTreeSet::from_iter(values("-l")) {
        let usual = || ["a", "so"].map(|ending| format!("lib{name}.{ending}")).to_vec();
        for file in name.strip_prefix(':').map_or_else(usual, |file| vec![file.to_owned()]) {
            files.extend(values("-L").map(|folder| Path::new(folder).join(&file)));
            let found = run_tool(toolchain.gcc(), [format!("-print-file-name={file}")], None)?;
            files.insert(found.stdout.trim_ascii().to_path_lossy().into_owned());
            // The linker looks here, and the compiler does not.
            files.insert(Path::new("/usr/local/lib").join(file));
        }
    }
    files.retain(|path| path.is_absolute());
    Ok(files)
}
