//! What the prioritization study found, by subject and version.

use super::tally::{Shape, Tally};
use super::{Expenses, GroupResults, Pooled, Stop};
use crate::localize::Rank;
use crate::spectra::TestId;
use crate::study::{Cohort, Detection, Exclusion, Settings, Suite, TENTHS};

/// All results of one run. Orderings and formulas are indexed as for [`Settings::ordering_name`]
/// and [`Settings::formula_name`].
#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    /// The settings that it used.
    pub settings: Settings,
    /// In the order given. A subject's combinations follow it, in an entry of their own.
    pub subjects: Vec<SubjectResults>,
}

impl Results {
    /// The groups that have a subject.
    pub fn groups(&self) -> Vec<GroupResults<'_>> {
        let mut groups: Vec<Cohort> = self.subjects.iter().map(|subject| subject.group).collect();
        groups.sort_unstable();
        groups.dedup();
        groups.into_iter().map(|group| GroupResults { group, results: self }).collect()
    }

    /// How many expenses were evaluated: one for each fault, ordering, prefix and formula.
    pub fn expense_values(&self) -> u64 {
        let of_group = |group: GroupResults| {
            let stops =
                (1..=TENTHS).map(Stop::Tenth).chain((1..=group.failures()).map(Stop::Failure));
            let formulas = self.settings.formula_count();
            let cells = 0..self.settings.ordering_count() * formulas;
            let cell = |cell| Pooled::One { ordering: cell / formulas, formula: cell % formulas };
            let at = |stop| cells.clone().map(move |it| group.expenses(cell(it), stop).count());
            stops.flat_map(at).sum::<u64>()
        };
        self.groups().into_iter().map(of_group).sum()
    }
}

/// The results of one subject or release, for its single faults or for its combinations.
#[derive(Clone, Debug, PartialEq)]
pub struct SubjectResults {
    /// Its name.
    pub name: String,
    /// Its release, where an object has several.
    pub release: Option<String>,
    /// Where its results count.
    pub group: Cohort,
    /// How many tests the study could use.
    pub pool: usize,
    /// The tests that left the pool because their golden coverage is missing.
    pub tests_without_coverage: Vec<TestId>,
    /// The suites that were ordered.
    pub suites: Vec<Suite>,
    /// All faulty versions, kept or not.
    pub versions: Vec<VersionResults>,
    /// The combinations that were drawn but are not among the versions, with the reasons.
    pub combinations_left_out: Vec<(String, Exclusion)>,
    /// For each technique, the mean over the orderings that detect a kept version.
    pub apfd: Vec<Option<f64>>,
}

/// A fault, when its turn to be fixed has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The name of the version that has this fault alone.
    pub fault: String,
    /// Its rank.
    pub rank: Rank,
    /// What that is divided by.
    pub lines: usize,
    /// How many elements were ranked.
    pub ranked: usize,
}

impl Finding {
    /// Its rank as a share of the ranked elements. Unlike the expense, no setting changes the divisor.
    pub fn exam(&self) -> f64 {
        self.rank.value() / self.ranked as f64
    }

    /// Whether its rank is `top` or better.
    pub fn is_within(&self, top: u32) -> bool {
        self.rank.value() <= top.into()
    }

    /// The share of the lines that must be read to find it.
    pub fn expense(&self) -> f64 {
        self.rank.value() / self.lines as f64
    }
}

/// One faulty version's results.
#[derive(Clone, Debug, PartialEq)]
pub struct VersionResults {
    /// Such as `v7`.
    pub name: String,
    /// What the pool did on it, and why it is left out if it is.
    pub detection: Detection,
    /// What its ranks are divided by before any fix.
    pub lines: usize,
    /// How many suites are left out for it, because they hold no failure that counts.
    pub suites_missed: usize,
    /// For each formula, its faults as the whole pool finds them. Empty unless it is kept.
    pub whole_pool: Vec<Vec<Finding>>,
    /// What [other sources](Results::add_rankings) of rankings found, each after its name.
    pub(super) added: Vec<(String, Finding)>,
    /// For each technique. Empty unless it is kept.
    pub(super) tallies: Vec<Tally>,
    pub(super) shape: Shape,
}

impl VersionResults {
    /// Whether it takes part in the study.
    pub fn is_kept(&self) -> bool {
        self.detection.exclusion.is_none()
    }

    /// The most failures in any suite.
    pub fn failures(&self) -> usize {
        self.tallies.first().map_or(0, |tally| tally.failures(&self.shape))
    }

    /// A kept version's expenses at `stop`, over all suites and repetitions.
    pub fn expenses(&self, technique: usize, formula: usize, stop: Stop) -> Expenses {
        self.tallies[technique].expenses(stop, formula, &self.shape)
    }
}
