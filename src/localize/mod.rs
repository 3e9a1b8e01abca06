//! Ranks a faulty version's lines by how suspicious the tests make them.

mod expression;
mod formula;
mod level;
#[cfg(test)]
pub(crate) mod naive;
mod precise;
mod scorer;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::fmt;

pub use expression::{Expression, ExpressionError};
pub use formula::{Counts, Formula};
pub(crate) use formula::{Key, Whole};
pub use level::at_level;
pub(crate) use level::faulty_elements;
pub use scorer::{Method, Scorer, ScorerError};

use crate::named::named_enum;
use crate::spectra::{FaultyVersion, Quality, TestId, Verdict};

named_enum! {
    /// Which rank the lines of a tie share.
    pub enum Ties as "way to rank ties" {
        /// That of the last.
        Worst = "worst",
        /// That of the first.
        Best = "best",
        /// Halfway between the two.
        Mean = "mean",
    }
}

impl Ties {
    /// How many halves of a rank a line loses to each other line of its tie.
    pub(crate) fn halves_per_rival(self) -> u32 {
        match self {
            Self::Worst => 2,
            Self::Best => 0,
            Self::Mean => 1,
        }
    }

    /// The rank of `tied` lines, one at least, that come after `above` others.
    fn rank(self, above: u32, tied: u32) -> Rank {
        Rank(2 * (above + 1) + self.halves_per_rival() * (tied - 1))
    }
}

/// A place in a ranking, from 1. Under [`Ties::Mean`] it may lie halfway between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u32);

impl Rank {
    /// As a number.
    pub fn value(self) -> f64 {
        f64::from(self.0) / 2.0
    }

    /// Twice the rank, which is whole.
    pub(crate) fn halves(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}

/// One line's place in a [`Ranking`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RankedLine {
    /// Tied lines share it.
    pub rank: Rank,
    /// Its index in the version's `statements.elements`.
    pub column: usize,
    /// The formula's value. It may be negative or infinite.
    pub score: f64,
    /// The failed tests that ran it.
    pub failed: u32,
    /// The passed tests that ran it.
    pub passed: u32,
}

/// A version's executable lines, run or not, from the most suspicious to the least.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    /// Tied lines are in line order.
    pub lines: Vec<RankedLine>,
    /// The best rank of a faulty line, if one is known.
    pub fault_rank: Option<Rank>,
    /// The failed tests that were counted.
    pub failed: u32,
    /// The passed tests that were counted.
    pub passed: u32,
    /// The tests that were not counted, because their coverage is missing.
    pub missing: u32,
}

impl Ranking {
    /// Ranks the lines of `version` by `scores`, the highest first. Equal scores tie, and NaN
    /// counts as 0. `tests` give each line its counts, but have no say in the order.
    ///
    /// [`Expression::score`] makes scores that are equal whenever they are so on paper.
    ///
    /// # Panics
    ///
    /// Unless there is one score for each of the version's columns.
    pub fn from_scores(
        version: &FaultyVersion,
        tests: &[TestId],
        scores: &[f64],
        ties: Ties,
    ) -> Self {
        assert_eq!(scores.len(), version.statements.matrix.columns(), "a score for each column");
        Tallies::new(version, tests).by_scores(scores, ties)
    }

    /// The EXAM score: the fault's rank as a share of the ranked lines.
    pub fn exam(&self) -> Option<f64> {
        Some(self.fault_rank?.value() / self.lines.len() as f64)
    }
}

/// Ranks the lines of `version` by what `tests` did on it, under a [`Formula`] or any [`Scorer`].
pub fn rank(
    version: &FaultyVersion,
    tests: &[TestId],
    formula: impl Into<Scorer>,
    ties: Ties,
) -> Ranking {
    let tallies = Tallies::new(version, tests);
    match formula.into() {
        Scorer::BuiltIn(formula) => tallies.by_formula(formula, ties),
        Scorer::Own { expression, .. } => {
            let score = |&line| expression.score(line, tallies.all);
            tallies.by_scores(&Vec::from_iter(tallies.lines.iter().map(score)), ties)
        }
    }
}

/// How many of some tests ran each line of a version.
struct Tallies<'a> {
    version: &'a FaultyVersion,
    lines: Vec<Counts<u32>>,
    all: Counts<u32>,
    missing: u32,
}

impl<'a> Tallies<'a> {
    fn new(version: &'a FaultyVersion, tests: &[TestId]) -> Self {
        let spectra = &version.statements;
        let (failing, passing): (Vec<usize>, Vec<usize>) = (tests.iter().map(|test| test.index()))
            .filter(|&row| spectra.quality[row] != Quality::Missing)
            .partition(|&row| version.verdicts[row] == Verdict::Fail);
        let all = Counts { failed: failing.len() as u32, passed: passing.len() as u32 };
        let [failed, passed] = [failing, passing].map(|rows| spectra.matrix.column_counts(&rows));
        let lines =
            failed.into_iter().zip(passed).map(|(failed, passed)| Counts { failed, passed });
        let missing = tests.len() as u32 - all.failed - all.passed;
        Self { version, lines: lines.collect(), all, missing }
    }

    fn by_formula(&self, formula: Formula, ties: Ties) -> Ranking {
        let wide = |Counts { failed, passed }| Counts {
            failed: i128::from(failed),
            passed: i128::from(passed),
        };
        let key = |column: usize| formula.key(wide(self.lines[column]), wide(self.all));
        let compare = |a, b| match key(a).versus(key(b)) {
            (true, _) => Ordering::Less,
            (_, true) => Ordering::Equal,
            _ => Ordering::Greater,
        };
        self.ranking(compare, |column| formula.score(self.lines[column], self.all), ties)
    }

    fn by_scores(&self, scores: &[f64], ties: Ties) -> Ranking {
        // Adding zero takes the sign off a negative zero.
        let score =
            |column: usize| if scores[column].is_nan() { 0.0 } else { scores[column] + 0.0 };
        self.ranking(|a, b| score(b).total_cmp(&score(a)), score, ties)
    }

    /// `compare` puts the more suspicious column first.
    fn ranking(
        &self,
        compare: impl Fn(usize, usize) -> Ordering,
        score: impl Fn(usize) -> f64,
        ties: Ties,
    ) -> Ranking {
        let mut columns: Vec<usize> = (0..self.lines.len()).collect();
        columns.sort_by(|&a, &b| compare(a, b));

        let mut lines = Vec::with_capacity(columns.len());
        let mut ranks = vec![None; columns.len()];
        for tie in columns.chunk_by(|&a, &b| compare(a, b).is_eq()) {
            let rank = ties.rank(lines.len() as u32, tie.len() as u32);
            // One score for the tie, or rounding could show equal scores as different.
            let score = score(tie[0]);
            for &column in tie {
                let Counts { failed, passed } = self.lines[column];
                lines.push(RankedLine { rank, column, score, failed, passed });
                ranks[column] = Some(rank);
            }
        }
        Ranking {
            lines,
            fault_rank: self.version.faulty_lines.iter().filter_map(|&line| ranks[line]).min(),
            failed: self.all.failed,
            passed: self.all.passed,
            missing: self.missing,
        }
    }
}
