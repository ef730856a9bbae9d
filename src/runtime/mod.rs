//! Devices, memory, programs and queues, as Rust types that know nothing of handles.

mod context;
mod device;
mod error;
mod identity;
mod kernel;
mod launch;
pub mod limits;
mod machine;
mod memory;
mod process;
mod program;
mod run;
mod sampler;
mod schedule;
mod settings;
pub mod testing;
mod watched;

pub use context::Context;
pub use device::{Device, Partition};
pub use error::{Error, Result};
pub(crate) use error::{ensure, error};
pub use identity::Identity;
pub use kernel::{Argument, DeviceKernel, Kernel};
pub use launch::Geometry;
pub use machine::{Hardware, on_large_stack};
pub use memory::*;
pub use process::PerProcess;
pub use program::{Binary, BinaryType, BuildStatus, Executable, Program, translate_spirv};
pub use sampler::Sampler;
pub use schedule::{Command, Event, HostCall, Queue, Shuffler, Work, now};
pub use settings::Settings;

pub(crate) use crate::lock;
