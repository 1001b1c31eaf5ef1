//! The semirings that the chart runs over, and vectors of them.

use std::array;

use grammar_core::algebra::{Semiring, Wide};

/// How many start positions one vector holds.
pub(super) const LANES: usize = 8;

/// A value for each of [`LANES`] spans that end at one place and start at neighbouring ones.
#[derive(Clone, Debug)]
#[repr(align(32))]
pub(super) struct Lanes<S>(pub [S; LANES]);

impl<S: Semiring> Lanes<S> {
    pub const ZERO: Self = Self([const { S::ZERO }; LANES]);

    /// Adds `vector` times `scalar`.
    #[inline(always)]
    pub fn add_scaled(&mut self, vector: &Self, scalar: &S) {
        let (mut sum, vector, scalar) = (self.clone(), vector.clone(), scalar.clone());
        for lane in 0..LANES {
            sum.0[lane].add_product(&vector.0[lane], &scalar);
        }
        *self = sum;
    }

    #[inline(always)]
    pub fn is_live(&self) -> bool {
        self.0
            .iter()
            .fold(false, |live, value| live | (*value != S::ZERO))
    }

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> S {
        let product = |lane: usize| self.0[lane].times(&other.0[lane]);
        let [a, b, c, d]: [S; LANES / 2] = array::from_fn(
            #[inline(always)]
            |lane| product(lane).plus(&product(lane + LANES / 2)),
        );
        a.plus(&c).plus(&b.plus(&d))
    }
}

/// A semiring whose values are numbers of some kind.
pub(super) trait Number: Semiring + Copy + PartialOrd {
    /// The natural logarithm of the probability that this stands for.
    fn ln(self) -> f64;
}

/// A semiring of sums of probabilities.
pub(super) trait Sum: Number {
    fn to_f64(self) -> f64;
    fn reciprocal(self) -> Self;
}

impl Number for f64 {
    fn ln(self) -> f64 {
        self.ln()
    }
}

impl Sum for f64 {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self
    }

    fn reciprocal(self) -> Self {
        self.recip()
    }
}

impl Number for Wide {
    fn ln(self) -> f64 {
        self.ln()
    }
}

impl Sum for Wide {
    #[inline(always)]
    fn to_f64(self) -> f64 {
        self.to_f64()
    }

    fn reciprocal(self) -> Self {
        Self::ONE.over(self)
    }
}

/// The log probability of the best derivation: Viterbi's semiring.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Best(pub f64);

impl Semiring for Best {
    const ZERO: Self = Self(f64::NEG_INFINITY);
    const ONE: Self = Self(0.0);

    fn from_probability(probability: f64) -> Self {
        Self(probability.ln())
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        // A comparison is one instruction, unlike `max`. Without the addition it would become a
        // masked store, which is many times slower.
        let own = self.0 + 0.0;
        Self(if own > other.0 { own } else { other.0 })
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        Self(self.0 + other.0)
    }

    /// The sum over each cycle is known to converge, so going round never pays.
    fn star(&self) -> Option<Self> {
        Some(Self::ONE)
    }
}

impl Number for Best {
    fn ln(self) -> f64 {
        self.0
    }
}

/// [`Best`] in 32-bit fixed point, for weights of at most one: half the memory, and sums that do
/// not depend on their order. A log probability under -1024 counts as impossible, which can hide
/// a sentence's best tree only by leaving it none.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct QuickBest(i32);

impl QuickBest {
    const STEPS_PER_UNIT: f64 = (1 << 20) as f64;
}

impl Semiring for QuickBest {
    const ZERO: Self = Self(i32::MIN / 2);
    const ONE: Self = Self(0);

    /// Rounds down, so that every cycle costs something.
    fn from_probability(probability: f64) -> Self {
        Self::ZERO.plus(&Self(
            (probability.ln() * Self::STEPS_PER_UNIT).floor() as i32
        ))
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        Self((self.0 + other.0).clamp(Self::ZERO.0, Self::ONE.0))
    }

    #[inline(always)]
    fn add_product(&mut self, left: &Self, right: &Self) {
        self.0 = self.0.max(left.0 + right.0);
    }

    fn star(&self) -> Option<Self> {
        Some(Self::ONE)
    }
}

impl Number for QuickBest {
    fn ln(self) -> f64 {
        f64::from(self.0) / Self::STEPS_PER_UNIT
    }
}
