//! The report as text.

use std::fmt::{self, Display, Formatter};

use super::{Firing, Report, Size};

const NAMES_SHOWN: usize = 10;

fn row(f: &mut Formatter<'_>, name: &str, value: impl Display) -> fmt::Result {
    writeln!(f, "  {name:<34}{value:>9}")
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let sections = [
            self.size.as_ref().map(Size::to_string),
            self.corpus.as_ref().map(ToString::to_string),
            self.firing.as_ref().map(Firing::to_string),
        ];
        f.write_str(
            &sections
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "Grammar")?;
        row(f, "nonterminals", self.nonterminals)?;
        row(f, "terminals", self.terminals)?;
        row(f, "start symbols", self.start_symbols)?;
        row(f, "productions", self.productions)?;
        row(f, "  lexical", self.lexical)?;
        row(f, "  unary", self.unary)?;
        row(f, "  binary", self.binary)?;
        row(f, "  longer", self.longer)?;
        row(f, "  empty", self.empty)?;

        writeln!(f, "\nBinary rules after binarisation")?;
        row(f, "naive (nothing shared)", self.binarised_naive)?;
        row(f, "left", self.binarised_left)?;
        row(f, "right", self.binarised_right)?;
        row(f, "greedy (default)", self.binarised)?;
        row(f, "two-sided (the parser's)", self.binarised_two_sided)?;

        writeln!(f, "\nCrossover: the length whose cube equals the number of")?;
        row(f, "binary rules (greedy)", self.crossover.round())?;
        row(f, "phrasal rules", self.crossover_phrasal.round())?;
        row(f, "all rules", self.crossover_all.round())?;

        writeln!(f, "\nChecks")?;
        for (kind, names) in [
            ("undefined", &self.undefined),
            ("unreachable", &self.unreachable),
            ("unproductive", &self.unproductive),
        ] {
            row(f, &format!("{kind} nonterminals"), names.len())?;
            if !names.is_empty() {
                let more = if names.len() > NAMES_SHOWN {
                    " ... (--json lists all)"
                } else {
                    ""
                };
                writeln!(
                    f,
                    "    {}{more}",
                    names[..names.len().min(NAMES_SHOWN)].join(" ")
                )?;
            }
        }
        let Some(mass) = self.finite_mass else {
            return writeln!(
                f,
                "  the recursion links too many symbols to sum over its finite trees"
            );
        };
        row(f, "probability of finite trees", format!("{mass:.6}"))?;
        let verdict = match mass - 1.0 {
            excess if excess.abs() < 1e-6 => "the probabilities sum to one",
            ..0.0 => "less than one: the rest goes to derivations that never end, or is missing",
            _ => "more than one: some parent's weights are too large; --normalise rescales them",
        };
        let assumption = if self.weighted {
            ""
        } else {
            "with equal weights, "
        };
        writeln!(f, "    {assumption}{verdict}")
    }
}

impl Display for Firing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Binary rules a cell, measured by parsing {} sentences (greedy)",
            self.sentences
        )?;
        row(f, "rules that fire", format!("{:.1}", self.rules_per_cell))?;
        row(
            f,
            "times they fire, over all splits",
            format!("{:.1}", self.applications_per_cell),
        )?;
        row(
            f,
            "tries of textbook CYK",
            format!("{:.1}", self.textbook_per_cell),
        )
    }
}
