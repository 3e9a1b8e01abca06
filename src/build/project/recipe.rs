//! All that is needed to build a project's programs again without its command.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::calls::Source;
use super::command::Built;
use super::link_flags::LinkFlags;
use super::linked::Products;
use crate::build::blueprint::{Blueprint, Language, Target, Unit, mentions_spawning};
use crate::build::link::FIRST_WINS;
use crate::build::{Toolchain, depends, excerpt, relocate};
use crate::error::{IoContext, Result};
use crate::store::Record;
use crate::subject::project::is_compiled;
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
    unlike_own_build: Option<String>,
}

/// What goes into the programs.
#[derive(Default)]
struct Parts {
    /// Each once, however many programs have it.
    sources: Vec<Source>,
    targets: Vec<Target>,
    /// The other files of the built tree that the links read.
    linked_files: BTreeSet<PathBuf>,
    /// Whether any program starts processes or threads.
    spawns: bool,
    unlike_own_build: Option<String>,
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
    pub(super) fn new(toolchain: &Toolchain, built: &Built<'_>) -> Result<Self> {
        make_movable(built)?;
        let products = Products::find(built)?;
        let Parts { sources, targets, linked_files, spawns, unlike_own_build } = parts(&products)?;
        let mut read = BTreeSet::new();
        for source in &sources {
            read.extend(restore(built, source)?);
        }
        let named_by_lines = read.clone();
        read.extend(files_read(toolchain, built, &sources)?.into_iter().chain(linked_files));
        let files = kept_files(built, &read)?;

        let generated = files.iter().filter(|(path, kept)| {
            matches!(kept, Kept::Generated(_)) && read.contains(Path::new(path))
        });
        let date =
            |path: &OsStr| fs::metadata(built.top.join(path)).and_then(|file| file.modified()).ok();
        let last_generated = generated.filter_map(|(path, _)| date(path)).max();
        let mut of_generators = Vec::new();
        for early in products.executables().filter(|it| Some(it.call.date) < last_generated) {
            for part in products.with_libraries(early) {
                of_generators.extend(products.sources(part)?);
            }
        }
        // A tool such as `nm` may have derived a source from an object.
        let opened = built.opened_by_others();
        for path in opened.iter().flatten().filter(|path| date(path.as_os_str()) < last_generated) {
            of_generators.extend(products.sources_in(path)?);
        }
        of_generators.retain(|Source { unit, .. }| {
            [unit.source(), unit.folder()].iter().all(|path| built.on_disk(path).exists())
        });
        let feeding = files_read(toolchain, built, &of_generators)?;

        let is_plain = |path: &Path| {
            read.contains(path)
                && !feeding.contains(path)
                && !named_by_lines.contains(path)
                && opened.as_ref().is_some_and(|it| !it.contains(path))
        };
        let plain =
            files.iter().filter(|(path, it)| matches!(it, Kept::Source) && is_plain(path.as_ref()));
        Ok(Self {
            units: sources.into_iter().map(|source| source.unit).collect(),
            targets,
            plain_inputs: plain.map(|(path, _)| path.clone()).collect(),
            files,
            has_generator: !feeding.is_empty(),
            spawns,
            unlike_own_build,
        })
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
        Blueprint {
            is_recorded: true,
            unlike_own_build: self.unlike_own_build.clone(),
            ..Blueprint::new(subject, files, self.units.clone(), self.targets.clone(), spawns)
        }
    }
}

fn parts(products: &Products<'_>) -> Result<Parts> {
    let programs: Vec<_> =
        products.programs()?.iter().map(|it| products.with_libraries(it)).collect();
    let mut all = Parts { targets: vec![Target::default(); programs.len()], ..Parts::default() };
    let (mut numbers, mut wraps) = (BTreeMap::new(), BTreeMap::new());
    // Libraries come last, as an executable's definitions replace theirs.
    let mut parts: Vec<_> = (programs.iter().enumerate())
        .flat_map(|(target, parts)| {
            parts.iter().enumerate().map(move |(rank, it)| (rank, target, it))
        })
        .collect();
    parts.sort_by_key(|&(rank, target, _)| (rank, target));
    for &(rank, target, part) in &parts {
        let Target { units, joining, libs } = &mut all.targets[target];
        let (flags, name) = (LinkFlags::of(&part.call, &products.libraries), part.path.display());
        let mut unlike = |reason| _ = all.unlike_own_build.get_or_insert(reason);
        // A wrap holds within one link, and ours is one for the program and its libraries.
        let wrapped = Vec::from_iter(flags.wraps().into_iter().map(str::to_owned));
        if *wraps.entry(target).or_insert_with(|| wrapped.clone()) != wrapped {
            unlike(format!("{name} is linked with other `--wrap` options than its program"));
        }
        if let Some(lost) = flags.lost {
            unlike(format!("{name} is linked with `{lost}`"));
        }
        joining.extend(flags.joining.into_iter().chain((rank == 1).then(|| FIRST_WINS.into())));
        libs.extend(flags.libs);
        all.linked_files.extend(flags.files);
        all.spawns |= part.spawns;
        for source in products.sources(part)? {
            if source.unit.language == Language::CPlusPlus
                && libs.last().is_none_or(|it| it != "-lstdc++")
            {
                libs.push("-lstdc++".into());
            }
            if let Some(lost) = &source.lost {
                unlike(format!("{} is compiled with `{lost}`", source.unit.source().display()));
            }
            units.push(*numbers.entry(source.unit.clone()).or_insert_with(|| {
                all.sources.push(source);
                all.sources.len() - 1
            }));
        }
        units.sort_unstable();
        units.dedup();
    }
    Ok(all)
}

/// Makes the links and `#include` lines that name the source folder as the command saw it lead to
/// where it really is.
fn make_movable(built: &Built<'_>) -> Result<()> {
    for entry in WalkDir::new(&built.top).sort_by_file_name() {
        let entry = entry.cannot("read", &built.top)?;
        let (path, kind) = (entry.path(), entry.file_type());
        let target = kind.is_symlink().then(|| fs::read_link(path).ok()).flatten();
        if let Some(inner) = target.as_ref().and_then(|it| it.strip_prefix(&built.seen_top).ok()) {
            fs::remove_file(path).cannot("remove", path)?;
            Entry::Link(route(entry.relative_path(), inner)).create(path)?;
        }
        let text = kind.is_file().then(|| fs::read(path).ok()).flatten();
        let text = text.filter(|bytes| !is_compiled(bytes));
        if let Some(moved) =
            text.and_then(|it| relocate::includes(&it, &built.seen_top, &built.top))
        {
            write_dated(path, &moved, path)?;
        }
    }
    Ok(())
}

/// Writes a new file at `path`, as old as the one at `like`: a source's date tells which programs
/// may have generated it.
fn write_dated(path: &Path, bytes: &[u8], like: &Path) -> Result<()> {
    let write = || {
        let date = fs::metadata(like)?.modified()?;
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        if path.exists() {
            fs::remove_file(path)?;
        }
        fs::write(path, bytes)?;
        fs::File::open(path)?.set_modified(date)
    };
    write().cannot("write", path)
}

/// Puts back a source, and the folder that it was compiled in, if the command has deleted them.
/// Gives the other files that its `#line` directives may name.
fn restore(built: &Built<'_>, Source { unit, copy, .. }: &Source) -> Result<BTreeSet<PathBuf>> {
    let (name, path) = (unit.source(), built.on_disk(unit.source()));
    fs::create_dir_all(built.on_disk(unit.folder())).cannot("create", unit.folder())?;
    let Ok(text) = fs::read(&path).or_else(|_| fs::read(copy)) else {
        let problem = format!("the build command compiles `{}` and deletes it", name.display());
        return Err(built.error(problem, "have it keep its sources"));
    };
    if !path.exists() {
        let moved = relocate::includes(&text, &built.seen_top, &built.top);
        write_dated(&path, moved.as_ref().unwrap_or(&text), copy)?;
    }
    let folders = [unit.folder(), name.parent().unwrap_or(name)];
    let named = BTreeSet::from_iter(text.lines().filter_map(depends::line_directive));
    let files = named.iter().flat_map(|file| folders.map(|it| built.locate(&it.join(file))));
    Ok(files.filter(|file| file != name && file.is_relative()).collect())
}

/// The files of the built tree that the compiler reads for `sources`, by their paths without links.
fn files_read(
    toolchain: &Toolchain,
    built: &Built<'_>,
    sources: &[Source],
) -> Result<BTreeSet<PathBuf>> {
    let Version { flags, .. } = &built.subject.golden;
    let read = |Source { unit, .. }: &Source| {
        let defines = built.version.defines.iter().map(|define| format!("-D{define}"));
        let words = unit.flags.iter().chain(flags).cloned().chain(defines).map(OsString::from);
        let words = relocate::words(words.chain([unit.spelling.clone()]), &built.top);
        let folder = built.on_disk(unit.folder());
        let read = depends::read_by(toolchain, words, &folder)?;
        let read = read.map_err(|said| {
            let name = unit.source().display();
            built.error(
                format!(
                    "`{name}` does not compile once the build command has ended:\n{}",
                    excerpt(&said)
                ),
                "have the command keep the headers that it generates, inside the source folder",
            )
        })?;
        let specs = unit.flags.iter().filter_map(|flag| flag.strip_prefix("-specs="));
        let specs = specs.map(|file| built.locate(&unit.folder().join(file)));
        let read = read.iter().map(|path| folder.join(path)).chain(specs);
        Ok(read.chain([unit.source().to_owned()]).collect())
    };
    let read: Vec<Vec<PathBuf>> = sources.par_iter().map(read).collect::<Result<_>>()?;
    let inside = |path: &PathBuf| {
        Some(fs::canonicalize(built.top.join(path)).ok()?.strip_prefix(&built.top).ok()?.to_owned())
    };
    Ok(BTreeSet::from_iter(read.into_iter().flatten()).iter().filter_map(inside).collect())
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
            if built.version.sources.file(path) == Some(&bytes) {
                Kept::Source
            } else if is_compiled(&bytes) {
                Kept::Generated(bytes)
            } else {
                Kept::Generated(built.with_fixed_top(&bytes))
            }
        } else {
            continue;
        };
        files.push((path.into(), kept));
    }
    Ok(files)
}
