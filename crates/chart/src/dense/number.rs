//! The two kinds of number that the recursion runs on: scaled floats, and logarithms for the rare
//! sentence in which one span's symbols differ by more than a float can hold.

use std::borrow::Cow;
use std::ops::{Add, Mul};

use crate::kernels::{self, Isa, Matrix, MatrixMut, Semiring, Update};

pub(super) trait Number:
    Copy + PartialOrd + Add<Output = Self> + Mul<Output = Self>
{
    const ZERO: Self;

    fn from_probabilities(values: &[f32]) -> Cow<'_, [Self]>;
    fn from_ln(value: f32) -> Self;
    fn to_f32(self) -> f32;
    fn ln(self) -> f64;
    fn reciprocal(self) -> Self;
    fn power_of_two(exponent: i32) -> Self;

    /// The power of two to divide `values` by, or `None` if one may have lost terms to underflow.
    fn scale(values: &[Self]) -> Option<i32>;

    fn product(
        isa: Isa,
        semiring: Semiring,
        update: Update,
        out: MatrixMut<Self>,
        left: Matrix<Self>,
        right: Matrix<Self>,
    );

    /// Runs `fill` on numbers of this kind, and leaves them in `out`.
    fn write_to(out: &mut [f32], fill: impl FnOnce(&mut [Self]));
}

const MANTISSA_BITS: u32 = 23;
const EXPONENT_BIAS: i32 = 127;
/// Beside a sum of at least 2^-96, the terms that underflowed are below its rounding error.
const SAFE_EXPONENT: i32 = 96;

impl Number for f32 {
    const ZERO: Self = 0.0;

    fn from_probabilities(values: &[f32]) -> Cow<'_, [Self]> {
        Cow::Borrowed(values)
    }

    fn from_ln(value: f32) -> Self {
        value.exp()
    }

    fn to_f32(self) -> f32 {
        self
    }

    fn ln(self) -> f64 {
        f64::from(self).ln()
    }

    fn reciprocal(self) -> Self {
        self.recip()
    }

    fn power_of_two(exponent: i32) -> Self {
        Self::from_bits(((exponent + EXPONENT_BIAS).max(0) as u32) << MANTISSA_BITS)
    }

    fn scale(values: &[Self]) -> Option<i32> {
        // The biased exponents fit 16 bits, whose minimum every processor takes in vectors.
        let exponents = values
            .iter()
            .map(|value| (value.to_bits() >> MANTISSA_BITS) as i16);
        let (low, high) = exponents.fold((i16::MAX, 0), |(low, high), e| (low.min(e), high.max(e)));
        let (low, high) = (
            i32::from(low) - EXPONENT_BIAS,
            i32::from(high) - EXPONENT_BIAS,
        );
        (low - high.max(0) >= -SAFE_EXPONENT && high <= SAFE_EXPONENT).then_some(high)
    }

    fn product(
        isa: Isa,
        semiring: Semiring,
        update: Update,
        out: MatrixMut,
        left: Matrix,
        right: Matrix,
    ) {
        kernels::product(isa, semiring, update, out, left, right);
    }

    fn write_to(out: &mut [f32], fill: impl FnOnce(&mut [Self])) {
        fill(out);
    }
}

/// A probability held as its natural logarithm.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Log(f64);

impl Add for Log {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (low, high) = if self < other {
            (self, other)
        } else {
            (other, self)
        };
        if low == Self::ZERO || high.0 - low.0 > 30.0 {
            return high;
        }
        Self(high.0 + (low.0 - high.0).exp().ln_1p())
    }
}

impl Mul for Log {
    type Output = Self;

    #[expect(clippy::suspicious_arithmetic_impl, reason = "logarithms add")]
    fn mul(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Number for Log {
    const ZERO: Self = Self(f64::NEG_INFINITY);

    fn from_probabilities(values: &[f32]) -> Cow<'_, [Self]> {
        values
            .iter()
            .map(|&value| Self(f64::from(value).ln()))
            .collect()
    }

    fn from_ln(value: f32) -> Self {
        Self(value.into())
    }

    fn to_f32(self) -> f32 {
        self.0.exp() as f32
    }

    fn ln(self) -> f64 {
        self.0
    }

    fn reciprocal(self) -> Self {
        Self(-self.0)
    }

    fn power_of_two(exponent: i32) -> Self {
        Self(f64::from(exponent) * std::f64::consts::LN_2)
    }

    fn scale(_: &[Self]) -> Option<i32> {
        Some(0)
    }

    fn product(
        _: Isa,
        semiring: Semiring,
        update: Update,
        mut out: MatrixMut<Self>,
        left: Matrix<Self>,
        right: Matrix<Self>,
    ) {
        let (rows, depth) = left.shape();
        for row in 0..rows {
            let entries = out.row(row);
            if update == Update::Set {
                entries.fill(Self::ZERO);
            }
            for k in (0..depth).filter(|&k| left.get(row, k) != Self::ZERO) {
                for (column, entry) in entries.iter_mut().enumerate() {
                    let term = left.get(row, k) * right.get(k, column);
                    match semiring {
                        Semiring::Sum => *entry = *entry + term,
                        Semiring::Max => *entry = Self(entry.0.max(term.0)),
                    }
                }
            }
        }
    }

    fn write_to(out: &mut [f32], fill: impl FnOnce(&mut [Self])) {
        let mut numbers = vec![Self::ZERO; out.len()];
        fill(&mut numbers);
        out.iter_mut()
            .zip(numbers)
            .for_each(|(out, number)| *out = number.to_f32());
    }
}
