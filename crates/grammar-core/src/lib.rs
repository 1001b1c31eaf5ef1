//! Symbols, weighted rules and trees.
