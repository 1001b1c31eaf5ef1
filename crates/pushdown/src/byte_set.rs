//! A set of byte values.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not, RangeInclusive};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ByteSet([u64; 4]);

impl ByteSet {
    pub const EMPTY: Self = Self([0; 4]);
    pub const ALL: Self = Self([u64::MAX; 4]);

    pub fn single(byte: u8) -> Self {
        let mut set = Self::EMPTY;
        set.insert(byte);
        set
    }

    pub fn range(bytes: RangeInclusive<u8>) -> Self {
        let below = |end: usize| {
            Self(std::array::from_fn(|word| {
                ((1u128 << end.saturating_sub(word * 64).min(64)) - 1) as u64
            }))
        };
        below(usize::from(*bytes.end()) + 1) & !below(usize::from(*bytes.start()))
    }

    pub fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte / 64)] |= 1 << (byte % 64);
    }

    #[inline]
    pub fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self == Self::EMPTY
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..4).flat_map(move |word| ones(word, self.0[word]).map(|byte| byte as u8))
    }

    pub fn only(self) -> Option<u8> {
        let mut bytes = self.iter();
        bytes.next().filter(|_| bytes.next().is_none())
    }
}

/// The positions of the ones in a word, which is word number `index` of a longer bit set.
#[inline]
pub(crate) fn ones(index: usize, mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = std::num::NonZeroU64::new(word)?.trailing_zeros();
        word &= word - 1;
        Some(index * 64 + bit as usize)
    })
}

impl BitAnd for ByteSet {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl BitOr for ByteSet {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitOrAssign for ByteSet {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl Not for ByteSet {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}
