//! Spills long live ranges ahead of register allocation, where there are more of them than registers.
//!
//! ```text
//! b1:   x = ..                  b1:   x = ..;  store [scratch + cell], x
//!       ..              ->            ..
//! b900: use x                   b900: y = load [scratch + cell];  use y
//! ```
//!
//! Both back ends allocate with `regalloc2`, whose work is the sum, over all blocks, of the values that are live there.
//! A kernel of many statements that each leave a value behind, or have one hoisted, would take quadratic time. The
//! ranges are intervals of the order of blocks, and are chosen as in linear scan (Poletto and Sarkar, 1999).
//!
//! The allocator would have spilled most of them too. A short loop never gains an access: it gets its values in its
//! preheader, and its results are stored at its exits. A load follows its store on every path since the definition
//! dominates the use, and no function is recursive, so each can have fixed cells in scratch memory.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Block, Builder, Cfg, Emit, Function, Loops, Op, Type, Value, WideAccess, WideOp};
use crate::opt;
use crate::opt::edit::ssa;
use crate::opt::passes::loop_form::simplify_loops;

/// The most blocks of a short range, and of a short loop.
const SHORT: usize = 64;
/// The same for a value that an edge carries. The allocator would keep both ends in one place, so a cell costs a copy.
const SHORT_IF_PASSED: usize = 256;
/// The most long ranges that overlap in one class of registers. No class has this many.
const MOST_LONG: usize = 40;
/// How many times a loop is taken to run.
const TRIPS: f32 = 8.0;

/// The positions of the blocks in which a value may be live.
#[derive(Clone, Copy, Default)]
struct Interval {
    start: usize,
    end: usize,
    /// About how often it is used.
    uses: f32,
    is_passed: bool,
}

/// Takes a legal function, whose parameter `scratch` is the address of scratch memory. Its cells start at the offset
/// `free`. Gives where they end, if there are any.
pub fn spill(function: &mut Function, scratch: Value, lanes: u8, free: u64) -> Option<u64> {
    let survey = |function: &Function| {
        let (cfg, loops) = Loops::of(function);
        Spiller { cfg, loops, homes: ssa::homes(function), scratch, register_bytes: 4 * u32::from(lanes.max(4)) }
    };
    if function.blocks.len() <= SHORT || survey(function).victims(function).is_empty() {
        return None;
    }
    simplify_loops(function);
    let spiller = survey(function);
    let victims = spiller.victims(function);
    let (cells, end) = spiller.assign_cells(function, &victims, free)?;
    let mut b = Builder::take(function);
    spiller.reload(&mut b, &cells);
    spiller.store(&mut b, &victims, &cells);
    *function = b.finish();
    opt::checked(function, "spilling");
    Some(end)
}

/// Where a spilled value lies, and as what.
#[derive(Clone, Copy)]
struct Cell {
    place: WideAccess,
    ty: Type,
}

type Cells = SecondaryMap<Value, Option<Cell>>;

struct Spiller {
    cfg: Cfg,
    loops: Loops,
    homes: SecondaryMap<Value, Option<Block>>,
    scratch: Value,
    register_bytes: u32,
}

impl Spiller {
    /// The last position at which a use in `block` keeps a value from `home` live: through all of a loop that it enters.
    fn reach(&self, home: Block, block: Block) -> usize {
        let entered = self.loops.enclosing(block).take_while(|&index| !self.loops.contains(index, home)).last();
        entered.map_or(self.loops.position(block), |index| self.loops.all[index].span.end - 1)
    }

    /// The outermost short loop around a block.
    fn short_loop(&self, block: Block) -> Option<usize> {
        self.loops.enclosing(block).take_while(|&index| self.loops.blocks(index).len() <= SHORT).last()
    }

    /// The blocks that store a value from `home`.
    fn storing_blocks(&self, function: &Function, home: Block) -> Vec<Block> {
        let Some(index) = self.short_loop(home) else { return vec![home] };
        let exits = self.loops.exits(function, index).into_iter().filter(|&(from, _)| self.cfg.dominates(home, from));
        exits.map(|(from, edge)| function.blocks[from].exit.edges()[edge].to).collect()
    }

    /// The type that memory holds a value in. Half a register has none.
    fn stored_type(&self, ty: Type) -> Option<Type> {
        let lane_bytes = if ty.is_vector() { self.register_bytes / u32::from(ty.lanes) } else { ty.bytes().max(4) };
        let stored =
            if ty.is_bool() { ty.with_scalar(if lane_bytes == 8 { Type::I64 } else { Type::I32 }) } else { ty };
        (lane_bytes >= 4 && stored.bytes() == lane_bytes).then_some(stored)
    }

    fn intervals(&self, function: &Function) -> SecondaryMap<Value, Interval> {
        let mut intervals = SecondaryMap::<Value, Interval>::with_capacity(function.insts.len());
        ssa::for_each_use(function, |value, block| {
            let Some(home) = self.homes[value] else { return };
            let interval = &mut intervals[value];
            (interval.start, interval.end) = (self.loops.position(home), interval.end.max(self.reach(home, block)));
            interval.uses += if function.blocks[block].cold { 1.0 } else { TRIPS.powi(self.loops.depth(block) as i32) };
        });
        for edge in function.blocks.values().flat_map(|block| block.exit.edges()) {
            edge.args.iter().chain(&function.blocks[edge.to].params).for_each(|&end| intervals[end].is_passed = true);
        }
        intervals
    }

    /// The values to spill, by their starts. Among too many long ranges, the one with the fewest uses for its length goes.
    fn victims(&self, function: &Function) -> Vec<(Value, Interval)> {
        let intervals = self.intervals(function);
        let is_long = |&value: &Value| {
            let Interval { start, end, is_passed, .. } = intervals[value];
            end - start > if is_passed { SHORT_IF_PASSED } else { SHORT }
        };
        let blocks = self.loops.order.iter().map(|&block| &function.blocks[block]);
        let long = blocks.flat_map(|data| data.params.iter().chain(&data.insts)).copied().filter(is_long);
        let (mut classes, mut victims) = ([Vec::new(), Vec::new()], BTreeSet::new());
        for value in long.filter(|&value| value != self.scratch && self.stored_type(function.ty(value)).is_some()) {
            let ty = function.ty(value);
            let active: &mut Vec<Value> = &mut classes[usize::from(ty.is_vector() || ty.is_float())];
            active.retain(|&other| intervals[other].end >= intervals[value].start);
            active.push(value);
            if active.len() > MOST_LONG {
                let density = |at: usize| {
                    let Interval { start, end, uses, .. } = intervals[active[at]];
                    uses / (end - start) as f32
                };
                let least = (0..active.len()).min_by(|&a, &b| density(a).total_cmp(&density(b)));
                let victim = active.swap_remove(least.expect("it is not empty"));
                victims.insert((intervals[victim].start, victim));
            }
        }
        victims.into_iter().map(|(_, value)| (value, intervals[value])).collect()
    }

    /// Gives the cells and their end, unless they lie beyond the reach of an offset. Two values share a cell only where
    /// the flow is reducible, since only then is a value live nowhere outside its interval.
    fn assign_cells(&self, function: &Function, victims: &[(Value, Interval)], free: u64) -> Option<(Cells, u64)> {
        let (mut cells, mut end, may_share) = (Cells::new(), free, self.cfg.is_reducible());
        // For each size, the offsets by the last position at which they are in use.
        let mut taken = FxHashMap::<u64, BinaryHeap<Reverse<(usize, u64)>>>::default();
        for &(value, interval) in victims {
            let ty = self.stored_type(function.ty(value))?;
            let size = u64::from(ty.bytes()) * u64::from(ty.lanes);
            let taken = taken.entry(size).or_default();
            let offset = match taken.peek() {
                Some(&Reverse((last, _))) if may_share && last < interval.start => taken.pop()?.0.1,
                _ => {
                    end = end.next_multiple_of(size) + size;
                    end - size
                }
            };
            let stores = self.storing_blocks(function, self.loops.order[interval.start]);
            let last = stores.into_iter().map(|block| self.loops.position(block)).fold(interval.end, usize::max);
            taken.push(Reverse((last, offset)));
            cells[value] =
                Some(Cell { place: WideAccess { offset: offset.try_into().ok()?, bytes: ty.bytes() as u8 }, ty });
        }
        Some((cells, end))
    }

    /// Makes the far uses of spilled values take them from their cells, once for each block or short loop.
    fn reload(&self, b: &mut Builder, cells: &Cells) {
        let mut loaded = FxHashMap::default();
        for &block in &self.loops.order {
            let preheader = self.short_loop(block).and_then(|index| self.cfg.idom(self.loops.all[index].header));
            let site = preheader.unwrap_or(block);
            let mut operand = |b: &mut Builder, value: Value| match (cells[value], self.homes[value]) {
                (Some(cell), Some(home)) if self.reach(home, block) - self.loops.position(home) > SHORT => {
                    *loaded.entry((site, value)).or_insert_with(|| {
                        b.switch_to(site);
                        let stored = b.wide(WideOp::Load(cell.place), cell.ty, &[self.scratch]);
                        if b.ty(value).is_bool() { b.slt(stored, 0) } else { stored }
                    })
                }
                _ => value,
            };
            for user in std::mem::take(&mut b.function.blocks[block].insts) {
                b.span = b.function.insts[user].span;
                for index in 0..b.function.args(user).len() {
                    b.function.insts[user].args[index] = operand(b, b.function.args(user)[index]);
                }
                b.function.blocks[block].insts.push(user);
            }
            let mut exit = std::mem::take(&mut b.function.blocks[block].exit);
            exit.map_uses(|value| operand(b, value));
            b.function.blocks[block].exit = exit;
        }
    }

    /// Stores each value right after its definition, or at the start of the exits of its short loop.
    fn store(&self, b: &mut Builder, victims: &[(Value, Interval)], cells: &Cells) {
        let mut at_start = SecondaryMap::<Block, Vec<Value>>::new();
        for &(value, interval) in victims {
            let home = self.loops.order[interval.start];
            for block in self.storing_blocks(&b.function, home) {
                at_start[block].extend((block != home || b.function.op(value) == Op::Param).then_some(value));
            }
        }
        let store = |b: &mut Builder, value: Value| {
            let Some(cell) = cells[value] else { return };
            b.span = b.function.insts[value].span;
            let ones = b.number(cell.ty, -1);
            let stored = if b.ty(value).is_bool() { b.select(value, ones, 0) } else { value };
            b.wide(WideOp::Store(cell.place), Type::VOID, &[self.scratch, stored]);
        };
        for &block in &self.loops.order {
            let (insts, stores_own) =
                (std::mem::take(&mut b.function.blocks[block].insts), self.short_loop(block).is_none());
            b.switch_to(block);
            at_start[block].iter().for_each(|&value| store(b, value));
            for value in insts {
                b.function.blocks[block].insts.push(value);
                if stores_own {
                    store(b, value);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;
    use crate::ir::Edge;

    /// A row of loops of one block. Each takes a value from the entry, and leaves one that is used `distance` loops on.
    fn row(count: usize, distance: usize) -> Function {
        let mut b = Builder::new(Function::new("f", &[Type::PTR, Type::I64], &[]));
        let [pointer, limit] = [0, 1].map(|index| b.function.params()[index]);
        let steps: Vec<_> = (0..count as u64).map(|number| b.add(limit, number)).collect();
        let mut results = Vec::new();
        for number in 0..count + distance {
            let (head, done, step) = (b.new_block(), b.new_block(), steps[number % count]);
            let index = b.function.add_param(head, Type::I64);
            b.jump(Edge::new(head, &[limit]));
            b.switch_to(head);
            let next = b.add(index, step);
            results.push(b.mul(index, index));
            let more = b.ult(next, limit);
            b.branch(more, Edge::new(head, &[next]), done);
            b.switch_to(done);
            if let Some(earlier) = number.checked_sub(distance) {
                b.wide(WideOp::Store(WideAccess { offset: 0, bytes: 8 }), Type::VOID, &[pointer, results[earlier]]);
            }
        }
        b.ret(&[]);
        b.finish()
    }

    fn spilled(mut function: Function) -> (Function, Option<u64>) {
        let scratch = function.params()[0];
        let end = spill(&mut function, scratch, 4, 0);
        (function, end)
    }

    /// How many pairs there are of a block and a value that is live at its start.
    fn live_pairs(function: &Function) -> usize {
        let (cfg, homes, mut live) = (Cfg::new(function), ssa::homes(function), FxHashSet::default());
        ssa::for_each_use(function, |value, block| {
            let mut work = vec![block];
            while let Some(block) = work.pop() {
                if homes[value].is_some_and(|home| home != block) && live.insert((value, block)) {
                    work.extend(cfg.preds(block));
                }
            }
        });
        live.len()
    }

    #[test]
    fn few_values_stay_live_in_a_block() {
        let function = row(200, 200);
        assert!(live_pairs(&function) > 200 * function.blocks.len());
        let (function, _) = spilled(function);
        assert!(live_pairs(&function) < (MOST_LONG + SHORT / 2) * function.blocks.len());
    }

    #[test]
    fn a_short_loop_gains_no_instruction() {
        let (function, end) = spilled(row(200, 200));
        let (_, loops) = Loops::of(&function);
        let size = |index| loops.blocks(index).iter().map(|&block| function.blocks[block].insts.len()).sum::<usize>();
        assert!(end.is_some());
        assert_eq!((0..loops.all.len()).map(size).collect::<Vec<_>>(), [3; 400]);
    }

    #[test]
    fn few_long_ranges_are_left_to_the_allocator() {
        let (function, end) = spilled(row(50, 0));
        assert_eq!((function.to_string(), end), (row(50, 0).to_string(), None));
    }

    #[test]
    fn values_that_are_never_live_together_share_a_cell() {
        // The 600 steps are live together, but only 60 of the results are at a time.
        assert!(spilled(row(600, 60)).1.unwrap() <= 8 * (600 + 60));
    }
}
