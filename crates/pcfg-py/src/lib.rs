//! The native half of the Python module `pcfg`: a thin binding of `chart` and `pushdown`.
//! Its types are described in `python/pcfg/_native.pyi`.

mod bitmask;
mod grammar;
mod matcher;
mod vocabulary;

use std::fmt::Display;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pyo3::create_exception!(
    pcfg,
    GrammarError,
    PyValueError,
    "A grammar cannot be read or compiled."
);
pyo3::create_exception!(
    pcfg,
    TokenError,
    PyValueError,
    "The grammar does not allow a token here."
);

fn grammar_error(error: impl Display) -> PyErr {
    GrammarError::new_err(error.to_string())
}

fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// Reads a file through Python, so that a failure is the usual `OSError` with the file's name.
fn read_file(py: Python<'_>, path: &std::path::Path) -> PyResult<Vec<u8>> {
    let bytes = path.into_pyobject(py)?.call_method0("read_bytes")?;
    Ok(bytes.extract::<&[u8]>()?.into())
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        GrammarError, TokenError,
        grammar::{Grammar, Parse},
        matcher::{Constraint, Matcher, fill_masks},
        vocabulary::Vocabulary,
    };

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
