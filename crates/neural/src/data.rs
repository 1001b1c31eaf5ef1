//! A run's sentences: the split, the vocabulary, and each epoch's batches.

use rand::seq::SliceRandom;
use sha2::{Digest, Sha256};
use treebank::{Corpus, Normalisation, Sentences, Vocabulary};

use crate::config::{Config, Recipe, TextSettings};
use crate::focus::Hints;
use crate::{Error, MAX_WORDS, random};

/// With no validation text, one sentence in this many is held out, up to `MAX_HELD_OUT`.
const HELD_OUT_EVERY: usize = 20;
const MAX_HELD_OUT: usize = 2000;

/// Training and validation sentences in one vocabulary. All have from two to [`MAX_WORDS`] words.
#[derive(Clone)]
pub struct Data {
    pub(crate) normalisation: Normalisation,
    pub(crate) vocabulary: Vocabulary,
    pub(crate) training: Sentences,
    pub(crate) validation: Sentences,
    /// By training sentence: the words that a pause stood before.
    pub(crate) pauses: Sentences,
    /// The training sentences with no word made unknown, and their vocabulary.
    pub(crate) in_full: (Sentences, Vocabulary),
    pub(crate) hints: Hints,
    left_out: usize,
}

fn is_usable(sentence: &&[u32]) -> bool {
    (2..=MAX_WORDS).contains(&sentence.len())
}

/// Fails if the first epoch of `recipe` would read none of the sentences.
pub(crate) fn check_lengths<'a>(
    mut sentences: impl Iterator<Item = &'a [u32]>,
    recipe: &Recipe,
) -> Result<(), Error> {
    let limit = recipe.max_length;
    if sentences.all(|sentence| sentence.len() > limit) {
        return Err(Error::NoTrainingSentence { limit });
    }
    Ok(())
}

impl Data {
    /// Without `validation`, sentences are held out at even steps, the same for every seed.
    pub fn new(corpus: Corpus, validation: Option<Corpus>, config: &Config) -> Result<Self, Error> {
        config.check()?;
        let forms = corpus.vocabulary(usize::MAX);
        let all_pauses = corpus.pauses().clone();
        let all = corpus.encode(&forms);
        let usable = all.iter().zip(all_pauses.iter());
        let usable: Vec<_> = usable.filter(|(words, _)| is_usable(words)).collect();
        let every = usable
            .len()
            .div_ceil(MAX_HELD_OUT)
            .max(HELD_OUT_EVERY.min(usable.len()))
            .max(2);
        let (mut training, mut held_out) = (Vec::new(), Vec::new());
        let mut pauses = Sentences::default();
        for (number, &(sentence, its_pauses)) in (1..).zip(&usable) {
            if validation.is_none() && number % every == 0 {
                held_out.push(sentence);
            } else {
                training.push(sentence);
                pauses.push(its_pauses.iter().copied());
            }
        }
        check_lengths(training.iter().copied(), &config.training)?;

        let vocabulary = choose_vocabulary(&forms, &training, &config.text);
        let unknown = |form| config.text.normalisation.id(&vocabulary, form);
        let ids: Vec<u32> = forms
            .words()
            .map(|form| vocabulary.id(form).unwrap_or_else(|| unknown(form)))
            .collect();
        let renumber = |sentences: &[&[u32]]| {
            let mut renumbered = Sentences::default();
            for sentence in sentences {
                renumbered.push(sentence.iter().map(|&form| ids[form as usize]));
            }
            renumbered
        };
        let validation: Sentences = match validation {
            Some(corpus) => corpus
                .encode(&vocabulary)
                .iter()
                .filter(is_usable)
                .collect(),
            None => renumber(&held_out),
        };
        if validation.is_empty() {
            return Err(Error::NoValidationSentence);
        }
        Ok(Self {
            normalisation: config.text.normalisation,
            vocabulary,
            training: renumber(&training),
            validation,
            pauses,
            in_full: (training.iter().copied().collect(), forms),
            hints: Hints::default(),
            left_out: all.len() - usable.len(),
        })
    }

    /// The numbers of training and validation sentences.
    pub fn sizes(&self) -> (usize, usize) {
        (self.training.len(), self.validation.len())
    }

    /// The words that the model will know.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// How many of the corpus's sentences no epoch of `recipe` reads: too short or too long.
    pub fn unused(&self, recipe: &Recipe) -> usize {
        let limit = recipe.longest();
        self.left_out
            + self
                .training
                .iter()
                .filter(|sentence| sentence.len() > limit)
                .count()
    }

    /// Tells a resumed run that it has the same text.
    pub(crate) fn checksum(&self) -> String {
        let mut hash = Sha256::new();
        self.vocabulary
            .words()
            .for_each(|word| hash.update([word, "\n"].concat()));
        for sentences in [&self.training, &self.validation] {
            hash.update((sentences.len() as u64).to_le_bytes());
            for sentence in sentences.iter() {
                sentence
                    .iter()
                    .chain(&[u32::MAX])
                    .for_each(|id| hash.update(id.to_le_bytes()));
            }
        }
        format!("{:x}", hash.finalize())
    }

    /// An epoch's batches, each the numbers of some training sentences of one length.
    pub(crate) fn batches(&self, recipe: &Recipe, epoch: usize) -> Vec<Vec<usize>> {
        let (mut random, limit) = (
            random::for_batches(recipe.seed, epoch),
            recipe.length_limit(epoch),
        );
        let length = |&sentence: &usize| self.training[sentence].len();
        let mut sentences: Vec<_> = (0..self.training.len())
            .filter(|at| length(at) <= limit)
            .collect();
        sentences.shuffle(&mut random);
        sentences.sort_by_key(length);
        let lengths = sentences.chunk_by(|left, right| length(left) == length(right));
        let mut batches: Vec<_> = lengths
            .flat_map(|all| all.chunks(recipe.batch_size))
            .map(Vec::from)
            .collect();
        batches.shuffle(&mut random);
        batches
    }

    /// By training sentence: whether a run of any of the `recipes` reads it.
    pub(crate) fn read_by(&self, recipes: impl IntoIterator<Item = Recipe>) -> Vec<bool> {
        let mut read = vec![false; self.training.len()];
        for recipe in recipes {
            // With no early stop, the last epoch reads all that any does.
            let (first, steps) = recipe
                .max_steps
                .map_or((recipe.epochs, usize::MAX), |steps| (1, steps as usize));
            let batches = (first..=recipe.epochs).flat_map(|epoch| self.batches(&recipe, epoch));
            batches.take(steps).flatten().for_each(|at| read[at] = true);
        }
        read
    }

    /// How many batches each epoch of `recipe` has.
    pub(crate) fn batch_counts(&self, recipe: &Recipe) -> impl Iterator<Item = u64> {
        let mut lengths = vec![0u64; MAX_WORDS + 1];
        self.training
            .iter()
            .for_each(|sentence| lengths[sentence.len()] += 1);
        (1..=recipe.epochs).map(move |epoch| {
            let within = lengths[..=recipe.length_limit(epoch)].iter();
            within
                .map(|count| count.div_ceil(recipe.batch_size as u64))
                .sum()
        })
    }
}

/// Puts `results` back in place, after work on the sentences whose numbers are in `order`.
pub(crate) fn unsorted<R>(order: Vec<usize>, results: impl IntoIterator<Item = R>) -> Vec<R> {
    let mut results: Vec<_> = order.into_iter().zip(results).collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The commonest words of the training part. If that would be all of them, the model would never
/// see the unknown word and could not place it later, so the words that occur once stand in for it.
fn choose_vocabulary(forms: &Vocabulary, training: &[&[u32]], text: &TextSettings) -> Vocabulary {
    let mut counts = vec![0u64; forms.len()];
    training
        .iter()
        .copied()
        .flatten()
        .for_each(|&form| counts[form as usize] += 1);
    let at_least = |least| counts.iter().filter(move |&&count| count >= least).count();
    let sees_unknown = counts[Vocabulary::UNKNOWN as usize] > 0 || at_least(1) > text.vocabulary;
    let least = if sees_unknown || at_least(2) == 0 {
        1
    } else {
        2
    };
    let words = forms
        .words()
        .zip(counts.iter().copied())
        .filter(|(_, count)| *count >= least);
    Vocabulary::commonest(words, text.vocabulary)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data(text: &str, config: &Config) -> Result<Data, Error> {
        let mut corpus = Corpus::new(config.text.normalisation);
        corpus.add_text(text);
        Data::new(corpus, None, config)
    }

    #[test]
    fn the_vocabulary_comes_from_the_training_part_and_leaves_room_for_the_unknown() {
        let text = format!("rare b\n{}held held\nalone\n", "a b\n".repeat(18));
        let config = Config::default();
        let data = data(&text, &config).unwrap();
        assert_eq!(
            data.vocabulary.words().collect::<Vec<_>>(),
            ["<unk>", "b", "a"]
        );
        assert_eq!(
            (&data.training[0], &data.validation[0]),
            (&[0, 1][..], &[0, 0][..])
        );
        assert_eq!((data.sizes(), data.unused(&config.training)), ((19, 1), 1));
    }

    #[test]
    fn an_epoch_reads_each_sentence_within_its_limit_once() {
        let text: String = (0..200)
            .map(|line| "a ".repeat(line % 7 + 2) + "\n")
            .collect();
        let mut config = Config::default();
        (config.training.max_length, config.training.epochs) = (5, 3);
        let data = data(&text, &config).unwrap();
        for (epoch, count) in (1..).zip(data.batch_counts(&config.training)) {
            let batches = data.batches(&config.training, epoch);
            assert_eq!(batches.len() as u64, count);
            let length = |&sentence: &usize| data.training[sentence].len();
            for batch in &batches {
                assert!(batch.len() <= 4 && batch.iter().all(|at| length(at) == length(&batch[0])));
            }
            let mut read = batches.concat();
            read.sort();
            let within = (0..data.training.len()).filter(|at| length(at) <= 4 + epoch);
            assert_eq!(read, Vec::from_iter(within));
        }
    }

    #[test]
    fn too_little_text_is_an_error() {
        let config = Config::default();
        assert!(matches!(
            data("a b", &config),
            Err(Error::NoValidationSentence)
        ));
        assert!(matches!(
            data(&"a ".repeat(40), &config),
            Err(Error::NoTrainingSentence { .. })
        ));
    }
}
