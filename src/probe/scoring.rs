//! Either kind of scores, for what ranks and shows lines.

use super::{Findings, Reason};
use crate::localize::{Method, Ranking, Scorer, Ties, rank};
use crate::spectra::{FaultyVersion, TestId};

/// Where a version's scores come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scoring<'a> {
    /// The spectra.
    Formula(&'a Scorer),
    /// The runs of that version's mutants.
    Mutation(&'a Findings),
}

impl<'a> Scoring<'a> {
    /// The name in results.
    pub fn name(self) -> &'a str {
        match self {
            Self::Formula(formula) => formula.name(),
            Self::Mutation(_) => Method::MUTATION,
        }
    }

    /// Ranks the lines of `version` by what `tests` did.
    pub fn rank(self, version: &FaultyVersion, tests: &[TestId], ties: Ties) -> Ranking {
        match self {
            Self::Formula(formula) => rank(version, tests, formula, ties),
            Self::Mutation(findings) => {
                Ranking::from_scores(version, tests, &findings.scores, ties)
            }
        }
    }

    /// Why the line in this column is suspect, if a mutant tells.
    pub fn reason(self, column: usize) -> Option<&'a Reason> {
        match self {
            Self::Formula(_) => None,
            Self::Mutation(findings) => findings.reasons[column].as_ref(),
        }
    }
}
