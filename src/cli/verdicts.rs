//! `faultlab verdicts`.

use std::path::PathBuf;

use faultlab::collect::{Agreement, Collection};
use faultlab::exchange::{Matrix, Outcomes};
use faultlab::report::{Format, Table};
use faultlab::spectra::TestId;
use faultlab::subject::{FaultMatrix, Subject};
use faultlab::{Error, Result};

use super::console::{Console, ranges};
use super::context::{Context, whole};

/// How many of a version's failing tests the table names.
const SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Verdicts {
    subject: PathBuf,
    /// Compare with the fault matrix that SIR ships, and list the differences
    #[arg(long)]
    against_sir: bool,
}

/// One release's runs, and SIR's verdicts on them if those are wanted and exist.
struct Release {
    collection: Collection,
    pool: Vec<TestId>,
    shipped: Option<FaultMatrix>,
}

impl Verdicts {
    pub fn run(self, context: &Context) -> Result<()> {
        if !self.against_sir
            && let Some(matrix) = context.foreign(&self.subject, None, None)?
        {
            return print_foreign(&context.console, &matrix);
        }
        let (console, subjects) = (&context.console, context.open(&self.subject)?);
        let mut matrices =
            if self.against_sir { matrices(context, &subjects)? } else { Vec::new() }.into_iter();
        let (wanted, mut releases) = (subjects.iter().map(whole).collect::<Vec<_>>(), Vec::new());
        context.collect_each(&wanted, |_, collection| {
            let (collection, shipped) = (collection?, matrices.next().flatten());
            releases.push(Release { pool: collection.pool(), collection, shipped });
            Ok(())
        })?;
        if console.format != Format::Table {
            console.print(cells(&releases, self.against_sir))?;
        } else if !self.against_sir {
            console.print(failures(&releases))?;
        }
        if self.against_sir { differences(console, &subjects[0].name, &releases) } else { Ok(()) }
    }
}

fn print_foreign(console: &Console, matrix: &Matrix) -> Result<()> {
    if matrix.outcomes.is_empty() {
        matrix.verdicts()?;
    }
    if console.format == Format::Table {
        let rows = matrix.outcomes.iter().map(|outcomes| {
            let (failing, tests) = (outcomes.failing(), outcomes.verdicts.len());
            let names = failing.iter().take(SHOWN).filter_map(|it| matrix.tests.get(it.index()));
            [
                (&outcomes.version).into(),
                failing.len().into(),
                (tests - failing.len()).into(),
                first_of(&failing).into(),
                Vec::from_iter(names.map(String::as_str)).join(" ").into(),
            ]
        });
        return console
            .print(Table::new(["version", "fail", "pass", "failing tests", "names"], rows));
    }
    let rows = matrix.outcomes.iter().flat_map(|Outcomes { version, verdicts }| {
        verdicts.iter().enumerate().map(move |(row, verdict)| {
            (TestId::new(row), [version.into(), (row + 1).into(), verdict.name().into()])
        })
    });
    console.print_tests(["version", "test", "verdict"], rows, &matrix.tests)
}

fn first_of(failing: &[TestId]) -> String {
    ranges(&failing[..failing.len().min(SHOWN)]) + if failing.len() > SHOWN { " ..." } else { "" }
}

/// Each release's matrix. Some may lack one, but not all.
fn matrices(context: &Context, subjects: &[Subject]) -> Result<Vec<Option<FaultMatrix>>> {
    let matrices: Vec<_> = subjects.iter().map(Subject::fault_matrix).collect::<Result<_>>()?;
    if matrices.iter().all(Option::is_none) {
        let problem = "has no fault matrix of SIR's for these tests";
        return Err(Error::in_file(&subjects[0].origin, problem, "leave out --against-sir"));
    }
    for (subject, _) in subjects.iter().zip(&matrices).filter(|(_, matrix)| matrix.is_none()) {
        context.console.warn(format_args!("{} has no fault matrix of SIR's", subject.label()));
    }
    Ok(matrices)
}

/// The object's total, then the differing cells of each version.
fn differences(console: &Console, object: &str, releases: &[Release]) -> Result<()> {
    let compare = |it: &Release| Some(Agreement::new(&it.collection, it.shipped.as_ref()?));
    let agreements: Vec<_> = releases.iter().filter_map(compare).collect();
    let cells: usize = agreements.iter().map(|agreement| agreement.cells).sum();
    let differing: usize = agreements.iter().map(Agreement::differing).sum();
    let share = 100.0 * (cells - differing) as f64 / cells.max(1) as f64;
    console.caption(format_args!(
        "{object}: {differing} of {cells} cells differ from SIR's matrix ({share:.3}% agree)"
    ))?;
    for version in agreements.iter().flat_map(|agreement| &agreement.versions) {
        for (tests, side) in [(&version.only_here, "here"), (&version.only_in_sir, "in SIR")] {
            if !tests.is_empty() {
                console.caption(format_args!(
                    "  {}: {} fail only {side}: {}",
                    version.name,
                    tests.len(),
                    ranges(tests)
                ))?;
            }
        }
    }
    Ok(())
}

/// A row for each version, for people.
fn failures(releases: &[Release]) -> Table<'_> {
    let rows = releases.iter().flat_map(|Release { collection, pool, .. }| {
        collection.versions.iter().map(move |version| {
            let failing = collection.failing(version);
            [
                (&version.name).into(),
                failing.len().into(),
                (pool.len() - failing.len()).into(),
                version.killed().len().into(),
                first_of(&failing).into(),
            ]
        })
    });
    Table::new(["version", "fail", "pass", "killed", "failing tests"], rows)
}

/// A row for each cell, for programs.
fn cells(releases: &[Release], against_sir: bool) -> Table<'_> {
    let rows = releases.iter().flat_map(|Release { collection, pool, shipped }| {
        collection.versions.iter().flat_map(move |version| {
            let column = shipped.as_ref().and_then(|matrix| matrix.get(&version.name));
            pool.iter().map(move |&test| {
                let run = &version.observations[test.index()];
                [
                    (&version.name).into(),
                    test.number().into(),
                    run.verdict(&collection.golden.observations[test.index()]).name().into(),
                    run.ending.to_string().into(),
                    column.map(|column| column[test.index()].name()).into(),
                ]
            })
        })
    });
    if against_sir {
        return Table::new(["version", "test", "verdict", "ending", "sir"], rows);
    }
    Table::new(["version", "test", "verdict", "ending"], rows.map(|[ours @ .., _]| ours))
}
