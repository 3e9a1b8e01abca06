//! Which of a release's plans is its pool, and where that plan and its fault matrix are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::sir::{File, RESTORE, matrix};
use crate::subject::volume::{Volume, is_hidden};
use crate::text::without_bom;
use crate::{Error, Result};

const PLANS: &str = "testplans.alt";
const MATRIX_PREFIX: &str = "fault-matrix.";
/// What the name of every plan holds.
const PLAN_MARK: &str = "universe";
/// These are superseded, and their matrices hold an unnamed subset of the faults.
const PARTIAL: [&str; 2] = [".trimmed", ".orig"];

/// The plan to run.
pub(super) struct Pool {
    pub plan: File,
    /// Its matrix, if SIR ships one that has every fault.
    pub matrix: Option<File>,
}

struct Matrix {
    file: File,
    tests: usize,
    has_every_fault: bool,
}

impl Pool {
    /// The plan that is `wanted`, or else the largest that has a matrix of all `faults`, or else the
    /// release's largest.
    pub fn choose(
        volume: &Volume,
        top: &Path,
        release: &str,
        faults: usize,
        wanted: Option<&str>,
    ) -> Result<Self> {
        let shelf = Shelf { volume, plans: top.join(PLANS), release };
        let mut matrices = shelf.matrices(&top.join("info").join(release), faults, wanted)?;
        let complete = matrices.iter().filter(|(_, matrix)| matrix.has_every_fault);
        let largest = complete.min_by_key(|(_, matrix)| Reverse(matrix.tests));
        let Some(name) = wanted.map(String::from).or(largest.map(|(name, _)| name.clone())) else {
            return Ok(Self { plan: shelf.largest()?, matrix: None });
        };
        let matrix = matrices.remove(&name);
        let mut copies = shelf.copies(&name)?;
        // Plans were revised under their old names, so the one that fits the matrix goes first.
        copies.sort_by_cached_key(|plan| matrix.as_ref().is_some_and(|it| it.tests != size(plan)));
        let plan = match (copies.into_iter().next(), &matrix) {
            (Some(plan), _) => plan,
            (None, Some(Matrix { file: File { path, bytes }, .. })) => {
                File { path: path.clone(), bytes: matrix::embedded_plan(path, bytes)?.into() }
            }
            (None, None) => {
                let mut known: BTreeSet<_> = matrices.into_keys().collect();
                for folder in [&shelf.plans.join(release), &shelf.plans] {
                    known.extend(
                        shelf.files(folder)?.into_iter().filter(|it| it.contains(PLAN_MARK)),
                    );
                }
                return Err(Error::in_file(
                    top,
                    format!("release {release} has no plan `{name}`"),
                    format!(
                        "choose another --release, or a --pool from {}",
                        Vec::from_iter(known).join(", ")
                    ),
                ));
            }
        };
        Ok(Self { plan, matrix: matrix.filter(|it| it.has_every_fault).map(|it| it.file) })
    }
}

/// The places where one release's plans may be.
struct Shelf<'a> {
    volume: &'a Volume,
    plans: PathBuf,
    release: &'a str,
}

impl Shelf<'_> {
    /// The matrices in `folder`, by the names of their plans.
    fn matrices(
        &self,
        folder: &Path,
        faults: usize,
        wanted: Option<&str>,
    ) -> Result<BTreeMap<String, Matrix>> {
        let mut matrices = BTreeMap::new();
        for name in self.files(folder)? {
            let Some(plan) = name.strip_prefix(MATRIX_PREFIX) else { continue };
            if is_partial(plan) && wanted != Some(plan) {
                continue;
            }
            let path = folder.join(&name);
            let bytes = self.volume.read(&path)?;
            let (versions, tests) = matrix::counts(&path, &bytes)?;
            let has_every_fault = versions == faults && !is_partial(plan);
            matrices
                .insert(plan.into(), Matrix { file: File { path, bytes }, tests, has_every_fault });
        }
        Ok(matrices)
    }

    /// The files that hold the plan `name`, the most specific first. `v4.tsl.universe` at the top
    /// is release v4's edition of `v0.tsl.universe`.
    fn copies(&self, name: &str) -> Result<Vec<File>> {
        let edition = name.strip_prefix("v0.").map(|rest| format!("{}.{rest}", self.release));
        let places = edition.into_iter().chain([format!("{}/{name}", self.release), name.into()]);
        places
            .filter_map(|place| File::optional(self.volume, self.plans.join(place)).transpose())
            .collect()
    }

    /// The largest plan in the release's folder, or else named for the release, or else shared.
    fn largest(&self) -> Result<File> {
        let (own, named) = (self.plans.join(self.release), format!("{}.", self.release));
        for (folder, prefix) in [(&own, ""), (&self.plans, &named), (&self.plans, "")] {
            let mut plans = Vec::new();
            for name in self.files(folder)? {
                if name.starts_with(prefix) && name.contains(PLAN_MARK) && !is_partial(&name) {
                    plans.extend(File::optional(self.volume, folder.join(name))?);
                }
            }
            if let Some(plan) = plans.into_iter().min_by_key(|plan| Reverse(size(plan))) {
                return Ok(plan);
            }
        }
        let problem =
            format!("holds no plan (a file with `{PLAN_MARK}` in its name) for {}", self.release);
        Err(Error::in_file(&self.plans, problem, RESTORE))
    }

    /// The names of the regular files in `folder`, which need not exist.
    fn files(&self, folder: &Path) -> Result<Vec<String>> {
        let names =
            if self.volume.is_folder(folder) { self.volume.list(folder)? } else { Vec::new() };
        let files = names.into_iter().filter(|name| self.volume.is_file(&folder.join(name)));
        let visible = files.filter(|name| !is_hidden(name.as_os_str()));
        Ok(visible.filter_map(|name| name.into_os_string().into_string().ok()).collect())
    }
}

fn is_partial(plan: &str) -> bool {
    PARTIAL.iter().any(|ending| plan.ends_with(ending))
}

/// The number of a plan's tests. Only their lines start with a dash.
fn size(plan: &File) -> usize {
    without_bom(&plan.bytes).lines().filter(|line| line.trim_ascii().starts_with(b"-")).count()
}
