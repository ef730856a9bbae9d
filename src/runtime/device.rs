//! The devices, their limits, and the sub-devices that share their threads.

use std::sync::{Arc, LazyLock};

use super::testing::Testing;
use super::{Identity, Result, ensure, schedule};

/// What the device reports and enforces, where the hardware does not decide it.
pub mod limits {
    use crate::runtime::testing::{DeviceProfile, Testing};

    pub const GROUP_SIZE: u64 = crate::jit::MAX_GROUP_SIZE;
    /// The local memory of a group, which should stay in the second-level cache.
    pub const LOCAL_BYTES: u64 = 256 << 10;
    /// The private and local memory of the work-items that one thread runs at a time.
    pub const WORKSPACE_BYTES: usize = 1 << 30;
    pub const CONSTANT_BYTES: u64 = 16 << 20;
    pub const GLOBAL_VARIABLE_BYTES: usize = 64 << 20;
    pub const PARAMETER_BYTES: usize = 4096;
    /// The size of `long16`, the largest type.
    pub const ALIGNMENT: usize = 128;
    pub const IMAGE_2D_SIDE: usize = 16384;
    pub const IMAGE_3D_SIDE: usize = 2048;
    pub const IMAGE_LAYERS: usize = 2048;
    pub const IMAGE_BUFFER_TEXELS: usize = 1 << 27;

    /// The GPU that the device stands in for, whose limits hold in place of those above.
    pub fn profile() -> Option<&'static DeviceProfile> {
        Testing::get().profile.as_ref()
    }

    /// The extensions and features of the language that it lacks.
    pub fn absent() -> &'static [&'static str] {
        profile().map_or(&[], |profile| &profile.absent)
    }

    pub fn has(capability: &str) -> bool {
        !absent().contains(&capability)
    }

    pub fn group_size() -> u64 {
        profile().map_or(GROUP_SIZE, |profile| profile.group_size)
    }

    pub fn group_sizes() -> [u64; 3] {
        profile().map_or([GROUP_SIZE; 3], |profile| profile.group_sizes)
    }

    pub fn local_bytes() -> u64 {
        profile().map_or(LOCAL_BYTES, |profile| profile.local_memory)
    }

    pub fn image_2d_side() -> usize {
        profile().map_or(IMAGE_2D_SIDE, |profile| profile.image_2d_size)
    }

    pub fn image_3d_side() -> usize {
        profile().map_or(IMAGE_3D_SIDE, |profile| profile.image_3d_size)
    }

    /// The machine's memory, or the share of it that our control group may use.
    pub fn global_bytes() -> usize {
        profile().map_or_else(crate::runtime::Hardware::memory_bytes, |profile| profile.global_memory)
    }

    /// The least that OpenCL allows as the size of the largest object.
    const SURE_ALLOCATION_BYTES: usize = 32 << 20;

    /// The size of the largest object.
    pub fn allocation_bytes() -> usize {
        let quarter = || (global_bytes() / 4).next_multiple_of(1 << 20).max(SURE_ALLOCATION_BYTES);
        profile().map_or_else(quarter, |profile| profile.allocation_size)
    }

    /// Whether an object may have this size. A small one does not wait for the machine to be examined.
    pub fn may_allocate(bytes: usize) -> bool {
        bytes > 0 && ((bytes <= SURE_ALLOCATION_BYTES && profile().is_none()) || bytes <= allocation_bytes())
    }
}

#[derive(Clone, Debug)]
pub enum Partition {
    /// As many sub-devices as there is room for, each with this many compute units.
    Equally(usize),
    /// The compute units of each sub-device.
    ByCounts(Vec<usize>),
}

pub struct Device {
    pub identity: Identity,
    part: Option<Part>,
}

/// What makes a device a sub-device.
struct Part {
    parent: Arc<Device>,
    partition: Partition,
    units: usize,
}

impl Device {
    /// There is one, unless a test asks for more. They share the threads and the memory.
    pub fn roots() -> &'static [Arc<Device>] {
        static ROOTS: LazyLock<Vec<Arc<Device>>> = LazyLock::new(|| {
            (0..Testing::get().devices)
                .map(|_| Arc::new(Device { identity: Identity::default(), part: None }))
                .collect()
        });
        &ROOTS
    }

    pub fn root() -> &'static Arc<Device> {
        &Device::roots()[0]
    }

    /// GPUs mostly cannot be split, so one that the device stands in for cannot either.
    pub fn can_split(&self) -> bool {
        self.units() > 1 && limits::profile().is_none()
    }

    /// The most threads that run one command.
    pub fn units(&self) -> usize {
        self.part.as_ref().map_or_else(schedule::thread_count, |part| part.units)
    }

    pub fn parent(&self) -> Option<&Arc<Device>> {
        self.part.as_ref().map(|part| &part.parent)
    }

    pub fn partition(&self) -> Option<&Partition> {
        self.part.as_ref().map(|part| &part.partition)
    }

    /// Whether this is `other` or one of its descendants.
    pub fn is_part_of(&self, other: &Device) -> bool {
        std::iter::successors(Some(self), |device| device.parent().map(Arc::as_ref))
            .any(|device| std::ptr::eq(device, other))
    }

    pub fn split(self: &Arc<Self>, partition: &Partition) -> Result<Vec<Arc<Device>>> {
        let available = self.units();
        ensure!(self.can_split(), CL_INVALID_VALUE, "in_device supports no partition");
        let counts = match partition {
            &Partition::Equally(units) => {
                ensure!(units > 0, CL_INVALID_VALUE, "properties asks for sub-devices of 0 compute units");
                let reason =
                    format!("properties asks for parts of {units} compute units, but in_device has only {available}");
                ensure!(units <= available, CL_INVALID_DEVICE_PARTITION_COUNT, "{reason}");
                ensure!(units < available, CL_DEVICE_PARTITION_FAILED, "{reason}");
                vec![units; available / units]
            }
            Partition::ByCounts(counts) => {
                let total = counts.iter().fold(0, |total: usize, &units| total.saturating_add(units));
                ensure!(
                    (1..=available).contains(&total),
                    CL_INVALID_DEVICE_PARTITION_COUNT,
                    "the counts in properties must be positive, and add up to at most {available} compute units"
                );
                counts.clone()
            }
        };
        let part = |units| Some(Part { parent: self.clone(), partition: partition.clone(), units });
        Ok(counts
            .into_iter()
            .map(|units| Arc::new(Device { identity: Identity::default(), part: part(units) }))
            .collect())
    }
}
