//! Building a project from a record of what its own command does.
//!
//! `command` runs it with a stand-in for the compiler, whose `calls` are recorded. `linked` finds
//! the calls that went into each executable, and `recipe` keeps all that is needed to repeat them.
//! `arguments` reads a call's words, `link_flags` picks from a link's, and `remedy` adds to both.
//! `watch` sees which sources its scripts read, and `outside` when its libraries change.

mod arguments;
mod calls;
mod command;
mod link_flags;
mod linked;
mod outside;
mod recipe;
mod remedy;
mod site;
mod watch;

use std::ptr;

use bstr::ByteSlice;
pub(crate) use command::Shell;
pub(super) use recipe::Recipe;
pub(crate) use site::Site;

use super::keys::project_key;
use super::{Builder, Dialect, Failure, Program, Toolchain};
use crate::error::Result;
use crate::store::{Key, KeyBuilder, Store};
use crate::subject::{Project, Subject, Version};

/// This module's own text, which decides what is built and so belongs in the store's keys.
pub(super) const DEFINITION: [&str; 15] = [
    command::COMPILER,
    command::MARK,
    command::EXPANDER,
    watch::WATCHER,
    include_str!("../names.rs"),
    include_str!("../relocate.rs"),
    include_str!("arguments.rs"),
    include_str!("link_flags.rs"),
    include_str!("remedy.rs"),
    include_str!("calls.rs"),
    include_str!("command.rs"),
    include_str!("linked.rs"),
    include_str!("outside.rs"),
    include_str!("recipe.rs"),
    include_str!("watch.rs"),
];

/// Covers the headers and libraries that a project takes from outside. Other subjects have none.
pub(crate) fn outside_key(toolchain: &Toolchain, store: &Store, subject: &Subject) -> Option<Key> {
    Some(golden_key(toolchain, store, subject, subject.golden.project.as_ref()?))
}

/// Covers all that decides what the command does to the golden version.
fn golden_key(toolchain: &Toolchain, store: &Store, subject: &Subject, project: &Project) -> Key {
    let mut key = KeyBuilder::new("command");
    key.add(toolchain.identity()).add_all(DEFINITION).add(project_key(project, &project.original));
    key.add_all(&subject.golden.flags).add_all(&subject.golden.libs);
    outside::state(store, &subject.name, key.finish())
}

impl Builder<'_> {
    /// Builds `version` by the golden version's recipe if that will do, and otherwise by its own.
    pub(super) fn build_project(
        &self,
        subject: &Subject,
        version: &Version,
        project: &Project,
        dialect: Dialect,
    ) -> Result<Result<Program, Failure>> {
        let follow = |recipe: &Recipe| {
            self.follow(subject, version, recipe.blueprint(subject, version), dialect.clone())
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
            self.recipe.get().filter(|it| is_shared && it.serves(version, project))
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
    fn recipe_of(&self, subject: &Subject, version: &Version, project: &Project) -> Result<Recipe> {
        let mut key = KeyBuilder::new("recipe");
        let golden = golden_key(self.toolchain, self.store, subject, project);
        key.add(golden).add(project_key(project, &version.sources)).add_all(&version.defines);
        if let Some(stored) = self.store.load_as(key.finish())?.batches.pop() {
            return Ok(stored);
        }
        let built = self.run_command(subject, version, project)?;
        let (recipe, foreign) = Recipe::new(self.toolchain, &built)?;
        outside::remember(self.store, golden, &subject.name, &foreign)?;
        self.store.save(key.finish(), &subject.name, &recipe)?;
        Ok(recipe)
    }
}
