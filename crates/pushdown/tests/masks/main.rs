//! Masks and matchers through the crate's public interface.

mod cost;
mod exact;
mod matcher;
mod oracle;
mod reported;
mod tokenizers;

use std::sync::{Arc, LazyLock};

use grammar_core::gbnf::{self, Gbnf};
use pushdown::{Automaton, Constraint, Limits, Matcher, Recogniser, Token, Vocabulary};

static GPT2: LazyLock<Arc<Vocabulary>> =
    LazyLock::new(|| tiktoken(tiktoken_rs::r50k_base(), 50_256));
static O200K: LazyLock<Arc<Vocabulary>> =
    LazyLock::new(|| tiktoken(tiktoken_rs::o200k_base(), 199_998));

fn tiktoken<E: std::fmt::Debug>(
    tokenizer: Result<tiktoken_rs::CoreBPE, E>,
    texts: u32,
) -> Arc<Vocabulary> {
    let tokenizer = tokenizer.unwrap();
    vocabulary((0..texts).map(|id| tokenizer.decode_bytes(&[id]).unwrap()))
}

/// These text tokens, then an end token.
fn vocabulary(texts: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Arc<Vocabulary> {
    let mut tokens: Vec<_> = texts
        .into_iter()
        .map(|text| Token::Text(text.into()))
        .collect();
    let end = tokens.len() as u32;
    tokens.push(Token::Special("<end>".into()));
    Arc::new(Vocabulary::new(tokens, &[end]).unwrap())
}

fn read(grammar: &str) -> Gbnf {
    gbnf::read(grammar).unwrap_or_else(|error| panic!("{error}"))
}

fn compile(grammar: &str, vocabulary: &Arc<Vocabulary>) -> Constraint {
    Constraint::new(&read(grammar), vocabulary.clone(), Limits::default()).unwrap()
}

fn recogniser(grammar: &str) -> Recogniser {
    Recogniser::new(Arc::new(Automaton::new(&read(grammar), None).unwrap()))
}

fn accepts(grammar: &str, text: &str) -> bool {
    let mut recogniser = recogniser(grammar);
    recogniser.take_text(text).is_empty() && recogniser.is_complete()
}

/// The ids in the mask, which starts out all ones and a word too long.
fn allowed(matcher: &mut Matcher) -> Vec<u32> {
    let mut mask = vec![u32::MAX; matcher.constraint().vocabulary().mask_words() + 1];
    matcher.fill_mask(&mut mask).unwrap();
    ids(&mask)
}

fn ids(mask: &[u32]) -> Vec<u32> {
    let is_set = |id: &u32| mask[*id as usize / 32] >> (id % 32) & 1 == 1;
    (0..32 * mask.len() as u32).filter(is_set).collect()
}

fn tokenise(vocabulary: &Vocabulary, text: &str) -> Vec<u32> {
    let mut rest = text.as_bytes();
    let next = || {
        let (id, length) = vocabulary.longest_prefix(&rest[..rest.len().min(256)])?;
        rest = &rest[length..];
        Some(id)
    };
    std::iter::from_fn(next).collect()
}

/// A folder of the shared cases, if they are there.
fn shared(folder: &str) -> Option<std::path::PathBuf> {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared/cases")
        .join(folder);
    if !path.exists() {
        println!("skipped: {} is absent", path.display());
    }
    path.exists().then_some(path)
}

const JSON: &str = r#"
root   ::= value
value  ::= (object | array | string | number | "true" | "null") ws
object ::= "{" ws (string ws ":" ws value ("," ws string ws ":" ws value)*)? "}"
array  ::= "[" ws (value ("," ws value)*)? "]"
string ::= "\"" char* "\""
char   ::= [^"\\\x00-\x1F] | "\\" (["\\nt] | "u" [0-9a-f]{4})
number ::= "-"? [0-9]{1,9}
ws     ::= ([ \n] ws)?
"#;
