//! What a loader looks up: the dispatch table, and one exported function that leads to it.
//!
//! Nothing here refers to an exported name. The dynamic linker would bind it to the loader's function of that name.

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::cl_platform_id;

use super::handle::Handle;
use super::platform::Platform;
use super::pointer::{FromC, Text};
use super::shim::{refusal, shim};
use super::{
    absent, buffer, context, device, device_info, event, image, kernel, kernel_info, memory, platform, private,
    program, queue, sampler, svm,
};
use crate::runtime::{Context, Event, Kernel, Memory, Program, Queue, Sampler, limits};

/// The library's only export.
///
/// # Safety
/// `func_name` must be null or a C string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(func_name: *const c_char) -> *mut c_void {
    // SAFETY: the caller's promise is the same.
    unsafe { extension_function(func_name) }
}

unsafe extern "C" fn extension_function(func_name: *const c_char) -> *mut c_void {
    let table = table();
    let has = |extension| limits::profile().is_none_or(|profile| profile.has_api_extension(extension));
    // SAFETY: the host vouches for its argument.
    let function = match unsafe { Text::from_c(func_name) }.bytes().unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => table.clGetPlatformIDs.map(|function| function as *mut c_void),
        // ocl-icd wants this one before it has a platform whose table it could use.
        b"clGetPlatformInfo" => table.clGetPlatformInfo.map(|function| function as _),
        b"clCreateCommandQueueWithPropertiesKHR" if has("cl_khr_create_command_queue") => {
            table.clCreateCommandQueueWithProperties.map(|function| function as _)
        }
        b"clCreateProgramWithILKHR" if has("cl_khr_il_program") => {
            table.clCreateProgramWithIL.map(|function| function as _)
        }
        b"clGetKernelSubGroupInfoKHR" => table.clGetKernelSubGroupInfo.map(|function| function as _),
        b"clGetKernelSuggestedLocalWorkSizeKHR" if has("cl_khr_suggested_local_work_size") => {
            table.clGetKernelSuggestedLocalWorkSize.map(|function| function as _)
        }
        b"clSettleCRANECL" => Some(private::clSettleCRANECL as _),
        b"clInspectCRANECL" => Some(private::clInspectCRANECL as _),
        _ => None,
    };
    function.unwrap_or_default()
}

unsafe extern "C" fn extension_function_of_platform(platform: cl_platform_id, func_name: *const c_char) -> *mut c_void {
    // SAFETY: the host vouches for its argument.
    Handle::<Platform>::at(platform as usize)
        .find()
        .map(|_| unsafe { extension_function(func_name) })
        .unwrap_or_default()
}

/// A loader may call any slot, so none is empty.
pub fn table() -> &'static cl_icd_dispatch {
    static TABLE: LazyLock<cl_icd_dispatch> = LazyLock::new(|| cl_icd_dispatch {
        clGetPlatformIDs: shim(platform::clGetPlatformIDs),
        clGetPlatformInfo: shim(platform::clGetPlatformInfo),
        clUnloadCompiler: Some(platform::clUnloadCompiler),
        clGetExtensionFunctionAddress: Some(extension_function),
        clUnloadPlatformCompiler: shim(platform::clUnloadPlatformCompiler),
        clGetExtensionFunctionAddressForPlatform: Some(extension_function_of_platform),
        clGetDeviceIDs: shim(device::clGetDeviceIDs),
        clCreateSubDevices: shim(device::clCreateSubDevices),
        clRetainDevice: shim(device::clRetainDevice),
        clReleaseDevice: shim(device::clReleaseDevice),
        clGetDeviceAndHostTimer: shim(device::clGetDeviceAndHostTimer),
        clGetHostTimer: shim(device::clGetHostTimer),
        clGetDeviceInfo: shim(device_info::clGetDeviceInfo),
        clCreateContext: shim(context::clCreateContext),
        clCreateContextFromType: shim(context::clCreateContextFromType),
        clGetContextInfo: shim(context::clGetContextInfo),
        clSetContextDestructorCallback: shim(context::set_destructor_callback::<Context>),
        clCreateCommandQueue: shim(queue::clCreateCommandQueue),
        clGetCommandQueueInfo: shim(queue::clGetCommandQueueInfo),
        clFlush: shim(queue::clFlush),
        clFinish: shim(queue::clFinish),
        clEnqueueMarker: shim(queue::clEnqueueMarker),
        clEnqueueWaitForEvents: shim(queue::clEnqueueWaitForEvents),
        clEnqueueBarrier: shim(queue::clEnqueueBarrier),
        clEnqueueMarkerWithWaitList: shim(queue::clEnqueueMarkerWithWaitList),
        clEnqueueBarrierWithWaitList: shim(queue::clEnqueueBarrierWithWaitList),
        clCreateCommandQueueWithProperties: shim(queue::clCreateCommandQueueWithProperties),
        clWaitForEvents: shim(event::clWaitForEvents),
        clGetEventInfo: shim(event::clGetEventInfo),
        clGetEventProfilingInfo: shim(event::clGetEventProfilingInfo),
        clSetEventCallback: shim(event::clSetEventCallback),
        clCreateUserEvent: shim(event::clCreateUserEvent),
        clSetUserEventStatus: shim(event::clSetUserEventStatus),
        clGetMemObjectInfo: shim(memory::clGetMemObjectInfo),
        clEnqueueUnmapMemObject: shim(memory::clEnqueueUnmapMemObject),
        clSetMemObjectDestructorCallback: shim(context::set_destructor_callback::<Memory>),
        clEnqueueMigrateMemObjects: shim(memory::clEnqueueMigrateMemObjects),
        clCreateBuffer: shim(buffer::clCreateBuffer),
        clEnqueueReadBuffer: shim(buffer::clEnqueueReadBuffer),
        clEnqueueWriteBuffer: shim(buffer::clEnqueueWriteBuffer),
        clEnqueueCopyBuffer: shim(buffer::clEnqueueCopyBuffer),
        clEnqueueMapBuffer: shim(buffer::clEnqueueMapBuffer),
        clCreateSubBuffer: shim(buffer::clCreateSubBuffer),
        clEnqueueReadBufferRect: shim(buffer::clEnqueueReadBufferRect),
        clEnqueueWriteBufferRect: shim(buffer::clEnqueueWriteBufferRect),
        clEnqueueCopyBufferRect: shim(buffer::clEnqueueCopyBufferRect),
        clEnqueueFillBuffer: shim(buffer::clEnqueueFillBuffer),
        clCreateBufferWithProperties: shim(buffer::clCreateBufferWithProperties),
        clCreateImage2D: shim(image::clCreateImage2D),
        clCreateImage3D: shim(image::clCreateImage3D),
        clGetSupportedImageFormats: shim(image::clGetSupportedImageFormats),
        clGetImageInfo: shim(image::clGetImageInfo),
        clEnqueueReadImage: shim(image::clEnqueueReadImage),
        clEnqueueWriteImage: shim(image::clEnqueueWriteImage),
        clEnqueueCopyImage: shim(image::clEnqueueCopyImage),
        clEnqueueCopyImageToBuffer: shim(image::clEnqueueCopyImageToBuffer),
        clEnqueueCopyBufferToImage: shim(image::clEnqueueCopyBufferToImage),
        clEnqueueMapImage: shim(image::clEnqueueMapImage),
        clCreateImage: shim(image::clCreateImage),
        clEnqueueFillImage: shim(image::clEnqueueFillImage),
        clCreateImageWithProperties: shim(image::clCreateImageWithProperties),
        clCreateSampler: shim(sampler::clCreateSampler),
        clGetSamplerInfo: shim(sampler::clGetSamplerInfo),
        clCreateSamplerWithProperties: shim(sampler::clCreateSamplerWithProperties),
        clSVMAlloc: Some(svm::clSVMAlloc),
        clSVMFree: Some(svm::clSVMFree),
        clEnqueueSVMFree: shim(svm::clEnqueueSVMFree),
        clEnqueueSVMMemcpy: shim(svm::clEnqueueSVMMemcpy),
        clEnqueueSVMMemFill: shim(svm::clEnqueueSVMMemFill),
        clEnqueueSVMMap: shim(svm::clEnqueueSVMMap),
        clEnqueueSVMUnmap: shim(svm::clEnqueueSVMUnmap),
        clEnqueueSVMMigrateMem: shim(svm::clEnqueueSVMMigrateMem),
        clCreateProgramWithSource: shim(program::clCreateProgramWithSource),
        clCreateProgramWithBinary: shim(program::clCreateProgramWithBinary),
        clBuildProgram: shim(program::clBuildProgram),
        clGetProgramInfo: shim(program::clGetProgramInfo),
        clGetProgramBuildInfo: shim(program::clGetProgramBuildInfo),
        clCompileProgram: shim(program::clCompileProgram),
        clLinkProgram: Some(program::clLinkProgram),
        clCreateProgramWithIL: shim(program::clCreateProgramWithIL),
        clSetProgramSpecializationConstant: shim(program::clSetProgramSpecializationConstant),
        clCreateKernel: shim(kernel::clCreateKernel),
        clCreateKernelsInProgram: shim(kernel::clCreateKernelsInProgram),
        clSetKernelArg: shim(kernel::clSetKernelArg),
        clEnqueueNDRangeKernel: shim(kernel::clEnqueueNDRangeKernel),
        clEnqueueTask: shim(kernel::clEnqueueTask),
        clEnqueueNativeKernel: shim(kernel::clEnqueueNativeKernel),
        clSetKernelArgSVMPointer: shim(kernel::clSetKernelArgSVMPointer),
        clSetKernelExecInfo: shim(kernel::clSetKernelExecInfo),
        clCloneKernel: shim(kernel::clCloneKernel),
        clGetKernelSuggestedLocalWorkSize: shim(kernel::clGetKernelSuggestedLocalWorkSize),
        clGetKernelInfo: shim(kernel_info::clGetKernelInfo),
        clGetKernelWorkGroupInfo: shim(kernel_info::clGetKernelWorkGroupInfo),
        clGetKernelArgInfo: shim(kernel_info::clGetKernelArgInfo),
        clGetKernelSubGroupInfoKHR: shim(kernel_info::clGetKernelSubGroupInfo),
        clGetKernelSubGroupInfo: shim(kernel_info::clGetKernelSubGroupInfo),
        clRetainContext: shim(Handle::<Context>::retain),
        clReleaseContext: shim(Handle::<Context>::release),
        clRetainCommandQueue: shim(Handle::<Queue>::retain),
        clReleaseCommandQueue: shim(queue::clReleaseCommandQueue),
        clRetainMemObject: shim(Handle::<Memory>::retain),
        clReleaseMemObject: shim(Handle::<Memory>::release),
        clRetainSampler: shim(Handle::<Sampler>::retain),
        clReleaseSampler: shim(Handle::<Sampler>::release),
        clRetainProgram: shim(Handle::<Program>::retain),
        clReleaseProgram: shim(Handle::<Program>::release),
        clRetainKernel: shim(Handle::<Kernel>::retain),
        clReleaseKernel: shim(Handle::<Kernel>::release),
        clRetainEvent: shim(Handle::<Event>::retain),
        clReleaseEvent: shim(Handle::<Event>::release),
        clCreateProgramWithBuiltInKernels: shim(absent::clCreateProgramWithBuiltInKernels),
        clGetPipeInfo: shim(absent::clGetPipeInfo),
        clSetCommandQueueProperty: refusal(),
        clCreateFromGLBuffer: refusal(),
        clCreateFromGLTexture2D: refusal(),
        clCreateFromGLTexture3D: refusal(),
        clCreateFromGLRenderbuffer: refusal(),
        clGetGLObjectInfo: refusal(),
        clGetGLTextureInfo: refusal(),
        clEnqueueAcquireGLObjects: refusal(),
        clEnqueueReleaseGLObjects: refusal(),
        clGetGLContextInfoKHR: refusal(),
        clGetDeviceIDsFromD3D10KHR: refusal(),
        clCreateFromD3D10BufferKHR: refusal(),
        clCreateFromD3D10Texture2DKHR: refusal(),
        clCreateFromD3D10Texture3DKHR: refusal(),
        clEnqueueAcquireD3D10ObjectsKHR: refusal(),
        clEnqueueReleaseD3D10ObjectsKHR: refusal(),
        clCreateSubDevicesEXT: refusal(),
        clRetainDeviceEXT: refusal(),
        clReleaseDeviceEXT: refusal(),
        clCreateEventFromGLsyncKHR: refusal(),
        clCreateFromGLTexture: refusal(),
        clGetDeviceIDsFromD3D11KHR: refusal(),
        clCreateFromD3D11BufferKHR: refusal(),
        clCreateFromD3D11Texture2DKHR: refusal(),
        clCreateFromD3D11Texture3DKHR: refusal(),
        clCreateFromDX9MediaSurfaceKHR: refusal(),
        clEnqueueAcquireD3D11ObjectsKHR: refusal(),
        clEnqueueReleaseD3D11ObjectsKHR: refusal(),
        clGetDeviceIDsFromDX9MediaAdapterKHR: refusal(),
        clEnqueueAcquireDX9MediaSurfacesKHR: refusal(),
        clEnqueueReleaseDX9MediaSurfacesKHR: refusal(),
        clCreateFromEGLImageKHR: refusal(),
        clEnqueueAcquireEGLObjectsKHR: refusal(),
        clEnqueueReleaseEGLObjectsKHR: refusal(),
        clCreateEventFromEGLSyncKHR: refusal(),
        clCreatePipe: refusal(),
        clSetDefaultDeviceCommandQueue: refusal(),
        clSetProgramReleaseCallback: refusal(),
    });
    &TABLE
}
