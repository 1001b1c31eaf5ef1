//! What counts as punctuation: by tag in a treebank, by spelling in plain text.
//!
//! Currency signs count too, as in the usual protocol for grammar induction.

use std::str::FromStr;

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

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

/// Whether a token of plain text is punctuation or a currency sign, in any script.
pub fn is_punctuation(token: &str) -> bool {
    match token.as_bytes() {
        // Penn's names for brackets, such as -LRB-.
        [b'-', side, shape, b'B' | b'b', b'-'] => {
            b"LRlr".contains(side) && b"RSCrsc".contains(shape)
        }
        // US$, C$.
        [country @ .., b'$']
            if country.len() <= 3 && country.iter().all(u8::is_ascii_alphabetic) =>
        {
            true
        }
        _ => token.chars().all(is_mark),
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

pub(crate) fn is_mark(character: char) -> bool {
    match character {
        // Unicode calls these punctuation, but they are read out as words.
        '%' | '&' | '@' | '§' | '‰' | '％' | '＆' | '＠' | '٪' => false,
        '`' => true,
        _ if character.is_ascii_alphanumeric() => false,
        _ => {
            character.general_category_group() == GeneralCategoryGroup::Punctuation
                || character.general_category() == GeneralCategory::CurrencySymbol
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_is_known_by_spelling() {
        for token in ", ... -- `` '' -LRB- -rcb- 。 「 ¿ ؟ । « $ US$ € #".split(' ') {
            assert!(is_punctuation(token), "{token}");
        }
        for token in "% & + 's U.S. $5 -1 <unk> ー -ABB-".split(' ') {
            assert!(!is_punctuation(token), "{token}");
        }
    }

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
