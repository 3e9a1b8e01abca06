//! Writing seeded faults as a subject that takes everything else from the one they were made for.

use std::fmt::Write;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, io};

use similar::TextDiff;
use toml::Value;

use super::SeededFault;
use crate::csource::describe;
use crate::error::{Error, IoContext, Result};
use crate::scratch::write_atomically;
use crate::spectra::Group;
use crate::subject::volume::route;
use crate::subject::{Choices, Golden, Subject, manifest};

const PATCHES: &str = "faults";

/// A folder that is to hold the faults of `base`.
pub struct SeededSubject<'a> {
    /// Where it goes.
    pub folder: &'a Path,
    /// The subject whose golden version has been mutated.
    pub base: &'a Subject,
    /// What was given to open it.
    pub base_path: &'a Path,
    /// What was chosen then.
    pub choices: &'a Choices,
    /// Whether faults are told by position instead of by patches, so that no file quotes the source.
    pub by_position: bool,
}

impl SeededFault {
    /// Such as "changing `<` to `<=`".
    pub fn change(&self, base: &Subject) -> String {
        let old = self.edit.old_text(self.file(base)).unwrap_or_default();
        describe(old, &self.edit.template)
    }

    fn file<'a>(&self, base: &'a Subject) -> &'a [u8] {
        base.golden.sources.file(self.edit.location.file.as_ref()).unwrap_or_default()
    }

    fn patch(&self, base: &Subject) -> Vec<u8> {
        let (old, name) = (self.file(base), &self.edit.location.file);
        let new = self.edit.apply(old).unwrap_or_default();
        // The tab ends a name that holds blanks.
        let mut patch = Vec::from(format!("--- a/{name}\t\n+++ b/{name}\t\n"));
        let written = TextDiff::from_lines(old, &new[..]).unified_diff().to_writer(&mut patch);
        written.expect("memory takes all");
        patch
    }
}

impl SeededSubject<'_> {
    /// Fails now if the folder holds anything, which saving would mix with.
    pub fn check(&self) -> Result<()> {
        match fs::read_dir(self.folder).map(|mut entries| entries.next()) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            Ok(Some(_)) => Err(Error::in_file(
                self.folder,
                "the folder is not empty",
                "name a new folder with --out, or remove this one",
            )),
            listed => listed.map(drop).cannot("write into", self.folder),
        }
    }

    /// The manifest comes last, so a folder that has one is whole.
    pub fn save(&self, faults: &[SeededFault], pool: usize) -> Result<()> {
        self.check()?;
        let patches = self.folder.join(if self.by_position { "" } else { PATCHES });
        fs::create_dir_all(&patches).cannot("create", &patches)?;
        let mut text = self.heading()?;
        for (fault, number) in faults.iter().zip(1..) {
            let SeededFault { operator, edit, faulty_lines, failing } = fault;
            let detection = format!("{failing} of {pool} tests fail");
            let fields = if self.by_position {
                let at = Value::from(format!("{}:{}", edit.location, edit.columns.start + 1));
                let (length, to) = (edit.columns.len(), Value::from(edit.template.as_str()));
                let description = Value::from(format!("{operator}; {detection}"));
                format!(
                    "description = {description}\nedit = {{ at = {at}, length = {length}, to = {to} }}"
                )
            } else {
                let patch = format!("{PATCHES}/v{number}.patch");
                let path = self.folder.join(&patch);
                fs::write(&path, fault.patch(self.base)).cannot("write", path)?;
                let description =
                    Value::from(format!("{operator}: {}; {detection}", fault.change(self.base)));
                let lines =
                    Value::from(Vec::from_iter(faulty_lines.iter().map(ToString::to_string)));
                format!("description = {description}\npatch = \"{patch}\"\nfaulty_lines = {lines}")
            };
            let _ = write!(text, "\n[[version]] # v{number}\n{fields}\n");
        }
        let path = self.folder.join(manifest::FILE_NAME);
        write_atomically(&path, |file| io::Write::write_all(file, text.as_bytes()))
    }

    fn heading(&self) -> Result<String> {
        let subject = match self.base.group {
            Group::Bundled => self.base.name.clone().into(),
            _ => path_between(self.folder, self.base_path)?,
        };
        let subject = subject.to_str().ok_or_else(|| {
            Error::in_file(
                self.base_path,
                "a manifest cannot hold this path, which is not UTF-8",
                "rename it",
            )
        })?;
        let golden = Some(self.choices.golden).filter(|&it| it != Golden::default());
        let keys = [
            ("subject", Some(subject)),
            ("release", self.base.release.as_deref()),
            ("pool", self.choices.pool.as_deref()),
            ("golden", golden.map(Golden::name)),
        ];
        let lines = keys
            .iter()
            .filter_map(|&(key, value)| Some(format!("{key} = {}\n", Value::from(value?))));
        let comment =
            "# Faults made by `faultlab seed`. The golden version and the tests are the base's.";
        Ok(format!("{comment}\n\n[base]\n{}", String::from_iter(lines)))
    }
}

/// The relative path from `folder` to `target`, so that the two can move together.
fn path_between(folder: &Path, target: &Path) -> Result<PathBuf> {
    let real = |path: &Path| fs::canonicalize(path).cannot("read", path);
    let (folder, target) = (real(folder)?, real(target)?);
    Ok(route(&folder.join(manifest::FILE_NAME), &target))
}
