//! What instrumented code and its monitor agree on: the numbers of sites, origins and objects, and the arguments.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::analysis::alias_class::AliasClass;
use super::analysis::contexts::CallingContext;
use super::analysis::facts::ArgumentFacts;
use super::analysis::intervals::IntervalSet;
use super::analysis::points_to::{AbstractObject, Root};
use super::analysis::rivals::Premises;
use super::shadow::cell::Synchronisation;
use super::shadow::marks::Mode;
use crate::ir::{Kernel, Scope, SourceFile, Span, UniformOperand};

/// The object of a pointer that leads to none.
pub const NO_OBJECT: u32 = u32::MAX;
/// Added to the object of a pointer that has outlived it.
pub const DEAD: u32 = 1 << 30;
/// The origins below this one are shuffles past the edge of a sub-group. Programs let the work-items there branch on
/// what they get, and then drop their results.
pub const FIRM: u32 = 1 << 28;
/// Where a value may be [carried or original](super::analysis::may_taint), its origin lies from this one on if it is the
/// latter.
pub const ORIGINAL: u32 = 1 << 29;
/// The origins from this one on are divisions by zero. They are the greatest, so that they win where values meet.
pub const DIVISION: u32 = 1 << 30;

/// What the monitor answers about an access to indirect memory, if not the address of its first cell.
pub const REFUSED: u64 = 0;
pub const WITHOUT_CELLS: u64 = 1;

/// What the code at a site does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SiteKind {
    Unknown,
    Access {
        reads: bool,
        writes: bool,
        atomic: Option<Scope>,
        bytes: u32,
        align: u32,
    },
    Image {
        writes: bool,
        dimensions: u8,
        /// Of a texel, or zero if the image is not known.
        bytes: u32,
    },
    Copy {
        element_bytes: u32,
        is_to_local: bool,
    },
    Wait,
    Barrier(Meeting),
    SubGroupBarrier,
    SubGroupFunction,
    /// An operand that must be the same in a sub-group.
    Uniform(UniformOperand),
    /// The start of a sub-group's block, in memory or in an image, which must be a multiple of so many bytes.
    Block {
        bytes: u8,
        is_pointer: bool,
    },
    Subscript {
        length: u32,
        is_vector: bool,
    },
    Use(Purpose),
}

/// A barrier of a group, and what its work-items must agree on there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Meeting {
    /// It is the start of a work-group function.
    pub is_function: bool,
    pub has_operands: bool,
    pub has_rounds: bool,
}

impl Meeting {
    /// A work-item's weight at a barrier is one, plus the barrier's name and what is agreed on, from these bits up.
    pub const NAME_SHIFT: u32 = 16;
    pub const OPERAND_SHIFT: u32 = 40;
}

impl SiteKind {
    /// For an access to memory or to a texel: whether it writes, and its bytes.
    pub fn as_access(self) -> Option<(bool, u32)> {
        let (SiteKind::Access { writes, bytes, .. } | SiteKind::Image { writes, bytes, .. }) = self else {
            return None;
        };
        Some((writes, bytes))
    }
}

/// What is wrong with a read or a write inside an image.
#[derive(Clone, Copy)]
pub enum ImageFault {
    Type = 1,
    IntegerCoordinates,
    FilteredIntegers,
    Wrapping,
    WideTexels,
}

impl ImageFault {
    pub const ALL: [ImageFault; 5] = [
        ImageFault::Type,
        ImageFault::IntegerCoordinates,
        ImageFault::FilteredIntegers,
        ImageFault::Wrapping,
        ImageFault::WideTexels,
    ];
}

/// Why a value must be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Branch,
    Address,
    Store,
    /// A store of something that is carried, but is surely no padding.
    Result,
    Argument,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CheckSite {
    pub span: Span,
    pub kind: SiteKind,
}

/// Where a value that means nothing has come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TaintOrigin {
    Unknown,
    Declaration(Span),
    /// A load, with the leader of its alias class, and its object if there is only one that it can be.
    Memory {
        span: Span,
        leader: Option<usize>,
        object: Option<usize>,
    },
    Division(Span),
    /// A shuffle from a work-item that is not there.
    Absent(Span),
    /// A shuffle up or down past the edge of a sub-group.
    Edge(Span),
}

/// An argument that instrumented code takes after the kernel's own.
#[derive(Clone, Copy, Debug)]
pub enum HiddenArgument {
    /// The monitor's address, and the `first`, `span` and `epochs` of the launch's cells.
    Launch,
    /// The distance between the cells of neighbouring work-items, and three zeros.
    ItemStep,
    /// An object's size, the offset of the argument in it, the bytes of a plane of its cells, and a zero.
    Extent(usize),
    SetBits(usize),
    Cells(usize),
}

/// A way in which the code uses an alias class of global memory or of images.
pub struct MarkedUse {
    /// The object that stands for the class.
    pub leader: usize,
    pub mode: Mode,
    /// The place behind each number that a mark can hold.
    pub places: Vec<Span>,
}

pub struct CheckPlan {
    /// The kernel as it was declared, its position, and the files that spans refer to.
    pub kernel: Kernel,
    pub span: Span,
    pub files: Arc<[SourceFile]>,
    pub contexts: Arc<[CallingContext]>,
    /// By argument.
    pub assumed: Vec<ArgumentFacts>,
    pub objects: Vec<AbstractObject>,
    pub indirect: AliasClass,
    pub sites: Vec<CheckSite>,
    /// The site behind each number that a cell can hold.
    pub recorded: Vec<u32>,
    /// For the sites that have cells: the intervals that they lie in if every barrier counts, whatever its flags.
    pub intervals: FxHashMap<usize, IntervalSet>,
    /// What the launches must bear out.
    pub premises: Premises,
    pub origins: Vec<TaintOrigin>,
    pub hidden: Vec<HiddenArgument>,
    pub marked: Vec<MarkedUse>,
    pub synchronisation: Synchronisation,
    /// It writes an image that may be any of its arguments, whose shadows therefore miss that.
    pub writes_unknown_image: bool,
}

impl CheckPlan {
    /// Whether the code can run a launch with these facts.
    ///
    /// An argument may be exposed where the code has allowed for that, or follows no wild pointer that could reach it.
    /// So a kernel that exposes a buffer is not instrumented again for its second launch. Nor is one that leaves
    /// holes in a buffer, since it follows them anyway.
    pub fn holds_for(&self, facts: &[ArgumentFacts]) -> bool {
        let CheckPlan { objects, indirect, .. } = self;
        let is_wild_target =
            |index| objects.iter().any(|object| object.root == Root::Argument(index) && object.is_wild_target);
        let may_be_exposed = |index| !(indirect.is_read || indirect.is_written) || is_wild_target(index);
        let receives_unset =
            |index| objects.iter().any(|object| object.root == Root::Argument(index) && object.class.receives_unset);
        self.assumed.iter().zip(facts).enumerate().all(|(index, (&assumed, &facts))| {
            let is_followed = facts.has_holes != assumed.has_holes && receives_unset(index);
            let facts = if is_followed { ArgumentFacts { has_holes: assumed.has_holes, ..facts } } else { facts };
            assumed == facts
                || (assumed == ArgumentFacts { is_exposed: assumed.is_exposed, ..facts } && may_be_exposed(index))
        })
    }

    pub fn is_traced(&self) -> bool {
        self.assumed.iter().any(|facts| facts.is_traced)
    }

    /// What is in no object is in indirect memory.
    pub fn class(&self, object: u64) -> AliasClass {
        self.objects.get(object as usize).map_or(self.indirect, |object| object.class)
    }
}
