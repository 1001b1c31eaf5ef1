//! A grammar's rules, arranged for the chart. Nothing here depends on the semiring.
//!
//! Symbols are renumbered into three runs:
//! 1. *wide* symbols, which have a value in each cell;
//! 2. *narrow* symbols, which have one too, but never cover more than a word;
//! 3. helpers that stand only as left children, which live in vectors alone.
//!
//! Within each of the first two runs, a symbol comes after those that it links to.

use grammar_core::algebra::components;
use grammar_core::binarised::{Binarisation, Body, Link, Reduced, ShortRule};
use grammar_core::{Grammar, Groups, NonterminalId};

use super::symbol_set::Reach;

#[derive(Clone, Copy, Debug)]
pub(super) struct BinaryRule {
    pub left: u32,
    pub right: u32,
    pub parent: u32,
    /// An index into the reduced grammar's rules.
    pub rule: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Start {
    pub symbol: u32,
    /// An index into the grammar's start symbols.
    pub place: usize,
}

/// What the rules that make one item have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hook(u64);

impl Hook {
    pub const NONE: Self = Self(u64::MAX);

    #[inline(always)]
    pub fn parent(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub fn right(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

pub(super) struct Index {
    /// Its symbols have the new numbers.
    pub reduced: Reduced,
    /// Each symbol's number in the binarised grammar.
    pub original: Vec<u32>,
    pub wide_symbols: usize,
    /// The wide and the narrow symbols.
    pub cell_symbols: usize,
    pub starts: Vec<Start>,
    /// By right child, then in order of parent, then most probable first.
    pub binary: Groups<BinaryRule>,
    /// The same rules' left children, and their right children with their parents.
    pub lefts: Vec<u32>,
    pub hooks: Vec<Hook>,
    /// The reduced grammar's links, by parent.
    pub links: Groups<u32>,
    /// The rules that can stand in an empty tree, by parent.
    pub empty_rules: Groups<u32>,
    /// From a cell symbol to those that it can begin.
    pub begins: Reach,
    /// From a cell symbol to those that it can begin with.
    pub begins_with: Reach,
}

impl Index {
    pub fn new(grammar: &Grammar, how: Binarisation) -> Self {
        let mut reduced = Reduced::new(grammar, how);
        let [wide, narrow, helpers] = runs(grammar, &reduced);
        let (wide_symbols, cell_symbols) = (wide.len(), wide.len() + narrow.len());
        let original = [wide, narrow, helpers].concat();
        let mut numbers = vec![0; original.len()];
        original
            .iter()
            .zip(0..)
            .for_each(|(&symbol, number)| numbers[symbol as usize] = number);
        renumber(&mut reduced, &original, |symbol| numbers[symbol as usize]);

        let symbols = original.len();
        let mut binary: Vec<_> = binary_rules(&reduced).collect();
        binary.sort_by_cached_key(|rule| {
            (
                rule.parent,
                !reduced.rules[rule.rule as usize].weight(grammar).to_bits(),
            )
        });
        let corners = left_corners(&reduced, &binary, cell_symbols);
        let binary = Groups::new(
            cell_symbols,
            binary.into_iter().map(|rule| (rule.right, rule)),
        );
        let starts = grammar
            .starts()
            .iter()
            .enumerate()
            .filter(|(_, start)| start.1 > 0.0);
        Self {
            starts: starts
                .map(|(place, start)| Start {
                    symbol: numbers[start.0.index()],
                    place,
                })
                .collect(),
            lefts: binary.values().iter().map(|rule| rule.left).collect(),
            hooks: binary
                .values()
                .iter()
                .map(|rule| Hook(u64::from(rule.right) << 32 | u64::from(rule.parent)))
                .collect(),
            binary,
            links: Groups::new(
                cell_symbols,
                reduced
                    .links
                    .iter()
                    .zip(0..)
                    .map(|(link, at)| (link.parent, at)),
            ),
            empty_rules: Groups::new(
                symbols,
                reduced
                    .empty_rules()
                    .map(|at| (reduced.rules[at].parent, at as u32)),
            ),
            begins: Reach::new(Groups::new(
                cell_symbols,
                corners.iter().map(|&(top, corner)| (corner, top)),
            )),
            begins_with: Reach::new(Groups::new(cell_symbols, corners)),
            reduced,
            original,
            wide_symbols,
            cell_symbols,
        }
    }

    pub fn symbols(&self) -> usize {
        self.original.len()
    }

    /// The symbol's label in trees, unless it is a helper.
    pub fn label<'a>(&self, grammar: &'a Grammar, symbol: u32) -> Option<&'a str> {
        label(grammar, self.original[symbol as usize])
    }
}

fn label(grammar: &Grammar, original: u32) -> Option<&str> {
    ((original as usize) < grammar.nonterminals().len())
        .then(|| grammar.label(NonterminalId(original)))?
}

/// The rules both of whose children can cover words.
fn binary_rules(reduced: &Reduced) -> impl Iterator<Item = BinaryRule> {
    reduced
        .rules
        .iter()
        .zip(0..)
        .filter_map(|(&ShortRule { parent, body, .. }, rule)| {
            let Body::Binary(left, right) = body else {
                return None;
            };
            (reduced.nonempty[left as usize] && reduced.nonempty[right as usize]).then_some(
                BinaryRule {
                    left,
                    right,
                    parent,
                    rule,
                },
            )
        })
}

fn runs(grammar: &Grammar, reduced: &Reduced) -> [Vec<u32>; 3] {
    let symbols = reduced.symbols();
    let mut in_cells: Vec<bool> = (0..symbols as u32)
        .map(|symbol| label(grammar, symbol).is_some())
        .collect();
    let tags = reduced
        .rules
        .iter()
        .filter(|rule| matches!(rule.body, Body::Lexical(_)))
        .map(|rule| rule.parent);
    tags.chain(binary_rules(reduced).map(|rule| rule.right))
        .chain(
            reduced
                .links
                .iter()
                .flat_map(|link| [link.parent, link.child]),
        )
        .chain(grammar.starts().iter().map(|start| start.0.0))
        .for_each(|symbol| in_cells[symbol as usize] = true);
    let upward = Groups::new(
        symbols,
        reduced.links.iter().map(|link| (link.child, link.parent)),
    );
    let is_wide = upward.reachable(binary_rules(reduced).map(|rule| rule.parent));
    let mut runs = [vec![], vec![], vec![]];
    for symbol in components(
        symbols,
        reduced.links.iter().map(|link| (link.parent, link.child)),
    )
    .concat()
    {
        let run = if in_cells[symbol as usize] {
            usize::from(!is_wide[symbol as usize])
        } else {
            2
        };
        runs[run].push(symbol);
    }
    runs
}

fn renumber(reduced: &mut Reduced, original: &[u32], number: impl Fn(u32) -> u32) {
    for rule in &mut reduced.rules {
        rule.parent = number(rule.parent);
        rule.body = match rule.body {
            Body::Unary(child) => Body::Unary(number(child)),
            Body::Binary(left, right) => Body::Binary(number(left), number(right)),
            leaf => leaf,
        };
    }
    for link in &mut reduced.links {
        *link = Link {
            parent: number(link.parent),
            child: number(link.child),
            rule: link.rule,
            empty_before: link.empty_before.map(&number),
            empty_after: link.empty_after.map(&number),
        };
    }
    for flags in [&mut reduced.nullable, &mut reduced.nonempty] {
        *flags = original
            .iter()
            .map(|&symbol| flags[symbol as usize])
            .collect();
    }
}

/// Each cell symbol, paired with the cell symbols that stand first in its rules.
fn left_corners(reduced: &Reduced, binary: &[BinaryRule], cell_symbols: usize) -> Vec<(u32, u32)> {
    let lefts = binary.iter().map(|rule| (rule.parent, rule.left));
    let lefts = Groups::new(
        reduced.symbols(),
        lefts.chain(reduced.links.iter().map(|link| (link.parent, link.child))),
    );
    let mut seen_from = vec![u32::MAX; reduced.symbols()];
    let mut corners = Vec::new();
    for top in 0..cell_symbols as u32 {
        lefts.search(lefts[top].iter().copied(), |symbol| {
            let is_new = std::mem::replace(&mut seen_from[symbol as usize], top) != top;
            let is_corner = (symbol as usize) < cell_symbols;
            corners.extend((is_new && is_corner).then_some((top, symbol)));
            is_new && !is_corner
        });
    }
    corners
}
