//! The CYK recursion, written once for every semiring.
//!
//! It runs left to right. At each position it first multiplies the rows that end there by their
//! rules, and sums those that lack the same right child for the same parent into one *item*: the
//! "hook" of Eisner and Blatz 2007, "Program Transformations for Optimization of Parsing
//! Algorithms". The cubic part is then a flat loop of `parent += item * cell`, with start
//! positions in the vector lanes. A symbol is tried only where the next word can begin it and
//! something to its left can use it (Moore 2000, "Improved Left-Corner Chart Parsing"). Both tests
//! drop only what stands in no parse.

use std::collections::BinaryHeap;
use std::ops::Range;

use grammar_core::algebra::Semiring;
use pulp::{Simd, WithSimd};

use super::index::Index;
use super::join::Join;
use super::lexicon::{Sentence, Tag};
use super::plan::NO_SLOT;
use super::symbol_set::SymbolSet;
use super::table::{Block, Cell, Column, Table};
use super::values::{LANES, Lanes};
use super::weights::Weights;
use super::{Limits, NoParse};
use crate::kernels::Isa;

/// Reaching a run of items takes about as long as this many operations.
const RUN_COST: u64 = 16;

/// A sentence's table, and the scratch space to fill it. Reused from sentence to sentence.
pub(super) struct Chart<S> {
    pub table: Table<S>,
    pub join: Join,
    /// For each symbol, its running total in the block at hand. All zero between blocks.
    pub sums: Vec<Lanes<S>>,
    /// For each cell symbol, its slot in the plan at hand, or [`NO_SLOT`].
    pub slots: Vec<u32>,
    /// For each block of the column at hand, the cells to its right with their blocks of items.
    pub waiting: Vec<Vec<(usize, usize)>>,
    /// The blocks with something waiting.
    agenda: BinaryHeap<usize>,
    /// For each block, the wide symbols that can start in it, and the parents of its items that
    /// need a wide symbol.
    pub parents: Vec<SymbolSet>,
    /// The symbols whose sums may not be zero.
    touched: SymbolSet,
    pub can_begin: SymbolSet,
    pub wanted: SymbolSet,
    /// The vector operations spent on this sentence.
    pub operations: u64,
    /// How many runs of items they came in.
    runs: u64,
}

/// One run of the recursion.
pub(super) struct Fill<'a, S> {
    pub index: &'a Index,
    pub weights: &'a Weights<S>,
    pub sentence: &'a Sentence<'a>,
    pub limits: Limits,
    /// Whether to skip symbols that nothing to their left can use.
    pub predict: bool,
    /// Given the table so far and the next word's tags, a factor for that word's values.
    pub scale: &'a mut dyn FnMut(&Table<S>, &[Tag]) -> f64,
}

impl<S: Semiring> Fill<'_, S> {
    /// Fills the chart. It stops early, with a shorter table, at a word that nothing can take.
    pub fn run(self, chart: &mut Chart<S>) -> Result<(), NoParse> {
        Isa::best().run(Vectorised(self, chart))
    }
}

impl<S: Semiring> WithSimd for Vectorised<'_, '_, S> {
    type Output = Result<(), NoParse>;

    #[inline(always)]
    fn with_simd<V: Simd>(self, _: V) -> Self::Output {
        let Self(mut fill, chart) = self;
        chart.reset(fill.index, fill.sentence.len());
        for (position, tags) in fill.sentence.iter().enumerate() {
            chart.admit(fill.index, position, tags);
            chart.make_items(&fill, position);
            chart.plan(&mut fill, position, tags);
            if fill.predict && chart.table.plans[position].symbols.is_empty() {
                break;
            }
            chart.complete(position + 1);
            let bytes = chart.table.bytes() + position / LANES * fill.index.symbols() / 8;
            let spent = f64::max(
                bytes as f64 / fill.limits.bytes as f64,
                (chart.operations + RUN_COST * chart.runs) as f64 / fill.limits.operations as f64,
            );
            // Later words cost no less than earlier ones, so the end need not be waited for.
            let done = (position + 1) as f64 / fill.sentence.len() as f64;
            if spent > done.max(0.1) {
                return Err(NoParse::TooCostly {
                    tokens: fill.sentence.len(),
                });
            }
        }
        Ok(())
    }
}

struct Vectorised<'a, 'b, S>(Fill<'a, S>, &'b mut Chart<S>);

impl<S: Semiring> Chart<S> {
    pub fn new(index: &Index) -> Self {
        Self {
            table: Table::new(),
            join: Join::new(index),
            sums: vec![Lanes::ZERO; index.symbols()],
            slots: vec![NO_SLOT; index.cell_symbols],
            waiting: Vec::new(),
            agenda: BinaryHeap::new(),
            parents: Vec::new(),
            touched: SymbolSet::new(index.symbols()),
            can_begin: SymbolSet::new(index.cell_symbols),
            wanted: SymbolSet::new(index.cell_symbols),
            operations: 0,
            runs: 0,
        }
    }

    fn reset(&mut self, index: &Index, length: usize) {
        self.slots.fill(NO_SLOT);
        self.table.clear();
        self.table.columns.push(Column::default());
        let blocks = length.div_ceil(LANES);
        self.waiting
            .resize(blocks.max(self.waiting.len()), Vec::new());
        self.parents
            .iter_mut()
            .take(blocks)
            .for_each(SymbolSet::clear);
        self.parents
            .resize_with(blocks.max(self.parents.len()), || {
                SymbolSet::new(index.symbols())
            });
        (self.operations, self.runs) = (0, 0);
    }

    /// Finds every span that ends here, from the shortest to the longest.
    #[inline(always)]
    fn complete(&mut self, end: usize) {
        let (first_cell, first_block) = (self.table.cells.len(), self.table.blocks.len());
        self.agenda.push((end - 1) / LANES);
        while let Some(number) = self.agenda.pop() {
            let mut waiting = std::mem::take(&mut self.waiting[number]);
            for (cell, block) in waiting.drain(..) {
                self.combine(cell, block, end);
            }
            self.waiting[number] = waiting;
            let first_own_cell = self.table.cells.len();
            for start in (number * LANES..end.min((number + 1) * LANES)).rev() {
                if !self.close_cell(start, end) {
                    continue;
                }
                let cell = self.table.cells.len() - 1;
                for at in self.table.columns[start].blocks.clone() {
                    let block = &self.table.blocks[at];
                    if block.number == number {
                        self.combine(cell, at, end);
                    } else if !block.items_for(end == start + 1).is_empty() {
                        let waiting = &mut self.waiting[block.number];
                        self.agenda
                            .extend(waiting.is_empty().then_some(block.number));
                        waiting.push((cell, at));
                    }
                }
            }
            self.store_rows(number, first_own_cell..self.table.cells.len());
        }
        let Table {
            columns,
            cells,
            blocks,
            ..
        } = &mut self.table;
        columns.push(Column {
            cells: first_cell..cells.len(),
            blocks: first_block..blocks.len(),
        });
    }

    /// Completes a block's items with the cell that follows them. The cubic part of CYK.
    #[inline(always)]
    fn combine(&mut self, cell: usize, block: usize, end: usize) {
        let Self {
            table,
            sums,
            touched,
            operations,
            ..
        } = self;
        let (cell, block) = (&table.cells[cell], &table.blocks[block]);
        let range = block.items_for(end == cell.start + 1);
        let (values, needs) = (
            &table.values[cell.values.clone()],
            &table.needs[range.clone()],
        );
        let sums = &mut sums[..];
        let ((need_fours, last_needs), (item_fours, last_items)) =
            (needs.as_chunks::<4>(), table.items[range].as_chunks::<4>());
        for (&needs, items) in need_fours.iter().zip(item_fours) {
            for (need, item) in needs.into_iter().zip(items) {
                sums[need.parent as usize].add_scaled(item, &values[need.slot as usize]);
            }
        }
        for (need, item) in last_needs.iter().zip(last_items) {
            sums[need.parent as usize].add_scaled(item, &values[need.slot as usize]);
        }
        touched.insert_all(needs[block.wide_items..].iter().map(|need| need.parent));
        *operations += needs.len() as u64;
        self.runs += 1;
    }

    /// Stores the cell of a span whose binary rules have all been summed, if anything is live.
    #[inline(always)]
    fn close_cell(&mut self, start: usize, end: usize) -> bool {
        let Self { table, sums, .. } = self;
        let (plan, first) = (&table.plans[start], table.values.len());
        if end == start + 1 {
            table.values.resize(first + plan.symbols.len(), S::ZERO);
            for tag in &table.tags[plan.tags.clone()] {
                let value = &mut table.values[first + tag.slot as usize];
                *value = value.plus(&tag.value);
            }
        } else {
            let symbols = &table.symbols[plan.symbols.start..][..plan.wide_symbols];
            table.values.extend(
                symbols
                    .iter()
                    .map(|&symbol| sums[symbol as usize].0[start % LANES].clone()),
            );
            if table.values[first..].iter().all(|value| *value == S::ZERO) {
                table.values.truncate(first);
                return false;
            }
        }
        let steps = table.closure(start, end);
        let values = &mut table.values[first..];
        table.steps[steps]
            .iter()
            .for_each(|step| step.apply(values));
        table.cells.push(Cell {
            start,
            values: first..table.values.len(),
        });
        true
    }

    /// Moves a finished block from the sums to the table.
    #[inline(always)]
    fn store_rows(&mut self, number: usize, cells: Range<usize>) {
        let Self {
            table,
            sums,
            touched,
            parents,
            slots,
            ..
        } = self;
        let sums = &mut sums[..];
        touched.unite(&parents[number]);
        // Cell symbols take their values from the cells, which are closed and hold only what is wanted.
        touched.for_each_below(
            slots.len(),
            #[inline(always)]
            |symbol| sums[symbol as usize] = Lanes::ZERO,
        );
        for cell in &table.cells[cells] {
            let (symbols, lane) = (table.slots(cell), cell.start % LANES);
            for (&symbol, value) in symbols.iter().zip(&table.values[cell.values.clone()]) {
                sums[symbol as usize].0[lane] = value.clone();
            }
            touched.insert_all(
                symbols[table.plans[cell.start].wide_symbols..]
                    .iter()
                    .copied(),
            );
        }
        let rows = table.rows.spare(touched.len(), Lanes::ZERO);
        let symbols = table.row_symbols.spare(rows.len(), 0);
        let mut count = 0;
        touched.for_each(
            #[inline(always)]
            |symbol| {
                let row = std::mem::replace(&mut sums[symbol as usize], Lanes::ZERO);
                let is_live = row.is_live();
                (rows[count], symbols[count]) = (row, symbol);
                count += usize::from(is_live);
            },
        );
        touched.clear();
        table.row_symbols.keep(count);
        if count > 0 {
            table.blocks.push(Block {
                number,
                rows: table.rows.keep(count),
                items: 0..0,
                wide_items: 0,
            });
        }
    }
}
