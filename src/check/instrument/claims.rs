//! Tests what the source has claimed about its indices and about what work-items do together.
//!
//! ```text
//! claim[subscript(8)] i, p        =>    if i >= 8: host[check.beyond_row] i, p.object, p.offset
//! claim[collective(subgroup)]     =>    if popcount(ballot true) != size: host[check.diverged]
//! ```

use super::Instrumenter;
use crate::check::analysis::points_to::Pointee;
use crate::check::findings::Kind;
use crate::check::monitor::calls;
use crate::check::plan::{Meeting, SiteKind};
use crate::ir::{Claim, Convert, Emit, Function, Op, Query, Scope, SubGroupOp, Type, UniformOperand, Value};

/// What is known in one block of the source, all of which the same work-items run.
#[derive(Default)]
pub struct BlockClaims {
    may_lack_items: bool,
    /// The ballot of those of the sub-group.
    present: Option<Value>,
    /// A function of a vector repeats its claims for each component.
    tested: Vec<(Claim, Option<Value>)>,
    /// What the next barrier is, and the values on which the group must agree there.
    pub meeting: Meeting,
    pub agreed: Vec<Value>,
}

impl BlockClaims {
    pub fn new(may_lack_items: bool) -> BlockClaims {
        BlockClaims { may_lack_items, ..BlockClaims::default() }
    }
}

impl Instrumenter<'_> {
    pub(super) fn claim(&mut self, flat: &Function, claim: Claim, args: &[Value]) {
        if claim.holds_for(args.first().and_then(|&first| flat.as_const(first))) {
            return;
        }
        match claim {
            Claim::Subscript(length) => {
                self.check_index(args, SiteKind::Subscript { length, is_vector: false }, length)
            }
            Claim::Component(length) => self.check_index(args, SiteKind::Subscript { length, is_vector: true }, length),
            Claim::LocalId if self.kinds.has(Kind::OutOfBounds) => {
                let (is_beyond, site) = (self.b.uge(args[0], args[1]), self.site(SiteKind::Unknown));
                self.call_monitor_if(is_beyond, &calls::BEYOND_GROUP, site, args);
            }
            Claim::Declared | Claim::Alive | Claim::Dead => self.set_dead(args[0], claim == Claim::Dead),
            Claim::Copied => self.check_copied_struct(args),
            Claim::Granted => {
                let (is_refused, site) = (self.b.unequal(args[0], 0), self.site(SiteKind::Unknown));
                self.call_monitor_if(is_refused, &calls::REFUSED, site, args);
            }
            Claim::Shuffled | Claim::Shifted => self.taint_if_absent(args[0], args[1], claim == Claim::Shifted),
            Claim::Aligned(bytes) => self.check_block_alignment(args[0], bytes),
            _ if !self.kinds.has(Kind::BarrierDivergence) => {}
            Claim::Cluster => self.check_cluster(args[0]),
            Claim::Full => {
                let (size, full) = (self.sub_group_size(), self.full_size());
                let (is_partial, site) = (self.b.unequal(size, full), self.site(SiteKind::Unknown));
                self.call_monitor_if(is_partial, &calls::PARTIAL_BLOCK, site, &[size, full]);
            }
            // At a barrier that some may skip, work-items can meet that are in different rounds, with their own values.
            Claim::Uniform(scope, _)
                if !self.divergence.may_differ(args[0])
                    && (scope == Scope::SubGroup || !self.claims.may_lack_items) => {}
            Claim::Collective(Scope::SubGroup) | Claim::Uniform(Scope::SubGroup, _)
                if self.claims.tested.contains(&(claim, args.first().copied())) => {}
            Claim::Collective(Scope::SubGroup) => {
                self.claims.tested.push((claim, None));
                self.check_whole_sub_group(SiteKind::SubGroupFunction);
            }
            Claim::Uniform(Scope::SubGroup, operand) => {
                self.claims.tested.push((claim, Some(args[0])));
                self.check_same_in_sub_group(args[0], operand);
            }
            Claim::Collective(_) => self.claims.meeting.is_function = true,
            Claim::Uniform(_, operand) => {
                self.claims.meeting.has_rounds |= operand == UniformOperand::Round;
                self.claims.meeting.has_operands |= operand != UniformOperand::Round;
                self.claims.agreed.push(args[0]);
            }
            Claim::LocalId => {}
        }
    }

    fn check_index(&mut self, args: &[Value], kind: SiteKind, length: u32) {
        if !self.kinds.has(Kind::OutOfBounds) {
            return;
        }
        // An index fills half as many registers before it is extended.
        let narrow = match (self.b.function.op(args[0]), self.b.function.args(args[0])) {
            (Op::Convert(Convert::SExt | Convert::ZExt), &[narrow]) if self.b.ty(narrow) == Type::I32 => narrow,
            _ => args[0],
        };
        let (is_beyond, site) = (self.b.uge(narrow, length), self.site(kind));
        self.rarely(is_beyond, |this| {
            let bounds = match args.get(1) {
                Some(&element) if let Pointee::Objects(_) = this.points_to.pointees[element] => this.bounds_of(element),
                _ => this.nowhere(),
            };
            let index = this.b.resize(args[0], Type::I64, true);
            this.call_monitor(&calls::BEYOND_ROW, site, &[index, bounds.object, bounds.offset]);
        });
    }

    /// The start of an object counts as aligned, since other devices place it otherwise.
    fn check_block_alignment(&mut self, start: Value, bytes: u8) {
        if !self.kinds.has(Kind::Misaligned) {
            return;
        }
        let is_pointer = self.b.ty(start).is_ptr();
        let offset = match self.points_to.pointees[start] {
            _ if !is_pointer => self.b.resize(start, Type::I64, true),
            Pointee::Objects(_) => self.bounds_of(start).offset,
            _ => self.b.bitcast(start, Type::I64),
        };
        let (excess, site) =
            (self.b.and(offset, u32::from(bytes) - 1), self.site(SiteKind::Block { bytes, is_pointer }));
        let is_misaligned = self.b.unequal(excess, 0);
        self.call_monitor_if(is_misaligned, &calls::MISALIGNED_BLOCK, site, &[excess]);
    }

    fn check_cluster(&mut self, size: Value) {
        let (size, full) = (self.b.resize(size, Type::I64, false), self.full_size());
        // The divisors of a power of two are the powers of two up to it.
        let (times, site) = (self.b.udiv(full, size), self.site(SiteKind::Unknown));
        let covered = self.b.mul(times, size);
        let is_wrong = self.b.unequal(covered, full);
        self.call_monitor_if(is_wrong, &calls::BAD_CLUSTER, site, &[size, full]);
    }

    /// That of a full sub-group, as an `I64`.
    fn full_size(&mut self) -> Value {
        let full = self.b.emit(Op::Query(Query::MaxSubGroupSize), Type::I32, &[]);
        self.b.resize(full, Type::I64, false)
    }

    /// Whether a work-item that exists is here too, unless all are.
    pub(super) fn is_present(&mut self, lane: Value) -> Option<Value> {
        let present = self.claims.may_lack_items.then(|| self.present())?;
        let bits = self.b.lshr(present, lane);
        let bit = self.b.and(bits, 1);
        Some(self.b.unequal(bit, 0))
    }

    /// A bit for each work-item of the sub-group that is here.
    fn present(&mut self) -> Value {
        let always = self.b.constant(Type::BOOL, 1);
        *self.claims.present.get_or_insert_with(|| self.b.emit(Op::SubGroup(SubGroupOp::Ballot), Type::I64, &[always]))
    }

    /// That of this very sub-group, as an `I64`.
    pub(super) fn sub_group_size(&mut self) -> Value {
        let (full, (item, size)) = (self.full_size(), super::ids::place_in_group(&mut self.b));
        let lane = self.b.urem(item, full);
        let first = self.b.sub(item, lane);
        let rest = self.b.sub(size, first);
        self.b.umin(rest, full)
    }

    pub(super) fn check_whole_sub_group(&mut self, kind: SiteKind) {
        if !self.claims.may_lack_items {
            return;
        }
        let (present, size) = (self.present(), self.sub_group_size());
        let (count, site) = (self.b.popcount(present), self.site(kind));
        let diverges = self.b.unequal(count, size);
        self.call_monitor_if(diverges, &calls::DIVERGED, site, &[count, size, size]);
    }

    fn check_same_in_sub_group(&mut self, own: Value, operand: UniformOperand) {
        let (own, present) = (self.b.bitcast(own, self.b.ty(own).as_int()), self.present());
        let first = self.b.ctz(present);
        let first = self.b.resize(first, Type::I32, false);
        let theirs = self.b.emit(Op::SubGroup(SubGroupOp::Shuffle), self.b.ty(own), &[own, first]);
        let (differs, site) = (self.b.unequal(own, theirs), self.site(SiteKind::Uniform(operand)));
        self.call_monitor_if(differs, &calls::DISAGREED, site, &[own, theirs]);
    }
}
