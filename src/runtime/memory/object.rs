//! Memory objects, and what is particular to buffers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use opencl_sys as cl;

use super::addressed::Listing;
use super::backing::{Backing, TrackedMapping};
use super::heap::request_memory;
use super::pipe::Pipe;
use super::{Allocation, Copier, HostAccess, Image, MemFlags, Pitches, Region, Transfer};
use crate::check::Holder;
use crate::runtime::observe::MemoryKind;
use crate::runtime::{Context, Identity, Result, Work, ensure, error, limits, lock};

/// An address that the host has given, with its promise that the memory is there.
#[derive(Clone, Copy, Debug)]
pub struct HostMemory(usize);

impl HostMemory {
    /// # Safety
    /// The memory must be as large as the call that it is passed to says, and stay valid while the command or the
    /// object that uses it lives.
    pub unsafe fn new(address: usize) -> HostMemory {
        HostMemory(address)
    }

    pub fn address(self) -> usize {
        self.0
    }
}

/// A buffer, an image or a pipe.
pub struct Memory {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub flags: MemFlags,
    /// As the host gave them.
    pub properties: Vec<u64>,
    pub image: Option<Image>,
    pub pipe: Option<Box<Pipe>>,
    pub(super) backing: Option<Arc<Backing>>,
    pub(super) listing: Option<Box<Listing>>,
    pub(super) storage: Storage,
    pub(super) addresses: Range<usize>,
    pub(super) mappings: Mutex<Mappings>,
}

/// Those that are not yet unmapped, by the address that each has given and its rank among those with that address.
type Mappings = BTreeMap<(usize, usize), Option<Box<TrackedMapping>>>;

fn latest_rank(mappings: &Mappings, address: usize) -> Option<usize> {
    mappings.range((address, 0)..=(address, usize::MAX)).next_back().map(|(&(_, rank), _)| rank)
}

pub(super) enum Storage {
    Own(Allocation),
    Host(HostMemory),
    /// A copy of the host's memory, as a GPU keeps one.
    Apart(Allocation, HostMemory),
    /// Another object's, from an offset on.
    Part(Arc<Memory>, usize),
}

impl Storage {
    /// Storage for a new object, which is not yet filled from the host's memory.
    pub fn new(context: &Context, flags: MemFlags, bytes: usize, host: Option<HostMemory>) -> Result<Storage> {
        ensure!(
            host.is_some() == flags.has(cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR),
            CL_INVALID_HOST_PTR,
            "host_ptr must be given if flags has CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only then"
        );
        ensure!(
            host.is_some() || !flags.is_immutable(),
            CL_INVALID_VALUE,
            "flags has CL_MEM_IMMUTABLE_EXT without CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"
        );
        request_memory()?;
        let own = || {
            Allocation::for_device(
                bytes,
                limits::buffer_alignment(),
                MemoryKind::Device { is_initialised: host.is_some() },
            )
        };
        match host.filter(|_| flags.has(cl::CL_MEM_USE_HOST_PTR)) {
            Some(host) if limits::profile().is_none() || context.svm.find(host.address()).is_some() => {
                Ok(Storage::Host(host))
            }
            Some(host) => Ok(Storage::Apart(own()?, host)),
            None => own().map(Storage::Own),
        }
    }
}

impl Memory {
    pub(super) fn new(context: Arc<Context>, flags: MemFlags, storage: Storage, bytes: usize) -> Result<Memory> {
        let start = match &storage {
            Storage::Own(allocation) | Storage::Apart(allocation, _) => allocation.addresses().start,
            Storage::Host(host) => host.address(),
            Storage::Part(parent, offset) => parent.address() + offset,
        };
        Ok(Memory {
            backing: Backing::of(&storage, start..start + bytes)?,
            identity: Identity::default(),
            context,
            flags,
            properties: Vec::new(),
            image: None,
            pipe: None,
            listing: None,
            storage,
            addresses: start..start + bytes,
            mappings: Mutex::default(),
        })
    }

    pub fn buffer(
        context: Arc<Context>,
        properties: Vec<u64>,
        flags: MemFlags,
        size: usize,
        host: Option<HostMemory>,
        copy: Copier,
    ) -> Result<Arc<Memory>> {
        ensure!(
            limits::may_allocate(size),
            CL_INVALID_BUFFER_SIZE,
            "size is {size}, but must be from 1 to {}",
            limits::allocation_bytes()
        );
        if let Some(host) = host
            && let Some(shared) = context.svm.find(host.address())
        {
            let room = shared.addresses().end - host.address();
            ensure!(size <= room, CL_INVALID_BUFFER_SIZE, "size is {size}, but the SVM at host_ptr has {room} bytes");
            // The object has a shadow of its own, so this one misses what is written through it.
            shared.shadow.iter().for_each(|shadow| shadow.set(host.address()..host.address() + size));
        }
        let storage = Storage::new(&context, flags, size, host)?;
        let is_addressed =
            properties.as_chunks().0.contains(&[cl::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, cl::CL_TRUE.into()]);
        let buffer = Memory { properties, ..Memory::new(context, flags, storage, size)? };
        let buffer = if is_addressed { buffer.with_device_address() } else { Arc::new(buffer) };
        if let Some(host) = host.filter(|host| host.address() != buffer.address()) {
            copy(&buffer.context, Transfer::initial(Region::of_host(host, size)?, buffer.span(0, size)?));
        }
        Ok(buffer)
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: MemFlags, origin: usize, size: usize) -> Result<Arc<Memory>> {
        ensure!(self.parent().is_none(), CL_INVALID_MEM_OBJECT, "buffer is itself a sub-buffer");
        let flags = flags.inheriting(self.flags)?;
        self.span(origin, size)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size of the region is 0");
        ensure!(
            origin.is_multiple_of(limits::buffer_alignment()),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "the origin of the region is {origin}, but must be a multiple of {}",
            limits::buffer_alignment()
        );
        Ok(Arc::new(Memory::new(self.context.clone(), flags, Storage::Part(self.clone(), origin), size)?))
    }

    pub fn address(&self) -> usize {
        self.addresses.start
    }

    pub fn size(&self) -> usize {
        self.addresses.len()
    }

    pub fn holder(&self) -> Holder {
        match &self.image {
            Some(image) => Holder::Image { addresses: self.addresses.clone(), texel_bytes: image.texel_bytes },
            None => Holder::Buffer(self.addresses.clone()),
        }
    }

    /// The object whose memory this one shares.
    pub fn parent(&self) -> Option<&Arc<Memory>> {
        match &self.storage {
            Storage::Part(parent, _) => Some(parent),
            Storage::Own(_) | Storage::Host(_) | Storage::Apart(..) => None,
        }
    }

    /// Checks that this is a buffer, for the argument called `name`.
    pub fn expect_buffer(&self, name: &str) -> Result {
        ensure!(self.image.is_none(), CL_INVALID_MEM_OBJECT, "{name} is an image, not a buffer");
        ensure!(self.pipe.is_none(), CL_INVALID_MEM_OBJECT, "{name} is a pipe, not a buffer");
        Ok(())
    }

    pub fn expect_image(&self, name: &str) -> Result<&Image> {
        self.image.as_ref().ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "{name} is not an image"))
    }

    /// Consecutive bytes.
    pub fn span(self: &Arc<Self>, offset: usize, size: usize) -> Result<Region> {
        self.rectangle([offset, 0, 0], [size, 1, 1], Pitches { row: size, slice: size })
    }

    /// A box whose origin and extent are in bytes, rows and slices.
    pub fn rectangle(self: &Arc<Self>, origin: [usize; 3], extent: [usize; 3], pitches: Pitches) -> Result<Region> {
        Region::of_object(self, origin, extent, pitches)
    }

    /// The host's memory that it was made from, if it uses that.
    pub fn host_address(&self) -> Option<usize> {
        match &self.storage {
            Storage::Own(_) => None,
            Storage::Host(host) | Storage::Apart(_, host) => Some(host.address()),
            Storage::Part(parent, offset) => Some(parent.host_address()? + offset),
        }
    }

    /// Records a mapping of a part of this object, and gives its address and the work of its command.
    pub fn map(self: &Arc<Self>, region: &Region, access: HostAccess) -> Result<(usize, Option<Box<dyn Work>>)> {
        self.flags.allow(access)?;
        let (address, window, work) =
            match self.backing.as_ref().map(|backing| backing.map(self, region, access)).transpose()? {
                Some((address, window, work)) => (address, Some(Box::new(window)), Some(Box::new(work) as _)),
                None => (region.address(), None, None),
            };
        let mut mappings = lock(&self.mappings);
        let rank = latest_rank(&mappings, address).map_or(0, |latest| latest + 1);
        mappings.insert((address, rank), window);
        Ok((address, work))
    }

    pub fn unmap(self: &Arc<Self>, address: usize) -> Result<Option<Box<dyn Work>>> {
        let mut mappings = lock(&self.mappings);
        let window = latest_rank(&mappings, address).and_then(|rank| mappings.remove(&(address, rank)));
        let window = window.ok_or_else(|| error!(CL_INVALID_VALUE, "mapped_ptr is not a mapping of memobj"))?;
        Ok(self.backing.as_ref().zip(window).map(|(backing, window)| Box::new(backing.unmap(self, *window)) as _))
    }

    pub fn map_count(&self) -> usize {
        lock(&self.mappings).len()
    }
}
