//! FLSP, lines examined and SavingRate, counted and compared in whole numbers.

use std::cmp::Ordering;
use std::iter::Sum;

use serde::{Deserialize, Serialize};

use crate::study::statistics::share;
use crate::study::{FlspSuites, PrefixWithoutFailure};

/// FLSP's thresholds, in percent of a version's lines.
pub const ALPHAS: [u32; 3] = [1, 5, 10];

/// The lines that a debugger's window shows.
pub const WINDOW: u32 = 25;

/// What one version's doubled ranks are measured against.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    halves: u64,
    /// For each alpha, the least doubled rank whose expense is not below it.
    too_high: [u64; ALPHAS.len()],
}

impl Scale {
    pub fn new(lines: usize) -> Self {
        let halves = 2 * lines as u64;
        Self { halves, too_high: ALPHAS.map(|alpha| (halves * u64::from(alpha)).div_ceil(100)) }
    }

    /// Doubled lines that need not be read. Fewer than none if the rank passes the denominator.
    fn saved(self, rank: u32) -> i64 {
        self.halves as i64 - i64::from(rank)
    }
}

/// What one whole suite did for one version.
pub(super) struct Trial {
    pub tests: usize,
    /// The fault's doubled rank under each formula, if the suite detects it.
    pub ranks: Option<Vec<u32>>,
}

impl Trial {
    pub fn rank(&self, formula: usize) -> Option<u32> {
        self.ranks.as_ref().map(|ranks| ranks[formula])
    }
}

/// How many suites, or prefixes of their orderings, find a fault cheaply. Counts are joined by
/// summing them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effectiveness {
    /// All of them.
    pub all: u64,
    /// Those whose whole suite detects the fault.
    pub detecting: u64,
    /// Those that hold a failure themselves.
    pub with_failure: u64,
    /// Those whose expense is strictly below each of the [`ALPHAS`].
    pub effective: [u64; ALPHAS.len()],
}

impl Effectiveness {
    /// Counts one of a suite that detects the fault. Its doubled rank is 0 if it holds no failure.
    pub(super) fn add(&mut self, rank: u32, scale: Scale) {
        self.all += 1;
        self.detecting += 1;
        self.with_failure += u64::from(rank != 0);
        for (effective, too_high) in self.effective.iter_mut().zip(scale.too_high) {
            *effective += u64::from((rank != 0) & (u64::from(rank) < too_high));
        }
    }

    /// The FLSP of whole suites, from 0 to 1, at the alpha with this index.
    pub fn flsp(self, alpha: usize, suites: FlspSuites) -> Option<f64> {
        match suites {
            FlspSuites::All => share(self.effective[alpha], self.all),
            FlspSuites::Detecting => share(self.effective[alpha], self.detecting),
        }
    }

    /// The same of prefixes.
    pub fn prefix_flsp(
        self,
        alpha: usize,
        suites: FlspSuites,
        rule: PrefixWithoutFailure,
    ) -> Option<f64> {
        match rule {
            PrefixWithoutFailure::ExpenseOne => self.flsp(alpha, suites),
            PrefixWithoutFailure::LeftOut => share(self.effective[alpha], self.with_failure),
        }
    }
}

impl Sum for Effectiveness {
    fn sum<I: Iterator<Item = Self>>(counts: I) -> Self {
        counts.fold(Self::default(), |a, b| Self {
            all: a.all + b.all,
            detecting: a.detecting + b.detecting,
            with_failure: a.with_failure + b.with_failure,
            effective: std::array::from_fn(|alpha| a.effective[alpha] + b.effective[alpha]),
        })
    }
}

/// How much must be read to find a fault, over some suites that detect it. Sets are joined by
/// summing them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Examined {
    /// How many ranks there are.
    pub count: u64,
    /// Those of [`WINDOW`] or better.
    pub in_window: u64,
    halves: u64,
    expenses: f64,
    saving_rates: f64,
}

impl Examined {
    /// One suite's doubled rank.
    pub(super) fn new(rank: u32, tests: usize, scale: Scale) -> Self {
        Self {
            count: 1,
            in_window: u64::from(rank <= 2 * WINDOW),
            halves: rank.into(),
            expenses: f64::from(rank) / scale.halves as f64,
            saving_rates: scale.saved(rank) as f64 / (scale.halves * tests as u64) as f64,
        }
    }

    /// The mean rank.
    pub fn lines(self) -> Option<f64> {
        share(self.halves, 2 * self.count)
    }

    /// The share of the ranks that lie within the [`WINDOW`].
    pub fn window_share(self) -> Option<f64> {
        share(self.in_window, self.count)
    }

    /// The mean expense.
    pub fn expense(self) -> Option<f64> {
        (self.count > 0).then(|| self.expenses / self.count as f64)
    }

    /// The mean of (1 - expense) / suite size.
    pub fn saving_rate(self) -> Option<f64> {
        (self.count > 0).then(|| self.saving_rates / self.count as f64)
    }
}

impl Sum for Examined {
    fn sum<I: Iterator<Item = Self>>(sets: I) -> Self {
        sets.fold(Self::default(), |a, b| Self {
            count: a.count + b.count,
            in_window: a.in_window + b.in_window,
            halves: a.halves + b.halves,
            expenses: a.expenses + b.expenses,
            saving_rates: a.saving_rates + b.saving_rates,
        })
    }
}

/// Which of two criteria's i-th suites has the higher SavingRate, where both detect the fault.
/// Counts are joined by summing them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contest {
    /// The pairs that the weaker criterion wins.
    pub weaker: u64,
    /// Those with equal rates.
    pub equal: u64,
    /// Those that the stronger one wins.
    pub stronger: u64,
}

impl Contest {
    pub(super) fn new(weaker: &[Trial], stronger: &[Trial], formula: usize, scale: Scale) -> Self {
        let mut contest = Self::default();
        for (a, b) in weaker.iter().zip(stronger) {
            let Some((rank_a, rank_b)) = a.rank(formula).zip(b.rank(formula)) else { continue };
            let crossed = |rank, other: &Trial| scale.saved(rank) * other.tests as i64;
            *match crossed(rank_a, b).cmp(&crossed(rank_b, a)) {
                Ordering::Greater => &mut contest.weaker,
                Ordering::Equal => &mut contest.equal,
                Ordering::Less => &mut contest.stronger,
            } += 1;
        }
        contest
    }

    /// How many pairs there are.
    pub fn pairs(self) -> u64 {
        self.weaker + self.equal + self.stronger
    }

    /// The share of them that the stronger criterion wins.
    pub fn stronger_share(self) -> Option<f64> {
        share(self.stronger, self.pairs())
    }
}

impl Sum for Contest {
    fn sum<I: Iterator<Item = Self>>(contests: I) -> Self {
        contests.fold(Self::default(), |a, b| Self {
            weaker: a.weaker + b.weaker,
            equal: a.equal + b.equal,
            stronger: a.stronger + b.stronger,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expense_of_exactly_alpha_is_not_effective() {
        let effective = |doubled_rank, lines| {
            let mut counts = Effectiveness::default();
            counts.add(doubled_rank, Scale::new(lines));
            counts.effective
        };
        assert_eq!(effective(2, 100), [0, 1, 1]);
        assert_eq!(effective(2, 101), [1, 1, 1]);
        assert_eq!(effective(14, 70), [0, 0, 0]);
        assert_eq!(effective(7, 70), [0, 0, 1]);
        assert_eq!(effective(0, 70), [0, 0, 0]);
    }

    #[test]
    fn saving_rates_that_are_equal_on_paper_tie() {
        // (1 - 7/10) / 1 and (1 - 1/10) / 3 differ as floats.
        let trial = |rank: u32, tests| [Trial { tests, ranks: Some(vec![2 * rank]) }];
        let contest = Contest::new(&trial(7, 1), &trial(1, 3), 0, Scale::new(10));
        assert_eq!(contest, Contest { weaker: 0, equal: 1, stronger: 0 });
    }
}
