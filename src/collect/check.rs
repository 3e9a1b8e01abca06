//! Checking a faster tier's runs against the reference engine.
//!
//! The golden version is checked on tests that together run all the code that any test runs. A
//! faulty version is checked on tests that run the rest of its code, and on one that fails.

use std::collections::BTreeSet;

use super::cover::{checked_before, covering_set};
use super::history::History;
use super::job::Job;
use super::stock::Stock;
use super::undefined::{Case, Expected};
use super::workshop::share_out;
use crate::error::{Error, Result};
use crate::run::{Rows, Run, Runner, Session, Tier, select};
use crate::spectra::{Element, Level, PerLevel, Quality, TestId, ones};
use crate::subject::Version;

impl<'a> Job<'a> {
    /// Marks the runs on which undefined behaviour makes the engines differ, and steps down on any
    /// other difference. `golden` is given for a faulty version.
    pub(super) fn check(
        &self,
        runner: &Runner<'a>,
        version: &Version,
        runs: &mut [(TestId, Run)],
        golden: Option<&History<'_>>,
    ) -> Result<()> {
        let Stock { subject, tier, .. } = *self.stock;
        // Of a plain build only our reading of its counts is in doubt, which no version changes.
        if tier == Tier::Gcov || (tier == Tier::Plain && golden.is_some()) {
            return Ok(());
        }
        let ours = runner.elements()?;
        let chosen = self.choose(version, runs, &ours, golden);
        if chosen.is_empty() {
            return Ok(());
        }
        let reference = match self.reference(runner, version, golden.is_none()) {
            Err(Error::Build { problem, .. }) if tier < Tier::Plain => {
                return Err(self.stock.step_down(
                    Tier::Plain,
                    problem,
                    (version, None),
                    runner.dependencies(),
                ));
            }
            reference => reference?,
        };
        let expect = |session: &mut Session<'_>, &(place, reads_coverage): &(usize, bool)| {
            let id = runs[place].0;
            let (test, limit) = (&subject.tests[id.index()], self.cpu_limit(id, golden));
            Ok(if reads_coverage {
                session.run(test, limit)?.into()
            } else {
                Expected { observation: session.run_for_observation(test, limit)?, rows: None }
            })
        };
        let expected = share_out(&reference, &chosen, expect)?;

        let case = Case::new(self, runner, &reference, version, golden);
        let judge = |(&(place, _), expected): (&(usize, bool), Expected)| {
            let (test, run) = &runs[place];
            let Some(difference) = difference(run, &ours, &expected, &reference)? else {
                return Ok(None);
            };
            if case.is_undefined(*test, run, &expected)? {
                return Ok(Some(place));
            }
            let slower = match tier {
                Tier::Fast if !run.facts.was_executed => Tier::Exec,
                Tier::Fast | Tier::Exec => Tier::Plain,
                _ => Tier::Gcov,
            };
            let reason = format!(
                "test {test} on {} differed from the reference engine's in {difference}",
                version.name
            );
            let dependencies = &runner.dependencies() | &run.dependencies;
            Err(self.stock.step_down(slower, reason, (version, Some(*test)), dependencies))
        };
        let undefined: Vec<_> = chosen.iter().zip(expected).map(judge).collect::<Result<_>>()?;
        undefined.into_iter().flatten().for_each(|place| runs[place].1.facts.is_undefined = true);
        Ok(())
    }

    /// The golden version gets the whole of a plain build. A faulty one's objects get a plain link:
    /// that check has shown them to be compiled faithfully, and a project's command may take minutes.
    fn reference(
        &self,
        runner: &Runner<'a>,
        version: &Version,
        is_golden: bool,
    ) -> Result<Runner<'a>> {
        let subject = self.stock.subject;
        let build = match (runner.plain_build(), runner.program()) {
            (Some(build), _) => build.clone(),
            (_, Some(program)) if !is_golden => {
                self.builder.link_plainly(subject, version, program)?
            }
            _ => self.builder.build_plainly(subject, version, runner.dialect().clone())?,
        };
        Runner::plain(self.bench, build, true)
    }

    /// Places in `runs`, each with whether its coverage is compared too.
    fn choose(
        &self,
        version: &Version,
        runs: &[(TestId, Run)],
        elements: &PerLevel<Vec<Element>>,
        golden: Option<&History<'_>>,
    ) -> Vec<(usize, bool)> {
        let subject = self.stock.subject;
        // Where a limit strikes is chance.
        let usable = |place: &usize| {
            let run = &runs[*place].1;
            !run.observation.ending.is_limit() && !run.facts.is_intermittent
        };
        let places = Vec::from_iter((0..runs.len()).filter(usable));
        let rows = Vec::from_iter(places.iter().map(|&place| &runs[place].1.rows));
        let done =
            checked_before(version, elements, golden.map(|history| (&subject.golden, history)));
        let mut compared =
            BTreeSet::from_iter(covering_set(&rows, done).into_iter().map(|it| places[it]));

        let fails = |&&place: &&usize| {
            golden.is_some_and(|it| it.differs(runs[place].0, &runs[place].1.observation))
        };
        compared.extend(places.iter().find(fails));
        if compared.is_empty() {
            compared.extend(places.first());
        }
        // Code that has no counters, such as the tests' own, may be run by any test alone.
        let is_partly_counted =
            !subject.golden.scope.is_everything() || subject.golden.project.is_some();
        let is_chosen = |place: &usize| {
            compared.contains(place)
                || (golden.is_none()
                    && (is_partly_counted
                        || subject.tests[runs[*place].0.index()].is_shell_command()))
        };
        places
            .iter()
            .copied()
            .filter(is_chosen)
            .map(|place| (place, compared.contains(&place)))
            .collect()
    }
}

/// In words. Our rows are over `elements`.
fn difference(
    run: &Run,
    elements: &PerLevel<Vec<Element>>,
    expected: &Expected,
    reference: &Runner<'_>,
) -> Result<Option<String>> {
    let (ours, theirs) = (run.observation, expected.observation);
    // An exit code that is compared is among the outputs.
    if ours.ending != theirs.ending && (ours.ending.is_killed() || theirs.ending.is_killed()) {
        return Ok(Some(format!("its ending ({} against {})", ours.ending, theirs.ending)));
    }
    if ours.outputs != theirs.outputs {
        return Ok(Some("its output or exit code".to_owned()));
    }
    match expected.rows.as_ref().filter(|_| run.quality == Quality::Exact) {
        Some(rows) => {
            Ok(coverage_difference((&run.rows, elements), (rows, &reference.elements()?)))
        }
        None => Ok(None),
    }
}

type Coverage<'a> = (&'a Rows, &'a PerLevel<Vec<Element>>);

/// Elements that only we have are no difference, as gcov's text lacks those past the end of a file.
fn coverage_difference(
    (rows, ours): Coverage<'_>,
    (expected, theirs): Coverage<'_>,
) -> Option<String> {
    let found = select(rows, ours, theirs);
    Level::ALL.into_iter().find_map(|level| {
        let differing =
            Vec::from_iter(found[level].iter().zip(&expected[level]).map(|(a, b)| a ^ b));
        let column = ones(&differing).next()?;
        Some(format!("{} coverage at {}", level.name(), theirs[level][column].location))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spectra::{Location, Part};

    #[test]
    fn lines_that_gcov_drops_are_no_difference_but_others_are() {
        let lines = |numbers: &[u32]| {
            let line = |&line| Element {
                location: Location { file: "a.c".into(), line },
                part: Part::Line,
            };
            PerLevel::from_fn(|_| Vec::from_iter(numbers.iter().map(line)))
        };
        let (all, some, rows) =
            (lines(&[1, 2, 3]), lines(&[1, 3]), |bits: u64| Rows::from_fn(|_| vec![bits]));
        assert_eq!(coverage_difference((&rows(0b110), &all), (&rows(0b10), &some)), None);
        let said = |it: Option<String>| it.unwrap().replace("statement coverage at ", "");
        assert_eq!(said(coverage_difference((&rows(0b011), &all), (&rows(0b11), &some))), "a.c:3");
        assert_eq!(said(coverage_difference((&rows(0b11), &some), (&rows(0b111), &all))), "a.c:2");
    }
}
