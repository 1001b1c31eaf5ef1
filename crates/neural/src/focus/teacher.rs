//! A trained model's span marginals over a student's training sentences.

use std::fs;
use std::ops::Range;
use std::path::Path;

use chart::SpanTable;
use sha2::{Digest, Sha256};

use crate::{Backend, Data, Error, Model, folder};

/// Bounds the memory that marginals take before they are rounded.
const SENTENCES_AT_ONCE: usize = 4096;

pub(crate) struct Teacher {
    /// Of its weights. The marginals themselves depend on the processor's rounding.
    pub sha256: [u8; 32],
    /// By sentence, in 255ths: a quarter of the memory, and far finer than a bonus needs.
    tables: Vec<Option<SpanTable<u8>>>,
}

impl Teacher {
    /// Parses the training sentences that are `wanted`.
    pub fn new(path: &Path, data: &Data, wanted: &[bool], backend: Backend) -> Result<Self, Error> {
        let model = Model::load(path, backend)?;
        let normalisation = model.config().text.normalisation;
        if normalisation.drops_punctuation() != data.normalisation.drops_punctuation() {
            return Err(Error::MixedText(path.into()));
        }
        let weights = folder::weights_of(path)?;
        let sha256 =
            Sha256::digest(fs::read(&weights).map_err(Error::io("read", &weights))?).into();

        let known = &model.vocabulary;
        // These are forms already, and normalising `Ns` again would give `ns`.
        let id = |form| {
            known
                .id(form)
                .unwrap_or_else(|| normalisation.id(known, form))
        };
        let ids: Vec<u32> = data.vocabulary.words().map(id).collect();
        let max_length = model.config().model.longest_sentence();
        let length = |&sentence: &usize| data.training[sentence].len();
        let mut order: Vec<usize> = (0..data.training.len())
            .filter(|at| wanted[*at] && length(at) <= max_length)
            .collect();
        order.sort_by_key(length);
        let mut tables = vec![None; data.training.len()];
        for some in order.chunks(SENTENCES_AT_ONCE) {
            let translate = |&at: &usize| {
                data.training[at]
                    .iter()
                    .map(|&id| ids[id as usize])
                    .collect()
            };
            let sentences: Vec<Vec<u32>> = some.iter().map(translate).collect();
            let found =
                model.unlabelled_marginals(&Vec::from_iter(sentences.iter().map(Vec::as_slice)));
            for (&at, marginals) in some.iter().zip(found) {
                tables[at] = marginals.map(|found| {
                    SpanTable::from_fn(length(&at), |span| (found.spans[span] * 255.0 + 0.5) as u8)
                });
            }
        }
        Ok(Self { sha256, tables })
    }

    pub fn marginal(&self, sentence: usize, span: Range<usize>) -> f32 {
        let table = self.tables[sentence].as_ref();
        table.map_or(0.0, |table| f32::from(table[span]) / 255.0)
    }
}
