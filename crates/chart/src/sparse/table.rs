//! What the chart holds for one sentence, and how to look things up in it.
//!
//! Only what is live is stored, in arenas that are filled in order of the spans' ends.

use std::ops::Range;

use grammar_core::algebra::{Semiring, Step, Wide};

use super::arena::Arena;
use super::values::{LANES, Lanes};

/// What can start at one position. Its symbols' places are the *slots* of the cells that start
/// there.
#[derive(Clone, Debug)]
pub(super) struct Plan {
    /// Into `symbols`. The wide ones come first.
    pub symbols: Range<usize>,
    pub wide_symbols: usize,
    /// Into `steps`: the closure of a cell of one word, and that of a wider one.
    pub word_steps: Range<usize>,
    pub wide_steps: Range<usize>,
    /// Into `tags`.
    pub tags: Range<usize>,
}

/// A lexical rule that matches a plan's word.
#[derive(Clone, Debug)]
pub(super) struct Match<S> {
    pub slot: u32,
    pub rule: u32,
    pub value: S,
}

/// What ends at one position.
#[derive(Clone, Debug, Default)]
pub(super) struct Column {
    /// Into `cells` and `blocks`, both from right to left.
    pub cells: Range<usize>,
    pub blocks: Range<usize>,
}

/// A span over which some symbol is live.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub start: usize,
    /// Into `values`, one a slot.
    pub values: Range<usize>,
}

/// The spans of a column that start at `number * LANES` or one of the next few positions.
#[derive(Clone, Debug)]
pub(super) struct Block {
    pub number: usize,
    /// Into `rows` and `row_symbols`, in the order of the symbols.
    pub rows: Range<usize>,
    /// Into `items` and `needs`. Those that need a wide symbol come first.
    pub items: Range<usize>,
    pub wide_items: usize,
}

impl Block {
    /// The items that a cell can complete.
    #[inline(always)]
    pub fn items_for(&self, one_word: bool) -> Range<usize> {
        if one_word {
            self.items.clone()
        } else {
            self.items.start..self.items.start + self.wide_items
        }
    }
}

/// An item lacks only the symbol in `slot` of the next cell to be a `parent`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(8))]
pub(super) struct Need {
    pub parent: u32,
    pub slot: u32,
}

pub(super) struct Table<S> {
    pub plans: Vec<Plan>,
    pub symbols: Vec<u32>,
    pub steps: Arena<Step<S>>,
    pub tags: Vec<Match<S>>,
    pub columns: Vec<Column>,
    pub cells: Vec<Cell>,
    pub values: Vec<S>,
    pub blocks: Vec<Block>,
    /// One symbol's values over the spans of a block.
    pub rows: Arena<Lanes<S>>,
    pub row_symbols: Arena<u32>,
    /// The sum, over the rules that share a [`Need`], of the rule times its left child's row.
    pub items: Arena<Lanes<S>>,
    pub needs: Arena<Need>,
    /// The product of the factors by which the words' values were scaled.
    pub scale: Wide,
}

impl<S: Semiring> Table<S> {
    pub fn new() -> Self {
        Self {
            plans: Vec::new(),
            symbols: Vec::new(),
            steps: Arena::new(),
            tags: Vec::new(),
            columns: Vec::new(),
            cells: Vec::new(),
            values: Vec::new(),
            blocks: Vec::new(),
            rows: Arena::new(),
            row_symbols: Arena::new(),
            items: Arena::new(),
            needs: Arena::new(),
            scale: Wide::ONE,
        }
    }

    pub fn clear(&mut self) {
        self.plans.clear();
        self.symbols.clear();
        self.steps.clear();
        self.tags.clear();
        self.columns.clear();
        self.cells.clear();
        self.values.clear();
        self.blocks.clear();
        self.rows.clear();
        self.row_symbols.clear();
        self.items.clear();
        self.needs.clear();
        self.scale = Wide::ONE;
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.symbols[..])
            + size_of_val(&self.steps[..])
            + size_of_val(&self.cells[..])
            + size_of_val(&self.values[..])
            + size_of_val(&self.blocks[..])
            + size_of_val(&self.rows[..])
            + size_of_val(&self.row_symbols[..])
            + size_of_val(&self.items[..])
            + size_of_val(&self.needs[..])
    }

    /// The position at which the last column ends.
    pub fn length(&self) -> usize {
        self.columns.len() - 1
    }

    #[inline(always)]
    pub fn cells_ending(&self, end: usize) -> &[Cell] {
        &self.cells[self.columns[end].cells.clone()]
    }

    #[inline(always)]
    pub fn blocks_ending(&self, end: usize) -> &[Block] {
        &self.blocks[self.columns[end].blocks.clone()]
    }

    #[inline(always)]
    pub fn rows_ending(&self, end: usize) -> Range<usize> {
        let blocks = self.blocks_ending(end);
        blocks
            .first()
            .zip(blocks.last())
            .map_or(0..0, |(first, last)| first.rows.start..last.rows.end)
    }

    #[inline(always)]
    pub fn items_ending(&self, end: usize) -> Range<usize> {
        let blocks = self.blocks_ending(end);
        blocks
            .first()
            .zip(blocks.last())
            .map_or(0..0, |(first, last)| first.items.start..last.items.end)
    }

    /// The symbols of a cell's slots.
    #[inline(always)]
    pub fn slots(&self, cell: &Cell) -> &[u32] {
        &self.symbols[self.plans[cell.start].symbols.start..][..cell.values.len()]
    }

    /// The steps that close a cell.
    #[inline(always)]
    pub fn closure(&self, start: usize, end: usize) -> Range<usize> {
        let plan = &self.plans[start];
        if end == start + 1 {
            plan.word_steps.clone()
        } else {
            plan.wide_steps.clone()
        }
    }

    pub fn cell(&self, start: usize, end: usize) -> Option<&Cell> {
        let cells = self.cells_ending(end);
        cells
            .binary_search_by(|cell| start.cmp(&cell.start))
            .ok()
            .map(|at| &cells[at])
    }

    #[inline]
    pub fn block(&self, start: usize, end: usize) -> Option<&Block> {
        let blocks = self.blocks_ending(end);
        blocks
            .binary_search_by(|block| (start / LANES).cmp(&block.number))
            .ok()
            .map(|at| &blocks[at])
    }

    /// A symbol's value over the span of this block that begins at `start`.
    #[inline]
    pub fn value(&self, block: &Block, symbol: u32, start: usize) -> S {
        match self.row_symbols[block.rows.clone()].binary_search(&symbol) {
            Ok(at) => self.rows[block.rows.start + at].0[start % LANES].clone(),
            Err(_) => S::ZERO,
        }
    }
}
