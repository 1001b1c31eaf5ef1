//! `pcfg induce` for the models that have networks.

use std::ops::ControlFlow;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use neural::{Branching, Config, Data, Existing, Outcome, Plan, PlanRun, Trainer};
use pcfg_cli::Global;
use pcfg_cli::commands::induce::Args;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use treebank::{Bracketed, Corpus};

use crate::progress::Progress;
use crate::{backend, configure};

/// What shells report for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

pub fn run(args: &Args, global: &Global) -> Result<ExitCode> {
    let flow = match configure::plan(args, global)? {
        Some(plan) => run_plan(plan, args, global)?,
        None => run_model(configure::config(args, global)?, args, global)?,
    };
    if flow.is_continue() {
        return Ok(ExitCode::SUCCESS);
    }
    let instead = if args.training.overwrite {
        " in place of --overwrite"
    } else {
        ""
    };
    tracing::warn!("stopped and saved; to go on, run the same command with --resume{instead}");
    Ok(ExitCode::from(INTERRUPTED))
}

fn run_model(config: Config, args: &Args, global: &Global) -> Result<ControlFlow<()>> {
    let backend = backend(&args.device)?;
    let mut data = read(&config, args, global)?;
    for teacher in &args.training.teachers {
        tracing::info!("the teacher {} parses the text", teacher.display());
        data.add_teacher(teacher, &config, backend)?;
    }
    let branching = config.focus.branching;
    if branching != Branching::None {
        announce(branching, &data);
        if args.training.teachers.is_empty() {
            tracing::warn!("with no --teacher, a model may learn little but the branching prior");
        }
    }
    let trainer = Trainer::open(&args.out, config.clone(), data, backend, existing(args))?;
    let Outcome::Finished(best) = train(trainer, &config, &*stop_flag()?, global)? else {
        return Ok(ControlFlow::Break(()));
    };
    tracing::info!(
        "{} holds the model of epoch {}, perplexity {:.2}",
        args.out.display(),
        best.epoch,
        best.valid_perplexity
    );
    Ok(ControlFlow::Continue(()))
}

fn run_plan(plan: Plan, args: &Args, global: &Global) -> Result<ControlFlow<()>> {
    let backend = backend(&args.device)?;
    let data = read(&plan.config(0), args, global)?;
    if plan.prior() != plan.branching {
        tracing::warn!("only stages that have teachers use a branching prior, and there is none");
    }
    announce(plan.prior(), &data);
    let mut run = PlanRun::open(&args.out, plan, data, backend, existing(args))?;
    let (plan, stop) = (run.plan().clone(), stop_flag()?);
    while let Some(mut stage) = run.next_stage() {
        let (number, planned) = (stage.index + 1, &plan.stages[stage.index]);
        let taught = match planned.teachers.join(", ") {
            names if names.is_empty() => names,
            names => format!(", taught by {names}"),
        };
        tracing::info!(
            "stage {number} of {}: {}{taught}",
            plan.stages.len(),
            planned.name
        );
        let trainer = run.trainer(&mut stage)?;
        if train(trainer, &planned.config, &stop, global)? == Outcome::Interrupted {
            return Ok(ControlFlow::Break(()));
        }
        run.finish(stage)?;
    }
    tracing::info!(
        "{} holds the vote of {}; branching prior: {}",
        args.out.display(),
        plan.vote.members.join(", "),
        plan.branching
    );
    Ok(ControlFlow::Continue(()))
}

fn read(config: &Config, args: &Args, global: &Global) -> Result<Data> {
    let (options, normalisation) = (args.treebank.options(global), config.text.normalisation);
    let read = |paths: &[_]| Corpus::read(paths, normalisation, &options);
    let corpus = read(&args.corpora)?;
    let validation = args.valid.clone().map(|path| read(&[path])).transpose()?;
    let mut data = Data::new(corpus, validation, config)?;

    let ((training, validation), words) = (data.sizes(), data.vocabulary().len());
    let source = if args.valid.is_some() {
        "for validation"
    } else {
        "held out"
    };
    tracing::info!(
        "{training} training sentences, {validation} {source}, {words} words in the vocabulary"
    );
    let unused = data.unused(&config.training);
    if unused > 0 {
        tracing::info!(
            "{unused} sentences are not trained on: they have one word, or pass `training.max_length`"
        );
    }
    if let Some(path) = &args.training.brackets {
        let sentences = Bracketed::read(path, normalisation, &options)?;
        let matched = data.add_brackets(&sentences);
        ensure!(
            matched > 0,
            "{} brackets no phrase of a training sentence; expected trees, or lines such as \
             `[the dog] saw [a cat]`, whose sentences are in the corpus too",
            path.display()
        );
        tracing::info!(
            "{matched} training sentences get brackets, from {} given",
            sentences.len()
        );
    }
    Ok(data)
}

fn announce(branching: Branching, data: &Data) {
    if branching != Branching::Auto {
        return tracing::info!("branching prior: {branching}");
    }
    let found = data.direction();
    tracing::info!(
        "branching prior: {}, judged from the text: its common words avoid a sentence's start by \
         {:.1} bits and its end by {:.1}; --branching names another",
        found.branching,
        found.first_words,
        found.last_words
    );
}

fn existing(args: &Args) -> Existing {
    match (args.training.resume, args.training.overwrite) {
        (true, _) => Existing::Resume,
        (_, true) => Existing::Overwrite,
        _ => Existing::Refuse,
    }
}

fn stop_flag() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // A second signal means now. Files are replaced atomically, so that is safe too.
        flag::register_conditional_shutdown(signal, INTERRUPTED.into(), stop.clone())?;
        flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

fn train(
    mut trainer: Trainer,
    config: &Config,
    stop: &AtomicBool,
    global: &Global,
) -> Result<Outcome> {
    tracing::info!(
        "{:?} PCFG, {} parameters, {} threads",
        config.model.kind,
        trainer.parameters(),
        global.threads()
    );
    if trainer.steps_done() > 0 {
        tracing::info!("going on after step {}", trainer.steps_done());
    }
    let mut progress = Progress::new(&trainer, config.training.epochs, global.quiet);
    Ok(trainer.run(|event| {
        progress.show(event);
        if stop.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    })?)
}
