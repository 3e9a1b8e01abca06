//! The seccomp filter that hands some system calls to the tracer, and may refuse the network.

use libc::{c_long, sock_filter};

use super::log::Use;

/// As a sixth argument, it takes a call past the filter. It must match `build/runtime/system.c`.
pub(super) const OWN_CALL: u32 = 0x0fa1_71ab;

/// The kernel's number for this machine's system calls.
pub(super) const ARCH: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// What the tracer makes of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    /// It uses the path in the argument of this index. With `at`, the argument before is its folder.
    Path {
        argument: usize,
        at: bool,
        how: Use,
    },
    /// The same for two paths in a row, the first being used as `how`.
    Paths {
        at: bool,
        how: Use,
    },
    Execute {
        at: bool,
    },
    Remove {
        at: bool,
    },
    SetDates,
    MakeSymlink,
    List,
    Connect,
    Vfork,
    CountProcessors,
    EndThread,
    EndHandler,
    Trace,
    /// It leads to reading that the tracer cannot follow.
    Untraceable,
}

const fn path(how: Use) -> Meaning {
    Meaning::Path { argument: 0, at: false, how }
}

const fn path_at(how: Use) -> Meaning {
    Meaning::Path { argument: 1, at: true, how }
}

const CALLS: &[(c_long, Meaning)] = &[
    (libc::SYS_openat, path_at(Use::Open)),
    (libc::SYS_openat2, path_at(Use::Open)),
    (libc::SYS_newfstatat, path_at(Use::Look)),
    (libc::SYS_statx, path_at(Use::Look)),
    (libc::SYS_faccessat, path_at(Use::Look)),
    (libc::SYS_faccessat2, path_at(Use::Look)),
    (libc::SYS_readlinkat, path_at(Use::Look)),
    (libc::SYS_mkdirat, path_at(Use::Look)),
    (libc::SYS_mknodat, path_at(Use::Look)),
    (libc::SYS_fchmodat, path_at(Use::Look)),
    (libc::SYS_fchownat, path_at(Use::Look)),
    (libc::SYS_utimensat, Meaning::SetDates),
    (libc::SYS_getxattr, path(Use::Attributes)),
    (libc::SYS_lgetxattr, path(Use::Attributes)),
    (libc::SYS_listxattr, path(Use::Attributes)),
    (libc::SYS_llistxattr, path(Use::Attributes)),
    (libc::SYS_connect, Meaning::Connect),
    (libc::SYS_chdir, path(Use::Look)),
    (libc::SYS_truncate, path(Use::Look)),
    (libc::SYS_statfs, path(Use::Look)),
    (libc::SYS_unlinkat, Meaning::Remove { at: true }),
    (libc::SYS_renameat2, Meaning::Paths { at: true, how: Use::Rename }),
    (libc::SYS_linkat, Meaning::Paths { at: true, how: Use::Link }),
    (libc::SYS_symlinkat, Meaning::MakeSymlink),
    (libc::SYS_execve, Meaning::Execute { at: false }),
    (libc::SYS_execveat, Meaning::Execute { at: true }),
    (libc::SYS_getdents64, Meaning::List),
    (libc::SYS_sched_getaffinity, Meaning::CountProcessors),
    (libc::SYS_exit, Meaning::EndThread),
    (libc::SYS_rt_sigreturn, Meaning::EndHandler),
    (libc::SYS_ptrace, Meaning::Trace),
    (libc::SYS_io_uring_setup, Meaning::Untraceable),
    (libc::SYS_chroot, Meaning::Untraceable),
    (libc::SYS_mount, Meaning::Untraceable),
];

#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Meaning)] = &[
    (libc::SYS_open, path(Use::Open)),
    (libc::SYS_creat, path(Use::Look)),
    (libc::SYS_stat, path(Use::Look)),
    (libc::SYS_lstat, path(Use::Look)),
    (libc::SYS_access, path(Use::Look)),
    (libc::SYS_readlink, path(Use::Look)),
    (libc::SYS_mkdir, path(Use::Look)),
    (libc::SYS_mknod, path(Use::Look)),
    (libc::SYS_chmod, path(Use::Look)),
    (libc::SYS_chown, path(Use::Look)),
    (libc::SYS_lchown, path(Use::Look)),
    (libc::SYS_utime, path(Use::Look)),
    (libc::SYS_utimes, path(Use::Look)),
    (libc::SYS_rmdir, path(Use::List)),
    (libc::SYS_unlink, Meaning::Remove { at: false }),
    (libc::SYS_rename, Meaning::Paths { at: false, how: Use::Rename }),
    (libc::SYS_renameat, Meaning::Paths { at: true, how: Use::Rename }),
    (libc::SYS_link, Meaning::Paths { at: false, how: Use::Link }),
    (libc::SYS_symlink, Meaning::MakeSymlink),
    (libc::SYS_getdents, Meaning::List),
    (libc::SYS_vfork, Meaning::Vfork),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Meaning)] = &[];

/// GCC makes these for each part of each header's path, and then opens the header all the same.
#[cfg(target_arch = "x86_64")]
const READING_LINKS: [c_long; 2] = [libc::SYS_readlinkat, libc::SYS_readlink];
#[cfg(not(target_arch = "x86_64"))]
const READING_LINKS: [c_long; 1] = [libc::SYS_readlinkat];

pub(super) fn meaning(call: u64) -> Meaning {
    let known = CALLS.iter().chain(OLDER_CALLS).find(|(number, _)| *number as u64 == call);
    known.map_or(Meaning::Untraceable, |&(_, meaning)| meaning)
}

/// What happens when a process asks for a socket that can leave the machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Network {
    /// It gets one, and its namespace has only a loopback device.
    Private,
    Refused,
    /// It gets one, and what it then reads is unknown.
    Open,
}

// Offsets in the kernel's `seccomp_data`, of the low half of an argument.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const fn argument(index: u32) -> u32 {
    16 + 8 * index
}

fn step(code: u32, k: u32, [jt, jf]: [u8; 2]) -> sock_filter {
    sock_filter { code: code as u16, jt, jf, k }
}

fn load(offset: u32) -> sock_filter {
    step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, [0, 0])
}

fn answer(action: u32) -> sock_filter {
    step(libc::BPF_RET, action, [0, 0])
}

/// `steps`, which must end in an answer, if the loaded word passes `test` with `value`.
fn when(test: u32, value: u32, steps: &[sock_filter]) -> Vec<sock_filter> {
    [&[step(libc::BPF_JMP | test, value, [0, steps.len() as u8])], steps].concat()
}

/// Empty if there is nothing to filter. A `tool` is the compiler, run by ourselves.
pub(super) fn program(is_traced: bool, is_tool: bool, network: Network) -> Vec<sock_filter> {
    if !is_traced && network != Network::Refused {
        return Vec::new();
    }
    let allow = answer(libc::SECCOMP_RET_ALLOW);
    let trace = if is_traced { answer(libc::SECCOMP_RET_TRACE) } else { allow };
    let refuse = answer(libc::SECCOMP_RET_ERRNO | libc::EACCES as u32);
    let allow_if = |index, test, value| [vec![load(argument(index))], when(test, value, &[allow])];

    // The calls of another architecture have other numbers.
    let foreign = if network == Network::Refused { refuse } else { trace };
    let mut steps =
        vec![load(ARCHITECTURE), step(libc::BPF_JMP | libc::BPF_JEQ, ARCH, [1, 0]), foreign];
    steps.push(load(NUMBER));
    if network != Network::Private {
        let mut socket = allow_if(0, libc::BPF_JEQ, libc::AF_UNIX as u32).concat();
        socket.extend(when(libc::BPF_JEQ, libc::AF_NETLINK as u32, &[allow]));
        socket.push(foreign);
        steps.extend(when(libc::BPF_JEQ, libc::SYS_socket as u32, &socket));
    }
    for &(call, meaning) in CALLS.iter().chain(OLDER_CALLS).filter(|_| is_traced) {
        let mut own = match call {
            _ if is_tool && (READING_LINKS.contains(&call) || meaning == Meaning::Vfork) => {
                continue;
            }
            // With this flag they ask about an open file.
            libc::SYS_newfstatat => {
                allow_if(3, libc::BPF_JSET, libc::AT_EMPTY_PATH as u32).concat()
            }
            libc::SYS_statx => allow_if(2, libc::BPF_JSET, libc::AT_EMPTY_PATH as u32).concat(),
            _ => Vec::new(),
        };
        own.extend(allow_if(5, libc::BPF_JEQ, OWN_CALL).concat());
        own.push(trace);
        steps.extend(when(libc::BPF_JEQ, call as u32, &own));
    }
    steps.push(allow);
    steps
}
