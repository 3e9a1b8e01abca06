//! The prioritization study: how well the first tests of an ordered suite localize a fault.

mod exam;
mod groups;
mod results;
mod selection;
mod tally;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

pub use exam::{Exam, TOPS};
pub use groups::{GroupResults, Object, Pooled};
use rayon::prelude::*;
pub use results::{Finding, Results, SubjectResults, VersionResults};
use selection::select_suites;
pub use tally::{Expenses, Stop};
use tally::{Shape, Tally};

use serde::{Deserialize, Serialize};

use super::evidence::usable_pool;
use super::iteration::{Case, Reruns};
use super::orderings::batches;
use super::progress::Progress;
use super::shares::recall_or;
use super::statistics::mean;
use super::sweep::Order;
use super::{Cohort, Settings, StudySubject, Suite};
use crate::error::Result;
use crate::localize::{self, Scorer};
use crate::prioritize::apfd;
use crate::random::Key;
use crate::spectra::TestId;

/// Runs the study on the current rayon pool. The results do not depend on the number of threads,
/// nor one subject's on the other subjects.
///
/// `progress` gets the steps done and their total, from any thread. Once `stop` is set, the run
/// ends with [`Error::Interrupted`](crate::Error::Interrupted).
pub fn run(
    subjects: &[StudySubject],
    settings: &Settings,
    progress: &(dyn Fn(u64, u64) + Sync),
    stop: &AtomicBool,
) -> Result<Results> {
    settings.check()?;
    subjects.iter().try_for_each(|subject| subject.check(settings))?;
    let plans: Vec<Plan> =
        subjects.par_iter().map(|subject| Plan::new(subject, settings)).collect();
    let progress = Progress::new(plans.iter().map(Plan::steps).sum(), progress, stop);
    progress.check()?;
    let mut subjects = Vec::new();
    for plan in plans {
        subjects.extend(plan.run(&progress)?);
    }
    Ok(Results { settings: settings.clone(), subjects })
}

/// [`run`] with no report of progress and no way to stop it.
pub fn run_to_end(subjects: &[StudySubject], settings: &Settings) -> Result<Results> {
    run(subjects, settings, &|_, _| {}, &AtomicBool::new(false))
}

/// One subject, with its suites and versions chosen.
struct Plan<'a> {
    subject: &'a StudySubject,
    settings: &'a Settings,
    key: Key,
    /// For its single faults, and for its combinations if any were drawn. They share the orderings.
    parts: Vec<SubjectResults>,
    kept: Vec<Kept<'a>>,
}

/// A version that takes part, and where its results go.
struct Kept<'a> {
    case: Case<'a>,
    part: usize,
    version: usize,
}

/// All that the orderings did for one version.
#[derive(Clone, Serialize, Deserialize)]
struct Swept {
    /// For each technique.
    tallies: Vec<Tally>,
    /// As `[suite][technique]`.
    first_failures: Vec<Vec<FirstFailures>>,
}

/// How soon the orderings of one suite by one technique detect a version.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct FirstFailures {
    /// The orderings that do.
    count: u64,
    /// The sum of the positions at which they first do.
    positions: u64,
}

impl<'a> Plan<'a> {
    fn new(subject: &'a StudySubject, settings: &'a Settings) -> Self {
        let StudySubject { dataset, combinations, .. } = subject;
        let key = subject.key(settings.seed);
        let (pool, tests_without_coverage) = usable_pool(dataset);
        let suites = select_suites(subject, &pool, settings, &key);

        let mut cases: Vec<Vec<Case>> = vec![dataset.versions.iter().map(Case::Single).collect()];
        if combinations.kept.len() + combinations.left_out.len() > 0 {
            cases.push(combinations.kept.iter().map(Case::Several).collect());
        }
        let (mut parts, mut kept) = (Vec::new(), Vec::new());
        for (part, cases) in cases.into_iter().enumerate() {
            let versions: Vec<VersionResults> =
                cases.par_iter().map(|&case| assess(case, settings, &pool, &suites)).collect();
            let takes_part = (0..cases.len()).filter(|&version| versions[version].is_kept());
            kept.extend(takes_part.map(|version| Kept { case: cases[version], part, version }));
            let is_multi = part > 0;
            parts.push(SubjectResults {
                name: dataset.name.clone(),
                release: dataset.release.clone(),
                group: Cohort { group: dataset.group, is_multi },
                pool: pool.len(),
                tests_without_coverage: tests_without_coverage.clone(),
                suites: suites.clone(),
                versions,
                combinations_left_out: if is_multi {
                    combinations.left_out.clone()
                } else {
                    Vec::new()
                },
                apfd: Vec::new(),
            });
        }
        Self { subject, settings, key, parts, kept }
    }

    /// The suites to order: none where no version takes part.
    fn suites(&self) -> &[Suite] {
        if self.kept.is_empty() { &[] } else { &self.parts[0].suites }
    }

    /// Making an ordering is a step, and so is sweeping it for one version.
    fn steps(&self) -> u64 {
        let orderings = self.settings.ordering_count() * self.settings.repetitions;
        (self.suites().len() * orderings * (1 + self.kept.len())) as u64
    }

    fn run(self, progress: &Progress) -> Result<Vec<SubjectResults>> {
        let cases = Vec::from_iter(self.kept.iter().map(|kept| kept.case));
        let swept = recall_or(self.subject, self.settings, &cases, |it| self.sweep(it, progress))?;

        let mut parts = self.parts;
        for (part, results) in parts.iter_mut().enumerate() {
            let mean_apfd = |technique: usize| {
                let apfd = |(index, suite): (usize, &Suite)| {
                    let own = self.kept.iter().zip(&swept).filter(|(kept, _)| kept.part == part);
                    let firsts = own.map(|(_, swept)| swept.first_failures[index][technique]);
                    let (count, positions) =
                        firsts.fold((0, 0), |sum, it| (sum.0 + it.count, sum.1 + it.positions));
                    (count > 0).then(|| apfd(positions as f64 / count as f64, suite.tests.len()))
                };
                mean(&Vec::from_iter(results.suites.iter().enumerate().filter_map(apfd)))
            };
            results.apfd = (0..self.settings.ordering_count()).map(mean_apfd).collect();
        }
        for (kept, swept) in self.kept.iter().zip(swept) {
            parts[kept.part].versions[kept.version].tallies = swept.tallies;
        }
        Ok(parts)
    }

    /// Orders each suite in every way, and sweeps each ordering for each of `cases`.
    fn sweep(&self, cases: &[Case], progress: &Progress) -> Result<Vec<Swept>> {
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let techniques = self.settings.ordering_count();
        // Tallies are whole numbers, so the order in which threads add to them does not matter.
        let tallies: Vec<Vec<Mutex<Tally>>> =
            cases.iter().map(|_| (0..techniques).map(|_| Mutex::default()).collect()).collect();
        let mut by_suite: Vec<_> = (self.suites().par_iter())
            .map(|suite| Ok(self.sweep_suite(suite, cases, &tallies, progress)?.into_iter()))
            .collect::<Result<_>>()?;
        let swept = |tallies: Vec<Mutex<Tally>>| Swept {
            tallies: tallies
                .into_iter()
                .map(|it| it.into_inner().expect("no thread panicked"))
                .collect(),
            first_failures: by_suite.iter_mut().filter_map(Iterator::next).collect(),
        };
        Ok(tallies.into_iter().map(swept).collect())
    }

    /// Adds what each ordering of one suite does to the cases' tallies. The result is
    /// `[case][technique]`.
    fn sweep_suite(
        &self,
        suite: &Suite,
        cases: &[Case],
        tallies: &[Vec<Mutex<Tally>>],
        progress: &Progress,
    ) -> Result<Vec<Vec<FirstFailures>>> {
        let mut first_failures =
            vec![vec![FirstFailures::default(); self.settings.ordering_count()]; cases.len()];
        for batch in batches(self.subject, suite, self.settings, &self.key, progress) {
            let batch = batch?;
            (cases, tallies, &mut first_failures).into_par_iter().try_for_each(
                |(&case, tallies, sums)| {
                    let by_technique = batch.by_technique().zip(tallies);
                    for (sum, first) in sums.iter_mut().zip(evaluate(
                        case,
                        self.settings,
                        &suite.tests,
                        by_technique,
                    )) {
                        sum.count += first.count;
                        sum.positions += first.positions;
                    }
                    progress.advance(batch.size())
                },
            )?;
        }
        Ok(first_failures)
    }
}

/// Sweeps each technique's orderings of `suite` into its tally, for one version.
fn evaluate<'a>(
    case: Case,
    settings: &Settings,
    suite: &[TestId],
    by_technique: impl Iterator<Item = (&'a [Order], &'a Mutex<Tally>)>,
) -> Vec<FirstFailures> {
    let (evidence, reruns) = (case.evidence(settings), Reruns::new(case, settings, suite));
    let detecting: Vec<usize> =
        (0..suite.len()).filter(|&member| evidence.detects(suite[member])).collect();
    let first_place = |order: &Order| detecting.iter().map(|&member| order.place(member)).min();
    by_technique
        .map(|(orders, tally)| {
            if let Some(reruns) = &reruns {
                let mut tally = tally.lock().expect("no thread panicked");
                reruns.run(orders, &mut |ranks| tally.add(ranks));
            }
            orders.iter().filter_map(first_place).fold(FirstFailures::default(), |sum, place| {
                FirstFailures { count: sum.count + 1, positions: sum.positions + place as u64 + 1 }
            })
        })
        .collect()
}

/// What can be said of a version before any ordering.
fn assess(case: Case, settings: &Settings, pool: &[TestId], suites: &[Suite]) -> VersionResults {
    let evidence = case.evidence(settings);
    let detection = evidence.detection(pool);
    let whole_pool = (settings.scorers().filter(|_| detection.exclusion.is_none()))
        .map(|formula| findings(case, settings, pool, &formula));
    let misses = |suite: &&Suite| !suite.tests.iter().any(|&test| evidence.localizes(test));
    VersionResults {
        name: evidence.version.name.clone(),
        detection,
        lines: evidence.lines(),
        suites_missed: suites.iter().filter(misses).count(),
        whole_pool: whole_pool.collect(),
        added: Vec::new(),
        tallies: Vec::new(),
        shape: Shape {
            formulas: settings.formula_count(),
            faults: case.faults().len(),
            lines: case.stages().map(|stage| case.evidence_with(stage, settings).lines()).collect(),
        },
    }
}

/// A version's faults, in the order in which the whole pool has them fixed.
fn findings(case: Case, settings: &Settings, pool: &[TestId], formula: &Scorer) -> Vec<Finding> {
    let rank = |remaining, fault| {
        let evidence = case.evidence_with(remaining, settings);
        let counted: Vec<_> = pool.iter().copied().filter(|&test| evidence.counts(test)).collect();
        let ranking = localize::rank(evidence.version, &counted, formula, settings.ties);
        let faulty = case.lines(remaining, fault);
        let best = ranking.lines.iter().find(|line| faulty.contains(&line.column))?;
        (ranking.failed > 0).then_some(best.rank)
    };
    let finding = |(remaining, fault, rank): (_, usize, _)| Finding {
        fault: case.faults()[fault].clone(),
        rank,
        lines: case.evidence_with(remaining, settings).lines(),
        ranked: case.evidence_with(remaining, settings).version.statements.elements.len(),
    };
    case.debug(rank).map(finding).collect()
}
