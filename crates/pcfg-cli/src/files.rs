//! Reading and writing whole files, with the path in every error.

use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use grammar_core::text::{self, Encoding};

/// The most that is read whole: a grammar, a configuration, or the text of `check` or `mask`.
const MAX_BYTES: u64 = 2 << 30;

/// Opens `path`, or standard input for none or `-`. Also returns a name for messages.
pub fn open(path: Option<&Path>) -> Result<(Box<dyn Read>, String)> {
    let Some(path) = path.filter(|path| *path != Path::new("-")) else {
        return Ok((Box::new(io::stdin()), "standard input".into()));
    };
    let name = path.display().to_string();
    ensure!(!path.is_dir(), "{name} is a folder; expected a file");
    let file = fs::File::open(path).with_context(|| format!("cannot read {name}"))?;
    Ok((Box::new(file), name))
}

/// All the bytes of what [`open`] opens, and its name.
pub fn read(path: Option<&Path>) -> Result<(Vec<u8>, String)> {
    let (source, name) = open(path)?;
    let too_large = || format!("{name} holds more than 2 GiB; is it the right file?");
    let size = path.and_then(|path| path.metadata().ok());
    ensure!(size.is_none_or(|file| file.len() <= MAX_BYTES), too_large());
    let mut bytes = Vec::new();
    source
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, too_large());
    Ok((bytes, name))
}

/// The same as text.
pub fn read_text(path: Option<&Path>, encoding: Option<&'static Encoding>) -> Result<String> {
    let (bytes, name) = read(path)?;
    text::decode(&bytes, encoding).context(name)
}

/// Writes to standard output. Unlike `print!`, it does not panic on a closed pipe.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_ref())
        .and_then(|()| out.flush())
        .context("cannot write to standard output")
}

/// Writes a whole file, or standard output for none or `-`. A crash or a full disk leaves an
/// earlier file as it was.
pub fn write(path: Option<&Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    match path.filter(|path| *path != Path::new("-")) {
        None => print(contents),
        Some(path) => replace(path, contents.as_ref())
            .with_context(|| format!("cannot write {}", path.display())),
    }
}

/// Refuses an output that would replace a file of another kind, as `--html test.mrg` would.
pub fn keep_other_files(option: &str, path: Option<&Path>, extensions: &[&str]) -> Result<()> {
    if let Some(path) = path.filter(|path| path.is_file()) {
        let extension = path.extension().unwrap_or_default();
        ensure!(
            extensions
                .iter()
                .any(|wanted| extension.eq_ignore_ascii_case(wanted)),
            "{option} would overwrite {}; give it the name of a .{} file to write",
            path.display(),
            extensions[0]
        );
    }
    Ok(())
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|earlier| !earlier.is_file()) {
        // A device or a pipe is written to, never replaced.
        return fs::write(path, contents);
    }
    // Write through a symbolic link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    whole_file::replace(&path, contents, None)
}
