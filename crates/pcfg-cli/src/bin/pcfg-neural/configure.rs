//! From the options of `pcfg induce` to the settings of a model or a recipe.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use neural::{Branching, Config, Kind, Plan};
use pcfg_cli::commands::induce::Args;
use pcfg_cli::network_args::{self, ModelKind};
use pcfg_cli::{Global, files};

/// The options, over the file, or else over the resumed run's settings or the defaults.
pub fn config(args: &Args, global: &Global) -> Result<Config> {
    let options = &args.training;
    let kind = options.model.map(|kind| match kind {
        ModelKind::Compound => Kind::Compound,
        ModelKind::Neural => Kind::Neural,
        ModelKind::Scalar => Kind::Scalar,
        ModelKind::Simple => Kind::Simple,
        ModelKind::Rank => Kind::Rank,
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
    config.focus.branching = branching(args).unwrap_or(config.focus.branching);
    config.check()?;
    Ok(config)
}

/// The recipe that is named or resumed, if there is one, with the options over it.
pub fn plan(args: &Args, global: &Global) -> Result<Option<Plan>> {
    let options = &args.training;
    let asks_for_one_model = options.model.is_some()
        || options.config.is_some()
        || options.batch_size.is_some()
        || !options.teachers.is_empty();
    let plan = match &options.recipe {
        Some(name) => Some(read_plan(name, global)?),
        None if options.resume && !asks_for_one_model => Plan::of_run(&args.out)?,
        None => None,
    };
    let Some(mut plan) = plan else {
        return Ok(None);
    };
    plan.seed = options.seed.unwrap_or(plan.seed);
    plan.branching = branching(args).unwrap_or(plan.branching);
    for stage in &mut plan.stages {
        let training = &mut stage.config.training;
        training.epochs = args.epochs.unwrap_or(training.epochs);
        training.max_steps = options.max_steps.or(training.max_steps);
    }
    plan.check()?;
    Ok(Some(plan))
}

pub fn read_plan(name: &Path, global: &Global) -> Result<Plan> {
    if name == "best" {
        return Ok(Plan::best());
    }
    ensure!(
        name.is_file(),
        "--recipe takes `best` or a file, and there is no file {}",
        name.display()
    );
    Plan::from_toml(&files::read_text(Some(name), global.encoding)?)
        .with_context(|| name.display().to_string())
}

fn branching(args: &Args) -> Option<Branching> {
    args.training.branching.map(|way| match way {
        network_args::Branching::None => Branching::None,
        network_args::Branching::Right => Branching::Right,
        network_args::Branching::Left => Branching::Left,
        network_args::Branching::Auto => Branching::Auto,
    })
}
