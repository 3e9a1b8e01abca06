//! A results folder, which holds one run's files and any number of the user's.

mod earlier;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use earlier::Earlier;
pub(super) use earlier::{checksum, is_provenance};
use rayon::prelude::*;

use super::page::{self, PAGE};
use super::saved::Saved;
use super::{adequacy, prioritization};
use crate::error::{Error, IoContext, Result};
use crate::output::{self, Output, Stage};
use crate::study::{Settings, Study};

pub(super) const PROVENANCE: &str = "provenance.json";
/// The files of a run as a whole. Those that a reader can do without come before the studies', so
/// that a folder which a kill has left without them is seen to be incomplete.
const OF_THE_RUN: [&str; 4] = [PROVENANCE, "timings.csv", "sensitivity.csv", "claims.csv"];

/// A folder that has been found fit for a run's results.
#[derive(Debug)]
pub struct ResultsFolder {
    dir: PathBuf,
    inputs: Vec<PathBuf>,
}

impl ResultsFolder {
    /// Fails if the results of `studies` would replace a file that faultlab did not write, or one
    /// of the files and folders in `inputs`. It changes nothing.
    pub fn check(dir: &Path, studies: &[Settings], inputs: Vec<PathBuf>) -> Result<Self> {
        let folder = Self { dir: output::check_folder(dir)?, inputs };
        let mut names = Vec::from(OF_THE_RUN.map(String::from));
        names.extend(studies.iter().flat_map(|settings| files_of(settings.study)));
        let is_new = |name: &str| names.iter().any(|it| it == name) || page::may_write(name);
        let is_kept = |name: &str| {
            let mut own = studies.iter().filter(|it| study_file(it.study) == name);
            own.any(|settings| folder.holds(name, settings.to_toml().as_bytes()))
        };
        let names = result_files().chain(report_files(&folder.dir)?);
        folder.replaced(names.filter(|name| !is_kept(name)), is_new)?;
        Ok(folder)
    }

    /// Puts what `write` writes into an empty folder, and its report, in the place of all the
    /// earlier run's files. If it fails, those stay. Gives the studies that only the earlier run had.
    pub fn replace(&self, write: impl FnOnce(&Path) -> Result<()>) -> Result<Vec<Study>> {
        let stage = Stage::new(&self.dir)?;
        write(stage.path())?;
        let staged = |name: &str| stage.path().join(name);
        // The study file of a run that is repeated may be its input, and stays untouched.
        let mut kept = Vec::from(Study::ALL.map(study_file));
        kept.retain(|name| fs::read(staged(name)).is_ok_and(|text| self.holds(name, &text)));
        let mut new =
            Vec::from_iter(result_files().filter(|it| staged(it).exists() && !kept.contains(it)));
        new.extend(add_report(&stage, &Saved::read(stage.path())?)?);

        let mut gone = Vec::new();
        stage.commit(&new, || {
            let names = result_files().chain(report_files(&self.dir)?);
            let is_new = |name: &str| OF_THE_RUN.contains(&name) || new.iter().any(|it| it == name);
            let old = self.replaced(names.filter(|name| !kept.contains(name)), is_new)?;
            let is_gone =
                |&study: &Study| files_of(study).any(|it| old.contains(&it) && !new.contains(&it));
            gone.extend(Study::ALL.into_iter().filter(is_gone));
            Ok(old)
        })?;
        Ok(gone)
    }

    fn holds(&self, name: &str, content: &[u8]) -> bool {
        let path = self.dir.join(name);
        path.is_file() && fs::read(path).is_ok_and(|found| found == content)
    }

    /// Those of `names` that have to go: the earlier run's, and those that are written anew.
    fn replaced(
        &self,
        names: impl Iterator<Item = String>,
        is_new: impl Fn(&str) -> bool,
    ) -> Result<Vec<String>> {
        let (earlier, mut going) = (Earlier::read(&self.dir), Vec::new());
        for name in names {
            let path = self.dir.join(&name);
            let is_own = path.is_file() && earlier.wrote(&name);
            let output = Output { name: "result file", is_own: &|_| is_own };
            // A file that was edited since cannot stay beside another run's either.
            if (is_own || is_new(&name) || earlier.lists(&name))
                && output.check_in_folder(&path, &self.inputs)?
            {
                going.push(name);
            }
        }
        Ok(going)
    }
}

/// Writes `report.html`, `figures/` and `tables/` into `dir`, from the results that are saved there,
/// in the place of the previous report's files.
pub fn write_report(dir: &Path) -> Result<()> {
    let saved = Saved::read(dir)?;
    let (folder, stage) = (ResultsFolder { dir: dir.into(), inputs: Vec::new() }, Stage::new(dir)?);
    let new = add_report(&stage, &saved)?;
    let is_new = |name: &str| new.iter().any(|it| it == name);
    stage.commit(&new, || folder.replaced(report_files(dir)?, is_new))
}

/// Fails unless one study's files can be written into `dir` by themselves.
pub(super) fn check_study(dir: &Path, study: Study) -> Result<()> {
    let provenance = dir.join(PROVENANCE);
    if provenance.is_file() && is_provenance(&provenance) {
        let problem = "records another run, whose results these would mix with";
        return Err(Error::in_file(provenance, problem, "choose another folder"));
    }
    let folder = ResultsFolder { dir: dir.into(), inputs: Vec::new() };
    folder.replaced(files_of(study), |_| true).map(drop)
}

/// Of the files in `dir` that are the same in every repetition of the run.
pub(super) fn checksums(dir: &Path, studies: &[Study]) -> Result<BTreeMap<String, String>> {
    let mut names = Vec::from_iter(studies.iter().copied().flat_map(files_of));
    names.extend(Some("sensitivity.csv".to_owned()).filter(|name| dir.join(name).exists()));
    let entry = |name: String| {
        let path = dir.join(&name);
        Ok((name, earlier::checksum_of_file(&path).cannot("read", path)?))
    };
    names.into_par_iter().map(entry).collect()
}

fn add_report(stage: &Stage, saved: &Saved) -> Result<Vec<String>> {
    let add = |(name, bytes): (String, Vec<u8>)| {
        stage.add(&name, |file| file.write_all(&bytes)).map(|()| name)
    };
    page::files(saved).into_iter().map(add).collect()
}

/// Every name that a run may write beside its report, each after the file that vouches for it.
fn result_files() -> impl Iterator<Item = String> {
    OF_THE_RUN.map(String::from).into_iter().chain(Study::ALL.into_iter().flat_map(files_of))
}

fn prefix(study: Study) -> &'static str {
    match study {
        Study::Prioritization => "",
        Study::Adequacy => adequacy::PREFIX,
    }
}

pub(super) fn study_file(study: Study) -> String {
    format!("{}study.toml", prefix(study))
}

fn files_of(study: Study) -> impl Iterator<Item = String> {
    let tables = match study {
        Study::Prioritization => Vec::from(prioritization::FILES.map(|file| file.0)),
        Study::Adequacy => Vec::from(adequacy::FILES.map(|file| file.0)),
    };
    tables.into_iter().map(move |name| [prefix(study), name].concat()).chain([study_file(study)])
}

/// The page, and then whatever lies in the folders of its figures and tables.
fn report_files(dir: &Path) -> Result<impl Iterator<Item = String> + use<>> {
    let mut names = Vec::new();
    for folder in page::FOLDERS {
        let path = dir.join(folder);
        if path.symlink_metadata().is_err() {
            continue;
        }
        if !path.is_dir() {
            let problem = format!("is no folder, and the report's {folder} go there");
            return Err(Error::in_file(path, problem, "write somewhere else, or move it away"));
        }
        output::check_folder(&path)?;
        for entry in fs::read_dir(&path).cannot("read", &path)? {
            let name = entry.cannot("read", &path)?.file_name();
            names.extend(name.to_str().map(|name| format!("{folder}/{name}")));
        }
    }
    names.sort();
    Ok([PAGE.to_owned()].into_iter().chain(names))
}
