//! Choosing the store.

use std::path::PathBuf;
use std::{env, fs};

use faultlab::error::IoContext;
use faultlab::spectra::Group;
use faultlab::store::Store;
use faultlab::subject::Subject;
use faultlab::{Error, Result};

use super::Context;

const DEFAULT_STORE: &str = ".faultlab";

/// The default store of a command that runs inside a subject.
pub fn cache_store() -> Option<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(cache.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("faultlab"))
}

impl Context {
    /// The first call chooses it, so that one must name all the command's `subjects`. The default
    /// moves to the user's cache rather than lie inside one of them.
    pub fn store<'a>(&self, subjects: impl IntoIterator<Item = &'a Subject>) -> Result<&Store> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let root = match &self.options.store {
            Some(chosen) => chosen.clone(),
            None if is_inside(subjects)? => {
                let problem = "the default store would lie inside the subject's folder";
                let root = cache_store()
                    .ok_or_else(|| Error::unmet(problem, "name another with --store"))?;
                self.console.note(format_args!(
                    "the store is {}, so that the subject's folder stays as it is",
                    root.display()
                ));
                root
            }
            None => DEFAULT_STORE.into(),
        };
        Ok(self.store.get_or_init(|| Store::new(root)))
    }
}

/// Whether the current folder lies in any of `subjects`.
fn is_inside<'a>(subjects: impl IntoIterator<Item = &'a Subject>) -> Result<bool> {
    let here = env::current_dir().cannot("read", ".")?;
    let holds_us = |origin: &PathBuf| {
        fs::canonicalize(origin).is_ok_and(|origin| match origin.parent() {
            Some(folder) if origin.extension().is_some_and(|it| it == "toml") => {
                here.starts_with(folder)
            }
            _ => here.starts_with(origin),
        })
    };
    let on_disk = subjects.into_iter().filter(|subject| subject.group != Group::Bundled);
    Ok(on_disk.flat_map(|subject| subject.base.iter().chain([&subject.origin])).any(holds_us))
}
