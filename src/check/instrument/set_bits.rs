//! Keeps the shadow that says which bits of memory are set, and decides which unset values may go to global memory.
//!
//! ```text
//! store[global] p, x    =>    if x.origin >= ORIGINAL: host[check.tainted_use] x.origin
//!                             store[global] p.set_bits, not x.bits
//!                             if x.origin != 0 and the launch has not told yet: host[check.carried] x.origin, p.object
//! ```

use super::Instrumenter;
use super::access::CheckedAccess;
use super::taint::bits_type;
use crate::check::analysis::accesses::{AccessRun, data};
use crate::check::analysis::alias_class::AliasClass;
use crate::check::monitor::{Monitor, calls};
use crate::check::plan::{ORIGINAL, Purpose, SiteKind};
use crate::ir::{Access, Atomic, AtomicOp, Emit, Function, MemoryOrder, Op, Scope, Space, Type, Value, Values};

/// The value of each member of an access, with the type of its bits and their place in the shadow.
fn places<'a>(
    CheckedAccess { flat, run, class, .. }: CheckedAccess<'a>,
) -> impl Iterator<Item = (Value, Type, Access)> + 'a {
    run.members.iter().filter(move |_| class.tracks_unset).scan(0, move |offset, &member| {
        let (value, at) = (data(flat, member), *offset);
        *offset += flat.ty(value).bytes() as i32;
        Some((value, bits_type(flat.ty(value)), class.shadow_access().at(at)))
    })
}

impl Instrumenter<'_> {
    pub(super) fn check_operands(&mut self, flat: &Function, run: AccessRun, is_global: bool) {
        let [mut followed, mut mixed, mut taken_out, mut spent] = [(); 4].map(|()| Values::new());
        for &operand in run.members.iter().flat_map(|&member| &flat.args(member)[1..]) {
            let taint = self.may_taint[operand];
            match () {
                () if run.atomic.is_some() => spent.push(operand),
                () if !is_global || run.access.is_raw => followed.push(operand),
                () if !taint.is_carried => spent.push(operand),
                () if taint.is_taken_out_by(run.access) => taken_out.push(operand),
                () if taint.is_original => mixed.push(operand),
                () => followed.push(operand),
            }
        }
        self.require_no_quotient(&followed);
        if let Some(origin) = self.origin_of(&mixed) {
            self.report_from(origin, ORIGINAL, Purpose::Store);
        }
        self.require_set(&taken_out, Purpose::Result);
        self.require_set(&spent, if is_global { Purpose::Store } else { Purpose::Argument });
    }

    /// A struct of which nothing at all is set is no more than an unset result.
    pub(super) fn check_copied_struct(&mut self, members: &[Value]) {
        if members.iter().all(|&member| self.may_taint[member].is_carried) {
            let origins: Values = members.iter().map(|&member| self.taint(member).origin).collect();
            let least = origins.into_iter().reduce(|a, b| self.b.umin(a, b));
            least.into_iter().for_each(|origin| self.report_from(origin, 1, Purpose::Result));
        }
    }

    /// Turns unset bits into what a class's shadow holds for them, and back.
    pub(super) fn in_shadow(&mut self, class: AliasClass, bits: Value) -> Value {
        if class.marks_holes() { bits } else { self.b.not(bits) }
    }

    /// Comes before the access: another group may read as soon as an atomic operation has happened.
    pub(super) fn store_set_bits(&mut self, checked @ CheckedAccess { run, class, bounds, .. }: CheckedAccess) {
        self.set_decided_bits(checked);
        let (is_store, mut carried) = (run.writes && run.atomic.is_none(), Values::new());
        for (value, ty, access) in places(checked).filter(|_| is_store || run.atomic == Some(AtomicOp::Exchange)) {
            let is_followed = is_store && (!class.is_global() || self.may_taint[value].is_passed_on_by(run.access));
            let unset = if is_followed { self.stored_bits_of(value) } else { self.b.constant(ty, 0) };
            let bits = self.in_shadow(class, unset);
            self.b.store(bounds.set_bits, bits, access);
            carried.extend((is_followed && class.is_global()).then_some(value));
        }
        if let (Some(origin), Some(leader)) = (self.origin_of(&carried), class.leader) {
            let (is_unset, site) = (self.b.unequal(origin, 0), self.site(SiteKind::Use(Purpose::Store)));
            self.rarely(is_unset, |this| {
                let monitor = this.b.bitcast(this.monitor, Type::PTR);
                let told =
                    this.b.load(Type::I32, monitor, Access::new(Space::Global).at(Monitor::has_carried_at(leader)));
                let is_news = this.b.equal(told, 0);
                this.call_monitor_if(is_news, &calls::CARRIED, site, &[origin, bounds.object, bounds.offset]);
            });
        }
    }

    /// Those of what an access gives, if they are followed.
    pub(super) fn load_unset_bits(
        &mut self,
        checked @ CheckedAccess { run, class, bounds, .. }: CheckedAccess,
    ) -> Values {
        let load = |(_, ty, access)| {
            let bits = self.b.load(ty, bounds.set_bits, access);
            self.in_shadow(class, bits)
        };
        places(checked).filter(|_| !run.writes || run.atomic.is_some()).map(load).collect()
    }

    /// An atomic `or` decides the bits that are one in its operand, and an `and` those that are zero.
    fn set_decided_bits(&mut self, CheckedAccess { flat, run, class, bounds, .. }: CheckedAccess) {
        if let (Some(op @ (AtomicOp::And | AtomicOp::Or)), true) = (run.atomic, class.tracks_unset) {
            let (operand, space) = (flat.args(run.members[0])[1], class.shadow_access().space);
            let open = if op == AtomicOp::And { operand } else { self.b.not(operand) };
            let (op, bits) =
                (if class.marks_holes() { AtomicOp::And } else { AtomicOp::Or }, self.in_shadow(class, open));
            let set = Atomic { op, space, order: MemoryOrder::Relaxed, scope: Scope::Device };
            self.b.emit(Op::Atomic(set), flat.ty(operand), &[bounds.set_bits, bits]);
        }
    }
}
