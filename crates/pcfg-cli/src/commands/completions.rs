//! `pcfg completions`: a script with which a shell completes commands and options.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, files};

/// Print a script with which a shell completes commands and options
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  source <(pcfg completions bash)")]
pub struct Args {
    /// The shell to write it for
    pub shell: Shell,
}

impl Args {
    pub fn run(&self) -> Result<()> {
        // `generate` panics if its writer fails, as a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "pcfg", &mut script);
        files::print(script)
    }
}
