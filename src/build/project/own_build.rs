//! Taking the reference engine's build from the tree that a project's command has left.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::command::Built;
use super::linked::{Products, library_name};
use crate::build::blueprint::{Blueprint, Language, Unit};
use crate::build::plain::{PlainFiles, PlainUnit, count_paths};
use crate::error::{IoContext, Result};
use crate::gcov;

/// `blueprint` is that of the same run of the command, and gives the sources their names.
pub(super) fn gather(built: &Built<'_>, blueprint: &Blueprint) -> Result<PlainFiles> {
    let read = |path: &Path| fs::read(built.on_disk(path)).cannot("read", path);
    let (products, mut files) = (Products::find(built)?, PlainFiles::default());
    let mut linked = BTreeSet::new();
    for program in products.programs()? {
        files.executables.push(read(&program.path)?);
        linked.extend(products.with_libraries(program).into_iter().map(|part| &part.path));
    }

    let (mut names, mut taken) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for entry in WalkDir::new(&built.top).sort_by_file_name() {
        let entry = entry.cannot("read", &built.top)?;
        let (name, file) = (entry.file_name(), built.locate(entry.relative_path()));
        let is_shared =
            name.to_str().is_some_and(|it| library_name(it).is_some() && !it.ends_with(".a"));
        if is_shared && built.on_disk(&file).is_file() && taken.insert(name.to_owned()) {
            names.entry(file).or_default().push(name.to_owned());
        }
    }

    let mut units = Units {
        built,
        blueprint,
        paths: BTreeSet::new(),
        sources: BTreeSet::new(),
        found: Vec::new(),
    };
    for path in linked {
        units.add(&read(path)?, true)?;
    }
    for (path, names) in names {
        let code = read(&path)?;
        units.add(&code, false)?;
        files.libraries.push((code, names));
    }
    Ok(PlainFiles { units: units.found, ..files })
}

/// The units of C that have gone into some executables and libraries.
struct Units<'a> {
    built: &'a Built<'a>,
    blueprint: &'a Blueprint,
    /// Of their `.gcda` files.
    paths: BTreeSet<PathBuf>,
    sources: BTreeSet<PathBuf>,
    found: Vec<PlainUnit>,
}

impl Units<'_> {
    /// A library that no program `is_linked` with may be opened by one. It may also be the shared
    /// twin of an archive, so only those of its units count that have further sources.
    fn add(&mut self, code: &[u8], is_linked: bool) -> Result<()> {
        let Self { built, blueprint, .. } = *self;
        for counts in count_paths(code, built.seen_top.parent().unwrap_or(&built.seen_top)) {
            let path = built.on_disk(&built.locate(&counts.with_extension("gcno")));
            if !self.paths.insert(counts.to_owned()) {
                continue;
            }
            // The command may have removed the folder of its objects.
            let Ok(notes) = fs::read(&path) else { continue };
            let name =
                |folder: &Path, spelt: &Path| blueprint.file_name(&built.seen_top, folder, spelt);
            let notes = gcov::rename_sources(&path, &notes, name)?;
            let sources = BTreeSet::from_iter(gcov::last_lines(&path, &notes).into_keys());
            let is_other_language =
                |unit: &Unit| unit.language != Language::C && sources.contains(unit.source());
            if !blueprint.units.iter().any(is_other_language)
                && (is_linked || !sources.is_subset(&self.sources))
            {
                self.sources.extend(sources);
                self.found.push(PlainUnit { notes, counts: counts.into() });
            }
        }
        Ok(())
    }
}
