//! Bit sets over ranks that answer "which tokens hold one of these characters?" without reading
//! a token. Characters are told apart by their first byte, and a token's own first character is
//! left out, so that one answer serves `word`, ` word` and `(word`.

use super::Trie;
use crate::byte_set::ByteSet;
use crate::utf8;

/// [`Columns::at_most`] is exact up to this many characters.
pub(crate) const LONGEST_COUNTED: usize = 32;

#[derive(Debug)]
pub(crate) struct Columns {
    /// For each first byte, the words of its bit set that are not zero, with their positions.
    by_byte: Vec<Vec<(u32, u64)>>,
    /// Unions that most grammars need whole, made in advance.
    by_group: Vec<(ByteSet, Box<[u64]>)>,
    /// The tokens that no text begins with, about which the columns say nothing.
    irregular: Box<[u64]>,
    at_most: Vec<Box<[u64]>>,
    characters: Vec<u32>,
}

impl Columns {
    pub fn new(trie: &Trie) -> Self {
        let none: Box<[u64]> = vec![0; trie.ids.len().div_ceil(64)].into();
        let mut columns = Self {
            by_byte: vec![Vec::new(); 256],
            by_group: Vec::new(),
            irregular: none.clone(),
            at_most: vec![none; LONGEST_COUNTED + 1],
            characters: vec![0; trie.ids.len()],
        };
        for rank in 0..trie.ids.len() as u32 {
            let (token, word, bit) = (trie.token(rank), rank / 64, 1 << (rank % 64));
            if !utf8::begins_text(token) {
                columns.irregular[word as usize] |= bit;
                continue;
            }
            let mut characters = 1;
            for byte in utf8::first_bytes(&token[1..]) {
                characters += 1;
                let column = &mut columns.by_byte[usize::from(byte)];
                match column.last_mut() {
                    Some(last) if last.0 == word => last.1 |= bit,
                    _ => column.push((word, bit)),
                }
            }
            columns.characters[rank as usize] = characters as u32;
            if let Some(short) = columns.at_most.get_mut(characters) {
                short[word as usize] |= bit;
            }
        }
        for length in 1..=LONGEST_COUNTED {
            let (shorter, rest) = columns.at_most.split_at_mut(length);
            rest[0]
                .iter_mut()
                .zip(&shorter[length - 1])
                .for_each(|(a, b)| *a |= b);
        }
        let groups = [b'a'..=b'z', b'A'..=b'Z', 0xC2..=0xF4].map(ByteSet::range);
        columns.by_group = groups.map(|group| (group, columns.holding(group))).into();
        columns
    }

    /// The tokens in which a character after the first begins with one of `bytes`, and the
    /// irregular tokens.
    pub fn holding(&self, mut bytes: ByteSet) -> Box<[u64]> {
        let mut tokens = self.irregular.clone();
        for (group, column) in &self.by_group {
            if bytes & *group == *group {
                tokens.iter_mut().zip(column).for_each(|(a, b)| *a |= b);
                bytes = bytes & !*group;
            }
        }
        for byte in bytes.iter() {
            for &(word, bits) in &self.by_byte[usize::from(byte)] {
                tokens[word as usize] |= bits;
            }
        }
        tokens
    }

    /// A rough measure of how common these characters are in tokens.
    pub fn weight(&self, bytes: ByteSet) -> usize {
        bytes
            .iter()
            .map(|byte| self.by_byte[usize::from(byte)].len())
            .sum()
    }

    /// How many characters a regular token reaches into.
    pub fn characters(&self, rank: u32) -> u32 {
        self.characters[rank as usize]
    }

    /// The regular tokens of at most this many characters, or of [`LONGEST_COUNTED`] if fewer.
    pub fn at_most(&self, characters: usize) -> &[u64] {
        &self.at_most[characters.min(LONGEST_COUNTED)]
    }
}
