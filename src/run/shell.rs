//! Running a project's build command, confined as a test is.

use std::ffi::{CString, OsString};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{self, Pid, Resource, Signal, WaitId, WaitIdOptions, WaitOptions};

use super::Confinement;
use super::launch::Launch;
use super::server::{STOP_LATENCY, memory_file};
use crate::build::Shell;
use crate::error::{Error, IoContext, Result};

const TIME_LIMIT: Duration = Duration::from_secs(3600);
const FILE_LIMIT: u64 = 4 << 30;

/// `/bin/sh` under a confinement.
pub(crate) struct ConfinedShell<'a> {
    pub confinement: Confinement,
    /// Once set, a script is ended.
    pub stop: &'a AtomicBool,
}

impl ConfinedShell<'_> {
    fn start(
        &self,
        folder: &Path,
        script: &[u8],
        env: &[(&str, OsString)],
        log: &File,
    ) -> io::Result<Pid> {
        let mut input = memory_file()?;
        input.write_all(script)?;
        input.rewind()?;
        let variable = |(name, value): &(&str, OsString)| {
            CString::new([name.as_bytes(), b"=", value.as_encoded_bytes()].concat())
        };
        Launch {
            executable: c"/bin/sh",
            programs: None,
            name: c"sh",
            env: &env.iter().map(variable).collect::<Result<Vec<_>, _>>()?,
            files: &[(input.as_fd(), 0), (log.as_fd(), 1), (log.as_fd(), 2)],
            limits: &[(Resource::Fsize, FILE_LIMIT), (Resource::Core, 0)],
            fixed_addresses: false,
            blocks_signals: false,
            dies_with_thread: true,
            namespaces: self.confinement.namespaces(folder)?.as_ref(),
            landlock: self.confinement.landlock(folder)?.as_ref().map(AsFd::as_fd),
        }
        .spawn()
    }
}

impl Shell for ConfinedShell<'_> {
    fn view(&self, folder: &Path) -> PathBuf {
        self.confinement.view(folder).to_owned()
    }

    fn run(
        &self,
        folder: &Path,
        script: &[u8],
        env: &[(&str, OsString)],
        log: &File,
    ) -> Result<Option<ExitStatus>> {
        if !self.confinement.allows_scripts() {
            return Err(Error::unmet(
                "the build command needs a shell, which this system cannot confine",
                "pass --unconfined, if you trust the project",
            ));
        }
        let shell = self.start(folder, script, env, log).cannot("start", "/bin/sh")?;
        let (started, (sender, ended)) = (Instant::now(), mpsc::channel());
        let has_ended = thread::scope(|scope| {
            // The shell is not reaped yet, so that its id still names its group below.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            scope.spawn(move || {
                let _ = retry_on_intr(|| process::waitid(WaitId::Pid(shell), options));
                sender.send(())
            });
            let mut has_ended = false;
            while !has_ended && !self.stop.load(Ordering::Relaxed) && started.elapsed() < TIME_LIMIT
            {
                has_ended = ended.recv_timeout(STOP_LATENCY).is_ok();
            }
            let _ = process::kill_process_group(shell, Signal::KILL);
            has_ended
        });
        let status = retry_on_intr(|| process::waitpid(Some(shell), WaitOptions::empty()))
            .cannot("wait for", "/bin/sh")?;
        if self.stop.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        Ok(status.filter(|_| has_ended).map(|(_, status)| ExitStatus::from_raw(status.as_raw())))
    }
}
