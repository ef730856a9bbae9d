//! Pages of the driver's own that are shut while the host has no right to touch them.
//!
//! Protection holds for all threads, so whatever may rightly touch such pages opens them first, and a correct program
//! never faults. A fault is noted, and opens the pages for good, so that the program goes on.
//!
//! Protecting pages takes time for each of them, so the host's view of a large object opens in segments.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};

use super::{Caller, PerProcess};
use crate::lock;
use crate::pages::{Pages, page_bytes};

/// Each takes one of the process's few thousand mappings. Later allocations go without.
const MOST_FENCES: usize = 8192;
/// An open segment between shut ones takes two more.
const MOST_SEGMENTS: usize = 64;
const LEAST_SEGMENT_BYTES: usize = 64 << 10;
/// So many of the latest allocations of USM stay shut once they are freed. A launch that follows stored pointers opens
/// every fence, and the checks remember thousands of such allocations.
const MOST_FREED_USM: usize = 64;
const SEGV_ACCERR: i32 = 2;

/// What the handler of faults knows of a fence. It may take no lock.
struct Slot {
    start: AtomicUsize,
    end: AtomicUsize,
    /// The address of the first fault, or 0.
    touched: AtomicUsize,
}

static SLOTS: [Slot; MOST_FENCES] =
    [const { Slot { start: AtomicUsize::new(0), end: AtomicUsize::new(0), touched: AtomicUsize::new(0) } }; _];
/// A child of `fork` goes on counting, because it has its parent's pages.
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);
static HAS_NEWS: AtomicBool = AtomicBool::new(false);
static REGISTRY: PerProcess<Mutex<Registry>> = PerProcess::new(Mutex::default);

#[derive(Default)]
struct Registry {
    by_end: BTreeMap<usize, (usize, Weak<Fence>)>,
    free_slots: Vec<usize>,
    /// Oldest first.
    freed_usm: VecDeque<Weak<Fence>>,
}

/// What lies behind a fence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fenced {
    Svm,
    FreedSvm,
    DeviceUsm,
    FreedUsm,
    /// The host's view of a buffer or an image.
    Mapping,
}

pub struct Fence {
    pages: Pages,
    pub addresses: Range<usize>,
    slot: usize,
    segment_bytes: usize,
    state: Mutex<State>,
}

struct State {
    /// By segment.
    openings: Vec<usize>,
    contents: Fenced,
    /// The host's call that has last taken its right away.
    caller: Caller,
    is_reported: bool,
    /// Its pages are open for good, and its slot is no longer its own.
    is_dismantled: bool,
}

/// Keeps some segments of some fences open.
#[derive(Default)]
pub struct Opening(Vec<(Arc<Fence>, Range<usize>)>);

/// An access by the host to pages that were shut.
pub struct Trespass {
    pub contents: Fenced,
    pub offset: usize,
    pub size: usize,
    pub caller: Caller,
}

fn protect(pages: Range<usize>, is_open: bool) -> bool {
    let protection = if is_open { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
    // SAFETY: the pages are those of a fence, and whoever needs them open holds an opening.
    unsafe { libc::mprotect(pages.start as *mut _, pages.len(), protection) == 0 }
}

impl Fence {
    /// Around the first `bytes` of the pages. It shuts when the opening is dropped.
    pub fn new(pages: Pages, bytes: usize, contents: Fenced) -> Option<(Arc<Fence>, Opening)> {
        let mut registry = lock(REGISTRY.get());
        let fresh = || SLOTS_USED.fetch_update(AcqRel, Acquire, |used| (used < MOST_FENCES).then_some(used + 1)).ok();
        let (slot, Range { start, end }) = (registry.free_slots.pop().or_else(fresh)?, pages.addresses());
        SLOTS[slot].touched.store(0, Release);
        SLOTS[slot].start.store(start, Release);
        SLOTS[slot].end.store(end, Release);
        // A map of any part of SVM opens all of it.
        let wanted = if contents == Fenced::Mapping { (end - start).div_ceil(MOST_SEGMENTS) } else { end - start };
        let segment_bytes = wanted.max(LEAST_SEGMENT_BYTES).next_multiple_of(page_bytes());
        let segments = (end - start).div_ceil(segment_bytes);
        let state = Mutex::new(State {
            openings: vec![1; segments],
            contents,
            caller: Caller::default(),
            is_reported: false,
            is_dismantled: false,
        });
        let fence = Arc::new(Fence { pages, addresses: start..start + bytes, slot, segment_bytes, state });
        registry.by_end.insert(end, (start, Arc::downgrade(&fence)));
        Some((fence.clone(), Opening(vec![(fence, 0..segments)])))
    }

    fn segments_of(&self, addresses: &Range<usize>) -> Range<usize> {
        let Range { start, end } = self.pages.addresses();
        let [first, last] = [addresses.start, addresses.end].map(|address| address.clamp(start, end) - start);
        first / self.segment_bytes..last.div_ceil(self.segment_bytes)
    }

    /// Opens or shuts those of the segments that have no opening.
    fn protect_idle(&self, state: &State, segments: Range<usize>, is_open: bool) {
        let pages = self.pages.addresses();
        let mut start = pages.start + segments.start * self.segment_bytes;
        for alike in state.openings[segments].chunk_by(|&a, &b| (a == 0) == (b == 0)) {
            let end = pages.end.min(start + alike.len() * self.segment_bytes);
            if alike[0] == 0 {
                protect(start..end, is_open);
            }
            start = end;
        }
    }

    pub fn within(addresses: &Range<usize>) -> Vec<Arc<Fence>> {
        let Some(registry) = REGISTRY.existing().map(lock) else { return Vec::new() };
        let beyond = registry.by_end.range(addresses.start.saturating_add(1)..).map(|(_, entry)| entry);
        beyond.take_while(|(start, _)| *start < addresses.end).filter_map(|(_, fence)| fence.upgrade()).collect()
    }

    /// Says what a later trespass is to be put down to.
    pub fn blame(self: &Arc<Self>, contents: Option<Fenced>, caller: Caller) {
        let mut state = lock(&self.state);
        (state.contents, state.caller) = (contents.unwrap_or(state.contents), caller);
        drop(state);
        if contents == Some(Fenced::FreedUsm) {
            let mut registry = lock(REGISTRY.get());
            registry.freed_usm.push_back(Arc::downgrade(self));
            let oldest = (registry.freed_usm.len() > MOST_FREED_USM).then(|| registry.freed_usm.pop_front());
            drop(registry);
            oldest.flatten().and_then(|oldest| oldest.upgrade()).iter().for_each(|oldest| oldest.dismantle());
        }
    }

    fn dismantle(&self) {
        let mut state = lock(&self.state);
        if !std::mem::replace(&mut state.is_dismantled, true) {
            protect(self.pages.addresses(), true);
            self.withdraw();
        }
    }

    fn withdraw(&self) {
        SLOTS[self.slot].end.store(0, Release);
        let mut registry = lock(REGISTRY.get());
        registry.by_end.remove(&self.pages.addresses().end);
        registry.free_slots.push(self.slot);
    }

    /// Those that have happened since the last call.
    pub fn trespasses() -> Vec<Trespass> {
        let has_news = HAS_NEWS.load(Acquire) && HAS_NEWS.swap(false, AcqRel);
        let fences = if has_news { Fence::within(&(0..usize::MAX)) } else { Vec::new() };
        let trespass = |fence: &Arc<Fence>| {
            let (offset, mut state) =
                (SLOTS[fence.slot].touched.load(Acquire).checked_sub(fence.addresses.start)?, lock(&fence.state));
            let (contents, size, caller) = (state.contents, fence.addresses.len(), state.caller.clone());
            (!std::mem::replace(&mut state.is_reported, true)).then_some(Trespass { contents, offset, size, caller })
        };
        fences.iter().filter_map(trespass).collect()
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        if !lock(&self.state).is_dismantled {
            self.withdraw();
        }
    }
}

impl Opening {
    /// Also opens the fences around any of these addresses.
    pub fn extend(&mut self, addresses: &Range<usize>) {
        for fence in Fence::within(addresses) {
            let (segments, mut state) = (fence.segments_of(addresses), lock(&fence.state));
            fence.protect_idle(&state, segments.clone(), true);
            state.openings[segments.clone()].iter_mut().for_each(|openings| *openings += 1);
            drop(state);
            self.0.push((fence, segments));
        }
    }

    pub fn of(addresses: &Range<usize>) -> Opening {
        let mut opening = Opening::default();
        opening.extend(addresses);
        opening
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        for (fence, segments) in &self.0 {
            let mut state = lock(&fence.state);
            state.openings[segments.clone()].iter_mut().for_each(|openings| *openings -= 1);
            if !state.is_dismantled && SLOTS[fence.slot].touched.load(Acquire) == 0 {
                fence.protect_idle(&state, segments.clone(), false);
            }
        }
    }
}

/// For the handler of faults. Says whether a fence was the cause, and the access can now be made again.
pub(super) fn lift(signal: i32, info: &libc::siginfo_t) -> bool {
    if (signal, info.si_code) != (libc::SIGSEGV, SEGV_ACCERR) {
        return false;
    }
    // SAFETY: such a fault has an address.
    let address = unsafe { info.si_addr() } as usize;
    SLOTS[..SLOTS_USED.load(Acquire)].iter().any(|slot| {
        let (end, start) = (slot.end.load(Acquire), slot.start.load(Acquire));
        if !(start..end).contains(&address) {
            return false;
        }
        _ = slot.touched.compare_exchange(0, address, AcqRel, Acquire);
        HAS_NEWS.store(true, Release);
        protect(start..end, true)
    })
}
