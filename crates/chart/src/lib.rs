//! Sums and maxima over all the trees of a sentence.
//!
//! A grammar supplies rule weights, and a chart never knows where they came from. [`dense`] is for
//! grammars in which every binary rule has a weight, and [`sparse`] for grammars as people write
//! them. Each of those pages has an example.

pub mod dense;
pub mod kernels;
mod likelihood;
mod spans;
pub mod sparse;

pub use likelihood::Likelihood;
pub use spans::SpanTable;
