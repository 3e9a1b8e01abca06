//! The sweep against the published example and the naive oracle.

use super::*;
use crate::localize::{Ties, naive};
use crate::spectra::synthetic::{matrix, random_version, tests, version};
use crate::spectra::{BitMatrix, FaultyVersion};
use crate::study::Settings;

type Run<'a> = fn(&Sweep<'a>, &[Order], &mut dyn FnMut(&[u32]));

fn swept<'a>(evidence: Evidence<'a>, members: &[u32], run: Run<'a>) -> Vec<u32> {
    let mut found = Vec::new();
    if let Some(sweep) = Sweep::new(evidence, &evidence.version.faulty_lines, &tests(members.len()))
    {
        run(&sweep, &[Order::new(members.to_vec())], &mut |ranks| found = ranks.to_vec());
    }
    found
}

fn oracle(version: &FaultyVersion, prefix: &[TestId], settings: &Settings) -> Vec<u32> {
    let doubled =
        |&formula| (2.0 * naive::fault_rank(version, prefix, formula, settings.ties)) as u32;
    // Each expression is named after the formula that it spells.
    let spelt = Vec::from_iter(settings.expressions.keys().map(|name| name.parse().unwrap()));
    settings.formulas.iter().chain(&spelt).map(doubled).collect()
}

/// Jiang et al. (2012), Fig. 2. It prints 0.66 for the two-test prefix of the random ordering,
/// where its own definition gives 2 of 4 lines.
#[test]
fn the_testing_and_debugging_dilemma() {
    let version = version(matrix(&["1101", "0110", "0011"]), |test| test == 2, &[2]);
    let settings = Settings { formulas: vec![Formula::Tarantula], ..Settings::default() };
    let expenses = |members: [u32; 3]| {
        let ranks =
            swept(Evidence { version: &version, settings: &settings }, &members, Sweep::run);
        // 40%, 70% and 100% of three tests are one, two and three.
        [3, 6, 9].map(|stop| if ranks[stop] == 0 { 1.0 } else { f64::from(ranks[stop]) / 8.0 })
    };
    assert_eq!(expenses([0, 1, 2]), [1.0, 1.0, 0.5]);
    assert_eq!(expenses([1, 2, 0]), [1.0, 0.5, 0.5]);
}

#[test]
fn every_lane_type_agrees_with_the_oracle() {
    let mut stream = crate::random::Key::new(7).stream();
    for round in 0..260 {
        let (count, lines) = (1 + stream.below(70), 1 + stream.below(200));
        let version = random_version(count, lines, &mut stream);
        let mut settings = Settings { ties: Ties::ALL[stream.below(3)], ..Settings::default() };
        // Each formula also comes alone, since one may leave out lines that another needs.
        if let Some(&formula) = Formula::ALL.get(round % 13) {
            settings.formulas = vec![formula];
            if formula != Formula::Tarantula && round % 2 == 0 {
                let text = formula.expression().replace('×', "*").replace('√', "sqrt");
                settings.expressions.insert(formula.to_string(), text.parse().unwrap());
                settings.formulas = vec![Formula::Ochiai];
            }
        }
        let evidence = Evidence { version: &version, settings: &settings };
        let mut members: Vec<u32> = (0..count as u32).collect();
        stream.shuffle(&mut members);

        let order: Vec<TestId> =
            members.iter().map(|&member| TestId::new(member as usize)).collect();
        let fails = |&length: &usize| {
            evidence.detects(order[length - 1]) && evidence.counts(order[length - 1])
        };
        let failures: Vec<usize> = (1..=count).filter(fails).collect();
        let mut expected = Vec::new();
        for length in (1..=10).map(|tenth| count * tenth / 10).chain(failures.iter().copied()) {
            match failures.first() {
                Some(&first) if first <= length => {
                    expected.extend(oracle(&version, &order[..length], &settings))
                }
                Some(_) => expected.extend(vec![0; settings.formula_count()]),
                None => {}
            }
        }
        let is_narrow =
            settings.formulas.iter().all(|it| it.largest_number(count, count) < 1 << 24);
        let runs = [Sweep::run as Run, run_in::<f64> as Run, run_in::<i128> as Run];
        for run in runs.into_iter().chain(is_narrow.then_some(run_in::<f32> as Run)) {
            assert_eq!(swept(evidence, &members, run), expected);
        }
    }
}

#[test]
fn large_suites_tell_apart_scores_that_narrow_floats_would_tie() {
    // ef / (ef + ep) is 5000/5001 against 4999/5000: the cross products differ by 1 in 25 million.
    let runs = BitMatrix::from_fn(9000, 2, |test, line| test < 5000 - line || test == 8999);
    let version = version(runs, |test| test < 5000, &[0]);
    let settings = Settings::default();
    let evidence = Evidence { version: &version, settings: &settings };
    let members: Vec<u32> = (0..9000).collect();
    let whole = |run| swept(evidence, &members, run)[36..40].to_vec();
    assert_eq!(whole(Sweep::run), oracle(&version, &tests(9000), &settings));
    let sweep = Sweep::new(evidence, &[0], &tests(9000)).unwrap();
    assert_eq!(sweep.ranks(&members), Some(whole(Sweep::run)));
    assert_ne!(whole(Sweep::run), whole(run_in::<f32>));
}

#[test]
fn every_formula_stays_exact_on_suites_of_many_sizes() {
    let mut stream = crate::random::Key::new(16).stream();
    for (count, failures) in [(300, 12), (300, 200), (3000, 70), (3000, 2000), (20_000, 9000)] {
        // Lines that nearly all tests run have scores that differ in their last digits.
        let runs = BitMatrix::from_fn(count, 40, |_, _| stream.below(count) > 3);
        let version = version(runs, |test| test < failures, &[0]);
        for formula in Formula::ALL {
            let settings = Settings { formulas: vec![formula], ..Settings::default() };
            let evidence = Evidence { version: &version, settings: &settings };
            let sweep = Sweep::new(evidence, &[0], &tests(count)).unwrap();
            let ranks = sweep.ranks(&Vec::from_iter(0..count as u32));
            assert_eq!(
                ranks,
                Some(oracle(&version, &tests(count), &settings)),
                "{formula} {count}"
            );
        }
    }
}
