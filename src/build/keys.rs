//! The keys that cover all that decides a build.

use std::fs;
use std::path::Path;

use super::compile::{COMPILE_FLAGS, COVERAGE_FLAG};
use super::link::{LINK_FLAGS, WRAPS};
use super::{Toolchain, project, runtime};
use crate::store::{Key, KeyBuilder};
use crate::subject::{Entry, FileTree, Project, Version};

/// Covers a version's sources and flags.
pub(crate) fn source_key(version: &Version) -> Key {
    let mut key = KeyBuilder::new("sources");
    match &version.project {
        Some(project) => key.add(project_key(project, &version.sources)),
        None => key.add_all(
            (version.sources.files())
                .flat_map(|(path, bytes)| [path.as_os_str().as_encoded_bytes(), bytes]),
        ),
    };
    key.add_all(version.units.iter().map(|unit| unit.as_os_str().as_encoded_bytes()));
    key.add_all(&version.flags).add_all(&version.defines).add_all(&version.libs);
    key.add_all(&version.scope.include).add_all(&version.scope.exclude).finish()
}

/// Covers a project's command and `sources`. The files that its versions share are read once.
pub(super) fn project_key(project: &Project, sources: &FileTree) -> Key {
    let original = project.digest.get_or_init(|| {
        entries_key(project.original.entries().map(|(path, entry)| (path, Some(entry)))).0
    });
    let mut key = KeyBuilder::new("project");
    key.add(original).add(entries_key(project.changes(sources))).add(&project.command);
    key.add_all(project.programs.iter().map(|path| path.as_os_str().as_encoded_bytes())).finish()
}

fn entries_key<'a>(entries: impl Iterator<Item = (&'a Path, Option<&'a Entry>)>) -> Key {
    let mut key = KeyBuilder::new("entries");
    for (path, entry) in entries {
        key.add(path.as_os_str().as_encoded_bytes());
        match entry {
            None => key.add("gone"),
            Some(Entry::Folder) => key.add("folder"),
            Some(Entry::Link(target)) => key.add("link").add(target.as_os_str().as_encoded_bytes()),
            Some(Entry::File { bytes, executable }) => key.add([u8::from(*executable)]).add(bytes),
        };
    }
    key.finish()
}

/// Covers all that decides what a build of `version` does.
pub(crate) fn key(toolchain: &Toolchain, version: &Version) -> Key {
    let mut key = KeyBuilder::new("build");
    key.add(toolchain.identity()).add_all(runtime::SOURCES.map(|(_, text)| text));
    key.add_all([
        runtime::FLAGS,
        runtime::COMMON_NAMES,
        COMPILE_FLAGS,
        COVERAGE_FLAG,
        LINK_FLAGS,
        WRAPS,
    ]);
    key.add(source_key(version));
    if version.project.is_some() {
        key.add_all(project::DEFINITION);
    }
    // Flags such as -I/opt/include bring in files from outside the subject.
    let outside = version.flags.iter().chain(&version.libs).filter_map(|flag| {
        let path = ["-I", "-L", "-isystem", "-include"]
            .iter()
            .find_map(|option| flag.strip_prefix(option));
        Some(path.unwrap_or(flag)).filter(|path| path.starts_with('/'))
    });
    for entry in outside.flat_map(|path| walkdir::WalkDir::new(path).sort_by_file_name()).flatten()
    {
        if let Some(stamp) = stamp(entry.path()) {
            key.add(format!("{:?} {stamp}", entry.path()));
        }
    }
    key.finish()
}

/// A file's size and date, if it exists.
pub(super) fn stamp(path: &Path) -> Option<String> {
    fs::metadata(path).ok().map(|file| format!("{} {:?}", file.len(), file.modified().ok()))
}
