//! What a grammar's leaves can match: a word, one of a set of characters, or a model's token.

use serde::{Deserialize, Serialize};

/// A leaf of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Terminal {
    /// One word of a sentence.
    Word(Box<str>),
    /// Any one character of a set.
    Chars(CharSet),
    /// A language model's token as GBNF spells it: `<[7]>`, `<think>` or `!<think>`.
    /// It is not text, so no sentence holds one.
    Token(Box<str>),
}

/// A set of Unicode scalar values, as sorted ranges that neither touch nor overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CharSet {
    ranges: Vec<(char, char)>,
}

impl CharSet {
    /// The union of inclusive ranges. A reversed range is empty.
    pub fn new(ranges: impl IntoIterator<Item = (char, char)>) -> Self {
        let mut sorted: Vec<_> = ranges
            .into_iter()
            .filter(|(low, high)| low <= high)
            .collect();
        sorted.sort_unstable();
        sorted.dedup_by(|next, kept| {
            let touches = successor(kept.1).is_none_or(|after| next.0 <= after);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self { ranges: sorted }
    }

    /// The set of one character.
    pub fn single(character: char) -> Self {
        Self::new([(character, character)])
    }

    /// Every character that is not in this set.
    pub fn complement(&self) -> Self {
        let mut ranges = Vec::new();
        let mut from = Some('\0');
        for &(low, high) in &self.ranges {
            ranges.extend(from.and_then(|from| Some((from, (from..low).next_back()?))));
            from = successor(high);
        }
        ranges.extend(from.map(|from| (from, char::MAX)));
        Self { ranges }
    }

    /// The inclusive ranges, in order.
    pub fn ranges(&self) -> &[(char, char)] {
        &self.ranges
    }

    /// Whether the set holds this character.
    pub fn contains(&self, character: char) -> bool {
        let index = self.ranges.partition_point(|range| range.1 < character);
        self.ranges
            .get(index)
            .is_some_and(|range| range.0 <= character)
    }

    /// How many characters the set holds.
    pub fn len(&self) -> usize {
        self.ranges
            .iter()
            .map(|&(low, high)| (low..=high).count())
            .sum()
    }

    /// Whether the set holds nothing.
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// The set's only character, if it has exactly one.
    pub fn only(&self) -> Option<char> {
        match self.ranges[..] {
            [(low, high)] if low == high => Some(low),
            _ => None,
        }
    }

    /// The character at this position in code-point order.
    pub fn nth(&self, mut index: usize) -> Option<char> {
        for &(low, high) in &self.ranges {
            match index.checked_sub((low..=high).count()) {
                Some(rest) => index = rest,
                None => return (low..=high).nth(index),
            }
        }
        None
    }
}

fn successor(character: char) -> Option<char> {
    (character..=char::MAX).nth(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_merge_and_complement_skips_surrogates() {
        let set = CharSet::new([('d', 'f'), ('a', 'c'), ('x', 'x'), ('e', 'e')]);
        assert_eq!(set.ranges(), [('a', 'f'), ('x', 'x')]);
        assert_eq!((set.len(), set.nth(6), set.nth(7)), (7, Some('x'), None));
        let rest = set.complement();
        assert_eq!(rest.len(), 0x11_0000 - 0x800 - 7);
        assert!(rest.contains('g') && !rest.contains('x'));
        assert_eq!(rest.complement(), set);
    }
}
