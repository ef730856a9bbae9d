//! The record of an access in the shadow of the race check.
//!
//! Each granule of memory has three cells: its last write, and two reads of which at least one is another
//! work-item's than any writer's, if there was such a read. From its highest bits down, a cell holds
//!
//! ```text
//! stamp + (group * epochs + epoch) * items + item | tick | is atomic | site
//! ```
//!
//! An epoch lasts from one barrier to the next, and a tick from one release or sub-group barrier to the next. So
//! "of this launch", "of my group before its last barrier" and "mine" are each one comparison, and since every
//! launch has a later stamp, global cells are never cleared.

use std::sync::Mutex;

use super::lock;
use crate::jit::Range;

pub const CELL_BYTES: u64 = 8;
/// The planes of cells. Each has one for every granule, so that neighbouring work-items load neighbouring cells.
pub const WRITER: u64 = 0;
pub const READER: u64 = 1;
pub const OTHER_READER: u64 = 2;

/// Later sites are recorded as 0, which is unknown.
pub const SITES: u64 = 1 << 13;
pub const ATOMIC: u64 = SITES;
pub const TICK: u64 = 2 * ATOMIC;
/// Ticks stop here, and then order all that they could.
pub const LAST_TICK: u64 = 15;
pub const ITEM: u64 = (LAST_TICK + 1) * TICK;

/// The most epochs of a group. The last stands for copies in flight, and the one before it for all later ones.
const MOST_EPOCHS: u64 = 1 << 16;
const STAMPS: u64 = u64::MAX / ITEM - 1;

/// The most granules of an allocation that gets cells. More could take all the memory of the machine.
const MOST_GRANULES: usize = 1 << 27;

/// The smallest granule that an allocation can have cells for.
pub fn finest_granule(bytes: usize) -> usize {
    bytes.div_ceil(MOST_GRANULES).next_power_of_two()
}

/// The bytes from one plane to the next. The extra lines keep the planes out of each other's cache sets.
pub fn plane_bytes(object_bytes: u64, granule: u32) -> u64 {
    (object_bytes.div_ceil(granule.into()) * CELL_BYTES).next_multiple_of(128) + 384
}

/// The cells of one launch.
#[derive(Clone, Copy)]
pub struct Numbering {
    /// Stamps start again in each era, with new shadows.
    pub era: u64,
    pub first: u64,
    pub span: u64,
    pub epochs: u64,
    /// In a group. Where work-items have no means to work together, each counts as a group of one.
    pub items: u64,
}

/// What a cell says.
#[derive(Clone, Copy)]
pub struct Record {
    pub group: u64,
    pub epoch: u64,
    pub item: u64,
    pub tick: u64,
    pub is_atomic: bool,
    pub site: usize,
}

impl Numbering {
    /// `None` if the launch has too many work-items.
    pub fn new(range: &Range, has_groups: bool) -> Option<Numbering> {
        static NEXT: Mutex<(u64, u64)> = Mutex::new((0, 1));
        let local = if has_groups { range.local } else { [1; 3] };
        let places = (0..3)
            .try_fold(1u64, |all, axis| all.checked_mul(range.global[axis].checked_next_multiple_of(local[axis])?))?;
        let epochs = if has_groups { (STAMPS / places).clamp(3, MOST_EPOCHS) } else { 1 };
        let count = places.checked_mul(epochs).filter(|&count| count <= STAMPS)?;
        let (era, stamp) = &mut *lock(&NEXT);
        if *stamp + count > STAMPS + 1 {
            (*era, *stamp) = (*era + 1, 1);
        }
        *stamp += count;
        Some(Numbering {
            era: *era,
            first: (*stamp - count) * ITEM,
            span: count * ITEM,
            epochs,
            items: local.iter().product(),
        })
    }

    /// `None` for a cell of another launch.
    pub fn read(&self, cell: u64) -> Option<Record> {
        let number = cell.checked_sub(self.first).filter(|&distance| distance < self.span)? / ITEM;
        Some(Record {
            group: number / self.items / self.epochs,
            epoch: number / self.items % self.epochs,
            item: number % self.items,
            tick: cell % ITEM / TICK,
            is_atomic: cell & ATOMIC != 0,
            site: (cell % SITES) as usize,
        })
    }

    /// The cell of an asynchronous copy while it is in flight, which no barrier orders.
    pub fn in_flight(&self, copy: Record) -> u64 {
        self.first + ((copy.group + 1) * self.epochs - 1) * self.items * ITEM + copy.site as u64
    }

    pub fn is_in_flight(&self, record: Record) -> bool {
        self.epochs > 1 && record.epoch == self.epochs - 1
    }

    pub fn has_run_out(&self, record: Record) -> bool {
        self.epochs > 1 && record.epoch == self.epochs - 2
    }
}
