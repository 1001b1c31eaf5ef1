use proptest::prelude::*;

use super::*;

fn read(text: &str) -> Vec<String> {
    TreeReader::new(text)
        .map(|item| match item {
            Ok((line, tree)) => format!("{line} {tree}"),
            Err(error) => format!("{} {:?}", error.line, error.fault),
        })
        .collect()
}

#[test]
fn nodes_know_their_children_and_spans() {
    let tree: Tree = "(S (A a) b (E) (C (D c) d))".parse().unwrap();
    let children = tree.root().unwrap().children();
    let found: Vec<_> = children.map(|n| (n.text(), n.span(), n.word())).collect();
    let expected = [
        ("A", 0..1, Some("a")),
        ("b", 1..2, None),
        ("E", 2..2, None),
        ("C", 2..4, None),
    ];
    assert_eq!(found, expected);
}

#[test]
fn empty_brackets_mean_no_parse() {
    assert_eq!(read("(())\n()\n( () )"), ["1 (())", "2 (())", "3 (())"]);
    assert!("(())".parse::<Tree>().unwrap().is_no_parse());
}

#[test]
fn treebank_spellings_are_left_alone() {
    let text = r"( (S (-LRB- -LRB-) (CD 1\/2) (SYM \*) (X f\(x\))))";
    let tree: Tree = text.parse().unwrap();
    let tokens: Vec<_> = tree.tokens().collect();
    assert_eq!(tokens, ["-LRB-", r"1\/2", r"\*", "f(x)"]);
    assert_eq!(tree.to_string(), text);
}

#[test]
fn any_depth_reads_and_prints() {
    let text = format!("{}w{}", "(A ".repeat(300_000), ")".repeat(300_000));
    assert!(text.parse::<Tree>().unwrap().to_string() == text);
}

#[test]
fn layout_and_comments_do_not_matter() {
    let text = "*x* header (c) *x*\r\n(S\r(A a)\r\n(B b))\n# note\n(S c) (S d)";
    assert_eq!(read(text), ["2 (S (A a) (B b))", "6 (S c)", "6 (S d)"]);
}

#[test]
fn unicode_spaces_indent_or_belong_to_tokens() {
    let tree: Tree = "(S\n\u{a0} \u{a0}(A 1\u{2009}mm) (B \u{a0}))"
        .parse()
        .unwrap();
    assert_eq!(tree.tokens().collect::<Vec<_>>(), ["1\u{2009}mm", "\u{a0}"]);
}

#[test]
fn reading_goes_on_after_a_broken_tree() {
    let unclosed = "(S (A a)\n(S b)\n(S (C c\n(S d)";
    let expected = ["1 Unclosed", "2 (S b)", "3 Unclosed", "4 (S d)"];
    assert_eq!(read(unclosed), expected);
    let closed_early = "(S (A a))\n  (B b))\n(S c)";
    assert_eq!(read(closed_early), ["2 Unopened", "3 (S c)"]);
    let faults_that_cancel = "( (S a)\n( (S b)))";
    assert_eq!(read(faults_that_cancel), ["1 Unclosed", "2 Unopened"]);
    assert_eq!(read("dogs bark"), ["1 StrayText(\"dogs\")"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn every_tree_reads_back(
        steps in prop::collection::vec((0..3, r"([()\\ \n\x{a0}a#é]|\\u\{|20\}|\}){0,4}"), 0..12),
    ) {
        let mut builder = TreeBuilder::new();
        builder.open("S");
        for (kind, text) in &steps {
            match kind {
                0 => builder.open(text),
                1 if builder.depth() > 1 => builder.close(),
                _ => builder.leaf(text),
            };
        }
        let tree = builder.finish();
        prop_assert_eq!(tree.to_string().parse::<Tree>(), Ok(tree));
    }

    #[test]
    fn whatever_is_read_prints_and_reads_back(text in r"[()()\\ \n\r\x{a0}a#é]{0,24}") {
        for (_, tree) in TreeReader::new(&text).flatten() {
            prop_assert_eq!(tree.to_string().parse::<Tree>(), Ok(tree));
        }
    }
}
