//! The work done once a position: what can start there, and what is waiting for it.

use std::ops::Range;

use grammar_core::algebra::{Closure, Semiring, Step, Wide};

use super::fill::{Chart, Fill};
use super::index::{Hook, Index};
use super::lexicon::Tag;
use super::table::{Match, Need, Plan, Table};
use super::values::{LANES, Lanes};

pub(super) const NO_SLOT: u32 = u32::MAX;

/// With fewer wide symbols than this, nearly all are wanted somewhere in each block.
const MANY_SYMBOLS: usize = 64;

impl<S: Semiring> Chart<S> {
    /// Finds the symbols that can begin with the next word, and admits the rules that need them.
    #[inline(always)]
    pub fn admit(&mut self, index: &Index, position: usize, tags: &[Tag]) {
        let Self {
            table,
            join,
            can_begin,
            ..
        } = self;
        can_begin.clear();
        tags.iter()
            .for_each(|tag| index.begins.add(tag.symbol, can_begin));
        let ending = &table.row_symbols[table.rows_ending(position)];
        join.begin(ending);
        can_begin.for_each(
            #[inline(always)]
            |symbol| join.admit(index, symbol),
        );
        join.end(ending);
    }

    /// Multiplies the rows that end at this position by the admitted rules. Until there is a plan,
    /// each need holds its symbol in place of a slot.
    #[inline(always)]
    pub fn make_items(&mut self, fill: &Fill<S>, position: usize) {
        let Self {
            table,
            join,
            parents,
            operations,
            ..
        } = self;
        let index = fill.index;
        for block in &mut table.blocks[table.columns[position].blocks.clone()] {
            join.fire(&table.row_symbols[block.rows.clone()]);
            // The test costs more than it saves where most parents are helpers, which it cannot judge.
            if index.wide_symbols > MANY_SYMBOLS.max(index.symbols() / 4) {
                join.drop_unwanted(index, &parents[block.number]);
            }
            let firings = join.firings();
            let items = table.items.spare(firings.len(), Lanes::ZERO);
            let needs = table.needs.spare(firings.len(), Need::default());
            let rows = &table.rows[block.rows.clone()];
            let hooks = &fill.index.hooks[..];
            let weights = &fill.weights.binary[..hooks.len()];
            let (mut count, mut previous, mut sum) = (0, Hook::NONE, Lanes::ZERO);
            let carry = [S::ONE, S::ZERO];
            for firing in firings {
                let hook = hooks[firing.rule as usize];
                let is_new = usize::from(std::mem::replace(&mut previous, hook) != hook);
                let mut next = Lanes::ZERO;
                next.add_scaled(&rows[firing.left as usize], &weights[firing.rule as usize]);
                next.add_scaled(&sum, &carry[is_new]);
                sum = next;
                count += is_new;
                (items[count - 1], needs[count - 1]) = (
                    sum.clone(),
                    Need {
                        parent: hook.parent(),
                        slot: hook.right(),
                    },
                );
            }
            block.wide_items =
                needs[..count].partition_point(|need| (need.slot as usize) < index.wide_symbols);
            parents[block.number]
                .insert_all(needs[..block.wide_items].iter().map(|need| need.parent));
            block.items = table.items.keep(count);
            table.needs.keep(count);
            *operations += firings.len() as u64;
        }
    }

    /// Decides which symbols can start at this position, and gives them slots.
    #[inline(always)]
    pub fn plan(&mut self, fill: &mut Fill<S>, position: usize, tags: &[Tag]) {
        let Self {
            table,
            slots,
            can_begin,
            wanted,
            ..
        } = self;
        let (index, closure) = (fill.index, &fill.weights.closure);
        wanted.clear();
        if position == 0 {
            index
                .starts
                .iter()
                .for_each(|start| index.begins_with.add(start.symbol, wanted));
        }
        let items = table.items_ending(position);
        table.needs[items.clone()]
            .iter()
            .for_each(|need| index.begins_with.add(need.slot, wanted));
        if fill.predict {
            can_begin.intersect(wanted);
        }

        if let Some(previous) = table.plans.last() {
            table.symbols[previous.symbols.clone()]
                .iter()
                .for_each(|&symbol| slots[symbol as usize] = NO_SLOT);
        }
        let first = table.symbols.len();
        can_begin.for_each(
            #[inline(always)]
            |symbol| {
                slots[symbol as usize] = (table.symbols.len() - first) as u32;
                table.symbols.push(symbol);
            },
        );
        let slots = &slots[..];
        table.needs[items]
            .iter_mut()
            .for_each(|need| need.slot = slots[need.slot as usize]);
        let wide_symbols = table.symbols[first..]
            .partition_point(|&symbol| (symbol as usize) < index.wide_symbols);
        self.parents[position / LANES].unite_below(index.wide_symbols, can_begin);
        let (word_steps, wide_steps) = plan_closure(table, closure, slots, first, wide_symbols);

        let scale = (fill.scale)(table, tags);
        table.scale = table.scale.times(&Wide::from_probability(scale));
        let (scale, first_tag) = (S::from_probability(scale), table.tags.len());
        table.tags.extend(
            tags.iter()
                .filter(|tag| can_begin.contains(tag.symbol))
                .map(|tag| Match {
                    slot: slots[tag.symbol as usize],
                    rule: tag.rule,
                    value: fill.weights.rules[tag.rule as usize].times(&scale),
                }),
        );
        table.plans.push(Plan {
            symbols: first..table.symbols.len(),
            wide_symbols,
            wide_steps,
            word_steps,
            tags: first_tag..table.tags.len(),
        });
    }
}

/// Copies the closure's steps among the symbols from `first` on, in terms of their slots. Returns
/// where they are, and where those among wide symbols are.
#[inline(always)]
fn plan_closure<S: Semiring>(
    table: &mut Table<S>,
    closure: &Closure<S>,
    slots: &[u32],
    first: usize,
    wide_symbols: usize,
) -> (Range<usize>, Range<usize>) {
    let (all, symbols) = (closure.steps(), &table.symbols[first..]);
    let filler = Step {
        target: 0,
        source: 0,
        weight: S::ZERO,
    };
    let spare = table.steps.spare(2 * all.len() + 1, filler);
    let mut count = 0;
    let mut take = |steps: &[Step<S>]| {
        for step in steps {
            let (target, source) = (slots[step.target as usize], slots[step.source as usize]);
            spare[count] = Step {
                target,
                source,
                weight: step.weight.clone(),
            };
            count += usize::from((target != NO_SLOT) & (source != NO_SLOT));
        }
    };
    // One long loop beats many short ones, unless few of the grammar's symbols are here.
    if all.len() < 8 * symbols.len() {
        take(all);
    } else {
        let (wide, narrow) = symbols.split_at(wide_symbols);
        narrow
            .iter()
            .chain(wide)
            .for_each(|&symbol| take(&all[closure.share(symbol)]));
    }
    let (word_steps, wide_steps) = spare.split_at_mut(count);
    let mut wide_count = 0;
    for step in word_steps {
        wide_steps[wide_count] = step.clone();
        wide_count += usize::from((step.source as usize) < wide_symbols);
    }
    (table.steps.keep(count), table.steps.keep(wide_count))
}
