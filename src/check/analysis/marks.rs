//! Instructions that keep what the source said through inlining, until they become checks. They never run.

use crate::ir::{Function, HostFn, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// The value of a variable that has been declared and not set.
    Unset,
    /// `(slot)`: a private object begins its life.
    Fresh,
    /// `(condition)`: a branch of the source.
    Decision,
    /// `(address, condition, amount)`: adds to a counter of coverage if the condition holds.
    Count,
    /// `(pointer, offset, bytes, alignment)`: a load of a vector, of which only some components are left.
    Whole,
    /// `(count)`: how often the loop that starts here has gone round.
    Round,
    /// The operands of a front end's [`HAZARD`](crate::builtins::HAZARD), which as a pure call could be dropped.
    Hazard,
    /// Like `Unset`, for a part of a struct that has become values.
    UnsetMember,
    /// `(value)`: it has been read as a member of such a struct.
    Member,
    /// `(number)`: a block of the source whose lanes are counted.
    Block,
    /// `(site, condition, pointer?, offset?)`: counts the lanes for which the condition holds, and their addresses.
    Probe,
}

const fn stand_in(name: &'static str) -> HostFn {
    extern "C" fn nothing(_: *const u64) -> u64 {
        0
    }
    HostFn { name, call: nothing, pure: false }
}

static STAND_INS: [(Mark, HostFn); 11] = [
    (Mark::Unset, stand_in("mark.unset")),
    (Mark::Fresh, stand_in("mark.fresh")),
    (Mark::Decision, stand_in("mark.decision")),
    (Mark::Count, stand_in("mark.count")),
    (Mark::Whole, stand_in("mark.whole")),
    (Mark::Round, stand_in("mark.round")),
    (Mark::Hazard, stand_in("mark.hazard")),
    (Mark::UnsetMember, stand_in("mark.unset_member")),
    (Mark::Member, stand_in("mark.member")),
    (Mark::Block, stand_in("mark.block")),
    (Mark::Probe, stand_in("mark.probe")),
];

impl Mark {
    pub fn op(self) -> Op {
        Op::Host(&STAND_INS[self as usize].1)
    }

    pub fn of(function: &Function, value: Value) -> Option<Mark> {
        let Op::Host(host) = function.op(value) else { return None };
        STAND_INS.iter().find(|(_, stand_in)| std::ptr::eq(host, stand_in)).map(|&(mark, _)| mark)
    }
}
