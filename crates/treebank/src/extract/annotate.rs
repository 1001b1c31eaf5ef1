//! Splits a treebank's labels by context, so that a PCFG's independence assumptions hurt less.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use grammar_core::tree::{Event, Node};
use grammar_core::{Tree, TreeBuilder};

use super::{START, Settings, name};
use crate::transform::{base_label, is_wrapper, tagged_tokens};

/// So many of the commonest words get tags of their own, if they occur often enough to learn from.
const FREQUENT_WORDS: usize = 50;
const FREQUENT_COUNT: usize = 100;

pub(super) struct Annotator<'a> {
    settings: &'a Settings,
    /// Starts every annotation, and stands in no label.
    pub mark: String,
    /// Starts every helper's name, and no label.
    pub hidden_prefix: String,
    /// The pairs of tag and word that get a tag of their own.
    frequent: HashSet<(&'a str, &'a str)>,
}

impl<'a> Annotator<'a> {
    pub fn new(trees: &'a [Tree], settings: &'a Settings) -> Self {
        let mut labels = HashSet::default();
        let mut pairs: HashMap<_, usize> = HashMap::default();
        for node in trees
            .iter()
            .flat_map(Tree::nodes)
            .filter(|node| !node.is_leaf())
        {
            labels.insert(node.text());
            if let Some(word) = node.word() {
                *pairs.entry((node.text(), word)).or_default() += 1;
            }
        }
        let unused = |usual: &str| {
            let others = (1..).map(|number| format!("{usual}{number}>"));
            let mut marks = [usual.to_owned()].into_iter().chain(others);
            let unused = marks.find(|mark| !labels.iter().any(|label| label.contains(mark)));
            unused.expect("there are only so many labels")
        };
        pairs.retain(|_, count| *count >= FREQUENT_COUNT);
        let mut pairs: Vec<_> = pairs.into_iter().collect();
        pairs.sort_unstable_by_key(|&(pair, count)| (Reverse(count), pair));
        Self {
            settings,
            mark: unused("^"),
            hidden_prefix: unused("/"),
            frequent: pairs
                .iter()
                .take(FREQUENT_WORDS)
                .map(|(pair, _)| *pair)
                .collect(),
        }
    }

    /// A name without its annotations.
    pub fn label<'n>(&self, name: &'n str) -> &'n str {
        name.split_once(&self.mark).map_or(name, |(label, _)| label)
    }

    /// The tree under [`START`], with annotated names for labels.
    pub fn annotate(&self, tree: &Tree) -> Tree {
        let mut builder = TreeBuilder::new();
        let mut ancestors = vec![START];
        let mut annotated = String::new();
        let mut verbs_before = vec![0];
        for (at, (tag, _)) in tagged_tokens(tree).enumerate() {
            verbs_before.push(verbs_before[at] + usize::from(tag.is_some_and(is_verb)));
        }
        if !tree.is_no_parse() {
            builder.open(START);
        }
        for event in tree.events() {
            match event {
                Event::Open(node) | Event::Close(node) if is_wrapper(node) => {}
                Event::Open(node) => {
                    // Some tag sets have dashes that are no function tags.
                    let label = node.word().map_or(base_label(name(node)), |_| name(node));
                    annotated.replace_range(.., label);
                    let has_verb = verbs_before[node.span().start] < verbs_before[node.span().end];
                    self.features(node, &ancestors, has_verb, |feature| {
                        annotated.extend([&self.mark, feature]);
                    });
                    builder.open(&annotated);
                    ancestors.push(label);
                }
                Event::Leaf(node) => drop(builder.leaf(node.text())),
                Event::Close(_) => {
                    builder.close();
                    ancestors.pop();
                }
            }
        }
        builder.finish()
    }

    fn features(&self, node: Node, ancestors: &[&str], has_verb: bool, mut add: impl FnMut(&str)) {
        let levels = match node.word() {
            Some(_) => usize::from(self.settings.splits),
            None => self.settings.parents,
        };
        ancestors
            .iter()
            .rev()
            .take(levels)
            .for_each(|label| add(label));
        if !self.settings.splits {
            return;
        }
        if let Some(word) = node.word() {
            if self.frequent.contains(&(node.text(), word)) {
                add(&format!("<{word}>"));
            }
            return;
        }
        if node.children().all(|child| child.word().is_some()) {
            add("flat");
        }
        if base_label(node.text()) == "VP" {
            // The verb's form decides where its phrase can stand.
            let tags = node.children().filter(|child| child.word().is_some());
            match tags
                .map(|tag| tag.text())
                .find(|&tag| is_verb(tag) || tag == "TO")
            {
                Some("VBD" | "VBZ" | "VBP" | "MD") => add("finite"),
                Some(tag) => add(tag),
                None => {}
            }
        } else if has_verb {
            add("verb");
        }
    }
}

/// True to most tag sets. In any other, the splits that use it merely help less.
fn is_verb(tag: &str) -> bool {
    tag.starts_with('V') || tag == "MD"
}
