//! Running a built version's tests, with either engine.
//!
//! A `session` runs tests one at a time in a `workspace`. It asks a `server` for each if that is
//! safe, and otherwise has `execute` start it. Coverage then comes from the `trace` that the fast
//! engine's runtime leaves, through a `reader`, or from a plain build's files, through `reference`.

mod complaint;
mod coverage;
mod execute;
mod load;
mod reader;
mod reference;
mod server;
mod session;
mod streams;
mod trace;
mod workspace;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

pub(crate) use coverage::{Rows, select};
use reader::Instrumented;
use reference::Reference;
use serde::{Deserialize, Serialize};
pub(crate) use session::{Session, Words};
pub(crate) use workspace::Restored;
use workspace::Workspace;

use crate::build::{PlainBuild, Program, Toolchain};
use crate::dependencies::Dependencies;
use crate::error::Result;
use crate::named::named_enum;
pub use crate::sandbox::{Confinement, can_trace};
use crate::scratch::Scratch;
use crate::spectra::{Element, Observation, PerLevel, Quality};
use crate::subject::Subject;

named_enum! {
    /// How tests are built, started and read. Both give the same results.
    pub enum Engine as "engine" {
        /// Take every shortcut that is safe for the subject, and check the results against `gcov`.
        Fast = "fast",
        /// The reference: a plain build, a new process for each test, and the real gcov.
        Gcov = "gcov",
    }
}

/// How far a subject's runs depart from the reference engine's. Each tier gives up one of the
/// shortcuts of the tier before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Tier {
    /// Our own link, with tests started by a server where that is safe.
    Fast,
    /// Our own link, with every test started by `exec`.
    Exec,
    /// The plain build, whose `.gcda` files we read ourselves.
    Plain,
    /// The plain build and the real gcov.
    Gcov,
}

impl Tier {
    /// Its name in provenance and in the manual.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Exec => "exec",
            Self::Plain => "plain",
            Self::Gcov => "gcov",
        }
    }
}

impl From<Engine> for Tier {
    fn from(engine: Engine) -> Self {
        match engine {
            Engine::Fast => Self::Fast,
            Engine::Gcov => Self::Gcov,
        }
    }
}

/// What all runs of one subject share.
pub(crate) struct Bench<'a> {
    pub subject: &'a Subject,
    pub toolchain: &'a Toolchain,
    pub confinement: Confinement,
    pub tier: Tier,
    /// Whether a server forks for every test.
    pub forks: bool,
    pub scratch: &'a Scratch,
    pub stop: &'a AtomicBool,
    pub state: BenchState,
}

#[derive(Default)]
pub(crate) struct BenchState {
    /// Whether a test has spent a second or more without the processor, and still ended by itself.
    has_waited: AtomicBool,
    /// Copying the inputs is slow, so a worker leaves its copy for the next.
    idle: Mutex<Vec<Workspace>>,
    /// Those of every build, and of the runs that are not handed over with their own.
    dependencies: Mutex<Dependencies>,
}

impl Drop for BenchState {
    /// Removing files waits for the disk, so the workspaces go at the same time.
    fn drop(&mut self) {
        let idle = self.idle.get_mut().unwrap_or_else(PoisonError::into_inner);
        std::thread::scope(|scope| {
            for workspace in idle.drain(..) {
                // If no thread can start, it is dropped here.
                let _ = std::thread::Builder::new().spawn_scoped(scope, || drop(workspace));
            }
        });
    }
}

impl Bench<'_> {
    /// Whether a test has been seen to sleep or wait for long.
    pub fn has_waited(&self) -> bool {
        self.state.has_waited.load(Ordering::Relaxed)
    }

    /// All that the builds and the runs for flags or words have read so far.
    pub fn dependencies(&self) -> Dependencies {
        self.state.dependencies.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn depend_on(&self, more: Dependencies) {
        if !more.is_empty() {
            self.state.dependencies.lock().unwrap_or_else(PoisonError::into_inner).extend(more);
        }
    }

    /// Makes a worker's copy of the inputs ahead of its first run.
    pub fn prepare(&self) -> Result<()> {
        self.take_workspace().map(|workspace| self.leave_workspace(workspace))
    }

    fn take_workspace(&self) -> Result<Workspace> {
        let idle = self.state.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.map_or_else(|| Workspace::new(self.subject, self.confinement, self.scratch.path()), Ok)
    }

    fn leave_workspace(&self, workspace: Workspace) {
        self.state.idle.lock().unwrap_or_else(PoisonError::into_inner).push(workspace);
    }
}

/// A built version, ready to run.
pub(crate) struct Runner<'a> {
    bench: &'a Bench<'a>,
    build: Build<'a>,
    /// What its build has read, and the loader when it started a server.
    dependencies: Mutex<Dependencies>,
}

enum Build<'a> {
    Instrumented(Instrumented),
    Plain(Reference<'a>),
}

/// One test's run.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub observation: Observation,
    pub cpu_micros: u32,
    pub quality: Quality,
    pub rows: Rows,
    pub dependencies: Dependencies,
    pub facts: Facts,
}

/// What else the store keeps of a run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Facts {
    /// What shows that its command or its program could not start, if anything does.
    pub complaint: Option<String>,
    /// Whether it was started by `exec`, and not by a server.
    pub was_executed: bool,
    /// The places in [`crate::subject::Comparison::files`] of those that it did not leave.
    pub files_not_left: Vec<u32>,
    /// The first that one of its scripts named in vain.
    pub missing_interpreter: Option<String>,
    /// Whether the reference engine differs on it, which undefined behaviour or chance explains.
    pub is_undefined: bool,
    /// Whether it fails on some runs of this version and passes on others.
    pub is_intermittent: bool,
}

/// One test's run, with all that it wrote to the outputs that are compared.
#[derive(Clone, Debug)]
pub struct Transcript {
    /// What decides its verdict.
    pub observation: Observation,
    pub(crate) cpu_micros: u32,
    /// The streams, then the files. Every run of one test has the same ones.
    pub outputs: Vec<Output>,
}

/// A stream or a file that is compared.
#[derive(Clone, Debug)]
pub struct Output {
    /// Such as `stdout`, or the file's path.
    pub name: String,
    /// `None` for a file that the run did not leave.
    pub bytes: Option<Vec<u8>>,
}

impl<'a> Runner<'a> {
    /// For a program of our own link.
    pub fn new(bench: &'a Bench<'a>, program: Program) -> Result<Self> {
        let dependencies = program.dependencies();
        Ok(Self::of(bench, Build::Instrumented(Instrumented::new(bench, program)?), dependencies))
    }

    /// For a plain build, whose coverage the real gcov reads if it `asks_gcov`.
    pub fn plain(bench: &'a Bench<'a>, build: PlainBuild<'a>, asks_gcov: bool) -> Result<Self> {
        let dependencies = build.dependencies.clone();
        Ok(Self::of(bench, Build::Plain(Reference::new(bench, build, asks_gcov)?), dependencies))
    }

    fn of(bench: &'a Bench<'a>, build: Build<'a>, dependencies: Dependencies) -> Self {
        bench.depend_on(dependencies.clone());
        Self { bench, build, dependencies: dependencies.into() }
    }

    /// That of our own link, unless this is a plain build.
    pub fn program(&self) -> Option<&Program> {
        match &self.build {
            Build::Instrumented(instrumented) => Some(&instrumented.program),
            Build::Plain(_) => None,
        }
    }

    /// Where an array that instrumented code has defined starts in the shared mapping, in bytes.
    pub fn array_offset(&self, name: &str) -> usize {
        let Build::Instrumented(it) = &self.build else {
            unreachable!("only our own link has arrays")
        };
        it.places.arrays[name]
    }

    pub fn plain_build(&self) -> Option<&PlainBuild<'a>> {
        match &self.build {
            Build::Instrumented(_) => None,
            Build::Plain(reference) => Some(&reference.build),
        }
    }

    /// What its source needed in order to build.
    pub fn dialect(&self) -> &crate::build::Dialect {
        match &self.build {
            Build::Instrumented(instrumented) => &instrumented.program.dialect,
            Build::Plain(reference) => &reference.build.dialect,
        }
    }

    /// Why only gcov can read this build's coverage, if that is so and gcov is not asked.
    pub fn unreadable(&self) -> Option<&str> {
        match &self.build {
            Build::Instrumented(it) => it.graphs.as_ref().err().map(String::as_str),
            Build::Plain(reference) => reference.unreadable.as_deref(),
        }
    }

    /// What the rows of its runs refer to. gcov's text lacks the lines that a `#line` puts past the
    /// end of a file; otherwise the engines agree.
    pub fn elements(&self) -> Result<PerLevel<Vec<Element>>> {
        Ok(coverage::as_written(match &self.build {
            Build::Instrumented(instrumented) => instrumented.graphs()?.model.elements().clone(),
            Build::Plain(reference) => reference.elements()?.clone(),
        }))
    }

    /// What all of its runs depend on.
    pub fn dependencies(&self) -> Dependencies {
        self.dependencies.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn depend_on(&self, more: Dependencies) {
        self.bench.depend_on(more.clone());
        self.dependencies.lock().unwrap_or_else(PoisonError::into_inner).extend(more);
    }

    /// The executable of each of the subject's programs, and the libraries that it has built.
    fn files(&self) -> (Vec<PathBuf>, &[(PathBuf, PathBuf)]) {
        let programs = 0..self.bench.subject.programs.len();
        match &self.build {
            Build::Instrumented(it) => {
                (programs.map(|index| it.program.executable(index)).collect(), &[])
            }
            Build::Plain(it) => (it.build.executables.clone(), &it.build.libraries),
        }
    }

    /// Fails if the disk is so full that runs cannot be trusted.
    pub fn check_room(&self) -> Result<()> {
        self.bench.scratch.check_room()
    }

    /// For the calling thread.
    pub fn session(&self) -> Result<Session<'_>> {
        Session::new(self)
    }
}
