//! The tests' outcomes as JUnit XML.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use askama::Template;
use bstr::ByteSlice;

use super::TriageReport;
use crate::error::Result;
use crate::output::{Output, head};
use crate::report::table::harmless;
use crate::spectra::TestId;

const JUNIT: Output = Output {
    name: "JUnit report",
    is_own: &|path| head(path).contains_str("?>\n<testsuites name=\"faultlab triage\" "),
};

#[derive(Template)]
#[template(path = "triage/junit.xml")]
struct Suite {
    name: String,
    failures: usize,
    skipped: usize,
    cases: Vec<(String, Outcome)>,
}

enum Outcome {
    Passed,
    Failed(Vec<String>),
    Skipped(&'static str),
}

impl TriageReport<'_> {
    /// Fails if a JUnit report at `path` would replace anything but an earlier one, or one of the
    /// files and folders in `inputs`.
    pub fn check_junit(path: &Path, inputs: &[PathBuf]) -> Result<()> {
        JUNIT.check(path, inputs)
    }

    /// Writes a case for every test of the plan.
    pub fn save_junit(&self, path: &Path) -> Result<()> {
        let (attempt, subject) = (self.attempt, &self.change.subject);
        let ran = BTreeSet::from_iter(&attempt.ran);
        let failures = BTreeMap::from_iter(attempt.failures.iter().zip(0..));
        let case = |test: TestId| {
            let is_in = |tests: &[TestId]| tests.binary_search(&test).is_ok();
            let outcome = match failures.get(&test) {
                Some(&nth) => Outcome::Failed(self.differences(nth)),
                None if ran.contains(&test) => Outcome::Passed,
                None if is_in(&attempt.collection.flaky) => {
                    Outcome::Skipped("flaky on the baseline")
                }
                None if is_in(&attempt.collection.unconfined) => {
                    Outcome::Skipped("cannot be confined")
                }
                None => Outcome::Skipped("the run stopped before it"),
            };
            (format!("{test}: {}", self.command(test)), outcome)
        };
        let suite = Suite {
            name: harmless(&subject.name),
            failures: failures.len(),
            skipped: subject.tests.len() - ran.len(),
            cases: (0..subject.tests.len()).map(TestId::new).map(case).collect(),
        };
        // XML has no way to write these two, nor the control characters that are spelt out already.
        let text = suite.to_string().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        JUNIT.write(path, |file| writeln!(file, "{text}"))
    }
}
