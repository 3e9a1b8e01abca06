//! The keys under which runs are stored: each covers all that is known to decide a run before it
//! is made. The files that it then reads are its [dependencies](crate::dependencies).

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;

use super::Collector;
use crate::build;
use crate::spectra::TestId;
use crate::store::{Key, KeyBuilder};
use crate::subject::{Stdin, Subject, Version};

/// Covers a version's build and the way in which its tests are run and compared, but for the tier.
pub(super) fn version_key(collector: &Collector<'_>, subject: &Subject, version: &Version) -> Key {
    let Subject { programs, workdir, env, compare, limits, .. } = subject;
    let mut key = KeyBuilder::new("version");
    key.add(build::key(collector.toolchain, version))
        .add([u8::from(collector.forks)])
        .add(collector.confinement.key());
    key.add_all(programs).add(workdir.as_os_str().as_bytes());
    // A version with the golden sources must not count as a second golden run.
    key.add([u8::from(version.name == subject.golden.name)]);
    key.add_all(env.iter().flat_map(|(name, value)| [name, value]));
    key.add([compare.stdout, compare.stderr, compare.merged, compare.exit_code].map(u8::from));
    key.add_all(compare.files.iter().map(|file| file.as_os_str().as_bytes()));
    key.add_all(
        [limits.timeout.as_millis() as u64, limits.output_bytes, limits.memory_bytes]
            .map(u64::to_le_bytes),
    );
    key.add([u8::from(limits.has_network)]).finish()
}

/// For each test, one that covers its line of the plan and its standard input.
pub(super) struct TestKeys(Vec<Key>);

impl TestKeys {
    pub fn new(subject: &Subject) -> Self {
        // Many tests may read one large file.
        let mut digests = HashMap::new();
        let tests = subject.tests.iter().map(|test| {
            let mut key = KeyBuilder::new("test");
            key.add(test.program.to_le_bytes()).add_all(&test.args).add_all(&test.script);
            key.add_all(test.files.iter().map(|file| file.as_os_str().as_bytes()));
            let digest = |path| KeyBuilder::new("file").add_all(subject.inputs.file(path)).finish();
            match &test.stdin {
                Stdin::Text(text) => key.add(text),
                Stdin::File(path) => key
                    .add(path.as_os_str().as_bytes())
                    .add(digests.entry(path).or_insert_with(|| digest(path))),
            };
            // A compared file that the test leaves alone is the input of that name.
            for file in subject.compare.files.iter().chain(&test.files) {
                let input = subject.inputs.resolve(&subject.workdir.join(file));
                key.add_all(input.and_then(|path| subject.inputs.file(&path)));
            }
            key.finish()
        });
        Self(tests.collect())
    }

    pub fn of(&self, test: TestId) -> Key {
        self.0[test.index()]
    }

    /// Covers the plan and all inputs.
    pub fn whole(&self, subject: &Subject) -> Key {
        let inputs =
            build::entries_key(subject.inputs.entries().map(|(path, it)| (path, Some(it))));
        KeyBuilder::new("plan").add_all(&self.0).add(inputs).finish()
    }
}
