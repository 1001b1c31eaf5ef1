//! `pcfg.Vocabulary`.

use std::path::PathBuf;
use std::sync::Arc;

use pushdown::{Token, VocabularyError};
use pyo3::exceptions::{PyIndexError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::{read_file, value_error};

/// A model's tokens as bytes. Make it once; every grammar can share it.
#[pyclass(frozen, module = "pcfg")]
pub struct Vocabulary(pub Arc<pushdown::Vocabulary>);

impl Vocabulary {
    fn build(
        py: Python<'_>,
        build: impl Send + FnOnce() -> Result<pushdown::Vocabulary, VocabularyError>,
    ) -> PyResult<Self> {
        Ok(Self(Arc::new(py.detach(build).map_err(value_error)?)))
    }

    fn token(&self, id: u32) -> PyResult<&Token> {
        self.0
            .token(id)
            .ok_or_else(|| PyIndexError::new_err(format!("no token has the id {id}")))
    }
}

#[pymethods]
impl Vocabulary {
    #[new]
    #[pyo3(signature = (tokens, *, ends, special = Vec::new()))]
    fn new(
        py: Python<'_>,
        tokens: Vec<Bound<'_, PyBytes>>,
        ends: Vec<u32>,
        special: Vec<usize>,
    ) -> PyResult<Self> {
        let mut tokens: Vec<_> = tokens
            .iter()
            .map(|bytes| Token::Text(bytes.as_bytes().into()))
            .collect();
        for id in special {
            let token = tokens
                .get_mut(id)
                .ok_or_else(|| value_error(format!("no token has the id {id}")))?;
            *token = Token::Special(String::from_utf8_lossy(token.spelling()).into());
        }
        Self::build(py, || pushdown::Vocabulary::new(tokens, &ends))
    }

    /// Reads a `tokenizer.json`. Without `ends`, tokens with a usual name such as `</s>` end a text.
    #[staticmethod]
    #[pyo3(signature = (path, *, ends = None))]
    fn load(py: Python<'_>, path: PathBuf, ends: Option<Vec<u32>>) -> PyResult<Self> {
        let json = String::from_utf8(read_file(py, &path)?).map_err(value_error)?;
        Self::build(py, || {
            pushdown::Vocabulary::from_tokenizer_json(&json, ends.as_deref())
        })
    }

    /// Takes a tokenizer of `transformers` or `tokenizers`. Without `ends`, its end token ends a text.
    #[staticmethod]
    #[pyo3(signature = (tokenizer, *, ends = None))]
    fn from_tokenizer(tokenizer: &Bound<'_, PyAny>, ends: Option<Vec<u32>>) -> PyResult<Self> {
        let backend = tokenizer.getattr_opt("backend_tokenizer")?;
        let Some(to_json) = backend
            .as_ref()
            .unwrap_or(tokenizer)
            .getattr_opt("to_str")?
        else {
            return Err(PyTypeError::new_err(
                "expected a fast Hugging Face tokenizer; for a file use Vocabulary.load, and for \
                 any other tokenizer give Vocabulary its tokens as bytes",
            ));
        };
        let json: String = to_json.call0()?.extract()?;
        let end = tokenizer
            .getattr_opt("eos_token_id")?
            .and_then(|id| id.extract().ok());
        let ends = ends.or(end.map(|id| vec![id]));
        Self::build(tokenizer.py(), || {
            pushdown::Vocabulary::from_tokenizer_json(&json, ends.as_deref())
        })
    }

    /// The ids of the tokens that end a text.
    #[getter]
    fn ends(&self) -> Vec<u32> {
        self.0.ends().into()
    }

    /// How many 32-bit words a mask has.
    #[getter]
    fn mask_words(&self) -> usize {
        self.0.mask_words()
    }

    /// The bytes that these tokens add to a text; special tokens add none.
    fn decode(&self, tokens: Vec<u32>) -> PyResult<Vec<u8>> {
        let mut text = Vec::new();
        for id in tokens {
            if let Token::Text(bytes) = self.token(id)? {
                text.extend(bytes);
            }
        }
        Ok(text)
    }

    fn __len__(&self) -> usize {
        self.0.size()
    }

    fn __repr__(&self) -> String {
        format!(
            "<pcfg.Vocabulary of {} tokens, ends={:?}>",
            self.0.size(),
            self.0.ends()
        )
    }
}
