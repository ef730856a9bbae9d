//! The shadow in which one launch marks the bytes that it touches: a byte for each of the object's.
//!
//! A mark has its highest bit set, and its other bits are the number of the place that has touched the byte first.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::pages::ZeroPages;
use crate::ir::Error;
use crate::pages::page_bytes;

pub const MARKED: u8 = 0x80;
/// The number 0 is shared by all places beyond the others.
pub const PLACES: usize = MARKED as usize;

/// Up to this size, clearing and searching all marks costs less than asking the system for pages.
const LARGEST_ON_HEAP: usize = 128 << 10;

/// How a command touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mode {
    Read,
    Write,
    /// An atomic operation that writes.
    Atomic,
}

impl Mode {
    pub const ALL: [Mode; 3] = [Mode::Read, Mode::Write, Mode::Atomic];

    pub fn writes(self) -> bool {
        self != Mode::Read
    }

    pub fn conflicts_with(self, other: Mode) -> bool {
        self != other || self == Mode::Write
    }

    pub fn verb(self) -> &'static str {
        if self.writes() { "writes" } else { "reads" }
    }
}

pub enum Marks {
    Small(Box<[AtomicU64]>),
    Large(Arc<ZeroPages>),
}

impl Marks {
    pub fn new(bytes: usize) -> Result<Marks, Error> {
        if bytes <= LARGEST_ON_HEAP {
            return Ok(Marks::Small((0..bytes.div_ceil(8)).map(|_| AtomicU64::new(0)).collect()));
        }
        ZeroPages::new(bytes.next_multiple_of(8)).map(Marks::Large)
    }

    fn words(&self) -> &[AtomicU64] {
        match self {
            Marks::Small(words) => words,
            // SAFETY: the pages are ours and aligned, and are only accessed as atomics.
            Marks::Large(pages) => unsafe {
                std::slice::from_raw_parts(pages.addresses().start as *const AtomicU64, pages.addresses().len() / 8)
            },
        }
    }

    pub fn address(&self) -> usize {
        self.words().as_ptr() as usize
    }

    /// The words that may hold marks, so that a small launch on a huge buffer is soon searched.
    fn used_words(&self) -> Vec<Range<usize>> {
        let (count, per_page) = (self.words().len(), page_bytes() / 8);
        let mut is_resident = vec![1u8; count.div_ceil(per_page)];
        if let Marks::Large(_) = self {
            // SAFETY: the mapping is ours, and the list has a byte for each of its pages.
            unsafe { libc::mincore(self.address() as *mut _, 8 * count, is_resident.as_mut_ptr()) };
        }
        let pages = (0..).zip(is_resident).filter(|(_, state)| state & 1 != 0);
        pages.map(|(page, _)| page * per_page..count.min((page + 1) * per_page)).collect()
    }

    /// Ascending offsets that are marked, each with the number of its place.
    pub fn stretches(&self) -> impl Iterator<Item = (Range<usize>, usize)> {
        let words = self.used_words().into_iter().flat_map(|used| {
            let mut start = 8 * used.start;
            let is_same = |a: &AtomicU64, b: &AtomicU64| {
                let word = a.load(Ordering::Relaxed);
                word == b.load(Ordering::Relaxed) && word == word.rotate_left(8)
            };
            self.words()[used].chunk_by(is_same).map(move |same| {
                start += 8 * same.len();
                (start - 8 * same.len(), same.len(), same[0].load(Ordering::Relaxed))
            })
        });
        // A word that stands for several has the same mark in all its bytes.
        let marks = words.filter(|&(.., word)| word != 0).flat_map(|(start, count, word)| {
            let (pieces, length) = if word == word.rotate_left(8) { (1, 8 * count) } else { (8, 1) };
            (0..pieces).map(move |index| (start + index..start + index + length, word.to_ne_bytes()[index]))
        });
        marks.filter(|&(_, mark)| mark != 0).map(|(offsets, mark)| (offsets, usize::from(mark & !MARKED)))
    }
}
