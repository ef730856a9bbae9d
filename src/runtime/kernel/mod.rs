//! Kernel objects, and their launches as work for a queue.

mod launch;
mod object;
mod run;
mod test_run;

pub use launch::NdRange;
pub use object::{ArgumentValue, DeviceKernel, Kernel};
