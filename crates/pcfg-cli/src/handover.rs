//! Hands a command that needs a network to the `pcfg-neural` binary beside this one.

use std::env;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

pub fn run() -> Result<ExitCode> {
    ensure!(
        cfg!(feature = "neural"),
        "this command needs libtorch, and this pcfg was built without the `neural` feature; in the \
         source folder, `cargo xtask dist --install ~/.local` gets libtorch and installs a pcfg \
         with it, and `cargo xtask setup`, then `cargo build --release`, builds one in place"
    );
    let program = env::current_exe()
        .and_then(|path| path.canonicalize())
        .context("cannot tell where pcfg is installed")?
        .with_file_name(format!("pcfg-neural{}", env::consts::EXE_SUFFIX));
    ensure!(
        program.is_file(),
        "this command needs {}, which is missing; `cargo build --release` builds it beside pcfg, \
         and the two must stay together",
        program.display()
    );
    // Without libtorch the program cannot start, and the loader's message names no cure.
    if let Some(built_with) = option_env!("PCFG_LIBTORCH_LIB")
        && !Path::new(built_with).exists()
        && !program.with_file_name("../lib/pcfg").exists()
        && env::var_os("LD_LIBRARY_PATH").is_none()
    {
        tracing::warn!(
            "libtorch was in {built_with} when pcfg was built, and is gone; in the source folder, \
             `cargo xtask dist --install ~/.local` installs a pcfg that has its own copy"
        );
    }
    become_process(Command::new(&program).args(env::args_os().skip(1)))
        .with_context(|| format!("cannot start {}", program.display()))
}

/// Replaces this process, so that signals and the exit code need no forwarding.
#[cfg(unix)]
fn become_process(command: &mut Command) -> Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command).into())
}

#[cfg(not(unix))]
fn become_process(command: &mut Command) -> Result<ExitCode> {
    let code = command
        .status()?
        .code()
        .and_then(|code| code.try_into().ok());
    Ok(ExitCode::from(code.unwrap_or(crate::BAD_INPUT)))
}
