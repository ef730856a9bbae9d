//! Checks loads, stores and atomic operations. One that would leave its object does not happen, and reads zero.
//!
//! ```text
//! x = load.i32 p    =>        fits = ult p.offset, p.size - 3
//!                             branch fits, b1, b2
//!                         b1: y = load.i32 p
//!                             jump b3(y)
//!                         b2: host[check.outside] p.object, p.offset
//!                             jump b3(0)
//!                         b3(x):
//! ```

use super::Instrumenter;
use super::pointers::PointerBounds;
use super::taint::bits_type;
use crate::check::analysis::accesses::AccessRun;
use crate::check::analysis::alias_class::AliasClass;
use crate::check::analysis::points_to::{Pointee, Root};
use crate::check::findings::Kind;
use crate::check::monitor::calls;
use crate::check::plan::{Purpose, SiteKind};
use crate::ir::{AtomicOp, Block, Edge, Emit, FAILED_ASSERTION_ADDRESS, Function, Op, Space, Type, Value, Values};
use crate::opt::analysis::low_bits::zeros_of;

/// An access that is being checked.
#[derive(Clone, Copy)]
pub struct CheckedAccess<'a> {
    pub flat: &'a Function,
    pub run: AccessRun<'a>,
    pub class: AliasClass,
    /// Those of its first byte.
    pub bounds: PointerBounds,
    pub site: u32,
}

/// Where the ways of an access meet again: one for each alias class that it may be to, and those on which it is
/// refused.
pub struct Join {
    block: Block,
    /// For the loaded values, then their unset bits if those are followed, and then the origin of these if ways differ.
    zeros: Values,
    /// The access has one way, and a pointer that is not wild.
    is_plain: bool,
}

impl Join {
    pub fn edge(&self, results: &[Value], origin: Option<Value>) -> Edge {
        let mut args = self.zeros.clone();
        args[..results.len()].copy_from_slice(results);
        if let (Some(origin), Some(last), false) = (origin, args.last_mut(), self.is_plain) {
            *last = origin;
        }
        Edge { to: self.block, args }
    }
}

/// Whether unset bits go on with what an access gives. An atomic operation must find global memory set, except that
/// a bitmap may be filled bit by bit.
fn yields_unset(class: AliasClass, run: AccessRun) -> bool {
    let is_bitwise = matches!(run.atomic, Some(AtomicOp::And | AtomicOp::Or));
    class.tracks_unset && (!run.writes || is_bitwise || (run.atomic.is_some() && !class.is_global()))
}

impl Instrumenter<'_> {
    pub(super) fn access(&mut self, flat: &Function, run: AccessRun) {
        let (source, classes) =
            (self.points_to.pointees[run.pointer], self.points_to.classes(run.pointer, run.access.space));
        let is_plain = source != Pointee::Wild && classes.len() <= 1;
        self.require_set(&[run.pointer], Purpose::Address);
        if is_plain {
            self.check_operands(
                flat,
                run,
                run.access.space == Space::Global || classes.iter().any(|only| only.is_global()),
            );
        }
        self.before_atomic(flat, run);
        let is_meant_to_fault = flat.as_const(run.pointer) == Some(FAILED_ASSERTION_ADDRESS as u64);
        if source == Pointee::Descriptor || is_meant_to_fault || !self.kinds.concern_kernels() {
            run.members.iter().for_each(|&member| self.keep(member));
            return self.after_atomic(flat, run);
        }
        let (AccessRun { reads, writes, bytes, .. }, align) = (run, run.access.align.into());
        let site = self.site(SiteKind::Access { reads, writes, atomic: run.atomic.and(Some(run.scope)), bytes, align });
        let join = self.open_join(flat, run, is_plain, classes.iter().any(|&class| yields_unset(class, run)));

        let (mut nearest, mut origin) = (None, None);
        for &class in &classes {
            let bounds = self.bounds_in(class, run.pointer, run.access.offset);
            nearest = Some(nearest.map_or(bounds, |nearest| self.nearer(nearest, bounds)));
            let (fits, [inside, outside]) =
                (self.fits(bounds.offset, bytes, bounds.size), [(); 2].map(|()| self.b.new_block()));
            self.b.branch(fits, inside, outside);
            self.b.switch_to(inside);
            let checked = CheckedAccess { flat, run, class, bounds, site };
            self.check_inside(checked, &join);
            origin = self.complete(checked, &join);
            self.b.switch_to(outside);
        }
        let bounds = nearest.unwrap_or_else(|| self.nowhere());
        self.refuse(CheckedAccess { flat, run, class: AliasClass::default(), bounds, site }, &join);
        self.close_join(flat, run, join, origin);
        self.after_atomic(flat, run);
    }

    fn open_join(&mut self, flat: &Function, run: AccessRun, is_plain: bool, has_unset: bool) -> Join {
        let loaded = run.members.iter().map(|&member| flat.ty(member)).filter(|&ty| ty != Type::VOID);
        let unset = loaded.clone().map(bits_type).chain((!is_plain).then_some(Type::I32)).filter(|_| has_unset);
        let zeros = loaded.chain(unset).map(|ty| self.b.constant(ty, 0)).collect();
        Join { block: self.b.new_block(), zeros, is_plain }
    }

    /// The source's own values become the results, so that their uses stay as they are.
    fn close_join(
        &mut self,
        flat: &Function,
        run: AccessRun,
        Join { block, zeros, is_plain }: Join,
        only_origin: Option<Value>,
    ) {
        self.b.switch_to(block);
        let loaded: Values = run.members.iter().copied().filter(|&member| flat.ty(member) != Type::VOID).collect();
        for &member in &loaded {
            let inst = &mut self.b.function.insts[member];
            (inst.op, inst.args) = (Op::Param, Values::new());
            self.b.function.blocks[block].params.push(member);
        }
        let mut unset: Values =
            zeros[loaded.len()..].iter().map(|&zero| self.b.function.add_param(block, self.b.ty(zero))).collect();
        let Some(origin) = (if is_plain { only_origin } else { unset.pop() }) else { return };
        for (&member, bits) in loaded.iter().zip(unset) {
            self.taints[member] = Some(self.partly(origin, bits));
        }
    }

    /// Makes the access and goes to the join. Gives the origin of the unset bits that it takes there.
    pub(super) fn complete(&mut self, checked: CheckedAccess, join: &Join) -> Option<Value> {
        let CheckedAccess { run, class, bounds, .. } = checked;
        let (mut results, unset) = self.perform(checked);
        let object = self.b.function.as_const(bounds.object).map(|object| object as usize);
        let mut origin = (!unset.is_empty()).then(|| self.origin_in_memory(class, object, !join.is_plain));
        if yields_unset(class, run) {
            results.extend(unset);
        } else if let Some(origin) = origin.take() {
            let taint = self.partly(origin, unset[0]);
            self.report_from(taint.origin, 1, Purpose::Store);
        }
        self.b.jump(join.edge(&results, origin));
        origin
    }

    /// The faults of an access that lies inside its object, and so can go ahead.
    pub(super) fn check_inside(
        &mut self,
        CheckedAccess { flat, run, class, bounds, site }: CheckedAccess,
        join: &Join,
    ) {
        if !join.is_plain {
            self.check_operands(flat, run, class.is_global());
        }
        if self.kinds.has(Kind::OutOfBounds) && bounds.high != bounds.size {
            let (fits, within, length) = self.fits_member(bounds, run.bytes);
            let overruns = self.b.not(fits);
            self.call_monitor_if(
                overruns,
                &calls::BEYOND_MEMBER,
                site,
                &[bounds.object, bounds.offset, within, length],
            );
        }
        if self.kinds.has(Kind::Misaligned) || class.has_cells {
            self.check_alignment((run.pointer, run.access.offset), bounds, site, run.access.align.into());
        }
        self.check_limits(class, bounds, site, run.reads, run.writes);
    }

    fn check_alignment(&mut self, (pointer, offset): (Value, i32), bounds: PointerBounds, site: u32, align: u32) {
        // The analysis has seen only the kernel's own blocks.
        let zeros = if self.linear_id.is_none() { self.low_zeros.of(pointer).min(zeros_of(offset as u64)) } else { 0 };
        if align > 1 << zeros {
            let excess = self.b.and(bounds.offset, align - 1);
            let is_misaligned = self.b.unequal(excess, 0);
            self.call_monitor_if(is_misaligned, &calls::MISALIGNED, site, &[bounds.object, bounds.offset]);
        }
    }

    /// Checks a vector that starts inside its object. What is used of it has its own checks.
    pub(super) fn check_whole(&mut self, flat: &Function, operands: &[Value]) {
        let [offset, bytes, align] = [1, 2, 3].map(|at| flat.as_signed(operands[at]).unwrap_or(0));
        let (pointer, bytes, align) = (operands[0], bytes as u32, align as u32);
        if !self.kinds.concern_kernels() {
            return;
        }
        let site = self.site(SiteKind::Access { reads: true, writes: false, atomic: None, bytes, align });
        for class in self
            .points_to
            .classes(pointer, Space::Generic)
            .into_iter()
            .filter(|class| class.segment.space() != Space::Private)
        {
            let bounds = self.bounds_in(class, pointer, offset as i32);
            let (starts_inside, fits) =
                (self.b.ult(bounds.offset, bounds.size), self.fits(bounds.offset, bytes, bounds.size));
            let (juts_out, not_wild) = (self.b.xor(starts_inside, fits), self.b.constant(Type::I32, 0));
            self.call_monitor_if(juts_out, &calls::OUTSIDE, site, &[bounds.object, bounds.offset, not_wild]);
            if self.kinds.has(Kind::Misaligned) {
                self.check_alignment((pointer, offset as i32), bounds, site, align);
            }
        }
    }

    pub(super) fn check_limits(
        &mut self,
        class: AliasClass,
        bounds: PointerBounds,
        site: u32,
        reads: bool,
        writes: bool,
    ) {
        for (index, object) in self.points_to.objects.iter().enumerate().take(self.facts.len()) {
            if let Root::Argument(arg) = object.root
                && object.class.leader == class.leader
                && self.is_limited(arg, reads, writes)
            {
                let (is_it, arg) = (self.b.equal(bounds.object, index as u32), self.b.number(Type::I32, arg as u32));
                self.call_monitor_if(is_it, &calls::CHECK_PERMISSIONS, site, &[arg, bounds.offset]);
            }
        }
    }

    pub(super) fn is_limited(&self, arg: usize, reads: bool, writes: bool) -> bool {
        self.kinds.has(Kind::Access)
            && ((reads && self.facts[arg].limits_reads) || (writes && self.facts[arg].limits_writes))
    }

    /// The access itself, and what it gives.
    pub(super) fn repeat(&mut self, flat: &Function, run: AccessRun) -> Values {
        let copies = run.members.iter().map(|&member| self.b.emit(flat.op(member), flat.ty(member), flat.args(member)));
        copies.collect::<Values>().into_iter().filter(|&copy| self.b.ty(copy) != Type::VOID).collect()
    }

    /// Gives the loaded values, and their unset bits if those are followed.
    fn perform(&mut self, checked: CheckedAccess) -> (Values, Values) {
        let CheckedAccess { flat, run, .. } = checked;
        self.mark_access(checked);
        self.check_race(checked);
        self.store_set_bits(checked);
        let (loaded, unset) = (self.repeat(flat, run), self.load_unset_bits(checked));
        self.record_access(checked);
        (loaded, unset)
    }

    /// Skips the access unless a condition holds.
    pub(super) fn go_on_if(&mut self, condition: Value, join: &Join) {
        let next = self.b.new_block();
        self.b.branch(condition, next, join.edge(&[], None));
        self.b.switch_to(next);
    }

    /// For an access that lies in none of the objects.
    fn refuse(&mut self, nearest @ CheckedAccess { run, bounds, site, .. }: CheckedAccess, join: &Join) {
        self.b.mark_cold();
        let first_new = self.b.function.blocks.len();
        // An address that means nothing has been reported as that.
        if let Some(taint) = self.taints[run.pointer] {
            let is_meant = self.b.equal(taint.origin, 0);
            self.go_on_if(is_meant, join);
        }
        if self.points_to.may_be_indirect(run.pointer, run.access.space) {
            self.access_indirectly(nearest, join);
        } else {
            let is_wild = self.b.number(Type::I32, u32::from(self.points_to.pointees[run.pointer] == Pointee::Wild));
            self.call_monitor(&calls::OUTSIDE, site, &[bounds.object, bounds.offset, is_wild]);
            self.b.jump(join.edge(&[], None));
        }
        self.b.function.blocks.values_mut().skip(first_new).for_each(|new| new.cold = true);
    }

    /// Marks a private object as unset, in pieces of the size that it is accessed in, which keeps it interleaved.
    pub(super) fn forget_contents(&mut self, address: Value) {
        if let (Some(bounds), Op::SlotAddr(slot)) = (self.bounds[address], self.b.function.op(address))
            && let [class @ AliasClass { tracks_unset: true, .. }] = self.points_to.classes(address, Space::Private)[..]
        {
            let size = self.code.function.slots[slot].size;
            self.b.copy_bytes((bounds.set_bits, class.shadow_access()), None, size, class.smallest_scalar());
        }
    }
}
