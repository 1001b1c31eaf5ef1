//! Symbols, weighted rules and trees.

pub mod text;
pub mod tree;

pub use tree::{Tree, TreeBuilder};
