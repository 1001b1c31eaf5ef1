//! Focusing (Park and Kim, 2024): in training only, each tree's weight is multiplied by the
//! exponential of a bonus for each of its spans. Bonuses come from teachers, from the edges of the
//! sentence, and from the user's brackets.

mod edges;
mod teacher;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use chart::SpanTable;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use treebank::Bracketed;

pub(crate) use edges::Edges;
pub use edges::{Branching, Direction};
pub(crate) use teacher::Teacher;

use crate::folder::Voters;
use crate::{Backend, Config, Data, Error};

/// Far past the point where a bonus alone decides the tree.
const MAX_WEIGHT: f32 = 20.0;

/// How much each source of bonuses counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Focus {
    /// Times the teachers' mean marginal for the span.
    pub teacher_weight: f32,
    /// For a span that the user bracketed.
    pub bracket_weight: f32,
    pub branching: Branching,
    /// For a span that reaches the end of its sentence or a pause, if `branching` is right; for
    /// one that starts at the beginning or a pause, if it is left.
    pub branching_weight: f32,
    /// With no branching prior, for each of those two.
    pub edge_weight: f32,
    /// All but the brackets' bonuses halve over this many steps.
    pub half_life: Option<u64>,
}

impl Default for Focus {
    fn default() -> Self {
        Self {
            teacher_weight: 2.4,
            bracket_weight: 5.0,
            branching: Branching::None,
            branching_weight: 1.2,
            edge_weight: 0.0,
            half_life: None,
        }
    }
}

impl Focus {
    pub(crate) fn check(&self) -> Result<(), Error> {
        check_weights([
            ("focus.teacher_weight", self.teacher_weight),
            ("focus.bracket_weight", self.bracket_weight),
            ("focus.branching_weight", self.branching_weight),
            ("focus.edge_weight", self.edge_weight),
        ])?;
        if self.half_life == Some(0) {
            return Err(Error::Setting {
                key: "focus.half_life",
                wanted: "at least 1".into(),
            });
        }
        Ok(())
    }

    fn edges(&self) -> Edges {
        let (start, end) = match self.branching {
            Branching::Right => (0.0, self.branching_weight),
            Branching::Left => (self.branching_weight, 0.0),
            Branching::None | Branching::Auto => return Edges::both(self.edge_weight),
        };
        Edges { start, end }
    }
}

pub(crate) fn check_weights<const N: usize>(
    weights: [(&'static str, f32); N],
) -> Result<(), Error> {
    match weights
        .iter()
        .find(|(_, weight)| !(0.0..=MAX_WEIGHT).contains(weight))
    {
        Some((key, _)) => Err(Error::Setting {
            key,
            wanted: format!("from 0 to {MAX_WEIGHT}"),
        }),
        None => Ok(()),
    }
}

/// What is known of the training sentences' trees.
#[derive(Clone, Default)]
pub(crate) struct Hints {
    pub teachers: Vec<Arc<Teacher>>,
    /// By sentence; empty with no brackets at all.
    brackets: Vec<Vec<Range<usize>>>,
}

impl Data {
    /// Makes the model in `folder` a teacher, or each model of a vote. It parses the training
    /// sentences that a run with `config` will read.
    pub fn add_teacher(
        &mut self,
        folder: &Path,
        config: &Config,
        backend: Backend,
    ) -> Result<(), Error> {
        let wanted = self.read_by([config.training.clone()]);
        for member in Voters::of(folder)?.members {
            let teacher = Teacher::new(&member, self, &wanted, backend)?;
            self.hints.teachers.push(Arc::new(teacher));
        }
        Ok(())
    }

    /// Gives their brackets to the training sentences that have the same words. Returns how many
    /// training sentences have brackets.
    pub fn add_brackets(&mut self, sentences: &[Bracketed]) -> usize {
        let mut given: HashMap<Vec<u32>, Vec<Range<usize>>> = HashMap::new();
        let (training, vocabulary) = &self.in_full;
        for sentence in sentences {
            let id = |word: &String| self.normalisation.id(vocabulary, word);
            let spans = given.entry(sentence.words.iter().map(id).collect());
            spans.or_default().extend_from_slice(&sentence.spans);
        }
        let brackets = &mut self.hints.brackets;
        brackets.resize(self.training.len(), Vec::new());
        for (spans, words) in brackets.iter_mut().zip(training.iter()) {
            spans.extend(given.get(words).into_iter().flatten().cloned());
            spans.sort_by_key(|span| (span.start, span.end));
            spans.dedup();
        }
        brackets.iter().filter(|spans| !spans.is_empty()).count()
    }

    pub(crate) fn is_focused(&self, focus: &Focus) -> bool {
        let Hints { teachers, brackets } = &self.hints;
        !teachers.is_empty() || !brackets.is_empty() || focus.edges() != Edges::default()
    }

    /// The bonuses of some training sentences at a step, if there are any.
    pub(crate) fn bonuses(
        &self,
        focus: &Focus,
        batch: &[usize],
        step: u64,
    ) -> Option<Vec<SpanTable<f32>>> {
        let Hints { teachers, brackets } = &self.hints;
        let halvings = focus
            .half_life
            .map_or(0.0, |steps| step as f32 / steps as f32);
        let (edges, strength) = (focus.edges(), (-halvings).exp2());
        let each_teacher = focus.teacher_weight / teachers.len().max(1) as f32;
        let table = |&sentence: &usize| {
            let edges = edges.table(self.training[sentence].len(), &self.pauses[sentence]);
            let mut bonuses = SpanTable::from_fn(edges.length(), |span| {
                let taught = teachers
                    .iter()
                    .map(|teacher| teacher.marginal(sentence, span.clone()));
                strength * (each_teacher * taught.sum::<f32>() + edges[span])
            });
            for span in brackets.get(sentence).into_iter().flatten() {
                bonuses[span.clone()] += focus.bracket_weight;
            }
            bonuses
        };
        self.is_focused(focus)
            .then(|| batch.iter().map(table).collect())
    }

    /// Tells a resumed run that it has the same teachers, brackets and pauses.
    pub(crate) fn focus_checksum(&self) -> String {
        let Hints { teachers, brackets } = &self.hints;
        let mut hash = Sha256::new();
        teachers
            .iter()
            .for_each(|teacher| hash.update(teacher.sha256));
        let pauses: Vec<_> = self.pauses.iter().collect();
        hash.update(serde_json::to_vec(&(brackets, pauses)).expect("plain numbers"));
        format!("{:x}", hash.finalize())
    }
}

#[cfg(test)]
mod tests {
    use treebank::{Corpus, Normalisation};

    use super::*;

    #[test]
    fn rare_words_do_not_share_their_brackets() {
        let mut corpus = Corpus::new(Normalisation::Standard);
        corpus.add_text(&format!("one a b\ntwo a b\n{}", "a b\n".repeat(20)));
        let mut data = Data::new(corpus, None, &Config::default()).unwrap();
        assert_eq!(data.training[0], data.training[1]);
        let given = Bracketed::from_text("given", "[two a] b\nsix [a b]", Normalisation::Standard);
        assert_eq!(data.add_brackets(&given.unwrap()), 1);
    }

    #[test]
    fn the_sources_add_up_and_all_but_the_brackets_fade() {
        let mut corpus = Corpus::new(Normalisation::Standard);
        corpus.add_text(&"A b , c d .\n".repeat(20));
        let mut data = Data::new(corpus, None, &Config::default()).unwrap();
        let mut focus = Focus::default();
        assert_eq!(data.bonuses(&focus, &[0], 0), None);

        let given = Bracketed::from_text("given", "a [b c] d\n[b a] c", Normalisation::Standard);
        assert_eq!(data.add_brackets(&given.unwrap()), 19);
        (focus.branching, focus.branching_weight) = (Branching::Right, 2.0);
        focus.half_life = Some(10);
        let at = |step| {
            let tables = data.bonuses(&focus, &[3], step).unwrap();
            Vec::from_iter(tables[0].phrases().map(|(_, &bonus)| bonus))
        };
        // The spans are 0..2, 0..3, 0..4, 1..3, 1..4 and 2..4.
        assert_eq!(at(0), [2.0, 0.0, 2.0, 5.0, 2.0, 2.0]);
        assert_eq!(at(20), [0.5, 0.0, 0.5, 5.0, 0.5, 0.5]);
    }
}
