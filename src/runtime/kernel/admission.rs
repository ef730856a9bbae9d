//! Refuses the launches that the GPU of a profile has no room for.

use super::run::Retained;
use crate::ir::{ArgKind, ImageAccess, Space};
use crate::runtime::{DeviceKernel, DeviceProfile, Result, Rule, ensure, error};

impl DeviceKernel<'_> {
    pub(super) fn admit(&self, profile: &DeviceProfile, held: &[Retained]) -> Result {
        if profile.enforces(Rule::ConstantArguments) {
            self.check_constants(held, profile.constant_memory)?;
        }
        self.check_counts(profile)?;
        self.check_private_memory(profile.private_memory)
    }

    fn check_constants(&self, held: &[Retained], limit: u64) -> Result {
        for (index, (arg, held)) in self.declaration().args.iter().zip(held).enumerate() {
            if let (ArgKind::Pointer(Space::Constant), Retained::Buffer(buffer)) = (arg.kind, held) {
                let (argument, size) = (|| self.kernel.describe(index), buffer.size() as u64);
                ensure!(
                    size <= limit,
                    CL_OUT_OF_RESOURCES,
                    "{} has {size} bytes, but constant memory {limit}",
                    argument()
                );
            }
        }
        Ok(())
    }

    fn check_counts(&self, profile: &DeviceProfile) -> Result {
        let kernel = self.declaration();
        let kinds = || kernel.args.iter().map(|arg| arg.kind);
        let images = |wanted| {
            let counts = |kind: &ArgKind| matches!(*kind, ArgKind::Image { access, .. } if access == wanted);
            if profile.enforces(Rule::ImageArguments) { kinds().filter(counts).count() } else { 0 }
        };
        let (written, both) = (images(ImageAccess::WriteOnly), images(ImageAccess::ReadWrite));
        for (count, limit, what) in [
            (images(ImageAccess::ReadOnly), profile.read_images, "read_only images"),
            (written, profile.write_images, "write_only images"),
            (if both > 0 { both + written } else { 0 }, profile.read_write_images, "write_only and read_write images"),
            (kinds().filter(|&kind| kind == ArgKind::Sampler).count(), profile.samplers, "samplers"),
        ] {
            ensure!(
                count <= limit as usize,
                CL_OUT_OF_RESOURCES,
                "the kernel '{}' has {count} {what} as arguments, but the device takes {limit}",
                kernel.name
            );
        }
        Ok(())
    }

    fn check_private_memory(&self, limit: u64) -> Result {
        if self.private_bytes() <= limit {
            return Ok(());
        }
        let (name, needed) = (&self.declaration().name, self.executable.code.needed_private_bytes(self.index));
        let bytes =
            needed.map_err(|reason| error!(CL_OUT_OF_RESOURCES, "the kernel '{name}' cannot be launched: {reason}"))?;
        ensure!(
            bytes <= limit,
            CL_OUT_OF_RESOURCES,
            "a work-item of the kernel '{name}' needs {bytes} bytes of private memory, but the device has {limit}"
        );
        Ok(())
    }
}
