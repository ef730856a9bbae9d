//! Kernel objects, and their launches as work for a queue.

mod admission;
mod build;
mod capturing;
mod debugged;
mod declared;
mod deferred;
mod family;
mod launch;
mod object;
mod reach;
mod recorded;
mod run;
mod test_run;

pub use object::{ArgumentValue, DeviceKernel, Kernel};
pub use recorded::RecordedLaunch;
