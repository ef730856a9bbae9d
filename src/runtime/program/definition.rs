//! One kernel of a program, across the builds for its devices.

use std::sync::Arc;

use super::instances::Instances;
use crate::ir;
use crate::runtime::{Context, Device, Result, ensure, error};

/// What each device of a program has been built to, at one moment. `None` stands for a build that gave no executable.
pub struct Executables {
    pub(super) context: Arc<Context>,
    pub(super) builds: Vec<(Arc<Device>, Option<Arc<Instances>>)>,
}

/// A kernel that takes the same arguments on all devices that have an executable.
#[derive(Clone)]
pub struct KernelDefinition {
    /// On any of those devices.
    sample: KernelLocation,
    devices: Vec<(Arc<Device>, Option<KernelLocation>)>,
}

#[derive(Clone)]
pub struct KernelLocation {
    pub instances: Arc<Instances>,
    /// Among the executable's kernels.
    pub index: usize,
}

impl KernelLocation {
    fn find(instances: &Arc<Instances>, name: &str) -> Option<KernelLocation> {
        let index =
            instances.first().kernels().iter().position(|kernel| kernel.name == name && kernel.block.is_none())?;
        Some(KernelLocation { instances: instances.clone(), index })
    }

    fn declaration(&self) -> &ir::Kernel {
        &self.instances.first().kernels()[self.index]
    }

    fn signature(&self) -> impl Iterator<Item = (ir::ArgKind, &str)> {
        self.declaration().args.iter().map(|arg| (arg.kind, arg.type_name.as_str()))
    }
}

impl Executables {
    fn built(&self) -> impl Iterator<Item = &Arc<Instances>> {
        self.builds.iter().filter_map(|(_, instances)| instances.as_ref())
    }

    pub fn kernel(&self, name: &str) -> Result<KernelDefinition> {
        let sample = self.built().find_map(|instances| KernelLocation::find(instances, name));
        let sample = sample.ok_or_else(|| {
            match self.built().flat_map(|instances| &instances.first().withheld).find(|kernel| kernel.name == name) {
                Some(kernel) => {
                    // Hardly any host reads the log of a build that has succeeded.
                    self.context.alert(&kernel.to_string());
                    error!(CL_INVALID_KERNEL_DEFINITION, "the kernel '{name}' needs what the device lacks")
                }
                None => error!(CL_INVALID_KERNEL_NAME, "program has no kernel named {name:?}"),
            }
        })?;
        let locate = |instances: &Arc<Instances>| {
            if Arc::ptr_eq(instances, &sample.instances) {
                return Ok(sample.clone());
            }
            let own = KernelLocation::find(instances, name).ok_or_else(|| {
                error!(CL_INVALID_KERNEL_DEFINITION, "the builds for only some devices have the kernel '{name}'")
            })?;
            ensure!(
                own.signature().eq(sample.signature()),
                CL_INVALID_KERNEL_DEFINITION,
                "the kernel '{name}' has other arguments in the build for one device than in that for another"
            );
            Ok(own)
        };
        let devices =
            self.builds.iter().map(|(device, own)| Ok((device.clone(), own.as_ref().map(locate).transpose()?)));
        Ok(KernelDefinition { devices: devices.collect::<Result<_>>()?, sample })
    }

    /// A sub-device that has no build of its own runs its parent's.
    pub(super) fn on(&self, device: &Device) -> Option<&Arc<Instances>> {
        device.nearest(&self.builds, |(own, _)| Some(own))?.1.as_ref()
    }

    /// Those of which kernel objects can be made.
    pub fn kernels(&self) -> impl Iterator<Item = KernelDefinition> {
        let declared = self.built().take(1).flat_map(|instances| instances.first().kernels());
        declared.filter(|kernel| kernel.block.is_none()).filter_map(|kernel| self.kernel(&kernel.name).ok())
    }
}

impl KernelDefinition {
    /// Its name and its arguments hold for all devices. The rest may differ.
    pub fn declaration(&self) -> &ir::Kernel {
        self.sample.declaration()
    }

    /// A sub-device that has no build of its own runs its parent's.
    pub fn on(&self, device: &Device) -> Option<&KernelLocation> {
        device.nearest(&self.devices, |(own, _)| Some(own))?.1.as_ref()
    }
}
