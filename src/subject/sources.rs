//! The files of a source folder that a build reads, and no others.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, take_until};
use nom::character::complete::{char, space0};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use super::volume::{Budget, Kind, Volume, is_hidden, route};
use super::{Entry, FileTree};
use crate::text::without_bom;
use crate::{Error, Result};

/// A source folder, with the changes that make one version of it.
#[derive(Clone)]
pub(crate) struct SourceFolder<'a> {
    volume: &'a Volume,
    path: &'a Path,
    /// The C files at its top, and its headers at any depth.
    listed: BTreeSet<PathBuf>,
    /// Its links that stay inside it, each with the path without links that it leads to.
    links: BTreeMap<PathBuf, PathBuf>,
    budget: Budget,
    /// Files that have been read or changed; `None` stands for a deleted one.
    known: BTreeMap<PathBuf, Option<Arc<[u8]>>>,
}

impl<'a> SourceFolder<'a> {
    /// The folder at `path`, less its hidden folders and those that `excluded` gives from its top.
    pub(crate) fn open(volume: &'a Volume, path: &'a Path, excluded: &[PathBuf]) -> Result<Self> {
        let enter = |folder: &Path| is_visible(folder) && !excluded.iter().any(|e| e == folder);
        let (entries, top) = (volume.walk(path, enter)?, volume.resolve(path));
        let links =
            entries.iter().filter(|(_, kind)| *kind == Kind::Link).filter_map(|(name, _)| {
                let target = volume.resolve(&path.join(name))?;
                Some((name.clone(), target.strip_prefix(top.as_ref()?).ok()?.to_owned()))
            });
        let links = links.collect();
        let listed = entries
            .into_iter()
            .filter(|(name, _)| is_header(name) || is_default_unit(name))
            .filter(|(name, kind)| *kind == Kind::File || volume.is_file(&path.join(name)))
            .map(|(name, _)| name)
            .collect();
        Ok(Self { volume, path, listed, links, budget: Budget::default(), known: BTreeMap::new() })
    }

    /// A folder that holds just the files of `tree`. Messages put them below the file `path`.
    pub(super) fn holding(volume: &'a Volume, path: &'a Path, tree: &FileTree) -> Self {
        let known = tree.entries().filter_map(|(name, entry)| match entry {
            Entry::File { bytes, .. } => Some((name.to_owned(), Some(bytes.clone()))),
            Entry::Folder | Entry::Link(_) => None,
        });
        let known: BTreeMap<_, _> = known.collect();
        let links = tree.entries().filter(|(_, entry)| matches!(entry, Entry::Link(_)));
        let links = links.filter_map(|(name, _)| Some((name.to_owned(), tree.resolve(name)?)));
        let links: BTreeMap<_, _> = links.collect();
        Self {
            volume,
            path,
            listed: known.keys().chain(links.keys()).cloned().collect(),
            links,
            budget: Budget::default(),
            known,
        }
    }

    /// The `original` tree of such a folder, with the changes made here.
    pub(super) fn applied_to(&self, original: &FileTree) -> Result<FileTree> {
        let mut tree = original.clone();
        for (name, content) in &self.known {
            let Some(bytes) = content.clone() else {
                tree.remove(name);
                continue;
            };
            if original.file(name) != Some(&bytes) {
                let executable =
                    matches!(original.get(name), Some(Entry::File { executable: true, .. }));
                self.insert(&mut tree, name, Entry::File { bytes, executable })?;
            }
        }
        Ok(tree)
    }

    fn insert(&self, tree: &mut FileTree, name: &Path, entry: Entry) -> Result<()> {
        tree.insert(name, entry).map_err(|problem| {
            Error::in_file(self.path.join(name), format!("the path {problem}"), "rename it")
        })
    }

    /// The path without links or dots that `name` leads to, unless it leaves the folder. Also the
    /// links on the way and the folders that it climbs out of, which a copy needs as well.
    fn follow(&self, name: &Path) -> Option<(PathBuf, Vec<(PathBuf, Entry)>)> {
        let (mut reached, mut passed) = (PathBuf::new(), Vec::new());
        for part in name.components() {
            match part {
                Component::Normal(name) => reached.push(name),
                Component::CurDir => {}
                Component::ParentDir if reached.file_name().is_some() => {
                    let is_there = self.volume.is_folder(&self.path.join(&reached))
                        || self.links.values().any(|target| *target == reached);
                    passed.extend(is_there.then(|| (reached.clone(), Entry::Folder)));
                    reached.pop();
                }
                _ => return None,
            }
            if let Some(target) = self.links.get(&reached) {
                passed.push((reached.clone(), Entry::Link(route(&reached, target))));
                reached.clone_from(target);
            }
        }
        Some((reached, passed))
    }

    /// The name under which the file `name` is kept.
    fn real(&self, name: &Path) -> PathBuf {
        self.follow(name).map_or_else(|| name.to_owned(), |(real, _)| real)
    }

    /// The content of the file `name`, if there is one.
    pub(crate) fn read(&mut self, name: &Path) -> Result<Option<Arc<[u8]>>> {
        let name = &self.real(name);
        if let Some(content) = self.known.get(name) {
            return Ok(content.clone());
        }
        let path = self.path.join(name);
        if !self.volume.is_file(&path) {
            return Ok(None);
        }
        let content = self.volume.read_file(&path, &mut self.budget)?.0;
        self.known.insert(name.to_owned(), Some(content.clone()));
        Ok(Some(content))
    }

    /// Whether a selection has taken the file `name`, or a change has made it.
    pub(super) fn is_in_use(&self, name: &Path) -> bool {
        matches!(self.known.get(&self.real(name)), Some(Some(_)))
    }

    /// Replaces, adds or, given `None`, deletes the file `name`.
    pub(crate) fn change(&mut self, name: &Path, content: Option<Arc<[u8]>>) {
        if content.is_some() {
            self.listed.insert(name.to_owned());
        } else {
            self.listed.remove(name);
        }
        self.known.insert(self.real(name), content);
    }

    /// Lays the files of the folder at `path` over its own.
    pub(super) fn overlay(&mut self, path: &Path) -> Result<()> {
        for (name, _) in self.volume.walk(path, is_visible)? {
            let file = path.join(&name);
            if is_visible(&name) && self.volume.is_file(&file) {
                let (content, _) = self.volume.read_file(&file, &mut self.budget)?;
                self.change(&name, Some(content));
            }
        }
        Ok(())
    }

    /// The C files directly in the folder, sorted.
    pub(crate) fn default_units(&self) -> Vec<PathBuf> {
        self.listed.iter().filter(|name| is_default_unit(name)).cloned().collect()
    }

    /// The units, the headers, and whatever those include when compiled with `flags`. The store
    /// is keyed by these files, so any other would cause needless builds.
    pub(crate) fn select(&mut self, units: &[PathBuf], flags: &[String]) -> Result<FileTree> {
        let searched = include_folders(flags);
        let mut pending = units.to_vec();
        pending.extend(self.listed.iter().filter(|name| is_header(name)).cloned());
        let (mut tree, mut searched_from) = (FileTree::default(), BTreeSet::new());
        let units = Vec::from_iter(units.iter().map(|unit| self.real(unit)));
        while let Some(spelt) = pending.pop() {
            let Some((name, passed)) = self.follow(&spelt) else { continue };
            let Some(content) = self.read(&name)? else { continue };
            for (path, entry) in passed {
                self.insert(&mut tree, &path, entry)?;
            }
            // The compiler looks for a file's includes beside a link to it, not beside the file.
            let own_folder = self.real(spelt.parent().unwrap_or(&spelt));
            if !searched_from.insert((own_folder.clone(), name.clone())) {
                continue;
            }
            for (line, number) in without_bom(&content).lines().zip(1..) {
                let Ok((_, included)) = include(line) else { continue };
                let beside = own_folder.join(included);
                if units.contains(&name) && self.is_outside(&beside) {
                    return Err(Error::at_line(
                        self.path.join(&name),
                        number,
                        format!("`{}` lies outside the source folder", included.display()),
                        "set `source` to a folder that holds both files, and list the C files in \
                         `files`",
                    ));
                }
                pending.push(beside);
                pending.extend(searched.iter().map(|folder| folder.join(included)));
            }
            self.insert(&mut tree, &name, Entry::plain_file(content))?;
        }
        // A flag or a macro may name a file by a link that no `#include` line shows.
        for (link, target) in &self.links {
            if tree.get(target).is_some() {
                self.insert(&mut tree, link, Entry::Link(route(link, target)))?;
            }
        }
        Ok(tree)
    }

    /// Whether `name` climbs out of the folder to a file, which a build in a copy would not find.
    fn is_outside(&self, name: &Path) -> bool {
        name.is_relative()
            && self.follow(name).is_none()
            && self.volume.is_file(&self.path.join(name))
    }
}

/// Whether the last part of `path` is not hidden.
fn is_visible(path: &Path) -> bool {
    !path.file_name().is_some_and(is_hidden)
}

fn is_header(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension == "h") && is_visible(name)
}

fn is_default_unit(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension == "c")
        && name.iter().count() == 1
        && is_visible(name)
}

/// The top of the source folder, and the folders that `flags` add to the search for includes.
fn include_folders(flags: &[String]) -> Vec<&Path> {
    let mut folders = vec![Path::new("")];
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let options = ["-I", "-iquote", "-isystem", "-idirafter"];
        match options.iter().find_map(|option| flag.strip_prefix(option)) {
            Some("") => folders.extend(flags.next().map(Path::new)),
            joined => folders.extend(joined.map(Path::new)),
        }
    }
    folders
}

/// The file that an `#include` line names, or that a condition asks for with `__has_include`.
fn include(line: &[u8]) -> IResult<&[u8], &Path, ()> {
    let name = alt((
        delimited(char('"'), is_not("\""), char('"')),
        delimited(char('<'), is_not(">"), char('>')),
    ));
    let query = (take_until("__has_include"), take_until("("), char('(')).map(drop);
    preceded((space0, char('#'), space0, alt((tag("include").map(drop), query)), space0), name)
        .map(|name| Path::new(OsStr::from_bytes(name)))
        .parse(line)
}

/// `path` with its dots worked out, unless it leaves the folder that it starts in.
pub(crate) fn simplified(path: &Path) -> Option<PathBuf> {
    let mut simple = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => simple.push(name),
            Component::CurDir => {}
            Component::ParentDir if simple.pop() => {}
            _ => return None,
        }
    }
    Some(simple)
}
