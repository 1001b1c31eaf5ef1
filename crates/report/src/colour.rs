//! Colours that readers with any common colour blindness can tell apart.

pub(crate) const INK: &str = "#1a1a1a";
pub(crate) const GRID: &str = "#e4e4e4";

/// Okabe and Ito's palette, without its yellow, which is too faint on white.
pub(crate) const SERIES: [&str; 7] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
];
