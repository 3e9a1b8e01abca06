//! A subject described by a `subject.toml`.

mod base;
mod change;
mod project;
mod schema;
#[cfg(test)]
mod tests;
mod versions;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toml::Spanned;

use self::base::Opener;
pub(crate) use self::change::read_change;
use self::schema::{Compare, Document, Tests};
use super::plan::{Dialect, Plan};
use super::tree::confined;
use super::volume::Volume;
use super::{Comparison, FileTree, Limits, Subject, Test, Version};
use crate::spectra::Group;
use crate::text::{self, excerpt};
use crate::{Error, Result};

/// What a manifest is called in a subject's folder.
pub(crate) const FILE_NAME: &str = "subject.toml";
pub(crate) const DEFAULT_PLAN: &str = "tests.txt";
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// The subject that the manifest at `path` describes.
pub(crate) fn read(volume: &Volume, path: &Path, group: Group, open: Opener) -> Result<Subject> {
    let bytes = volume.read(path)?;
    let manifest = Manifest::new(volume, path, &bytes);
    let document = manifest.parse()?;
    match &document.base {
        Some(base) => manifest.on_base(&document, base, open),
        None => whole(&manifest, &document, group, manifest.versions(&document)?),
    }
}

fn whole(
    manifest: &Manifest<'_>,
    document: &Document,
    group: Group,
    (golden, versions): (Version, Vec<Version>),
) -> Result<Subject> {
    let name = manifest.name(document)?;
    let inputs = manifest.inputs(&document.tests)?;
    let listed = golden.project.iter().flat_map(|project| &project.programs);
    let mut programs: Vec<String> =
        listed.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect();
    if programs.is_empty() {
        programs.push(name.clone());
    }
    Ok(Subject {
        name,
        release: None,
        pool: None,
        other_golden: None,
        origin: manifest.folder.to_owned(),
        base: None,
        read_from: manifest.read_from(document, &golden),
        group,
        golden,
        versions,
        tests: manifest.tests(&document.tests, &inputs, &programs)?,
        programs,
        inputs,
        workdir: PathBuf::new(),
        env: manifest.env(&document.tests)?,
        compare: manifest.comparison(&document.compare)?,
        limits: manifest.limits(&document.tests)?,
        reference: None,
    })
}

struct Manifest<'a> {
    volume: &'a Volume,
    path: &'a Path,
    /// Where its paths start.
    folder: &'a Path,
    bytes: &'a [u8],
}

impl<'a> Manifest<'a> {
    fn new(volume: &'a Volume, path: &'a Path, bytes: &'a [u8]) -> Self {
        let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
        Self { volume, path, folder, bytes: text::without_bom(bytes) }
    }

    fn parse(&self) -> Result<Document> {
        toml::from_str(text::utf8(self.path, self.bytes)?).map_err(|error| Error::Input {
            path: self.path.to_owned(),
            line: error.span().map(|span| self.line_at(span.start)),
            problem: error.message().to_owned(),
            cure: "correct the line; the tables are [build], [coverage], [tests], [compare] and \
                   [[version]], and docs/subjects.md gives their keys"
                .into(),
        })
    }

    /// The files and folders that it names. Of the sources only the empty ones need listing: a
    /// project's take in earlier reports, and any other file is safe for not being faultlab's.
    fn read_from(&self, document: &Document, golden: &Version) -> Vec<PathBuf> {
        let Document { build, tests, version, .. } = document;
        let place = |value: &Spanned<PathBuf>| self.folder.join(value.get_ref());
        let source = build.source.as_ref().map_or(self.folder.to_owned(), place);
        let plan = tests.plan.as_ref().map_or(self.folder.join(DEFAULT_PLAN), place);
        let faults = version.iter().flat_map(|it| [&it.get_ref().folder, &it.get_ref().patch]);
        let empty = golden.sources.files().filter(|(_, bytes)| bytes.is_empty());
        ([self.path.to_owned(), plan].into_iter())
            .chain(faults.chain([&tests.inputs]).flatten().map(place))
            .chain(empty.map(|(name, _)| source.join(name)))
            .collect()
    }

    fn line_at(&self, offset: usize) -> usize {
        text::line_at(self.bytes, offset)
    }

    /// A fault in `value`.
    fn error<T>(
        &self,
        value: &Spanned<T>,
        problem: impl Into<String>,
        cure: impl Into<String>,
    ) -> Error {
        Error::at_line(self.path, self.line_at(value.span().start), problem, cure)
    }

    /// The path of the file that `value` names.
    fn file(&self, value: &Spanned<PathBuf>) -> Result<PathBuf> {
        self.existing(value, "file", Volume::is_file)
    }

    /// The path of the folder that `value` names.
    fn subfolder(&self, value: &Spanned<PathBuf>) -> Result<PathBuf> {
        self.existing(value, "folder", Volume::is_folder)
    }

    fn existing(
        &self,
        value: &Spanned<PathBuf>,
        noun: &str,
        exists: fn(&Volume, &Path) -> bool,
    ) -> Result<PathBuf> {
        let path: PathBuf = self.folder.join(value.get_ref()).components().collect();
        if exists(self.volume, &path) {
            return Ok(path);
        }
        Err(self.error(
            value,
            format!("there is no {noun} {}", path.display()),
            "correct the path, which starts in the manifest's folder",
        ))
    }

    fn name(&self, document: &Document) -> Result<String> {
        let Some(name) = &document.name else { return Ok(self.volume.name_of(self.folder)) };
        let text = name.get_ref();
        if text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_alphanumeric() || "_-+. ".contains(c))
        {
            return Ok(text.clone());
        }
        Err(self.error(
            name,
            format!("`{}` cannot name a program and its results", excerpt(text.as_bytes())),
            "start with a letter or digit, and go on with those, blanks and _ - + .",
        ))
    }

    fn inputs(&self, tests: &Tests) -> Result<FileTree> {
        let mut tree = FileTree::default();
        let Some(value) = &tests.inputs else { return Ok(tree) };
        let folder = self.subfolder(value)?;
        if self.path_within(&folder, self.folder).is_some() {
            return Err(self.error(
                value,
                "the inputs folder holds the whole subject, so any edit would change every test",
                "move the tests' files into a folder of their own",
            ));
        }
        self.volume.copy_into(&folder, &mut tree, Path::new(""))?;
        Ok(tree)
    }

    /// The path from `outer` to `inner`, if the one holds the other.
    fn path_within(&self, outer: &Path, inner: &Path) -> Option<PathBuf> {
        let (outer, inner) = (self.volume.resolve(outer)?, self.volume.resolve(inner)?);
        Some(inner.strip_prefix(outer).ok()?.to_owned())
    }

    fn tests(&self, tests: &Tests, inputs: &FileTree, programs: &[String]) -> Result<Vec<Test>> {
        let default = Spanned::new(0..0, DEFAULT_PLAN.into());
        let path = &self.file(tests.plan.as_ref().unwrap_or(&default)).map_err(|error| {
            if tests.plan.is_some() {
                return error;
            }
            let cure = format!("write the tests in {DEFAULT_PLAN}, or set `plan` under [tests]");
            Error::in_file(self.path, "the subject has no plan", cure)
        })?;
        let top = Path::new("");
        let stdin_folder = tests.inputs.as_ref().map(|_| top).ok_or((
            "`<` reads from the inputs folder, and the subject has none",
            "put the file in a folder, and name that as `inputs` under [tests]",
        ));
        Plan { path, dialect: Dialect::Own, programs, inputs, workdir: top, stdin_folder }
            .parse(&self.volume.read(path)?)
    }

    fn env(&self, tests: &Tests) -> Result<BTreeMap<String, String>> {
        let variable = |(name, value): (&String, &Spanned<String>)| {
            if name.is_empty() || name.contains(['=', '\0']) || value.get_ref().contains('\0') {
                let problem = format!("the variable `{}` cannot be set", excerpt(name.as_bytes()));
                return Err(self.error(value, problem, "give it a name without `=`, and no NUL"));
            }
            Ok((name.clone(), value.get_ref().clone()))
        };
        tests.env.iter().map(variable).collect()
    }

    fn comparison(&self, compare: &Compare) -> Result<Comparison> {
        let file = |value: &Spanned<PathBuf>| {
            confined(value.get_ref()).filter(|path| path.file_name().is_some()).ok_or_else(|| {
                self.error(
                    value,
                    format!("`{}` is no file in a test's folder", value.get_ref().display()),
                    "give its path from the working directory, without `..`",
                )
            })
        };
        Ok(Comparison {
            stdout: compare.stdout.unwrap_or(true),
            stderr: compare.stderr.unwrap_or(false),
            merged: false,
            exit_code: compare.exit_code.unwrap_or(true),
            files: compare.files.iter().map(file).collect::<Result<_>>()?,
        })
    }

    fn limits(&self, tests: &Tests) -> Result<Limits> {
        let default = Limits::default();
        let bytes = |value: &Option<Spanned<u32>>, default| match value {
            None => Ok(default),
            Some(value) if *value.get_ref() > 0 => Ok(u64::from(*value.get_ref()) << 20),
            Some(value) => Err(self.error(value, "no run fits a limit of 0", "give 1 or more")),
        };
        let timeout = match &tests.timeout {
            None => default.timeout,
            Some(value) if (0.001..=MAX_TIMEOUT_SECONDS).contains(value.get_ref()) => {
                Duration::from_secs_f64(*value.get_ref())
            }
            Some(value) => {
                let cure = format!("give it in seconds, from 0.001 to {MAX_TIMEOUT_SECONDS}");
                return Err(self.error(value, "the timeout is out of range", cure));
            }
        };
        Ok(Limits {
            timeout,
            output_bytes: bytes(&tests.output_limit_mb, default.output_bytes)?,
            memory_bytes: bytes(&tests.memory_limit_mb, default.memory_bytes)?,
            has_network: tests.network,
        })
    }
}
