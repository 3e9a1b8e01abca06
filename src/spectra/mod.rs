//! What each test covered and whether it passed: all that the analysis reads.

mod bits;
mod dataset;
mod decisions;
#[cfg(test)]
pub(crate) mod expressions;
mod independence;
mod observation;
mod summary;
#[cfg(test)]
pub(crate) mod synthetic;

use std::fmt;

pub(crate) use bits::is_blank;
pub use bits::{BitMatrix, has_bit, ones, set_bit};
pub use dataset::{Combination, Conflict, Dataset, FaultSet, FaultyVersion, Group, Stage};
pub use decisions::{Decision, Decisions, Evaluation, Event, SkippedDecision};
pub(crate) use independence::Pair;
pub use observation::{Ending, Observation};
use serde::{Deserialize, Serialize};
pub use summary::{Oddity, Summary};

use crate::named::named_enum;

/// A test's place in its plan. It indexes from 0 and prints from 1, as SIR's `tN` does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId(u32);

impl TestId {
    /// The test at `index`, counted from 0.
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    /// Its row in a matrix.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The number that users see.
    pub fn number(self) -> usize {
        self.index() + 1
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number().fmt(f)
    }
}

/// Whether a version behaved as the golden one did on a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// It did.
    Pass,
    /// It did not: the test detects the fault.
    Fail,
}

impl Verdict {
    /// `pass` or `fail`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
        }
    }
}

named_enum! {
    /// The kind of program element whose coverage is recorded.
    pub enum Level as "level" {
        /// gcov's executable lines.
        Statement = "statement",
        /// gcov's branch arcs.
        Branch = "branch",
        /// Functions.
        Function = "function",
    }
}

/// One value for each [`Level`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PerLevel<T>([T; 3]);

impl<T> PerLevel<T> {
    /// Makes each level's value, in the order of [`Level::ALL`].
    pub fn from_fn(value: impl FnMut(Level) -> T) -> Self {
        Self(Level::ALL.map(value))
    }
}

impl<T> std::ops::Index<Level> for PerLevel<T> {
    type Output = T;

    fn index(&self, level: Level) -> &T {
        &self.0[level as usize]
    }
}

impl<T> std::ops::IndexMut<Level> for PerLevel<T> {
    fn index_mut(&mut self, level: Level) -> &mut T {
        &mut self.0[level as usize]
    }
}

/// A line of a version's source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    /// Relative to the version's source folder.
    pub file: String,
    /// From 1; or 0 in spectra made elsewhere, for an element that has only a name.
    pub line: u32,
}

impl Location {
    /// The line, unless the element has only a name.
    pub fn known_line(&self) -> Option<u32> {
        Some(self.line).filter(|&line| line > 0)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.known_line().map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// Something that a test can cover. The elements of a level are kept sorted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Element {
    /// Where gcov shows it.
    pub location: Location,
    /// What tells it from others on that line.
    pub part: Part,
}

/// Which of a line's elements is meant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Part {
    /// The line itself.
    Line,
    /// The line's n-th branch, from 0. Unlike gcov's numbers, these do not count calls.
    Branch(u32),
    /// The function of this name, which starts on the line.
    Function(String),
}

impl fmt::Display for Part {
    /// Nothing for a line, `branch 2`, or the function's name.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line => Ok(()),
            Self::Branch(index) => write!(f, "branch {index}"),
            Self::Function(name) => f.write_str(name),
        }
    }
}

/// How far one run's coverage can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Quality {
    /// The elements shown are the ones that ran.
    Exact,
    /// The run was cut short, and the interrupted function's elements may be wrong.
    Recovered,
    /// Nothing is known. The row is empty, which does not mean that nothing ran.
    Missing,
}

impl Quality {
    /// The name that users see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Recovered => "recovered",
            Self::Missing => "missing",
        }
    }
}

/// What each test of a plan covered in one version, at one level.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spectra {
    /// The matrix's columns, run or not.
    pub elements: Vec<Element>,
    /// A row for each test of the plan.
    pub matrix: BitMatrix,
    /// For each row.
    pub quality: Vec<Quality>,
}

impl Spectra {
    /// The elements that `test` covered, as bits.
    pub fn row(&self, test: TestId) -> &[u64] {
        self.matrix.row(test.index())
    }
}
