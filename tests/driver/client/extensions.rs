//! The functions of extensions, which the loader does not export.

#![allow(non_snake_case, clippy::too_many_arguments, clippy::missing_safety_doc, reason = "they are C functions")]

use std::ffi::{CString, c_void};
use std::sync::LazyLock;

use cl_sys::*;

use super::platform;

type Pointer = *mut c_void;
type WaitList = *const cl_event;

/// Null if the platform lacks it.
pub fn function_address(name: &str) -> Pointer {
    let name = CString::new(name).unwrap();
    // SAFETY: the name is a C string.
    unsafe { clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()) }
}

macro_rules! functions {
    ($(fn $name:ident($($parameter:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        pub unsafe fn $name($($parameter: $ty),*) -> $result {
            type Function = unsafe extern "C" fn($($ty),*) -> $result;
            static FUNCTION: LazyLock<Option<Function>> = LazyLock::new(|| {
                // SAFETY: the specification gives the function this type.
                unsafe { std::mem::transmute(function_address(stringify!($name))) }
            });
            // SAFETY: the caller vouches for the arguments.
            unsafe { FUNCTION.expect("the platform has the function")($($parameter),*) }
        }
    )*};
}

functions! {
    fn clHostMemAllocINTEL(context: cl_context, list: *const u64, size: usize, align: u32, code: *mut i32) -> Pointer;
    fn clDeviceMemAllocINTEL(
        context: cl_context, device: cl_device_id, list: *const u64, size: usize, align: u32, code: *mut i32
    ) -> Pointer;
    fn clSharedMemAllocINTEL(
        context: cl_context, device: cl_device_id, list: *const u64, size: usize, align: u32, code: *mut i32
    ) -> Pointer;
    fn clMemFreeINTEL(context: cl_context, memory: Pointer) -> i32;
    fn clMemBlockingFreeINTEL(context: cl_context, memory: Pointer) -> i32;
    fn clGetMemAllocInfoINTEL(
        context: cl_context, memory: Pointer, name: u32, size: usize, room: Pointer, size_ret: *mut usize
    ) -> i32;
    fn clSetKernelArgMemPointerINTEL(kernel: cl_kernel, index: u32, memory: Pointer) -> i32;
    fn clEnqueueMemFillINTEL(
        queue: Pointer, to: Pointer, pattern: Pointer, unit: usize, size: usize, n: u32, list: WaitList, event: *mut cl_event
    ) -> i32;
    fn clEnqueueMemsetINTEL(
        queue: Pointer, to: Pointer, value: i32, size: usize, n: u32, list: WaitList, event: *mut cl_event
    ) -> i32;
    fn clEnqueueMemcpyINTEL(
        queue: Pointer, blocks: u32, to: Pointer, from: Pointer, size: usize, n: u32, list: WaitList, event: *mut cl_event
    ) -> i32;
    fn clEnqueueMigrateMemINTEL(
        queue: Pointer, memory: Pointer, size: usize, flags: u64, n: u32, list: WaitList, event: *mut cl_event
    ) -> i32;
    fn clEnqueueMemAdviseINTEL(
        queue: Pointer, memory: Pointer, size: usize, advice: u32, n: u32, list: WaitList, event: *mut cl_event
    ) -> i32;

    fn clSetKernelArgDevicePointerEXT(kernel: cl_kernel, index: u32, address: u64) -> i32;
    fn clGetImageRequirementsInfoEXT(
        context: cl_context, list: *const u64, flags: u64, format: *const cl_image_format, desc: *const cl_image_desc,
        name: u32, size: usize, room: Pointer, size_ret: *mut usize
    ) -> i32;

    fn clCreateSemaphoreWithPropertiesKHR(context: cl_context, list: *const u64, code: *mut i32) -> Pointer;
    fn clReleaseSemaphoreKHR(semaphore: Pointer) -> i32;
    fn clGetSemaphoreInfoKHR(semaphore: Pointer, name: u32, size: usize, room: Pointer, size_ret: *mut usize) -> i32;
    fn clEnqueueSignalSemaphoresKHR(
        queue: Pointer, count: u32, all: *const Pointer, payloads: *const u64, n: u32, list: WaitList, event: *mut cl_event
    ) -> i32;
    fn clEnqueueWaitSemaphoresKHR(
        queue: Pointer, count: u32, all: *const Pointer, payloads: *const u64, n: u32, list: WaitList, event: *mut cl_event
    ) -> i32;

    fn clCreateCommandBufferKHR(count: u32, queues: *const Pointer, list: *const u64, code: *mut i32) -> Pointer;
    fn clReleaseCommandBufferKHR(buffer: Pointer) -> i32;
    fn clFinalizeCommandBufferKHR(buffer: Pointer) -> i32;
    fn clGetCommandBufferInfoKHR(buffer: Pointer, name: u32, size: usize, room: Pointer, size_ret: *mut usize) -> i32;
    fn clEnqueueCommandBufferKHR(
        count: u32, queues: *const Pointer, buffer: Pointer, n: u32, list: WaitList, event: *mut cl_event
    ) -> i32;
    fn clCommandBarrierWithWaitListKHR(
        buffer: Pointer, queue: Pointer, list: *const u64, n: u32, after: *const u32, point: *mut u32, handle: *mut Pointer
    ) -> i32;
    fn clCommandCopyBufferKHR(
        buffer: Pointer, queue: Pointer, list: *const u64, from: cl_mem, to: cl_mem, from_at: usize, to_at: usize,
        size: usize, n: u32, after: *const u32, point: *mut u32, handle: *mut Pointer
    ) -> i32;
    fn clCommandFillBufferKHR(
        buffer: Pointer, queue: Pointer, list: *const u64, to: cl_mem, pattern: Pointer, unit: usize, at: usize,
        size: usize, n: u32, after: *const u32, point: *mut u32, handle: *mut Pointer
    ) -> i32;
    fn clCommandNDRangeKernelKHR(
        buffer: Pointer, queue: Pointer, list: *const u64, kernel: cl_kernel, dimensions: u32, offset: *const usize,
        global: *const usize, local: *const usize, n: u32, after: *const u32, point: *mut u32, handle: *mut Pointer
    ) -> i32;
    fn clUpdateMutableCommandsKHR(buffer: Pointer, count: u32, types: *const u32, configs: *const Pointer) -> i32;
    fn clGetMutableCommandInfoKHR(command: Pointer, name: u32, size: usize, room: Pointer, size_ret: *mut usize) -> i32;
}
