//! An SVG picture under construction. Styles are plain attributes, which every converter to PDF reads.

use std::fmt::Write;

use unicode_width::UnicodeWidthChar;

use crate::colour::INK;
use crate::markup::Escaped;

pub(crate) type Point = (f64, f64);

pub(crate) const FONT_SIZE: f64 = 13.0;

/// How a piece of text is set. Its point is on the baseline.
#[derive(Clone, Copy)]
pub(crate) struct Type<'a> {
    anchor: &'static str,
    pub colour: &'a str,
    pub size: f64,
    /// Degrees clockwise about the point.
    pub turn: f64,
}

impl Type<'_> {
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

    fn close(&mut self, element: &str, hint: &str) {
        let _ = match hint {
            "" => writeln!(self.body, "/>"),
            _ => writeln!(self.body, "><title>{}</title></{element}>", Escaped(hint)),
        };
    }

    /// The picture, on white so that it reads on a dark page too.
    pub fn finish(self, width: f64, height: f64) -> String {
        let (width, height) = (width.ceil(), height.ceil());
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
             font-family=\"Helvetica, Arial, sans-serif\" font-size=\"{FONT_SIZE}\" fill=\"{INK}\" stroke-linejoin=\"round\">\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n{}</svg>\n",
            self.body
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
