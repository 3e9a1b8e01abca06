//! Every ordering of one suite, made once for all versions of its subject.

use std::slice::Chunks;

use rayon::prelude::*;

use super::progress::Progress;
use super::sweep::Order;
use super::{Settings, StudySubject, Suite};
use crate::error::Result;
use crate::prioritize::Prioritizer;
use crate::random::Key;

/// Repetitions are made in batches whose orderings of one suite hold about this many tests (16 MB).
/// The unit tests have small suites, and must reach a second batch too.
const BATCH_TESTS: usize = if cfg!(test) { 100 } else { 1 << 21 };

/// Some repetitions of every technique.
pub struct Batch {
    orders: Vec<Order>,
    repetitions: usize,
}

impl Batch {
    /// How many orderings it holds.
    pub fn size(&self) -> usize {
        self.orders.len()
    }

    /// Each technique's orderings, in the order of the settings.
    pub fn by_technique(&self) -> Chunks<'_, Order> {
        self.orders.chunks(self.repetitions)
    }
}

/// Orders the suite by each technique, as often as the settings say. Each ordering is a step. A
/// supplied ordering is repeated like the others, so that all have as many values.
pub fn batches<'a>(
    subject: &'a StudySubject,
    suite: &'a Suite,
    settings: &'a Settings,
    key: &Key,
    progress: &'a Progress,
) -> impl Iterator<Item = Result<Batch>> + use<'a> {
    let Settings { techniques, repetitions: all, .. } = settings;
    let count = settings.ordering_count();
    let prioritizer = Prioritizer::new(&subject.dataset.golden, &suite.tests);
    let key = key.label("order").number(suite.number);
    let step = (BATCH_TESTS / (count * suite.tests.len()).max(1)).max(1);
    (0..*all).step_by(step).map(move |start| {
        let repetitions = step.min(all - start);
        let order = |index: usize| {
            progress.check()?;
            let Some(&technique) = techniques.get(index / repetitions) else {
                let given = &subject.orderings[settings.ordering_name(index / repetitions)];
                return Ok(Order::new(given.restricted_to(&suite.tests)));
            };
            let key = key.label(technique.name()).number(start + index % repetitions);
            Ok(Order::new(prioritizer.order(technique, &mut key.stream())))
        };
        let orders: Vec<Order> =
            (0..count * repetitions).into_par_iter().map(order).collect::<Result<_>>()?;
        progress.advance(orders.len())?;
        Ok(Batch { orders, repetitions })
    })
}
