//! Turns a folder of C into a subject: a manifest and a plan that have been seen to work.
//!
//! `project` looks at the files, `recipe` finds how they are built, `candidates` proposes tests,
//! `plan` keeps those that work, and `manifest` writes it all down.

mod candidates;
mod manifest;
mod plain;
mod plan;
mod project;
mod recipe;
mod trial_build;

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use self::project::Project;
use self::recipe::Recipe;
use crate::collect::{Collection, Collector};
use crate::error::IoContext;
use crate::spectra::{Level, TestId};
use crate::subject::manifest::{DEFAULT_PLAN, FILE_NAME};
use crate::{Error, Result, catalog};

/// The folder of links that gives tests the project's files at their usual paths.
const INPUTS: &str = "faultlab-inputs";

/// What [`init`] made of a folder.
#[derive(Debug)]
pub struct Summary {
    /// How it is built, such as `CMake`.
    pub system: &'static str,
    /// The names of its programs. Argument lines run the first.
    pub programs: Vec<String>,
    /// The files and folders that are new.
    pub written: Vec<PathBuf>,
    /// The plan, which may have been there before.
    pub plan: PathBuf,
    /// How many tests it has.
    pub tests: usize,
    /// How many more were found and do not work. They are comments in the plan.
    pub left_out: usize,
    /// How many lines count for coverage.
    pub lines: usize,
    /// How many of them the tests run.
    pub covered: usize,
}

/// Writes a `subject.toml` and, unless there is one, a `tests.txt` into `folder`, then builds and
/// runs them. `command` replaces the build command that the folder's files suggest. If that check
/// fails, the files stay for the user to correct.
pub fn init(folder: &Path, command: Option<&str>, collector: &Collector<'_>) -> Result<Summary> {
    let [manifest_path, plan_path, inputs] =
        [FILE_NAME, DEFAULT_PLAN, INPUTS].map(|it| folder.join(it));
    if manifest_path.symlink_metadata().is_ok() {
        let cure = "edit it, or remove it and run `init` again";
        return Err(Error::in_file(manifest_path, "the folder is a subject already", cure));
    }
    let project = Project::read(folder)?;
    let recipe = Recipe::find(&project, command, collector)?;
    let candidates = candidates::find(&project, &recipe);
    let has_plan = plan_path.symlink_metadata().is_ok();

    let mut written = Vec::new();
    let needed = candidates::needed_files(&project, &candidates);
    let inputs_name = if has_plan && !inputs.exists() && folder.join("inputs").is_dir() {
        Some("inputs")
    } else {
        (inputs.exists() || !needed.is_empty()).then_some(INPUTS)
    };
    if inputs_name == Some(INPUTS) && !inputs.exists() {
        fs::create_dir(&inputs).cannot("create", &inputs)?;
        for name in needed {
            symlink(Path::new("..").join(name), inputs.join(name))
                .cannot("create a link in", &inputs)?;
        }
        written.push(inputs);
    }
    create(&manifest_path, &manifest::text(&project, &recipe, inputs_name))?;
    written.insert(0, manifest_path.clone());
    let check = || {
        let subject = catalog::open(&manifest_path, &Default::default())?.remove(0);
        if has_plan { collector.collect(&subject, &[]) } else { collector.try_out(&subject) }
    };

    let (collection, tests, left_out) = if has_plan {
        let collection = check()?;
        let pool = collection.pool();
        (collection, pool, 0)
    } else {
        create(&plan_path, &plan::of_every_form(&candidates))?;
        written.insert(1, plan_path.clone());
        let trial = check();
        let choices = match &trial {
            Ok(collection) => plan::choose(&candidates, collection),
            Err(_) => plan::untried(&candidates),
        };
        fs::write(&plan_path, plan::text(&recipe, &choices)).cannot("write", &plan_path)?;
        let kept = choices.iter().filter(|it| it.flaw.is_none());
        let left_out = choices.iter().filter(|it| it.flaw.is_some()).count();
        (trial?, kept.map(|it| it.trial).collect(), left_out)
    };
    let (lines, covered) = coverage(&collection, &tests);
    Ok(Summary {
        system: recipe.system,
        programs: recipe.programs.iter().map(|program| program.name().to_owned()).collect(),
        written,
        plan: plan_path,
        tests: tests.len(),
        left_out,
        lines,
        covered,
    })
}

fn create(path: &Path, text: &str) -> Result<()> {
    File::create_new(path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .cannot("write", path)
}

/// The number of lines, and of those that `tests` run.
fn coverage(collection: &Collection, tests: &[TestId]) -> (usize, usize) {
    let rows: Vec<_> = tests.iter().map(|test| test.index()).collect();
    let counts = collection.golden.spectra[Level::Statement].matrix.column_counts(&rows);
    (counts.len(), counts.iter().filter(|&&count| count > 0).count())
}
