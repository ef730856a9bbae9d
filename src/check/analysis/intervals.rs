//! Barrier intervals. Two work-items of a group that both pass the same barriers make their accesses at the same time
//! only if both accesses can be reached from one barrier, or from the start, with no further barrier on the way.

use cranelift_entity::SecondaryMap;

use super::flat::FlatKernel;
use crate::ir::{Block, Function, Op, Ordering, Value};

/// A bit for each interval. The first is the kernel's start, and barriers share the others if there are many.
pub type IntervalSet = u64;

pub const INTERVALS: usize = IntervalSet::BITS as usize;

pub struct Intervals {
    /// An instruction of a subroutine is taken to lie in all.
    sets: SecondaryMap<Value, IntervalSet>,
}

impl Intervals {
    /// Only the barriers that `cuts` accepts count.
    pub fn new(flat: &FlatKernel, cuts: impl Fn(Ordering) -> bool) -> Intervals {
        let (function, mut barriers) = (&flat.function, 0);
        let mut started = SecondaryMap::<Value, IntervalSet>::new();
        for &value in flat.blocks.iter().flat_map(|&block| &function.blocks[block].insts) {
            if matches!(function.op(value), Op::Barrier(ordering) if cuts(ordering)) {
                started[value] = 2 << (barriers % (INTERVALS - 1));
                barriers += 1;
            }
        }
        let mut sets = SecondaryMap::with_default(IntervalSet::MAX);
        let mut entering = SecondaryMap::<Block, IntervalSet>::new();
        let mut has_changed = true;
        entering[Function::ENTRY] = 1;
        while std::mem::take(&mut has_changed) {
            for &block in &flat.blocks {
                let mut set = entering[block];
                for &value in &function.blocks[block].insts {
                    set = if started[value] == 0 { set } else { started[value] };
                    sets[value] = set;
                }
                for edge in function.blocks[block].exit.edges() {
                    has_changed |= set & !entering[edge.to] != 0;
                    entering[edge.to] |= set;
                }
            }
        }
        Intervals { sets }
    }

    pub fn of(&self, instruction: Value) -> IntervalSet {
        self.sets[instruction]
    }
}

pub fn members(set: IntervalSet) -> impl Iterator<Item = usize> {
    (0..INTERVALS).filter(move |bit| set >> bit & 1 != 0)
}
