//! Reads bracketed trees, on one line or many, and finds its feet again after a broken one.

use std::collections::VecDeque;
use std::str::FromStr;

use super::{Tree, TreeBuilder, escape};

/// Lines between trees that start like this are headers, comments or markup.
const COMMENTS: [&str; 5] = ["*x*", "#", ";", "%", "<"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {fault}")]
pub struct BracketError {
    /// Counted from one.
    pub line: usize,
    pub fault: BracketFault,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BracketFault {
    #[error("the tree that starts here lacks a closing bracket")]
    Unclosed,
    #[error("a closing bracket has no opening one (a bracket in a token is written `\\)`)")]
    Unopened,
    #[error("`{0}` stands outside any tree; expected trees such as `(S (N dogs) (V bark))`")]
    StrayText(String),
    #[error("expected one tree")]
    NotOneTree,
}

/// The trees of a text, each with the line on which it starts.
///
/// After an error, reading goes on with the next tree that starts a line.
pub struct TreeReader<'a> {
    text: &'a str,
    place: Place,
    builder: TreeBuilder,
    ready: VecDeque<(usize, Tree)>,
    /// Set once a tree has run to the end of the text. From then on the layout says where
    /// trees start, so that many broken trees do not take quadratic time.
    trust_layout: bool,
}

#[derive(Clone, Copy)]
struct Place {
    offset: usize,
    line: usize,
    line_start: usize,
}

impl<'a> TreeReader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            place: Place {
                offset: 0,
                line: 1,
                line_start: 0,
            },
            builder: TreeBuilder::new(),
            ready: VecDeque::new(),
            trust_layout: false,
        }
    }

    /// The line that reading has reached, counted from one.
    pub fn line(&self) -> usize {
        self.place.line
    }

    /// Reads up to the next line that starts a tree and is indented no further than this one.
    /// A stray bracket spoils that whole stretch, since what closed early is only a fragment.
    fn read_stretch(&mut self) -> Result<(), BracketError> {
        let mut margin = None;
        let mut fault = None;
        let mut next_stretch = None;
        let mut tree_line = self.place.line;
        let mut line = 0;
        while let Some(byte) = self.skip_space() {
            let depth = self.builder.depth();
            if line < self.place.line {
                if depth == 0 && COMMENTS.iter().any(|mark| self.rest().starts_with(mark)) {
                    let rest = self.rest();
                    self.place.offset += rest.find(['\n', '\r']).unwrap_or(rest.len());
                    continue;
                }
                let indent = self.place.offset - self.place.line_start;
                if indent <= *margin.get_or_insert(indent) && line > 0 && byte == b'(' {
                    let outer_bracket = self.rest()[1..].trim_start().starts_with('(');
                    if depth == 0 || self.trust_layout || outer_bracket {
                        break;
                    }
                    next_stretch.get_or_insert(self.place);
                }
            }
            line = self.place.line;
            match byte {
                b'(' => {
                    if depth == 0 {
                        tree_line = line;
                    }
                    self.place.offset += 1;
                    self.skip_space();
                    let label = self.atom();
                    self.builder.open(&escape::read(label));
                    self.read_blank_token();
                }
                b')' => {
                    self.place.offset += 1;
                    self.builder.close();
                    if depth == 1 {
                        let tree = self.finish_tree();
                        self.ready.push_back((tree_line, tree));
                    } else if depth == 0 {
                        fault.get_or_insert((line, BracketFault::Unopened));
                    }
                }
                _ => {
                    let token = self.atom();
                    if depth > 0 {
                        self.builder.leaf(&escape::read(token));
                    } else if fault.is_none() {
                        let start = token.chars().take(40).collect();
                        fault = Some((line, BracketFault::StrayText(start)));
                    }
                }
            }
        }
        if self.builder.depth() > 0 {
            self.builder.finish();
            fault.get_or_insert((tree_line, BracketFault::Unclosed));
            if let Some(place) = next_stretch {
                self.place = place;
                self.trust_layout = true;
            }
        }
        fault.map_or(Ok(()), |(line, fault)| {
            self.ready.clear();
            Err(BracketError { line, fault })
        })
    }

    fn finish_tree(&mut self) -> Tree {
        let tree = self.builder.finish();
        if tree.text.is_empty() && tree.token_count() == 0 {
            return Tree::no_parse();
        }
        tree
    }

    /// Non-ASCII white space is indentation, except where it is all that stands under a tag.
    fn read_blank_token(&mut self) {
        let rest = self.rest().trim_ascii_start();
        if rest.as_bytes().first().is_none_or(u8::is_ascii) {
            return;
        }
        let after = rest.trim_start_matches(|c: char| c.is_whitespace() && !c.is_ascii());
        if after.len() < rest.len() && after.starts_with(')') {
            self.builder.leaf(&rest[..rest.len() - after.len()]);
        }
    }

    /// Moves to the next bracket or atom and returns its first byte.
    fn skip_space(&mut self) -> Option<u8> {
        let bytes = self.text.as_bytes();
        loop {
            let byte = *bytes.get(self.place.offset)?;
            if byte.is_ascii_whitespace() {
                self.place.offset += 1;
                if byte == b'\n' || (byte == b'\r' && bytes.get(self.place.offset) != Some(&b'\n'))
                {
                    self.place.line += 1;
                    self.place.line_start = self.place.offset;
                }
            } else if byte.is_ascii() {
                return Some(byte);
            } else {
                let start = self.place.offset;
                if !self.atom().chars().all(char::is_whitespace) {
                    self.place.offset = start;
                    return Some(byte);
                }
            }
        }
    }

    fn atom(&mut self) -> &'a str {
        let rest = self.rest();
        let mut previous = 0;
        let length = rest.bytes().position(|byte| {
            let escaped = std::mem::replace(&mut previous, byte) == b'\\';
            byte.is_ascii_whitespace() || (matches!(byte, b'(' | b')') && !escaped)
        });
        let atom = &rest[..length.unwrap_or(rest.len())];
        self.place.offset += atom.len();
        atom
    }

    fn rest(&self) -> &'a str {
        &self.text[self.place.offset..]
    }
}

impl Iterator for TreeReader<'_> {
    type Item = Result<(usize, Tree), BracketError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.is_empty()
            && let Err(error) = self.read_stretch()
        {
            return Some(Err(error));
        }
        self.ready.pop_front().map(Ok)
    }
}

impl FromStr for Tree {
    type Err = BracketError;

    fn from_str(text: &str) -> Result<Self, BracketError> {
        let mut trees = TreeReader::new(text);
        match (trees.next().transpose()?, trees.next().transpose()?) {
            (Some((_, tree)), None) => Ok(tree),
            (_, second) => Err(BracketError {
                line: second.map_or(1, |(line, _)| line),
                fault: BracketFault::NotOneTree,
            }),
        }
    }
}
