//! Small blocks, which are cut from slabs. Free neighbours merge, so what one size has freed serves any other.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::pages::Pages;

const SLAB_BYTES: usize = 2 << 20;
const GUARD_BYTES: usize = 64 << 10;
/// Unused at both ends of a slab. It also keeps the stretches of two slabs from merging.
const MARGIN: usize = 4096;
const USABLE_BYTES: usize = SLAB_BYTES - 2 * MARGIN;
/// So many empty slabs are kept, because touching new pages costs more than most kernels do.
const SPARE_SLABS: usize = 8;

#[derive(Default)]
pub struct Slabs {
    /// By the first usable address. The child of a fork also gets blocks back that lie in none of its own.
    pages: BTreeMap<usize, Pages>,
    /// The end of each free stretch, by its start.
    ends: BTreeMap<usize, usize>,
    /// The length and the start of each free stretch.
    by_length: BTreeSet<(usize, usize)>,
}

impl Slabs {
    /// From the shortest stretch that is long enough. If all sizes are multiples of an alignment, so are all starts.
    pub fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let stretch = match self.by_length.range((size, 0)..).next() {
            Some(&(_, start)) => self.remove(start)?,
            None => self.new_slab()?,
        };
        let block = stretch.start..stretch.start + size;
        self.insert(block.end..stretch.end);
        Some(block)
    }

    pub fn give_back(&mut self, block: Range<usize>) {
        let before = self.ends.range(..block.start).next_back().filter(|&(_, &end)| end == block.start);
        let start =
            before.map(|(&start, _)| start).and_then(|start| self.remove(start)).map_or(block.start, |free| free.start);
        let end = self.remove(block.end).map_or(block.end, |free| free.end);
        if end - start == USABLE_BYTES && self.by_length.range((USABLE_BYTES, 0)..).count() >= SPARE_SLABS {
            self.pages.remove(&start);
        } else {
            self.insert(start..end);
        }
    }

    fn new_slab(&mut self) -> Option<Range<usize>> {
        let pages = Pages::new(SLAB_BYTES, 1, GUARD_BYTES)?;
        let start = pages.addresses().start + MARGIN;
        self.pages.insert(start, pages);
        Some(start..start + USABLE_BYTES)
    }

    fn insert(&mut self, stretch: Range<usize>) {
        if !stretch.is_empty() {
            self.ends.insert(stretch.start, stretch.end);
            self.by_length.insert((stretch.len(), stretch.start));
        }
    }

    fn remove(&mut self, start: usize) -> Option<Range<usize>> {
        let end = self.ends.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        Some(start..end)
    }
}
