//! Streams sentences through `parse` and `score`: one output line for each input line.
//!
//! A batch is whatever one read returns. A file gives large batches and a terminal single lines,
//! so memory is constant and a typed line is answered at once.

use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result};
use grammar_core::Unit;
use grammar_core::text::{self, Decoder, Encoding};
use rayon::prelude::*;

use crate::records::{Format, Record};
use crate::{Global, files};

const READ_BYTES: usize = 1 << 18;
const MAX_BATCH_LINES: usize = 4096;
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The arguments that `parse` and `score` share.
#[derive(Debug, clap::Args)]
pub struct Stream {
    /// Tokenised text, a sentence a line [default: standard input]
    #[arg(long, short, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// How to print each line's result
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Counted from one.
    pub number: usize,
    /// Without its line end. It may be blank.
    pub text: &'a str,
}

impl<'a> Line<'a> {
    pub fn tokens(&self) -> Vec<&'a str> {
        text::tokens(self.text).collect()
    }
}

impl Stream {
    /// Prints the records that `answer` gives for each batch: one for each line, in order. An
    /// over-long line gets the record of `failure` instead. Lines of characters may look like
    /// anything, so only those of words draw advice. Returns how many lines were over-long.
    pub fn run<R: Record>(
        &self,
        unit: Unit,
        global: &Global,
        failure: impl Fn(&str) -> R,
        mut answer: impl FnMut(&[Line]) -> Result<Vec<R>>,
    ) -> Result<usize> {
        let mut over_long = 0;
        let (source, name) = files::open(self.input.as_deref())?;
        for_each_batch(source, &name, global.encoding, |batch| {
            if unit == Unit::Words && batch[0].number == 1 {
                advise(&name, batch);
            }
            let fits = |line: &Line| line.text.len() <= MAX_LINE_BYTES;
            for lines in batch.chunk_by(|left, right| fits(left) && fits(right)) {
                let records = if fits(&lines[0]) {
                    answer(lines)?
                } else {
                    over_long += 1;
                    vec![failure("longer than 1 MiB; expected a sentence a line")]
                };
                self.print(lines, &records)?;
            }
            Ok(())
        })?;
        Ok(over_long)
    }

    fn print<R: Record>(&self, lines: &[Line], records: &[R]) -> Result<()> {
        assert_eq!(lines.len(), records.len(), "one record a line");
        for (line, record) in lines.iter().zip(records) {
            if let Some(problem) = record.problem() {
                tracing::warn!("line {}: {problem}", line.number);
            }
        }
        let pieces = records.par_chunks(256).map(|records| {
            let mut out = String::new();
            for record in records {
                match self.format {
                    Format::Text => record.write_text(&mut out),
                    Format::Jsonl => out += &serde_json::to_string(record)?,
                }
                out.push('\n');
            }
            Ok(out)
        });
        let pieces: Vec<String> = pieces.collect::<Result<_>>()?;
        pieces.iter().try_for_each(files::print)
    }
}

/// A grammar with unknown-word classes parses anything, so a mix-up would otherwise go unseen.
fn advise(name: &str, first: &[Line]) {
    let opening: Vec<&str> = first.iter().take(100).map(|line| line.text).collect();
    if treebank::looks_like_trees(&opening.join("\n")) {
        tracing::warn!("{name} holds trees, not sentences; `pcfg sentences` prints their text");
    } else if treebank::looks_untokenised(first.iter().map(Line::tokens)) {
        tracing::warn!("{name} is not tokenised; put spaces between words and punctuation");
    }
}

/// A line over the limit arrives cut short, but still over the limit.
fn for_each_batch(
    mut source: impl Read,
    name: &str,
    encoding: Option<&'static Encoding>,
    mut visit: impl FnMut(&[Line]) -> Result<()>,
) -> Result<()> {
    let mut decoder = Decoder::new(encoding);
    let mut bytes = vec![0; READ_BYTES];
    let mut pending = String::new();
    let mut next_number = 1;
    let mut after_carriage_return = false;
    loop {
        let count = match source.read(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => result.with_context(|| format!("cannot read {name}"))?,
        };
        let searched = pending.len();
        let decoded = decoder.push(&bytes[..count], count == 0, &mut pending);
        if !pending.is_empty() {
            // The two halves of a CRLF can come in different reads.
            let split_pair = after_carriage_return && pending.starts_with('\n');
            after_carriage_return = pending.ends_with('\r');
            pending.drain(..usize::from(split_pair));
        }
        let complete = match pending[searched..].rfind(['\n', '\r']) {
            _ if count == 0 && decoded.is_ok() => pending.len(),
            Some(at) => searched + at + 1,
            None => 0,
        };
        let lines: Vec<Line> = (next_number..)
            .zip(text::lines(&pending[..complete]))
            .map(|(number, text)| Line { number, text })
            .collect();
        next_number += lines.len();
        lines.chunks(MAX_BATCH_LINES).try_for_each(&mut visit)?;
        decoded.with_context(|| name.to_owned())?;
        if count == 0 {
            return Ok(());
        }
        pending.drain(..complete);
        pending.truncate(pending.ceil_char_boundary(MAX_LINE_BYTES + 1));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The batches seen when the input arrives in these pieces, and the error if any.
    fn batches(pieces: &[&'static [u8]]) -> (Vec<String>, Result<()>) {
        let empty: Box<dyn Read> = Box::new(io::empty());
        let source = pieces
            .iter()
            .fold(empty, |source, piece| Box::new(source.chain(*piece)));
        let mut seen = Vec::new();
        let result = for_each_batch(source, "input", None, |lines| {
            let show = |line: &Line| format!("{}:{}", line.number, line.text);
            seen.push(lines.iter().map(show).collect::<Vec<_>>().join(" "));
            Ok(())
        });
        (seen, result)
    }

    #[test]
    fn complete_lines_are_answered_as_they_arrive() {
        let (seen, result) = batches(&[b"\xef\xbb\xbfa\n\nb", b"c\r", b"\n", b"\nd\re"]);
        assert_eq!(seen, ["1:a 2:", "3:bc", "4: 5:d", "6:e"]);
        assert!(result.is_ok());
    }

    #[test]
    fn lines_before_bad_bytes_are_answered() {
        let (seen, result) = batches(&[b"a\nb\xff\nc\n"]);
        assert_eq!(seen, ["1:a"]);
        assert!(format!("{:#}", result.unwrap_err()).starts_with("input: line 2"));
    }

    #[test]
    fn a_huge_line_is_not_held_and_shifts_nothing() {
        let source = io::repeat(b'x').take(5 << 20).chain(&b"\nab\n"[..]);
        let mut lengths = Vec::new();
        for_each_batch(source, "input", None, |lines| {
            lengths.extend(lines.iter().map(|line| line.text.len()));
            Ok(())
        })
        .unwrap();
        assert!((MAX_LINE_BYTES + 1..2 * MAX_LINE_BYTES).contains(&lengths[0]));
        assert_eq!(lengths[1..], [2]);
    }
}
