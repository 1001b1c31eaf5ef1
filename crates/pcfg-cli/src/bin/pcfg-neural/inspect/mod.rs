//! `pcfg inspect`: puts the model's findings into one document, for the terminal or as a page.

mod gold;
mod latent;
mod symbols;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use grammar_core::{Tree, text};
use neural::open::{Latents, OpenError, Sampler, Survey, Uses};
use neural::{Branching, EpochReport, Kind, Model, Unusable, Vote};
use pcfg_cli::commands::inspect::Args;
use pcfg_cli::{Global, files};
use report::{Document, LineChart, TreeDrawing};
use treebank::eval::{Gold, Pair, Protocol, Report};
use treebank::{Contents, Treebank};

use crate::apply::load_vote;
use crate::open;

/// Without a corpus, this many trees are drawn to see how the symbols are used.
const SAMPLES: u64 = 10_000;
/// Sentences whose trees a page shows.
const TREES_SHOWN: usize = 5;

/// What the models make of a corpus.
struct Findings<'a> {
    trees: Vec<Tree>,
    latents: Option<Latents<'a>>,
    gold: Option<(Report, Vec<Pair>)>,
}

impl<'a> Findings<'a> {
    fn of(vote: &'a Vote, path: &Path, args: &Args, global: &Global) -> Result<Self> {
        let options = args.treebank.options(global);
        let plain = |Survey { parses, latents }| {
            let mut problems = parses.iter().filter_map(|parse| parse.as_ref().err());
            if let Some(first) = problems.next() {
                tracing::warn!(
                    "{} sentence(s) have no tree; the first: {first}",
                    1 + problems.count()
                );
            }
            let trees = parses
                .into_iter()
                .map(|parse| parse.map(|parse| parse.tree).unwrap_or_default());
            Self {
                trees: trees.collect(),
                latents,
                gold: None,
            }
        };
        match Contents::read(path, &options)? {
            Contents::Text(text) => {
                let sentences: Vec<Vec<&str>> = text::lines(&text)
                    .map(|line| text::tokens(line).collect())
                    .collect();
                if treebank::looks_untokenised(sentences.iter().cloned()) {
                    tracing::warn!(
                        "{} is not tokenised; put spaces between words and punctuation",
                        path.display()
                    );
                }
                let mut survey = vote.survey(&sentences);
                // Blank lines and single words show nothing of the model.
                survey.parses.retain(|parse| match parse {
                    Ok(parse) => parse.log_probability.is_some(),
                    Err(problem) => *problem != Unusable::Empty,
                });
                let file = path.display().to_string();
                ensure!(
                    survey.parses.iter().any(Result::is_ok),
                    treebank::Error::NoSentences { file }
                );
                Ok(plain(survey))
            }
            Contents::Trees(treebank) => {
                let gold = Gold::new(&treebank, &options.punctuation, Protocol::Standard)?;
                let findings = plain(vote.survey_gold(&gold.tokens()));
                let predicted = Treebank::from_trees("the model's output", findings.trees.clone());
                Ok(Self {
                    gold: Some((gold.score(&predicted)?, gold.pairs(&predicted)?)),
                    ..findings
                })
            }
        }
    }

    /// The line or tree, counted from one, that a sentence of the survey came from.
    fn number(&self, index: usize) -> usize {
        1 + self
            .gold
            .as_ref()
            .map_or(index, |(_, pairs)| pairs[index].index)
    }
}

pub fn run(args: &Args, global: &Global) -> Result<()> {
    files::keep_other_files("--html", args.html.as_deref(), &["html", "htm"])?;
    files::keep_other_files("--z-table", args.z_table.as_deref(), &["tsv"])?;
    let vote = load_vote(&[&args.model], args.decode, &args.device)?;
    let model = &vote.members()[0];
    let questions = latent::Questions::new(model, args)?;
    let is_compound = model.config().model.kind == Kind::Compound;
    ensure!(
        is_compound || args.z_table.is_none(),
        "--z-table: {}",
        OpenError::NoLatent
    );
    let grammar = open::grammar(model, args.given.as_deref())?;
    let findings = match &args.corpus {
        Some(path) => Findings::of(&vote, path, args, global)?,
        None => Findings {
            trees: Sampler::of(&grammar).trees(0, 0..SAMPLES)?,
            latents: None,
            gold: None,
        },
    };

    let mut document = Document::new(&format!("What {} has learned", args.model.display()));
    introduce(&mut document, &vote, args, findings.trees.len());
    add_curves(&mut document, &Vote::folders(&args.model)?, model);
    let uses = Uses::new(model, &findings.trees);
    let symbols = grammar.symbols(&uses, args.symbols.into(), args.top.into());
    symbols::add(&mut document, &symbols, model);
    match &findings.gold {
        Some((report, pairs)) => gold::add(&mut document, report, pairs, args),
        None if args.html.is_some() => {
            document.section("Some of the model's trees");
            for tree in examples(&findings.trees, Tree::token_count) {
                document.figures(TreeDrawing::new(tree).map(|tree| tree.picture()), "");
            }
        }
        None => {}
    }
    questions.answer(&mut document, &findings, &uses)?;

    match &args.html {
        Some(path) => files::write(Some(path), document.html())?,
        // A table on standard output has it to itself.
        None if args.z_table.as_deref() == Some(Path::new("-")) => {}
        None => files::print(document.text())?,
    }
    for path in args
        .html
        .iter()
        .chain(&args.z_table)
        .filter(|path| path.is_file())
    {
        tracing::info!("wrote {}", path.display());
    }
    Ok(())
}

fn introduce(document: &mut Document, vote: &Vote, args: &Args, trees: usize) {
    let sizes = &vote.members()[0].config().model;
    let mut text = match vote.members().len() {
        1 => "A".into(),
        members => format!(
            "A vote of {members} models. The trees and F1 are the vote's, and the symbols its first member's: a"
        ),
    };
    text += &format!(
        " {} PCFG with {} nonterminals and {} preterminals.",
        format!("{:?}", sizes.kind).to_lowercase(),
        sizes.nonterminals,
        sizes.preterminals
    );
    text += &match &args.given {
        Some(sentence) => format!(" Probabilities are at the z of \"{sentence}\"."),
        None if sizes.kind == Kind::Compound => " Probabilities are at the prior mean of z.".into(),
        None => String::new(),
    };
    text += &match &args.corpus {
        Some(path) => format!(
            " Shares and phrases are from the trees of {trees} sentences of {}.",
            path.display()
        ),
        None => format!(" Shares and phrases are from {trees} trees drawn from the grammar."),
    };
    if vote.branching() != Branching::None {
        text += &format!(" Branching prior: {}.", vote.branching());
    }
    document.paragraph(text);
}

/// A line for each of a vote's models, from its `metrics.jsonl`.
fn add_curves(document: &mut Document, folders: &[impl AsRef<Path>], model: &Model) {
    let is_bound = model.config().model.kind == Kind::Compound;
    let mut perplexity = LineChart::new(
        "Epoch",
        if is_bound {
            "Validation perplexity (bound)"
        } else {
            "Validation perplexity"
        },
    );
    let mut loss = LineChart::new("Epoch", "Training loss (nats a sentence)");
    for folder in folders.iter().map(AsRef::as_ref) {
        let lines = fs::read_to_string(folder.join("metrics.jsonl")).unwrap_or_default();
        let reports: Vec<EpochReport> = lines
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect();
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        perplexity.line(
            &name,
            reports
                .iter()
                .map(|report| (report.epoch as f64, report.valid_perplexity)),
        );
        loss.line(
            &name,
            reports
                .iter()
                .map(|report| (report.epoch as f64, report.train_loss)),
        );
    }
    let caption =
        "Learning curves. The training loss can rise, as each epoch may admit longer sentences.";
    document.figures([perplexity.picture(), loss.picture()], caption);
}

/// Up to `count` of the `items`, at even steps.
fn spread<T>(items: &[T], count: usize) -> impl Iterator<Item = &T> {
    let count = count.min(items.len());
    (0..count).map(move |at| &items[(2 * at + 1) * items.len() / (2 * count)])
}

/// A few sentences to draw: short ones if there are any, and never chosen by how well they went.
fn examples<T>(items: &[T], tokens: impl Fn(&T) -> usize) -> Vec<&T> {
    let mut short = Vec::from_iter(items.iter().filter(|item| (5..=14).contains(&tokens(item))));
    if short.is_empty() {
        short.extend(items);
    }
    spread(&short, TREES_SHOWN).copied().collect()
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
