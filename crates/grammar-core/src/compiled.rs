//! A grammar's tables as bytes, which load without any text being parsed.
//!
//! The layout is [`MAGIC`], a version and a CRC-32 of the rest (both little-endian `u32`), then the
//! [`Grammar`] in bincode. A change to that type's fields needs a new version, and a reader for
//! this one.

use crate::{CharSet, Grammar, Symbol, Terminal};

/// The first bytes of every compiled grammar. No text starts like this.
pub const MAGIC: &[u8; 8] = b"\x89PCFG\r\n\0";

const VERSION: u32 = 1;
const MAX_BYTES: usize = 1 << 31;

/// Why bytes are not a compiled grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("this compiled grammar has format version {0}, and needs a newer pcfg")]
    Version(u32),
    #[error("this compiled grammar is cut short or damaged; convert it from its source again")]
    Damaged,
}

/// The grammar as bytes.
pub fn write(grammar: &Grammar) -> Vec<u8> {
    let body = bincode::serde::encode_to_vec(grammar, bincode::config::standard())
        .expect("a grammar is plain data");
    [
        MAGIC,
        &VERSION.to_le_bytes()[..],
        &crc32fast::hash(&body).to_le_bytes(),
        &body,
    ]
    .concat()
}

/// Reads what [`write`](fn@write) wrote, in this or any earlier release.
pub fn read(bytes: &[u8]) -> Result<Grammar, Error> {
    let number = |bytes| {
        <[u8]>::split_first_chunk(bytes).map(|(head, rest)| (u32::from_le_bytes(*head), rest))
    };
    let (version, rest) = bytes
        .strip_prefix(MAGIC)
        .and_then(number)
        .ok_or(Error::Damaged)?;
    if version != VERSION {
        return Err(Error::Version(version));
    }
    let (_, body) = number(rest)
        .filter(|(sum, body)| *sum == crc32fast::hash(body))
        .ok_or(Error::Damaged)?;
    match bincode::serde::decode_from_slice(
        body,
        bincode::config::standard().with_limit::<MAX_BYTES>(),
    ) {
        Ok((grammar, used)) if used == body.len() && is_sound(&grammar) => Ok(grammar),
        _ => Err(Error::Damaged),
    }
}

/// Whether every index is in range and every weight usable, as a builder would have ensured.
fn is_sound(grammar: &Grammar) -> bool {
    let cuts = |offsets: &[u32], pieces: usize, total: usize| {
        offsets.len() == pieces + 1
            && offsets[0] == 0
            && offsets.is_sorted()
            && offsets[pieces] as usize == total
    };
    let (nonterminals, rules) = (grammar.names.len(), grammar.parents.len());
    let mut weights = grammar
        .weights
        .iter()
        .chain(grammar.starts.iter().map(|start| &start.1));
    cuts(&grammar.first_rule, nonterminals, rules)
        && cuts(&grammar.first_child, rules, grammar.children.len())
        && grammar.weights.len() == rules
        && rules > 0
        && !grammar.starts.is_empty()
        && grammar
            .starts
            .iter()
            .all(|start| start.0.index() < nonterminals)
        && weights.all(|weight| weight.is_finite() && *weight >= 0.0)
        && grammar
            .nonterminals()
            .all(|id| grammar.rules_of(id).all(|rule| rule.parent == id))
        && grammar.children.iter().all(|child| match child {
            Symbol::Nonterminal(id) => id.index() < nonterminals,
            Symbol::Terminal(id) => id.index() < grammar.terminals.len(),
        })
        && grammar.terminals.iter().all(|terminal| match terminal {
            Terminal::Chars(set) => *set == CharSet::new(set.ranges().iter().copied()),
            _ => true,
        })
}
