//! The tables of preterminals and nonterminals.

use neural::Model;
use neural::open::Symbols;
use report::{Document, Table};

use super::percent;

/// A longer phrase is cut short.
const PHRASE_WORDS: usize = 9;

/// After the first, those that are too unlikely to mean anything are left out.
fn listed(items: &[(String, f32)]) -> String {
    let likely = items.iter().take_while(|item| item.1 >= items[0].1 / 500.0);
    let shown = |(name, chance): &(String, f32)| {
        let decimals = if *chance < 0.01 { 3 } else { 2 };
        format!(
            "{name} {}",
            format!("{chance:.decimals$}").trim_start_matches('0')
        )
    };
    likely.map(shown).collect::<Vec<_>>().join(", ")
}

fn shortened(phrase: &str) -> String {
    match phrase.match_indices(' ').nth(PHRASE_WORDS - 1) {
        Some((end, _)) => format!("{} …", &phrase[..end]),
        None => phrase.into(),
    }
}

pub fn add(document: &mut Document, symbols: &Symbols, model: &Model) {
    let sizes = &model.config().model;
    let census = |in_use: usize, all: usize, shown: usize| match shown < all {
        true => format!(
            "{in_use} of {all} are in use. These are the {shown} most used; --symbols shows more."
        ),
        false => format!("{in_use} of {all} are in use. The most used come first."),
    };

    let mut table = Table::new(["Symbol", "Share", "Likeliest words"]);
    for tag in &symbols.preterminals {
        table.row([tag.name.clone(), percent(tag.share), listed(&tag.words)]);
    }
    document
        .section("Preterminals")
        .paragraph(census(
            symbols.in_use[1],
            sizes.preterminals,
            symbols.preterminals.len(),
        ))
        .table(table);

    let mut table = Table::new([
        "Symbol",
        "Share",
        "Likeliest rules",
        "P",
        "Count",
        "Commonest phrases",
    ]);
    for symbol in &symbols.nonterminals {
        let mut lead = [symbol.name.clone(), percent(symbol.share)];
        for at in 0..symbol.rules.len().max(symbol.phrases.len()) {
            let rule = symbol
                .rules
                .get(at)
                .map(|(rule, chance)| [rule.clone(), format!("{chance:.3}")]);
            let phrase = symbol
                .phrases
                .get(at)
                .map(|(phrase, count)| [count.to_string(), shortened(phrase)]);
            table.row(
                [
                    std::mem::take(&mut lead),
                    rule.unwrap_or_default(),
                    phrase.unwrap_or_default(),
                ]
                .concat(),
            );
        }
    }
    let census = census(
        symbols.in_use[0],
        sizes.nonterminals,
        symbols.nonterminals.len(),
    );
    document
        .section("Nonterminals")
        .paragraph(format!(
            "{census} A preterminal is shown with its likeliest word. Likeliest at the root: {}.",
            listed(&symbols.roots)
        ))
        .table(table);
}
