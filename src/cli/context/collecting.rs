//! Making runs under a progress bar, in the store that the flags name.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use faultlab::collect::{
    Collection, Collector, Event, overlapped, planned_decision_runs, planned_runs,
};
use faultlab::probe::{Analysis, Case, Findings};
use faultlab::run::{Engine, Transcript};
use faultlab::scratch::Scratch;
use faultlab::spectra::{Decisions, Quality, TestId};
use faultlab::store::Store;
use faultlab::subject::{Subject, Test, Version};
use faultlab::{Error, Result};

use super::Context;
use crate::cli::console::ranges;

/// A subject and the faulty versions of it that a command needs.
pub type Wanted<'a> = (&'a Subject, Vec<&'a Version>);

pub fn whole(subject: &Subject) -> Wanted<'_> {
    (subject, subject.versions.iter().collect())
}

/// What `each` hands over for its one subject.
fn only<T>(
    each: impl FnOnce(&mut dyn FnMut(&Subject, Result<T>) -> Result<()>) -> Result<()>,
) -> Result<T> {
    let mut only = None;
    each(&mut |_, outcome| outcome.map(|it| only = Some(it)))?;
    Ok(only.expect("one subject gives one result"))
}

impl Context {
    fn collector<'a>(
        &'a self,
        store: &'a Store,
        listener: &'a (dyn Fn(Event) + Sync),
    ) -> Result<Collector<'a>> {
        Ok(Collector {
            toolchain: self.toolchain()?,
            store,
            engine: self.options.engine,
            forks: self.options.fork,
            confinement: self.confinement(),
            stop: &self.stop,
            listener,
        })
    }

    /// Gives `work` a collector whose runs are not kept.
    pub fn with_scratch_store<T>(
        &self,
        listener: &(dyn Fn(Event) + Sync),
        work: impl FnOnce(&Collector<'_>) -> Result<T>,
    ) -> Result<T> {
        let folder = Scratch::new()?;
        let store = Store::new(folder.path());
        let collector = Collector { engine: Engine::Fast, ..self.collector(&store, listener)? };
        self.stoppable(|| work(&collector))
    }

    /// Collects the subjects under one progress bar, and hands each in turn to `take`.
    pub fn collect_each<'a>(
        &self,
        wanted: &[Wanted<'a>],
        mut take: impl FnMut(&'a Subject, Result<Collection>) -> Result<()>,
    ) -> Result<()> {
        let planned = wanted.iter().map(|(subject, versions)| planned_runs(subject, versions));
        self.work_through(
            wanted,
            planned.sum(),
            |collector, subject, versions| collector.collect(subject, versions),
            |subject, collection| {
                take(subject, collection.inspect(|collection| self.warn_of(subject, collection)))
            },
        )
    }

    /// The golden version's MC/DC data.
    pub fn decisions(&self, subject: &Subject) -> Result<Decisions> {
        only(|take| self.decisions_of_each(&[subject], take))
    }

    /// Hands that of each subject in turn to `take`.
    pub fn decisions_of_each<'a>(
        &self,
        subjects: &[&'a Subject],
        mut take: impl FnMut(&'a Subject, Result<Decisions>) -> Result<()>,
    ) -> Result<()> {
        let wanted = Vec::from_iter(subjects.iter().map(|&subject| (subject, Vec::new())));
        let planned = subjects.iter().map(|subject| planned_decision_runs(subject)).sum();
        self.work_through(&wanted, planned, |collector, subject, _| collector.decisions(subject), |subject, decisions| {
            if let Ok(Decisions { measured, skipped, .. }) = &decisions && let [first, ..] = &skipped[..] {
                self.console.warn(format_args!(
                    "{}: MC/DC leaves out {} of {} decisions, the first at {}; `spectra --level mcdc` lists them",
                    subject.label(), skipped.len(), skipped.len() + measured.len(), first.location
                ));
            }
            take(subject, decisions)
        })
    }

    /// New runs of `test` on the golden version and on `version`.
    pub fn rerun(
        &self,
        subject: &Subject,
        version: &Version,
        test: &Test,
    ) -> Result<[Transcript; 2]> {
        self.work_on(subject, 2, |collector| collector.rerun(subject, version, test))
    }

    /// What the mutants of a case tell.
    pub fn probe(
        &self,
        case: &Case<'_>,
        subject: &Subject,
        analysis: Analysis,
    ) -> Result<Findings> {
        let findings = self.work_on(subject, 0, |collector| analysis.run(collector, case))?;
        self.console
            .detail(format_args!("{} mutants made {} runs", findings.mutants, findings.runs));
        if findings.mutants == 0 && findings.scores.iter().any(|&score| score > 0.0) {
            self.console.warn(format_args!(
                "{} {}: no mutant could run a failing test, as when all of those hang, so coverage alone ranks the lines",
                subject.name, case.version()
            ));
        }
        if findings.is_cut_short {
            self.console.warn(format_args!(
                "{} {}: the budget of {:?} ran out before the planned runs of mutants did, so another try may rank differently",
                subject.name, case.version(), analysis.budget
            ));
        }
        Ok(findings)
    }

    /// Does `work` on one subject, under a bar for the `planned` runs; 0 if their number is unknown.
    pub fn work_on<T: Send>(
        &self,
        subject: &Subject,
        planned: usize,
        work: impl Fn(&Collector<'_>) -> Result<T> + Sync,
    ) -> Result<T> {
        let wanted = [(subject, Vec::new())];
        only(|take| self.work_through(&wanted, planned, |collector, _, _| work(collector), take))
    }

    /// Does `work` on each subject, under one bar for the `planned` runs.
    fn work_through<'a, T: Send>(
        &self,
        wanted: &[Wanted<'a>],
        planned: usize,
        work: impl Fn(&Collector<'_>, &Subject, &[&Version]) -> Result<T> + Sync,
        mut take: impl FnMut(&'a Subject, Result<T>) -> Result<()>,
    ) -> Result<()> {
        let store = self.store(wanted.iter().map(|wanted| wanted.0))?;
        let collector = self.collector(store, &drop)?;
        if !collector.confinement.allows_scripts() {
            self.console.warn(format_args!(
                "this system cannot confine tests fully (it offers: {})",
                collector.confinement
            ));
        }
        let bar = self.console.bar("collecting", planned);
        let (mut made, started) = (0, Instant::now());
        let timed = |&(subject, ref versions): &Wanted<'a>| {
            bar.set_message(subject.label());
            let (made, started) = (AtomicUsize::new(0), Instant::now());
            let listener = |event| match event {
                Event::Stored(runs) => bar.dec_length(runs as u64),
                Event::Ran(runs) => {
                    made.fetch_add(runs, Ordering::Relaxed);
                    bar.inc(runs as u64);
                }
                Event::Notice(notice) => self.console.warn(notice),
            };
            let outcome = work(&Collector { listener: &listener, ..collector }, subject, versions);
            (subject, outcome, made.into_inner(), started.elapsed())
        };
        self.stoppable(|| {
            overlapped(wanted, timed, |(subject, outcome, runs, time)| {
                if self.stop.load(Ordering::Relaxed) {
                    return Err(Error::Interrupted);
                }
                made += runs;
                self.console.detail(format_args!("{}: {runs} runs in {time:.2?}", subject.label()));
                take(subject, outcome)
            })
        })?;
        bar.finish_and_clear();
        match made {
            0 => self.console.detail(format_args!("every run was in {}", store.root().display())),
            runs => {
                self.console.note(format_args!("made {runs} runs in {:.1?}", started.elapsed()))
            }
        }
        Ok(())
    }

    pub fn collect(&self, wanted: Wanted<'_>) -> Result<Collection> {
        only(|take| self.collect_each(&[wanted], take))
    }

    /// Of the tests that are left out, and those that the golden version does not survive.
    pub fn warn_of_tests(&self, subject: &Subject, collection: &Collection) {
        let warn = |tests: &[_], what| self.warn_of_some(subject, tests, what);
        warn(&collection.flaky, "flaky tests, whose golden runs disagree, are left out");
        warn(
            &collection.unconfined,
            "tests that need a shell are left out, unless you pass --unconfined",
        );
        warn(&collection.golden.killed(), "a signal or a limit ends the golden version on tests");
    }

    pub fn warn_of_some(&self, subject: &Subject, tests: &[TestId], what: &str) {
        if !tests.is_empty() {
            self.console.warn(format_args!("{}: {what}: {}", subject.label(), ranges(tests)));
        }
    }

    fn warn_of(&self, subject: &Subject, collection: &Collection) {
        let label = subject.label();
        self.warn_of_tests(subject, collection);
        for version in [&collection.golden].into_iter().chain(&collection.versions) {
            let mut missing = version.of_quality(Quality::Missing);
            missing.retain(|test| collection.unconfined.binary_search(test).is_err());
            let what = format!("{} left no usable coverage on tests", version.name);
            self.warn_of_some(subject, &missing, &what);
        }
        if let Some(other) = &collection.other_golden {
            let (differing, tests) = (collection.failing(other).len(), collection.pool().len());
            self.console.note(format_args!(
                "{label}: {} differs from the golden version on {differing} of {tests} tests",
                other.name
            ));
        }
    }
}
