//! Getting a subject's runs: from the store where it has them, otherwise by making them.

mod agreement;
mod attempt;
mod check;
mod collection;
mod combine;
mod counts;
mod cover;
mod decisions;
mod history;
mod job;
mod keys;
mod notice;
mod overlap;
mod record;
mod repeats;
mod rerun;
mod shard;
mod stock;
mod undefined;
mod workshop;

use std::sync::atomic::{AtomicBool, Ordering};

pub use agreement::{Agreement, VersionAgreement};
pub use attempt::{Attempt, Brakes};
pub use collection::{Collection, VersionRuns};
pub use combine::Mixture;
pub use counts::ExecutionCounts;
pub use notice::{Notice, ranges};
pub use overlap::overlapped;
pub use shard::Shard;
pub(crate) use workshop::{share_out, with_workshop};

use crate::build::{self, Toolchain};
use crate::error::{Error, Result};
use crate::run::{Confinement, Engine, Tier, Transcript};
use crate::spectra::{Decisions, TestId};
use crate::store::{Key, KeyBuilder, Record, Store};
use crate::subject::{Subject, Test, Version};

/// Collects on the current rayon pool.
#[derive(Clone, Copy)]
pub struct Collector<'a> {
    /// Builds the versions.
    pub toolchain: &'a Toolchain,
    /// Keeps the runs.
    pub store: &'a Store,
    /// Makes them.
    pub engine: Engine,
    /// Whether the fast engine forks for every test, instead of putting a snapshot back.
    pub forks: bool,
    /// Keeps tests from harming anything.
    pub confinement: Confinement,
    /// Once set, work ends with [`Error::Interrupted`]. Finished versions stay in the store.
    pub stop: &'a AtomicBool,
    /// Hears of progress, from any thread.
    pub listener: &'a (dyn Fn(Event) + Sync),
}

/// A step of a collection.
#[derive(Debug)]
pub enum Event {
    /// So many of the [`planned_runs`] need not be made.
    Stored(usize),
    /// So many more runs have been made.
    Ran(usize),
    /// Something that the user should know.
    Notice(Notice),
}

/// The runs that an empty store needs: one of each test on each faulty version, and two on the golden one.
pub fn planned_runs(subject: &Subject, versions: &[&Version]) -> usize {
    subject.tests.len() * (versions.len() + other_golden(subject, versions).iter().len() + 2)
}

/// The runs that an empty store needs for [`Collector::decisions`].
pub fn planned_decision_runs(subject: &Subject) -> usize {
    planned_runs(subject, &[]) + subject.tests.len()
}

/// It is run along with the whole of a subject.
fn other_golden<'a>(subject: &'a Subject, versions: &[&Version]) -> Option<&'a Version> {
    let is_whole = versions
        .iter()
        .map(|version| &version.name)
        .eq(subject.versions.iter().map(|version| &version.name));
    subject.other_golden.as_ref().filter(|_| is_whole)
}

impl Collector<'_> {
    /// Every test's run on the golden version and on the faulty `versions`.
    pub fn collect(&self, subject: &Subject, versions: &[&Version]) -> Result<Collection> {
        job::collect(self, subject, versions, false).map_err(|error| self.blame(error))
    }

    /// Every test's run on the golden version, for a plan in which some may not be able to start.
    pub(crate) fn try_out(&self, subject: &Subject) -> Result<Collection> {
        job::collect(self, subject, &[], true).map_err(|error| self.blame(error))
    }

    /// Every test's run on the golden version, and then runs on `version` until `brakes` end them.
    /// `order` sees the former, and lists the tests for the latter.
    pub fn attempt(
        &self,
        subject: &Subject,
        version: &Version,
        order: impl Fn(&Collection) -> Result<Vec<TestId>>,
        brakes: Brakes,
    ) -> Result<Attempt> {
        attempt::attempt(self, subject, version, order, brakes).map_err(|error| self.blame(error))
    }

    /// How every test evaluates the golden version's decisions. Each is run on an instrumented
    /// build, and its outputs are checked against those of the plain one.
    pub fn decisions(&self, subject: &Subject) -> Result<Decisions> {
        decisions::collect(self, subject).map_err(|error| self.blame(error))
    }

    /// Runs `test` afresh on the golden version and then on `version`. Nothing is stored.
    pub fn rerun(
        &self,
        subject: &Subject,
        version: &Version,
        test: &Test,
    ) -> Result<[Transcript; 2]> {
        rerun::rerun(self, subject, version, test).map_err(|error| self.blame(error))
    }

    /// Covers the golden version's build, the plan, the inputs, and the tier that runs them.
    pub(crate) fn golden_key(&self, subject: &Subject, tier: Tier) -> Key {
        let (version, tests) =
            (keys::version_key(self, subject, &subject.golden), keys::TestKeys::new(subject));
        KeyBuilder::new("golden").add(version).add(tests.whole(subject)).add(tier.name()).finish()
    }

    /// The records under `key`. The listener hears of any that are damaged.
    pub(crate) fn load<T: Record>(&self, key: Key) -> Result<Vec<T>> {
        let shelf = self.store.load_as(key)?;
        shelf
            .damaged
            .into_iter()
            .for_each(|path| self.tell(Event::Notice(Notice::DamagedFile(path))));
        Ok(shelf.batches)
    }

    /// Ctrl-C also reaches the compiler, whose death is then no fault of the subject's.
    pub(crate) fn blame(&self, error: Error) -> Error {
        if self.stop.load(Ordering::Relaxed) { Error::Interrupted } else { error }
    }

    pub(crate) fn tell(&self, event: Event) {
        (self.listener)(event);
    }
}

fn checksum(subject: &Subject, tests: Key) -> Key {
    let mut key = KeyBuilder::new("subject");
    for version in [&subject.golden].into_iter().chain(&subject.versions) {
        key.add(build::source_key(version));
    }
    key.add(tests).finish()
}
