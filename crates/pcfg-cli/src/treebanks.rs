//! The arguments of every command that reads trees.

use treebank::{Punctuation, ReadOptions};

use crate::Global;

#[derive(Debug, clap::Args)]
pub struct TreebankArgs {
    /// Leave out trees with unbalanced brackets, and count them
    #[arg(long)]
    pub skip_broken: bool,
    /// The tags that are punctuation: presets (standard, penn, none) and tags, with spaces between
    #[arg(
        long,
        value_name = "TAGS",
        default_value = "standard",
        allow_hyphen_values = true
    )]
    pub punctuation: Punctuation,
}

impl TreebankArgs {
    pub fn options(&self, global: &Global) -> ReadOptions {
        ReadOptions {
            encoding: global.encoding,
            skip_broken: self.skip_broken,
            punctuation: self.punctuation.clone(),
        }
    }
}
