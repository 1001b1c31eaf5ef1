//! `pcfg settings`.

use anyhow::{Context, Result};
use neural::{Config, Error};
use pcfg_cli::commands::settings::Args;
use pcfg_cli::{Global, files};

pub fn run(args: &Args, global: &Global) -> Result<()> {
    let config = match &args.source {
        None => Config::default(),
        Some(folder) if folder.is_dir() => {
            Config::of_run(folder)?.ok_or_else(|| Error::NotAModel(folder.clone()))?
        }
        Some(file) => Config::from_toml(&files::read_text(Some(file), global.encoding)?)
            .with_context(|| file.display().to_string())?,
    };
    files::print(toml::to_string(&config)?)
}
