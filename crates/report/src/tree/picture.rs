//! A tree in SVG.

use super::TreeDrawing;
use crate::canvas::{Canvas, Picture, Type, text_width};
use crate::colour::{DIFFERENT, INK, MUTED, SERIES};

const MARGIN: f64 = 8.0;
const GAP: f64 = 8.0;
const ROW: f64 = 30.0;
/// How far a label reaches above its baseline, and below, with some air.
const ASCENT: f64 = 12.0;
const DESCENT: f64 = 4.0;

impl TreeDrawing {
    pub fn picture(&self) -> Picture {
        let rooms = self.nodes.iter().map(|node| text_width(&node.label) + GAP);
        let (middles, width) = self.places(&rooms.collect::<Vec<_>>());
        let top = self.nodes[0].row;
        let baseline = |row: usize| MARGIN + ASCENT + ROW * (top - row) as f64;
        let mut canvas = Canvas::default();
        for (node, middle) in self.nodes.iter().zip(&middles) {
            let (x, y) = (MARGIN + middle, baseline(node.row));
            let (ink, edge) = match node.row {
                0 => (INK, MUTED),
                _ if node.is_marked => (DIFFERENT, DIFFERENT),
                _ => (SERIES[0], MUTED),
            };
            canvas.text((x, y), &node.label, Type::MIDDLE.coloured(ink));
            for &child in &node.children {
                // An edge slants for one row and then drops, inside its child's strip.
                let (to, row) = (MARGIN + middles[child], self.nodes[child].row);
                let mut points = vec![(x, y + DESCENT), (to, y + ROW - ASCENT)];
                if row + 1 < node.row {
                    points.push((to, baseline(row) - ASCENT));
                }
                canvas.line(&points, edge, 1.0, node.is_marked);
            }
        }
        canvas.finish(width + 2.0 * MARGIN, baseline(0) + DESCENT + MARGIN)
    }
}
