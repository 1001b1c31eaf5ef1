//! Gathers the jobs' results into rows. `table.json` is this, and `table.md` is made from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use report::LineChart;
use serde::Serialize;

use super::Grid;
use super::corpus::Data;
use super::gather::Stored;
use super::job::{Job, State};
use super::pcfg::{LABELS, Scores};
use super::record::{self, Record};
use super::systems::{Output, Published};
use crate::shell;

pub const TABLE: &str = "table.json";

#[derive(Serialize)]
pub struct Table {
    pub corpus: String,
    /// Short runs, which say nothing about accuracy.
    pub quick: bool,
    pub data: Data,
    pub sentences: usize,
    pub rows: Vec<Row>,
    pub jobs: Vec<JobRow>,
}

#[derive(Default, Serialize)]
pub struct Row {
    pub title: String,
    pub output: Option<Output>,
    pub prior: Option<String>,
    /// How many of the runs are in each state. The figures are of the finished ones.
    pub runs: BTreeMap<&'static str, usize>,
    pub sentence_f1: Option<Spread>,
    pub corpus_f1: Option<f64>,
    pub perplexity: Option<f64>,
    /// The mean, for each thing that runs were timed on.
    pub minutes: BTreeMap<String, f64>,
    pub recall: BTreeMap<&'static str, f64>,
    #[serde(flatten)]
    pub agreement: Agreement,
    #[serde(rename = "published_on_section_23")]
    pub published: Option<Published>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Agreement {
    /// The mean sentence F1 between two runs' trees.
    #[serde(rename = "agreement")]
    pub f1: Option<f64>,
    /// How many runs that is of. Results from another machine may have come without their trees.
    #[serde(rename = "agreement_runs")]
    pub runs: usize,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Spread {
    pub mean: f64,
    /// The sample standard deviation.
    pub deviation: Option<f64>,
    pub best: f64,
}

#[derive(Serialize)]
pub struct JobRow {
    pub name: String,
    pub state: String,
    pub result: Option<Record>,
    #[serde(skip)]
    title: String,
}

fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let values: Vec<f64> = values.into_iter().collect();
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

impl Spread {
    fn of(values: &[f64]) -> Option<Self> {
        let mean = mean(values.iter().copied())?;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let freedom = values.len() - 1;
        Some(Self {
            mean,
            deviation: (freedom > 0).then(|| (squares / freedom as f64).sqrt()),
            best: values.iter().copied().fold(f64::MIN, f64::max),
        })
    }
}

impl Row {
    pub fn finished(&self) -> usize {
        self.runs.get("finished").copied().unwrap_or(0)
    }

    /// The figures of some runs, each with its predicted trees.
    fn of_runs(grid: &Grid, runs: &[(Scores, PathBuf)]) -> Result<Self> {
        let scores = || runs.iter().map(|run| &run.0);
        let sentence_f1: Vec<_> = scores().map(|run| run.f1.sentence_f1).collect();
        let recall = LABELS.into_iter().filter_map(|label| {
            let recalls = scores().filter_map(|run| run.recall.get(label).copied());
            Some((label, mean(recalls)?))
        });
        let trees = runs.iter().map(|run| &run.1);
        let trees: Vec<_> = trees.filter(|file| file.exists()).collect();
        let mut agreements = Vec::new();
        for (at, one) in trees.iter().enumerate() {
            for other in &trees[..at] {
                agreements.push(grid.pcfg.agreement(&grid.corpus, one, other)?.sentence_f1);
            }
        }
        Ok(Self {
            sentence_f1: Spread::of(&sentence_f1),
            corpus_f1: mean(scores().map(|run| run.f1.corpus_f1)),
            recall: recall.collect(),
            agreement: Agreement {
                f1: mean(agreements),
                runs: trees.len(),
            },
            ..Self::default()
        })
    }

    /// Rows for other parsers' trees. Files of one name are runs of one parser.
    pub fn of_trees(grid: &Grid, files: &[(String, PathBuf)]) -> Result<Vec<Self>> {
        let mut rows: Vec<Self> = Vec::new();
        for (title, _) in files {
            if rows.iter().any(|row| row.title == *title) {
                continue;
            }
            let runs = files.iter().filter(|file| file.0 == *title);
            let runs = runs.map(|(_, trees)| {
                let scores = grid.pcfg.score_trees(&grid.corpus, trees)?.scores();
                Ok((scores, trees.clone()))
            });
            let runs = runs.collect::<Result<Vec<_>>>();
            let runs = runs.with_context(|| format!("cannot score the trees of {title}"))?;
            rows.push(Self {
                title: title.clone(),
                runs: [("finished", runs.len())].into(),
                ..Self::of_runs(grid, &runs)?
            });
        }
        Ok(rows)
    }
}

impl Table {
    /// `others` are the rows of [`Row::of_trees`]. `stored` has the agreement of runs without trees.
    pub fn new(
        grid: &Grid,
        quick: bool,
        systems: &[Vec<Job>],
        others: Vec<Row>,
        stored: &[Stored],
    ) -> Result<Self> {
        let corpus = &grid.corpus;
        let gold = grid.pcfg.score_trees(corpus, &corpus.test)?;
        let mut rows = Vec::new();
        for baseline in &grid.list.baselines {
            let f1 = gold.baselines.get(&baseline.name);
            let f1 = f1.with_context(|| format!("there is no baseline `{}`", baseline.name))?;
            rows.push(Row {
                title: baseline.title.clone(),
                sentence_f1: Spread::of(&[f1.sentence_f1]),
                corpus_f1: Some(f1.corpus_f1),
                published: baseline.published.clone(),
                ..Row::default()
            });
        }
        let mut table = Self {
            corpus: corpus.name.clone(),
            quick,
            data: corpus.data.clone(),
            sentences: gold.sentences,
            rows,
            jobs: Vec::new(),
        };
        systems
            .iter()
            .try_for_each(|jobs| table.add(jobs, stored))?;
        table.rows.extend(others);
        table.rows.extend(grid.list.quoted.iter().map(|quoted| Row {
            title: quoted.title.clone(),
            published: Some(quoted.published.clone()),
            ..Row::default()
        }));
        Ok(table)
    }

    /// Adds the rows of one system, given all its jobs.
    fn add(&mut self, jobs: &[Job], stored: &[Stored]) -> Result<()> {
        let (grid, system) = (jobs[0].grid, jobs[0].system);
        let (mut counts, mut finished) = (BTreeMap::new(), Vec::new());
        for job in jobs {
            let state = job.state();
            *counts.entry(state.word()).or_default() += 1;
            let mut row = JobRow {
                name: job.name(),
                state: state.to_string(),
                result: None,
                title: system.title.clone(),
            };
            if let State::Finished(record) = state {
                row.result = Some(Record::clone(&record));
                finished.push((job, record));
            }
            self.jobs.push(row);
        }
        let records = || finished.iter().map(|(_, record)| &**record);
        let minutes = records().filter_map(|record| {
            let alike = records().filter(|other| other.workers() == record.workers());
            Some((record.workers(), mean(alike.map(|other| other.minutes))?))
        });
        let minutes: BTreeMap<_, _> = minutes.collect();
        let prior = match records().next() {
            Some(record) if system.prior == "auto" => format!("{} (auto)", record.prior),
            Some(record) => record.prior.clone(),
            None => system.prior.clone(),
        };
        for (at, &output) in system.rows.iter().enumerate() {
            let runs = finished.iter().map(|(job, record)| {
                let scores = record.scores.get(&output).context("a result is damaged")?;
                Ok((scores.clone(), job.trees(output)))
            });
            let row = Row::of_runs(grid, &runs.collect::<Result<Vec<_>>>()?)?;
            let known = stored
                .iter()
                .filter_map(|table| table.agreement(system, output, &Vec::from_iter(records())));
            let widest = known.chain([row.agreement]).max_by_key(|one| one.runs);
            self.rows.push(Row {
                title: system.title.clone(),
                output: Some(output),
                prior: Some(prior.clone()),
                runs: counts.clone(),
                perplexity: mean(records().filter_map(|record| record.perplexity)),
                minutes: minutes.clone(),
                published: system.published.clone().filter(|_| at == 0),
                agreement: widest.unwrap_or_default(),
                ..row
            });
        }
        Ok(())
    }

    fn curves(&self) -> String {
        let mut chart = LineChart::new("Epoch", "Validation perplexity");
        for job in &self.jobs {
            if let Some(record) = &job.result
                && record.curve.iter().all(|epoch| epoch.stage.is_none())
            {
                let epochs = record.curve.iter();
                let points = epochs.map(|epoch| (epoch.epoch as f64, epoch.valid_perplexity));
                chart.line(&job.title, points);
            }
        }
        chart.svg()
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        record::store(&folder.join(TABLE), self)?;
        shell::write(&folder.join("curves.svg"), self.curves())?;
        shell::write(&folder.join("table.md"), self.markdown())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_is_the_samples() {
        let spread = |mean, deviation, best| {
            Some(Spread {
                mean,
                deviation,
                best,
            })
        };
        assert_eq!(Spread::of(&[1.0, 5.0, 3.0]), spread(3.0, Some(2.0), 5.0));
        assert_eq!(Spread::of(&[4.0]), spread(4.0, None, 4.0));
        assert_eq!(Spread::of(&[]), None);
    }
}
