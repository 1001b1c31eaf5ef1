//! One pass over a corpus, for its trees and its latent vectors together.

use chart::dense::DenseChart;
use treebank::Encoded;

use super::{Latent, Latents};
use crate::model::on_usable;
use crate::network::Posterior;
use crate::{Decoder, Parsed, Unusable, Vote};

/// What some models make of a corpus.
pub struct Survey<'a> {
    /// As [`Vote::parse`] gives them.
    pub parses: Vec<Result<Parsed, Unusable>>,
    /// If the first model is compound and reads any of the sentences.
    pub latents: Option<Latents<'a>>,
}

impl Vote {
    /// Parses tokenised sentences, and finds their latent vectors.
    pub fn survey(&self, sentences: &[Vec<&str>]) -> Survey<'_> {
        self.survey_encoded(sentences, self.members()[0].encode(sentences))
    }

    /// As [`Self::survey`], for what [`Self::parse_gold`] takes.
    pub fn survey_gold(&self, sentences: &[Vec<(&str, bool)>]) -> Survey<'_> {
        let (tokens, encoded) = self.encode_gold(sentences);
        self.survey_encoded(&tokens, encoded)
    }

    fn survey_encoded(&self, sentences: &[Vec<&str>], encoded: Vec<Encoded>) -> Survey<'_> {
        let model = &self.members()[0];
        let Some((network, logits)) = model.compound() else {
            return Survey {
                parses: self.parse_encoded(sentences, &encoded),
                latents: None,
            };
        };
        let (parses, posteriors): (_, Vec<Option<Posterior>>) = if self.decoder == Decoder::Viterbi
        {
            let found = on_usable(model, &encoded, |words| {
                let found = network.query_with_posteriors(logits, words, DenseChart::viterbi);
                found
                    .into_iter()
                    .map(|(parse, posterior)| Some((parse?, posterior)))
                    .collect()
            });
            let each = found.into_iter().zip(sentences.iter().zip(&encoded));
            each.map(|(found, (tokens, encoded))| {
                let (parse, posterior) = match found {
                    Ok((parse, posterior)) => (Ok(parse), Some(posterior)),
                    Err(problem) => (Err(problem), None),
                };
                (Parsed::over(tokens, &encoded.positions, parse), posterior)
            })
            .unzip()
        } else {
            let found = on_usable(model, &encoded, |words| {
                network.posteriors(words).into_iter().map(Some).collect()
            });
            (
                self.parse_encoded(sentences, &encoded),
                found.into_iter().map(Result::ok).collect(),
            )
        };
        let each = posteriors.into_iter().zip(encoded).enumerate();
        let latents = each.filter_map(|(index, (posterior, encoded))| {
            let posterior = posterior?;
            Some(Latent {
                index,
                text: sentences[index].join(" "),
                words: encoded.ids,
                divergence: posterior.divergence(),
                mean: posterior.mean,
            })
        });
        Survey {
            parses,
            latents: Latents::new(&model.vocabulary, latents.collect()),
        }
    }
}
