//! The `pcfg` command: arguments, files and printing. No algorithm lives here.
//!
//! Two binaries share this parser. `pcfg` links no libtorch, so it starts at once, and hands a
//! command that needs a network to `pcfg-neural` beside it.

pub mod commands;
pub mod files;
pub mod grammar_file;
pub mod handover;
pub mod lines;
mod log;
pub mod network_args;
pub mod records;
pub mod treebanks;

use std::io;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use grammar_core::text::Encoding;

pub use commands::Command;

/// The exit code for bad input or usage. Code 1 is a "no" from `check`.
const BAD_INPUT: u8 = 2;

/// Induce, parse with and analyse probabilistic context-free grammars
#[derive(Debug, Parser)]
#[command(name = "pcfg", bin_name = "pcfg", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// Threads to work on [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Encoding of input that has no byte-order mark, such as latin1 or shift_jis [default: utf-8]
    #[arg(long, global = true, value_name = "LABEL", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// Print no progress or notes, only results, warnings and errors
    #[arg(long, short, global = true)]
    pub quiet: bool,
}

impl Global {
    pub fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.threads.map_or_else(cores, usize::from)
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("not an encoding; try utf-8, utf-16le, latin1, shift_jis or gbk")
}

/// The `main` of both binaries: sets up logging and threads, and turns errors into exit codes.
pub fn main(run: impl FnOnce(Cli) -> Result<ExitCode>) -> ExitCode {
    let cli = parse_arguments().unwrap_or_else(|error| error.exit());
    log::start(cli.global.quiet);
    let outcome = rayon::ThreadPoolBuilder::new()
        .num_threads(cli.global.threads())
        .build_global()
        .map_err(anyhow::Error::from)
        .and_then(|()| run(cli));
    match outcome {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::from(BAD_INPUT)
        }
    }
}

/// In `pcfg eval --evalb GOLD PRED` the flag takes GOLD for its optional value, and PRED is then
/// missing. So a line that fails is tried again with that flag last.
fn parse_arguments() -> Result<Cli, clap::Error> {
    Cli::try_parse().or_else(|error| {
        let mut arguments: Vec<_> = std::env::args_os().collect();
        arguments.sort_by_key(|argument| argument == "--evalb");
        Cli::try_parse_from(arguments).map_err(|_| error)
    })
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        let io = cause.downcast_ref().map(io::Error::kind);
        let json = cause
            .downcast_ref()
            .and_then(serde_json::Error::io_error_kind);
        io.or(json) == Some(io::ErrorKind::BrokenPipe)
    })
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_is_well_formed_and_has_an_example() {
        super::Cli::command().debug_assert();
        for command in super::Cli::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string);
            let example = format!("pcfg {}", command.get_name());
            assert!(
                help.is_some_and(|help| help.contains(&example)),
                "{example}"
            );
        }
    }
}
