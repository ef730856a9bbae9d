//! Asynchronous copies. The first work-item to reach one stands for its group, and the others must agree with it.

use std::sync::atomic::Ordering::Relaxed;

use super::indirect::IndirectAccess;
use super::names::count_of;
use super::races::GranuleAccess;
use super::{Caller, Monitor, coordinates};
use crate::check::findings::Kind;
use crate::check::plan::{SiteKind, TaintOrigin};
use crate::check::shadow::cell::{CELL_BYTES, READER, WRITER, chunk_plane_bytes};
use crate::lock;

/// The copies of one group.
#[derive(Default)]
pub struct GroupCopies {
    started: u64,
    in_flight: Vec<PendingCopy>,
}

struct PendingCopy {
    at: Caller,
    number: u64,
    event: u64,
    /// The two addresses, the count and the stride.
    arguments: [u64; 4],
    is_refused: bool,
    arrivals: u64,
    barriers: u64,
    /// The destination and the source.
    sides: [CopySide; 2],
}

#[derive(Clone, Copy)]
struct CopySide {
    object: u64,
    /// In indirect memory, the address.
    offset: u64,
    /// Null where the object has no such shadow, like `cell`.
    set_bits: u64,
    cell: u64,
    plane: u64,
    own: u64,
    writes: bool,
    count: u64,
    element_bytes: u64,
    /// The bytes from one element to the next.
    step: u64,
}

impl CopySide {
    fn bytes(self) -> u64 {
        self.count.checked_sub(1).map_or(0, |last| last.saturating_mul(self.step).saturating_add(self.element_bytes))
    }

    fn distances(self) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| index * self.step)
    }
}

impl Monitor {
    /// Gives how many elements are to be copied.
    ///
    /// # Safety
    /// The shadows of each side are those of its object, at its offset.
    pub(super) unsafe fn copy(
        &self,
        at: Caller,
        [number, event, count, stride, barriers, sides @ ..]: [u64; 19],
    ) -> u64 {
        let SiteKind::Copy { element_bytes, is_to_local } = self.site(at.site).kind else { return count };
        let arguments = [sides[2], sides[9], count, stride];
        let mut groups = lock(&self.copies);
        let copies = groups.entry(self.group_of(at.item)).or_default();
        if let Some(first) = copies.in_flight.iter_mut().find(|copy| copy.number == number) {
            first.arrivals += 1;
            if (first.arguments, first.at.site) == (arguments, at.site) {
                return if first.is_refused { 0 } else { count };
            }
        }
        if number <= copies.started {
            self.report(Kind::AsyncCopy, at, || {
                "the work-items of a group do not all make this copy with the same arguments".into()
            });
            return 0;
        }
        let mut sides = [true, false].map(|writes| {
            let [object, offset, address, set_bits, cell, plane, own] =
                std::array::from_fn(|index| sides[index + 7 * usize::from(!writes)]);
            let element_bytes = u64::from(element_bytes);
            let step = element_bytes.saturating_mul(if writes == is_to_local { 1 } else { stride });
            let (offset, set_bits, cell) =
                if (object as usize) < self.objects.len() { (offset, set_bits, cell) } else { (address, 0, 0) };
            CopySide { object, offset, set_bits, cell, plane, own, writes, count, element_bytes, step }
        });
        let is_refused = count > 0 && !sides.iter_mut().all(|side| self.place(at, side, side.writes == is_to_local));
        let copy = PendingCopy { at, number, event, arguments, is_refused, arrivals: 1, barriers, sides };
        if !is_refused {
            // SAFETY: both sides lie inside their objects.
            unsafe {
                self.carry_set_bits(at, sides, is_to_local);
                self.mark_in_flight(&copy);
            }
            self.trace_copy(at, sides[usize::from(is_to_local)]);
        }
        copies.started = number;
        copies.in_flight.push(copy);
        if is_refused { 0 } else { count }
    }

    fn trace_copy(&self, at: Caller, side: CopySide) {
        if self.plan.is_traced() && (side.object as usize) < self.objects.len() {
            let (pieces, bytes) =
                if side.step == side.element_bytes { (1, side.bytes()) } else { (side.count, side.element_bytes) };
            for start in side.distances().take(pieces as usize).map(|distance| (side.offset + distance) as usize) {
                self.trace_in_object(at.site, side.object as usize, start..start + bytes as usize, side.writes);
            }
        }
    }

    /// Whether a copy from this site that is in flight is among the first `count` of its group.
    pub(super) fn has_made_copy(&self, at: Caller, site: usize, count: u64) -> bool {
        let is_it = |copy: &PendingCopy| copy.at.site == site && copy.number <= count;
        lock(&self.copies).get(&self.group_of(at.item)).is_some_and(|copies| copies.in_flight.iter().any(is_it))
    }

    /// Says whether a side may be accessed, and gives one in indirect memory its cells.
    fn place(&self, at: Caller, side: &mut CopySide, is_local: bool) -> bool {
        if !side.offset.is_multiple_of(side.element_bytes) {
            self.misaligned(at, [side.object, side.offset]);
        }
        if let Some(bound) = self.objects.get(side.object as usize) {
            return self.lies_inside(at, *side, bound.size);
        }
        if is_local {
            self.outside(at, [side.object, 0, 1]);
            return false;
        }
        let touched = side.offset as usize..side.offset.saturating_add(side.bytes()) as usize;
        let is_admitted = self
            .admit(at, &IndirectAccess { anchor: touched.start, touched, reads: !side.writes, writes: side.writes });
        if is_admitted {
            side.cell = self.indirect_cells(at, side.offset, side.bytes()).unwrap_or(0);
            side.plane = chunk_plane_bytes(self.plan.indirect.granule());
        }
        is_admitted
    }

    fn lies_inside(&self, at: Caller, side: CopySide, size: u64) -> bool {
        let fits = side.offset.checked_add(side.bytes()).is_some_and(|end| end <= size);
        if !fits {
            self.report(Kind::OutOfBounds, at, || {
                let (bytes, way) = (count_of(side.bytes(), "byte"), if side.writes { "to" } else { "from" });
                format!(
                    "asynchronous copy of {bytes} {way} offset {} does not fit in {}",
                    side.offset as i64,
                    self.name_object(side.object)
                )
            });
        }
        fits
    }

    /// # Safety
    /// Both sides lie inside their objects.
    unsafe fn carry_set_bits(&self, at: Caller, [to, from]: [CopySide; 2], is_to_local: bool) {
        let [target, source] = [to, from].map(|side| self.plan.class(side.object));
        let [to_set, from_set] = [target, source].map(|class| if class.marks_holes() { 0 } else { u8::MAX });
        let mut first_carried = None;
        for (there, here) in to.distances().zip(from.distances()) {
            let unset = |at: u64| match from.set_bits {
                0 => 0,
                // SAFETY: as the caller promises.
                bits => from_set ^ unsafe { *((bits + here + at) as *const u8) },
            };
            // An element that is partly set may be a vector with lanes that nothing needs.
            if !source.carries() && (0..from.element_bytes).all(|at| unset(at) == u8::MAX) {
                self.report(Kind::Uninitialised, at, || {
                    format!("an unset value from {} is copied to global memory", self.name_object(from.object))
                });
            }
            for at in (0..to.element_bytes).filter(|_| to.set_bits != 0) {
                let unset = if source.carries() { unset(at) } else { 0 };
                first_carried = first_carried.or((unset != 0).then_some(to.offset + there));
                // SAFETY: as the caller promises.
                unsafe { *((to.set_bits + there + at) as *mut u8) = unset ^ to_set };
            }
        }
        if let (Some(offset), false) = (first_carried, is_to_local) {
            let (span, object) = (self.site(at.site).span, Some(from.object as usize));
            self.note_carried(at, TaintOrigin::Memory { span, leader: source.leader, object }, to.object, offset);
        }
    }

    /// Each granule of a side, if it has cells.
    fn touches(&self, copy: &PendingCopy, side: CopySide) -> impl Iterator<Item = GranuleAccess> {
        let granule = self.plan.class(side.object).granule().into();
        let has_cells = side.cell != 0 && !copy.is_refused && side.offset.is_multiple_of(granule);
        let (at, barriers, CopySide { object, plane, writes, .. }) = (copy.at, copy.barriers, side);
        let copies = copy.number;
        self.numbering.read(side.own).filter(|_| has_cells).into_iter().flat_map(move |own| {
            let distances =
                side.distances().flat_map(move |start| (start..start + side.element_bytes).step_by(granule as usize));
            distances.map(move |distance| {
                let (offset, cell) = (side.offset + distance, side.cell + distance / granule * CELL_BYTES);
                GranuleAccess { at, object, offset, cell, plane, own, barriers, copies, met: 0, writes, is_same: false }
            })
        })
    }

    /// # Safety
    /// Both sides lie inside their objects.
    unsafe fn mark_in_flight(&self, copy: &PendingCopy) {
        for side in copy.sides {
            // SAFETY: as the caller promises.
            unsafe {
                _ = self.touches(copy, side).any(|touch| self.races(touch));
                for touch in self.touches(copy, side) {
                    touch
                        .cell(if side.writes { WRITER } else { READER })
                        .store(self.numbering.in_flight(touch.own), Relaxed);
                }
            }
        }
    }

    /// Turns the marks of the event's copies into accesses of the epoch that they started in, which is over.
    pub(super) fn wait(&self, at: Caller, [event]: [u64; 1]) {
        let (mut groups, group) = (lock(&self.copies), self.group_of(at.item));
        let Some(copies) = groups.get_mut(&group) else { return };
        let landed: Vec<_> = copies.in_flight.extract_if(.., |copy| copy.event == event).collect();
        drop(groups);
        let ids = coordinates(group, self.group_counts());
        let size: u64 = (0..3)
            .map(|axis| self.range.local[axis].min(self.range.global[axis] - ids[axis] * self.range.local[axis]))
            .product();
        for copy in landed {
            if copy.arrivals < size {
                self.report(Kind::AsyncCopy, copy.at, || {
                    format!("only {} of the {size} work-items in the group make this copy", copy.arrivals)
                });
            }
            for side in copy.sides {
                for touch in self.touches(&copy, side) {
                    // SAFETY: the copy was found to lie inside its objects, and its group is still running.
                    let cell = unsafe { touch.cell(if side.writes { WRITER } else { READER }) };
                    _ = cell.compare_exchange(self.numbering.in_flight(touch.own), side.own, Relaxed, Relaxed);
                }
            }
        }
    }

    pub(super) fn find_forgotten_copies(&self) {
        let groups = std::mem::take(&mut *lock(&self.copies));
        let mut forgotten: Vec<_> =
            groups.into_values().flat_map(|copies| copies.in_flight).map(|copy| copy.at).collect();
        forgotten.sort_by_key(|at| at.item);
        for at in forgotten {
            if !self.has_diverged(at) {
                self.report(Kind::AsyncCopy, at, || "the kernel ends without waiting for this copy".into());
            }
        }
    }
}
