//! Minimum-risk decoding over labelled brackets (Goodman 1996, "Parsing Algorithms and Metrics").

use std::cmp::Reverse;
use std::ops::Range;

use grammar_core::TreeBuilder;

use super::outside::{Goal, Occurrence};
use super::{NoParse, Parse, Parser};
use crate::SpanTable;

/// Choosing among bracketings takes cubic time, however sparse the chart was.
pub const MAX_RISK_TOKENS: usize = 2000;

/// A label over a span, and how many times a sentence's tree is expected to have it.
#[derive(Clone, Debug, PartialEq)]
pub struct Bracket<'a> {
    pub label: &'a str,
    pub span: Range<usize>,
    pub count: f64,
    /// The chance that no node stands above it over the same span.
    on_top: f64,
    /// The chance that it is a word's tag.
    as_tag: f64,
    /// The count times the mean number of nodes from the top of the span to it.
    depths: f64,
}

impl Parser {
    /// The sentence's log probability, and every labelled bracket over at least one token that
    /// some tree has, grouped by span.
    pub fn brackets(&self, tokens: &[&str]) -> Result<(f64, Vec<Bracket<'_>>), NoParse> {
        let mut inside = self.inside(&self.look_up(tokens)?)?;
        let mut brackets: Vec<Bracket> = Vec::new();
        let mut places = foldhash::HashMap::default();
        inside.outside(Goal::Spans(
            &mut |Occurrence {
                      symbol,
                      span,
                      count,
                      on_top,
                      as_tag,
                      depth,
                  }| {
                let Some(label) = self.index.label(&self.grammar, symbol) else {
                    return;
                };
                if brackets.last().is_some_and(|last| last.span != span) {
                    places.clear();
                }
                // Annotated symbols, such as NP^S and NP^VP, share a label.
                let place = *places.entry(label).or_insert(brackets.len());
                if place == brackets.len() {
                    brackets.push(Bracket {
                        label,
                        span,
                        count: 0.0,
                        on_top: 0.0,
                        as_tag: 0.0,
                        depths: 0.0,
                    });
                }
                let bracket = &mut brackets[place];
                bracket.count += count;
                bracket.on_top += on_top;
                bracket.as_tag += as_tag;
                bracket.depths += count * depth;
            },
        ));
        Ok((inside.logprob(), brackets))
    }

    /// The probability that some node covers exactly this span, for the spans of two tokens or
    /// more that any tree has, by start and then by end.
    pub fn span_marginals(&self, tokens: &[&str]) -> Result<Vec<(Range<usize>, f32)>, NoParse> {
        let (_, brackets) = self.brackets(tokens)?;
        let groups = brackets.chunk_by(|left, right| left.span == right.span);
        let mut spans: Vec<_> = groups
            .filter(|group| (2..tokens.len()).contains(&group[0].span.len()))
            .map(|group| {
                let chance: f64 = group.iter().map(|bracket| bracket.on_top).sum();
                (group[0].span.clone(), chance as f32)
            })
            .collect();
        spans.extend((tokens.len() > 1).then_some((0..tokens.len(), 1.0)));
        spans.sort_by_key(|(span, _)| (span.start, span.end));
        Ok(spans)
    }

    /// The tree with the fewest labelled brackets wrong or missing, in expectation, and the
    /// *sentence's* log probability: the tree need not be one that the grammar derives.
    ///
    /// If all the grammar's trees are binary, so is this one, with the most spans right.
    pub fn minimum_risk(&self, tokens: &[&str]) -> Result<Parse, NoParse> {
        let length = tokens.len();
        if length > MAX_RISK_TOKENS {
            return Err(NoParse::TooLong {
                tokens: length,
                limit: MAX_RISK_TOKENS,
            });
        }
        let (logprob, brackets) = self.brackets(tokens)?;
        if length == 0 {
            return Ok(Parse {
                logprob,
                ..self.parse(tokens)?
            });
        }
        let mut over = SpanTable::<&[Bracket]>::new(length, &[]);
        let mut gains = SpanTable::new(length, 0.0);
        for group in brackets.chunk_by(|left, right| left.span == right.span) {
            let gain = |bracket: &Bracket| {
                if self.is_binary {
                    bracket.on_top
                } else {
                    (bracket.count - 0.5).max(0.0)
                }
            };
            gains[group[0].span.clone()] = group.iter().map(gain).sum::<f64>() as f32;
            over[group[0].span.clone()] = group;
        }
        let mut spans = gains.best_tree();
        spans.extend((0..length).map(|start| start..start + 1));
        spans.sort_by_key(|span| (span.start, Reverse(span.end)));

        let mut tree = TreeBuilder::new();
        let mut ends = Vec::new();
        for span in spans {
            let group = over[span.clone()];
            let mut chain: Vec<_> = group.iter().filter(|bracket| bracket.count > 0.5).collect();
            chain.sort_by(|left, right| {
                (left.depths / left.count).total_cmp(&(right.depths / right.count))
            });
            let mut labels: Vec<_> = chain.iter().map(|bracket| bracket.label).collect();
            let likeliest = |by: fn(&Bracket) -> f64| {
                group
                    .iter()
                    .max_by(|left, right| by(left).total_cmp(&by(right)))
            };
            if span.len() == length {
                let root =
                    likeliest(|bracket| bracket.on_top).filter(|bracket| bracket.on_top > 0.0);
                let root = root.map_or(
                    self.grammar.root_label(self.grammar.starts()[0].0),
                    |bracket| bracket.label,
                );
                labels.retain(|label| *label != root);
                labels.insert(0, root);
            }
            if span.len() == 1 {
                // A word keeps a tag if it is likelier to have one than not.
                let is_tagged = group.iter().map(|bracket| bracket.as_tag).sum::<f64>() > 0.5;
                let tag = likeliest(|bracket| bracket.as_tag)
                    .filter(|_| is_tagged)
                    .map(|bracket| bracket.label);
                let root = labels.first().copied().filter(|_| length == 1);
                if let Some(tag) = tag.filter(|&tag| Some(tag) != root) {
                    labels.retain(|label| *label != tag);
                    labels.push(tag);
                }
            } else if self.is_binary && labels.is_empty() {
                labels.extend(likeliest(|bracket| bracket.count).map(|bracket| bracket.label));
            }
            for label in labels {
                tree.open(label);
                ends.push(span.end);
            }
            if span.len() == 1 {
                tree.leaf(tokens[span.start]);
                while ends.pop_if(|end| *end == span.end).is_some() {
                    tree.close();
                }
            }
        }
        Ok(Parse {
            tree: tree.finish(),
            logprob,
        })
    }
}
