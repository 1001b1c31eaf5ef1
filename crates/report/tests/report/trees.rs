use grammar_core::{Tree, TreeBuilder};
use report::{SpanChart, TreeDrawing};
use roxmltree::Document;

use crate::{MARKUP, elements, label, number, texts};

fn tree(text: &str) -> Tree {
    text.parse().unwrap()
}

fn flat(tokens: &[&str]) -> Tree {
    let mut builder = TreeBuilder::new();
    builder.open("S");
    for token in tokens {
        builder.tagged(token, token);
    }
    builder.finish()
}

#[test]
fn a_tree_stands_upright_where_it_fits_and_is_an_outline_elsewhere() {
    let tree = tree("( (S (NP (D the) (N dog)) (V barks)))");
    let drawing = TreeDrawing::new(&tree).unwrap();
    let upright = "      S\n   ┌──┴───┐\n  NP      │\n ┌─┴─┐    │\n D   N    V\nthe dog barks\n";
    assert_eq!(drawing.text(14), upright);
    assert_eq!(
        drawing.text(13),
        "S\n├ NP\n│ ├ D the\n│ └ N dog\n└ V barks\n"
    );
}

#[test]
fn wide_characters_take_two_columns() {
    let text = TreeDrawing::new(&tree("(S (N 子犬) (P が) (V 走る))"))
        .unwrap()
        .text(80);
    assert_eq!(
        text,
        "       S\n  ┌────┼────┐\n  N    P    V\n子犬  が  走る\n"
    );
}

#[test]
fn phrases_that_the_other_tree_lacks_are_marked() {
    let (mine, gold) = (tree("(S (A (B a b) c) d)"), tree("(S (C a b) (D c d))"));
    let drawing = TreeDrawing::new(&mine).unwrap().against(&gold);
    let text = drawing.text(80);
    assert!(text.contains("A*") && text.matches('*').count() == 1);
    let svg = drawing.picture().svg();
    let picture = Document::parse(&svg).unwrap();
    let colour = |name| label(&picture, name).attribute("fill");
    assert!(colour("S") == colour("B") && colour("S") != colour("A"));
}

/// Trees of every shape, with empty nodes, bare tokens and labels wider than what is under them.
#[test]
fn labels_never_overlap_and_all_are_shown() {
    let mut state = 1u32;
    let mut below = |bound: u32| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 16) % bound
    };
    for _ in 0..300 {
        let mut builder = TreeBuilder::new();
        builder.open("S");
        for _ in 0..below(30) {
            let name = "字".repeat(1 + below(3).pow(2) as usize);
            match below(3) {
                0 => builder.open(&name),
                1 if builder.depth() > 1 => builder.close(),
                _ => builder.leaf(&name),
            };
        }
        let tree = builder.finish();
        let drawing = TreeDrawing::new(&tree).unwrap();
        for columns in [0, 1000] {
            let text = drawing.text(columns);
            let labels = text
                .split_whitespace()
                .filter(|word| word.contains(['字', 'S']));
            assert_eq!(labels.count(), tree.nodes().len(), "{text}");
        }
        let svg = drawing.picture().svg();
        let picture = Document::parse(&svg).unwrap();
        let mut row_ends = std::collections::HashMap::new();
        for text in elements(&picture, "text") {
            let half = 6.5 * text.text().unwrap().chars().count() as f64;
            let (x, row) = (number(text, "x"), text.attribute("y"));
            assert!(
                row_ends.insert(row, x + half).unwrap_or(0.0) < x - half,
                "{tree}"
            );
            assert!(x + half < number(picture.root_element(), "width"));
        }
    }
}

#[test]
fn tokens_stay_text() {
    let tree = flat(&[&MARKUP[..], &["\u{1b}[2J"]].concat());
    let drawing = TreeDrawing::new(&tree).unwrap();
    let chart = SpanChart::new(&tree, [(0..2, 0.5)]).unwrap();
    for svg in [drawing.picture().titled("<b>").svg(), chart.picture().svg()] {
        let picture = Document::parse(&svg).unwrap();
        assert!(MARKUP.iter().all(|token| texts(&picture).contains(token)));
        assert_eq!(elements(&picture, "script").count(), 0);
    }
    assert!(!(drawing.text(80) + &chart.text()).contains('\u{1b}'));
}

#[test]
fn a_space_shows_and_no_token_reverses_its_row() {
    let text = TreeDrawing::new(&flat(&[" ", "a\u{202e}b"]))
        .unwrap()
        .text(80);
    assert!(text.contains('␣') && text.contains("a\u{fffd}b"), "{text}");
}

#[test]
fn a_chart_has_each_span_above_its_tokens() {
    let spans = [(0..2, 0.9), (1..3, 0.1), (0..3, 1.0)];
    let chart = SpanChart::new(&tree("(S (A a b) c)"), spans).unwrap();
    assert!(chart.text().starts_with("a\n██b\n██░░c\n"));
    let svg = chart.picture().svg();
    let picture = Document::parse(&svg).unwrap();
    let x = |text| number(label(&picture, text), "x");
    assert_eq!(
        [x("90"), x("10"), x("100")],
        [(x("a") + x("b")) / 2.0, (x("b") + x("c")) / 2.0, x("b")]
    );
    assert_eq!(elements(&picture, "polyline").count(), 2);
}

#[test]
fn the_deepest_tree_is_drawn_and_a_larger_one_refused() {
    let chain = |depth| tree(&format!("{}a{}", "(A ".repeat(depth), ")".repeat(depth)));
    let deepest = TreeDrawing::new(&chain(TreeDrawing::MAX_NODES - 1)).unwrap();
    assert_eq!(
        deepest.text(80).matches('A').count(),
        TreeDrawing::MAX_NODES - 1
    );
    assert!(TreeDrawing::new(&chain(TreeDrawing::MAX_NODES)).is_err());
    assert!(SpanChart::new(&flat(&["a"; SpanChart::MAX_TOKENS + 1]), []).is_err());
    assert_eq!(
        TreeDrawing::new(&Tree::no_parse()).unwrap().text(80),
        "(no parse)\n"
    );
}
