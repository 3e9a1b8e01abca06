//! Ranks the lines of a coverage matrix, and runs a small study on it.
//!
//! `cargo run --example matrix`

use faultlab::localize::{Formula, Scorer, Ties, rank};
use faultlab::spectra::{BitMatrix, Dataset, FaultyVersion, Spectra};
use faultlab::study::prioritization::{self, Pooled, Stop};
use faultlab::study::{Settings, StudySubject};

/// A row for each test, and a column for each line.
const RUNS: [&str; 8] =
    ["110001", "101101", "101011", "110001", "101001", "111101", "100011", "110011"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let matrix = BitMatrix::from_fn(8, 6, |test, line| RUNS[test].as_bytes()[line] == b'1');
    let coverage = Spectra::of_lines("mid.c", matrix);
    // Rows 1 and 5 fail, and the fault is in column 3: line 4.
    let version = FaultyVersion::new("v1", coverage.clone(), |row| row == 1 || row == 5, &[3]);
    let dataset = Dataset::new("mid", coverage, vec![version]);

    let version = &dataset.versions[0];
    let ranking = rank(version, &dataset.pool, Formula::Ochiai, Ties::Worst);
    for line in &ranking.lines {
        let location = &version.statements.elements[line.column].location;
        println!("{} {location} {:.3}", line.rank, line.score);
    }
    assert_eq!(ranking.exam(), Some(1.0 / 6.0));

    let own: Scorer = "ef / (ef + nf + 2*ep)".parse()?;
    assert_eq!(rank(version, &dataset.pool, own, Ties::Worst).lines[0].column, 3);

    // The papers' sixteen orderings of one suite, the whole pool, under two formulas.
    let settings =
        Settings { formulas: vec![Formula::Ochiai, Formula::Op2], ..Settings::default() };
    let suites = vec![dataset.pool.clone()];
    let results =
        prioritization::run_to_end(&[StudySubject::new(dataset, Some(suites))], &settings)?;
    let group = results.groups()[0];
    for ordering in 0..settings.ordering_count() {
        let with_op2 = Pooled::One { ordering, formula: 1 };
        let expense = |stop| group.expenses(with_op2, stop).mean_with_failure().ok_or("no failure");
        println!("{} {:.3}", settings.ordering_name(ordering), expense(Stop::Failure(1))?);
        // With all tests the order makes no difference.
        assert!((expense(Stop::Tenth(10))? - 1.0 / 6.0).abs() < 1e-12);
    }
    Ok(())
}
