//! Made-up spectra for the tests of the analysis.

use super::{
    BitMatrix, Combination, Dataset, FaultSet, FaultyVersion, Quality, Spectra, Stage, TestId,
    Verdict,
};
use crate::random::Stream;

/// The first `count` tests.
pub fn tests(count: usize) -> Vec<TestId> {
    (0..count).map(TestId::new).collect()
}

/// A matrix from rows such as `"0110"`.
pub fn matrix(rows: &[&str]) -> BitMatrix {
    BitMatrix::from_fn(rows.len(), rows[0].len(), |row, column| {
        rows[row].as_bytes()[column] == b'1'
    })
}

/// A matrix like real coverage: columns of all densities, and many equal rows and columns.
pub fn random_matrix(rows: usize, columns: usize, stream: &mut Stream) -> BitMatrix {
    let (paths, blocks) = (1 + stream.below(2 * rows), 1 + stream.below(2 * columns));
    let density: Vec<usize> = (0..blocks).map(|_| stream.below(9)).collect();
    let runs = BitMatrix::from_fn(paths, blocks, |_, block| stream.below(8) < density[block]);
    let path: Vec<usize> = (0..rows).map(|_| stream.below(paths)).collect();
    let block: Vec<usize> = (0..columns).map(|_| stream.below(blocks)).collect();
    BitMatrix::from_fn(rows, columns, |row, column| runs.get(path[row], block[column]))
}

/// Exact spectra with a line for each column.
pub fn spectra(matrix: BitMatrix) -> Spectra {
    Spectra::of_lines("a.c", matrix)
}

/// A version on which the tests for which `fails` holds fail.
pub fn version(
    matrix: BitMatrix,
    fails: impl FnMut(usize) -> bool,
    faulty_lines: &[usize],
) -> FaultyVersion {
    let source_lines = 2 * matrix.columns() + 1;
    FaultyVersion { source_lines, ..FaultyVersion::new("v1", spectra(matrix), fails, faulty_lines) }
}

/// A version with up to three faulty lines, some crashes and some missing coverage. In one of
/// three, tests fail without running a faulty line.
pub fn random_version(tests: usize, lines: usize, stream: &mut Stream) -> FaultyVersion {
    let matrix = random_matrix(tests, lines, stream);
    let faulty: Vec<usize> = (0..=stream.below(3)).map(|_| stream.below(lines)).collect();
    let (anywhere, rarity) = (stream.below(3) == 0, 1 + stream.below(8));
    let reaches = |test| anywhere || faulty.iter().any(|&line| matrix.get(test, line));
    let mut version =
        version(matrix.clone(), |test| reaches(test) && stream.below(rarity) == 0, &faulty);
    for test in 0..tests {
        version.killed[test] = stream.below(10) == 0;
        if stream.below(15) == 0 {
            version.statements.quality[test] = Quality::Missing;
            version.statements.matrix.row_mut(test).fill(0);
        }
    }
    version
}

/// A subject with the same golden coverage at every level.
pub fn dataset(golden: BitMatrix, versions: Vec<FaultyVersion>) -> Dataset {
    Dataset::new("made-up", spectra(golden), versions)
}

/// A combination whose stages have nothing to do with each other, not even in their lines. Some
/// that lack a fault never fail.
pub fn random_combination(faults: usize, tests: usize, stream: &mut Stream) -> Combination {
    let stage = |set: FaultSet| {
        let columns = 2 + stream.below(30);
        let mut version = random_version(tests, columns, stream);
        let mut lines = vec![Vec::new(); faults];
        for fault in set.faults() {
            lines[fault] = (0..=stream.below(2)).map(|_| stream.below(columns)).collect();
        }
        version.faulty_lines = lines.concat();
        if set != FaultSet::all(faults) && stream.below(6) == 0 {
            version.verdicts.fill(Verdict::Pass);
        }
        Stage { version, lines }
    };
    Combination {
        stages: FaultSet::subsets(faults).map(stage).collect(),
        faults: (1..=faults).map(|number| format!("v{number}")).collect(),
    }
}
