//! The record of an access in the shadow of the race check.
//!
//! Each granule of memory has three cells: its last write, and two reads of which at least one is another
//! work-item's than any writer's, if there was such a read. A write that has lost its cell to another without a race,
//! because both are atomic or store one value, takes that of a read. From its highest bits down, a cell holds
//!
//! ```text
//! stamp + (group * epochs + epoch) * items + item | tick | is atomic | site
//! ```
//!
//! An epoch lasts from one barrier to the next, and a tick from one release or sub-group barrier to the next. So
//! "of this launch", "of my group before its last barrier" and "mine" are each one comparison, and since every
//! launch has a later stamp, global cells are never cleared. Epochs and ticks share the bits that the launch's
//! work-items leave, so a launch that runs out of either has run for very long.

use std::sync::Mutex;

use crate::ir::Range;
use crate::lock;

pub const CELL_BYTES: u64 = 8;
/// The planes of cells. Each has one for every granule, so that neighbouring work-items load neighbouring cells.
pub const WRITER: u64 = 0;
pub const READER: u64 = 1;
pub const OTHER_READER: u64 = 2;
/// Only images have this one. It holds a digest of the colour that was last written.
pub const DIGEST: u64 = 3;

/// Only sites that write cells are numbered here. Later ones are recorded as 0, which is unknown.
pub const SITES: u64 = 1 << 13;
pub const ATOMIC: u64 = SITES;
pub const TICK: u64 = 2 * ATOMIC;

/// The cells of one launch take up at most so many ticks, which is half of all.
const MOST_TICKS: u64 = (1 << 63) / TICK;
/// Bits that a launch leaves unused if it can, so that many launches share an era.
const THRIFT: u32 = 9;
/// The least and the most bits that are worth having for no counter, for epochs or ticks, and for both.
const COUNTER_BITS: [(u32, u32); 3] = [(0, 0), (16, 28), (28, 56)];

/// Indirect memory gets its cells in chunks of this size, which overlap by the longest access.
pub const CHUNK_BYTES: u64 = 256 << 20;
pub const CHUNK_OVERLAP: u64 = 16 << 20;

pub fn chunk_plane_bytes(granule: u32) -> u64 {
    plane_bytes(CHUNK_BYTES + CHUNK_OVERLAP, granule)
}

/// The bytes from one plane to the next. The extra lines keep the planes out of each other's cache sets.
pub fn plane_bytes(object_bytes: u64, granule: u32) -> u64 {
    (object_bytes.div_ceil(granule.into()) * CELL_BYTES).next_multiple_of(128) + 384
}

/// How the work-items of a kernel can order their accesses.
#[derive(Clone, Copy, Default)]
pub struct Synchronisation {
    /// It has barriers, local memory or anything else for which it matters who shares a group.
    pub has_groups: bool,
    /// Epochs begin at barriers, and ticks at those of sub-groups and at releases.
    pub has_epochs: bool,
    pub has_ticks: bool,
    pub has_sub_group_barriers: bool,
    /// It can pass data on through atomics.
    pub has_releases: bool,
    /// Some of its atomics have a scope beyond the group.
    pub spans_groups: bool,
}

/// The cells of one launch.
#[derive(Clone, Copy)]
pub struct CellNumbering {
    /// Stamps start again in each era, with new shadows.
    pub era: u64,
    pub first: u64,
    pub span: u64,
    /// Of a group. The last stands for copies in flight, and the one before it for all later ones.
    pub epochs: u64,
    /// The last tick stands for all later ones too.
    pub tick_bits: u32,
    /// In a group. Where work-items have no means to work together, each counts as a group of one.
    pub items: u64,
}

/// What a cell says.
#[derive(Clone, Copy)]
pub struct AccessRecord {
    pub group: u64,
    pub epoch: u64,
    pub item: u64,
    pub tick: u64,
    pub is_atomic: bool,
    /// An index into the plan's `recorded`.
    pub site: usize,
}

impl CellNumbering {
    /// `None` if the launch has too many work-items.
    pub fn new(range: &Range, synchronisation: Synchronisation) -> Option<CellNumbering> {
        static NEXT: Mutex<(u64, u64)> = Mutex::new((0, 1));
        let local = if synchronisation.has_groups { range.local } else { [1; 3] };
        let places = (0..3)
            .try_fold(1u64, |all, axis| all.checked_mul(range.global[axis].checked_next_multiple_of(local[axis])?))?;
        let least_epoch_bits = if synchronisation.has_groups { 2 } else { 0 };
        let spare = (MOST_TICKS / places).checked_ilog2()?.checked_sub(least_epoch_bits)?;
        let (least, most) =
            COUNTER_BITS[usize::from(synchronisation.has_epochs) + usize::from(synchronisation.has_ticks)];
        let bits = spare.saturating_sub(THRIFT).clamp(least, most).min(spare);
        let tick_bits = if synchronisation.has_ticks { bits >> u32::from(synchronisation.has_epochs) } else { 0 };
        let epochs = 1 << (least_epoch_bits + bits - tick_bits);

        let (step, span) = (TICK << tick_bits, (places * epochs * TICK) << tick_bits);
        let (era, next) = &mut *lock(&NEXT);
        let fitting = next.checked_next_multiple_of(step).filter(|first| first.checked_add(span).is_some());
        let first = fitting.unwrap_or(step);
        (*era, *next) = (*era + u64::from(fitting.is_none()), first.checked_add(span)?);
        Some(CellNumbering { era: *era, first, span, epochs, tick_bits, items: local.iter().product() })
    }

    /// The distance between the cells of neighbouring work-items.
    pub fn item_step(&self) -> u64 {
        TICK << self.tick_bits
    }

    pub fn last_tick(&self) -> u64 {
        (1 << self.tick_bits) - 1
    }

    /// `None` for a cell of another launch.
    pub fn read(&self, cell: u64) -> Option<AccessRecord> {
        let number = cell.checked_sub(self.first).filter(|&distance| distance < self.span)? / self.item_step();
        Some(AccessRecord {
            group: number / self.items / self.epochs,
            epoch: number / self.items % self.epochs,
            item: number % self.items,
            tick: cell % self.item_step() / TICK,
            is_atomic: cell & ATOMIC != 0,
            site: (cell % SITES) as usize,
        })
    }

    /// The cell of an asynchronous copy while it is in flight, which no barrier orders.
    pub fn in_flight(&self, copy: AccessRecord) -> u64 {
        self.first + ((copy.group + 1) * self.epochs - 1) * self.items * self.item_step() + copy.site as u64
    }

    pub fn is_in_flight(&self, record: AccessRecord) -> bool {
        self.epochs > 1 && record.epoch == self.epochs - 1
    }

    pub fn has_run_out(&self, record: AccessRecord) -> bool {
        self.epochs > 1 && record.epoch == self.epochs - 2
    }
}
