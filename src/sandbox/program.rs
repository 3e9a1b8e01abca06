//! The launched program's own process, from `clone` to `exec`.

use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char};
use std::os::fd::{AsRawFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::{io, mem, ptr};

use libc::sock_filter;
use rustix::process::{self, Rlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::filter::{self, Network, OWN_CALL};
use super::{Jail, Launch, checked};

/// Above every number that a file is given in the program.
pub(super) const SPARE_FD: RawFd = 64;

pub(super) enum Failure {
    SettingUp(io::Error),
    Executing(io::Error),
}

/// All that the program's process needs before `exec`, made beforehand since it must not allocate.
pub(super) struct Program<'a> {
    launch: &'a Launch,
    files: Vec<(OwnedFd, RawFd)>,
    /// Closed by `exec`, which tells the supervisor.
    pub gate: RawFd,
    landlock: Option<OwnedFd>,
    filter: Vec<sock_filter>,
    executable: CString,
    workdir: CString,
    /// The arguments and the variables, each list ending in a null pointer.
    pointers: [Vec<*const c_char>; 2],
    _strings: [Vec<CString>; 2],
}

impl<'a> Program<'a> {
    pub fn new(
        launch: &'a Launch,
        files: Vec<(OwnedFd, RawFd)>,
        gate: UnixStream,
    ) -> io::Result<Self> {
        let text =
            |parts: &[&OsStr]| CString::new(bstr::concat(parts.iter().map(|it| it.as_bytes())));
        let arguments = launch.arguments.iter().map(|argument| text(&[argument]));
        let env = launch.env.iter().map(|(name, value)| text(&[name, "=".as_ref(), value]));
        let strings: [Vec<_>; 2] =
            [arguments.collect::<Result<_, _>>()?, env.collect::<Result<_, _>>()?];
        let pointers =
            |list: &Vec<CString>| list.iter().map(|it| it.as_ptr()).chain([ptr::null()]).collect();
        // What the compiler reads from a network is not our concern.
        let network = launch.jail.as_ref().map_or(Network::Private, Jail::network);
        Ok(Self {
            launch,
            files,
            gate: rustix::io::fcntl_dupfd_cloexec(gate, SPARE_FD)?.into_raw_fd(),
            landlock: launch.jail.as_ref().map(Jail::landlock).transpose()?.flatten(),
            filter: filter::program(launch.is_traced, launch.jail.is_none(), network),
            executable: text(&[launch.executable.as_ref()])?,
            workdir: text(&[launch.workdir.as_ref()])?,
            pointers: strings.each_ref().map(pointers),
            _strings: strings,
        })
    }

    pub fn start(&self) -> Result<Infallible, Failure> {
        self.set_up().map_err(Failure::SettingUp)?;
        let [arguments, env] = self.pointers.each_ref().map(|list| list.as_ptr());
        let (path, own) = (self.executable.as_ptr(), libc::c_long::from(OWN_CALL));
        // SAFETY: the pointers are to live, terminated strings and arrays.
        unsafe { libc::syscall(libc::SYS_execve, path, arguments, env, 0, 0, own) };
        Err(Failure::Executing(io::Error::last_os_error()))
    }

    fn set_up(&self) -> io::Result<()> {
        let launch = self.launch;
        // SAFETY: it is open in this process until `exec`.
        if rustix::io::read(unsafe { BorrowedFd::borrow_raw(self.gate) }, &mut [0])? == 0 {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        process::chdir(&*self.workdir)?;
        if launch.jail.is_some() {
            process::setpgid(None, None)?;
            process::umask(0o022.into());
        }
        if launch.jail.as_ref().is_some_and(|jail| jail.confinement.drops_privileges()) {
            let none = CapabilitySet::empty();
            let none = CapabilitySets { effective: none, permitted: none, inheritable: none };
            rustix::thread::set_capabilities(None, none)?;
            rustix::thread::set_no_new_privs(true)?;
        }
        // SAFETY: this process has its own table of files and of signal actions, so these calls
        // change nothing of faultlab's. The kernel only reads the filter and the set.
        unsafe {
            if let Some(rules) = &self.landlock {
                checked(libc::syscall(libc::SYS_landlock_restrict_self, rules.as_raw_fd(), 0))?;
            }
            for (file, number) in &self.files {
                checked(libc::dup2(file.as_raw_fd(), *number))?;
            }
            for &(resource, most) in &launch.limits {
                let most =
                    Some(process::getrlimit(resource).maximum.map_or(most, |it| it.min(most)));
                process::setrlimit(resource, Rlimit { current: most, maximum: most })?;
            }
            // Ignored signals, such as Rust's SIGPIPE, would stay ignored.
            for signal in 1..32 {
                libc::signal(signal, libc::SIG_DFL);
            }
            let mut none = mem::zeroed();
            libc::sigemptyset(&mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
            if launch.has_fixed_addresses {
                // Containers may refuse. Then only the program's own code and variables are fixed.
                libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            }
            if !self.filter.is_empty() {
                rustix::thread::set_no_new_privs(true)?;
                let (len, filter) = (self.filter.len() as u16, self.filter.as_ptr().cast_mut());
                let (mode, flags) =
                    (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
                checked(libc::syscall(
                    libc::SYS_seccomp,
                    mode,
                    flags,
                    &libc::sock_fprog { len, filter },
                ))?;
            }
        }
        Ok(())
    }
}
