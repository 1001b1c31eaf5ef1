//! EVALB's parameter files: a keyword and its values on each line.

use std::str::FromStr;

use grammar_core::text;

/// The default is Collins's settings, which parsing papers use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameters {
    pub labelled: bool,
    /// The second summary covers sentences up to this length.
    pub cutoff_length: usize,
    /// Brackets with these labels are ignored, and words with these tags are deleted.
    pub deleted_labels: Vec<String>,
    /// Words with these tags do not count towards a sentence's length.
    pub deleted_for_length: Vec<String>,
    pub equal_labels: Vec<[String; 2]>,
    pub equal_words: Vec<[String; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "line {line}: cannot read `{text}`; expected LABELED 0|1, CUTOFF_LEN N, DELETE_LABEL A, \
     DELETE_LABEL_FOR_LENGTH A, EQ_LABEL A B or EQ_WORD A B"
)]
pub struct ParameterError {
    pub line: usize,
    pub text: String,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            labelled: true,
            cutoff_length: 40,
            deleted_labels: ["TOP", "-NONE-", ",", ":", "``", "''", "."]
                .map(String::from)
                .into(),
            deleted_for_length: vec!["-NONE-".into()],
            equal_labels: vec![["ADVP".into(), "PRT".into()]],
            equal_words: Vec::new(),
        }
    }
}

impl FromStr for Parameters {
    type Err = ParameterError;

    fn from_str(file: &str) -> Result<Self, ParameterError> {
        let mut parameters = Self {
            deleted_labels: Vec::new(),
            deleted_for_length: Vec::new(),
            equal_labels: Vec::new(),
            ..Self::default()
        };
        for (line, text) in (1..).zip(text::lines(file)) {
            let unreadable = || ParameterError {
                line,
                text: text.trim().chars().take(60).collect(),
            };
            match text.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                [first, ..] if first.starts_with('#') => {}
                // We print no traces, and never give up after so many errors.
                ["DEBUG" | "MAX_ERROR", _] => {}
                ["LABELED", flag @ ("0" | "1")] => parameters.labelled = flag == "1",
                ["CUTOFF_LEN", length] => {
                    parameters.cutoff_length = length.parse().map_err(|_| unreadable())?;
                }
                ["DELETE_LABEL", label] => parameters.deleted_labels.push(label.into()),
                ["DELETE_LABEL_FOR_LENGTH", tag] => parameters.deleted_for_length.push(tag.into()),
                ["EQ_LABEL", a, b] => parameters.equal_labels.push([a.into(), b.into()]),
                ["EQ_WORD", a, b] => parameters.equal_words.push([a.into(), b.into()]),
                _ => return Err(unreadable()),
            }
        }
        if file.trim().is_empty() {
            return Err(ParameterError {
                line: 1,
                text: String::new(),
            });
        }
        Ok(parameters)
    }
}

/// `name`, then all that are paired with it. Equality goes by these pairs, so is not transitive.
pub(super) fn equals<'a>(pairs: &'a [[String; 2]], name: &'a str) -> impl Iterator<Item = &'a str> {
    let partners = pairs.iter().flat_map(|[a, b]| [(a, b), (b, a)]);
    let partners = partners.filter(move |(one, _)| *one == name);
    [name]
        .into_iter()
        .chain(partners.map(|(_, other)| other.as_str()))
}

pub(super) fn equal(pairs: &[[String; 2]], left: &str, right: &str) -> bool {
    equals(pairs, left).any(|name| name == right)
}
