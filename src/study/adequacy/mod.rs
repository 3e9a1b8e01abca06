//! The adequacy study: how well the suites of each criterion, whole or in part, localize a fault.

mod metrics;
mod results;
mod samples;
mod selection;
#[cfg(test)]
mod tests;

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

pub use metrics::{ALPHAS, Contest, Effectiveness, Examined, WINDOW};
use metrics::{Scale, Trial};
use rayon::prelude::*;
pub use results::{CriterionResults, DecisionCounts, Results, SubjectResults, VersionResults};
use results::{Outcomes, Prefixes};
pub use samples::{Regression, Sample};
pub use selection::GenerationTime;
use selection::{Selection, select};

use super::evidence::{Evidence, usable_pool};
use super::orderings::batches;
use super::progress::Progress;
use super::shares::recall_or;
use super::suite::draw_indices;
use super::sweep::Sweep;
use super::{Settings, StudySubject, Suite};
use crate::error::{Error, Result};
use crate::spectra::TestId;
use crate::suites::Criterion;

/// Each criterion and the next stronger one, whose SavingRates are compared.
pub const PAIRS: [[Criterion; 2]; 3] = [
    [Criterion::Random, Criterion::Statement],
    [Criterion::Statement, Criterion::Branch],
    [Criterion::Branch, Criterion::Mcdc],
];

/// The criteria whose suites are also ordered.
pub const ORDERED: [Criterion; 2] = [Criterion::Branch, Criterion::Mcdc];

/// Runs the study on the current rayon pool. Every subject needs its MC/DC data. The results do
/// not depend on the number of threads, nor one subject's on the other subjects; the times beside
/// them vary between runs.
///
/// `progress` gets the steps done and their total, from any thread. Once `stop` is set, the run
/// ends with [`Error::Interrupted`].
pub fn run(
    subjects: &[StudySubject],
    settings: &Settings,
    progress: &(dyn Fn(u64, u64) + Sync),
    stop: &AtomicBool,
) -> Result<(Results, Vec<GenerationTime>)> {
    settings.check()?;
    subjects.iter().try_for_each(|subject| subject.check(settings))?;
    let plans: Vec<Plan> =
        subjects.par_iter().map(|subject| Plan::new(subject, settings)).collect();
    let progress = Progress::new(plans.iter().map(Plan::steps).sum(), progress, stop);
    progress.check()?;
    let mut times = Vec::new();
    let subjects = plans.into_iter().map(|plan| plan.run(&progress, &mut times));
    Ok((Results { settings: settings.clone(), subjects: subjects.collect::<Result<_>>()? }, times))
}

/// One subject, with its versions chosen.
struct Plan<'a> {
    subject: &'a StudySubject,
    settings: &'a Settings,
    pool: Vec<TestId>,
    tests_without_coverage: Vec<TestId>,
    versions: Vec<VersionResults>,
    kept: Vec<Evidence<'a>>,
}

impl<'a> Plan<'a> {
    fn new(subject: &'a StudySubject, settings: &'a Settings) -> Self {
        let (pool, tests_without_coverage) = usable_pool(&subject.dataset);
        let (mut versions, mut kept) = (Vec::new(), Vec::new());
        for version in &subject.dataset.versions {
            let evidence = Evidence { version, settings };
            let results = VersionResults {
                name: version.name.clone(),
                detection: evidence.detection(&pool),
                lines: evidence.lines(),
                outcomes: Outcomes::default(),
            };
            kept.extend(results.is_kept().then_some(evidence));
            versions.push(results);
        }
        Self { subject, settings, pool, tests_without_coverage, versions, kept }
    }

    /// How many of the criterion's suites are ordered: none where no version takes part.
    fn ordered_suites(&self, criterion: Criterion) -> usize {
        let Settings { suites, ordered_suites, .. } = *self.settings;
        let shipped = selection::shipped(self.subject, criterion, self.settings);
        let available = shipped.map_or(suites, |shipped| shipped.len().min(suites));
        if self.kept.is_empty() { 0 } else { ordered_suites.min(available) }
    }

    /// Making an ordering is a step, and so is sweeping it for one version. Whole suites cost
    /// little beside that.
    fn steps(&self) -> u64 {
        let orderings = self.settings.ordering_count() * self.settings.repetitions;
        let suites: usize = ORDERED.map(|criterion| self.ordered_suites(criterion)).iter().sum();
        (suites * orderings * (1 + self.kept.len())) as u64
    }

    fn run(self, progress: &Progress, times: &mut Vec<GenerationTime>) -> Result<SubjectResults> {
        let dataset = &self.subject.dataset;
        let decisions = dataset.decisions.as_ref().ok_or_else(|| {
            let problem = format!("the adequacy study needs the MC/DC data of {}", dataset.name);
            Error::unmet(problem, "collect its decisions first")
        })?;
        let mut selections = Vec::new();
        for criterion in Criterion::ALL {
            let selection = select(self.subject, &self.pool, criterion, self.settings, progress)?;
            times.extend(selection.time.clone());
            selections.push(selection);
        }

        let kept = Vec::from_iter(self.kept.iter().map(|evidence| evidence.version));
        let outcomes = recall_or(self.subject, self.settings, &kept, |versions| {
            let kept = Vec::from_iter(
                versions.iter().map(|&version| Evidence { version, settings: self.settings }),
            );
            let mut outcomes = self.use_whole_suites(&kept, &selections, progress)?;
            for criterion in ORDERED.into_iter().filter(|_| !kept.is_empty()) {
                let suites = &selections[criterion as usize].suites;
                let prefixes = self.use_prefixes(&kept, criterion, suites, progress)?;
                for (outcomes, prefixes) in outcomes.iter_mut().zip(prefixes) {
                    outcomes.prefixes.insert(criterion, prefixes);
                }
            }
            Ok(outcomes)
        })?;
        let mut versions = self.versions;
        for (version, outcomes) in versions.iter_mut().filter(|it| it.is_kept()).zip(outcomes) {
            version.outcomes = outcomes;
        }
        Ok(SubjectResults {
            name: dataset.name.clone(),
            release: dataset.release.clone(),
            group: dataset.group,
            pool: self.pool.len(),
            tests_without_coverage: self.tests_without_coverage,
            decisions: DecisionCounts::of(decisions),
            criteria: selections.into_iter().map(|selection| selection.results).collect(),
            versions,
        })
    }

    /// RQ1 and RQ2, for each of some kept versions.
    fn use_whole_suites(
        &self,
        kept: &[Evidence],
        selections: &[Selection],
        progress: &Progress,
    ) -> Result<Vec<Outcomes>> {
        let member =
            |test: &TestId| self.pool.binary_search(test).expect("suites keep to the pool") as u32;
        let members = |suite: &Suite| suite.tests.iter().map(member).collect();
        let suites: Vec<Vec<Vec<u32>>> =
            selections.iter().map(|own| own.suites.iter().map(members).collect()).collect();
        let of_version = |&evidence: &Evidence| {
            progress.check()?;
            let sweep = Sweep::new(evidence, &evidence.version.faulty_lines, &self.pool)
                .expect("a kept version has a failure that counts");
            let trial = |suite: &Vec<u32>| Trial { tests: suite.len(), ranks: sweep.ranks(suite) };
            let trials: Vec<Vec<Trial>> =
                suites.iter().map(|suites| suites.par_iter().map(trial).collect()).collect();
            Ok(Outcomes::new(&trials, self.settings.formula_count(), Scale::new(evidence.lines())))
        };
        kept.par_iter().map(of_version).collect()
    }

    /// RQ3, for each of them and each technique.
    fn use_prefixes(
        &self,
        kept: &[Evidence],
        criterion: Criterion,
        suites: &[Suite],
        progress: &Progress,
    ) -> Result<Vec<Vec<Prefixes>>> {
        let Self { subject, settings, .. } = *self;
        let key = subject.key(settings.seed).label(criterion.name());
        let empty = vec![Prefixes::new(settings.formula_count()); settings.ordering_count()];
        // Tallies are whole numbers, so the order in which threads add to them does not matter.
        let tallies: Vec<_> = kept.iter().map(|_| Mutex::new(empty.clone())).collect();

        let drawn = draw_indices(self.ordered_suites(criterion), suites.len(), &key.label("order"));
        drawn.into_par_iter().try_for_each(|index| {
            let suite = &suites[index];
            batches(subject, suite, settings, &key, progress).try_for_each(|batch| {
                let batch = batch?;
                kept.par_iter().zip(&tallies).try_for_each(|(&evidence, tallies)| {
                    let sweep = Sweep::new(evidence, &evidence.version.faulty_lines, &suite.tests);
                    let (sweep, scale) =
                        (sweep.map(Sweep::tenths_only), Scale::new(evidence.lines()));
                    let mut tallies = tallies.lock().expect("no thread panicked");
                    for (orders, tally) in batch.by_technique().zip(tallies.iter_mut()) {
                        match &sweep {
                            Some(sweep) => sweep.run(orders, &mut |ranks| tally.add(ranks, scale)),
                            None => tally.miss(orders.len()),
                        }
                    }
                    progress.advance(batch.size())
                })
            })
        })?;
        Ok(tallies.into_iter().map(|own| own.into_inner().expect("no thread panicked")).collect())
    }
}
