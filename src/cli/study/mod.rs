//! `faultlab study` and `faultlab replicate`.

mod combining;
mod command;
mod experiment;
mod foreign;
mod inputs;
mod mutation;

use std::path::PathBuf;

use experiment::Experiment;
use faultlab::study::{self, Settings};
use faultlab::{Error, Result, catalog};
use inputs::Opened;

use super::context::{Context, discover};

#[derive(clap::Args)]
pub struct Replicate {
    /// Subjects, or folders of them [default: the bundled subjects]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder for the results
    #[arg(long, value_name = "DIR", default_value = "results")]
    out: PathBuf,
    /// Do not rerun the studies under the other setting of each choice
    #[arg(long)]
    no_sensitivity: bool,
}

#[derive(clap::Args)]
pub struct Study {
    /// `prioritization`, `adequacy`, or a study file
    #[arg(value_name = "STUDY")]
    study: PathBuf,
    /// Subjects, or folders of them
    #[arg(required = true, value_name = "SUBJECT")]
    subjects: Vec<PathBuf>,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Do not rerun the study under the other setting of each choice
    #[arg(long)]
    no_sensitivity: bool,
}

impl Replicate {
    pub fn run(self, context: &Context) -> Result<()> {
        let subjects = if self.paths.is_empty() {
            context.console.note("using faultlab's own subjects, which are not SIR's");
            let programs = catalog::bundled()
                .into_iter()
                .map(|name| (PathBuf::from(&name), catalog::open_bundled(&name).map(|it| vec![it])))
                .collect();
            Opened { programs, foreign: Vec::new() }
        } else {
            open_all(context, &self.paths)?
        };
        // An unattended run should not lose all to one incomplete download.
        let goes_on = subjects.programs.len() + subjects.foreign.len() > 1;
        let studies = study::Study::ALL.map(Settings::of).into();
        let Self { paths, ref out, no_sensitivity } = self;
        let command = ("replicate", paths);
        Experiment { context, command, studies, out, goes_on, no_sensitivity }.run(subjects)
    }
}

impl Study {
    pub fn run(self, context: &Context) -> Result<()> {
        let settings = match self.study.to_str().and_then(|name| name.parse().ok()) {
            Some(study) => Settings::of(study),
            _ if self.study.is_file() => Settings::read(&self.study)?,
            _ => {
                return Err(Error::in_file(
                    self.study,
                    "is neither a study's name nor a file",
                    "give `prioritization`, `adequacy` or a study file",
                ));
            }
        };
        let Self { study, subjects, ref out, no_sensitivity } = self;
        let opened = open_all(context, &subjects)?;
        let (command, studies) = (("study", [vec![study], subjects].concat()), vec![settings]);
        Experiment { context, command, studies, out, goes_on: false, no_sensitivity }.run(opened)
    }
}

fn open_all(context: &Context, paths: &[PathBuf]) -> Result<Opened> {
    let mut opened = Opened::default();
    for path in discover(paths)? {
        match catalog::foreign(&path)? {
            Some(foreign) => opened.foreign.push(foreign),
            None => opened.programs.push((path.clone(), context.open(&path))),
        }
    }
    Ok(opened)
}
