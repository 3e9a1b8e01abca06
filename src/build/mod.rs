//! Compiling a version with coverage and linking the runtime into it.
//!
//! A `blueprint` lists the units and executables, from the manifest or from a record of a
//! `project`'s own command. `compile` makes the objects, and `link` the executables.
//! `relocate` moves a recorded compile to our folder, and `names` tells which file a name means.

mod blueprint;
mod clashes;
mod code;
mod compile;
mod depends;
mod dialect;
mod keys;
mod link;
mod names;
mod preprocessed;
mod program;
mod project;
mod relocate;
mod runtime;
mod toolchain;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use blueprint::Blueprint;
use bstr::ByteSlice;
pub(crate) use dialect::Dialect;
use dialect::RENAMED;
pub(crate) use keys::{key, source_key};
pub(crate) use program::Program;
pub(crate) use project::{Shell, Site, outside_key};
use tempfile::TempDir;
pub use toolchain::Toolchain;
pub(crate) use toolchain::run as run_tool;

use crate::error::{Error, IoContext, Result};
use crate::store::Store;
use crate::subject::{Subject, Version};

/// Builds the versions of one subject with one toolchain.
pub(crate) struct Builder<'a> {
    toolchain: &'a Toolchain,
    /// Keeps the records of projects' commands.
    store: &'a Store,
    shell: &'a dyn Shell,
    objcopy: PathBuf,
    /// Holds the compiled runtime, and a folder for each [`Program`].
    folder: TempDir,
    /// The first that was built, whose objects serve the later ones.
    first: OnceLock<Program>,
    /// What a project's command does to the golden version.
    recipe: OnceLock<project::Recipe>,
}

/// Why a build has failed, in the tools' words.
enum Failure {
    Compiling(Vec<u8>),
    Linking(Vec<u8>),
}

/// A function's name as the subject spells it.
pub(crate) fn original_name(compiled: &str) -> &str {
    compiled.strip_prefix(RENAMED).unwrap_or(compiled)
}

impl<'a> Builder<'a> {
    pub fn new(
        toolchain: &'a Toolchain,
        store: &'a Store,
        shell: &'a dyn Shell,
        scratch: &Path,
    ) -> Result<Self> {
        let folder = TempDir::new_in(scratch).cannot("create a folder in", scratch)?;
        runtime::install(toolchain, folder.path())?;
        let (objcopy, first, recipe) =
            (toolchain.binutil("objcopy")?, OnceLock::new(), OnceLock::new());
        Ok(Self { toolchain, store, shell, objcopy, folder, first, recipe })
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
        let mut program = built.map_err(|(Failure::Compiling(said) | Failure::Linking(said))| {
            Error::in_file(
                &subject.origin,
                format!("{} does not build:\n{}", version.name, excerpt(&said)),
                match version.project {
                    None => "correct the source, or give the flags and libraries that it needs under [build] in subject.toml",
                    Some(_) => "correct the source, and have the command make every object with $CC, cc or gcc",
                },
            )
        })?;
        if self.first.get().is_none() {
            if let Some(clash) = program.private_name_clash(self.toolchain)? {
                Arc::make_mut(&mut program.blueprint).unlike_own_build.get_or_insert(clash);
            }
            self.first.get_or_init(|| program.clone());
        }
        Ok(program)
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
                match self.link(version, &program)? {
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
