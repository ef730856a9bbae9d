//! What the host tells a kernel of the memory that it reaches through stored pointers.

use opencl_sys::*;

use super::extensions::{self, DEVICE_ADDRESS, USM};
use super::handle::Handle;
use super::pointer::Untyped;
use super::svm::check_svm;
use crate::runtime::{Kernel, Result, UsmKind, ensure, error, limits};

pub fn clSetKernelExecInfo(kernel: Handle<Kernel>, param_name: u32, size: usize, param_value: Untyped) -> Result {
    set_exec_info(&*kernel.get("kernel")?, param_name, size, param_value)
}

/// A kernel can reach all memory anyway, so only the checks and a blocking free care.
pub fn set_exec_info(kernel: &Kernel, name: u32, size: usize, param_value: Untyped) -> Result {
    let check_size = |is_right: bool| {
        ensure!(is_right, CL_INVALID_VALUE, "param_value_size is {size}, which does not suit param_name");
        ensure!(size == 0 || !param_value.is_null(), CL_INVALID_VALUE, "param_value is NULL");
        Ok(())
    };
    let pointers = || {
        check_size(size.is_multiple_of(size_of::<usize>()))
            .map(|()| param_value.input::<usize>().items(size / size_of::<usize>()).unwrap_or_default().to_vec())
    };
    let switch = || check_size(size == size_of::<cl_bool>()).map(|()| param_value.input().read() != Some(CL_FALSE));
    let allow = |kind: UsmKind| {
        extensions::require(USM)?;
        switch().map(|is_on| kernel.declarations().indirect[kind as usize] = is_on)
    };
    match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => kernel.declarations().svm = check_svm().and_then(|()| pointers())?,
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            check_svm()?;
            ensure!(!switch()? || limits::has_system_svm(), CL_INVALID_OPERATION, "the device has no system SVM");
        }
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            kernel.declarations().usm = extensions::require(USM).and_then(|()| pointers())?;
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            kernel.declarations().device_addresses = extensions::require(DEVICE_ADDRESS).and_then(|()| pointers())?;
        }
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => allow(UsmKind::Host)?,
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => allow(UsmKind::Device)?,
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => allow(UsmKind::Shared)?,
        _ => return check_svm().and(Err(error!(CL_INVALID_VALUE, "param_name is {name:#x}, which is unknown"))),
    }
    Ok(())
}
