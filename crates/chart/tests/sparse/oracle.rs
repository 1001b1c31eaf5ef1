//! Random grammars, and their values straight from the definitions, with no binarisation.

use std::collections::HashMap;

use grammar_core::{Grammar, GrammarBuilder, Sampler, Symbol, Terminal, Tree, Unit};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const WORDS: [&str; 2] = ["a", "b"];

/// A small grammar with long, mixed, unary and empty rules, cycles, and at times useless symbols
/// or a second start symbol.
pub fn grammar(seed: u64) -> Grammar {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut builder = GrammarBuilder::new(Unit::Words);
    let parents: Vec<_> = (0..random.random_range(1..6))
        .map(|id| builder.nonterminal(&format!("N{id}")))
        .collect();
    let words = WORDS.map(|word| builder.word(word));
    let symbols: Vec<Symbol> = parents.iter().map(|&id| id.into()).chain(words).collect();
    let lengths = &[0, 1, 1, 2, 2, 3, 3, 4, 5][[0, 0, 1, 3][seed as usize % 4]..];
    for (at, &parent) in parents.iter().enumerate() {
        if at == 0 || random.random_bool(0.7) {
            builder.weighted_rule(
                parent,
                &[*words.choose(&mut random).unwrap()],
                random.random_range(0.5..2.0),
            );
        }
        for _ in 0..random.random_range(0..5) {
            let length = *lengths.choose(&mut random).unwrap();
            let children: Vec<_> = (0..length)
                .map(|_| *symbols.choose(&mut random).unwrap())
                .collect();
            builder.weighted_rule(parent, &children, random.random_range(0.1..1.0));
        }
    }
    // These make the parser treat the grammar as a large one.
    for at in 0..if seed.is_multiple_of(13) { 65 } else { 0 } {
        let (padding, other) = (builder.nonterminal(&format!("P{at}")), builder.word("c"));
        builder.weighted_rule(padding, &[other, other], 1.0);
        builder.start(padding, 0.001);
    }
    builder.start(parents[0], 2.0);
    if random.random_bool(0.3) {
        builder.start(*parents.choose(&mut random).unwrap(), 1.0);
    }
    builder.build().unwrap().normalised()
}

/// Every string of up to `length` words.
pub fn all_strings(length: usize) -> Vec<Vec<&'static str>> {
    let spell = |length: usize| {
        (0..1 << length)
            .map(move |bits: usize| (0..length).map(|at| WORDS[bits >> at & 1]).collect())
    };
    (0..=length).flat_map(spell).collect()
}

/// The short strings, and a few drawn from the grammar that are long enough to fill several vectors.
pub fn sentences(grammar: &Grammar) -> Vec<Vec<&'static str>> {
    let (sampler, mut random) = (
        Sampler::new(grammar, Some(8)).unwrap(),
        ChaCha8Rng::seed_from_u64(0),
    );
    let spell = |tree: Tree| {
        tree.tokens()
            .map(|token| WORDS[usize::from(token == "b")])
            .collect::<Vec<_>>()
    };
    let drawn = (0..100).map(|_| spell(sampler.tree(&mut random).unwrap()));
    all_strings(3)
        .into_iter()
        .chain(
            drawn
                .filter(|sentence| (6..=20).contains(&sentence.len()))
                .take(2),
        )
        .collect()
}

fn is_word(grammar: &Grammar, symbol: Symbol, token: &str) -> bool {
    matches!(symbol, Symbol::Terminal(id) if *grammar.terminal(id) == Terminal::Word(token.into()))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Sum,
    Best,
    Count,
}

/// Iterates each span's equations until they settle. A count that does not settle is infinite.
pub fn value(grammar: &Grammar, tokens: &[&str], measure: Measure) -> f64 {
    let plus = |a: f64, b: f64| {
        if measure == Measure::Best {
            a.max(b)
        } else {
            a + b
        }
    };
    let times = |a: f64, b: f64| if a == 0.0 || b == 0.0 { 0.0 } else { a * b };
    let weight = |weight| {
        if measure == Measure::Count {
            1.0
        } else {
            weight
        }
    };
    let (n, symbols) = (tokens.len(), grammar.nonterminals().len());
    let mut table = vec![vec![vec![0.0; symbols]; n + 1]; n + 1];
    for (start, end) in (0..=n).flat_map(|width| (width..=n).map(move |end| (end - width, end))) {
        for round in 0.. {
            let mut next = vec![0.0; symbols];
            for rule in grammar.rules() {
                let mut reach = vec![0.0; end + 1];
                reach[start] = weight(rule.weight);
                for &child in rule.children {
                    for to in (start..=end).rev() {
                        reach[to] = match child {
                            Symbol::Nonterminal(id) => (start..=to)
                                .map(|from| times(reach[from], table[from][to][id.index()]))
                                .fold(0.0, plus),
                            word if to > start && is_word(grammar, word, tokens[to - 1]) => {
                                reach[to - 1]
                            }
                            _ => 0.0,
                        };
                    }
                }
                next[rule.parent.index()] = plus(next[rule.parent.index()], reach[end]);
            }
            let mut settled = true;
            for (old, new) in table[start][end].iter_mut().zip(next) {
                if new > *old * (1.0 + 1e-15) {
                    *old = if measure == Measure::Count && round > symbols {
                        f64::INFINITY
                    } else {
                        new
                    };
                    settled = false;
                }
            }
            if settled {
                break;
            }
        }
    }
    grammar
        .starts()
        .iter()
        .map(|&(id, start)| times(weight(start), table[0][n][id.index()]))
        .fold(0.0, plus)
}

/// Every tree of the sentence whose probability is at least `floor`, by leftmost derivation.
pub fn trees(grammar: &Grammar, tokens: &[&str], floor: f64) -> HashMap<String, f64> {
    let mut found = HashMap::new();
    let begin = |&(id, weight): &(_, f64)| {
        (
            String::new(),
            0,
            vec![Some(Symbol::Nonterminal(id))],
            weight,
        )
    };
    let mut partial: Vec<_> = grammar.starts().iter().map(begin).collect();
    while let Some((text, read, mut rest, weight)) = partial.pop() {
        match rest.pop() {
            _ if weight < floor || rest.len() > 60 => {}
            None if read == tokens.len() => _ = found.insert(text.trim_start().to_owned(), weight),
            Some(None) => partial.push((text + ")", read, rest, weight)),
            Some(Some(Symbol::Nonterminal(id))) => {
                partial.extend(grammar.rules_of(id).map(|rule| {
                    let rest = rest
                        .iter()
                        .copied()
                        .chain([None])
                        .chain(rule.children.iter().rev().copied().map(Some));
                    (
                        format!("{text} ({}", grammar.name(id)),
                        read,
                        rest.collect(),
                        weight * rule.weight,
                    )
                }))
            }
            Some(Some(word)) if read < tokens.len() && is_word(grammar, word, tokens[read]) => {
                partial.push((format!("{text} {}", tokens[read]), read + 1, rest, weight));
            }
            _ => {}
        }
    }
    found
}

/// The probability of a tree, from the rules that it shows.
pub fn tree_logprob(grammar: &Grammar, tree: &Tree) -> f64 {
    let root = tree.root().unwrap().text();
    let start = grammar
        .starts()
        .iter()
        .find(|start| grammar.name(start.0) == root)
        .unwrap()
        .1;
    let rules = tree.nodes().filter(|node| !node.is_leaf()).map(|node| {
        let mut rules = grammar
            .rules()
            .filter(|rule| grammar.name(rule.parent) == node.text());
        let rule =
            rules.find(|rule| {
                rule.children.len() == node.children().count()
                    && rule.children.iter().zip(node.children()).all(
                        |(&symbol, child)| match symbol {
                            Symbol::Nonterminal(id) => {
                                !child.is_leaf() && grammar.name(id) == child.text()
                            }
                            word => child.is_leaf() && is_word(grammar, word, child.text()),
                        },
                    )
            });
        rule.expect("the tree uses the grammar's rules").weight.ln()
    });
    start.ln() + rules.sum::<f64>()
}

/// The grammar with one rule's weight multiplied by `factor`.
pub fn nudged(grammar: &Grammar, id: usize, factor: f64) -> Grammar {
    let mut builder = GrammarBuilder::new(Unit::Words);
    grammar
        .nonterminals()
        .for_each(|id| _ = builder.nonterminal(grammar.name(id)));
    grammar
        .terminals()
        .iter()
        .for_each(|terminal| _ = builder.terminal(terminal.clone()));
    grammar
        .starts()
        .iter()
        .for_each(|&(id, weight)| builder.start(id, weight));
    for (at, rule) in grammar.rules().enumerate() {
        builder.weighted_rule(
            rule.parent,
            rule.children,
            rule.weight * if at == id { factor } else { 1.0 },
        );
    }
    builder.build().unwrap()
}
