//! Tells atomic operations that count from those that may elect a work-item.
//!
//! After `if (atomic_inc(&arrived) == groups - 1)`, a work-item knows that all others are done with `arrived`, and may
//! reset it with a plain store. One that ignores the result, or only takes a place in a list with it, knows nothing.

use cranelift_entity::SecondaryMap;

use super::flat::{FlatKernel, FlowStep};
use crate::ir::{Cond, Op, Value};

const IS_USED: u8 = 1;
const IS_INDEX: u8 = 2;
const IS_MATCHED: u8 = 4;

/// What becomes of each value.
pub struct Tickets(SecondaryMap<Value, u8>);

impl Tickets {
    pub fn new(flat: &FlatKernel) -> Tickets {
        let (function, mut fates) = (&flat.function, SecondaryMap::<Value, u8>::new());
        function.uses().for_each(|value| fates[value] = IS_USED);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &step in flat.steps.iter().rev() {
                let (sources, fate) = match step {
                    FlowStep::Pass { ref from, to } => (std::slice::from_ref(from), fates[to]),
                    FlowStep::Instruction(value) => match (function.op(value), function.args(value)) {
                        (Op::Offset { .. }, args) => (&args[1..], IS_INDEX),
                        (Op::Compare(Cond::Eq | Cond::Ne), args) => (args, IS_MATCHED),
                        (Op::Binary(_) | Op::Convert(_) | Op::Select, args) => (args, fates[value]),
                        _ => continue,
                    },
                };
                for &source in sources {
                    has_changed |= fate & !fates[source] != 0;
                    fates[source] |= fate;
                }
            }
        }
        Tickets(fates)
    }

    pub fn may_elect(&self, atomic: Value) -> bool {
        ![0, IS_USED | IS_INDEX].contains(&self.0[atomic])
    }
}
