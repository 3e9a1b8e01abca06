//! `faultlab summary`.

use std::path::PathBuf;

use faultlab::Result;
use faultlab::exchange::{Detail, Matrix};
use faultlab::report::{Cell, Format, Table};
use faultlab::spectra::{self, Oddity, TestId};
use faultlab::subject::GOLDEN;

use super::context::{Choice, Context};

/// How many tests or elements a warning names.
const SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Summary {
    subject: PathBuf,
    #[command(flatten)]
    choice: Choice,
}

impl Summary {
    pub fn run(self, context: &Context) -> Result<()> {
        let console = &context.console;
        let matrix = context.matrix(&self.subject, &self.choice, Detail::Bits)?;
        let outcomes = matrix.verdicts().ok();
        // No test is meant to fail on a golden version.
        let judged = outcomes.filter(|it| it.version.rsplit('/').next() != Some(GOLDEN));
        let faulty = matrix.faulty_columns();
        let verdicts = judged.map(|outcomes| outcomes.verdicts.as_slice());
        let summary = spectra::Summary::new(&matrix.spectra.matrix, verdicts, &faulty);
        let figures: [(&str, Cell); 14] = [
            ("subject", (&matrix.name).into()),
            ("version", outcomes.map(|outcomes| &outcomes.version).into()),
            ("level", matrix.level.name().into()),
            ("tests", summary.tests.into()),
            ("failing", outcomes.map(|outcomes| outcomes.failing().len()).into()),
            ("elements", summary.elements.into()),
            ("covered", summary.covered.into()),
            ("faulty", faulty.len().into()),
            ("duplicate_rows", summary.duplicate_rows.into()),
            ("duplicate_columns", summary.duplicate_columns.into()),
            ("density", summary.density.into()),
            ("diversity", summary.diversity.into()),
            ("uniqueness", summary.uniqueness.into()),
            ("ddu", summary.ddu().into()),
        ];
        console.print(match console.format {
            Format::Table => {
                let rows = figures.map(|(name, value)| [name.replace('_', " ").into(), value]);
                Table::new(["measure", "value"], rows)
            }
            _ => Table::new(figures.each_ref().map(|it| it.0), [figures.map(|it| it.1)]),
        })?;
        for oddity in &summary.oddities {
            console.warn(format_args!("{}: {}", matrix.name, warning(oddity, &matrix)));
        }
        Ok(())
    }
}

fn warning(oddity: &Oddity, matrix: &Matrix) -> String {
    let name = |test: &TestId| matrix.tests.get(test.index()).cloned().unwrap_or(test.to_string());
    let tests = |tests: &[TestId]| some_of(tests.iter().map(name));
    match oddity {
        Oddity::EmptyRows(empty) => {
            format!("empty rows, of tests that cover nothing or left no coverage: {}", tests(empty))
        }
        Oddity::SameRows => "every test covers the same, so no element stands out".into(),
        Oddity::Accumulating => "each test covers all that the one before it does; \
            delete the .gcda files between tests"
            .into(),
        Oddity::NoneFail => "no test fails, so a ranking says nothing".into(),
        Oddity::AllFail => "every test fails, so no passing test clears an element".into(),
        Oddity::EmptyFailures(empty) => {
            format!("failing tests cover nothing, as when a crash loses coverage: {}", tests(empty))
        }
        Oddity::UnreachedFaults(columns) => {
            let place = |&column: &usize| matrix.spectra.elements[column].location.to_string();
            format!(
                "no failing test runs the marked fault at {}",
                some_of(columns.iter().map(place))
            )
        }
        Oddity::UnexplainedFailures(failing) => {
            format!("tests fail without running a marked fault: {}", tests(failing))
        }
    }
}

fn some_of(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(SHOWN);
    let shown = Vec::from_iter(names.take(SHOWN)).join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
