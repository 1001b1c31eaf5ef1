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

#[test]
fn an_over_long_line_keeps_the_columns_of_the_others() {
    let folder = Folder::with(&[("g.cfg", "S -> 'a'")]);
    let input = format!("{}\na", "a".repeat(2 << 20));
    assert_eq!(folder.ok("score g.cfg", &input), "-inf\n0.000000\n");
    assert_eq!(
        folder.ok("score g.cfg --count", &input),
        "-inf\t0\n0.000000\t1\n"
    );
    assert_eq!(
        folder.ok("parse g.cfg --marginals", &input),
        "(())\t\n(S a)\t\n"
    );
}

#[test]
fn completions_name_the_commands_and_their_options() {
    let script = Folder::with(&[]).ok("completions bash", "");
    assert!(script.contains("induce") && script.contains("--skip-broken"));
}

#[test]
fn saved_trees_never_replace_an_input() {
    let folder = Folder::with(&[("t.mrg", "(S a b)\n"), ("g.cfg", "X -> 'a' 'b'")]);
    assert!(
        folder
            .error("eval t.mrg g.cfg --save-trees ./t.mrg", "")
            .contains("is an input")
    );
    folder.ok("eval t.mrg g.cfg --save-trees new.mrg", "");
    assert_eq!(
        fs::read_to_string(folder.path("new.mrg")).unwrap(),
        "(X a b)\n"
    );
}

#[test]
fn a_huge_file_is_refused_unread_and_a_model_is_not_taken_for_text() {
    let folder = Folder::with(&[("g.cfg", "S -> 'a'"), ("run/model.json", "{}")]);
    // It is one hole, and takes no room on the disk.
    let huge = fs::File::create(folder.path("huge")).unwrap();
    huge.set_len(1 << 40).unwrap();
    for line in ["parse huge", "check g.cfg -i huge", "sentences huge"] {
        assert!(folder.error(line, "").contains("more than 2 GiB"), "{line}");
    }
    assert!(folder.error("stats run", "").contains("pcfg inspect"));
}
