//! The host API, and the command line.

/// Makes an OpenCL call. Its arguments must be as large as they say, but need not be valid in any other way.
macro_rules! cl {
    ($call:expr) => {
        // SAFETY: the tests pass pointers to live values of the sizes that they give, and the driver checks the rest.
        unsafe { $call }
    };
}

/// The answer of a query, whose last three arguments are left out.
macro_rules! info {
    ($read:ident, $function:ident($($argument:expr),*)) => {
        crate::client::$read(|size, room, size_ret| cl!($function($($argument,)* size, room, size_ret)))
    };
}

/// The event of an enqueue, whose last three arguments are left out.
macro_rules! enqueue {
    ($function:ident($($argument:expr),*)) => { enqueue!($function($($argument),*), after []) };
    ($function:ident($($argument:expr),*), after $events:expr) => {
        crate::client::Event::of(&$events, |count, list, event| cl!($function($($argument,)* count, list, event)))
    };
}

mod buffers;
mod command_buffers;
mod commands;
mod devices;
mod events;
mod failures;
mod images;
mod kernels;
mod memory_extensions;
mod migration;
mod objects;
mod parent;
mod pipes;
mod process;
mod programs;
mod recent;
mod semaphores;
mod svm;
mod usm;

use std::ffi::c_void;
use std::time::{Duration, Instant};

const INCREMENT: &str = "kernel void k(global int *p) { p[get_global_id(0)] += 1; }";

fn address<T: ?Sized>(value: &T) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

fn room<T: ?Sized>(value: &mut T) -> *mut c_void {
    std::ptr::from_mut(value).cast()
}

/// Waits for what another thread does, without any call that could help it along.
#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}
