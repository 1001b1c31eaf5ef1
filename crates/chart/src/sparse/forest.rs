//! A Viterbi chart read as a forest: the ways to derive each symbol over each span, and trees
//! made of them. The chart keeps no back pointers, so each way is found again by its score.

use std::cell::Cell;
use std::ops::ControlFlow;

use grammar_core::algebra::{Semiring, Wide};
use grammar_core::binarised::Body;
use grammar_core::{MAX_TREE_NODES, NonterminalId, TreeBuilder};

use super::engine::Filled;
use super::lexicon::share;
use super::values::{LANES, Number};
use super::{NoParse, Parse};

thread_local! {
    /// An empty builder, and an empty stack of nodes to visit, where `None` closes a bracket.
    static SCRATCH: Cell<(TreeBuilder, Vec<Option<Node>>)> = Cell::default();
}

/// A symbol over a span, which may be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub symbol: u32,
    pub start: usize,
    pub end: usize,
}

impl Node {
    fn empty(symbol: u32) -> Self {
        Self {
            symbol,
            start: 0,
            end: 0,
        }
    }
}

/// One way to derive a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge<S> {
    /// An index into the reduced grammar's rules.
    pub rule: u32,
    pub children: [Option<Node>; 2],
    /// Of the best derivation that begins like this.
    pub score: S,
}

impl<S: Number> Filled<'_, S> {
    /// Visits the node's edges that score at least `floor`, until told to stop.
    pub fn edges<T>(
        &self,
        node: Node,
        floor: S,
        mut visit: impl FnMut(Edge<S>) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let (index, weights, table) = (&self.parser.index, self.weights, self.table());
        let passes = |score: S| score >= floor && score != S::ZERO;
        let mut offer = |rule, children, score| match passes(score) {
            true => visit(Edge {
                rule,
                children,
                score,
            }),
            false => ControlFlow::Continue(()),
        };
        let Node { symbol, start, end } = node;
        if start == end {
            return index.empty_rules[symbol].iter().try_for_each(|&rule| {
                let term = index.reduced.term(rule as usize, &weights.rules);
                offer(
                    rule,
                    term.factors.map(|child| child.map(Node::empty)),
                    term.value(&weights.empties),
                )
            });
        }
        if end == start + 1 {
            let plan = &table.plans[start];
            for tag in &table.tags[plan.tags.clone()] {
                if table.symbols[plan.symbols.start + tag.slot as usize] == symbol {
                    offer(tag.rule, [None, None], tag.value)?;
                }
            }
        }
        if let Some(block) = table
            .block(start, end)
            .filter(|_| (symbol as usize) < index.cell_symbols)
        {
            for &at in &index.links[symbol] {
                let link = &index.reduced.links[at as usize];
                if end == start + 1 || (link.child as usize) < index.wide_symbols {
                    let child = Some(Node {
                        symbol: link.child,
                        ..node
                    });
                    let children = match link.empty_before {
                        Some(before) => [Some(Node::empty(before)), child],
                        None => [child, link.empty_after.map(Node::empty)],
                    };
                    let score =
                        weights.links[at as usize].times(&table.value(block, link.child, start));
                    offer(link.rule, children, score)?;
                }
            }
        }
        let cells = table.cells_ending(end);
        for cell in cells[..cells.partition_point(|cell| cell.start > start)]
            .iter()
            .rev()
        {
            let split = cell.start;
            let Some(block) = table.block(start, split) else {
                continue;
            };
            let items = block.items_for(end == split + 1);
            let (needs, items) = (&table.needs[items.clone()], &table.items[items]);
            // Few items are this node's, so most runs are passed over with one vector test.
            let runs = needs.chunks(16).zip(items.chunks(16));
            let runs = runs.filter(|(needs, _)| {
                needs
                    .iter()
                    .fold(false, |any, need| any | (need.parent == symbol))
            });
            for (need, item) in runs.flat_map(|(needs, items)| needs.iter().zip(items)) {
                if need.parent != symbol {
                    continue;
                }
                let right_value = &table.values[cell.values.start + need.slot as usize];
                if !passes(item.0[start % LANES].times(right_value)) {
                    continue;
                }
                let right = Node {
                    symbol: table.slots(cell)[need.slot as usize],
                    start: split,
                    end,
                };
                let range = index.binary.range(right.symbol);
                let rules = index.binary.values();
                let first =
                    range.start + rules[range.clone()].partition_point(|rule| rule.parent < symbol);
                for at in (first..range.end).take_while(|&at| rules[at].parent == symbol) {
                    let left = Node {
                        symbol: rules[at].left,
                        start,
                        end: split,
                    };
                    let score = table
                        .value(block, left.symbol, start)
                        .times(&weights.binary[at])
                        .times(right_value);
                    offer(rules[at].rule, [Some(left), Some(right)], score)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// All the node's edges, the best first.
    pub fn ranked_edges(&self, node: Node) -> Vec<Edge<S>> {
        let mut edges = Vec::new();
        let _ = self.edges(node, S::ZERO, |edge| {
            edges.push(edge);
            ControlFlow::<()>::Continue(())
        });
        edges.sort_by(|left, right| right.score.ln().total_cmp(&left.score.ln()));
        edges
    }

    fn best_edge(&self, node: Node) -> Edge<S> {
        let table = self.table();
        let value = match table.block(node.start, node.end) {
            Some(block) => table.value(block, node.symbol, node.start),
            None => self.weights.empties[node.symbol as usize],
        };
        // Only a closed cycle of links rounds otherwise than its edges do.
        self.edges(node, value, ControlFlow::Break)
            .break_value()
            .unwrap_or_else(|| self.ranked_edges(node)[0])
    }

    /// The best tree of a sentence that has one.
    pub fn best_tree(&self, tokens: &[&str]) -> Result<Parse, NoParse> {
        let total = self.total();
        let root = self
            .roots()
            .position(|root| root == total)
            .unwrap_or_default();
        self.tree(tokens, root, |node| self.best_edge(node))
    }

    /// The tree under the start symbol at `root`, with edges chosen in preorder, in the user's
    /// symbols. Its probability is taken afresh from the grammar's own weights.
    pub fn tree(
        &self,
        tokens: &[impl AsRef<str>],
        root: usize,
        mut choose: impl FnMut(Node) -> Edge<S>,
    ) -> Result<Parse, NoParse> {
        let (grammar, index) = (&self.parser.grammar, &self.parser.index);
        let start = index.starts[root];
        let (id, weight): (NonterminalId, f64) = grammar.starts()[start.place];
        let mut probability = Wide::from_probability(weight);
        let (mut tree, mut pending) = SCRATCH.take();
        pending.push(Some(Node {
            symbol: start.symbol,
            start: 0,
            end: self.length,
        }));
        for _ in 0..2 * MAX_TREE_NODES {
            let Some(next) = pending.pop() else {
                let parse = Parse {
                    tree: tree.finish(),
                    logprob: probability.ln(),
                };
                SCRATCH.set((tree, pending));
                return Ok(parse);
            };
            let Some(node) = next else {
                tree.close();
                continue;
            };
            let label = if tree.depth() == 0 {
                Some(grammar.root_label(id))
            } else {
                index.label(grammar, node.symbol)
            };
            if let Some(label) = label {
                tree.open(label);
                pending.push(None);
            }
            let edge = choose(node);
            let rule = &index.reduced.rules[edge.rule as usize];
            probability = probability.times(&Wide::from_probability(rule.weight(grammar)));
            if let Body::Lexical(terminal) = rule.body {
                probability =
                    probability.times(&Wide::from_probability(share(grammar.terminal(terminal))));
                tree.leaf(tokens[node.start].as_ref());
            }
            pending.extend(edge.children.into_iter().rev().filter(Option::is_some));
        }
        Err(NoParse::TreeTooLarge)
    }
}
