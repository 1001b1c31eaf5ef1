//! A tree, laid out once for both the terminal and SVG.
//!
//! Tokens stand in one row, and each node as low as its children allow. Every subtree has a strip of
//! its own, as wide as its label or its children need, so nothing can overlap or cross.

mod picture;
mod text;

use std::collections::HashSet;
use std::ops::Range;

use grammar_core::Tree;
use grammar_core::tree::Node;

use crate::{TooLarge, markup};

/// A tree that is ready to draw.
pub struct TreeDrawing {
    /// Parents before children.
    nodes: Vec<Placed>,
}

struct Placed {
    label: String,
    children: Vec<usize>,
    /// Zero for a token.
    row: usize,
    span: Range<usize>,
    is_marked: bool,
}

impl TreeDrawing {
    /// The most nodes that a tree may have, tokens included.
    pub const MAX_NODES: usize = 5000;

    pub fn new(tree: &Tree) -> Result<Self, TooLarge> {
        TooLarge::check(tree.nodes().len(), "nodes", Self::MAX_NODES)?;
        // A treebank's outer bracket has nothing to show.
        let is_bare = |root: Node| root.text().is_empty() && root.children().count() == 1;
        let first = usize::from(tree.root().is_some_and(is_bare));
        let placed = |node: Node| Placed {
            label: markup::label(node.text()),
            children: node.children().map(|child| child.index() - first).collect(),
            row: usize::from(!node.is_leaf()),
            span: node.span(),
            is_marked: false,
        };
        let mut nodes: Vec<_> = tree.nodes().skip(first).map(placed).collect();
        for at in (0..nodes.len()).rev() {
            let rows = nodes[at].children.iter().map(|&child| nodes[child].row + 1);
            nodes[at].row = rows.max().unwrap_or(nodes[at].row);
        }
        if nodes.is_empty() {
            nodes.push(Placed {
                label: "(no parse)".into(),
                children: Vec::new(),
                row: 0,
                span: 0..0,
                is_marked: false,
            });
        }
        Ok(Self { nodes })
    }

    /// Marks the phrases whose spans `other` lacks: in colour in a picture, and by a star in text.
    pub fn against(mut self, other: &Tree) -> Self {
        let spans: HashSet<_> = other.nodes().map(|node| node.span()).collect();
        for node in &mut self.nodes {
            node.is_marked = node.span.len() > 1 && !spans.contains(&node.span);
        }
        self
    }

    /// The middle of each node, and the whole width, given the room that each label needs.
    fn places(&self, rooms: &[f64]) -> (Vec<f64>, f64) {
        let nodes = &self.nodes;
        let below = |at: usize, widths: &[f64]| -> f64 {
            nodes[at].children.iter().map(|&child| widths[child]).sum()
        };
        let mut widths = rooms.to_vec();
        for at in (0..nodes.len()).rev() {
            widths[at] = rooms[at].max(below(at, &widths));
        }
        let mut lefts = vec![0.0; nodes.len()];
        for (at, node) in nodes.iter().enumerate() {
            let mut left = lefts[at] + (widths[at] - below(at, &widths)) / 2.0;
            for &child in &node.children {
                lefts[child] = left;
                left += widths[child];
            }
        }
        let mut middles = vec![0.0; nodes.len()];
        for (at, node) in nodes.iter().enumerate().rev() {
            let wanted = match node.children.first().zip(node.children.last()) {
                Some((&first, &last)) => (middles[first] + middles[last]) / 2.0,
                None => lefts[at] + widths[at] / 2.0,
            };
            // A wide label may stand off its children's middle, to stay in its strip.
            let half = rooms[at] / 2.0;
            middles[at] = wanted
                .max(lefts[at] + half)
                .min(lefts[at] + widths[at] - half);
        }
        (middles, widths[0])
    }
}
