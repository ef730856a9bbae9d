//! What a device says about its sub-groups and its optional builtins.

use opencl_sys::*;

use super::query::{Answer, flag, list, value};
use crate::jit;
use crate::runtime::limits;

pub fn answer(name: u32) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_MAX_NUM_SUB_GROUPS => value::<cl_uint>(limits::GROUP_SIZE as u32 / jit::SUB_GROUP_SIZE),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => flag(false),
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => value::<cl_device_integer_dot_product_capabilities>(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        ),
        self::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
        | self::CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => list::<cl_bool>(&[CL_FALSE; 6]),
        _ => return None,
    })
}
