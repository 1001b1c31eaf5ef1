//! Numbers of parses, which never overflow.

use std::fmt;
use std::sync::Arc;

use grammar_core::algebra::Semiring;
use num_bigint::BigUint;

/// Counts are exact up to this many binary digits.
pub const MAX_COUNT_BITS: u64 = 1 << 16;

/// How many derivations a sentence has. It prints as a whole number, or as `infinite`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Count(Size);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Size {
    Small(u64),
    Large(Arc<BigUint>),
    /// Finite, but past [`MAX_COUNT_BITS`].
    Huge,
    Infinite,
}

impl Count {
    /// Whether a cycle of unary or empty rules gives derivations without end.
    pub fn is_infinite(&self) -> bool {
        self.0 == Size::Infinite
    }

    /// The count, if it fits.
    pub fn to_u64(&self) -> Option<u64> {
        match self.0 {
            Size::Small(count) => Some(count),
            _ => None,
        }
    }

    pub(super) fn is_huge(&self) -> bool {
        self.0 == Size::Huge
    }

    #[inline(never)]
    fn combine(&self, other: &Self, operation: fn(&BigUint, &BigUint) -> BigUint) -> Self {
        let large = match (&self.0, &other.0) {
            (Size::Infinite, _) | (_, Size::Infinite) => return Self(Size::Infinite),
            (Size::Huge, _) | (_, Size::Huge) => return Self(Size::Huge),
            (Size::Small(left), Size::Small(right)) => operation(&(*left).into(), &(*right).into()),
            (Size::Small(small), Size::Large(large)) | (Size::Large(large), Size::Small(small)) => {
                operation(large, &(*small).into())
            }
            (Size::Large(left), Size::Large(right)) => operation(left, right),
        };
        Self(if large.bits() > MAX_COUNT_BITS {
            Size::Huge
        } else {
            Size::Large(Arc::new(large))
        })
    }
}

impl From<u64> for Count {
    fn from(count: u64) -> Self {
        Self(Size::Small(count))
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Size::Small(count) => count.fmt(f),
            Size::Large(count) => count.fmt(f),
            Size::Huge => write!(f, "over 2^{MAX_COUNT_BITS}"),
            Size::Infinite => f.write_str("infinite"),
        }
    }
}

impl Semiring for Count {
    const ZERO: Self = Self(Size::Small(0));
    const ONE: Self = Self(Size::Small(1));

    fn from_probability(_: f64) -> Self {
        Self::ONE
    }

    #[inline]
    fn plus(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (Size::Small(left), Size::Small(right)) if let Some(sum) = left.checked_add(*right) => {
                sum.into()
            }
            (Size::Small(0), only) | (only, Size::Small(0)) => Self(only.clone()),
            _ => self.combine(other, |left, right| left + right),
        }
    }

    #[inline]
    fn times(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (Size::Small(left), Size::Small(right))
                if let Some(product) = left.checked_mul(*right) =>
            {
                product.into()
            }
            (Size::Small(0), _) | (_, Size::Small(0)) => Self::ZERO,
            (Size::Small(1), only) | (only, Size::Small(1)) => Self(only.clone()),
            _ => self.combine(other, |left, right| left * right),
        }
    }

    fn star(&self) -> Option<Self> {
        Some(if *self == Self::ZERO {
            Self::ONE
        } else {
            Self(Size::Infinite)
        })
    }
}
