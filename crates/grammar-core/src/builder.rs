//! Collects symbols and rules into a [`Grammar`].

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::{Conventions, Grammar, NonterminalId, Symbol, Terminal, TerminalId, Unit};

/// The most rules plus right-hand-side symbols that a grammar may have.
pub const MAX_GRAMMAR_SIZE: usize = 100_000_000;

/// Why the rules given to a builder are not a grammar.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BuildError {
    #[error("the grammar has no rules")]
    Empty,
    #[error("{parent} has the weight {weight}; weights must be finite and not negative")]
    BadWeight { parent: String, weight: f64 },
    #[error("the grammar has more than {MAX_GRAMMAR_SIZE} rules and symbols in rules")]
    TooLarge,
}

/// A grammar under construction. Equal rules merge, and their weights add.
#[derive(Clone, Debug)]
pub struct GrammarBuilder {
    unit: Unit,
    weighted: bool,
    conventions: Conventions,
    names: IndexSet<Box<str>, RandomState>,
    terminals: Vec<Terminal>,
    // Words have a table of their own so that looking one up allocates nothing.
    word_ids: HashMap<Box<str>, TerminalId>,
    other_ids: HashMap<Terminal, TerminalId>,
    starts: IndexMap<NonterminalId, f64, RandomState>,
    rules: Vec<(NonterminalId, std::ops::Range<usize>, f64)>,
    children: Vec<Symbol>,
}

impl GrammarBuilder {
    /// An empty grammar over words or characters.
    pub fn new(unit: Unit) -> Self {
        Self {
            unit,
            weighted: false,
            conventions: Conventions::default(),
            names: IndexSet::default(),
            terminals: Vec::new(),
            word_ids: HashMap::default(),
            other_ids: HashMap::default(),
            starts: IndexMap::default(),
            rules: Vec::new(),
            children: Vec::new(),
        }
    }

    /// The nonterminal of this name, added if it is new.
    pub fn nonterminal(&mut self, name: &str) -> NonterminalId {
        let known = self.names.get_index_of(name);
        NonterminalId(known.unwrap_or_else(|| self.names.insert_full(name.into()).0) as u32)
    }

    /// The terminal for this word, added if it is new.
    pub fn word(&mut self, word: &str) -> Symbol {
        if let Some(&id) = self.word_ids.get(word) {
            return Symbol::Terminal(id);
        }
        let id = TerminalId(self.terminals.len() as u32);
        self.word_ids.insert(word.into(), id);
        self.terminals.push(Terminal::Word(word.into()));
        Symbol::Terminal(id)
    }

    /// The symbol for this terminal, added if it is new.
    pub fn terminal(&mut self, terminal: Terminal) -> Symbol {
        if let Terminal::Word(word) = &terminal {
            return self.word(word);
        }
        Symbol::Terminal(
            *self
                .other_ids
                .entry(terminal)
                .or_insert_with_key(|terminal| {
                    self.terminals.push(terminal.clone());
                    TerminalId(self.terminals.len() as u32 - 1)
                }),
        )
    }

    /// Adds a rule without a weight.
    pub fn rule(&mut self, parent: NonterminalId, children: &[Symbol]) {
        let from = self.children.len();
        self.children.extend_from_slice(children);
        self.rules.push((parent, from..self.children.len(), 1.0));
    }

    /// Adds a rule with a weight, which makes the grammar a weighted one.
    pub fn weighted_rule(&mut self, parent: NonterminalId, children: &[Symbol], weight: f64) {
        self.rule(parent, children);
        self.rules.last_mut().expect("just added").2 = weight;
        self.weighted = true;
    }

    /// Adds a start symbol. With none, the first rule's parent is the start.
    pub fn start(&mut self, symbol: NonterminalId, weight: f64) {
        *self.starts.entry(symbol).or_default() += weight;
    }

    /// Sets how the symbols relate to users' words and trees.
    pub fn conventions(&mut self, conventions: Conventions) {
        self.conventions = conventions;
    }

    /// Finishes the grammar. Each parent's rules keep their order.
    pub fn build(mut self) -> Result<Grammar, BuildError> {
        let first = self.rules.first().ok_or(BuildError::Empty)?.0;
        if self.rules.len() + self.children.len() > MAX_GRAMMAR_SIZE {
            return Err(BuildError::TooLarge);
        }
        if self.starts.is_empty() {
            self.start(first, 1.0);
        }
        self.rules.sort_by_key(|rule| rule.0);
        let mut grammar = Grammar {
            unit: self.unit,
            weighted: self.weighted,
            conventions: self.conventions,
            first_rule: vec![0; self.names.len() + 1],
            names: self.names.into_iter().collect(),
            terminals: self.terminals,
            starts: self.starts.into_iter().collect(),
            parents: Vec::with_capacity(self.rules.len()),
            weights: Vec::with_capacity(self.rules.len()),
            first_child: vec![0],
            children: Vec::with_capacity(self.children.len()),
        };
        let mut ids = HashMap::with_capacity_and_hasher(self.rules.len(), RandomState::default());
        for (parent, children, weight) in self.rules {
            check_weight(&grammar, parent, weight)?;
            let children = &self.children[children];
            let id = *ids
                .entry((parent, children))
                .or_insert(grammar.parents.len());
            if id == grammar.parents.len() {
                grammar.parents.push(parent);
                grammar.weights.push(weight);
                grammar.children.extend_from_slice(children);
                grammar.first_child.push(grammar.children.len() as u32);
                grammar.first_rule[parent.index() + 1] += 1;
            } else if self.weighted {
                grammar.weights[id] += weight;
                check_weight(&grammar, parent, grammar.weights[id])?;
            }
        }
        for index in 1..grammar.first_rule.len() {
            grammar.first_rule[index] += grammar.first_rule[index - 1];
        }
        for &(symbol, weight) in &grammar.starts {
            check_weight(&grammar, symbol, weight)?;
        }
        Ok(grammar)
    }
}

fn check_weight(grammar: &Grammar, parent: NonterminalId, weight: f64) -> Result<(), BuildError> {
    if weight.is_finite() && weight >= 0.0 {
        return Ok(());
    }
    Err(BuildError::BadWeight {
        parent: grammar.name(parent).into(),
        weight,
    })
}
