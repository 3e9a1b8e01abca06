//! Running a built version's tests, with either engine.

mod confinement;
mod cores;
mod coverage;
mod launch;
mod load;
mod namespaces;
mod reader;
mod server;
mod session;
mod shell;
mod trace;
mod workspace;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use bstr::ByteSlice;
pub use confinement::Confinement;
use coverage::Layout;
pub(crate) use coverage::Rows;
pub(crate) use server::Start;
pub(crate) use session::{Session, Words};
pub(crate) use shell::ConfinedShell;
pub(crate) use workspace::Restored;
use workspace::Workspace;

use crate::build::{Program, Toolchain};
use crate::error::{IoContext, Result};
use crate::gcov::{CodeMap, Flow};
use crate::named::named_enum;
use crate::scratch::Scratch;
use crate::spectra::{Element, Observation, PerLevel, Quality};
use crate::subject::Subject;

/// These can change a server's memory in ways that leave its size as it was, so that it would not
/// notice: grep maps its input over its own heap.
const REMAPPING_CALLS: &str = "mmap mmap64 munmap mremap mprotect madvise shmat syscall";

named_enum! {
    /// How tests are started and their coverage is read. Both give the same results.
    pub enum Engine as "engine" {
        /// Start each test from a waiting process, and solve the flow graphs ourselves.
        Fast = "fast",
        /// Start the program afresh for each test, run the real gcov, and parse its text.
        Gcov = "gcov",
    }
}

/// What all runs of one subject share.
pub(crate) struct Bench<'a> {
    subject: &'a Subject,
    toolchain: &'a Toolchain,
    confinement: Confinement,
    /// Whether every test gets a fork.
    forks: bool,
    scratch: &'a Scratch,
    stop: &'a AtomicBool,
    /// Whether a test has spent a second or more without the processor, and still ended by itself.
    has_waited: AtomicBool,
    /// The inputs' files, which a tree finds far more slowly.
    files: HashMap<&'a OsStr, &'a [u8]>,
    /// Copying the inputs is slow, so a worker leaves its copy for the next.
    idle: Mutex<Vec<Workspace>>,
    /// For each file that the subject compares, whether a run has left it.
    files_left: Vec<AtomicBool>,
}

impl<'a> Bench<'a> {
    pub fn new(
        subject: &'a Subject,
        toolchain: &'a Toolchain,
        confinement: Confinement,
        forks: bool,
        scratch: &'a Scratch,
        stop: &'a AtomicBool,
    ) -> Result<Self> {
        let first = Workspace::new(&subject.inputs, scratch.path())?;
        let files_left = subject.compare.files.iter().map(|_| AtomicBool::new(false)).collect();
        Ok(Self {
            subject,
            toolchain,
            confinement,
            forks,
            scratch,
            stop,
            has_waited: AtomicBool::new(false),
            files: subject.inputs.files().map(|(path, bytes)| (path.as_os_str(), bytes)).collect(),
            idle: Mutex::new(vec![first]),
            files_left,
        })
    }

    /// The compared files that no run has left so far.
    pub fn files_never_left(&self) -> impl Iterator<Item = &PathBuf> {
        let files = self.subject.compare.files.iter().zip(&self.files_left);
        files.filter(|(_, was_left)| !was_left.load(Ordering::Relaxed)).map(|(file, _)| file)
    }

    /// Whether a test has been seen to sleep or wait for long.
    pub fn has_waited(&self) -> bool {
        self.has_waited.load(Ordering::Relaxed)
    }

    fn take_workspace(&self) -> Result<Workspace> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
        idle.map_or_else(|| Workspace::new(&self.subject.inputs, self.scratch.path()), Ok)
    }

    fn leave_workspace(&self, workspace: Workspace) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).push(workspace);
    }
}

/// A built version, ready to run.
pub(crate) struct Runner<'a> {
    bench: &'a Bench<'a>,
    pub program: Program,
    layout: Layout,
    /// Whether the program may map or unmap memory itself.
    remaps: bool,
    /// For each executable; made for its first run that is cut short, if it allows that.
    code_maps: Vec<Mutex<Option<Option<CodeMap>>>>,
    /// What the real gcov lists, once it has read any run.
    gcov_elements: OnceLock<PerLevel<Vec<Element>>>,
}

/// One test's run.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub observation: Observation,
    pub cpu_micros: u32,
    pub quality: Quality,
    pub rows: Rows,
    /// The input files that it opened, if that is known.
    pub opened: Option<Vec<PathBuf>>,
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
    pub fn new(bench: &'a Bench<'a>, program: Program) -> Result<Self> {
        let mut remaps = false;
        for object in program.object_files() {
            let symbols = fs::read(&object).cannot("read", &object)?;
            remaps |=
                REMAPPING_CALLS.split(' ').any(|call| symbols.contains_str(format!("{call}\0")));
        }
        Ok(Self {
            bench,
            layout: Layout::survey(&program)?,
            program,
            remaps,
            gcov_elements: OnceLock::new(),
            code_maps: bench.subject.programs.iter().map(|_| Mutex::default()).collect(),
        })
    }

    /// Why only the gcov engine can read this program's coverage, if that is so.
    pub fn unreadable(&self) -> Option<&str> {
        self.layout.graphs.as_ref().err().map(String::as_str)
    }

    /// What the rows of `engine`'s runs refer to. gcov's text lacks the lines that a `#line`
    /// puts past the end of a file; otherwise the engines agree.
    pub fn elements(&self, engine: Engine) -> Result<PerLevel<Vec<Element>>> {
        Ok(coverage::as_written(match (engine, &self.layout.graphs) {
            (Engine::Fast, Ok(graphs)) => graphs.model.elements().clone(),
            _ => self.gcov_elements()?.clone(),
        }))
    }

    fn gcov_elements(&self) -> Result<&PerLevel<Vec<Element>>> {
        if self.gcov_elements.get().is_none() {
            self.ask_gcov(&[])?;
        }
        Ok(self.gcov_elements.wait())
    }

    /// The real gcov's reading of the counters in `memory`.
    fn ask_gcov(&self, memory: &[u8]) -> Result<(Rows, Flow)> {
        let (elements, rows, flow) =
            coverage::ask_gcov(self.bench.toolchain, &self.program, memory)?;
        self.gcov_elements.get_or_init(|| elements);
        Ok((rows, flow))
    }

    /// Fails if the disk is so full that runs cannot be trusted.
    pub fn check_room(&self) -> Result<()> {
        self.bench.scratch.check_room()
    }

    /// Starts a server for the calling thread.
    pub fn session(&self, start: Start) -> Result<Session<'_>> {
        let must_fork = start == Start::InPlace && (self.remaps || self.bench.forks);
        Session::new(self, if must_fork { Start::Forked } else { start })
    }
}
