//! The memory that stands for one captured block.

use std::cell::Cell;
use std::ffi::{CString, c_char};
use std::ptr::{null, null_mut};

use cranecl::diagnostic::printable;
use cranecl::runtime::capture::{Access, Block, BlockKind, Image};
use opencl_sys::{self as cl, cl_int};

use super::Host;
use crate::Result;
use crate::client::{Handle, Object, call, check, create};

const PAGE_BYTES: usize = 4096;

type HostAlloc = unsafe extern "C" fn(Handle, *const u64, usize, u32, *mut cl_int) -> usize;
type DeviceAlloc = unsafe extern "C" fn(Handle, Handle, *const u64, usize, u32, *mut cl_int) -> usize;
type Free = unsafe extern "C" fn(Handle, usize) -> cl_int;
type Memcpy = unsafe extern "C" fn(Handle, u32, usize, usize, usize, u32, *const Handle, *mut Handle) -> cl_int;
type Restore = unsafe extern "C" fn(Handle, Handle, usize, usize, *const u8, *const u8) -> cl_int;
type FindVariable = unsafe extern "C" fn(Handle, Handle, *const c_char, usize, *mut usize, *mut usize) -> cl_int;

pub struct Storage<'a> {
    host: &'a Host,
    pub block: &'a Block,
    /// A device without USM or without fine grain gets coarse-grained SVM, which is the same to a lone kernel.
    pub kind: BlockKind,
    pub object: Option<Object>,
    image: Option<Image>,
    /// 0 if it has none.
    pub address: usize,
    _of_host: Vec<Cell<u8>>,
}

pub fn flags_of(access: Access) -> u64 {
    match access {
        Access::ReadWrite => cl::CL_MEM_READ_WRITE,
        Access::ReadOnly => cl::CL_MEM_READ_ONLY,
        Access::WriteOnly => cl::CL_MEM_WRITE_ONLY,
    }
}

pub fn is_svm(kind: &BlockKind) -> bool {
    matches!(kind, BlockKind::CoarseSvm | BlockKind::FineSvm | BlockKind::AtomicSvm)
}

pub fn is_usm(kind: &BlockKind) -> bool {
    matches!(kind, BlockKind::HostUsm | BlockKind::SharedUsm | BlockKind::DeviceUsm)
}

impl<'a> Storage<'a> {
    /// It has no contents yet. `image` is that of a block of this kind.
    pub fn new(
        host: &'a Host,
        block: &'a Block,
        access: Access,
        image: Option<Image>,
        program: &Object,
    ) -> Result<Self> {
        let (kind, flags, size) = (block.kind.clone(), flags_of(access), block.size());
        let mut storage = Storage { host, block, kind, object: None, image, address: 0, _of_host: Vec::new() };
        match (&block.kind, image) {
            (_, Some(image)) => storage.object = Some(host.image(&image, flags, None)?),
            (BlockKind::Buffer | BlockKind::Image, _) => storage.object = Some(host.buffer(flags, size, 0)?),
            (BlockKind::Addressed, _) => storage.address_buffer(flags)?,
            (BlockKind::Variable { name, rank, .. }, _) => storage.find_variable(program, name, *rank)?,
            (BlockKind::Host, _) => {
                storage._of_host = vec![Cell::new(0); size + PAGE_BYTES];
                let start = storage._of_host.as_ptr() as usize;
                storage.address = start + block.address.wrapping_sub(start) % PAGE_BYTES;
            }
            (kind, _) if is_usm(kind) && host.has_extension("cl_intel_unified_shared_memory") => {
                storage.allocate_usm()?
            }
            _ => storage.allocate_svm(flags)?,
        }
        Ok(storage)
    }

    /// Other drivers may refuse any but their own.
    fn alignment(&self) -> u32 {
        if self.host.foreign.is_some() { 0 } else { 1 << (self.block.address | PAGE_BYTES).trailing_zeros() }
    }

    fn allocate_svm(&mut self, flags: u64) -> Result<()> {
        let offered = self.host.device_info(cl::CL_DEVICE_SVM_CAPABILITIES).first().copied().map_or(0, u64::from);
        let has = |capabilities| offered & capabilities == capabilities;
        let (fine, atomics) = (cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER, cl::CL_DEVICE_SVM_ATOMICS);
        let grain;
        (self.kind, grain) = match self.kind {
            _ if offered == 0 => return Err("the device has no shared virtual memory".into()),
            BlockKind::AtomicSvm if has(fine | atomics) => {
                (BlockKind::AtomicSvm, cl::CL_MEM_SVM_FINE_GRAIN_BUFFER | cl::CL_MEM_SVM_ATOMICS)
            }
            BlockKind::FineSvm if has(fine) => (BlockKind::FineSvm, cl::CL_MEM_SVM_FINE_GRAIN_BUFFER),
            _ => (BlockKind::CoarseSvm, 0),
        };
        let (allocate, size) = (self.host.table.clSVMAlloc.ok_or("the driver has no clSVMAlloc")?, self.block.size());
        // SAFETY: it takes only a handle and numbers.
        self.address = unsafe { allocate(self.host.context(), flags | grain, size, self.alignment()) } as usize;
        if self.address == 0 { Err(format!("clSVMAlloc has refused {size} bytes").into()) } else { Ok(()) }
    }

    fn allocate_usm(&mut self) -> Result<()> {
        let (host, size, align, mut code) = (self.host, self.block.size(), self.alignment(), cl::CL_SUCCESS);
        let (context, device) = (host.context(), host.client.device);
        // SAFETY: the functions have these types, and take no list.
        self.address = unsafe {
            match self.kind {
                BlockKind::HostUsm => {
                    host.function::<HostAlloc>(c"clHostMemAllocINTEL")?(context, null(), size, align, &mut code)
                }
                _ => {
                    let name = if self.kind == BlockKind::DeviceUsm {
                        c"clDeviceMemAllocINTEL"
                    } else {
                        c"clSharedMemAllocINTEL"
                    };
                    host.function::<DeviceAlloc>(name)?(context, device, null(), size, align, &mut code)
                }
            }
        };
        check("the allocation of USM", code)
    }

    fn address_buffer(&mut self, flags: u64) -> Result<()> {
        if !self.host.has_extension("cl_ext_buffer_device_address") {
            return Err("the device does not have cl_ext_buffer_device_address".into());
        }
        let (table, context, size) = (self.host.table, self.host.context(), self.block.size());
        let (list, room) =
            ([cl::CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, cl::CL_TRUE.into(), 0], (&raw mut self.address).cast());
        // SAFETY: the list ends with 0, and the answer has the room that is claimed.
        unsafe {
            let made = create!(
                table,
                clCreateBufferWithProperties(context, list.as_ptr(), flags, size, null_mut()),
                clReleaseMemObject
            );
            let buffer = self.object.insert(made?).handle;
            call!(
                table,
                clGetMemObjectInfo(buffer, cl::CL_MEM_DEVICE_ADDRESS_EXT, size_of::<usize>(), room, null_mut())
            )
        }
    }

    /// Edited source may lack it.
    fn find_variable(&mut self, program: &Object, name: &str, rank: usize) -> Result<()> {
        let (host, shown, name, mut size) = (self.host, printable(name), CString::new(name)?, 0);
        if host.foreign.is_some() {
            return match self.kind {
                BlockKind::Variable { has_first_value: true, .. } => Ok(()),
                _ => {
                    Err(format!("earlier launches have changed the variable '{shown}', which only CraneCL can set")
                        .into())
                }
            };
        }
        // SAFETY: the function has this type, and the name is a C string.
        check("clFindVariableCRANECL", unsafe {
            let find = host.function::<FindVariable>(c"clFindVariableCRANECL")?;
            find(host.client.device, program.handle, name.as_ptr(), rank, &mut size, &mut self.address)
        })?;
        match self.block.size() {
            captured if captured == size || self.address == 0 => Ok(()),
            captured => {
                Err(format!("the variable '{shown}' has {size} bytes, but had {captured} in the capture").into())
            }
        }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        assert_eq!(bytes.len(), self.block.size());
        let (host, handle) = (self.host, self.object.as_ref().map_or(null_mut(), |object| object.handle));
        let is_packed = |image: Image| {
            image.texel_bytes().map(|texel| texel * image.size.iter().product::<usize>()) == Some(bytes.len())
        };
        let may_be_unset = host.foreign.is_none()
            && self.image.is_none_or(is_packed)
            && (self.object.is_some() || is_svm(&self.kind) || is_usm(&self.kind));
        // SAFETY: the memory has the size of the block, as a valid capture's image and bits do, and all calls block.
        unsafe {
            match (self.block.unset.as_ref().filter(|_| may_be_unset), &self.object, &self.image) {
                (Some(unset), ..) => {
                    let restore = host.function::<Restore>(c"clRestoreCRANECL")?;
                    check(
                        "clRestoreCRANECL",
                        restore(host.context(), handle, self.address, bytes.len(), bytes.as_ptr(), unset.as_ptr()),
                    )
                }
                (_, Some(object), Some(image)) => host.write_image(object, image, bytes),
                (_, Some(_), None) => {
                    let (queue, from) = (host.queue(), bytes.as_ptr().cast());
                    call!(
                        host.table,
                        clEnqueueWriteBuffer(queue, handle, 1, 0, bytes.len(), from, 0, null(), null_mut())
                    )
                }
                // An edit may have given it another first value.
                _ if matches!(self.kind, BlockKind::Variable { has_first_value: true, .. }) || self.address == 0 => {
                    Ok(())
                }
                _ => self.copy(self.address, bytes.as_ptr() as usize),
            }
        }
    }

    /// `None` for a variable that the program lacks, or does not show.
    pub fn read(&self) -> Result<Option<Vec<u8>>> {
        let mut bytes = self.block.before.to_vec();
        match (&self.object, &self.image) {
            // SAFETY: the bytes have the size of the block, as a valid capture's image does.
            (Some(object), Some(image)) => unsafe { self.host.read_image(object, image, &mut bytes) }?,
            (Some(object), None) => self.host.read_buffer(object, &mut bytes)?,
            _ if self.address == 0 => return Ok(None),
            // SAFETY: both have the size of the block.
            _ => unsafe { self.copy(bytes.as_mut_ptr() as usize, self.address) }?,
        }
        Ok(Some(bytes))
    }

    /// # Safety
    /// One address must be its own, and the other that of as many bytes of the host's.
    unsafe fn copy(&self, to: usize, from: usize) -> Result<()> {
        let (host, queue, size) = (self.host, self.host.queue(), self.block.size());
        // SAFETY: the caller's promise, and the calls block.
        unsafe {
            if is_svm(&self.kind) {
                call!(
                    host.table,
                    clEnqueueSVMMemcpy(queue, 1, to as Handle, from as Handle, size, 0, null(), null_mut())
                )
            } else if is_usm(&self.kind) {
                let copy = host.function::<Memcpy>(c"clEnqueueMemcpyINTEL")?;
                check("clEnqueueMemcpyINTEL", copy(queue, 1, to, from, size, 0, null(), null_mut()))
            } else {
                std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, size);
                Ok(())
            }
        }
    }
}

impl Drop for Storage<'_> {
    fn drop(&mut self) {
        // SAFETY: the address comes from the matching allocation, and no command is left that uses it.
        unsafe {
            match self.address {
                0 => {}
                address if is_svm(&self.kind) => {
                    self.host.table.clSVMFree.inspect(|free| free(self.host.context(), address as Handle));
                }
                address if is_usm(&self.kind) => {
                    _ = self
                        .host
                        .function::<Free>(c"clMemBlockingFreeINTEL")
                        .map(|free| free(self.host.context(), address));
                }
                _ => {}
            }
        }
    }
}

impl Host {
    /// It uses the memory at `address`, unless that is 0. Such memory must outlive it.
    pub(super) fn buffer(&self, flags: u64, size: usize, address: usize) -> Result<Object> {
        let flags = flags | if address == 0 { 0 } else { cl::CL_MEM_USE_HOST_PTR };
        // SAFETY: an address lies in the storage of a block, which has room for the object and is dropped after it.
        unsafe {
            create!(self.table, clCreateBuffer(self.context(), flags, size, address as Handle), clReleaseMemObject)
        }
    }

    pub(super) fn read_buffer(&self, buffer: &Object, bytes: &mut [u8]) -> Result<()> {
        let (queue, size, to) = (self.queue(), bytes.len(), bytes.as_mut_ptr().cast());
        // SAFETY: the slice has the room that is claimed, and the call blocks until it is filled.
        unsafe { call!(self.table, clEnqueueReadBuffer(queue, buffer.handle, 1, 0, size, to, 0, null(), null_mut())) }
    }
}
