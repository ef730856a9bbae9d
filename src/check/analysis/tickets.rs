//! Tells atomic operations that count from those that may elect a work-item.
//!
//! After `if (atomic_inc(&arrived) == groups - 1)`, a work-item knows that all others are done with `arrived`, and may
//! reset it with a plain store. One that ignores the result, or only takes a place in a list with it, knows nothing.

use cranelift_entity::SecondaryMap;

use super::flat::{FlatKernel, FlowStep};
use crate::ir::{Cond, Op, Space, Value};

/// What a work-item may learn from the result of an atomic operation.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ticket {
    #[default]
    Unread,
    /// It is compared by size, as both the last arrival and a place in a full list are.
    Ranked,
    /// It is compared for equality, or goes where it is not followed.
    Matched,
}

pub fn tickets(flat: &FlatKernel) -> SecondaryMap<Value, Ticket> {
    let (function, mut tickets) = (&flat.function, SecondaryMap::<Value, Ticket>::new());
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &step in flat.steps.iter().rev() {
            let (sources, ticket) = match step {
                FlowStep::Pass { ref from, to } => (std::slice::from_ref(from), tickets[to]),
                FlowStep::Instruction(value) => match (function.op(value), function.args(value)) {
                    (Op::Compare(Cond::Eq | Cond::Ne) | Op::SubGroup(_), args) => (args, Ticket::Matched),
                    (Op::Compare(_), args) => (args, Ticket::Ranked),
                    (Op::Store(access), args) if access.space != Space::Global => (&args[1..], Ticket::Matched),
                    (Op::Binary(_) | Op::Convert(_) | Op::Select, args) => (args, tickets[value]),
                    _ => continue,
                },
            };
            for &source in sources {
                has_changed |= ticket > tickets[source];
                tickets[source] = ticket.max(tickets[source]);
            }
        }
    }
    tickets
}
