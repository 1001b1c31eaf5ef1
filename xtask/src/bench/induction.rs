//! Training and parsing on `wsj-open`, on two threads.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Bench, measure, median, print_table};
use crate::shell;

const THREADS: usize = 2;
/// Validation is outside the time taken, so it is kept short.
const VALIDATION_LINES: usize = 200;
/// The baseline gets this many times fewer steps, so that its turns take about as long as ours.
const BASELINE_STEP_RATIO: usize = 4;

/// The factored models' baseline. It takes their sizes too.
const FACTORED_BASELINE: &str = "scripts/factored_baseline.py";

/// A model to time.
struct Case {
    name: &'static str,
    kind: &'static str,
    /// Of a factored kind. There are twice as many preterminals.
    nonterminals: Option<usize>,
    batch: usize,
}

impl Case {
    const fn dense(kind: &'static str) -> Self {
        Self {
            name: kind,
            kind,
            nonterminals: None,
            batch: 4,
        }
    }

    const fn factored(name: &'static str, kind: &'static str, nonterminals: usize) -> Self {
        Self {
            name,
            kind,
            nonterminals: Some(nonterminals),
            batch: 16,
        }
    }
}

const CASES: [Case; 5] = [
    Case::dense("compound"),
    Case::dense("neural"),
    Case::factored("rank, N = 256", "rank", 256),
    Case::factored("simple, N = 256", "simple", 256),
    Case::factored("simple, N = 512", "simple", 512),
];

/// A line of our `metrics.jsonl`, or the line that the baseline prints.
#[derive(Deserialize)]
struct Progress {
    sentences: f64,
    #[serde(alias = "train_seconds")]
    seconds: f64,
}

/// Sentences a second and peak megabytes, for each round.
#[derive(Default)]
struct Rounds {
    speeds: Vec<f64>,
    megabytes: f64,
}

impl Rounds {
    fn add(&mut self, json_lines: &str, megabytes: f64) -> Result<()> {
        let (mut sentences, mut seconds) = (0.0, 0.0);
        for line in json_lines.lines() {
            let progress: Progress = serde_json::from_str(line).context(line.to_owned())?;
            sentences += progress.sentences;
            seconds += progress.seconds;
        }
        self.speeds.push(sentences / seconds);
        self.megabytes = self.megabytes.max(megabytes);
        Ok(())
    }

    fn speed(&self) -> Option<f64> {
        (!self.speeds.is_empty()).then(|| median(self.speeds.clone()))
    }
}

pub(super) fn run(bench: &Bench) -> Result<()> {
    let corpus = bench.args.corpora.prepare()?.join("wsj-open");
    let valid = shell::read(&corpus.join("valid.txt"))?;
    let valid: String = valid.split_inclusive('\n').take(VALIDATION_LINES).collect();
    shell::write(&bench.scratch("valid.txt"), valid)?;
    let test = shell::output(
        bench
            .pcfg("sentences", THREADS)
            .arg(corpus.join("test.mrg")),
    )?;
    let count = test.lines().count() as f64;
    shell::write(&bench.scratch("test.txt"), test)?;

    let (mut training, mut parsing) = (Vec::new(), Vec::new());
    for case in &CASES {
        let (row, folder) = train(bench, case, &corpus.join("train.txt"))?;
        training.push(row);
        let mut parse = bench.pcfg("parse", THREADS);
        let start_up = bench.seconds(parse.arg(folder))?;
        let whole = bench.seconds(parse.arg("-i").arg(bench.scratch("test.txt")))?;
        parsing.push([
            case.name.into(),
            format!("{:.0}", count / (whole - start_up)),
            format!("{start_up:.2}"),
            format!("{:.0}", count / whole),
        ]);
    }
    let header = [
        "Training",
        "Sentences/s",
        "Baseline",
        "Ratio",
        "Peak MB",
        "Baseline's MB",
    ];
    print_table(header, &training);
    let header = [
        "Parsing",
        "Sentences/s",
        "Start-up, s",
        "Sentences/s with start-up",
    ];
    print_table(header, &parsing);
    Ok(())
}

/// Times ours and the baseline in turn. Returns the table's row and a trained model.
fn train(bench: &Bench, case: &Case, text: &Path) -> Result<([String; 6], PathBuf)> {
    let args = bench.args;
    let (mut ours, mut theirs) = (Rounds::default(), Rounds::default());
    let folder = |round| bench.scratch(format!("{}-{round}", case.name));
    let shared = [
        "--model",
        case.kind,
        "--batch-size",
        &case.batch.to_string(),
    ];
    // Every case reads about as many sentences.
    let steps = (args.steps * 4).div_ceil(case.batch);
    let (mut script, mut sizes) = (args.baseline.clone(), String::new());
    if let Some(count) = case.nonterminals {
        let has_torch = measure(Command::new(&args.python).args(["-c", "import torch"])).is_ok();
        script = has_torch.then(|| shell::root().join(FACTORED_BASELINE));
        sizes = format!(
            "[model]\nnonterminals = {count}\npreterminals = {}\n",
            2 * count
        );
    }
    let config = bench.scratch("sizes.toml");
    shell::write(&config, sizes)?;
    for round in 0..args.rounds.get() {
        eprintln!("Training {}, round {}", case.name, round + 1);
        let mut induce = bench.pcfg("induce", THREADS);
        induce.arg(text).args(shared).arg("--config").arg(&config);
        induce.args(["--max-steps", &steps.to_string()]);
        induce
            .arg("--valid")
            .arg(bench.scratch("valid.txt"))
            .arg("--out")
            .arg(folder(round));
        let megabytes = measure(&mut induce)?.megabytes;
        ours.add(
            &shell::read(&folder(round).join("metrics.jsonl"))?,
            megabytes,
        )?;

        if let Some(script) = &script {
            let mut baseline = Command::new(&args.python);
            baseline.arg(script).arg(text).args(shared);
            if case.nonterminals.is_some() {
                baseline.arg("--config").arg(&config);
            }
            baseline.args(["--steps", &steps.div_ceil(BASELINE_STEP_RATIO).to_string()]);
            let measured = measure(baseline.args(["--threads", &THREADS.to_string()]))
                .context("the baseline did not run; `--python` names a Python that has torch")?;
            theirs.add(&measured.output, measured.megabytes)?;
        }
    }
    let cell = |value: Option<f64>, digits| value.map_or("-".into(), |x| format!("{x:.digits$}"));
    let ratio = ours
        .speed()
        .zip(theirs.speed())
        .map(|(ours, theirs)| ours / theirs);
    let row = [
        case.name.into(),
        cell(ours.speed(), 1),
        cell(theirs.speed(), 1),
        cell(ratio, 2),
        cell(Some(ours.megabytes), 0),
        cell(ratio.map(|_| theirs.megabytes), 0),
    ];
    Ok((row, folder(0)))
}
