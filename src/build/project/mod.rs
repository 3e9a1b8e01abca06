//! Building a project from a record of what its own command does.
//!
//! `command` runs it with a stand-in for the compiler, whose `calls` are recorded. `linked` finds
//! the calls that went into each executable, and `recipe` keeps all that is needed to repeat them.
//! `arguments` reads a call's words, `link_flags` picks from a link's, and `remedy` adds to both.
//! `own_build` keeps what the command itself has linked, for the reference engine.

mod arguments;
mod calls;
mod command;
mod link_flags;
mod linked;
mod own_build;
mod recipe;
mod remedy;
mod site;

use std::ptr;

use bstr::ByteSlice;
pub(super) use recipe::Recipe;
pub(crate) use site::Site;

use super::keys::{project_key, tools_key};
use super::plain::PlainFiles;
use super::{Builder, Dialect, Failure, Program};
use crate::dependencies::{Dependencies, Stamper};
use crate::error::Result;
use crate::store::{Key, Record};
use crate::subject::{FileTree, Project, Subject, Version};

impl Builder<'_> {
    /// Builds `version` by the golden version's recipe if that will do, and otherwise by its own.
    pub(super) fn build_project(
        &self,
        subject: &Subject,
        version: &Version,
        project: &Project,
        dialect: Dialect,
    ) -> Result<Result<Program, Failure>> {
        let follow = |(recipe, dependencies): &(Recipe, Dependencies)| {
            let built =
                self.follow(subject, version, recipe.blueprint(subject, version), dialect.clone())?;
            Ok(built.inspect(|program| program.depend_on(dependencies.clone())))
        };
        let is_shared = subject.golden.project.as_deref().is_some_and(|it| ptr::eq(it, project));
        if is_shared && self.recipe.get().is_none() {
            // Where mutants are tried, a faulty version stands as the golden one.
            let (sources, defines) = (project.original.clone(), Vec::new());
            let original = Version { sources, defines, ..subject.golden.clone() };
            let recipe = self.recipe_of(subject, &original, project)?;
            self.recipe.get_or_init(|| recipe);
        }
        if let Some(golden) =
            self.recipe.get().filter(|it| is_shared && it.0.serves(version, project))
        {
            let built = follow(golden)?;
            // The fault may need a file, or a member of an archive, that the golden version does not.
            let lacks_something = match &built {
                Ok(_) => false,
                Err(Failure::Compiling(said)) => said.contains_str("No such file or directory"),
                Err(Failure::Linking(_)) => true,
            };
            if !lacks_something {
                return Ok(built);
            }
        }
        follow(&self.recipe_of(subject, version, project)?)
    }

    /// From the store, or else by running the command.
    fn recipe_of(
        &self,
        subject: &Subject,
        version: &Version,
        project: &Project,
    ) -> Result<(Recipe, Dependencies)> {
        match self.stored(subject, version, project)? {
            Some(stored) => Ok(stored),
            None => self.record(subject, version, project).map(|(recipe, _, read)| (recipe, read)),
        }
    }

    /// What the command links for `version`: from the store, or else by running it.
    pub(super) fn own_build(
        &self,
        subject: &Subject,
        version: &Version,
        project: &Project,
    ) -> Result<(PlainFiles, Dependencies)> {
        match self.stored(subject, version, project)? {
            Some(stored) => Ok(stored),
            None => self.record(subject, version, project).map(|(_, files, read)| (files, read)),
        }
    }

    /// What an earlier run of the command has left, unless something that it read has changed.
    pub(super) fn stored<T: Record>(
        &self,
        subject: &Subject,
        version: &Version,
        project: &Project,
    ) -> Result<Option<(T, Dependencies)>> {
        let records = self.store.load_as(self.record_key::<T>(subject, version, project))?.batches;
        let record = Stamper::new(self.store, &FileTree::default()).fresh(records).next();
        Ok(record.map(|it| {
            (it.value, it.stamps.into_iter().map(|(dependency, _)| dependency).collect())
        }))
    }

    /// Runs the command, and stores what it has done and made.
    fn record(
        &self,
        subject: &Subject,
        version: &Version,
        project: &Project,
    ) -> Result<(Recipe, PlainFiles, Dependencies)> {
        let no_inputs = FileTree::default();
        let stamper = Stamper::new(self.store, &no_inputs);
        let built = self.run_command(subject, version, project)?;
        let (recipe, read) = (Recipe::new(self.toolchain, &built)?, self.read_by(&built));
        let files = own_build::gather(&built, &recipe.blueprint(subject, version))?;
        let files = stamper.save(
            self.record_key::<PlainFiles>(subject, version, project),
            &subject.name,
            files,
            &read,
        )?;
        let recipe = stamper.save(
            self.record_key::<Recipe>(subject, version, project),
            &subject.name,
            recipe,
            &read,
        )?;
        Ok((recipe, files, read))
    }

    fn record_key<T: Record>(
        &self,
        subject: &Subject,
        version: &Version,
        project: &Project,
    ) -> Key {
        let mut key = tools_key(self.toolchain, Some(project));
        key.add(T::KIND).add(project_key(project, &version.sources)).add_all(&version.defines);
        key.add_all(&subject.golden.flags)
            .add_all(&subject.golden.libs)
            .add(self.confinement.key());
        key.finish()
    }
}
