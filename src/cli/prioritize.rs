//! `faultlab prioritize`.

use std::path::PathBuf;

use faultlab::Result;
use faultlab::prioritize::{Technique, order_pool};
use faultlab::report::Table;
use faultlab::study::DEFAULT_SEED;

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
        let subject = context.open_one(&self.subject, None)?;
        let dataset = context.collect((&subject, Vec::new()))?.dataset(&subject)?;
        let order =
            order_pool(&dataset, self.technique, context.options.seed.unwrap_or(DEFAULT_SEED));
        let rows = order
            .iter()
            .zip(1usize..)
            .map(|(test, position)| [position.into(), test.number().into()]);
        context.console.print(Table::new(["position", "test"], rows))
    }
}
