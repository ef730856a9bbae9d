//! Compares an access with the cells of its bytes, and records it there.
//!
//! Lanes run in lock-step, so two that meet in one instruction both find the old cell. They notice each other when
//! they read back what they have stored. Only what `analysis/rivals.rs` finds that an access can meet is compared.
//!
//! ```text
//! store p, x    =>    last = load.i64 p.cell
//!                     if last is another's, and no barrier lies between: host[check.conflict] ...
//!                     store p, x
//!                     store p.cell, own
//!                     kept = load.i64 p.cell
//!                     if kept is another's: host[check.conflict] ...
//! ```

use super::Instrumenter;
use super::access::CheckedAccess;
use super::clocks::Clock;
use super::taint::bits_type;
use crate::check::analysis::accesses::data;
use crate::check::analysis::image_calls::ImageCall;
use crate::check::analysis::rivals::Rivals;
use crate::check::monitor::calls;
use crate::check::shadow::cell::{ATOMIC, CELL_BYTES, OTHER_READER, READER, SITES, WRITER};
use crate::ir::{Access, Emit, Op, Scope, Type, Value};

/// Where a cell is.
type CellAddress = (Value, Access);

/// A read by which a program watches what atomic operations do counts as one of them.
fn is_atomic(CheckedAccess { run, class, .. }: CheckedAccess) -> bool {
    run.atomic.is_some() || (!run.writes && (run.access.volatile || class.is_swapped))
}

impl Instrumenter<'_> {
    fn clock(&self, checked: CheckedAccess) -> Clock {
        self.clocks.of(checked.class.is_local())
    }

    /// What a cell says of an access by this work-item, now.
    pub(super) fn own_cell(&mut self, clock: Clock, site: u32, is_atomic: bool) -> Value {
        let site = if self.recorded.len() as u64 >= SITES / 2 { self.site_of_all_callers(site) } else { site };
        let number = *self.recorded.entry(site).or_insert_with(|| {
            self.plan.recorded.push(site);
            self.plan.recorded.len() as u64 - 1
        });
        let site = if number < SITES { number } else { 0 };
        let now = self.now(clock);
        self.b.add(now, site + if is_atomic { ATOMIC } else { 0 })
    }

    fn cells(&mut self, CheckedAccess { run, class, bounds, .. }: CheckedAccess, plane: u64) -> Vec<CellAddress> {
        let first = self.b.offset(bounds.cell, bounds.plane, plane);
        let cell = |index| (first, class.shadow_access().at((u64::from(index) * CELL_BYTES) as i32));
        (0..run.bytes / class.granule()).map(cell).collect()
    }

    fn load_cell(&mut self, (pointer, access): CellAddress) -> Value {
        self.b.load(Type::I64, pointer, access)
    }

    fn is_another(&mut self, cell: Value, own: Value) -> Value {
        let differing = self.b.xor(cell, own);
        self.b.uge(differing, self.clocks.item_step)
    }

    fn is_within(&mut self, cell: Value, first: Value, span: Value) -> Value {
        let distance = self.b.sub(cell, first);
        self.b.ult(distance, span)
    }

    /// Whether a cell is another work-item's in this launch, with no barrier between that and this one.
    fn is_unordered(&mut self, checked: CheckedAccess, cell: Value, own: Value) -> Value {
        let (epoch, clocks) = (self.b.get(self.clock(checked).epoch), self.clocks);
        let is_open = if checked.class.is_local() {
            self.b.uge(cell, epoch)
        } else if self.plan.synchronisation.has_groups {
            let (since_start, past) = (self.b.sub(cell, clocks.group), self.b.sub(epoch, clocks.group));
            let (is_live, is_not_past) =
                (self.is_within(cell, clocks.first, clocks.span), self.b.uge(since_start, past));
            self.b.and(is_live, is_not_past)
        } else {
            self.is_within(cell, clocks.first, clocks.span)
        };
        let is_another = self.is_another(cell, own);
        self.b.and(is_open, is_another)
    }

    fn any_of(&mut self, conditions: Vec<Value>) -> Value {
        conditions.into_iter().reduce(|a, b| self.b.or(a, b)).expect("an access has a granule")
    }

    /// Has the monitor look at the cells where `condition` holds, and tells it whether a store changes nothing, and
    /// whether the access has tried to take its cell already.
    fn check_conflict(&mut self, condition: Value, checked: CheckedAccess, own: Value, has_lost: bool) {
        let CheckedAccess { flat, run, bounds, site, .. } = checked;
        self.rarely(condition, |this| {
            let mut is_same = this.b.constant(Type::BOOL, (run.writes && run.atomic.is_none()).into());
            if let Some(call) = ImageCall::of(this.source, flat, run.members[0]).filter(|call| call.writes()) {
                is_same = this.holds_colour(call, checked);
            }
            for &member in run.members {
                let Op::Store(access) = flat.op(member) else { continue };
                let (new, ty) = (data(flat, member), bits_type(flat.accessed_type(member)));
                let old = this.b.load(ty, run.pointer, Access { rereads: true, volatile: false, ..access });
                let new = this.b.bitcast(new, ty);
                let is_equal = this.b.equal(old, new);
                is_same = this.b.and(is_same, is_equal);
            }
            let [barriers, copies, met] =
                [this.clocks.barriers, this.clocks.copies, this.clock(checked).met].map(|count| this.b.get(count));
            this.call_monitor(
                if has_lost { &calls::LOST } else { &calls::CONFLICT },
                site,
                &[bounds.object, bounds.offset, bounds.cell, bounds.plane, own, barriers, copies, met, is_same],
            );
        });
    }

    pub(super) fn rivals(&self, checked: CheckedAccess) -> Option<Rivals> {
        self.races.rivals(checked.run.members[0], checked.class)
    }

    /// Whether a cell is not of this work-item's group.
    fn is_foreign(&mut self, checked: CheckedAccess, cell: Value) -> Value {
        let (epoch, group) = (self.b.get(self.clock(checked).epoch), self.clocks.group);
        let past = self.b.sub(epoch, group);
        let reach = self.b.add(past, self.clocks.epoch_span);
        let is_ours = self.is_within(cell, group, reach);
        self.b.not(is_ours)
    }

    /// Whether the access might race with the one that a cell of a plane records. No rival has a narrower `scope`.
    fn is_suspect(&mut self, checked: CheckedAccess, scope: Scope, (plane, cell): (u64, Value), own: Value) -> Value {
        let is_unordered = self.is_unordered(checked, cell, own);
        let matters = match scope {
            // A read looks beyond the last write only for an atomic one that has been moved there.
            _ if plane != WRITER && !checked.run.writes => {
                let is_plain = self.is_plain(cell);
                self.b.not(is_plain)
            }
            _ if !is_atomic(checked) => return is_unordered,
            scope if !checked.class.is_too_wide_for(scope) => self.is_plain(cell),
            Scope::WorkGroup => {
                let (is_plain, is_foreign) = (self.is_plain(cell), self.is_foreign(checked, cell));
                self.b.or(is_plain, is_foreign)
            }
            _ => return is_unordered,
        };
        self.b.and(is_unordered, matters)
    }

    pub(super) fn check_race(&mut self, checked: CheckedAccess) {
        let Some(rivals) = self.rivals(checked) else { return };
        let (access, writes) = (checked.run.members[0], checked.run.writes);
        *self.plan.intervals.entry(checked.site as usize).or_default() |= self.intervals.of(access);

        let own = self.own_cell(self.clock(checked), checked.site, is_atomic(checked));
        let planes = match writes {
            true if rivals.has_reads => &[WRITER, READER, OTHER_READER][..],
            true if rivals.stores > 1 => &[WRITER, OTHER_READER],
            false if rivals.has_atomic_writes && !is_atomic(checked) => &[WRITER, OTHER_READER],
            _ => &[WRITER],
        };
        let mut suspects = Vec::new();
        for &plane in planes {
            for cell in self.cells(checked, plane) {
                let cell = self.load_cell(cell);
                suspects.push(self.is_suspect(checked, rivals.scope, (plane, cell), own));
            }
        }
        let is_suspect = self.any_of(suspects);
        self.check_conflict(is_suspect, checked, own, false);
    }

    pub(super) fn record_access(&mut self, checked: CheckedAccess) {
        let Some(rivals) = self.rivals(checked) else { return };
        let own = self.own_cell(self.clock(checked), checked.site, is_atomic(checked));
        let [writers, readers, others] = [WRITER, READER, OTHER_READER].map(|plane| self.cells(checked, plane));
        let access = checked.run.members[0];
        if !checked.run.writes {
            return readers.into_iter().zip(others).for_each(|(one, other)| self.record_read(checked, own, one, other));
        } else if checked.run.atomic.is_some() {
            for ((writer, reader), other) in writers.into_iter().zip(readers).zip(others) {
                self.record_atomic(checked, own, [writer, reader], rivals.have_no_winner().then_some(other));
            }
            return;
        }
        writers.iter().for_each(|&(pointer, access)| self.b.store(pointer, own, access));
        if !self.races.is_injective(access) {
            let lost = writers.into_iter().map(|writer| self.has_lost(writer, own)).collect();
            let lost = self.any_of(lost);
            self.check_conflict(lost, checked, own, true);
        }
    }

    /// With a `spare` cell it keeps another work-item's atomic write, with which a plain access of this one would race.
    fn record_atomic(
        &mut self,
        checked: CheckedAccess,
        own: Value,
        [writer, reader]: [CellAddress; 2],
        spare: Option<CellAddress>,
    ) {
        let before = self.load_cell(writer);
        self.save_plain_write(checked, before, reader);
        self.b.store(writer.0, own, writer.1);
        if checked.class.is_too_wide_for(checked.run.scope) {
            let after = self.load_cell((writer.0, Access { rereads: true, ..writer.1 }));
            let is_suspect = self.is_suspect(checked, checked.run.scope, (WRITER, after), own);
            self.check_conflict(is_suspect, checked, own, true);
        }
        let Some(spare) = spare else { return };
        let (has_lost, is_unordered) = (self.has_lost(writer, own), self.is_unordered(checked, before, own));
        let is_plain = self.is_plain(before);
        let is_atomic = self.b.not(is_plain);
        let displaces = self.b.and(is_unordered, is_atomic);
        let mut is_wanted = self.b.or(has_lost, displaces);
        if checked.class.is_global() {
            // Another group's outlasts the barriers of this one.
            let kept = self.load_cell(spare);
            let (is_live, is_foreign) =
                (self.is_within(kept, self.clocks.first, self.clocks.span), self.is_foreign(checked, kept));
            let is_better = self.b.and(is_live, is_foreign);
            let is_free = self.b.not(is_better);
            is_wanted = self.b.and(is_wanted, is_free);
        }
        let cell = self.b.select(has_lost, own, before);
        self.b.when(is_wanted, |b| b.store(spare.0, cell, spare.1));
    }

    /// Atomic operations pass each other, so one must not hide a plain write from the next. It does meet readers.
    fn save_plain_write(&mut self, checked: CheckedAccess, cell: Value, reader: CellAddress) {
        let (is_plain, is_live) = (self.is_plain(cell), self.is_within(cell, self.clocks.first, self.clocks.span));
        let (is_worth_it, epoch) = (self.b.and(is_plain, is_live), self.b.get(self.clock(checked).epoch));
        let is_recent = if checked.class.is_local() { self.b.uge(cell, epoch) } else { is_worth_it };
        let is_worth_it = self.b.and(is_worth_it, is_recent);
        self.rarely(is_worth_it, |this| this.b.store(reader.0, cell, reader.1));
    }

    fn is_plain(&mut self, cell: Value) -> Value {
        let flag = self.b.and(cell, ATOMIC);
        self.b.equal(flag, 0)
    }

    /// Whether a cell is another work-item's, after this one has tried to take it.
    fn has_lost(&mut self, (pointer, access): CellAddress, own: Value) -> Value {
        let cell = self.load_cell((pointer, Access { rereads: true, ..access }));
        self.is_another(cell, own)
    }

    /// Two readers in one epoch are enough: whoever writes is not both.
    fn record_read(&mut self, checked: CheckedAccess, own: Value, reader: CellAddress, other: CellAddress) {
        let (epoch, second) = (self.b.get(self.clock(checked).epoch), self.load_cell(other));
        let is_settled = self.is_within(second, epoch, self.clocks.epoch_span);
        let is_open = self.b.not(is_settled);
        self.when(is_open, |this| {
            let first = this.load_cell(reader);
            let is_taken = this.is_unordered(checked, first, own);
            let is_free = this.b.not(is_taken);
            this.b.when(is_free, |b| b.store(reader.0, own, reader.1));
            let is_alone = this.races.is_injective(checked.run.members[0]);
            let has_lost = if is_alone { is_taken } else { this.has_lost(reader, own) };
            this.b.when(has_lost, |b| b.store(other.0, own, other.1));
        });
    }
}
