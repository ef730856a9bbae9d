//! Lowers the values of a profile that CraneCL or this machine cannot give, with a warning for each.
//!
//! They are not refused, because a profile describes a card, and must load on a machine that is smaller than that.

use opencl_sys as cl;

use super::loading::Origins;
use super::{DeviceProfile, Number, native};
use crate::ir::SUB_GROUP_SIZES;
use crate::runtime::Hardware;

impl DeviceProfile {
    pub(super) fn settled(mut self, origins: &Origins) -> DeviceProfile {
        self.absent = self.find_absent();
        let mut warnings = Vec::new();
        let mut lower = |key: &str, asked: u64, most: u64, giver: &str| {
            let sentence =
                || format!("{} is {asked}, but the device gets only the {most} that {giver} has", origins[key]);
            warnings.extend((asked > most).then(sentence));
            asked.min(most)
        };
        self.group_size = lower("group_size", self.group_size, native::GROUP_SIZE, "CraneCL");
        self.local_memory = lower("local_memory", self.local_memory, native::MOST_LOCAL_BYTES, "CraneCL");
        let memory = Hardware::memory_bytes() as u64;
        self.global_memory = lower("global_memory", self.global_memory as u64, memory, "this machine") as usize;
        self.image_2d_size =
            self.image_2d_size.map(|side| lower("image_2d_size", side, native::MOST_IMAGE_SIDE, "CraneCL"));
        self.image_3d_size =
            self.image_3d_size.map(|side| lower("image_3d_size", side, native::MOST_IMAGE_SIDE, "CraneCL"));
        warnings.dedup();
        self.warnings.extend(warnings);
        self.settle_sub_groups(origins);
        self.warn_of_denormals(origins);

        // No launch and no object could tell these from the larger values.
        self.group_sizes = self.group_sizes.map(|size| size.min(self.group_size));
        self.allocation_size = self.allocation_size.min(self.global_memory);
        self.global_variable_size = self.global_variable_size.min(crate::ir::limits::OBJECT_BYTES);
        if !self.has("__opencl_c_images") || self.image_pitch_alignment == 0 {
            (self.image_pitch_alignment, self.image_base_alignment) = (0, 0);
        }
        self
    }

    fn settle_sub_groups(&mut self, origins: &Origins) {
        let asked = self.sub_group_size;
        self.sub_group_size = SUB_GROUP_SIZES.into_iter().rfind(|&size| size <= asked).unwrap_or(SUB_GROUP_SIZES[0]);
        if self.sub_group_size != asked {
            self.warnings.push(format!(
                "{} is {asked}, but a sub-group of CraneCL has one of the sizes {SUB_GROUP_SIZES:?}, so the device has {}",
                origins["sub_group_size"], self.sub_group_size
            ));
        }
    }

    fn warn_of_denormals(&mut self, origins: &Origins) {
        if let Some(Number::Wide(config)) = self.described(cl::CL_DEVICE_SINGLE_FP_CONFIG)
            && config & cl::CL_FP_DENORM == 0
        {
            let (name, _) = origins["queries"].rsplit_once(": ").unwrap_or_default();
            self.warnings.push(format!("{name}: the card may flush a denormal float to zero, but CraneCL keeps it"));
        }
    }
}
