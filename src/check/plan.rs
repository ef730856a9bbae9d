//! What instrumented code and its observer agree on: the numbers of sites, origins and objects, and the arguments.

use super::family::Family;
use super::survey::Allocation;
use crate::ir::Span;

/// The object of a pointer that leads to none.
pub const NO_OBJECT: u32 = u32::MAX;
/// Where a load may be from global memory or from other, the origins in the other lie from this one on. What is unset
/// there must not even be copied to global memory.
pub const SCRATCH: u32 = 1 << 29;
/// The origins from this one on are divisions by zero. They are the greatest, so that they win where values meet.
pub const DIVISION: u32 = 1 << 30;

/// What the observer answers about an access to indirect memory, if not the address of its first cell.
pub const REFUSED: u64 = 0;
pub const WITHOUT_CELLS: u64 = 1;

/// What the code at a site does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Unknown,
    Access { reads: bool, writes: bool, is_atomic: bool, bytes: u32, align: u32 },
    Image { writes: bool, dimensions: u8 },
    Copy { element_bytes: u32, is_to_local: bool },
    Wait,
    Barrier,
    SubGroupBarrier,
    Use(Purpose),
}

/// Why a value must be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Branch,
    Address,
    Store,
    Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub span: Span,
    pub deed: SiteKind,
}

/// Where a value that means nothing has come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    Unknown,
    Declaration(Span),
    /// A load, with its object if there is only one that it can be.
    Memory(Span, Option<usize>),
    Division(Span),
}

/// An argument that instrumented code takes after the kernel's own.
#[derive(Clone, Copy, Debug)]
pub enum Hidden {
    /// The observer's address, and the `first`, `span` and `epochs` of the launch's cells.
    Launch,
    /// The distance between the cells of neighbouring work-items, and three zeros.
    ItemStep,
    /// An object's size, the offset of the argument in it, the bytes of a plane of its cells, and a zero.
    Extent(usize),
    SetBits(usize),
    Cells(usize),
}

/// How the work-items of a kernel can order their accesses.
#[derive(Clone, Copy, Default)]
pub struct Synchronisation {
    /// It has barriers, local memory or anything else for which it matters who shares a group.
    pub has_groups: bool,
    /// Epochs begin at barriers, and ticks at those of sub-groups and at releases.
    pub has_epochs: bool,
    pub has_ticks: bool,
    pub has_sub_group_barriers: bool,
    /// It can pass data on through atomics.
    pub has_releases: bool,
    /// Some of its atomics have a scope beyond the group.
    pub spans_groups: bool,
}

#[derive(Default)]
pub struct Plan {
    pub objects: Vec<Allocation>,
    pub indirect: Family,
    pub sites: Vec<Site>,
    /// The site behind each number that a cell can hold.
    pub recorded: Vec<u32>,
    pub origins: Vec<Origin>,
    pub hidden: Vec<Hidden>,
    pub synchronisation: Synchronisation,
}

impl Plan {
    /// What is in no object is in indirect memory.
    pub fn family(&self, object: u64) -> Family {
        self.objects.get(object as usize).map_or(self.indirect, |object| object.family)
    }
}
