//! The outside pass: the inside pass run backwards, as its derivative
//! (Eisner 2016, "Inside-Outside and Forward-Backward Algorithms Are Just Backprop").
//!
//! Outside values are divided by the sentence's total, so outside times inside is an expectation.

use std::ops::Range;

use grammar_core::Grammar;
use grammar_core::algebra::Closure;
use pulp::{Simd, WithSimd};

use super::engine::Filled;
use super::fill::Chart;
use super::index::{Hook, Index};
use super::inside::Inside;
use super::table::{Block, Cell, Table};
use super::values::{LANES, Lanes, Sum};
use super::weights::Weights;
use crate::kernels::Isa;

/// How often each part of a grammar is expected to be used, summed over sentences.
#[derive(Clone)]
pub(super) struct Uses {
    /// In the order of the reduced grammar's rules. Links and empty trees are not in here.
    pub rules: Vec<f64>,
    pub links: Vec<f64>,
    pub starts: Vec<f64>,
    /// For each symbol, how often it is the root of an empty sentence.
    pub empties: Vec<f64>,
}

impl Uses {
    pub fn new(index: &Index) -> Self {
        Self {
            rules: vec![0.0; index.reduced.rules.len()],
            links: vec![0.0; index.reduced.links.len()],
            starts: vec![0.0; index.starts.len()],
            empties: vec![0.0; index.symbols()],
        }
    }

    pub fn add(&mut self, other: Self) {
        let totals = [
            &mut self.rules,
            &mut self.links,
            &mut self.starts,
            &mut self.empties,
        ];
        let parts = [other.rules, other.links, other.starts, other.empties];
        let pairs = totals
            .into_iter()
            .flatten()
            .zip(parts.into_iter().flatten());
        pairs.for_each(|(total, part)| *total += part);
    }
}

/// What is expected of one symbol over one span.
pub(super) struct Occurrence {
    pub symbol: u32,
    pub span: Range<usize>,
    pub count: f64,
    /// The chance that no node that trees show stands above it over its span.
    pub on_top: f64,
    /// The chance that it stands right over a word.
    pub as_tag: f64,
    /// How many nodes over the same span stand above it on average, plus one.
    pub depth: f64,
}

/// What the outside pass is run for.
pub(super) enum Goal<'a> {
    Uses(&'a mut Uses),
    /// Hears of each occurrence, span by span.
    Spans(&'a mut dyn FnMut(Occurrence)),
}

impl Inside<'_> {
    pub fn outside(&mut self, goal: Goal) {
        match self {
            Self::Float(chart) => Isa::best().run(Vectorised(chart, goal)),
            Self::Wide(chart) => Isa::best().run(Vectorised(chart, goal)),
        }
    }
}

struct Vectorised<'a, 'b, 'c, S: Sum>(&'a mut Filled<'b, S>, Goal<'c>);

impl<S: Sum> WithSimd for Vectorised<'_, '_, '_, S> {
    type Output = ();

    #[inline(always)]
    fn with_simd<V: Simd>(self, _: V) {
        let Self(filled, mut goal) = self;
        let (index, weights, length) = (&filled.parser.index, filled.weights, filled.length);
        let grammar = filled.parser.grammar();
        let share = filled.total().reciprocal();
        if let Goal::Uses(uses) = &mut goal {
            for (at, root) in filled.roots().enumerate() {
                let chance = root.times(&share).to_f64();
                uses.starts[at] += chance;
                uses.empties[index.starts[at].symbol as usize] +=
                    if length == 0 { chance } else { 0.0 };
            }
        }
        let chart = filled.chart();
        let mut pass = Pass {
            grammar,
            index,
            weights,
            goal,
            items: vec![Lanes::ZERO; chart.table.items.len()],
            values: vec![S::ZERO; chart.table.values.len()],
            rows: Vec::new(),
            by_symbol: vec![S::ZERO; index.cell_symbols],
        };
        if let Some(cell) = chart.table.cell(0, length) {
            for (start, weight) in index.starts.iter().zip(&weights.starts) {
                if let Ok(slot) = chart.table.slots(cell).binary_search(&start.symbol) {
                    pass.values[cell.values.start + slot] = weight.times(&share);
                }
            }
        }
        for end in (1..=length).rev() {
            pass.unmake_items(chart, end);
            pass.uncomplete(chart, end);
        }
    }
}

struct Pass<'a, 'b, S> {
    grammar: &'a Grammar,
    index: &'a Index,
    weights: &'a Weights<S>,
    goal: Goal<'b>,
    /// The outside values of the table's items and cells, and of the rows of the column at hand.
    items: Vec<Lanes<S>>,
    values: Vec<S>,
    rows: Vec<Lanes<S>>,
    /// For [`Goal::Uses`], all zero between cells.
    by_symbol: Vec<S>,
}

impl<S: Sum> Pass<'_, '_, S> {
    /// From the items at this position to the rows that end there, and to the binary rules.
    #[inline(always)]
    fn unmake_items(&mut self, chart: &mut Chart<S>, end: usize) {
        let Chart { table, join, .. } = chart;
        let column = table.rows_ending(end);
        self.rows.clear();
        self.rows.resize(column.len(), Lanes::ZERO);
        let Some(plan) = table.plans.get(end) else {
            return;
        };
        join.begin(&table.row_symbols[column.clone()]);
        for &symbol in &table.symbols[plan.symbols.clone()] {
            join.admit(self.index, symbol);
        }
        join.end(&table.row_symbols[column.clone()]);
        for block in table.blocks_ending(end) {
            let mut needs = table.needs[block.items.clone()]
                .iter()
                .zip(block.items.clone())
                .peekable();
            let (mut previous, mut made) = (Hook::NONE, None);
            join.fire(&table.row_symbols[block.rows.clone()]);
            for firing in join.firings() {
                let (rule, row) = (
                    firing.rule as usize,
                    block.rows.start + firing.left as usize,
                );
                let hook = self.index.hooks[rule];
                if std::mem::replace(&mut previous, hook) != hook {
                    // Rules with an unwanted parent may have made no item.
                    made = needs.next_if(|(need, _)| {
                        (
                            need.parent,
                            table.symbols[plan.symbols.start + need.slot as usize],
                        ) == (hook.parent(), hook.right())
                    });
                }
                let Some((_, item)) = made else { continue };
                let (item, weight) = (&self.items[item], &self.weights.binary[rule]);
                self.rows[row - column.start].add_scaled(item, weight);
                if let Goal::Uses(uses) = &mut self.goal {
                    uses.rules[self.index.binary.values()[rule].rule as usize] +=
                        item.dot(&table.rows[row]).times(weight).to_f64();
                }
            }
        }
    }

    /// From the spans that end here, longest first, to the items that they completed.
    #[inline(always)]
    fn uncomplete(&mut self, chart: &mut Chart<S>, end: usize) {
        let Chart {
            table,
            sums,
            waiting,
            ..
        } = chart;
        let mut cells = table.cells_ending(end).iter().rev().peekable();
        let blocks = table.blocks_ending(end);
        for cell in table.columns[end].cells.clone() {
            let start = table.cells[cell].start;
            for at in table.columns[start]
                .blocks
                .clone()
                .filter(|&at| table.blocks[at].number < start / LANES)
            {
                waiting[table.blocks[at].number].push((cell, at));
            }
        }
        let first_row = table.rows_ending(end).start;
        for block in blocks.iter().rev() {
            for row in block.rows.clone() {
                // What has no inside value needs no outside one, which could overflow.
                let (inside, outside) = (&table.rows[row].0, &self.rows[row - first_row].0);
                let masked = std::array::from_fn(
                    #[inline(always)]
                    |lane| {
                        if inside[lane] == S::ZERO {
                            S::ZERO
                        } else {
                            outside[lane]
                        }
                    },
                );
                sums[table.row_symbols[row] as usize] = Lanes(masked);
            }
            while let Some(cell) = cells.next_if(|cell| cell.start / LANES == block.number) {
                if let Some(own) = table
                    .blocks_ending(cell.start)
                    .first()
                    .filter(|own| own.number == block.number)
                {
                    self.uncombine(table, sums, cell, own, end);
                }
                self.unclose_cell(table, sums, cell, end);
            }
            for &(cell, items) in &waiting[block.number] {
                self.uncombine(table, sums, &table.cells[cell], &table.blocks[items], end);
            }
            for &symbol in &table.row_symbols[block.rows.clone()] {
                sums[symbol as usize] = Lanes::ZERO;
            }
        }
        for block in table
            .cells_ending(end)
            .iter()
            .flat_map(|cell| table.blocks_ending(cell.start))
        {
            waiting[block.number].clear();
        }
    }

    #[inline(always)]
    fn uncombine(
        &mut self,
        table: &Table<S>,
        sums: &[Lanes<S>],
        cell: &Cell,
        block: &Block,
        end: usize,
    ) {
        let range = block.items_for(end == cell.start + 1);
        let (inside, outside) = (
            &table.values[cell.values.clone()],
            &mut self.values[cell.values.clone()],
        );
        let items = table.items[range.clone()]
            .iter()
            .zip(&mut self.items[range.clone()]);
        for (need, (item, item_outside)) in table.needs[range].iter().zip(items) {
            let (parent, slot) = (&sums[need.parent as usize], need.slot as usize);
            item_outside.add_scaled(parent, &inside[slot]);
            outside[slot] = outside[slot].plus(&parent.dot(item));
        }
    }

    /// Takes a cell's outside values down its links, and leaves them in the sums.
    #[inline(always)]
    fn unclose_cell(&mut self, table: &Table<S>, sums: &mut [Lanes<S>], cell: &Cell, end: usize) {
        let (symbols, lane) = (table.slots(cell), cell.start % LANES);
        let (inside, outside) = (
            &table.values[cell.values.clone()],
            &mut self.values[cell.values.clone()],
        );
        let live = || (0..symbols.len()).filter(|&slot| inside[slot] != S::ZERO);
        let steps = &table.steps[table.closure(cell.start, end)];
        let tags = if end == cell.start + 1 {
            &table.tags[table.plans[cell.start].tags.clone()]
        } else {
            &[]
        };
        let descend = |values: &mut [S]| {
            steps
                .iter()
                .rev()
                .for_each(|step| step.apply_transposed(values))
        };
        for ((outside, inside), &symbol) in outside.iter_mut().zip(inside).zip(symbols) {
            *outside = if *inside == S::ZERO {
                S::ZERO
            } else {
                outside.plus(&sums[symbol as usize].0[lane])
            };
        }
        match &mut self.goal {
            Goal::Uses(uses) => {
                descend(outside);
                symbols
                    .iter()
                    .zip(inside)
                    .for_each(|(&symbol, value)| self.by_symbol[symbol as usize] = *value);
                for slot in live() {
                    for &link in &self.index.links[symbols[slot]] {
                        let child =
                            &self.by_symbol[self.index.reduced.links[link as usize].child as usize];
                        uses.links[link as usize] += outside[slot]
                            .times(child)
                            .times(&self.weights.links[link as usize])
                            .to_f64();
                    }
                }
                symbols
                    .iter()
                    .for_each(|&symbol| self.by_symbol[symbol as usize] = S::ZERO);
                for tag in tags {
                    uses.rules[tag.rule as usize] +=
                        outside[tag.slot as usize].times(&tag.value).to_f64();
                }
            }
            Goal::Spans(report) => {
                let mut top = outside.to_vec();
                // Over the whole sentence the start symbol shows, even if it is hidden.
                if cell.start > 0 || end < table.length() {
                    let hidden = self.weights.hidden(self.grammar, self.index);
                    hand_down(hidden, symbols, &mut top, &mut self.by_symbol);
                }
                descend(outside);
                // A second descent counts each chain of links once for each of its nodes.
                let mut again = outside.to_vec();
                descend(&mut again);
                let mut words = vec![S::ZERO; symbols.len()];
                tags.iter().for_each(|tag| {
                    words[tag.slot as usize].add_product(&tag.value, &outside[tag.slot as usize])
                });
                for slot in live() {
                    let [on_top, count, nodes] = [&top, &*outside, &again]
                        .map(|values| values[slot].times(&inside[slot]).to_f64());
                    if count > 0.0 {
                        report(Occurrence {
                            symbol: symbols[slot],
                            span: cell.start..end,
                            count,
                            on_top,
                            as_tag: words[slot].to_f64(),
                            depth: nodes / count,
                        });
                    }
                }
            }
        }
        live().for_each(|slot| sums[symbols[slot] as usize].0[lane] = outside[slot]);
    }
}

/// Takes the `values` of a cell's `symbols` down some of the grammar's links. `room` has a place
/// for every symbol.
fn hand_down<S: Sum>(links: &Closure<S>, symbols: &[u32], values: &mut [S], room: &mut [S]) {
    let shares = symbols.iter().map(|&symbol| links.share(symbol));
    let mut shares: Vec<_> = shares.filter(|share| !share.is_empty()).collect();
    shares.sort_unstable_by_key(|share| share.start);
    for (&symbol, &value) in symbols.iter().zip(&*values) {
        room[symbol as usize] = value;
    }
    for step in shares.into_iter().flatten().rev() {
        links.steps()[step].apply_transposed(room);
    }
    for (&symbol, value) in symbols.iter().zip(values) {
        *value = room[symbol as usize];
    }
}
