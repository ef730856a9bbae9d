//! The functions that a host or a loader looks up by name.
//!
//! Nothing here refers to an exported name. The dynamic linker would bind it to the loader's function of that name.

use std::ffi::{c_char, c_void};

use opencl_sys as cl;

use super::command_buffer::{self, launches, recording, transfers};
use super::extensions::{COMMAND_BUFFER, DEVICE_ADDRESS, MUTABLE_DISPATCH, SEMAPHORE, USM};
use super::handle::Handle;
use super::platform::Platform;
use super::pointer::{FromC, Text};
use super::shim::shim;
use super::{device_address, dispatch, image_requirements, private, replay, semaphore, usm, variable};
use crate::runtime::limits::has_api_extension as has;

/// The library's only export.
///
/// # Safety
/// `func_name` must be null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(func_name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's promise is the same.
    unsafe { extension_function(func_name) }
}

pub unsafe extern "C" fn extension_function(func_name: *const c_char) -> *mut c_void {
    // SAFETY: the host vouches for its argument.
    let name = unsafe { Text::from_c(func_name) }.text().unwrap_or_default();
    in_table(&name).or_else(|| outside_table(&name)).unwrap_or_default()
}

pub unsafe extern "C" fn extension_function_of_platform(
    platform: cl::cl_platform_id,
    func_name: *const c_char,
) -> *mut c_void {
    // SAFETY: the host vouches for its argument.
    Handle::<Platform>::at(platform as usize)
        .find()
        .map(|_| unsafe { extension_function(func_name) })
        .unwrap_or_default()
}

/// Other names for functions of the standard.
fn in_table(name: &str) -> Option<*mut c_void> {
    let table = dispatch::table();
    Some(match name {
        "clIcdGetPlatformIDsKHR" => table.clGetPlatformIDs? as _,
        // ocl-icd wants this one before it has a platform whose table it could use.
        "clGetPlatformInfo" => table.clGetPlatformInfo? as _,
        "clCreateCommandQueueWithPropertiesKHR" if has("cl_khr_create_command_queue") => {
            table.clCreateCommandQueueWithProperties? as _
        }
        "clCreateProgramWithILKHR" if has("cl_khr_il_program") => table.clCreateProgramWithIL? as _,
        "clGetKernelSubGroupInfoKHR" => table.clGetKernelSubGroupInfo? as _,
        "clGetKernelSuggestedLocalWorkSizeKHR" if has("cl_khr_suggested_local_work_size") => {
            table.clGetKernelSuggestedLocalWorkSize? as _
        }
        _ => return None,
    })
}

/// Finds `name` among the entry points of each extension, which come with the types that the headers give them.
macro_rules! functions {
    ($name:ident; $($extension:expr => $module:ident { $($function:ident: $ty:ty,)* })*) => {
        match $name {
            $($(stringify!($function) if has($extension) => {
                let function: $ty = shim($module::$function);
                Some(function? as *mut c_void)
            })*)*
            "clSettleCRANECL" => Some(private::clSettleCRANECL as _),
            "clInspectCRANECL" => Some(private::clInspectCRANECL as _),
            "clHideCallerCRANECL" => Some(replay::clHideCallerCRANECL as _),
            "clRestoreCRANECL" => Some(shim::<_, replay::Restore>(replay::clRestoreCRANECL)? as _),
            "clFindVariableCRANECL" => Some(shim::<_, replay::FindVariable>(replay::clFindVariableCRANECL)? as _),
            _ => None,
        }
    };
}

fn outside_table(name: &str) -> Option<*mut c_void> {
    functions! { name;
        USM => usm {
            clHostMemAllocINTEL: cl::clHostMemAllocINTEL_t,
            clDeviceMemAllocINTEL: cl::clDeviceMemAllocINTEL_t,
            clSharedMemAllocINTEL: cl::clSharedMemAllocINTEL_t,
            clMemFreeINTEL: cl::clMemFreeINTEL_t,
            clMemBlockingFreeINTEL: cl::clMemBlockingFreeINTEL_t,
            clGetMemAllocInfoINTEL: cl::clGetMemAllocInfoINTEL_t,
            clSetKernelArgMemPointerINTEL: cl::clSetKernelArgMemPointerINTEL_t,
            clEnqueueMemFillINTEL: cl::clEnqueueMemFillINTEL_t,
            clEnqueueMemsetINTEL: cl::clEnqueueMemsetINTEL_t,
            clEnqueueMemcpyINTEL: cl::clEnqueueMemcpyINTEL_t,
            clEnqueueMigrateMemINTEL: cl::clEnqueueMigrateMemINTEL_t,
            clEnqueueMemAdviseINTEL: cl::clEnqueueMemAdviseINTEL_t,
        }
        "cl_ext_image_requirements_info" => image_requirements {
            clGetImageRequirementsInfoEXT: cl::clGetImageRequirementsInfoEXT_t,
        }
        COMMAND_BUFFER => command_buffer {
            clCreateCommandBufferKHR: cl::clCreateCommandBufferKHR_t,
            clRetainCommandBufferKHR: cl::clRetainCommandBufferKHR_t,
            clReleaseCommandBufferKHR: cl::clReleaseCommandBufferKHR_t,
            clFinalizeCommandBufferKHR: cl::clFinalizeCommandBufferKHR_t,
            clEnqueueCommandBufferKHR: cl::clEnqueueCommandBufferKHR_t,
            clGetCommandBufferInfoKHR: cl::clGetCommandBufferInfoKHR_t,
        }
        COMMAND_BUFFER => recording {
            clCommandBarrierWithWaitListKHR: cl::clCommandBarrierWithWaitListKHR_t,
        }
        COMMAND_BUFFER => transfers {
            clCommandCopyBufferKHR: cl::clCommandCopyBufferKHR_t,
            clCommandCopyBufferRectKHR: cl::clCommandCopyBufferRectKHR_t,
            clCommandCopyBufferToImageKHR: cl::clCommandCopyBufferToImageKHR_t,
            clCommandCopyImageKHR: cl::clCommandCopyImageKHR_t,
            clCommandCopyImageToBufferKHR: cl::clCommandCopyImageToBufferKHR_t,
            clCommandFillBufferKHR: cl::clCommandFillBufferKHR_t,
            clCommandFillImageKHR: cl::clCommandFillImageKHR_t,
            clCommandSVMMemcpyKHR: cl::clCommandSVMMemcpyKHR_t,
            clCommandSVMMemFillKHR: cl::clCommandSVMMemFillKHR_t,
        }
        COMMAND_BUFFER => launches {
            clCommandNDRangeKernelKHR: cl::clCommandNDRangeKernelKHR_t,
        }
        MUTABLE_DISPATCH => launches {
            clUpdateMutableCommandsKHR: cl::clUpdateMutableCommandsKHR_t,
            clGetMutableCommandInfoKHR: cl::clGetMutableCommandInfoKHR_t,
        }
        SEMAPHORE => semaphore {
            clCreateSemaphoreWithPropertiesKHR: cl::clCreateSemaphoreWithPropertiesKHR_t,
            clRetainSemaphoreKHR: cl::clRetainSemaphoreKHR_t,
            clReleaseSemaphoreKHR: cl::clReleaseSemaphoreKHR_t,
            clEnqueueWaitSemaphoresKHR: cl::clEnqueueWaitSemaphoresKHR_t,
            clEnqueueSignalSemaphoresKHR: cl::clEnqueueSignalSemaphoresKHR_t,
            clGetSemaphoreHandleForTypeKHR: cl::clGetSemaphoreHandleForTypeKHR_t,
            clGetSemaphoreInfoKHR: cl::clGetSemaphoreInfoKHR_t,
        }
        "cl_intel_global_variable_access" => variable {
            clEnqueueReadGlobalVariableINTEL: variable::TransferFn,
            clEnqueueWriteGlobalVariableINTEL: variable::TransferFn,
            clGetDeviceGlobalVariablePointerINTEL: variable::PointerFn,
        }
        DEVICE_ADDRESS => device_address {
            clSetKernelArgDevicePointerEXT: cl::clSetKernelArgDevicePointerEXT_t,
        }
    }
}
