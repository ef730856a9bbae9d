//! Shared virtual memory. Kernels can reach any address of the process, so all three kinds are plain memory. The
//! context remembers its allocations, so that the compiler learns which arguments cannot overlap.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use opencl_sys as cl;

use super::heap::request_memory;
use super::{Allocation, HostAccess, HostMemory, MemFlags, Region, Users, UsmRequest};
use crate::check::{Mapped, Mode, Permissions, Shadow, Sharing, Touch};
use crate::pages::page_bytes;
use crate::runtime::observe::{self, MemoryKind};
use crate::runtime::os::Fenced;
use crate::runtime::{Caller, HostCall, HostView, Intent, Result, Work, ensure, error, limits, lock};

/// The check `access` keeps the addresses of freed allocations, so that they are not given out again. It gives their
/// pages back, so the limits are those of the address space and of the system's count of mappings.
const FREED_BYTES: usize = 1 << 40;
const FREED_ALLOCATIONS: usize = 16384;
const FREED_RETRIED: usize = 64;

#[derive(Default)]
pub struct Svm {
    by_address: Mutex<BTreeMap<usize, Shared>>,
    freed: Mutex<Freed>,
    /// By the kind of USM.
    pub(super) indirect_users: [Arc<Users>; 3],
}

#[derive(Default)]
struct Freed {
    /// Oldest first.
    allocations: VecDeque<Arc<Allocation>>,
    bytes: usize,
}

impl Freed {
    fn keep(&mut self, allocation: Arc<Allocation>) {
        allocation.stop_counting();
        self.bytes += allocation.addresses().len();
        self.allocations.push_back(allocation);
        // A command that holds one may need the contents, so those that were held get some more chances.
        let latest = self.allocations.iter_mut().rev().take(FREED_RETRIED);
        latest.filter_map(Arc::get_mut).for_each(Allocation::discard_contents);
        while self.allocations.len() > FREED_ALLOCATIONS || self.bytes > FREED_BYTES {
            self.bytes -= self.allocations.pop_front().map_or(0, |oldest| oldest.addresses().len());
        }
    }
}

#[derive(Clone)]
pub(super) struct Shared {
    pub allocation: Arc<Allocation>,
    pub usm: Option<UsmRequest>,
    /// Its mappings by their first addresses, if observers want to know.
    views: Arc<Mutex<BTreeMap<usize, Vec<Arc<HostView>>>>>,
}

impl Svm {
    pub fn allocate(&self, flags: cl::cl_svm_mem_flags, size: usize, alignment: usize) -> Result<usize> {
        let access = flags & !(cl::CL_MEM_SVM_FINE_GRAIN_BUFFER | cl::CL_MEM_SVM_ATOMICS);
        ensure!(
            access & !(cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY) == 0,
            CL_INVALID_VALUE,
            "flags is {flags:#x}, which has bits that do not apply to SVM"
        );
        let access = MemFlags::new(access)?;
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
        let grain = if is_coarse { cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER } else { cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER };
        let needed = grain | if flags & cl::CL_MEM_SVM_ATOMICS == 0 { 0 } else { cl::CL_DEVICE_SVM_ATOMICS };
        ensure!(needed & !limits::svm() == 0, CL_INVALID_VALUE, "the device does not have this kind of SVM");
        request_memory()?;
        let fine = if flags & cl::CL_MEM_SVM_ATOMICS == 0 { Sharing::Fine } else { Sharing::Atomic };
        let sharing = Some(if is_coarse { Sharing::Coarse } else { fine });
        let kind = MemoryKind::Svm(Permissions { sharing, ..access.permissions() });
        let allocation = Allocation::for_device(size, alignment.max(limits::buffer_alignment()), kind)?;
        allocation.blame(None, observe::caller());
        Ok(self.insert(allocation, None))
    }

    pub(super) fn insert(&self, allocation: Allocation, usm: Option<UsmRequest>) -> usize {
        let address = allocation.addresses().start;
        lock(&self.by_address).insert(address, Shared { allocation: Arc::new(allocation), usm, views: Arc::default() });
        address
    }

    /// A kernel that has the allocation as an argument keeps it until it has run. `caller` is `None` for a command.
    pub fn free(&self, address: usize, caller: Option<Caller>) -> Result {
        ensure!(
            self.find_unified(address).is_none(),
            CL_INVALID_VALUE,
            "{address:#x} is USM, which clMemFreeINTEL frees"
        );
        self.remove(address, caller)
    }

    pub(super) fn remove(&self, address: usize, caller: Option<Caller>) -> Result {
        let removed = lock(&self.by_address).remove(&address);
        let Shared { allocation, usm, .. } =
            removed.ok_or_else(|| error!(CL_INVALID_VALUE, "{address:#x} is not an SVM allocation of this context"))?;
        let Some(shadow) = &allocation.shadow else { return Ok(()) };
        observe::notify(|observer| observer.host_frees_svm(&allocation.holder(), caller.as_ref()));
        if usm.is_none() {
            allocation.blame(Some(Fenced::FreedSvm), caller.unwrap_or_default());
        }
        observe::notify(|observer| observer.memory_freed(shadow));
        if shadow.permissions().is_freed {
            lock(&self.freed).keep(allocation);
        }
        Ok(())
    }

    /// Looks at the allocation that an address lies in.
    pub(super) fn inspect<T>(&self, address: usize, look: impl FnOnce(&Shared) -> Option<T>) -> Option<T> {
        let allocations = lock(&self.by_address);
        let (_, shared) = allocations.range(..=address).next_back()?;
        shared.allocation.addresses().contains(&address).then(|| look(shared))?
    }

    /// The host must map such an allocation, and kernels must keep off meanwhile.
    fn coarse(&self, address: usize) -> Option<Shared> {
        self.inspect(address, |shared| (shared.allocation.sharing == Some(Sharing::Coarse)).then(|| shared.clone()))
    }

    /// The allocation of SVM or USM that an address lies in.
    pub fn find(&self, address: usize) -> Option<Arc<Allocation>> {
        self.inspect(address, |shared| Some(shared.allocation.clone()))
    }

    pub fn all(&self) -> Vec<Arc<Allocation>> {
        lock(&self.by_address).values().map(|shared| shared.allocation.clone()).collect()
    }

    /// Whether the device can use the address. The one just past an allocation still belongs to it.
    pub fn is_shared(&self, address: usize) -> bool {
        limits::has_system_svm() || self.find(address).or_else(|| self.find(address.wrapping_sub(1))).is_some()
    }

    pub fn find_freed(&self, address: usize) -> Option<Arc<Allocation>> {
        lock(&self.freed).allocations.iter().find(|allocation| allocation.addresses().contains(&address)).cloned()
    }

    fn coarse_shadow(&self, address: usize) -> Option<Arc<Shadow>> {
        self.coarse(address)?.allocation.shadow.clone()
    }

    /// What a map command means to do.
    pub fn intend_map(&self, address: usize, size: usize, access: HostAccess) -> Intent {
        let Some(shared) = self.coarse(address) else { return Intent::default() };
        let view = HostView::new((address..address + size).into(), access.writes, false);
        lock(&shared.views).entry(address).or_default().push(view.clone());
        let read = Touch::new(address..address + size, Mode::Read, shared.allocation.holder());
        Intent::of_map(view, Some(read).filter(|_| !access.discards))
    }

    /// The host loses only the latest mapping from this address, or all of the allocation if there is none.
    pub fn intend_unmap(&self, address: usize) -> Intent {
        let Some(shared) = self.coarse(address) else { return Intent::default() };
        let mut all = lock(&shared.views);
        let ended: Vec<_> = match all.get_mut(&address).and_then(Vec::pop) {
            Some(latest) => vec![latest],
            None => std::mem::take(&mut *all).into_values().flatten().collect(),
        };
        if all.get(&address).is_some_and(Vec::is_empty) {
            all.remove(&address);
        }
        Intent::of_unmap(ended.into_iter().map(|view| (view.clone(), view.bytes.clone())), &shared.allocation.holder())
    }

    /// The work of a map command, which only checks need.
    pub fn map(&self, address: usize, size: usize, access: HostAccess) -> Option<Box<dyn Work>> {
        let shadow = self.coarse_shadow(address)?;
        let mapped = Arc::new(Mapped {
            addresses: address..address + size,
            is_for_writing: access.writes,
            is_active: false.into(),
        });
        shadow.permissions().mapped.insert(mapped.clone());
        Some(Box::new(HostCall::new(move || observe::notify(|observer| observer.memory_mapped(&mapped, None)))))
    }

    /// Not every driver counts mappings of SVM, so for kernels all from this address end. If there is none, all of the
    /// allocation do.
    pub fn unmap(&self, address: usize) -> Option<Box<dyn Work>> {
        let shadow = self.coarse_shadow(address)?;
        let all = &mut shadow.permissions().mapped;
        let mut ended: Vec<_> = all.starting_at(address).cloned().collect();
        if ended.is_empty() {
            ended.extend(all.iter().cloned());
        }
        ended.iter().for_each(|mapped| all.remove(mapped));
        let end = move || ended.iter().for_each(|mapped| observe::notify(|observer| observer.memory_unmapped(mapped)));
        Some(Box::new(HostCall::new(end)))
    }

    /// Bytes that start inside an allocation must also end there. Other memory is the host's affair.
    pub fn region(&self, memory: HostMemory, size: usize) -> Result<Region> {
        let (address, allocation) = (memory.address(), self.find(memory.address()));
        let room = allocation.as_ref().map_or(usize::MAX, |allocation| allocation.addresses().end - address);
        ensure!(
            size <= room,
            CL_INVALID_VALUE,
            "size is {size}, but the allocation at {address:#x} has {room} bytes left"
        );
        Ok(Region::of_host(memory, size)?.in_allocation(allocation))
    }

    /// For the host's side of a read or a write, which may lie in USM.
    pub fn locate(&self, region: Region) -> Region {
        let holds = |shared: &&Shared| shared.usm.is_some() && region.bounds().end <= shared.allocation.addresses().end;
        let allocation = self.inspect(region.address(), |shared| Some(Some(shared).filter(holds)?.allocation.clone()));
        region.in_allocation(allocation)
    }
}
