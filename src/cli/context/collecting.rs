//! Making runs under a progress bar, in the store that the flags name.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use std::{env, fs};

use faultlab::build::Toolchain;
use faultlab::collect::{Collection, Collector, Event, planned_decision_runs, planned_runs};
use faultlab::error::IoContext;
use faultlab::probe::{Analysis, Case, Findings};
use faultlab::run::Transcript;
use faultlab::spectra::{Decisions, Group, Quality, TestId};
use faultlab::store::Store;
use faultlab::subject::{Subject, Test, Version};
use faultlab::{Error, Result};

use super::Context;
use crate::cli::console::ranges;

const DEFAULT_STORE: &str = ".faultlab";

/// A subject and the faulty versions of it that a command needs.
pub type Wanted<'a> = (&'a Subject, Vec<&'a Version>);

pub fn whole(subject: &Subject) -> Wanted<'_> {
    (subject, subject.versions.iter().collect())
}

impl Context {
    /// Gives `work` a collector whose runs are not kept.
    pub fn with_scratch_store<T>(
        &self,
        toolchain: &Toolchain,
        listener: &(dyn Fn(Event) + Sync),
        work: impl FnOnce(&Collector<'_>) -> Result<T>,
    ) -> Result<T> {
        let folder = tempfile::tempdir().cannot("create a folder in", env::temp_dir())?;
        let collector = Collector {
            toolchain,
            store: &Store::new(folder.path()),
            engine: faultlab::run::Engine::Fast,
            confinement: self.confinement(),
            stop: &self.stop,
            listener,
        };
        self.stoppable(|| work(&collector))
    }

    /// The default store moves to the user's cache rather than lie inside a subject.
    fn store(&self, wanted: &[Wanted<'_>]) -> Result<Store> {
        if let Some(chosen) = &self.options.store {
            return Ok(Store::new(chosen));
        }
        let here = env::current_dir().cannot("read", ".")?;
        let holds_us = |origin: &PathBuf| {
            fs::canonicalize(origin).is_ok_and(|origin| match origin.parent() {
                Some(folder) if origin.extension().is_some_and(|it| it == "toml") => {
                    here.starts_with(folder)
                }
                _ => here.starts_with(origin),
            })
        };
        let on_disk = wanted.iter().filter(|(subject, _)| subject.group != Group::Bundled);
        let mut origins =
            on_disk.flat_map(|(subject, _)| subject.base.iter().chain([&subject.origin]));
        if !origins.any(holds_us) {
            return Ok(Store::new(DEFAULT_STORE));
        }
        let cache =
            env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|cache| cache.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache"))).ok_or_else(|| {
            Error::unmet(
                "the default store would lie inside the subject's folder",
                "name another with --store",
            )
        })?;
        let root = cache.join("faultlab");
        self.console.note(format_args!(
            "the store is {}, so that the subject's folder stays as it is",
            root.display()
        ));
        Ok(Store::new(root))
    }

    /// Collects each subject in turn under one progress bar, and hands it to `take`.
    pub fn collect_each<'a>(
        &self,
        toolchain: &Toolchain,
        wanted: &[Wanted<'a>],
        mut take: impl FnMut(&'a Subject, Result<Collection>) -> Result<()>,
    ) -> Result<()> {
        let planned = wanted.iter().map(|(subject, versions)| planned_runs(subject, versions));
        self.work_through(
            toolchain,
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
        let planned = planned_decision_runs(subject);
        let decisions = self.work_on(subject, planned, |collector| collector.decisions(subject))?;
        if let [first, ..] = &decisions.skipped[..] {
            self.console.warn(format_args!(
                "{}: MC/DC leaves out {} of {} decisions, the first at {}; `spectra --level mcdc` lists them",
                subject.label(), decisions.skipped.len(), decisions.skipped.len() + decisions.measured.len(), first.location
            ));
        }
        Ok(decisions)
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
    pub fn work_on<T>(
        &self,
        subject: &Subject,
        planned: usize,
        work: impl Fn(&Collector<'_>) -> Result<T>,
    ) -> Result<T> {
        let mut only = None;
        self.work_through(
            &self.toolchain()?,
            &[(subject, Vec::new())],
            planned,
            |collector, _, _| work(collector),
            |_, outcome| outcome.map(|it| only = Some(it)),
        )?;
        Ok(only.expect("one subject gives one result"))
    }

    /// Does `work` on each subject in turn, under one bar for the `planned` runs.
    pub fn work_through<'a, T>(
        &self,
        toolchain: &Toolchain,
        wanted: &[Wanted<'a>],
        planned: usize,
        work: impl Fn(&Collector<'_>, &Subject, &[&Version]) -> Result<T>,
        mut take: impl FnMut(&'a Subject, Result<T>) -> Result<()>,
    ) -> Result<()> {
        let store = self.store(wanted)?;
        let bar = self.console.bar("collecting", planned);
        let (made, started) = (AtomicUsize::new(0), Instant::now());
        let listener = |event| match event {
            Event::Stored(runs) => bar.dec_length(runs as u64),
            Event::Ran(runs) => {
                made.fetch_add(runs, Ordering::Relaxed);
                bar.inc(runs as u64);
            }
            Event::Notice(notice) => self.console.warn(notice),
        };
        let collector = Collector {
            toolchain,
            store: &store,
            engine: self.options.engine,
            confinement: self.confinement(),
            stop: &self.stop,
            listener: &listener,
        };
        if !collector.confinement.allows_scripts() {
            self.console.warn(format_args!(
                "this system cannot confine tests fully (it offers: {})",
                collector.confinement
            ));
        }
        for (subject, versions) in wanted {
            bar.set_message(subject.label());
            let (before, started) = (made.load(Ordering::Relaxed), Instant::now());
            let outcome = self.stoppable(|| work(&collector, subject, versions));
            let runs = made.load(Ordering::Relaxed) - before;
            self.console.detail(format_args!(
                "{}: {runs} runs in {:.2?}",
                subject.label(),
                started.elapsed()
            ));
            take(subject, outcome)?;
        }
        bar.finish_and_clear();
        match made.into_inner() {
            0 => self.console.detail(format_args!("every run was in {}", store.root().display())),
            runs => {
                self.console.note(format_args!("made {runs} runs in {:.1?}", started.elapsed()))
            }
        }
        Ok(())
    }

    pub fn collect(&self, wanted: Wanted<'_>) -> Result<Collection> {
        let mut only = None;
        self.collect_each(&self.toolchain()?, &[wanted], |_, collection| {
            collection.map(|it| only = Some(it))
        })?;
        Ok(only.expect("one subject gives one collection"))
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
