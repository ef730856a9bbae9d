//! As much of an OpenCL client as the demo needs, and what a replay shares with it. It calls a driver's dispatch
//! table, so it needs no loader.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{self as cl, cl_int};

use crate::Result;
use crate::driver::Driver;

pub type Handle = *mut c_void;
pub type Table = &'static cl_icd_dispatch;
type GetPlatforms = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> cl_int;

/// Calls a function that returns its error code.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),*)) => {{
        let code = $table.$name.map_or(cl::CL_INVALID_OPERATION, |call| call($($argument),*));
        $crate::client::check(stringify!($name), code)
    }};
}

/// Calls a function that makes an object, and whose last parameter takes the error code.
macro_rules! create {
    ($table:expr, $name:ident($($argument:expr),*), $release:ident) => {{
        let mut code = cl::CL_INVALID_OPERATION;
        let handle = $table.$name.map_or(std::ptr::null_mut(), |create| create($($argument),*, &mut code));
        $crate::client::check(stringify!($name), code).map(|()| Object::adopt(handle, $table.$release))
    }};
}

pub(crate) use {call, create};

pub fn check(name: &str, code: cl_int) -> Result<()> {
    match code_name(code) {
        _ if code == cl::CL_SUCCESS => Ok(()),
        Some(known) => Err(format!("{name} has failed with {known}").into()),
        None => Err(format!("{name} has failed with the code {code}").into()),
    }
}

/// Those that valid calls can meet.
fn code_name(code: cl_int) -> Option<&'static str> {
    macro_rules! names {
        ($($name:ident)*) => { match code { $(cl::$name => Some(stringify!($name)),)* _ => None } };
    }
    names! {
        CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES
        CL_OUT_OF_HOST_MEMORY CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MISALIGNED_SUB_BUFFER_OFFSET
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST CL_COMPILE_PROGRAM_FAILURE CL_LINK_PROGRAM_FAILURE CL_INVALID_VALUE
        CL_INVALID_COMMAND_QUEUE CL_INVALID_MEM_OBJECT CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE
        CL_INVALID_BUILD_OPTIONS CL_INVALID_KERNEL_NAME CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE
        CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_OPERATION
        CL_INVALID_BUFFER_SIZE CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_COMPILER_OPTIONS
    }
}

unsafe extern "C" fn print_reason(reason: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: the driver passes a C string.
    eprintln!("cranecl: {}", unsafe { CStr::from_ptr(reason) }.to_string_lossy());
}

type Release = Option<unsafe extern "C" fn(Handle) -> cl_int>;

pub struct Object {
    pub handle: Handle,
    release: Release,
}

impl Object {
    /// # Safety
    /// The caller must give up a reference to an object of that function's type.
    pub unsafe fn adopt(handle: Handle, release: Release) -> Object {
        Object { handle, release }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this holds one reference to an object of that function's type.
        self.release.map(|release| unsafe { release(self.handle) });
    }
}

pub struct Buffer(Object);

pub struct Kernel(Object);

/// A context and a queue on one device.
pub struct Client {
    pub table: Table,
    pub platform: Handle,
    pub device: Handle,
    pub queue: Object,
    pub context: Object,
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
            Client::on(platform, device)
        }
    }

    /// # Safety
    /// The handles must be an ICD's.
    pub unsafe fn on(platform: Handle, device: Handle) -> Result<Client> {
        let list = [cl::CL_CONTEXT_PLATFORM, platform as isize, 0];
        // SAFETY: an object of an ICD starts with the address of its table, and the list ends with 0.
        unsafe {
            let table = *platform.cast::<Table>();
            let context = create!(
                table,
                clCreateContext(list.as_ptr(), 1, &device, Some(print_reason), null_mut()),
                clReleaseContext
            )?;
            let queue = create!(table, clCreateCommandQueue(context.handle, device, 0), clReleaseCommandQueue)?;
            Ok(Client { table, platform, device, context, queue })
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
