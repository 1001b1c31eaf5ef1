//! The text tokens in sorted order, under a trie that stops where few tokens are left, after
//! Heinz, Zobel and Williams (2002), "Burst tries".

use std::ops::Range;

use crate::utf8;

/// A branch with this many tokens or fewer has no children: its tokens are read one by one.
const LEAF_TOKENS: u32 = 4;

/// The tokens of ranks `low..high`, which agree up to and including their byte at `depth`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Branch {
    pub low: u32,
    pub high: u32,
    pub depth: u32,
    first_child: u32,
    children: u16,
    pub byte: u8,
}

impl std::hash::Hash for Branch {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(u64::from(self.low) << 32 | u64::from(self.depth));
    }
}

impl Branch {
    /// Each word of a bit set over ranks that the branch reaches into, with its bits there.
    #[inline]
    pub fn words(&self) -> impl Iterator<Item = (usize, u64)> + use<> {
        let (low, high) = (self.low as usize, self.high as usize);
        (low / 64..high.div_ceil(64)).map(move |word| {
            let from_low = u64::MAX << low.saturating_sub(word * 64);
            (
                word,
                from_low & u64::MAX >> (word * 64 + 64).saturating_sub(high),
            )
        })
    }
    pub fn leaf(ranks: Range<u32>, depth: u32, byte: u8) -> Self {
        Self {
            low: ranks.start,
            high: ranks.end,
            depth,
            first_child: 0,
            children: 0,
            byte,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Trie {
    /// The id of each rank.
    pub ids: Vec<u32>,
    bytes: Vec<u8>,
    bounds: Vec<u32>,
    branches: Vec<Branch>,
    roots: usize,
    /// No token reaches into more characters than this.
    pub longest: u32,
}

impl Trie {
    pub fn new(tokens: Vec<(&[u8], u32)>) -> Self {
        // The first bytes as a number settle nearly every comparison without following a pointer.
        let head = |bytes: &[u8]| {
            u64::from_be_bytes(std::array::from_fn(|at| *bytes.get(at).unwrap_or(&0)))
        };
        let mut tokens: Vec<_> = tokens
            .into_iter()
            .map(|(bytes, id)| (head(bytes), bytes, id))
            .collect();
        tokens.sort_unstable();
        let mut trie = Self {
            ids: Vec::with_capacity(tokens.len()),
            bytes: Vec::new(),
            bounds: vec![0],
            branches: Vec::new(),
            roots: 0,
            longest: 0,
        };
        for (_, bytes, id) in tokens {
            trie.ids.push(id);
            trie.bytes.extend_from_slice(bytes);
            trie.bounds.push(trie.bytes.len() as u32);
            trie.longest = trie
                .longest
                .max(utf8::first_bytes(bytes).count() as u32 + 1);
        }
        trie.split(0..trie.ids.len() as u32, 0);
        trie.roots = trie.branches.len();
        let mut index = 0;
        while let Some(&branch) = trie.branches.get(index) {
            if branch.high - branch.low > LEAF_TOKENS {
                let first = trie.branches.len();
                trie.split(branch.low..branch.high, branch.depth + 1);
                trie.branches[index].first_child = first as u32;
                trie.branches[index].children = (trie.branches.len() - first) as u16;
            }
            index += 1;
        }
        trie
    }

    /// Adds a branch for each byte that these tokens have at `depth`.
    fn split(&mut self, ranks: Range<u32>, depth: u32) {
        let first = self.branches.len();
        for rank in ranks {
            let Some(&byte) = self.token(rank).get(depth as usize) else {
                continue;
            };
            match self.branches[first..].last_mut() {
                Some(last) if last.byte == byte => last.high += 1,
                _ => self
                    .branches
                    .push(Branch::leaf(rank..rank + 1, depth, byte)),
            }
        }
    }

    #[inline]
    pub fn token(&self, rank: u32) -> &[u8] {
        &self.bytes[self.bounds[rank as usize] as usize..self.bounds[rank as usize + 1] as usize]
    }

    pub fn roots(&self) -> &[Branch] {
        &self.branches[..self.roots]
    }

    #[inline]
    pub fn children(&self, branch: &Branch) -> &[Branch] {
        &self.branches[branch.first_child as usize..][..usize::from(branch.children)]
    }

    pub fn longest_prefix(&self, mut text: &[u8]) -> Option<(u32, usize)> {
        loop {
            let (mut after, mut limit) = (0, self.ids.len() as u32);
            while after < limit {
                let middle = after.midpoint(limit);
                if self.token(middle) <= text {
                    after = middle + 1;
                } else {
                    limit = middle;
                }
            }
            let rank = after.checked_sub(1)?;
            let token = self.token(rank);
            if text.starts_with(token) {
                return Some((self.ids[rank as usize], token.len()));
            }
            // Any token that the text begins with also begins the nearest one before the text.
            text = &text[..token.iter().zip(text).take_while(|(a, b)| a == b).count()];
        }
    }
}
