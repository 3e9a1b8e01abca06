//! Ranks worked out straight from their definitions, in fractions, as an oracle for tests.

use std::cmp::Ordering;

use super::{Formula, Ties};
use crate::spectra::{FaultyVersion, Quality, TestId, Verdict};

#[derive(Clone, Copy)]
struct Fraction(i128, i128);

impl Fraction {
    fn new(numerator: i128, denominator: i128) -> Self {
        if numerator == 0 { Self(0, 1) } else { Self(numerator, denominator) }
    }

    fn plus(self, other: Self) -> Self {
        Self::new(self.0 * other.1 + other.0 * self.1, self.1 * other.1)
    }

    fn minus(self, other: Self) -> Self {
        self.plus(Self(-other.0, other.1))
    }

    fn over(self, other: Self) -> Self {
        Self::new(self.0 * other.1, self.1 * other.0)
    }

    fn compare(&self, other: &Self) -> Ordering {
        (self.0 * other.1).cmp(&(other.0 * self.1))
    }
}

/// Every line's rank, in line order.
pub fn ranks(version: &FaultyVersion, tests: &[TestId], formula: Formula, ties: Ties) -> Vec<f64> {
    let spectra = &version.statements;
    let count = |verdict, line: Option<usize>| {
        (tests.iter().map(|test| test.index()))
            .filter(|&test| {
                spectra.quality[test] != Quality::Missing && version.verdicts[test] == verdict
            })
            .filter(|&test| line.is_none_or(|line| spectra.matrix.get(test, line)))
            .count() as i128
    };
    let (f, p) = (count(Verdict::Fail, None), count(Verdict::Pass, None));
    let whole = |number| Fraction(number, 1);
    let score = |line| {
        let (ef, ep) = (count(Verdict::Fail, Some(line)), count(Verdict::Pass, Some(line)));
        let (failed, passed, none) = (Fraction::new(ef, f), Fraction::new(ep, p), Fraction(0, 1));
        match formula {
            Formula::Tarantula => (
                failed.over(failed.plus(passed)),
                std::cmp::max_by(failed, passed, Fraction::compare),
            ),
            Formula::Sbi => (Fraction::new(ef, ef + ep), none),
            Formula::Jaccard => (Fraction::new(ef, f + ep), none),
            // Squared, which keeps the order.
            Formula::Ochiai => (Fraction::new(ef * ef, f * (ef + ep)), none),
            Formula::Op2 => (whole(ef).minus(Fraction::new(ep, p + 1)), none),
            Formula::DStar => (Fraction::new(ef * ef, ep + f - ef), none),
            Formula::Barinel if ef + ep == 0 => (none, none),
            Formula::Barinel => (whole(1).minus(Fraction::new(ep, ef + ep)), none),
            Formula::Kulczynski2 => (failed.plus(Fraction::new(ef, ef + ep)).over(whole(2)), none),
            Formula::Zoltar => {
                let penalty = Fraction::new(10_000 * (f - ef) * ep, ef);
                (whole(ef).over(whole(f + ep).plus(penalty)), none)
            }
            Formula::Ample => {
                let Fraction(difference, denominator) = failed.minus(passed);
                (Fraction(difference.abs(), denominator), none)
            }
            Formula::Wong3 => {
                let weight = match ep {
                    0..=2 => whole(ep),
                    3..=10 => whole(2).plus(Fraction(ep - 2, 10)),
                    _ => Fraction(28, 10).plus(Fraction(ep - 10, 1000)),
                };
                (whole(ef).minus(weight), none)
            }
            Formula::Gp13 => (whole(ef).plus(Fraction::new(ef, 2 * ep + ef)), none),
        }
    };
    let falling = |a: &(Fraction, Fraction), b: &(Fraction, Fraction)| {
        b.0.compare(&a.0).then(b.1.compare(&a.1))
    };
    let scores: Vec<_> = (0..spectra.elements.len()).map(score).collect();
    let mut sorted = scores.clone();
    sorted.sort_by(falling);
    let rank = |score| {
        let first = 1 + sorted.partition_point(|other| falling(other, score).is_lt());
        let last = sorted.partition_point(|other| falling(other, score).is_le());
        match ties {
            Ties::Worst => last as f64,
            Ties::Best => first as f64,
            Ties::Mean => (first + last) as f64 / 2.0,
        }
    };
    scores.iter().map(rank).collect()
}

/// The best rank of a faulty line.
pub fn fault_rank(version: &FaultyVersion, tests: &[TestId], formula: Formula, ties: Ties) -> f64 {
    let ranks = ranks(version, tests, formula, ties);
    version.faulty_lines.iter().map(|&line| ranks[line]).fold(f64::INFINITY, f64::min)
}
