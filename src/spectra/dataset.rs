//! Everything that the analysis knows about one subject.

use super::{
    BitMatrix, Decisions, Element, Location, Part, PerLevel, Quality, Spectra, TestId, Verdict,
};

/// Subjects whose results are averaged together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Group {
    /// SIR objects in the Siemens layout.
    Siemens,
    /// SIR objects in the UNIX layout.
    Unix,
    /// The subjects that come with faultlab. They are not SIR's.
    Bundled,
    /// Users' subjects.
    Own,
}

impl Group {
    /// The name in results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Siemens => "siemens",
            Self::Unix => "unix",
            Self::Bundled => "bundled",
            Self::Own => "own",
        }
    }
}

/// A golden version, its faulty versions, and what a pool of tests did on each.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The subject's name.
    pub name: String,
    /// Its release, where an object has several.
    pub release: Option<String>,
    /// Where its results count.
    pub group: Group,
    /// The plan's tests in order, less those left out, such as flaky ones. Rows and verdicts of
    /// the others are there but mean nothing.
    pub pool: Vec<TestId>,
    /// The golden version's coverage, from which orderings and suites are made.
    pub golden: PerLevel<Spectra>,
    /// The golden version's MC/DC data, where it has been collected.
    pub decisions: Option<Decisions>,
    /// The faulty versions.
    pub versions: Vec<FaultyVersion>,
}

impl Dataset {
    /// A subject of the group [`Group::Own`] whose pool is every row of `golden`. That one matrix
    /// stands for the coverage at all levels.
    ///
    /// # Panics
    ///
    /// If a version has another number of tests.
    pub fn new(name: &str, golden: Spectra, versions: Vec<FaultyVersion>) -> Self {
        let tests = golden.matrix.rows();
        assert!(versions.iter().all(|it| it.verdicts.len() == tests), "versions share their tests");
        Self {
            name: name.into(),
            release: None,
            group: Group::Own,
            pool: (0..tests).map(TestId::new).collect(),
            golden: PerLevel::from_fn(|_| golden.clone()),
            decisions: None,
            versions,
        }
    }
}

impl Spectra {
    /// Exact coverage whose columns are the lines of `file`, from its first.
    pub fn of_lines(file: &str, matrix: BitMatrix) -> Self {
        let line =
            |line| Element { location: Location { file: file.into(), line }, part: Part::Line };
        Self {
            elements: (1..=matrix.columns() as u32).map(line).collect(),
            quality: vec![Quality::Exact; matrix.rows()],
            matrix,
        }
    }
}

/// One faulty version's runs.
#[derive(Clone, Debug, Hash)]
pub struct FaultyVersion {
    /// Such as `v7`.
    pub name: String,
    /// For each test of the plan.
    pub verdicts: Vec<Verdict>,
    /// For each test of the plan: whether a signal or a limit ended the run.
    pub killed: Vec<bool>,
    /// This version's own statement coverage, unless [`at_level`](crate::localize::at_level) has
    /// put its branches or functions here.
    pub statements: Spectra,
    /// The columns of `statements` that count as finding the fault; empty when none is known.
    pub faulty_lines: Vec<usize>,
    /// The lines, neither blank nor comment, of the files that hold executable lines.
    pub source_lines: usize,
}

impl FaultyVersion {
    /// A version on which the rows for which `fails` holds fail, and no run is killed. Each column
    /// counts as a source line.
    ///
    /// # Panics
    ///
    /// If one of `faulty_lines` is no column of `statements`.
    pub fn new(
        name: &str,
        statements: Spectra,
        mut fails: impl FnMut(usize) -> bool,
        faulty_lines: &[usize],
    ) -> Self {
        let (tests, columns) = (statements.matrix.rows(), statements.matrix.columns());
        assert!(faulty_lines.iter().all(|&line| line < columns), "faulty lines are columns");
        let verdict = |test| if fails(test) { Verdict::Fail } else { Verdict::Pass };
        Self {
            name: name.into(),
            verdicts: (0..tests).map(verdict).collect(),
            killed: vec![false; tests],
            statements,
            faulty_lines: faulty_lines.to_vec(),
            source_lines: columns,
        }
    }
}

/// Several faults of one release, and the runs of the version with each subset of them.
#[derive(Clone, Debug, Hash)]
pub struct Combination {
    /// The names of the single-fault versions.
    pub faults: Vec<String>,
    /// For each of [`FaultSet::subsets`]. The last has all the faults.
    pub stages: Vec<Stage>,
}

/// A combination with none or some of its faults fixed.
#[derive(Clone, Debug, Hash)]
pub struct Stage {
    /// Its runs. Its faulty lines are those of all its faults.
    pub version: FaultyVersion,
    /// For each fault of the combination, its columns in `version`; none for a fixed one.
    pub lines: Vec<Vec<usize>>,
}

/// Some of a combination's faults, by their places in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FaultSet(usize);

impl FaultSet {
    /// All of so many faults.
    pub fn all(faults: usize) -> Self {
        Self((1 << faults) - 1)
    }

    /// The sets of so many faults that are not empty.
    pub fn subsets(faults: usize) -> impl Iterator<Item = Self> {
        (1..=Self::all(faults).0).map(Self)
    }

    /// Its place among [`Self::subsets`].
    pub fn index(self) -> usize {
        self.0 - 1
    }

    /// Its faults, in order.
    pub fn faults(self) -> impl Iterator<Item = usize> {
        let end = (usize::BITS - self.0.leading_zeros()) as usize;
        (0..end).filter(move |fault| self.0 >> fault & 1 == 1)
    }

    /// The others, if there are any.
    pub fn without(self, fault: usize) -> Option<Self> {
        Some(Self(self.0 & !(1 << fault))).filter(|rest| rest.0 != 0)
    }
}

/// Why some faults make no [`Combination`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// The compiler rejects them, or some of them, together.
    DoesNotBuild,
    /// Beside the others, or some of them, one has no faulty line.
    HiddenFault,
}
