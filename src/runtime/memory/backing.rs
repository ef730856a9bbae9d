//! What the test device keeps beside a memory object: its shadow, its mappings, and the host's own copy of it.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::heap::announce;
use super::object::Storage;
use super::{Allocation, HostAccess, HostMemory, Memory, Region, Transfer};
use crate::check::{ArgumentMemory, Mapped, MappedParts, Mode, Permissions, Shadow};
use crate::runtime::observe::{self, MemoryKind};
use crate::runtime::os::Fenced;
use crate::runtime::{HostView, Intent, Pace, Result, Staging, Work, error, limits, lock};

/// An object shares it with its sub-buffers, and with the images that are made from it.
pub struct Backing {
    addresses: Range<usize>,
    pub shadow: Option<Arc<Shadow>>,
    mapped: Mutex<MappedParts>,
    mirror: Mutex<Mirror>,
    /// The memory is the host's own.
    is_borrowed: bool,
}

/// Where the host sees the object while it is mapped.
enum Mirror {
    /// Where the device does.
    None,
    Host(HostMemory),
    /// Made for the first mapping.
    Own(Option<Allocation>),
}

/// A mapping on the test device.
pub struct TrackedMapping {
    mapped: Arc<Mapped>,
    /// The part of the object, and the host's copy of that if it has one. Neither keeps the object alive.
    regions: (Region, Option<Region>),
    view: Option<Arc<HostView>>,
}

/// The work of a map or an unmap command.
pub struct Remap {
    transfer: Option<Transfer>,
    mapped: Arc<Mapped>,
    is_map: bool,
    memory: Arc<Memory>,
    intent: Intent,
}

impl Backing {
    /// `None` unless the device is being tested with.
    pub(super) fn of(storage: &Storage, addresses: Range<usize>) -> Result<Option<Arc<Backing>>> {
        let (shadow, mirror) = match storage {
            Storage::Part(parent, _) => return Ok(parent.backing.clone()),
            Storage::Own(own) => (own.shadow.clone(), limits::profile().map_or(Mirror::None, |_| Mirror::Own(None))),
            Storage::Apart(own, host) => {
                observe::notify(|observer| observer.memory_replicated(&addresses, host.address()));
                (own.shadow.clone(), Mirror::Host(*host))
            }
            Storage::Host(_) => {
                let shadow = announce(addresses.clone(), MemoryKind::Host);
                (shadow.map_err(|reason| error!(CL_OUT_OF_HOST_MEMORY, "{reason}"))?, Mirror::None)
            }
        };
        let is_needed = shadow.is_some() || limits::profile().is_some();
        let (mapped, mirror, is_borrowed) = (Mutex::default(), Mutex::new(mirror), matches!(storage, Storage::Host(_)));
        Ok(is_needed.then(|| Arc::new(Backing { addresses, shadow, mapped, mirror, is_borrowed })))
    }

    /// The address at which the host sees one of the device's.
    pub(super) fn host_address(&self, address: usize) -> Result<usize> {
        let start = match &mut *lock(&self.mirror) {
            Mirror::None => self.addresses.start,
            Mirror::Host(host) => host.address(),
            Mirror::Own(Some(own)) => own.addresses().start,
            Mirror::Own(none) => {
                let (own, _opening) =
                    Allocation::for_mapping(self.addresses.len(), limits::ALIGNMENT, Fenced::Mapping)?;
                none.insert(own.patterned()).addresses().start
            }
        };
        Ok(start + (address - self.addresses.start))
    }

    /// Gives the host's address too.
    pub(super) fn map(
        &self,
        memory: &Arc<Memory>,
        region: &Region,
        access: HostAccess,
    ) -> Result<(usize, TrackedMapping, Remap)> {
        let address = self.host_address(region.address())?;
        let mapped = Arc::new(Mapped {
            addresses: region.bounds(),
            is_for_writing: access.writes,
            is_active: AtomicBool::new(false),
        });
        lock(&self.mapped).insert(mapped.clone());
        let regions =
            || (region.moved_to(region.address()), (address != region.address()).then(|| region.moved_to(address)));
        let (own, mirrored) = regions();
        let is_borrowed = memory.host_address().is_some();
        // The host's own memory may be constant, as long as no command changes the object.
        let copy = if is_borrowed { Transfer::sparing } else { Transfer::new };
        let transfer = mirrored.filter(|_| !access.discards).map(|mirrored| copy(own, mirrored));
        let view = observe::follows_commands()
            .then(|| HostView::new(region.moved_to(address).byte_set(), access.writes, is_borrowed));
        let intent = view.clone().map_or_else(Intent::default, |view| {
            let mut intent = Intent::of_map(view, (!access.discards).then(|| region.touch(Mode::Read)));
            if transfer.is_some() {
                intent.reach.push((region.moved_to(address).bounds(), true));
                intent.target = is_borrowed.then(|| region.moved_to(address).byte_set());
            }
            intent
        });
        let remap = Remap { transfer, mapped: mapped.clone(), is_map: true, memory: memory.clone(), intent };
        Ok((address, TrackedMapping { mapped, regions: regions(), view }, remap))
    }

    pub(super) fn unmap(
        &self,
        memory: &Arc<Memory>,
        TrackedMapping { mapped, regions: (own, mirrored), view }: TrackedMapping,
    ) -> Remap {
        lock(&self.mapped).remove(&mapped);
        let intent = Intent::of_unmap(view.map(|view| (view, own.byte_set())), &memory.holder());
        let transfer = mirrored.filter(|_| mapped.is_for_writing).map(|mirrored| Transfer::new(mirrored, own));
        Remap { transfer, mapped, is_map: false, memory: memory.clone(), intent }
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        if self.is_borrowed {
            observe::notify(|observer| observer.memory_released(&self.addresses));
        }
    }
}

impl Memory {
    pub(super) fn shadow(&self) -> Option<&Arc<Shadow>> {
        self.backing.as_ref()?.shadow.as_ref()
    }

    /// Takes note that code which no check follows may write all of it.
    pub fn assume_set(&self) {
        self.shadow().into_iter().for_each(|shadow| shadow.set(self.addresses.clone()));
    }

    pub(in crate::runtime) fn target(&self) -> Option<ArgumentMemory> {
        let (backing, own) = (self.backing.as_ref()?, &self.addresses);
        Some(ArgumentMemory {
            shadow: backing.shadow.clone()?,
            addresses: own.clone(),
            permissions: Permissions { mapped: lock(&backing.mapped).overlapping(own), ..self.flags.permissions() },
            holder: self.holder(),
            is_traced: false,
        })
    }
}

impl Work for Remap {
    fn tasks(&self) -> u64 {
        self.transfer.as_ref().map_or(1, Work::tasks)
    }

    fn pace(&self) -> Pace {
        self.transfer.as_ref().map_or(Pace::Brief, Work::pace)
    }

    fn run(&self, tasks: Range<u64>) -> Result {
        self.transfer.as_ref().map_or(Ok(()), |transfer| transfer.run(tasks))
    }

    fn conclude(&self, _: Option<Duration>) {
        observe::notify(|observer| match self.is_map {
            true => observer.memory_mapped(&self.mapped, self.memory.shadow().map(Arc::as_ref)),
            false => observer.memory_unmapped(&self.mapped),
        });
    }

    fn intent(&self) -> Intent {
        self.intent.clone()
    }

    fn divert(&self) -> Option<Arc<Staging>> {
        // Through another mapping, the host may be using the same bytes.
        let near = lock(&self.memory.backing.as_ref()?.mapped).overlapping(&self.mapped.addresses);
        self.transfer.as_ref().filter(|_| near.iter().all(|mapped| Arc::ptr_eq(mapped, &self.mapped)))?.divert()
    }

    fn describe(&self) -> String {
        format!("{} bytes", self.mapped.addresses.len())
    }
}
