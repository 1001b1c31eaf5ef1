//! A grammar with at most two children a rule, whose derivations match the original's one to one.
//!
//! Empty and unary rules are still there. Removing them after this step, not before, is what keeps
//! normal forms small (Lange and Leiß 2009, "To CNF or not to CNF?").

mod greedy;
mod reduced;
mod two_sided;

use foldhash::HashMap;

pub use reduced::{CycleError, Link, Reduced};

use crate::{Grammar, Groups, Symbol, TerminalId};

/// How a long rule is cut into binary ones. Helpers are shared among all rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binarisation {
    /// Helpers stand for the beginnings of rules: `A -> (B C) D`.
    Left,
    /// Helpers stand for the ends of rules: `A -> B (C D)`.
    Right,
    /// The commonest pair of neighbours becomes a helper, again and again. The fewest rules.
    #[default]
    Greedy,
    /// Rules are read from the left, and share states both for their beginnings and for what
    /// they still lack. The fastest to parse with, but a helper's weights need not sum to one.
    TwoSided,
}

/// The right side of a rule. Symbols are numbered as the original's nonterminals, then helpers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Empty,
    Lexical(TerminalId),
    Unary(u32),
    Binary(u32, u32),
}

impl Body {
    /// The symbols on the right.
    #[inline]
    pub fn symbols(self) -> [Option<u32>; 2] {
        match self {
            Self::Empty | Self::Lexical(_) => [None, None],
            Self::Unary(child) => [Some(child), None],
            Self::Binary(left, right) => [Some(left), Some(right)],
        }
    }
}

/// A rule of a [`Binarised`] grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortRule {
    pub parent: u32,
    pub body: Body,
    /// The original rule whose weight this one carries. With none, its weight is one.
    pub origin: Option<u32>,
}

impl ShortRule {
    /// The symbols on the right.
    pub fn children(&self) -> impl Iterator<Item = u32> + use<> {
        self.body.symbols().into_iter().flatten()
    }

    /// The rule's weight, given the grammar that it was made from.
    #[inline]
    pub fn weight(&self, grammar: &Grammar) -> f64 {
        self.origin
            .map_or(1.0, |origin| grammar.weights[origin as usize])
    }
}

/// The binarised form of a [`Grammar`]. It holds no weights, so it outlives a change to them.
#[derive(Clone, Debug)]
pub struct Binarised {
    pub symbols: usize,
    pub rules: Vec<ShortRule>,
}

/// A rule with more than two children, terminals already replaced by helpers.
struct LongRule {
    parent: u32,
    children: Vec<u32>,
    origin: u32,
}

impl Binarised {
    /// Binarises a grammar, in time about linear in its size.
    pub fn new(grammar: &Grammar, how: Binarisation) -> Self {
        let mut maker = Maker {
            made: Self {
                symbols: grammar.nonterminals().len(),
                rules: Vec::with_capacity(grammar.rules().len()),
            },
            helpers: HashMap::default(),
        };
        let mut long = Vec::new();
        for (rule, origin) in grammar.rules().zip(0..) {
            let parent = rule.parent.0;
            let mut symbol = |child: &Symbol| match *child {
                Symbol::Nonterminal(id) => id.0,
                Symbol::Terminal(id) => maker.helper(Body::Lexical(id)),
            };
            let body = match rule.children {
                [] => Body::Empty,
                [Symbol::Terminal(id)] => Body::Lexical(*id),
                [child] => Body::Unary(symbol(child)),
                [left, right] => Body::Binary(symbol(left), symbol(right)),
                children => {
                    long.push(LongRule {
                        parent,
                        children: children.iter().map(symbol).collect(),
                        origin,
                    });
                    continue;
                }
            };
            maker.add(parent, body, Some(origin));
        }
        match how {
            Binarisation::Greedy => greedy::share_pairs(&mut long, &mut maker),
            Binarisation::TwoSided => two_sided::binarise(&std::mem::take(&mut long), &mut maker),
            Binarisation::Left | Binarisation::Right => {}
        }
        for LongRule {
            parent,
            children,
            origin,
        } in long
        {
            let last = children.len() - 1;
            let body = if how == Binarisation::Right {
                let rest = children[1..last]
                    .iter()
                    .rfold(children[last], |right, &left| {
                        maker.helper(Body::Binary(left, right))
                    });
                Body::Binary(children[0], rest)
            } else {
                Body::Binary(maker.beginning(&children[..last]), children[last])
            };
            maker.add(parent, body, Some(origin));
        }
        maker.made
    }

    /// How many rules have two children.
    pub fn binary_rules(&self) -> usize {
        self.rules
            .iter()
            .filter(|rule| matches!(rule.body, Body::Binary(..)))
            .count()
    }

    /// Which symbols have a finite tree made of rules that `usable` accepts.
    pub(crate) fn derivable(&self, usable: impl Fn(&ShortRule) -> bool) -> Vec<bool> {
        let mut found = vec![false; self.symbols];
        // Most rules are settled by a pass or two, and need no index.
        let mut settle = |rule: &ShortRule| {
            found[rule.parent as usize] |= rule.children().all(|child| found[child as usize]);
        };
        let mut rules: Vec<_> = self.rules.iter().filter(|rule| usable(rule)).collect();
        rules
            .iter()
            .chain(rules.iter().rev())
            .for_each(|rule| settle(rule));
        if !found.contains(&true) {
            return found;
        }
        rules.retain(|rule| !found[rule.parent as usize]);
        // A symbol needs one of its rules, and a rule all its children.
        let mut missing = Vec::from_iter(found.iter().map(|&found| usize::from(!found)));
        let mut uses = Vec::new();
        for (rule, node) in rules.iter().zip(self.symbols as u32..) {
            missing.push(rule.children().count());
            uses.extend(rule.children().map(|child| (child, node)));
            uses.push((node, rule.parent));
        }
        let mut found = crate::groups::holding(missing, uses);
        found.truncate(self.symbols);
        found
    }

    /// Which symbols stand below a start symbol.
    pub(crate) fn reachable(&self, starts: impl Iterator<Item = u32>) -> Vec<bool> {
        let edges = self
            .rules
            .iter()
            .flat_map(|rule| rule.children().map(|child| (rule.parent, child)));
        Groups::new(self.symbols, edges).reachable(starts)
    }
}

struct Maker {
    made: Binarised,
    helpers: HashMap<Body, u32>,
}

impl Maker {
    fn add(&mut self, parent: u32, body: Body, origin: Option<u32>) {
        self.made.rules.push(ShortRule {
            parent,
            body,
            origin,
        });
    }

    fn symbol(&mut self) -> u32 {
        self.made.symbols += 1;
        self.made.symbols as u32 - 1
    }

    /// The helper whose only rule has this body.
    fn helper(&mut self, body: Body) -> u32 {
        let fresh = self.made.symbols as u32;
        let helper = *self.helpers.entry(body).or_insert(fresh);
        if helper == fresh {
            self.symbol();
            self.add(helper, body, None);
        }
        helper
    }

    /// The symbol for these children, grouped from the left.
    fn beginning(&mut self, children: &[u32]) -> u32 {
        children[1..].iter().fold(children[0], |left, &right| {
            self.helper(Body::Binary(left, right))
        })
    }
}
