//! The golden and faulty versions that a manifest describes.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toml::Spanned;

use super::Manifest;
use super::schema::{Build, Document, Fault, Position};
use crate::csource::{Edit, is_renumbered, line_starts};
use crate::spectra::Location;
use crate::subject::patch::{self, Origin};
use crate::subject::sources::{SourceFolder, simplified};
use crate::subject::{FileTree, GOLDEN, Version};
use crate::text::excerpt;
use crate::{Error, Result};

/// Makes the version of this name that a folder holds.
type Reading<'a> = dyn Fn(String, &mut SourceFolder) -> Result<Version> + 'a;

impl Manifest<'_> {
    /// The golden version and the faulty ones.
    pub(super) fn versions(&self, document: &Document) -> Result<(Version, Vec<Version>)> {
        let source = self.source(&document.build)?;
        let (golden, folder) = self.golden(document, &source)?;
        let changed =
            |name, folder: &mut SourceFolder| self.version(name, folder, &document.build, &golden);
        let versions = self.faulty_versions(document, &folder, &golden, &changed)?;
        Ok((golden, versions))
    }

    pub(super) fn source(&self, build: &Build) -> Result<PathBuf> {
        let Some(value) = &build.source else { return Ok(self.folder.to_owned()) };
        self.subfolder(value).map_err(|error| match &build.fetch {
            Some(how) => self.error(value, "the sources are not here yet", format!("run `{how}`")),
            None => error,
        })
    }

    /// The version in the folder `source`, and that folder for others to start from.
    pub(super) fn golden<'s>(
        &'s self,
        document: &Document,
        source: &'s Path,
    ) -> Result<(Version, SourceFolder<'s>)> {
        let build = &document.build;
        let not_source: Vec<_> = (document.version.iter())
            .filter_map(|fault| fault.get_ref().folder.as_ref())
            .chain(&document.tests.inputs)
            .filter_map(|value| self.path_within(source, &self.folder.join(value.get_ref())))
            .collect();
        let project = self.project(document, source)?.map(Arc::new);
        let mut folder = match &project {
            Some(project) => SourceFolder::holding(self.volume, source, &project.original),
            None => SourceFolder::open(self.volume, source, &not_source)?,
        };
        let settings = Version {
            name: String::new(),
            sources: FileTree::default(),
            units: Vec::new(),
            flags: build.flags.clone(),
            defines: Vec::new(),
            libs: build.libs.clone(),
            project,
            scope: self.scope(&document.coverage)?,
            faulty_lines: None,
        };
        Ok((self.version(GOLDEN.into(), &mut folder, build, &settings)?, folder))
    }

    /// Each starts as a copy of `folder`, which holds `golden`.
    pub(super) fn faulty_versions(
        &self,
        document: &Document,
        folder: &SourceFolder,
        golden: &Version,
        changed: &Reading,
    ) -> Result<Vec<Version>> {
        let faulty = |(fault, number): (_, usize)| {
            self.faulty(format!("v{number}"), fault, folder.clone(), changed, golden)
        };
        document.version.iter().zip(1..).map(faulty).collect()
    }

    /// The version that `folder` holds, which is built as the one that it is `like`.
    fn version(
        &self,
        name: String,
        folder: &mut SourceFolder,
        build: &Build,
        like: &Version,
    ) -> Result<Version> {
        if let Some(project) = &like.project {
            let sources = folder.applied_to(&project.original)?;
            return Ok(Version { name, sources, ..like.clone() });
        }
        let units = match &build.files {
            Some(files) => self.listed_units(files, folder, &name)?,
            None => folder.default_units(),
        };
        if units.is_empty() {
            return Err(Error::in_file(
                self.path,
                format!("{name} has no C file to compile"),
                "under [build], set `source` to the folder of the C files, list them in `files`, \
                 or give a build `command`",
            ));
        }
        Ok(Version { name, sources: folder.select(&units, &build.flags)?, units, ..like.clone() })
    }

    fn listed_units(
        &self,
        files: &[Spanned<PathBuf>],
        folder: &mut SourceFolder,
        version: &str,
    ) -> Result<Vec<PathBuf>> {
        let mut units = Vec::new();
        for file in files {
            let shown = file.get_ref().display();
            match simplified(file.get_ref()) {
                Some(unit) if units.contains(&unit) => {
                    return Err(self.error(file, format!("`{shown}` is listed twice"), "keep one"));
                }
                Some(unit) if folder.read(&unit)?.is_some() => units.push(unit),
                _ => {
                    return Err(self.error(
                        file,
                        format!("the source folder of {version} has no file `{shown}`"),
                        "give each file's path inside the `source` folder, without wildcards",
                    ));
                }
            }
        }
        Ok(units)
    }

    fn faulty(
        &self,
        name: String,
        table: &Spanned<Fault>,
        mut folder: SourceFolder,
        changed: &Reading,
        golden: &Version,
    ) -> Result<Version> {
        let fault = table.get_ref();
        if let Some(value) = &fault.folder {
            folder.overlay(&self.subfolder(value)?)?;
        }
        if let Some(value) = &fault.patch {
            let path = &self.file(value)?;
            patch::apply(&self.volume.read(path)?, Origin { path, lines_before: 0 }, &mut folder)?;
        }
        if let Some(diff) = &fault.diff {
            let origin = Origin { path: self.path, lines_before: self.lines_before(diff) };
            patch::apply(diff.get_ref().as_bytes(), origin, &mut folder)?;
        }
        let mut version = changed(name, &mut folder)?;
        if let Some(position) = &fault.edit {
            version = self.edited(&version, position)?;
        }
        let edits = fault.folder.is_some()
            || fault.patch.is_some()
            || fault.diff.is_some()
            || fault.edit.is_some();
        if edits && version.sources == golden.sources {
            return Err(self.error(
                table,
                format!("{} changes nothing in the files that are compiled", version.name),
                "make it change a C file or header, under the name that the source folder uses",
            ));
        }
        if !edits && fault.define.is_empty() {
            let problem = format!("{} does not say what its fault is", version.name);
            return Err(self.error(
                table,
                problem,
                "give `patch`, `diff`, `edit`, `folder` or `define`",
            ));
        }
        version.defines = fault.define.iter().map(|d| self.define(d)).collect::<Result<_>>()?;
        if let Some(lines) = &fault.faulty_lines {
            if lines.get_ref().is_empty() {
                let cure = "list a line, or remove the key to have the lines derived";
                return Err(self.error(lines, "`faulty_lines` is empty", cure));
            }
            let lines = lines.get_ref().iter().map(|line| self.location(line, &version.sources));
            version.faulty_lines = Some(lines.collect::<Result<_>>()?);
        }
        Ok(version)
    }

    fn edited(&self, version: &Version, position: &Spanned<Position>) -> Result<Version> {
        let Position { at, length, to } = position.get_ref();
        let edited = || {
            let (rest, column) = at.rsplit_once(':')?;
            let start = column.trim().parse::<u32>().ok()?.checked_sub(1)? as usize;
            let columns = start..start + *length as usize;
            version.edited(&Edit { location: file_and_line(rest)?, columns, template: to.clone() })
        };
        edited().ok_or_else(|| {
            self.error(
                position,
                format!(
                    "the source has no {length} bytes on a line at `{}`",
                    excerpt(at.as_bytes())
                ),
                "write FILE:LINE:COLUMN, with a path in the source folder, and count bytes from 1",
            )
        })
    }

    /// The lines before a string's first. TOML drops a line end right after the opening quotes.
    fn lines_before(&self, string: &Spanned<String>) -> usize {
        let start = string.span().start;
        let starts_below = matches!(self.bytes.get(start + 3), Some(b'\r' | b'\n'));
        self.line_at(start) - usize::from(!starts_below)
    }

    fn define(&self, value: &Spanned<String>) -> Result<String> {
        let text = value.get_ref();
        let name = text.split_once('=').map_or(text.as_str(), |(name, _)| name);
        if name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        {
            return Ok(text.clone());
        }
        let problem = format!("`{}` does not define a macro", excerpt(text.as_bytes()));
        Err(self.error(value, problem, "write NAME or NAME=VALUE, without -D"))
    }

    fn location(&self, value: &Spanned<String>, sources: &FileTree) -> Result<Location> {
        let refuse = |problem: &str| {
            self.error(
                value,
                format!("`{}` {problem}", excerpt(value.get_ref().as_bytes())),
                "write FILE:LINE, with a path in the source folder and a line of the faulty version",
            )
        };
        let mut location =
            file_and_line(value.get_ref()).ok_or_else(|| refuse("is not a file and a line"))?;
        if let Some(real) = sources.resolve(location.file.as_ref()) {
            location.file = real.display().to_string();
        }
        // As GCC counts them, for which a carriage return alone ends a line too.
        let count = |text: &[u8]| line_starts(text).iter().filter(|&&it| it < text.len()).count();
        let problem = match sources.file(location.file.as_ref()).map(count) {
            Some(count) if (1..=count).contains(&(location.line as usize)) => return Ok(location),
            Some(count) => format!("is not among the file's {count} lines"),
            None => "names no source file".to_owned(),
        };
        // A `#line` directive may name any place. Whether it is executable is checked later.
        if !sources.files().any(|(_, text)| is_renumbered(text)) {
            return Err(refuse(&problem));
        }
        Ok(location)
    }
}

fn file_and_line(text: &str) -> Option<Location> {
    let (file, line) = text.rsplit_once(':')?;
    let file = simplified(Path::new(file))?.display().to_string();
    Some(Location { file, line: line.trim().parse().ok()? })
}
