//! The true bytes of the tokens in a Hugging Face `tokenizer.json`.

use foldhash::HashMap;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{MAX_TOKENS, Token, VocabularyError};

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    model: Model<'a>,
    #[serde(default)]
    added_tokens: Vec<Added>,
    #[serde(default)]
    decoder: Value,
    #[serde(default)]
    pre_tokenizer: Value,
}

#[derive(Deserialize)]
struct Model<'a> {
    /// A map to ids, or for a unigram model a list with scores.
    #[serde(borrow)]
    vocab: &'a RawValue,
    #[serde(default)]
    byte_fallback: bool,
    unk_id: Option<usize>,
    unk_token: Option<String>,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
}

#[derive(Deserialize)]
struct Added {
    id: usize,
    content: String,
    #[serde(default)]
    special: bool,
}

/// The tokens of a byte-level or SentencePiece tokenizer, by id.
pub fn read_tokenizer(json: &str) -> Result<Vec<Token>, VocabularyError> {
    let file: File = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
    let model = &file.model;
    let pieces: Vec<(String, usize)> = if model.vocab.get().starts_with('[') {
        let scored: Vec<(String, f64)> = serde_json::from_str(model.vocab.get())?;
        scored.into_iter().map(|piece| piece.0).zip(0..).collect()
    } else {
        let ids: HashMap<String, usize> = serde_json::from_str(model.vocab.get())?;
        ids.into_iter().collect()
    };
    let stages = [stages(&file.decoder), stages(&file.pre_tokenizer)].concat();
    let stage = |kind: &str| stages.iter().find(|stage| stage["type"] == kind);
    let space = stage("Metaspace").and_then(|stage| stage["replacement"].as_str());
    let space = space.or_else(|| stage("Replace")?["pattern"]["String"].as_str());
    let is_byte_level = stage("ByteLevel").is_some();
    let has_byte_pieces = model.byte_fallback || stage("ByteFallback").is_some();
    let marks = [&model.continuing_subword_prefix, &model.end_of_word_suffix];
    let marks_words = marks.into_iter().flatten().any(|mark| !mark.is_empty());
    if marks_words || !(is_byte_level || space.is_some() || stage("Fuse").is_some()) {
        return Err(VocabularyError::Unsupported);
    }
    let text = |piece: &str| {
        Token::Text(match (fallback_byte(piece), space) {
            _ if is_byte_level => piece
                .chars()
                .map(shown_byte)
                .collect::<Option<_>>()
                .unwrap_or_else(|| piece.into()),
            (Some(byte), _) if has_byte_pieces => vec![byte],
            (_, Some(space)) => piece.replace(space, " ").into(),
            (_, None) => piece.into(),
        })
    };

    let added = file.added_tokens.iter().map(|added| added.id);
    let last = pieces.iter().map(|piece| piece.1).chain(added).max();
    if last >= Some(MAX_TOKENS) {
        return Err(VocabularyError::TooLarge);
    }
    let mut tokens = vec![Token::Text(Vec::new()); last.map_or(0, |last| last + 1)];
    for (piece, id) in pieces {
        let is_unknown = model.unk_id == Some(id) || model.unk_token.as_ref() == Some(&piece);
        tokens[id] = if is_unknown {
            Token::Special(piece)
        } else {
            text(&piece)
        };
    }
    for added in file.added_tokens {
        tokens[added.id] = if added.special {
            Token::Special(added.content)
        } else {
            text(&added.content)
        };
    }
    Ok(tokens)
}

/// The special tokens whose names commonly end a text or a turn.
pub fn usual_ends(tokens: &[Token]) -> Vec<u32> {
    const NAMES: [&str; 10] = [
        "</s>",
        "<eos>",
        "<end_of_turn>",
        "<|endoftext|>",
        "<|end_of_text|>",
        "<|end|>",
        "<|eot_id|>",
        "<|im_end|>",
        "<|return|>",
        "<｜end▁of▁sentence｜>",
    ];
    let is_end = |token: &Token| matches!(token, Token::Special(name) if NAMES.contains(&&**name));
    (0..)
        .zip(tokens)
        .filter(|entry| is_end(entry.1))
        .map(|entry| entry.0)
        .collect()
}

/// A decoder or pre-tokenizer and, if it is a sequence, its parts.
fn stages(whole: &Value) -> Vec<&Value> {
    let parts = ["decoders", "pretokenizers"].map(|key| whole[key].as_array());
    parts
        .into_iter()
        .flatten()
        .flatten()
        .chain([whole])
        .collect()
}

/// The byte of a piece such as `<0x0A>`.
fn fallback_byte(piece: &str) -> Option<u8> {
    let hex = piece.strip_prefix("<0x")?.strip_suffix('>')?;
    u8::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 2)
}

/// The byte that GPT-2's alphabet shows as this character: printable Latin-1 stands for itself,
/// and the other bytes take the code points from 256 in order.
fn shown_byte(character: char) -> Option<u8> {
    match u32::from(character) {
        own @ (0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF) => Some(own as u8),
        low @ 0x100..=0x120 => Some((low - 0x100) as u8),
        high @ 0x121..=0x142 => Some((high - 0x121 + 0x7F) as u8),
        0x143 => Some(0xAD),
        _ => None,
    }
}
