//! `faultlab suites`.

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use faultlab::exchange::Detail;
use faultlab::spectra::{Dataset, Level, TestId};
use faultlab::subject::Subject;
use faultlab::suites::{Adequacy, BranchMeaning, Criterion, Generator};
use faultlab::{Error, Result, catalog};

use super::context::Context;

#[derive(clap::Args)]
pub struct Suites {
    subject: PathBuf,
    /// random, statement, branch or mcdc
    #[arg(long, value_name = "C")]
    criterion: Criterion,
    /// How many suites
    #[arg(long, value_name = "N")]
    count: NonZeroUsize,
    /// A branch is one of gcov's `arcs`, or an outcome of whole `decisions` [default: arcs]
    #[arg(long, value_name = "MEANING")]
    branch: Option<BranchMeaning>,
    /// Generate suites even where the subject ships SIR's
    #[arg(long)]
    generate: bool,
}

impl Suites {
    pub fn run(self, context: &Context) -> Result<()> {
        let branch = self.branch.unwrap_or(BranchMeaning::Arcs);
        // Random suites take their size from the branches, or from whatever coverage there is.
        let level = match self.criterion {
            Criterion::Statement => Some(Level::Statement),
            Criterion::Branch => Some(Level::Branch),
            Criterion::Random | Criterion::Mcdc => None,
        };
        if let Some(foreign) = catalog::foreign(&self.subject)? {
            let read = |level| context.read(&foreign, None, level, Detail::Bits);
            let mut matrix = match level {
                None if foreign.has_levels() => {
                    read(Some(Level::Branch)).or_else(|_| read(None))?
                }
                level => read(level)?,
            };
            matrix.level = level.unwrap_or(Level::Branch);
            let dataset = matrix.take_dataset();
            return self.generate(context, &dataset.name, &dataset, branch, &matrix.tests);
        }
        let subject = context.open_one(&self.subject, None)?;
        if let Some(kind) = self.criterion.shipped_kind().filter(|_| !self.generate)
            && let Some(shipped) = subject.suites(kind)?
        {
            return print(context, self.take_shipped(context, &subject, kind, shipped)?, &[]);
        }
        let mut dataset = context.collect((&subject, Vec::new()))?.dataset(&subject)?;
        if self.criterion.needs_decisions(branch) {
            dataset.decisions = Some(context.decisions(&subject)?);
        }
        self.generate(context, &subject.label(), &dataset, branch, &[])
    }

    /// The first of the `shipped` suites, each test once.
    fn take_shipped(
        &self,
        context: &Context,
        subject: &Subject,
        kind: &str,
        mut shipped: Vec<Vec<TestId>>,
    ) -> Result<Vec<Vec<TestId>>> {
        let (label, count, all) = (subject.label(), self.count.get(), shipped.len());
        if all < count {
            return Err(Error::unmet(
                format!("{label} ships {all} `{kind}` suites, fewer than the {count} asked for"),
                format!("lower --count to {all}, or add --generate"),
            ));
        }
        let console = &context.console;
        console.note(format_args!(
            "{label}: read {count} of SIR's {all} `{kind}` suites; --generate makes new ones"
        ));
        if self.branch.is_some() || context.options.seed.is_some() {
            console.warn("--branch and --seed have no effect on shipped suites; add --generate");
        }
        shipped.truncate(count);
        for (suite, number) in shipped.iter_mut().zip(1..) {
            let mut seen = HashSet::new();
            suite.retain(|&test| seen.insert(test));
            if suite.is_empty() {
                console.warn(format_args!("{label}: suite {number} is empty, so it has no row"));
            }
        }
        Ok(shipped)
    }

    fn generate(
        &self,
        context: &Context,
        label: &str,
        dataset: &Dataset,
        branch: BranchMeaning,
        names: &[String],
    ) -> Result<()> {
        let criterion = self.criterion;
        let (pool, seed) = (&dataset.pool, context.seed());
        let generator = Generator::new(dataset, pool, criterion, branch, seed)?;
        let Adequacy { pool_reaches, total, .. } = generator.adequacy(&[]);
        let reach = match criterion {
            Criterion::Random => String::new(),
            _ => format!(", which meets {pool_reaches} of {total} requirements"),
        };
        context.console.note(format_args!(
            "{label}: generating {criterion} suites from a pool of {} tests{reach}",
            pool.len()
        ));
        if generator.suite(1).is_empty() {
            context.console.warn(format_args!(
                "{label}: the pool reaches nothing, so the suites are empty and have no rows"
            ));
        }
        let suites = (1..=self.count.get()).map(|number| generator.suite(number));
        // If one is empty, all are.
        print(context, suites.take_while(|suite| !suite.is_empty()), names)
    }
}

fn print(
    context: &Context,
    suites: impl IntoIterator<Item = Vec<TestId>>,
    names: &[String],
) -> Result<()> {
    let rows = suites.into_iter().zip(1usize..).flat_map(|(suite, number)| {
        suite.into_iter().map(move |test| (test, [number.into(), test.number().into()]))
    });
    context.console.print_tests(["suite", "test"], rows, names)
}
