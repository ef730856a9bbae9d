//! Memory that a wild pointer reaches outside the kernel's objects: SVM that no argument points to, variables of the
//! program that the kernel does not name, and the host's own memory.
//!
//! The host's has no bounds that the driver could know. All of it is checked for races, in cells that go by address.

use std::ops::Range;
use std::sync::{Arc, PoisonError};

use super::blind_spots::BlindSpot;
use super::names::count_of;
use super::{Caller, Monitor};
use crate::check::analysis::points_to::Root;
use crate::check::findings::Kind;
use crate::check::plan::{NO_OBJECT, REFUSED, SiteKind, WITHOUT_CELLS};
use crate::check::shadow::allocation::Shadow;
use crate::check::shadow::cell::{CELL_BYTES, CHUNK_BYTES, CHUNK_OVERLAP, chunk_plane_bytes};
use crate::check::shadow::pages::ZeroPages;
use crate::ir::limits::GLOBALS_GAP;

/// Nothing is ever mapped below this address.
const NULL_PAGES: usize = 1 << 16;
/// So many bytes after each allocation of the driver, and after each variable, belong to nothing else.
const SLACK: usize = GLOBALS_GAP as usize;

/// An access, and the address that its pointer had before it was indexed.
pub struct IndirectAccess {
    pub touched: Range<usize>,
    pub anchor: usize,
    pub reads: bool,
    pub writes: bool,
}

impl Monitor {
    /// `object` is one in which the access starts and does not end.
    pub(super) fn indirect(&self, at: Caller, [object, offset, address, anchor]: [u64; 4]) -> u64 {
        let SiteKind::Access { bytes, reads, writes, .. } = self.site(at.site).kind else { return REFUSED };
        if object != u64::from(NO_OBJECT) {
            self.outside(at, [object, offset, 0]);
            return REFUSED;
        }
        let touched = address as usize..address.saturating_add(bytes.into()) as usize;
        match self.admit(at, &IndirectAccess { touched, anchor: anchor as usize, reads, writes }) {
            true => self.indirect_cells(at, address, bytes.into()).unwrap_or(WITHOUT_CELLS),
            false => REFUSED,
        }
    }

    /// The allocation or the variable that an address lies in, or just behind.
    fn allocation_at(&self, address: usize) -> Option<Arc<Shadow>> {
        let is_near = |shadow: &Arc<Shadow>| address < shadow.addresses.end + SLACK;
        self.setup
            .variables
            .before(address)
            .cloned()
            .filter(is_near)
            .or_else(|| Shadow::before(address).filter(is_near))
    }

    /// The wild target among the arguments that an address lies in: its object, and its start.
    fn argument_at(&self, address: usize) -> Option<(u64, usize, &Arc<Shadow>)> {
        let arguments = (0..).zip(&self.plan.objects).map_while(|(index, object)| match object.root {
            Root::Argument(arg) => Some((index, self.targets[arg].as_ref().filter(|_| object.is_wild_target))),
            _ => None,
        });
        let mut targets = arguments.filter_map(|(index, target)| Some((index, target?)));
        let (object, target) = targets.find(|(_, target)| target.addresses.contains(&address))?;
        Some((object, target.addresses.start, &target.shadow))
    }

    /// Reports what is wrong with an access, and says whether it may go ahead.
    pub(super) fn admit(
        &self,
        at: Caller,
        &IndirectAccess { ref touched, anchor, reads, writes }: &IndirectAccess,
    ) -> bool {
        let refuse = |object: u64, offset: usize, is_wild: bool| {
            self.outside(at, [object, offset as u64, is_wild.into()]);
            false
        };
        if touched.start < NULL_PAGES {
            return refuse(NO_OBJECT.into(), 0, false);
        }
        let near = self.allocation_at(touched.start);
        let holder = near.as_ref().filter(|shadow| touched.end <= shadow.addresses.end);
        // A pointer may have been stored while it was outside its object. So one that leads into another allocation
        // is believed, and one that only leaves a sub-buffer for its parent is not.
        if let Some((object, start, shadow)) = self.argument_at(anchor)
            && holder.is_none_or(|holder| Arc::ptr_eq(holder, shadow))
        {
            return refuse(object, touched.start.wrapping_sub(start), false);
        }
        if let Some(shadow) = holder {
            let meets = |held: &Range<usize>| held.start < touched.end && touched.start < held.end;
            let objection = shadow.permissions().objection(reads, writes, meets);
            if let Some(reason) = objection {
                self.report(Kind::Access, at, || format!("{}, {reason}", self.name_indirect(at.site, touched.start)));
            }
            if writes {
                shadow.set(touched.clone());
            }
            self.trace_indirect(at, touched, Some(shadow));
            return true;
        }
        if [touched.start, anchor].into_iter().any(self.setup.is_in_scratch) {
            return refuse(NO_OBJECT.into(), 0, true);
        }
        let Some(meant) = self.allocation_at(anchor).or(near) else {
            self.trace_indirect(at, touched, None);
            return true;
        };
        self.report(Kind::OutOfBounds, at, || {
            let side =
                if touched.start < meant.addresses.start { "is before the start of" } else { "is past the end of" };
            self.name_in_allocation(at.site, touched.start, side, &meant)
        });
        false
    }

    /// The address of the first cell of so many bytes, if they have cells.
    pub(super) fn indirect_cells(&self, at: Caller, address: u64, bytes: u64) -> Option<u64> {
        let class = Some(self.plan.indirect).filter(|class| class.has_cells)?;
        let (chunk, offset) = (address / CHUNK_BYTES, address % CHUNK_BYTES);
        if bytes > CHUNK_BYTES + CHUNK_OVERLAP - offset {
            self.blind_spot(at, BlindSpot::LongCopy);
            return None;
        }
        let start_of = |cells: &Option<Arc<ZeroPages>>| cells.as_ref().map(|cells| cells.addresses().start as u64);
        let known = self.chunks.read().unwrap_or_else(PoisonError::into_inner).get(&chunk).map(start_of);
        let start = known.unwrap_or_else(|| {
            let mut chunks = self.chunks.write().unwrap_or_else(PoisonError::into_inner);
            start_of(
                chunks
                    .entry(chunk)
                    .or_insert_with(|| ZeroPages::new(3 * chunk_plane_bytes(class.granule()) as usize).ok()),
            )
        });
        if start.is_none() {
            self.blind_spot(at, BlindSpot::NoShadow);
        }
        Some(start? + offset / u64::from(class.granule()) * CELL_BYTES)
    }

    fn name_in_allocation(&self, site: usize, address: usize, relation: &str, shadow: &Shadow) -> String {
        let (offset, size) = (address.wrapping_sub(shadow.addresses.start) as i64, shadow.addresses.len() as u64);
        format!(
            "{} at offset {offset} {relation} an allocation ({})",
            self.name_operation(site),
            count_of(size, "byte")
        )
    }

    /// An operation and where in indirect memory it happens.
    pub(super) fn name_indirect(&self, site: usize, address: usize) -> String {
        match self.allocation_at(address) {
            Some(shadow) => self.name_in_allocation(site, address, "of", &shadow),
            None => format!("{} at {address:#x} in the host's memory", self.name_operation(site)),
        }
    }
}
