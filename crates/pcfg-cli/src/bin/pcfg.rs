//! The binary that users type. It links no libtorch.

use std::process::ExitCode;

fn main() -> ExitCode {
    pcfg_cli::main(|cli| {
        if cli.command.needs_network() {
            pcfg_cli::handover::run()
        } else {
            cli.command.run(&cli.global)
        }
    })
}
