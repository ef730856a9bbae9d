//! Copies and fills, cut into tasks so that large ones use all the memory bandwidth.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::{Context, Region, Users};
use crate::check::{Forewarning, Mode, Touch};
use crate::runtime::{Intent, Pace, Result, Staging, Work, ensure, sanitizer};

/// The bytes of one task.
const TASK_BYTES: usize = 64 << 10;
/// So many bytes are moved before another thread could wake. A row costs as much as some more bytes.
const BRIEF_BYTES: usize = 256 << 10;
const ROW_COST_BYTES: usize = 64;
/// About what one thread moves.
const BYTES_PER_NANOSECOND: usize = 10;
/// A fill doubles its pattern up to this size, which stays in the first-level cache, and then repeats that.
const STAMP_BYTES: usize = 8 << 10;

/// A region as rows of one length, which for a packed region is a single long row.
#[derive(Clone, Copy)]
struct RowLayout {
    length: usize,
    count: usize,
}

impl RowLayout {
    fn of(regions: &[&Region]) -> RowLayout {
        let [length, rows, slices] = regions[0].extent();
        if regions.iter().all(|region| region.is_packed()) {
            RowLayout { length: regions[0].bytes(), count: 1 }
        } else {
            RowLayout { length, count: rows * slices }
        }
    }

    fn tasks(self) -> u64 {
        (self.length * self.count).div_ceil(TASK_BYTES) as u64
    }

    fn pace(self) -> Pace {
        let cost = (self.length + ROW_COST_BYTES).saturating_mul(self.count);
        let time = Duration::from_nanos((cost / BYTES_PER_NANOSECOND) as u64);
        if cost <= BRIEF_BYTES { Pace::Brief } else { Pace::About(time) }
    }

    /// Visits each piece of a row that some tasks cover, with the row's index and the bytes in it.
    fn visit(self, tasks: Range<u64>, mut visitor: impl FnMut(usize, Range<usize>)) {
        let (mut done, end) = (tasks.start as usize * TASK_BYTES, tasks.end as usize * TASK_BYTES);
        let end = end.min(self.length * self.count);
        while done < end {
            let (row, first) = (done / self.length, done % self.length);
            let bytes = (self.length - first).min(end - done);
            visitor(row, first..first + bytes);
            done += bytes;
        }
    }
}

/// A copy between regions of one extent.
pub struct Transfer {
    from: Region,
    to: Region,
    rows: RowLayout,
    /// It fills a new object, whose shadow is set already.
    is_initial: bool,
    /// It writes only the pieces of the target that differ from the source.
    is_sparing: bool,
    /// What it writes to in place of `to`.
    detour: OnceLock<Box<(Region, Arc<Staging>)>>,
    _forewarning: Option<Forewarning>,
}

/// Runs the copy that fills a new object, and returns when it is done.
pub type Copier = fn(&Arc<Context>, Transfer);

impl Transfer {
    /// For a read or a write. With `CL_MEM_USE_HOST_PTR` both regions may be the very same memory.
    pub fn new(from: Region, to: Region) -> Transfer {
        assert_eq!(from.extent(), to.extent());
        Transfer {
            rows: RowLayout::of(&[&from, &to]),
            _forewarning: to.forewarn_of(&from),
            from,
            to,
            is_initial: false,
            is_sparing: false,
            detour: OnceLock::new(),
        }
    }

    pub(super) fn initial(from: Region, to: Region) -> Transfer {
        Transfer { is_initial: true, ..Transfer::new(from, to) }
    }

    pub(super) fn sparing(from: Region, to: Region) -> Transfer {
        Transfer { is_sparing: true, ..Transfer::new(from, to) }
    }

    /// For a copy, whose regions must be apart.
    pub fn disjoint(from: Region, to: Region) -> Result<Transfer> {
        ensure!(!from.overlaps(&to), CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
        Ok(Transfer::new(from, to.writable()?))
    }

    /// The source and the target.
    pub fn into_regions(self) -> (Region, Region) {
        (self.from, self.to)
    }

    pub fn bytes(&self) -> usize {
        self.to.bytes()
    }

    pub fn users(&self) -> impl Iterator<Item = Arc<Users>> + use<> {
        [self.from.users(), self.to.users()].into_iter().flatten()
    }

    /// On this thread alone.
    pub fn run_here(&self) {
        self.copy(0..self.tasks());
    }

    /// Whether a piece of a row is the same on both sides.
    fn agrees(&self, row: usize, bytes: &Range<usize>) -> bool {
        let [from, to] = [&self.from, &self.to].map(|region| region.row(row) + bytes.start);
        // SAFETY: the bytes lie inside both regions, which keep their memory alive.
        unsafe { libc::memcmp(from as *const _, to as *const _, bytes.len()) == 0 }
    }

    fn changes_nothing(&self) -> bool {
        (0..self.rows.count).all(|row| self.agrees(row, &(0..self.rows.length)))
    }

    fn copy(&self, tasks: Range<u64>) {
        let target = self.detour.get().map_or(&self.to, |detour| &detour.0);
        self.rows.visit(tasks, |row, bytes| {
            if self.is_sparing && self.detour.get().is_none() && self.agrees(row, &bytes) {
                return;
            }
            let (from, to) = (self.from.row(row) + bytes.start, target.row(row) + bytes.start);
            // SAFETY: the bytes lie inside both regions, which keep their memory alive.
            unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes.len()) };
        });
    }
}

impl Work for Transfer {
    fn tasks(&self) -> u64 {
        self.rows.tasks()
    }

    fn pace(&self) -> Pace {
        self.rows.pace()
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        sanitizer::shown(|| self.copy(tasks));
        Ok(())
    }

    fn conclude(&self, _: Option<Duration>) {
        if !self.is_initial {
            self.to.note_written(Some(&self.from));
        }
    }

    fn intent(&self) -> Intent {
        let touches = [self.from.touch(Mode::Read), self.to.touch(Mode::Write)];
        let of_host = |touch: &Touch| touch.holder.is_open_to_host().then(|| touch.bytes.clone());
        let [source, target] = touches.each_ref().map(of_host);
        Intent { source, target, ..Intent::of(touches) }
    }

    fn divert(&self) -> Option<Arc<Staging>> {
        if self.from.overlaps(&self.to) || (self.is_sparing && self.changes_nothing()) {
            return None;
        }
        let staging = Staging::new(self.bytes())?;
        self.detour.set(Box::new((self.to.packed_at(staging.address()), staging.clone()))).ok().map(|()| staging)
    }

    fn describe(&self) -> String {
        format!("{} bytes", self.to.bytes())
    }
}

#[derive(Clone)]
pub struct Fill {
    to: Region,
    rows: RowLayout,
    /// The pattern, repeated.
    stamp: Vec<u8>,
}

impl Fill {
    /// The pattern's size is a power of two up to 128.
    pub fn new(to: Region, pattern: &[u8]) -> Result<Fill> {
        let (length, unit) = (to.extent()[0], pattern.len());
        ensure!(length.is_multiple_of(unit), CL_INVALID_VALUE, "size is {length}, but must be a multiple of {unit}");
        let rows = RowLayout::of(&[&to]);
        let is_one_byte = pattern.iter().all(|&byte| byte == pattern[0]);
        let stamp = if is_one_byte { vec![pattern[0]] } else { pattern.repeat(rows.length.min(STAMP_BYTES) / unit) };
        Ok(Fill { to: to.writable()?, rows, stamp })
    }

    pub fn users(&self) -> Option<Arc<Users>> {
        self.to.users()
    }

    fn fill(&self, tasks: Range<u64>) {
        // A piece starts at the start of a pattern, whose size divides those of a row and of a task.
        self.rows.visit(tasks, |row, bytes| {
            let start = (self.to.row(row) + bytes.start) as *mut u8;
            if let [byte] = self.stamp[..] {
                // SAFETY: the bytes lie inside the region, which keeps its memory alive.
                return unsafe { start.write_bytes(byte, bytes.len()) };
            }
            for done in (0..bytes.len()).step_by(self.stamp.len()) {
                let count = self.stamp.len().min(bytes.len() - done);
                // SAFETY: as above, and the stamp has at least `count` bytes.
                unsafe { start.add(done).copy_from_nonoverlapping(self.stamp.as_ptr(), count) };
            }
        });
    }
}

impl Work for Fill {
    fn tasks(&self) -> u64 {
        self.rows.tasks()
    }

    fn pace(&self) -> Pace {
        self.rows.pace()
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        sanitizer::shown(|| self.fill(tasks));
        Ok(())
    }

    fn conclude(&self, _: Option<Duration>) {
        self.to.note_written(None);
    }

    fn intent(&self) -> Intent {
        Intent::of([self.to.touch(Mode::Write)])
    }

    fn describe(&self) -> String {
        format!("{} bytes", self.to.bytes())
    }
}
