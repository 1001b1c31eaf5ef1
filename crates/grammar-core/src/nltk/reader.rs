//! Reads NLTK's grammar syntax.

use super::lexer::{Lexer, Token};
use super::{VERSION, is_one};
use crate::{
    BuildError, CharSet, Conventions, Grammar, GrammarBuilder, NonterminalId, SourceError, Symbol,
    Terminal, Unit,
};

/// How to read a grammar.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// Take the weights as counts, and divide each by its parent's total.
    pub normalise: bool,
}

/// Why a text is not a grammar.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Syntax(#[from] SourceError),
    /// Some parent's weights do not sum to one, or an alternative lacks the weight it needs.
    #[error(transparent)]
    Weights(SourceError),
    #[error(transparent)]
    Build(#[from] BuildError),
}

/// Reads a grammar. It is weighted if any alternative has a weight.
pub fn read(text: &str, options: ReadOptions) -> Result<Grammar, Error> {
    let mut reader = Reader {
        lexer: Lexer::new(text),
        builder: GrammarBuilder::new(Unit::Words),
        conventions: Conventions::default(),
        alternatives: Vec::new(),
        children: Vec::new(),
        starts: Vec::new(),
        any_sums: false,
    };
    let mut parent = None;
    while reader.lexer.next_line() {
        if reader.lexer.eat("#%pcfg") {
            reader.setting()?;
        } else if reader.lexer.eat("%") {
            reader.start_symbols()?;
            parent = None;
        } else {
            if !reader.lexer.eat("|") {
                let name = reader.lexer.parent()?;
                parent = Some(reader.builder.nonterminal(&name));
            }
            reader
                .alternatives(parent.ok_or_else(|| reader.lexer.error("`|` continues no rule"))?)?;
        }
    }
    reader.finish(text, options)
}

struct Alternative {
    parent: NonterminalId,
    children: std::ops::Range<usize>,
    weight: Option<f64>,
    offset: usize,
}

struct Reader<'a> {
    lexer: Lexer<'a>,
    builder: GrammarBuilder,
    conventions: Conventions,
    alternatives: Vec<Alternative>,
    children: Vec<Symbol>,
    starts: Vec<Alternative>,
    any_sums: bool,
}

impl Reader<'_> {
    /// The alternatives from here to the end of the line.
    fn alternatives(&mut self, parent: NonterminalId) -> Result<(), SourceError> {
        let (mut from, mut weight, mut offset) = (self.children.len(), None, None);
        loop {
            let token = self.lexer.token()?;
            let begin = *offset.get_or_insert(self.lexer.start);
            let builder = &mut self.builder;
            match token {
                Token::Name(name) => self.children.push(builder.nonterminal(&name).into()),
                Token::Quoted(text) if self.lexer.over_characters => {
                    let sets = text.chars().map(|c| Terminal::Chars(CharSet::single(c)));
                    self.children.extend(sets.map(|set| builder.terminal(set)));
                }
                Token::Quoted(word) => self.children.push(builder.word(&word)),
                Token::Set(set) => self.children.push(builder.terminal(Terminal::Chars(set))),
                Token::Special(name) => self
                    .children
                    .push(builder.terminal(Terminal::Token(name.into()))),
                Token::Weight(value) => weight = Some(value),
                Token::Arrow => {
                    return Err(self
                        .lexer
                        .error("a second `->`; start each rule on a line of its own"));
                }
                Token::Bar | Token::EndOfLine => {
                    let children = from..self.children.len();
                    self.alternatives.push(Alternative {
                        parent,
                        children,
                        weight,
                        offset: begin,
                    });
                    if token == Token::EndOfLine {
                        return Ok(());
                    }
                    (from, weight, offset) = (self.children.len(), None, None);
                }
            }
        }
    }

    /// `%start A`, or `%start A [0.3] | B [0.7]`. As in NLTK, the last such line holds.
    fn start_symbols(&mut self) -> Result<(), SourceError> {
        if self.lexer.token()? != Token::Name("start".into()) {
            return Err(self
                .lexer
                .error("the only directive is %start; write a nonterminal % as \\%"));
        }
        let from = self.alternatives.len();
        self.alternatives(NonterminalId(0))?;
        self.starts = self.alternatives.split_off(from);
        for start in &mut self.starts {
            let [Symbol::Nonterminal(symbol)] = self.children[start.children.clone()] else {
                return Err(self
                    .lexer
                    .error("expected `%start A`, or `%start A [0.3] | B [0.7]`"));
            };
            start.parent = symbol;
        }
        Ok(())
    }

    fn setting(&mut self) -> Result<(), SourceError> {
        let (Token::Name(key), Token::Name(value)) = (self.lexer.token()?, self.lexer.token()?)
        else {
            return Err(self.lexer.error("expected `#%pcfg KEY VALUE`"));
        };
        match (&*key, &*value) {
            ("version", number) if number.parse().is_ok_and(|number: u32| number <= VERSION) => {}
            ("version", _) => return Err(self.lexer.error("this file needs a newer pcfg")),
            ("hidden-prefix", _) => self.conventions.hidden_prefix = Some(value.into()),
            ("annotation-mark", _) => self.conventions.annotation_mark = Some(value.into()),
            ("unknown", _) => self.conventions.unknown = Some(value.into()),
            ("sums", "any") => self.any_sums = true,
            ("input", "characters") if self.children.is_empty() && self.alternatives.is_empty() => {
                self.builder = GrammarBuilder::new(Unit::Characters);
                self.lexer.over_characters = true;
            }
            ("input", "characters") => {
                return Err(self
                    .lexer
                    .error("this line must come before %start and the rules"));
            }
            _ => {
                return Err(self
                    .lexer
                    .error(format!("`{key} {value}` is not a setting")));
            }
        }
        match self.lexer.token()? {
            Token::EndOfLine => Ok(()),
            _ => Err(self.lexer.error("a setting has one value")),
        }
    }

    fn finish(mut self, text: &str, options: ReadOptions) -> Result<Grammar, Error> {
        let fault =
            |at: &Alternative, message| Error::Weights(SourceError::at(text, at.offset, message));
        let weighted = self.alternatives.iter().any(|rule| rule.weight.is_some());
        for rule in &self.alternatives {
            let children = &self.children[rule.children.clone()];
            if weighted {
                // NLTK gives a missing weight the value 0.
                self.builder
                    .weighted_rule(rule.parent, children, rule.weight.unwrap_or(0.0));
            } else {
                self.builder.rule(rule.parent, children);
            }
        }
        let even = if weighted {
            1.0 / self.starts.len() as f64
        } else {
            1.0
        };
        for start in &self.starts {
            self.builder
                .start(start.parent, start.weight.unwrap_or(even));
        }
        self.builder.conventions(self.conventions);
        let grammar = self.builder.build()?;
        if !weighted {
            return match self.starts.iter().find(|start| start.weight.is_some()) {
                Some(start) => Err(fault(
                    start,
                    "start symbols have weights, but no rule has".into(),
                )),
                None => Ok(grammar),
            };
        }

        let sums: Vec<f64> = grammar
            .nonterminals()
            .map(|id| grammar.total_weight(id))
            .collect();
        let is_off = |rule: &&Alternative| !self.any_sums && !is_one(sums[rule.parent.index()]);
        let mut bare = self
            .alternatives
            .iter()
            .filter(|rule| rule.weight.is_none());
        if let Some(rule) = bare.find(|rule| options.normalise || is_off(rule)) {
            let parent = grammar.name(rule.parent);
            return Err(fault(
                rule,
                format!(
                    "this alternative of {parent} has no weight, but others in the grammar have; add one such as [0.5]"
                ),
            ));
        }
        if options.normalise {
            return Ok(grammar.normalised());
        }
        let advice = "not 1; correct them, or pass --normalise to read weights as counts";
        if let Some(rule) = self.alternatives.iter().find(is_off) {
            let (parent, sum) = (grammar.name(rule.parent), sums[rule.parent.index()] as f32);
            return Err(fault(
                rule,
                format!("the weights of {parent} sum to {sum}, {advice}"),
            ));
        }
        let sum: f64 = grammar.starts().iter().map(|start| start.1).sum();
        if !self.any_sums && !is_one(sum) {
            return Err(fault(
                &self.starts[0],
                format!("the start weights sum to {}, {advice}", sum as f32),
            ));
        }
        Ok(grammar)
    }
}
