//! Calls of optional features that CraneCL lacks, where the specification asks for more than `CL_INVALID_OPERATION`.

use std::sync::Arc;

use super::handle::Handle;
use super::pointer::{In, Text};
use super::program::devices;
use crate::runtime::{Context, Device, Program, Result, error};

pub fn clCreateProgramWithBuiltInKernels(
    context: Handle<Context>,
    num_devices: u32,
    device_list: In<Handle<Device>>,
    _: Text,
) -> Result<Arc<Program>> {
    let context = context.get("context")?;
    devices(device_list, num_devices, |device| context.has(device))?;
    Err(error!(CL_INVALID_VALUE, "kernel_names cannot be found, because the device has no built-in kernels"))
}
