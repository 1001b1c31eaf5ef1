//! The `pcfg` binary, run as users run it.

mod drawing;
#[cfg(feature = "neural")]
mod exporting;
#[cfg(feature = "neural")]
mod factored;
#[cfg(feature = "neural")]
mod focusing;
mod gbnf;
mod grammar_cases;
mod grammars;
mod induced;
#[cfg(feature = "neural")]
mod inspecting;
mod messages;
#[cfg(feature = "neural")]
mod models;
#[cfg(feature = "neural")]
mod recipes;
mod saved;
mod shell;
#[cfg(feature = "neural")]
mod training;
mod treebanks;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A scratch folder in which to run `pcfg`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            let path = folder.path(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `line` is the arguments, with spaces between them. A `~` stands for a space inside one.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pcfg"));
        command
            .current_dir(self.0.path())
            .args(line.split_whitespace().map(|word| word.replace('~', " ")));
        command
    }

    fn run(&self, line: &str, input: &str) -> Output {
        fs::write(self.path(".input"), input).unwrap();
        let input = fs::File::open(self.path(".input")).unwrap();
        self.command(line).stdin(input).output().unwrap()
    }

    /// The standard output of a command that must succeed.
    fn ok(&self, line: &str, input: &str) -> String {
        let output = self.run(line, input);
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self, line: &str, input: &str) -> serde_json::Value {
        serde_json::from_str(&self.ok(line, input)).unwrap()
    }

    /// The message of a command that must be refused.
    fn error(&self, line: &str, input: &str) -> String {
        let output = self.run(line, input);
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    }
}

/// A path in the folder of outside material beside the repository, if that is there.
fn shared(path: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared")
        .join(path);
    if !path.exists() {
        println!("skipped: {} is absent", path.display());
    }
    path.exists().then_some(path)
}
