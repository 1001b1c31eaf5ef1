//! Cuts NLTK's grammar syntax into tokens.

use std::borrow::Cow;

use crate::{CharSet, SourceError};

#[derive(Debug, PartialEq)]
pub(super) enum Token<'a> {
    Name(Cow<'a, str>),
    Quoted(Cow<'a, str>),
    /// `$[a-z]`, in a grammar over characters.
    Set(CharSet),
    /// `$"<[7]>"`, in a grammar over characters.
    Special(String),
    Weight(f64),
    Bar,
    Arrow,
    EndOfLine,
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    rest: &'a str,
    /// Where the latest token began.
    pub start: usize,
    pub over_characters: bool,
}

const LINE_ENDS: [char; 2] = ['\n', '\r'];

fn is_blank(c: char) -> bool {
    c.is_whitespace() && !LINE_ENDS.contains(&c)
}

/// The text of the next line, if `text` is a backslash that ends its own.
fn after_joining_backslash(text: &str) -> Option<&str> {
    let rest = text.strip_prefix('\\')?.trim_start_matches(is_blank);
    let next = rest
        .strip_prefix("\r\n")
        .or_else(|| rest.strip_prefix(LINE_ENDS));
    next.or(rest.is_empty().then_some(rest))
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            rest: text.trim_start_matches('\u{feff}'),
            start: 0,
            over_characters: false,
        }
    }

    pub fn error(&self, message: impl Into<String>) -> SourceError {
        SourceError::at(self.text, self.start, message)
    }

    /// Moves to the next line that holds something; false at the end of the text.
    pub fn next_line(&mut self) -> bool {
        loop {
            self.rest = self.rest.trim_start();
            if !self.rest.starts_with('#') || self.rest.starts_with("#%pcfg ") {
                return !self.rest.is_empty();
            }
            self.skip_line();
        }
    }

    fn skip_line(&mut self) {
        self.rest = &self.rest[self.rest.find(LINE_ENDS).unwrap_or(self.rest.len())..];
    }

    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches(is_blank);
        while let Some(next) = after_joining_backslash(self.rest) {
            self.rest = next.trim_start_matches(is_blank);
        }
        self.start = self.text.len() - self.rest.len();
    }

    /// Takes `prefix` if it comes next on this line.
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.skip_blanks();
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// A rule's parent and its arrow. NLTK allows `->` inside a name, so a name is cut at one
    /// only if no other arrow follows it.
    pub fn parent(&mut self) -> Result<Cow<'a, str>, SourceError> {
        let mut cut = self.clone();
        let Token::Name(name) = self.token()? else {
            return Err(self.error("expected a nonterminal, as in `S -> NP 'runs'`"));
        };
        if self.eat("->") {
            return Ok(name);
        }
        cut.skip_blanks();
        if name.contains("->") {
            let name = cut.name(true)?;
            if cut.eat("->") {
                *self = cut;
                return Ok(name);
            }
        }
        Err(self.error(if self.rest.starts_with("::=") {
            "expected `->`; a grammar with `::=` is GBNF, and its file name must end in .gbnf"
        } else {
            "expected `->`: a grammar has rules such as `S -> NP 'runs'`, and a final `\\` continues one on the next line"
        }))
    }

    pub fn token(&mut self) -> Result<Token<'a>, SourceError> {
        self.skip_blanks();
        let mut ahead = self.rest.chars();
        Ok(match (ahead.next(), ahead.next()) {
            (None | Some('\n' | '\r' | '#'), _) => {
                self.skip_line();
                Token::EndOfLine
            }
            (Some('|'), _) => self.advance(1, Token::Bar),
            (Some('-'), Some('>')) => self.advance(2, Token::Arrow),
            (Some('['), _) => Token::Weight(self.weight()?),
            (Some(quote @ ('\'' | '"')), _) => Token::Quoted(self.quoted(quote)?),
            (Some('$'), Some('\'')) => Token::Quoted(self.escaped('\'')?.into()),
            (Some('$'), Some('[')) if self.over_characters => Token::Set(self.set()?),
            (Some('$'), Some('"')) if self.over_characters => Token::Special(self.escaped('"')?),
            (Some('‘' | '’' | '“' | '”' | '„'), _) => {
                return Err(self.error("a typographic quote; put terminals between ' or \""));
            }
            _ => Token::Name(self.name(false)?),
        })
    }

    fn advance<T>(&mut self, bytes: usize, value: T) -> T {
        self.rest = &self.rest[bytes..];
        value
    }

    fn weight(&mut self) -> Result<f64, SourceError> {
        let end = self
            .rest
            .find([']', '\n', '\r'])
            .filter(|&end| self.rest[end..].starts_with(']'));
        let number = end.map_or("", |end| self.rest[1..end].trim());
        let significant = || {
            number
                .split(['e', 'E'])
                .next()
                .is_some_and(|digits| digits.contains(|c| ('1'..='9').contains(&c)))
        };
        match (end, number.parse::<f64>()) {
            (_, Ok(0.0)) if significant() => {
                Err(self.error("this weight is too small for a 64-bit float"))
            }
            (Some(end), Ok(weight)) if weight.is_finite() && weight >= 0.0 => {
                Ok(self.advance(end + 1, weight))
            }
            _ if number.contains('=') => Err(self.error("feature structures are not supported")),
            _ => {
                Err(self
                    .error("expected a weight such as [0.25]: not negative, with a decimal point"))
            }
        }
    }

    fn quoted(&mut self, quote: char) -> Result<Cow<'a, str>, SourceError> {
        let mut joined = String::new();
        self.rest = &self.rest[1..];
        loop {
            let end = self
                .rest
                .find([quote, '\n', '\r'])
                .unwrap_or(self.rest.len());
            let piece = &self.rest[..end];
            if self.rest[end..].starts_with(quote) {
                let word = if joined.is_empty() {
                    piece.into()
                } else {
                    (joined + piece).into()
                };
                return Ok(self.advance(end + 1, word));
            }
            let kept = piece.trim_end().strip_suffix('\\');
            let next = kept.and_then(|kept| after_joining_backslash(&self.rest[kept.len()..]));
            let (Some(kept), Some(next)) = (kept, next) else {
                return Err(self.error(format!(
                    "this {quote} is not closed on its line; terminals have no escapes, so write \"it's\" or '\"'"
                )));
            };
            joined = joined + kept.trim_end() + " ";
            self.rest = next.trim_start_matches(is_blank);
        }
    }

    fn name(&mut self, stop_at_arrow: bool) -> Result<Cow<'a, str>, SourceError> {
        let ends = |c: char| c.is_whitespace() || matches!(c, '|' | '[' | '\'' | '"');
        let plain = self
            .rest
            .find(|c| ends(c) || c == '\\')
            .unwrap_or(self.rest.len());
        if !stop_at_arrow && !self.rest[plain..].starts_with('\\') {
            return Ok(self.advance(plain, self.rest[..plain].into()));
        }
        let mut name = String::new();
        while self.rest.starts_with(|c| !ends(c))
            && after_joining_backslash(self.rest).is_none()
            && !(stop_at_arrow && self.rest.starts_with("->"))
        {
            name.extend(self.character()?);
        }
        Ok(name.into())
    }

    /// One character or escape. `\u{}` is nothing, which lets an empty name be written.
    fn character(&mut self) -> Result<Option<char>, SourceError> {
        if let Some(rest) = self.rest.strip_prefix("\\u{") {
            let (digits, rest) = rest.split_once('}').unwrap_or(("?", ""));
            let character = u32::from_str_radix(digits, 16)
                .ok()
                .and_then(char::from_u32);
            if character.is_none() && !digits.is_empty() {
                return Err(self.error("expected a code point in hexadecimal, as in \\u{20}"));
            }
            self.rest = rest;
            return Ok(character);
        }
        let mut ahead = self.rest.chars();
        match (ahead.next(), ahead.next()) {
            (None | Some('\n' | '\r'), _) => Err(self.error("this is not closed on its line")),
            (Some('\\'), Some(c @ ('#' | '\'' | '"' | '|' | '%'))) => Ok(self.advance(2, Some(c))),
            (Some(c), _) => Ok(self.advance(c.len_utf8(), Some(c))),
        }
    }

    /// The characters between `$` with its quote and the closing quote.
    fn escaped(&mut self, close: char) -> Result<String, SourceError> {
        let mut text = self.advance(2, String::new());
        while !self.rest.starts_with(close) {
            text.extend(self.character()?);
        }
        Ok(self.advance(1, text))
    }

    fn set(&mut self) -> Result<CharSet, SourceError> {
        let mut ranges = self.advance(2, Vec::new());
        while !self.rest.starts_with(']') {
            let low = self.character()?;
            let high = if self.rest.starts_with('-') {
                self.advance(1, ());
                self.character()?
            } else {
                low
            };
            let range = low.zip(high).filter(|(low, high)| low <= high);
            ranges.push(range.ok_or_else(|| self.error("this set has a reversed range"))?);
        }
        Ok(self.advance(1, CharSet::new(ranges)))
    }
}
