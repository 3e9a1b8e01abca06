//! What a build compiles, and what it links from that.

use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use crate::subject::{FileTree, Subject, Version};

/// After these, processes or threads run at once.
const SPAWNERS: [&str; 3] = ["fork", "pthread_create", "thrd_create"];

/// One version's build.
#[derive(Clone)]
pub(super) struct Blueprint {
    /// The source folder.
    pub files: FileTree,
    /// In the order in which they are linked.
    pub units: Vec<Unit>,
    pub targets: Vec<Target>,
    /// The file name of each target.
    pub names: Vec<OsString>,
    /// Whether processes or threads may run at once, and lose each other's counts.
    pub is_concurrent: bool,
    /// Whether it repeats a project's command, whose paths may start with [`super::names::TOP`].
    pub is_recorded: bool,
    /// Whether it is for the reference engine, and so has only the flags that any build with coverage needs.
    pub is_plain: bool,
    /// Why its executables may behave otherwise than those that the command links.
    pub unlike_own_build: Option<String>,
}

/// A translation unit.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Unit {
    /// From the top of the source folder.
    pub source: OsString,
    /// Where the compiler runs, from the top and without links. The paths in the flags start there.
    pub folder: OsString,
    /// The source as the compiler is given it, which `__FILE__` repeats.
    pub spelling: OsString,
    pub language: Language,
    pub flags: Vec<String>,
}

/// Only C is covered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Language {
    C,
    CPlusPlus,
    Assembly,
}

/// An executable.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Target {
    /// Sorted.
    pub units: Vec<usize>,
    /// Linker flags that decide how the units' symbols meet.
    pub joining: Vec<String>,
    /// The link's other arguments, in their order. Their paths start at the top.
    pub libs: Vec<String>,
}

impl Unit {
    pub fn source(&self) -> &Path {
        Path::new(&self.source)
    }

    pub fn folder(&self) -> &Path {
        Path::new(&self.folder)
    }
}

impl Blueprint {
    /// That of a version which lists its units.
    pub fn listed(subject: &Subject, version: &Version) -> Self {
        let unit = |source: &Path| {
            let is_like_a_flag = matches!(source.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]);
            Unit {
                source: version.sources.resolve(source).unwrap_or(source.into()).into(),
                folder: OsString::new(),
                spelling: Path::new(if is_like_a_flag { "." } else { "" }).join(source).into(),
                language: Language::C,
                flags: vec!["-I.".into()],
            }
        };
        let units: Vec<_> = version.units.iter().map(|source| unit(source)).collect();
        let target = Target { units: (0..units.len()).collect(), ..Target::default() };
        let spawns = version.sources.files().any(|(_, text)| mentions_spawning(text));
        Self::new(subject, version.sources.clone(), units, vec![target], spawns)
    }

    /// The same listed units, for the reference engine.
    pub fn plain(self) -> Self {
        Self { is_plain: true, ..self }
    }

    /// `spawns` tells whether the programs may start processes or threads.
    pub fn new(
        subject: &Subject,
        files: FileTree,
        units: Vec<Unit>,
        targets: Vec<Target>,
        spawns: bool,
    ) -> Self {
        let name =
            |argv0: &String| Path::new(argv0).file_name().unwrap_or("program".as_ref()).into();
        let mut commands = subject.tests.iter().filter(|test| test.is_shell_command());
        let is_concurrent = spawns || commands.any(|test| test.text.find_byteset("|&").is_some());
        Self {
            files,
            units,
            targets,
            names: subject.programs.iter().map(name).collect(),
            is_concurrent,
            is_recorded: false,
            is_plain: false,
            unlike_own_build: None,
        }
    }
}

/// Whether a source or an executable names a function that starts a process or a thread.
pub(super) fn mentions_spawning(bytes: &[u8]) -> bool {
    SPAWNERS.iter().any(|call| bytes.contains_str(call))
}
