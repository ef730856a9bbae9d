//! What a device says about itself while it stands in for a GPU, where that differs.

use opencl_sys::*;

use super::platform::{NAME, RELEASE};
use super::query::{Answer, flag, list, numeric_version, text, value};
use crate::runtime::limits::has;
use crate::runtime::{DeviceProfile, Number};

fn atomics(always: u64) -> Answer {
    let optional = [
        ("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        ("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST),
        ("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE),
        ("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES),
    ];
    let least = always | CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    value(optional.into_iter().filter(|(feature, _)| has(feature)).fold(least, |all, (_, bit)| all | bit))
}

/// Two queries of `cl_amd_device_attribute_query` that give no plain number.
const TOPOLOGY_AMD: u32 = 0x4037;
const BOARD_NAME_AMD: u32 = 0x4038;

pub fn answer(profile: &DeviceProfile, name: u32) -> Option<Answer> {
    let ([major, minor, _], has_images) = (profile.version(), has("__opencl_c_images"));
    let is_amd = profile.vendor_extension() == Some("cl_amd_device_attribute_query");
    Some(match name {
        _ if is_zero_uint(name, has_images) => value::<cl_uint>(0),
        _ if is_zero_word(name, has_images) => value::<u64>(0),
        _ if let Some(number) = profile.described(name) => match number {
            Number::Narrow(number) => value(number),
            Number::Wide(number) => value(number),
        },
        CL_DEVICE_NAME => text(format!("{NAME} GPU ({})", profile.name.replace('\0', ""))),
        CL_DEVICE_VENDOR => text(profile.vendor.as_ref()?.replace('\0', "")),
        CL_DEVICE_VENDOR_ID => value::<cl_uint>(profile.vendor_id?),
        BOARD_NAME_AMD if is_amd => text(profile.name.replace('\0', "")),
        // The first slot of the first PCIe bus.
        TOPOLOGY_AMD if is_amd => list::<cl_uint>(&[1, 0, 0, 0, 0, 0]),
        CL_DEVICE_VERSION => text(format!("OpenCL {major}.{minor} {NAME} {RELEASE}")),
        CL_DEVICE_NUMERIC_VERSION => value::<cl_version>(numeric_version(profile.version())),
        CL_DEVICE_MAX_COMPUTE_UNITS => value::<cl_uint>(profile.compute_units),
        CL_DEVICE_MAX_NUM_SUB_GROUPS if !has("__opencl_c_subgroups") => value::<cl_uint>(0),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => value::<cl_uint>((profile.group_size as u32).div_ceil(profile.sub_group_size)),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => flag(profile.non_uniform_groups),
        CL_DEVICE_MAX_PARAMETER_SIZE => value::<usize>(profile.parameter_size),
        CL_DEVICE_EXECUTION_CAPABILITIES => value::<cl_device_exec_capabilities>(CL_EXEC_KERNEL),
        CL_DEVICE_HOST_UNIFIED_MEMORY => flag(false),
        CL_DEVICE_LOCAL_MEM_TYPE => value::<cl_device_local_mem_type>(CL_LOCAL),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => value::<cl_ulong>(profile.constant_memory),
        CL_DEVICE_MAX_CONSTANT_ARGS => value::<cl_uint>(profile.constant_arguments),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => value::<cl_uint>(profile.read_images),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS => value::<cl_uint>(profile.write_images),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => value::<cl_uint>(profile.read_write_images),
        CL_DEVICE_MAX_SAMPLERS => value::<cl_uint>(profile.samplers),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE => value(profile.global_variable_size as usize),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomics(0),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => atomics(CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => flag(has("__opencl_c_generic_address_space")),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => flag(has("__opencl_c_work_group_collective_functions")),
        _ => return None,
    })
}

/// Whether a query of 32 bits is about something that the device lacks.
fn is_zero_uint(name: u32, has_images: bool) -> bool {
    match name {
        CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => !has_images,
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => !has("__opencl_c_read_write_images"),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => !has("cl_khr_fp64"),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => !has("cl_khr_fp16"),
        _ => false,
    }
}

/// The same for one of 64 bits.
fn is_zero_word(name: u32, has_images: bool) -> bool {
    match name {
        CL_DEVICE_IMAGE2D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH => !has_images,
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => !has_images,
        CL_DEVICE_DOUBLE_FP_CONFIG => !has("cl_khr_fp64"),
        CL_DEVICE_HALF_FP_CONFIG => !has("cl_khr_fp16"),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => !has("cl_khr_integer_dot_product"),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            !has("__opencl_c_program_scope_global_variables")
        }
        _ => false,
    }
}
