//! One version's coverage at one level, with all that the exchange formats say about it.

use std::collections::BTreeMap;

use crate::csource;
use crate::error::{Error, Result};
use crate::spectra::{
    BitMatrix, Dataset, Element, FaultyVersion, Group, Level, PerLevel, Quality, Spectra, TestId,
    Verdict,
};
use crate::store::{Key, KeyBuilder};

/// The name of the one version that most spectra hold.
const ONLY_VERSION: &str = "v1";

/// What some tests covered, and what else is known of them. An element whose name has no line has
/// that name as its file, and line 0.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// The subject's name.
    pub name: String,
    /// The kind of its elements.
    pub level: Level,
    /// A row for each test.
    pub spectra: Spectra,
    /// Each test's name; none where the format has no names.
    pub tests: Vec<String>,
    /// The tests' verdicts: none, one set, or a set for each version of a fault matrix.
    pub outcomes: Vec<Outcomes>,
    /// The function around each element, such as `main()`; empty where it is not known.
    pub scopes: Vec<String>,
    /// The faulty elements, in order.
    pub marks: Vec<Mark>,
    /// For each test, how often it ran each element that it covers, in the elements' order.
    pub counts: Option<Vec<Vec<u64>>>,
    /// The text of the source files, where it is known.
    pub sources: BTreeMap<String, Vec<u8>>,
    /// Reasons to doubt what was read.
    pub warnings: Vec<String>,
}

/// How every test fared on one version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcomes {
    /// The version's name.
    pub version: String,
    /// For each test.
    pub verdicts: Vec<Verdict>,
}

impl Outcomes {
    pub(super) fn only(verdicts: Vec<Verdict>) -> Vec<Self> {
        vec![Self { version: ONLY_VERSION.into(), verdicts }]
    }

    /// The tests that fail.
    pub fn failing(&self) -> Vec<TestId> {
        let tests = (0..self.verdicts.len()).map(TestId::new);
        tests.filter(|test| self.verdicts[test.index()] == Verdict::Fail).collect()
    }
}

/// An element that belongs to a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    /// The element.
    pub column: usize,
    /// The fault's number, which its other elements share.
    pub fault: u32,
}

impl Matrix {
    /// Coverage of which nothing else is known yet.
    pub fn new(level: Level, elements: Vec<Element>, matrix: BitMatrix) -> Self {
        Self {
            name: String::new(),
            level,
            tests: Vec::new(),
            outcomes: Vec::new(),
            scopes: vec![String::new(); elements.len()],
            marks: Vec::new(),
            counts: None,
            sources: BTreeMap::new(),
            warnings: Vec::new(),
            spectra: Spectra { elements, quality: vec![Quality::Exact; matrix.rows()], matrix },
        }
    }

    /// Whether any element has a line.
    pub fn has_lines(&self) -> bool {
        self.spectra.elements.iter().any(|element| element.location.line > 0)
    }

    /// Every test.
    pub fn pool(&self) -> Vec<TestId> {
        (0..self.spectra.matrix.rows()).map(TestId::new).collect()
    }

    /// The columns that have a mark, in order.
    pub fn faulty_columns(&self) -> Vec<usize> {
        self.marks.chunk_by(|a, b| a.column == b.column).map(|marks| marks[0].column).collect()
    }

    /// Covers the elements, cells, verdicts and marks, whichever format they came in.
    pub fn checksum(&self) -> Key {
        let Spectra { elements, matrix, .. } = &self.spectra;
        let mut key = KeyBuilder::new("matrix");
        key.add_all(elements.iter().map(|it| format!("{} {}", it.location, it.part)));
        let bytes = |row| Vec::from_iter(matrix.row(row).iter().flat_map(|it| it.to_le_bytes()));
        key.add_all((0..matrix.rows()).map(bytes));
        key.add_all(self.outcomes.iter().flat_map(|it| &it.verdicts).map(|it| it.name()));
        key.add_all(self.faulty_columns().iter().map(usize::to_string)).finish()
    }

    /// Of the versions of a fault matrix, keeps the one of this name.
    pub fn choose(&mut self, version: &str) -> Result<()> {
        if self.outcomes.iter().all(|outcomes| outcomes.version != version) {
            return Err(self.ask_for_version(format!("{} has no version `{version}`", self.name)));
        }
        self.outcomes.retain(|outcomes| outcomes.version == version);
        Ok(())
    }

    /// It fails unless there is exactly one set of verdicts.
    pub fn verdicts(&self) -> Result<&Outcomes> {
        match &self.outcomes[..] {
            [only] => Ok(only),
            [] => Err(Error::unmet(
                format!("{} has no verdicts, as FAST's coverage files hold none", self.name),
                "give a folder with NAME-line.txt and a verdicts.csv of `test,verdict` rows",
            )),
            _ => Err(self.ask_for_version(format!("{} has several versions", self.name))),
        }
    }

    fn ask_for_version(&self, problem: String) -> Error {
        let names = Vec::from_iter(self.outcomes.iter().map(|it| it.version.as_str()));
        Error::unmet(problem, format!("give --version with one of {}", names.join(", ")))
    }

    /// The runs, for ranking. The coverage is moved out, not copied.
    pub fn take_version(&mut self) -> Result<FaultyVersion> {
        let Outcomes { version, verdicts } = self.verdicts()?.clone();
        let source_lines = self.sources.values().map(|text| csource::source_lines(text)).sum();
        Ok(FaultyVersion {
            name: version,
            killed: vec![false; verdicts.len()],
            verdicts,
            faulty_lines: self.faulty_columns(),
            source_lines: self.spectra.elements.len().max(source_lines),
            statements: self.take_spectra(),
        })
    }

    /// The coverage as a golden version's, for orderings and suites. It is moved out, not copied,
    /// and the other levels have no elements.
    pub fn take_dataset(&mut self) -> Dataset {
        let pool = self.pool();
        let spectra = self.take_spectra();
        let mut golden = PerLevel::from_fn(|_| self.spectra.clone());
        golden[self.level] = spectra;
        Dataset {
            name: self.name.clone(),
            release: None,
            group: Group::Own,
            pool,
            golden,
            decisions: None,
            versions: Vec::new(),
        }
    }

    /// Leaves the tests, with no elements.
    fn take_spectra(&mut self) -> Spectra {
        let matrix = BitMatrix::new(self.spectra.matrix.rows(), 0);
        let none = Spectra { elements: Vec::new(), matrix, quality: self.spectra.quality.clone() };
        std::mem::replace(&mut self.spectra, none)
    }
}
