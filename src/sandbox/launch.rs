//! Starting a supervisor, and under it a program.
//!
//! `std::process` can neither make namespaces nor hand over numbered files without copying our
//! whole address space. So both processes share our memory, as the child of `posix_spawn` does.

use std::ffi::{OsStr, OsString, c_int, c_void};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{mem, ptr};

use libc::pid_t;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{self, Pid, Resource, Signal, WaitOptions};

use super::cores::ALL_CORES;
use super::namespaces::Namespaces;
use super::program::{Failure, Program, SPARE_FD};
use super::supervisor::{Pump, Supervisor};
use super::tracer::Tracer;
use super::{Exit, Jail, Log, Outcome, TimeLimits, checked};

const STACK_BYTES: usize = 256 << 10;

/// Open files, each with the number that the program finds it under.
type Descriptors = Vec<(OwnedFd, RawFd)>;

/// How to run a program.
#[derive(Default)]
pub(crate) struct Launch {
    /// As the program sees it, like `workdir`.
    pub executable: PathBuf,
    /// From `argv[0]` on.
    pub arguments: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub workdir: PathBuf,
    /// Each with the number that it has in the program, which inherits no others. If the last is
    /// standard output, standard error goes there too.
    pub files: Vec<(File, RawFd)>,
    /// If set, the program writes its outputs to pipes, and so many bytes of each reach its file.
    pub piped_bytes: Option<u64>,
    pub limits: Vec<(Resource, u64)>,
    pub time: Option<TimeLimits>,
    pub has_fixed_addresses: bool,
    /// Whether it stays on the core of a [pinned](super::Pinned) worker.
    pub is_pinned: bool,
    /// None for the compiler.
    pub jail: Option<Jail>,
    /// Only where [`can_trace`].
    pub is_traced: bool,
    /// Whether it ends with [`Outcome::NeedsPipes`] when that applies.
    pub refuses_reopened_streams: bool,
    /// The same for [`Outcome::NeedsNoTracer`].
    pub gives_way_to_tracers: bool,
    /// A process that opens or executes such a path has its reading logged apart from then on, and
    /// so have its children.
    pub is_announcement: Option<fn(&Path) -> bool>,
}

/// Whether the system lets us trace our children. It may not, or a debugger may be doing so.
pub fn can_trace() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| {
        let (launch, log) =
            (Launch { is_traced: true, ..Launch::shell(b"cd /") }, Mutex::default());
        let has_run = launch.run(&log, &AtomicBool::new(false)).is_ok();
        has_run && log.into_inner().is_ok_and(|it| !it.is_incomplete && it.accesses.len() > 1)
    });
    *ANSWER
}

/// A file that exists only in memory.
pub(crate) fn memory_file() -> io::Result<File> {
    Ok(memfd_create("faultlab", MemfdFlags::CLOEXEC)?.into())
}

impl Launch {
    /// Of `/bin/sh -c`, with no files, variables or confinement yet.
    pub fn shell(script: &[u8]) -> Self {
        let arguments = vec!["sh".into(), "-c".into(), OsStr::from_bytes(script).into()];
        Self { executable: "/bin/sh".into(), arguments, workdir: "/".into(), ..Self::default() }
    }

    pub(super) fn succeeds(&self) -> bool {
        let exit = self.run(&Mutex::default(), &AtomicBool::new(false));
        matches!(exit, Ok(Exit { outcome: Outcome::Ended(status), .. }) if status.success())
    }

    /// Runs it until it ends or `stop` is set, and then ends all that it has started. An error of
    /// `exec` itself is the inner one.
    pub fn try_run(&self, log: &Mutex<Log>, stop: &AtomicBool) -> io::Result<io::Result<Exit>> {
        let namespaces = self.jail.as_ref().and_then(Jail::namespaces);
        let flags = libc::CLONE_VFORK | namespaces.as_ref().map_or(0, Namespaces::clone_flags);
        LazyLock::force(&ALL_CORES);
        log.lock().unwrap_or_else(PoisonError::into_inner).is_untraced = !self.is_traced;

        let mut outcome = Err(io::Error::other("the process that watches over it was killed"));
        let mut supervise = || outcome = self.supervise(namespaces.as_ref(), log, stop);
        let mut stack = Vec::with_capacity(STACK_BYTES);
        // SAFETY: CLONE_VFORK suspends this thread until the supervisor has exited, so that can use
        // the thread's local storage and allocate as the thread would. With every signal blocked it
        // runs no handler of ours. It has its own table of files, and nothing that it returns holds one.
        let supervisor = unsafe {
            let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            let supervisor = clone_sharing_memory(&mut supervise, &mut stack, flags);
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            supervisor?
        };
        let reap = || process::waitpid(Pid::from_raw(supervisor), WaitOptions::empty());
        rustix::io::retry_on_intr(reap)?;
        outcome
    }

    /// [`Self::try_run`], for a program that has no cause not to start.
    pub fn run(&self, log: &Mutex<Log>, stop: &AtomicBool) -> io::Result<Exit> {
        self.try_run(log, stop)?
    }

    /// The supervisor's whole life.
    fn supervise(
        &self,
        namespaces: Option<&Namespaces<'_>>,
        log: &Mutex<Log>,
        stop: &AtomicBool,
    ) -> io::Result<io::Result<Exit>> {
        let leads_namespace = namespaces.is_some();
        let on_orphaning = if leads_namespace { Signal::KILL } else { Signal::TERM };
        process::set_parent_process_death_signal(Some(on_orphaning))?;
        process::set_child_subreaper(Some(process::getpid()))?;
        self.close_other_files()?;
        if self.jail.is_some() {
            // Ctrl-C must reach faultlab alone, or the test's death would pass for its result.
            process::setsid()?;
        }
        if let Some(all) = ALL_CORES.as_ref().filter(|_| !self.is_pinned) {
            rustix::thread::sched_setaffinity(None, all)?;
        }
        namespaces.map(Namespaces::enter).transpose()?;

        let (files, pumps) = self.streams()?;
        let (mut gate, far_gate) = UnixStream::pair()?;
        let program = Program::new(self, files, far_gate)?;
        let mut failure = None;
        let mut start = || failure = program.start().err();
        let mut stack = Vec::with_capacity(STACK_BYTES);
        // SAFETY: the child neither allocates nor locks. It waits at the gate while we work, and we
        // wait there until it has called exec or exited; `start` and `stack` live longer than that.
        let first = unsafe { clone_sharing_memory(&mut start, &mut stack, 0)? };
        let tracer = self.is_traced.then(|| Tracer::attach(self, log, first)).transpose();
        // SAFETY: the child has a copy of its own, and nothing else closes ours.
        unsafe { libc::close(program.gate) };
        let opened = match tracer {
            Ok(_) => gate.write_all(b"!"),
            Err(_) => gate.shutdown(Shutdown::Write),
        };
        let _ = gate.read(&mut [0]);
        drop(program);

        let (limits, (tracer, refusal)) =
            (self.time, tracer.map_or_else(|it| (None, Some(it)), |it| (it, None)));
        let exit =
            Supervisor { first, tracer, pumps, limits, stop, leads_namespace, exit: None }.run();
        match (refusal.or(opened.err()), failure) {
            (Some(error), _) | (_, Some(Failure::SettingUp(error))) => Err(error),
            (_, Some(Failure::Executing(error))) => Ok(Err(error)),
            _ => exit.map(Ok),
        }
    }

    /// The supervisor would otherwise hold other workers' pipes and half-written programs open.
    fn close_other_files(&self) -> io::Result<()> {
        let names = fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok());
        let open = Vec::from_iter(names.filter_map(|it| it.file_name().to_str()?.parse().ok()));
        for file in open {
            if !self.files.iter().any(|(own, _)| own.as_raw_fd() == file) {
                // SAFETY: this table of files is the supervisor's own, and it uses none of these.
                unsafe { libc::close(file) };
            }
        }
        Ok(())
    }

    /// The program's files, at numbers that are in no other's way, and a pump for each pipe among them.
    fn streams(&self) -> io::Result<(Descriptors, Vec<Pump<'_>>)> {
        let spare = |file: BorrowedFd<'_>| rustix::io::fcntl_dupfd_cloexec(file, SPARE_FD);
        let (mut files, mut pumps) = (Vec::<(OwnedFd, RawFd)>::new(), Vec::new());
        for &(ref file, number) in &self.files {
            let own = match self.piped_bytes.filter(|_| [1, 2].contains(&number)) {
                None => spare(file.as_fd())?,
                Some(room) => {
                    let (pipe, writer) = io::pipe()?;
                    let pipe = File::from(OwnedFd::from(pipe));
                    // SAFETY: these calls touch no memory. They have SIGIO tell us of new output.
                    checked(unsafe {
                        libc::fcntl(
                            pipe.as_raw_fd(),
                            libc::F_SETOWN,
                            process::getpid().as_raw_pid(),
                        );
                        libc::fcntl(
                            pipe.as_raw_fd(),
                            libc::F_SETFL,
                            libc::O_NONBLOCK | libc::O_ASYNC,
                        )
                    })?;
                    pumps.push(Pump { pipe, file, room });
                    spare(writer.as_fd())?
                }
            };
            files.push((own, number));
        }
        // As with `2>&1`.
        if let [.., (output, 1)] = &files[..] {
            files.push((spare(output.as_fd())?, 2));
        }
        Ok((files, pumps))
    }
}

/// Runs `work` in a new process that shares our memory, on the spare capacity of `stack`.
///
/// # Safety
///
/// Both must outlive that use, and `work` must not race with the caller for this thread's storage.
unsafe fn clone_sharing_memory<F: FnMut()>(
    work: &mut F,
    stack: &mut Vec<u8>,
    flags: c_int,
) -> io::Result<pid_t> {
    extern "C" fn enter<F: FnMut()>(work: *mut c_void) -> c_int {
        // SAFETY: it is the reference that was passed to `clone`.
        unsafe { (*work.cast::<F>())() };
        127
    }
    let top = stack.spare_capacity_mut().as_mut_ptr_range().end.map_addr(|it| it & !15);
    let flags = flags | libc::CLONE_VM | libc::SIGCHLD;
    // SAFETY: the caller's.
    checked(unsafe { libc::clone(enter::<F>, top.cast(), flags, ptr::from_mut(work).cast()) })
}
