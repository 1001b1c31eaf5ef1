//! A model's tokens as bytes, indexed once for every grammar that uses them.
//!
//! A token's *id* is the model's number for it. Its *rank* is its place among the text tokens
//! sorted by bytes, so the tokens with a common beginning are one range of ranks.

mod columns;
mod tokenizer_json;
mod trie;

pub(crate) use columns::{Columns, LONGEST_COUNTED};
pub use tokenizer_json::{read_tokenizer, usual_ends};
pub(crate) use trie::{Branch, Trie};

/// The most tokens that a vocabulary may have.
pub const MAX_TOKENS: usize = 1 << 24;

/// One entry of a vocabulary.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// The bytes that it adds to the text. With none, it is never allowed.
    Text(Vec<u8>),
    /// Not text, such as `<|im_start|>`: allowed only where the grammar names it.
    Special(String),
}

impl Token {
    /// The bytes of a text token, or the name of a special one.
    pub fn spelling(&self) -> &[u8] {
        match self {
            Self::Text(bytes) => bytes,
            Self::Special(name) => name.as_bytes(),
        }
    }
}

/// Why there is no vocabulary.
#[derive(Debug, thiserror::Error)]
pub enum VocabularyError {
    #[error("not a tokenizer.json: {0}")]
    Json(#[from] serde_json::Error),
    #[error(
        "this tokenizer's tokens are not fixed strings of bytes; byte-level and SentencePiece \
         tokenizers are, and others can be given as a list of byte strings"
    )]
    Unsupported,
    #[error("the end token {id} is not among the vocabulary's {size} tokens")]
    UnknownEnd { id: u32, size: usize },
    #[error("a vocabulary may have at most {MAX_TOKENS} tokens and 2 GiB of bytes")]
    TooLarge,
}

/// An immutable vocabulary, which any number of constraints can share.
#[derive(Debug)]
pub struct Vocabulary {
    tokens: Vec<Token>,
    ends: Vec<u32>,
    specials: Vec<u32>,
    pub(crate) trie: Trie,
    pub(crate) columns: Columns,
    /// The mask of all text tokens.
    pub(crate) text_mask: Box<[u32]>,
}

impl Vocabulary {
    /// The vocabulary in which `tokens[id]` has that id. The `ends` stop generation: they are not
    /// text, and are allowed when the text is complete.
    pub fn new(mut tokens: Vec<Token>, ends: &[u32]) -> Result<Self, VocabularyError> {
        let size = tokens.len();
        let bytes: usize = tokens.iter().map(|token| token.spelling().len()).sum();
        if size > MAX_TOKENS || bytes > i32::MAX as usize {
            return Err(VocabularyError::TooLarge);
        }
        for &id in ends {
            let token = tokens.get_mut(id as usize);
            let token = token.ok_or(VocabularyError::UnknownEnd { id, size })?;
            *token = Token::Special(String::from_utf8_lossy(token.spelling()).into());
        }
        let (mut texts, mut specials) = (Vec::new(), Vec::new());
        let mut text_mask = vec![0; size.div_ceil(32)];
        for (token, id) in tokens.iter().zip(0..) {
            match token {
                Token::Special(_) => specials.push(id),
                Token::Text(bytes) if bytes.is_empty() => {}
                Token::Text(bytes) => {
                    texts.push((&bytes[..], id));
                    text_mask[id as usize / 32] |= 1 << (id % 32);
                }
            }
        }
        let trie = Trie::new(texts);
        Ok(Self {
            columns: Columns::new(&trie),
            ends: ends.into(),
            text_mask: text_mask.into(),
            tokens,
            specials,
            trie,
        })
    }

    /// The vocabulary of a Hugging Face `tokenizer.json`. That file does not say which tokens end
    /// a text; without `ends`, they are the [`usual_ends`].
    pub fn from_tokenizer_json(json: &str, ends: Option<&[u32]>) -> Result<Self, VocabularyError> {
        let tokens = read_tokenizer(json)?;
        let ends = ends.map_or_else(|| usual_ends(&tokens), Vec::from);
        Self::new(tokens, &ends)
    }

    /// How many tokens there are.
    pub fn size(&self) -> usize {
        self.tokens.len()
    }

    /// How many 32-bit words a mask has.
    pub fn mask_words(&self) -> usize {
        self.text_mask.len()
    }

    /// The token with this id.
    pub fn token(&self, id: u32) -> Option<&Token> {
        self.tokens.get(id as usize)
    }

    /// The ids of the tokens that end a text.
    pub fn ends(&self) -> &[u32] {
        &self.ends
    }

    /// The special token of this name or, failing that, the text token with these bytes.
    pub fn find(&self, spelling: &[u8]) -> Option<u32> {
        let mut specials = self.specials.iter().copied();
        let special = specials.find(|&id| self.tokens[id as usize].spelling() == spelling);
        special.or_else(|| {
            let (id, length) = self.trie.longest_prefix(spelling)?;
            (length == spelling.len()).then_some(id)
        })
    }

    /// The longest text token that `bytes` begins with, and its length.
    pub fn longest_prefix(&self, bytes: &[u8]) -> Option<(u32, usize)> {
        self.trie.longest_prefix(bytes)
    }
}
