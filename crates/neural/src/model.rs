//! A trained model: it takes the user's tokens, and applies its own normalisation.

use std::num::NonZeroUsize;
use std::path::Path;

use chart::dense::{Marginals, Parse};
use grammar_core::Tree;
use rayon::prelude::*;
use treebank::{Encoded, Vocabulary};

use crate::family::{Family, Fixed};
use crate::folder::{self, CHECKPOINT, Manifest, Voters};
use crate::network::Source;
use crate::tensor_file::TensorFile;
use crate::{Backend, Config, Error, Estimate, Kind, MAX_WORDS};

/// Which tree to choose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoder {
    /// The likeliest labelled tree.
    Viterbi,
    /// The tree with the greatest sum of span marginals.
    MinimumRisk,
}

/// A tree over all of a sentence's tokens.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub tree: Tree,
    /// Of the tree, for Viterbi; of the sentence, for minimum risk. A compound model's is at the
    /// posterior mean. The trivial tree of a sentence with fewer than two words has none.
    pub log_probability: Option<f64>,
}

/// Why a sentence has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unusable {
    #[error("the line is empty")]
    Empty,
    #[error("the model gives no probability to a sentence of fewer than two words")]
    TooShort,
    #[error("{0} words, and the limit is {MAX_WORDS}; put one sentence on each line")]
    TooLong(usize),
    #[error("the model gives this sentence no probability")]
    Impossible,
    #[error("{}", Error::RankByViterbi)]
    NoViterbi,
    #[error("{words} words, and a model of this size reads {limit}; put one sentence on each line")]
    TooLongForModel { words: usize, limit: usize },
}

/// A trained grammar with its vocabulary.
pub struct Model {
    config: Config,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) network: Fixed,
}

impl Model {
    /// Loads the best weights in a folder, or the latest if none have been validated yet. Of a
    /// recipe's folder, it loads the first member of the vote.
    pub fn load(path: &Path, backend: Backend) -> Result<Self, Error> {
        let path = &Voters::of(path)?.members[0];
        let config = Manifest::read(path)?.config;
        let vocabulary = folder::read_vocabulary(path)?;
        config
            .check_with(vocabulary.len())
            .map_err(|error| Error::damaged(path, error))?;
        let weights = folder::weights_of(path)?;
        if weights.ends_with(CHECKPOINT) {
            tracing::warn!(
                "{} has not finished an epoch; using its latest checkpoint",
                path.display()
            );
        }
        let file = TensorFile::read(&weights)?;
        let network = Family::new(
            backend,
            &config.model,
            vocabulary.len(),
            Source::File(&file),
        )?;
        Ok(Self {
            config,
            vocabulary,
            network: network.into_fixed(),
        })
    }

    /// The settings that it was trained with.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The decoder to use unless the user names one.
    pub fn default_decoder(&self) -> Decoder {
        if self.config.model.kind.is_factored() {
            Decoder::MinimumRisk
        } else {
            Decoder::Viterbi
        }
    }

    /// Whether the model reads this punctuation mark, where most ignore it.
    pub fn sees_mark(&self, mark: &str) -> bool {
        self.config
            .text
            .normalisation
            .sees_mark(&self.vocabulary, mark)
    }

    /// Parses tokenised sentences. Tokens that the model ignores are put back into the trees.
    pub fn parse(
        &self,
        sentences: &[Vec<&str>],
        decoder: Decoder,
    ) -> Vec<Result<Parsed, Unusable>> {
        self.parse_encoded(sentences, &self.encode(sentences), decoder)
    }

    /// As [`Self::parse`], for the words of gold trees: their tags have already said which tokens
    /// are punctuation, so none is dropped.
    pub fn parse_words(
        &self,
        sentences: &[Vec<&str>],
        decoder: Decoder,
    ) -> Vec<Result<Parsed, Unusable>> {
        let normalisation = self.config.text.normalisation;
        let encode = |words: &Vec<&str>| normalisation.encode_all(&self.vocabulary, words);
        self.parse_encoded(
            sentences,
            &sentences.par_iter().map(encode).collect::<Vec<_>>(),
            decoder,
        )
    }

    /// Each sentence's probability. A compound model draws `samples` latent vectors for each, which
    /// depend on `seed` and that sentence alone.
    pub fn score(
        &self,
        sentences: &[Vec<&str>],
        samples: NonZeroUsize,
        seed: u64,
    ) -> Vec<Result<Estimate, Unusable>> {
        on_usable(self, &self.encode(sentences), |sentences| {
            let estimates = self.network.estimate(sentences, samples.get(), seed);
            let possible =
                |estimate: Estimate| estimate.log_probability.is_finite().then_some(estimate);
            estimates.into_iter().map(possible).collect()
        })
    }

    pub(crate) fn encode(&self, sentences: &[Vec<&str>]) -> Vec<Encoded> {
        let encode = |tokens: &Vec<&str>| {
            self.config
                .text
                .normalisation
                .encode(&self.vocabulary, tokens)
        };
        sentences.par_iter().map(encode).collect()
    }

    /// The tokens at `positions`, in this model's vocabulary.
    pub(crate) fn encode_at(&self, tokens: &[&str], positions: Vec<usize>) -> Encoded {
        let normalisation = self.config.text.normalisation;
        normalisation.encode_at(&self.vocabulary, tokens, positions)
    }

    pub(crate) fn can_decode(&self, decoder: Decoder) -> bool {
        decoder != Decoder::Viterbi || self.config.model.kind != Kind::Rank
    }

    pub(crate) fn parse_encoded(
        &self,
        sentences: &[Vec<&str>],
        encoded: &[Encoded],
        decoder: Decoder,
    ) -> Vec<Result<Parsed, Unusable>> {
        if !self.can_decode(decoder) {
            return vec![Err(Unusable::NoViterbi); sentences.len()];
        }
        let parses = on_usable(self, encoded, |sentences| match decoder {
            Decoder::Viterbi => self.network.viterbi(sentences),
            Decoder::MinimumRisk => {
                let marginals = self.marginals(sentences).into_par_iter();
                marginals.map(|spans| Some(spans?.minimum_risk())).collect()
            }
        });
        let each = parses
            .into_par_iter()
            .zip(sentences.par_iter().zip(encoded));
        each.map(|(parse, (tokens, encoded))| Parsed::over(tokens, &encoded.positions, parse))
            .collect()
    }

    /// For sentences of two to [`MAX_WORDS`] words.
    pub(crate) fn marginals(&self, sentences: &[&[u32]]) -> Vec<Option<Marginals>> {
        self.network.marginals(sentences, true)
    }

    /// As [`Self::marginals`], but faster, and the labels mean nothing.
    pub(crate) fn unlabelled_marginals(&self, sentences: &[&[u32]]) -> Vec<Option<Marginals>> {
        self.network.marginals(sentences, false)
    }
}

impl Parsed {
    /// The tree over all `tokens`, from the parse of the words at `positions`.
    pub(crate) fn over(
        tokens: &[&str],
        positions: &[usize],
        parse: Result<Parse, Unusable>,
    ) -> Result<Self, Unusable> {
        match parse {
            Ok(parse) => {
                let phrases = parse.phrases.into_iter();
                let phrases = phrases.map(|(span, symbol)| (span, format!("N{symbol}")));
                let tags = parse.tags.into_iter().map(|tag| format!("T{tag}"));
                Ok(Self {
                    tree: treebank::restore(tokens, positions, phrases, tags),
                    log_probability: Some(parse.log_probability),
                })
            }
            Err(Unusable::TooShort) if tokens.is_empty() => Err(Unusable::Empty),
            Err(Unusable::TooShort) => {
                let tags = positions.iter().map(|_| "T".to_owned());
                Ok(Self {
                    tree: treebank::restore(tokens, positions, Vec::<(_, String)>::new(), tags),
                    log_probability: None,
                })
            }
            Err(problem) => Err(problem),
        }
    }
}

/// Hands `answer` the sentences that a chart can take, and lines its results up with all of them.
pub(crate) fn on_usable<R>(
    model: &Model,
    encoded: &[Encoded],
    answer: impl FnOnce(&[&[u32]]) -> Vec<Option<R>>,
) -> Vec<Result<R, Unusable>> {
    let limit = model.config.model.longest_sentence();
    let check = |sentence: &Encoded| match sentence.ids.len() {
        0 | 1 => Err(Unusable::TooShort),
        words if words > MAX_WORDS => Err(Unusable::TooLong(words)),
        words if words > limit => Err(Unusable::TooLongForModel { words, limit }),
        _ => Ok(()),
    };
    let usable = encoded.iter().filter(|sentence| check(sentence).is_ok());
    let mut answers =
        answer(&usable.map(|sentence| &sentence.ids[..]).collect::<Vec<_>>()).into_iter();
    let result = |sentence| {
        check(sentence).and_then(|()| answers.next().flatten().ok_or(Unusable::Impossible))
    };
    encoded.iter().map(result).collect()
}
