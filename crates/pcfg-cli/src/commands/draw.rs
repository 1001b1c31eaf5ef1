//! `pcfg draw`: trees and charts of span marginals, in the terminal or as SVG.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use grammar_core::{Tree, text};
use rayon::prelude::*;
use report::{Picture, SpanChart, TooLarge, TreeDrawing};
use treebank::eval::{Gold, Pair, Protocol};
use treebank::{Treebank, transform};

use super::parse::Decode;
use crate::grammar_file::{self, Reading};
use crate::network_args::DeviceArgs;
use crate::treebanks::TreebankArgs;
use crate::{Global, files};

/// The most trees or charts in one SVG file.
const MAX_IN_PICTURE: usize = 200;
/// The width for output that goes to no terminal.
const COLUMNS: usize = 120;

/// Draw trees, or a sentence's chart of span marginals, in the terminal or as SVG
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    pcfg draw test.mrg --only 3 --clean\n  \
    pcfg draw parsed.mrg --gold test.mrg --only 3 -o both.svg\n  \
    echo 'the dog saw a cat' | pcfg draw runs/first --chart -o chart.svg")]
pub struct Args {
    /// Bracketed trees; or a grammar file or a model's folder, to parse the input with
    #[arg(value_name = "TREES|G")]
    pub source: Option<PathBuf>,
    /// The sentences for G, one a line, or else the trees [default: standard input]
    #[arg(long, short, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Write SVG to this file, or with `-` to standard output
    #[arg(long, short, value_name = "FILE.svg")]
    pub out: Option<PathBuf>,
    /// Draw each span's probability under G
    #[arg(long, alias = "marginals")]
    pub chart: bool,
    /// Draw only the Nth tree or line, counting from 1
    #[arg(long, value_name = "N")]
    pub only: Option<NonZeroUsize>,
    /// Draw each tree with its gold tree, without punctuation, and mark where they differ
    #[arg(long, value_name = "TREEBANK")]
    pub gold: Option<PathBuf>,
    /// Leave out a treebank's empty elements and IDs
    #[arg(long)]
    pub clean: bool,
    /// A tree wider than this is drawn with a token a line [default: the terminal's width]
    #[arg(long, value_name = "COLUMNS", conflicts_with = "out")]
    pub width: Option<usize>,
    /// Which of G's trees to draw [default: as `pcfg parse`]
    #[arg(long, value_enum)]
    pub decode: Option<Decode>,
    #[command(flatten)]
    pub treebank: TreebankArgs,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub device: DeviceArgs,
}

/// Something to draw.
pub enum Subject {
    Tree(Tree),
    Chart(Tree, Vec<(Range<usize>, f32)>),
    Pair(Pair),
}

/// A pair's predicted and gold trees, each with its title and marked against the other.
pub fn both(pair: &Pair) -> Result<[(&'static str, TreeDrawing); 2], TooLarge> {
    Ok([
        (
            "Predicted",
            TreeDrawing::new(&pair.predicted)?.against(&pair.gold),
        ),
        (
            "Gold",
            TreeDrawing::new(&pair.gold)?.against(&pair.predicted),
        ),
    ])
}

impl Subject {
    fn text(&self, columns: usize) -> Result<String, TooLarge> {
        Ok(match self {
            Self::Tree(tree) => TreeDrawing::new(tree)?.text(columns),
            Self::Chart(tree, spans) => SpanChart::new(tree, spans.clone())?.text(),
            Self::Pair(pair) => both(pair)?
                .map(|(title, tree)| format!("{title}:\n{}", tree.text(columns)))
                .concat(),
        })
    }

    fn picture(&self) -> Result<Picture, TooLarge> {
        Ok(match self {
            Self::Tree(tree) => TreeDrawing::new(tree)?.picture(),
            Self::Chart(tree, spans) => SpanChart::new(tree, spans.clone())?.picture(),
            Self::Pair(pair) => {
                Picture::stack(both(pair)?.map(|(title, tree)| tree.picture().titled(title)))
            }
        })
    }
}

impl Args {
    /// G, if the first argument is not trees.
    pub fn parser(&self) -> Option<&Path> {
        self.source
            .as_deref()
            .filter(|path| grammar_file::is_parser(path))
    }

    pub fn run(&self, global: &Global) -> Result<()> {
        let Some(path) = self.parser() else {
            return self.draw_trees(global);
        };
        let parser = self.reading.parser(path, global)?;
        self.run_with(global, |lines| {
            let subject = |line: &&str| {
                let tokens = parser.tokens(line);
                let tree = self
                    .decode
                    .unwrap_or_default()
                    .parse(&parser, &tokens)?
                    .tree;
                Ok(match self.chart {
                    true => Subject::Chart(tree, parser.span_marginals(&tokens)?),
                    false => Subject::Tree(tree),
                })
            };
            lines.par_iter().with_max_len(1).map(subject).collect()
        })
    }

    /// Draws what `parse` makes of each line of the input.
    pub fn run_with(
        &self,
        global: &Global,
        parse: impl FnOnce(&[&str]) -> Vec<Result<Subject>>,
    ) -> Result<()> {
        ensure!(
            self.gold.is_none(),
            "--gold compares trees: `pcfg sentences GOLD | pcfg parse G | pcfg draw --gold GOLD`"
        );
        let input = files::read_text(self.input.as_deref(), global.encoding)?;
        ensure!(
            !treebank::looks_like_trees(&input),
            "the input holds trees, not sentences; leave out G to draw them"
        );
        let (numbers, lines): (Vec<_>, Vec<_>) = self
            .chosen((1..).zip(text::lines(&input)))?
            .into_iter()
            .unzip();
        let subjects = numbers
            .into_iter()
            .zip(parse(&lines))
            .map(|(number, subject)| {
                let subject =
                    subject.inspect_err(|problem| tracing::warn!("line {number}: {problem}"));
                (number, subject.unwrap_or(Subject::Tree(Tree::no_parse())))
            });
        self.draw(subjects.collect())
    }

    fn draw_trees(&self, global: &Global) -> Result<()> {
        ensure!(
            !self.chart && self.decode.is_none() && (self.source.is_none() || self.input.is_none()),
            "to parse sentences, the first argument must be a grammar file (.cfg, .pcfg, .gbnf, .bin) or a model's folder"
        );
        let path = self
            .source
            .as_deref()
            .or(self.input.as_deref())
            .unwrap_or(Path::new("-"));
        let options = self.treebank.options(global);
        let Some(gold) = &self.gold else {
            let treebank = Treebank::read(&[path], &options)?;
            let subject = |(number, tree): (usize, &Tree)| {
                (
                    number,
                    Subject::Tree(if self.clean {
                        transform::clean(tree)
                    } else {
                        tree.clone()
                    }),
                )
            };
            return self.draw(
                self.chosen((1..).zip(treebank.trees()))?
                    .into_iter()
                    .map(subject)
                    .collect(),
            );
        };
        let gold = Treebank::read(&[gold], &options)?;
        let predicted = Treebank::read_for(path, &gold, &options)?;
        let pairs =
            Gold::new(&gold, &options.punctuation, Protocol::Standard)?.pairs(&predicted)?;
        self.draw(
            self.chosen(
                pairs
                    .into_iter()
                    .map(|pair| (pair.index + 1, Subject::Pair(pair))),
            )?,
        )
    }

    /// Those of the numbered `items` that are to be drawn.
    fn chosen<T>(&self, items: impl Iterator<Item = (usize, T)>) -> Result<Vec<(usize, T)>> {
        let mut items: Vec<_> = items.collect();
        let last = items.last().context("the input is empty")?.0;
        if let Some(only) = self.only.map(NonZeroUsize::get) {
            ensure!(
                only <= last,
                "--only {only} is past the last of the input, number {last}"
            );
            items.retain(|item| item.0 == only);
            ensure!(
                !items.is_empty(),
                "gold tree {only} has fewer than two words, and is not scored"
            );
        }
        if let Some(out) = &self.out {
            ensure!(
                out.extension()
                    .is_none_or(|extension| extension.eq_ignore_ascii_case("svg")),
                "the picture is SVG, so end the name {} in .svg",
                out.display()
            );
            files::keep_other_files("--out", Some(out), &["svg"])?;
            ensure!(
                items.len() <= MAX_IN_PICTURE,
                "{} drawings, and the limit for one picture is {MAX_IN_PICTURE}; pick one with --only",
                items.len()
            );
        }
        Ok(items)
    }

    fn draw(&self, subjects: Vec<(usize, Subject)>) -> Result<()> {
        let terminal = || {
            console::Term::stdout()
                .size_checked()
                .map(|(_, columns)| columns.into())
        };
        let columns = self.width.or_else(terminal).unwrap_or(COLUMNS);
        let (mut pictures, mut drawn) = (Vec::new(), 0);
        for (number, subject) in &subjects {
            let text = match &self.out {
                Some(_) => subject
                    .picture()
                    .map(|picture| pictures.push(picture))
                    .map(|()| None),
                None => subject.text(columns).map(Some),
            };
            drawn += usize::from(text.is_ok());
            match text {
                Err(problem) => tracing::warn!("number {number} is {problem}"),
                Ok(Some(text)) if subjects.len() > 1 => {
                    files::print(format!("[{number}]\n{text}\n"))?
                }
                Ok(text) => files::print(text.unwrap_or_default())?,
            }
        }
        ensure!(drawn > 0, "nothing was drawn");
        match self.out.as_deref() {
            Some(out) => files::write(Some(out), Picture::stack(pictures).svg()),
            None => Ok(()),
        }
    }
}
