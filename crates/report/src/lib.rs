//! Pictures and pages from plain data. The pictures are SVG with no scripts, style sheets or fonts of their own.
//!
//! ```
//! use report::{Document, LineChart, TreeDrawing};
//!
//! let tree = "(S (N dogs) (V bark))".parse()?;
//! let drawing = TreeDrawing::new(&tree)?;
//! assert_eq!(drawing.text(80), "     S\n  ┌──┴──┐\n  N     V\ndogs  bark\n");
//!
//! let mut chart = LineChart::new("Epoch", "Perplexity");
//! chart.line("compound", [(1.0, 410.0), (2.0, 330.0)]);
//! chart.line("compound", [(1.0, 420.0), (2.0, 325.0)]);
//! chart.line("neural", [(1.0, 400.0), (2.0, 340.0)]);
//!
//! let mut page = Document::new("Two models");
//! page.figure(chart.picture(), "Learning curves").figure(drawing.picture(), "A tree");
//! assert_eq!(page.html().matches("<svg").count(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod axes;
mod canvas;
mod colour;
mod document;
mod heat_map;
mod line_chart;
mod markup;
mod scatter;
mod span_chart;
mod table;
mod tree;

pub use canvas::Picture;
pub use document::Document;
pub use heat_map::HeatMap;
pub use line_chart::LineChart;
pub use scatter::{Dot, Scatter};
pub use span_chart::SpanChart;
pub use table::Table;
pub use tree::TreeDrawing;

/// A drawing grows with the square of its subject, so that has a limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("too large to draw: {size} {unit}, and the limit is {limit}")]
pub struct TooLarge {
    pub size: usize,
    pub unit: &'static str,
    pub limit: usize,
}

impl TooLarge {
    fn check(size: usize, unit: &'static str, limit: usize) -> Result<(), Self> {
        match size <= limit {
            true => Ok(()),
            false => Err(Self { size, unit, limit }),
        }
    }
}
