//! `pcfg.Grammar` and `pcfg.Parse`.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use chart::sparse::{self, NoParse, Parser};
use grammar_core::gbnf::{self, Gbnf};
use grammar_core::text::Encoding;
use grammar_core::{Sampler, Source, nltk};
use pushdown::{Automaton, Recogniser};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyString;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{grammar_error, read_file, value_error};

/// A context-free grammar over words (NLTK's syntax) or characters (GBNF).
#[pyclass(frozen, module = "pcfg")]
pub struct Grammar {
    source: Source,
    // Each is made when it is first needed.
    parser: OnceLock<Parser>,
    gbnf: OnceLock<Gbnf>,
    automaton: OnceLock<Arc<Automaton>>,
    sampler: OnceLock<Sampler>,
}

/// A tree, in brackets, and the natural logarithm of its probability.
#[pyclass(frozen, get_all, module = "pcfg")]
pub struct Parse {
    tree: String,
    logprob: f64,
}

#[pymethods]
impl Parse {
    fn __repr__(&self) -> String {
        format!("Parse(tree={:?}, logprob={:?})", self.tree, self.logprob)
    }
}

impl From<sparse::Parse> for Parse {
    fn from(parse: sparse::Parse) -> Self {
        Self {
            tree: parse.tree.to_string(),
            logprob: parse.logprob,
        }
    }
}

/// A text to cut into the grammar's units, or the units themselves.
enum Sentence {
    Text(PyBackedStr),
    Tokens(Vec<PyBackedStr>),
}

impl FromPyObject<'_, '_> for Sentence {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(match object.is_instance_of::<PyString>() {
            true => Self::Text(object.extract()?),
            false => Self::Tokens(object.extract()?),
        })
    }
}

fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> PyResult<T>) -> PyResult<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}

impl Grammar {
    fn new(source: Source) -> Self {
        Self {
            source,
            parser: OnceLock::new(),
            gbnf: OnceLock::new(),
            automaton: OnceLock::new(),
            sampler: OnceLock::new(),
        }
    }

    pub fn gbnf(&self) -> PyResult<&Gbnf> {
        match &self.source {
            Source::Regular(syntax) => Ok(syntax),
            plain => cached(&self.gbnf, || {
                plain.clone().into_gbnf().map_err(grammar_error)
            }),
        }
    }

    fn plain(&self) -> PyResult<grammar_core::Grammar> {
        self.source.clone().into_grammar().map_err(grammar_error)
    }

    fn parser(&self) -> PyResult<&Parser> {
        cached(&self.parser, || {
            Parser::new(self.plain()?).map_err(grammar_error)
        })
    }

    /// `None` for a sentence outside the language; one past a limit is an error.
    fn answer<T>(
        &self,
        sentence: &Sentence,
        ask: impl Fn(&Parser, &[&str]) -> Result<T, NoParse>,
    ) -> PyResult<Option<T>> {
        let parser = self.parser()?;
        let tokens = match sentence {
            Sentence::Text(text) => parser.tokens(text),
            Sentence::Tokens(tokens) => parser
                .grammar()
                .words_among(tokens.iter().map(|token| &**token).collect()),
        };
        match ask(parser, &tokens) {
            Err(reason) if reason.is_rejection() => Ok(None),
            answer => answer.map(Some).map_err(value_error),
        }
    }

    fn best(&self, sentence: &Sentence) -> PyResult<Option<Parse>> {
        Ok(self.answer(sentence, Parser::parse)?.map(Parse::from))
    }

    fn logprob(&self, sentence: &Sentence) -> PyResult<f64> {
        Ok(self
            .answer(sentence, Parser::logprob)?
            .unwrap_or(f64::NEG_INFINITY))
    }

    fn each<T: Send>(
        &self,
        sentences: &[Sentence],
        ask: fn(&Self, &Sentence) -> PyResult<T>,
    ) -> PyResult<Vec<T>> {
        self.parser()?;
        sentences
            .par_iter()
            .with_max_len(1)
            .map(|sentence| ask(self, sentence))
            .collect()
    }
}

#[pymethods]
impl Grammar {
    /// Reads GBNF.
    #[staticmethod]
    fn from_gbnf(py: Python<'_>, text: &str) -> PyResult<Self> {
        let syntax = py.detach(|| gbnf::read(text)).map_err(grammar_error)?;
        Ok(Self::new(Source::Regular(syntax)))
    }

    /// Reads NLTK's syntax. With `normalise`, the weights are counts.
    #[staticmethod]
    #[pyo3(signature = (text, *, normalise = false))]
    fn from_nltk(py: Python<'_>, text: &str, normalise: bool) -> PyResult<Self> {
        let grammar = py.detach(|| nltk::read(text, nltk::ReadOptions { normalise }));
        Ok(Self::new(Source::Plain(grammar.map_err(grammar_error)?)))
    }

    /// Reads a `.gbnf`, `.cfg` or `.pcfg` file, or a compiled grammar.
    #[staticmethod]
    #[pyo3(signature = (path, *, normalise = false, encoding = None))]
    fn load(
        py: Python<'_>,
        path: PathBuf,
        normalise: bool,
        encoding: Option<&str>,
    ) -> PyResult<Self> {
        let find = |label: &str| {
            let encoding = Encoding::for_label_no_replacement(label.as_bytes());
            encoding.ok_or_else(|| {
                value_error(format!(
                    "{label} is not an encoding; try utf-8, latin1 or shift_jis"
                ))
            })
        };
        let encoding = encoding.map(find).transpose()?;
        let (name, bytes) = (path.to_string_lossy(), read_file(py, &path)?);
        let source =
            py.detach(|| Source::load(&name, &bytes, encoding, nltk::ReadOptions { normalise }));
        source
            .map(Self::new)
            .map_err(|error| grammar_error(format!("{name}: {error}")))
    }

    /// The most probable tree, or `None` if the sentence has none.
    fn parse(&self, py: Python<'_>, sentence: Sentence) -> PyResult<Option<Parse>> {
        py.detach(|| self.best(&sentence))
    }

    /// `parse` for each sentence, on all cores.
    fn parse_all(&self, py: Python<'_>, sentences: Vec<Sentence>) -> PyResult<Vec<Option<Parse>>> {
        py.detach(|| self.each(&sentences, Self::best))
    }

    /// Up to `k` trees, the most probable first.
    fn kbest(&self, py: Python<'_>, sentence: Sentence, k: usize) -> PyResult<Vec<Parse>> {
        let ask = |parser: &Parser, tokens: &[&str]| {
            parser
                .kbest(tokens)?
                .take(k)
                .map(|parse| parse.map(Parse::from))
                .collect()
        };
        Ok(py
            .detach(|| self.answer(&sentence, ask))?
            .unwrap_or_default())
    }

    /// The natural logarithm of the sentence's probability; `-inf` if it has no tree.
    fn score(&self, py: Python<'_>, sentence: Sentence) -> PyResult<f64> {
        py.detach(|| self.logprob(&sentence))
    }

    /// `score` for each sentence, on all cores.
    fn score_all(&self, py: Python<'_>, sentences: Vec<Sentence>) -> PyResult<Vec<f64>> {
        py.detach(|| self.each(&sentences, Self::logprob))
    }

    /// Whether exactly this text is in the language, with one space between two words.
    fn accepts(&self, py: Python<'_>, text: &str) -> PyResult<bool> {
        py.detach(|| {
            let compile = || {
                Ok(Arc::new(
                    Automaton::new(self.gbnf()?, None).map_err(grammar_error)?,
                ))
            };
            let mut recogniser = Recogniser::new(cached(&self.automaton, compile)?.clone());
            Ok(recogniser.complete_with(text.as_bytes()))
        })
    }

    /// Draws `n` texts. The same seed gives the same texts.
    #[pyo3(signature = (n = 1, *, seed = 0))]
    fn sample(&self, py: Python<'_>, n: u64, seed: u64) -> PyResult<Vec<String>> {
        py.detach(|| {
            let sampler = cached(&self.sampler, || {
                Sampler::new(&self.plain()?, None).map_err(grammar_error)
            })?;
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            (0..n)
                .map(|_| sampler.sentence(&mut random).map_err(grammar_error))
                .collect()
        })
    }

    /// The same language as GBNF.
    fn to_gbnf(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| Ok(gbnf::write(&self.plain()?)))
    }

    /// The grammar in NLTK's syntax.
    fn to_nltk(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| Ok(nltk::write(&self.plain()?)))
    }
}
