//! A slow oracle that shares nothing with the engine: Earley's (1970) recogniser over whole
//! characters, on the grammar written out as plain rules, asked about every token in turn.

use std::collections::HashSet;

use grammar_core::{CharSet, Grammar, NonterminalId, Symbol, Terminal};
use pushdown::{Token, Vocabulary};

/// Rule, dot, origin.
type Item = (usize, usize, usize);

pub struct Oracle<'a> {
    grammar: &'a Grammar,
    /// The rules that derive some string.
    usable: Vec<bool>,
    nullable: HashSet<NonterminalId>,
    chart: Vec<Vec<Item>>,
    /// The characters that the chart is for.
    read: Vec<char>,
}

impl<'a> Oracle<'a> {
    pub fn new(grammar: &'a Grammar) -> Self {
        let derives = |terminal_will_do: &dyn Fn(&CharSet) -> bool| {
            let mut found = HashSet::new();
            loop {
                let holds = |child: &Symbol| match *child {
                    Symbol::Nonterminal(id) => found.contains(&id),
                    terminal => terminal_will_do(characters(grammar, terminal).unwrap()),
                };
                let rules: Vec<_> = grammar
                    .rules()
                    .map(|rule| rule.children.iter().all(holds))
                    .collect();
                let before = found.len();
                found.extend(
                    grammar
                        .rules()
                        .zip(&rules)
                        .filter(|pair| *pair.1)
                        .map(|pair| pair.0.parent),
                );
                if found.len() == before {
                    return (found, rules);
                }
            }
        };
        let mut oracle = Self {
            grammar,
            usable: derives(&|set| !set.is_empty()).1,
            nullable: derives(&|_| false).0,
            chart: Vec::new(),
            read: Vec::new(),
        };
        oracle.push_closure(oracle.predictions(grammar.starts()[0].0).collect());
        oracle
    }

    pub fn is_empty(&self) -> bool {
        self.chart[0].is_empty()
    }

    /// The tokens that may follow `text`.
    pub fn allowed(
        &mut self,
        vocabulary: &Vocabulary,
        sorted_ids: &[u32],
        text: &[u8],
    ) -> Vec<u32> {
        let whole = text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        assert!(self.go_to(0, whole));
        let (base, cut) = (self.read.len(), &text[whole.len()..]);
        let mut allowed = Vec::new();
        if cut.is_empty() && self.is_complete() {
            allowed.extend(vocabulary.ends());
        }
        for &id in sorted_ids {
            if let Some(Token::Text(bytes)) = vocabulary.token(id)
                && self.can_follow(base, &[cut, bytes].concat())
            {
                allowed.push(id);
            }
        }
        allowed.sort_unstable();
        allowed
    }

    fn can_follow(&mut self, base: usize, bytes: &[u8]) -> bool {
        if std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some()) {
            return false;
        }
        let chunk = bytes.utf8_chunks().next().unwrap();
        // The last character, whole or cut, needs no chart of its own.
        let last = chunk
            .valid()
            .char_indices()
            .last()
            .filter(|_| chunk.invalid().is_empty());
        let (whole, cut) = bytes.split_at(last.map_or(chunk.valid().len(), |last| last.0));
        // UTF-8 sorts as code points do, so a range meets a beginning if its ends enclose it.
        let head = |character: char| {
            let mut bytes = [0; 4];
            character.encode_utf8(&mut bytes);
            bytes
        };
        let meets = |&(low, high): &(char, char)| {
            head(low)[..cut.len()] <= *cut && *cut <= head(high)[..cut.len()]
        };
        self.go_to(base, &chunk.valid()[..whole.len()])
            && self
                .expected()
                .any(|(_, set)| set.ranges().iter().any(meets))
    }

    /// Makes the chart that of its first `base` characters and then `text`, as far as that parses.
    fn go_to(&mut self, base: usize, text: &str) -> bool {
        let shared = self.read[base..]
            .iter()
            .zip(text.chars())
            .take_while(|(a, b)| *a == b)
            .count();
        self.read.truncate(base + shared);
        self.chart.truncate(base + shared + 1);
        for character in text.chars().skip(shared) {
            if self.chart[self.read.len()].is_empty() {
                return false;
            }
            let scanned = self.expected().filter(|(_, set)| set.contains(character));
            self.push_closure(
                scanned
                    .map(|((rule, dot, origin), _)| (rule, dot + 1, origin))
                    .collect(),
            );
            self.read.push(character);
        }
        !self.chart[self.read.len()].is_empty()
    }

    fn is_complete(&self) -> bool {
        let is_start = |rule| self.grammar.rule(rule).parent == self.grammar.starts()[0].0;
        let mut last = self.chart[self.read.len()].iter();
        last.any(|&item| item.2 == 0 && is_start(item.0) && self.next(item).is_none())
    }

    fn expected(&self) -> impl Iterator<Item = (Item, &'a CharSet)> {
        let last = self.chart[self.read.len()].iter();
        last.filter_map(|&item| Some((item, characters(self.grammar, self.next(item)?)?)))
    }

    fn next(&self, (rule, dot, _): Item) -> Option<Symbol> {
        self.grammar.rule(rule).children.get(dot).copied()
    }

    fn predictions(&self, parent: NonterminalId) -> impl Iterator<Item = Item> {
        let rules = self
            .grammar
            .rule_ids(parent)
            .filter(|&rule| self.usable[rule]);
        rules.map(|rule| (rule, 0, self.chart.len()))
    }

    fn push_closure(&mut self, mut waiting: Vec<Item>) {
        let mut set = foldhash::HashSet::default();
        while let Some(item @ (rule, dot, origin)) = waiting.pop() {
            if !set.insert(item) {
                continue;
            }
            match self.next(item) {
                Some(Symbol::Nonterminal(child)) => {
                    waiting.extend(self.predictions(child));
                    waiting.extend(self.nullable.contains(&child).then_some((
                        rule,
                        dot + 1,
                        origin,
                    )));
                }
                Some(Symbol::Terminal(_)) => {}
                None => {
                    let parent = Some(self.grammar.rule(rule).parent.into());
                    let earlier = self.chart.get(origin).into_iter().flatten();
                    let callers = earlier.filter(|&&caller| self.next(caller) == parent);
                    waiting.extend(callers.map(|&(rule, dot, origin)| (rule, dot + 1, origin)));
                }
            }
        }
        self.chart.push(set.into_iter().collect());
    }
}

fn characters(grammar: &Grammar, symbol: Symbol) -> Option<&CharSet> {
    match symbol {
        Symbol::Terminal(id) => match grammar.terminal(id) {
            Terminal::Chars(set) => Some(set),
            other => panic!("the oracle reads only characters, not {other:?}"),
        },
        Symbol::Nonterminal(_) => None,
    }
}
