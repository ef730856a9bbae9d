//! Kernel objects, and their launches as work for a queue.

mod admission;
mod build;
mod declared;
mod deferred;
mod launch;
mod object;
mod reach;
mod run;
mod test_run;

pub use object::{ArgumentValue, DeviceKernel, Kernel};
