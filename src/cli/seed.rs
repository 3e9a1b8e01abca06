//! `faultlab seed`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use faultlab::mutate::Operator;
use faultlab::probe::{Harvest, SeededSubject, Seeding};
use faultlab::report::Table;
use faultlab::subject::quote;
use faultlab::{Error, Result};

use super::context::Context;
use super::values::percent;

#[derive(clap::Args)]
pub struct Seed {
    subject: PathBuf,
    /// A new folder for the faults. It is a subject that every command takes
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many faults to make
    #[arg(long, value_name = "N", default_value = "30")]
    count: NonZeroUsize,
    /// The least share of the tests that must detect a fault, in percent; always one test at least
    #[arg(long, value_name = "PERCENT", default_value = "0", value_parser = percent)]
    min_detection: f64,
    /// The largest share that may. Both studies keep faults up to the default
    #[arg(long, value_name = "PERCENT", default_value = "20", value_parser = percent)]
    max_detection: f64,
    /// Some of relational, arithmetic, logical, constant, negation, deletion, forced and value [default: the first six]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    operators: Vec<Operator>,
    /// Tell each fault by its position instead of a patch, so that no file quotes the source
    #[arg(long)]
    by_position: bool,
}

impl Seed {
    pub fn run(self, context: &Context) -> Result<()> {
        let console = &context.console;
        let base = &context.open_one(&self.subject, None)?;
        let target = SeededSubject {
            folder: &self.out,
            base,
            base_path: &self.subject,
            choices: &context.choices(),
            by_position: self.by_position,
        };
        target.check()?;
        let seeding = Seeding {
            count: self.count.get(),
            seed: context.seed(),
            detection: self.min_detection..=self.max_detection,
            operators: if self.operators.is_empty() {
                Operator::CLASSIC.into()
            } else {
                self.operators
            },
        };
        let Harvest { faults, pool, candidates, too_hard, too_easy, hanging, unconfirmed } =
            context.work_on(base, 0, |collector| seeding.run(collector, base))?;
        let others = format!(
            "covered lines have {candidates} mutants. Of those tried and left out, too few tests detect {too_hard}, \
             too many detect {too_easy}, {hanging} hang, and {unconfirmed} act differently when built alone"
        );
        let cure = "add tests that differ in what they cover, or widen the range with --min-detection and --max-detection";
        if faults.is_empty() {
            return Err(Error::unmet(format!("no fault could be seeded: {others}"), cure));
        }
        target.save(&faults, pool)?;
        let rows = faults.iter().zip(1..).map(|(fault, number)| {
            [
                format!("v{number}").into(),
                (&fault.edit.location.file).into(),
                fault.edit.location.line.into(),
                fault.operator.name().into(),
                fault.change(base).into(),
                fault.failing.into(),
            ]
        });
        console
            .print(Table::new(["version", "file", "line", "operator", "change", "failed"], rows))?;
        console.note(others);
        if faults.len() < seeding.count {
            console.warn(format_args!(
                "only {} of {} faults could be seeded; {cure}",
                faults.len(),
                seeding.count
            ));
        }
        let out = self.out.to_string_lossy();
        console.note(format_args!("wrote {out}; next, try `faultlab replicate {}`", quote(&out)));
        Ok(())
    }
}
