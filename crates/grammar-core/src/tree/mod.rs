//! Constituency trees, stored flat so that nothing recurses on their depth.
//!
//! ```
//! use grammar_core::{Tree, TreeBuilder};
//!
//! let mut builder = TreeBuilder::new();
//! builder.open("S").tagged("N", "dogs").tagged("V", "bark").close();
//! let tree = builder.finish();
//! assert_eq!(tree.to_string(), "(S (N dogs) (V bark))");
//! assert_eq!(tree.to_string().parse::<Tree>(), Ok(tree));
//! ```

mod escape;
mod read;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::Range;

pub use read::{BracketError, BracketFault, TreeReader};

/// Labelled nodes over tokens. A node may have any mix of children, or none.
///
/// The default tree has no nodes. It means "no parse" and prints as `(())`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Tree {
    /// Every label and token, in preorder.
    text: String,
    nodes: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry {
    text_end: u32,
    /// The index after this node's last descendant, or `LEAF` for a token.
    end: u32,
    tokens_before: u32,
}

const LEAF: u32 = 0;

/// One step of a left-to-right walk over a tree.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Open(Node<'a>),
    Leaf(Node<'a>),
    Close(Node<'a>),
}

impl Tree {
    /// The tree that stands for a sentence with no parse.
    pub fn no_parse() -> Self {
        Self::default()
    }

    pub fn is_no_parse(&self) -> bool {
        self.nodes.is_empty()
    }

    pub fn root(&self) -> Option<Node<'_>> {
        self.nodes().next()
    }

    /// Every node, tokens included, parents before children.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node<'_>> + ExactSizeIterator {
        (0..self.nodes.len()).map(|index| Node { tree: self, index })
    }

    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        self.nodes().filter(Node::is_leaf).map(|node| node.text())
    }

    #[inline]
    pub fn token_count(&self) -> usize {
        self.nodes.last().map_or(0, |last| {
            last.tokens_before as usize + usize::from(last.end == LEAF)
        })
    }

    /// The brackets and tokens in the order in which they are printed.
    pub fn events(&self) -> impl Iterator<Item = Event<'_>> {
        let mut nodes = self.nodes().peekable();
        let mut open: Vec<Node> = Vec::new();
        std::iter::from_fn(move || {
            let next = nodes.peek().map_or(self.nodes.len(), Node::index);
            if let Some(finished) = open.pop_if(|node| node.end() == next) {
                return Some(Event::Close(finished));
            }
            let node = nodes.next()?;
            if node.is_leaf() {
                return Some(Event::Leaf(node));
            }
            open.push(node);
            Some(Event::Open(node))
        })
    }

    /// Appends the tree on one line, in a form that reads back to an equal tree.
    pub fn write_to(&self, out: &mut String) {
        if self.is_no_parse() {
            return out.push_str("(())");
        }
        for event in self.events() {
            match event {
                Event::Open(node) => {
                    out.push_str(if node.index == 0 { "(" } else { " (" });
                    // Only the outer bracket of a treebank tree goes without a label.
                    let bare = node.index == 0
                        && node.text().is_empty()
                        && node.children().next().is_some_and(|child| !child.is_leaf());
                    if !bare {
                        escape::write(node.text(), out);
                    }
                }
                Event::Leaf(node) => {
                    out.push(' ');
                    escape::write(node.text(), out);
                }
                // The space keeps a token's final backslash from escaping the bracket.
                Event::Close(_) if out.ends_with('\\') => out.push_str(" )"),
                Event::Close(_) => out.push(')'),
            }
        }
    }
}

impl fmt::Display for Tree {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut line = String::with_capacity(self.text.len() + 3 * self.nodes.len());
        self.write_to(&mut line);
        formatter.write_str(&line)
    }
}

impl fmt::Debug for Tree {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A labelled node or a token, borrowed from its tree.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    tree: &'a Tree,
    index: usize,
}

impl<'a> Node<'a> {
    /// The node's place in [`Tree::nodes`].
    pub fn index(&self) -> usize {
        self.index
    }

    /// The label, or for a leaf the token.
    #[inline]
    pub fn text(&self) -> &'a str {
        let nodes = &self.tree.nodes;
        let start = self.index.checked_sub(1).map_or(0, |i| nodes[i].text_end);
        &self.tree.text[start as usize..nodes[self.index].text_end as usize]
    }

    #[inline]
    pub fn is_leaf(&self) -> bool {
        self.tree.nodes[self.index].end == LEAF
    }

    /// The token under this node, if that is its only child: the node is then a tag.
    #[inline]
    pub fn word(&self) -> Option<&'a str> {
        let child = self.at(self.index + 1);
        (self.end() == self.index + 2 && child.is_leaf()).then(|| child.text())
    }

    pub fn children(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        let parent = *self;
        let inside = move |index| (index < parent.end()).then(|| parent.at(index));
        std::iter::successors(inside(self.index + 1), move |child| inside(child.end()))
    }

    /// The positions of the tokens under this node.
    #[inline]
    pub fn span(&self) -> Range<usize> {
        let end = match self.tree.nodes.get(self.end()) {
            Some(next) => next.tokens_before as usize,
            None => self.tree.token_count(),
        };
        self.tree.nodes[self.index].tokens_before as usize..end
    }

    #[inline]
    fn end(&self) -> usize {
        match self.tree.nodes[self.index].end {
            LEAF => self.index + 1,
            end => end as usize,
        }
    }

    #[inline]
    fn at(&self, index: usize) -> Self {
        Self { index, ..*self }
    }
}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:?} over {:?}", self.text(), self.span())
    }
}

/// Builds a [`Tree`] from left to right. Reuse one builder for many trees.
///
/// # Panics
/// On a token or a second root outside the root node, and on a tree of over 4 GiB.
#[derive(Default)]
pub struct TreeBuilder {
    tree: Tree,
    open: Vec<usize>,
}

impl TreeBuilder {
    pub fn new() -> Self {
        Self::default()
    }

    #[inline]
    pub fn open(&mut self, label: &str) -> &mut Self {
        assert!(self.depth() > 0 || self.tree.is_no_parse(), "a second root");
        self.open.push(self.tree.nodes.len());
        self.push(label, u32::MAX)
    }

    #[inline]
    pub fn leaf(&mut self, token: &str) -> &mut Self {
        assert!(self.depth() > 0, "a token outside the root");
        self.push(token, LEAF)
    }

    /// Ends the innermost open node, if there is one.
    #[inline]
    pub fn close(&mut self) -> &mut Self {
        if let Some(index) = self.open.pop() {
            self.tree.nodes[index].end = narrow(self.tree.nodes.len());
        }
        self
    }

    /// Adds `(tag token)`.
    pub fn tagged(&mut self, tag: &str, token: &str) -> &mut Self {
        self.open(tag).leaf(token).close()
    }

    /// The number of open nodes.
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Closes what is still open and returns the tree, leaving the builder empty.
    pub fn finish(&mut self) -> Tree {
        while self.depth() > 0 {
            self.close();
        }
        // A copy is sized exactly, and the builder keeps its buffers.
        let tree = self.tree.clone();
        self.tree.text.clear();
        self.tree.nodes.clear();
        tree
    }

    #[inline]
    fn push(&mut self, text: &str, end: u32) -> &mut Self {
        self.tree.text.push_str(text);
        self.tree.nodes.push(Entry {
            text_end: narrow(self.tree.text.len()),
            end,
            tokens_before: self.tree.token_count() as u32,
        });
        self
    }
}

#[inline]
fn narrow(offset: usize) -> u32 {
    u32::try_from(offset).expect("a tree is smaller than 4 GiB")
}
