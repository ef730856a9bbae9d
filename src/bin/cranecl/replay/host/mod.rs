//! The host program of a replay: plain OpenCL calls, through any driver's dispatch table.
//!
//! On CraneCL it also uses private entry points, for variables and for uninitialised memory.

mod blocks;
mod images;
mod memory;
mod program;

use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};
use std::ptr::{from_ref, null, null_mut};

use cranecl::diagnostic::printable;
use cranecl::runtime::capture::{Argument, BlockKind, Capture, Sizes, Value};
use opencl_sys::{self as cl, cl_int};

use self::memory::Memory;
use crate::client::{Client, Handle, Object, Table, call, check, create};
use crate::driver::Driver;
use crate::{Result, probe};

/// The contents of each block, with the pointers of the capture. `None` for a variable that cannot be read.
pub type Outputs = Vec<Option<Vec<u8>>>;

pub struct Host {
    client: Client,
    table: Table,
    /// For another driver, a folder for the files that its compiler includes.
    foreign: Option<PathBuf>,
}

impl Host {
    pub fn own(driver: &Driver) -> Result<Host> {
        // SAFETY: this is the function's type.
        unsafe { driver.function::<extern "C" fn()>(c"clHideCallerCRANECL") }?();
        Ok(Host::of(Client::new(driver)?, None))
    }

    /// For a process that exists to take the risk. `device` counts those of all the library's platforms.
    pub fn other(library: &Path, device: usize, folder: &Path) -> Result<Host> {
        // SAFETY: the user has named the library as a driver.
        let client = unsafe {
            let (platform, device) = *probe::open_devices(library)?.get(device).ok_or("its device has gone")?;
            Client::on(platform, device)?
        };
        Ok(Host::of(client, Some(folder.into())))
    }

    fn of(client: Client, foreign: Option<PathBuf>) -> Host {
        Host { table: client.table, client, foreign }
    }

    fn context(&self) -> Handle {
        self.client.context.handle
    }

    fn queue(&self) -> Handle {
        self.client.queue.handle
    }

    /// Empty if the device does not know the query.
    fn device_info(&self, name: cl::cl_device_info) -> Vec<u8> {
        // SAFETY: the answer has the room that is claimed.
        query(|size, room, size_ret| unsafe {
            call!(self.table, clGetDeviceInfo(self.client.device, name, size, room, size_ret))
        })
    }

    fn has_extension(&self, name: &str) -> bool {
        self.device_info(cl::CL_DEVICE_EXTENSIONS).split(|byte| b" \0".contains(byte)).any(|own| own == name.as_bytes())
    }

    /// # Safety
    /// `T` must be the type of a pointer to the function.
    unsafe fn function<T: Copy>(&self, name: &CStr) -> Result<T> {
        let look_up = self.table.clGetExtensionFunctionAddressForPlatform;
        // SAFETY: the name is a C string, and the caller vouches for `T`.
        let found: Option<T> = look_up
            .and_then(|look_up| unsafe { std::mem::transmute_copy(&look_up(self.client.platform, name.as_ptr())) });
        Ok(found.ok_or_else(|| format!("the driver has no {}", name.to_string_lossy()))?)
    }

    /// `None` if the kernel has failed while it ran.
    pub fn replay(&self, capture: &Capture) -> Result<Option<Outputs>> {
        let program = self.build(&capture.parts)?;
        let kernel = self.kernel(&program, capture)?;
        let memory = Memory::new(self, capture, &program)?;
        let default_queue = capture.default_queue.map(|bytes| self.device_queue(bytes, true)).transpose()?;
        let mut objects = Vec::from_iter(default_queue);
        for (index, Argument { name, value, .. }) in (0..).zip(&capture.arguments) {
            let made = self.set_argument(&kernel, index, value, &memory);
            objects
                .extend(made.map_err(|error| format!("cannot set argument {index} '{}': {error}", printable(name)))?);
        }
        memory.declare(&kernel)?;
        if self.launch(&kernel, &capture.sizes)? { memory.outputs().map(Some) } else { Ok(None) }
    }

    fn kernel(&self, program: &Object, Capture { kernel: name, arguments, .. }: &Capture) -> Result<Object> {
        let (shown, name, mut count) = (printable(name), CString::new(name.as_str())?, 0u32);
        // SAFETY: the name is a C string, and the answer has the room that is claimed.
        let kernel = unsafe {
            let kernel = create!(self.table, clCreateKernel(program.handle, name.as_ptr()), clReleaseKernel)
                .map_err(|error| format!("cannot get the kernel '{shown}' from the program: {error}"))?;
            let room = (&raw mut count).cast();
            call!(self.table, clGetKernelInfo(kernel.handle, cl::CL_KERNEL_NUM_ARGS, 4, room, null_mut()))?;
            kernel
        };
        match arguments.len() {
            captured if captured == count as usize => Ok(kernel),
            captured => {
                Err(format!("the kernel '{shown}' takes {count} arguments, but the capture has {captured}").into())
            }
        }
    }

    /// Gives the object that it has made for the argument, if any.
    fn set_argument(&self, kernel: &Object, index: u32, value: &Value, memory: &Memory) -> Result<Option<Object>> {
        let (table, kernel) = (self.table, kernel.handle);
        // SAFETY: each caller passes null or a value of this size.
        let set = |size, value: *const u8| unsafe { call!(table, clSetKernelArg(kernel, index, size, value.cast())) };
        let set_handle = |handle: Handle| set(size_of::<Handle>(), from_ref(&handle).cast());
        let made = match *value {
            Value::Bytes(ref bytes) => return set(bytes.len(), memory.relocated(bytes).as_ptr()).map(|()| None),
            Value::Local(bytes) => return set(bytes as usize, null()).map(|()| None),
            Value::Null => return set_handle(null_mut()).map(|()| None),
            Value::Object(object) => return set_handle(memory.object(object)).map(|()| None),
            Value::Pointer { block, offset } => {
                return self.set_pointer(kernel, index, memory, block, offset).map(|()| None);
            }
            Value::Queue { bytes, is_default } => self.device_queue(bytes, is_default)?,
            // SAFETY: it takes only a handle and numbers.
            Value::Sampler { is_normalized, addressing, filter } => unsafe {
                let normalized = is_normalized.into();
                create!(table, clCreateSampler(self.context(), normalized, addressing, filter), clReleaseSampler)?
            },
        };
        set_handle(made.handle).map(|()| Some(made))
    }

    fn set_pointer(&self, kernel: Handle, index: u32, memory: &Memory, block: usize, offset: usize) -> Result<()> {
        type SetPointer = unsafe extern "C" fn(Handle, u32, usize) -> cl_int;
        let (kind, address) = memory.address_of(block).ok_or("the variable that it points to is missing")?;
        let name = match kind {
            BlockKind::Addressed => c"clSetKernelArgDevicePointerEXT",
            BlockKind::CoarseSvm | BlockKind::FineSvm | BlockKind::AtomicSvm => {
                // SAFETY: the driver has given the address, and so has this function.
                return unsafe {
                    call!(self.table, clSetKernelArgSVMPointer(kernel, index, (address + offset) as Handle))
                };
            }
            _ => c"clSetKernelArgMemPointerINTEL",
        };
        // SAFETY: both functions have this type.
        check(&name.to_string_lossy(), unsafe { self.function::<SetPointer>(name)?(kernel, index, address + offset) })
    }

    fn device_queue(&self, bytes: u32, is_default: bool) -> Result<Object> {
        if self.device_info(cl::CL_DEVICE_MAX_ON_DEVICE_QUEUES).iter().all(|&byte| byte == 0) {
            return Err("the device has no on-device queues".into());
        }
        let role = if is_default { cl::CL_QUEUE_ON_DEVICE_DEFAULT } else { 0 };
        let flags = cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | role;
        let most =
            self.device_info(cl::CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE).first_chunk().copied().map(u32::from_ne_bytes);
        let bytes = bytes.min(most.unwrap_or(bytes)).into();
        let (context, list) =
            (self.context(), [cl::CL_QUEUE_PROPERTIES.into(), flags, cl::CL_QUEUE_SIZE.into(), bytes, 0]);
        // SAFETY: the list ends with 0.
        unsafe {
            create!(
                self.table,
                clCreateCommandQueueWithProperties(context, self.client.device, list.as_ptr()),
                clReleaseCommandQueue
            )
        }
    }

    /// Says whether the kernel has run to its end. A local size that CraneCL had chosen stays if it can.
    fn launch(&self, kernel: &Object, sizes: &Sizes) -> Result<bool> {
        let (table, mut event) = (self.table, null_mut());
        let [offset, global, local] = [&sizes.offset, &sizes.global, &sizes.local]
            .map(|sizes| Vec::from_iter(sizes.iter().map(|&size| size as usize)));
        let offset = if offset.iter().any(|&offset| offset > 0) { offset.as_ptr() } else { null() };
        let (queue, dimensions, global) = (self.queue(), global.len() as u32, global.as_ptr());
        // SAFETY: each list has a size for each dimension. What the kernel does is the user's wish.
        unsafe {
            let function = table.clEnqueueNDRangeKernel.ok_or("the driver has no clEnqueueNDRangeKernel")?;
            let mut enqueue =
                |local| function(queue, kernel.handle, dimensions, offset, global, local, 0, null(), &mut event);
            let mut code = enqueue(local.as_ptr());
            let is_too_large = matches!(code, cl::CL_INVALID_WORK_GROUP_SIZE | cl::CL_INVALID_WORK_ITEM_SIZE)
                || code == cl::CL_OUT_OF_RESOURCES && self.foreign.is_some();
            if is_too_large && sizes.is_local_chosen {
                eprintln!("cranecl: warning: the device refuses groups of {local:?}, so it is to choose others");
                code = enqueue(null());
            }
            check("clEnqueueNDRangeKernel", code)?;
            let event = Object::adopt(event, table.clReleaseEvent);
            let has_ended = call!(table, clWaitForEvents(1, &event.handle));
            // CraneCL has said why, but another driver may have only its code.
            if self.foreign.is_some() {
                has_ended.and_then(|()| self.client.finish()).map(|()| true)
            } else {
                Ok(has_ended.is_ok())
            }
        }
    }
}

/// Asks for the size of an answer, and then for that. It is empty if either fails.
fn query(ask: impl Fn(usize, Handle, *mut usize) -> Result<()>) -> Vec<u8> {
    let mut size = 0;
    let mut answer = if ask(0, null_mut(), &mut size).is_ok() { vec![0; size] } else { Vec::new() };
    if size > 0 && ask(answer.len(), answer.as_mut_ptr().cast(), null_mut()).is_ok() { answer } else { Vec::new() }
}
