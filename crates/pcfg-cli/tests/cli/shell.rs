//! What every command shares: pipes, encodings, exit codes and the second binary.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::Folder;

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::with(&[("t.mrg", &"(S (N dogs) (V bark))\n".repeat(20_000))]);
    let mut command = folder.command("sentences t.mrg");
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn other_encodings_must_be_named() {
    let folder = Folder::with(&[]);
    fs::write(folder.path("t.mrg"), b"(S a)\n(S caf\xe9)").unwrap();
    let message = folder.error("sentences t.mrg", "");
    assert!(message.starts_with("error: t.mrg: line 2") && message.contains("--encoding"));
    assert_eq!(
        folder.ok("sentences t.mrg --encoding latin1", ""),
        "a\ncafé\n"
    );
    assert!(
        folder
            .error("sentences t.mrg --encoding klingon", "")
            .contains("not an encoding")
    );
}

#[test]
fn without_its_second_binary_pcfg_says_how_to_get_it() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let alone = folder.path().join("pcfg");
    fs::hard_link(env!("CARGO_BIN_EXE_pcfg"), &alone).unwrap();
    let output = Command::new(alone)
        .arg("parse")
        .arg(folder.path())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cargo build --release"));
}

#[test]
fn a_line_is_answered_before_the_next_is_typed() {
    let folder = Folder::with(&[("g.cfg", "S -> 'a' S | 'a'")]);
    let mut command = folder.command("parse g.cfg");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let huge = "a ".repeat(1 << 20);
    for (line, tree) in [
        ("a", "(S a)"),
        ("", "(())"),
        (&huge, "(())"),
        ("a a\r", "(S a (S a))"),
    ] {
        writeln!(child.stdin.as_ref().unwrap(), "{line}").unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), tree);
    }
    assert!(child.wait().unwrap().success());
}

#[test]
fn trees_or_prose_given_as_sentences_are_pointed_out() {
    let folder = Folder::with(&[("g.cfg", "S -> 'a' '.'")]);
    let notes = |input| String::from_utf8(folder.run("parse g.cfg", input).stderr).unwrap();
    assert!(notes("(S (A a)\n  (B .))").contains("holds trees"));
    assert!(notes("a.").contains("not tokenised"));
    assert_eq!(notes("a ."), "");
}
