//! Accesses to memory that the kernel may not touch, or not in that way.

use std::ops::Range;

use super::names::count_of;
use super::{Caller, Monitor};
use crate::check::analysis::points_to::Root;
use crate::check::findings::Kind;
use crate::check::plan::{DEAD, SiteKind};
use crate::lock;

impl Monitor {
    fn name_null(&self, site: usize, object: u64) -> String {
        let argument = match self.plan.objects.get(object as usize).map(|object| object.root) {
            Some(Root::Argument(arg)) => format!(": the buffer{} is NULL", self.name_argument(arg as u64)),
            _ => String::new(),
        };
        format!("{} through a null pointer{argument}", self.name_operation(site))
    }

    pub(super) fn outside(&self, at: Caller, [object, offset, is_wild]: [u64; 3]) {
        if let Some(dead) = object.checked_sub(DEAD.into()).filter(|&dead| dead < self.objects.len() as u64) {
            return self.report(Kind::Access, at, || {
                format!("{}, whose block or function has ended", self.name_access(at.site, dead, offset))
            });
        }
        self.report(Kind::OutOfBounds, at, || match self.objects.get(object as usize).map(|bound| bound.size) {
            None if is_wild != 0 => {
                format!("{} through a pointer that leads to no object", self.name_operation(at.site))
            }
            None | Some(0) => self.name_null(at.site, object),
            Some(_) => {
                let side = if (offset as i64) < 0 { "before the start" } else { "past the end" };
                format!(
                    "{} at offset {} is {side} of {}",
                    self.name_operation(at.site),
                    offset as i64,
                    self.name_object(object)
                )
            }
        });
    }

    /// An access that also leaves its object is reported as that.
    pub(super) fn beyond_row(&self, at: Caller, [index, object, offset]: [u64; 3]) {
        let SiteKind::Subscript { length, is_vector } = self.site(at.site).kind else { return };
        let bound = self.objects.get(object as usize);
        if bound.is_some_and(|bound| offset >= bound.size) {
            return;
        }
        self.report(Kind::OutOfBounds, at, || {
            let (whole, part) = if is_vector { ("vector", "component") } else { ("row", "element") };
            let within = bound.map_or(String::new(), |_| format!(" in {}", self.name_object(object)));
            format!("the index {} is outside a {whole} of {}{within}", index as i64, count_of(length.into(), part))
        });
    }

    pub(super) fn beyond_member(&self, at: Caller, [object, offset, within, length]: [u64; 4]) {
        self.report(Kind::OutOfBounds, at, || {
            let (access, within, length) =
                (self.name_access(at.site, object, offset), within as i64, count_of(length, "byte"));
            format!("{access} leaves its array in the struct: it is at offset {within} of {length}")
        });
    }

    pub(super) fn misaligned(&self, at: Caller, [object, offset]: [u64; 2]) {
        let (SiteKind::Access { align, .. } | SiteKind::Copy { element_bytes: align, .. }) = self.site(at.site).kind
        else {
            return;
        };
        lock(&self.tally).misaligned.insert(object);
        self.report(Kind::Misaligned, at, || {
            format!("{} needs a multiple of {align}", self.name_access(at.site, object, offset))
        });
    }

    pub(super) fn check_permissions(&self, at: Caller, [arg, offset]: [u64; 2]) {
        let Some(target) = &self.targets[arg as usize] else { return };
        let start = target.addresses.start.wrapping_add(offset as usize);
        let (noun, reads, writes, bytes) = match self.site(at.site).kind {
            SiteKind::Access { reads, writes, bytes, .. } => ("buffer", reads, writes, bytes as usize),
            SiteKind::Copy { is_to_local, .. } => ("buffer", is_to_local, !is_to_local, 0),
            SiteKind::Image { writes, .. } => ("image", !writes, writes, 0),
            _ => return,
        };
        // Where the bytes are not known, only a mapping of the whole is sure to hold them.
        let meets = |held: &Range<usize>| match bytes {
            0 => held.start <= target.addresses.start && target.addresses.end <= held.end,
            _ => held.start < start + bytes && start < held.end,
        };
        let Some(reason) = target.permissions.objection(reads, writes, meets) else { return };
        self.report(Kind::Access, at, || {
            let (operation, size) = (self.name_operation(at.site), count_of(target.addresses.len() as u64, "byte"));
            format!("{operation} in the {noun}{} ({size}), {reason}", self.name_argument(arg))
        });
    }

    /// # Safety
    /// They are the address and the size of a shadow in this group's local memory.
    pub(super) unsafe fn clear(&self, _: Caller, [address, bytes]: [u64; 2]) {
        // SAFETY: as the caller promises.
        unsafe { (address as *mut u8).write_bytes(0, bytes as usize) };
    }
}
