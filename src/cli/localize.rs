//! `faultlab localize`.

use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use faultlab::exchange::Detail;
use faultlab::localize::{Method, Ties};
use faultlab::probe::{Analysis, Case, Scoring};
use faultlab::report::{Format, SourceView, Table};
use faultlab::spectra::{Element, FaultyVersion, Level, TestId};
use faultlab::subject::GOLDEN;
use faultlab::{Error, Result, catalog};

use super::console::Console;
use super::context::Context;
use super::values::seconds;

const TABLE_LINES: usize = 20;
/// So many of the table's lines are also shown among their neighbours.
const LINES_IN_CONTEXT: usize = 5;

#[derive(clap::Args)]
pub struct Localize {
    subject: PathBuf,
    /// v1, v2, ...; in a UNIX object, v2/F_AA_5, ... Spectra made elsewhere need none
    #[arg(long, value_name = "V")]
    version: Option<String>,
    /// tarantula, sbi, jaccard, ochiai, op2, dstar, barinel, kulczynski2, zoltar, ample, wong3,
    /// gp13, mutation (which runs mutants, and says why), or an expression over ef, ep, nf and np, such as 'ef/(ef+nf+2*ep)'
    #[arg(long, value_name = "F", default_value = "ochiai", allow_hyphen_values = true)]
    formula: Method,
    /// The most time for --formula mutation, beyond collecting [default: 40]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    budget: Option<Duration>,
    /// What to rank: statement, branch or function [default: statement, or what spectra made elsewhere hold]
    #[arg(long)]
    level: Option<Level>,
    /// The rank that tied lines share: worst, best or mean
    #[arg(long, default_value = "worst")]
    ties: Ties,
    /// List only the first N lines [default: 20 in a table, otherwise all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Below a table, show its first five lines with N lines of source on each side; 0 for none
    #[arg(long, value_name = "N", default_value = "2")]
    context: u32,
    /// Also write the source, coloured by suspicion, as one page that works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Leave out where the known fault is, as for an exercise
    #[arg(long)]
    hide_fault: bool,
}

impl Localize {
    pub fn run(self, context: &Context) -> Result<()> {
        let (console, name) = (&context.console, self.version.as_deref());
        let check_html = |inputs: &[PathBuf]| {
            self.html.iter().try_for_each(|path| SourceView::check_html(path, inputs))
        };
        if let Some(foreign) = catalog::foreign(&self.subject)? {
            check_html(&foreign.read_from())?;
            let mut matrix = context.read(&foreign, name, self.level, Detail::Bits)?;
            if self.html.is_some() && matrix.sources.is_empty() {
                return Err(Error::in_file(
                    &self.subject,
                    "holds no source text for a page; only gcov's text reports do",
                    "leave out --html",
                ));
            }
            let Method::Spectra(formula) = &self.formula else {
                let problem = "holds spectra made elsewhere, and mutation needs a program to run";
                return Err(Error::in_file(&self.subject, problem, "name another formula"));
            };
            let (pool, version) = (matrix.pool(), self.disclose(matrix.take_version()?));
            let view = SourceView::of_matrix(&matrix, &version, &pool);
            return self.show(
                console,
                &version,
                &pool,
                &view,
                matrix.level,
                Scoring::Formula(formula),
            );
        }
        let subject = context.open_one(&self.subject, name)?;
        let source = subject.version(name.unwrap_or(GOLDEN))?;
        if source.name == subject.golden.name {
            let problem =
                name.map_or("a ranking needs --version", |_| "no test fails on the golden version");
            return Err(Error::unmet(problem, "name a faulty one; `faultlab verdicts` lists them"));
        }
        let level = self.level.unwrap_or(Level::Statement);
        if self.formula == Method::Mutation && level != Level::Statement {
            return Err(Error::unmet("mutation ranks only statements", "leave out --level"));
        }
        check_html(&subject.read_from)?;
        let collection = context.collect((&subject, vec![source]))?;
        let findings;
        let scoring = match &self.formula {
            Method::Spectra(formula) => Scoring::Formula(formula),
            Method::Mutation => {
                let analysis = Analysis {
                    budget: self.budget.unwrap_or(Analysis::BUDGET),
                    seed: context.seed(),
                };
                let case = Case::new(&subject, source, &collection, collection.pool());
                findings = context.probe(&case, &subject, analysis)?;
                Scoring::Mutation(&findings)
            }
        };
        let mut dataset = collection.dataset_at(&subject, level)?;
        let version = self.disclose(dataset.versions.remove(0));
        let view = SourceView::new(&subject, source, &version, &dataset.pool);
        self.show(console, &version, &dataset.pool, &view, level, scoring)
    }

    fn disclose(&self, mut version: FaultyVersion) -> FaultyVersion {
        if self.hide_fault {
            version.faulty_lines.clear();
        }
        version
    }

    fn show(
        &self,
        console: &Console,
        version: &FaultyVersion,
        pool: &[TestId],
        view: &SourceView<'_>,
        level: Level,
        scoring: Scoring<'_>,
    ) -> Result<()> {
        let ranking = scoring.rank(version, pool, self.ties);
        if ranking.failed == 0 {
            console.warn(format_args!(
                "no test fails on {}, so the ranking says nothing",
                version.name
            ));
        }

        if let Some(path) = &self.html {
            view.save_html(path, scoring, self.ties)?;
            console.note(format_args!("wrote {}", path.display()));
        }

        let top = self.top.unwrap_or(if console.format == Format::Table {
            TABLE_LINES
        } else {
            usize::MAX
        });
        let has_parts = level != Level::Statement;
        // A table would grow too wide, so there they follow it.
        let has_reasons = self.formula == Method::Mutation && console.format != Format::Table;
        let rows = ranking.lines.iter().take(top).map(|line| {
            let Element { location, part } = &version.statements.elements[line.column];
            let text = view.text(location);
            [
                line.rank.into(),
                (&location.file).into(),
                location.known_line().into(),
                line.score.into(),
                line.failed.into(),
                line.passed.into(),
                version.faulty_lines.contains(&line.column).then_some("yes").into(),
                text.map(|text| text.trim().to_str_lossy().replace('\t', " ")).into(),
            ]
            .into_iter()
            .chain(has_parts.then(|| part.to_string().into()))
            .chain(has_reasons.then(|| scoring.reason(line.column).map(ToString::to_string).into()))
        });
        let mut columns =
            vec!["rank", "file", "line", "score", "failed", "passed", "faulty", "source"];
        columns.extend(has_parts.then_some("element"));
        columns.extend(has_reasons.then_some("why"));
        console.print(Table::of_any_width(columns, rows))?;
        if console.format == Format::Table {
            view.reasons(&ranking, scoring, top).try_for_each(|reason| console.caption(reason))?;
        }
        if console.format == Format::Table && self.context > 0 {
            for excerpt in view.excerpts(&ranking, top.min(LINES_IN_CONTEXT), self.context) {
                console.caption(excerpt)?;
            }
        }
        let fault = ranking.fault_rank.zip(ranking.exam()).map(|(rank, exam)| {
            format!("; the known fault has rank {rank} of {} (EXAM {exam:.3})", ranking.lines.len())
        });
        console.caption(format_args!(
            "{} tests fail and {} pass{}",
            ranking.failed,
            ranking.passed,
            fault.unwrap_or_default()
        ))
    }
}
