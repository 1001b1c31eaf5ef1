//! Training progress on standard error: a bar on a terminal, and a line now and then in a log.

use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use neural::{Event, Trainer};

const BETWEEN_LINES: Duration = Duration::from_secs(30);

pub struct Progress {
    bar: ProgressBar,
    epochs: usize,
    started: Instant,
    last_line: Instant,
    /// Done before this process began.
    first_step: u64,
    sentences: usize,
}

impl Progress {
    pub fn new(trainer: &Trainer, epochs: usize, quiet: bool) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}% {msg}");
        let bar = if quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new(trainer.steps())
        };
        let now = Instant::now();
        Self {
            bar: bar.with_style(style.expect("a valid template")),
            epochs,
            started: now,
            last_line: now,
            first_step: trainer.steps_done(),
            sentences: 0,
        }
    }

    pub fn show(&mut self, event: Event) {
        match event {
            Event::Step {
                epoch,
                step,
                steps,
                sentences,
            } => {
                self.sentences += sentences;
                let elapsed = self.started.elapsed();
                let left = elapsed.mul_f64((steps - step) as f64 / (step - self.first_step) as f64);
                let speed = self.sentences as f64 / elapsed.as_secs_f64();
                let prefix = format!("epoch {epoch}/{}", self.epochs);
                let message = format!("{speed:.0} sentences/s, {} left", HumanDuration(left));
                if self.bar.is_hidden() && self.last_line.elapsed() >= BETWEEN_LINES {
                    tracing::info!("{prefix}, step {step}/{steps}: {message}");
                    self.last_line = Instant::now();
                }
                self.bar.set_prefix(prefix);
                self.bar.set_message(message);
                self.bar.set_position(step);
            }
            Event::Validating { done, total } => {
                self.bar.set_message(format!("validating {done}/{total}"))
            }
            Event::Epoch { report, is_best } => self.bar.suspend(|| {
                tracing::info!(
                    "epoch {}{}: {} sentences in {:.1} s, validation perplexity {:.2}{}",
                    report.epoch,
                    if report.complete {
                        ""
                    } else {
                        " (stopped early)"
                    },
                    report.sentences,
                    report.train_seconds,
                    report.valid_perplexity,
                    if is_best { ", the best so far" } else { "" },
                );
            }),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
