//! The study file: what to compare, and how to settle what the papers leave open.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::de::{Error as _, IgnoredAny};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use toml::Spanned;

use super::compared::{check_name, named};
use crate::error::{Error, IoContext, Result};
use crate::localize::Method;
use crate::localize::{Expression, Formula, Ties};
use crate::named::named_enum;
use crate::prioritize::Technique;
use crate::probe::Analysis;
use crate::spectra::Level;
use crate::suites::BranchMeaning;
use crate::text;

/// The seed of a run that names none.
pub const DEFAULT_SEED: u64 = 2012;

/// The most suites, and the most repetitions.
const LARGEST_COUNT: usize = 10_000;

/// Each is up to seven versions' spectra in memory.
const MOST_COMBINATIONS: usize = 100;

const LARGEST_FILE_MIB: u64 = 1;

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

impl Study {
    /// Whether a key of the study file bears on it.
    fn has_key(self, key: &str) -> bool {
        match key {
            "combinations" | "mutation_budget" => self == Self::Prioritization,
            "ordered_suites" | "shipped_suites" | "branch" | "flsp_suites" => {
                self == Self::Adequacy
            }
            _ => true,
        }
    }
}

named_enum! {
    /// What a rank is divided by to give an expense.
    pub enum Denominator as "denominator" {
        /// The version's executable lines, as gcov counts them.
        ExecutableLines = "executable-lines",
        /// Its lines that are neither blank nor comment.
        SourceLines = "source-lines",
    }
}

named_enum! {
    /// What becomes of a prefix in which no test fails.
    pub enum PrefixWithoutFailure as "treatment of a prefix without a failure" {
        /// Its expense is 1.
        ExpenseOne = "expense-one",
        /// It does not count in means.
        LeftOut = "left-out",
    }
}

named_enum! {
    /// What becomes of a faulty version's runs that a signal or a limit ended.
    pub enum CrashingRuns as "treatment of crashing runs" {
        /// They count like any other.
        Kept = "kept",
        /// They keep their place in an ordering, but neither pass nor fail.
        Dropped = "dropped",
    }
}

named_enum! {
    /// What becomes of a test that a shipped suite lists more than once.
    pub enum RepeatedTests as "treatment of repeated tests" {
        /// It counts once.
        Once = "once",
        /// Each mention is a test of its own.
        Kept = "kept",
    }
}

named_enum! {
    /// What becomes of the suites that a subject ships for a criterion.
    pub enum ShippedSuites as "treatment of shipped suites" {
        /// They stand for the criterion.
        Used = "used",
        /// Generated ones take their place.
        Ignored = "ignored",
    }
}

named_enum! {
    /// The suites of which FLSP is a share.
    pub enum FlspSuites as "set of suites" {
        /// All: one that misses the fault is not effective.
        All = "all",
        /// Those that detect the fault.
        Detecting = "detecting",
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
    #[serde(deserialize_with = "distinct")]
    pub techniques: Vec<Technique>,
    /// The formulas to localize with.
    #[serde(deserialize_with = "formulas")]
    pub formulas: Vec<Formula>,
    /// Whether the file lists `mutation` among the formulas. It needs further runs, so the caller
    /// makes its rankings, and [adds](super::prioritization::Results::add_rankings) them.
    #[serde(skip)]
    pub mutation: bool,
    /// The seconds that `mutation` may take for each version.
    #[serde(deserialize_with = "count")]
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
    #[serde(deserialize_with = "count")]
    pub suites: usize,
    /// How many of a criterion's suites the adequacy study orders.
    #[serde(deserialize_with = "count")]
    pub ordered_suites: usize,
    /// How often each technique orders each suite.
    #[serde(deserialize_with = "count")]
    pub repetitions: usize,
    /// How many versions with several faults each object gets, if its faults can be combined.
    #[serde(deserialize_with = "combinations")]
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
    #[serde(deserialize_with = "share")]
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

impl Serialize for Settings {
    /// Only the keys of its own study.
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut map = to.serialize_map(None)?;
        macro_rules! entries {
            ($($key:ident),+) => {
                let Self { mutation, formulas, $($key),+ } = self;
                let names = formulas.iter().map(|it| it.name()).chain(mutation.then_some(Method::MUTATION));
                map.serialize_entry("formulas", &Vec::from_iter(names))?;
                $(if self.study.has_key(stringify!($key)) {
                    map.serialize_entry(stringify!($key), $key)?;
                })+
            };
        }
        entries!(
            study,
            seed,
            techniques,
            mutation_budget,
            level,
            suites,
            ordered_suites,
            repetitions,
            combinations,
            ties,
            denominator,
            prefix_without_failure,
            crashing_runs,
            detection_threshold,
            repeated_tests,
            shipped_suites,
            branch,
            flsp_suites,
            expressions,
            orderings
        );
        map.end()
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

    /// Reads a study file. The paths in it start from its folder, and are made absolute.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let cure = "name a study file: a few lines of TOML, such as `suites = 10`";
        let bytes = text::read_at_most(path, LARGEST_FILE_MIB, cure)?;
        let line_at = |offset| text::line_at(&bytes, offset);
        let text = text::utf8(path, &bytes)?;
        let explain = |error: toml::de::Error| {
            let line = line_at(error.span().map_or(0, |span| span.start));
            let cure =
                "correct the line, or delete it to get the default; docs/method.md lists the keys";
            Error::at_line(path, line, error.message(), cure)
        };
        let mut settings: Self = toml::from_str(text).map_err(explain)?;
        let given: BTreeMap<Spanned<String>, IgnoredAny> = toml::from_str(text).map_err(explain)?;
        let study = settings.study;
        if let Some(key) = given.keys().find(|key| !study.has_key(key.get_ref())) {
            let problem = format!("the {study} study has no setting `{}`", key.get_ref());
            let cure = "delete the line, or name the other study with the key `study`";
            return Err(Error::at_line(path, line_at(key.span().start), problem, cure));
        }
        if let (Some((key, _)), Err(problem)) =
            (given.get_key_value("level"), settings.check_level())
        {
            return Err(Error::at_line(path, line_at(key.span().start), problem, ONE_UNIT));
        }
        #[derive(Deserialize)]
        struct Listed {
            formulas: Option<Spanned<Vec<String>>>,
        }
        if let Some(list) = toml::from_str::<Listed>(text).map_err(explain)?.formulas {
            settings.mutation = list.get_ref().iter().any(|name| is_mutation(name));
            let fits = study == Study::Prioritization
                && settings.level == Level::Statement
                && settings.formula_count() > 0;
            if settings.mutation && !fits {
                let problem = "`mutation` ranks statements, in the prioritization study, beside another formula";
                return Err(Error::at_line(
                    path,
                    line_at(list.span().start),
                    problem,
                    "set the study so, or take it off the list",
                ));
            }
        }
        let whole_path = std::path::absolute(path).cannot("read", path)?;
        for file in settings.orderings.values_mut().flat_map(BTreeMap::values_mut) {
            *file = whole_path.with_file_name(&file).to_string_lossy().into_owned();
        }
        let defaults = Self::of(study);
        if !given.contains_key("suites") {
            settings.suites = defaults.suites;
        }
        if !given.contains_key("detection_threshold") {
            settings.detection_threshold = defaults.detection_threshold;
        }
        Ok(settings)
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

    /// A study file that names every setting, so that it repeats the run.
    pub fn to_toml(&self) -> String {
        toml::to_string_pretty(self).expect("names, numbers and lists of names are valid TOML")
    }
}

fn is_mutation(name: &str) -> bool {
    matches!(name.parse(), Ok(Method::Mutation))
}

/// Those of a list that need only spectra.
fn formulas<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Formula>, D::Error> {
    let names: Vec<String> = distinct(from)?;
    let others = names.iter().filter(|name| !is_mutation(name));
    let formulas: Vec<_> =
        others.map(|name| name.parse().map_err(D::Error::custom)).collect::<Result<_, _>>()?;
    without_repeats(formulas)
}

fn distinct<'de, D, T>(from: D) -> Result<Vec<T>, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + PartialEq + Display,
{
    let list = Vec::<T>::deserialize(from)?;
    if list.is_empty() { Err(D::Error::custom("the list is empty")) } else { without_repeats(list) }
}

fn without_repeats<T: PartialEq + Display, E: serde::de::Error>(list: Vec<T>) -> Result<Vec<T>, E> {
    match (0..list.len()).find(|&index| list[..index].contains(&list[index])) {
        Some(index) => Err(E::custom(format!("{} is listed twice", list[index]))),
        None => Ok(list),
    }
}

fn count<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    within(from, 1..=LARGEST_COUNT)
}

fn combinations<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    within(from, 0..=MOST_COMBINATIONS)
}

fn within<'de, D: Deserializer<'de>>(
    from: D,
    range: RangeInclusive<usize>,
) -> Result<usize, D::Error> {
    let count = i64::deserialize(from).ok().and_then(|count| usize::try_from(count).ok());
    count.filter(|count| range.contains(count)).ok_or_else(|| {
        let (least, most) = range.into_inner();
        D::Error::custom(format!("expected a whole number from {least} to {most}"))
    })
}

fn share<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    (f64::deserialize(from).ok().filter(|&share| share > 0.0 && share <= 1.0))
        .ok_or_else(|| D::Error::custom("expected a share above 0 and at most 1, such as 0.25"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Result<Settings> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Settings::read(&file)
    }

    #[test]
    fn an_empty_file_gives_the_defaults() {
        assert_eq!(read("").unwrap(), Settings::default());
    }

    #[test]
    fn saved_settings_read_back() {
        let settings = Settings {
            seed: u64::MAX,
            formulas: vec![Formula::Ochiai, Formula::Sbi],
            expressions: [("mine".into(), "ef - ep".parse().unwrap())].into(),
            orderings: [("tool".into(), [("flex/v1".into(), "/a b.csv".into())].into())].into(),
            level: Level::Function,
            combinations: 0,
            ties: Ties::Mean,
            crashing_runs: CrashingRuns::Dropped,
            detection_threshold: 1.0,
            ..Settings::default()
        };
        assert_eq!(read(settings.to_toml()).unwrap(), settings);
    }

    #[test]
    fn the_adequacy_study_has_its_own_defaults_and_keys() {
        let defaults = read("study = 'Adequacy'").unwrap();
        assert_eq!((defaults.suites, defaults.detection_threshold), (1000, 0.2));
        assert_eq!(defaults, Settings::of(Study::Adequacy));
        let settings = Settings {
            suites: 50,
            ordered_suites: 7,
            detection_threshold: 0.25,
            shipped_suites: ShippedSuites::Ignored,
            branch: BranchMeaning::Decisions,
            flsp_suites: FlspSuites::Detecting,
            ..defaults
        };
        assert_eq!(read(settings.to_toml()).unwrap(), settings);
        let message = read("study = 'adequacy'\ncombinations = 2").unwrap_err().to_string();
        assert!(message.contains(":2: the adequacy study has no setting"), "{message}");
    }

    #[test]
    fn a_file_saved_on_windows_reads_like_a_clean_one() {
        let saved = "\u{feff}ties = \"Best\"  \r\n\r\ntechniques = [\"ART-st-maxmin\"]\r\n";
        let clean = "ties = \"best\"\ntechniques = [\"art-st-maxmin\"]\n";
        assert_eq!(read(saved).unwrap(), read(clean).unwrap());
    }

    #[test]
    fn errors_name_the_line_and_the_cause() {
        let cases: [(&[u8], &str); 18] = [
            (b"expressions.Op2 = 'ef'", "the name `Op2` is taken"),
            (b"expressions.mine = 'ef/(ep'", "column 7: expected `)`"),
            (b"orderings.raptor.tcas = 'a.csv'", "the name `raptor` is taken"),
            (b"orderings.'=a'.tcas = 'a.csv'", "a name starts with a letter"),
            (b"level = 'branch'\ndenominator = 'source-lines'", "no share of source lines"),
            (b"branch = 'arcs'", "the prioritization study has no setting `branch`"),
            (b"combinations = 101", "from 0 to 100"),
            (b"suits = 3", "unknown field `suits`"),
            (b"suites = 0", "from 1 to 10000"),
            (b"repetitions = -4", "from 1 to 10000"),
            (b"repetitions = 99999999999", "from 1 to 10000"),
            (b"detection_threshold = 25", "such as 0.25"),
            (b"detection_threshold = nan", "such as 0.25"),
            (b"formulas = []", "the list is empty"),
            (b"formulas = ['sbi', 'SBI']", "sbi is listed twice"),
            (b"techniques = ['greedy']", "use one of random, total-st"),
            (b"ties = worst", "quoted"),
            (b"# caf\xe9", "not UTF-8"),
        ];
        for (line, cause) in cases {
            let message = read([b"seed = 1\n\n", line].concat()).unwrap_err().to_string();
            assert!(message.contains(":3: ") && message.contains(cause), "{message}");
        }
        let message = read(vec![b'#'; 2 << 20]).unwrap_err().to_string();
        assert!(message.contains("larger than 1 MiB"), "{message}");
    }
}
