//! An error in a grammar's text, shown with its line and a caret.

use std::fmt;

/// What is wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct SourceError {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    pub message: String,
    excerpt: String,
    caret: usize,
}

impl SourceError {
    /// An error at this byte offset of `text`.
    pub fn at(text: &str, offset: usize, message: impl Into<String>) -> Self {
        const CONTEXT: usize = 60;
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let head = before.rsplit(['\n', '\r']).next().unwrap_or_default();
        let tail = after.split(['\n', '\r']).next().unwrap_or_default();
        let column = head.chars().count();
        let caret = column.min(CONTEXT);
        let shown = head
            .chars()
            .skip(column - caret)
            .chain(tail.chars().take(CONTEXT));
        Self {
            line: 1 + before.matches(['\n', '\r']).count() - before.matches("\r\n").count(),
            column: column + 1,
            message: message.into(),
            excerpt: shown
                .map(|c| if c.is_control() { ' ' } else { c })
                .collect(),
            caret,
        }
    }
}

impl fmt::Display for SourceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            line,
            column,
            message,
            excerpt,
            caret,
        } = self;
        write!(
            f,
            "line {line}, column {column}: {message}\n  {excerpt}\n  {:caret$}^",
            ""
        )
    }
}
