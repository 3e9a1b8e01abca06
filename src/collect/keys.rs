//! The keys under which runs are stored: each covers all that can change its result.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Collector;
use crate::build;
use crate::spectra::TestId;
use crate::store::{Key, KeyBuilder};
use crate::subject::sources::simplified;
use crate::subject::{Entry, Stdin, Subject, Test, Version};

/// Covers a version's build and the way in which its tests are run and compared.
pub(super) fn version_key(collector: &Collector<'_>, subject: &Subject, version: &Version) -> Key {
    let Subject { programs, workdir, env, compare, limits, .. } = subject;
    let mut key = KeyBuilder::new("version");
    key.add(build::key(collector.toolchain, version))
        .add(collector.engine.name())
        .add([u8::from(collector.forks)])
        .add(collector.confinement.key());
    key.add_all(build::outside_key(collector.toolchain, collector.store, subject));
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
    key.finish()
}

/// Each test has two keys, so that editing an input reruns only the tests that may have read it.
pub(super) struct TestKeys {
    tests: Vec<TestKey>,
    /// The inputs that some test names. Every key covers the others.
    named: BTreeSet<PathBuf>,
    /// Covers the plan and all inputs.
    pub whole: Key,
}

struct TestKey {
    names: Vec<PathBuf>,
    /// For a run that opened no file of another test's.
    narrow: Key,
    /// Covers every input.
    wide: Key,
}

impl TestKeys {
    pub fn new(subject: &Subject) -> Self {
        let names: Vec<_> = subject.tests.iter().map(|test| named_inputs(subject, test)).collect();
        let named: BTreeSet<PathBuf> = names.iter().flatten().cloned().collect();
        let (mut shared, mut rest) = (KeyBuilder::new("inputs"), KeyBuilder::new("named inputs"));
        for (path, entry) in subject.inputs.entries() {
            shared.add(path.as_os_str().as_bytes());
            match entry {
                Entry::Folder => shared.add("folder"),
                Entry::Link(target) => shared.add("link").add(target.as_os_str().as_bytes()),
                Entry::File { bytes, executable } => {
                    shared.add([u8::from(*executable), u8::from(named.contains(path))]);
                    if named.contains(path) { rest.add(bytes) } else { shared.add(bytes) }
                }
            };
        }
        let (shared, rest) = (shared.finish(), rest.finish());

        // Many tests may name one large file.
        let digest =
            |path: &PathBuf| KeyBuilder::new("file").add_all(subject.inputs.file(path)).finish();
        let digests: std::collections::BTreeMap<_, _> =
            named.iter().map(|path| (path, digest(path))).collect();
        let tests = subject.tests.iter().zip(names).map(|(test, names)| {
            let mut key = KeyBuilder::new("test");
            key.add(shared).add(test.program.to_le_bytes());
            key.add_all(&test.args).add_all(names.iter().map(|name| digests[name]));
            key.add_all(&test.script)
                .add_all(test.files.iter().map(|file| file.as_os_str().as_bytes()));
            key.add_all(
                outside_files(test)
                    .map(|(_, file)| format!("{} {:?}", file.len(), file.modified().ok())),
            );
            if let Stdin::Text(text) = &test.stdin {
                key.add(text);
            }
            TestKey { names, narrow: key.finish(), wide: key.add(rest).finish() }
        });
        let tests: Vec<_> = tests.collect();
        let whole = KeyBuilder::new("plan").add_all(tests.iter().map(|test| test.wide)).finish();
        Self { tests, named, whole }
    }

    /// The keys under which a run of `test` may be stored.
    pub fn candidates(&self, test: TestId) -> [Key; 2] {
        let keys = &self.tests[test.index()];
        [keys.narrow, keys.wide]
    }

    /// The key for a run of `test` that opened these inputs.
    pub fn for_run(&self, test: TestId, opened: Option<&[PathBuf]>) -> Key {
        let keys = &self.tests[test.index()];
        let is_covered = |path: &PathBuf| keys.names.contains(path) || !self.named.contains(path);
        if opened.is_some_and(|opened| opened.iter().all(is_covered)) {
            keys.narrow
        } else {
            keys.wide
        }
    }
}

/// The files of this machine that a test's arguments name by absolute paths.
pub(super) fn outside_files(test: &Test) -> impl Iterator<Item = (&Path, Metadata)> {
    let paths = test
        .args
        .iter()
        .map(|argument| Path::new(OsStr::from_bytes(argument)))
        .filter(|path| path.is_absolute());
    paths.filter_map(|path| Some((path, path.metadata().ok().filter(Metadata::is_file)?)))
}

/// The input files that are a test's standard input or one of its arguments.
fn named_inputs(subject: &Subject, test: &Test) -> Vec<PathBuf> {
    let arguments = test
        .args
        .iter()
        .filter_map(|argument| simplified(&subject.workdir.join(OsStr::from_bytes(argument))));
    let stdin = match &test.stdin {
        Stdin::File(path) => Some(path.clone()),
        Stdin::Text(_) => None,
    };
    arguments.chain(stdin).filter(|path| subject.inputs.file(path).is_some()).collect()
}
