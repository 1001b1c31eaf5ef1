//! How induced models spell text, and so how the grammars exported from them do: which tokens are
//! punctuation, and each word's normal form. Stored models depend on it, so it never changes.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};

/// What a run of digits becomes. Mikolov's Wall Street Journal text uses the same symbol.
pub const NUMBER: &str = "N";

/// The positions of the tokens that are read as words.
pub fn kept(tokens: &[&str], drop_punctuation: bool) -> impl Iterator<Item = usize> {
    let mut in_quotes = false;
    let mut after_word = false;
    (0..tokens.len()).filter(move |&at| {
        after_word = match tokens[at] {
            _ if !drop_punctuation => true,
            "`" | "‘" => {
                in_quotes = true;
                false
            }
            // An apostrophe after a word is a possessive, unless it closes a quotation.
            "'" | "’" => {
                let opens = at == 0;
                !std::mem::replace(&mut in_quotes, opens) && after_word
            }
            token => !is_punctuation(token),
        };
        after_word
    })
}

/// A token with its accents composed and [`NUMBER`] for its digits, in lower case unless `keep_case`.
pub fn form(token: &str, keep_case: bool) -> Cow<'_, str> {
    let plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_punctuation();
    if token == NUMBER || token.bytes().all(plain) {
        return token.into();
    }
    let cased: Cow<str> = match keep_case {
        true => token.into(),
        false => token.to_lowercase().into(),
    };
    let mut form = String::with_capacity(token.len());
    let mut characters = cased.nfc().peekable();
    let mut in_number = false;
    while let Some(character) = characters.next() {
        let separator = matches!(character, ',' | '.')
            && characters.peek().is_some_and(|next| next.is_numeric());
        let numeric = character.is_numeric() || (separator && (in_number || form.is_empty()));
        match character {
            _ if numeric && in_number => {}
            _ if numeric => form.push_str(NUMBER),
            '’' => form.push('\''),
            _ => form.push(character),
        }
        in_number = numeric;
    }
    form.into()
}

/// What to try when a token's [`form`] is not known: a number if it has no letter, and otherwise
/// its form without the punctuation that clings to it, as in `dog,`.
pub fn fallback(token: &str, keep_case: bool) -> Cow<'_, str> {
    match token.contains(char::is_alphabetic) {
        true => form(token.trim_matches(is_mark), keep_case),
        false => NUMBER.into(),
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

/// Whether a character is punctuation or a currency sign.
pub fn is_mark(character: char) -> bool {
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
}
