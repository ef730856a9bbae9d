//! The GPU that the device stands in for.
//!
//! `loading` reads a profile from `written` TOML or from `clinfo`, over the one that it starts from, and `keys` gives
//! each field its meaning. `settling` lowers what CraneCL or the machine cannot give, and says so. `admission` and
//! `memory` refuse the programs that the GPU could not build.

mod admission;
mod api_extensions;
mod capabilities;
mod clinfo;
mod dialect;
mod field;
mod keys;
mod loading;
mod memory;
pub mod native;
mod queries;
mod settling;
mod written;

use std::collections::BTreeMap;

pub use self::api_extensions::API_EXTENSIONS;
pub use self::dialect::native_dialect;
pub use self::keys::Rule;
pub use self::queries::Number;
use crate::check::Guards;
use crate::check::efficiency::MemoryGeometry;
use crate::clc::Dialect;

/// `docs/testing.md` says what each key means.
#[derive(Debug, Default)]
pub struct DeviceProfile {
    pub name: String,
    pub vendor: Option<String>,
    pub vendor_id: Option<u32>,
    version: &'static str,
    pub compute_units: u32,
    pub group_size: u64,
    pub group_sizes: [u64; 3],
    /// What each kernel reports as its largest group, where that is less than it can be launched with.
    pub kernel_group_size: Option<u64>,
    pub non_uniform_groups: bool,
    pub sub_group_size: u32,
    /// The items of each run of `sub_group_size` linear local ids execute in step.
    pub lock_step: bool,
    pub geometry: MemoryGeometry,

    pub local_memory: u64,
    /// The local memory of a kernel whose own variables need more than `local_memory`, or 0.
    pub large_local_memory: u64,
    pub constant_memory: u64,
    /// What the driver keeps for itself at the start of local memory, and of constant memory.
    pub reserved_bytes: u64,
    pub private_memory: u64,
    pub global_variable_size: u64,
    pub global_memory: usize,
    pub allocation_size: usize,
    pub buffer_alignment: usize,
    /// The bits of `CL_DEVICE_SVM_CAPABILITIES`.
    pub svm: u64,

    pub parameter_size: usize,
    pub constant_arguments: u32,
    pub read_images: u32,
    pub write_images: u32,
    pub read_write_images: u32,
    pub samplers: u32,

    pub image_2d_size: [u64; 2],
    pub image_3d_size: [u64; 3],
    pub image_layers: u64,
    pub image_buffer_size: u64,
    /// In texels, for a 2D image that is made from a buffer. 0 if there are no such images.
    pub image_pitch_alignment: u32,
    pub image_base_alignment: u32,

    pub out_of_order_queues: bool,
    /// In nanoseconds.
    pub timer_resolution: u64,
    pub host_timer: bool,
    /// How many of [`native::SPIRV_VERSIONS`] it takes.
    pub spirv_versions: usize,
    pub dialect: Dialect,

    unenforced: Vec<Rule>,
    /// The answers to the queries that only describe the card, by their names.
    queries: BTreeMap<&'static str, u64>,
    api_extensions: Option<Vec<String>>,
    without: Vec<String>,
    only: Option<Vec<String>>,
    /// The extensions and features of the language that CraneCL has and this device has not.
    pub absent: Vec<&'static str>,
    /// A sentence for each value that does not hold as it is written, or is unlikely to mean what it says.
    pub warnings: Vec<String>,
}

impl DeviceProfile {
    pub fn version(&self) -> [u32; 3] {
        let mut digits = self.version.split('.').map(|digit| digit.parse().unwrap_or(0));
        std::array::from_fn(|_| digits.next().unwrap_or(0))
    }

    pub fn guards(&self) -> Guards {
        let [alignment, local_range] = [Rule::Alignment, Rule::LocalRange].map(|rule| self.enforces(rule));
        Guards { alignment, local_range, reserved_bytes: self.reserved_bytes, variable_bytes: 0 }
    }

    pub fn enforces(&self, rule: Rule) -> bool {
        !self.unenforced.contains(&rule)
    }
}
