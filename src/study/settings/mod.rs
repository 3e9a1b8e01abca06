//! What a study compares, and how it settles what the papers leave open.

mod choices;
mod file;
mod values;

use std::collections::BTreeMap;

pub use choices::{
    CrashingRuns, Denominator, FlspSuites, PrefixWithoutFailure, RepeatedTests, ShippedSuites,
};
use serde::Deserialize;

use super::compared::{check_name, named};
use crate::error::{Error, Result};
use crate::localize::{Expression, Formula, Ties};
use crate::named::named_enum;
use crate::prioritize::Technique;
use crate::probe::Analysis;
use crate::spectra::Level;
use crate::suites::BranchMeaning;

/// The seed of a run that names none.
pub const DEFAULT_SEED: u64 = 2012;

const ONE_UNIT: &str = "leave `level` or `denominator` at its default";

named_enum! {
    /// An experiment.
    pub enum Study as "study" {
        /// How well prefixes of prioritized suites localize faults (Jiang et al., 2012).
        Prioritization = "prioritization",
        /// How well the suites of each adequacy criterion localize faults (Jiang et al., 2013).
        Adequacy = "adequacy",
    }
}

/// All that decides a study's results, apart from the subjects. Every key of the file is optional.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The experiment.
    pub study: Study,
    /// The root of every random stream.
    pub seed: u64,
    /// The orderings to compare.
    #[serde(deserialize_with = "values::distinct")]
    pub techniques: Vec<Technique>,
    /// The formulas to localize with.
    #[serde(deserialize_with = "values::formulas")]
    pub formulas: Vec<Formula>,
    /// Whether the file lists `mutation` among the formulas. It needs further runs, so the caller
    /// makes its rankings, and [adds](super::prioritization::Results::add_rankings) them.
    #[serde(skip)]
    pub mutation: bool,
    /// The seconds that `mutation` may take for each version.
    #[serde(deserialize_with = "values::count")]
    pub mutation_budget: usize,
    /// The user's own formulas, by name.
    #[serde(deserialize_with = "named::<Formula, _, _>")]
    pub expressions: BTreeMap<String, Expression>,
    /// The user's own orderings by name, each with the path of a file for each subject. A release
    /// goes by `subject/release`, or else by its subject.
    #[serde(deserialize_with = "named::<Technique, _, _>")]
    pub orderings: BTreeMap<String, BTreeMap<String, String>>,
    /// What is ranked. The subjects' datasets must have been made for it.
    pub level: Level,
    /// How many suites each subject gets; in the adequacy study, for each criterion.
    #[serde(deserialize_with = "values::count")]
    pub suites: usize,
    /// How many of a criterion's suites the adequacy study orders.
    #[serde(deserialize_with = "values::count")]
    pub ordered_suites: usize,
    /// How often each technique orders each suite.
    #[serde(deserialize_with = "values::count")]
    pub repetitions: usize,
    /// How many versions with several faults each object gets, if its faults can be combined.
    #[serde(deserialize_with = "values::combinations")]
    pub combinations: usize,
    /// The rank that tied lines share.
    pub ties: Ties,
    /// What a rank is divided by.
    pub denominator: Denominator,
    /// What becomes of a prefix in which no test fails.
    pub prefix_without_failure: PrefixWithoutFailure,
    /// What becomes of runs that a signal or a limit ended.
    pub crashing_runs: CrashingRuns,
    /// A version that more than this share of the pool detects is too easy, and is left out.
    #[serde(deserialize_with = "values::share")]
    pub detection_threshold: f64,
    /// What becomes of a test that a shipped suite repeats.
    pub repeated_tests: RepeatedTests,
    /// Whether the adequacy study takes a subject's own suites.
    pub shipped_suites: ShippedSuites,
    /// What a branch-adequate suite must reach.
    pub branch: BranchMeaning,
    /// The suites of which FLSP is a share.
    pub flsp_suites: FlspSuites,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            study: Study::Prioritization,
            seed: DEFAULT_SEED,
            techniques: Technique::PAPERS.to_vec(),
            formulas: Formula::PAPERS.to_vec(),
            mutation: false,
            mutation_budget: Analysis::BUDGET.as_secs() as usize,
            expressions: BTreeMap::new(),
            orderings: BTreeMap::new(),
            level: Level::Statement,
            suites: 50,
            ordered_suites: 50,
            repetitions: 20,
            combinations: 5,
            ties: Ties::Worst,
            denominator: Denominator::ExecutableLines,
            prefix_without_failure: PrefixWithoutFailure::ExpenseOne,
            crashing_runs: CrashingRuns::Kept,
            detection_threshold: 0.25,
            repeated_tests: RepeatedTests::Once,
            shipped_suites: ShippedSuites::Used,
            branch: BranchMeaning::Arcs,
            flsp_suites: FlspSuites::All,
        }
    }
}

impl Settings {
    /// A study's defaults. [`Settings::default`] has the prioritization study's.
    pub fn of(study: Study) -> Self {
        match study {
            Study::Prioritization => Self::default(),
            Study::Adequacy => {
                Self { study, suites: 1000, detection_threshold: 0.2, ..Self::default() }
            }
        }
    }

    /// Refuses what a program may ask for, though a study file cannot.
    pub(super) fn check(&self) -> Result<()> {
        if self.ordering_count() == 0 || self.formula_count() == 0 {
            let cure = "name at least one technique and one formula";
            return Err(Error::unmet("the study has nothing to compare", cure));
        }
        (self.expressions.keys().try_for_each(|name| check_name::<Formula>(name)))
            .and(self.orderings.keys().try_for_each(|name| check_name::<Technique>(name)))
            .map_err(|problem| Error::unmet(problem, "rename the expression or ordering"))?;
        self.check_level().map_err(|problem| Error::unmet(problem, ONE_UNIT))
    }

    fn check_level(&self) -> Result<(), String> {
        if self.level != Level::Statement && self.denominator == Denominator::SourceLines {
            return Err(format!("the rank of a {} is no share of source lines", self.level));
        }
        Ok(())
    }
}
