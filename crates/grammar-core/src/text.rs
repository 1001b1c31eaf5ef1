//! Bytes to text: UTF-8, unless a byte-order mark or the caller names another encoding.
//! Nothing is guessed.

use encoding_rs::DecoderResult;
pub use encoding_rs::{Encoding, UTF_8};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "line {line}: the text is not valid {encoding}; save it as UTF-8, or name its encoding, \
     as in `--encoding latin1`"
)]
pub struct DecodeError {
    /// Counted from one.
    pub line: usize,
    pub encoding: &'static str,
}

/// Decodes a whole file. A byte-order mark wins over `encoding`, and is removed.
pub fn decode(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<String, DecodeError> {
    let mut text = String::new();
    Decoder::new(encoding).push(bytes, true, &mut text)?;
    Ok(text)
}

/// [`decode`] for a stream that arrives in pieces.
pub struct Decoder {
    decoder: encoding_rs::Decoder,
    line_feeds: usize,
}

impl Decoder {
    pub fn new(encoding: Option<&'static Encoding>) -> Self {
        Self {
            decoder: encoding.unwrap_or(UTF_8).new_decoder(),
            line_feeds: 0,
        }
    }

    /// Appends the next piece to `text`; on an error, all that came before the bad bytes.
    pub fn push(&mut self, bytes: &[u8], last: bool, text: &mut String) -> Result<(), DecodeError> {
        let start = text.len();
        let mut rest = bytes;
        let result = loop {
            text.reserve(rest.len() + 16);
            let (result, read) = self
                .decoder
                .decode_to_string_without_replacement(rest, text, last);
            rest = &rest[read..];
            if result != DecoderResult::OutputFull {
                break result;
            }
        };
        if !last || result != DecoderResult::InputEmpty {
            self.line_feeds += text[start..].bytes().filter(|&byte| byte == b'\n').count();
        }
        match result {
            DecoderResult::InputEmpty => Ok(()),
            _ => Err(DecodeError {
                line: self.line_feeds + 1,
                encoding: self.decoder.encoding().name(),
            }),
        }
    }
}

/// Like [`str::lines`], but a lone carriage return ends a line too.
pub fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split_terminator('\n')
        .flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}

/// The tokens of a line. ASCII white space separates them, as in treebanks, where a token can hold
/// a thin or no-break space. In a line that has only other spaces, those do.
pub fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let plain = line.split_ascii_whitespace();
    let other = plain.clone().nth(1).is_none();
    let plain = (!other).then_some(plain).into_iter().flatten();
    plain.chain(other.then(|| line.split_whitespace()).into_iter().flatten())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_or_a_label_names_the_encoding() {
        let latin1 = Encoding::for_label(b"latin1");
        assert_eq!(decode(b"\xef\xbb\xbf\xc3\xa9", latin1).unwrap(), "é");
        assert_eq!(decode(b"\xff\xfe\xe9\0\n\0", None).unwrap(), "é\n");
        assert_eq!(decode(&[0xe9; 99], latin1).unwrap(), "é".repeat(99));
    }

    #[test]
    fn bad_bytes_give_their_line() {
        assert_eq!(decode(b"a\r\nb\ncaf\xe9\n", None).unwrap_err().line, 3);
    }

    #[test]
    fn a_character_may_be_split_between_pieces() {
        let (mut decoder, mut text) = (Decoder::new(None), String::new());
        decoder.push(b"a\n\xc3", false, &mut text).unwrap();
        decoder.push(b"\xa9\n", false, &mut text).unwrap();
        assert_eq!(text, "a\né\n");
        assert_eq!(decoder.push(b"\xc3", true, &mut text).unwrap_err().line, 3);
    }

    #[test]
    fn other_spaces_separate_only_where_no_plain_one_does() {
        let split = |line| tokens(line).collect::<Vec<_>>();
        assert_eq!(split(" 1\u{a0}000\tmm "), ["1\u{a0}000", "mm"]);
        assert_eq!(split("犬\u{3000}が\u{a0}走る "), ["犬", "が", "走る"]);
    }

    #[test]
    fn every_line_end_counts_once() {
        let found: Vec<_> = lines("a\r\n\nb\rc\r\rd\r").collect();
        assert_eq!(found, ["a", "", "b", "c", "", "d"]);
    }
}
