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
        *self = Self(array::from_fn(
            #[inline(always)]
            |lane| self.0[lane].plus(&vector.0[lane].times(scalar)),
        ));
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
pub(super) struct Best<F>(pub F);

macro_rules! best_in {
    ($float:ty) => {
        impl Semiring for Best<$float> {
            const ZERO: Self = Self(<$float>::NEG_INFINITY);
            const ONE: Self = Self(0.0);

            fn from_probability(probability: f64) -> Self {
                Self(probability.ln() as $float)
            }

            #[inline(always)]
            fn plus(&self, other: &Self) -> Self {
                // Unlike `max`, this is one instruction. No value is NaN.
                if other.0 > self.0 { *other } else { *self }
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

        impl Number for Best<$float> {
            fn ln(self) -> f64 {
                self.0.into()
            }
        }
    };
}

best_in!(f32);
best_in!(f64);
