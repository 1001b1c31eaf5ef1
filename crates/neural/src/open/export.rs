//! A model's grammar as an ordinary PCFG, whole or without its unlikely rules.

use grammar_core::{Conventions, Grammar, GrammarBuilder, Symbol, Unit, unknown};
use treebank::Vocabulary;

use super::{OpenError, Pcfg, greatest};

/// The most rules that an exported grammar may have.
pub const MAX_EXPORTED_RULES: usize = 10_000_000;

/// The most rules of a factored model that are multiplied out in search of the likely ones.
const MAX_TRIED_RULES: usize = 100 * MAX_EXPORTED_RULES;

const START: &str = "ROOT";

/// An exported grammar, and what pruning took from each kind of rule.
#[derive(Clone, Debug)]
pub struct Export {
    pub grammar: Grammar,
    pub root: Loss,
    pub binary: Loss,
    pub lexical: Loss,
}

/// The probability that the parents of one kind of rule lost, before they were renormalised.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Loss {
    /// The parents that the start symbol still leads to. The figures are of those.
    pub parents: usize,
    /// The rules that they keep.
    pub rules: usize,
    pub mean: f64,
    pub greatest: f64,
}

impl Loss {
    /// One parent's rules that reach `floor`, with its likeliest and the one at `spared`,
    /// renormalised. Each is given by its place in `chances`.
    fn prune(&mut self, chances: &[f32], floor: f64, spared: Option<usize>) -> Vec<(usize, f64)> {
        let best = greatest(chances, 1)[0];
        let all = chances.iter().map(|&chance| f64::from(chance)).enumerate();
        let is_kept = |at, chance| chance >= floor || at == best || Some(at) == spared;
        let mut kept: Vec<_> = all
            .filter(|&(at, chance)| chance > 0.0 && is_kept(at, chance))
            .collect();
        let total: f64 = kept.iter().map(|rule| rule.1).sum();
        kept.iter_mut()
            .for_each(|rule| rule.1 = rounded(rule.1 / total));

        let lost = (1.0 - total).max(0.0);
        self.parents += 1;
        self.rules += kept.len();
        self.mean += (lost - self.mean) / self.parents as f64;
        self.greatest = self.greatest.max(lost);
        kept
    }
}

/// To the seven digits that a model's floats have, which keeps the file short.
fn rounded(chance: f64) -> f64 {
    format!("{chance:.6e}").parse().expect("a float reads back")
}

/// The symbols that the rules so far lead to.
struct Reached {
    seen: Vec<bool>,
    pending: Vec<usize>,
}

impl Reached {
    fn add(&mut self, symbol: usize) {
        if !std::mem::replace(&mut self.seen[symbol], true) {
            self.pending.push(symbol);
        }
    }
}

impl Pcfg<'_> {
    /// The grammar under the start symbol `ROOT`. It reads text as the model does.
    ///
    /// Rules less likely than `floor` are dropped, and then the symbols that nothing leads to. Every
    /// parent keeps its likeliest rule, and one preterminal keeps the unknown word.
    pub fn export(&self, floor: f64) -> Result<Export, OpenError> {
        let (model, shape) = (self.model, self.model.shape());
        let words = model.vocabulary.len();
        let whole = shape.nonterminals * (1 + shape.symbols().pow(2)) + shape.preterminals * words;
        if floor <= 0.0 && whole > MAX_EXPORTED_RULES {
            return Err(OpenError::TooManyRules(whole));
        }
        let [mut root, mut binary, mut lexical] = [Loss::default(); 3];
        let mut reached = Reached {
            seen: vec![false; shape.symbols()],
            pending: Vec::new(),
        };
        let starts = root.prune(&self.phrases.root, floor, None);
        starts.iter().for_each(|start| reached.add(start.0));

        let mut rules = vec![Vec::new(); shape.nonterminals];
        let mut tried = 0;
        while !reached.pending.is_empty() {
            let mut parents = std::mem::take(&mut reached.pending);
            parents.retain(|&symbol| symbol < shape.nonterminals);
            let blocks = self.phrases.blocks(&parents, floor as f32, usize::MAX);
            for (&parent, block) in parents.iter().zip(blocks) {
                for (at, chance) in binary.prune(&block.chances, floor, None) {
                    block
                        .children(at)
                        .into_iter()
                        .for_each(|child| reached.add(child));
                    rules[parent].push((block.children(at), chance));
                }
                tried += block.chances.len();
                if tried > MAX_TRIED_RULES || binary.rules > MAX_EXPORTED_RULES {
                    return Err(OpenError::PrunedTooLittle(floor));
                }
            }
        }

        let mut builder = GrammarBuilder::new(Unit::Words);
        builder.conventions(Conventions {
            unknown: Some(model.config().text.normalisation.scheme().into()),
            ..Conventions::default()
        });
        let start = builder.nonterminal(START);
        let id = |(symbol, &seen): (usize, &bool)| {
            seen.then(|| builder.nonterminal(&model.symbol_name(symbol)))
        };
        let ids: Vec<_> = reached.seen.iter().enumerate().map(id).collect();
        let id = |symbol: usize| ids[symbol].expect("a kept rule leads to it");
        for (symbol, chance) in starts {
            builder.weighted_rule(start, &[id(symbol).into()], chance);
        }
        for (parent, rules) in rules.into_iter().enumerate() {
            for (children, chance) in rules {
                builder.weighted_rule(
                    id(parent),
                    &children.map(|child| Symbol::from(id(child))),
                    chance,
                );
            }
        }

        let tags = Vec::from_iter(
            (0..shape.preterminals).filter(|tag| reached.seen[shape.nonterminals + tag]),
        );
        let unknown = Vocabulary::UNKNOWN as usize;
        let of_unknown = |&tag: &usize| self.lexicon.double_value(&[tag as i64, unknown as i64]);
        let host = greatest(&Vec::from_iter(tags.iter().map(of_unknown)), 1);
        for (place, &tag) in tags.iter().enumerate() {
            let spared = (host[0] == place).then_some(unknown);
            for (word, chance) in lexical.prune(&self.words(tag), floor, spared) {
                let word = builder.word(&unknown::exported(model.vocabulary.word(word as u32)));
                builder.weighted_rule(id(shape.nonterminals + tag), &[word], chance);
            }
            if root.rules + binary.rules + lexical.rules > MAX_EXPORTED_RULES {
                return Err(OpenError::PrunedTooLittle(floor));
            }
        }
        let grammar = builder
            .build()
            .expect("some rules, of sound weights, within the limit");
        if floor > 0.0 && grammar.useless_symbols().unproductive.contains(&start) {
            return Err(OpenError::PrunedTooMuch(floor));
        }
        Ok(Export {
            grammar,
            root,
            binary,
            lexical,
        })
    }
}
