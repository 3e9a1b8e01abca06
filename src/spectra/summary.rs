//! Figures that describe a matrix, and what in it makes no sense.

use super::{BitMatrix, TestId, Verdict, has_bit, is_blank};

/// The shape of some tests' coverage.
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    /// The rows.
    pub tests: usize,
    /// The columns.
    pub elements: usize,
    /// The columns that some test covers.
    pub covered: usize,
    /// The rows that equal an earlier one.
    pub duplicate_rows: usize,
    /// The columns that equal an earlier one.
    pub duplicate_columns: usize,
    /// The share of cells that are set.
    pub density: f64,
    /// The chance that two different tests have different rows.
    pub diversity: f64,
    /// The distinct columns, as a share of all.
    pub uniqueness: f64,
    /// What would spoil a ranking or an ordering.
    pub oddities: Vec<Oddity>,
}

/// A sign that coverage or verdicts were not recorded as meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Oddity {
    /// These tests cover nothing.
    EmptyRows(Vec<TestId>),
    /// Every test covers the same.
    SameRows,
    /// Each test covers all that the one before it did.
    Accumulating,
    /// No test fails.
    NoneFail,
    /// Every test fails.
    AllFail,
    /// These tests fail and cover nothing.
    EmptyFailures(Vec<TestId>),
    /// No failing test covers these faulty columns.
    UnreachedFaults(Vec<usize>),
    /// These tests fail without covering a faulty column.
    UnexplainedFailures(Vec<TestId>),
}

/// With fewer tests, coverage may well grow from each to the next.
const FEWEST_TO_ACCUMULATE: usize = 5;

impl Summary {
    /// Describes `matrix`. `verdicts` has one for each row, and `faulty` lists columns.
    pub fn new(matrix: &BitMatrix, verdicts: Option<&[Verdict]>, faulty: &[usize]) -> Self {
        let (tests, elements) = (matrix.rows(), matrix.columns());
        let all: Vec<usize> = (0..tests).collect();
        let counts = matrix.column_counts(&all);
        let cells: u64 = counts.iter().map(|&count| u64::from(count)).sum();
        let classes = matrix.equal_rows();
        let pairs = |tests: usize| tests * tests.saturating_sub(1);
        let alike: usize = classes.iter().map(|class| pairs(class.len())).sum();
        let distinct_columns = matrix.transposed().equal_rows().len();
        let share = |part: f64, whole: usize| if whole == 0 { 0.0 } else { part / whole as f64 };

        let mut oddities = coverage_oddities(matrix, classes.len());
        oddities.extend(verdicts.into_iter().flat_map(|it| verdict_oddities(matrix, it, faulty)));
        Self {
            tests,
            elements,
            covered: counts.iter().filter(|&&count| count > 0).count(),
            duplicate_rows: tests - classes.len(),
            duplicate_columns: elements - distinct_columns,
            density: share(cells as f64, tests * elements),
            diversity: share((pairs(tests) - alike) as f64, pairs(tests)),
            uniqueness: share(distinct_columns as f64, elements),
            oddities,
        }
    }

    /// The diagnosability measure of Perez et al. (2017), from 0 to 1.
    pub fn ddu(&self) -> f64 {
        (1.0 - (1.0 - 2.0 * self.density).abs()) * self.diversity * self.uniqueness
    }
}

fn tests_where(
    rows: impl Iterator<Item = usize>,
    holds: impl Fn(usize) -> bool,
) -> Option<Vec<TestId>> {
    Some(Vec::from_iter(rows.filter(|&row| holds(row)).map(TestId::new)))
        .filter(|it| !it.is_empty())
}

fn coverage_oddities(matrix: &BitMatrix, distinct_rows: usize) -> Vec<Oddity> {
    let tests = matrix.rows();
    let grows = |row| matrix.row(row - 1).iter().zip(matrix.row(row)).all(|(a, b)| a & !b == 0);
    let accumulates = tests >= FEWEST_TO_ACCUMULATE && distinct_rows > 1 && (1..tests).all(grows);
    let found = [
        tests_where(0..tests, |row| is_blank(matrix.row(row))).map(Oddity::EmptyRows),
        (tests > 1 && distinct_rows == 1).then_some(Oddity::SameRows),
        accumulates.then_some(Oddity::Accumulating),
    ];
    found.into_iter().flatten().collect()
}

fn verdict_oddities(matrix: &BitMatrix, verdicts: &[Verdict], faulty: &[usize]) -> Vec<Oddity> {
    let failing = || (0..verdicts.len()).filter(|&row| verdicts[row] == Verdict::Fail);
    if failing().next().is_none() {
        return vec![Oddity::NoneFail];
    }
    let is_unreached = |column: &usize| failing().all(|row| !matrix.get(row, *column));
    let unreached: Vec<usize> = faulty.iter().copied().filter(is_unreached).collect();
    let misses_faults = |row| faulty.iter().all(|&column| !has_bit(matrix.row(row), column));
    let unexplained =
        tests_where(failing(), |row| misses_faults(row) && !is_blank(matrix.row(row)))
            .filter(|_| unreached.len() < faulty.len());
    let found = [
        (failing().count() == verdicts.len()).then_some(Oddity::AllFail),
        tests_where(failing(), |row| is_blank(matrix.row(row))).map(Oddity::EmptyFailures),
        (!unreached.is_empty()).then_some(Oddity::UnreachedFaults(unreached)),
        unexplained.map(Oddity::UnexplainedFailures),
    ];
    found.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spectra::Verdict::{Fail, Pass};

    fn matrix(rows: &[&str]) -> BitMatrix {
        BitMatrix::from_fn(rows.len(), rows[0].len(), |row, at| rows[row].as_bytes()[at] == b'1')
    }

    #[test]
    fn ddu_is_the_product_of_its_three_parts() {
        let summary = Summary::new(&matrix(&["11000", "11000", "00100", "11110"]), None, &[]);
        assert_eq!((summary.covered, summary.duplicate_rows, summary.duplicate_columns), (4, 1, 1));
        assert!((summary.ddu() - 0.9 * (10.0 / 12.0) * 0.8).abs() < 1e-12);
        assert_eq!(summary.oddities, []);
        assert_eq!(Summary::new(&BitMatrix::new(0, 0), None, &[]).ddu(), 0.0);
    }

    #[test]
    fn nonsense_is_named() {
        use Oddity::*;
        let odd = |rows, verdicts, faulty| Summary::new(&matrix(rows), verdicts, faulty).oddities;
        let test = |row| vec![TestId::new(row)];
        assert_eq!(odd(&["10", "10"], Some(&[Pass, Pass]), &[1]), [SameRows, NoneFail]);
        assert_eq!(odd(&["100", "100", "110", "110", "111"], None, &[]), [Accumulating]);
        assert_eq!(
            odd(&["100", "000", "010"], Some(&[Fail; 3]), &[1, 2]),
            [
                EmptyRows(test(1)),
                AllFail,
                EmptyFailures(test(1)),
                UnreachedFaults(vec![2]),
                UnexplainedFailures(test(0))
            ]
        );
    }
}
