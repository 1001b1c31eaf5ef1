//! Reads a PCFG off trees by relative frequency, with the parent annotation of Johnson (1998)
//! and the markovisation and splits of Klein and Manning (2003), "Accurate unlexicalized parsing".
//!
//! The grammar's conventions name its helpers and annotations, so a parser prints trees in the
//! treebank's own labels.
//!
//! ```
//! use treebank::extract::{self, Settings};
//!
//! let trees = ["(S (N dogs) (V bark))".parse()?, "(S (N cats) (V bark))".parse()?];
//! let grammar = extract::grammar(&trees, &Settings::plain())?;
//! assert!(grammar_core::nltk::write(&grammar).contains("N -> 'dogs' [0.5]"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod annotate;
mod lexicon;
mod rules;

use grammar_core::tree::Node;
use grammar_core::{BuildError, Conventions, Grammar, GrammarBuilder, Tree, Unit};
use rayon::prelude::*;

use crate::transform::{clean, tagged_tokens};
use annotate::Annotator;
use lexicon::Lexicon;
use rules::{Counts, Rules};

/// The start symbol. It stands for the outer bracket, and EVALB ignores it.
const START: &str = "TOP";
/// Annotated trees are large, so only this many are held.
const TREES_AT_ONCE: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// How many ancestors' labels annotate a phrase.
    pub parents: usize,
    /// How many earlier sisters each child depends on; `None` keeps rules whole.
    pub horizontal: Option<usize>,
    /// Also split tags by their parents and commonest words, and phrases by their verbs and
    /// by whether they hold only tags.
    pub splits: bool,
    /// What stands for words that the treebank lacks.
    pub unknown: Unknown,
    /// Let rare words take tags that they were not seen with, and any sentence parse as a row of
    /// fragments. Without it, every weight is a relative frequency.
    pub smoothing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    None,
    /// One class.
    Single,
    /// Classes by capitals, digits, dashes and endings.
    Shape,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            parents: 1,
            horizontal: Some(1),
            splits: true,
            unknown: Unknown::Shape,
            smoothing: true,
        }
    }
}

impl Settings {
    /// The textbook treebank grammar.
    pub fn plain() -> Self {
        Self {
            parents: 0,
            horizontal: None,
            splits: false,
            unknown: Unknown::None,
            smoothing: false,
        }
    }
}

/// The grammar of the trees without their function tags, indices and empty elements.
pub fn grammar(trees: &[Tree], settings: &Settings) -> Result<Grammar, BuildError> {
    let trees: Vec<Tree> = trees.par_iter().map(clean).collect();
    if trees.iter().all(Tree::is_no_parse) {
        return Err(BuildError::Empty);
    }
    let annotator = Annotator::new(&trees, settings);

    let mut builder = GrammarBuilder::new(Unit::Words);
    let start = builder.nonterminal(START);
    builder.start(start, 1.0);
    let mut rules = Rules::new(&annotator, settings);
    let mut lexicon = Lexicon::default();
    for trees in trees.chunks(TREES_AT_ONCE) {
        let annotated: Vec<Tree> = trees
            .par_iter()
            .map(|tree| annotator.annotate(tree))
            .collect();
        for (tree, annotated) in trees.iter().zip(&annotated) {
            // The lexicon outlives the annotated trees, so it borrows from the others.
            let words: Vec<_> = tagged_tokens(tree).collect();
            for node in annotated.nodes().filter(|node| !node.is_leaf()) {
                let position = node.span().start;
                match node.word().map(|_| words[position]) {
                    Some((Some(label), word)) => {
                        lexicon.add(builder.nonterminal(node.text()), label, word, position == 0);
                    }
                    _ => rules.add(node, &mut builder),
                }
            }
        }
    }
    if settings.smoothing {
        rules.add_fragments(start, lexicon.tags(), &mut builder);
    }
    rules.counts.write(&mut builder);
    lexicon.write(settings, &mut builder);
    builder.conventions(Conventions {
        hidden_prefix: (settings.horizontal.is_some() || settings.smoothing)
            .then(|| annotator.hidden_prefix.clone()),
        annotation_mark: (settings.parents > 0 || settings.splits).then(|| annotator.mark.clone()),
        unknown: settings.unknown.scheme().map(String::from),
    });
    Ok(builder.build()?.normalised())
}

/// The grammar of the trees exactly as they are, but for an unlabelled outer bracket. Each
/// root label is a start symbol.
pub fn raw_grammar(trees: &[Tree]) -> Result<Grammar, BuildError> {
    let mut builder = GrammarBuilder::new(Unit::Words);
    let mut counts = Counts::default();
    for tree in trees {
        let Some(root) = tree.root() else { continue };
        // An outer bracket around several nodes must stay, and needs a name.
        let lone_child = root.children().next().filter(|child| !child.is_leaf());
        let dropped =
            root.text().is_empty() && lone_child.is_some() && root.children().count() == 1;
        for node in tree
            .nodes()
            .skip(usize::from(dropped))
            .filter(|node| !node.is_leaf())
        {
            let parent = builder.nonterminal(name(node));
            if node.index() == usize::from(dropped) {
                builder.start(parent, 1.0);
            }
            let children = node
                .children()
                .map(|child| rules::symbol(child, &mut builder));
            counts.add(parent, children.collect(), 1.0);
        }
    }
    counts.write(&mut builder);
    Ok(builder.build()?.normalised())
}

fn name(node: Node<'_>) -> &str {
    match node.text() {
        "" if node.index() == 0 => START,
        "" => "X",
        label => label,
    }
}
