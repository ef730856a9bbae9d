//! `cl_ext_buffer_device_address`.

use opencl_sys::*;

use super::extensions::{self, DEVICE_ADDRESS};
use super::handle::Handle;
use super::query::{Answer, list};
use crate::ir::{ArgKind, Space};
use crate::runtime::{ArgumentValue, Kernel, Memory, Result, ensure};

/// All devices share the memory, so each has the same.
pub fn addresses(memory: &Memory) -> Result<Answer> {
    extensions::require(DEVICE_ADDRESS)?;
    ensure!(
        memory.has_device_address(),
        CL_INVALID_OPERATION,
        "memobj is not a buffer that was made with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
    );
    Ok(list::<cl_mem_device_address_ext>(&vec![memory.address() as u64; memory.context.devices.len()]))
}

pub fn clSetKernelArgDevicePointerEXT(kernel: Handle<Kernel>, arg_index: u32, arg_value: u64) -> Result {
    let (kernel, index) = (kernel.get("kernel")?, arg_index as usize);
    ensure!(
        kernel.parameter(index)?.kind == ArgKind::Pointer(Space::Global),
        CL_INVALID_ARG_INDEX,
        "{} is not a pointer to global memory",
        kernel.describe(index)
    );
    kernel.set_argument(index, ArgumentValue::Address(arg_value as usize))
}
