//! The commands that need a network. `pcfg` hands them here, so users never type this name.

mod apply;
mod configure;
mod induce;
mod inspect;
mod open;
mod progress;
mod settings;

use std::process::ExitCode;

use anyhow::Result;
use neural::Backend;
use pcfg_cli::Command;
use pcfg_cli::network_args::{Device, DeviceArgs};

fn main() -> ExitCode {
    pcfg_cli::main(|cli| {
        let global = &cli.global;
        match &cli.command {
            command if !command.needs_network() => return command.run(global),
            Command::Induce(args) => return induce::run(args, global),
            Command::Parse(args) => apply::parse(args, global)?,
            Command::Score(args) => apply::score(args, global)?,
            Command::Eval(args) => apply::eval(args, global)?,
            Command::Settings(args) => settings::run(args, global)?,
            Command::Sample(args) => open::sample(args)?,
            Command::Export(args) => open::export(args)?,
            Command::Draw(args) => open::draw(args, global)?,
            Command::Inspect(args) => inspect::run(args, global)?,
            command => return command.run(global),
        }
        Ok(ExitCode::SUCCESS)
    })
}

fn backend(args: &DeviceArgs) -> Result<Backend> {
    Ok(match args.device {
        Device::Cpu => Backend::cpu(),
        Device::Cuda(index) => Backend::cuda(index)?,
    })
}
