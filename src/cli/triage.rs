//! `faultlab triage`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use faultlab::collect::{Attempt, Brakes};
use faultlab::localize::{Formula, Method};
use faultlab::prioritize::Technique;
use faultlab::probe::{Analysis, Case, Findings, Scoring};
use faultlab::report::{Format, TriageReport};
use faultlab::triage::{self, Change};
use faultlab::{Error, Result, output};

use super::console::{Console, ranges};
use super::context::Context;
use super::values::{percent, seconds};

const TABLE_FAILURES: usize = 10;

#[derive(clap::Args)]
pub struct Triage {
    /// The working tree: a folder with a subject.toml, or that file
    #[arg(default_value = ".")]
    subject: PathBuf,
    /// What is right: a git revision, or a copy of the subject's folder
    #[arg(long, value_name = "REV|FOLDER")]
    baseline: OsString,
    /// Orders the tests, as for `prioritize`
    #[arg(long, value_name = "T", default_value = "addtl-st")]
    technique: Technique,
    /// Stop after N failures
    #[arg(long, value_name = "N")]
    failures: Option<NonZeroUsize>,
    /// Stop after this share of the tests
    #[arg(long, value_name = "PERCENT", default_value = "100", value_parser = percent)]
    share: f64,
    /// Start no test once the working tree's have run for this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    budget: Option<Duration>,
    /// Ranks the lines, as for `localize`
    #[arg(long, value_name = "F", default_value = "ochiai", allow_hyphen_values = true)]
    formula: Method,
    /// The most time for --formula mutation [default: 40]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    mutation_budget: Option<Duration>,
    /// List the first N lines, and up to N changed ones from further down
    #[arg(long, value_name = "N", default_value = "20")]
    top: usize,
    /// Write each test's outcome as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the listed lines as SARIF, with paths from the current folder
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

impl Triage {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let change = &Change::open(&self.subject, &self.baseline)?;
        let (console, subject) = (&context.console, &change.subject);
        self.junit
            .iter()
            .try_for_each(|path| TriageReport::check_junit(path, &subject.read_from))?;
        self.sarif
            .iter()
            .try_for_each(|path| TriageReport::check_sarif(path, &subject.read_from))?;
        if let (Some(junit), Some(sarif)) = (&self.junit, &self.sarif) {
            output::check_distinct(junit, sarif)?;
        }
        let triage = triage::Triage {
            technique: self.technique,
            seed: context.seed(),
            share: self.share,
            brakes: Brakes { failures: self.failures.map(NonZeroUsize::get), budget: self.budget },
        };
        let attempt = context.work_on(subject, 0, |collector| triage.run(collector, change))?;
        context.warn_of_tests(subject, &attempt.collection);
        if attempt.ran.is_empty() {
            return Err(Error::unmet("no test could be used", "see the warnings above"));
        }
        let what = "the working tree left no usable coverage on tests";
        context.warn_of_some(subject, &attempt.uncovered(), what);

        let (findings, fallback) = (self.probe(context, change, &attempt)?, Formula::Ochiai.into());
        let scoring = match (&self.formula, &findings) {
            (Method::Spectra(formula), _) => Scoring::Formula(formula),
            (Method::Mutation, Some(findings)) => Scoring::Mutation(findings),
            (Method::Mutation, None) => Scoring::Formula(&fallback),
        };
        let runs = attempt.collection.dataset(subject)?.versions.remove(0);
        let report = TriageReport::new(change, &attempt, &runs, scoring);
        if let Some(path) = &self.junit {
            report.save_junit(path)?;
        }
        if let Some(path) = &self.sarif {
            report.save_sarif(path, self.top, Path::new("."))?;
        }
        self.print(console, &report, &attempt)?;
        Ok(if attempt.failures.is_empty() { ExitCode::SUCCESS } else { super::TESTS_FAILED.into() })
    }

    /// The mutants' findings, if they are wanted. Trouble with them must not cost the tests' results.
    fn probe(
        &self,
        context: &Context,
        change: &Change,
        attempt: &Attempt,
    ) -> Result<Option<Findings>> {
        if self.formula != Method::Mutation {
            return Ok(None);
        }
        let Attempt { collection, ran, .. } = attempt;
        let case = Case::new(&change.subject, change.working_tree(), collection, ran.clone());
        let budget = self.mutation_budget.unwrap_or(Analysis::BUDGET);
        match context.probe(&case, &change.subject, Analysis { budget, seed: context.seed() }) {
            Err(error) if error.is_subjects() => {
                context.console.warn(format_args!("ochiai ranks the lines instead: {error}"));
                Ok(None)
            }
            findings => findings.map(Some),
        }
    }

    fn print(&self, console: &Console, report: &TriageReport<'_>, attempt: &Attempt) -> Result<()> {
        let Attempt { collection, ran, failures, .. } = attempt;
        if console.format != Format::Table {
            console.print(report.lines(self.top, self.formula == Method::Mutation))?;
        } else if !failures.is_empty() {
            console.print(report.failures(TABLE_FAILURES))?;
            console.print(report.lines(self.top, false))?;
            report.reasons(self.top).try_for_each(|reason| console.caption(reason))?;
        }
        let mut failing = failures.clone();
        failing.sort();
        let outcome = match failing.len() {
            0 => "none failed".into(),
            count => format!("{count} failed: {}", ranges(&failing)),
        };
        console.caption(format_args!(
            "ran {} of {} tests; {outcome}",
            ran.len(),
            collection.pool().len()
        ))
    }
}
