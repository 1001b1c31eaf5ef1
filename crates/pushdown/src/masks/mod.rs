//! Token masks, put together from remembered parts.
//!
//! A *part* is what one state of one rule can do with some remainders of tokens, whatever is on
//! the stack: the tokens that it accepts, and the remainders left where its rule ends inside a
//! token. Those go on to the states that the stack returns to. A mask is the union of the parts
//! met on the way down, which ends when no remainder is left, so depth costs nothing. Dong et al.
//! (2024), "XGrammar", remember the top level; here every level is remembered.

mod cache;
mod dfa;
mod explorer;
mod loops;
mod token_set;
mod walk;

pub use cache::CacheStatistics;
pub(crate) use cache::{Cache, Descent, OnMiss};
