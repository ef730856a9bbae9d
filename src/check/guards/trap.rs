//! How a guard stops its kernel: by a store near the null pointer, whose address says why.

use crate::ir::{Access, Builder, Emit, Op, Space, Type, Value};

/// No process has memory there, and few wrong programs come so far from a null pointer.
const FIRST_ADDRESS: usize = 0xff00;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    pub(super) verb: Verb,
    /// The bytes that were not aligned, or none if the access has left local memory.
    pub(super) misaligned: Option<u32>,
}

impl Verb {
    const ALL: [Verb; 3] = [Verb::Read, Verb::Write, Verb::Atomic];

    /// With how the instruction reaches memory, if it does.
    pub(super) fn of(op: Op, bytes: impl FnOnce() -> u32) -> Option<(Verb, Access)> {
        match op {
            Op::Load(access) => Some((Verb::Read, access)),
            Op::Store(access) => Some((Verb::Write, access)),
            Op::Atomic(atomic) => Some((Verb::Atomic, Access { align: bytes() as u8, ..Access::new(atomic.space) })),
            _ => None,
        }
    }
}

impl Trap {
    /// The one that faults at an address.
    pub fn at(address: usize) -> Option<Trap> {
        let code = address.checked_sub(FIRST_ADDRESS).filter(|code| code % 8 <= 4)?;
        Some(Trap { verb: *Verb::ALL.get(code / 8)?, misaligned: (code % 8 > 0).then_some(1 << (code % 8)) })
    }

    /// What the kernel did.
    pub fn action(self) -> String {
        let verb = ["read", "wrote", "made an atomic access"][self.verb as usize];
        let to = if self.verb == Verb::Atomic { " to" } else { "" };
        match self.misaligned {
            Some(bytes) => format!("{verb}{to} {bytes} bytes at a misaligned address"),
            None => format!("{verb} outside the local memory of its group"),
        }
    }

    /// The store claims constant memory, which nothing else can overlap, so that other accesses may still pass it.
    pub(super) fn emit_if(self, b: &mut Builder, condition: Value) {
        let address = FIRST_ADDRESS + 8 * self.verb as usize + self.misaligned.map_or(0, u32::ilog2) as usize;
        b.when(condition, |b| {
            b.mark_cold();
            let (pointer, zero) = (b.constant(Type::PTR, address as u64), b.constant(Type::I8, 0));
            b.store(pointer, zero, Access::new(Space::Constant));
        });
    }
}
