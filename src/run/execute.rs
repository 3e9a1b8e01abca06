//! Starting a test as a shell would: a new process, with new streams, in new namespaces.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use rustix::process::Resource;

use super::Bench;
use super::complaint::SHELL_NAME;
use super::streams::Streams;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::sandbox::{Exit, Launch, Log, Outcome, TimeLimits, can_trace};
use crate::spectra::Ending;
use crate::subject::{Stdin, Test};

const FIXED_ENVIRONMENT: [(&str, &str); 4] = [
    ("HOME", "/nonexistent"),
    ("LC_ALL", "C"),
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("TZ", "UTC"),
];

/// One attempt at a test's run.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub test: &'a Test,
    pub time: TimeLimits,
    /// The ways of starting it that are still open, fastest first.
    pub may_reside: bool,
    pub may_fork: bool,
    pub uses_pipes: bool,
    pub is_traced: bool,
}

/// What came of it.
pub(super) struct Attempt {
    pub ending: Result<Ending, Retry>,
    pub cpu_micros: u32,
    /// The clock ended it, and it did not have the processor all that time.
    pub is_late: bool,
    pub was_executed: bool,
    pub streams: Rc<Streams>,
    pub log: Log,
}

/// Why an attempt counts for nothing: the test needs to be started in this way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Retry {
    Fork,
    Exec,
    Pipes,
    Untraced,
}

pub(super) fn ending_of(status: ExitStatus) -> Ending {
    match status.code() {
        Some(code) => Ending::Exit(code as u8),
        None => Ending::by_signal(status.signal().unwrap_or(0)),
    }
}

/// The launch of a program with its `argv[0]`, in the world that every test sees.
pub(super) fn launch(bench: &Bench<'_>, workspace: &Workspace, program: usize) -> Launch {
    let subject = bench.subject;
    let mut env: BTreeMap<&str, OsString> =
        FIXED_ENVIRONMENT.into_iter().map(|(name, value)| (name, value.into())).collect();
    env.insert("TMPDIR", workspace.jail.view().into());
    env.extend(subject.env.iter().map(|(name, value)| (name.as_str(), value.into())));
    let mut path = workspace.seen_kit.join("bin").into_os_string();
    path.extend([":".as_ref(), env["PATH"].as_os_str()]);
    env.extend([("PATH", path), ("GCOV_PREFIX", workspace.seen_kit.join("data").into())]);

    let mut limits = vec![
        (Resource::Fsize, subject.limits.output_bytes),
        (Resource::As, subject.limits.memory_bytes),
        // Unlike 0, this also keeps the kernel from starting a crash reporter.
        (Resource::Core, 1),
        (Resource::Nofile, 1024),
        (Resource::Stack, 8 << 20),
    ];
    // Outside a namespace this would count all of the user's processes.
    limits.extend(bench.confinement.has_namespaces().then_some((Resource::Nproc, 256)));
    Launch {
        executable: workspace.seen_program(program),
        arguments: vec![subject.programs[program].clone().into()],
        env: env.into_iter().map(|(name, value)| (name.into(), value)).collect(),
        workdir: workspace.seen_inputs.join(&subject.workdir),
        limits,
        has_fixed_addresses: true,
        jail: Some(workspace.jail.clone()),
        is_traced: can_trace(),
        ..Launch::default()
    }
}

/// Makes the attempt. `adjust` has the last word on its launch.
pub(super) fn execute(
    bench: &Bench<'_>,
    workspace: &Workspace,
    request: Request<'_>,
    adjust: impl FnOnce(&mut Launch),
) -> Result<Attempt> {
    let (subject, test) = (bench.subject, request.test);
    let mut launch = launch(bench, workspace, test.program);
    let word = |bytes: &[u8]| OsStr::from_bytes(bytes).to_owned();
    match &test.script {
        Some(script) => {
            let Launch { executable, arguments, .. } = Launch::shell(script);
            (launch.executable, launch.arguments) = (executable, arguments);
            launch.arguments.extend([SHELL_NAME.into(), workspace.seen_inputs.clone().into()]);
        }
        None => launch.arguments.extend(test.args.iter().map(|argument| word(argument))),
    }
    launch.time = Some(request.time);
    launch.is_traced &= request.is_traced;
    launch.gives_way_to_tracers = true;
    // Without a tracer, we would not see a test open its own output again.
    let uses_pipes = request.uses_pipes || !launch.is_traced;
    launch.piped_bytes = uses_pipes.then_some(subject.limits.output_bytes);
    launch.refuses_reopened_streams = !uses_pipes;
    adjust(&mut launch);

    let log = Mutex::default();
    let mut run = || -> io::Result<_> {
        let streams = Streams::new(&subject.compare)?;
        launch.files = streams.numbered(match &test.stdin {
            Stdin::Text(text) => streams.set_text(text).map(|()| None)?,
            Stdin::File(path) => Some(File::open(workspace.inputs_folder().join(path))?),
        })?;
        Ok((launch.try_run(&log, bench.stop)?, streams))
    };
    let (exit, streams) = run().map_err(|cause| Error::harness("cannot run a test", cause))?;
    let Exit { outcome, cpu } =
        exit.map_err(|cause| refusal(bench, test, &launch.executable, &cause))?;
    let ending = match outcome {
        Outcome::Ended(status) => Ok(ending_of(status)),
        Outcome::OutOfCpu | Outcome::OutOfTime => Ok(Ending::Timeout),
        Outcome::Flooded => Ok(Ending::Flood),
        Outcome::NeedsPipes => Err(Retry::Pipes),
        Outcome::NeedsNoTracer => Err(Retry::Untraced),
        Outcome::Stopped => return Err(Error::Interrupted),
    };
    Ok(Attempt {
        ending,
        cpu_micros: cpu.as_micros().min(u32::MAX.into()) as u32,
        is_late: outcome == Outcome::OutOfTime,
        was_executed: true,
        streams: streams.into(),
        log: log.into_inner().unwrap_or_else(PoisonError::into_inner),
    })
}

/// The error for a test that the system will not execute.
fn refusal(bench: &Bench<'_>, test: &Test, executable: &Path, cause: &io::Error) -> Error {
    let cure = match cause.kind() {
        io::ErrorKind::ArgumentListTooLong => "put the data in an input file",
        io::ErrorKind::OutOfMemory => "raise memory_limit_mb under [tests]",
        // The test is not to blame.
        _ => return Error::harness(format!("cannot execute {}", executable.display()), cause),
    };
    bench.subject.cannot_run(test, cause, cure)
}
