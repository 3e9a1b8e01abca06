//! The suspiciousness formulas, each as a score to show and a key to compare exactly.

use std::ops::{Add, Mul, Sub};

use crate::named::named_enum;

named_enum! {
    /// A way to score a line from the numbers of failed and passed tests that run it.
    pub enum Formula as "formula" {
        /// (ef/F) / (ef/F + ep/P); among equals, the higher max(ef/F, ep/P) comes first.
        Tarantula = "tarantula",
        /// ef / (ef + ep).
        Sbi = "sbi",
        /// ef / (F + ep).
        Jaccard = "jaccard",
        /// ef / sqrt(F (ef + ep)).
        Ochiai = "ochiai",
        /// ef - ep / (P + 1).
        Op2 = "op2",
        /// ef^2 / (ep + nf), which is infinite for a line that just the failed tests run.
        DStar = "dstar",
        /// 1 - ep / (ef + ep), and 0 for a line that no test runs. It ranks as SBI does.
        Barinel = "barinel",
        /// (ef/F + ef / (ef + ep)) / 2.
        Kulczynski2 = "kulczynski2",
        /// ef / (F + ep + 10000 nf ep / ef).
        Zoltar = "zoltar",
        /// |ef/F - ep/P|.
        Ample = "ample",
        /// ef - h, where the first two passed tests add 1 each to h, the next eight 0.1 each and
        /// the others 0.001 each.
        Wong3 = "wong3",
        /// ef (1 + 1 / (2 ep + ef)).
        Gp13 = "gp13",
    }
}

/// A type in which whole numbers up to some size are exact.
pub(crate) trait Whole:
    Copy + PartialOrd + From<u16> + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// A count of tests as an integer.
    fn count(self) -> u32;

    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        if self > least { self } else { least }
    }
}

macro_rules! whole {
    ($($type:ty),+) => {$(
        impl Whole for $type {
            fn count(self) -> u32 {
                self as u32
            }
        }
    )+};
}

whole!(f32, f64, i128);

/// Numbers of tests: those that run one line (ef, ep), or all (F, P).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counts<N> {
    /// Those that fail.
    pub failed: N,
    /// Those that pass.
    pub passed: N,
}

/// Orders lines as their scores do: by a fraction, and then by a tie-breaker.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Key<N> {
    numerator: N,
    denominator: N,
    tie_breaker: N,
}

impl<N: Whole> Key<N> {
    /// Whether this ranks above `other`, and whether the two tie. It does not branch.
    #[inline(always)]
    pub fn versus(self, other: Self) -> (bool, bool) {
        let (ours, theirs) =
            (self.numerator * other.denominator, other.numerator * self.denominator);
        let level = ours == theirs;
        (
            (ours > theirs) | (level & (self.tie_breaker > other.tie_breaker)),
            level & (self.tie_breaker == other.tie_breaker),
        )
    }
}

impl Formula {
    /// The four that the papers use.
    pub const PAPERS: [Self; 4] = [Self::Tarantula, Self::Sbi, Self::Jaccard, Self::Ochiai];

    /// Whether it is one of [`Self::PAPERS`].
    pub fn is_in_papers(self) -> bool {
        Self::PAPERS.contains(&self)
    }

    /// The score as people write it, in terms of `ef`, `ep`, `nf`, `F` and `P`.
    pub fn expression(self) -> &'static str {
        match self {
            Self::Tarantula => "(ef/F) / (ef/F + ep/P)",
            Self::Sbi => "ef / (ef + ep)",
            Self::Jaccard => "ef / (F + ep)",
            Self::Ochiai => "ef / √(F × (ef + ep))",
            Self::Op2 => "ef - ep / (P + 1)",
            Self::DStar => "ef × ef / (ep + nf)",
            Self::Barinel => "ef / (ef + ep)",
            Self::Kulczynski2 => "(ef/F + ef / (ef + ep)) / 2",
            Self::Zoltar => "ef / (F + ep + 10000 × nf × ep / ef)",
            Self::Ample => "abs(ef/F - ep/P)",
            Self::Wong3 => "ef - min(ep, min(2 + (ep - 2)/10, 2.8 + (ep - 10)/1000))",
            Self::Gp13 => "ef + ef / (2 × ep + ef)",
        }
    }

    /// The line's score, in which 0/0 is 0. Rounding makes it unfit for comparisons.
    pub(crate) fn score(self, line: Counts<u32>, all: Counts<u32>) -> f64 {
        let ratio = |a: f64, b: f64| if a == 0.0 { 0.0 } else { a / b };
        let [ef, ep, f, p] = [line.failed, line.passed, all.failed, all.passed].map(f64::from);
        match self {
            Self::Tarantula => ratio(ratio(ef, f), ratio(ef, f) + ratio(ep, p)),
            Self::Sbi | Self::Barinel => ratio(ef, ef + ep),
            Self::Jaccard => ratio(ef, f + ep),
            Self::Ochiai => ratio(ef, (f * (ef + ep)).sqrt()),
            Self::Op2 => ef - ep / (p + 1.0),
            Self::DStar => ratio(ef * ef, ep + f - ef),
            Self::Kulczynski2 => (ratio(ef, f) + ratio(ef, ef + ep)) / 2.0,
            Self::Zoltar => ratio(ef, f + ep + ratio(10000.0 * (f - ef) * ep, ef)),
            Self::Ample => (ratio(ef, f) - ratio(ep, p)).abs(),
            Self::Wong3 => wong3_in_thousandths(ef, ep) / 1000.0,
            Self::Gp13 => ef + ratio(ef, 2.0 * ep + ef),
        }
    }

    /// The line's key. Factors that all lines share are left out, to keep the numbers small.
    #[inline(always)]
    pub(crate) fn key<N: Whole>(self, line: Counts<N>, all: Counts<N>) -> Key<N> {
        let (zero, one) = (N::from(0), N::from(1));
        let Counts { failed: ef, passed: ep } = line;
        let (f, p, nf) = (all.failed.at_least(one), all.passed.at_least(one), all.failed - ef);
        let (numerator, denominator, tie_breaker) = match self {
            // Both Tarantula and SBI rise with ef/ep and with nothing else.
            Self::Tarantula => (ef, ef + ep, (ef * p).at_least(ep * f)),
            Self::Sbi | Self::Barinel => (ef, ef + ep, zero),
            Self::Jaccard => (ef, all.failed + ep, zero),
            Self::Ochiai => (ef * ef, ef + ep, zero),
            // All passed tests together weigh less than one failed test.
            Self::Op2 => (ef, one, zero - ep),
            // Cross products order x/0 rightly, so only 0/0 needs another denominator.
            Self::DStar => {
                let denominator = (ep + nf).at_least(one - ef);
                return Key { numerator: ef * ef, denominator, tie_breaker: zero };
            }
            Self::Kulczynski2 => (ef * (ef + ep + f), ef + ep, zero),
            Self::Zoltar => (ef * ef, ef * (f + ep) + N::from(10000) * nf * ep, zero),
            Self::Ample => ((ef * p - ep * f).at_least(ep * f - ef * p), one, zero),
            Self::Wong3 => (wong3_in_thousandths(ef, ep), one, zero),
            Self::Gp13 => (ef * (ep + ep + ef + one), ep + ep + ef, zero),
        };
        Key { numerator, denominator: denominator.at_least(one), tie_breaker }
    }

    /// A bound on every number that arises in making and comparing keys.
    pub(crate) fn largest_number(self, failures: usize, tests: usize) -> u128 {
        let (f, n) = (failures.max(1) as u128, tests as u128);
        match self {
            Self::Tarantula | Self::Sbi | Self::Jaccard | Self::Ochiai => f * f * n,
            Self::Op2 | Self::DStar | Self::Barinel | Self::Ample => f * f * n,
            Self::Kulczynski2 | Self::Gp13 => f * (2 * n + 1) * 2 * n,
            Self::Zoltar => 10_000 * f * f * f * n,
            Self::Wong3 => 1000 * n + 2790,
        }
    }

    /// Whether a line that a failed test runs always ranks above one that no failed test runs.
    pub(crate) fn puts_failures_first(self) -> bool {
        !matches!(self, Self::Ample | Self::Wong3)
    }

    /// Calls `work` with this formula as a constant, so that its loops are compiled for each.
    #[inline(always)]
    pub(crate) fn specialize<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self {
            Self::Tarantula => work(Self::Tarantula),
            Self::Sbi | Self::Barinel => work(Self::Sbi),
            Self::Jaccard => work(Self::Jaccard),
            Self::Ochiai => work(Self::Ochiai),
            Self::Op2 => work(Self::Op2),
            Self::DStar => work(Self::DStar),
            Self::Kulczynski2 => work(Self::Kulczynski2),
            Self::Zoltar => work(Self::Zoltar),
            Self::Ample => work(Self::Ample),
            Self::Wong3 => work(Self::Wong3),
            Self::Gp13 => work(Self::Gp13),
        }
    }
}

/// The weight of the passed tests grows ever more slowly, so it is the least of its three lines.
#[inline(always)]
fn wong3_in_thousandths<N: Whole>(ef: N, ep: N) -> N {
    let less = |slope, start| N::from(1000) * ef - (N::from(slope) * ep + N::from(start));
    less(1000, 0).at_least(less(100, 1800)).at_least(less(1, 2790))
}
