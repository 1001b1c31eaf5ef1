//! The table as a page.

use std::collections::BTreeSet;

use super::pcfg::LABELS;
use super::record::Record;
use super::systems::Output;
use super::table::{Agreement, JobRow, Row, Table};
use crate::shell::markdown_table;

impl Table {
    pub fn markdown(&self) -> String {
        let (title, warning) = match self.quick {
            false => ("Results", ""),
            true => (
                "Quick check",
                "**One short run of each model. These figures show that everything runs, not how \
                 well the models do.**\n\n",
            ),
        };
        let finished = self.jobs.iter().filter(|job| job.result.is_some()).count();
        let partial = match finished == self.jobs.len() {
            true => String::new(),
            false => format!(
                "**Partial: {finished} of {} jobs have finished.** A row's figures are of its \
                 finished seeds.\n\n",
                self.jobs.len()
            ),
        };
        let elsewhere = match self.corpus.as_str() {
            "ptb" => "",
            _ => ", which is another test set",
        };
        let scored = self.rows.iter().filter(|row| !row.runs.is_empty());
        format!(
            "# {title} on `{corpus}`\n\n\
             Made by `cargo xtask reproduce`. Unlabelled F1 on {sentences} test sentences, under \
             the `{protocol}` protocol.\n\n\
             {warning}{partial}{main}\n\
             The published figures are on section 23 of the Penn Treebank{elsewhere}. A star marks \
             one from a secondary source.\n\
             MBR is minimum-risk decoding. The prior is what a system is told about the direction \
             of branching.\n\
             Perplexity is on the validation text, and is a bound for the compound PCFG. Minutes \
             are one run's training and validation.\n\n\
             ## Recall by label, and agreement\n\n{recall}\n\
             Agreement is the sentence F1 between two seeds' trees, averaged over all pairs.\n\n\
             ## Learning curves\n\n![Validation perplexity by epoch](curves.svg)\n\n\
             ## Jobs\n\n{jobs}\n\
             [table.json](table.json) has each job's settings, data checksums and curve.\n",
            corpus = self.corpus,
            sentences = self.sentences,
            protocol = self.data.protocol,
            main = markdown_table(MAIN, self.rows.iter().map(main_cells)),
            recall = markdown_table(
                [
                    &["System", "Decoding", "Prior", "Seeds"],
                    &LABELS[..],
                    &["Agreement"]
                ]
                .concat(),
                scored.map(recall_cells)
            ),
            jobs = markdown_table(JOBS, self.jobs.iter().map(job_cells)),
        )
    }
}

const MAIN: [&str; 12] = [
    "System",
    "Decoding",
    "Prior",
    "Seeds",
    "Sentence F1",
    "Deviation",
    "Best",
    "Corpus F1",
    "Perplexity",
    "Minutes",
    "Published mean, section 23",
    "Published best, section 23",
];

const JOBS: [&str; 8] = [
    "Job",
    "State",
    "Viterbi",
    "MBR",
    "Perplexity",
    "Minutes",
    "Commit",
    "Hardware",
];

/// Users' names and programs' messages stay text.
fn text(raw: &str) -> String {
    let escaped = raw.chars().map(|mark| match mark {
        '\\' | '|' | '*' | '_' | '`' | '[' | ']' | '<' | '>' | '&' | '~' | '$' => {
            format!("\\{mark}")
        }
        _ if mark.is_control() => " ".into(),
        _ => mark.into(),
    });
    escaped.collect()
}

fn figure(value: Option<f64>) -> String {
    value.map_or(String::new(), |value| format!("{value:.1}"))
}

fn heading(row: &Row) -> Vec<String> {
    let finished = row.finished();
    let others = row.runs.iter().filter(|(state, _)| **state != "finished");
    let others: Vec<_> = others
        .map(|(state, count)| format!("{count} {state}"))
        .collect();
    let seeds = match row.runs.values().sum::<usize>() {
        0 if row.sentence_f1.is_none() => "published only".into(),
        0 => String::new(),
        all if all == finished => all.to_string(),
        all => format!("**{finished} of {all} seeds** ({})", others.join(", ")),
    };
    let decoder = row.output.map_or("", Output::title);
    let prior = row.prior.as_deref().unwrap_or_default();
    vec![text(&row.title), decoder.into(), text(prior), seeds]
}

fn main_cells(row: &Row) -> Vec<String> {
    let f1 = row.sentence_f1.as_ref();
    let several = f1.filter(|f1| f1.deviation.is_some());
    let figures = [
        f1.map(|f1| f1.mean),
        several.and_then(|f1| f1.deviation),
        several.map(|f1| f1.best),
        row.corpus_f1,
        row.perplexity,
    ];
    let minutes = row.minutes.iter();
    let minutes = minutes.map(|(workers, minutes)| format!("{minutes:.1} ({workers})"));
    let published = row.published.as_ref();
    let published = [
        published.map(|published| &published.mean),
        published.and_then(|published| published.best.as_ref()),
    ];
    let mut cells = heading(row);
    cells.extend(figures.map(figure));
    cells.push(minutes.collect::<Vec<_>>().join("; "));
    cells.extend(published.map(|figure| figure.map_or(String::new(), |figure| text(figure))));
    cells
}

fn recall_cells(row: &Row) -> Vec<String> {
    let mut cells = heading(row);
    cells.extend(LABELS.map(|label| figure(row.recall.get(label).copied())));
    let Agreement { f1, runs } = row.agreement;
    cells.push(match f1.is_some() && runs < row.finished() {
        true => format!("{} ({runs} seeds)", figure(f1)),
        false => figure(f1),
    });
    cells
}

fn job_cells(job: &JobRow) -> Vec<String> {
    let mut cells = vec![text(&job.name), text(&job.state)];
    if let Some(record) = &job.result {
        if let Some(epochs) = record.inherited() {
            cells[1] += &format!("; took up a run with {epochs} epoch(s) done");
        }
        if let Some(name) = &record.single {
            let how = match record.dev_f1.is_empty() {
                true => "its first member",
                false => "chosen on the development trees",
            };
            cells[1] += &format!("; alone: {}, {how}", text(name));
        }
        let f1 = |output| Some(record.scores.get(&output)?.f1.sentence_f1);
        let figures = [f1(Output::Viterbi), f1(Output::Mbr), record.perplexity];
        cells.extend(figures.map(figure));
        cells.push(format!("{:.1} ({})", record.minutes, record.workers()));
        cells.extend(origin(record));
    }
    cells.resize(JOBS.len(), String::new());
    cells
}

/// The commits and the hardware of all its sittings.
fn origin(record: &Record) -> [String; 2] {
    let (mut commits, mut hardware) = (BTreeSet::new(), BTreeSet::new());
    for sitting in &record.sittings {
        let commit = sitting.commit.as_deref().unwrap_or("unknown");
        let dirty = commit.ends_with("-dirty").then_some(", edited");
        let given = (!sitting.built_from_commit).then_some(", binary given");
        let notes: String = [dirty, given].into_iter().flatten().collect();
        commits.insert(format!("{commit:.7}{notes}"));
        hardware.insert(sitting.hardware.clone());
    }
    [commits, hardware].map(|all| text(&Vec::from_iter(all).join("; ")))
}
