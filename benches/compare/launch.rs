//! A launch that asks for no event, because drivers differ in what one costs.

use std::ptr::{null, null_mut};

use cl_sys::clEnqueueNDRangeKernel;

use crate::client::{Context, Kernel, check};

pub fn enqueue(context: &Context, kernel: &Kernel, global: &[usize], local: Option<&[usize]>) {
    assert!(local.is_none_or(|local| local.len() == global.len()), "the two sizes differ in their dimensions");
    let (queue, dimensions, local) = (context.queue.raw, global.len() as u32, local.map_or(null(), <[_]>::as_ptr));
    // SAFETY: both lists have this length.
    check(unsafe {
        clEnqueueNDRangeKernel(queue, kernel.raw, dimensions, null(), global.as_ptr(), local, 0, null(), null_mut())
    });
}
