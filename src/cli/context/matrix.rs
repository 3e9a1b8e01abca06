//! One version's coverage as a plain matrix, whether it was made here or elsewhere.

use std::path::{Path, PathBuf};

use faultlab::collect::Collector;
use faultlab::exchange::{Detail, Foreign, Mark, Matrix, Outcomes};
use faultlab::spectra::{Element, Level, Part, Quality, TestId};
use faultlab::subject::{GOLDEN, Subject, Version};
use faultlab::{Result, catalog};

use super::Context;
use crate::cli::console::ranges;

/// Which coverage of a subject a command works on.
#[derive(clap::Args)]
pub struct Choice {
    /// golden, v1, v2, ...; in a UNIX object, v2/golden, v2/F_AA_5, ... [default: golden, or the
    /// one version of spectra made elsewhere]
    #[arg(long, value_name = "V")]
    pub version: Option<String>,
    /// statement, branch or function [default: statement, or what spectra made elsewhere hold]
    #[arg(long)]
    pub level: Option<Level>,
}

impl Context {
    /// The matrix at `path`, if that holds spectra made elsewhere.
    pub fn foreign(
        &self,
        path: &Path,
        version: Option<&str>,
        level: Option<Level>,
    ) -> Result<Option<Matrix>> {
        let read = |foreign| self.read(&foreign, version, level, Detail::Bits);
        catalog::foreign(path)?.map(read).transpose()
    }

    pub fn read(
        &self,
        foreign: &Foreign,
        version: Option<&str>,
        level: Option<Level>,
        detail: Detail,
    ) -> Result<Matrix> {
        let mut matrix = foreign.read(level, detail)?;
        matrix.warnings.iter().for_each(|warning| self.console.warn(warning));
        match version {
            Some(version) if matrix.outcomes.len() > 1 => matrix.choose(version)?,
            Some(_) => {
                self.console.note("these spectra hold one version, so --version is not used")
            }
            None => {}
        }
        Ok(matrix)
    }

    /// Of a program's tests, it has those that localization counts, named `tN` by their numbers.
    pub fn matrix(&self, path: &Path, choice: &Choice, detail: Detail) -> Result<Matrix> {
        self.checked_matrix(path, choice, detail, |_, _, _| Ok(()))
    }

    /// The same, unless `check` refuses before the work starts. It gets the subject's name, the
    /// level if that is known yet, and the files and folders that are read.
    pub fn checked_matrix(
        &self,
        path: &Path,
        choice: &Choice,
        detail: Detail,
        check: impl FnOnce(&str, Option<Level>, &[PathBuf]) -> Result<()>,
    ) -> Result<Matrix> {
        let version = choice.version.as_deref();
        if let Some(foreign) = catalog::foreign(path)? {
            check(&foreign.name()?, choice.level, &foreign.read_from())?;
            return self.read(&foreign, version, choice.level, detail);
        }
        let subject = self.open_one(path, version)?;
        let version = subject.version(version.unwrap_or(GOLDEN))?;
        let level = choice.level.unwrap_or(Level::Statement);
        check(&subject.name, Some(level), &subject.read_from)?;
        self.collect_matrix(&subject, version, level, detail)
    }

    fn collect_matrix(
        &self,
        subject: &Subject,
        version: &Version,
        level: Level,
        detail: Detail,
    ) -> Result<Matrix> {
        let faulty = Some(version).filter(|version| version.name != subject.golden.name);
        let collection = self.collect((subject, faulty.into_iter().collect()))?;
        let runs = collection.versions.first().unwrap_or(&collection.golden);
        let (spectra, verdicts) = (&runs.spectra[level], runs.verdicts(&collection.golden));
        let mut tests = collection.pool();
        tests.retain(|test| spectra.quality[test.index()] != Quality::Missing);
        let rows = || tests.iter().copied().map(TestId::index);

        let count =
            |collector: &Collector<'_>| collector.counts(subject, version, runs, level, &tests);
        let counts = (detail == Detail::Counts)
            .then(|| self.work_on(subject, tests.len(), count))
            .transpose()?;
        if let Some(counts) = counts.as_ref().filter(|counts| !counts.inexact.is_empty()) {
            self.console.warn(format_args!(
                "counts may be wrong for tests that are cut short or vary from run to run: {}",
                ranges(&counts.inexact)
            ));
        }
        let faults = collection.dataset_at(subject, level)?.versions.pop();
        let columns = faults.into_iter().flat_map(|version| version.faulty_lines);
        let mut marks: Vec<_> = columns.map(|column| Mark { column, fault: 0 }).collect();
        marks.sort();
        let functions = &runs.spectra[Level::Function].elements;
        let verdicts = rows().map(|row| verdicts[row]).collect();
        Ok(Matrix {
            name: subject.name.clone(),
            tests: tests.iter().map(|test| format!("t{test}")).collect(),
            outcomes: vec![Outcomes { version: version.name.clone(), verdicts }],
            scopes: spectra.elements.iter().map(|element| scope(element, functions)).collect(),
            marks,
            counts: counts.map(|counts| counts.rows),
            ..Matrix::new(level, spectra.elements.clone(), spectra.matrix.select_rows(rows()))
        })
    }
}

/// The last function of its file to start on or before the element's line.
fn scope(Element { location, .. }: &Element, functions: &[Element]) -> String {
    match functions[..functions.partition_point(|it| it.location <= *location)].last() {
        Some(Element { location: start, part: Part::Function(name) })
            if start.file == location.file =>
        {
            format!("{name}()")
        }
        _ => String::new(),
    }
}
