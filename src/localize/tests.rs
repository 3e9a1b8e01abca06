//! Rankings against worked examples and the naive oracle.

use super::*;
use crate::spectra::BitMatrix;
use crate::spectra::synthetic::{matrix, random_version, tests, version};

fn summary(ranking: &Ranking) -> Vec<String> {
    let show = |line: &RankedLine| format!("{} e{} {:.5}", line.rank, line.column + 1, line.score);
    ranking.lines.iter().map(show).collect()
}

#[test]
fn a_line_that_never_ran_scores_zero_and_straight_line_code_ties() {
    let version = version(matrix(&["1110", "1000", "1000"]), |test| test == 0, &[2]);
    let ranking = |formula, ties| rank(&version, &tests(3), formula, ties);
    assert_eq!(
        summary(&ranking(Formula::Ochiai, Ties::Worst)),
        ["2 e2 1.00000", "2 e3 1.00000", "3 e1 0.57735", "4 e4 0.00000"]
    );
    assert_eq!(
        summary(&ranking(Formula::Tarantula, Ties::Mean)),
        ["1.5 e2 1.00000", "1.5 e3 1.00000", "3 e1 0.50000", "4 e4 0.00000"]
    );
    assert_eq!(ranking(Formula::Jaccard, Ties::Best).fault_rank.unwrap().value(), 1.0);
}

#[test]
fn each_formula_has_its_published_score() {
    // ef = 2, ep = 1, F = 3, P = 4.
    let version = version(matrix(&["1", "1", "0", "1", "0", "0", "0"]), |test| test < 3, &[]);
    let papers = [8.0 / 11.0, 2.0 / 3.0, 2.0 / 4.0, 2.0 / 3.0];
    let others = [1.8, 2.0, 2.0 / 3.0, 2.0 / 3.0, 2.0 / 5004.0, 5.0 / 12.0, 1.0, 2.5];
    let expected = papers.into_iter().chain(others);
    for (formula, expected) in Formula::ALL.into_iter().zip(expected) {
        let ranking = rank(&version, &tests(7), formula, Ties::Worst);
        assert!((ranking.lines[0].score - expected).abs() < 1e-15, "{formula}");
        assert_eq!(
            (ranking.lines[0].failed, ranking.lines[0].passed, ranking.fault_rank),
            (2, 1, None)
        );
    }
}

#[test]
fn scores_that_are_equal_on_paper_tie_although_their_floats_differ() {
    // 1 / sqrt(3 x 1) against 3 / sqrt(3 x 9).
    let all = Counts { failed: 3, passed: 6 };
    let score = |failed, passed| Formula::Ochiai.score(Counts { failed, passed }, all);
    assert_ne!(score(1, 0), score(3, 6));
    let runs = BitMatrix::from_fn(9, 2, |test, line| line == 1 || test == 0);
    let lines =
        rank(&version(runs, |test| test < 3, &[]), &tests(9), Formula::Ochiai, Ties::Worst).lines;
    assert_eq!((lines[0].rank, lines[0].score), (lines[1].rank, lines[1].score));
}

#[test]
fn missing_coverage_is_not_counted() {
    let mut version = version(matrix(&["1", "0", "0", "0"]), |test| test < 2, &[0]);
    version.statements.quality[1..3].fill(Quality::Missing);
    let ranking = rank(&version, &tests(4), Formula::Ochiai, Ties::Worst);
    assert_eq!((ranking.failed, ranking.passed, ranking.missing), (1, 1, 2));
    assert_eq!(ranking.lines[0].score, 1.0);
}

#[test]
fn ranks_agree_with_the_oracle() {
    let mut stream = crate::random::Key::new(1).stream();
    for _ in 0..300 {
        let (count, lines) = (1 + stream.below(40), 1 + stream.below(90));
        let (version, tests) = (random_version(count, lines, &mut stream), tests(count));
        let ties = Ties::ALL[stream.below(3)];
        for formula in Formula::ALL {
            let ranking = rank(&version, &tests, formula, ties);
            let expected = naive::ranks(&version, &tests, formula, ties);
            assert_eq!(ranking.lines.len(), lines);
            assert!(ranking.lines.iter().all(|line| line.rank.value() == expected[line.column]));
            assert!(ranking.lines.is_sorted_by(|a, b| (a.rank, a.column) < (b.rank, b.column)));
            assert!(ranking.lines.is_sorted_by(|a, b| a.score + 1e-12 >= b.score));
            let fault = naive::fault_rank(&version, &tests, formula, ties);
            assert_eq!(ranking.fault_rank.map(Rank::value), Some(fault));
        }
    }
}

#[test]
fn a_formula_spelt_as_an_expression_has_the_same_ranks_and_scores() {
    let mut stream = crate::random::Key::new(4).stream();
    for _ in 0..100 {
        let (count, lines) = (1 + stream.below(120), 1 + stream.below(200));
        let (version, tests) = (random_version(count, lines, &mut stream), tests(count));
        // Tarantula's tie-breaker is no part of its score.
        for &formula in &Formula::ALL[1..] {
            let text = formula.expression().replace('×', "*").replace('√', "sqrt");
            let own = rank(&version, &tests, text.parse::<Scorer>().unwrap(), Ties::Mean);
            for (a, b) in own.lines.iter().zip(rank(&version, &tests, formula, Ties::Mean).lines) {
                assert_eq!((a.rank, a.column), (b.rank, b.column), "{text}");
                assert!(a.score == b.score || (a.score - b.score).abs() < 1e-9, "{text}");
            }
        }
    }
}

#[test]
fn perfect_suspects_score_infinity_under_dstar_and_tie() {
    let version = version(matrix(&["1110", "0010"]), |test| test == 0, &[0]);
    assert_eq!(
        summary(&rank(&version, &tests(2), Formula::DStar, Ties::Worst)),
        ["2 e1 inf", "2 e2 inf", "3 e3 1.00000", "4 e4 0.00000"]
    );
}

#[test]
fn given_scores_follow_the_rule_for_ties() {
    let version = version(matrix(&["11100"]), |_| true, &[3]);
    let scores = [-1.0, 0.0, 7.0, -0.0, f64::NAN];
    let ranking = Ranking::from_scores(&version, &tests(1), &scores, Ties::Mean);
    assert_eq!(
        summary(&ranking),
        ["1 e3 7.00000", "3 e2 0.00000", "3 e4 0.00000", "3 e5 0.00000", "5 e1 -1.00000"]
    );
    assert_eq!((ranking.exam(), ranking.lines[0].failed), (Some(0.6), 1));
}
