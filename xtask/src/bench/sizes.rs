//! Every command on a tiny input, and on ten times the usual size.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::iter::repeat_n;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::{Bench, measure, median, print_table};
use crate::{python, shell};

pub(super) const THREADS: usize = 2;
pub(super) const LINES: usize = 1_000_000;
pub(super) const TRAINING_SENTENCES: usize = 400_000;

impl Bench<'_> {
    /// `line` is the arguments of `pcfg`, with spaces between them, run in the scratch folder.
    pub(super) fn line(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = self.pcfg(words.next().unwrap_or_default(), THREADS);
        command.current_dir(self.scratch.path()).args(words);
        command
    }

    pub(super) fn put(&self, name: &str, text: impl AsRef<[u8]>) -> Result<()> {
        Ok(std::fs::write(self.scratch(name), text)?)
    }

    pub(super) fn put_output(&self, name: &str, line: &str) -> Result<()> {
        shell::run(self.line(line).stdout(File::create(self.scratch(name))?))
    }

    /// Large files are never held here: a child's peak memory counts this process's too.
    pub(super) fn put_pieces<'a>(
        &self,
        name: &str,
        mut pieces: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let mut file = BufWriter::new(File::create(self.scratch(name))?);
        pieces.try_for_each(|piece| file.write_all(piece.as_bytes()))?;
        Ok(file.flush()?)
    }

    pub(super) fn put_shipped_grammars(&self) -> Result<()> {
        self.put("demo.pcfg", include_str!("../../../corpora/demo.pcfg"))?;
        self.put(
            "sums.gbnf",
            include_str!("../../../scripts/grammars/arithmetic.gbnf"),
        )
    }

    fn row(&self, title: String, command: &mut Command) -> Result<[String; 3]> {
        let (mut seconds, mut megabytes) = (Vec::new(), Vec::new());
        for _ in 0..self.args.rounds.get() {
            let measured = measure::without_output(command)?;
            seconds.push(measured.seconds);
            megabytes.push(measured.megabytes);
        }
        let (seconds, megabytes) = (median(seconds), median(megabytes));
        Ok([title, format!("{seconds:.3}"), format!("{megabytes:.0}")])
    }

    fn time(&self, lines: &[&str]) -> Result<()> {
        let rows = lines
            .iter()
            .map(|line| self.row(format!("`{line}`"), &mut self.line(line)));
        let rows: Vec<_> = rows.collect::<Result<_>>()?;
        print_table(["Command", "Seconds", "MB"], &rows);
        Ok(())
    }

    /// Prints how long a running command takes to answer one more line.
    fn time_typing(&self, line: &str, sentence: &str) -> Result<()> {
        let mut command = self.line(line);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut answers = BufReader::new(child.stdout.take().context("no pipe")?).lines();
        let mut seconds = Vec::new();
        for _ in 0..21 {
            let start = Instant::now();
            let input = child.stdin.as_mut().context("no pipe")?;
            input.write_all(format!("{sentence}\n").as_bytes())?;
            answers.next().context("no answer")??;
            seconds.push(start.elapsed().as_secs_f64());
        }
        ensure!(child.wait()?.success(), "`{line}` failed");
        println!(
            "\n`{line}` answers a typed line in {:.2} ms",
            1e3 * median(seconds)
        );
        Ok(())
    }
}

pub(super) fn tiny(bench: &Bench) -> Result<()> {
    bench.put_shipped_grammars()?;
    bench.put_output("few.txt", "sample demo.pcfg -n 3")?;
    bench.put_output("few.mrg", "sample demo.pcfg -n 3 --trees")?;
    bench.put("sum.txt", "(3+(5*2))")?;
    let tokenizer = serde_json::json!({
        "model": { "vocab": { "(": 0, ")": 1, "+": 2, "*": 3, "2": 4, "3": 5, "5": 6 } },
        "decoder": { "type": "ByteLevel" },
        "added_tokens": [{ "id": 7, "content": "</s>", "special": true }],
    });
    bench.put("tokens.json", tokenizer.to_string())?;
    bench.time(&[
        "parse demo.pcfg -i few.txt",
        "score demo.pcfg -i few.txt",
        "sample demo.pcfg -n 3",
        "stats demo.pcfg few.txt",
        "convert demo.pcfg --cnf",
        "induce few.txt --init demo.pcfg -o em --overwrite",
        "check sums.gbnf -i sum.txt",
        "mask sums.gbnf -i sum.txt --tokenizer tokens.json",
        "extract few.mrg -o few.pcfg",
        "sentences few.mrg",
        "eval few.mrg few.mrg",
        "draw few.mrg",
    ])?;
    bench.time_typing("parse demo.pcfg", "the dog saw a cat")?;
    bench.time_typing("score demo.pcfg", "the dog saw a cat")
}

pub(super) fn nested_sum(depth: usize) -> impl Iterator<Item = &'static str> {
    repeat_n("(1+", depth)
        .chain(["1"])
        .chain(repeat_n(")", depth))
}

pub(super) fn text(bench: &Bench) -> Result<()> {
    bench.put_shipped_grammars()?;
    let sample = format!("sample demo.pcfg -n {LINES}");
    bench.put_output("million.txt", &sample)?;
    bench.put_output("tenth.txt", &format!("sample demo.pcfg -n {}", LINES / 10))?;
    bench.put_pieces("nested.txt", nested_sum(LINES))?;
    bench.time(&[
        &sample,
        "parse demo.pcfg -i tenth.txt",
        "parse demo.pcfg -i million.txt",
        "score demo.pcfg -i tenth.txt",
        "score demo.pcfg -i million.txt",
        "stats million.txt",
        "induce tenth.txt --init demo.pcfg --epochs 1 -o em --overwrite",
        "check sums.gbnf -i nested.txt",
    ])
}

/// 100,000 random rules of two or three symbols under 500 phrases, and 200,000 words under 200 tags.
pub(super) fn large_grammar() -> String {
    let (mut text, mut random) = (String::new(), fastrand::Rng::with_seed(1));
    for rule in 0..100_000 {
        let children = (0..random.usize(2..=3)).map(|_| match random.f32() < 0.35 {
            true => format!(" P{}", random.usize(..500)),
            false => format!(" T{}", random.usize(..200)),
        });
        let _ = writeln!(
            text,
            "P{} ->{} [0.005]",
            rule / 200,
            children.collect::<String>()
        );
    }
    for rule in 0..200_000 {
        let _ = writeln!(text, "T{} -> 'w{}' [0.001]", rule / 1000, rule % 50_000);
    }
    text
}

/// Writes `large.pcfg`, and 100 of its sentences of 10 to 30 words.
fn put_large_grammar(bench: &Bench) -> Result<()> {
    bench.put("large.pcfg", large_grammar())?;
    let sampled = shell::output(&mut bench.line("sample large.pcfg -n 2000"))?;
    let sentences = sampled.split_inclusive('\n');
    let sentences = sentences.filter(|line| (10..=30).contains(&line.split(' ').count()));
    bench.put("hundred.txt", sentences.take(100).collect::<String>())
}

pub(super) fn grammar(bench: &Bench) -> Result<()> {
    put_large_grammar(bench)?;
    bench.time(&[
        "convert large.pcfg -o large.bin",
        "convert large.pcfg --cnf",
        "stats large.pcfg",
        "sample large.pcfg -n 10000",
        "parse large.pcfg",
        "parse large.bin",
        "parse large.bin -i hundred.txt",
        "score large.bin -i hundred.txt",
    ])
}

/// Writes 109 times the Penn sample's 3,669 trees.
pub(super) fn put_large_treebank(bench: &Bench, name: &str) -> Result<()> {
    let sample = bench.args.corpora.prepare()?.join("penn-sample/train.mrg");
    bench.put_pieces(name, repeat_n(&*shell::read(&sample)?, 109))
}

pub(super) fn treebank(bench: &Bench) -> Result<()> {
    put_large_treebank(bench, "large.mrg")?;
    bench.time(&[
        "sentences large.mrg",
        "stats large.mrg",
        "extract large.mrg -o read.pcfg",
        "eval large.mrg large.mrg",
    ])
}

/// Writes the training text, over and over, to files of these many lines.
pub(super) fn put_newspaper(bench: &Bench, files: &[(&str, usize)]) -> Result<()> {
    let text = shell::read(&bench.args.corpora.prepare()?.join("wsj-open/train.txt"))?;
    files.iter().try_for_each(|&(name, count)| {
        bench.put_pieces(name, text.split_inclusive('\n').cycle().take(count))
    })
}

pub(super) const TRAIN: &str =
    "induce train.txt --model neural --max-steps 100 -o model --overwrite";

pub(super) fn model(bench: &Bench) -> Result<()> {
    put_newspaper(
        bench,
        &[("few.txt", 100), ("train.txt", TRAINING_SENTENCES)],
    )?;
    bench.time(&[
        "settings",
        "induce few.txt --model neural --max-steps 1 -o model --overwrite",
        TRAIN,
        "parse model -i few.txt",
        "score model -i few.txt",
        "sample model -n 100",
        "inspect model",
        "export model -o model.pcfg",
    ])?;
    bench.time_typing("parse model", "the company said it would sell the unit")
}

/// Takes several minutes.
pub(super) fn large_model(bench: &Bench) -> Result<()> {
    let files = [
        ("train.txt", TRAINING_SENTENCES),
        ("tenth.txt", LINES / 10),
        ("million.txt", LINES),
    ];
    put_newspaper(bench, &files)?;
    shell::run(&mut bench.line(TRAIN))?;
    bench.time(&["parse model -i tenth.txt", "parse model -i million.txt"])
}

pub(super) fn python(bench: &Bench) -> Result<()> {
    let module = python::stage(&["--package", "pcfg-py"])?;
    bench.put_shipped_grammars()?;
    bench.put_output("million.txt", &format!("sample demo.pcfg -n {LINES}"))?;
    put_large_grammar(bench)?;
    let rows = [
        "load('demo.pcfg').parse('the dog saw a cat')",
        "load('demo.pcfg').parse_all(list(open('million.txt')))",
        "load('demo.pcfg').score_all(list(open('million.txt')))",
        "load('large.pcfg').parse_all(list(open('hundred.txt')))",
    ];
    let rows = rows.iter().map(|call| {
        let mut command = python::command(&bench.args.python, &[&module])?;
        command.current_dir(bench.scratch.path());
        command.env("RAYON_NUM_THREADS", THREADS.to_string());
        command.args(["-c", &format!("import pcfg; pcfg.Grammar.{call}")]);
        bench.row(format!("`{call}`"), &mut command)
    });
    let rows: Vec<_> = rows.collect::<Result<_>>()?;
    print_table(
        ["`pcfg.Grammar`, with Python's start", "Seconds", "MB"],
        &rows,
    );
    Ok(())
}
