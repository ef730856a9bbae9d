//! Finds the private objects that may be used after their scope has ended.
//!
//! It walks back from each use until the object's life begins. In a correct program that covers only its scope.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::marks::Mark;
use crate::ir::{Block, Claim, Function, Op, Value};

/// The address of the object whose life an instruction begins or ends, and whether it is dead then.
pub fn life_event(function: &Function, value: Value) -> Option<(Value, bool)> {
    let is_dead = match function.op(value) {
        Op::Claim(Claim::Dead) => true,
        Op::Claim(Claim::Declared | Claim::Alive) => false,
        _ if Mark::of(function, value) == Some(Mark::Fresh) => false,
        _ => return None,
    };
    Some((function.args(value)[0], is_dead))
}

/// An instruction's block and its index there. A block's exit comes after the last.
pub type Position = (Block, usize);

/// The index of each event of one object in one block, in order, and whether the object is dead after that.
type Events = SmallVec<[(usize, bool); 2]>;

pub struct Lifetimes {
    /// By an object's address and a block.
    events: FxHashMap<(Value, Block), Events>,
    mortal: FxHashSet<Value>,
    preds: SecondaryMap<Block, SmallVec<[Block; 2]>>,
}

impl Lifetimes {
    pub fn new(function: &Function) -> Lifetimes {
        let (events, mortal, preds) = Default::default();
        let mut lifetimes = Lifetimes { events, mortal, preds };
        for (block, data) in &function.blocks {
            data.exit.edges().iter().for_each(|edge| lifetimes.preds[edge.to].push(block));
            for (index, &value) in data.insts.iter().enumerate() {
                if let Some((address, is_dead)) = life_event(function, value) {
                    lifetimes.events.entry((address, block)).or_default().push((index, is_dead));
                    lifetimes.mortal.extend(is_dead.then_some(address));
                }
            }
        }
        lifetimes
    }

    pub fn can_end(&self, address: Value) -> bool {
        self.mortal.contains(&address)
    }

    /// Whether some path leads from the end of an object's life to one of these positions.
    pub fn may_be_dead(&self, address: Value, positions: impl IntoIterator<Item = Position>) -> bool {
        if !self.can_end(address) {
            return false;
        }
        let (mut work, mut seen): (Vec<_>, _) = (positions.into_iter().collect(), FxHashSet::default());
        while let Some((block, index)) = work.pop() {
            let events = self.events.get(&(address, block)).map_or(&[][..], |events| events);
            match events[..events.partition_point(|event| event.0 < index)].last() {
                Some((_, true)) => return true,
                Some((_, false)) => {}
                None => {
                    work.extend(self.preds[block].iter().filter(|&&pred| seen.insert(pred)).map(|&pred| (pred, !0)))
                }
            }
        }
        false
    }
}
