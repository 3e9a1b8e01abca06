//! The keys that cover all that decides a build.

use std::env;
use std::path::Path;

use super::Toolchain;
use crate::store::{Key, KeyBuilder};
use crate::subject::{Entry, FileTree, Project, Version};

/// Covers a version's sources and flags.
pub(crate) fn source_key(version: &Version) -> Key {
    let mut key = KeyBuilder::new("sources");
    match &version.project {
        Some(project) => key.add(project_key(project, &version.sources)),
        None => key.add(entries_key(version.sources.entries().map(|(path, it)| (path, Some(it))))),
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

/// Covers files, folders and links. `None` stands for one that has been removed.
pub(crate) fn entries_key<'a>(entries: impl Iterator<Item = (&'a Path, Option<&'a Entry>)>) -> Key {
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

/// Covers all that is known beforehand to decide what a build of `version` does, our own code included.
pub(crate) fn key(toolchain: &Toolchain, version: &Version) -> Key {
    let mut key = tools_key(toolchain, version.project.as_deref());
    key.add(source_key(version)).finish()
}

/// The start of a key for what our code, the compiler and a `project`'s tools make.
pub(super) fn tools_key(toolchain: &Toolchain, project: Option<&Project>) -> KeyBuilder {
    let mut key = KeyBuilder::new("build");
    key.add(env!("SOURCE_DIGEST")).add(toolchain.identity());
    if let Some(project) = project {
        key.add(env::var_os("PATH").unwrap_or_default().as_encoded_bytes());
        key.add([u8::from(project.has_network)]);
        // The files' dates tell `make` what to generate again.
        key.add_all(project.generations.values().map(|it| it.to_le_bytes()));
    }
    key
}
