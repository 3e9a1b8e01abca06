//! A launch's own view of the system: all of it read-only but `/tmp` and `/dev/shm`, no other
//! processes, and no network but a loopback device.

use std::ffi::{CString, c_int};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io, mem};

use libc::{AT_RECURSIVE, MOUNT_ATTR_NODEV, MOUNT_ATTR_NOSUID, MOUNT_ATTR_RDONLY};
use rustix::mount::{
    MountFlags, MountPropagationFlags, mount, mount_bind, mount_bind_recursive, mount_change,
};
use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{getegid, geteuid};

use super::{KIT, checked};

/// Where every worker's folder appears. Old programs write here whatever `TMPDIR` says.
pub(super) const PRIVATE_FOLDER: &str = "/tmp";
pub(crate) const SHARED_MEMORY: &str = "/dev/shm";
pub(super) const TERMINALS: &str = "/dev/pts";
pub(super) const NEW_TERMINAL: &str = "/dev/ptmx";
pub(crate) const DEVICES: [&str; 5] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// Tests run as `nobody` whoever starts them, so root gets the same results and keeps no privilege.
const NOBODY: u32 = 65534;

pub(super) struct Namespaces<'a> {
    folder: &'a Path,
    kit: Option<&'a Path>,
    has_network: bool,
    /// Ours, which the new namespace would not tell.
    user: u32,
    group: u32,
}

impl<'a> Namespaces<'a> {
    pub fn new(folder: &'a Path, kit: Option<&'a Path>, has_network: bool) -> Self {
        Self { folder, kit, has_network, user: geteuid().as_raw(), group: getegid().as_raw() }
    }

    pub fn clone_flags(&self) -> c_int {
        let network = if self.has_network { 0 } else { libc::CLONE_NEWNET };
        libc::CLONE_NEWUSER | libc::CLONE_NEWNS | libc::CLONE_NEWPID | libc::CLONE_NEWIPC | network
    }

    /// Sets them up, from their first process.
    pub fn enter(&self) -> io::Result<()> {
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{NOBODY} {} 1", self.user))?;
        fs::write("/proc/self/gid_map", format!("{NOBODY} {} 1", self.group))?;
        // Were process ids the same in each namespace, a test that prints its own would seem steady
        // until the tests were shared out in another way. Not every kernel has this setting.
        static LAUNCHES: AtomicUsize = AtomicUsize::new(0);
        let last_id = 1000 + LAUNCHES.fetch_add(1, Ordering::Relaxed) * 7919 % 20000;
        let _ = fs::write("/proc/sys/kernel/ns_last_pid", last_id.to_string());

        self.freeze()?;
        self.furnish()?;
        if self.has_network { Ok(()) } else { raise_loopback() }
    }

    /// Makes every file read-only, and every device but the harmless ones unusable.
    fn freeze(&self) -> io::Result<()> {
        mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        let frozen = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID;
        change_mount("/".as_ref(), AT_RECURSIVE, frozen, 0)?;
        DEVICES.into_iter().try_for_each(|device| {
            mount_bind(device, device)?;
            change_mount(device.as_ref(), 0, 0, MOUNT_ATTR_NODEV)
        })
    }

    /// Puts the launch's folders in place. What was in `/tmp` is then out of sight.
    fn furnish(&self) -> io::Result<()> {
        if let Some(kit) = self.kit {
            let (place, data) = (self.folder.join(KIT), self.folder.join(KIT).join("data"));
            mount_bind(kit, place)?;
            mount_bind(&data, &data)?;
            change_mount(&data, 0, 0, MOUNT_ATTR_RDONLY)?;
        }
        mount_bind_recursive(self.folder, PRIVATE_FOLDER)?;
        change_mount(PRIVATE_FOLDER.as_ref(), 0, 0, MOUNT_ATTR_RDONLY)?;

        // A system may lack these folders, and a container may refuse the mounts.
        let plain = MountFlags::NOSUID | MountFlags::NODEV;
        let _ = mount("shm", SHARED_MEMORY, "tmpfs", plain, c"size=1g");
        let _ = mount("pts", TERMINALS, "devpts", MountFlags::NOSUID, c"newinstance,ptmxmode=666")
            .and_then(|()| mount_bind("/dev/pts/ptmx", NEW_TERMINAL));
        // Without it, `ps` shows other processes, but none can be signalled.
        let _ =
            mount("proc", "/proc", "proc", plain | MountFlags::RDONLY | MountFlags::NOEXEC, None);
        Ok(())
    }
}

/// Sets and clears attributes of the mount at `path`. rustix lacks this call.
fn change_mount(path: &Path, flags: c_int, attr_set: u64, attr_clr: u64) -> io::Result<()> {
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    let (path, size) = (CString::new(path.as_os_str().as_bytes())?, size_of_val(&change));
    let call = libc::SYS_mount_setattr;
    // SAFETY: the kernel only reads the string and the struct, which are live and of this size.
    checked(unsafe { libc::syscall(call, libc::AT_FDCWD, path.as_ptr(), flags, &change, size) })
        .map(drop)
}

fn raise_loopback() -> io::Result<()> {
    let handle = socket(AddressFamily::UNIX, SocketType::DGRAM, None)?;
    // SAFETY: the struct is plain numbers, and the kernel only reads it.
    checked(unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        libc::ioctl(handle.as_raw_fd(), libc::SIOCSIFFLAGS, &request)
    })
    .map(drop)
}
