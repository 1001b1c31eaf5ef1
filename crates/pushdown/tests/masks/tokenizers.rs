//! Reading `tokenizer.json`.

use pushdown::{Token, Vocabulary, VocabularyError};
use serde_json::{Value, json};

fn read(file: Value) -> Result<Vocabulary, VocabularyError> {
    Vocabulary::from_tokenizer_json(&file.to_string(), None)
}

fn texts(vocabulary: &Vocabulary) -> Vec<Option<&[u8]>> {
    let text = |id| match vocabulary.token(id) {
        Some(Token::Text(bytes)) => Some(&bytes[..]),
        _ => None,
    };
    (0..vocabulary.size() as u32).map(text).collect()
}

#[test]
fn byte_level() {
    let vocabulary = read(json!({
        "model": {"vocab": {"Ġa": 0, "Ċ": 1, "Ã©": 2, "Ń": 3}, "continuing_subword_prefix": ""},
        "decoder": {"type": "ByteLevel"},
        "added_tokens": [
            {"id": 5, "content": "<|im_end|>", "special": true},
            {"id": 6, "content": "<a b>", "special": false},
        ],
    }))
    .unwrap();
    let expected: [Option<&[u8]>; 7] = [
        Some(b" a"),
        Some(b"\n"),
        Some("é".as_bytes()),
        Some(b"\xAD"),
        Some(b""),
        None,
        Some(b"<a b>"),
    ];
    assert_eq!(
        (texts(&vocabulary), vocabulary.ends()),
        (expected.into(), &[5][..])
    );
}

#[test]
fn sentencepiece_spaces_and_byte_fallback() {
    let expected: [Option<&[u8]>; 4] = [None, Some(b" a b"), Some(b"\xE6"), Some("é".as_bytes())];
    let merges = json!({
        "model": {"vocab": {"<unk>": 0, "▁a▁b": 1, "<0xE6>": 2, "é": 3}, "unk_token": "<unk>"},
        "decoder": {"type": "Sequence", "decoders": [
            {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
            {"type": "ByteFallback"},
        ]},
    });
    let unigram = json!({
        "model": {"vocab": [["<unk>", 0], ["▁a▁b", -1], ["<0xE6>", -2], ["é", -3]], "unk_id": 0, "byte_fallback": true},
        "decoder": {"type": "Metaspace", "replacement": "▁"},
    });
    for file in [merges, unigram] {
        assert_eq!(texts(&read(file).unwrap()), expected);
    }
}

#[test]
fn what_cannot_be_masked_is_refused() {
    let word_piece = json!({"model": {"vocab": {"##a": 0}}, "decoder": {"type": "WordPiece"}});
    assert!(matches!(
        read(word_piece),
        Err(VocabularyError::Unsupported)
    ));
    let huge = json!({"model": {"vocab": {"a": 4e9 as u64}}, "decoder": {"type": "ByteLevel"}});
    assert!(matches!(read(huge), Err(VocabularyError::TooLarge)));
    assert!(matches!(
        read(json!({"a": 0})),
        Err(VocabularyError::Json(_))
    ));
    assert!(matches!(
        Vocabulary::new(Vec::new(), &[0]),
        Err(VocabularyError::UnknownEnd { .. })
    ));
}
