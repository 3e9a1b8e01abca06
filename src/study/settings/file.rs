//! Reading and writing the study file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::IgnoredAny;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use toml::Spanned;

use super::values::is_mutation;
use super::{ONE_UNIT, Settings, Study};
use crate::error::{Error, IoContext, Result};
use crate::localize::Method;
use crate::spectra::Level;
use crate::text;

const LARGEST_FILE_MIB: u64 = 1;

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

impl Settings {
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

    /// A study file that names every setting, so that it repeats the run.
    pub fn to_toml(&self) -> String {
        toml::to_string_pretty(self).expect("names, numbers and lists of names are valid TOML")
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::localize::{Formula, Ties};
    use crate::study::{CrashingRuns, FlspSuites, ShippedSuites};
    use crate::suites::BranchMeaning;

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
