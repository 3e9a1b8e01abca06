//! Starting a server process. All of the crate's unsafe code is here.
//!
//! `std::process` cannot hand over numbered files or set limits without a `pre_exec` hook, and a
//! hook makes it copy our whole address space. This does what `posix_spawn` does, with more steps.
#![allow(unsafe_code)]

use std::convert::Infallible;
use std::ffi::{CStr, CString, c_int, c_void};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, RawFd};
use std::{io, mem, ptr};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::namespaces::{CLONE_FLAGS, Namespaces};

/// What [`crate::subject::PROGRAM_PATH`] names.
const PROGRAM_FD: RawFd = 59;
/// What [`crate::subject::PROGRAMS_FOLDER`] names.
const PROGRAMS_FD: RawFd = 57;
/// Above every number that a file is given in the child.
const SPARE_FD: RawFd = 64;
const MOST_FILES: usize = 9;

/// How to start a process.
pub(super) struct Launch<'a> {
    /// The child gets it open as file [`PROGRAM_FD`] too.
    pub executable: &'a CStr,
    /// A folder that it gets open as file [`PROGRAMS_FD`].
    pub programs: Option<&'a CStr>,
    pub name: &'a CStr,
    pub env: &'a [CString],
    /// Each with the number that it has in the child, which inherits no others.
    pub files: &'a [(BorrowedFd<'a>, RawFd)],
    pub limits: &'a [(Resource, u64)],
    pub fixed_addresses: bool,
    /// Whether it starts with every signal blocked, or with none.
    pub blocks_signals: bool,
    /// Whether it is killed when the calling thread ends. A server sees that itself, and cleans up.
    pub dies_with_thread: bool,
    pub namespaces: Option<&'a Namespaces>,
    /// Landlock rules for it to obey.
    pub landlock: Option<BorrowedFd<'a>>,
}

struct Child<'a> {
    launch: &'a Launch<'a>,
    argv: [*const libc::c_char; 2],
    envp: Vec<*const libc::c_char>,
    failure: Option<io::Error>,
}

impl Launch<'_> {
    /// The process starts in a session of its own.
    pub fn spawn(&self) -> io::Result<Pid> {
        assert!(self.files.len() + 2 <= MOST_FILES);
        let envp = self.env.iter().map(|variable| variable.as_ptr()).chain([ptr::null()]).collect();
        let mut child =
            Child { launch: self, argv: [self.name.as_ptr(), ptr::null()], envp, failure: None };
        let mut stack = Vec::<u128>::with_capacity(16 << 10);
        let flags = libc::CLONE_VM
            | libc::CLONE_VFORK
            | libc::SIGCHLD
            | self.namespaces.map_or(0, |_| CLONE_FLAGS);
        // SAFETY: CLONE_VFORK suspends this thread until the child has called exec or exited, so
        // `stack` and `child` outlive its use of them. It runs only `enter`, which neither
        // allocates nor locks, and with signals blocked it cannot run a handler of ours.
        let started = unsafe {
            let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            let top = stack.as_mut_ptr().add(stack.capacity());
            let started = checked(libc::clone(enter, top.cast(), flags, (&raw mut child).cast()));
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            started
        };
        let pid = Pid::from_raw(started?).expect("clone returns a positive id");
        match child.failure {
            None => Ok(pid),
            Some(failure) => {
                rustix::process::waitpid(Some(pid), WaitOptions::empty())?;
                Err(failure)
            }
        }
    }
}

extern "C" fn enter(child: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its `Child`, and does not touch it until we have exited or called exec.
    let child = unsafe { &mut *child.cast::<Child<'_>>() };
    let Err(failure) = child.exec();
    child.failure = Some(failure);
    127
}

impl Child<'_> {
    fn exec(&self) -> io::Result<Infallible> {
        let launch = self.launch;
        rustix::process::setsid()?;
        launch.namespaces.map(Namespaces::freeze).transpose()?;
        // Opened in between, they can be neither changed nor hidden.
        let open = |path| rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let (program, programs) =
            (open(launch.executable)?, launch.programs.map(open).transpose()?);
        launch.namespaces.map(Namespaces::furnish).transpose()?;
        if launch.namespaces.is_some() || launch.landlock.is_some() {
            let none = CapabilitySet::empty();
            rustix::thread::set_capabilities(
                None,
                CapabilitySets { effective: none, permitted: none, inheritable: none },
            )?;
            rustix::thread::set_no_new_privs(true)?;
        }
        rustix::process::set_parent_process_death_signal(
            launch.dies_with_thread.then_some(Signal::KILL),
        )?;
        let programs = programs.as_ref().map(|folder| (folder.as_fd(), PROGRAMS_FD));
        let files =
            || launch.files.iter().copied().chain([(program.as_fd(), PROGRAM_FD)]).chain(programs);
        // A file may now have the number that another is to get, so all move out of the way first.
        let mut spares = [0; MOST_FILES];
        for (spare, (file, _)) in spares.iter_mut().zip(files()) {
            *spare = rustix::io::fcntl_dupfd_cloexec(file, SPARE_FD)?.into_raw_fd();
        }
        // SAFETY: the child has its own table of files and of signal actions, so these calls
        // change nothing of the parent's. The pointers are to live, terminated strings and arrays.
        unsafe {
            if let Some(rules) = launch.landlock {
                checked(
                    libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0) as c_int
                )?;
            }
            libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC);
            for (spare, (_, number)) in spares.iter().zip(files()) {
                checked(libc::dup2(*spare, number))?;
            }
            for &(resource, most) in launch.limits {
                let most = Some(
                    rustix::process::getrlimit(resource)
                        .maximum
                        .map_or(most, |hard| hard.min(most)),
                );
                rustix::process::setrlimit(resource, Rlimit { current: most, maximum: most })?;
            }
            // Ignored signals, such as Rust's SIGPIPE, would stay ignored.
            for signal in 1..32 {
                libc::signal(signal, libc::SIG_DFL);
            }
            if !launch.blocks_signals {
                let mut none = mem::zeroed();
                libc::sigemptyset(&mut none);
                libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
            }
            libc::umask(0o022);
            if launch.fixed_addresses {
                // Containers may refuse. Then code, globals and the stack are still fixed.
                libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            }
            let (argv, envp) = (self.argv.as_ptr(), self.envp.as_ptr());
            libc::syscall(
                libc::SYS_execveat,
                PROGRAM_FD,
                c"".as_ptr(),
                argv,
                envp,
                libc::AT_EMPTY_PATH,
            );
        }
        Err(io::Error::last_os_error())
    }
}

/// Sets and clears attributes of the mount at `path` and of all below it. rustix lacks this call.
pub(super) fn change_mounts(path: &CStr, attr_set: u64, attr_clr: u64) -> io::Result<()> {
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let (path, size) = (path.as_ptr(), size_of_val(&change));
    // SAFETY: the kernel only reads the string and the struct, which are live and of this size.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path,
            libc::AT_RECURSIVE,
            &raw const change,
            size,
        )
    };
    checked(result as c_int).map(drop)
}

fn checked(result: c_int) -> io::Result<c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
