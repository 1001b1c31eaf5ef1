//! An SVG picture under construction. Styles are plain attributes, which every converter to PDF reads.

use std::fmt::Write;

use unicode_width::UnicodeWidthChar;

use crate::colour::{self, INK, MUTED};
use crate::markup::Escaped;

pub(crate) type Point = (f64, f64);

pub(crate) const FONT_SIZE: f64 = 13.0;
/// Of what [`Canvas::key`] draws.
pub(crate) const KEY_HEIGHT: f64 = 104.0;

/// How a piece of text is set. Its point is on the baseline.
#[derive(Clone, Copy)]
pub(crate) struct Type<'a> {
    anchor: &'static str,
    colour: &'a str,
    size: f64,
    /// Degrees clockwise about the point.
    turn: f64,
}

impl<'a> Type<'a> {
    pub const START: Self = Self::anchored("start");
    pub const MIDDLE: Self = Self::anchored("middle");
    pub const END: Self = Self::anchored("end");

    const fn anchored(anchor: &'static str) -> Self {
        Self {
            anchor,
            colour: INK,
            size: FONT_SIZE,
            turn: 0.0,
        }
    }

    pub fn coloured(self, colour: &'a str) -> Self {
        Self { colour, ..self }
    }

    pub fn small(self) -> Self {
        Self { size: 10.0, ..self }
    }

    pub fn turned(self, turn: f64) -> Self {
        Self { turn, ..self }
    }
}

/// A little over the width of `text` in Helvetica at [`FONT_SIZE`]. The viewer picks the font, so it cannot be exact.
pub(crate) fn text_width(text: &str) -> f64 {
    let ems = |character: char| match character {
        'i' | 'j' | 'l' | 'f' | 't' | 'I' | '.' | ',' | ':' | ';' | '\'' | '!' | ' ' => 0.3,
        'r' | '-' | '(' | ')' | '`' => 0.36,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 0.92,
        'A'..='Z' | '&' => 0.74,
        ' '..='~' => 0.58,
        _ => [0.0, 0.7, 1.02][character.width().unwrap_or(2).min(2)],
    };
    FONT_SIZE * text.chars().map(ems).sum::<f64>()
}

#[derive(Default)]
pub(crate) struct Canvas {
    body: String,
}

impl Canvas {
    pub fn text(&mut self, (x, y): Point, text: &str, style: Type) {
        let out = &mut self.body;
        let _ = write!(out, r#"<text x="{x:.1}" y="{y:.1}""#);
        if style.anchor != "start" {
            let _ = write!(out, r#" text-anchor="{}""#, style.anchor);
        }
        if style.colour != INK {
            let _ = write!(out, r#" fill="{}""#, style.colour);
        }
        if style.size != FONT_SIZE {
            let _ = write!(out, r#" font-size="{}""#, style.size);
        }
        if style.turn != 0.0 {
            let _ = write!(out, r#" transform="rotate({} {x:.1} {y:.1})""#, style.turn);
        }
        let _ = writeln!(out, ">{}</text>", Escaped(text));
    }

    pub fn line(&mut self, points: &[Point], colour: &str, width: f64, dashed: bool) {
        let dashes = if dashed {
            r#" stroke-dasharray="5 3""#
        } else {
            ""
        };
        let _ = writeln!(
            self.body,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="{width}"{dashes}/>"#,
            list(points)
        );
    }

    /// `hint` shows when the pointer rests on the dot.
    pub fn dot(&mut self, (x, y): Point, radius: f64, colour: &str, hint: &str) {
        let _ = write!(
            self.body,
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}""#
        );
        self.close("circle", hint);
    }

    /// A filled shape with a thin white edge.
    pub fn tile(&mut self, corners: &[Point], colour: &str, hint: &str) {
        let _ = write!(
            self.body,
            r##"<polygon points="{}" fill="{colour}" stroke="#fff""##,
            list(corners)
        );
        self.close("polygon", hint);
    }

    /// A key to a scale of colours, which runs from `low` at the bottom to `high`. Returns its right edge.
    pub fn key(
        &mut self,
        (x, y): Point,
        title: &str,
        [low, high]: [&str; 2],
        scale: fn(f64) -> String,
    ) -> f64 {
        const STEPS: u8 = 20;
        self.text((x, y + 10.0), title, Type::START);
        for step in 0..STEPS {
            let (top, share) = (
                y + 18.0 + 4.0 * f64::from(step),
                f64::from(step) / f64::from(STEPS - 1),
            );
            // Each band overlaps the next, so that no seam shows.
            let _ = writeln!(
                self.body,
                r#"<rect x="{x:.1}" y="{top:.1}" width="12" height="5" fill="{}"/>"#,
                scale(1.0 - share)
            );
        }
        self.text((x + 17.0, y + 28.0), high, Type::START);
        self.text((x + 17.0, y + 98.0), low, Type::START);
        x + 6.0 + text_width(title).max(17.0 + text_width(high))
    }

    /// A share from 0 to 1 as a percentage, on a tile of its colour.
    pub fn percentage(&mut self, (x, y): Point, share: f64) {
        let style = Type::MIDDLE.small().coloured(colour::ink_on_blue(share));
        self.text((x, y + 3.5), &format!("{:.0}", 100.0 * share), style);
    }

    fn place(&mut self, (x, y): Point, picture: &Picture) {
        let _ = writeln!(
            self.body,
            "<g transform=\"translate({x} {y})\">\n{}</g>",
            picture.body
        );
    }

    fn close(&mut self, element: &str, hint: &str) {
        let _ = match hint {
            "" => writeln!(self.body, "/>"),
            _ => writeln!(self.body, "><title>{}</title></{element}>", Escaped(hint)),
        };
    }

    pub fn finish(self, width: f64, height: f64) -> Picture {
        Picture {
            body: self.body,
            width: width.ceil(),
            height: height.ceil(),
        }
    }
}

/// A finished picture.
#[derive(Clone, Debug)]
pub struct Picture {
    body: String,
    width: f64,
    height: f64,
}

impl Picture {
    /// One picture of several, each below the last.
    pub fn stack(pictures: impl IntoIterator<Item = Self>) -> Self {
        let (mut canvas, mut width, mut height) = (Canvas::default(), 0.0, 0.0);
        for picture in pictures {
            canvas.place((0.0, height), &picture);
            width = picture.width.max(width);
            height += picture.height;
        }
        canvas.finish(width, height)
    }

    /// The picture with a line of text above it.
    pub fn titled(&self, title: &str) -> Self {
        const ROOM: f64 = 20.0;
        let mut canvas = Canvas::default();
        canvas.text((8.0, ROOM - 3.0), title, Type::START.coloured(MUTED));
        canvas.place((0.0, ROOM), self);
        canvas.finish(self.width.max(16.0 + text_width(title)), self.height + ROOM)
    }

    /// An SVG document, on white so that it reads on a dark page too.
    pub fn svg(&self) -> String {
        let Self {
            body,
            width,
            height,
        } = self;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"Helvetica, Arial, sans-serif\" font-size=\"{FONT_SIZE}\" fill=\"{INK}\" stroke-linejoin=\"round\">\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{body}</svg>\n"
        )
    }
}

fn list(points: &[Point]) -> String {
    let pairs: Vec<_> = points
        .iter()
        .map(|(x, y)| format!("{x:.1},{y:.1}"))
        .collect();
    pairs.join(" ")
}
