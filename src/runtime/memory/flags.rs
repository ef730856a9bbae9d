//! The flags of a memory object.

use opencl_sys as cl;

use crate::check::Permissions;
use crate::runtime::{Result, ensure, limits};

const KERNEL_ACCESS: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
const HOST_ACCESS: u64 = cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS;
const WRITING: u64 = cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_HOST_WRITE_ONLY;
const PLACEMENT: u64 = cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;

/// Flags that do not contradict each other.
#[derive(Clone, Copy, Debug)]
pub struct MemFlags(u64);

/// What the host wants to do with an object's contents.
#[derive(Clone, Copy, Debug)]
pub struct HostAccess {
    reads: bool,
    pub(super) writes: bool,
    /// The old contents do not matter.
    pub(super) discards: bool,
}

impl HostAccess {
    pub const READ: HostAccess = HostAccess { reads: true, writes: false, discards: false };
    pub const WRITE: HostAccess = HostAccess { reads: false, writes: true, discards: false };

    pub fn of_map(flags: cl::cl_map_flags) -> Result<HostAccess> {
        ensure!(
            flags & !(cl::CL_MAP_READ | cl::CL_MAP_WRITE) == 0 || flags == cl::CL_MAP_WRITE_INVALIDATE_REGION,
            CL_INVALID_VALUE,
            "map_flags is {flags:#x}, but must be made of CL_MAP_READ and CL_MAP_WRITE, or be \
             CL_MAP_WRITE_INVALIDATE_REGION alone"
        );
        Ok(HostAccess {
            reads: flags & cl::CL_MAP_READ != 0,
            writes: flags & !cl::CL_MAP_READ != 0,
            discards: flags == cl::CL_MAP_WRITE_INVALIDATE_REGION,
        })
    }
}

impl MemFlags {
    pub fn new(bits: cl::cl_mem_flags) -> Result<MemFlags> {
        let immutable = bits & cl::CL_MEM_IMMUTABLE_EXT;
        let is_immutable = immutable != 0 && limits::has_api_extension("cl_ext_immutable_memory_objects");
        let optional = if is_immutable { immutable } else { 0 };
        let unknown = bits & !(KERNEL_ACCESS | HOST_ACCESS | PLACEMENT | cl::CL_MEM_KERNEL_READ_AND_WRITE | optional);
        ensure!(unknown == 0, CL_INVALID_VALUE, "flags has the unknown bits {unknown:#x}");
        ensure!((bits & KERNEL_ACCESS).count_ones() <= 1, CL_INVALID_VALUE, "flags has two kinds of kernel access");
        ensure!((bits & HOST_ACCESS).count_ones() <= 1, CL_INVALID_VALUE, "flags has two kinds of host access");
        ensure!(
            bits & cl::CL_MEM_USE_HOST_PTR == 0 || bits & PLACEMENT == cl::CL_MEM_USE_HOST_PTR,
            CL_INVALID_VALUE,
            "flags has CL_MEM_USE_HOST_PTR together with CL_MEM_ALLOC_HOST_PTR or CL_MEM_COPY_HOST_PTR"
        );
        ensure!(!is_immutable || bits & WRITING == 0, CL_INVALID_VALUE, "flags lets an immutable object be written");
        Ok(MemFlags(bits))
    }

    pub fn bits(self) -> cl::cl_mem_flags {
        self.0
    }

    pub fn has(self, any_of: cl::cl_mem_flags) -> bool {
        self.0 & any_of != 0
    }

    pub fn is_immutable(self) -> bool {
        self.has(cl::CL_MEM_IMMUTABLE_EXT)
    }

    pub(super) fn permissions(self) -> Permissions {
        let (is_read_only, is_write_only) =
            (self.has(cl::CL_MEM_READ_ONLY) || self.is_immutable(), self.has(cl::CL_MEM_WRITE_ONLY));
        Permissions { is_read_only, is_write_only, ..Permissions::default() }
    }

    /// The flags of a sub-buffer or an image that shares the memory of an object with the flags `parent`.
    pub(super) fn inheriting(self, parent: MemFlags) -> Result<MemFlags> {
        ensure!(!self.has(PLACEMENT), CL_INVALID_VALUE, "flags must leave CL_MEM_*_HOST_PTR to the parent object");
        let inherit = |group| if self.has(group) { self.0 & group } else { parent.0 & group };
        let (kernel, host) = (inherit(KERNEL_ACCESS), inherit(HOST_ACCESS));
        ensure!(
            !parent.has(cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY) || parent.has(kernel),
            CL_INVALID_VALUE,
            "flags gives kernels an access that the parent object denies them"
        );
        ensure!(
            !parent.has(HOST_ACCESS) || parent.has(host) || host == cl::CL_MEM_HOST_NO_ACCESS,
            CL_INVALID_VALUE,
            "flags gives the host an access that the parent object denies it"
        );
        ensure!(
            !parent.is_immutable() || !self.has(WRITING),
            CL_INVALID_VALUE,
            "flags lets a part of an immutable object be written"
        );
        let immutable = (self.0 | parent.0) & cl::CL_MEM_IMMUTABLE_EXT;
        let access = (kernel | host) & if immutable == 0 { u64::MAX } else { !WRITING };
        Ok(MemFlags(access | immutable | parent.0 & PLACEMENT))
    }

    pub fn allow(self, access: HostAccess) -> Result {
        ensure!(
            !(access.reads && self.has(cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_NO_ACCESS)),
            CL_INVALID_OPERATION,
            "the host may not read an object made with CL_MEM_HOST_WRITE_ONLY or CL_MEM_HOST_NO_ACCESS"
        );
        ensure!(
            !(access.writes && self.has(cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS)),
            CL_INVALID_OPERATION,
            "the host may not write an object made with CL_MEM_HOST_READ_ONLY or CL_MEM_HOST_NO_ACCESS"
        );
        if access.writes { self.allow_change() } else { Ok(()) }
    }

    pub(super) fn allow_change(self) -> Result {
        ensure!(
            !self.is_immutable(),
            CL_INVALID_OPERATION,
            "nothing may write an object made with CL_MEM_IMMUTABLE_EXT"
        );
        Ok(())
    }
}
