//! `pcfg settings`.

use anyhow::{Context, Result};
use neural::{Config, Plan};
use pcfg_cli::commands::settings::Args;
use pcfg_cli::{Global, files};

use crate::configure::read_plan;

pub fn run(args: &Args, global: &Global) -> Result<()> {
    let config = match (&args.recipe, &args.source) {
        (Some(name), _) => return files::print(read_plan(name, global)?.to_toml()?),
        (_, None) => Config::default(),
        (_, Some(folder)) if folder.is_dir() => match Plan::of_run(folder)? {
            Some(plan) => return files::print(plan.to_toml()?),
            None => Config::of_model(folder)?,
        },
        (_, Some(file)) => Config::from_toml(&files::read_text(Some(file), global.encoding)?)
            .with_context(|| file.display().to_string())?,
    };
    files::print(toml::to_string(&config)?)
}
