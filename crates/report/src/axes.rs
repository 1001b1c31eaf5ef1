//! The frame of a plot: two axes with round ticks, a grid and titles.

use crate::canvas::{Canvas, Point, Type, text_width};
use crate::colour::{GRID, INK};

const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 270.0;
const TOP: f64 = 14.0;

/// Evenly spaced round numbers that enclose the data.
struct Ticks {
    first: f64,
    step: f64,
    steps: usize,
}

impl Ticks {
    fn enclosing(values: impl Iterator<Item = f64> + Clone) -> Self {
        let low = values.clone().reduce(f64::min).unwrap_or(0.0);
        let high = values.clone().reduce(f64::max).unwrap_or(1.0);
        let (low, high) = match high - low > 1e-9 * high.abs() {
            true => (low, high),
            false => (low - 1.0, high + 1.0),
        };
        let rough = (high - low) / 9.0;
        let power = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let mut step = steps.find(|&step| step >= rough).unwrap_or(10.0 * power);
        // There is no epoch 1.5.
        if values.into_iter().all(|value| value.fract() == 0.0) {
            step = step.max(1.0);
        }
        let (first, last) = ((low / step).floor(), (high / step).ceil());
        Self {
            first,
            step,
            steps: ((last - first) as usize).clamp(1, 12),
        }
    }

    fn labelled(&self) -> impl Iterator<Item = (f64, String)> {
        let decimals = (-self.step.log10().floor()).max(0.0) as usize;
        (0..=self.steps).map(move |index| {
            let value = (self.first + index as f64) * self.step + 0.0;
            let label = format!("{value:.decimals$}").replace('-', "−");
            (index as f64 / self.steps as f64, label)
        })
    }

    fn fraction(&self, value: f64) -> f64 {
        (value / self.step - self.first) / self.steps as f64
    }
}

pub(crate) struct Axes {
    x: Ticks,
    y: Ticks,
    left: f64,
}

impl Axes {
    /// Draws axes that enclose `points`, which are finite.
    pub fn draw(
        canvas: &mut Canvas,
        (x_title, y_title): (&str, &str),
        points: impl Iterator<Item = Point> + Clone,
    ) -> Self {
        let x = Ticks::enclosing(points.clone().map(|point| point.0));
        let y = Ticks::enclosing(points.map(|point| point.1));
        let widths = y.labelled().map(|(_, label)| text_width(&label));
        let left = 36.0 + widths.fold(0.0, f64::max);
        let (right, bottom) = (left + WIDTH, TOP + HEIGHT);
        for (fraction, label) in y.labelled() {
            let at = bottom - fraction * HEIGHT;
            canvas.line(&[(left, at), (right, at)], GRID, 1.0, false);
            canvas.text((left - 7.0, at + 4.5), &label, Type::END);
        }
        // Every other label goes where they would touch.
        let widths = x.labelled().map(|(_, label)| text_width(&label) + 6.0);
        let stride = (widths.fold(1.0, f64::max) * x.steps as f64 / WIDTH).ceil();
        for (fraction, label) in x.labelled().step_by(stride as usize) {
            let at = left + fraction * WIDTH;
            canvas.line(&[(at, bottom), (at, bottom + 4.0)], INK, 1.0, false);
            canvas.text((at, bottom + 18.0), &label, Type::MIDDLE);
        }
        let frame = [(left, TOP), (left, bottom), (right, bottom)];
        canvas.line(&frame, INK, 1.0, false);
        canvas.text((left + WIDTH / 2.0, bottom + 38.0), x_title, Type::MIDDLE);
        let upright = Type::MIDDLE.turned(-90.0);
        canvas.text((17.0, TOP + HEIGHT / 2.0), y_title, upright);
        Self { x, y, left }
    }

    /// Where a point of the data goes.
    pub fn place(&self, (x, y): Point) -> Point {
        (
            self.left + WIDTH * self.x.fraction(x),
            TOP + HEIGHT * (1.0 - self.y.fraction(y)),
        )
    }

    /// The top left corner of the room for a legend.
    pub fn legend(&self) -> Point {
        (self.left + WIDTH + 22.0, TOP)
    }

    pub fn height(&self) -> f64 {
        TOP + HEIGHT + 48.0
    }
}
