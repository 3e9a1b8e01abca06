//! Generated programs' verdicts and coverage, against those of plain gcc, a shell and gcov.

mod generator;
mod oracle;
mod snippets;

use std::collections::BTreeSet;
use std::{env, mem};

use generator::Program;
use oracle::{Coverage, LEVELS, Run};
use rayon::prelude::*;

use crate::lab::{Lab, rows};

/// So many differences of one program are shown.
const SHOWN: usize = 8;

/// `FAULTLAB_TEST_PROGRAMS` sets the number of programs, and `FAULTLAB_TEST_SEED` the first one's
/// seed. The folder of a program that differs is kept.
#[test]
fn verdicts_and_coverage_are_those_of_a_plain_build() {
    let number = |name, default| env::var(name).map_or(default, |it| it.parse::<u64>().unwrap());
    let first = number("FAULTLAB_TEST_SEED", 0);
    let seeds = first..first + number("FAULTLAB_TEST_PROGRAMS", 6);
    let differing: Vec<u64> = seeds.into_par_iter().filter(|&seed| differs(seed)).collect();
    assert!(differing.is_empty(), "the programs of these seeds differ: {differing:?}");
}

fn differs(seed: u64) -> bool {
    let (lab, program) = (Lab::new(), Program::new(seed));
    program.write_subject(&lab);
    let mut differences = differences(&lab, &program).unwrap_or_else(|error| vec![error]);
    if differences.is_empty() {
        return false;
    }
    differences.truncate(SHOWN);
    println!(
        "seed {seed}, {program}, in {}:\n  {}",
        lab.path("s").display(),
        differences.join("\n  ")
    );
    mem::forget(lab);
    true
}

/// An `Err` holds the message of a command that failed.
fn differences(lab: &Lab, program: &Program) -> Result<Vec<String>, String> {
    let csv = |arguments: &str| {
        let outcome = lab.run(&format!("{arguments} --format csv"));
        if outcome.code == Some(0) { Ok(rows(&outcome.stdout)) } else { Err(outcome.stderr) }
    };
    let expected =
        Vec::from_iter((0..=program.faults.len()).map(|it| oracle::runs(lab, program, it)));
    for (number, runs) in expected.iter().enumerate().skip(1) {
        let is_detected = runs.iter().zip(&expected[0]).any(|(run, golden)| run.fails(golden));
        assert!(is_detected, "{program}: no test shows the fault of v{number}");
    }

    let (verdicts, mut differences) = (csv("verdicts s")?, Vec::new());
    for (number, runs) in expected.iter().enumerate() {
        let version = if number == 0 { "golden".into() } else { format!("v{number}") };
        let mut tell = |test: usize, what: String| {
            let line = program.tests[test].plan_line();
            differences.push(format!("{version}, test {} `{line}`: {what}", test + 1));
        };
        for (test, (run, golden)) in
            runs.iter().zip(&expected[0]).enumerate().filter(|_| number > 0)
        {
            let row =
                verdicts.iter().find(|row| row[0] == version && row[1] == (test + 1).to_string());
            let found = row.map_or("no verdict".into(), |row| row[2..4].join(", "));
            let right =
                format!("{}, exit {}", if run.fails(golden) { "fail" } else { "pass" }, run.code);
            if found != right {
                tell(test, format!("{found}, and should be {right}"));
            }
        }
        for (level, name) in LEVELS.into_iter().enumerate() {
            let spectra = csv(&format!("spectra s --version {version} --level {name}"))?;
            for (test, Run { coverage, .. }) in runs.iter().enumerate() {
                if let Some(what) = coverage_difference(&spectra, test, &coverage[level]) {
                    tell(test, format!("{name} coverage {what}"));
                }
            }
        }
    }
    Ok(differences)
}

fn coverage_difference(spectra: &[Vec<String>], test: usize, right: &Coverage) -> Option<String> {
    let own = || spectra.iter().filter(|row| row[0] == (test + 1).to_string());
    if let Some(row) = own().find(|row| row[4] != "exact") {
        return Some(format!("is {}", row[4]));
    }
    let found = BTreeSet::from_iter(own().map(|row| oracle::element(&row[1], &row[2], &row[3])));
    let [lacking, extra] = [right.difference(&found), found.difference(right)]
        .map(|it| Vec::from_iter(it.take(SHOWN)));
    (found != *right).then(|| format!("lacks {lacking:?} and adds {extra:?}"))
}
