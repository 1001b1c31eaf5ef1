//! Reads bracketed treebanks from files, folders and archives.

use std::path::Path;
use std::sync::Arc;

use grammar_core::Tree;
use grammar_core::text::{self, Encoding};
use grammar_core::tree::{BracketFault, TreeReader};
use rayon::prelude::*;

use crate::source::{self, Document};
use crate::{Error, Punctuation};

const PIECE_BYTES: usize = 1 << 18;
const TREE_EXTENSIONS: [&str; 6] = ["mrg", "tree", "trees", "psd", "ptb", "penn"];

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// For files without a byte-order mark. The default is UTF-8.
    pub encoding: Option<&'static Encoding>,
    /// Read a tree with unbalanced brackets as "no parse" and count it, instead of failing.
    pub skip_broken: bool,
    pub punctuation: Punctuation,
}

/// What a file, a folder or an archive holds.
#[derive(Clone, Debug)]
pub enum Contents {
    Trees(Treebank),
    /// The files' lines as they are, one file after another.
    Text(String),
}

impl Contents {
    pub fn read(path: &Path, options: &ReadOptions) -> Result<Self, Error> {
        let mut documents = source::documents(path)?;
        if keep_trees(&mut documents, options) {
            let treebank = Treebank::from_documents(source::name(path), documents, options)?;
            return Ok(Self::Trees(treebank));
        }
        let mut texts = documents
            .into_iter()
            .map(|document| document.text(options.encoding));
        let mut all = texts.next().transpose()?.unwrap_or_default();
        for text in texts {
            if !all.is_empty() && !all.ends_with(['\n', '\r']) {
                all.push('\n');
            }
            all += &text?;
        }
        Ok(Self::Text(all))
    }
}

/// Trees as their files have them, in order.
#[derive(Clone, Debug, Default)]
pub struct Treebank {
    pub(crate) name: String,
    trees: Vec<Tree>,
    origins: Vec<(Arc<str>, usize)>,
    broken: usize,
}

impl Treebank {
    /// In a folder or an archive, the files that hold trees are read in the order of their names.
    pub fn read(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self, Error> {
        let mut documents = Vec::new();
        for path in paths {
            documents.append(&mut tree_documents(path.as_ref(), options)?);
        }
        Self::from_documents(source::names(paths), documents, options)
    }

    /// Reads a parser's output for the sentences of `gold`. A file with just a line for each is
    /// read as EVALB reads it: a blank line has no parse, and trees on one line are fragments.
    pub fn read_for(path: &Path, gold: &Self, options: &ReadOptions) -> Result<Self, Error> {
        let documents = tree_documents(path, options)?;
        if let [document] = &documents[..] {
            let text = document.text(options.encoding)?;
            let lines: Vec<&str> = text::lines(&text).collect();
            if lines.len() == gold.trees.len()
                && let Some(trees) = lines.into_par_iter().map(line_tree).collect()
            {
                return Ok(Self::from_trees(&document.name, trees));
            }
        }
        Self::from_documents(source::name(path), documents, options)
    }

    /// Reads the trees of one text. `name` is for messages.
    pub fn from_text(name: &str, text: &str, options: &ReadOptions) -> Result<Self, Error> {
        let file: Arc<str> = name.into();
        let mut treebank = Self::named(name.into());
        let items: Box<dyn Iterator<Item = _>> = match read_in_pieces(text) {
            Some(trees) => Box::new(trees.map(Ok)),
            None => Box::new(TreeReader::new(text)),
        };
        for item in items {
            let (line, tree) = match item {
                Ok(found) => found,
                Err(_) if !text.trim_start().starts_with('(') && !looks_like_trees(text) => {
                    return Err(Error::NoTrees { file: name.into() });
                }
                Err(cause) if options.skip_broken => {
                    tracing::warn!("{name}: {cause}");
                    treebank.broken += 1;
                    (cause.line, Tree::no_parse())
                }
                Err(cause) => {
                    let file = name.into();
                    return Err(Error::Brackets { file, cause });
                }
            };
            treebank.trees.push(tree);
            treebank.origins.push((file.clone(), line));
        }
        Ok(treebank)
    }

    /// Trees that no file holds, such as a model's.
    pub fn from_trees(name: &str, trees: Vec<Tree>) -> Self {
        let file: Arc<str> = name.into();
        Self {
            origins: (1..=trees.len()).map(|line| (file.clone(), line)).collect(),
            trees,
            ..Self::named(name.into())
        }
    }

    fn from_documents(
        name: String,
        documents: Vec<Document>,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let parts = documents.into_par_iter().map(|document| {
            let (name, text) = (document.name.clone(), document.text(options.encoding)?);
            drop(document);
            Self::from_text(&name, &text, options)
        });
        let mut whole = Self::named(name);
        // Collected first, so that the error reported is the earliest one.
        for part in parts.collect::<Vec<_>>() {
            let mut part = part?;
            whole.trees.append(&mut part.trees);
            whole.origins.append(&mut part.origins);
            whole.broken += part.broken;
        }
        if whole.broken > 0 {
            tracing::warn!("{}: left out {} broken tree(s)", whole.name, whole.broken);
        }
        if whole.trees.len() == whole.broken {
            return Err(Error::NoTrees { file: whole.name });
        }
        Ok(whole)
    }

    fn named(name: String) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    pub fn into_trees(self) -> Vec<Tree> {
        self.trees
    }

    /// How many trees [`ReadOptions::skip_broken`] left out.
    pub fn broken(&self) -> usize {
        self.broken
    }

    /// The file and line of a tree, for messages.
    pub fn origin(&self, index: usize) -> String {
        let (file, line) = &self.origins[index];
        format!("{file}, line {line}")
    }
}

/// Reads a large text on all threads, cut where a line starts with a bracket. `None` if a piece
/// does not hold whole trees: only reading from the start can then tell what is wrong.
fn read_in_pieces(text: &str) -> Option<impl Iterator<Item = (usize, Tree)>> {
    let mut pieces = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let from = rest.floor_char_boundary(PIECE_BYTES);
        let length = rest[from..]
            .find("\n(")
            .map_or(rest.len(), |at| from + at + 1);
        pieces.push(&rest[..length]);
        rest = &rest[length..];
    }
    let pieces = pieces.into_par_iter().map(|piece| {
        let mut reader = TreeReader::new(piece);
        let trees: Vec<_> = reader.by_ref().collect::<Result<_, _>>().ok()?;
        Some((trees, reader.line() - 1))
    });
    let mut lines_before = 0;
    let pieces = pieces.collect::<Option<Vec<_>>>()?.into_iter();
    Some(pieces.flat_map(move |(trees, lines)| {
        let offset = lines_before;
        lines_before += lines;
        trees
            .into_iter()
            .map(move |(line, tree)| (offset + line, tree))
    }))
}

fn line_tree(line: &str) -> Option<Tree> {
    let trees: Result<Vec<_>, _> = TreeReader::new(line).collect();
    match trees.ok()? {
        fragments if fragments.len() > 1 => format!("({line})").parse().ok(),
        mut one => Some(one.pop().unwrap_or_default().1),
    }
}

fn tree_documents(path: &Path, options: &ReadOptions) -> Result<Vec<Document>, Error> {
    let mut documents = source::documents(path)?;
    if documents.iter().any(|document| document.found) && !keep_trees(&mut documents, options) {
        let file = source::name(path);
        return Err(Error::NoTrees { file });
    }
    Ok(documents)
}

/// Whether a file, or any in a folder or archive, has trees, judged by names and openings.
pub fn holds_trees(path: &Path) -> bool {
    let openings = source::openings(path);
    openings.is_ok_and(|mut found| keep_trees(&mut found, &ReadOptions::default()))
}

/// If any of the documents hold trees, keeps just those and returns true.
fn keep_trees(documents: &mut Vec<Document>, options: &ReadOptions) -> bool {
    // The Penn Treebank has each tree twice: with tags in `.mrg`, and without in `.prd`.
    let merged = documents.iter().any(|file| file.has_extension(&["mrg"]));
    let holds_trees = |file: &Document| {
        if file.found && file.has_extension(&TREE_EXTENSIONS) {
            return true;
        }
        let opening = file.opening(options.encoding);
        // The name vouches for trees whose labels are no words, as in a sentiment treebank.
        (file.has_extension(&TREE_EXTENSIONS) && opening.trim_start().starts_with('('))
            || (!(merged && file.has_extension(&["prd"])) && looks_like_trees(&opening))
    };
    let any = documents.iter().any(holds_trees);
    if any {
        documents.retain(holds_trees);
    }
    any
}

/// Whether a text opens with bracketed trees, rather than with sentences that have brackets.
pub fn looks_like_trees(text: &str) -> bool {
    let opening = &text[..text.floor_char_boundary(source::OPENING_BYTES)];
    // In tokenised text a bracket stands alone; in a tree it touches its label.
    let mut after_brackets = opening.split('(').skip(1);
    let labelled = after_brackets.any(|after| after.starts_with(char::is_alphabetic));
    let verdict = TreeReader::new(opening).find_map(|item| match item {
        Ok((_, tree)) => (tree.nodes().len() > tree.token_count() + 1).then_some(true),
        Err(error) => Some(!matches!(error.fault, BracketFault::StrayText(_))),
    });
    labelled && verdict == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trees_are_told_from_text_with_brackets() {
        for trees in ["(S (N a) (V b))", "# note\n(())\n( (S a b))", "(S (N a) (V"] {
            assert!(looks_like_trees(trees), "{trees}");
        }
        let texts = [
            "",
            "( ( 1 + x ) * 3 )",
            "(laughs) so (he said) yes",
            "(Applause and cheers)\nthank you",
            "words\n(S (N a) (V b))",
        ];
        for text in texts {
            assert!(!looks_like_trees(text), "{text}");
        }
    }
}
