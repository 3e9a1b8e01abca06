//! Our end of the server in `build/runtime/serve.c`.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, sockopt};
use rustix::process::{Pid, Resource, Signal, WaitOptions};

use super::launch::Launch;
use super::trace::Trace;
use super::{Bench, Runner};
use crate::error::{Error, IoContext, Result};
use crate::spectra::Ending;

// These are fixed by the runtime.
const LANDLOCK_FD: i32 = 58;
const SHARED_FD: i32 = 60;
const CONTROL_FD: i32 = 61;
const REQUEST_BYTES: usize = 128 << 10;
const OUT_OF_CPU: i32 = 1;
const OUT_OF_TIME: i32 = 2;
const NEEDS_OWN_PROCESS: i32 = 3;

const FIXED_ENVIRONMENT: [(&str, &str); 5] = [
    // The kernel kills a process whose restartable-sequence area is overwritten, and a test may
    // be using the server's memory.
    ("GLIBC_TUNABLES", "glibc.pthread.rseq=0"),
    ("HOME", "/nonexistent"),
    ("LC_ALL", "C"),
    ("PATH", "/usr/local/bin:/usr/bin:/bin"),
    ("TZ", "UTC"),
];

/// How often a wait for a slow test looks whether the user has asked to stop.
pub(super) const STOP_LATENCY: Duration = Duration::from_millis(100);
/// How long past a test's own limit we wait for a server that has been stopped from outside.
const PATIENCE: Duration = Duration::from_secs(60);

/// One run to make.
pub(super) struct Request<'a> {
    pub folder: &'a Path,
    /// What to exec. With none, the server's child calls `main`.
    pub program: Option<&'a str>,
    pub argv: Vec<&'a [u8]>,
    pub stdin: &'a [u8],
    pub cpu_limit: Duration,
    pub wall_limit: Duration,
    /// Whether it may run in the process of an earlier test: see `build/runtime/resident.c`.
    pub may_reside: bool,
    /// Words of the shared mapping that do not start as 0, by their indices.
    pub preset: &'a [(usize, i64)],
}

/// How it went.
pub(super) struct Reply {
    pub ending: Ending,
    pub cpu_micros: u32,
    /// The clock ended it, and it did not have the processor all that time.
    pub is_late: bool,
    /// The run counts for nothing, as it did what a resident process may not.
    pub needs_own_process: bool,
    /// The test changed the server's memory beyond repair, and the next needs another server.
    pub is_spent: bool,
}

/// How a server starts tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// In its own memory, which it restores afterwards, if the program is small enough.
    InPlace,
    /// In a fork.
    Forked,
    /// In a fork, with the heap and libraries at random addresses, to show up tests that depend on them.
    Randomized,
}

/// A subject's process that starts each test. Dropping it ends it and any test.
pub(super) struct Server {
    pid: Pid,
    /// The index of the subject's program that it is.
    pub program: usize,
    executable: PathBuf,
    /// The subject's, for messages.
    origin: PathBuf,
    control: OwnedFd,
    shared: File,
    trace: Trace,
    stdin_writer: File,
    stdin: File,
    /// Standard output and, unless it is merged into that, standard error; and whether each is compared.
    streams: Vec<(File, bool)>,
    is_stuck: bool,
}

pub(super) fn memory_file() -> io::Result<File> {
    Ok(memfd_create("faultlab", MemfdFlags::CLOEXEC)?.into())
}

/// The fixed variables, the subject's own, and what makes the program a server.
fn environment(bench: &Bench<'_>, folder: &Path, start: Start) -> io::Result<Vec<CString>> {
    let mut env = BTreeMap::from(FIXED_ENVIRONMENT.map(|(name, value)| (name, value.as_bytes())));
    env.insert("TMPDIR", bench.confinement.view(folder).as_os_str().as_bytes());
    env.extend(bench.subject.env.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
    env.insert("FAULTLAB_ROLE", if start == Start::InPlace { b"lend" } else { b"fork" });
    env.iter()
        .map(|(name, value)| Ok(CString::new([name.as_bytes(), b"=", value].concat())?))
        .collect()
}

impl Server {
    /// Its tests are confined to `folder`.
    pub fn start(runner: &Runner<'_>, program: usize, folder: &Path, start: Start) -> Result<Self> {
        Self::launch(runner, program, folder, start)
            .cannot("start", runner.program.executable(program))
    }

    fn launch(
        runner: &Runner<'_>,
        program: usize,
        folder: &Path,
        start: Start,
    ) -> io::Result<Self> {
        let Bench { subject, confinement, .. } = runner.bench;
        let (control, theirs) = net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        sockopt::set_socket_timeout(&control, sockopt::Timeout::Recv, Some(STOP_LATENCY))?;
        let (shared, stdin_writer) = (memory_file()?, memory_file()?);
        let trace = Trace::new(runner.layout.counters_end);
        shared.write_all_at(trace.bytes(), 0)?;
        let stdin = File::open(format!("/proc/self/fd/{}", stdin_writer.as_raw_fd()))?;
        let mut streams = vec![(memory_file()?, subject.compare.stdout)];
        if !subject.compare.merged {
            streams.push((memory_file()?, subject.compare.stderr));
        }
        let (namespaces, landlock) =
            (confinement.namespaces(folder)?, confinement.landlock(folder)?);
        let landlock = landlock.as_ref().map(AsFd::as_fd);

        let mut files = vec![
            (stdin.as_fd(), 0),
            (streams[0].0.as_fd(), 1),
            (streams[streams.len() - 1].0.as_fd(), 2),
            (shared.as_fd(), SHARED_FD),
            (theirs.as_fd(), CONTROL_FD),
        ];
        files.extend(
            landlock
                .filter(|_| confinement.landlocks_each_test())
                .map(|rules| (rules, LANDLOCK_FD)),
        );
        let mut limits = vec![
            (Resource::Fsize, subject.limits.output_bytes),
            (Resource::As, subject.limits.memory_bytes),
            (Resource::Core, 0),
            (Resource::Nofile, 1024),
            (Resource::Stack, 8 << 20),
        ];
        // Outside a namespace this would count all of the user's processes.
        limits.extend(namespaces.is_some().then_some((Resource::Nproc, 256)));
        let executable = runner.program.executable(program);
        let pid = Launch {
            executable: &CString::new(executable.as_os_str().as_bytes())?,
            programs: Some(&CString::new(runner.program.executables().as_os_str().as_bytes())?),
            name: &CString::new(subject.programs[program].as_str())?,
            env: &environment(runner.bench, folder, start)?,
            files: &files,
            limits: &limits,
            fixed_addresses: start != Start::Randomized,
            blocks_signals: true,
            dies_with_thread: false,
            namespaces: namespaces.as_ref(),
            landlock,
        }
        .spawn()?;
        Ok(Self {
            pid,
            program,
            executable,
            origin: subject.origin.clone(),
            control,
            shared,
            trace,
            stdin_writer,
            stdin,
            streams,
            is_stuck: false,
        })
    }

    pub fn run(&mut self, request: &Request<'_>, stop: &AtomicBool) -> Result<Reply> {
        let millis = |limit: Duration| limit.as_millis().clamp(1, i32::MAX as u128) as u32;
        let Request { cpu_limit, wall_limit, may_reside, .. } = *request;
        let header =
            [millis(cpu_limit), millis(wall_limit), request.argv.len() as u32, may_reside.into()];
        let mut message = Vec::with_capacity(512);
        message.extend(header.iter().flat_map(|word| word.to_ne_bytes()));
        let paths =
            [request.folder.as_os_str().as_bytes(), request.program.unwrap_or_default().as_bytes()];
        for string in paths.iter().chain(&request.argv) {
            message.extend_from_slice(string);
            message.push(0);
        }
        if message.len() > REQUEST_BYTES {
            let problem = format!("a test's arguments are longer than {} KiB", REQUEST_BYTES >> 10);
            return Err(Error::unmet(problem, "put the data in an input file"));
        }
        self.trace.reset(millis(request.cpu_limit), request.preset);
        self.reset(request.stdin).cannot("prepare a run of", &self.executable)?;
        net::send(&self.control, &message, SendFlags::NOSIGNAL).map_err(|_| self.lost())?;

        let [error, status, outcome, cpu_micros, is_spent] =
            self.receive(request.wall_limit, stop)?;
        self.shared
            .read_exact_at(self.trace.bytes_mut(), 0)
            .cannot("read the counters of", &self.executable)?;
        let start_error = self.trace.start_error();
        let status = ExitStatus::from_raw(status);
        if error != 0 || (start_error != 0 && status.code() == Some(126)) {
            return Err(io::Error::from_raw_os_error(error.max(start_error)))
                .cannot("start a test of", &self.executable);
        }
        let ending = match (status.code(), status.signal().unwrap_or(0)) {
            _ if outcome == OUT_OF_CPU || outcome == OUT_OF_TIME => Ending::Timeout,
            (Some(code), _) => Ending::Exit(code as u8),
            (None, signal) => Ending::by_signal(signal),
        };
        Ok(Reply {
            ending,
            cpu_micros: cpu_micros as u32,
            is_late: outcome == OUT_OF_TIME,
            needs_own_process: outcome == NEEDS_OWN_PROCESS,
            is_spent: is_spent != 0,
        })
    }

    fn reset(&mut self, stdin: &[u8]) -> io::Result<()> {
        self.shared.write_all_at(self.trace.bytes(), 0)?;
        self.stdin_writer.write_all_at(stdin, 0)?;
        // Asking for a file's size costs far less than setting it.
        if self.stdin_writer.seek(SeekFrom::End(0))? != stdin.len() as u64 {
            self.stdin_writer.set_len(stdin.len() as u64)?;
        }
        self.stdin.rewind()?;
        for (file, _) in &mut self.streams {
            if file.seek(SeekFrom::End(0))? > 0 {
                file.set_len(0).and_then(|()| file.rewind())?;
            }
        }
        Ok(())
    }

    fn receive(&mut self, wall_limit: Duration, stop: &AtomicBool) -> Result<[i32; 5]> {
        let (mut reply, started) = ([0; 20], Instant::now());
        while !stop.load(Ordering::Relaxed) {
            match net::recv(&self.control, &mut reply, RecvFlags::empty()) {
                Ok((20, _)) => {
                    return Ok(std::array::from_fn(|word| {
                        i32::from_ne_bytes(reply.as_chunks().0[word])
                    }));
                }
                Err(Errno::AGAIN | Errno::INTR) if started.elapsed() < wall_limit + PATIENCE => {}
                _ => {
                    self.is_stuck = true;
                    return Err(self.lost());
                }
            }
        }
        Err(Error::Interrupted)
    }

    fn lost(&self) -> Error {
        Error::in_file(
            &self.origin,
            "the process that starts the tests has died or does not answer",
            "raise memory_limit_mb if the program needs more to start, keep its shared libraries out of /tmp, and build without -fsanitize=address",
        )
    }

    /// What the last run left in the shared mapping.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    /// Calls `each` with each compared stream of the last run.
    pub fn streams(&mut self, buffer: &mut Vec<u8>, mut each: impl FnMut(&[u8])) -> Result<()> {
        for (file, _) in self.streams.iter_mut().filter(|(_, is_compared)| *is_compared) {
            let mut read = |file: &mut File| {
                buffer.resize(file.seek(SeekFrom::End(0))? as usize, 0);
                file.read_exact_at(buffer, 0)
            };
            read(file).cannot("read the output of", &self.executable)?;
            each(buffer);
        }
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // On seeing the socket close, the server ends its test and exits.
        if self.is_stuck || net::shutdown(&self.control, net::Shutdown::Both).is_err() {
            let _ = rustix::process::kill_process(self.pid, Signal::KILL);
        }
        let _ = rustix::process::kill_process(self.pid, Signal::CONT);
        let _ = rustix::io::retry_on_intr(|| {
            rustix::process::waitpid(Some(self.pid), WaitOptions::empty())
        });
    }
}
