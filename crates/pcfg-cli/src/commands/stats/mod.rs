//! `pcfg stats`: how large a grammar is, and what it costs to parse with.

mod lengths;
mod print;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use chart::sparse::{Cost, Parser};
use grammar_core::binarised::{Binarisation, Binarised};
use grammar_core::{Grammar, NonterminalId, text};
use rayon::prelude::*;
use serde::Serialize;
use treebank::{Contents, extract};

use crate::grammar_file::{Format, Reading, is_network};
use crate::treebanks::TreebankArgs;
use crate::{Global, files};
use lengths::Lengths;

/// How many sentences, evenly spaced, are parsed to see which rules fire.
const MEASURED_SENTENCES: usize = 200;

/// Show a grammar's size, its faults, and what parsing a corpus with it costs
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  pcfg stats english.pcfg sentences.txt")]
pub struct Args {
    /// A grammar file, treebanks, or text; with no grammar file, one is read off the trees
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Keep trees as they are, with function tags, indices and empty elements
    #[arg(long)]
    pub raw: bool,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub treebank: TreebankArgs,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    size: Option<Size>,
    corpus: Option<Lengths>,
    firing: Option<Firing>,
}

#[derive(Serialize)]
struct Size {
    nonterminals: usize,
    terminals: usize,
    start_symbols: usize,
    productions: usize,
    lexical: usize,
    unary: usize,
    binary: usize,
    longer: usize,
    empty: usize,
    /// Binary rules after greedy binarisation, the default.
    binarised: usize,
    binarised_naive: usize,
    binarised_left: usize,
    binarised_right: usize,
    binarised_two_sided: usize,
    crossover: f64,
    crossover_phrasal: f64,
    crossover_all: f64,
    undefined: Vec<String>,
    unreachable: Vec<String>,
    unproductive: Vec<String>,
    weighted: bool,
    finite_mass: Option<f64>,
}

/// Means over the cells of the sentences measured, after greedy binarisation.
#[derive(Serialize)]
struct Firing {
    sentences: usize,
    rules_per_cell: f64,
    applications_per_cell: f64,
    textbook_per_cell: f64,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        let (mut grammars, mut trees, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for path in &self.paths {
            ensure!(
                !path.join("model.json").exists(),
                "{} is a trained model; `pcfg inspect` describes it, and `pcfg export` writes its grammar",
                path.display()
            );
            if Format::of(path).is_some() || (path.is_dir() && !is_network(path)) {
                grammars.push(self.reading.read(path, global)?);
                continue;
            }
            match Contents::read(path, &self.treebank.options(global))? {
                Contents::Trees(treebank) => trees.extend(treebank.into_trees()),
                Contents::Text(text) if looks_like_grammar(&text) => {
                    grammars.push(self.reading.read_text(path, &text)?)
                }
                Contents::Text(text) => texts.push(text),
            }
        }
        ensure!(
            grammars.len() < 2,
            "expected one grammar file at most, and found {}",
            grammars.len()
        );
        let grammar = match grammars.pop() {
            None if trees.is_empty() => None,
            None if self.raw => Some(extract::raw_grammar(&trees)?),
            None => Some(extract::grammar(&trees, &extract::Settings::plain())?),
            given => given,
        };
        if !self.raw {
            trees
                .par_iter_mut()
                .for_each(|tree| *tree = treebank::transform::clean(tree));
        }
        let unit = grammar
            .as_ref()
            .map_or(grammar_core::Unit::Words, Grammar::unit);
        let lines = texts.iter().flat_map(|text| text::lines(text));
        let sentences = trees
            .iter()
            .map(|tree| tree.tokens().collect())
            .chain(lines.map(|line| unit.tokens(line)))
            .map(|tokens| match &grammar {
                Some(grammar) => grammar.words_among(tokens),
                None => tokens,
            })
            .filter(|tokens| !tokens.is_empty());
        let lengths: Vec<usize> = sentences.clone().map(|tokens| tokens.len()).collect();
        ensure!(
            grammar.is_some() || !lengths.is_empty(),
            "found no grammar, trees or sentences in {}",
            self.paths[0].display()
        );

        let spacing = lengths.len().div_ceil(MEASURED_SENTENCES).max(1);
        let measured = grammar
            .iter()
            .flat_map(|_| sentences.clone().step_by(spacing));
        let measured: Vec<_> = measured.collect();
        let size = grammar.as_ref().map(Size::of);
        let report = Report {
            corpus: Lengths::of(lengths, size.as_ref().map(|size| size.crossover)),
            firing: grammar
                .zip(size.as_ref())
                .and_then(|(grammar, size)| Firing::of(grammar, size.binarised, &measured)),
            size,
        };
        files::print(if self.json {
            serde_json::to_string(&report)? + "\n"
        } else {
            report.to_string()
        })
    }
}

fn looks_like_grammar(text: &str) -> bool {
    let first = text::lines(text)
        .map(str::trim)
        .find(|line| !line.is_empty() && !line.starts_with('#'));
    first.is_some_and(|line| {
        line.starts_with("%start") || line.contains("->") || line.contains("::=")
    })
}

impl Size {
    fn of(grammar: &Grammar) -> Self {
        let (kinds, useless, productions) = (
            grammar.rule_kinds(),
            grammar.useless_symbols(),
            grammar.rules().len(),
        );
        let binarised = |how| Binarised::new(grammar, how).binary_rules();
        let greedy = binarised(Binarisation::Greedy);
        let names =
            |ids: Vec<NonterminalId>| ids.into_iter().map(|id| grammar.name(id).into()).collect();
        let [crossover, crossover_phrasal, crossover_all] =
            [greedy, productions - kinds.lexical, productions].map(|rules| (rules as f64).cbrt());
        Self {
            nonterminals: grammar.nonterminals().len(),
            terminals: grammar.terminals().len(),
            start_symbols: grammar.starts().len(),
            productions,
            lexical: kinds.lexical,
            unary: kinds.unary,
            binary: kinds.binary,
            longer: kinds.longer,
            empty: kinds.empty,
            binarised: greedy,
            binarised_naive: kinds.naively_binarised,
            binarised_left: binarised(Binarisation::Left),
            binarised_right: binarised(Binarisation::Right),
            binarised_two_sided: binarised(Binarisation::TwoSided),
            crossover,
            crossover_phrasal,
            crossover_all,
            undefined: names(useless.undefined),
            unreachable: names(useless.unreachable),
            unproductive: names(useless.unproductive),
            weighted: grammar.is_weighted(),
            finite_mass: grammar.finite_mass(),
        }
    }
}

impl Firing {
    fn of(grammar: Grammar, binary_rules: usize, sentences: &[Vec<&str>]) -> Option<Self> {
        sentences.first()?;
        let parser = Parser::with_binarisation(grammar, Binarisation::Greedy);
        let parser = parser.inspect_err(|error| tracing::warn!("{error}")).ok()?;
        let costs: Vec<Cost> = sentences
            .par_iter()
            .filter_map(|tokens| parser.cost(tokens).ok())
            .collect();
        let total = costs
            .iter()
            .fold(Cost::default(), |total, &cost| total + cost);
        if total.cells == 0 {
            tracing::warn!(
                "no rules were seen firing: that needs sentences of 2 to {} tokens that the grammar knows",
                Cost::MAX_TOKENS
            );
            return None;
        }
        let per_cell = |count: u64| count as f64 / total.cells as f64;
        Some(Self {
            sentences: costs.len(),
            rules_per_cell: per_cell(total.rules_fired),
            applications_per_cell: per_cell(total.applications),
            textbook_per_cell: per_cell(total.splits * binary_rules as u64),
        })
    }
}
