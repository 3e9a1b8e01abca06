//! How each test evaluated the golden version's decisions: the data of MC/DC.

use serde::{Deserialize, Serialize};

use super::{BitMatrix, Location, Quality};

/// A program's decisions, and what each test of a plan did with them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decisions {
    /// Those that were instrumented, in source order, evaluated or not.
    pub measured: Vec<Decision>,
    /// Those that could not be.
    pub skipped: Vec<SkippedDecision>,
    /// The matrix's columns, sorted: every event of some test, and every entry and exit.
    pub events: Vec<Event>,
    /// A row for each test of the plan.
    pub matrix: BitMatrix,
    /// For each row.
    pub quality: Vec<Quality>,
}

/// A Boolean expression that steers the program or is built with `&&` or `||`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Hash)]
pub struct Decision {
    /// Where it starts.
    pub location: Location,
    /// The text of each condition after preprocessing, from left to right. At most 128.
    pub conditions: Vec<String>,
}

/// A decision that is not measured.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Hash)]
pub struct SkippedDecision {
    /// Where it starts.
    pub location: Location,
    /// Why.
    pub reason: String,
}

/// Something that MC/DC asks of a suite, or that serves to show a condition's effect.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Hash)]
pub enum Event {
    /// The function that starts here was entered.
    Entry(Location),
    /// A function was left by the `return` or the closing brace here.
    Exit(Location),
    /// A decision was evaluated to its end.
    Evaluation(Evaluation),
}

/// One way to evaluate a decision. Bit `i` is about its condition `i`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Hash)]
pub struct Evaluation {
    /// An index into [`Decisions::measured`].
    pub decision: usize,
    /// The conditions that short-circuiting did not skip.
    pub evaluated: u128,
    /// Those of them that were true.
    pub values: u128,
    /// The decision's value.
    pub outcome: bool,
}

impl Decisions {
    /// The events that are evaluations, each with its column.
    pub fn evaluations(&self) -> impl Iterator<Item = (Evaluation, usize)> + '_ {
        self.events.iter().enumerate().filter_map(|(column, event)| match event {
            Event::Evaluation(evaluation) => Some((*evaluation, column)),
            Event::Entry(_) | Event::Exit(_) => None,
        })
    }
}

impl Evaluation {
    /// A condition's value, unless it was skipped.
    pub fn value(&self, condition: usize) -> Option<bool> {
        (self.evaluated >> condition & 1 == 1).then_some(self.values >> condition & 1 == 1)
    }
}
