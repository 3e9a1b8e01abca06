//! `faultlab prioritize`.

use std::path::PathBuf;

use faultlab::Result;
use faultlab::exchange::Outcomes;
use faultlab::prioritize::{Technique, apfd, order_pool};
use faultlab::spectra::{TestId, Verdict};

use super::console::Console;
use super::context::Context;

#[derive(clap::Args)]
pub struct Prioritize {
    subject: PathBuf,
    /// random, total-L, addtl-L, art-L-D or raptor[-L], where L is st, br or fn and D is maxmin, maxavg or maxmax
    #[arg(long, value_name = "T")]
    technique: Technique,
}

impl Prioritize {
    pub fn run(self, context: &Context) -> Result<()> {
        let (console, seed) = (&context.console, context.seed());
        let Some(mut matrix) = context.foreign(&self.subject, None, self.technique.level())? else {
            let subject = context.open_one(&self.subject, None)?;
            let dataset = context.collect((&subject, Vec::new()))?.dataset(&subject)?;
            return print(console, &order_pool(&dataset, self.technique, seed), &[]);
        };
        let order = order_pool(&matrix.take_dataset(), self.technique, seed);
        print(console, &order, &matrix.tests)?;
        let first_failure = |outcomes: &Outcomes| {
            order.iter().position(|test| outcomes.verdicts[test.index()] == Verdict::Fail)
        };
        let places: Vec<usize> = matrix.outcomes.iter().filter_map(first_failure).collect();
        if !places.is_empty() {
            let mean = 1.0 + places.iter().sum::<usize>() as f64 / places.len() as f64;
            console.caption(format_args!(
                "APFD {:.4} over {} of {} versions; the first failure is at position {mean:.1}",
                apfd(mean, order.len()),
                places.len(),
                matrix.outcomes.len()
            ))?;
        }
        Ok(())
    }
}

fn print(console: &Console, order: &[TestId], names: &[String]) -> Result<()> {
    let rows = (order.iter().zip(1usize..))
        .map(|(&test, position)| (test, [position.into(), test.number().into()]));
    console.print_tests(["position", "test"], rows, names)
}
