//! What work-items must do together: barriers, and the functions of work-groups and sub-groups.

use super::names::count_of;
use super::{Caller, Monitor};
use crate::check::findings::Kind;
use crate::check::plan::{Meeting, SiteKind};
use crate::ir::UniformOperand;
use crate::lock;

impl Meeting {
    /// What sets work-items apart that have all come to it.
    fn difference(self) -> &'static str {
        match (self.has_operands, self.has_rounds, self.is_function) {
            (false, ..) => "in different rounds of a loop",
            (true, false, false) => "with different flags",
            (true, true, false) => "with different flags, or in different rounds of a loop",
            (true, false, true) => "with different operands",
            (true, true, true) => "with different operands, or in different rounds of a loop",
        }
    }
}

impl Monitor {
    pub(super) fn has_diverged(&self, at: Caller) -> bool {
        lock(&self.tally).diverged.contains(&self.group_of(at.item))
    }

    /// Only a group's first such barrier counts: after it, its work-items are out of step at every one.
    pub(super) fn diverged(&self, at: Caller, [added, expected, size]: [u64; 3]) {
        let (operation, arrived) = (self.site(at.site).kind, added % (1 << Meeting::NAME_SHIFT));
        // Clocks do not move at the functions of a sub-group.
        if operation != SiteKind::SubGroupFunction && !lock(&self.tally).diverged.insert(self.group_of(at.item)) {
            return;
        }
        let (kind, what, whole) = match operation {
            SiteKind::Wait => (Kind::AsyncCopy, "wait", "group"),
            SiteKind::SubGroupBarrier => (Kind::BarrierDivergence, "barrier", "sub-group"),
            SiteKind::SubGroupFunction => (Kind::BarrierDivergence, "sub-group function", "sub-group"),
            SiteKind::Barrier(Meeting { is_function: true, .. }) => {
                (Kind::BarrierDivergence, "work-group function", "group")
            }
            _ => (Kind::BarrierDivergence, "barrier", "group"),
        };
        self.report(kind, at, || match operation {
            _ if arrived < size => {
                format!("only {arrived} of the {} in the {whole} reach this {what}", count_of(size, "work-item"))
            }
            SiteKind::Barrier(meeting) if (added ^ expected).trailing_zeros() >= Meeting::OPERAND_SHIFT => {
                format!("the work-items of the group reach this {what} {}", meeting.difference())
            }
            _ => format!("some work-items of the {whole} reach this {what} while others wait somewhere else"),
        });
    }

    pub(super) fn disagreed(&self, at: Caller, [own, theirs]: [u64; 2]) {
        let what = match self.site(at.site).kind {
            SiteKind::Uniform(UniformOperand::Source) => "the work-item to broadcast from",
            SiteKind::Uniform(UniformOperand::Distance) => "the distance of a rotation",
            SiteKind::Uniform(UniformOperand::Reservation) => "each operand of a pipe function",
            SiteKind::Uniform(UniformOperand::Ballot) => "the mask of an inverse ballot",
            SiteKind::Uniform(UniformOperand::Block) => "the start of a block",
            _ => "the flags and the scope of a barrier",
        };
        self.report(Kind::BarrierDivergence, at, || {
            let difference = match self.site(at.site).kind {
                SiteKind::Uniform(UniformOperand::Ballot) => format!("one gives {own:#x} and another {theirs:#x}"),
                SiteKind::Uniform(UniformOperand::Block) => {
                    format!("two differ by {}", (own.wrapping_sub(theirs) as i32).unsigned_abs())
                }
                _ => format!("one gives {} and another {}", own as i32, theirs as i32),
            };
            format!("{what} must be the same in the whole sub-group, but {difference}")
        });
    }

    pub(super) fn bad_cluster(&self, at: Caller, [size, full]: [u64; 2]) {
        self.report(Kind::BarrierDivergence, at, || {
            format!("the size of a cluster is {size}, but must be a power of two up to the sub-group's {full}")
        });
    }

    pub(super) fn partial_block(&self, at: Caller, [size, full]: [u64; 2]) {
        self.report(Kind::BarrierDivergence, at, || {
            format!("a block needs a full sub-group of {full} work-items, but this one has {size}")
        });
    }

    pub(super) fn misaligned_block(&self, at: Caller, [excess]: [u64; 1]) {
        let SiteKind::Block { bytes, is_pointer } = self.site(at.site).kind else { return };
        self.report(Kind::Misaligned, at, || {
            let (what, excess) = (if is_pointer { "address" } else { "x coordinate" }, count_of(excess, "byte"));
            format!("the {what} of this block is {excess} past a multiple of {bytes}")
        });
    }

    pub(super) fn beyond_group(&self, at: Caller, [id, size]: [u64; 2]) {
        self.report(Kind::OutOfBounds, at, || {
            format!("this broadcast is from the local id {}, but the local size is {size}", id as i64)
        });
    }
}
