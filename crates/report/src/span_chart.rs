//! A sentence's chart: how likely each span is to be a constituent.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use grammar_core::Tree;

use crate::canvas::{Canvas, KEY_HEIGHT, Picture, Point, Type, text_width};
use crate::{TooLarge, colour, markup};

const MARGIN: f64 = 10.0;
/// The width of a cell: the least, and the most that is spent to keep the words level.
const CELL: Range<f64> = 26.0..64.0;
/// Tokens that are wider than their cells slant by this many degrees.
const SLANT: f64 = 55.0;
/// Each shade in the terminal, after the least probability that it stands for.
const SHADES: [(f64, &str); 5] = [
    (0.8, "██"),
    (0.5, "▓▓"),
    (0.2, "▒▒"),
    (0.05, "░░"),
    (0.0, "· "),
];

/// The probabilities of a sentence's spans.
pub struct SpanChart {
    tokens: Vec<String>,
    chances: HashMap<Range<usize>, f32>,
    outlined: BTreeSet<(usize, usize)>,
}

impl SpanChart {
    /// The longest sentence.
    pub const MAX_TOKENS: usize = 300;

    /// Spans that are not given have probability zero. A picture outlines those of `tree`.
    pub fn new(
        tree: &Tree,
        spans: impl IntoIterator<Item = (Range<usize>, f32)>,
    ) -> Result<Self, TooLarge> {
        TooLarge::check(tree.token_count(), "tokens", Self::MAX_TOKENS)?;
        let phrases = tree
            .nodes()
            .map(|node| node.span())
            .filter(|span| span.len() > 1);
        Ok(Self {
            tokens: tree.tokens().map(markup::label).collect(),
            chances: spans.into_iter().collect(),
            outlined: phrases.map(|span| (span.start, span.end)).collect(),
        })
    }

    fn chance(&self, span: Range<usize>) -> f64 {
        f64::from(self.chances.get(&span).copied().unwrap_or(0.0))
    }

    /// A line for each token, after the spans that end in it. A span stands below its first token.
    pub fn text(&self) -> String {
        let mut out = String::new();
        for (last, token) in self.tokens.iter().enumerate() {
            for start in 0..last {
                let chance = self.chance(start..last + 1);
                out += SHADES
                    .iter()
                    .find(|shade| chance >= shade.0)
                    .unwrap_or(&SHADES[4])
                    .1;
            }
            out += &format!("{token}\n");
        }
        let key = SHADES[..4]
            .iter()
            .map(|(least, shade)| format!("{shade} {least}"));
        out + &format!("At least: {}\n", key.collect::<Vec<_>>().join("  "))
    }

    /// A pyramid over the sentence, with each span above the middle of its tokens.
    pub fn picture(&self) -> Picture {
        let length = self.tokens.len();
        let widest = self
            .tokens
            .iter()
            .map(|token| text_width(token))
            .fold(0.0, f64::max);
        let is_level = widest + 6.0 <= CELL.end && length <= 16;
        let cell = if is_level {
            (widest + 6.0).max(40.0)
        } else {
            CELL.start
        };
        let (sine, cosine) = SLANT.to_radians().sin_cos();
        let overhangs = self.tokens.iter().enumerate();
        let overhangs = overhangs.map(|(at, token)| text_width(token) * cosine - cell * at as f64);
        let left = MARGIN
            + if is_level {
                0.0
            } else {
                overhangs.fold(0.0, f64::max)
            };
        let half = cell / 2.0;
        let base = MARGIN + half * length as f64;
        let middle = |start: usize, end: usize| {
            (
                left + half * (start + end) as f64,
                base - half * (end - start - 1) as f64,
            )
        };
        let corners = |(x, y): Point| [(x - half, y), (x, y - half), (x + half, y), (x, y + half)];

        let mut canvas = Canvas::default();
        for end in 2..=length {
            for start in 0..end - 1 {
                let (chance, at) = (self.chance(start..end), middle(start, end));
                let (first, last) = (&self.tokens[start], &self.tokens[end - 1]);
                let hint = match chance >= 0.005 {
                    true => format!("{first} … {last}: {chance:.3}"),
                    false => String::new(),
                };
                canvas.tile(&corners(at), &colour::blue(chance), &hint);
                if chance >= 0.05 {
                    canvas.percentage(at, chance);
                }
            }
        }
        for &(start, end) in &self.outlined {
            let [first, second, third, fourth] = corners(middle(start, end));
            canvas.line(
                &[first, second, third, fourth, first],
                colour::DIFFERENT,
                1.6,
                false,
            );
        }
        for (at, token) in self.tokens.iter().enumerate() {
            let (x, y) = middle(at, at + 1);
            match is_level {
                true => canvas.text((x, y + 15.0), token, Type::MIDDLE),
                false => canvas.text((x + 4.0, y + 6.0), token, Type::END.turned(-SLANT)),
            }
        }
        // A tall pyramid leaves room for the key in its top right corner.
        let right = left + cell * length as f64;
        let key = if base > 2.0 * KEY_HEIGHT {
            right - 80.0
        } else {
            right + MARGIN
        };
        let key_end = canvas.key((key, MARGIN), "P(span)", ["0", "100%"], colour::blue);
        let below = if is_level { 20.0 } else { 12.0 + widest * sine };
        canvas.finish(
            right.max(key_end) + MARGIN,
            (base + below).max(KEY_HEIGHT) + MARGIN,
        )
    }
}
