//! All that is needed to build a project's programs again without its command.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::calls::{Source, locate};
use super::command::Built;
use super::linked::Products;
use super::outside;
use crate::build::blueprint::{Blueprint, Language, Target, Unit, mentions_spawning};
use crate::build::link::FIRST_WINS;
use crate::build::{Toolchain, depends, excerpt};
use crate::error::{IoContext, Result};
use crate::store::Record;
use crate::subject::volume::route;
use crate::subject::{Entry, FileTree, Project, Subject, Version};

/// What one run of a project's command did. The store keeps it.
#[derive(Serialize, Deserialize)]
pub(in crate::build) struct Recipe {
    units: Vec<Unit>,
    targets: Vec<Target>,
    /// The part of the built tree that the compiler may need, each folder before what it holds.
    files: Vec<(OsString, Kept)>,
    /// The sources that matter only as the compiler's input, so that an edit needs no command.
    plain_inputs: BTreeSet<OsString>,
    /// Whether the command links a program early enough for it to have generated a source.
    has_generator: bool,
    spawns: bool,
}

#[derive(Serialize, Deserialize)]
enum Kept {
    /// The command left it as it was.
    Source,
    Generated(Vec<u8>),
    Folder,
    Link(OsString),
}

impl Record for Recipe {
    const KIND: &str = "build";
}

impl Recipe {
    /// With the headers and libraries that it takes from outside the project.
    pub(super) fn new(
        toolchain: &Toolchain,
        built: &Built<'_>,
    ) -> Result<(Self, BTreeSet<PathBuf>)> {
        let products = Products::find(built)?;
        let (sources, targets, spawns) = targets(&products)?;
        relink(built)?;
        let mut read = BTreeSet::new();
        for source in &sources {
            read.extend(restore(built, source)?);
        }
        let named_by_lines = read.clone();
        let (inside, mut foreign) = files_read(toolchain, built, &sources)?;
        read.extend(inside);
        let libs = targets.iter().flat_map(|target| &target.libs).chain(&built.subject.golden.libs);
        foreign.extend(outside::libraries(toolchain, &Vec::from_iter(libs.map(String::as_str)))?);
        let files = kept_files(built, &read)?;

        let generated = files.iter().filter(|(path, kept)| {
            matches!(kept, Kept::Generated(_)) && read.contains(Path::new(path))
        });
        let date = |path| fs::metadata(built.top.join(path)).and_then(|file| file.modified()).ok();
        let last_generated = generated.filter_map(|(path, _)| date(path)).max();
        let mut of_generators = Vec::new();
        for early in products.executables().filter(|it| Some(it.call.date) < last_generated) {
            for part in products.with_libraries(early) {
                of_generators.extend(products.sources(part)?);
            }
        }
        of_generators.retain(|source| built.top.join(source.unit.source()).exists());
        let (feeding, of_generators) = files_read(toolchain, built, &of_generators)?;
        foreign.extend(of_generators);

        let unopened = built.watch.unopened();
        // A hard link is a copy that is made without opening the file.
        let has_one_name =
            |path: &Path| fs::metadata(built.top.join(path)).is_ok_and(|it| it.nlink() == 1);
        let is_plain = |path: &Path| {
            read.contains(path)
                && !feeding.contains(path)
                && !named_by_lines.contains(path)
                && unopened.contains(path)
                && has_one_name(path)
        };
        let plain =
            files.iter().filter(|(path, it)| matches!(it, Kept::Source) && is_plain(path.as_ref()));
        let recipe = Self {
            units: sources.into_iter().map(|source| source.unit).collect(),
            targets,
            plain_inputs: plain.map(|(path, _)| path.clone()).collect(),
            files,
            has_generator: !feeding.is_empty(),
            spawns,
        };
        Ok((recipe, foreign))
    }

    /// Whether the command would do to `version` what it did to the golden one.
    pub(super) fn serves(&self, version: &Version, project: &Project) -> bool {
        (version.defines.is_empty() || !self.has_generator)
            && project.changes(&version.sources).all(|(path, entry)| {
                entry.and_then(Entry::bytes).is_some()
                    && self.plain_inputs.contains(path.as_os_str())
            })
    }

    pub(super) fn blueprint(&self, subject: &Subject, version: &Version) -> Blueprint {
        let (mut files, mut spawns) = (FileTree::default(), self.spawns);
        for (path, kept) in &self.files {
            let path = Path::new(path);
            let entry = match kept {
                Kept::Source => version.sources.get(path).cloned(),
                Kept::Generated(bytes) => Some(Entry::plain_file(&bytes[..])),
                Kept::Folder => Some(Entry::Folder),
                Kept::Link(target) => Some(Entry::Link(target.into())),
            };
            if let Some(entry) = entry {
                files.insert(path, entry).expect("the entries come from one folder");
            }
        }
        if let Some(project) = &version.project {
            let mentions = |text: Option<&[u8]>| text.is_some_and(mentions_spawning);
            spawns |= project.changes(&version.sources).any(|(path, entry)| {
                mentions(entry.and_then(Entry::bytes)) && !mentions(project.original.file(path))
            });
        }
        Blueprint::new(subject, files, self.units.clone(), self.targets.clone(), spawns)
    }
}

/// The programs' distinct units, their targets, and whether any starts processes or threads.
fn targets(products: &Products<'_>) -> Result<(Vec<Source>, Vec<Target>, bool)> {
    let programs: Vec<_> =
        products.programs()?.iter().map(|it| products.with_libraries(it)).collect();
    let mut targets = vec![Target::default(); programs.len()];
    let (mut sources, mut numbers) = (Vec::new(), BTreeMap::new());
    // Libraries come last, as an executable's definitions replace theirs.
    let mut parts: Vec<_> = (programs.iter().enumerate())
        .flat_map(|(target, parts)| {
            parts.iter().enumerate().map(move |(rank, it)| (rank, target, it))
        })
        .collect();
    parts.sort_by_key(|&(rank, target, _)| (rank, target));
    for &(rank, target, part) in &parts {
        let Target { units, joining, libs } = &mut targets[target];
        joining.extend(
            part.call.joining_flags().into_iter().chain((rank == 1).then(|| FIRST_WINS.into())),
        );
        libs.extend(part.call.library_flags(|name| products.libraries.contains(name)));
        for source in products.sources(part)? {
            if source.unit.language == Language::CPlusPlus
                && libs.last().is_none_or(|it| it != "-lstdc++")
            {
                libs.push("-lstdc++".into());
            }
            units.push(*numbers.entry(source.unit.clone()).or_insert_with(|| {
                sources.push(source);
                sources.len() - 1
            }));
        }
        units.sort_unstable();
        units.dedup();
    }
    Ok((sources, targets, parts.iter().any(|(_, _, part)| part.spawns)))
}

/// Makes the links that lead into the source folder by an absolute path relative.
fn relink(built: &Built<'_>) -> Result<()> {
    for entry in WalkDir::new(&built.top).sort_by_file_name() {
        let entry = entry.cannot("read", &built.top)?;
        let target =
            entry.file_type().is_symlink().then(|| fs::read_link(entry.path()).ok()).flatten();
        if let Some(inner) = target.as_ref().and_then(|it| it.strip_prefix(&built.seen_top).ok()) {
            fs::remove_file(entry.path()).cannot("remove", entry.path())?;
            Entry::Link(route(entry.relative_path(), inner)).create(entry.path())?;
        }
    }
    Ok(())
}

/// Puts back a source that the command has deleted, and makes its `#line` directives start at the
/// top, where our compiler runs. Gives the other files that they name.
fn restore(built: &Built<'_>, source: &Source) -> Result<BTreeSet<PathBuf>> {
    let (name, path) = (source.unit.source(), built.top.join(source.unit.source()));
    let found = fs::read(&path).ok();
    let Some(text) = found.clone().or_else(|| fs::read(&source.copy).ok()) else {
        let problem = format!("the build command compiles `{}` and deletes it", name.display());
        return Err(built.error(problem, "have it keep its sources"));
    };
    let (mut restored, mut named) = (Vec::new(), BTreeSet::new());
    for line in text.lines_with_terminator() {
        let placed = depends::line_directive(line).and_then(|(start, file, rest)| {
            let folders = [&source.folder, name.parent().unwrap_or(name)];
            let mut files = folders.into_iter().map(|folder| locate(built, folder, file));
            let is_there =
                |it: &PathBuf| it == name || (it.is_relative() && built.top.join(it).is_file());
            Some((start, files.find(is_there)?, rest))
        });
        match placed {
            Some((start, file, rest)) => {
                restored
                    .extend([start, format!("\"{}\"", file.display()).as_bytes(), rest].concat());
                named.extend((file != name).then_some(file));
            }
            None => restored.extend(line),
        }
    }
    if found.as_ref() != Some(&restored) {
        // Its date tells which programs may have generated it.
        let date = fs::metadata(&path).or(fs::metadata(&source.copy)).and_then(|it| it.modified());
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            found.map_or(Ok(()), |_| fs::remove_file(&path))?;
            fs::write(&path, restored)?;
            fs::File::open(&path)?.set_modified(date?)
        };
        write().cannot("write", &path)?;
    }
    Ok(named)
}

/// The files that the compiler reads for `sources`: those of the built tree, by their paths without
/// links, and the others.
fn files_read(
    toolchain: &Toolchain,
    built: &Built<'_>,
    sources: &[Source],
) -> Result<(BTreeSet<PathBuf>, BTreeSet<PathBuf>)> {
    let Version { flags, .. } = &built.subject.golden;
    let read = |Source { unit, .. }: &Source| {
        let defines = built.version.defines.iter().map(|define| format!("-D{define}"));
        let words = unit.flags.iter().chain(flags).cloned().chain(defines).map(OsString::from);
        let read = depends::read_by(toolchain, words.chain([unit.argument()]), &built.top)?;
        let mut read = read.map_err(|said| {
            let name = unit.source().display();
            built.error(
                format!("`{name}` does not compile once the build command has ended:\n{}", excerpt(&said)),
                "have the command keep the headers that it generates, and include them by relative paths",
            )
        })?;
        read.push(unit.source().to_owned());
        read.extend(unit.flags.iter().filter_map(|flag| flag.strip_prefix('@')).map(PathBuf::from));
        Ok(read)
    };
    let read: Vec<Vec<PathBuf>> = sources.par_iter().map(read).collect::<Result<_>>()?;
    let inside = |path: &PathBuf| {
        Some(fs::canonicalize(built.top.join(path)).ok()?.strip_prefix(&built.top).ok()?.to_owned())
    };
    let (mut own, mut others) = (BTreeSet::new(), BTreeSet::new());
    for path in BTreeSet::from_iter(read.into_iter().flatten()) {
        match inside(&path) {
            Some(inner) => own.extend([inner]),
            None => others.extend(path.is_absolute().then_some(path)),
        }
    }
    Ok((own, others))
}

/// What is `read`, and all headers, since a fault may include another.
fn kept_files(built: &Built<'_>, read: &BTreeSet<PathBuf>) -> Result<Vec<(OsString, Kept)>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(&built.top).min_depth(1).sort_by_file_name() {
        let entry = entry.cannot("read", &built.top)?;
        let (path, kind) = (entry.relative_path(), entry.file_type());
        let is_wanted = read.contains(path) || path.extension().is_some_and(|it| it == "h");
        let kept = if kind.is_dir() {
            Kept::Folder
        } else if kind.is_symlink() {
            Kept::Link(fs::read_link(entry.path()).cannot("read", entry.path())?.into())
        } else if kind.is_file() && is_wanted {
            let bytes = fs::read(entry.path()).cannot("read", entry.path())?;
            let is_source = built.version.sources.file(path) == Some(&bytes);
            if is_source { Kept::Source } else { Kept::Generated(bytes) }
        } else {
            continue;
        };
        files.push((path.into(), kept));
    }
    Ok(files)
}
