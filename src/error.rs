//! What can go wrong, said so that the user can put it right.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// A result whose failure is an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of faultlab or of its input. A subject's crash is a result, never an error.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The system refused an operation on a file.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// A verb, such as "read".
        action: &'static str,
        /// What it was done to.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },
    /// A file does not hold what it should.
    #[error("{}{}: {problem}\n  cure: {cure}", path.display(), line.map(|n| format!(":{n}")).unwrap_or_default())]
    Input {
        /// The file.
        path: PathBuf,
        /// The line, from 1, where the file has lines.
        line: Option<usize>,
        /// What is wrong.
        problem: String,
        /// What to do about it.
        cure: String,
    },
    /// A version does not build.
    #[error("{}: {problem}\n  cure: {cure}", subject.display())]
    Build {
        /// Where the subject was read from.
        subject: PathBuf,
        /// What is wrong, in the tools' words.
        problem: String,
        /// What to do about it.
        cure: String,
    },
    /// A test's command or program cannot start, so the test can have no verdict.
    #[error("{}: test {test} cannot run: {problem}\n  cure: {cure}", subject.display())]
    CannotRun {
        /// Where the subject was read from.
        subject: PathBuf,
        /// Its number in the plan, from 1.
        test: usize,
        /// What is wrong.
        problem: String,
        /// What to do about it.
        cure: String,
    },
    /// faultlab's own processes or the machine have failed. This says nothing about the subject.
    #[error(
        "{problem}\n  cure: if memory or processes ran out, lower --jobs; the same command resumes"
    )]
    Harness {
        /// What has failed.
        problem: String,
    },
    /// A request cannot be met, and no one file is to blame.
    #[error("{problem}\n  cure: {cure}")]
    Unmet {
        /// What is wrong.
        problem: String,
        /// What to do about it.
        cure: String,
    },
    /// The caller asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// A fault in a file as a whole.
    pub fn in_file(
        path: impl Into<PathBuf>,
        problem: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        Self::Input { path: path.into(), line: None, problem: problem.into(), cure: cure.into() }
    }

    /// A fault on one line of a file.
    pub fn at_line(
        path: impl Into<PathBuf>,
        line: usize,
        problem: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        Self::Input {
            path: path.into(),
            line: Some(line),
            problem: problem.into(),
            cure: cure.into(),
        }
    }

    /// A request that cannot be met.
    pub fn unmet(problem: impl Into<String>, cure: impl Into<String>) -> Self {
        Self::Unmet { problem: problem.into(), cure: cure.into() }
    }

    pub(crate) fn harness(failure: impl Display, cause: impl Display) -> Self {
        Self::Harness { problem: format!("{failure}: {cause}") }
    }

    /// Whether one subject or one of its files is to blame, so that work on others can go on.
    pub fn is_subjects(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Build { .. } | Self::CannotRun { .. })
    }
}

/// Names the action and the file of a failed system call.
pub trait IoContext<T> {
    /// Turns the failure into "cannot `action` `path`".
    fn cannot(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn cannot(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io {
            action,
            path: path.as_ref().to_owned(),
            cause: cause.into(),
        })
    }
}
