//! Decides whether two accesses that no barrier lies between are a race.

use std::sync::atomic::{AtomicU64, Ordering};

use super::blind_spots::BlindSpot;
use super::{Caller, Key, Monitor, Tally, coordinates};
use crate::check::findings::Kind;
use crate::check::plan::SiteKind;
use crate::check::shadow::cell::{AccessRecord, CELL_BYTES, OTHER_READER, READER, TICK, WRITER};
use crate::ir::{Range, Scope};
use crate::lock;

/// An access to one granule.
#[derive(Clone, Copy)]
pub struct GranuleAccess {
    pub at: Caller,
    pub object: u64,
    pub offset: u64,
    /// The address of its cell in the first plane, and the bytes from there to the next.
    pub cell: u64,
    pub plane: u64,
    pub own: AccessRecord,
    /// How many of these the work-item has passed.
    pub barriers: u64,
    pub copies: u64,
    /// The tick at which its sub-group last met.
    pub met: u64,
    pub writes: bool,
    /// It writes what the memory holds already.
    pub is_same: bool,
}

impl GranuleAccess {
    /// # Safety
    /// The granule lies in its object, whose cells are alive.
    pub unsafe fn cell<'a>(self, plane: u64) -> &'a AtomicU64 {
        // SAFETY: as the caller promises. Cells are aligned, and other threads change them only as wholes.
        unsafe { AtomicU64::from_ptr((self.cell + plane * self.plane) as *mut u64) }
    }
}

impl Monitor {
    /// # Safety
    /// `cell` and `plane` are those of an access inside its object.
    pub(super) unsafe fn conflict(&self, at: Caller, operands: [u64; 9]) {
        // SAFETY: as the caller promises.
        unsafe { self.examine(at, operands, false) }
    }

    /// For a write whose cell another has taken in the same instruction.
    ///
    /// # Safety
    /// As for [`Monitor::conflict`].
    pub(super) unsafe fn lost(&self, at: Caller, operands: [u64; 9]) {
        // SAFETY: as the caller promises.
        unsafe { self.examine(at, operands, true) }
    }

    /// # Safety
    /// As for [`Monitor::conflict`].
    unsafe fn examine(
        &self,
        at: Caller,
        [object, offset, cell, plane, own_cell, barriers, copies, met, is_same]: [u64; 9],
        has_lost: bool,
    ) {
        let (Some((writes, bytes)), Some(own)) = (self.site(at.site).kind.as_access(), self.numbering.read(own_cell))
        else {
            return;
        };
        let first = GranuleAccess {
            at,
            object,
            offset,
            cell,
            plane,
            own,
            barriers,
            copies,
            met: met / TICK,
            writes,
            is_same: is_same != 0,
        };
        let granules = bytes / self.plan.class(object).granule();
        for touch in (0..granules.into()).map(|index: u64| GranuleAccess { cell: cell + index * CELL_BYTES, ..first }) {
            // SAFETY: as the caller promises.
            let (races, [last, spare]) =
                unsafe { (self.races(touch), [WRITER, OTHER_READER].map(|it| touch.cell(it))) };
            if races {
                return;
            }
            // Writes of one value pass each other. One that loses its cell still races with the winner's next write.
            let last = last.load(Ordering::Relaxed);
            let is_rival = |other| self.is_store(other) && !self.is_ordered(other, touch);
            if touch.is_same && self.is_store(own) && self.numbering.read(last).is_some_and(is_rival) {
                spare.store(if has_lost { own_cell } else { last }, Ordering::Relaxed);
            }
        }
    }

    fn is_store(&self, record: AccessRecord) -> bool {
        !record.is_atomic && self.is_write(record)
    }

    fn is_write(&self, record: AccessRecord) -> bool {
        self.site(self.site_of(record)).kind.as_access().is_some_and(|(writes, _)| writes)
    }

    /// The scope within which an access is atomic, if that is narrower than the device.
    fn narrow_scope(&self, site: usize) -> Option<Scope> {
        let SiteKind::Access { atomic, .. } = self.site(site).kind else { return None };
        atomic.filter(|&scope| scope < Scope::Device)
    }

    /// The scope of one of two atomic accesses, if it leaves out the other's work-item.
    fn excluding_scope(&self, other: AccessRecord, GranuleAccess { at, own, .. }: GranuleAccess) -> Option<Scope> {
        let scope = [at.site, self.site_of(other)].into_iter().filter_map(|site| self.narrow_scope(site)).min()?;
        let is_near = scope == Scope::WorkGroup
            || (scope == Scope::SubGroup && self.sub_group_of(other) == self.sub_group_of(own));
        (other.is_atomic && own.is_atomic && !(other.group == own.group && is_near)).then_some(scope)
    }

    /// Reports the access if it races, and says whether it does.
    ///
    /// # Safety
    /// As for [`GranuleAccess::cell`].
    pub(super) unsafe fn races(&self, touch: GranuleAccess) -> bool {
        let rival = |plane: u64| {
            // SAFETY: as the caller promises.
            let other = self.numbering.read(unsafe { touch.cell(plane) }.load(Ordering::Relaxed))?;
            let other_writes = plane == WRITER || self.is_write(other);
            let is_harmless = !(touch.writes || other_writes)
                || (other.is_atomic && touch.own.is_atomic && self.excluding_scope(other, touch).is_none())
                || (other_writes && touch.is_same && !other.is_atomic && !self.numbering.is_in_flight(other));
            (!is_harmless && !self.is_ordered(other, touch)).then_some((other, other_writes))
        };
        let rival = [WRITER, READER, OTHER_READER].into_iter().find_map(rival);
        rival.map(|(other, other_writes)| self.report_race(touch, other, other_writes)).is_some()
    }

    /// Whoever releases and acquires. With sub-group barriers, any work-item may do that for its whole sub-group.
    fn agent(&self, record: AccessRecord) -> AccessRecord {
        let is_merged = self.plan.synchronisation.has_sub_group_barriers;
        if is_merged { AccessRecord { item: self.sub_group_of(record), ..record } } else { record }
    }

    fn has_run_out_of_ticks(&self, tick: u64) -> bool {
        self.plan.synchronisation.has_ticks && tick == self.numbering.last_tick()
    }

    fn sub_group_of(&self, record: AccessRecord) -> u64 {
        record.item / u64::from(self.sub_group_size)
    }

    /// Where a clock has run out, the accesses get the benefit of the doubt.
    fn is_ordered(
        &self,
        other: AccessRecord,
        GranuleAccess { at, own, object, barriers, met, .. }: GranuleAccess,
    ) -> bool {
        let (synchronisation, is_copy) =
            (self.plan.synchronisation, matches!(self.site(at.site).kind, SiteKind::Copy { .. }));
        let (is_same_group, is_late) = (other.group == own.group, self.has_run_out_of_ticks(other.tick));
        // A copy is the whole group's doing, so not even its first work-item's own accesses come before it.
        let is_same_sub_group = is_same_group
            && !is_copy
            && synchronisation.has_sub_group_barriers
            && self.sub_group_of(other) == self.sub_group_of(own);
        if is_same_group && self.numbering.is_in_flight(other) {
            return false;
        }
        if (is_same_group && (other.epoch != own.epoch || (!is_copy && other.item == own.item)))
            || (is_same_sub_group && other.tick < met)
        {
            return true;
        }
        let may_be_handed_over = synchronisation.has_releases && (is_same_group || synchronisation.spans_groups);
        let is_local = self.plan.class(object).is_local();
        if may_be_handed_over && lock(&self.order).holds(self.agent(other), self.agent(own), barriers, is_local) {
            return true;
        }
        let blind_spot = if self.numbering.has_run_out(other) && (is_same_group || may_be_handed_over) {
            BlindSpot::Epochs
        } else if is_late && (may_be_handed_over || (is_same_sub_group && self.has_run_out_of_ticks(met))) {
            BlindSpot::Ticks
        } else {
            return false;
        };
        self.blind_spot(at, blind_spot);
        true
    }

    fn report_race(
        &self,
        touch @ GranuleAccess { at, object, offset, own, copies, .. }: GranuleAccess,
        other: AccessRecord,
        other_writes: bool,
    ) {
        let tally = lock(&self.tally);
        let (is_misaligned, has_parted) =
            (tally.misaligned.contains(&object), other.group == own.group && tally.diverged.contains(&own.group));
        drop(tally);
        if is_misaligned || has_parted {
            return self.blind_spot(at, if is_misaligned { BlindSpot::Misaligned } else { BlindSpot::Diverged });
        }
        let (site, other_site) = (self.site(at.site), self.site(self.site_of(other)));
        let access = || self.name_access(at.site, object, offset);
        // A work-item that has yet to reach the copy lacks a barrier, and not a wait.
        let has_made_it =
            || matches!(site.kind, SiteKind::Copy { .. }) || self.has_made_copy(at, self.site_of(other), copies);
        if other.group == own.group && self.numbering.is_in_flight(other) && has_made_it() {
            return self.report_at((Kind::AsyncCopy, site.span, other_site.span), at.item, || {
                let way = if other_writes { "to" } else { "from" };
                (
                    format!("{} comes before the wait for a copy {way} there", access()),
                    Some("the copy starts here".to_owned()),
                )
            });
        }
        let (key, rival) = ((Kind::DataRace, site.span, other_site.span), self.item_of(other));
        // Not even lock step orders the work-items that write in one instruction.
        let is_hidden = self.setup.has_lock_step
            && self.sub_group_of_item(rival) == self.sub_group_of_item(at.item)
            && site != other_site
            && ![site, other_site].iter().any(|site| matches!(site.kind, SiteKind::Copy { .. }));
        self.outrank_hidden(key, is_hidden);
        self.report_at(key, at.item, || {
            let operation = match other_site.kind {
                SiteKind::Copy { .. } => "an asynchronous copy",
                SiteKind::Access { atomic: Some(_), .. } => "an atomic access",
                SiteKind::Access { writes: true, .. } | SiteKind::Image { writes: true, .. } => "a write",
                SiteKind::Unknown => "an access",
                _ => "a read",
            };
            let whose = match self.group_of(rival) == self.group_of(at.item) {
                _ if is_hidden => "the same sub-group",
                true => "the same group",
                false => "another group",
            };
            let remark = format!("the other access is here, by {}", self.name_item(rival));
            let (cause, hidden) =
                (self.cause(other, touch), if is_hidden { ", and only lock step hides that" } else { "" });
            (format!("{} races with {operation} in {whose}{cause}{hidden}", access()), Some(remark))
        });
    }

    /// What only looks as if it ordered two accesses.
    fn cause(&self, other: AccessRecord, touch: GranuleAccess) -> String {
        if let Some(scope) = self.excluding_scope(other, touch) {
            let name = match scope {
                Scope::WorkItem => "work_item",
                Scope::SubGroup => "sub_group",
                _ => "work_group",
            };
            return format!(": memory_scope_{name} is too narrow for them");
        }
        let [own, others] = [touch.at.site, self.site_of(other)].map(|site| self.plan.intervals.get(&site));
        if other.group != touch.own.group || own.zip(others).is_none_or(|(own, others)| own & others != 0) {
            return String::new();
        }
        let flag = match self.plan.class(touch.object) {
            class if class.is_local() => "LOCAL",
            class if class.has_texels => "IMAGE",
            _ => "GLOBAL",
        };
        format!(": the barrier between them lacks CLK_{flag}_MEM_FENCE")
    }

    /// The group of a global linear id, and its sub-group there.
    fn sub_group_of_item(&self, item: u64) -> (u64, u64) {
        let (Range { global, local, .. }, ids) = (self.range, coordinates(item, self.range.global));
        let size = |axis: usize| local[axis].min(global[axis] - ids[axis] / local[axis] * local[axis]);
        let linear = (0..3).rfold(0, |outer, axis| outer * size(axis) + ids[axis] % local[axis]);
        (self.group_of(item), linear / u64::from(self.sub_group_size))
    }

    /// Two places have one finding. It must not speak of lock step once they have raced in a way that this cannot hide.
    fn outrank_hidden(&self, key: Key, is_hidden: bool) {
        let Tally { findings, numbers, hidden, .. } = &mut *lock(&self.tally);
        if is_hidden {
            hidden.extend((!numbers.contains_key(&(key, super::contexts::current()))).then_some(key));
        } else if hidden.remove(&key)
            && let Some(number) = numbers.remove(&(key, super::contexts::current()))
        {
            findings[number] = None;
        }
    }

    pub(super) fn release(&self, _: Caller, [local, global, address]: [u64; 3]) {
        let mut order = lock(&self.order);
        for (cell, is_local) in [(local, true), (global, false)] {
            self.numbering.read(cell).into_iter().for_each(|until| order.release(self.agent(until), is_local, address));
        }
    }

    pub(super) fn acquire(&self, _: Caller, [own, barriers, address]: [u64; 3]) {
        self.numbering
            .read(own)
            .into_iter()
            .for_each(|own| lock(&self.order).acquire(self.agent(own), barriers, address));
    }
}
