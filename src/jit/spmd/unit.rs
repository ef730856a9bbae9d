//! The widened functions of one launch, and what making them needs.

use std::collections::BTreeSet;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use super::analysis::sharing::Sharing;
use super::analysis::synchronisation::Observers;
use super::analysis::uniformity::Steps;
use super::analysis::usage::CalleeSummaries;
use crate::ir::{FuncId, Function, GlobalId, Span};
use crate::jit::target::Target;
use crate::opt::context::Context;

/// Something slow that widening had to do, for the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Note {
    Diverges,
    Gathers,
    Scatters,
    TestsNeighbours,
    LaneByLane,
}

pub struct Unit<'a> {
    pub(super) context: Context<'a>,
    pub(super) target: &'a Target,
    /// The offset of each global in the program's memory, or for a local one in scratch memory.
    pub(super) addresses: &'a SecondaryMap<GlobalId, u64>,
    /// For each argument that points to the start of a small buffer, the size of that.
    pub(super) table_sizes: &'a [Option<u64>],
    /// The functions that are still called.
    pub(super) sources: &'a FxHashMap<FuncId, Function>,
    pub(super) summaries: CalleeSummaries,
    pub(super) observers: Observers,
    pub(super) sharing: Sharing,
    /// Whether the items of a pass may rely on executing in step.
    pub(super) in_step: bool,
    /// Whether each pass is a sub-group.
    pub(super) has_sub_groups: bool,
    /// Whether it has probes, which must see the lanes of each sub-group together.
    pub(super) is_counted: bool,
    /// Where all of them put their arguments.
    pub(super) probe_arguments: Option<u64>,
    /// Whether the code is made for speed rather than for a short build.
    pub(super) is_hot: bool,
    /// Callees come before their callers.
    pub functions: PrimaryMap<FuncId, Function>,
    /// The scratch memory that has been given fixed uses.
    pub reserved: u64,
    pub notes: BTreeSet<(Span, Note)>,
    pub(super) callees: FxHashMap<Signature, Callee>,
}

/// A function is widened once for each way in which its arguments differ between lanes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Signature {
    pub(super) callee: FuncId,
    /// How many copies one call runs.
    pub(super) copies: u8,
    pub(super) steps: Vec<Steps>,
    /// For each argument that points into an interleaved object, the size of its elements.
    pub(super) elements: Vec<Option<u32>>,
    pub(super) is_masked: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub(super) id: FuncId,
    /// Where its arguments and results lie in scratch memory.
    pub(super) cells: u64,
}

impl<'a> Unit<'a> {
    pub fn new(
        context: Context<'a>,
        target: &'a Target,
        addresses: &'a SecondaryMap<GlobalId, u64>,
        table_sizes: &'a [Option<u64>],
        sources: &'a FxHashMap<FuncId, Function>,
        reserved: u64,
        in_step: bool,
    ) -> Self {
        Unit {
            context,
            target,
            addresses,
            table_sizes,
            sources,
            summaries: CalleeSummaries::new(sources),
            observers: Observers::new(sources, &context, in_step),
            sharing: Sharing::new(sources),
            in_step,
            has_sub_groups: false,
            is_counted: false,
            probe_arguments: None,
            is_hot: false,
            functions: PrimaryMap::new(),
            reserved,
            notes: BTreeSet::new(),
            callees: FxHashMap::default(),
        }
    }

    pub(super) fn reserve(&mut self, bytes: u64, align: u64) -> u64 {
        let offset = self.reserved.next_multiple_of(align);
        self.reserved = offset + bytes;
        offset
    }
}
