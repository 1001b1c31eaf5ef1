//! The library crates' own calls, on the tiny and the large inputs of [`super::sizes`].

use std::process::Command;

use anyhow::{Context, Result};

use super::sizes::{self, LINES, THREADS, TRAINING_SENTENCES};
use super::{Bench, median, print_table};
use crate::shell;

pub(super) fn run(bench: &Bench) -> Result<()> {
    let build = [
        "build",
        "--release",
        "--package",
        "pcfg-cli",
        "--example",
        "calls",
    ];
    shell::run(shell::cargo().args(build))?;
    let mut calls = Command::new(shell::target_folder()?.join("release/examples/calls"));
    calls.current_dir(bench.scratch.path());
    calls.env("RAYON_NUM_THREADS", THREADS.to_string());

    bench.put_shipped_grammars()?;
    sizes::put_newspaper(bench, &[("train.txt", TRAINING_SENTENCES)])?;
    shell::run(&mut bench.line(sizes::TRAIN))?;

    bench.put("grammar.pcfg", shell::read(&bench.scratch("demo.pcfg"))?)?;
    bench.put_output("sentences.txt", "sample demo.pcfg -n 3")?;
    bench.put_output("trees.mrg", "sample demo.pcfg -n 3 --trees")?;
    bench.put_pieces("sum.txt", sizes::nested_sum(3))?;
    sizes::put_newspaper(bench, &[("train.txt", 3), ("newspaper.txt", 3)])?;
    let tiny = times(bench, &mut calls)?;

    bench.put("grammar.pcfg", sizes::large_grammar())?;
    bench.put_output("sentences.txt", &format!("sample demo.pcfg -n {LINES}"))?;
    sizes::put_large_treebank(bench, "trees.mrg")?;
    bench.put_pieces("sum.txt", sizes::nested_sum(LINES))?;
    let files = [
        ("train.txt", TRAINING_SENTENCES),
        ("newspaper.txt", LINES / 50),
    ];
    sizes::put_newspaper(bench, &files)?;
    let large = times(bench, &mut calls)?;

    let rows = tiny
        .into_iter()
        .zip(large)
        .map(|((call, tiny), (_, large))| {
            [
                format!("`{call}`"),
                format!("{:.2}", 1e3 * tiny),
                format!("{large:.3}"),
            ]
        });
    print_table(["Call", "Tiny, ms", "Large, s"], &Vec::from_iter(rows));
    Ok(())
}

/// Each call's median seconds.
fn times(bench: &Bench, calls: &mut Command) -> Result<Vec<(String, f64)>> {
    let mut all: Vec<(String, Vec<f64>)> = Vec::new();
    for _ in 0..bench.args.rounds.get() {
        for (at, line) in shell::output(calls)?.lines().enumerate() {
            let (call, seconds) = line.split_once('\t').context("a line with no time")?;
            if at == all.len() {
                all.push((call.into(), Vec::new()));
            }
            all[at].1.push(seconds.parse()?);
        }
    }
    let medians = all
        .into_iter()
        .map(|(call, seconds)| (call, median(seconds)));
    Ok(medians.collect())
}
