//! `cargo xtask reproduce` on tiny corpora and models, with the release binary of `pcfg`.

mod corpora;
mod gather;
mod jobs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

const LIST: &str = "
    baseline = [{ name = 'right', title = 'Right', published = { mean = '39.5' } }]
    quoted = [{ title = 'PRPN', published = { mean = '47.3*' } }]

    [[system]]
    name = 'tiny'
    title = 'Tiny'
    config = 'tiny.toml'
    seeds = 2
    quick_steps = 3
";

const CONFIG: &str = "
    [model]
    kind = 'scalar'
    nonterminals = 3
    preterminals = 4

    [training]
    epochs = 2
";

const CORPUS: &str = "--train train.txt --valid valid.txt --test test.mrg";

/// A folder with a list of one system, and a corpus.
struct Lab {
    folder: tempfile::TempDir,
    pcfg: PathBuf,
}

impl Lab {
    fn new() -> Option<Self> {
        let release = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release");
        if !release.join("pcfg-neural").exists() {
            println!("skipped: it needs `cargo build --release`");
            return None;
        }
        let lab = Self {
            folder: tempfile::Builder::new().prefix("a lab").tempdir().unwrap(),
            pcfg: release.join("pcfg"),
        };
        lab.write("list.toml", LIST);
        lab.write("tiny.toml", CONFIG);
        lab.write("demo.pcfg", include_str!("../../../corpora/demo.pcfg"));
        lab.write("train.txt", &lab.pcfg("sample demo.pcfg -n 60 --seed 1"));
        lab.write("valid.txt", &lab.pcfg("sample demo.pcfg -n 9 --seed 2"));
        let trees = lab.pcfg("sample demo.pcfg -n 20 --seed 3 --trees");
        lab.write("test.mrg", &trees);
        Some(lab)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn pcfg(&self, line: &str) -> String {
        let mut command = Command::new(&self.pcfg);
        command.current_dir(&self.folder).args(line.split(' '));
        let output = command.output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs the task, checks whether it succeeded, and returns all that it printed.
    fn reproduce(&self, line: &str, succeeds: bool) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
        command.current_dir(&self.folder);
        command.args("reproduce --list list.toml --threads 1".split(' '));
        command.arg("--out").arg(self.path("out"));
        command.arg("--pcfg").arg(&self.pcfg);
        let output = command.args(line.split_whitespace()).output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.success(), succeeds, "{printed}");
        printed
    }

    fn ok(&self, line: &str) -> String {
        self.reproduce(&format!("{CORPUS} {line}"), true)
    }

    fn fails(&self, line: &str) -> String {
        self.reproduce(&format!("{CORPUS} {line}"), false)
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
