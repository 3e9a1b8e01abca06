//! Our end of the server in `build/runtime/serve.c`.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, sockopt};

use super::Bench;
use super::execute::{Attempt, Request, Retry, ending_of, launch};
use super::streams::Streams;
use super::trace::Trace;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::sandbox::{DEVICES, Log, memory_file};
use crate::spectra::Ending;
use crate::subject::{Stdin, Test};

// These are fixed by the runtime.
const SHARED_FD: i32 = 60;
const CONTROL_FD: i32 = 61;
const REQUEST_BYTES: usize = 128 << 10;
const OUT_OF_CPU: i32 = 1;
const OUT_OF_TIME: i32 = 2;
const NEEDS_FORK: i32 = 3;
const NEEDS_EXEC: i32 = 4;

/// How often a wait for a slow test looks whether the user has asked to stop.
const STOP_LATENCY: Duration = Duration::from_millis(100);
/// How long past a test's own limit we wait for a server that has been stopped from outside.
const PATIENCE: Duration = Duration::from_secs(60);

/// A process of one of the subject's programs that starts its tests. Dropping it ends it and any test.
pub(super) struct Server {
    control: OwnedFd,
    shared: File,
    streams: Rc<Streams>,
    log: Arc<Mutex<Log>>,
    /// Ends the launch.
    is_dismissed: Arc<AtomicBool>,
    /// Waits for it.
    launcher: Option<JoinHandle<()>>,
    message: Vec<u8>,
}

/// Whether a request for `test` is small enough for a server.
pub(super) fn takes(test: &Test) -> bool {
    // The stack has a pointer to each argument, and the rest is for paths.
    let bytes = test.args.iter().map(|argument| argument.len() + 1 + size_of::<usize>());
    test.script.is_none() && bytes.sum::<usize>() < REQUEST_BYTES - (16 << 10)
}

impl Server {
    /// Also gives the log of its start. None if the program cannot serve, as when some of its code
    /// runs before its constructors; `exec` then shows what is wrong, if anything is.
    pub fn start(
        bench: &Bench<'_>,
        workspace: &Workspace,
        program: usize,
        trace: &Trace,
    ) -> Result<Option<(Self, Log)>> {
        let server = Self::spawn(bench, workspace, program, trace);
        let mut server =
            server.map_err(|cause| Error::harness("cannot start a test server", cause))?;
        let is_ready = server.receive(Duration::ZERO, bench.stop)?.is_some();
        let log = server.take_log();
        Ok(is_ready.then_some((server, log)))
    }

    fn spawn(
        bench: &Bench<'_>,
        workspace: &Workspace,
        program: usize,
        trace: &Trace,
    ) -> io::Result<Self> {
        let (control, theirs) = net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        sockopt::set_socket_timeout(&control, sockopt::Timeout::Recv, Some(STOP_LATENCY))?;
        let (shared, streams) = (memory_file()?, Streams::new(&bench.subject.compare)?);
        trace.write_to(&shared)?;

        let mut launch = launch(bench, workspace, program);
        launch.files = vec![(shared.try_clone()?, SHARED_FD), (theirs.into(), CONTROL_FD)];
        launch.files.extend(streams.numbered(None)?);
        let role = if launch.is_traced { "traced" } else { "untraced" };
        launch.env.push(("FAULTLAB_SERVER".into(), role.into()));
        launch.is_pinned = true;
        let (log, is_dismissed) = (Arc::<Mutex<Log>>::default(), Arc::<AtomicBool>::default());
        let (its_log, its_stop) = (log.clone(), is_dismissed.clone());
        // However it ends, dropping the launch closes the socket's other end, which tells us.
        let launcher =
            Some(thread::Builder::new().spawn(move || _ = launch.run(&its_log, &its_stop))?);
        Ok(Self {
            control,
            shared,
            streams: streams.into(),
            log,
            is_dismissed,
            launcher,
            message: Vec::new(),
        })
    }

    /// Makes the attempt, starting from `trace` and leaving the run's own in it.
    pub fn run(
        &mut self,
        bench: &Bench<'_>,
        workspace: &Workspace,
        request: Request<'_>,
        trace: &mut Trace,
    ) -> Result<Attempt> {
        let lost =
            |cause: io::Error| Error::harness("lost the process that starts the tests", cause);
        self.send(bench, workspace, request, trace).map_err(lost)?;
        let reply = self.receive(request.time.wall, bench.stop)?;
        let [status, outcome, cpu_micros, was_resident] =
            reply.ok_or_else(|| lost(io::Error::other("it has died, or does not answer")))?;
        trace.read_from(&self.shared).map_err(lost)?;
        if was_resident == 0 {
            self.streams.reset_status().map_err(lost)?;
        }
        // The reply tells how the test's one process ended, and the tracer may note that only later.
        let log = Log { killed_programs: 0, ..self.take_log() };
        let ending = match outcome {
            _ if log.accesses.iter().any(|it| tells_of_server(&it.path, workspace)) => {
                Err(Retry::Exec)
            }
            NEEDS_FORK => Err(Retry::Fork),
            NEEDS_EXEC => Err(Retry::Exec),
            OUT_OF_CPU | OUT_OF_TIME => Ok(Ending::Timeout),
            _ => Ok(ending_of(ExitStatus::from_raw(status))),
        };
        Ok(Attempt {
            ending,
            cpu_micros: cpu_micros as u32,
            is_late: outcome == OUT_OF_TIME,
            was_executed: false,
            streams: self.streams.clone(),
            log,
        })
    }

    fn send(
        &mut self,
        bench: &Bench<'_>,
        workspace: &Workspace,
        Request { test, time, may_reside, .. }: Request<'_>,
        trace: &Trace,
    ) -> io::Result<()> {
        let millis = |limit: Duration| limit.as_millis().clamp(1, i32::MAX as u128) as u32;
        let header =
            [millis(time.cpu), millis(time.wall), test.args.len() as u32 + 1, may_reside.into()];
        self.message.clear();
        self.message.extend(header.iter().flat_map(|word| word.to_ne_bytes()));
        match &test.stdin {
            Stdin::Text(text) => self.streams.set_text(text)?,
            Stdin::File(path) => {
                self.message.extend(workspace.seen_inputs.join(path).as_os_str().as_bytes())
            }
        }
        let name = bench.subject.programs[test.program].as_bytes();
        for argument in [name].into_iter().chain(test.args.iter().map(|it| it.as_slice())) {
            self.message.push(0);
            self.message.extend_from_slice(argument);
        }
        self.message.push(0);
        self.streams.empty_outputs()?;
        trace.write_to(&self.shared)?;
        Ok(net::send(&self.control, &self.message, SendFlags::NOSIGNAL).map(drop)?)
    }

    /// None if the server has gone or is stuck.
    fn receive(&mut self, wall_limit: Duration, stop: &AtomicBool) -> Result<Option<[i32; 4]>> {
        let (mut reply, started) = ([0; 16], Instant::now());
        while !stop.load(Ordering::Relaxed) {
            match net::recv(&self.control, &mut reply, RecvFlags::empty()) {
                Ok((16, _)) => {
                    let word = |index| i32::from_ne_bytes(reply.as_chunks().0[index]);
                    return Ok(Some(std::array::from_fn(word)));
                }
                Err(Errno::AGAIN | Errno::INTR) if started.elapsed() < wall_limit + PATIENCE => {}
                _ => return Ok(None),
            }
        }
        Err(Error::Interrupted)
    }

    fn take_log(&self) -> Log {
        std::mem::take(&mut self.log.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Whether a test that names `path` could find there what it would not after `exec`, or leave
/// something for the next test: its command line in `/proc`, say, or a file in `/dev/shm`.
fn tells_of_server(path: &Path, workspace: &Workspace) -> bool {
    let is_special = |path: &Path| {
        ["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder))
            && !DEVICES.iter().any(|device| path == Path::new(device))
    };
    let is_outside = !path.starts_with(workspace.jail.view());
    (is_outside && (is_special(path) || path.canonicalize().is_ok_and(|real| is_special(&real))))
        || path.starts_with(&workspace.seen_kit)
}

impl Drop for Server {
    fn drop(&mut self) {
        // On seeing the socket close, the server exits at once. The flag is for one that is stuck.
        self.is_dismissed.store(true, Ordering::Relaxed);
        let _ = net::shutdown(&self.control, net::Shutdown::Both);
        let _ = self.launcher.take().map(JoinHandle::join);
    }
}
