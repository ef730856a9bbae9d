//! The C ABI: handles, the decoding of arguments, and queries.
//!
//! An entry point is a safe function with the name and the parameters that the specification gives it. `shim` makes
//! the C function from it, and `dispatch` puts that into the loader's table. Those of extensions are in `lookup`.

#![allow(non_snake_case, clippy::too_many_arguments, reason = "the specification names and shapes the entry points")]

mod absent;
mod buffer;
mod builtin_info;
mod command_buffer;
mod context;
mod device;
mod device_address;
mod device_info;
mod device_queue;
mod dispatch;
mod enqueue;
mod event;
mod exec_info;
mod exit;
mod extensions;
mod handle;
mod image;
mod image_requirements;
mod kernel;
mod kernel_info;
mod lookup;
mod memory;
mod pipe;
mod platform;
mod pointer;
mod private;
mod profile_info;
mod program;
mod query;
mod queue;
mod replay;
mod sampler;
mod semaphore;
mod shim;
mod svm;
mod usm;
mod variable;
