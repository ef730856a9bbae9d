//! What the device reports and enforces, where the hardware does not decide it.

pub use super::profile::native::GROUP_SIZE;
use super::profile::native::{IMAGE_2D_SIDE, IMAGE_3D_SIDE, LOCAL_BYTES};
use super::{DeviceProfile, Hardware, Testing};

/// The private and local memory of the work-items that one thread runs at a time.
pub const WORKSPACE_BYTES: usize = 1 << 30;
pub const CONSTANT_BYTES: u64 = 16 << 20;
pub const GLOBAL_VARIABLE_BYTES: usize = 64 << 20;
pub const PARAMETER_BYTES: usize = 4096;
/// The size of `long16`, the largest type.
pub const ALIGNMENT: usize = 128;
pub const IMAGE_LAYERS: usize = 2048;
pub const IMAGE_BUFFER_TEXELS: usize = 1 << 27;

/// The GPU that the device stands in for, whose limits hold in place of its own.
pub fn profile() -> Option<&'static DeviceProfile> {
    Testing::get().profile.as_ref()
}

/// The extensions and features of the language that it lacks.
pub fn absent() -> &'static [&'static str] {
    profile().map_or(&[], |profile| &profile.absent)
}

pub fn has(capability: &str) -> bool {
    !absent().contains(&capability)
}

pub fn group_size() -> u64 {
    profile().map_or(GROUP_SIZE, |profile| profile.group_size)
}

pub fn group_sizes() -> [u64; 3] {
    profile().map_or([GROUP_SIZE; 3], |profile| profile.group_sizes)
}

pub fn local_bytes() -> u64 {
    profile().map_or(LOCAL_BYTES, |profile| profile.local_memory)
}

pub fn image_2d_side() -> usize {
    profile().map_or(IMAGE_2D_SIDE, |profile| profile.image_2d_size)
}

pub fn image_3d_side() -> usize {
    profile().map_or(IMAGE_3D_SIDE, |profile| profile.image_3d_size)
}

/// The machine's memory, or the share of it that our control group may use.
pub fn global_bytes() -> usize {
    profile().map_or_else(Hardware::memory_bytes, |profile| profile.global_memory)
}

/// The least that OpenCL allows as the size of the largest object.
const SURE_ALLOCATION_BYTES: usize = 32 << 20;

/// The size of the largest object.
pub fn allocation_bytes() -> usize {
    let quarter = || (global_bytes() / 4).next_multiple_of(1 << 20).max(SURE_ALLOCATION_BYTES);
    profile().map_or_else(quarter, |profile| profile.allocation_size)
}

/// Whether an object may have this size. A small one does not wait for the machine to be examined.
pub fn may_allocate(bytes: usize) -> bool {
    bytes > 0 && ((bytes <= SURE_ALLOCATION_BYTES && profile().is_none()) || bytes <= allocation_bytes())
}
