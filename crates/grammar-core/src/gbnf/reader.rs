//! Reads GBNF text into its syntax tree, with an explicit stack of open groups.

use std::fmt;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::scanner::{Fault, Scanner, is_name_character};
use super::{Definition, Gbnf, Node};
use crate::{CharSet, SourceError};

/// The faults of a GBNF text: at least one, and at most the first ten.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ReadError {
    pub faults: Vec<SourceError>,
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let faults: Vec<_> = self.faults.iter().map(ToString::to_string).collect();
        f.write_str(&faults.join("\n"))
    }
}

/// Reads a grammar whose start is the rule `root`.
pub fn read(text: &str) -> Result<Gbnf, ReadError> {
    let mut reader = Reader {
        scanner: Scanner::new(text),
        nodes: IndexSet::default(),
        rules: IndexMap::default(),
    };
    match reader.definitions() {
        Ok(()) => reader.check_names(),
        Err(fault) => {
            let scanner = &mut reader.scanner;
            let fault = scanner.spans_lines.map_or(fault, |at| scanner.unclosed(at));
            scanner.faults.retain(|earlier| earlier.0 < fault.0);
            scanner.faults.push(fault);
        }
    }
    let mut faults = reader.scanner.faults;
    let (Some(root), true) = (reader.rules.get_index_of("root"), faults.is_empty()) else {
        faults.sort();
        let located = |(at, message)| SourceError::at(text, at, message);
        let faults = faults.into_iter().take(10).map(located).collect();
        return Err(ReadError { faults });
    };
    let definition = |(name, rule): (&str, Mention)| {
        let (name, body) = (name.into(), rule.body?);
        Some(Definition { name, body })
    };
    Ok(Gbnf {
        definitions: reader.rules.into_iter().filter_map(definition).collect(),
        nodes: reader.nodes.into_iter().collect(),
        root,
    })
}

struct Reader<'a> {
    scanner: Scanner<'a>,
    /// Equal expressions are one node, so that a repeated definition is easy to compare.
    nodes: IndexSet<Node, RandomState>,
    rules: IndexMap<&'a str, Mention, RandomState>,
}

struct Mention {
    first_at: usize,
    body: Option<usize>,
}

#[derive(Default)]
struct Group {
    open: usize,
    alternatives: Vec<usize>,
    sequence: Vec<usize>,
}

impl<'a> Reader<'a> {
    fn definitions(&mut self) -> Result<(), Fault> {
        self.scanner.skip_space();
        while self.scanner.peek().is_some() {
            let at = self.scanner.at;
            let name = self.scanner.name();
            if name.is_empty() {
                let fix = "to continue a rule on a new line, use parentheses or |";
                return Err((at, format!("expected a rule's name; {fix}")));
            }
            let after_name = self.scanner.at;
            self.scanner.skip_space();
            if !self.scanner.eat("::=") {
                return Err((after_name, format!("expected ::= after the name {name}")));
            }
            let rule = self.mention(name, at);
            let body = self.body()?;
            if *self.rules[rule].body.get_or_insert(body) != body {
                let fix = "remove one definition, or join them with |";
                let message = format!("the rule {name} is defined twice, differently; {fix}");
                self.scanner.faults.push((at, message));
            }
        }
        Ok(())
    }

    fn body(&mut self) -> Result<usize, Fault> {
        let mut outer: Vec<Group> = Vec::new();
        let mut group = Group::default();
        loop {
            let line_ended = self.scanner.skip_space();
            let at = self.scanner.at;
            let may_end = line_ended && outer.is_empty() && !group.sequence.is_empty();
            let next = match self.scanner.peek() {
                Some(next) if next == '|' || !may_end => next,
                _ if outer.is_empty() => return Ok(self.close(group)),
                _ => return Err(self.scanner.unclosed(group.open)),
            };
            let node = if self.scanner.eat("(") {
                outer.push(std::mem::take(&mut group));
                group.open = at;
                continue;
            } else if self.scanner.eat(")") {
                let around = outer.pop().ok_or((at, "this ) closes nothing".into()))?;
                self.close(std::mem::replace(&mut group, around))
            } else if self.scanner.eat("|") {
                let sequence = self.sequence(std::mem::take(&mut group.sequence));
                group.alternatives.push(sequence);
                continue;
            } else if let Some((min, max)) = self.repetition()? {
                let nothing = || (at, format!("nothing stands before {next} to repeat"));
                let body = group.sequence.pop().ok_or_else(nothing)?;
                self.add(Node::Repeat { body, min, max })
            } else if self.scanner.rest().starts_with("::=") && !outer.is_empty() {
                return Err(self.scanner.unclosed(group.open));
            } else {
                let atom = self.atom(next)?;
                self.add(atom)
            };
            group.sequence.push(node);
        }
    }

    fn repetition(&mut self) -> Result<Option<(u32, Option<u32>)>, Fault> {
        let scanner = &mut self.scanner;
        let open = scanner.at;
        Ok(if scanner.eat("*") {
            Some((0, None))
        } else if scanner.eat("+") {
            Some((1, None))
        } else if scanner.eat("?") {
            Some((0, Some(1)))
        } else if scanner.eat("{") {
            Some(scanner.bounds(open)?)
        } else {
            None
        })
    }

    fn atom(&mut self, next: char) -> Result<Node, Fault> {
        let scanner = &mut self.scanner;
        let at = scanner.at;
        Ok(if scanner.eat("\"") {
            Node::Text(scanner.literal(at)?.into())
        } else if scanner.eat("[") {
            Node::Chars(scanner.class(at)?)
        } else if scanner.eat(".") {
            Node::Chars(CharSet::default().complement())
        } else if matches!(next, '<' | '!') {
            Node::Token(scanner.token()?)
        } else if is_name_character(next) {
            let name = scanner.name();
            Node::Rule(self.mention(name, at))
        } else if scanner.eat("::=") {
            let fix = "a rule goes on past a line that ends in ::= or |, so write \"\" there \
                       for an empty alternative";
            return Err((at, format!("a new rule begins inside another; {fix}")));
        } else {
            let fix = "text goes between straight double quotes";
            return Err((at, format!("unexpected {next:?}; {fix}")));
        })
    }

    fn mention(&mut self, name: &'a str, first_at: usize) -> usize {
        let entry = self.rules.entry(name);
        let index = entry.index();
        let body = None;
        entry.or_insert(Mention { first_at, body });
        index
    }

    fn add(&mut self, node: Node) -> usize {
        self.nodes.insert_full(node).0
    }

    fn sequence(&mut self, parts: Vec<usize>) -> usize {
        match parts[..] {
            [] => self.add(Node::Text("".into())),
            [only] => only,
            _ => self.add(Node::Sequence(parts)),
        }
    }

    fn close(&mut self, mut group: Group) -> usize {
        let last = self.sequence(group.sequence);
        if group.alternatives.is_empty() {
            return last;
        }
        group.alternatives.push(last);
        self.add(Node::Choice(group.alternatives))
    }

    fn check_names(&mut self) {
        let faults = &mut self.scanner.faults;
        for (name, rule) in self.rules.iter().filter(|(_, rule)| rule.body.is_none()) {
            let fix = "define it, or put it in double quotes if it is text";
            let message = format!("the rule {name} is undefined; {fix}");
            faults.push((rule.first_at, message));
        }
        if !self.rules.contains_key("root") {
            faults.push((0, "no rule is named root; add root ::= ...".into()));
        }
    }
}
