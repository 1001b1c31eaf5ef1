//! The small pieces of GBNF: names, literals, classes, token names and repetition bounds.

use super::{TokenName, TokenTerminal};
use crate::CharSet;

/// The largest number that `{m,n}` may hold.
pub const MAX_REPETITION: u32 = 1_000_000_000;

/// A byte offset, and what is wrong there.
pub(super) type Fault = (usize, String);

pub(super) struct Scanner<'a> {
    text: &'a str,
    pub at: usize,
    /// Faults after which reading can go on.
    pub faults: Vec<Fault>,
    /// The first literal or class that spans lines: legal, but the likely cause of a later fault.
    pub spans_lines: Option<usize>,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            at: text.len() - text.trim_start_matches('\u{feff}').len(),
            faults: Vec::new(),
            spans_lines: None,
        }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        self.at += if found { expected.len() } else { 0 };
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// Skips white space and comments, and tells whether a line ended among them.
    pub fn skip_space(&mut self) -> bool {
        let mut line_ended = false;
        loop {
            line_ended |= self.take_while(char::is_whitespace).contains(['\n', '\r']);
            if !self.eat("#") {
                return line_ended;
            }
            self.take_while(|c| c != '\n' && c != '\r');
        }
    }

    /// A rule's name, or nothing.
    pub fn name(&mut self) -> &'a str {
        self.take_while(is_name_character)
    }

    /// The rest of a literal whose quote is at `open`.
    pub fn literal(&mut self, open: usize) -> Result<String, Fault> {
        let mut text = String::new();
        while !self.eat("\"") {
            let at = self.at;
            let character = char::from_u32(self.code_point(open)?);
            let fix = "a surrogate is not a character; write the whole one as \\UHHHHHHHH";
            text.push(character.ok_or_else(|| (at, fix.into()))?);
        }
        Ok(text)
    }

    /// The rest of a class whose bracket is at `open`.
    pub fn class(&mut self, open: usize) -> Result<CharSet, Fault> {
        let negated = self.eat("^");
        let mut ranges = Vec::new();
        while !self.eat("]") {
            let at = self.at;
            let low = self.code_point(open)?;
            let is_range = !self.rest().starts_with("-]") && self.eat("-");
            let high = if is_range {
                self.code_point(open)?
            } else {
                low
            };
            if low > high {
                let range = &self.text[at..self.at];
                let fix = "put the lower end first, or write \\- for a hyphen";
                self.faults
                    .push((at, format!("the range {range} is reversed; {fix}")));
            }
            // No text holds a surrogate, so a range that ends among them stops short of them.
            ranges.push((
                char::from_u32(low).unwrap_or('\u{e000}'),
                char::from_u32(high).unwrap_or('\u{d7ff}'),
            ));
        }
        let set = CharSet::new(ranges);
        Ok(if negated { set.complement() } else { set })
    }

    fn code_point(&mut self, open: usize) -> Result<u32, Fault> {
        let at = self.at;
        match self.character(open)? {
            '\\' => {}
            end @ ('\n' | '\r') => {
                self.spans_lines.get_or_insert(open);
                let _ = end == '\r' && self.eat("\n");
                return Ok('\n'.into());
            }
            plain => return Ok(plain.into()),
        }
        let digits = match self.character(open)? {
            'x' => 2,
            'u' => 4,
            'U' => 8,
            't' => return Ok('\t'.into()),
            'r' => return Ok('\r'.into()),
            'n' => return Ok('\n'.into()),
            itself @ ('\\' | '"' | '[' | ']' | '-') => return Ok(itself.into()),
            _ => {
                let known = r#"\t \r \n \\ \" \[ \] \- \xHH \uHHHH \UHHHHHHHH"#;
                return Err((at, format!("unknown escape; GBNF has {known}")));
            }
        };
        let hex = self
            .rest()
            .get(..digits)
            .filter(|hex| !hex.starts_with('+'));
        let value = hex.and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let value = value.ok_or_else(|| (at, format!("this escape needs {digits} hex digits")))?;
        if value > char::MAX.into() {
            return Err((at, "code points end at \\U0010FFFF".into()));
        }
        self.at += digits;
        Ok(value)
    }

    fn character(&mut self, open: usize) -> Result<char, Fault> {
        let character = self.peek().ok_or_else(|| self.unclosed(open))?;
        self.at += character.len_utf8();
        Ok(character)
    }

    pub fn unclosed(&self, open: usize) -> Fault {
        let (what, close) = match self.text.as_bytes()[open] {
            b'"' => ("literal", '"'),
            b'[' => ("class", ']'),
            _ => ("group", ')'),
        };
        (open, format!("this {what} is not closed; add {close}"))
    }

    /// `<[id]>` or `<text>`, perhaps after `!`.
    pub fn token(&mut self) -> Result<TokenTerminal, Fault> {
        let negated = self.eat("!");
        let open = self.at;
        let malformed = || {
            let fix = "a token is written <[id]> or <text>, and ! goes only before one";
            (open, fix.to_owned())
        };
        let name = if self.eat("<[") {
            let id = self.take_while(|c| c.is_ascii_digit()).parse();
            let id = id.ok().filter(|_| self.eat("]>"));
            TokenName::Id(id.ok_or_else(malformed)?)
        } else {
            let head = self.take_while(|c| !matches!(c, '>' | '\n' | '\r'));
            if !(head.starts_with('<') && self.eat(">")) {
                return Err(malformed());
            }
            TokenName::Text(self.text[open..self.at].into())
        };
        Ok(TokenTerminal { name, negated })
    }

    /// The rest of `{m}`, `{m,}` or `{m,n}` whose brace is at `open`.
    pub fn bounds(&mut self, open: usize) -> Result<(u32, Option<u32>), Fault> {
        let min = self.number()?;
        let max = if self.eat(",") { self.number()? } else { min };
        let (Some(min), true) = (min, self.eat("}")) else {
            return Err((open, "a repetition is written {m}, {m,} or {m,n}".into()));
        };
        if let Some(max) = max.filter(|&max| max < min) {
            let message = format!("the minimum {min} is above the maximum {max}; swap them");
            self.faults.push((open, message));
        }
        Ok((min, max))
    }

    fn number(&mut self) -> Result<Option<u32>, Fault> {
        self.skip_space();
        let at = self.at;
        let digits = self.take_while(|c| c.is_ascii_digit());
        self.skip_space();
        match digits.parse() {
            _ if digits.is_empty() => Ok(None),
            Ok(number @ 0..=MAX_REPETITION) => Ok(Some(number)),
            _ => Err((at, format!("a bound may be at most {MAX_REPETITION}"))),
        }
    }
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '-' | '_')
}
