//! Opening what a user names, as the flags ask.

use std::path::{Path, PathBuf};

use faultlab::spectra::Group;
use faultlab::subject::{Choices, Subject};
use faultlab::{Error, Result, catalog};

use super::{Context, Options};

impl Context {
    /// The subject at `path`, or one for each of its releases that the flags leave.
    pub fn open(&self, path: &Path) -> Result<Vec<Subject>> {
        self.open_release(path, self.options.release.as_deref())
    }

    /// The one release that a command needs. A `version` such as `v2/F_AA_5` names it too.
    pub fn open_one(&self, path: &Path, version: Option<&str>) -> Result<Subject> {
        let implied = version.and_then(|name| Some(name.split_once('/')?.0));
        let mut subjects = self.open_release(path, self.options.release.as_deref().or(implied))?;
        if subjects.len() > 1 {
            let releases: Vec<_> = subjects.iter().filter_map(|it| it.release.as_deref()).collect();
            return Err(Error::in_file(
                path,
                "has several releases, and this command works on one",
                format!("add --release with one of {}", releases.join(", ")),
            ));
        }
        Ok(subjects.remove(0))
    }

    pub fn choices(&self) -> Choices {
        let Options { release, pool, golden, .. } = &self.options;
        Choices { release: release.clone(), pool: pool.clone(), golden: *golden }
    }

    fn open_release(&self, path: &Path, release: Option<&str>) -> Result<Vec<Subject>> {
        let choices = Choices { release: release.map(String::from), ..self.choices() };
        let subjects = catalog::open(path, &choices)?;
        for subject in &subjects {
            let label = subject.label();
            if subject.group == Group::Bundled {
                self.console
                    .note(format_args!("{label} is one of faultlab's own subjects, not SIR's"));
            }
            if let Some(pool) = &subject.pool {
                let tests = subject.tests.len();
                self.console
                    .detail(format_args!("{label}: the pool is the {tests} tests in {pool}"));
            }
        }
        Ok(subjects)
    }
}

/// The subjects at `paths`, each of which may be a folder of them.
pub fn discover(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let found: Vec<_> = paths.iter().map(|path| catalog::discover(path)).collect::<Result<_>>()?;
    Ok(found.concat())
}
