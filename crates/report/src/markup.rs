//! The one way by which users' text enters a picture or a page.

use std::fmt::{self, Write};

/// Prints as text in XML or HTML, between tags or in a quoted attribute.
pub(crate) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => out.write_str("&amp;"),
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '"' => out.write_str("&quot;"),
            _ => out.write_char(visible(character)),
        })
    }
}

/// Replaces what XML forbids, and what a terminal would obey.
fn visible(character: char) -> char {
    let breaks_or_reverses = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    match character.is_control()
        || breaks_or_reverses
        || matches!(character, '\u{fffe}' | '\u{ffff}')
    {
        true => char::REPLACEMENT_CHARACTER,
        false => character,
    }
}

/// Text that is safe to print in a terminal.
pub(crate) fn plain(text: &str) -> String {
    text.chars().map(visible).collect()
}

/// The same for a label or a token in a drawing, where one of any length would push all else out of sight.
pub(crate) fn label(text: &str) -> String {
    const LONGEST: usize = 100;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => plain(&text[..end]) + "…",
        None if text == " " => "␣".into(),
        None => plain(text),
    }
}
