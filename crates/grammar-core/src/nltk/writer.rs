//! Writes NLTK's grammar syntax, with escapes only for what NLTK could not read in any form.

use std::fmt::{self, Display, Formatter, Write};

use super::{VERSION, is_one};
use crate::{Grammar, Rule, Symbol, Terminal, Unit};

/// The grammar as text, a rule a line. [`read`](super::read) gives the same grammar back.
pub fn write(grammar: &Grammar) -> String {
    fmt::from_fn(|f| write_grammar(f, grammar)).to_string()
}

fn write_grammar(f: &mut Formatter<'_>, grammar: &Grammar) -> fmt::Result {
    let conventions = grammar.conventions();
    let start_sum = grammar.starts().iter().map(|start| start.1).sum();
    let parents = grammar
        .nonterminals()
        .filter(|&id| !grammar.rule_ids(id).is_empty());
    let sums = parents.map(|id| grammar.total_weight(id));
    let any_sums = grammar.is_weighted() && !sums.chain([start_sum]).all(is_one);
    let settings = [
        (
            "input",
            (grammar.unit() == Unit::Characters).then_some("characters"),
        ),
        ("hidden-prefix", conventions.hidden_prefix.as_deref()),
        ("annotation-mark", conventions.annotation_mark.as_deref()),
        ("unknown", conventions.unknown.as_deref()),
        ("sums", any_sums.then_some("any")),
    ];
    if settings.iter().any(|setting| setting.1.is_some()) {
        writeln!(f, "#%pcfg version {VERSION}")?;
    }
    for (key, value) in settings {
        if let Some(value) = value {
            writeln!(f, "#%pcfg {key} {}", name(value))?;
        }
    }
    for (index, &(symbol, weight)) in grammar.starts().iter().enumerate() {
        let lead = if index == 0 { "%start" } else { " \\\n     |" };
        write!(f, "{lead} {}", name(grammar.name(symbol)))?;
        if grammar.is_weighted() && (weight != 1.0 || grammar.starts().len() > 1) {
            write_weight(f, weight)?;
        }
    }
    writeln!(f)?;
    grammar
        .rules()
        .try_for_each(|rule| writeln!(f, "{}", grammar.show_rule(rule)))
}

impl Grammar {
    /// One rule in NLTK's syntax.
    pub fn show_rule(&self, rule: Rule<'_>) -> impl Display {
        fmt::from_fn(move |f| {
            write!(f, "{} ->", name(self.name(rule.parent)))?;
            for &child in rule.children {
                match child {
                    Symbol::Nonterminal(id) => write!(f, " {}", name(self.name(id)))?,
                    Symbol::Terminal(id) => write!(f, " {}", self.terminal(id))?,
                }
            }
            if self.is_weighted() {
                write_weight(f, rule.weight)
            } else {
                Ok(())
            }
        })
    }
}

/// Floats print as plain decimals. NLTK refuses a weight above 1, even by a rounding error.
fn write_weight(f: &mut Formatter<'_>, weight: f64) -> fmt::Result {
    if (1.0..1.0 + 1e-12).contains(&weight) {
        f.write_str(" [1.0]")
    } else {
        write!(f, " [{weight}]")
    }
}

fn write_character(f: &mut Formatter<'_>, c: char, escape: bool) -> fmt::Result {
    match c {
        '#' | '\'' | '"' | '|' | '%' if escape => write!(f, "\\{c}"),
        _ if escape || c == '\\' || c.is_control() || c.is_whitespace() => {
            write!(f, "{}", c.escape_unicode())
        }
        _ => f.write_char(c),
    }
}

fn name(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        if text.is_empty() {
            return f.write_str("\\u{}");
        }
        text.char_indices().try_for_each(|(at, c)| {
            let opens_other = text.starts_with("->") || "#%‘’“”„\u{feff}".contains(c);
            write_character(
                f,
                c,
                matches!(c, '\'' | '"' | '|' | '[') || (at == 0 && opens_other),
            )
        })
    })
}

fn write_escaped(f: &mut Formatter<'_>, text: &str, quote: char) -> fmt::Result {
    write!(f, "${quote}")?;
    text.chars()
        .try_for_each(|c| write_character(f, c, c == quote))?;
    f.write_char(quote)
}

fn write_quoted(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    let plain = !text.contains(char::is_control);
    match ['\'', '"']
        .into_iter()
        .find(|&quote| plain && !text.contains(quote))
    {
        Some(quote) => write!(f, "{quote}{text}{quote}"),
        None => write_escaped(f, text, '\''),
    }
}

/// A terminal shows as it is written in a grammar.
impl Display for Terminal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write_quoted(f, word),
            Self::Token(token) => write_escaped(f, token, '"'),
            Self::Chars(set) if let Some(only) = set.only() => {
                write_quoted(f, only.encode_utf8(&mut [0; 4]))
            }
            Self::Chars(set) => {
                let bound = |f: &mut Formatter<'_>, c: char| {
                    write_character(f, c, matches!(c, '-' | ']') || !c.is_ascii())
                };
                f.write_str("$[")?;
                for &(low, high) in set.ranges() {
                    bound(f, low)?;
                    if high > low {
                        f.write_char('-')?;
                        bound(f, high)?;
                    }
                }
                f.write_char(']')
            }
        }
    }
}
