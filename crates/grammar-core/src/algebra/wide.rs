//! A float whose exponent does not run out.

use super::Semiring;

/// A number that is not negative, with the precision of an `f64` and a 64-bit exponent.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Wide {
    exponent: i64,
    /// In `[1, 2)`, or 0.
    mantissa: f64,
}

const MANTISSA_BITS: u32 = 52;
const BIAS: i64 = 1023;
const LARGEST_EXPONENT: i64 = i64::MAX / 8;

/// `2^exponent`, or 0 below the normal floats.
#[inline(always)]
fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + BIAS).clamp(0, 2 * BIAS + 1) as u64) << MANTISSA_BITS)
}

impl Wide {
    /// `value * 2^exponent`, where `value` is 0 or a normal float.
    #[inline(always)]
    fn new(value: f64, exponent: i64) -> Self {
        let bits = value.to_bits();
        let exponent = exponent + (bits >> MANTISSA_BITS) as i64 - BIAS;
        let scaled = Self {
            exponent: exponent.clamp(-LARGEST_EXPONENT, LARGEST_EXPONENT),
            mantissa: f64::from_bits(bits & ((1 << MANTISSA_BITS) - 1) | 1f64.to_bits()),
        };
        if value == 0.0 { Self::ZERO } else { scaled }
    }

    /// The nearest `f64`, which may be 0 or infinite.
    pub fn to_f64(self) -> f64 {
        let half = self.exponent / 2;
        self.mantissa * power_of_two(half) * power_of_two(self.exponent - half)
    }

    /// The natural logarithm.
    pub fn ln(self) -> f64 {
        match self.to_f64() {
            value if value.is_normal() => value.ln(),
            _ => self.mantissa.ln() + self.exponent as f64 * std::f64::consts::LN_2,
        }
    }

    /// This divided by a number that is not zero.
    pub fn over(self, divisor: Self) -> Self {
        Self::new(
            self.mantissa / divisor.mantissa,
            self.exponent - divisor.exponent,
        )
    }
}

impl Semiring for Wide {
    const ZERO: Self = Self {
        exponent: -2 * LARGEST_EXPONENT,
        mantissa: 0.0,
    };
    const ONE: Self = Self {
        exponent: 0,
        mantissa: 1.0,
    };

    #[inline]
    fn from_probability(probability: f64) -> Self {
        let lift = if probability < 1.0 { 64 } else { 0 };
        Self::new(probability * power_of_two(lift), -lift)
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        let exponent = self.exponent.max(other.exponent);
        let aligned = |x: &Self| x.mantissa * power_of_two(x.exponent - exponent);
        Self::new(aligned(self) + aligned(other), exponent)
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        Self::new(
            self.mantissa * other.mantissa,
            self.exponent + other.exponent,
        )
    }

    fn star(&self) -> Option<Self> {
        self.to_f64().star().map(Self::from_probability)
    }

    fn is_rounding_error_of(&self, total: &Self) -> bool {
        *self == Self::ZERO || self.over(*total).to_f64().is_rounding_error_of(&1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_floats_and_goes_beyond_them() {
        let wide = Wide::from_probability;
        for value in [0.0, 5e-324, 1e-300, 0.3, 1.0, 1e308] {
            assert_eq!(wide(value).to_f64(), value);
            assert_eq!(wide(value).plus(&wide(0.7)).to_f64(), value + 0.7);
        }
        let tiny = wide(1e-300).times(&wide(1e-300));
        assert!((tiny.plus(&tiny).ln() - (2f64.ln() - 600.0 * 10f64.ln())).abs() < 1e-12);
        assert!(Wide::ZERO < tiny && tiny.times(&Wide::ZERO) == Wide::ZERO);
    }
}
