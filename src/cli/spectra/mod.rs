//! `faultlab spectra`.

mod mcdc;

use std::path::PathBuf;

use faultlab::report::{Cell, Format};
use faultlab::spectra::{self, Level, Part, Quality, TestId, ones};
use faultlab::subject::GOLDEN;
use faultlab::{Error, Result};

use super::console::Console;
use super::context::Context;

#[derive(clap::Args)]
pub struct Spectra {
    subject: PathBuf,
    /// golden, v1, v2, ...; in a UNIX object, v2/golden, v2/F_AA_5, ... [default: golden]
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// statement, branch, function, or mcdc for the golden version's decisions [default: statement]
    #[arg(long, value_parser = parse_level)]
    level: Option<Shown>,
    /// With --level mcdc: each condition's independence pair, which is what a table shows anyway
    #[arg(long)]
    pairs: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Shown {
    Coverage(Level),
    Mcdc,
}

fn parse_level(name: &str) -> Result<Shown, String> {
    if name.trim().eq_ignore_ascii_case("mcdc") {
        return Ok(Shown::Mcdc);
    }
    name.parse().map(Shown::Coverage).map_err(|unknown| format!("{unknown}, mcdc"))
}

impl Spectra {
    pub fn run(self, context: &Context) -> Result<()> {
        let level = match self.level {
            Some(Shown::Coverage(level)) => Some(level),
            _ => None,
        };
        let is_mcdc = self.level == Some(Shown::Mcdc);
        if !is_mcdc && self.pairs {
            return Err(Error::unmet("only MC/DC has pairs", "add --level mcdc"));
        }
        let version = self.version.as_deref();
        if !is_mcdc && let Some(matrix) = context.foreign(&self.subject, version, level)? {
            return print(&context.console, &matrix.spectra, &matrix.tests);
        }
        let subject = context.open_one(&self.subject, version)?;
        let faulty = Some(subject.version(version.unwrap_or(GOLDEN))?)
            .filter(|version| version.name != subject.golden.name);
        if is_mcdc && faulty.is_some() {
            return Err(Error::unmet(
                "MC/DC is measured on the golden version only",
                "leave out --version",
            ));
        }
        let collection = context.collect((&subject, faulty.into_iter().collect()))?;
        if is_mcdc {
            let decisions = context.decisions(&subject)?;
            return if self.pairs || context.console.format == Format::Table {
                mcdc::print_pairs(&context.console, &decisions, &collection.pool())
            } else {
                mcdc::print_events(&context.console, &decisions)
            };
        }
        let runs = collection.versions.first().unwrap_or(&collection.golden);
        print(&context.console, &runs.spectra[level.unwrap_or(Level::Statement)], &[])
    }
}

fn print(console: &Console, spectra: &spectra::Spectra, names: &[String]) -> Result<()> {
    let rows = spectra.quality.iter().enumerate().flat_map(|(test, &quality)| {
        let row = move |file, line, part| {
            (TestId::new(test), [(test + 1).into(), file, line, part, quality.name().into()])
        };
        let covered = ones(spectra.matrix.row(test)).map(move |column| {
            let element = &spectra.elements[column];
            let part = match &element.part {
                Part::Line => Cell::Empty,
                Part::Branch(number) => (*number).into(),
                Part::Function(name) => name.into(),
            };
            row((&element.location.file).into(), element.location.known_line().into(), part)
        });
        // Without a row, missing coverage would read as "covered nothing".
        covered.chain(
            (quality == Quality::Missing).then(|| row(Cell::Empty, Cell::Empty, Cell::Empty)),
        )
    });
    console.print_tests(["test", "file", "line", "element", "quality"], rows, names)
}
