//! The keys of a profile, and the values that each takes.

use opencl_sys as cl;

use super::capabilities::why_not_removable;
use super::dialect::read_dialect;
use super::field::Field;
use super::{DeviceProfile, native};
use crate::check::efficiency::MemoryGeometry;

const KEYS: &str = "base, name, vendor, vendor_id, version, compute_units, group_size, group_sizes, \
    kernel_group_size, non_uniform_groups, sub_group_size, lock_step, sector_size, banks, bank_width, \
    local_memory, large_local_memory, constant_memory, reserved_bytes, private_memory, global_variable_size, global_memory, allocation_size, \
    buffer_alignment, svm, parameter_size, constant_arguments, read_images, write_images, read_write_images, \
    samplers, image_2d_size, image_3d_size, image_layers, image_buffer_size, image_pitch_alignment, \
    image_base_alignment, out_of_order_queues, timer_resolution, host_timer, spirv, dialect, unenforced, queries, \
    api_extensions, without and only";

/// A rule of the standard that some drivers let programs break.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Alignment,
    /// An access stays in the local memory of its group.
    LocalRange,
    /// Their number and their sizes.
    ConstantArguments,
    /// Their number.
    ImageArguments,
    /// Before OpenCL 3.1, a local argument has at least one byte.
    EmptyLocalArgument,
    /// Before OpenCL 3.1, the launch of a kernel that requires a group size gives that size.
    RequiredSize,
}

const RULES: [(&str, Rule); 6] = [
    ("alignment", Rule::Alignment),
    ("local-range", Rule::LocalRange),
    ("constant-arguments", Rule::ConstantArguments),
    ("image-arguments", Rule::ImageArguments),
    ("empty-local-argument", Rule::EmptyLocalArgument),
    ("required-size", Rule::RequiredSize),
];

/// With the ends of their names in `CL_DEVICE_SVM_CAPABILITIES`.
pub const SVM_KINDS: [(&str, u64); 4] = [
    ("coarse-grain-buffer", cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
    ("fine-grain-buffer", cl::CL_DEVICE_SVM_FINE_GRAIN_BUFFER),
    ("fine-grain-system", cl::CL_DEVICE_SVM_FINE_GRAIN_SYSTEM),
    ("atomics", cl::CL_DEVICE_SVM_ATOMICS),
];

impl DeviceProfile {
    pub(super) fn set(&mut self, field: &Field) -> Result<(), String> {
        match field.key.as_str() {
            "base" => {}
            "name" => self.name = field.text()?,
            "vendor" => self.vendor = Some(field.text()?),
            "vendor_id" => self.vendor_id = Some(field.small_count(0)?),
            "version" => self.version = field.version(&["1.2", "3.0", "3.1"])?,
            "compute_units" => self.compute_units = field.small_count(1)?,
            "group_size" => self.group_size = field.count(1)?,
            "group_sizes" => self.group_sizes = field.counts()?,
            "kernel_group_size" => self.kernel_group_size = Some(field.count(1)?),
            "non_uniform_groups" => self.non_uniform_groups = field.switch()?,
            "sub_group_size" => self.sub_group_size = field.small_count(1)?,
            "lock_step" => self.lock_step = field.switch()?,
            "parameter_size" => self.parameter_size = field.bytes(0)? as usize,
            "constant_arguments" => self.constant_arguments = field.small_count(0)?,
            "out_of_order_queues" => self.out_of_order_queues = field.switch()?,
            "timer_resolution" => self.timer_resolution = field.count(1)?,
            "host_timer" => self.host_timer = field.switch()?,
            "spirv" => self.spirv_versions = spirv_versions(field)?,
            "dialect" => self.dialect = read_dialect(field)?,
            "unenforced" => self.unenforced = field.choices(&RULES)?,
            "queries" => self.set_queries(field)?,
            "api_extensions" => {
                let known = super::API_EXTENSIONS.map(|name| (name, name));
                self.api_extensions = Some(field.choices(&known)?.into_iter().map(String::from).collect());
            }
            "only" => self.only = Some(field.names()?),
            "without" => {
                self.without = field.names()?;
                for name in &self.without {
                    if let Some(reason) = why_not_removable(name) {
                        return Err(format!("{} has {name:?}, which {reason}", field.origin));
                    }
                }
            }
            _ => return self.set_memory(field),
        }
        Ok(())
    }

    fn set_memory(&mut self, field: &Field) -> Result<(), String> {
        match field.key.as_str() {
            "local_memory" => self.local_memory = field.bytes(0)?,
            "large_local_memory" => self.large_local_memory = field.up_to(field.bytes(0)?, native::MOST_LOCAL_BYTES)?,
            "constant_memory" => self.constant_memory = field.bytes(0)?,
            "reserved_bytes" => self.reserved_bytes = field.up_to(field.bytes(0)?, native::MOST_LOCAL_BYTES)?,
            "private_memory" => self.private_memory = field.up_to(field.bytes(0)?, crate::ir::limits::OBJECT_BYTES)?,
            "global_variable_size" => self.global_variable_size = field.bytes(0)?,
            "global_memory" => self.global_memory = field.bytes(0)? as usize,
            "allocation_size" => self.allocation_size = field.bytes(1)? as usize,
            "buffer_alignment" => {
                let bytes = field.up_to(field.bytes(native::ALIGNMENT as u64)?, native::MOST_ALIGNMENT)?;
                self.buffer_alignment = field.power_of_two(bytes)? as usize;
            }
            "svm" => {
                self.svm = match field.value.as_bool() {
                    Some(has_any) => u64::from(has_any) * cl::CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
                    None => field.choices(&SVM_KINDS)?.into_iter().fold(0, |all, kind| all | kind),
                }
            }
            _ => return self.set_geometry(field),
        }
        Ok(())
    }

    fn set_geometry(&mut self, field: &Field) -> Result<(), String> {
        let up_to = |number, most: u32| Ok::<_, String>(field.power_of_two(field.up_to(number, most.into())?)? as u32);
        let geometry = &mut self.geometry;
        match field.key.as_str() {
            "sector_size" => geometry.sector_size = up_to(field.bytes(4)?, MemoryGeometry::MOST_SECTOR_SIZE)?,
            "banks" => geometry.banks = up_to(field.count(1)?, MemoryGeometry::MOST_BANKS)?,
            "bank_width" => geometry.bank_width = up_to(field.bytes(4)?, MemoryGeometry::MOST_BANK_WIDTH)?,
            _ => return self.set_images(field),
        }
        Ok(())
    }

    fn set_images(&mut self, field: &Field) -> Result<(), String> {
        let alignment = || field.power_of_two(field.small_count(0)?.into()).map(|texels| texels as u32);
        match field.key.as_str() {
            "read_images" => self.read_images = field.small_count(0)?,
            "write_images" => self.write_images = field.small_count(0)?,
            "read_write_images" => self.read_write_images = field.small_count(0)?,
            "samplers" => self.samplers = field.small_count(0)?,
            "image_2d_size" => self.image_2d_size = field.sides()?,
            "image_3d_size" => self.image_3d_size = field.sides()?,
            "image_layers" => self.image_layers = field.up_to(field.count(0)?, native::MOST_IMAGE_SIDE)?,
            "image_buffer_size" => self.image_buffer_size = field.up_to(field.count(0)?, native::MOST_BUFFER_TEXELS)?,
            "image_pitch_alignment" => self.image_pitch_alignment = alignment()?,
            "image_base_alignment" => self.image_base_alignment = alignment()?,
            key => {
                return Err(format!("in line {}, there is an unknown field `{key}`. The keys are {KEYS}", field.line));
            }
        }
        Ok(())
    }
}

/// The value is the latest version, or a switch.
fn spirv_versions(field: &Field) -> Result<usize, String> {
    let all = native::SPIRV_VERSIONS;
    if let Some(has_any) = field.value.as_bool() {
        return Ok(if has_any { all.len() } else { 0 });
    }
    let latest = field.version(&all)?;
    Ok(all.iter().take_while(|&&version| version <= latest).count())
}
