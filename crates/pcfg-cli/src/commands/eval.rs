//! `pcfg eval`: scores trees, or a model, against a treebank.

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use grammar_core::Tree;
use rayon::prelude::*;
use serde::Serialize;
use treebank::eval::{Gold, Protocol};
use treebank::evalb::{self, Outcome, Parameters};
use treebank::{Punctuation, Treebank};

use super::parse::Decode;
use crate::grammar_file::{self, Reading};
use crate::network_args::DeviceArgs;
use crate::treebanks::TreebankArgs;
use crate::{Global, files};

/// Score trees, a grammar or a trained model against gold trees
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  \
    pcfg eval test.mrg runs/first\n  \
    pcfg eval test.mrg english.pcfg --evalb\n  \
    pcfg parse english.pcfg -i test.txt | pcfg eval test.mrg - --evalb")]
pub struct Args {
    /// The gold treebank: a file, a folder or an archive
    pub gold: PathBuf,
    /// A model's folder, a grammar file, or trees for the same sentences; `-` is standard input
    #[arg(value_name = "PRED")]
    pub predicted: PathBuf,
    /// Score labelled brackets as EVALB does, with this parameter file [default: Collins's]
    #[arg(long, value_name = "PRM", conflicts_with_all = ["protocol", "punctuation"])]
    pub evalb: Option<Option<PathBuf>>,
    /// With --evalb, print a line for each sentence too
    #[arg(long, requires = "evalb", conflicts_with = "json")]
    pub per_sentence: bool,
    /// How to count spans: standard, or kim to copy the compound PCFG paper's script
    #[arg(long, value_name = "NAME", default_value = "standard")]
    pub protocol: Protocol,
    /// Score PRED against these trees for the same sentences, to see how far two parsers agree
    #[arg(long, value_name = "TREES", conflicts_with = "evalb")]
    pub agreement: Option<PathBuf>,
    /// Write the predicted trees to this file too
    #[arg(long, value_name = "FILE")]
    pub save_trees: Option<PathBuf>,
    /// Print the figures as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub treebank: TreebankArgs,
    #[command(flatten)]
    pub reading: Reading,
    /// Which of a model's trees to score [default: viterbi; mbr for votes and factored models]
    #[arg(long, value_enum)]
    pub decode: Option<Decode>,
    #[command(flatten)]
    pub device: DeviceArgs,
}

/// The scores of a model that was told which way the language branches.
#[derive(Serialize)]
struct WithPrior {
    #[serde(flatten)]
    report: treebank::eval::Report,
    branching_prior: String,
}

impl Display for WithPrior {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "Branching prior: {}\n{}",
            self.branching_prior, self.report
        )
    }
}

impl Args {
    /// Whether PRED is a neural model.
    pub fn is_model(&self) -> bool {
        grammar_file::is_parser(&self.predicted) && grammar_file::is_network(&self.predicted)
    }

    /// Scores the trees in PRED, or those that the grammar there gives.
    pub fn run(&self, global: &Global) -> Result<()> {
        let options = self.treebank.options(global);
        let gold = Treebank::read(&[&self.gold], &options)?;
        let predicted = if grammar_file::is_parser(&self.predicted) {
            self.parse_with_grammar(global, &gold)?
        } else {
            Treebank::read_for(&self.predicted, &gold, &options)?
        };
        self.save(&predicted)?;
        match &self.evalb {
            None => self.run_unlabelled(global, &gold, &self.prepare(&gold)?, &predicted),
            Some(file) => self.run_evalb(global, file.as_ref(), &gold, &predicted),
        }
    }

    /// Scores a model. `parse` gets each sentence's tokens, of which two or more are marked as
    /// words, and gives a tree over them.
    pub fn run_with(
        &self,
        global: &Global,
        branching_prior: Option<String>,
        parse: impl FnOnce(&[Vec<(&str, bool)>]) -> Result<Vec<Tree>>,
    ) -> Result<()> {
        ensure!(
            self.evalb.is_none(),
            "--evalb compares labels, and an induced model's labels are its own; leave it out"
        );
        let treebank = Treebank::read(&[&self.gold], &self.treebank.options(global))?;
        let gold = self.prepare(&treebank)?;
        let predicted = Treebank::from_trees("the model's output", parse(&gold.tokens())?);
        self.save(&predicted)?;
        match branching_prior.filter(|_| self.agreement.is_none()) {
            Some(branching_prior) => self.print(&WithPrior {
                report: gold.score(&predicted)?,
                branching_prior,
            }),
            None => self.run_unlabelled(global, &treebank, &gold, &predicted),
        }
    }

    fn save(&self, predicted: &Treebank) -> Result<()> {
        let Some(path) = &self.save_trees else {
            return Ok(());
        };
        // A new file is judged by its folder, where it would be read as more trees.
        let target = path.canonicalize().or_else(|_| {
            let path = std::path::absolute(path)?;
            path.parent().unwrap_or(&path).canonicalize()
        });
        // A model's folder may take the trees.
        let is_model = self.predicted.is_dir() && grammar_file::is_parser(&self.predicted);
        let inputs = [&self.gold].into_iter().chain(&self.agreement);
        let mut inputs = inputs
            .chain((!is_model).then_some(&self.predicted))
            .flat_map(|input| input.canonicalize());
        let is_input = target.is_ok_and(|target| inputs.any(|input| target.starts_with(input)));
        ensure!(
            !is_input,
            "{} is an input; give --save-trees another file",
            path.display()
        );
        let lines = predicted.trees().iter().map(|tree| format!("{tree}\n"));
        files::write(Some(path), lines.collect::<String>())
    }

    fn run_unlabelled(
        &self,
        global: &Global,
        treebank: &Treebank,
        gold: &Gold,
        predicted: &Treebank,
    ) -> Result<()> {
        let Some(path) = &self.agreement else {
            return self.print(&gold.score(predicted)?);
        };
        let other = Treebank::read_for(path, treebank, &self.treebank.options(global))?;
        self.print(&gold.agreement(predicted, &other)?)
    }

    fn parse_with_grammar(&self, global: &Global, gold: &Treebank) -> Result<Treebank> {
        let parser = self.reading.parser(&self.predicted, global)?;
        let trees = gold.trees().par_iter().with_max_len(1).enumerate();
        let trees = trees.map(|(index, tree)| {
            let tree = treebank::transform::clean(tree);
            if tree.is_no_parse() {
                return tree;
            }
            let skips = parser.grammar().skips_punctuation();
            let dropped = skips.then_some(&self.treebank.punctuation);
            let words: Vec<_> = treebank::transform::words(&tree, dropped).collect();
            match self.decode.unwrap_or_default().parse(&parser, &words) {
                Ok(parse) => parse.tree,
                Err(reason) => {
                    tracing::warn!("{}: {reason}", gold.origin(index));
                    Tree::no_parse()
                }
            }
        });
        Ok(Treebank::from_trees(
            "the grammar's output",
            trees.collect(),
        ))
    }

    fn prepare<'a>(&self, treebank: &'a Treebank) -> Result<Gold<'a>> {
        let gold = Gold::new(treebank, &self.treebank.punctuation, self.protocol)?;
        if self.treebank.punctuation == Punctuation::default() {
            let tags = gold.unlisted_punctuation().join(" ");
            if !tags.is_empty() {
                tracing::warn!(
                    "the gold tags `{tags}` hold only punctuation but are scored as words; to \
                     leave them out, pass --punctuation \"standard {tags}\""
                );
            }
        }
        Ok(gold)
    }

    fn run_evalb(
        &self,
        global: &Global,
        file: Option<&PathBuf>,
        gold: &Treebank,
        predicted: &Treebank,
    ) -> Result<()> {
        let parameters = match file {
            None => Parameters::default(),
            Some(path) => files::read_text(Some(path), global.encoding)?
                .parse()
                .with_context(|| path.display().to_string())?,
        };
        let report = evalb::score(gold, predicted, &parameters)?;
        let errors = report
            .rows
            .iter()
            .enumerate()
            .filter_map(|(index, row)| match &row.outcome {
                Outcome::Error(why) => Some((index, why)),
                _ => None,
            });
        for (index, why) in errors.take(10) {
            tracing::warn!("{}: {why}", predicted.origin(index));
        }
        let all = &report.all;
        if all.valid < all.sentences {
            tracing::warn!(
                "the scores cover {} of {} sentences: {} differ in their words and {} have no parse",
                all.valid,
                all.sentences,
                all.errors,
                all.skipped
            );
        }
        if self.per_sentence {
            files::print(report.table().to_string())?;
        }
        self.print(&report)
    }

    fn print(&self, report: &(impl Display + Serialize)) -> Result<()> {
        files::print(match self.json {
            true => serde_json::to_string(report)? + "\n",
            false => report.to_string(),
        })
    }
}
