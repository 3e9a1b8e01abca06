//! Running tests again, for the execution counts of which the store holds only "above zero".

use std::collections::BTreeMap;

use super::job::faulty_cpu_limit;
use super::workshop::{run_all, with_workshop};
use super::{Collector, VersionRuns};
use crate::build::{self, Dialect};
use crate::error::Result;
use crate::gcov::Report;
use crate::run::{Runner, Session, Tier};
use crate::spectra::{Element, Level, Part, Spectra, TestId, ones};
use crate::subject::{Subject, Version};

/// How often some tests ran the elements that they cover.
#[derive(Clone, Debug)]
pub struct ExecutionCounts {
    /// For each of the tests, in the order of its covered elements.
    pub rows: Vec<Vec<u64>>,
    /// The tests that were cut short, or covered something else than in their stored runs. Such a
    /// test's elements are still the stored ones, each with a count of at least 1.
    pub inexact: Vec<TestId>,
}

impl Collector<'_> {
    /// Runs the sorted `tests` on a plain build of `version`, whose stored runs are `runs`, and asks
    /// gcov for the counts. Nothing is stored.
    pub fn counts(
        &self,
        subject: &Subject,
        version: &Version,
        runs: &VersionRuns,
        level: Level,
        tests: &[TestId],
    ) -> Result<ExecutionCounts> {
        let timeout = subject.limits.timeout;
        let count = |session: &mut Session<'_>, test: TestId| {
            let is_killed = runs.observations[test.index()].ending.is_killed();
            let cpu_limit = if is_killed { faulty_cpu_limit(timeout, 0) } else { timeout };
            let report = session.run_for_report(&subject.tests[test.index()], cpu_limit)?;
            let (row, agrees) = row(&report, &runs.spectra[level], level, test)?;
            Ok((row, agrees && !is_killed))
        };
        let counted = with_workshop(self, subject, Tier::Gcov, |builder, bench| {
            let mut dialect = Dialect::default();
            if version.project.is_none() && version.name != subject.golden.name {
                dialect = builder.build_plainly(subject, &subject.golden, dialect)?.dialect;
            }
            let build = builder.build_plainly(subject, version, dialect)?;
            run_all(self, &Runner::plain(bench, build, true)?, tests, count)
        });
        let counted = counted.map_err(|error| self.blame(error))?;
        Ok(ExecutionCounts {
            inexact: counted.iter().filter(|(_, (_, is_exact))| !is_exact).map(|it| it.0).collect(),
            rows: counted.into_iter().map(|(_, (row, _))| row).collect(),
        })
    }
}

/// The counts of the elements that `test` covers in `stored`, and whether `report` covers the same.
fn row(report: &Report, stored: &Spectra, level: Level, test: TestId) -> Result<(Vec<u64>, bool)> {
    let mut counts = BTreeMap::new();
    for (file, elements) in report.counts(level)? {
        for ((line, mut part), count) in elements.into_iter().filter(|&(_, count)| count > 0) {
            if let Part::Function(name) = &mut part {
                *name = build::original_name(name).to_owned();
            }
            counts.insert((file, line, part), count.unsigned_abs());
        }
    }
    let count = |Element { location, part }: &Element| {
        counts.get(&(location.file.as_str(), location.line, part.clone())).copied()
    };
    let found: Vec<_> = ones(stored.row(test)).map(|at| count(&stored.elements[at])).collect();
    // The report also has the files that a subject leaves out of its coverage.
    let covered = stored.elements.iter().filter_map(count).count();
    let agrees = found.len() == covered && !found.contains(&None);
    Ok((found.into_iter().map(|count| count.unwrap_or(1)).collect(), agrees))
}
