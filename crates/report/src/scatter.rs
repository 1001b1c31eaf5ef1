//! Points in a plane, coloured by a third value.

use crate::axes::Axes;
use crate::canvas::{Canvas, Picture};
use crate::colour;

/// A point of a [`Scatter`].
#[derive(Clone, Debug)]
pub struct Dot {
    pub x: f64,
    pub y: f64,
    /// What its colour shows.
    pub value: usize,
    /// Shown while the pointer rests on it, unless it is empty.
    pub hint: String,
}

/// A scatter plot.
#[derive(Clone, Debug)]
pub struct Scatter {
    /// Of the two axes and the colours.
    pub titles: [String; 3],
    pub dots: Vec<Dot>,
}

impl Scatter {
    pub fn picture(&self) -> Picture {
        let [x_title, y_title, colour_title] = &self.titles;
        let dots = self
            .dots
            .iter()
            .filter(|dot| dot.x.is_finite() && dot.y.is_finite());
        let mut canvas = Canvas::default();
        let axes = Axes::draw(
            &mut canvas,
            (x_title, y_title),
            dots.clone().map(|dot| (dot.x, dot.y)),
        );
        // A few very large values would leave all others one colour.
        let mut values: Vec<_> = dots.clone().map(|dot| dot.value).collect();
        values.sort_unstable();
        let at = |percent: usize| {
            values
                .get(values.len() * percent / 100)
                .copied()
                .unwrap_or(0)
        };
        let (low, high) = (at(0), at(98));
        let radius = if values.len() > 500 { 1.9 } else { 3.0 };
        for dot in dots {
            let colour = colour::spectrum((dot.value - low) as f64 / (high - low).max(1) as f64);
            canvas.dot(axes.place((dot.x, dot.y)), radius, &colour, &dot.hint);
        }
        let more = if values.last() > Some(&high) { "+" } else { "" };
        let (low, high) = (low.to_string(), format!("{high}{more}"));
        let right = canvas.key(axes.legend(), colour_title, [&low, &high], colour::spectrum);
        canvas.finish(right, axes.height())
    }
}
