//! Objects that one pointer may lead to form an alias class, and are all treated alike. A class that the kernel never
//! writes cannot race, and one that is only ever accessed in whole `float4`s needs one cell for 16 bytes.

use super::accesses::Use;
use crate::check::findings::{Kind, Kinds};
use crate::ir::{Access, AtomicOp, Scope, Space};

/// The most bytes that one cell stands for.
pub const LARGEST_GRANULE: u32 = 16;

/// Where objects lie, and whether they start set. That decides their shadows, so an alias class keeps to one segment,
/// and an access that may lead to several has checks for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Segment {
    #[default]
    Private,
    /// Structs that are passed to the kernel by value.
    Parameter,
    Local,
    /// With constant memory, since one buffer can be a global argument and a constant one.
    Global,
    UnsetGlobal,
}

impl Segment {
    pub const ALL: [Segment; 5] =
        [Segment::Private, Segment::Parameter, Segment::Local, Segment::Global, Segment::UnsetGlobal];

    pub fn space(self) -> Space {
        match self {
            Segment::Private | Segment::Parameter => Space::Private,
            Segment::Local => Space::Local,
            Segment::Global | Segment::UnsetGlobal => Space::Global,
        }
    }

    /// Whether a pointer that is declared in `space` can lead there.
    pub fn lies_in(self, space: Space) -> bool {
        space == Space::Generic || self.space() == if space == Space::Constant { Space::Global } else { space }
    }
}

#[derive(Clone, Copy, Default)]
pub struct AliasClass {
    pub segment: Segment,
    /// The object that stands for it. Indirect memory has none.
    pub leader: Option<usize>,
    pub is_read: bool,
    pub is_written: bool,
    /// It is the target of a compare-and-exchange, whose loops start with a plain read.
    pub is_swapped: bool,
    /// Some access is not atomic among all who can reach it.
    has_plain_access: bool,
    /// The bits of all sizes and alignments of its accesses.
    sizes: u32,
    /// The same of their scalars.
    scalar_sizes: u32,
    pub has_texels: bool,
    /// It holds structs.
    has_members: bool,
    /// The kernel may copy unset bytes to it, and those may have come from global memory.
    pub receives_unset: bool,
    pub has_global_copies: bool,
    /// Whether a shadow says which of its bits are set.
    pub tracks_unset: bool,
    /// Whether a shadow says who has accessed it.
    pub has_cells: bool,
}

impl AliasClass {
    pub fn new(segment: Segment) -> AliasClass {
        AliasClass { segment, ..AliasClass::default() }
    }

    pub fn is_local(self) -> bool {
        self.segment == Segment::Local
    }

    pub fn is_global(self) -> bool {
        self.segment.space() == Space::Global
    }

    /// Whether what is unset in it is [carried](super::may_taint).
    pub fn carries(self) -> bool {
        self.is_global() || self.has_members || self.receives_unset
    }

    /// Whether its shadow has ones for the bits that are unset, and not for those that are set.
    pub fn marks_holes(self) -> bool {
        self.segment == Segment::Global
    }

    /// Whether work-items outside a scope can reach it.
    pub fn is_too_wide_for(self, scope: Scope) -> bool {
        scope < if self.is_global() { Scope::Device } else { Scope::WorkGroup }
    }

    /// How its shadows are accessed.
    pub fn shadow_access(self) -> Access {
        Access::new(self.segment.space())
    }

    /// The bytes that each access covers a whole number of.
    pub fn granule(self) -> u32 {
        1 << (self.sizes | LARGEST_GRANULE).trailing_zeros()
    }

    pub fn smallest_scalar(self) -> u32 {
        1 << (self.scalar_sizes | 8).trailing_zeros()
    }

    pub fn note_use(&mut self, access: &Use) {
        self.is_read |= access.reads;
        self.is_written |= access.writes;
        self.is_swapped |= access.atomic == Some(AtomicOp::CompareExchange);
        self.has_texels |= !access.coordinates.is_empty();
        self.has_members |= access.is_member;
        self.has_plain_access |= access.atomic.is_none() || self.is_too_wide_for(access.scope);
        self.sizes |= access.sizes;
        self.scalar_sizes |= access.scalar_bytes;
    }

    /// Makes a granule start where an object does, so many bytes into its allocation.
    pub fn note_start(&mut self, bytes: u32) {
        self.sizes |= bytes;
    }

    /// Once all uses are noted.
    pub fn choose_shadows(&mut self, kinds: Kinds) {
        let is_needed = match self.segment {
            Segment::Private | Segment::Local => self.is_read,
            Segment::UnsetGlobal => self.is_read || self.is_written,
            Segment::Parameter | Segment::Global => false,
        };
        self.tracks_unset = kinds.has(Kind::Uninitialised) && is_needed;
        let may_race = self.segment.space() != Space::Private && self.is_written && self.has_plain_access;
        self.has_cells = may_race && (kinds.has(Kind::DataRace) || kinds.has(Kind::AsyncCopy));
    }
}
