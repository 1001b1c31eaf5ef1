//! The pictures, read back by an XML parser.

mod pages;
mod plots;
mod trees;

use roxmltree::{Document, Node};

/// Tokens that mean something to a browser or an XML parser.
const MARKUP: [&str; 5] = ["<script>", "&", "\"a\"", "]]>", "&amp;"];

fn elements<'a>(picture: &'a Document, name: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    let nodes = picture.descendants();
    nodes.filter(move |node| node.has_tag_name(name))
}

fn texts<'a>(picture: &'a Document) -> Vec<&'a str> {
    let elements = elements(picture, "text");
    elements.filter_map(|node| node.text()).collect()
}

fn number(node: Node, attribute: &str) -> f64 {
    node.attribute(attribute).unwrap().parse().unwrap()
}

/// The element that shows `text`.
fn label<'a>(picture: &'a Document, text: &str) -> Node<'a, 'a> {
    let mut elements = elements(picture, "text");
    elements.find(|node| node.text() == Some(text)).unwrap()
}
