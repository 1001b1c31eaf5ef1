//! `pcfg.Constraint`, `pcfg.Matcher` and `pcfg.fill_masks`.

use pushdown::{Limits, MatchError};
use pyo3::prelude::*;

use crate::bitmask::Bitmask;
use crate::grammar::Grammar;
use crate::vocabulary::Vocabulary;
use crate::{TokenError, grammar_error, value_error};

fn match_error(error: MatchError) -> PyErr {
    match error {
        MatchError::NotAllowed(_) => TokenError::new_err(error.to_string()),
        _ => value_error(error),
    }
}

/// A grammar compiled for a vocabulary. It remembers masks for all its matchers, on any threads.
#[pyclass(frozen, module = "pcfg")]
pub struct Constraint(pushdown::Constraint);

#[pymethods]
impl Constraint {
    #[new]
    #[pyo3(signature = (grammar, vocabulary, *, cache_bytes = None))]
    fn new(
        py: Python<'_>,
        grammar: &Grammar,
        vocabulary: &Vocabulary,
        cache_bytes: Option<usize>,
    ) -> PyResult<Self> {
        let limits = cache_bytes.map_or_else(Limits::default, |cache_bytes| Limits { cache_bytes });
        py.detach(|| {
            let constraint =
                pushdown::Constraint::new(grammar.gbnf()?, vocabulary.0.clone(), limits);
            constraint.map(Self).map_err(grammar_error)
        })
    }

    /// A matcher at the start of a text.
    fn matcher(&self) -> Matcher {
        Matcher(self.0.matcher())
    }

    #[getter]
    fn vocabulary(&self) -> Vocabulary {
        Vocabulary(self.0.vocabulary().clone())
    }

    /// The memory that remembered masks take now.
    #[getter]
    fn cached_bytes(&self) -> usize {
        self.0.cache_statistics().bytes
    }
}

/// Follows one text, token by token. One thread uses it at a time.
#[pyclass(module = "pcfg")]
pub struct Matcher(pushdown::Matcher);

#[pymethods]
impl Matcher {
    /// Sets bit `t % 32` of word `t // 32` for each allowed token `t`, and clears the row's others.
    #[pyo3(signature = (mask, row = 0))]
    fn fill_mask(&mut self, mask: &Bound<'_, PyAny>, row: usize) -> PyResult<()> {
        let mut bitmask = Bitmask::new(mask)?;
        let mut rows = bitmask.rows(row, 1)?;
        let fill = || rows.try_for_each(|words| self.0.fill_mask(words));
        mask.py().detach(fill).map_err(match_error)
    }

    /// The ids of the allowed tokens, in order.
    fn allowed_tokens(&mut self, py: Python<'_>) -> Vec<u32> {
        py.detach(|| self.0.allowed_tokens())
    }

    /// Takes a token, or raises `TokenError` and stays as it was.
    fn advance(&mut self, py: Python<'_>, token: u32) -> PyResult<()> {
        py.detach(|| self.0.advance(token)).map_err(match_error)
    }

    /// Whether the text so far is in the language.
    fn is_complete(&mut self, py: Python<'_>) -> bool {
        py.detach(|| self.0.is_complete())
    }

    /// Whether it has taken an end token.
    fn has_ended(&self) -> bool {
        self.0.has_ended()
    }

    /// How many tokens it has taken.
    #[getter]
    fn taken(&self) -> usize {
        self.0.taken()
    }

    /// Undoes the last tokens.
    #[pyo3(signature = (tokens = 1))]
    fn rollback(&mut self, tokens: usize) -> PyResult<()> {
        self.0.rollback(tokens).map_err(match_error)
    }

    /// An independent copy.
    fn fork(&self) -> Self {
        Self(self.0.fork())
    }

    /// The bytes that every way of going on begins with.
    fn forced_bytes(&mut self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.forced_bytes())
    }

    fn __copy__(&self) -> Self {
        self.fork()
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        self.fork()
    }
}

/// Fills row `i` of the mask for matcher `i`, on several threads where that is faster.
#[pyfunction]
pub fn fill_masks(matchers: Vec<Bound<'_, Matcher>>, mask: &Bound<'_, PyAny>) -> PyResult<()> {
    let in_use =
        |_| value_error("a matcher is in the batch twice or in use on another thread; fork it");
    let borrowed = matchers
        .iter()
        .map(|matcher| matcher.try_borrow_mut().map_err(in_use));
    let mut borrowed = borrowed.collect::<PyResult<Vec<_>>>()?;
    let mut bitmask = Bitmask::new(mask)?;
    let matchers = borrowed.iter_mut().map(|matcher| &mut matcher.0);
    let rows = bitmask.rows(0, matchers.len())?;
    let batch: Vec<_> = matchers.zip(rows).collect();
    mask.py()
        .detach(|| pushdown::fill_masks(batch))
        .map_err(match_error)
}
