//! `pcfg mask`: the size and the time of each token mask along a text.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use pushdown::{Constraint, Limits, Vocabulary};

use super::check::{objection, take_forgiving};
use crate::grammar_file::Reading;
use crate::records::Format;
use crate::{Global, files};

/// Walk a text token by token, and print how many tokens each mask allows and how long it took
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  echo '(3+(5*2))' | pcfg mask arithmetic.gbnf --tokenizer tokenizer.json"
)]
pub struct Args {
    /// A grammar file
    #[arg(value_name = "G")]
    pub grammar: PathBuf,
    /// A Hugging Face tokenizer.json, byte-level or SentencePiece
    #[arg(long, alias = "tokeniser", value_name = "FILE")]
    pub tokenizer: PathBuf,
    /// The text, cut by taking the longest token at each step [default: standard input]
    #[arg(long, short, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// The input is token ids, with white space or commas between them
    #[arg(long)]
    pub ids: bool,
    /// The ids of the tokens that end a text [default: those with a usual name, such as </s>]
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    pub end: Option<Vec<u32>>,
    /// How to print a row
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(serde::Serialize)]
struct Row<'a> {
    token: u32,
    text: &'a str,
    /// How many tokens were allowed in this token's place.
    allowed: u32,
    /// For filling the mask and taking the token.
    micros: f64,
}

impl Args {
    pub fn run(&self, global: &Global) -> Result<()> {
        let grammar = self.reading.gbnf(&self.grammar, global)?;
        let json = files::read_text(Some(&self.tokenizer), None)?;
        let vocabulary = Vocabulary::from_tokenizer_json(&json, self.end.as_deref());
        let vocabulary =
            Arc::new(vocabulary.with_context(|| self.tokenizer.display().to_string())?);
        let text = files::read_text(self.input.as_deref(), global.encoding)?;

        let start = Instant::now();
        let constraint = Constraint::new(&grammar, vocabulary.clone(), Limits::default());
        let constraint = constraint.with_context(|| self.grammar.display().to_string())?;
        let mut matcher = constraint.matcher();
        let compiling = start.elapsed().as_secs_f64() * 1e3;
        let (tokens, fault) = if self.ids {
            (read_ids(&text)?, None)
        } else {
            cut(&constraint, &text)
        };

        // All masks come before any printing, which would push them out of the processor's caches.
        let mut mask = vec![u32::MAX; vocabulary.mask_words()];
        let mut steps = Vec::with_capacity(tokens.len());
        let walked = tokens.iter().try_for_each(|&token| {
            let start = Instant::now();
            matcher.fill_mask(&mut mask)?;
            matcher.advance(token)?;
            let micros = start.elapsed().as_nanos() as f64 / 1e3;
            steps.push((mask.iter().map(|word| word.count_ones()).sum(), micros));
            anyhow::Ok(())
        });
        self.print(&vocabulary, &tokens, &steps)?;
        walked.with_context(|| format!("after {} tokens", steps.len()))?;
        if let Some(fault) = fault {
            bail!(fault);
        }
        let mean = steps.iter().map(|step| step.1).sum::<f64>() / steps.len().max(1) as f64;
        let state = if matcher.is_complete() {
            "complete"
        } else {
            "incomplete"
        };
        tracing::info!(
            "{} tokens, {mean:.2} µs each on average, after {compiling:.2} ms to compile; the text is {state}",
            steps.len()
        );
        Ok(())
    }

    fn print(&self, vocabulary: &Vocabulary, tokens: &[u32], steps: &[(u32, f64)]) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.format == Format::Text {
            writeln!(out, "token\tallowed\tmicros\ttext")?;
        }
        for (&token, &(allowed, micros)) in tokens.iter().zip(steps) {
            let spelling = vocabulary
                .token(token)
                .map_or(&[][..], |token| token.spelling());
            let text = &*String::from_utf8_lossy(spelling);
            match self.format {
                Format::Text => writeln!(out, "{token}\t{allowed}\t{micros:.2}\t{text:?}")?,
                Format::Jsonl => {
                    serde_json::to_writer(
                        &mut out,
                        &Row {
                            token,
                            text,
                            allowed,
                            micros,
                        },
                    )?;
                    writeln!(out)?;
                }
            }
        }
        Ok(out.flush()?)
    }
}

fn read_ids(text: &str) -> Result<Vec<u32>> {
    let words = text.split(|c: char| c.is_whitespace() || ",[]".contains(c));
    let id = |word: &str| {
        word.parse()
            .with_context(|| format!("{word:?} is not a token id"))
    };
    words.filter(|word| !word.is_empty()).map(id).collect()
}

/// The tokens of as much of the text as the grammar allows, and why that is not all of it.
fn cut(constraint: &Constraint, text: &str) -> (Vec<u32>, Option<String>) {
    let mut recogniser = constraint.recogniser();
    let (text, refused) = take_forgiving(&mut recogniser, text);
    let allowed = text.len() - refused.len();
    let (mut tokens, mut at) = (Vec::new(), 0);
    while let Some((token, length)) = constraint
        .vocabulary()
        .longest_prefix(&text.as_bytes()[at..allowed])
    {
        tokens.push(token);
        at += length;
    }
    let fault = if at < allowed {
        Some(grammar_core::SourceError::at(
            text,
            at,
            "no token of the vocabulary spells this",
        ))
    } else {
        (allowed < text.len()).then(|| objection(&mut recogniser, text, allowed))
    };
    (tokens, fault.map(|fault| format!("the input, {fault}")))
}
