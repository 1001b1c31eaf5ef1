//! What is wrong with a grammar, how large it is, and whether its probabilities add up.

use crate::algebra::{Unsolvable, Wide, least_solution};
use crate::binarised::{Binarisation, Binarised, Reduced};
use crate::{Grammar, NonterminalId, Symbol, Terminal};

/// The nonterminals that stand in no tree of a sentence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct UselessSymbols {
    /// Named, but without rules.
    pub undefined: Vec<NonterminalId>,
    /// With rules, but below no start symbol.
    pub unreachable: Vec<NonterminalId>,
    /// With rules, but without a finite tree.
    pub unproductive: Vec<NonterminalId>,
}

/// How many rules of each kind a grammar has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RuleKinds {
    /// No children.
    pub empty: usize,
    /// One terminal.
    pub lexical: usize,
    /// One nonterminal.
    pub unary: usize,
    /// Two symbols of any kind.
    pub binary: usize,
    pub longer: usize,
    /// The binary rules there would be if each long rule had helpers of its own.
    pub naively_binarised: usize,
}

impl Grammar {
    /// Finds the undefined, unreachable and unproductive nonterminals.
    pub fn useless_symbols(&self) -> UselessSymbols {
        let binarised = Binarised::new(self, Binarisation::Left);
        let productive = binarised.derivable(|rule| rule.weight(self) > 0.0);
        let reachable = binarised.reachable(self.starts().iter().map(|start| start.0.0));
        let (undefined, defined): (Vec<_>, Vec<_>) = self
            .nonterminals()
            .partition(|&id| self.rule_ids(id).is_empty());
        let lacking = |flags: &[bool]| {
            defined
                .iter()
                .copied()
                .filter(|id| !flags[id.index()])
                .collect()
        };
        UselessSymbols {
            undefined,
            unreachable: lacking(&reachable),
            unproductive: lacking(&productive),
        }
    }

    /// Counts the rules of each kind.
    pub fn rule_kinds(&self) -> RuleKinds {
        let mut kinds = RuleKinds::default();
        for rule in self.rules() {
            *match rule.children {
                [] => &mut kinds.empty,
                [Symbol::Terminal(_)] => &mut kinds.lexical,
                [_] => &mut kinds.unary,
                [_, _] => &mut kinds.binary,
                _ => &mut kinds.longer,
            } += 1;
            kinds.naively_binarised += rule.children.len().saturating_sub(1);
        }
        kinds
    }

    /// The total probability of all finite trees: 1 for a consistent grammar, and infinite where
    /// the sum diverges. `None` if the recursion links too many symbols to be solved.
    pub fn finite_mass(&self) -> Option<f64> {
        let grammar = self.probabilistic();
        let reduced = Reduced::new(&grammar, Binarisation::Greedy);
        let values = reduced.values::<Wide>(&grammar);
        let terms: Vec<_> = (0..values.len())
            .map(|rule| reduced.term(rule, &values))
            .collect();
        match least_solution(reduced.symbols(), &terms) {
            Ok(mass) => Some(
                grammar
                    .starts()
                    .iter()
                    .map(|(id, weight)| weight * mass[id.index()].to_f64())
                    .sum(),
            ),
            Err(Unsolvable::Diverges(_)) => Some(f64::INFINITY),
            Err(Unsolvable::TooLarge(_)) => None,
        }
    }

    /// Likely mistakes that do not stop the grammar from being used, a sentence each.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let undefined: Vec<_> = self
            .nonterminals()
            .filter(|&id| self.rule_ids(id).is_empty())
            .collect();
        if !undefined.is_empty() {
            let names = self.list(&undefined);
            warnings.push(format!("these nonterminals have no rules and derive nothing (a terminal needs quotes): {names}"));
        }
        let mut weightless = self.rules().filter(|rule| rule.weight == 0.0);
        if let Some(rule) = weightless.next() {
            let (rule, count) = (self.show_rule(rule), 1 + weightless.count());
            warnings.push(format!("a rule whose weight is 0 or missing is never used, such as `{rule}` ({count} in all)"));
        }
        let is_not_one_word = |terminal: &&Terminal| matches!(terminal, Terminal::Word(word) if word.is_empty() || word.bytes().any(|byte| byte.is_ascii_whitespace()));
        if let Some(terminal) = self.terminals().iter().find(is_not_one_word) {
            warnings.push(format!(
                "the terminal {terminal} matches no word of a line split at spaces; quote each word on its own, \
                 and write nothing for the empty string"
            ));
        }
        warnings
    }

    /// The first few of these nonterminals' names, for a message.
    pub fn list(&self, ids: &[NonterminalId]) -> String {
        const SHOWN: usize = 8;
        let names: Vec<_> = ids.iter().take(SHOWN).map(|&id| self.name(id)).collect();
        match ids.len().saturating_sub(SHOWN) {
            0 => names.join(", "),
            rest => format!("{} and {rest} more", names.join(", ")),
        }
    }
}
