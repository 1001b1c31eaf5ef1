//! EVALB's figures, and its layout for them, which scripts expect.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub all: Summary,
    pub cutoff_length: usize,
    /// The sentences no longer than the cut-off.
    pub cutoff: Summary,
    #[serde(skip)]
    pub rows: Vec<Row>,
}

/// One pair of trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The gold sentence's length, punctuation included.
    pub length: usize,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Scored(Counts),
    /// The words differ, in the way described. The pair stays out of the scores.
    Error(String),
    /// The test tree is empty. The pair stays out of the scores.
    Skip,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Brackets in both trees.
    pub matched: usize,
    pub gold: usize,
    pub test: usize,
    /// Test brackets that cross a gold one.
    pub crossing: usize,
    pub words: usize,
    pub right_tags: usize,
}

/// Shares are from 0 to 100.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    pub sentences: usize,
    pub errors: usize,
    pub skipped: usize,
    pub valid: usize,
    pub complete_match: f64,
    pub average_crossing: f64,
    pub no_crossing: f64,
    pub two_or_less_crossing: f64,
    pub tagging_accuracy: f64,
    pub counts: Counts,
}

fn percent(part: usize, whole: usize) -> f64 {
    100.0 * part as f64 / whole.max(1) as f64
}

impl Report {
    pub(super) fn new(rows: Vec<Row>, cutoff_length: usize) -> Self {
        Self {
            all: Summary::new(rows.iter()),
            cutoff: Summary::new(rows.iter().filter(|row| row.length <= cutoff_length)),
            cutoff_length,
            rows,
        }
    }

    /// The table with a line for each sentence.
    pub fn table(&self) -> impl fmt::Display {
        fmt::from_fn(|out| {
            let rule = "=".repeat(76);
            writeln!(
                out,
                "  Sent.{:24}Matched  Bracket   Cross        Correct Tag",
                ""
            )?;
            write!(out, " ID  Len.  Stat. Recal  Prec.  ")?;
            writeln!(out, "Bracket gold test Bracket Words  Tags Accracy\n{rule}")?;
            for (number, row) in (1..).zip(&self.rows) {
                let (status, counts) = match row.outcome {
                    Outcome::Scored(counts) => (0, counts),
                    Outcome::Error(_) => (1, Counts::default()),
                    Outcome::Skip => (2, Counts::default()),
                };
                writeln!(out, "{number:4} {:4} {status:4} {counts}", row.length)?;
            }
            writeln!(out, "{rule}\n{:15}{}", "", self.all.counts)
        })
    }
}

impl Summary {
    fn new<'a>(rows: impl Iterator<Item = &'a Row>) -> Self {
        let (mut errors, mut skipped, mut scored) = (0, 0, Vec::new());
        for row in rows {
            match row.outcome {
                Outcome::Scored(counts) => scored.push(counts),
                Outcome::Error(_) => errors += 1,
                Outcome::Skip => skipped += 1,
            }
        }
        let sum = |field: fn(&Counts) -> usize| scored.iter().map(field).sum();
        let share =
            |test: fn(&&Counts) -> bool| percent(scored.iter().filter(test).count(), scored.len());
        let counts = Counts {
            matched: sum(|row| row.matched),
            gold: sum(|row| row.gold),
            test: sum(|row| row.test),
            crossing: sum(|row| row.crossing),
            words: sum(|row| row.words),
            right_tags: sum(|row| row.right_tags),
        };
        Self {
            precision: percent(counts.matched, counts.test),
            recall: percent(counts.matched, counts.gold),
            f1: percent(2 * counts.matched, counts.gold + counts.test),
            sentences: errors + skipped + scored.len(),
            errors,
            skipped,
            valid: scored.len(),
            complete_match: share(|row| row.matched == row.gold && row.matched == row.test),
            average_crossing: percent(counts.crossing, scored.len()) / 100.0,
            no_crossing: share(|row| row.crossing == 0),
            two_or_less_crossing: share(|row| row.crossing <= 2),
            tagging_accuracy: percent(counts.right_tags, counts.words),
            counts,
        }
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{:7.2} {:6.2} {:5} {:6} {:4} {:6} {:6} {:5} {:8.2}",
            percent(self.matched, self.gold),
            percent(self.matched, self.test),
            self.matched,
            self.gold,
            self.test,
            self.crossing,
            self.words,
            self.right_tags,
            percent(self.right_tags, self.words),
        )
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (name, count) in [
            ("Number of sentence", self.sentences),
            ("Number of Error sentence", self.errors),
            ("Number of Skip  sentence", self.skipped),
            ("Number of Valid sentence", self.valid),
        ] {
            writeln!(out, "{name:26}= {count:6}")?;
        }
        for (name, value) in [
            ("Bracketing Recall", self.recall),
            ("Bracketing Precision", self.precision),
            ("Bracketing FMeasure", self.f1),
            ("Complete match", self.complete_match),
            ("Average crossing", self.average_crossing),
            ("No crossing", self.no_crossing),
            ("2 or less crossing", self.two_or_less_crossing),
            ("Tagging accuracy", self.tagging_accuracy),
        ] {
            writeln!(out, "{name:26}= {value:6.2}")?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "=== Summary ===\n\n-- All --\n{}", self.all)?;
        write!(out, "-- len<={} --\n{}", self.cutoff_length, self.cutoff)
    }
}
