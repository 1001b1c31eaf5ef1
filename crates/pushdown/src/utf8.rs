//! The shape of UTF-8 (RFC 3629, section 4).

use std::ops::RangeInclusive;

pub(crate) const CONTINUATION: RangeInclusive<u8> = 0x80..=0xBF;

/// No text holds this byte, so in a set of next bytes it stands for "a token named by the grammar".
pub(crate) const TOKEN_MARK: u8 = 0xFF;

/// The bytes at which the rules of UTF-8 change.
pub(crate) const BOUNDARIES: [u8; 13] = [
    0x80, 0x90, 0xA0, 0xC0, 0xC2, 0xE0, 0xE1, 0xED, 0xEE, 0xF0, 0xF1, 0xF4, 0xF5,
];

/// The range of each further byte of a character, or `None` if none begins with `first`.
pub(crate) fn rest_of_character(first: u8) -> Option<&'static [RangeInclusive<u8>]> {
    Some(match first {
        0x00..=0x7F => &[],
        0xC2..=0xDF => &[CONTINUATION],
        0xE0 => const { &[0xA0..=0xBF, CONTINUATION] },
        0xED => const { &[0x80..=0x9F, CONTINUATION] },
        0xE1..=0xEF => &[CONTINUATION, CONTINUATION],
        0xF0 => const { &[0x90..=0xBF, CONTINUATION, CONTINUATION] },
        0xF4 => const { &[0x80..=0x8F, CONTINUATION, CONTINUATION] },
        0xF1..=0xF3 => &[CONTINUATION, CONTINUATION, CONTINUATION],
        _ => return None,
    })
}

/// The first byte of each character, a cut one at the end included.
pub(crate) fn first_bytes(bytes: &[u8]) -> impl Iterator<Item = u8> + Clone {
    bytes
        .iter()
        .copied()
        .filter(|byte| !CONTINUATION.contains(byte))
}

/// Whether some text begins with these bytes.
pub(crate) fn begins_text(bytes: &[u8]) -> bool {
    !std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some())
}
