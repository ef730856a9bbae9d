//! Devices, memory, programs and queues, as Rust types that know nothing of handles.

pub mod capture;
mod command_buffer;
mod device;
mod error;
mod identity;
mod intent;
mod kernel;
pub mod lifecycle;
pub mod limits;
mod memory;
pub mod observe;
mod os;
mod profile;
mod program;
mod schedule;
mod settings;
mod work;

pub use command_buffer::{CommandBuffer, Dispatch, DispatchRequest, SyncPoint, Update};
pub use device::{Device, Partition};
pub use error::{Error, Result};
pub(crate) use error::{ensure, error};
pub use identity::Identity;
pub use intent::{HostView, Intent, Staging};
pub use kernel::{ArgumentValue, DeviceKernel, Kernel};
pub use memory::*;
pub use os::{Caller, Hardware, PerProcess, on_large_stack, sanitizer};
pub use profile::{DeviceProfile, Number, Rule};
pub use program::{
    BinaryType, BuildStatus, Executable, InspectedKernel, Inspection, InspectionRequest, NdRange, Program,
    ProgramBinary, binary_of, translate_spirv,
};
pub use schedule::{Command, Event, Queue, Semaphore, copy_now, flush};
pub use settings::{Request, Settings, Testing};
pub use work::{HostCall, KernelSummary, Pace, Work};

pub(crate) use crate::clock::now;
pub(crate) use crate::lock;
