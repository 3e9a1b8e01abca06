//! What the targets share: folders of our own fixtures, in which an input replaces one file.

mod cap;

use std::fs;
use std::path::{Path, PathBuf};

use faultlab::catalog;
use faultlab::gcov::{Counts, Model, Notes};
use tempfile::TempDir;

/// A scratch folder that lasts as long as the fuzzer.
pub struct Rig(TempDir);

impl Rig {
    pub fn holding(files: &[(&str, &str)]) -> Self {
        let rig = Self(TempDir::new().unwrap());
        for (name, text) in files {
            rig.write(name, text.as_bytes());
        }
        rig
    }

    /// A copy of a folder in `tests/fixtures`.
    pub fn copy_of(fixture: &str) -> Self {
        let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures").join(fixture);
        let rig = Self::holding(&[]);
        for entry in walkdir::WalkDir::new(&top).follow_links(true).into_iter().flatten() {
            if let Ok(bytes) = fs::read(entry.path()) {
                rig.write(entry.path().strip_prefix(&top).unwrap(), &bytes);
            }
        }
        rig
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Calls `read` while the file `name` holds `input`.
    pub fn with(&self, name: &str, input: &[u8], read: impl FnOnce(&Self)) {
        let before = fs::read(self.path(name)).unwrap();
        self.write(name, input);
        read(self);
        self.write(name, &before);
    }

    /// Reads it as a subject, with what SIR ships beside one.
    pub fn open(&self) {
        for subject in catalog::open(self.0.path(), &Default::default()).unwrap_or_default() {
            let _ = subject.fault_matrix();
        }
    }
}

/// Solves a unit's flow graphs for the counts in `gcda`, or else for some of our own.
pub fn solve(gcno: &[u8], gcda: &[u8]) -> faultlab::Result<()> {
    let model = Model::new(&[Notes::parse(Path::new("a.gcno"), gcno)?])?;
    let counters = Counts::parse(Path::new("a.gcda"), gcda).and_then(|it| model.flatten(&[it]));
    let counters = counters.unwrap_or_else(|_| (0..model.counters() as i64).collect());
    model.solver().cover(&counters, &mut Default::default());
    Ok(())
}
