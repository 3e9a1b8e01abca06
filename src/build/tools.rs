//! Running the compiler and its tools.

use std::env;
use std::ffi::OsString;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::Output;
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;

use super::Builder;
use super::names::HERE;
use super::toolchain::NO_CACHE;
use crate::dependencies::{Dependencies, OwnFolders};
use crate::error::{Error, IoContext, Result};
use crate::sandbox::{Launch, Outcome, can_trace, memory_file};
use crate::scratch::full_disk;

/// For untranslated messages and a fixed `__DATE__`.
const VARIABLES: [(&str, &str); 3] =
    [("LC_ALL", "C"), ("SOURCE_DATE_EPOCH", "1000000000"), NO_CACHE];

/// GCC writes its folder's name into the program. A scratch folder's would differ on each build, and
/// with it whatever a stray read finds.
const FOLDER_NAME: (&str, &str) = ("PWD", HERE);

/// Runs a tool whose reading decides no result.
pub(super) fn run_tool(
    tool: &Path,
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
    folder: Option<&Path>,
) -> Result<Output> {
    let mut command = duct::cmd(tool, arguments).stdin_null().stdout_capture().stderr_capture();
    for (name, value) in VARIABLES.into_iter().chain(folder.map(|_| FOLDER_NAME)) {
        command = command.env(name, value);
    }
    let command = folder.map_or(command.clone(), |folder| command.dir(folder));
    unless_machine_failed(tool, command.unchecked().run().cannot("run", tool)?)
}

impl Builder<'_> {
    /// Compiles or links in `folder`, and adds what that reads outside the subject to `dependencies`.
    /// Both of its outputs count as standard error.
    pub(super) fn run_gcc(
        &self,
        arguments: impl IntoIterator<Item = OsString>,
        folder: &Path,
        dependencies: &Mutex<Dependencies>,
    ) -> Result<Output> {
        let (gcc, log) = (self.toolchain.gcc(), Mutex::default());
        let mut own = Vec::from_iter(
            VARIABLES.into_iter().chain([FOLDER_NAME]).map(|(name, it)| (name.into(), it.into())),
        );
        own.push(("TMPDIR".into(), self.folder.path().into()));
        let inherited = env::vars_os().filter(|(name, _)| !own.iter().any(|(own, _)| own == name));
        let run = || -> io::Result<_> {
            let (mut said, mut stderr) = (memory_file()?, Vec::new());
            let launch = Launch {
                executable: gcc.into(),
                arguments: [gcc.into()].into_iter().chain(arguments).collect(),
                env: inherited.chain(own.clone()).collect(),
                workdir: folder.into(),
                files: vec![(memory_file()?, 0), (said.try_clone()?, 1), (said.try_clone()?, 2)],
                is_traced: can_trace(),
                ..Launch::default()
            };
            let exit = launch.run(&log, self.stop)?;
            said.rewind()
                .and_then(|()| said.read_to_end(&mut stderr))
                .map(|_| (exit.outcome, stderr))
        };
        let failed = |cause| Error::harness(format!("cannot run {}", gcc.display()), cause);
        let (Outcome::Ended(status), stderr) = run().map_err(failed)? else {
            return Err(Error::Interrupted);
        };

        let log = log.into_inner().unwrap_or_else(PoisonError::into_inner);
        let read = OwnFolders { scratch: self.scratch, confinement: None, inputs: None }
            .dependencies(&log);
        dependencies.lock().unwrap_or_else(PoisonError::into_inner).extend(read);
        unless_machine_failed(gcc, Output { status, stdout: Vec::new(), stderr })
    }
}

/// These failures are the machine's, and must not count against the program that is built.
fn unless_machine_failed(tool: &Path, output: Output) -> Result<Output> {
    if output.status.code().is_none() {
        return Err(Error::harness(tool.display(), "it was killed"));
    }
    if !output.status.success() {
        check_machine(&output.stderr)?;
    }
    Ok(output)
}

/// Fails if the messages of a build that has failed put the blame on the machine.
pub(super) fn check_machine(messages: &[u8]) -> Result<()> {
    let ends_with =
        |line: &[u8], words: &str| line.trim_end_with(|it| it == '\'').ends_with_str(words);
    let says =
        |all: &[&str]| messages.lines().find(|line| all.iter().any(|it| ends_with(line, it)));
    if says(&["No space left on device", "Disk quota exceeded"]).is_some() {
        return Err(full_disk(&env::temp_dir()));
    }
    let was_killed = |line: &&[u8]| {
        ["Killed signal terminated", "terminated with signal 9", "out of memory allocating"]
            .iter()
            .any(|it| line.contains_str(it))
    };
    match says(&["Cannot allocate memory", "Resource temporarily unavailable"])
        .or(messages.lines().find(was_killed))
    {
        Some(line) => Err(Error::harness("the machine has failed a build", line.as_bstr())),
        None => Ok(()),
    }
}
