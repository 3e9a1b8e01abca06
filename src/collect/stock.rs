//! The tests of a subject that may run here, and their runs in the store.

use rayon::prelude::*;

use super::history::History;
use super::keys::{TestKeys, outside_files, version_key};
use super::{Collection, Collector};
use crate::error::{Error, Result};
use crate::spectra::TestId;
use crate::subject::{Subject, Version};

pub(super) struct Stock<'a> {
    pub collector: &'a Collector<'a>,
    pub subject: &'a Subject,
    pub keys: TestKeys,
    /// All of the plan but the `unconfined`.
    pub tests: Vec<TestId>,
    unconfined: Vec<TestId>,
}

impl<'a> Stock<'a> {
    pub fn new(collector: &'a Collector<'a>, subject: &'a Subject) -> Result<Self> {
        check_outside_files(collector, subject)?;
        let may_run = |test: &TestId| {
            collector.confinement.allows_scripts() || subject.tests[test.index()].script.is_none()
        };
        let (tests, unconfined) = (0..subject.tests.len()).map(TestId::new).partition(may_run);
        Ok(Self { collector, subject, keys: TestKeys::new(subject), tests, unconfined })
    }

    pub fn load(&self, version: &Version) -> Result<History<'_>> {
        let key = version_key(self.collector, self.subject, version);
        let shelf = self.collector.store.load(key)?;
        self.collector.tell_of_damage(shelf.damaged);
        Ok(History::new(key, &self.keys, shelf.batches))
    }

    /// `faulty` has a history for each of `versions`.
    pub fn collection(
        &self,
        golden: &History<'_>,
        versions: &[&Version],
        faulty: Vec<History<'_>>,
    ) -> Collection {
        let Subject { tests, golden: Version { name, .. }, .. } = self.subject;
        let faulty = faulty.into_par_iter().zip(versions);
        Collection {
            flaky: self.tests.iter().copied().filter(|&test| golden.is_flaky(test)).collect(),
            unconfined: self.unconfined.clone(),
            golden: golden.assemble(name, tests.len()),
            other_golden: None,
            versions: faulty.map(|(runs, it)| runs.assemble(&it.name, tests.len())).collect(),
            checksum: super::checksum(self.subject, self.keys.whole),
        }
    }
}

/// A test that could not see its input would pass on every version, and nothing would tell why.
pub(super) fn check_outside_files(collector: &Collector<'_>, subject: &Subject) -> Result<()> {
    for (test, number) in subject.tests.iter().zip(1..) {
        if let Some((file, _)) =
            outside_files(test).find(|(file, _)| collector.confinement.hides(file))
        {
            let problem = format!(
                "test {number} names {}, but each test has a /tmp of its own",
                file.display()
            );
            return Err(Error::in_file(
                &subject.origin,
                problem,
                "move the file into the subject's inputs",
            ));
        }
    }
    Ok(())
}
