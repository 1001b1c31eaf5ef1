//! From the syntax tree to automata with empty moves, after Thompson (1968), "Regular expression
//! search algorithm". Only what `root` can reach and what can finish is built.

use foldhash::HashMap;
use grammar_core::CharSet;
use grammar_core::gbnf::{Gbnf, Node, TokenName, TokenTerminal};
use regex_syntax::utf8::Utf8Sequences;

use super::{Bounds, CompileError, Label, Rule};
use crate::Vocabulary;
use crate::byte_set::ByteSet;

const NONE: u32 = u32::MAX;

pub(super) struct Nfa {
    /// A rule's only accepting state is the one after its start.
    pub rules: Vec<Rule>,
    pub sets: Sets,
    /// Each state's latest move; the others are linked from it.
    latest: Vec<u32>,
    moves: Vec<Move>,
}

pub(super) struct Move {
    pub label: Option<Label>,
    pub target: u32,
    earlier: u32,
}

/// The distinct sets of bytes on edges.
pub(super) struct Sets {
    pub all: Vec<ByteSet>,
    ids: HashMap<ByteSet, u32>,
}

impl Sets {
    pub fn label(&mut self, set: ByteSet) -> Label {
        Label::Bytes(set.only().map(u32::from).unwrap_or_else(|| {
            *self.ids.entry(set).or_insert_with(|| {
                self.all.push(set);
                self.all.len() as u32 - 1
            })
        }))
    }
}

impl Nfa {
    pub fn new(grammar: &Gbnf, vocabulary: Option<&Vocabulary>) -> Result<Self, CompileError> {
        let mut builder = Builder {
            grammar,
            vocabulary,
            nullable: grammar.nullable(),
            productive: grammar.derives(|leaf| !matches!(leaf, Node::Chars(set) if set.is_empty())),
            named: vec![NONE; grammar.definitions().len()],
            counted: HashMap::default(),
            tasks: Vec::new(),
            nfa: Self {
                rules: Vec::new(),
                sets: Sets {
                    all: (0..=255).map(ByteSet::single).collect(),
                    ids: HashMap::default(),
                },
                latest: Vec::new(),
                moves: Vec::new(),
            },
        };
        if !builder.productive[grammar.definitions()[grammar.root()].body] {
            return Err(CompileError::EmptyLanguage);
        }
        builder.nfa.add_rule("", None);
        builder.named_rule(grammar.root());
        while let Some(task) = builder.tasks.pop() {
            builder.build(task)?;
        }
        Ok(builder.nfa)
    }

    pub fn len(&self) -> usize {
        self.latest.len()
    }

    pub fn moves(&self, state: u32) -> impl Iterator<Item = &Move> {
        let at = |index: u32| self.moves.get(index as usize);
        std::iter::successors(at(self.latest[state as usize]), move |one| at(one.earlier))
    }

    fn add_state(&mut self) -> u32 {
        self.latest.push(NONE);
        self.latest.len() as u32 - 1
    }

    fn add_rule(&mut self, name: &str, bounds: Option<Bounds>) -> u32 {
        let (start, _accepting) = (self.add_state(), self.add_state());
        self.rules.push(Rule {
            name: name.into(),
            start,
            bounds,
            ..Rule::default()
        });
        self.rules.len() as u32 - 1
    }

    fn link(&mut self, from: u32, label: Option<Label>, target: u32) {
        let earlier = std::mem::replace(&mut self.latest[from as usize], self.moves.len() as u32);
        self.moves.push(Move {
            label,
            target,
            earlier,
        });
    }

    fn text(&mut self, text: &str, mut from: u32, to: u32) {
        let read = |byte: &u8| Label::Bytes((*byte).into());
        for byte in &text.as_bytes()[..text.len().saturating_sub(1)] {
            let next = self.add_state();
            self.link(from, Some(read(byte)), next);
            from = next;
        }
        self.link(from, text.as_bytes().last().map(read), to);
    }

    /// The UTF-8 of a set of characters, built from the end so that equal endings share states.
    fn characters(&mut self, set: &CharSet, from: u32, to: u32) {
        let mut endings = HashMap::default();
        let mut ascii = ByteSet::EMPTY;
        for &(low, high) in set.ranges() {
            if low.is_ascii() {
                ascii |= ByteSet::range(low as u8..=high.min('\x7F') as u8);
            }
            if high.is_ascii() {
                continue;
            }
            for sequence in Utf8Sequences::new(low.max('\u{80}'), high) {
                let mut target = to;
                for (position, range) in sequence.as_slice().iter().enumerate().rev() {
                    let bytes = ByteSet::range(range.start..=range.end);
                    let label = Some(self.sets.label(bytes));
                    if position == 0 {
                        self.link(from, label, target);
                        break;
                    }
                    target = *endings
                        .entry((range.start, range.end, target))
                        .or_insert_with(|| {
                            let state = self.add_state();
                            self.link(state, label, target);
                            state
                        });
                }
            }
        }
        if !ascii.is_empty() {
            let label = self.sets.label(ascii);
            self.link(from, Some(label), to);
        }
    }
}

/// A node to be built between two states, adding no move into the first or out of the second.
#[derive(Clone, Copy)]
struct Task {
    node: usize,
    from: u32,
    to: u32,
    definition: usize,
}

struct Builder<'a> {
    grammar: &'a Gbnf,
    vocabulary: Option<&'a Vocabulary>,
    nullable: Vec<bool>,
    productive: Vec<bool>,
    /// The rule of each definition, once it is needed.
    named: Vec<u32>,
    /// The rule of each bounded repetition, by its node.
    counted: HashMap<usize, u32>,
    tasks: Vec<Task>,
    nfa: Nfa,
}

impl Builder<'_> {
    fn build(&mut self, task: Task) -> Result<(), CompileError> {
        let Task { from, to, .. } = task;
        let between = |node, from, to| Task {
            node,
            from,
            to,
            ..task
        };
        match self.grammar.nodes()[task.node] {
            _ if !self.productive[task.node] => {}
            Node::Text(ref text) => self.nfa.text(text, from, to),
            Node::Chars(ref set) => self.nfa.characters(set, from, to),
            Node::Token(ref token) => self.token(token, from, to)?,
            Node::Rule(definition) => {
                let rule = self.named_rule(definition);
                self.call(rule, task);
            }
            Node::Choice(ref parts) => {
                let parts = parts.iter().map(|&part| between(part, from, to));
                self.tasks.extend(parts);
            }
            Node::Sequence(ref parts) => {
                let mut from = from;
                for (index, &part) in parts.iter().enumerate() {
                    let is_last = index + 1 == parts.len();
                    let next = if is_last { to } else { self.nfa.add_state() };
                    self.tasks.push(between(part, from, next));
                    from = next;
                }
            }
            Node::Repeat { body, min, max } => {
                // Empty iterations make up any minimum.
                let min = if self.nullable[body] { 0 } else { min };
                if min == 0 {
                    self.nfa.link(from, None, to);
                }
                match (min, max) {
                    (_, Some(0)) => {}
                    (_, Some(1)) => self.tasks.push(between(body, from, to)),
                    (0 | 1, None) => {
                        let (before, after) = (self.nfa.add_state(), self.nfa.add_state());
                        self.nfa.link(from, None, before);
                        self.nfa.link(after, None, before);
                        self.nfa.link(after, None, to);
                        self.tasks.push(between(body, before, after));
                    }
                    _ => {
                        let max = max.unwrap_or(u32::MAX);
                        let rule = self.counted_rule(task, body, Bounds { min, max });
                        self.nfa.link(from, Some(Label::Call(rule)), to);
                    }
                }
            }
        }
        Ok(())
    }

    fn call(&mut self, rule: u32, task: Task) {
        self.nfa.link(task.from, Some(Label::Call(rule)), task.to);
        if self.nullable[task.node] {
            self.nfa.link(task.from, None, task.to);
        }
    }

    fn named_rule(&mut self, definition: usize) -> u32 {
        if self.named[definition] == NONE {
            let body = self.grammar.definitions()[definition].body;
            self.named[definition] = self.new_rule(definition, body, None);
        }
        self.named[definition]
    }

    fn counted_rule(&mut self, task: Task, body: usize, bounds: Bounds) -> u32 {
        let known = self.counted.get(&task.node).copied();
        let rule = known.unwrap_or_else(|| self.new_rule(task.definition, body, Some(bounds)));
        self.counted.insert(task.node, rule);
        rule
    }

    fn new_rule(&mut self, definition: usize, node: usize, bounds: Option<Bounds>) -> u32 {
        let name = &self.grammar.definitions()[definition].name;
        let rule = self.nfa.add_rule(name, bounds);
        let from = self.nfa.rules[rule as usize].start;
        self.tasks.push(Task {
            node,
            from,
            to: from + 1,
            definition,
        });
        rule
    }

    fn token(&mut self, token: &TokenTerminal, from: u32, to: u32) -> Result<(), CompileError> {
        match (self.vocabulary, &token.name) {
            (Some(vocabulary), name) => {
                let id = match name {
                    TokenName::Id(id) => Some(*id).filter(|&id| vocabulary.token(id).is_some()),
                    TokenName::Text(text) => vocabulary.find(text.as_bytes()),
                };
                let id = id.ok_or_else(|| CompileError::UnknownToken(token.to_string()))?;
                let label = if token.negated {
                    Label::OtherToken
                } else {
                    Label::Token
                };
                self.nfa.link(from, Some(label(id)), to);
            }
            (None, TokenName::Text(text)) if !token.negated => self.nfa.text(text, from, to),
            (None, _) => return Err(CompileError::NeedsVocabulary(token.to_string())),
        }
        Ok(())
    }
}
