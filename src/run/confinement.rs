//! What this system offers to keep a test inside its own folder and its own processes.

use std::fmt;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use rustix::process::{WaitOptions, waitpid};

use super::launch::Launch;
use super::namespaces::{DEVICES, Namespaces, PRIVATE_FOLDER};

/// The means by which tests are confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Confinement {
    namespaces: bool,
    /// Landlock restricts writing.
    landlocks_files: bool,
    /// It restricts truncating and signalling too, as it does from Linux 6.12.
    landlocks_signals: bool,
    is_waived: bool,
}

impl Confinement {
    /// None, by the user's choice. Scripts run all the same.
    pub const WAIVED: Self = Self {
        namespaces: false,
        landlocks_files: false,
        landlocks_signals: false,
        is_waived: true,
    };

    /// All that the system lets this user have.
    pub fn detect() -> Self {
        let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        Self {
            namespaces: namespaces_work().unwrap_or(false),
            // Before its second version, Landlock forbids every rename from one folder to another.
            landlocks_files: strict()
                .handle_access(AccessFs::from_write(ABI::V2))
                .and_then(Ruleset::create)
                .is_ok(),
            landlocks_signals: strict().scope(Scope::Signal).and_then(Ruleset::create).is_ok(),
            is_waived: false,
        }
    }

    /// Whether a test that needs a shell may run: it can harm neither files nor processes, or the
    /// user takes the risk.
    pub fn allows_scripts(self) -> bool {
        self.namespaces || self.landlocks_signals || self.is_waived
    }

    /// What decides how the world looks to a test.
    pub(crate) fn key(self) -> [u8; 1] {
        [if self.namespaces { 2 } else { self.landlocks_files.into() }]
    }

    /// Whether tests find their own folder in this file's place.
    pub(crate) fn hides(self, file: &Path) -> bool {
        self.namespaces && file.starts_with(PRIVATE_FOLDER)
    }

    /// Where a test sees the worker's `folder`.
    pub(super) fn view(self, folder: &Path) -> &Path {
        if self.namespaces { Path::new(PRIVATE_FOLDER) } else { folder }
    }

    pub(super) fn namespaces(self, folder: &Path) -> io::Result<Option<Namespaces>> {
        self.namespaces.then(|| Namespaces::new(folder)).transpose()
    }

    /// Rules that allow writing only in `folder`, and signalling only among those who obey them.
    pub(super) fn landlock(self, folder: &Path) -> io::Result<Option<OwnedFd>> {
        if !self.landlocks_files {
            return Ok(None);
        }
        let writing = AccessFs::from_write(ABI::V3);
        let devices = DEVICES.iter().filter_map(|device| device.to_str().ok());
        let rules = || {
            (Ruleset::default().handle_access(writing)?.scope(Scope::Signal)?.create()?)
                .add_rules(path_beneath_rules(
                    [folder],
                    writing & !(AccessFs::MakeBlock | AccessFs::MakeChar),
                ))?
                .add_rules(path_beneath_rules(devices, AccessFs::WriteFile | AccessFs::Truncate))
        };
        Ok(rules().map_err(io::Error::other)?.into())
    }

    /// The first process of a namespace is out of its tests' reach. Any other server is only if
    /// each test obeys the rules afresh.
    pub(super) fn landlocks_each_test(self) -> bool {
        self.landlocks_signals && !self.namespaces
    }
}

impl fmt::Display for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match (self.namespaces, self.landlocks_files, self.landlocks_signals) {
            (true, true, _) => "namespaces and Landlock",
            (true, false, _) => "namespaces",
            (false, _, true) => "Landlock",
            (false, true, false) => "Landlock for files only",
            (false, false, false) => "none",
        })
    }
}

/// Systems forbid them in many ways, some only at the first mount, so we try.
fn namespaces_work() -> io::Result<bool> {
    let no_commands = File::open("/dev/null")?;
    let shell = Launch {
        executable: c"/bin/sh",
        programs: None,
        name: c"sh",
        env: &[],
        files: &[(no_commands.as_fd(), 0)],
        limits: &[],
        fixed_addresses: false,
        blocks_signals: true,
        dies_with_thread: false,
        namespaces: Some(&Namespaces::new(Path::new(PRIVATE_FOLDER))?),
        landlock: None,
    };
    Ok(waitpid(Some(shell.spawn()?), WaitOptions::empty())?
        .is_some_and(|(_, status)| status.exit_status() == Some(0)))
}
