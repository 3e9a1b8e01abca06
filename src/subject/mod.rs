//! A program under study, as plain data: versions, tests, and how runs are compared.

pub(crate) mod archive;
mod choices;
pub(crate) mod glob;
pub(crate) mod manifest;
mod patch;
pub(crate) mod plan;
pub(crate) mod project;
mod scope;
#[cfg(test)]
pub(crate) mod scratch;
pub(crate) mod sources;
mod tree;
pub(crate) mod volume;
pub(crate) mod words;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::iter;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bstr::BString;
pub use choices::{Choices, Golden};
pub use project::Project;
pub use scope::Scope;
pub use tree::{Entry, FileTree, Misplaced};
pub use words::quote;

use crate::csource::{self, Edit};
use crate::spectra::{Group, Location, TestId, Verdict};
use crate::{Error, Result};

/// The name of the version that is right by definition.
pub const GOLDEN: &str = "golden";

/// An input that is a link to this path leads to the built program.
pub const PROGRAM_PATH: &str = "/faultlab/program";

/// A golden program, its faulty versions and their tests. It holds its files in memory, so
/// nothing that is done with it can change the originals.
#[derive(Clone, Debug)]
pub struct Subject {
    /// Its name in results.
    pub name: String,
    /// Such as `v2`, for one release of an object that has several. Its versions' names then start
    /// with `v2/`.
    pub release: Option<String>,
    /// Each program's `argv[0]`. Only a project has more than one.
    pub programs: Vec<String>,
    /// Where it was read from, for messages.
    pub origin: PathBuf,
    /// Where all but its faulty versions were read from, if that is elsewhere.
    pub base: Option<PathBuf>,
    /// The files and folders that it was read from, which no output may replace.
    pub read_from: Vec<PathBuf>,
    /// Where its results count.
    pub group: Group,
    /// The version that is right by definition, named `golden`.
    pub golden: Version,
    /// Another candidate for the golden version, such as SIR's `versions.orig`. It is run only to
    /// report where the two differ.
    pub other_golden: Option<Version>,
    /// The faulty versions.
    pub versions: Vec<Version>,
    /// The file of the object that its plan was read from, where there was a choice.
    pub pool: Option<String>,
    /// The plan.
    pub tests: Vec<Test>,
    /// The private folder in which each test starts.
    pub inputs: FileTree,
    /// The tests' working directory inside that folder; empty for its top.
    pub workdir: PathBuf,
    /// Variables added to the fixed environment.
    pub env: BTreeMap<String, String>,
    /// What decides a verdict.
    pub compare: Comparison,
    /// What a run may use.
    pub limits: Limits,
    /// The results that its authors shipped with it.
    pub reference: Option<Arc<dyn Reference>>,
}

impl Subject {
    /// Its name and its release, such as `grep/v2`, which tell it from every other subject.
    pub fn label(&self) -> String {
        match &self.release {
            Some(release) => format!("{}/{release}", self.name),
            None => self.name.clone(),
        }
    }

    /// The version of this name, which may be `golden` and may leave out the release.
    pub fn version(&self, name: &str) -> Result<&Version> {
        let all = || iter::once(&self.golden).chain(&self.versions);
        let full = self.release.as_ref().map(|release| format!("{release}/{name}"));
        let is_named = |it: &&Version| it.name == name || Some(&it.name) == full.as_ref();
        all().find(is_named).ok_or_else(|| {
            let names: Vec<_> = all().map(|version| version.name.as_str()).collect();
            Error::unmet(
                format!("{} has no version `{name}`", self.label()),
                format!("name one of {}", names.join(", ")),
            )
        })
    }

    /// The error for one of its tests that cannot start.
    pub(crate) fn cannot_run(&self, test: &Test, problem: impl ToString, cure: &str) -> Error {
        Error::CannotRun {
            subject: self.origin.clone(),
            test: self.tests.iter().position(|it| it == test).map_or(0, |index| index + 1),
            problem: problem.to_string(),
            cure: cure.into(),
        }
    }

    /// The error for one of its versions that does not build.
    pub(crate) fn cannot_build(
        &self,
        problem: impl Into<String>,
        cure: impl Into<String>,
    ) -> Error {
        Error::Build { subject: self.origin.clone(), problem: problem.into(), cure: cure.into() }
    }

    /// The verdicts that came with the subject, if any did.
    pub fn fault_matrix(&self) -> Result<Option<FaultMatrix>> {
        self.reference.as_ref().map_or(Ok(None), |shipped| shipped.fault_matrix(&self.tests))
    }

    /// The suites of a kind (`bigcov`, `cov`, `stmt` or `rand-covsize`) that came with the
    /// subject, if any did. They are as shipped: a suite may repeat a test, or be empty.
    pub fn suites(&self, kind: &str) -> Result<Option<Vec<Vec<TestId>>>> {
        self.reference.as_ref().map_or(Ok(None), |shipped| shipped.suites(kind, &self.tests))
    }
}

/// For each version's name, a verdict for each test of the plan.
pub type FaultMatrix = BTreeMap<String, Vec<Verdict>>;

/// Results shipped with a subject. Few commands need them, so they are parsed on demand.
pub trait Reference: Debug + Send + Sync {
    /// The shipped verdicts on the tests of `plan`.
    fn fault_matrix(&self, plan: &[Test]) -> Result<Option<FaultMatrix>>;

    /// The shipped suites of one kind, in numeric order, as tests of `plan`.
    fn suites(&self, kind: &str, plan: &[Test]) -> Result<Option<Vec<Vec<TestId>>>>;
}

/// One variant of the program.
#[derive(Clone, Debug)]
pub struct Version {
    /// `golden`, `v1`, ...
    pub name: String,
    /// Its source folder: C files and what they include, or the whole of a project.
    pub sources: FileTree,
    /// The files of `sources` that are compiled. None for a project, whose command decides.
    pub units: Vec<PathBuf>,
    /// Compiler flags; the compiler runs in the source folder.
    pub flags: Vec<String>,
    /// Macros defined for this version alone, as `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// Linker flags.
    pub libs: Vec<String>,
    /// How it is built, if it has a command of its own.
    pub project: Option<Arc<Project>>,
    /// The files whose coverage counts.
    pub scope: Scope,
    /// The user's word on where the fault is, which replaces the derived lines.
    pub faulty_lines: Option<Vec<Location>>,
}

impl Version {
    /// Its sources as text.
    pub(crate) fn program(&self) -> csource::Program<'_> {
        let files = self.sources.files().filter_map(|(path, bytes)| Some((path.to_str()?, bytes)));
        csource::Program { files: files.collect(), defines: &self.defines }
    }

    /// Itself with one change, unless its sources have no such place.
    pub(crate) fn edited(&self, edit: &Edit) -> Option<Self> {
        let (mut edited, path) =
            (self.clone(), &self.sources.resolve(edit.location.file.as_ref())?);
        let content = Entry::plain_file(edit.apply(self.sources.file(path)?)?);
        edited.sources.insert(path, content).ok()?;
        Some(edited)
    }
}

/// One run of the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// Its line in the plan, as written.
    pub text: BString,
    /// Which of [`Subject::programs`] it runs.
    pub program: usize,
    /// The arguments after `argv[0]`.
    pub args: Vec<BString>,
    /// What it reads on standard input.
    pub stdin: Stdin,
    /// Text for `sh -c` that runs in the program's place, for a test that needs a shell. It finds
    /// the programs on `PATH`, and `$1` is the top of its private folder.
    pub script: Option<BString>,
    /// Files that are compared for this test alone, relative to its working directory.
    pub files: Vec<PathBuf>,
}

impl Test {
    /// Whether it is a line of a user's plan that runs under a shell.
    pub(crate) fn is_shell_command(&self) -> bool {
        self.script.is_some() && plan::shell_command(&self.text).is_some()
    }
}

/// A test's standard input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stdin {
    /// These bytes; none, unless the plan gives some.
    Text(BString),
    /// A regular file of [`Subject::inputs`], by its path from the top; or `/dev/null`.
    File(PathBuf),
}

/// The outputs that must equal the golden version's. Death by a signal or a limit always counts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    /// Standard output.
    pub stdout: bool,
    /// Standard error.
    pub stderr: bool,
    /// Whether standard error goes into standard output, as with `2>&1`.
    pub merged: bool,
    /// The exit code.
    pub exit_code: bool,
    /// Files that a run leaves, relative to its working directory.
    pub files: Vec<PathBuf>,
}

/// What one run may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Time by the clock.
    pub timeout: Duration,
    /// Bytes in any one output or file.
    pub output_bytes: u64,
    /// Bytes of address space.
    pub memory_bytes: u64,
    /// Whether it may use the machine's network, and not just a loopback device of its own.
    pub has_network: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            output_bytes: 32 << 20,
            memory_bytes: 1 << 30,
            has_network: false,
        }
    }
}
