//! Writing seeded faults as a subject that takes everything else from the one they were made for.

use std::fmt::Write;
use std::fs;
use std::io::{ErrorKind, Write as _};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use toml::Value;

use super::SeededFault;
use crate::csource::describe;
use crate::error::{Error, IoContext, Result};
use crate::output::{self, Stage};
use crate::spectra::Group;
use crate::subject::volume::route;
use crate::subject::{Choices, Golden, Subject, manifest};

const PATCHES: &str = "faults";
/// The lines that a patch shows on each side of its change.
const CONTEXT: usize = 3;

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

    /// A unified diff of the one line that changes, with the source's bytes as they are. `None` if
    /// no patch can hold the file or its name.
    fn patch(&self, base: &Subject) -> Option<Vec<u8>> {
        let (old, name) = (self.file(base), &self.edit.location.file);
        if old.contains(&0) || name.contains(['\t', '\r', '\n']) {
            return None;
        }
        let new = self.edit.apply(old)?;
        let [old, new] = [old, &new].map(|text| Vec::from_iter(text.lines_with_terminator()));
        let changed = old.iter().zip(&new).position(|(old, new)| old != new)?;
        let (start, end) = (changed.saturating_sub(CONTEXT), old.len().min(changed + 1 + CONTEXT));
        let range = format!("{},{}", start + 1, end - start);
        // The tab ends a name that holds blanks.
        let mut patch =
            Vec::from(format!("--- a/{name}\t\n+++ b/{name}\t\n@@ -{range} +{range} @@\n"));
        let mut add = |mark: u8, line: &[u8]| {
            patch.push(mark);
            patch.extend(line);
            if !line.ends_with(b"\n") {
                patch.extend(b"\n\\ No newline at end of file\n");
            }
        };
        old[start..changed].iter().for_each(|line| add(b' ', line));
        add(b'-', old[changed]);
        add(b'+', new[changed]);
        old[changed + 1..end].iter().for_each(|line| add(b' ', line));
        Some(patch)
    }
}

impl SeededSubject<'_> {
    /// Fails now if the folder holds anything, which saving would mix with.
    pub fn check(&self) -> Result<()> {
        match fs::read_dir(output::check_folder(self.folder)?).map(|mut entries| entries.next()) {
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
        let folder = output::check_folder(self.folder)?;
        let (stage, mut names) = (Stage::new(&folder)?, Vec::new());
        let mut text = self.heading(&folder)?;
        for (fault, number) in faults.iter().zip(1..) {
            let SeededFault { operator, edit, faulty_lines, failing } = fault;
            let detection = format!("{failing} of {pool} tests fail");
            let patch = fault.patch(self.base).filter(|_| !self.by_position);
            let fields = if let Some(patch) = patch {
                let name = format!("{PATCHES}/v{number}.patch");
                stage.add(&name, |file| file.write_all(&patch))?;
                names.push(name.clone());
                let description =
                    Value::from(format!("{operator}: {}; {detection}", fault.change(self.base)));
                let lines =
                    Value::from(Vec::from_iter(faulty_lines.iter().map(ToString::to_string)));
                format!("description = {description}\npatch = \"{name}\"\nfaulty_lines = {lines}")
            } else {
                let at = Value::from(format!("{}:{}", edit.location, edit.columns.start + 1));
                let (length, to) = (edit.columns.len(), Value::from(edit.template.as_str()));
                let description = Value::from(format!("{operator}; {detection}"));
                format!(
                    "description = {description}\nedit = {{ at = {at}, length = {length}, to = {to} }}"
                )
            };
            let _ = write!(text, "\n[[version]] # v{number}\n{fields}\n");
        }
        stage.add(manifest::FILE_NAME, |file| file.write_all(text.as_bytes()))?;
        names.push(manifest::FILE_NAME.into());
        stage.commit(&names, || Ok(Vec::new()))
    }

    fn heading(&self, folder: &Path) -> Result<String> {
        let subject = match self.base.group {
            Group::Bundled => self.base.name.clone().into(),
            _ => path_between(folder, self.base_path)?,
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
