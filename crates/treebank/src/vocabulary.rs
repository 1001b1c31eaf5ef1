//! The words that a model knows, numbered from the commonest.

use std::cmp::Reverse;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use grammar_core::unknown;
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

/// Stored as the list of its words, `<unk>` first.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Vocabulary {
    words: IndexSet<String, RandomState>,
}

impl Vocabulary {
    /// The id of every word outside the vocabulary, and of `<unk>` itself.
    pub const UNKNOWN: u32 = 0;

    /// The unknown word and the `size` commonest others. Ties go by spelling, and the counts of
    /// a word that comes twice add up.
    pub fn commonest<S: AsRef<str>>(
        counts: impl IntoIterator<Item = (S, u64)>,
        size: usize,
    ) -> Self {
        let mut totals: HashMap<String, u64> = HashMap::default();
        for (word, count) in counts {
            *totals.entry(word.as_ref().into()).or_default() += count;
        }
        totals.remove(unknown::ANY);
        let ranked = totals
            .into_iter()
            .map(|(word, count)| (Reverse(count), word));
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable();
        let known = ranked.into_iter().take(size).map(|(_, word)| word);
        Self {
            words: [unknown::ANY.into()].into_iter().chain(known).collect(),
        }
    }

    /// The number of ids, the unknown word's included.
    #[expect(clippy::len_without_is_empty, reason = "it always holds `<unk>`")]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// The id of a word that is already in its normal form.
    pub fn id(&self, form: &str) -> Option<u32> {
        self.words.get_index_of(form).map(|index| index as u32)
    }

    pub fn word(&self, id: u32) -> &str {
        &self.words[id as usize]
    }

    /// Every word, in the order of their ids.
    pub fn words(&self) -> impl ExactSizeIterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }
}

/// Equal vocabularies give equal ids, so order matters, which it does not between sets.
impl PartialEq for Vocabulary {
    fn eq(&self, other: &Self) -> bool {
        self.words.as_slice() == other.words.as_slice()
    }
}

impl TryFrom<Vec<String>> for Vocabulary {
    type Error = &'static str;

    fn try_from(list: Vec<String>) -> Result<Self, Self::Error> {
        let length = list.len();
        let vocabulary = Self {
            words: list.into_iter().collect(),
        };
        let sound =
            vocabulary.len() == length && vocabulary.id(unknown::ANY) == Some(Self::UNKNOWN);
        sound
            .then_some(vocabulary)
            .ok_or("a vocabulary starts with <unk> and lists no word twice")
    }
}

impl From<Vocabulary> for Vec<String> {
    fn from(vocabulary: Vocabulary) -> Self {
        vocabulary.words.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_commonest_words_are_kept_and_stored_in_order() {
        let counts = [
            ("c", 2),
            ("<unk>", 9),
            ("b", 2),
            ("z", 1),
            ("a", 2),
            ("z", 2),
        ];
        let vocabulary = Vocabulary::commonest(counts, 3);
        let json = serde_json::to_string(&vocabulary).unwrap();
        assert_eq!(json, r#"["<unk>","z","a","b"]"#);
        assert_eq!(
            serde_json::from_str::<Vocabulary>(&json).unwrap(),
            vocabulary
        );
        assert_eq!((vocabulary.id("a"), vocabulary.id("c")), (Some(2), None));
    }

    #[test]
    fn a_damaged_list_is_refused() {
        for json in ["[]", r#"["a","<unk>"]"#, r#"["<unk>","a","a"]"#] {
            assert!(serde_json::from_str::<Vocabulary>(json).is_err(), "{json}");
        }
    }
}
