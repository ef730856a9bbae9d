//! As much of an OpenCL client as the demo needs. It calls the driver's dispatch table, so it needs no loader.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{self as cl, cl_int};

use crate::Result;
use crate::driver::Driver;

type Handle = *mut c_void;
type Table = &'static cl_icd_dispatch;
type GetPlatforms = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> cl_int;

/// Calls a function that returns its error code.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),*)) => {
        check(stringify!($name), $table.$name.expect("no slot is empty")($($argument),*))
    };
}

/// Calls a function that makes an object, and whose last parameter takes the error code.
macro_rules! create {
    ($table:expr, $name:ident($($argument:expr),*), $release:ident) => {{
        let mut code = cl::CL_SUCCESS;
        let handle = $table.$name.expect("no slot is empty")($($argument),*, &mut code);
        check(stringify!($name), code).map(|()| Object { handle, release: $table.$release.expect("no slot is empty") })
    }};
}

fn check(name: &str, code: cl_int) -> Result<()> {
    if code == cl::CL_SUCCESS { Ok(()) } else { Err(format!("{name} has failed with the code {code}").into()) }
}

unsafe extern "C" fn print_reason(reason: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: the driver passes a C string.
    eprintln!("cranecl: {}", unsafe { CStr::from_ptr(reason) }.to_string_lossy());
}

struct Object {
    handle: Handle,
    release: unsafe extern "C" fn(Handle) -> cl_int,
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this holds one reference to an object of that function's type.
        unsafe { (self.release)(self.handle) };
    }
}

pub struct Buffer(Object);

pub struct Kernel(Object);

/// A context and a queue on the driver's first device.
pub struct Client {
    table: Table,
    device: Handle,
    context: Object,
    queue: Object,
}

impl Client {
    pub fn new(driver: &Driver) -> Result<Client> {
        let (mut platform, mut device) = (null_mut(), null_mut());
        // SAFETY: each list has room for one handle, and an object of an ICD starts with the address of its table.
        unsafe {
            let get_platforms: GetPlatforms = driver.function(c"clIcdGetPlatformIDsKHR")?;
            check("clIcdGetPlatformIDsKHR", get_platforms(1, &mut platform, null_mut()))?;
            let table = *platform.cast::<Table>();
            call!(table, clGetDeviceIDs(platform, cl::CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()))?;
            let context =
                create!(table, clCreateContext(null(), 1, &device, Some(print_reason), null_mut()), clReleaseContext)?;
            let queue = create!(table, clCreateCommandQueue(context.handle, device, 0), clReleaseCommandQueue)?;
            Ok(Client { table, device, context, queue })
        }
    }

    pub fn compute_units(&self) -> Result<u32> {
        let mut units = 0u32;
        let (name, room) = (cl::CL_DEVICE_MAX_COMPUTE_UNITS, (&raw mut units).cast());
        // SAFETY: the answer has the room that is claimed.
        unsafe { call!(self.table, clGetDeviceInfo(self.device, name, size_of::<u32>(), room, null_mut())) }?;
        Ok(units)
    }

    pub fn buffer(&self, values: &[f32]) -> Result<Buffer> {
        let (flags, bytes, start) = (cl::CL_MEM_COPY_HOST_PTR, size_of_val(values), values.as_ptr().cast_mut().cast());
        // SAFETY: the driver only reads the slice, and only during the call.
        unsafe { create!(self.table, clCreateBuffer(self.context.handle, flags, bytes, start), clReleaseMemObject) }
            .map(Buffer)
    }

    pub fn kernel(&self, source: &str, name: &CStr) -> Result<Kernel> {
        let (table, context, mut text) = (self.table, self.context.handle, source.as_ptr().cast());
        // SAFETY: the source comes with its length, and the name is a C string.
        unsafe {
            let program =
                create!(table, clCreateProgramWithSource(context, 1, &mut text, &source.len()), clReleaseProgram)?;
            call!(table, clBuildProgram(program.handle, 0, null(), null(), None, null_mut()))?;
            create!(table, clCreateKernel(program.handle, name.as_ptr()), clReleaseKernel).map(Kernel)
        }
    }

    /// The driver makes the machine code before this returns, and runs it afterwards.
    ///
    /// # Safety
    /// The kernel must stay within its buffers.
    pub unsafe fn launch(&self, Kernel(kernel): &Kernel, arguments: &[Buffer], items: [usize; 2]) -> Result<()> {
        let (table, queue, kernel, items) = (self.table, self.queue.handle, kernel.handle, items.as_ptr());
        // SAFETY: each argument is a handle, the range has two sizes, and the caller vouches for the kernel.
        unsafe {
            for (index, Buffer(Object { handle, .. })) in (0..).zip(arguments) {
                call!(table, clSetKernelArg(kernel, index, size_of::<Handle>(), std::ptr::from_ref(handle).cast()))?;
            }
            call!(table, clEnqueueNDRangeKernel(queue, kernel, 2, null(), items, null(), 0, null(), null_mut()))
        }
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is alive.
        unsafe { call!(self.table, clFinish(self.queue.handle)) }
    }

    pub fn read(&self, Buffer(buffer): &Buffer, values: &mut [f32]) -> Result<()> {
        let (table, queue, buffer) = (self.table, self.queue.handle, buffer.handle);
        let (bytes, room) = (size_of_val(values), values.as_mut_ptr().cast());
        // SAFETY: the slice has the room that is claimed, and the call blocks until it is filled.
        unsafe { call!(table, clEnqueueReadBuffer(queue, buffer, cl::CL_TRUE, 0, bytes, room, 0, null(), null_mut())) }
    }
}
