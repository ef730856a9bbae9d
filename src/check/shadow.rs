//! What is known about global memory from one launch to the next.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use super::{Permissions, lock};
use crate::ir::Error;

/// Every allocation of the driver, by its address, for pointers whose object the compiler cannot tell.
static ALLOCATIONS: RwLock<BTreeMap<usize, Weak<Shadow>>> = RwLock::new(BTreeMap::new());

/// A shadow beyond this size gets no huge pages, and outlives no launch, so it costs just the pages that one touches.
const LARGEST_KEPT: usize = 3 << 30;

/// Zeros that take up memory only where they are written.
pub struct Zeros(Range<usize>);

impl Zeros {
    pub(super) fn new(bytes: usize) -> Result<Arc<Zeros>, Error> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(format!("the system refused {bytes} bytes of shadow memory"));
        }
        if bytes > LARGEST_KEPT {
            // SAFETY: the advice changes no contents.
            unsafe { libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE) };
        }
        Ok(Arc::new(Zeros(start as usize..start as usize + bytes)))
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    /// Makes it all zeros again, and gives its memory back.
    pub(super) fn discard(&self) {
        // SAFETY: the mapping is ours and stays in place, and its contents are only ever accessed as atomics.
        unsafe { libc::madvise(self.0.start as *mut _, self.0.len(), libc::MADV_DONTNEED) };
    }

    fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: the mapping is ours, and kernels may write to it meanwhile, which atomics allow.
        unsafe { std::slice::from_raw_parts(self.0.start as *const AtomicU8, self.0.len()) }
    }
}

impl Drop for Zeros {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and each launch that uses it holds on to it.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

/// The shadow of one allocation, which its sub-buffers share.
pub struct Shadow {
    pub addresses: Range<usize>,
    /// Dropped once everything is set, because global memory never becomes unset again.
    unset: Mutex<Option<Unset>>,
    cells: Mutex<Cells>,
    permissions: Mutex<Permissions>,
    is_exposed: AtomicBool,
}

/// Those of the race check.
#[derive(Default)]
struct Cells {
    /// That of their stamps.
    era: u64,
    zeros: Weak<Zeros>,
    /// Keeps them for the next launch.
    _kept: Option<Arc<Zeros>>,
}

struct Unset {
    /// A bit for each of the allocation's, which is one if that is set.
    bits: Arc<Zeros>,
    /// All bytes before this one are set.
    first: usize,
}

impl Shadow {
    pub fn new(addresses: Range<usize>, is_set: bool) -> Result<Arc<Shadow>, Error> {
        let bits = (!is_set).then(|| Zeros::new(addresses.len())).transpose()?;
        let unset = Mutex::new(bits.map(|bits| Unset { bits, first: 0 }));
        let (cells, permissions, is_exposed) = Default::default();
        Ok(Arc::new(Shadow { addresses, unset, cells, permissions, is_exposed }))
    }

    /// Takes note that the host or a kernel knows its address, which may then turn up in any memory.
    pub fn expose(&self) {
        self.is_exposed.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Relaxed)
    }

    /// Those of shared virtual memory, which hold however a kernel has come by its address.
    pub fn permissions(&self) -> MutexGuard<'_, Permissions> {
        lock(&self.permissions)
    }

    /// Makes it known by its addresses, which must be followed by some that nothing else uses.
    pub fn register(self: &Arc<Self>) {
        ALLOCATIONS.write().unwrap_or_else(PoisonError::into_inner).insert(self.addresses.start, Arc::downgrade(self));
    }

    /// The last registered allocation that starts at or before an address.
    pub(super) fn before(address: usize) -> Option<Arc<Shadow>> {
        let allocations = ALLOCATIONS.read().unwrap_or_else(PoisonError::into_inner);
        allocations.range(..=address).next_back()?.1.upgrade()
    }

    fn offsets(&self, addresses: Range<usize>) -> Range<usize> {
        addresses.start - self.addresses.start..addresses.end - self.addresses.start
    }

    /// Takes note that these addresses have been written.
    pub fn set(&self, addresses: Range<usize>) {
        let (mut unset, offsets) = (lock(&self.unset), self.offsets(addresses));
        match &*unset {
            // A launch that is still to run holds the bits, and must find them set.
            Some(Unset { bits, .. }) if offsets.len() < self.addresses.len() || Arc::strong_count(bits) > 1 => {
                bits.bytes()[offsets].iter().for_each(|byte| byte.store(u8::MAX, Ordering::Relaxed));
            }
            _ => *unset = None,
        }
    }

    /// Takes note that these addresses have been copied to from `source`, starting at `from`.
    pub fn copy(&self, addresses: Range<usize>, source: &Shadow, from: usize) {
        let Some(theirs) = source.set_bits() else { return self.set(addresses) };
        let Some(ours) = self.set_bits() else { return };
        let pairs = ours.bytes()[self.offsets(addresses)].iter().zip(&theirs.bytes()[from - source.addresses.start..]);
        for (to, from) in pairs {
            to.store(to.load(Ordering::Relaxed) | from.load(Ordering::Relaxed), Ordering::Relaxed);
        }
    }

    /// The bits that say what is set, unless all is.
    pub(super) fn set_bits(&self) -> Option<Arc<Zeros>> {
        let mut unset = lock(&self.unset);
        let Unset { bits, first } = unset.as_mut()?;
        match bits.bytes()[*first..].iter().position(|byte| byte.load(Ordering::Relaxed) != u8::MAX) {
            Some(distance) => *first += distance,
            None => *unset = None,
        }
        unset.as_ref().map(|unset| unset.bits.clone())
    }

    /// Room for cells that holds no stamp of another era.
    pub(super) fn cells(&self, era: u64, bytes: usize) -> Result<Arc<Zeros>, Error> {
        let mut cells = lock(&self.cells);
        if let Some(zeros) = cells.zeros.upgrade().filter(|zeros| cells.era == era && zeros.0.len() >= bytes) {
            return Ok(zeros);
        }
        let zeros = Zeros::new(bytes)?;
        *cells = Cells { era, zeros: Arc::downgrade(&zeros), _kept: (bytes <= LARGEST_KEPT).then(|| zeros.clone()) };
        Ok(zeros)
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        let mut allocations = ALLOCATIONS.write().unwrap_or_else(PoisonError::into_inner);
        if allocations.get(&self.addresses.start).is_some_and(|known| std::ptr::eq(known.as_ptr(), self)) {
            allocations.remove(&self.addresses.start);
        }
    }
}

/// The shadows of a program's variables and constants.
pub(super) struct Variables(Vec<Arc<Shadow>>);

impl Variables {
    /// They come in the order of their addresses.
    pub fn new(variables: impl Iterator<Item = Range<usize>>) -> Result<Variables, Error> {
        variables.map(|addresses| Shadow::new(addresses, true)).collect::<Result<_, _>>().map(Variables)
    }

    /// The last one that starts at or before an address.
    pub fn before(&self, address: usize) -> Option<&Arc<Shadow>> {
        self.0[..self.0.partition_point(|shadow| shadow.addresses.start <= address)].last()
    }
}

/// The memory behind a kernel's argument.
#[derive(Clone)]
pub struct Target {
    pub shadow: Arc<Shadow>,
    pub addresses: Range<usize>,
    pub permissions: Permissions,
}
