//! Command buffers and semaphores.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use cl_sys::cl_int;

use super::extensions::*;
use super::{Context, Event, Kernel, Memory, Queue, check, create};

pub struct CommandBuffer {
    pub raw: *mut c_void,
}

/// A command in a command buffer.
#[derive(Clone, Copy)]
pub struct Recorded {
    pub sync_point: u32,
    /// Null unless it is a launch.
    pub handle: *mut c_void,
}

pub struct Semaphore {
    pub raw: *mut c_void,
}

/// Makes a call that ends with a list of sync points and the command's own.
fn record(after: &[Recorded], call: impl FnOnce(u32, *const u32, *mut u32) -> cl_int) -> Result<Recorded, cl_int> {
    let (list, mut sync_point): (Vec<_>, _) = (after.iter().map(|earlier| earlier.sync_point).collect(), 0);
    match call(list.len() as u32, if list.is_empty() { null() } else { list.as_ptr() }, &mut sync_point) {
        0 => Ok(Recorded { sync_point, handle: null_mut() }),
        code => Err(code),
    }
}

impl CommandBuffer {
    pub fn new(queue: &Queue, flags: u64) -> CommandBuffer {
        let properties = [opencl_sys::CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0];
        // SAFETY: there is one queue, and the list ends with 0.
        let raw = create(|code| unsafe { clCreateCommandBufferKHR(1, &queue.raw, properties.as_ptr(), code) });
        CommandBuffer { raw: raw.unwrap() }
    }

    /// With the arguments that are set.
    pub fn launch(&self, kernel: &Kernel, items: usize, after: &[Recorded]) -> Result<Recorded, cl_int> {
        let (own, mut handle) = (self.raw, null_mut());
        // SAFETY: each list has the length that is passed with it.
        let recorded = record(after, |count, list, point| unsafe {
            clCommandNDRangeKernelKHR(
                own,
                null_mut(),
                null(),
                kernel.raw,
                1,
                null(),
                &items,
                null(),
                count,
                list,
                point,
                &mut handle,
            )
        });
        recorded.map(|recorded| Recorded { handle, ..recorded })
    }

    pub fn copy(&self, from: &Memory, to: &Memory, bytes: usize, after: &[Recorded]) -> Result<Recorded, cl_int> {
        // SAFETY: as above.
        record(after, |count, list, point| unsafe {
            clCommandCopyBufferKHR(
                self.raw,
                null_mut(),
                null(),
                from.raw,
                to.raw,
                0,
                0,
                bytes,
                count,
                list,
                point,
                null_mut(),
            )
        })
    }

    pub fn fill(&self, to: &Memory, mut value: i32, bytes: usize, after: &[Recorded]) -> Result<Recorded, cl_int> {
        let pattern = (&raw mut value).cast();
        // SAFETY: as above.
        record(after, |count, list, point| unsafe {
            clCommandFillBufferKHR(
                self.raw,
                null_mut(),
                null(),
                to.raw,
                pattern,
                4,
                0,
                bytes,
                count,
                list,
                point,
                null_mut(),
            )
        })
    }

    pub fn barrier(&self, after: &[Recorded]) -> Result<Recorded, cl_int> {
        // SAFETY: as above.
        record(after, |count, list, point| unsafe {
            clCommandBarrierWithWaitListKHR(self.raw, null_mut(), null(), count, list, point, null_mut())
        })
    }

    pub fn finalize(&self) {
        // SAFETY: it takes only a handle.
        check(unsafe { clFinalizeCommandBufferKHR(self.raw) });
    }

    pub fn enqueue(&self, queue: &Queue, after: &[&Event]) -> Result<Event, cl_int> {
        // SAFETY: there is one queue.
        Event::of(after, |count, list, event| unsafe {
            clEnqueueCommandBufferKHR(1, &queue.raw, self.raw, count, list, event)
        })
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        // SAFETY: this is our reference.
        let code = unsafe { clReleaseCommandBufferKHR(self.raw) };
        assert!(code == 0 || std::thread::panicking(), "a release has failed with {code}");
    }
}

impl Semaphore {
    /// For the platform's first device.
    pub fn new(context: &Context) -> Semaphore {
        let (kind, devices) = (opencl_sys::CL_SEMAPHORE_TYPE_KHR, opencl_sys::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR);
        let properties = [kind.into(), 1, devices.into(), super::device() as u64, 0, 0];
        // SAFETY: both lists end with 0.
        let raw = create(|code| unsafe { clCreateSemaphoreWithPropertiesKHR(context.raw, properties.as_ptr(), code) });
        Semaphore { raw: raw.unwrap() }
    }

    pub fn signal(&self, queue: &Queue, after: &[&Event]) -> Result<Event, cl_int> {
        // SAFETY: there is one semaphore.
        Event::of(after, |count, list, event| unsafe {
            clEnqueueSignalSemaphoresKHR(queue.raw, 1, &self.raw, null(), count, list, event)
        })
    }

    pub fn wait(&self, queue: &Queue, after: &[&Event]) -> Result<Event, cl_int> {
        // SAFETY: as above.
        Event::of(after, |count, list, event| unsafe {
            clEnqueueWaitSemaphoresKHR(queue.raw, 1, &self.raw, null(), count, list, event)
        })
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: this is our reference.
        let code = unsafe { clReleaseSemaphoreKHR(self.raw) };
        assert!(code == 0 || std::thread::panicking(), "a release has failed with {code}");
    }
}
