//! Lines through points, such as learning curves.

use crate::axes::Axes;
use crate::canvas::{Canvas, Picture, Point, Type, text_width};
use crate::colour::SERIES;

/// A line with more points than this has no dots on it.
const MAX_DOTS: usize = 30;

/// Named series of lines on one pair of axes, with a legend.
#[derive(Clone, Debug)]
pub struct LineChart {
    x_title: String,
    y_title: String,
    names: Vec<String>,
    /// Each line, after its place in `names`.
    lines: Vec<(usize, Vec<Point>)>,
}

impl LineChart {
    pub fn new(x_title: &str, y_title: &str) -> Self {
        Self {
            x_title: x_title.into(),
            y_title: y_title.into(),
            names: Vec::new(),
            lines: Vec::new(),
        }
    }

    /// Adds a line through the finite ones of `points`. Lines of one name, such as a model's runs, share a
    /// colour and an entry in the legend. From the eighth name on, the colours repeat with dashes.
    pub fn line(&mut self, name: &str, points: impl IntoIterator<Item = (f64, f64)>) -> &mut Self {
        let known = self.names.iter().position(|known| known == name);
        let series = known.unwrap_or_else(|| {
            self.names.push(name.into());
            self.names.len() - 1
        });
        let finite = |(x, y): &Point| x.is_finite() && y.is_finite();
        let points = points.into_iter().filter(finite).collect();
        self.lines.push((series, points));
        self
    }

    /// The [`picture`](Self::picture) as an SVG document.
    pub fn svg(&self) -> String {
        self.picture().svg()
    }

    pub fn picture(&self) -> Picture {
        let mut canvas = Canvas::default();
        let points = self.lines.iter().flat_map(|line| &line.1).copied();
        let axes = Axes::draw(&mut canvas, (&self.x_title, &self.y_title), points);
        let pen = |series: usize| (SERIES[series % SERIES.len()], series >= SERIES.len());
        for (series, points) in &self.lines {
            let (colour, dashed) = pen(*series);
            let places: Vec<_> = points.iter().map(|&point| axes.place(point)).collect();
            canvas.line(&places, colour, 1.6, dashed);
            if places.len() <= MAX_DOTS {
                for place in places {
                    canvas.dot(place, 2.4, colour, "");
                }
            }
        }
        let (left, mut y) = axes.legend();
        let mut right = left;
        for (series, name) in self.names.iter().enumerate() {
            let (colour, dashed) = pen(series);
            canvas.line(
                &[(left, y + 6.0), (left + 22.0, y + 6.0)],
                colour,
                2.4,
                dashed,
            );
            canvas.text((left + 28.0, y + 10.5), name, Type::START);
            right = right.max(left + 34.0 + text_width(name));
            y += 19.0;
        }
        canvas.finish(right, axes.height().max(y))
    }
}
