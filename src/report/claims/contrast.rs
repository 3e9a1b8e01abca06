//! Paired comparisons over versions, and the verdicts that follow from them.

use super::ClaimVerdict::{self, Inconclusive, NotReplicated, NotTestable, Replicated};
use super::Finding;
use super::observations::{Observations, paired};
use crate::report::files::nine_decimals;
use crate::stats::{self, ALPHA, Interval};

/// With fewer, a corrected signed-rank test can hardly be significant, whatever the data.
const FEWEST_VERSIONS: usize = 10;

/// The share of a mean that counts as no difference. The papers take gaps of 5% to 9% for none.
const MARGIN: f64 = 0.1;

/// What the rule of every claim builds on.
pub fn common_rule() -> String {
    format!(
        "Each comparison has one pair of observations for each faulty version, and needs \
         {FEWEST_VERSIONS} versions. It gives the mean difference with its 95% interval, the p of \
         Wilcoxon's signed-rank test with Holm's correction within the claim and group, and \
         Vargha and Delaney's A12. A difference is significant if p is below {ALPHA} and \
         the interval excludes 0. The margin is {}% of the second mean. A claim is not replicated \
         if one of its comparisons contradicts it, replicated if all support it, not testable if \
         one cannot be made, and inconclusive otherwise.",
        100.0 * MARGIN
    )
}

/// What a claim says of the first of two means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Greater,
    Same,
    NoGreater,
    NoLess,
}

/// Two things that a claim compares, each with its name.
pub struct Contrast {
    names: [String; 2],
    /// `Err` says why they cannot be compared.
    test: Result<Test, String>,
}

struct Test {
    versions: usize,
    means: [f64; 2],
    difference: Interval,
    p: f64,
    a12: f64,
}

impl Test {
    fn of(a: &Observations, b: &Observations) -> Result<Self, String> {
        let (a, b) = paired(a, b);
        let versions = a.len();
        if versions < FEWEST_VERSIONS {
            return Err(format!("needs {FEWEST_VERSIONS} versions and has {versions}"));
        }
        if a.iter().chain(&b).all(|&value| value == 0.0) {
            return Err("says nothing, as both are 0 in every version".into());
        }
        // As in the files, so that the rounding of sums makes no difference and breaks no tie.
        let differences = Vec::from_iter(a.iter().zip(&b).map(|(a, b)| nine_decimals(a - b)));
        let [a, b] = [a, b].map(|values| Vec::from_iter(values.into_iter().map(nine_decimals)));
        let test = || {
            Some(Self {
                versions,
                means: [stats::mean_interval(&a)?.estimate, stats::mean_interval(&b)?.estimate],
                difference: stats::mean_interval(&differences)?,
                p: stats::wilcoxon(&differences, &vec![0.0; versions]).unwrap_or(1.0),
                a12: stats::a12(&a, &b)?,
            })
        };
        test().ok_or_else(|| "fails, as the values are out of range".into())
    }

    fn margin(&self) -> f64 {
        MARGIN * self.means[1]
    }

    fn verdict(&self, expected: Expected) -> ClaimVerdict {
        let (Interval { low, high, .. }, margin) = (self.difference, self.margin());
        let above = |bound| self.p < ALPHA && low > bound;
        let below = |bound| self.p < ALPHA && high < bound;
        let (supports, contradicts) = match expected {
            Expected::Greater => (above(0.0), below(0.0) || (low == 0.0 && high == 0.0)),
            Expected::Same => (-margin < low && high < margin, above(margin) || below(-margin)),
            Expected::NoGreater => (high < margin, above(margin)),
            Expected::NoLess => (-margin < low, below(-margin)),
        };
        match (supports, contradicts) {
            (true, _) => Replicated,
            (_, true) => NotReplicated,
            _ => Inconclusive,
        }
    }
}

impl Contrast {
    pub fn new(
        (first, a): (impl ToString, &Observations),
        (second, b): (impl ToString, &Observations),
    ) -> Self {
        Self { names: [first.to_string(), second.to_string()], test: Test::of(a, b) }
    }

    /// The first mean less the second, if they can be compared.
    pub fn difference(&self) -> Option<Interval> {
        self.test.as_ref().ok().map(|test| test.difference)
    }

    pub fn finding(&self, expected: Expected) -> Finding {
        let [first, second] = &self.names;
        let test = match &self.test {
            Ok(test) => test,
            Err(reason) => {
                return Finding::not_testable(format!("Comparing {first} with {second} {reason}."));
            }
        };
        let margin = match expected {
            Expected::Greater => String::new(),
            _ => format!(", margin {}", figure(test.margin())),
        };
        let p = if test.p < 0.001 { "< 0.001".into() } else { format!("= {:.3}", test.p) };
        let ([a, b], difference) = (test.means.map(figure), interval(test.difference));
        let ours = format!(
            "Comparing {first} with {second}: {a} - {b} = {difference}{margin}, p {p}, \
             A12 = {:.2}, n = {}.",
            test.a12, test.versions
        );
        Finding { ours, verdict: test.verdict(expected) }
    }
}

/// Applies Holm's correction to a family of comparisons.
pub fn corrected(contrasts: impl IntoIterator<Item = Contrast>) -> Vec<Contrast> {
    let mut contrasts = Vec::from_iter(contrasts);
    let tests = Vec::from_iter(contrasts.iter_mut().filter_map(|it| it.test.as_mut().ok()));
    let adjusted = stats::holm(&Vec::from_iter(tests.iter().map(|test| test.p)));
    tests.into_iter().zip(adjusted).for_each(|(test, p)| test.p = p);
    contrasts
}

/// On a claim that expects the same of each comparison.
pub fn judge(contrasts: impl IntoIterator<Item = Contrast>, expected: Expected) -> Finding {
    let contrasts = corrected(contrasts);
    if contrasts.iter().all(|contrast| contrast.test.is_err()) {
        return contrasts[0].finding(expected);
    }
    all_of(contrasts.iter().map(|contrast| contrast.finding(expected)))
}

/// On a claim that has these parts.
pub fn all_of(parts: impl IntoIterator<Item = Finding>) -> Finding {
    let (sentences, verdicts): (Vec<_>, Vec<_>) =
        parts.into_iter().map(|part| (part.ours, part.verdict)).unzip();
    let worst = [NotReplicated, NotTestable, Inconclusive];
    let verdict = worst.into_iter().find(|it| verdicts.contains(it)).unwrap_or(Replicated);
    Finding { ours: sentences.join(" "), verdict }
}

/// Three significant digits, or all before the point.
pub fn figure(value: f64) -> String {
    if value == 0.0 {
        return "0".into();
    }
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

pub fn interval(Interval { estimate, low, high }: Interval) -> String {
    format!("{} [{}, {}]", figure(estimate), figure(low), figure(high))
}
