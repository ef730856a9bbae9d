//! The memory behind buffers. It lies apart from the host's heap and holds no bookkeeping, so that a kernel which
//! runs a little past an end damages nothing.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use super::Users;
use super::slabs::Slabs;
use crate::check::{Holder, Shadow, Sharing};
use crate::pages::{Pages, page_bytes};
use crate::runtime::capture::resemble_integers;
use crate::runtime::observe::{self, MemoryKind, NewMemory};
use crate::runtime::os::{Fence, Fenced, Opening, claim_fault_signals};
use crate::runtime::{Caller, Error, Hardware, PerProcess, Request, Result, Testing, error, limits, lock};

/// Unused bytes after a small allocation, and after a large one.
const SMALL_SLACK: usize = 128;
const LARGE_SLACK: usize = 4096;
/// Blocks up to this size are cut from slabs, and larger ones have pages of their own.
const LARGEST_SMALL: usize = 32 << 10;
const HUGE_PAGE_BYTES: usize = 2 << 20;
/// Guards cost mappings, of which a process has only some thousands, so smaller blocks go without.
const SMALLEST_GUARDED: usize = 1 << 20;
const GUARD_BYTES: usize = 64 << 10;
/// Large allocations start at different distances from a page boundary. Otherwise element `i` of each would fall
/// into the same cache set, and loads would seem to depend on stores to other buffers.
const COLOURS: usize = 8;
const COLOUR_STEP: usize = 5 * limits::ALIGNMENT;
/// Freed large blocks are kept up to these limits, because touching new pages costs more than most kernels do.
const SPARE_BYTES: usize = 256 << 20;
/// Beyond this, they may take only an eighth of the memory, which is little in some containers.
const SURE_SPARE_BYTES: usize = 16 << 20;
const SPARE_BLOCKS: usize = 64;
/// The pages of so many freed allocations with fences stay shut, for a host that still has their addresses.
const RETIRED_FENCES: usize = 64;

#[derive(Default)]
struct Heap {
    small: Slabs,
    /// Oldest first.
    spare: VecDeque<Pages>,
    colour: usize,
    retired: VecDeque<Arc<Fence>>,
}

static HEAP: PerProcess<Mutex<Heap>> = PerProcess::new(Mutex::default);

enum Block {
    Small(Range<usize>),
    Large(Pages),
    Fenced(Arc<Fence>),
}

/// Bytes with undefined contents.
pub struct Allocation {
    addresses: Range<usize>,
    block: Block,
    pub shadow: Option<Arc<Shadow>>,
    /// `None` unless it is SVM or USM.
    pub(super) sharing: Option<Sharing>,
    /// `None` unless it is USM.
    pub users: Option<Arc<Users>>,
    /// It is part of [`DEVICE_BYTES`].
    is_counted: AtomicBool,
    is_discarded: bool,
}

/// What is in use of the memory of a GPU that the device stands in for.
static DEVICE_BYTES: AtomicUsize = AtomicUsize::new(0);

impl Allocation {
    /// `align` is a power of two.
    pub fn new(bytes: usize, align: usize) -> Result<Allocation> {
        let padded = bytes + align.saturating_sub(limits::ALIGNMENT);
        let mut heap = lock(HEAP.get());
        let found = if padded + SMALL_SLACK <= LARGEST_SMALL {
            let size = (padded + SMALL_SLACK).next_multiple_of(limits::ALIGNMENT);
            heap.small.take(size).map(|block| (block.start, Block::Small(block)))
        } else {
            heap.colour = heap.colour % COLOURS + 1;
            let (offset, size) = (heap.colour * COLOUR_STEP, size_class(padded + COLOURS * COLOUR_STEP + LARGE_SLACK));
            heap.large(size).map(|pages| (pages.addresses().start + offset, Block::Large(pages)))
        };
        let (start, block) =
            found.ok_or_else(|| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the system refused {bytes} bytes"))?;
        let start = start.next_multiple_of(align);
        Ok(Allocation::in_block(start..start + bytes, block))
    }

    fn in_block(addresses: Range<usize>, block: Block) -> Allocation {
        Allocation {
            addresses,
            block,
            shadow: None,
            sharing: None,
            users: None,
            is_counted: false.into(),
            is_discarded: false,
        }
    }

    /// Memory that the host may touch only while it has it mapped. If that is checked, it shuts with the opening.
    pub(super) fn for_mapping(bytes: usize, align: usize, contents: Fenced) -> Result<(Allocation, Opening)> {
        let pages = (contents == Fenced::DeviceUsm || observe::has_fences())
            .then(|| new_pages(bytes + SMALL_SLACK, align, 0))
            .flatten();
        let Some((fence, opening)) = pages.and_then(|pages| Fence::new(pages, bytes, contents)) else {
            return Ok((Allocation::new(bytes, align)?, Opening::default()));
        };
        claim_fault_signals();
        Ok((Allocation::in_block(fence.addresses.clone(), Block::Fenced(fence)), opening))
    }

    /// Says which call of the host's has taken its right to the memory away, and what the memory then is.
    pub(super) fn blame(&self, contents: Option<Fenced>, caller: Caller) {
        if let Block::Fenced(fence) = &self.block {
            fence.blame(contents, caller);
        }
    }

    pub fn is_svm(&self) -> bool {
        self.sharing.is_some_and(Sharing::is_svm)
    }

    /// For SVM and USM.
    pub fn holder(&self) -> Holder {
        self.sharing.map_or(Holder::Host, |sharing| Holder::Svm(self.addresses(), sharing))
    }

    /// Memory of the device, for an object, SVM or USM.
    pub fn for_device(bytes: usize, align: usize, kind: MemoryKind) -> Result<Allocation> {
        let sharing = if let MemoryKind::Svm(permissions) = &kind { permissions.sharing } else { None };
        let (mut allocation, _opening) = match sharing {
            Some(Sharing::Coarse) if !limits::has_system_svm() => Allocation::for_mapping(bytes, align, Fenced::Svm)?,
            Some(Sharing::DeviceUsm) if limits::profile().is_some() => {
                Allocation::for_mapping(bytes, align, Fenced::DeviceUsm)?
            }
            _ => (Allocation::new(bytes, align)?, Opening::default()),
        };
        allocation.sharing = sharing;
        if let Some(profile) = limits::profile().filter(|_| sharing != Some(Sharing::HostUsm)) {
            allocation.is_counted = true.into();
            let (used, total) = (DEVICE_BYTES.fetch_add(bytes, Ordering::Relaxed), profile.global_memory);
            if used + bytes > total {
                return Err(refusal(format!(
                    "{bytes} more bytes do not fit: {used} of the device's {total} are in use"
                )));
            }
        }
        if limits::profile().is_some() {
            allocation = allocation.patterned();
        }
        allocation.shadow = announce(allocation.addresses(), kind).map_err(refusal)?;
        Ok(allocation)
    }

    pub(super) fn patterned(self) -> Allocation {
        // SAFETY: the memory is aligned, has slack after its end, and nothing else has its address yet.
        unsafe { std::slice::from_raw_parts_mut(self.addresses.start as *mut u32, self.addresses.len().div_ceil(4)) }
            .fill(limits::PATTERN);
        self
    }

    pub fn addresses(&self) -> Range<usize> {
        self.addresses.clone()
    }

    /// Gives the whole pages in it back to the system, and keeps their addresses.
    pub(super) fn discard_contents(&mut self) {
        if std::mem::replace(&mut self.is_discarded, true) {
            return;
        }
        let page = page_bytes();
        let pages = self.addresses.start.next_multiple_of(page)..self.addresses.end / page * page;
        // SAFETY: the pages are ours alone and stay mapped, and their contents are undefined.
        unsafe { libc::madvise(pages.start as *mut _, pages.len(), libc::MADV_DONTNEED) };
    }

    /// Gives its room on the device back.
    pub(super) fn stop_counting(&self) {
        if self.is_counted.swap(false, Ordering::Relaxed) {
            DEVICE_BYTES.fetch_sub(self.addresses.len(), Ordering::Relaxed);
        }
    }
}

/// Observers may refuse the host any memory, even its own.
pub(super) fn request_memory() -> Result {
    observe::consult(|observer| observer.requested(Request::Alloc)).map_err(refusal)
}

/// Tells the observers of new memory, and gives the shadow that they keep for it.
pub(super) fn announce(addresses: Range<usize>, kind: MemoryKind) -> std::result::Result<Option<Arc<Shadow>>, String> {
    let mut memory = NewMemory { addresses, kind, shadow: None };
    observe::consult(|observer| observer.memory_created(&mut memory)).map(|()| memory.shadow)
}

fn refusal(reason: String) -> Error {
    error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{reason}")
}

impl Drop for Allocation {
    fn drop(&mut self) {
        observe::notify(|observer| observer.memory_released(&self.addresses));
        self.shadow = None;
        if let Block::Fenced(_) = self.block {
            self.discard_contents();
        }
        self.stop_counting();
        let mut heap = lock(HEAP.get());
        match std::mem::replace(&mut self.block, Block::Small(0..0)) {
            Block::Small(block) => heap.small.give_back(block),
            Block::Large(pages) if may_keep(pages.bytes()) => heap.keep(pages),
            Block::Large(_) => {}
            Block::Fenced(fence) => {
                heap.retired.push_front(fence);
                heap.retired.truncate(RETIRED_FENCES);
            }
        }
    }
}

/// While launches are captured, it avoids addresses that data would be mistaken for.
fn new_pages(bytes: usize, align: usize, guard: usize) -> Option<Pages> {
    /// Larger ones seldom fit between two such stretches.
    const MOST_BYTES: usize = 1 << 30;
    let mut pages = Pages::new(bytes, align, guard)?;
    while Testing::get().captures.are_made() && bytes <= MOST_BYTES && resemble_integers(&pages.addresses()) {
        let Some(next) = Pages::new(bytes, align, guard) else { break };
        // The system would offer them again if they were given back. Nothing touches them, so they take no memory.
        std::mem::forget(std::mem::replace(&mut pages, next));
    }
    Some(pages)
}

fn may_keep(bytes: usize) -> bool {
    bytes <= SURE_SPARE_BYTES || bytes <= SPARE_BYTES.min(Hardware::memory_bytes() / 8)
}

/// Rounds up to one of eight sizes between two powers of two, so that freed blocks fit later requests.
fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of(page_bytes().max(bytes.next_power_of_two() / 16))
}

impl Heap {
    fn large(&mut self, size: usize) -> Option<Pages> {
        if let Some(index) = self.spare.iter().rposition(|pages| pages.bytes() == size) {
            return self.spare.remove(index);
        }
        let is_huge = size >= HUGE_PAGE_BYTES && !Hardware::reports_free_pages();
        let guard = if size >= SMALLEST_GUARDED { GUARD_BYTES } else { 0 };
        let map = || new_pages(size, if is_huge { HUGE_PAGE_BYTES } else { 1 }, guard);
        let pages = map().or_else(|| {
            self.spare.clear();
            map()
        })?;
        if is_huge {
            pages.prefer_huge();
        }
        Some(pages)
    }

    fn keep(&mut self, pages: Pages) {
        self.spare.push_back(pages);
        while self.spare.len() > SPARE_BLOCKS || !may_keep(self.spare.iter().map(Pages::bytes).sum()) {
            self.spare.pop_front();
        }
    }
}
