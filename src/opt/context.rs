//! What passes know beyond the function in hand.

use cranelift_entity::{PrimaryMap, SecondaryMap};

use crate::ir::{FuncId, Global, GlobalId, Op, Space};

/// The largest object whose indices have 32 bits. Of the room that it leaves below 2 GiB, one half is for an access's
/// constant offset, and the other for the steps from a live lane back to an idle one.
pub const SMALL_OBJECT: u64 = (1 << 31) - 2 * MOST_DISPLACEMENT;
/// The greatest constant offset of an access whose index is [`Op::InBounds`].
pub const MOST_DISPLACEMENT: u64 = 1 << 26;

/// The greatest alignment by which a load may read more than it needs.
pub const TRUSTED_ALIGNMENT: usize = 16;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub globals: &'a PrimaryMap<GlobalId, Global>,
    pub pure: &'a SecondaryMap<FuncId, bool>,
    /// By the argument's index. Empty until the kernel is specialised.
    pub arguments: &'a [Pointee],
    /// The code uses only what the back end has, so rules must not make other operations.
    pub is_legal: bool,
}

/// What a launch says about the object behind a pointer argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointee {
    pub space: Space,
    /// Arguments of different classes do not overlap.
    pub class: u16,
    /// Whether it has at most [`SMALL_OBJECT`] bytes.
    pub is_small: bool,
    /// Whether its address is a multiple of [`TRUSTED_ALIGNMENT`]. The host's own memory need not be.
    pub is_aligned: bool,
}

impl Context<'_> {
    pub fn is_pure(&self, function: FuncId) -> bool {
        self.pure[function]
    }

    /// Whether the operation may be merged with its equal, moved or dropped.
    pub fn is_movable(&self, op: Op) -> bool {
        match op {
            Op::Call(callee) => self.is_pure(callee),
            Op::Host(host) => host.pure,
            op => op.is_pure(),
        }
    }
}
