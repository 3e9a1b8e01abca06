//! Following a tree of processes with `ptrace`, and noting the files that they name.
//!
//! A preloaded library would miss static programs and those that clear their environment, and
//! seccomp's notifications would let a signal interrupt calls such as `stat`, which shells do not expect.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString, c_int, c_uint};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

use bstr::ByteSlice;
use libc::pid_t;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

use super::filter::{self, ARCH, Meaning};
use super::log::{Log, Use};
use super::{Launch, Outcome, checked};
use crate::scratch::has_room;

/// Links that lead to a process's own streams. Opening one starts again at the file's beginning.
const STREAMS: [&str; 6] =
    ["/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2", "/proc/self/fd/1", "/proc/self/fd/2"];

/// What a process hands on to those that it starts.
#[derive(Clone, Copy, Default)]
struct Tracee {
    /// Whether it runs one of the subject's programs.
    is_program: bool,
    /// Whether it does, or descends from a process that does.
    is_from_program: bool,
    /// Whether it has called `exec`, and is still what it was.
    has_tried_to_execute: bool,
    is_announced: bool,
    is_thread: bool,
}

pub(super) struct Tracer<'a> {
    launch: &'a Launch,
    log: &'a Mutex<Log>,
    tracees: BTreeMap<pid_t, Tracee>,
    /// New processes that have stopped before their parents told of them.
    early: BTreeSet<pid_t>,
    /// The subject's programs, by inode, as a test may reach them through any link.
    programs: BTreeSet<u64>,
    /// Whether a path's text may no longer tell where it leads.
    has_new_links: bool,
    /// Whether `/proc` numbers processes as we do. A container may refuse us one of our own.
    has_own_proc: bool,
}

fn ptrace(request: c_uint, process: pid_t, address: usize, data: usize) -> io::Result<()> {
    // SAFETY: the requests that write do so through `data`, for which callers pass a live value of
    // the size that the request needs.
    checked(unsafe { libc::ptrace(request, process, address, data) }).map(drop)
}

impl<'a> Tracer<'a> {
    /// Starts to follow `first`, which is about to execute the launch's program.
    pub fn attach(launch: &'a Launch, log: &'a Mutex<Log>, first: pid_t) -> io::Result<Self> {
        let options = libc::PTRACE_O_TRACESECCOMP
            | libc::PTRACE_O_TRACEFORK
            | libc::PTRACE_O_TRACEVFORK
            | libc::PTRACE_O_TRACECLONE
            | libc::PTRACE_O_TRACEEXEC
            | libc::PTRACE_O_EXITKILL;
        ptrace(libc::PTRACE_SEIZE, first, 0, options as usize)?;
        let folder = launch.jail.as_ref().and_then(|jail| jail.programs_folder());
        let programs = folder.and_then(|it| fs::read_dir(it).ok()).into_iter().flatten();
        let own_id = rustix::process::getpid().as_raw_pid().to_string();
        let mut tracer = Self {
            launch,
            log,
            tracees: BTreeMap::from([(first, Tracee::default())]),
            early: BTreeSet::new(),
            programs: programs.filter_map(|it| Some(it.ok()?.metadata().ok()?.ino())).collect(),
            has_new_links: false,
            has_own_proc: fs::read_link("/proc/self").is_ok_and(|it| it == Path::new(&own_id)),
        };
        tracer.note_execution(first, launch.workdir.join(&launch.executable));
        Ok(tracer)
    }

    fn log(&self) -> MutexGuard<'a, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The processes that are running, without their further threads.
    pub fn processes(&self) -> impl Iterator<Item = pid_t> {
        let known = self.tracees.iter().filter(|(_, it)| !it.is_thread).map(|(&id, _)| id);
        known.chain(self.early.iter().copied())
    }

    /// Notes the end of a process or a thread.
    pub fn forget(&mut self, process: pid_t, status: c_int) {
        self.early.remove(&process);
        let Some(tracee) = self.tracees.remove(&process) else { return };
        let mut log = self.log();
        if tracee.is_program && tracee.is_thread {
            log.unfinished_threads += 1;
        } else if libc::WIFSIGNALED(status) {
            log.killed_programs += u32::from(tracee.is_program);
        } else if matches!(libc::WEXITSTATUS(status), 126 | 127) {
            log.program_ends_like_shell |= tracee.is_from_program;
            log.has_failed_to_execute |= tracee.has_tried_to_execute && !tracee.is_from_program;
        }
    }

    /// Deals with a stopped process and lets it go on, unless the run must be made in another way.
    pub fn resume(&mut self, process: pid_t, status: c_int) -> Option<Outcome> {
        let (signal, mut request, mut passed_on) = (libc::WSTOPSIG(status), libc::PTRACE_CONT, 0);
        match status >> 16 {
            0 => {
                passed_on = signal;
                let is_caught = self.program_catches(process, signal);
                self.log().open_handlers += u32::from(is_caught);
            }
            libc::PTRACE_EVENT_SECCOMP => {
                if let outcome @ Some(_) = self.note_call(process) {
                    return outcome;
                }
            }
            libc::PTRACE_EVENT_STOP if !self.tracees.contains_key(&process) => {
                self.early.insert(process);
                return None;
            }
            // Job control has stopped it, and it must stay so until it is continued.
            libc::PTRACE_EVENT_STOP if signal != libc::SIGTRAP => request = libc::PTRACE_LISTEN,
            libc::PTRACE_EVENT_STOP => {}
            libc::PTRACE_EVENT_EXEC => {
                let inode = self.in_proc(process, "exe").and_then(|it| it.metadata().ok());
                let is_program = inode.is_some_and(|it| self.programs.contains(&it.ino()));
                let tracee = self.tracees.entry(process).or_default();
                (tracee.is_program, tracee.has_tried_to_execute) = (is_program, false);
                tracee.is_from_program |= is_program;
            }
            event => self.adopt_child(process, event == libc::PTRACE_EVENT_CLONE),
        }
        // It may have been killed meanwhile.
        let _ = ptrace(request, process, 0, passed_on as usize);
        None
    }

    fn is_program(&self, process: pid_t) -> bool {
        self.tracees.get(&process).is_some_and(|it| it.is_program)
    }

    /// Whether it is one of the subject's programs, and may have a handler for `signal`.
    fn program_catches(&self, process: pid_t, signal: c_int) -> bool {
        let caught = || {
            let status = fs::read_to_string(self.in_proc(process, "status")?).ok()?;
            let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:"))?;
            u64::from_str_radix(mask.trim(), 16).ok()
        };
        self.is_program(process) && caught().is_none_or(|mask| mask >> (signal - 1) & 1 == 1)
    }

    fn adopt_child(&mut self, parent: pid_t, is_thread: bool) {
        let mut child: libc::c_ulong = 0;
        if ptrace(libc::PTRACE_GETEVENTMSG, parent, 0, &raw mut child as usize).is_ok() {
            let (child, parent) = (child as pid_t, self.tracees.get(&parent));
            self.tracees.insert(child, Tracee { is_thread, ..parent.copied().unwrap_or_default() });
            if self.early.remove(&child) {
                let _ = ptrace(libc::PTRACE_CONT, child, 0, 0);
            }
        }
    }

    fn note_call(&mut self, process: pid_t) -> Option<Outcome> {
        // SAFETY: the struct is plain numbers, and at this kind of stop the kernel fills in `seccomp`.
        let (arch, call) = unsafe {
            let mut info: libc::ptrace_syscall_info = mem::zeroed();
            let (size, address) = (size_of_val(&info), &raw mut info as usize);
            let asked = ptrace(libc::PTRACE_GET_SYSCALL_INFO, process, size, address);
            if asked.is_err_and(|error| error.raw_os_error() == Some(libc::ESRCH)) {
                return None;
            }
            (info.arch, info.u.seccomp)
        };
        let path = |tracer: &Self, argument: usize, at: bool| {
            let folder = if at { call.args[argument - 1] as c_int } else { libc::AT_FDCWD };
            tracer.read_path(process, folder, call.args[argument])
        };
        match if arch == ARCH { filter::meaning(call.nr) } else { Meaning::Untraceable } {
            Meaning::Path { argument, at, how } => {
                let path = path(self, argument, at)?;
                let is_stream = how == Use::Open && STREAMS.iter().any(|it| path == Path::new(it));
                if is_stream && self.launch.refuses_reopened_streams {
                    return Some(Outcome::NeedsPipes);
                }
                // The flags follow the path, but for `openat2`.
                let only_writes = how == Use::Open
                    && call.nr != libc::SYS_openat2 as u64
                    && call.args[argument + 1] as c_int & libc::O_ACCMODE == libc::O_WRONLY;
                self.note(process, path, if only_writes { Use::Write } else { how });
            }
            Meaning::Paths { at, how } => {
                let first = usize::from(at);
                self.note(process, path(self, first, at)?, how);
                // Only an empty folder can be replaced.
                self.note(process, path(self, 2 * first + 1, at)?, Use::List);
            }
            Meaning::Execute { at } => {
                self.tracees.entry(process).or_default().has_tried_to_execute = true;
                self.note_execution(process, path(self, at.into(), at)?);
            }
            Meaning::Remove { at } => {
                let folder = self.launch.jail.as_ref().map(|jail| jail.view());
                let disk = folder.and_then(|folder| rustix::fs::statvfs(folder).ok());
                self.log().saw_full_disk |= disk.is_some_and(|disk| !has_room(&disk));
                let is_folder = at && call.args[2] as c_int & libc::AT_REMOVEDIR != 0;
                let how = if is_folder { Use::List } else { Use::Look };
                self.note(process, path(self, at.into(), at)?, how);
            }
            Meaning::SetDates => {
                // The second `timespec` is the date of the last change.
                let mut nanos = [0; 8];
                let is_kept = read_memory(process, call.args[2] as usize + 24, &mut nanos).is_ok()
                    && i64::from_ne_bytes(nanos) == libc::UTIME_OMIT;
                self.log().sets_access_time |= is_kept;
                self.note(process, path(self, 1, true)?, Use::Look);
            }
            Meaning::Connect => {
                let mut family = [0; 2];
                read_memory(process, call.args[1] as usize, &mut family).ok()?;
                if c_int::from(u16::from_ne_bytes(family)) == libc::AF_UNIX {
                    let socket = self.read_path(process, libc::AT_FDCWD, call.args[1] + 2)?;
                    self.note(process, socket, Use::Open);
                }
            }
            Meaning::Vfork => self.log().has_vforked |= self.is_program(process),
            Meaning::MakeSymlink => self.has_new_links = true,
            Meaning::List => {
                let folder = self.open_path(process, call.args[0] as c_int)?;
                self.note(process, folder, Use::List);
            }
            Meaning::CountProcessors => self.log().counts_processors = true,
            Meaning::EndThread => self.tracees.entry(process).or_default().is_program = false,
            Meaning::EndHandler => {
                let mut log = self.log();
                log.open_handlers =
                    log.open_handlers.saturating_sub(self.is_program(process).into());
            }
            // A process can have only one tracer.
            Meaning::Trace if self.launch.gives_way_to_tracers => {
                return Some(Outcome::NeedsNoTracer);
            }
            Meaning::Trace => {}
            Meaning::Untraceable => self.log().is_incomplete = true,
        }
        None
    }

    fn note(&mut self, process: pid_t, path: PathBuf, mut how: Use) {
        let tracee = self.tracees.entry(process).or_default();
        tracee.is_announced |=
            how == Use::Open && self.launch.is_announcement.is_some_and(|it| it(&path));
        if how == Use::Open && tracee.is_announced {
            how = Use::AnnouncedOpen;
        }
        // What is there later tells nothing of a link that the run made and removed.
        let real = self.has_new_links.then(|| fs::canonicalize(&path).ok()).flatten();
        let mut log = self.log();
        real.into_iter().chain([path]).for_each(|path| log.add(path, how));
    }

    /// The kernel opens a script's interpreter without a call that we see.
    fn note_execution(&mut self, process: pid_t, path: PathBuf) {
        if let Some(interpreter) = interpreter(&path) {
            if interpreter.is_absolute() && !interpreter.exists() {
                self.log().missing_interpreters.insert(interpreter.clone());
            }
            let folder = self.open_path(process, libc::AT_FDCWD).unwrap_or_default();
            self.note(process, folder.join(interpreter), Use::Open);
        }
        self.note(process, path, Use::Open);
    }

    /// The absolute path that the text at `address` names from the open `folder`.
    fn read_path(&self, process: pid_t, folder: c_int, address: u64) -> Option<PathBuf> {
        let path = match read_text(process, address) {
            Ok(text) => PathBuf::from(OsString::from_vec(text)),
            Err(error) => {
                // With a bad address the call fails too, and a process that has gone reads nothing.
                let is_moot = matches!(error.raw_os_error(), Some(libc::EFAULT | libc::ESRCH));
                self.log().is_incomplete |= !is_moot;
                return None;
            }
        };
        match path.strip_prefix("/proc/self/cwd") {
            Ok(rest) => Some(self.open_path(process, libc::AT_FDCWD)?.join(rest)),
            Err(_) if path.is_absolute() => {
                self.log().is_incomplete |= passes_process_link(&path);
                Some(path)
            }
            Err(_) => Some(self.open_path(process, folder)?.join(path)),
        }
    }

    /// The path of an open file or of the working directory, if it has one.
    fn open_path(&self, process: pid_t, file: c_int) -> Option<PathBuf> {
        let name = if file == libc::AT_FDCWD { "cwd".into() } else { format!("fd/{file}") };
        match self.in_proc(process, &name).map(fs::read_link) {
            Some(Ok(path)) => path.is_absolute().then_some(path),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => None,
            _ => {
                self.log().is_incomplete = true;
                None
            }
        }
    }

    fn in_proc(&self, mut process: pid_t, name: &str) -> Option<PathBuf> {
        if !self.has_own_proc {
            let handle = pidfd_open(Pid::from_raw(process)?, PidfdFlags::empty()).ok()?;
            let facts = fs::read_to_string(format!("/proc/self/fdinfo/{}", handle.as_raw_fd()));
            process =
                facts.ok()?.lines().find_map(|it| it.strip_prefix("Pid:"))?.trim().parse().ok()?;
        }
        Some(format!("/proc/{process}/{name}").into())
    }
}

/// Whether `path` leads on from a process's working directory, its root or one of its open folders.
fn passes_process_link(path: &Path) -> bool {
    let links = |rest: &Path| {
        let parts = Vec::from_iter(rest.iter());
        parts.iter().enumerate().any(|(place, &part)| {
            let beyond = parts.len() - place - 1;
            ((part == "cwd" || part == "root") && beyond > 0) || (part == "fd" && beyond > 1)
        })
    };
    ["/proc", "/dev"].iter().any(|folder| path.strip_prefix(folder).is_ok_and(links))
}

fn read_memory(process: pid_t, address: usize, bytes: &mut [u8]) -> io::Result<()> {
    let ours = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let theirs = libc::iovec { iov_base: ptr::without_provenance_mut(address), ..ours };
    // SAFETY: the kernel writes only to `bytes`, and checks the other address itself.
    checked(unsafe { libc::process_vm_readv(process, &ours, 1, &theirs, 1, 0) }).map(drop)
}

/// The text that ends with a NUL in another process's memory.
fn read_text(process: pid_t, address: u64) -> io::Result<Vec<u8>> {
    // A read must not run on into a page that is not there.
    const PIECE: usize = 256;
    let mut text = Vec::new();
    while text.len() < libc::PATH_MAX as usize {
        let (start, mut piece) = (address as usize + text.len(), [0u8; PIECE]);
        let piece = &mut piece[..PIECE - start % PIECE];
        read_memory(process, start, piece)?;
        let end = piece.find_byte(0);
        text.extend(&piece[..end.unwrap_or(piece.len())]);
        if end.is_some() {
            break;
        }
    }
    Ok(text)
}

/// What the first line of a script names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut head = [0; 256];
    let mut file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(script).ok()?;
    let length = file.read(&mut head).ok()?;
    let line = head[..length].strip_prefix(b"#!")?.split_str("\n").next()?;
    let name = line.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty())?;
    Some(OsStr::from_bytes(name).into())
}
