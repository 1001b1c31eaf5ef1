//! `pcfg induce` for the models that have networks.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use neural::{Config, Data, Existing, Kind, Outcome, Trainer};
use pcfg_cli::commands::induce::Args;
use pcfg_cli::network_args::ModelKind;
use pcfg_cli::{Global, files};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use treebank::Corpus;

use crate::backend;
use crate::progress::Progress;

/// What shells report for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

pub fn run(args: &Args, global: &Global) -> Result<ExitCode> {
    let config = configure(args, global)?;
    let backend = backend(&args.device)?;
    let options = args.treebank.options(global);
    let read = |paths: &[_]| Corpus::read(paths, config.text.normalisation, &options);
    let corpus = read(&args.corpora)?;
    let validation = args.valid.clone().map(|path| read(&[path])).transpose()?;
    let data = Data::new(corpus, validation, &config)?;

    let ((training, validation), words) = (data.sizes(), data.vocabulary().len());
    let unused = data.unused(&config.training);
    let existing = match (args.training.resume, args.training.overwrite) {
        (true, _) => Existing::Resume,
        (_, true) => Existing::Overwrite,
        _ => Existing::Refuse,
    };
    let (kind, epochs) = (config.model.kind, config.training.epochs);
    let mut trainer = Trainer::open(&args.out, config, data, backend, existing)?;
    let source = if args.valid.is_some() {
        "for validation"
    } else {
        "held out"
    };
    tracing::info!(
        "{training} training sentences, {validation} {source}, {words} words in the vocabulary"
    );
    if unused > 0 {
        tracing::info!(
            "{unused} sentences are not trained on: they have one word, or pass `training.max_length`"
        );
    }
    tracing::info!(
        "{kind:?} PCFG, {} parameters, {} threads",
        trainer.parameters(),
        global.threads()
    );
    if trainer.steps_done() > 0 {
        tracing::info!("going on after step {}", trainer.steps_done());
    }

    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal means now. Files are replaced atomically, so that is safe too.
        flag::register_conditional_shutdown(signal, INTERRUPTED.into(), stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    let mut progress = Progress::new(&trainer, epochs, global.quiet);
    let outcome = trainer.run(|event| {
        progress.show(event);
        if stop.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    drop(progress);
    Ok(match outcome? {
        Outcome::Finished(best) => {
            tracing::info!(
                "{} holds the model of epoch {}, perplexity {:.2}",
                args.out.display(),
                best.epoch,
                best.valid_perplexity
            );
            ExitCode::SUCCESS
        }
        Outcome::Interrupted => {
            let instead = if args.training.overwrite {
                " in place of --overwrite"
            } else {
                ""
            };
            tracing::warn!(
                "stopped and saved; to go on, run the same command with --resume{instead}"
            );
            ExitCode::from(INTERRUPTED)
        }
    })
}

/// The options, over the file, or else over the resumed run's settings or the defaults.
fn configure(args: &Args, global: &Global) -> Result<Config> {
    let options = &args.training;
    let kind = options.model.map(|kind| match kind {
        ModelKind::Compound => Kind::Compound,
        ModelKind::Neural => Kind::Neural,
        ModelKind::Scalar => Kind::Scalar,
    });
    let defaults = Config::of_kind(kind.unwrap_or_default());
    let mut config = match &options.config {
        Some(path) => Config::from_toml_as(&files::read_text(Some(path), global.encoding)?, kind)
            .with_context(|| path.display().to_string())?,
        None if options.resume => Config::of_run(&args.out)?.unwrap_or(defaults),
        None => defaults,
    };
    config.model.kind = kind.unwrap_or(config.model.kind);
    let recipe = &mut config.training;
    recipe.seed = options.seed.unwrap_or(recipe.seed);
    recipe.epochs = args.epochs.unwrap_or(recipe.epochs);
    recipe.batch_size = options.batch_size.unwrap_or(recipe.batch_size);
    recipe.max_steps = options.max_steps.or(recipe.max_steps);
    config.check()?;
    Ok(config)
}
