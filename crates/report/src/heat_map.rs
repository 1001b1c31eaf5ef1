//! A table of shares, as shades.

use crate::canvas::{Canvas, KEY_HEIGHT, Picture, Type, text_width};
use crate::{colour, markup};

const WIDTH: f64 = 28.0;
const HEIGHT: f64 = 18.0;
const MARGIN: f64 = 8.0;

/// Named rows and columns, with a share from 0 to 1 in each cell.
#[derive(Clone, Debug)]
pub struct HeatMap {
    pub columns: Vec<String>,
    /// Each row's name, and a share for each column.
    pub rows: Vec<(String, Vec<f64>)>,
}

impl HeatMap {
    pub fn picture(&self) -> Picture {
        let columns: Vec<_> = self
            .columns
            .iter()
            .map(|name| markup::label(name))
            .collect();
        let rows: Vec<_> = self.rows.iter().map(|row| markup::label(&row.0)).collect();
        let widest = |names: &[String]| {
            names
                .iter()
                .map(|name| text_width(name))
                .fold(0.0, f64::max)
        };
        let (left, top) = (
            widest(&rows) + 2.0 * MARGIN,
            widest(&columns) + 2.0 * MARGIN,
        );
        let mut canvas = Canvas::default();
        for (column, name) in columns.iter().enumerate() {
            let x = left + WIDTH * (column as f64 + 0.5);
            canvas.text((x + 4.5, top - 6.0), name, Type::START.turned(-90.0));
        }
        let mut y = top;
        for (name, (_, shares)) in rows.iter().zip(&self.rows) {
            canvas.text((left - 6.0, y + 13.5), name, Type::END);
            for (column, (label, &share)) in columns.iter().zip(shares).enumerate() {
                let x = left + WIDTH * column as f64;
                let corners = [
                    (x, y),
                    (x + WIDTH, y),
                    (x + WIDTH, y + HEIGHT),
                    (x, y + HEIGHT),
                ];
                let hint = match share > 0.0 {
                    true => format!("{name}, {label}: {:.1}%", 100.0 * share),
                    false => String::new(),
                };
                canvas.tile(&corners, &colour::blue(share), &hint);
                if share >= 0.05 {
                    canvas.percentage((x + WIDTH / 2.0, y + HEIGHT / 2.0), share);
                }
            }
            y += HEIGHT;
        }
        let key = (left + WIDTH * columns.len() as f64 + 14.0, top);
        let right = canvas.key(key, "Share", ["0", "100%"], colour::blue);
        canvas.finish(right, y.max(top + KEY_HEIGHT) + MARGIN)
    }
}
