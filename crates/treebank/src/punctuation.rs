//! What counts as punctuation: by tag in a treebank, by spelling in plain text.
//!
//! Currency signs count too, as in the usual protocol for grammar induction.

use std::str::FromStr;

use grammar_core::spelling::is_punctuation;
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

const PENN_TAGS: &str = ", . : `` '' -LRB- -RRB- $ #";
/// From CRAFT, MASC, Keyaki, and the Penn historical, Chinese, French and German treebanks.
const OTHER_TAGS: &str =
    "HYPH NFP SU -LSB- -RSB- -LCB- -RCB- PU QUOT \" ' PUNC PUNCT PONCT $, $. $[";

/// The tags whose words are left out of training text and of unlabelled scores.
///
/// It lists what to drop, never what to keep, so no tag set can empty a treebank.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Punctuation {
    tags: Vec<String>,
}

impl Punctuation {
    /// A token with no tag of its own is judged by its spelling.
    pub fn covers(&self, tag: Option<&str>, token: &str) -> bool {
        match tag {
            Some(tag) => self.tags.iter().any(|listed| listed == tag),
            None => !self.tags.is_empty() && is_punctuation(token),
        }
    }
}

impl Default for Punctuation {
    fn default() -> Self {
        let Ok(standard) = "standard".parse();
        standard
    }
}

/// Reads presets (`standard`, `penn`, `none`) and tags, with spaces between them.
impl FromStr for Punctuation {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let lists = text.split_whitespace().flat_map(|name| match name {
            "standard" => [PENN_TAGS, OTHER_TAGS],
            "penn" => [PENN_TAGS, ""],
            "none" => ["", ""],
            tag => [tag, ""],
        });
        let tags = lists.flat_map(str::split_whitespace).map(String::from);
        Ok(Self {
            tags: tags.collect(),
        })
    }
}

/// The words that a pause stands before, such as a comma, a dash, a quotation mark or a bracket.
/// `positions` says where the words stand among the `tokens`; the other tokens are punctuation.
pub fn pauses(tokens: &[&str], positions: &[usize]) -> impl Iterator<Item = u32> {
    // These join their neighbours rather than part them.
    let joins = |mark: char| {
        matches!(mark, '#' | '/' | '\\' | '・' | '‐' | '_' | '*')
            || mark.general_category() == GeneralCategory::CurrencySymbol
    };
    let is_pause = move |token: &&str| *token != "-" && !token.contains(joins);
    let gaps = positions.windows(2).zip(1..);
    gaps.filter(move |(pair, _)| tokens[pair[0] + 1..pair[1]].iter().any(is_pause))
        .map(|(_, word)| word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hyphens_and_currency_signs_are_no_pauses() {
        let tokens: Vec<_> = "`` a , '' b - c US$ d -- e f .".split(' ').collect();
        assert_eq!(
            Vec::from_iter(pauses(&tokens, &[1, 4, 6, 8, 10, 11])),
            [1, 4]
        );
    }

    #[test]
    fn presets_and_tags_combine() {
        let Ok(set) = "penn Mark".parse::<Punctuation>();
        assert!(set.covers(Some("Mark"), "x") && set.covers(Some("$"), "x"));
        assert!(!set.covers(Some("HYPH"), "-") && set.covers(None, "-"));
        let Ok(none) = "none".parse::<Punctuation>();
        assert!(!none.covers(Some(","), ",") && !none.covers(None, ","));
    }
}
