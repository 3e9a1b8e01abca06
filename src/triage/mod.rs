//! A commit build: testing a working tree against an earlier state of it, the best tests first.

mod baseline;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use baseline::Baseline;

use crate::collect::{Attempt, Brakes, Collection, Collector};
use crate::error::{Error, Result};
use crate::prioritize::{Technique, order_pool};
use crate::subject::{Subject, Version, manifest};

/// A working tree and its baseline.
#[derive(Debug)]
pub struct Change {
    /// The baseline is its golden version, and the working tree its one faulty version.
    pub subject: Subject,
    /// The working tree's source folder.
    pub source: PathBuf,
}

/// Which tests run on a working tree.
#[derive(Clone, Copy, Debug)]
pub struct Triage {
    /// Orders them by their coverage of the baseline.
    pub technique: Technique,
    /// Decides the ordering's random choices.
    pub seed: u64,
    /// How much of the order may run, from 0 to 1. It is rounded up, to one test at least.
    pub share: f64,
    /// What may end it sooner.
    pub brakes: Brakes,
}

impl Change {
    /// `path` is a manifest or its folder. `baseline` is a revision of the git repository that
    /// holds it, or a copy of that folder.
    pub fn open(path: &Path, baseline: &OsStr) -> Result<Self> {
        let path = if path.is_dir() { path.join(manifest::FILE_NAME) } else { path.to_owned() };
        if !path.is_file() {
            let cure = "name a folder with a subject.toml; `faultlab init` writes one";
            return Err(Error::in_file(path, "there is no such file", cure));
        }
        let baseline = Baseline::find(&path, baseline)?;
        let (subject, source) = manifest::read_change(&path, baseline.folder())
            .map_err(|error| baseline.explain(error))?;
        Ok(Self { subject, source })
    }

    /// The version that is tested.
    pub fn working_tree(&self) -> &Version {
        &self.subject.versions[0]
    }
}

impl Triage {
    /// The baseline's runs come from the store where it has them.
    pub fn run(&self, collector: &Collector<'_>, change: &Change) -> Result<Attempt> {
        let order = |baseline: &Collection| {
            let mut order =
                order_pool(&baseline.dataset(&change.subject)?, self.technique, self.seed);
            // 7% of 100 tests is a hair over 7 in floats.
            order.truncate((order.len() as f64 * self.share - 1e-9).ceil().max(1.0) as usize);
            Ok(order)
        };
        collector.attempt(&change.subject, change.working_tree(), order, self.brakes)
    }
}
