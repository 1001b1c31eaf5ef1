//! Where two grammars of one compound model differ.

use super::{Pcfg, Uses, greatest};

/// How the rules of one kind differ between two grammars.
#[derive(Clone, Debug, Default)]
pub struct Difference {
    /// The probability that moves from some rules to others, from 0 to 1: a parent's total
    /// variation distance, averaged over the parents by their use.
    pub moved: f64,
    /// The rules whose change of probability, times their parent's use, is greatest.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub rule: String,
    /// In the first grammar and in the second.
    pub chances: [f32; 2],
}

impl Difference {
    /// `parents` has each one's use and its two distributions; `rule` names a parent's rule.
    fn new(
        parents: impl Iterator<Item = (f64, [Vec<f32>; 2])>,
        top: usize,
        rule: impl Fn(usize, usize) -> String,
    ) -> Self {
        let (mut moved, mut all_uses) = (0.0, f64::MIN_POSITIVE);
        let (mut sizes, mut candidates) = (Vec::new(), Vec::new());
        for (parent, (uses, [first, second])) in parents.enumerate() {
            let gaps = first
                .iter()
                .zip(&second)
                .map(|(a, b)| uses * f64::from((a - b).abs()));
            let gaps = Vec::from_iter(gaps);
            moved += gaps.iter().sum::<f64>() / 2.0;
            all_uses += uses;
            for at in greatest(&gaps, top) {
                sizes.push(gaps[at]);
                candidates.push((parent, at, [first[at], second[at]]));
            }
        }
        let changes = greatest(&sizes, top).into_iter().map(|index| {
            let (parent, at, chances) = candidates[index];
            Change {
                rule: rule(parent, at),
                chances,
            }
        });
        Self {
            moved: moved / all_uses,
            changes: changes.collect(),
        }
    }
}

impl Pcfg<'_> {
    /// How the root's rules, the binary rules and the word rules differ in `other`, with `top` of each.
    ///
    /// # Panics
    /// Unless both grammars are of one compound model.
    pub fn differences(&self, other: &Self, uses: &Uses, top: usize) -> [Difference; 3] {
        let (model, shape) = (self.model, self.model.shape());
        assert!(std::ptr::eq(model, other.model) && model.compound().is_some());
        let name = |symbol| model.symbol_name(symbol);
        let (of_phrases, of_words) = uses.per_tree.split_at(shape.nonterminals);

        let roots = [(
            1.0,
            [self, other].map(|grammar| grammar.phrases.root.clone()),
        )];
        let parents = Vec::from_iter(0..shape.nonterminals);
        let [first, second] =
            [self, other].map(|grammar| grammar.phrases.blocks(&parents, 0.0, usize::MAX));
        let pairs = first
            .zip(second)
            .map(|(first, second)| [first.chances, second.chances]);
        let words = (0..shape.preterminals).map(|tag| [self.words(tag), other.words(tag)]);
        [
            Difference::new(roots.into_iter(), top, |_, symbol| {
                format!("ROOT -> {}", name(symbol))
            }),
            Difference::new(of_phrases.iter().copied().zip(pairs), top, |parent, at| {
                let children = [at / shape.symbols(), at % shape.symbols()];
                format!("{} -> {}", name(parent), self.glossed(children))
            }),
            Difference::new(of_words.iter().copied().zip(words), top, |tag, word| {
                format!(
                    "{} -> {}",
                    name(shape.nonterminals + tag),
                    model.vocabulary.word(word as u32)
                )
            }),
        ]
    }
}
