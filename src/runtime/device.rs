//! The one device, its limits, and the sub-devices that share its threads.

use std::sync::{Arc, LazyLock};

use super::{Identity, Result, ensure, schedule};

/// What the device reports and enforces, where the hardware does not decide it.
pub mod limits {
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

    /// The machine's memory, or the share of it that our control group may use.
    pub fn global_bytes() -> usize {
        crate::runtime::Hardware::memory_bytes()
    }

    /// The least that OpenCL allows as the size of the largest object.
    const SURE_ALLOCATION_BYTES: usize = 32 << 20;

    /// The size of the largest object.
    pub fn allocation_bytes() -> usize {
        (global_bytes() / 4).next_multiple_of(1 << 20).max(SURE_ALLOCATION_BYTES)
    }

    /// Whether an object may have this size. A small one does not wait for the machine to be examined.
    pub fn may_allocate(bytes: usize) -> bool {
        bytes > 0 && (bytes <= SURE_ALLOCATION_BYTES || bytes <= allocation_bytes())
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
    pub fn root() -> &'static Arc<Device> {
        static ROOT: LazyLock<Arc<Device>> =
            LazyLock::new(|| Arc::new(Device { identity: Identity::default(), part: None }));
        &ROOT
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
        ensure!(available > 1, CL_INVALID_VALUE, "in_device has one compute unit, and supports no partition");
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
