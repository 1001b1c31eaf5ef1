//! How labels and tokens are spelled between brackets.
//!
//! A bracket is written `\(` or `\)`, as NLTK's reader expects, and white space as `\u{20}`.
//! Any other backslash is itself, so a treebank's `1\/2` and `-LRB-` are read and written as they are.

use std::borrow::Cow;
use std::fmt::Write;

const CODE_POINT: &str = "\\u{";
const NOTHING: &str = "\\u{}";

pub(super) fn write(text: &str, out: &mut String) {
    if text.is_empty() {
        return out.push_str(NOTHING);
    }
    let blank = text.chars().all(char::is_whitespace);
    let special = |byte| matches!(byte, b'(' | b')' | b'\\' | ..=b' ');
    if !blank && !text.bytes().any(special) {
        return out.push_str(text);
    }
    for (at, character) in text.char_indices() {
        if blank || character.is_ascii_whitespace() || text[at..].starts_with(CODE_POINT) {
            let _ = write!(out, "{}", character.escape_unicode());
        } else {
            if matches!(character, '(' | ')') {
                out.push('\\');
            }
            out.push(character);
        }
    }
}

pub(super) fn read(spelling: &str) -> Cow<'_, str> {
    if !spelling.bytes().any(|byte| byte == b'\\') {
        return spelling.into();
    }
    if spelling == NOTHING {
        return "".into();
    }
    let mut text = String::new();
    let mut rest = spelling;
    while let Some(at) = rest.find('\\') {
        text.push_str(&rest[..at]);
        rest = &rest[at..];
        if let Some((character, after)) = code_point(rest) {
            text.push(character);
            rest = after;
        } else {
            rest = &rest[1..];
            if !rest.starts_with(['(', ')']) {
                text.push('\\');
            }
        }
    }
    (text + rest).into()
}

fn code_point(text: &str) -> Option<(char, &str)> {
    let text = text.strip_prefix(CODE_POINT)?;
    let digits = text.bytes().take_while(u8::is_ascii_hexdigit).count();
    let value = u32::from_str_radix(&text[..digits], 16).ok()?;
    Some((char::from_u32(value)?, text[digits..].strip_prefix('}')?))
}
