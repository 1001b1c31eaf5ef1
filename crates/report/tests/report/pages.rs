use report::{Document, Dot, HeatMap, Scatter, Table};

use crate::{MARKUP, elements};

#[test]
fn a_table_lines_up_in_the_terminal_and_figures_stay_out() {
    let mut table = Table::new(["Word", "Share"]);
    table.row(["子犬", "5.0%"]).row(["retriever", "12.5%"]);
    let mut document = Document::new("Dogs");
    document
        .section("Kinds")
        .paragraph("Two of them.")
        .table(table)
        .listing("More", "1\t2".into());
    let expected = "Dogs\n====\n\nKinds\n-----\n\nTwo of them.\n\n  Word       Share\n  子犬        5.0%\n  retriever  12.5%\n";
    assert_eq!(document.text(), expected);
}

#[test]
fn text_stays_text_in_every_part_of_a_page() {
    let text = MARKUP.concat();
    let mut table = Table::new([&text]);
    table.row([&text]);
    let heat = HeatMap {
        columns: vec![text.clone()],
        rows: vec![(text.clone(), vec![0.5])],
    };
    let scatter = Scatter {
        titles: [(); 3].map(|()| text.clone()),
        dots: vec![Dot {
            x: 0.0,
            y: 1.0,
            value: 3,
            hint: text.clone(),
        }],
    };
    let mut document = Document::new(&text);
    document
        .section(&text)
        .paragraph(&text)
        .table(table)
        .listing(&text, text.clone());
    document.figures([heat.picture(), scatter.picture()], &text);

    let html = document.html();
    let page = roxmltree::Document::parse(html.strip_prefix("<!DOCTYPE html>").unwrap()).unwrap();
    for name in "title h1 a h2 p th td summary pre figcaption text".split(' ') {
        let mut contents = elements(&page, name).filter_map(|element| element.text());
        assert!(contents.any(|content| content.trim_end() == text), "{name}");
    }
    assert!(!html.contains("<script") && !html.contains("src=") && !html.contains("NaN"));
}
