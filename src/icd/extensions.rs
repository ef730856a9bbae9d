//! The extensions of the API: their versions, and what a device says about them.

use opencl_sys::*;

use super::query::{Answer, list, value};
use crate::builtins::Capability;
use crate::builtins::services::DEVICE_ENQUEUE;
use crate::ir::SUB_GROUP_SIZES;
use crate::runtime::limits::{self, has_api_extension as has};
use crate::runtime::{Result, ensure};

pub const USM: &str = "cl_intel_unified_shared_memory";
pub const DEVICE_ADDRESS: &str = "cl_ext_buffer_device_address";
pub const COMMAND_BUFFER: &str = "cl_khr_command_buffer";
pub const MUTABLE_DISPATCH: &str = "cl_khr_command_buffer_mutable_dispatch";
pub const SEMAPHORE: &str = "cl_khr_semaphore";

pub const UPDATABLE_FIELDS: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// Those that the device has.
pub fn listed() -> impl Iterator<Item = Capability> {
    let version = |name| match name {
        USM => [1, 2, 0],
        COMMAND_BUFFER => [0, 9, 8],
        MUTABLE_DISPATCH => [0, 9, 5],
        DEVICE_ADDRESS => [1, 0, 2],
        "cl_ext_image_requirements_info" => [0, 5, 0],
        _ => [1, 0, 0],
    };
    limits::API_EXTENSIONS
        .into_iter()
        .filter(|name| has(name))
        .map(move |name| Capability { name, version: version(name) })
}

/// For a call of the standard that is given a name of an extension.
pub fn require(extension: &str) -> Result {
    ensure!(has(extension), CL_INVALID_OPERATION, "the device does not have {extension}");
    Ok(())
}

pub fn has_required_sub_group_size() -> bool {
    limits::has("cl_intel_required_subgroup_size")
}

pub fn answer(name: u32) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if has_required_sub_group_size() => {
            list(&SUB_GROUP_SIZES.map(|size| size as usize))
        }
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL if has(USM) && !limits::has_system_svm() => {
            value::<cl_bitfield>(0)
        }
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL if has(USM) => {
            value::<cl_bitfield>(usm_access())
        }
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR if has(COMMAND_BUFFER) => value(command_buffer_capabilities()),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR if has(COMMAND_BUFFER) => {
            value(limits::queue_properties())
        }
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR if has(COMMAND_BUFFER) => value::<cl_bitfield>(0),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR if has(MUTABLE_DISPATCH) => value(UPDATABLE_FIELDS),
        CL_DEVICE_SEMAPHORE_TYPES_KHR => semaphore_types()?,
        _ => return None,
    })
}

pub fn semaphore_types() -> Option<Answer> {
    has(SEMAPHORE).then(|| value::<cl_semaphore_type_khr>(CL_SEMAPHORE_TYPE_BINARY_KHR))
}

fn command_buffer_capabilities() -> cl_bitfield {
    let simultaneous = if has(MUTABLE_DISPATCH) { CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR } else { 0 };
    let enqueue = if limits::has(DEVICE_ENQUEUE) { CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR } else { 0 };
    CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR | simultaneous | enqueue
}

/// The host and a device can do as much at once with USM as with SVM.
fn usm_access() -> cl_bitfield {
    let with = |svm: u64, usm| if limits::svm() & svm == 0 { 0 } else { usm };
    CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
        | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
        | with(CL_DEVICE_SVM_FINE_GRAIN_BUFFER, CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL)
        | with(CL_DEVICE_SVM_ATOMICS, CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL)
}
