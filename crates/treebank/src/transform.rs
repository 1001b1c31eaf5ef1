//! What treebanks hold beside the sentence, and how to take it out.

use std::ops::Range;

use grammar_core::tree::{Event, Node};
use grammar_core::{Tree, TreeBuilder};

use crate::Punctuation;

/// Words that are empty elements under any tag.
const TRACES: [&str; 4] = ["*T*", "*PRO*", "*pro*", "*ICH*"];

/// A label without function tags and indices: `NP` for `NP-SBJ-1` and `NP=2`.
pub fn base_label(label: &str) -> &str {
    match label.find(['-', '=', ';', '{']) {
        Some(at @ 1..) => &label[..at],
        _ => label,
    }
}

/// Whether this node only wraps the tree: an outer bracket with no label, `ROOT` or `TOP`.
pub fn is_wrapper(node: Node) -> bool {
    node.index() == 0 && matches!(node.text(), "" | "ROOT" | "TOP")
}

/// Each token, with its tag if it is the only child of its parent.
pub fn tagged_tokens(tree: &Tree) -> impl Iterator<Item = (Option<&str>, &str)> {
    let pairs = tree.nodes().zip(tree.nodes().skip(1));
    pairs
        .filter(|(_, node)| node.is_leaf())
        .map(|(before, leaf)| (before.word().map(|_| before.text()), leaf.text()))
}

/// The tokens, without any that are `dropped`.
pub fn words<'a>(tree: &'a Tree, dropped: Option<&Punctuation>) -> impl Iterator<Item = &'a str> {
    tagged_tokens(tree)
        .filter(move |&(tag, token)| !dropped.is_some_and(|dropped| dropped.covers(tag, token)))
        .map(|(_, token)| token)
}

/// The tree of the sentence as it was written: without empty elements, `ID` and `CODE` nodes,
/// and the nodes that held nothing else. If no token is left, it is [`Tree::no_parse`].
pub fn clean(tree: &Tree) -> Tree {
    // In a tree with no outer bracket, these labels may be a grammar's own symbols.
    let outer = tree.root().filter(|root| root.text().is_empty());
    let id = outer.and_then(|root| root.children().find(|child| child.text() == "ID"));
    prune(tree, |node| match (node.text(), node.word()) {
        ("-NONE-", _) => true,
        ("CODE" | "METADATA", _) => outer.is_some(),
        ("ID", _) => id.is_some_and(|id| id.index() == node.index()),
        // Treebanks with ID nodes have no -NONE-, and mark empty elements by their words.
        (tag, Some(word)) if id.is_some() => {
            word.starts_with('*') || (word == "0" && (tag == "C" || tag.starts_with('W')))
        }
        (_, Some(word)) => TRACES.iter().any(|trace| word.starts_with(trace)),
        _ => false,
    })
}

/// The text of a tree, without any tokens that are `dropped`, and with a line end.
pub fn line(tree: &Tree, dropped: Option<&Punctuation>) -> String {
    Vec::from_iter(words(&clean(tree), dropped)).join(" ") + "\n"
}

/// A span of tokens, counted in those at `positions`, which are in order.
pub fn span_among(positions: &[usize], span: Range<usize>) -> Range<usize> {
    let before = |token| positions.partition_point(|&at| at < token);
    before(span.start)..before(span.end)
}

/// The tree over the tokens at `positions`, which are in order.
pub fn keep_tokens(tree: &Tree, positions: &[usize]) -> Tree {
    let mut builder = TreeBuilder::new();
    for event in tree.events() {
        let (Event::Open(node) | Event::Leaf(node) | Event::Close(node)) = event;
        if !span_among(positions, node.span()).is_empty() {
            match event {
                Event::Open(_) => builder.open(node.text()),
                Event::Leaf(_) => builder.leaf(node.text()),
                Event::Close(_) => builder.close(),
            };
        }
    }
    builder.finish()
}

/// Removes the labelled nodes that are `unwanted`, and every node left without tokens.
fn prune(tree: &Tree, unwanted: impl Fn(Node) -> bool) -> Tree {
    let mut builder = TreeBuilder::new();
    // A node is opened only when a token turns up under it.
    let mut waiting = Vec::new();
    let mut skipped_depth = 0;
    for event in tree.events() {
        match event {
            Event::Open(node) if skipped_depth > 0 || unwanted(node) => skipped_depth += 1,
            Event::Close(_) if skipped_depth > 0 => skipped_depth -= 1,
            Event::Leaf(_) if skipped_depth > 0 => {}
            Event::Open(node) => waiting.push(node.text()),
            Event::Leaf(node) => {
                for label in waiting.drain(..) {
                    builder.open(label);
                }
                builder.leaf(node.text());
            }
            Event::Close(_) => {
                if waiting.pop().is_none() {
                    builder.close();
                }
            }
        }
    }
    builder.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(text: &str) -> String {
        clean(&text.parse().unwrap()).to_string()
    }

    #[test]
    fn empty_elements_go_with_the_nodes_above_them() {
        let penn = "( (S (NP (NP (-NONE- *-1))) (VP (V go) (SYM *) (NP *T*-2))))";
        assert_eq!(cleaned(penn), "( (S (VP (V go) (SYM *))))");
        let keyaki = "( (IP (NP-SBJ *) (C 0) (NUM 0) (P *が*) (VB 行く)) (ID 1_a;JP))";
        assert_eq!(cleaned(keyaki), "( (IP (NUM 0) (VB 行く)))");
        assert_eq!(cleaned("( (CODE <TURN>))"), "(())");
    }

    #[test]
    fn a_grammars_own_symbols_stay() {
        let sum = "(CODE (ID x) (OP *) (ID y))";
        assert_eq!(cleaned(sum), sum);
    }

    #[test]
    fn labels_lose_their_function_tags() {
        let labels = ["NP-SBJ-1", "PP=2", "-LRB-", "NP;*OB1*", "PRP$", ""];
        assert_eq!(
            labels.map(base_label),
            ["NP", "PP", "-LRB-", "NP", "PRP$", ""]
        );
    }
}
