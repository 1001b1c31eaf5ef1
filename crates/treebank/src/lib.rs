//! Trees and text in; vocabularies and scores out.
