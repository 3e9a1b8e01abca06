//! Numbers of about 32 digits, each the sum of two floats (Dekker, 1971), with no NaN among them.
//!
//! An expression's rounding errors stay some 15 digits below what one float holds. So two ways to
//! the same value end in the same float, and scores can be compared with `==`.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// What is left of a sum below this share of its terms is rounding error: 2^-80.
const NOISE: f64 = 1.0 / (1u128 << 80) as f64;

const LN_2: Precise = Precise { high: std::f64::consts::LN_2, low: 2.319_046_813_846_299_6e-17 };
const ZERO: Precise = Precise { high: 0.0, low: 0.0 };
const ONE: Precise = Precise { high: 1.0, low: 0.0 };

/// `high` is the nearest float, and `low` the rest.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Precise {
    high: f64,
    low: f64,
}

impl From<f64> for Precise {
    /// What is undefined becomes 0.
    #[inline(always)]
    fn from(value: f64) -> Self {
        if value.is_nan() || value == 0.0 { ZERO } else { Self { high: value, low: 0.0 } }
    }
}

impl Precise {
    /// The nearest float. Zero has no sign.
    pub fn rounded(self) -> f64 {
        self.high + 0.0
    }

    /// An operation's result in floats, and what that lacks. Infinities lack nothing.
    #[inline(always)]
    fn corrected(estimate: f64, error: f64) -> Self {
        let high = estimate + error;
        if high.is_finite() {
            Self { high, low: error - (high - estimate) }
        } else {
            estimate.into()
        }
    }

    /// The sum, however little of it is left.
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let exact_sum = |a: f64, b: f64| {
            let sum = a + b;
            (sum, (a - (sum - (sum - a))) + (b - (sum - a)))
        };
        let (high, high_error) = exact_sum(self.high, other.high);
        let (low, low_error) = exact_sum(self.low, other.low);
        let sum = Self::corrected(high, high_error + low);
        Self::corrected(sum.high, sum.low + low_error)
    }

    pub fn abs(self) -> Self {
        if self.high < 0.0 { -self } else { self }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        let root = Self::from(self.high.sqrt());
        Self::corrected(root.high, self.plus(-(root * root)).high / (2.0 * root.high))
    }

    /// The natural logarithm, by one step of Newton's method from the float's.
    pub fn ln(self) -> Self {
        let estimate = Self::from(self.high.ln());
        if !self.high.is_normal() || self.high < 0.0 {
            return estimate;
        }
        let logarithm = estimate.plus((self / estimate.exp()).plus(-ONE));
        if logarithm.high.abs() < NOISE { ZERO } else { logarithm }
    }

    fn exp(self) -> Self {
        const HALVINGS: i32 = 8;
        if !self.high.exp().is_normal() {
            return self.high.exp().into();
        }
        let twos = (self.high / LN_2.high).floor();
        let small = self.plus(-(LN_2 * twos.into())) * 0.5f64.powi(HALVINGS).into();
        // Taylor's series for e^x - 1, then squared as often as x was halved.
        let terms = (1..=11).rev().map(|n| small / f64::from(n).into());
        let series = terms.fold(ZERO, |rest, term| term * ONE.plus(rest));
        let less_one = (0..HALVINGS).fold(series, |s, _| s * s.plus(2.0.into()));
        ONE.plus(less_one) * 2f64.powi(twos as i32).into()
    }

    pub fn pow(self, exponent: Self) -> Self {
        let estimate = self.high.powf(exponent.high);
        if !estimate.is_normal() || !self.high.is_normal() || !exponent.high.is_finite() {
            return estimate.into();
        }
        if exponent.high.fract() != 0.0 || exponent.high.abs() > 64.0 {
            return (self.abs().ln() * exponent).exp() * estimate.signum().into();
        }
        let power = (0..exponent.high.abs() as u32).fold(ONE, |power, _| power * self);
        if exponent.high < 0.0 { ONE / power } else { power }
    }
}

impl Neg for Precise {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        // Not `-high`: a negative zero would turn the sign of x/0.
        Self { high: 0.0 - self.high, low: -self.low }
    }
}

impl Add for Precise {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let sum = self.plus(other);
        if sum.high.abs() < self.high.abs() * NOISE { ZERO } else { sum }
    }
}

impl Sub for Precise {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Precise {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = self.high * other.high;
        let error = self.high.mul_add(other.high, -product);
        Self::corrected(product, error + (self.high * other.low + self.low * other.high))
    }
}

impl Div for Precise {
    type Output = Self;

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        let quotient = self.high / other.high;
        let rest = (-quotient).mul_add(other.high, self.high) + (self.low - quotient * other.low);
        Self::corrected(quotient, rest / other.high)
    }
}
