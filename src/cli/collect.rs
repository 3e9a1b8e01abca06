//! `faultlab collect`.

use std::path::PathBuf;

use faultlab::Result;
use faultlab::report::Table;
use faultlab::spectra::Level;
use rayon::prelude::*;

use super::cluster;
use super::context::{Context, discover, whole};

#[derive(clap::Args)]
pub struct Collect {
    /// Subjects, or folders of them
    #[arg(required = true, value_name = "SUBJECT")]
    subjects: Vec<PathBuf>,
}

impl Collect {
    pub fn run(self, context: &Context) -> Result<()> {
        let opened: Vec<_> =
            discover(&self.subjects)?.par_iter().map(|path| context.open(path)).collect();
        let mut subjects =
            opened.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if !cluster::share(context, &mut subjects)? {
            return Ok(());
        }
        let mut rows = Vec::new();
        context.collect_each(
            &subjects.iter().map(whole).collect::<Vec<_>>(),
            |subject, collection| {
                let collection = collection?;
                let elements = |level| collection.golden.spectra[level].elements.len().into();
                rows.push([
                    subject.label().into(),
                    collection.versions.len().into(),
                    subject.tests.len().into(),
                    collection.flaky.len().into(),
                    collection
                        .versions
                        .iter()
                        .map(|version| version.killed().len())
                        .sum::<usize>()
                        .into(),
                    elements(Level::Statement),
                    elements(Level::Branch),
                    elements(Level::Function),
                ]);
                Ok(())
            },
        )?;
        let columns = [
            "subject",
            "versions",
            "tests",
            "flaky_tests",
            "killed_runs",
            "lines",
            "branches",
            "functions",
        ];
        context.console.print(Table::new(columns, rows))
    }
}
