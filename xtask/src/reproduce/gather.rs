//! Takes finished jobs from a `table.json` that was made elsewhere.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Grid;
use super::corpus::Data;
use super::record::{self, Record};
use super::systems::{Output, System};
use super::table::{Agreement, TABLE};

/// What can be taken from a `table.json`.
#[derive(Deserialize)]
pub struct Stored {
    data: Data,
    rows: Vec<Row>,
    jobs: Vec<Entry>,
}

#[derive(Deserialize)]
struct Row {
    title: String,
    output: Option<Output>,
    agreement: Option<f64>,
    /// Without it, the agreement is of all the runs.
    agreement_runs: Option<usize>,
}

#[derive(Deserialize)]
struct Entry {
    result: Option<Record>,
}

impl Stored {
    /// Gives the table's results to the jobs that have not begun here.
    pub fn gather(grid: &Grid, path: &Path) -> Result<Self> {
        let table = record::load::<Self>(path)
            .and_then(|table| table.context("there is no such file"))
            .with_context(|| format!("cannot gather {}; name a {TABLE}", path.display()))?;
        ensure!(
            table.data == grid.corpus.data,
            "{} is of another corpus; give the options that it was made with",
            path.display()
        );
        for system in &grid.list.systems {
            let mut records = table.results_of(system).peekable();
            if records.peek().is_none() {
                continue;
            }
            let inputs = grid.inputs_of(system)?;
            let jobs = grid.jobs_of(system, &inputs);
            for record in records {
                if let Some(job) = jobs.iter().find(|job| job.seed == record.seed) {
                    eprintln!("{}: {}", job.name(), job.adopt(record)?);
                }
            }
        }
        Ok(table)
    }

    /// The grid's own last table. It is about to be replaced, so damage to it is no error.
    pub fn last(grid: &Grid) -> Option<Self> {
        record::load(&grid.folder.join(TABLE)).ok()?
    }

    fn results_of(&self, system: &System) -> impl Iterator<Item = &Record> {
        let all = self.jobs.iter().filter_map(|job| job.result.as_ref());
        all.filter(|record| record.system == system.name)
    }

    /// A table holds no trees, so its agreement stands only while all its runs are among `runs`.
    pub fn agreement(
        &self,
        system: &System,
        output: Output,
        runs: &[&Record],
    ) -> Option<Agreement> {
        let identity = |run: &Record| {
            let f1 = run.scores.get(&output).map(|scores| scores.f1.sentence_f1);
            (run.seed, f1)
        };
        let own: Vec<_> = self.results_of(system).map(identity).collect();
        let stands = own
            .iter()
            .all(|&one| runs.iter().any(|run| identity(run) == one));
        let mut rows = self.rows.iter().filter(|_| stands);
        let row = rows.find(|row| row.title == system.title && row.output == Some(output))?;
        Some(Agreement {
            f1: Some(row.agreement?),
            runs: row.agreement_runs.unwrap_or(own.len()),
        })
    }
}
