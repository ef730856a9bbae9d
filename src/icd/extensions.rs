//! The extensions of the API: their versions, and what a device says about them.

use opencl_sys::*;

use super::query::{Answer, list, value};
use crate::builtins::Capability;
use crate::ir::SUB_GROUP_SIZES;
use crate::runtime::limits::{self, has_api_extension as has};
use crate::runtime::{Result, ensure};

pub const USM: &str = "cl_intel_unified_shared_memory";
pub const DEVICE_ADDRESS: &str = "cl_ext_buffer_device_address";

/// Those that the device has.
pub fn listed() -> impl Iterator<Item = Capability> {
    let version = |name| match name {
        USM => [1, 2, 0],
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
        _ => return None,
    })
}

/// The host and a device can do as much at once with USM as with SVM.
fn usm_access() -> cl_bitfield {
    let with = |svm: u64, usm| if limits::svm() & svm == 0 { 0 } else { usm };
    CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
        | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
        | with(CL_DEVICE_SVM_FINE_GRAIN_BUFFER, CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL)
        | with(CL_DEVICE_SVM_ATOMICS, CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL)
}
