//! A launch that has been checked once, and can be made any number of times.
//!
//! It gets its code anew each time, as any launch does, so that it turns hot and is tuned in the same way.

use std::sync::Arc;

use opencl_sys as cl;

use crate::ir;
use crate::runtime::{Command, Device, DeviceKernel, Executable, Kernel, NdRange, Queue, Result};

pub struct RecordedLaunch {
    /// Nothing else has this object, so its arguments stay as they are.
    kernel: Arc<Kernel>,
    executable: Arc<Executable>,
    index: usize,
    pub geometry: NdRange,
    /// `None` if it has no work-items.
    pub range: Option<ir::Range>,
    /// All its arguments are set.
    pub is_complete: bool,
}

impl RecordedLaunch {
    /// `kernel` is a duplicate that the host has no handle to.
    pub fn new(kernel: Arc<Kernel>, device: &Arc<Device>, geometry: NdRange, may_lack_arguments: bool) -> Result<Self> {
        let (on_device, bindings) = (kernel.on(device)?, kernel.bindings());
        let is_complete = bindings.iter().all(Option::is_some);
        let held = if is_complete || !may_lack_arguments { on_device.hold(&bindings)? } else { Default::default() };
        let range = on_device.admitted_range(&geometry, &bindings, &held)?;
        let DeviceKernel { executable, index, .. } = on_device;
        drop(bindings);
        Ok(RecordedLaunch { kernel, executable, index, geometry, range, is_complete })
    }

    /// A kernel with the same arguments, for a launch that is to replace this one.
    pub fn duplicate_kernel(&self) -> Arc<Kernel> {
        self.kernel.duplicate()
    }

    pub fn command(&self, queue: &Queue, has_rivals: bool) -> Result<Command> {
        let Some(range) = self.range else { return Ok(Command::empty(cl::CL_COMMAND_NDRANGE_KERNEL)) };
        let kernel = DeviceKernel { kernel: &self.kernel, executable: self.executable.clone(), index: self.index };
        let bindings = self.kernel.bindings();
        let held = kernel.hold(&bindings)?;
        kernel.command(cl::CL_COMMAND_NDRANGE_KERNEL, (&self.geometry, range), &bindings, held, queue, has_rivals)
    }
}
