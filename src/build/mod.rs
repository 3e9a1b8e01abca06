//! Compiling a version with coverage and linking the runtime into it.
//!
//! A `blueprint` lists the units and executables, from the manifest or from a record of a
//! `project`'s own command. `compile` makes the objects, and `link` the executables.
//! `plain` makes the reference engine's builds, and `tools` runs the compiler.
//! `relocate` moves a recorded compile to our folder, and `names` tells which file a name means.

mod blueprint;
mod clashes;
mod code;
mod compile;
mod counters;
mod depends;
mod dialect;
mod keys;
mod link;
mod names;
mod plain;
mod preprocessed;
mod program;
mod project;
mod relocate;
mod runtime;
mod toolchain;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use blueprint::Blueprint;
use bstr::ByteSlice;
pub(crate) use counters::{HEADER_BYTES, Places};
pub(crate) use dialect::Dialect;
use dialect::RENAMED;
pub(crate) use keys::{entries_key, key, source_key};
pub(crate) use plain::PlainBuild;
pub(crate) use program::Program;
pub(crate) use project::Site;
use tempfile::TempDir;
pub use toolchain::Toolchain;
use tools::run_tool;

use crate::dependencies::Dependencies;
use crate::error::{Error, IoContext, Result};
use crate::sandbox::Confinement;
use crate::store::Store;
use crate::subject::{Subject, Version};

/// Builds the versions of one subject with one toolchain.
pub(crate) struct Builder<'a> {
    toolchain: &'a Toolchain,
    /// Keeps the records of projects' commands.
    store: &'a Store,
    /// For those commands.
    confinement: Confinement,
    /// Once set, the tools are ended.
    stop: &'a AtomicBool,
    /// Holds `folder`, and all else that is temporary.
    scratch: &'a Path,
    objcopy: PathBuf,
    /// Holds the compiled runtime, and a folder for each [`Program`].
    folder: TempDir,
    /// The first that was built, whose objects serve the later ones.
    first: OnceLock<Program>,
    /// What a project's command does to the golden version.
    recipe: OnceLock<(project::Recipe, Dependencies)>,
}

/// Why a build has failed, in the tools' words.
enum Failure {
    Compiling(Vec<u8>),
    Linking(Vec<u8>),
}

impl Failure {
    fn into_error(self, subject: &Subject, version: &Version) -> Error {
        let (Self::Compiling(said) | Self::Linking(said)) = self;
        subject.cannot_build(
            format!("{} does not build:\n{}", version.name, excerpt(&said)),
            match version.project {
                None => "correct the source, or give the flags and libraries that it needs under [build] in subject.toml",
                Some(_) => "correct the source, and have the command make every object with $CC, cc or gcc",
            },
        )
    }
}

/// A function's name as the subject spells it.
pub(crate) fn original_name(compiled: &str) -> &str {
    compiled.strip_prefix(RENAMED).unwrap_or(compiled)
}

impl<'a> Builder<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        store: &'a Store,
        confinement: Confinement,
        stop: &'a AtomicBool,
        scratch: &'a Path,
    ) -> Result<Self> {
        let folder = TempDir::new_in(scratch).cannot("create a folder in", scratch)?;
        runtime::install(toolchain, folder.path())?;
        let (objcopy, first, recipe) =
            (toolchain.binutil("objcopy")?, OnceLock::new(), OnceLock::new());
        Ok(Self { toolchain, store, confinement, stop, scratch, objcopy, folder, first, recipe })
    }

    fn new_folder(&self) -> Result<TempDir> {
        TempDir::new_in(self.folder.path()).cannot("create a folder in", self.folder.path())
    }

    /// Builds `version`, adjusting `dialect` until the compiler takes it.
    pub fn build(&self, subject: &Subject, version: &Version, dialect: Dialect) -> Result<Program> {
        let built = match &version.project {
            Some(project) => self.build_project(subject, version, project, dialect)?,
            None => self.follow(subject, version, Blueprint::listed(subject, version), dialect)?,
        };
        let mut program = built.map_err(|failure| failure.into_error(subject, version))?;
        if self.first.get().is_none() {
            if let Some(clash) = program.private_name_clash(self.toolchain)? {
                Arc::make_mut(&mut program.blueprint).unlike_own_build.get_or_insert(clash);
            }
            self.first.get_or_init(|| program.clone());
        }
        Ok(program)
    }

    /// Builds `version` for the reference engine.
    pub fn build_plainly(
        &self,
        subject: &Subject,
        version: &Version,
        dialect: Dialect,
    ) -> Result<PlainBuild<'a>> {
        if let Some(project) = &version.project {
            let (files, dependencies) = self.own_build(subject, version, project)?;
            return self.unpack(files, dialect, dependencies);
        }
        let program =
            self.follow(subject, version, Blueprint::listed(subject, version).plain(), dialect)?;
        self.plain_build(&program.map_err(|failure| failure.into_error(subject, version))?)
    }

    /// Whether the reference engine can build a version that [`Self::build`] cannot. A project's
    /// command is not run again to find out: it has been, if that could have helped.
    pub fn builds_plainly(
        &self,
        subject: &Subject,
        version: &Version,
        dialect: &Dialect,
    ) -> Result<bool> {
        match &version.project {
            Some(project) => {
                Ok(self.stored::<plain::PlainFiles>(subject, version, project)?.is_some())
            }
            None => match self.build_plainly(subject, version, dialect.clone()) {
                Err(Error::Build { .. }) => Ok(false),
                built => built.map(|_| true),
            },
        }
    }

    fn follow(
        &self,
        subject: &Subject,
        version: &Version,
        blueprint: Blueprint,
        mut dialect: Dialect,
    ) -> Result<Result<Program, Failure>> {
        let blueprint = Arc::new(blueprint);
        // A project's command has shown that its own flags will do.
        let may_adjust = version.project.is_none();
        let mut first_failure = None;
        loop {
            let mut program = Program::new(self.new_folder()?, blueprint.clone(), dialect.clone())?;
            let (is_compiled, diagnostics) = self.compile(version, &mut program)?;
            if may_adjust && dialect.learn(&diagnostics.to_str_lossy()) {
                continue;
            }
            let failure = if is_compiled {
                check_scope(subject, version, &program)?;
                if subject.compare.exit_code
                    && version.name == subject.golden.name
                    && blueprint.targets.len() == 1
                {
                    program.dialect.learn_of_main(&diagnostics.to_str_lossy());
                }
                let link = if blueprint.is_plain { Self::link_with_keeper } else { Self::link };
                match link(self, version, &program)? {
                    None => return Ok(Ok(program)),
                    Some(complaint) => Failure::Linking(complaint),
                }
            } else {
                // What an older standard says of modern code would mislead.
                first_failure.unwrap_or(Failure::Compiling(diagnostics))
            };
            if !(may_adjust && dialect.relax()) {
                return Ok(Err(failure));
            }
            first_failure = Some(failure);
        }
    }
}

/// Spectra without columns would make every later number meaningless.
fn check_scope(subject: &Subject, version: &Version, program: &Program) -> Result<()> {
    let is_plain = version.project.is_none() && version.scope.is_everything();
    if is_plain || program.objects.iter().any(|object| object.has_functions) {
        return Ok(());
    }
    let units = program.blueprint.units.iter().map(|unit| unit.source().display().to_string());
    Err(Error::in_file(
        &subject.origin,
        format!(
            "no C function is left to cover; the compiled files include {}",
            units.take(5).collect::<Vec<_>>().join(", ")
        ),
        "make the patterns under [coverage] match some C files, by their paths from `source`",
    ))
}

/// The start of a tool's complaint, from its first error on.
pub(crate) fn excerpt(diagnostics: &[u8]) -> String {
    let lines: Vec<_> = diagnostics.lines().collect();
    let first = lines
        .iter()
        .position(|line| line.contains_str("error: ") && !line.starts_with(b"collect2"));
    let shown =
        lines[first.unwrap_or(0)..].iter().take(12).map(|line| format!("  {}", line.as_bstr()));
    shown.collect::<Vec<_>>().join("\n")
}
