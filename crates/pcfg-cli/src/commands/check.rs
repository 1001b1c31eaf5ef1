//! `pcfg check`: whether a text is in a grammar's language.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use grammar_core::gbnf::{show_chars, show_text};
use grammar_core::{CharSet, SourceError};
use pushdown::{Automaton, Recogniser};
use unicode_normalization::UnicodeNormalization;

use crate::grammar_file::Reading;
use crate::{Global, files};

/// How many stacks a trace shows at each step, and how much of each.
const STACKS: usize = 4;
const DEPTH: usize = 12;

/// Tell whether the whole input is in a grammar's language: exit code 0 if so, 1 if not
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  echo '(3+(5*2))' | pcfg check arithmetic.gbnf")]
pub struct Args {
    /// A grammar file; in a grammar over words, one space stands between two words
    #[arg(value_name = "G")]
    pub grammar: PathBuf,
    /// The text, which may end in one newline that the grammar lacks [default: standard input]
    #[arg(long, short, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Print the state and the stack after each character
    #[arg(long)]
    pub trace: bool,
    #[command(flatten)]
    pub reading: Reading,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        let grammar = self.reading.gbnf(&self.grammar, global)?;
        let automaton =
            Automaton::new(&grammar, None).with_context(|| self.grammar.display().to_string())?;
        let start = Recogniser::new(Arc::new(automaton));
        let text = files::read_text(self.input.as_deref(), global.encoding)?;
        let mut recogniser = start.clone();
        let (meant, rest) = take_forgiving(&mut recogniser, &text);
        let is_in = rest.is_empty() && recogniser.is_complete();
        let taken = meant.len() - rest.len();
        let verdict = match is_in {
            true => "accepted\n".into(),
            false => format!("rejected: {}\n", objection(&mut recogniser, meant, taken)),
        };
        if !is_in && is_in_another_form(&start, &text) {
            tracing::warn!(
                "the text and the grammar write accents in different Unicode forms; save both as NFC"
            );
        }
        let traced = if self.trace {
            trace(start, &text[..taken])
        } else {
            Ok(())
        };
        // The exit code is the answer, so a closed pipe must not turn a "no" into success.
        match traced
            .map_err(anyhow::Error::from)
            .and_then(|()| files::print(verdict))
        {
            Err(error) if !crate::is_closed_pipe(&error) => Err(error),
            _ => Ok(ExitCode::from(u8::from(!is_in))),
        }
    }
}

/// The language is one of code points, as a mask's must be, but `é` can be written as one or two.
fn is_in_another_form(start: &Recogniser, text: &str) -> bool {
    let accepts = |form: String| {
        let mut recogniser = start.clone();
        form != text
            && take_forgiving(&mut recogniser, &form).1.is_empty()
            && recogniser.is_complete()
    };
    !text.is_ascii() && (accepts(text.nfc().collect()) || accepts(text.nfd().collect()))
}

/// Takes all it can of `text`. Returns the text without a final newline that the grammar has no
/// use for, and the part of that which was not taken.
pub(super) fn take_forgiving<'a>(recogniser: &mut Recogniser, text: &'a str) -> (&'a str, &'a str) {
    let body = text
        .strip_suffix("\r\n")
        .or(text.strip_suffix('\n'))
        .unwrap_or(text);
    let rest = recogniser.take_text(body);
    if rest.is_empty() && recogniser.complete_with(&text.as_bytes()[body.len()..]) {
        return (text, "");
    }
    (body, rest)
}

/// What stands at `offset`, where the recogniser stopped, and what could have.
pub(super) fn objection(recogniser: &mut Recogniser, text: &str, offset: usize) -> SourceError {
    let found = match text[offset..].chars().next() {
        Some(character) => format!("found {}", show_text(&character.to_string())),
        None => "the text ends too early".into(),
    };
    SourceError::at(
        text,
        offset,
        format!("{found}; expected {}", expected(recogniser)),
    )
}

fn expected(recogniser: &mut Recogniser) -> String {
    let forced = recogniser.forced_bytes();
    let forced = forced
        .utf8_chunks()
        .next()
        .map_or("", |chunk| chunk.valid());
    if !forced.is_empty() {
        return show_text(&forced[..forced.floor_char_boundary(40)]);
    }
    let next = recogniser.next_characters();
    match (next.is_empty(), recogniser.is_complete()) {
        (true, true) => "the end".into(),
        (true, false) => "a token that the grammar names".into(),
        (false, true) => format!("{} or the end", list(&next)),
        (false, false) => list(&next),
    }
}

/// A small set piece by piece, as `"+" "-" [0-9]`, and a large one as a class.
fn list(set: &CharSet) -> String {
    const CHARACTERS: usize = 100;
    const PIECES: usize = 16;
    let characters = set.ranges().iter().flat_map(|&(low, high)| low..=high);
    let characters: Vec<_> = characters.take(CHARACTERS + 1).collect();
    let joins = |a: &char, b: &char| {
        a.is_alphanumeric() && b.is_alphanumeric() && *a as u32 + 1 == *b as u32
    };
    let show = |run: &[char]| show_chars(&CharSet::new([(run[0], run[run.len() - 1])]));
    let pieces: Vec<_> = characters.chunk_by(joins).map(show).collect();
    if characters.len() > CHARACTERS || pieces.len() > PIECES {
        return show_chars(set);
    }
    pieces.join(" ")
}

fn trace(mut recogniser: Recogniser, text: &str) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    writeln!(out, "{:<8} {:<24} state < stack", "read", "next")?;
    for piece in [""].into_iter().chain(text.split_inclusive(|_| true)) {
        recogniser.take_text(piece);
        let mut read = if piece.is_empty() {
            String::new()
        } else {
            show_text(piece)
        };
        let mut next = expected(&mut recogniser);
        let stacks = recogniser.stacks(STACKS + 1, DEPTH + 1);
        for stack in stacks.iter().take(STACKS) {
            let mut places: Vec<_> = stack.iter().take(DEPTH).map(ToString::to_string).collect();
            places.extend((stack.len() > DEPTH).then(|| "...".into()));
            places.extend(stack.is_empty().then(|| "done".into()));
            writeln!(out, "{read:<8} {next:<24} {}", places.join(" < "))?;
            (read, next) = Default::default();
        }
        if stacks.len() > STACKS {
            writeln!(out, "{read:<8} {next:<24} and more")?;
        }
    }
    out.flush()
}
