//! The devices, and the sub-devices that share their threads.

use std::num::NonZero;
use std::sync::{Arc, LazyLock};

use super::{Identity, PerProcess, Result, Settings, Testing, ensure, limits};

#[derive(Clone, Debug)]
pub enum Partition {
    /// As many sub-devices as there is room for, each with this many compute units.
    Equally(usize),
    /// The compute units of each sub-device.
    ByCounts(Vec<usize>),
}

pub struct Device {
    pub identity: Identity,
    part: Option<SubDevice>,
}

/// What makes a device a sub-device.
struct SubDevice {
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

    /// The CPUs that affinity and quotas leave us, unless the user has chosen a number.
    pub(super) fn thread_count() -> usize {
        static COUNT: PerProcess<usize> = PerProcess::new(|| {
            Settings::get().threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, NonZero::get))
        });
        *COUNT.get()
    }

    /// GPUs mostly cannot be split, so one that the device stands in for cannot either.
    pub fn can_split(&self) -> bool {
        self.units() > 1 && limits::profile().is_none()
    }

    /// The most threads that run one command.
    pub fn units(&self) -> usize {
        self.part.as_ref().map_or_else(Device::thread_count, |part| part.units)
    }

    pub fn parent(&self) -> Option<&Arc<Device>> {
        self.part.as_ref().map(|part| &part.parent)
    }

    pub fn partition(&self) -> Option<&Partition> {
        self.part.as_ref().map(|part| &part.partition)
    }

    /// This device, its parent, and so on.
    fn lineage(&self) -> impl Iterator<Item = &Device> {
        std::iter::successors(Some(self), |device| device.parent().map(Arc::as_ref))
    }

    /// Whether this is `other` or one of its descendants.
    pub fn is_part_of(&self, other: &Device) -> bool {
        self.lineage().any(|device| std::ptr::eq(device, other))
    }

    /// The entry that belongs to this device, or else to the nearest of its ancestors that has one.
    pub fn nearest<'a, T>(&self, entries: &'a [T], owner: impl Fn(&T) -> Option<&Arc<Device>>) -> Option<&'a T> {
        let belongs = |entry: &T, device| owner(entry).is_some_and(|owner| std::ptr::eq(&**owner, device));
        self.lineage().find_map(|device| entries.iter().find(|entry| belongs(entry, device)))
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
        let part = |units| Some(SubDevice { parent: self.clone(), partition: partition.clone(), units });
        Ok(counts
            .into_iter()
            .map(|units| Arc::new(Device { identity: Identity::default(), part: part(units) }))
            .collect())
    }
}
