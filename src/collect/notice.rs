//! What a collection has to tell the user beside its result.

use std::fmt;
use std::path::PathBuf;

use crate::spectra::TestId;

/// Something odd that does not stop a collection.
#[derive(Debug)]
pub enum Notice {
    /// A store file failed its checksum.
    DamagedFile(PathBuf),
    /// The fast engine cannot read the compiler's files, and the gcov engine makes the runs.
    GcovEngine {
        /// The subject's name.
        subject: String,
        /// What is wrong with the files.
        reason: String,
    },
    /// No golden run leaves a file that is compared, so its name may be wrong.
    NeverLeft {
        /// The subject's label.
        subject: String,
        /// The file.
        file: PathBuf,
    },
    /// Some shell commands cover nothing on the golden version, so they may not run it at all.
    Idle {
        /// The subject's label.
        subject: String,
        /// The names by which a command finds the programs.
        programs: Vec<String>,
        /// The tests.
        tests: Vec<TestId>,
    },
    /// The engines differed on a test, which has undefined behaviour or varies from run to run.
    Undefined {
        /// The subject's and the version's name.
        version: String,
        /// The test.
        test: TestId,
    },
    /// Instrumenting for MC/DC changed what some tests do. Their rows are not exact.
    Changed {
        /// The subject's label.
        subject: String,
        /// The tests.
        tests: Vec<TestId>,
    },
    /// Some tests wrote over their own MC/DC data. Their rows are missing.
    Lost {
        /// The subject's label.
        subject: String,
        /// The tests.
        tests: Vec<TestId>,
    },
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DamagedFile(path) => {
                write!(f, "{} is damaged; its runs are made again", path.display())
            }
            Self::GcovEngine { subject, reason } => {
                write!(
                    f,
                    "{subject}: using the slower gcov engine, as only gcov can read this compiler's files: {reason}"
                )
            }
            Self::NeverLeft { subject, file } => write!(
                f,
                "{subject}: no golden run leaves `{}`; compare.files takes exact names, not patterns",
                file.display()
            ),
            Self::Idle { subject, programs, tests } => write!(
                f,
                "{subject}: these shell tests cover nothing, so check that they call `{}`: {}",
                programs.join("` or `"),
                ranges(tests)
            ),
            Self::Undefined { version, test } => {
                write!(
                    f,
                    "{version}: the engines differ on test {test}, which has undefined behaviour or varies from run to run"
                )
            }
            Self::Changed { subject, tests } => write!(
                f,
                "{subject}: instrumenting for MC/DC changes the outputs, as undefined behaviour may, of tests: {}",
                ranges(tests)
            ),
            Self::Lost { subject, tests } => {
                write!(f, "{subject}: no usable MC/DC data is left by tests: {}", ranges(tests))
            }
        }
    }
}

/// Test numbers in short: `3-5 9`.
pub fn ranges(tests: &[TestId]) -> String {
    let runs = tests.chunk_by(|a, b| a.index() + 1 == b.index()).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.collect::<Vec<_>>().join(" ")
}
