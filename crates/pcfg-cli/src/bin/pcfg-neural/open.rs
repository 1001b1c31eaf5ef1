//! `export`, `sample` and `draw` with a trained model.

use std::path::Path;

use anyhow::{Context, Result};
use grammar_core::{Terminal, Tree, text};
use neural::open::{Export, Pcfg, Sampler};
use neural::{Model, Vote};
use pcfg_cli::commands::draw::Subject;
use pcfg_cli::commands::{draw, export, sample};
use pcfg_cli::network_args::DeviceArgs;
use pcfg_cli::{Global, files, grammar_file};
use rayon::prelude::*;
use treebank::transform;

use crate::apply::load_vote;
use crate::backend;

/// Trees drawn before any is printed: under a second's work for a compound model.
const BATCH: u64 = 512;

/// The one model that a folder stands for.
pub fn load(folder: &Path, device: &DeviceArgs) -> Result<Model> {
    let members = Vote::folders(folder)?;
    if members.len() > 1 {
        tracing::info!(
            "a vote of {} models has no one grammar; using the first, {}",
            members.len(),
            members[0].display()
        );
    }
    Ok(Model::load(folder, backend(device)?)?)
}

/// The z of a sentence that was given with `option`.
pub fn latent(model: &Model, option: &str, sentence: &str) -> Result<Vec<f32>> {
    let tokens: Vec<_> = text::tokens(sentence).collect();
    model
        .latent_of(&tokens)
        .with_context(|| format!("{option} {sentence:?}"))
}

/// The grammar that `--given` asks for.
pub fn grammar<'a>(model: &'a Model, given: Option<&str>) -> Result<Pcfg<'a>> {
    Ok(match given {
        Some(sentence) => model.grammar_at(&latent(model, "--given", sentence)?),
        None => model.grammar(),
    })
}

pub fn export(args: &export::Args) -> Result<()> {
    files::keep_other_files(
        "--out",
        args.out.as_deref(),
        &["pcfg", "cfg", "gbnf", "bin"],
    )?;
    let model = load(&args.model, &args.device)?;
    let floor = args.prune.unwrap_or(0.0);
    let Export {
        grammar,
        root,
        binary,
        lexical,
    } = grammar(&model, args.given.as_deref())?.export(floor)?;
    grammar_file::write(&grammar, args.out.as_deref(), args.to)?;
    tracing::info!(
        "wrote {} rules: {} nonterminals, {} preterminals and {} words",
        grammar.rules().len(),
        binary.parents,
        lexical.parents,
        grammar.terminals().len()
    );
    if floor > 0.0 {
        tracing::info!("the root lost {:.2}% of its probability", 100.0 * root.mean);
        for (parent, loss) in [("nonterminal", binary), ("preterminal", lexical)] {
            let (mean, greatest) = (100.0 * loss.mean, 100.0 * loss.greatest);
            tracing::info!("a {parent} lost {mean:.2}% on average, and at most {greatest:.2}%");
        }
    }
    let has_control =
        |word: &&Terminal| matches!(word, Terminal::Word(word) if word.contains(char::is_control));
    if let Some(word) = grammar.terminals().iter().find(has_control) {
        tracing::warn!("NLTK cannot read the word {word}, which has a control character");
    }
    Ok(())
}

pub fn sample(args: &sample::Args) -> Result<()> {
    let model = load(&args.grammar, &args.device)?;
    let fixed;
    let sampler = match Sampler::of_prior(&model).filter(|_| args.given.is_none()) {
        Some(sampler) => sampler,
        None => {
            fixed = grammar(&model, args.given.as_deref())?;
            Sampler::of(&fixed)
        }
    };
    let sampler = sampler.max_depth(args.max_depth);
    let shown = |tree: Tree| match args.trees {
        true => tree.to_string(),
        false => tree.tokens().collect::<Vec<_>>().join(" "),
    };
    args.print(BATCH, |numbers| {
        Ok(sampler
            .trees(args.seed, numbers)?
            .into_par_iter()
            .map(shown)
            .collect())
    })
}

pub fn draw(args: &draw::Args, global: &Global) -> Result<()> {
    let vote = load_vote(args.source.as_slice(), args.decode, &args.device)?;
    args.run_with(global, |lines| {
        let sentences: Vec<Vec<&str>> = lines
            .iter()
            .map(|line| text::tokens(line).collect())
            .collect();
        if !args.chart {
            let parses = vote.parse(&sentences).into_iter();
            return parses.map(|parse| Ok(Subject::Tree(parse?.tree))).collect();
        }
        // No span starts or ends at punctuation that the model skips, so the chart leaves it out.
        let normalisation = vote.members()[0].config().text.normalisation;
        let charts = vote.marginals(&sentences).into_iter().zip(&sentences);
        charts
            .map(|(chart, tokens)| {
                let (chart, positions) = (chart?, Vec::from_iter(normalisation.kept(tokens)));
                let spans = chart.spans.into_iter();
                let spans =
                    spans.map(|(span, chance)| (transform::span_among(&positions, span), chance));
                let tree = transform::keep_tokens(&chart.parsed.tree, &positions);
                Ok(Subject::Chart(tree, spans.collect()))
            })
            .collect()
    })
}
