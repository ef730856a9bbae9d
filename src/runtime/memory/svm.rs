//! Shared virtual memory. Kernels can reach any address of the process, so all three kinds are plain memory. The
//! context remembers its allocations, so that the compiler learns which arguments cannot overlap.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use opencl_sys as cl;

use super::{Allocation, MemFlags};
use crate::runtime::machine::page_bytes;
use crate::runtime::testing::{Call, Testing};
use crate::runtime::{Result, ensure, error, limits, lock};

#[derive(Default)]
pub struct Svm {
    by_address: Mutex<BTreeMap<usize, Arc<Allocation>>>,
}

impl Svm {
    pub fn allocate(&self, flags: cl::cl_svm_mem_flags, size: usize, alignment: usize) -> Result<usize> {
        let access = flags & !(cl::CL_MEM_SVM_FINE_GRAIN_BUFFER | cl::CL_MEM_SVM_ATOMICS);
        ensure!(
            access & !(cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY) == 0,
            CL_INVALID_VALUE,
            "flags is {flags:#x}, which has bits that do not apply to SVM"
        );
        MemFlags::new(access)?;
        ensure!(
            flags & cl::CL_MEM_SVM_ATOMICS == 0 || flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER != 0,
            CL_INVALID_VALUE,
            "flags has CL_MEM_SVM_ATOMICS without CL_MEM_SVM_FINE_GRAIN_BUFFER"
        );
        ensure!(
            limits::may_allocate(size),
            CL_INVALID_BUFFER_SIZE,
            "size is {size}, but must be from 1 to {}",
            limits::allocation_bytes()
        );
        ensure!(
            alignment == 0 || (alignment.is_power_of_two() && alignment <= page_bytes()),
            CL_INVALID_VALUE,
            "alignment is {alignment}, but must be 0 or a power of two up to {}",
            page_bytes()
        );
        let is_coarse = flags & cl::CL_MEM_SVM_FINE_GRAIN_BUFFER == 0;
        ensure!(
            limits::profile().is_none_or(|profile| profile.svm && is_coarse),
            CL_INVALID_VALUE,
            "the device does not have this kind of SVM"
        );
        Testing::get()
            .failures
            .admit(Call::Alloc)
            .map_err(|reason| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{reason}"))?;
        // The host writes to it unseen.
        let allocation = Allocation::for_device(size, alignment.max(limits::ALIGNMENT), true)?;
        let address = allocation.addresses().start;
        lock(&self.by_address).insert(address, Arc::new(allocation));
        Ok(address)
    }

    /// A kernel that has the allocation as an argument keeps it until it has run.
    pub fn free(&self, address: usize) -> Result {
        let freed = lock(&self.by_address).remove(&address);
        ensure!(freed.is_some(), CL_INVALID_VALUE, "{address:#x} is not an SVM allocation of this context");
        Ok(())
    }

    /// The allocation that an address lies in.
    pub fn find(&self, address: usize) -> Option<Arc<Allocation>> {
        let allocations = lock(&self.by_address);
        let (_, allocation) = allocations.range(..=address).next_back()?;
        allocation.addresses().contains(&address).then(|| allocation.clone())
    }

    /// Checks that bytes which start inside an allocation also end there. Other memory is the host's affair.
    pub fn check(&self, address: usize, size: usize) -> Result {
        let room = self.find(address).map_or(usize::MAX, |allocation| allocation.addresses().end - address);
        ensure!(size <= room, CL_INVALID_VALUE, "size is {size}, but the SVM at {address:#x} has {room} bytes left");
        Ok(())
    }
}
