//! Pictures and pages from plain data. The pictures are SVG with no scripts, style sheets or fonts of their own.
//!
//! ```
//! use report::LineChart;
//!
//! let mut chart = LineChart::new("Epoch", "Perplexity");
//! chart.line("compound", [(1.0, 410.0), (2.0, 330.0)]);
//! chart.line("compound", [(1.0, 420.0), (2.0, 325.0)]);
//! chart.line("neural", [(1.0, 400.0), (2.0, 340.0)]);
//! assert!(chart.svg().starts_with("<svg"));
//! ```

mod axes;
mod canvas;
mod colour;
mod line_chart;
mod markup;

pub use line_chart::LineChart;
