//! `check`, `mask`, and the other commands on GBNF.

use crate::Folder;

fn folder() -> Folder {
    let tokenizer = r#"{"model": {"vocab": {"(": 0, ")": 1, "1": 2, "+": 3, "+(": 4, "))": 5}},
        "decoder": {"type": "ByteLevel"},
        "added_tokens": [{"id": 6, "content": "</s>", "special": true}]}"#;
    Folder::with(&[
        (
            "sum.gbnf",
            include_str!("../../../../scripts/grammars/arithmetic.gbnf"),
        ),
        ("lines.gbnf", "root ::= ([a-z]+ \"\\n\")*"),
        ("words.cfg", "S -> 'a' S 'b' | 'c'"),
        ("bad.gbnf", "root ::= \"a\"\nb ::= c"),
        ("tokenizer.json", tokenizer),
    ])
}

#[test]
fn check_answers_with_its_exit_code() {
    let folder = folder();
    for (grammar, text, code) in [
        ("sum.gbnf", "(3+(5*2))", 0),
        ("sum.gbnf", "7\r\n", 0),
        ("sum.gbnf", "7\n\n", 1),
        ("sum.gbnf", "", 1),
        ("lines.gbnf", "", 0),
        ("lines.gbnf", "ab\n", 0),
        ("lines.gbnf", "ab", 1),
        ("words.cfg", "a c b\n", 0),
        ("words.cfg", "a c\n", 1),
        ("bad.gbnf", "a", 2),
    ] {
        assert_eq!(
            folder.run(&format!("check {grammar}"), text).status.code(),
            Some(code),
            "{grammar} {text:?}"
        );
    }
    assert!(
        folder
            .error("check bad.gbnf", "")
            .contains("bad.gbnf: line 2, column 7")
    );
}

#[test]
fn check_points_at_the_first_bad_character() {
    let said = |text| String::from_utf8(folder().run("check sum.gbnf", text).stdout).unwrap();
    assert_eq!(
        said("(7-5)+3\n"),
        "rejected: line 1, column 6: found \"+\"; expected the end\n  (7-5)+3\n       ^\n"
    );
    assert!(said("(7-\n").contains("column 4: the text ends too early; expected \"(\" [0-9]"));
}

#[test]
fn a_trace_shows_the_stack_grow_and_shrink() {
    let trace = folder().ok("check sum.gbnf --trace", "((1+2)*3)");
    let depths: Vec<_> = trace
        .lines()
        .skip(2)
        .map(|line| line.matches("expr:").count())
        .collect();
    assert_eq!(depths, [1, 2, 2, 2, 2, 1, 1, 1, 0, 0]);
}

#[test]
fn mask_has_a_row_a_token() {
    let folder = folder();
    let command = "mask sum.gbnf --tokenizer tokenizer.json --format jsonl";
    let rows = |output: String| -> Vec<_> {
        let rows = output
            .lines()
            .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
        let timed = rows.inspect(|row| assert!(row["micros"].is_f64()));
        timed
            .map(|row| ["token", "allowed"].map(|key| row[key].as_u64().unwrap()))
            .collect()
    };
    let expected = [[0, 2], [2, 2], [4, 3], [2, 2], [3, 3], [2, 2], [5, 3]];
    assert_eq!(rows(folder.ok(command, "(1+(1+1))\n")), expected);
    assert_eq!(
        rows(folder.ok(&format!("{command} --ids"), "[2, 6]")),
        [[2, 2], [6, 2]]
    );
    assert_eq!(folder.ok(command, ""), "");
    assert!(
        folder
            .error(command, "(1)")
            .contains("column 3: found \")\"")
    );
    assert!(folder.error(command, "(2").contains("no token"));
    assert!(
        folder
            .error(&format!("{command} --ids"), "0 1")
            .contains("token 1")
    );
}

#[test]
fn the_other_commands_work_over_characters() {
    let folder = folder();
    let tree = folder.ok("parse sum.gbnf", "12\n");
    assert_eq!(tree, "(root (expr (number 1 2)))\n");
    assert!(folder.json("stats sum.gbnf --json", "")["productions"].as_u64() > Some(7));
    folder.ok("convert sum.gbnf --cnf -o normal.gbnf", "");
    folder.ok("convert sum.gbnf -o plain.cfg", "");
    for text in folder.ok("sample sum.gbnf -n 3", "").lines() {
        for grammar in ["sum.gbnf", "normal.gbnf", "plain.cfg"] {
            assert_eq!(folder.ok(&format!("check {grammar}"), text), "accepted\n");
        }
    }
}
