//! Sums and maxima over infinitely many derivations, written once over semirings
//! (Goodman 1999, "Semiring Parsing").

mod closure;
mod fixed_point;
mod wide;

pub use closure::{Closure, Step, components};
pub use fixed_point::{Term, least_solution};
pub use wide::Wide;

/// Values that combine across alternatives with `plus`, and along one derivation with `times`.
pub trait Semiring: Clone + PartialEq + Send + Sync {
    const ZERO: Self;
    const ONE: Self;

    /// The value of a rule with this probability.
    fn from_probability(probability: f64) -> Self;

    fn plus(&self, other: &Self) -> Self;

    fn times(&self, other: &Self) -> Self;

    /// `1 + x + x² + …`, or `None` if that diverges.
    fn star(&self) -> Option<Self>;

    /// Whether adding this to `total` changes it by no more than rounding could have.
    fn is_rounding_error_of(&self, _total: &Self) -> bool {
        false
    }

    /// Adds `left` times `right`.
    #[inline(always)]
    fn add_product(&mut self, left: &Self, right: &Self) {
        *self = self.plus(&left.times(right));
    }
}

/// A cycle whose probability is closer to one than this counts as divergent.
const ALMOST_ONE: f64 = 1.0 - 1e-12;

/// Why a system of equations has no usable solution.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unsolvable {
    /// The sum over the cycles through these variables is infinite.
    Diverges(Vec<u32>),
    /// These variables form so tangled a cycle that solving for them would take too long.
    TooLarge(Vec<u32>),
}

impl Unsolvable {
    fn renamed(self, name: impl Fn(u32) -> u32) -> Self {
        match self {
            Self::Diverges(cycle) => Self::Diverges(cycle.into_iter().map(name).collect()),
            Self::TooLarge(cycle) => Self::TooLarge(cycle.into_iter().map(name).collect()),
        }
    }
}

impl Semiring for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    fn from_probability(probability: f64) -> Self {
        probability
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        self * other
    }

    fn star(&self) -> Option<Self> {
        (*self < ALMOST_ONE).then(|| 1.0 / (1.0 - self))
    }

    fn is_rounding_error_of(&self, total: &Self) -> bool {
        // At a double root, an error of 1e-16 in a weight moves the solution by its square root.
        *self <= total * 1e-6
    }
}
