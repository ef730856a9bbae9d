//! What a correct program promises, where its other instructions do not show it.
//!
//! A claim gives no value and has no effect. The checks turn it into a test, and the optimiser drops it unread.

use super::{Builder, Emit, Op, Scope, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    /// `(index, element)`: an element that is about to be accessed lies in its row, which has this length.
    Subscript(u32),
    /// `(index, element?)`: the same for a vector, which may have no address.
    Component(u32),
    /// `(id, size)`: the work-item that a broadcast names along one dimension exists.
    LocalId,

    /// `(slot)`: a private object comes into scope, and holds nothing.
    Declared,
    /// `(slot)`: it comes into scope, and is about to be initialised.
    Alive,
    /// `(slot)`: it is out of scope. It need not have been in it.
    Dead,
    /// `(members..)`: of the struct that has just been copied to global memory, something is set.
    Copied,
    /// `(refusal)`: the runtime has done what the kernel asked, so this `I64` is zero.
    Granted,

    /// A function starts that all work-items of a sub-group or of a work-group must reach together.
    Collective(Scope),
    /// `(integer)`: it is the same for the sub-group's work-items that are here, or for those of the work-group that
    /// meet at the next barrier.
    Uniform(Scope, UniformOperand),
    /// `(shuffle, source)`: the shuffle just before gives a defined value only if its source is a work-item that is here.
    Shuffled,
    /// The same for a shuffle up or down, which at the edge of a sub-group is meant to have no source.
    Shifted,
    /// `(size)`: that of a cluster is a power of two, and no more than that of a full sub-group.
    Cluster,
    /// The sub-group is not a partial one.
    Full,
    /// `(pointer or coordinate)`: a block of a sub-group starts at a multiple of so many bytes.
    Aligned(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UniformOperand {
    /// Those of a barrier, and its scope.
    Flags,
    /// The work-item that a broadcast takes its value from.
    Source,
    /// That of a rotation.
    Distance,
    /// The pipe, and the number of packets or the reservation.
    Reservation,
    /// How often a loop has gone round.
    Round,
    /// The bits of which each work-item takes its own.
    Ballot,
    /// The address or a coordinate of a block that a sub-group reads or writes.
    Block,
}

impl Builder {
    /// Leaves out a claim that constants satisfy.
    pub fn claim(&mut self, claim: Claim, operands: &[Value]) {
        if !claim.holds_for(operands.first().and_then(|&first| self.function.as_const(first))) {
            self.emit(Op::Claim(claim), Type::VOID, operands);
        }
    }
}

impl Claim {
    /// Whether it is sure to hold, by the value of a first operand that is constant.
    pub fn holds_for(self, constant: Option<u64>) -> bool {
        match (self, constant) {
            (Claim::Subscript(length) | Claim::Component(length), Some(index)) => index < length.into(),
            (Claim::LocalId, Some(0)) | (Claim::Uniform(..), Some(_)) => true,
            _ => false,
        }
    }
}
