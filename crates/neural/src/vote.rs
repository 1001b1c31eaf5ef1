//! One model or several, parsing together by the mean of their span marginals.

use std::ops::Range;
use std::path::{Path, PathBuf};

use chart::SpanTable;
use chart::dense::Marginals;
use rayon::prelude::*;
use treebank::Encoded;

use crate::focus::Edges;
use crate::folder::Voters;
use crate::model::on_usable;
use crate::{Backend, Branching, Decoder, Error, Model, Parsed, Unusable};

/// Models that parse together. The first gives the labels and the sentence's probability.
pub struct Vote {
    members: Vec<Model>,
    /// What a recipe adds to a span's mean marginal for each edge, before it chooses a tree.
    edge_weight: f32,
    /// What it takes away if a pause stands inside the span.
    pause_penalty: f32,
    pub(crate) decoder: Decoder,
}

/// A tree, and how sure the models are of every span.
#[derive(Clone, Debug)]
pub struct Charted {
    pub parsed: Parsed,
    /// For each span of two words or more, its tokens and its probability of being a constituent.
    pub spans: Vec<(Range<usize>, f32)>,
}

impl Vote {
    /// Loads the models in some folders. A recipe's folder brings all the members of its vote.
    ///
    /// # Panics
    /// With no folder.
    pub fn load(paths: &[impl AsRef<Path>], backend: Backend) -> Result<Self, Error> {
        let voters = paths.iter().map(|path| Voters::of(path.as_ref()));
        let voters: Vec<_> = voters.collect::<Result<_, _>>()?;
        let paths: Vec<_> = voters.iter().flat_map(|voters| &voters.members).collect();
        let members = paths.par_iter().map(|path| Model::load(path, backend));
        let members: Vec<_> = members.collect::<Result<_, _>>()?;
        let drops = |model: &Model| model.config().text.normalisation.drops_punctuation();
        if let Some(odd) = members
            .iter()
            .position(|member| drops(member) != drops(&members[0]))
        {
            return Err(Error::MixedText(paths[odd].clone()));
        }
        let mean = |weight: fn(&Voters) -> f32| {
            let weights = voters
                .iter()
                .map(|voters| weight(voters) * voters.members.len() as f32);
            weights.sum::<f32>() / members.len() as f32
        };
        let mut vote = Self {
            decoder: members[0].default_decoder(),
            edge_weight: mean(|voters| voters.edge_weight),
            pause_penalty: mean(|voters| voters.pause_penalty),
            members,
        };
        if !vote.is_one_grammar() {
            vote.decoder = Decoder::MinimumRisk;
        }
        Ok(vote)
    }

    /// The folders of the models that a folder stands for: itself, or a recipe's members.
    pub fn folders(path: &Path) -> Result<Vec<PathBuf>, Error> {
        Ok(Voters::of(path)?.members)
    }

    fn is_one_grammar(&self) -> bool {
        self.members.len() == 1 && self.edge_weight == 0.0 && self.pause_penalty == 0.0
    }

    /// The branching prior that any member was trained with.
    pub fn branching(&self) -> Branching {
        let mut trained = self
            .members
            .iter()
            .map(|member| member.config().focus.branching);
        trained
            .find(|&prior| prior != Branching::None)
            .unwrap_or_default()
    }

    /// Chooses trees by `decoder`, or by the default if there is none.
    pub fn decoding(self, decoder: Option<Decoder>) -> Result<Self, Error> {
        let decoder = decoder.unwrap_or(self.decoder);
        if decoder == Decoder::Viterbi && !self.is_one_grammar() {
            return Err(Error::VoteByViterbi);
        }
        if !self.members[0].can_decode(decoder) {
            return Err(Error::RankByViterbi);
        }
        Ok(Self { decoder, ..self })
    }

    /// The models, at least one.
    pub fn members(&self) -> &[Model] {
        &self.members
    }

    /// Parses tokenised sentences. Tokens that the models ignore are put back into the trees.
    pub fn parse(&self, sentences: &[Vec<&str>]) -> Vec<Result<Parsed, Unusable>> {
        self.parse_encoded(sentences, &self.members[0].encode(sentences))
    }

    /// As [`Self::parse`], for the tokens of gold trees, whose tags have said which are words.
    pub fn parse_gold(&self, sentences: &[Vec<(&str, bool)>]) -> Vec<Result<Parsed, Unusable>> {
        let (tokens, encoded) = self.encode_gold(sentences);
        self.parse_encoded(&tokens, &encoded)
    }

    pub(crate) fn encode_gold<'a>(
        &self,
        sentences: &[Vec<(&'a str, bool)>],
    ) -> (Vec<Vec<&'a str>>, Vec<Encoded>) {
        let first = &self.members[0];
        let each = sentences.par_iter().map(|sentence| {
            let tokens: Vec<&str> = sentence.iter().map(|(token, _)| *token).collect();
            let kept =
                (0..tokens.len()).filter(|&at| sentence[at].1 || first.sees_mark(tokens[at]));
            let encoded = first.encode_at(&tokens, kept.collect());
            (tokens, encoded)
        });
        each.unzip()
    }

    /// As [`Self::parse`], with the span marginals.
    pub fn marginals(&self, sentences: &[Vec<&str>]) -> Vec<Result<Charted, Unusable>> {
        let encoded = self.members[0].encode(sentences);
        let means = self.mean_marginals(sentences, &encoded);
        let parses = match self.decoder {
            Decoder::Viterbi => self.parse_encoded(sentences, &encoded),
            Decoder::MinimumRisk => self.safest_trees(sentences, &encoded, &means),
        };
        let each = parses.into_par_iter().zip(means).zip(&encoded);
        each.map(|((parsed, mean), Encoded { positions, .. })| {
            let spans = mean.iter().flat_map(|mean| mean.spans.phrases());
            let in_tokens = |span: Range<usize>| positions[span.start]..positions[span.end - 1] + 1;
            Ok(Charted {
                parsed: parsed?,
                spans: spans
                    .map(|(span, &chance)| (in_tokens(span), chance))
                    .collect(),
            })
        })
        .collect()
    }

    pub(crate) fn parse_encoded(
        &self,
        sentences: &[Vec<&str>],
        encoded: &[Encoded],
    ) -> Vec<Result<Parsed, Unusable>> {
        match self.decoder {
            Decoder::Viterbi => self.members[0].parse_encoded(sentences, encoded, self.decoder),
            Decoder::MinimumRisk => {
                self.safest_trees(sentences, encoded, &self.mean_marginals(sentences, encoded))
            }
        }
    }

    fn safest_trees(
        &self,
        sentences: &[Vec<&str>],
        encoded: &[Encoded],
        means: &[Result<Marginals, Unusable>],
    ) -> Vec<Result<Parsed, Unusable>> {
        let each = sentences.par_iter().zip(encoded).zip(means);
        each.map(|((tokens, Encoded { positions, .. }), mean)| {
            let parse = mean.as_ref().map_err(|problem| *problem).map(|mean| {
                let pauses = Vec::from_iter(treebank::pauses(tokens, positions));
                let edges = Edges::both(self.edge_weight).table(positions.len(), &pauses);
                let gain = |span: Range<usize>| {
                    let next = pauses.partition_point(|&word| word as usize <= span.start);
                    let holds_pause = pauses
                        .get(next)
                        .is_some_and(|&word| (word as usize) < span.end);
                    mean.spans[span.clone()] + edges[span]
                        - self.pause_penalty * f32::from(holds_pause)
                };
                mean.labelled(SpanTable::from_fn(positions.len(), gain).best_tree())
            });
            Parsed::over(tokens, positions, parse)
        })
        .collect()
    }

    /// `encoded` is in the first member's vocabulary.
    fn mean_marginals(
        &self,
        sentences: &[Vec<&str>],
        encoded: &[Encoded],
    ) -> Vec<Result<Marginals, Unusable>> {
        let mut means = on_usable(&self.members[0], encoded, |words| {
            self.members[0].marginals(words)
        });
        for (count, member) in (2u16..).zip(&self.members[1..]) {
            let each = sentences.par_iter().zip(encoded);
            let encoded: Vec<_> = each
                .map(|(tokens, first)| member.encode_at(tokens, first.positions.clone()))
                .collect();
            let found = on_usable(member, &encoded, |words| member.unlabelled_marginals(words));
            means.par_iter_mut().zip(found).for_each(|pair| match pair {
                (Ok(mean), Ok(found)) => add_to_mean(&mut mean.spans, &found.spans, count),
                (mean, Err(problem)) => *mean = Err(problem),
                (Err(_), _) => {}
            });
        }
        means
    }
}

/// Makes the mean of `count - 1` tables the mean of `count`.
fn add_to_mean(mean: &mut SpanTable<f32>, table: &SpanTable<f32>, count: u16) {
    for (span, value) in table.phrases() {
        let mean = &mut mean[span];
        *mean += (value - *mean) / f32::from(count);
    }
}
