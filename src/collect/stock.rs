//! The tests of a subject that may run here, the tier that runs them, and their runs in the store.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::history::History;
use super::keys::{TestKeys, version_key};
use super::record::Runs;
use super::{Collection, Collector, Event, Notice, notice};
use crate::dependencies::{Dependencies, Stamper, Tracked};
use crate::error::{Error, Result};
use crate::run::Tier;
use crate::spectra::TestId;
use crate::store::{Key, KeyBuilder, Record};
use crate::subject::{Subject, Version};

pub(super) struct Stock<'a> {
    pub collector: &'a Collector<'a>,
    pub subject: &'a Subject,
    pub keys: TestKeys,
    pub stamper: Stamper<'a>,
    /// All of the plan but the `unconfined`.
    pub tests: Vec<TestId>,
    unconfined: Vec<TestId>,
    pub tier: Tier,
    /// Why that is slower than the engine which was asked for.
    reason: Option<String>,
    /// Set when the work must start again in a slower tier.
    stepping_down: OnceLock<(StepDown, Dependencies)>,
}

/// The finding that a subject needs a slower tier.
#[derive(Clone, Serialize, Deserialize)]
struct StepDown {
    tier: Tier,
    reason: String,
    /// It holds while the subject has the version that showed it, and the test if one did.
    version: Key,
    test: Option<Key>,
}

impl Record for StepDown {
    const KIND: &str = "tier";
}

/// Does `work` on `versions` of the subject, and again whenever it has to [step down](Stock::step_down).
pub(super) fn with_stock<T>(
    collector: &Collector<'_>,
    subject: &Subject,
    versions: &[&Version],
    mut work: impl FnMut(&Stock<'_>) -> Result<T>,
) -> Result<T> {
    check_hidden_files(collector, subject)?;
    let may_run = |test: &TestId| {
        collector.confinement.allows_scripts() || subject.tests[test.index()].script.is_none()
    };
    let (tests, unconfined) = (0..subject.tests.len()).map(TestId::new).partition(may_run);
    let mut stock = Stock {
        collector,
        subject,
        keys: TestKeys::new(subject),
        stamper: Stamper::new(collector.store, &subject.inputs),
        tests,
        unconfined,
        tier: collector.engine.into(),
        reason: None,
        stepping_down: OnceLock::new(),
    };
    let key =
        KeyBuilder::new("tier").add(version_key(collector, subject, &subject.golden)).finish();
    let mut findings = Vec::from_iter(stock.stamper.fresh(collector.load(key)?).map(|it| it.value));
    findings.retain(|finding: &StepDown| {
        let mut all =
            [&subject.golden].into_iter().chain(&subject.versions).chain(versions.iter().copied());
        all.any(|version| version_key(collector, subject, version) == finding.version)
            && finding
                .test
                .is_none_or(|test| stock.tests.iter().any(|&it| stock.keys.of(it) == test))
    });
    loop {
        findings.sort_by(|a, b| (a.tier, &a.reason).cmp(&(b.tier, &b.reason)));
        if let Some(slowest) = findings.last().filter(|it| it.tier > stock.tier) {
            (stock.tier, stock.reason) = (slowest.tier, Some(slowest.reason.clone()));
        }
        let outcome = work(&stock);
        let Some((finding, dependencies)) = stock.stepping_down.take() else {
            if let Some(reason) = stock.reason {
                let (subject, tier) = (subject.label(), stock.tier);
                collector.tell(Event::Notice(Notice::SteppedDown { subject, tier, reason }));
            }
            return outcome;
        };
        findings.push(stock.stamper.save(key, &subject.name, finding, &dependencies)?);
    }
}

impl Stock<'_> {
    /// The error that ends the work, so that it starts again in `tier`. The reason, which `version`
    /// and `test` have shown, holds for as long as `dependencies` do not change.
    pub fn step_down(
        &self,
        tier: Tier,
        reason: String,
        (version, test): (&Version, Option<TestId>),
        dependencies: Dependencies,
    ) -> Error {
        assert!(tier > self.tier, "otherwise the work would never end");
        let version = version_key(self.collector, self.subject, version);
        let finding = StepDown { tier, reason, version, test: test.map(|it| self.keys.of(it)) };
        self.stepping_down.get_or_init(|| (finding, dependencies));
        Error::Interrupted
    }

    /// That of a version's runs.
    pub fn key(&self, version: &Version) -> Key {
        let version = version_key(self.collector, self.subject, version);
        KeyBuilder::new("runs").add(version).add(self.tier.name()).finish()
    }

    /// Without the runs that have read something which has changed since.
    pub fn load(&self, version: &Version) -> Result<History<'_>> {
        let mut history = History::new(self.key(version), &self.keys);
        let records: Vec<Tracked<Runs>> = self.collector.load(history.key)?;
        let mut records = Vec::from_iter(self.stamper.fresh(records).map(|it| it.value));
        records.sort_by_key(|record| record.batch.finished);
        for record in records {
            let is_fresh = Vec::from_iter(record.stamps.iter().map(|it| self.stamper.is_fresh(it)));
            history.push(record, |stamp| is_fresh[stamp]);
        }
        Ok(history)
    }

    /// Fails if the golden version's run of a test could not start. It would pass on every version.
    pub fn check_starts(&self, golden: &History<'_>) -> Result<()> {
        let complaint = |&test: &TestId| Some((test, golden.facts(test)?.complaint.as_ref()?));
        let Some((test, complaint)) = self.tests.iter().find_map(complaint) else { return Ok(()) };
        let test = &self.subject.tests[test.index()];
        let cure = match test.script {
            Some(_) => {
                "correct the command or install what it calls. It finds the subject's programs and \
                 /usr/local/bin, /usr/bin and /bin; tests.env can set another PATH"
            }
            None => {
                "raise memory_limit_mb if the program needs more to start, and keep its shared \
                 libraries out of /tmp"
            }
        };
        Err(self.subject.cannot_run(test, complaint, cure))
    }

    /// `faulty` has a history for each of `versions`. The listener hears what is odd about the runs.
    pub fn collection(
        &self,
        golden: &History<'_>,
        versions: &[&Version],
        faulty: Vec<History<'_>>,
    ) -> Collection {
        let Subject { tests, golden: Version { name, .. }, .. } = self.subject;
        let flaky =
            Vec::from_iter(self.tests.iter().copied().filter(|&test| golden.is_flaky(test)));
        let named = versions.iter().map(|version| version.name.as_str()).zip(&faulty);
        let pool = Vec::from_iter(
            self.tests.iter().copied().filter(|it| flaky.binary_search(it).is_err()),
        );
        for notice in notice::of_runs(self.subject, &pool, golden, named) {
            self.collector.tell(Event::Notice(notice));
        }
        let faulty = faulty.into_par_iter().zip(versions);
        Collection {
            flaky,
            cannot_start: pool
                .into_iter()
                .filter(|&it| golden.facts(it).is_some_and(|it| it.complaint.is_some()))
                .collect(),
            unconfined: self.unconfined.clone(),
            golden: golden.assemble(name, tests.len()),
            other_golden: None,
            versions: faulty.map(|(runs, it)| runs.assemble(&it.name, tests.len())).collect(),
            checksum: super::checksum(self.subject, self.keys.whole(self.subject)),
            tier: self.tier,
        }
    }
}

/// A test that could not see its input would pass on every version, and nothing would tell why.
fn check_hidden_files(collector: &Collector<'_>, subject: &Subject) -> Result<()> {
    for (test, number) in subject.tests.iter().zip(1..) {
        let mut paths = test.args.iter().map(|argument| Path::new(OsStr::from_bytes(argument)));
        if let Some(file) = paths.find(|path| collector.confinement.hides(path) && path.is_file()) {
            let problem = format!(
                "test {number} names {}, but each test has a /tmp and a /dev/shm of its own",
                file.display()
            );
            let cure = "move the file into the subject's inputs";
            return Err(Error::in_file(&subject.origin, problem, cure));
        }
    }
    Ok(())
}
