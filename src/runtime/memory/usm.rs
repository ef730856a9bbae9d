//! Unified shared memory, of `cl_intel_unified_shared_memory`. Its allocations lie in the context's table of SVM, and
//! commands treat both alike.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use opencl_sys as cl;

use super::heap::request_memory;
use super::{Allocation, Svm, Users};
use crate::check::{Permissions, Sharing};
use crate::runtime::observe::{self, MemoryKind};
use crate::runtime::os::Fenced;
use crate::runtime::{Device, Error, Result, ensure, error, limits};

/// The extension promises only that of the largest type, but SYCL programs ask for more, and other drivers give it.
const MOST_ALIGNMENT: usize = 64 << 10;

/// The allocations of all contexts that the host has not freed.
static UNFREED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum UsmKind {
    Host,
    Device,
    Shared,
}

/// What the host has asked for.
#[derive(Clone)]
pub struct UsmRequest {
    pub kind: UsmKind,
    pub device: Option<Arc<Device>>,
    pub flags: cl::cl_mem_alloc_flags_intel,
}

impl UsmKind {
    pub const ALL: [UsmKind; 3] = [UsmKind::Host, UsmKind::Device, UsmKind::Shared];

    pub fn sharing(self) -> Sharing {
        match self {
            UsmKind::Host => Sharing::HostUsm,
            UsmKind::Device => Sharing::DeviceUsm,
            UsmKind::Shared => Sharing::SharedUsm,
        }
    }
}

impl UsmRequest {
    fn check_flags(&self) -> Result {
        const PLACEMENT: u64 =
            cl::CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | cl::CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
        let unknown = self.flags & !(PLACEMENT | cl::CL_MEM_ALLOC_WRITE_COMBINED_INTEL);
        ensure!(unknown == 0, CL_INVALID_PROPERTY, "CL_MEM_ALLOC_FLAGS_INTEL has the unknown bits {unknown:#x}");
        ensure!(
            (self.flags & PLACEMENT).count_ones() <= u32::from(self.kind == UsmKind::Shared),
            CL_INVALID_PROPERTY,
            "only a shared allocation takes an initial placement, and only one"
        );
        Ok(())
    }
}

impl Svm {
    pub fn allocate_unified(&self, request: UsmRequest, size: usize, alignment: usize) -> Result<usize> {
        ensure!(
            alignment == 0 || (alignment.is_power_of_two() && alignment <= MOST_ALIGNMENT),
            CL_INVALID_VALUE,
            "alignment is {alignment}, but must be 0 or a power of two up to {MOST_ALIGNMENT}"
        );
        request.check_flags()?;
        ensure!(
            limits::may_allocate(size),
            CL_INVALID_BUFFER_SIZE,
            "size is {size}, but must be from 1 to {}",
            limits::allocation_bytes()
        );
        let kind = MemoryKind::Svm(Permissions { sharing: Some(request.kind.sharing()), ..Permissions::default() });
        let code = if request.kind == UsmKind::Host { cl::CL_OUT_OF_HOST_MEMORY } else { cl::CL_OUT_OF_RESOURCES };
        let mut allocation = request_memory()
            .and_then(|()| Allocation::for_device(size, alignment.max(limits::buffer_alignment()), kind))
            .map_err(|error| Error { code, ..error })?;
        allocation.users = Some(Arc::default());
        allocation.blame(None, observe::caller());
        UNFREED.fetch_add(1, Ordering::Relaxed);
        Ok(self.insert(allocation, Some(request)))
    }

    /// If it `is_blocking`, it first waits for the commands that may use the allocation.
    pub fn free_unified(&self, address: usize, is_blocking: bool) -> Result {
        let found = self.inspect(address, |shared| Some((shared.allocation.clone(), shared.usm.as_ref()?.kind)));
        let (allocation, kind) = found
            .filter(|(allocation, _)| allocation.addresses().start == address)
            .ok_or_else(|| error!(CL_INVALID_VALUE, "{address:#x} is not a USM allocation of this context"))?;
        if is_blocking {
            allocation.users.iter().chain([self.indirect_users(kind)]).for_each(|users| users.wait());
        }
        let caller = observe::caller();
        allocation.blame(Some(Fenced::FreedUsm), caller.clone());
        drop(allocation);
        self.remove(address, Some(caller))?;
        UNFREED.fetch_sub(1, Ordering::Relaxed);
        Ok(())
    }

    /// The allocation of USM that an address lies in.
    pub fn find_unified(&self, address: usize) -> Option<(Range<usize>, UsmRequest)> {
        self.inspect(address, |shared| Some((shared.allocation.addresses(), shared.usm.clone()?)))
    }

    /// The launches that may follow pointers into any allocation of a kind.
    pub fn indirect_users(&self, kind: UsmKind) -> &Arc<Users> {
        &self.indirect_users[kind as usize]
    }

    pub fn unfreed_unified() -> usize {
        UNFREED.load(Ordering::Relaxed)
    }
}
