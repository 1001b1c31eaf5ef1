//! Exact parsing with grammar files read off the Penn sample.

use std::path::Path;

use anyhow::Result;

use super::{Bench, measure, print_table};
use crate::shell;

/// The sentences are parsed this many times over, so that start-up is a small part.
const COPIES: usize = 5;
const LONG_SENTENCE: usize = 250;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let mut rows = Vec::new();
    let cases = shell::root().join("../shared/cases/viterbi");
    for name in ["plain", "parent"].into_iter().filter(|_| cases.is_dir()) {
        let text = shell::read(&cases.join(name).with_extension("txt"))?;
        rows.push(row(
            bench,
            name,
            &cases.join(name).with_extension("pcfg"),
            &text,
        )?);
    }
    let sample = bench.args.corpora.prepare()?.join("penn-sample");
    let grammar = bench.scratch("extracted.pcfg");
    shell::output(
        bench
            .pcfg("extract", 2)
            .arg(sample.join("train.mrg"))
            .arg("-o")
            .arg(&grammar),
    )?;
    let text = shell::output(bench.pcfg("sentences", 2).arg(sample.join("test.mrg")))?;
    rows.push(row(bench, "default `extract`", &grammar, &text)?);
    let header = [
        "Grammar",
        "Ready, s",
        "Viterbi/s",
        "On two threads",
        "Inside/s",
        "250 words, s",
        "250 words, MB",
    ];
    print_table(header, &rows);
    Ok(())
}

fn row(bench: &Bench, name: &str, grammar: &Path, text: &str) -> Result<[String; 7]> {
    let (many, long) = (bench.scratch("many.txt"), bench.scratch("long.txt"));
    shell::write(&many, text.repeat(COPIES))?;
    let words = text.split_ascii_whitespace().filter(|word| *word != ".");
    shell::write(
        &long,
        words.take(LONG_SENTENCE).collect::<Vec<_>>().join(" "),
    )?;

    let ready = bench.seconds(bench.pcfg("parse", 1).arg(grammar))?;
    let speed = |command, threads| -> Result<String> {
        let seconds = bench.seconds(
            bench
                .pcfg(command, threads)
                .arg(grammar)
                .arg("-i")
                .arg(&many),
        )?;
        Ok(format!(
            "{:.0}",
            (COPIES * text.lines().count()) as f64 / (seconds - ready)
        ))
    };
    let long = measure(bench.pcfg("parse", 1).arg(grammar).arg("-i").arg(long))?;
    Ok([
        name.into(),
        format!("{ready:.3}"),
        speed("parse", 1)?,
        speed("parse", 2)?,
        speed("score", 1)?,
        format!("{:.2}", long.seconds),
        format!("{:.0}", long.megabytes),
    ])
}
