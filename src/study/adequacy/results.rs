//! What the adequacy study found, by subject and version.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::metrics::{Scale, Trial};
use super::{Contest, Effectiveness, Examined, PAIRS};
use crate::spectra::{Decisions, Group, TestId};
use crate::study::statistics::share;
use crate::study::{Detection, Settings, Spread, SuiteSource, TENTHS};
use crate::suites::Criterion;

/// All results of one run. Techniques and formulas are indexed as in its settings.
#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    /// The settings that it used.
    pub settings: Settings,
    /// In the order given.
    pub subjects: Vec<SubjectResults>,
}

/// The results of one subject or release.
#[derive(Clone, Debug, PartialEq)]
pub struct SubjectResults {
    /// Its name.
    pub name: String,
    /// Its release, where an object has several.
    pub release: Option<String>,
    /// Where its results count.
    pub group: Group,
    /// How many tests the study could use.
    pub pool: usize,
    /// The tests that left the pool because their golden coverage is missing.
    pub tests_without_coverage: Vec<TestId>,
    /// Its golden version's decisions.
    pub decisions: DecisionCounts,
    /// For each of [`Criterion::ALL`].
    pub criteria: Vec<CriterionResults>,
    /// All faulty versions, kept or not.
    pub versions: Vec<VersionResults>,
}

/// How many decisions of each kind a program has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DecisionCounts {
    /// Those that were instrumented.
    pub measured: u64,
    /// Those of them that have several conditions.
    pub compound: u64,
    /// Those that could not be instrumented.
    pub skipped: u64,
}

impl DecisionCounts {
    pub(super) fn of(decisions: &Decisions) -> Self {
        let Decisions { measured, skipped, .. } = decisions;
        Self {
            measured: measured.len() as u64,
            compound: measured.iter().filter(|it| it.conditions.len() > 1).count() as u64,
            skipped: skipped.len() as u64,
        }
    }

    /// The share of the measured decisions that are compound.
    pub fn compound_share(self) -> Option<f64> {
        share(self.compound, self.measured)
    }
}

/// A subject's suites for one criterion.
#[derive(Clone, Debug, PartialEq)]
pub struct CriterionResults {
    /// The criterion.
    pub criterion: Criterion,
    /// Where they come from.
    pub source: SuiteSource,
    /// Their numbers of tests.
    pub sizes: Option<Spread>,
    /// How many of their entries were left out because they are not in the pool.
    pub outside_pool: usize,
    /// How many were left out because they repeat a test.
    pub repeats: usize,
    /// How many things the criterion asks for. `random` asks for none.
    pub requirements: usize,
    /// How many of them the pool reaches.
    pub pool_reaches: usize,
    /// The share of the requirements that a suite reaches.
    pub adequacy: Option<Spread>,
}

/// One faulty version's results. Only a kept version has more than its fields to tell.
#[derive(Clone, Debug, PartialEq)]
pub struct VersionResults {
    /// Such as `v7`.
    pub name: String,
    /// What the pool did on it, and why it is left out if it is.
    pub detection: Detection,
    /// What its ranks are divided by.
    pub lines: usize,
    pub(super) outcomes: Outcomes,
}

impl VersionResults {
    /// Whether it takes part in the study.
    pub fn is_kept(&self) -> bool {
        self.detection.exclusion.is_none()
    }

    /// How many of the criterion's suites are effective.
    pub fn effectiveness(&self, criterion: Criterion, formula: usize) -> Effectiveness {
        self.outcomes.whole[criterion as usize][formula].effectiveness
    }

    /// The ranks under the criterion's suites that detect it.
    pub fn examined(&self, criterion: Criterion, formula: usize) -> Examined {
        self.by_size(criterion, formula).values().copied().sum()
    }

    /// The same for each size of suite.
    pub(super) fn by_size(
        &self,
        criterion: Criterion,
        formula: usize,
    ) -> &BTreeMap<usize, Examined> {
        &self.outcomes.whole[criterion as usize][formula].by_size
    }

    /// The SavingRates of the one of [`PAIRS`] with this index.
    pub fn contest(&self, pair: usize, formula: usize) -> Contest {
        self.outcomes.contests[pair][formula]
    }

    /// How many orderings of an [ordered](super::ORDERED) criterion's suites are effective after so
    /// many tenths, from 1.
    pub fn prefixes(
        &self,
        criterion: Criterion,
        technique: usize,
        formula: usize,
        tenth: usize,
    ) -> Effectiveness {
        let Prefixes(counts) = &self.outcomes.prefixes[&criterion][technique];
        counts[(tenth - 1) * (counts.len() / TENTHS) + formula]
    }
}

/// All that is counted for a kept version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Outcomes {
    /// As `[criterion][formula]`.
    whole: Vec<Vec<WholeSuites>>,
    /// As `[pair][formula]`.
    contests: Vec<Vec<Contest>>,
    /// For each technique.
    pub prefixes: BTreeMap<Criterion, Vec<Prefixes>>,
}

impl Outcomes {
    /// From `trials` as `[criterion][suite]`. It has no prefixes yet.
    pub fn new(trials: &[Vec<Trial>], formulas: usize, scale: Scale) -> Self {
        let whole = |trials: &Vec<Trial>| {
            (0..formulas).map(|formula| WholeSuites::new(trials, formula, scale)).collect()
        };
        let contests = |pair: [Criterion; 2]| {
            let [weaker, stronger] = pair.map(|criterion| &trials[criterion as usize]);
            (0..formulas).map(|formula| Contest::new(weaker, stronger, formula, scale)).collect()
        };
        Self {
            whole: trials.iter().map(whole).collect(),
            contests: PAIRS.map(contests).into(),
            prefixes: BTreeMap::new(),
        }
    }
}

/// What one criterion's suites did under one formula.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct WholeSuites {
    effectiveness: Effectiveness,
    by_size: BTreeMap<usize, Examined>,
}

impl WholeSuites {
    fn new(trials: &[Trial], formula: usize, scale: Scale) -> Self {
        let mut whole = Self::default();
        for trial in trials {
            if let Some(rank) = trial.rank(formula) {
                whole.effectiveness.add(rank, scale);
                let sum = whole.by_size.entry(trial.tests).or_default();
                *sum = [*sum, Examined::new(rank, trial.tests, scale)].into_iter().sum();
            } else {
                whole.effectiveness.all += 1;
            }
        }
        whole
    }
}

/// What one technique's orderings did, as `[tenth][formula]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Prefixes(Vec<Effectiveness>);

impl Prefixes {
    pub fn new(formulas: usize) -> Self {
        Self(vec![Effectiveness::default(); TENTHS * formulas])
    }

    /// Adds one ordering's ranks, as the sweep gives them.
    pub fn add(&mut self, ranks: &[u32], scale: Scale) {
        self.0.iter_mut().zip(ranks).for_each(|(counts, &rank)| counts.add(rank, scale));
    }

    /// Adds orderings of a suite that misses the fault.
    pub fn miss(&mut self, orderings: usize) {
        self.0.iter_mut().for_each(|counts| counts.all += orderings as u64);
    }
}
