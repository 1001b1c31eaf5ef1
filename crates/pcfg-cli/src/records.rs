//! What `parse` and `score` print for one line. Scripts rely on the JSON keys.

use std::fmt::Write;
use std::ops::Range;

use grammar_core::Tree;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Plain values, with tabs between them
    #[default]
    Text,
    /// A JSON object a line
    Jsonl,
}

/// The result for one input line.
pub trait Record: Serialize + Sync {
    /// What to say about this line on standard error.
    fn problem(&self) -> Option<&str>;
    fn write_text(&self, out: &mut String);
}

#[derive(Debug, Default, Serialize)]
pub struct Parsed {
    #[serde(serialize_with = "bracketed")]
    pub tree: Tree,
    /// Natural logarithm.
    pub logprob: Option<f64>,
    /// With `--kbest`, the best trees in order, the first included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kbest: Option<Vec<Parsed>>,
    /// With `--marginals`: a span's first token, the token after it, and its probability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marginals: Option<Vec<(usize, usize, f32)>>,
    #[serde(rename = "error", skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Parsed {
    pub fn new(tree: Tree, logprob: f64) -> Self {
        Self {
            tree,
            logprob: Some(logprob),
            ..Self::default()
        }
    }

    pub fn with_marginals(self, spans: impl IntoIterator<Item = (Range<usize>, f32)>) -> Self {
        let triple = |(span, chance): (Range<usize>, f32)| (span.start, span.end, chance.min(1.0));
        Self {
            marginals: Some(spans.into_iter().map(triple).collect()),
            ..self
        }
    }
}

fn bracketed<S: Serializer>(tree: &Tree, serializer: S) -> Result<S::Ok, S::Error> {
    if tree.is_no_parse() {
        return serializer.serialize_none();
    }
    serializer.collect_str(tree)
}

impl Record for Parsed {
    fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    fn write_text(&self, out: &mut String) {
        self.tree.write_to(out);
        for parsed in self.kbest.iter().flatten().skip(1) {
            out.push('\t');
            parsed.tree.write_to(out);
        }
        if let Some(marginals) = &self.marginals {
            out.push('\t');
            for (index, (start, end, chance)) in marginals.iter().enumerate() {
                let space = if index == 0 { "" } else { " " };
                let _ = write!(out, "{space}{start}:{end}={chance:.6}");
            }
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Scored {
    /// Natural logarithm.
    pub logprob: Option<f64>,
    /// With `--count`. JSON text, since a count can pass every integer type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parses: Option<Box<RawValue>>,
    /// For a model with a latent variable, the variational lower bound on `logprob`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound: Option<f64>,
    #[serde(rename = "error", skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl Record for Scored {
    fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    fn write_text(&self, out: &mut String) {
        let _ = write!(out, "{:.6}", self.logprob.unwrap_or(f64::NEG_INFINITY));
        if let Some(bound) = self.bound {
            let _ = write!(out, "\t{bound:.6}");
        }
        if let Some(parses) = &self.parses {
            let _ = write!(out, "\t{}", parses.get().trim_matches('"'));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn both(record: impl Record) -> [String; 2] {
        let mut text = String::new();
        record.write_text(&mut text);
        [text, serde_json::to_string(&record).unwrap()]
    }

    #[test]
    fn the_keys_are_fixed() {
        let parsed = Parsed::new("(S \")".parse().unwrap(), -1.5);
        let json = r#"{"tree":"(S \")","logprob":-1.5}"#;
        assert_eq!(both(parsed), ["(S \")", json]);
        let problem = Some("why".to_owned());
        let failed = Parsed {
            problem: problem.clone(),
            ..Parsed::default()
        };
        let json = r#"{"tree":null,"logprob":null,"error":"why"}"#;
        assert_eq!(both(failed), ["(())", json]);
        let parses = serde_json::value::to_raw_value(&0).ok();
        let failed = Scored {
            parses,
            problem,
            ..Scored::default()
        };
        let json = r#"{"logprob":null,"parses":0,"error":"why"}"#;
        assert_eq!(both(failed), ["-inf\t0", json]);
    }
}
