//! What the device reports and enforces, where the hardware does not decide it.

use opencl_sys as cl;

pub use super::profile::API_EXTENSIONS;
pub use super::profile::native::{ALIGNMENT, GROUP_SIZE, SPIRV_VERSIONS};
use super::profile::native::{IMAGE_2D_SIDE, IMAGE_3D_SIDE, LOCAL_BYTES};
use super::profile::native_dialect;
use super::{DeviceProfile, Hardware, Rule, Testing};
use crate::clc::Dialect;

/// The private and local memory of the work-items that one thread runs at a time.
pub const WORKSPACE_BYTES: usize = 1 << 30;
pub const CONSTANT_BYTES: u64 = 16 << 20;
pub const GLOBAL_VARIABLE_BYTES: usize = 64 << 20;
pub const PARAMETER_BYTES: usize = 4096;
/// What memory holds under a profile where a GPU promises nothing: a NaN as a `float` and as a `double`, and a huge
/// integer.
pub const PATTERN: u32 = 0x7ff5_a5a5;

/// The GPU that the device stands in for, whose limits hold in place of its own.
pub fn profile() -> Option<&'static DeviceProfile> {
    Testing::get().profile.as_ref()
}

/// The extensions and features of the language that it lacks.
pub fn absent() -> &'static [&'static str] {
    profile().map_or(&[], |profile| &profile.absent)
}

/// What its compiler takes beyond the standard.
pub fn dialect() -> &'static Dialect {
    profile().map_or_else(native_dialect, |profile| &profile.dialect)
}

pub fn has(capability: &str) -> bool {
    !absent().contains(&capability)
}

/// For one of [`API_EXTENSIONS`].
pub fn has_api_extension(name: &str) -> bool {
    profile().is_none_or(|profile| profile.has_api_extension(name))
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

/// For a kernel whose own variables have so many bytes.
pub fn local_bytes_for(variables: u64) -> u64 {
    let large = profile().filter(|profile| variables.saturating_add(profile.reserved_bytes) > profile.local_memory);
    local_bytes().max(large.map_or(0, |profile| profile.large_local_memory))
}

/// Of each buffer, and of the origin of a sub-buffer.
pub fn buffer_alignment() -> usize {
    profile().map_or(ALIGNMENT, |profile| profile.buffer_alignment)
}

pub fn image_2d_size() -> [usize; 2] {
    profile().map_or([IMAGE_2D_SIDE; 2], |profile| profile.image_2d_size.map(|side| side as usize))
}

pub fn image_3d_size() -> [usize; 3] {
    profile().map_or([IMAGE_3D_SIDE; 3], |profile| profile.image_3d_size.map(|side| side as usize))
}

pub fn image_layers() -> usize {
    profile().map_or(2048, |profile| profile.image_layers as usize)
}

pub fn image_buffer_texels() -> usize {
    profile().map_or(1 << 27, |profile| profile.image_buffer_size as usize)
}

/// Of the rows of a 2D image that is made from a buffer, in texels. 0 if there are no such images.
pub fn image_pitch_alignment() -> u32 {
    profile().map_or(1, |profile| profile.image_pitch_alignment)
}

/// The same for its start, if that is in the host's memory.
pub fn image_base_alignment() -> u32 {
    profile().map_or(1, |profile| profile.image_base_alignment)
}

/// The bits of `CL_DEVICE_SVM_CAPABILITIES`.
pub fn svm() -> u64 {
    const ALL: u64 = cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
        | cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER
        | cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
        | cl::CL_DEVICE_SVM_ATOMICS;
    profile().map_or(ALL, |profile| profile.svm)
}

/// Whether kernels may use any of the host's memory.
pub fn has_system_svm() -> bool {
    svm() & cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0
}

pub fn spirv_versions() -> &'static [&'static str] {
    &SPIRV_VERSIONS[..profile().map_or(SPIRV_VERSIONS.len(), |profile| profile.spirv_versions)]
}

pub fn queue_properties() -> u64 {
    let has_any_order = profile().is_none_or(|profile| profile.out_of_order_queues);
    cl::CL_QUEUE_PROFILING_ENABLE | if has_any_order { cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE } else { 0 }
}

/// In nanoseconds.
pub fn timer_resolution() -> u64 {
    profile().map_or(1, |profile| profile.timer_resolution)
}

pub fn has_host_timer() -> bool {
    profile().is_none_or(|profile| profile.host_timer)
}

/// For a rule that OpenCL 3.1 has dropped.
pub fn keeps_old_rule(rule: Rule) -> bool {
    profile().is_some_and(|profile| profile.version() < [3, 1, 0] && profile.enforces(rule))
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

/// The work-items of a group that fill the widest registers.
pub fn preferred_group_multiple() -> usize {
    profile().map_or(16, |profile| profile.group_size.min(profile.sub_group_size.into()) as usize)
}

/// A work-item has a private copy of the packet. A profile gets the least that OpenCL allows.
pub fn pipe_packet_bytes() -> u32 {
    profile().map_or(64 << 10, |_| 1024)
}

/// The preferred size and the greatest. A profile gets those of AMD's cards.
pub fn device_queue_bytes() -> [u32; 2] {
    profile().map_or([16 << 20, 64 << 20], |_| [256 << 10, 8 << 20])
}

/// How many events the kernels of one command may hold. A profile gets the least that OpenCL allows.
pub fn device_events() -> u32 {
    profile().map_or(1 << 20, |_| 1024)
}
