//! Checks loads, stores and atomic operations. One that would leave its object does not happen, and reads zero.

use super::Instrumenter;
use super::pointers::Bounds;
use super::taint::bits_type;
use crate::ir::{Access, Atomic, AtomicOp, Edge, Emit, Function, Op, Order, Scope, Space, Type, Value, Values};
use crate::jit::check::Kind;
use crate::jit::check::observer::calls;
use crate::jit::check::plan::{Deed, Purpose};
use crate::jit::check::runs::{Run, data};
use crate::jit::check::survey::{Family, Root, Source};

/// An access that is being checked.
#[derive(Clone, Copy)]
pub struct Checked<'a> {
    pub flat: &'a Function,
    pub run: Run<'a>,
    pub family: Family,
    /// Those of its first byte.
    pub bounds: Bounds,
    pub site: u32,
}

impl Family {
    /// How the family's shadows are accessed.
    pub fn shadow_access(self) -> Access {
        Access::new(match (self.is_local, self.is_global) {
            (true, _) => Space::Local,
            (_, true) => Space::Global,
            _ => Space::Private,
        })
    }
}

impl Instrumenter<'_> {
    pub(super) fn access(&mut self, flat: &Function, run: Run) {
        let (source, family) = (self.survey.sources[run.pointer], self.survey.family(run.pointer, run.access.space));
        let is_global = family.is_global || run.access.space == Space::Global;
        self.require_set(&[run.pointer], Purpose::Address);
        self.check_operands(flat, run, is_global);
        self.before_atomic(flat, run);
        if source == Source::Unchecked || !self.kinds.concern_kernels() {
            run.members.iter().for_each(|&member| self.keep(member));
            return self.after_atomic(flat, run);
        }
        let Run { reads, writes, bytes, .. } = run;
        let site = self.site(Deed::Access {
            reads,
            writes,
            is_atomic: run.atomic.is_some(),
            bytes,
            align: run.access.align.into(),
        });
        let bounds = self.bounds_for_access(run.pointer, run.access.space, run.access.offset);
        let checked = Checked { flat, run, family, bounds, site };

        let [inside, outside, done] = [(); 3].map(|()| self.b.new_block());
        let fits = self.fits(bounds.offset, bytes, bounds.size);
        self.b.branch(fits, inside, outside);
        self.b.switch_to(inside);
        self.check_manner(checked);
        let results = self.perform(checked);
        self.b.jump(Edge::new(done, &results));
        self.b.switch_to(outside);
        let nothing: Values = results.iter().map(|&result| self.b.constant(self.b.ty(result), 0)).collect();
        self.refuse(checked, Edge::new(done, &nothing));
        self.b.switch_to(done);

        // The source's own values become the results, so that their uses stay as they are.
        let loaded: Values = run.members.iter().copied().filter(|&member| flat.ty(member) != Type::VOID).collect();
        for &member in &loaded {
            let inst = &mut self.b.function.insts[member];
            (inst.op, inst.args) = (Op::Param, Values::new());
            self.b.function.blocks[done].params.push(member);
        }
        let object = self.b.function.as_const(bounds.object).map(|object| object as usize);
        let unset: Values =
            results[loaded.len()..].iter().map(|&bits| self.b.function.add_param(done, self.b.ty(bits))).collect();
        for (&member, bits) in loaded.iter().zip(unset) {
            let taint = self.taint_of_memory(bits, object);
            // A bitmap may be filled bit by bit.
            if is_global && writes && !matches!(run.atomic, Some(AtomicOp::And | AtomicOp::Or)) {
                self.report_from(taint.origin, 1, Purpose::Store);
            } else {
                self.taints[member] = Some(taint);
            }
        }
        self.after_atomic(flat, run);
    }

    /// Whether a store to global memory may leave bits unset: it moves padding, or what was unset there already.
    fn passes_on(&self, run: Run, stored: Value) -> bool {
        run.access.is_raw || self.suspicions[stored].is_copy_of_global()
    }

    fn check_operands(&mut self, flat: &Function, run: Run, is_global: bool) {
        let operands = run.members.iter().flat_map(|&member| &flat.args(member)[1..]).copied();
        let (followed, spent): (Vec<_>, Vec<_>) =
            operands.partition(|&operand| run.atomic.is_none() && (!is_global || self.passes_on(run, operand)));
        self.require_no_quotient(&followed);
        self.require_set(&spent, if is_global { Purpose::Store } else { Purpose::Argument });
    }

    /// The faults of an access that lies inside its object, and so can go ahead.
    fn check_manner(&mut self, Checked { run, family, bounds, site, .. }: Checked) {
        if self.kinds.has(Kind::OutOfBounds) && bounds.high != bounds.size {
            let (fits, within, length) = self.fits_member(bounds, run.bytes);
            let overruns = self.b.not(fits);
            self.observe_if(overruns, &calls::BEYOND_MEMBER, site, &[bounds.object, bounds.offset, within, length]);
        }
        if self.kinds.has(Kind::Misaligned) || family.has_cells {
            self.check_alignment(bounds, site, run.access.align.into());
        }
        self.check_limits(bounds, site, run.reads, run.writes);
    }

    fn check_alignment(&mut self, bounds: Bounds, site: u32, align: u32) {
        if align > 1 {
            let excess = self.b.and(bounds.offset, align - 1);
            let is_misaligned = self.b.unequal(excess, 0);
            self.observe_if(is_misaligned, &calls::MISALIGNED, site, &[bounds.object, bounds.offset]);
        }
    }

    /// Checks a vector that starts inside its object. What is used of it has its own checks.
    pub(super) fn check_whole(&mut self, flat: &Function, operands: &[Value]) {
        let [offset, bytes, align] = [1, 2, 3].map(|at| flat.as_signed(operands[at]).unwrap_or(0));
        let (pointer, bytes, align) = (operands[0], bytes as u32, align as u32);
        if !self.kinds.concern_kernels() || !matches!(self.survey.sources[pointer], Source::Object(_)) {
            return;
        }
        let site = self.site(Deed::Access { reads: true, writes: false, is_atomic: false, bytes, align });
        let bounds = self.bounds_for_access(pointer, Space::Global, offset as i32);
        let (starts_inside, fits) =
            (self.b.ult(bounds.offset, bounds.size), self.fits(bounds.offset, bytes, bounds.size));
        let (juts_out, not_stray) = (self.b.xor(starts_inside, fits), self.b.constant(Type::I32, 0));
        self.observe_if(juts_out, &calls::OUTSIDE, site, &[bounds.object, bounds.offset, not_stray]);
        if self.kinds.has(Kind::Misaligned) {
            self.check_alignment(bounds, site, align);
        }
    }

    pub(super) fn check_limits(&mut self, bounds: Bounds, site: u32, reads: bool, writes: bool) {
        for (index, object) in self.survey.objects.iter().enumerate() {
            if let Root::Argument(arg) = object.root
                && self.is_limited(arg, reads, writes)
            {
                let (is_it, arg) = (self.b.equal(bounds.object, index as u32), self.b.number(Type::I32, arg as u32));
                self.observe_if(is_it, &calls::LIMITED, site, &[arg, bounds.offset]);
            }
        }
    }

    pub(super) fn is_limited(&self, arg: usize, reads: bool, writes: bool) -> bool {
        self.kinds.has(Kind::Access)
            && ((reads && self.given[arg].limits_reads) || (writes && self.given[arg].limits_writes))
    }

    /// The access itself, and what it gives.
    fn repeat(&mut self, flat: &Function, run: Run) -> Values {
        let copies = run.members.iter().map(|&member| self.b.emit(flat.op(member), flat.ty(member), flat.args(member)));
        copies.collect::<Values>().into_iter().filter(|&copy| self.b.ty(copy) != Type::VOID).collect()
    }

    /// Gives the loaded values, and then their unset bits if those are followed.
    fn perform(&mut self, checked: Checked) -> Values {
        let Checked { flat, run, family, bounds, .. } = checked;
        self.check_race(checked);
        let places = run.members.iter().filter(|_| family.tracks_unset).scan(0, |offset, &member| {
            let (value, at) = (data(flat, member), *offset);
            *offset += flat.ty(value).bytes() as i32;
            Some((value, bits_type(flat.ty(value)), family.shadow_access().at(at)))
        });
        // Another group may read as soon as the atomic operation has happened, so its bits are set first.
        self.set_decided_bits(checked);
        let is_setting = run.atomic == Some(AtomicOp::Exchange);
        let is_store = run.writes && run.atomic.is_none();
        for (value, ty, access) in places.clone().filter(|_| is_store || is_setting) {
            let bits = if is_setting || (family.is_global && !self.passes_on(run, value)) {
                self.b.number(ty, -1)
            } else if family.is_global {
                let (old, new) = (self.b.load(ty, bounds.set_bits, access), self.set_bits_of(value));
                self.b.or(old, new)
            } else {
                self.set_bits_of(value)
            };
            self.b.store(bounds.set_bits, bits, access);
        }
        let mut results = self.repeat(flat, run);
        for (_, ty, access) in places.filter(|_| !is_store) {
            let set = self.b.load(ty, bounds.set_bits, access);
            results.push(self.b.not(set));
        }
        self.record_access(checked);
        results
    }

    /// An atomic `or` decides the bits that are one in its operand, and an `and` those that are zero.
    fn set_decided_bits(&mut self, Checked { flat, run, family, bounds, .. }: Checked) {
        if let (Some(op @ (AtomicOp::And | AtomicOp::Or)), true) = (run.atomic, family.tracks_unset) {
            let (operand, space) = (flat.args(run.members[0])[1], family.shadow_access().space);
            let decided = if op == AtomicOp::Or { operand } else { self.b.not(operand) };
            let set = Atomic { op: AtomicOp::Or, space, order: Order::Relaxed, scope: Scope::Device };
            self.b.emit(Op::Atomic(set), flat.ty(operand), &[bounds.set_bits, decided]);
        }
    }

    /// A stray pointer may lead to shared virtual memory or to the host's, which only the observer can tell.
    fn refuse(&mut self, Checked { flat, run, bounds, site, .. }: Checked, skipped: Edge) {
        self.b.mark_cold();
        // An address that means nothing has been reported as that.
        if let Some(taint) = self.taints[run.pointer] {
            let (is_meant, meant) = (self.b.equal(taint.origin, 0), self.b.new_block());
            self.b.branch(is_meant, meant, skipped.clone());
            self.b.switch_to(meant);
            self.b.mark_cold();
        }
        let is_stray = self.survey.sources[run.pointer] == Source::Stray;
        if !is_stray || matches!(run.access.space, Space::Local | Space::Private) {
            let is_stray = self.b.number(Type::I32, u32::from(is_stray));
            self.observe(&calls::OUTSIDE, site, &[bounds.object, bounds.offset, is_stray]);
            return self.b.jump(skipped);
        }
        let address = self.b.offset(run.pointer, run.access.offset, 1);
        let answer = self.observe(&calls::STRAY, site, &[bounds.object, bounds.offset, address]);
        let (is_allowed, allowed) = (self.b.unequal(answer, 0), self.b.new_block());
        self.b.branch(is_allowed, allowed, skipped.clone());
        self.b.switch_to(allowed);
        let loaded = self.repeat(flat, run);
        self.b.jump(Edge::new(skipped.to, &[&loaded[..], &skipped.args[loaded.len()..]].concat()));
    }

    /// Marks a private object as unset, in pieces of the size that it is accessed in, which keeps it interleaved.
    pub(super) fn forget_contents(&mut self, address: Value) {
        let family = self.survey.family(address, Space::Private);
        if let (Some(bounds), Op::SlotAddr(slot), true) =
            (self.bounds[address], self.b.function.op(address), family.tracks_unset)
        {
            let size = self.b.function.slots[slot].size;
            self.b.copy_bytes((bounds.set_bits, family.shadow_access()), None, size, family.smallest_scalar());
        }
    }
}
