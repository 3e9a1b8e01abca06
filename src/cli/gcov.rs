//! `faultlab gcov`.

use std::path::PathBuf;

use faultlab::Result;
use faultlab::gcov::Report;
use faultlab::report::Table;

use super::context::Context;

#[derive(clap::Args)]
pub struct Gcov {
    /// Text or JSON that gcov wrote, which may be compressed with gzip
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Gcov {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut report = Report::default();
        for path in &self.files {
            report.read(path)?;
        }
        report.warnings().iter().for_each(|warning| context.console.warn(warning));
        let rows =
            report.lines().map(|(file, line, count)| [file.into(), line.into(), count.into()]);
        context.console.print(Table::new(["file", "line", "count"], rows))
    }
}
