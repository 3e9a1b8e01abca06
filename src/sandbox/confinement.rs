//! What this system offers to keep a test inside its own folder and its own processes.

use std::fmt;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};

use super::filter::Network;
use super::launch::Launch;
use super::namespaces::{
    DEVICES, NEW_TERMINAL, Namespaces, PRIVATE_FOLDER, SHARED_MEMORY, TERMINALS,
};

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
            namespaces: namespaces_work(),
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

    pub(crate) fn has_namespaces(self) -> bool {
        self.namespaces
    }

    pub(super) fn drops_privileges(self) -> bool {
        self.namespaces || self.landlocks_files
    }

    /// Whether tests find a folder of their own in this file's place.
    pub(crate) fn hides(self, file: &Path) -> bool {
        self.namespaces && [PRIVATE_FOLDER, SHARED_MEMORY].iter().any(|it| file.starts_with(it))
    }

    /// Where a confined process sees its own `folder`.
    pub(crate) fn view(self, folder: &Path) -> &Path {
        if self.namespaces { Path::new(PRIVATE_FOLDER) } else { folder }
    }
}

/// The name of the folder that holds a worker's programs in `bin`, their libraries in `lib`, and
/// their counts in `data`. The C code in `build` looks for it too.
pub(crate) const KIT: &str = ".faultlab";

/// The confinement of one launch.
#[derive(Clone, Debug)]
pub(crate) struct Jail {
    pub confinement: Confinement,
    /// The folder that it may write to.
    pub folder: PathBuf,
    /// The [`KIT`], for a test. `folder` must then hold an empty folder of that name, to mount it on.
    pub kit: Option<PathBuf>,
    /// Whether the subject allows more of a network than a loopback device of its own.
    pub has_network: bool,
}

impl Jail {
    /// Where its processes see its folder.
    pub fn view(&self) -> &Path {
        self.confinement.view(&self.folder)
    }

    /// Where they see its kit.
    pub fn kit_view(&self) -> Option<PathBuf> {
        let mounted = || Path::new(PRIVATE_FOLDER).join(KIT);
        self.kit.clone().map(|kit| if self.confinement.namespaces { mounted() } else { kit })
    }

    pub(super) fn programs_folder(&self) -> Option<PathBuf> {
        Some(self.kit_view()?.join("bin"))
    }

    pub(super) fn namespaces(&self) -> Option<Namespaces<'_>> {
        let kit = self.kit.as_deref();
        self.confinement.namespaces.then(|| Namespaces::new(&self.folder, kit, self.has_network))
    }

    pub(super) fn network(&self) -> Network {
        match self.confinement {
            _ if self.has_network => Network::Open,
            Confinement { is_waived: true, .. } => Network::Open,
            Confinement { namespaces: true, .. } => Network::Private,
            _ => Network::Refused,
        }
    }

    /// Rules that allow writing only in its own folders, and signalling only among those who obey
    /// them. In namespaces, the folders must have been mounted.
    pub(super) fn landlock(&self) -> io::Result<Option<OwnedFd>> {
        if !self.confinement.landlocks_files {
            return Ok(None);
        }
        let mut folders = vec![self.view().to_owned()];
        folders.extend(self.kit_view().map(|kit| kit.join("data")));
        let mut devices = DEVICES.to_vec();
        if self.confinement.namespaces {
            folders.push(SHARED_MEMORY.into());
            devices.extend([TERMINALS, NEW_TERMINAL]);
        }
        let writing = AccessFs::from_write(ABI::V3);
        let rules = || {
            (Ruleset::default().handle_access(writing)?.scope(Scope::Signal)?.create()?)
                .add_rules(path_beneath_rules(
                    folders,
                    writing & !(AccessFs::MakeBlock | AccessFs::MakeChar),
                ))?
                .add_rules(path_beneath_rules(devices, AccessFs::WriteFile | AccessFs::Truncate))
        };
        Ok(rules().map_err(io::Error::other)?.into())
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
fn namespaces_work() -> bool {
    let confinement = Confinement { namespaces: true, is_waived: false, ..Confinement::WAIVED };
    let jail = Jail { confinement, folder: PRIVATE_FOLDER.into(), kit: None, has_network: false };
    Launch { jail: Some(jail), is_traced: false, ..Launch::shell(b":") }.succeeds()
}
