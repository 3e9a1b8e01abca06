//! The coverage of a plain build's run, from the files that libgcov writes.

use std::fs::{self, File};
use std::path::Path;
use std::sync::OnceLock;

use super::workspace::Workspace;
use super::{Bench, Rows, coverage, select};
use crate::build::PlainBuild;
use crate::error::{IoContext, Result};
use crate::gcov::{Counts, Flow, Model};
use crate::sandbox::Log;
use crate::scratch::remove;
use crate::spectra::{Element, PerLevel, Quality, set_bit};
use crate::subject::Scope;

/// In the kit's folder for counts. `build/plain/keeper.c` adds a byte for each of these events, or a
/// signal's number when one ends a process.
const PROCESSES: &str = "processes";
const STARTED: u8 = b'S';
const FINISHED: u8 = b'F';

/// A plain build, and the way in which its coverage is read.
pub(super) struct Reference<'a> {
    pub build: PlainBuild<'a>,
    scope: &'a Scope,
    /// None if the real gcov reads the counts.
    model: Option<Model>,
    /// Why there is none, though one was wanted.
    pub unreadable: Option<String>,
    /// Those in scope. A plain build counts in every file.
    elements: OnceLock<PerLevel<Vec<Element>>>,
}

/// What became of a run's processes.
pub(super) struct Processes(Vec<u8>);

impl Processes {
    pub fn read(workspace: &Workspace) -> Self {
        // A test may have removed it.
        Self(fs::read(workspace.data_folder().join(PROCESSES)).unwrap_or_default())
    }

    pub fn has_started(&self) -> bool {
        !self.0.is_empty()
    }

    /// That which ended the first to die of one that the keeper catches.
    pub fn signal(&self) -> Option<i32> {
        self.0.iter().find(|event| ![STARTED, FINISHED].contains(event)).map(|&it| it.into())
    }

    fn have_all_finished(&self) -> bool {
        let count = |wanted| self.0.iter().filter(|&&event| event == wanted).count();
        count(STARTED) == count(FINISHED) && self.signal().is_none()
    }
}

impl<'a> Reference<'a> {
    pub fn new(bench: &Bench<'a>, build: PlainBuild<'a>, asks_gcov: bool) -> Result<Self> {
        let model = (!asks_gcov).then(|| build.notes().and_then(|notes| Model::new(&notes)));
        let (model, unreadable) = match model.map(coverage::unreadable).transpose()?.transpose() {
            Ok(model) => (model, None),
            Err(problem) => (None, Some(problem)),
        };
        let scope = &bench.subject.golden.scope;
        Ok(Self { build, scope, model, unreadable, elements: OnceLock::new() })
    }

    /// Removes the counts of earlier runs, which libgcov would add to.
    pub fn reset(&self, workspace: &Workspace) -> Result<()> {
        let data = workspace.data_folder();
        for file in self.build.count_files(&data).chain([data.join(PROCESSES)]) {
            remove(&file).cannot("remove", &file)?;
        }
        File::create(data.join(PROCESSES)).map(drop).cannot("write to", data)
    }

    pub fn elements(&self) -> Result<&PerLevel<Vec<Element>>> {
        if self.elements.get().is_none() {
            self.read(Path::new("/nonexistent"))?;
        }
        Ok(self.elements.wait())
    }

    /// The rows are over [`Self::elements`].
    pub fn cover(&self, workspace: &Workspace, log: &Log) -> Result<(Rows, Quality)> {
        let (data, processes) = (workspace.data_folder(), Processes::read(workspace));
        let has_counts = self.build.count_files(&data).any(|file| file.exists());
        let (rows, flow) = self.read(&data)?;
        // gcov takes each function that was entered to have been left, which a signal makes untrue.
        let quality = match (processes.have_all_finished() && log.open_handlers == 0, flow) {
            (true, Some(Flow::Consistent)) if has_counts || !processes.has_started() => {
                Quality::Exact
            }
            (_, Some(_)) if has_counts => Quality::Recovered,
            _ => Quality::Missing,
        };
        Ok((rows, quality))
    }

    /// There is no flow if a file is damaged, as when a process was killed while it wrote.
    fn read(&self, data: &Path) -> Result<(Rows, Option<Flow>)> {
        let Some(model) = &self.model else {
            let report = self.build.report(data)?;
            let coverage = report.coverage()?;
            let all =
                PerLevel::from_fn(|level| coverage[level].iter().map(|it| it.0.clone()).collect());
            let rows = Rows::from_fn(|level| {
                let mut row = vec![0; coverage[level].len().div_ceil(64)];
                let covered = coverage[level].iter().enumerate().filter(|(_, it)| it.1);
                covered.for_each(|(column, _)| set_bit(&mut row, column));
                row
            });
            let flow = if report.is_consistent() { Flow::Consistent } else { Flow::Inconsistent };
            return Ok((self.in_scope(&rows, &all), Some(flow)));
        };
        let read = |path: &Path| fs::read(path).ok().map(|bytes| Counts::parse(path, &bytes));
        let counts = self.build.count_files(data).map(|path| read(&path).transpose());
        let counters =
            counts.collect::<Result<Vec<_>>>().and_then(|it| model.flatten_units(&it)).ok();
        let mut rows = Rows::default();
        let zeros = || vec![0; model.counters()];
        let flow = model.solver().cover(&counters.clone().unwrap_or_else(zeros), &mut rows);
        Ok((self.in_scope(&rows, model.elements()), counters.map(|_| flow)))
    }

    fn in_scope(&self, rows: &Rows, all: &PerLevel<Vec<Element>>) -> Rows {
        let counts = |element: &&Element| self.scope.covers(element.location.file.as_ref());
        let wanted =
            || PerLevel::from_fn(|level| all[level].iter().filter(counts).cloned().collect());
        select(rows, all, self.elements.get_or_init(wanted))
    }
}
