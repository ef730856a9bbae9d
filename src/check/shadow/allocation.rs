//! What is known about global memory from one launch to the next.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use super::holder::Holder;
use super::pages::{LARGEST_KEPT, ZeroPages};
use super::permissions::Permissions;
use super::unset::{Forewarning, UnsetBytes};
use crate::ir::Error;
use crate::lock;

/// Every allocation of the driver, by its address, for pointers whose object the compiler cannot tell.
static ALLOCATIONS: RwLock<BTreeMap<usize, Weak<Shadow>>> = RwLock::new(BTreeMap::new());

/// The shadow of one allocation, which its sub-buffers share.
pub struct Shadow {
    pub addresses: Range<usize>,
    pub(in crate::check) unset: UnsetBytes,
    cells: Mutex<KeptCells>,
    permissions: Mutex<Permissions>,
    is_exposed: AtomicBool,
}

/// Those of the race check.
#[derive(Default)]
struct KeptCells {
    /// That of their stamps.
    era: u64,
    zeros: Weak<ZeroPages>,
    /// Keeps them for the next launch.
    _kept: Option<Arc<ZeroPages>>,
}

impl Shadow {
    pub fn new(addresses: Range<usize>, is_set: bool) -> Result<Arc<Shadow>, Error> {
        let unset = UnsetBytes::new(addresses.len(), is_set)?;
        let (cells, permissions, is_exposed) = Default::default();
        Ok(Arc::new(Shadow { addresses, unset, cells, permissions, is_exposed }))
    }

    /// Takes note that the host or a kernel knows its address, which may then turn up in any memory.
    pub fn expose(&self) {
        self.is_exposed.store(true, Ordering::Relaxed);
    }

    pub(in crate::check) fn is_exposed(&self) -> bool {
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
    pub(in crate::check) fn before(address: usize) -> Option<Arc<Shadow>> {
        let allocations = ALLOCATIONS.read().unwrap_or_else(PoisonError::into_inner);
        allocations.range(..=address).next_back()?.1.upgrade()
    }

    fn offsets(&self, addresses: Range<usize>) -> Range<usize> {
        addresses.start - self.addresses.start..addresses.end - self.addresses.start
    }

    /// Takes note that these addresses have been written.
    pub fn set(&self, addresses: Range<usize>) {
        self.unset.set(self.offsets(addresses));
    }

    /// Takes note that these addresses have been copied to from `source`, starting at `from`.
    pub fn copy(&self, addresses: Range<usize>, source: &Shadow, from: usize) {
        if self.keeps_unset() {
            self.unset.copy(self.offsets(addresses), &source.unset, from - source.addresses.start);
        } else {
            self.set(addresses);
        }
    }

    /// For a copy from `source` that is being enqueued.
    pub fn forewarn_of(&self, source: &Shadow) -> Option<Forewarning> {
        source.may_have_unset().then(|| self.unset.forewarn())
    }

    /// Holes in exposed memory could be filled unseen.
    fn keeps_unset(&self) -> bool {
        !self.is_exposed() || self.set_bits().is_some()
    }

    pub(in crate::check) fn may_have_unset(&self) -> bool {
        self.keeps_unset() && self.unset.may_have_any()
    }

    /// Takes note that a launch has ended which may have written there, and has kept `followed` up to date.
    pub(in crate::check) fn settle(&self, addresses: Range<usize>, followed: Option<&Arc<ZeroPages>>) {
        self.unset.settle(self.offsets(addresses), followed.filter(|_| self.keeps_unset()));
    }

    /// The bits that say what is set, unless all has once been.
    pub(in crate::check) fn set_bits(&self) -> Option<Arc<ZeroPages>> {
        self.unset.set_bits()
    }

    /// Room for cells that holds no stamp of another era.
    pub(in crate::check) fn cells(&self, era: u64, bytes: usize) -> Result<Arc<ZeroPages>, Error> {
        let mut cells = lock(&self.cells);
        if let Some(zeros) = cells.zeros.upgrade().filter(|zeros| cells.era == era && zeros.addresses().len() >= bytes)
        {
            return Ok(zeros);
        }
        let zeros = ZeroPages::new(bytes)?;
        *cells =
            KeptCells { era, zeros: Arc::downgrade(&zeros), _kept: (bytes <= LARGEST_KEPT).then(|| zeros.clone()) };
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

/// The memory behind a kernel's argument.
#[derive(Clone)]
pub struct ArgumentMemory {
    pub shadow: Arc<Shadow>,
    pub addresses: Range<usize>,
    pub permissions: Permissions,
    pub holder: Holder,
    /// The launch is to record the bytes that it touches.
    pub is_traced: bool,
}
