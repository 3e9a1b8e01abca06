//! Sums of ranks, kept as whole numbers while threads add to them, and the expenses they give.

use std::iter::Sum;

use serde::{Deserialize, Serialize};

use crate::study::{PrefixWithoutFailure, TENTHS};

/// Where an ordering is cut off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// After this many tenths of the suite, from 1 to [`TENTHS`].
    Tenth(usize),
    /// At this failure, from 1.
    Failure(usize),
}

/// Sums of doubled ranks at one stop, under one formula, in one stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Sums {
    with_failure: u64,
    halves: u64,
    squares: u128,
}

/// What the orderings of one technique did for one version.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tally {
    orderings: u64,
    /// Laid out as the reruns' ranks are.
    sums: Vec<Sums>,
}

/// What it takes to read a version's tallies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub formulas: usize,
    pub faults: usize,
    /// What ranks are divided by in each stage. A fix may add or remove lines.
    pub lines: Vec<usize>,
}

impl Tally {
    /// Adds one ordering's ranks, as the reruns give them.
    pub fn add(&mut self, ranks: &[u32]) {
        self.orderings += 1;
        if self.sums.len() < ranks.len() {
            self.sums.resize(ranks.len(), Sums::default());
        }
        for (sums, &halves) in self.sums.iter_mut().zip(ranks) {
            sums.with_failure += u64::from(halves != 0);
            sums.halves += u64::from(halves);
            sums.squares += u128::from(u64::from(halves).pow(2));
        }
    }

    /// The most failures in any ordering.
    pub fn failures(&self, shape: &Shape) -> usize {
        (self.sums.len() / (shape.formulas * shape.lines.len())).saturating_sub(TENTHS)
    }

    /// The expenses at `stop` under one formula.
    pub fn expenses(&self, stop: Stop, formula: usize, shape: &Shape) -> Expenses {
        let index = match stop {
            Stop::Tenth(tenth) => tenth - 1,
            Stop::Failure(failure) => TENTHS + failure - 1,
        };
        let stages = self.sums.iter().skip((index * shape.formulas + formula) * shape.lines.len());
        let of_stage = |(sums, &lines): (&Sums, &usize)| {
            let whole = 2.0 * lines as f64;
            Expenses {
                with_failure: sums.with_failure,
                without_failure: 0,
                sum: sums.halves as f64 / whole,
                squares: sums.squares as f64 / (whole * whole),
            }
        };
        let mut expenses: Expenses = stages.zip(&shape.lines).map(of_stage).sum();
        if let Stop::Tenth(_) = stop {
            expenses.without_failure = self.orderings * shape.faults as u64 - expenses.with_failure;
        }
        expenses
    }
}

/// A set of prefixes and their expenses. A prefix counts once for each fault of its version. Sets
/// are joined by summing them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Expenses {
    /// The prefixes that hold a failure, once for each formula and each fault that was found.
    pub with_failure: u64,
    /// The others.
    pub without_failure: u64,
    sum: f64,
    squares: f64,
}

impl Expenses {
    /// How many prefixes there are, with or without a failure.
    pub fn count(self) -> u64 {
        self.with_failure + self.without_failure
    }

    /// The mean expense, if any prefix counts.
    pub fn mean(self, rule: PrefixWithoutFailure) -> Option<f64> {
        let ones = match rule {
            PrefixWithoutFailure::ExpenseOne => self.without_failure,
            PrefixWithoutFailure::LeftOut => 0,
        };
        let count = self.with_failure + ones;
        (count > 0).then(|| (self.sum + ones as f64) / count as f64)
    }

    /// The mean over the prefixes that hold a failure.
    pub fn mean_with_failure(self) -> Option<f64> {
        self.mean(PrefixWithoutFailure::LeftOut)
    }

    /// The population variance over the prefixes that hold a failure.
    pub fn variance_with_failure(self) -> Option<f64> {
        let mean = self.mean_with_failure()?;
        Some((self.squares / self.with_failure as f64 - mean * mean).max(0.0))
    }
}

impl Sum for Expenses {
    fn sum<I: Iterator<Item = Self>>(sets: I) -> Self {
        sets.fold(Self::default(), |a, b| Self {
            with_failure: a.with_failure + b.with_failure,
            without_failure: a.without_failure + b.without_failure,
            sum: a.sum + b.sum,
            squares: a.squares + b.squares,
        })
    }
}
