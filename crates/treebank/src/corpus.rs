//! Training text, from plain files or from the words of a treebank, at four bytes a token.

use std::ops::Index;
use std::path::Path;

use foldhash::fast::RandomState;
use grammar_core::spelling::is_mark;
use grammar_core::text;
use indexmap::IndexSet;

use crate::punctuation::pauses;
use crate::transform::clean;
use crate::{Contents, Error, Normalisation, ReadOptions, Treebank, Vocabulary, source};

/// Sentences of word ids, back to back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sentences {
    ids: Vec<u32>,
    ends: Vec<usize>,
}

impl Sentences {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> + Clone {
        (0..self.len()).map(|index| &self[index])
    }

    pub fn push(&mut self, sentence: impl IntoIterator<Item = u32>) {
        self.ids.extend(sentence);
        self.ends.push(self.ids.len());
    }
}

impl Index<usize> for Sentences {
    type Output = [u32];

    fn index(&self, index: usize) -> &[u32] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.ids[start..self.ends[index]]
    }
}

impl<'a> FromIterator<&'a [u32]> for Sentences {
    fn from_iter<I: IntoIterator<Item = &'a [u32]>>(sentences: I) -> Self {
        let mut all = Self::default();
        for sentence in sentences {
            all.push(sentence.iter().copied());
        }
        all
    }
}

/// The kept tokens of every sentence that has any, before a vocabulary is chosen.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    normalisation: Normalisation,
    /// Tokens as they were written, so that each is normalised once however often it occurs.
    spellings: IndexSet<Box<str>, RandomState>,
    sentences: Sentences,
    pauses: Sentences,
}

impl Corpus {
    pub fn new(normalisation: Normalisation) -> Self {
        Self {
            normalisation,
            ..Self::default()
        }
    }

    /// Each path is a file, a folder or an archive, of text with a sentence a line or of trees.
    pub fn read(
        paths: &[impl AsRef<Path>],
        normalisation: Normalisation,
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let mut corpus = Self::new(normalisation);
        for path in paths {
            match Contents::read(path.as_ref(), options)? {
                Contents::Trees(treebank) => corpus.add_trees(&treebank, options),
                Contents::Text(text) => corpus.add_text(&text),
            }
        }
        let file = source::names(paths);
        if corpus.sentences.iter().all(|sentence| sentence.len() < 2) {
            return Err(Error::NoSentences { file });
        }
        if corpus.is_untokenised() {
            tracing::warn!(
                "{file} is not tokenised: punctuation that touches a word is ignored, words such \
                 as \"don't\" stay whole, and each line counts as one sentence"
            );
        }
        Ok(corpus)
    }

    /// Adds a sentence for each line.
    pub fn add_text(&mut self, text: &str) {
        let (mut tokens, mut kept) = (Vec::new(), Vec::new());
        for line in text::lines(text) {
            tokens.clear();
            tokens.extend(text::tokens(line));
            kept.clear();
            kept.extend(self.normalisation.kept(&tokens));
            self.add(&tokens, &kept);
        }
    }

    fn add_trees(&mut self, treebank: &Treebank, options: &ReadOptions) {
        for tree in treebank.trees().iter().map(clean) {
            let kept = self.normalisation.kept_of(&tree, &options.punctuation);
            self.add(&Vec::from_iter(tree.tokens()), &kept);
        }
    }

    fn add(&mut self, tokens: &[&str], kept: &[usize]) {
        if !kept.is_empty() {
            self.pauses.push(pauses(tokens, kept));
            self.sentences.push(kept.iter().map(|&at| {
                let known = self.spellings.get_index_of(tokens[at]);
                known.unwrap_or_else(|| self.spellings.insert_full(tokens[at].into()).0) as u32
            }));
        }
    }

    /// For each sentence, the words that a dropped [pause](crate::pauses) stood before.
    pub fn pauses(&self) -> &Sentences {
        &self.pauses
    }

    fn is_untokenised(&self) -> bool {
        let spell = |id: &u32| &*self.spellings[*id as usize];
        let sentences = self.sentences.iter().map(|ids| ids.iter().map(spell));
        self.normalisation.drops_punctuation() && looks_untokenised(sentences)
    }

    /// The unknown word and the `size` commonest forms.
    pub fn vocabulary(&self, size: usize) -> Vocabulary {
        let mut counts = vec![0; self.spellings.len()];
        for &id in &self.sentences.ids {
            counts[id as usize] += 1;
        }
        let untokenised = self.is_untokenised();
        let forms = self.spellings.iter().map(|spelling| {
            let bare = Some(spelling.trim_matches(is_mark));
            let bare = bare.filter(|bare| untokenised && !bare.is_empty());
            self.normalisation.form(bare.unwrap_or(spelling))
        });
        Vocabulary::commonest(forms.zip(counts), size)
    }

    /// The sentences in a vocabulary's ids. One-word sentences are among them.
    pub fn encode(self, vocabulary: &Vocabulary) -> Sentences {
        let spellings = self.spellings.iter();
        let ids: Vec<u32> = spellings
            .map(|spelling| self.normalisation.id(vocabulary, spelling))
            .collect();
        let mut sentences = self.sentences;
        for id in &mut sentences.ids {
            *id = ids[*id as usize];
        }
        sentences
    }
}

/// Whether punctuation clings to the words in many of the sentences. In tokenised text, only the
/// odd abbreviation ends a sentence with a full stop of its own.
pub fn looks_untokenised<'a, S>(sentences: impl ExactSizeIterator<Item = S>) -> bool
where
    S: IntoIterator<Item = &'a str, IntoIter: DoubleEndedIterator>,
{
    let clings =
        |token: &str, marks: &[char]| token.ends_with(marks) && token.contains(char::is_alphabetic);
    let total = sentences.len();
    let prose = sentences.map(S::into_iter).map(|mut tokens| {
        let last = tokens.next_back().unwrap_or_default();
        clings(last, &['.', '?', '!', '"', '”']) || tokens.any(|token| clings(token, &[',']))
    });
    4 * prose.filter(|&prose| prose).count() > total
}
