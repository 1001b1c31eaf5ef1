//! `draw` with trees and grammar files.

use std::fs;

use crate::Folder;

const SUMS: &str = "E -> E '+' E [0.4] | 'x' [0.3] | '<b>' [0.3]";
const TREES: &str =
    "( (S (NP-SBJ (-NONE- *)) (VP (V go) (. !))))\n(S (NP (D a) (N dog)) (V barks) (. .))\n";

#[test]
fn trees_are_drawn_from_a_file_or_a_pipe() {
    let folder = Folder::with(&[("t.mrg", TREES)]);
    let all = folder.ok("draw t.mrg", "");
    assert!(all.starts_with("[1]\n") && all.contains("-NONE-") && all.contains("\n[2]\n"));
    assert_eq!(folder.ok("draw", TREES), all);
    assert_eq!(
        folder.ok("draw -i t.mrg --only 1 --clean --width 3", ""),
        "S\n└ VP\n  ├ V go\n  └ . !\n"
    );
    folder.ok("draw t.mrg -o t.svg", "");
    let svg = fs::read_to_string(folder.path("t.svg")).unwrap();
    assert!(svg.starts_with("<svg") && svg.contains(">go<") && svg.contains(">barks<"));
}

#[test]
fn a_prediction_is_marked_against_its_gold_tree() {
    let folder = Folder::with(&[("t.mrg", TREES)]);
    let drawn = folder.ok(
        "draw --gold t.mrg --only 2 --width 3",
        "(X go !)\n(X a (Y dog barks) .)\n",
    );
    let expected = "Predicted:\nX\n├ a\n└ Y*\n  ├ dog\n  └ barks\nGold:\nS\n├ NP*\n│ ├ D a\n│ └ N dog\n└ V barks\n";
    assert_eq!(drawn, expected);
}

#[test]
fn a_grammars_chart_shows_its_ambiguity() {
    let folder = Folder::with(&[("g.pcfg", SUMS)]);
    let svg = folder.ok("draw g.pcfg --chart -o -", "x + <b> + x");
    assert_eq!(
        (svg.matches(">50<").count(), svg.matches(">100<").count()),
        (2, 1)
    );
    assert!(svg.contains(">&lt;b&gt;<") && !svg.contains("<b>"));
    let output = folder.run("draw g.pcfg", "x + y\nx + x\n");
    assert!(String::from_utf8_lossy(&output.stdout).starts_with("[1]\n(no parse)\n\n[2]\n"));
    assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("line 1"));
}

#[test]
fn mistakes_are_named_and_overwrite_nothing() {
    let folder = Folder::with(&[("g.pcfg", SUMS), ("t.mrg", TREES)]);
    let large = format!("(S {})", "a ".repeat(5000));
    for (line, input, message) in [
        ("draw t.mrg -o t.mrg", "", "end the name t.mrg in .svg"),
        ("draw t.mrg --only 3", "", "number 2"),
        ("draw t.mrg --chart", "", "must be a grammar file"),
        ("draw g.pcfg", TREES, "holds trees"),
        ("draw", "x + x", "holds no trees"),
        ("draw", &large, "the limit is 5000"),
        ("draw -o t.svg", &TREES.repeat(101), "pick one with --only"),
    ] {
        let error = folder.error(line, input);
        assert!(error.contains(message), "{line}: {error}");
    }
    assert_eq!(fs::read_to_string(folder.path("t.mrg")).unwrap(), TREES);
}
