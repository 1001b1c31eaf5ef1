//! Follows one generated text, token by token.

use rayon::prelude::*;

use crate::byte_set::ones;
use crate::masks::{Descent, OnMiss};
use crate::stacks::{DEAD, Input, Item};
use crate::{Constraint, Recogniser, Token};

/// A batch of remembered masks with fewer words than this is done before a thread could wake.
const PARALLEL_WORDS: usize = 1 << 19;

/// Why a matcher refused. It is unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MatchError {
    #[error("the grammar does not allow token {0} here")]
    NotAllowed(u32),
    #[error("the mask has {given} words, and the vocabulary needs {needed}")]
    MaskTooShort { given: usize, needed: usize },
    #[error("cannot roll back {asked} tokens: {taken} have been taken")]
    RollbackTooFar { asked: usize, taken: usize },
}

/// One text under a [`Constraint`].
#[derive(Clone, Debug)]
pub struct Matcher {
    constraint: Constraint,
    recogniser: Recogniser,
    /// The configuration before each token taken.
    history: Vec<u32>,
    /// How many tokens came before the end token that ended the text.
    ended_at: Option<usize>,
    descent: Descent,
}

impl Matcher {
    pub(crate) fn new(constraint: Constraint) -> Self {
        Self {
            recogniser: constraint.recogniser(),
            constraint,
            history: Vec::new(),
            ended_at: None,
            descent: Descent::default(),
        }
    }

    /// The constraint that it follows.
    pub fn constraint(&self) -> &Constraint {
        &self.constraint
    }

    /// Sets bit `t % 32` of word `t / 32` for each allowed token `t`, and clears every other bit.
    pub fn fill_mask(&mut self, mask: &mut [u32]) -> Result<(), MatchError> {
        self.check_length(mask)?;
        self.fill(mask, OnMiss::Compute);
        Ok(())
    }

    /// The ids of the allowed tokens, in order.
    pub fn allowed_tokens(&mut self) -> Vec<u32> {
        let mut mask = vec![0; self.constraint.vocabulary.mask_words()];
        self.fill(&mut mask, OnMiss::Compute);
        let words = mask.into_iter().zip(0..);
        words
            .flat_map(|(word, at)| ones(0, word.into()).map(move |bit| 32 * at + bit as u32))
            .collect()
    }

    /// Takes a token if it is allowed. Once an end token ends a complete text, only end tokens are.
    pub fn advance(&mut self, id: u32) -> Result<(), MatchError> {
        let vocabulary = &self.constraint.vocabulary;
        let token = vocabulary.token(id).ok_or(MatchError::NotAllowed(id))?;
        let recogniser = &mut self.recogniser;
        let before = recogniser.configuration;
        let (is_text, mut after) = match token {
            Token::Text(bytes) if !bytes.is_empty() => {
                let read = |from, &byte| recogniser.after_byte(from, byte);
                (true, bytes.iter().fold(before, read))
            }
            _ => (false, DEAD),
        };
        let is_end = !is_text && vocabulary.ends().contains(&id);
        let mut stops = is_end && recogniser.is_complete();
        if !stops && recogniser.automaton.names_tokens {
            let (automaton, stacks) = (&*recogniser.automaton, &mut recogniser.stacks);
            let (named, _) = stacks.step(automaton, before, Input::Token { id, is_text });
            after = stacks.union(after, named);
            stops = is_end && stacks.can_end(automaton, after);
        }
        if stops {
            after = recogniser.stacks.single(Item::RETURNED);
            self.ended_at.get_or_insert(self.history.len());
        }
        if after == DEAD {
            return Err(MatchError::NotAllowed(id));
        }
        recogniser.configuration = after;
        self.history.push(before);
        Ok(())
    }

    /// Whether the text so far is in the language.
    pub fn is_complete(&mut self) -> bool {
        self.recogniser.is_complete()
    }

    /// Whether an end token has ended a complete text.
    pub fn has_ended(&self) -> bool {
        self.ended_at.is_some()
    }

    /// How many tokens it has taken.
    pub fn taken(&self) -> usize {
        self.history.len()
    }

    /// Undoes the last `tokens` tokens.
    pub fn rollback(&mut self, tokens: usize) -> Result<(), MatchError> {
        let (asked, taken) = (tokens, self.taken());
        let kept = taken
            .checked_sub(asked)
            .ok_or(MatchError::RollbackTooFar { asked, taken })?;
        if let Some(configuration) = self.history.drain(kept..).next() {
            self.recogniser.configuration = configuration;
        }
        self.ended_at = self.ended_at.filter(|&at| at < kept);
        Ok(())
    }

    /// An independent copy, which can roll back as far as this one.
    pub fn fork(&self) -> Self {
        self.clone()
    }

    /// The bytes that every way of going on begins with.
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        self.recogniser.forced_bytes()
    }

    /// How many items its steps and masks have looked at: a measure of cost that needs no clock.
    pub fn work(&self) -> u64 {
        self.recogniser.work() + self.descent.work
    }

    fn check_length(&self, mask: &[u32]) -> Result<(), MatchError> {
        let (given, needed) = (mask.len(), self.constraint.vocabulary.mask_words());
        if given < needed {
            return Err(MatchError::MaskTooShort { given, needed });
        }
        Ok(())
    }

    fn fill(&mut self, mask: &mut [u32], on_miss: OnMiss) -> bool {
        let Constraint {
            cache, vocabulary, ..
        } = &self.constraint;
        cache.fill(
            vocabulary,
            &self.recogniser,
            &mut self.descent,
            on_miss,
            mask,
        )
    }
}

/// Fills each matcher's mask, on several threads where that is faster.
pub fn fill_masks<'a>(
    batch: impl IntoIterator<Item = (&'a mut Matcher, &'a mut [u32])>,
) -> Result<(), MatchError> {
    let mut batch: Vec<_> = batch.into_iter().collect();
    batch
        .iter()
        .try_for_each(|(matcher, mask)| matcher.check_length(mask))?;
    if batch.iter().map(|row| row.1.len()).sum::<usize>() < PARALLEL_WORDS {
        batch.retain_mut(|(matcher, mask)| !matcher.fill(mask, OnMiss::GiveUp));
    }
    batch.into_par_iter().for_each(|(matcher, mask)| {
        matcher.fill(mask, OnMiss::Compute);
    });
    Ok(())
}
