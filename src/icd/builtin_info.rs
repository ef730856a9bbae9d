//! What a device says about its sub-groups and its optional builtins.

use opencl_sys::*;

use super::query::{Answer, flag, list, value};
use crate::runtime::limits;
use crate::{builtins, jit};

const SINGLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4231;
const DOUBLE_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4232;
const HALF_FP_ATOMIC_CAPABILITIES: cl_device_info = 0x4233;

pub fn answer(name: u32) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_MAX_NUM_SUB_GROUPS => value::<cl_uint>(limits::GROUP_SIZE as u32 / jit::SUB_GROUP_SIZE),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => flag(limits::has("cl_khr_subgroups")),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => value::<cl_device_integer_dot_product_capabilities>(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        ),
        self::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | self::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => list::<cl_bool>(&[CL_FALSE; 6]),
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if limits::has("cl_khr_kernel_clock") => value(clock_scopes()),
        SINGLE_FP_ATOMIC_CAPABILITIES if has_float_atomics() => value(float_atomics(32)),
        DOUBLE_FP_ATOMIC_CAPABILITIES if has_float_atomics() => value(float_atomics(64)),
        HALF_FP_ATOMIC_CAPABILITIES if has_float_atomics() => value(float_atomics(16)),
        _ => return None,
    })
}

fn clock_scopes() -> cl_bitfield {
    let scopes = [
        ("__opencl_c_kernel_clock_scope_device", CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR),
        ("__opencl_c_kernel_clock_scope_work_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR),
        ("__opencl_c_kernel_clock_scope_sub_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR),
    ];
    scopes.into_iter().filter(|(feature, _)| limits::has(feature)).map(|(_, bit)| bit).sum()
}

fn has_float_atomics() -> bool {
    limits::has("cl_ext_float_atomics")
}

/// Three bits for global memory, and the same for local memory from bit 16 on.
fn float_atomics(bits: u32) -> cl_bitfield {
    let has_core = bits == 32 || limits::has("cl_khr_fp64") && limits::has("cl_khr_int64_extended_atomics");
    let in_space = |space| -> cl_bitfield {
        let has = |kind| builtins::float_atomic_feature(bits, space, kind).map_or(has_core, limits::has);
        (0..).zip(["load_store", "add", "min_max"]).map(|(bit, kind)| cl_bitfield::from(has(kind)) << bit).sum()
    };
    in_space("global") | in_space("local") << 16
}
