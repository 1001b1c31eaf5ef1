//! A table of text, for the terminal or a page.

use std::fmt::Write;

use unicode_width::UnicodeWidthStr;

use crate::markup::{Escaped, plain};

/// Rows of cells under a line of headings. A column of numbers is set to the right.
#[derive(Clone, Debug)]
pub struct Table {
    /// The headings first.
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let headings = headings.into_iter().map(|cell| plain(cell.as_ref()));
        Self {
            rows: vec![headings.collect()],
        }
    }

    /// Adds a row, cut or filled to the number of headings.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        let mut row: Vec<_> = cells.into_iter().map(|cell| plain(cell.as_ref())).collect();
        row.resize(self.rows[0].len(), String::new());
        self.rows.push(row);
        self
    }

    /// For each column, whether it holds numbers.
    fn numeric(&self) -> Vec<bool> {
        let is_number =
            |cell: &str| cell.is_empty() || cell.trim_end_matches('%').parse::<f64>().is_ok();
        let columns = 0..self.rows[0].len();
        columns
            .map(|at| self.rows[1..].iter().all(|row| is_number(&row[at])))
            .collect()
    }

    pub(crate) fn write_text(&self, out: &mut String) {
        let numeric = self.numeric();
        let width = |at: usize| {
            self.rows
                .iter()
                .map(|row| row[at].width())
                .max()
                .unwrap_or(0)
        };
        let widths: Vec<_> = (0..numeric.len()).map(width).collect();
        for row in &self.rows {
            let mut line = String::new();
            for ((cell, width), &is_number) in row.iter().zip(&widths).zip(&numeric) {
                let padding = " ".repeat(width - cell.width());
                let _ = match is_number {
                    true => write!(line, "  {padding}{cell}"),
                    false => write!(line, "  {cell}{padding}"),
                };
            }
            let _ = writeln!(out, "{}", line.trim_end());
        }
    }

    pub(crate) fn write_html(&self, out: &mut String) {
        let numeric = self.numeric();
        out.push_str("<div class=\"wide\"><table>\n");
        for (index, row) in self.rows.iter().enumerate() {
            // A row that goes on from the one above has no rule over it.
            let goes_on = index > 1 && row.first().is_some_and(String::is_empty);
            out.push_str(if goes_on {
                "<tr class=\"more\">"
            } else {
                "<tr>"
            });
            let tag = if index == 0 { "th" } else { "td" };
            for (cell, &is_number) in row.iter().zip(&numeric) {
                let class = if is_number { " class=\"number\"" } else { "" };
                let _ = write!(out, "<{tag}{class}>{}</{tag}>", Escaped(cell));
            }
            out.push_str("</tr>\n");
        }
        out.push_str("</table></div>\n");
    }
}
