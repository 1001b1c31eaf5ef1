//! The rules from tags to words. Words seen once show what unknown words will be like.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use grammar_core::{GrammarBuilder, NonterminalId, unknown};
use indexmap::IndexMap;

use super::{Settings, Unknown};

/// The rare words that a class must fit to be kept.
const CLASS_COUNT: f64 = 5.0;
/// In smoothing, the sightings that a word borrows from its class, and a class from the next wider.
const CLASS_WEIGHT: f64 = 0.3;
/// The sightings that a word borrows from the other splits of its tags.
const SPLIT_WEIGHT: f64 = 0.3;
/// A borrowed tag with less of a word's sightings than this is not worth a rule.
const LEAST_SHARE: f64 = 0.005;

/// Ordered, so that the same trees always give the same file.
type Map<K, V> = IndexMap<K, V, RandomState>;
/// A count or a share for each tag.
type Tags = Map<NonterminalId, f64>;

impl Unknown {
    pub(super) fn scheme(self) -> Option<&'static str> {
        match self {
            Self::None => None,
            Self::Single => Some(unknown::SINGLE),
            Self::Shape => Some(unknown::SHAPE),
        }
    }

    /// From the narrowest to the widest.
    fn classes(self, word: &str, seen: &Seen) -> Vec<String> {
        match self {
            Self::None => Vec::new(),
            Self::Single => vec![unknown::ANY.into()],
            Self::Shape => unknown::shape_classes(word, seen.always_first),
        }
    }
}

#[derive(Default)]
pub(super) struct Lexicon<'a> {
    words: Map<&'a str, Seen>,
    /// Each tag's label without annotations.
    labels: Map<NonterminalId, &'a str>,
}

struct Seen {
    tags: Tags,
    always_first: bool,
}

#[derive(Default)]
struct Class {
    /// Those of all the rare words that fit the class.
    tags: Tags,
    wider: Option<String>,
    /// How many rare words have no narrower class.
    count: f64,
}

fn total(tags: &Tags) -> f64 {
    tags.values().sum()
}

/// Adds `count` in all to `sum`, divided as `shares` is.
fn mix(sum: &mut Tags, shares: &Tags, count: f64) {
    let scale = count / total(shares);
    for (&tag, share) in shares {
        *sum.entry(tag).or_default() += share * scale;
    }
}

impl<'a> Lexicon<'a> {
    pub fn add(&mut self, tag: NonterminalId, label: &'a str, word: &'a str, first: bool) {
        self.labels.insert(tag, label);
        let seen = self.words.entry(word).or_insert_with(|| Seen {
            tags: Tags::default(),
            always_first: true,
        });
        *seen.tags.entry(tag).or_default() += 1.0;
        seen.always_first &= first;
    }

    pub fn tags(&self) -> impl Iterator<Item = NonterminalId> {
        self.labels.keys().copied()
    }

    pub fn write(&self, settings: &Settings, builder: &mut GrammarBuilder) {
        let counts = self.words.values().map(|seen| total(&seen.tags));
        // In a treebank where every word recurs, the rarest have to do.
        let rare = counts.fold(f64::INFINITY, f64::min);
        let classes = self.classes(settings, rare);
        let variants = self.variants();
        let mut emit = |terminal: &str, own: &Tags, class: Option<&Class>, count: f64| {
            let mut tags = own.clone();
            if settings.smoothing {
                if let Some(class) = class {
                    mix(&mut tags, &class.tags, CLASS_WEIGHT);
                }
                for (tag, share) in tags.clone() {
                    if let Some(variants) = variants.get(self.labels[&tag]) {
                        mix(&mut tags, variants, SPLIT_WEIGHT * share / total(own));
                    }
                }
                let least = LEAST_SHARE * total(&tags);
                tags.retain(|tag, share| *share >= least || own.contains_key(tag));
            }
            let (terminal, scale) = (builder.word(terminal), count / total(&tags));
            for (tag, share) in tags {
                builder.weighted_rule(tag, &[terminal], share * scale);
            }
        };
        for (word, seen) in &self.words {
            let count = total(&seen.tags);
            let names = settings.unknown.classes(word, seen);
            let class = names.iter().find_map(|name| classes.get(name));
            // Without smoothing a rare word could take only its one tag; its class does better.
            if settings.smoothing || count > rare || class.is_none() {
                emit(word, &seen.tags, class, count);
            }
        }
        for (name, class) in &classes {
            let wider = class.wider.as_ref().and_then(|name| classes.get(name));
            emit(name, &class.tags, wider, class.count.max(1.0));
        }
    }

    /// The classes that enough rare words fit.
    fn classes(&self, settings: &Settings, rare: f64) -> Map<String, Class> {
        let words = self
            .words
            .iter()
            .filter(|(_, seen)| total(&seen.tags) <= rare);
        let words = words.map(|(word, seen)| (settings.unknown.classes(word, seen), &seen.tags));
        let words: Vec<_> = words.collect();
        let mut classes: Map<String, Class> = Map::default();
        for (names, tags) in &words {
            for (at, name) in names.iter().enumerate() {
                let class = classes.entry(name.clone()).or_default();
                mix(&mut class.tags, tags, total(tags));
                class.wider = names.get(at + 1).cloned();
            }
        }
        classes.retain(|_, class| class.wider.is_none() || total(&class.tags) >= CLASS_COUNT);
        for (names, tags) in &words {
            if let Some(narrowest) = names.iter().find(|name| classes.contains_key(*name)) {
                classes[narrowest].count += total(tags);
            }
        }
        classes
    }

    /// For each label, how its annotated tags share its words, each word counted once.
    fn variants(&self) -> HashMap<&'a str, Tags> {
        let mut variants: HashMap<_, Tags> = HashMap::default();
        let mut kinds: HashMap<NonterminalId, usize> = HashMap::default();
        for tag in self.words.values().flat_map(|seen| seen.tags.keys()) {
            *kinds.entry(*tag).or_default() += 1;
        }
        for (&tag, &label) in &self.labels {
            // A tag with a single word is that word's own.
            if kinds[&tag] > 1 {
                variants
                    .entry(label)
                    .or_default()
                    .insert(tag, kinds[&tag] as f64);
            }
        }
        variants
    }
}
