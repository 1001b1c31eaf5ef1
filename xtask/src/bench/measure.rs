//! The wall-clock time and peak memory of a command.

use std::io::{self, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use crate::shell;

pub struct Measured {
    pub seconds: f64,
    /// Peak resident memory; not a number where the system does not tell.
    pub megabytes: f64,
    pub output: String,
}

/// Standard error is shown only if the command fails.
pub fn measure(command: &mut Command) -> Result<Measured> {
    run(command, true)
}

/// For large output. Were it read, this process would grow, and later children start at its size.
pub fn without_output(command: &mut Command) -> Result<Measured> {
    run(command, false)
}

fn run(command: &mut Command, reads_output: bool) -> Result<Measured> {
    // Files rather than pipes, so that no reader competes for a core.
    let [output, errors] = [tempfile::tempfile()?, tempfile::tempfile()?];
    command
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(errors.try_clone()?);
    let start = Instant::now();
    let child = command
        .spawn()
        .with_context(|| shell::cannot_start(command))?;
    let (status, bytes) = wait(child)?;
    let seconds = start.elapsed().as_secs_f64();
    let text = |mut file: std::fs::File| -> io::Result<String> {
        let mut text = String::new();
        file.rewind()?;
        file.read_to_string(&mut text).map(|_| text)
    };
    ensure!(
        status.success(),
        "`{}` failed:\n{}",
        shell::show(command),
        text(errors)?
    );
    Ok(Measured {
        seconds,
        megabytes: bytes / 1e6,
        output: if reads_output {
            text(output)?
        } else {
            String::new()
        },
    })
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "only wait4 gives one child's peak memory")]
fn wait(child: Child) -> io::Result<(ExitStatus, f64)> {
    use std::os::unix::process::ExitStatusExt;

    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers are to live locals, and the child is ours and not yet waited for.
    if unsafe { libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    let unit = if cfg!(target_os = "macos") {
        1.0
    } else {
        1024.0
    };
    Ok((ExitStatus::from_raw(status), usage.ru_maxrss as f64 * unit))
}

#[cfg(not(unix))]
fn wait(mut child: Child) -> io::Result<(ExitStatus, f64)> {
    Ok((child.wait()?, f64::NAN))
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn output_memory_and_failure_are_reported() {
        let run = |script| measure(Command::new("sh").args(["-c", script]));
        let measured = run("echo out; echo note >&2").unwrap();
        assert_eq!(measured.output, "out\n");
        assert!(measured.megabytes > 0.1);
        assert!(
            run("echo why >&2; exit 3").is_err_and(|error| error.to_string().ends_with("why\n"))
        );
        assert_eq!(median(vec![9.0, 1.0, 2.0, 4.0]), 3.0);
    }
}
