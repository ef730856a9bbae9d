//! Boxes of bytes that are known to lie inside their memory. All sums of a caller's sizes are checked here.

use std::ops::Range;
use std::sync::Arc;

use super::{Allocation, HostMemory, Memory, Users};
use crate::check::{ByteSet, Forewarning, Holder, Mode, Shadow, Sharing, Touch};
use crate::runtime::{Result, ensure, error};

/// The bytes from one row to the next, and from one slice to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitches {
    pub row: usize,
    pub slice: usize,
}

impl Pitches {
    /// Takes a caller's pitches, of which 0 means packed. `side` is how the names of the arguments begin.
    pub fn new(row: usize, slice: usize, extent: [usize; 3], side: &str) -> Result<Pitches> {
        let row = if row == 0 { extent[0] } else { row };
        ensure!(row >= extent[0], CL_INVALID_VALUE, "{side}row_pitch is {row}, but a row has {} bytes", extent[0]);
        let least = row.saturating_mul(extent[1]);
        let slice = if slice == 0 { least } else { slice };
        ensure!(slice >= least, CL_INVALID_VALUE, "{side}slice_pitch is {slice}, but a slice has {least} bytes");
        Ok(Pitches { row, slice })
    }

    pub fn packed(extent: [usize; 3]) -> Pitches {
        Pitches { row: extent[0], slice: extent[0].saturating_mul(extent[1]) }
    }

    fn offset(self, [x, y, z]: [usize; 3]) -> Option<usize> {
        y.checked_mul(self.row)?.checked_add(z.checked_mul(self.slice)?)?.checked_add(x)
    }

    /// From the first byte of a box to the byte after its last.
    fn bounds(self, origin: [usize; 3], [bytes, rows, slices]: [usize; 3]) -> Option<Range<usize>> {
        let start = self.offset(origin)?;
        Some(start..start.checked_add(self.offset([bytes, rows.checked_sub(1)?, slices.checked_sub(1)?])?)?)
    }
}

/// Its rows follow each other in memory and do not overlap.
#[derive(Clone)]
pub struct Region {
    bounds: Range<usize>,
    /// Bytes, rows and slices.
    extent: [usize; 3],
    pitches: Pitches,
    /// Kept alive for as long as a command needs the region.
    owner: Option<Arc<Memory>>,
    /// The same for SVM and USM.
    svm: Option<Arc<Allocation>>,
}

impl Region {
    pub(super) fn of_object(
        object: &Arc<Memory>,
        origin: [usize; 3],
        extent: [usize; 3],
        pitches: Pitches,
    ) -> Result<Region> {
        let size = object.size();
        let bounds = pitches.bounds(origin, extent).filter(|bounds| bounds.end <= size).ok_or_else(|| {
            match (origin, extent) {
                ([offset, 0, 0], [bytes, 1, 1]) => {
                    error!(CL_INVALID_VALUE, "{bytes} bytes at offset {offset} do not fit in a buffer of {size} bytes")
                }
                _ => error!(
                    CL_INVALID_VALUE,
                    "the region {extent:?} at {origin:?} does not fit in a buffer of {size} bytes"
                ),
            }
        })?;
        let bounds = object.address() + bounds.start..object.address() + bounds.end;
        Ok(Region { bounds, extent, pitches, owner: Some(object.clone()), svm: None })
    }

    pub fn of_host(memory: HostMemory, size: usize) -> Result<Region> {
        Region::of_host_rectangle(memory, [0; 3], [size, 1, 1], Pitches::packed([size, 1, 1]))
    }

    pub fn of_host_rectangle(
        memory: HostMemory,
        origin: [usize; 3],
        extent: [usize; 3],
        pitches: Pitches,
    ) -> Result<Region> {
        let base = memory.address();
        let bounds = pitches.bounds(origin, extent).filter(|bounds| base.checked_add(bounds.end).is_some());
        let bounds = bounds.ok_or_else(|| error!(CL_INVALID_VALUE, "the host's region runs past the last address"))?;
        Ok(Region { bounds: base + bounds.start..base + bounds.end, extent, pitches, owner: None, svm: None })
    }

    pub fn address(&self) -> usize {
        self.bounds.start
    }

    pub(super) fn bounds(&self) -> Range<usize> {
        self.bounds.clone()
    }

    /// The same box at another address, whose memory the caller keeps alive.
    pub(super) fn moved_to(&self, address: usize) -> Region {
        Region {
            bounds: address..address + self.bounds.len(),
            extent: self.extent,
            pitches: self.pitches,
            owner: None,
            svm: None,
        }
    }

    pub(super) fn in_allocation(self, svm: Option<Arc<Allocation>>) -> Region {
        Region { svm, ..self }
    }

    /// For the target of a command.
    pub fn writable(self) -> Result<Region> {
        self.owner.as_ref().map_or(Ok(()), |owner| owner.flags.allow_change()).map(|()| self)
    }

    /// The list that a command which uses it must join.
    pub fn users(&self) -> Option<Arc<Users>> {
        self.svm.as_ref()?.users.clone()
    }

    /// `None` for memory that the host writes unseen.
    fn shadow(&self) -> Option<&Arc<Shadow>> {
        match &self.svm {
            Some(allocation) => allocation.shadow.as_ref().filter(|_| allocation.sharing == Some(Sharing::DeviceUsm)),
            None => self.owner.as_ref()?.shadow(),
        }
    }

    pub(super) fn byte_set(&self) -> ByteSet {
        if self.is_packed() { self.bounds().into() } else { ByteSet::of(self.rows(), usize::MAX) }
    }

    pub(super) fn touch(&self, mode: Mode) -> Touch {
        let holder =
            self.owner.as_ref().map(|owner| owner.holder()).or_else(|| self.svm.as_deref().map(Allocation::holder));
        Touch::new(self.byte_set(), mode, holder.unwrap_or(Holder::Host))
    }

    /// The same rows at another address, with no gaps between them.
    pub(super) fn packed_at(&self, address: usize) -> Region {
        let pitches = Pitches::packed(self.extent);
        Region { bounds: address..address + self.bytes(), pitches, ..self.moved_to(address) }
    }

    /// Tells the checks that it has been written, from another region or with bytes that are all set.
    pub(super) fn note_written(&self, source: Option<&Region>) {
        let Some(shadow) = self.shadow() else { return };
        match source.and_then(|source| Some((source, source.shadow()?))) {
            Some((source, theirs)) => {
                self.rows().zip(source.rows()).for_each(|(to, from)| shadow.copy(to, theirs, from.start))
            }
            None if self.is_packed() => shadow.set(self.bounds()),
            None => self.rows().for_each(|row| shadow.set(row)),
        }
    }

    /// Tells the checks of a copy that is still to run, if it may bring unset bytes.
    pub(super) fn forewarn_of(&self, source: &Region) -> Option<Forewarning> {
        self.shadow()?.forewarn_of(source.shadow()?)
    }

    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    pub fn pitches(&self) -> Pitches {
        self.pitches
    }

    pub fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    /// Whether there are no gaps between its rows.
    pub(super) fn is_packed(&self) -> bool {
        self.bounds.len() == self.bytes()
    }

    /// The address of a row, counted through all slices.
    pub(super) fn row(&self, index: usize) -> usize {
        self.bounds.start + index % self.extent[1] * self.pitches.row + index / self.extent[1] * self.pitches.slice
    }

    /// Whether a byte lies in both. Regions may interleave without that.
    pub fn overlaps(&self, other: &Region) -> bool {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
        if !meet(&self.bounds, &other.bounds) {
            return false;
        }
        let (mut own, mut its) = (self.rows().peekable(), other.rows().peekable());
        while let (Some(a), Some(b)) = (own.peek(), its.peek()) {
            if meet(a, b) {
                return true;
            }
            if a.start < b.start {
                own.next()
            } else {
                its.next()
            };
        }
        false
    }

    fn rows(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.extent[1] * self.extent[2]).map(|index| self.row(index)).map(|start| start..start + self.extent[0])
    }
}
