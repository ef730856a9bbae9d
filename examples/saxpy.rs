//! Computes `y = 2 x + y` on the first OpenCL device. It knows nothing of CraneCL, and needs only the crate `cl-sys`.
//!
//! ```sh
//! cranecl run -- cargo run --example saxpy
//! ```

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use cl_sys::*;

const SOURCE: &CStr = c"
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";
const COUNT: usize = 1000;

#[track_caller]
fn check(status: cl_int) {
    assert_eq!(status, CL_SUCCESS, "an OpenCL call has failed");
}

#[track_caller]
fn create<T>(call: impl FnOnce(&mut cl_int) -> T) -> T {
    let mut status = CL_SUCCESS;
    let object = call(&mut status);
    check(status);
    object
}

fn main() {
    let mut x: [f32; COUNT] = std::array::from_fn(|i| i as f32);
    let mut y = [1.0f32; COUNT];
    let mut name = [0u8; 256];
    // SAFETY: each pointer has the room that its call claims, and the read blocks until `y` is filled.
    unsafe {
        let (mut platform, mut device) = (null_mut(), null_mut());
        check(clGetPlatformIDs(1, &mut platform, null_mut()));
        check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
        check(clGetDeviceInfo(device, CL_DEVICE_NAME, name.len(), name.as_mut_ptr().cast(), null_mut()));
        let context = create(|status| clCreateContext(null(), 1, &device, None, null_mut(), status));
        let queue = create(|status| clCreateCommandQueue(context, device, 0, status));

        let program = create(|status| clCreateProgramWithSource(context, 1, &SOURCE.as_ptr(), null(), status));
        check(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        let kernel = create(|status| clCreateKernel(program, c"saxpy".as_ptr(), status));

        let bytes = size_of_val(&y);
        let buffers = [x.as_mut_ptr(), y.as_mut_ptr()]
            .map(|values| create(|status| clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, values.cast(), status)));
        check(clSetKernelArg(kernel, 0, size_of::<f32>(), std::ptr::from_ref(&2.0f32).cast()));
        for (index, buffer) in (1..).zip(&buffers) {
            check(clSetKernelArg(kernel, index, size_of::<cl_mem>(), std::ptr::from_ref(buffer).cast()));
        }
        check(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &COUNT, null(), 0, null(), null_mut()));
        check(clEnqueueReadBuffer(queue, buffers[1], CL_TRUE, 0, bytes, y.as_mut_ptr().cast(), 0, null(), null_mut()));

        buffers.into_iter().for_each(|buffer| check(clReleaseMemObject(buffer)));
        check(clReleaseKernel(kernel));
        check(clReleaseProgram(program));
        check(clReleaseCommandQueue(queue));
        check(clReleaseContext(context));
    }
    assert_eq!(y, x.map(|x| 2.0 * x + 1.0));
    println!("right on {}", CStr::from_bytes_until_nul(&name).unwrap().to_string_lossy());
}
