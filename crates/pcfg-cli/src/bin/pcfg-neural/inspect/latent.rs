//! What a compound model's z captures.

use std::fmt::Write;

use anyhow::Result;
use neural::Model;
use neural::open::{Direction, Latent, Latents, Uses};
use pcfg_cli::commands::inspect::Args;
use pcfg_cli::files;
use report::{Document, Dot, Scatter, Table};

use super::{Findings, percent, spread};
use crate::open;

const DIRECTIONS: usize = 3;
const LENGTH_BANDS: usize = 5;
/// Sentences whose neighbours are shown, unless the user names some.
const NEAR: usize = 3;
/// Dimensions in the printed part of the table of z.
const DIMENSIONS_SHOWN: usize = 6;
/// The most sentences in a page's map and table of z.
const ON_A_PAGE: usize = 2500;

/// A sentence and its z.
type Asked<'a> = (&'a str, Vec<f32>);

fn asked(sentence: &Latent) -> Asked<'_> {
    (&sentence.text, sentence.mean.clone())
}

/// The user's sentences. They are read before the corpus, so that a mistake in one shows at once.
pub struct Questions<'a> {
    model: &'a Model,
    args: &'a Args,
    near: Vec<Asked<'a>>,
    compare: Vec<Asked<'a>>,
}

impl<'a> Questions<'a> {
    pub fn new(model: &'a Model, args: &'a Args) -> Result<Self> {
        let read = |option, sentences: &'a [String]| -> Result<Vec<Asked>> {
            sentences
                .iter()
                .map(|text| Ok((&**text, open::latent(model, option, text)?)))
                .collect()
        };
        Ok(Self {
            model,
            args,
            near: read("--near", &args.near)?,
            compare: read("--compare", &args.compare)?,
        })
    }

    pub fn answer(
        mut self,
        document: &mut Document,
        findings: &'a Findings,
        uses: &Uses,
    ) -> Result<()> {
        let top = usize::from(self.args.top);
        if let Some(latents) = &findings.latents {
            if let Some(path) = &self.args.z_table {
                files::write(Some(path), z_table(findings, latents.sentences()))?;
            }
            let directions = Vec::from_iter(latents.directions(top).take(DIRECTIONS));
            add_summary(document, latents);
            add_table(document, findings, latents, top);
            add_directions(document, latents, &directions);
            if self.near.is_empty() {
                self.near
                    .extend(spread(latents.sentences(), NEAR).map(asked));
            }
            add_neighbours(document, latents, &self.near, top);
            if let Some(main) = directions.first().filter(|_| self.compare.is_empty()) {
                self.compare.extend(
                    main.sentences
                        .iter()
                        .filter_map(|end| end.first().copied().map(asked)),
                );
            }
        }
        if let [first, second] = &self.compare[..] {
            add_differences(document, self.model, [first, second], uses, top);
        }
        Ok(())
    }
}

fn add_summary(document: &mut Document, latents: &Latents) {
    let mut text = format!(
        "The posterior's KL divergence from the prior is {:.2} nats a sentence. {} of {} dimensions are active: the \
         variance of their posterior mean is over {}.",
        latents.divergence(),
        latents.active_dimensions(),
        latents.dimensions(),
        Latents::ACTIVE_VARIANCE
    );
    if let count @ 1.. = latents.directions_holding(0.9) {
        text += &format!(" 90% of the variance lies in {count} principal direction(s).");
    }
    if let Some(share) = latents.length_explained() {
        text += &format!(
            " A linear function of z explains {} of the variance in length.",
            percent(share)
        );
    }
    let mut table = Table::new(["Words", "Sentences", "KL", "Norm of z"]);
    for band in latents.by_length(LENGTH_BANDS) {
        table.row([
            format!("{} to {}", band.words.start(), band.words.end()),
            band.sentences.to_string(),
            format!("{:.2}", band.divergence),
            format!("{:.2}", band.norm),
        ]);
    }
    document
        .section("The latent vector z")
        .paragraph(text)
        .table(table);
}

fn headings(dimensions: usize) -> Vec<String> {
    let mut headings = Vec::from(["number", "words", "kl"].map(String::from));
    headings.extend((1..=dimensions).map(|dimension| format!("z{dimension}")));
    headings.push("sentence".into());
    headings
}

/// All the cells of a sentence's row but its text.
fn numbers(
    findings: &Findings,
    sentence: &Latent,
    dimensions: usize,
    decimals: usize,
) -> Vec<String> {
    let mut cells = vec![
        findings.number(sentence.index).to_string(),
        sentence.words.len().to_string(),
    ];
    let mean = sentence.mean[..dimensions]
        .iter()
        .map(|&value| f64::from(value));
    cells.extend(
        [sentence.divergence]
            .into_iter()
            .chain(mean)
            .map(|value| format!("{value:.decimals$}")),
    );
    cells
}

fn z_table(findings: &Findings, sentences: &[Latent]) -> String {
    let dimensions = sentences[0].mean.len();
    let mut out = headings(dimensions).join("\t") + "\n";
    for sentence in sentences {
        // Readers of such tables take a quotation mark to open a quoted cell.
        let text = match sentence.text.contains('"') {
            true => format!("\"{}\"", sentence.text.replace('"', "\"\"")),
            false => sentence.text.clone(),
        };
        let _ = writeln!(
            out,
            "{}\t{text}",
            numbers(findings, sentence, dimensions, 4).join("\t")
        );
    }
    out
}

fn add_table(document: &mut Document, findings: &Findings, latents: &Latents, top: usize) {
    let (sentences, dimensions) = (
        latents.sentences(),
        latents.dimensions().min(DIMENSIONS_SHOWN),
    );
    let mut table = Table::new(headings(dimensions));
    for sentence in sentences.iter().take(top) {
        table.row(
            numbers(findings, sentence, dimensions, 2)
                .iter()
                .chain([&sentence.text]),
        );
    }
    let listed = &sentences[..sentences.len().min(ON_A_PAGE)];
    document
        .paragraph("A sentence's z is its posterior mean. The table of them starts as follows; --z-table writes all of it.")
        .table(table)
        .listing(&format!("The z of {} sentences", listed.len()), z_table(findings, listed));
}

fn add_directions(document: &mut Document, latents: &Latents, directions: &[Direction]) {
    if directions.is_empty() {
        return;
    }
    document.section("The main directions of z");
    if let [first, second, ..] = directions {
        let places = Vec::from_iter(
            latents
                .sentences()
                .iter()
                .zip(first.scores.iter().zip(&second.scores)),
        );
        let dots = spread(&places, ON_A_PAGE).map(|&(sentence, (&x, &y))| Dot {
            x,
            y,
            value: sentence.words.len(),
            hint: sentence.text.clone(),
        });
        let title = |number, direction: &Direction| {
            format!(
                "Direction {number} ({} of the variance)",
                percent(direction.share)
            )
        };
        let map = Scatter {
            titles: [title(1, first), title(2, second), "Words".into()],
            dots: dots.collect(),
        };
        document.figure(
            map.picture(),
            "A map of z, with a dot for each sentence. Rest the pointer on one to read it.",
        );
    }
    for (number, direction) in (1..).zip(directions) {
        let mut table = Table::new(["End", "Typical words, then the furthest sentences"]);
        for ((end, words), sentences) in ["Low", "High"]
            .iter()
            .zip(&direction.words)
            .zip(&direction.sentences)
        {
            table.row([end, &*words.join(", ")]);
            for sentence in sentences {
                table.row(["", &sentence.text]);
            }
        }
        let text = format!(
            "Direction {number} has {} of the variance, and its correlation with length is {:.2}.",
            percent(direction.share),
            direction.with_length
        );
        document.paragraph(text).table(table);
    }
}

fn add_neighbours(document: &mut Document, latents: &Latents, near: &[Asked], top: usize) {
    document.section("Nearest sentences by z");
    for (text, latent) in near {
        let mut table = Table::new(["Cosine", &format!("Near: {text}")]);
        for (sentence, cosine) in latents.nearest(latent, text, top) {
            table.row([&format!("{cosine:.2}"), &sentence.text]);
        }
        document.table(table);
    }
}

fn add_differences(
    document: &mut Document,
    model: &Model,
    both: [&Asked; 2],
    uses: &Uses,
    top: usize,
) {
    let [first, second] = both.map(|asked| model.grammar_at(&asked.1));
    let [root, binary, words] = first.differences(&second, uses, top);
    let mut table = Table::new(["Rule", "P for A", "P for B"]);
    let changes = [&root, &binary, &words]
        .into_iter()
        .flat_map(|kind| &kind.changes);
    for change in changes.filter(|change| (change.chances[0] - change.chances[1]).abs() >= 0.001) {
        table.row([
            change.rule.clone(),
            format!("{:.3}", change.chances[0]),
            format!("{:.3}", change.chances[1]),
        ]);
    }
    document
        .section("Two sentences' grammars")
        .paragraph(format!("A: {}", both[0].0))
        .paragraph(format!("B: {}", both[1].0))
        .paragraph(format!(
            "From A to B, {} of the root's probability moves to other rules, {} of a nonterminal's and {} of a \
             preterminal's, on average by their use. These rules differ most, weighted by their parents' use.",
            percent(root.moved),
            percent(binary.moved),
            percent(words.moved)
        ))
        .table(table);
}
