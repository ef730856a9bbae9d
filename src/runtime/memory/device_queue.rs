//! The queues into which kernels enqueue. They are out of order, so one is only an amount of room.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, Weak};

use opencl_sys as cl;

use super::Context;
use crate::builtins::services::DEVICE_ENQUEUE;
use crate::runtime::{Device, Identity, Result, ensure, limits, lock};

pub struct DeviceQueue {
    pub identity: Identity,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    pub flags: cl::cl_command_queue_properties,
    /// As the host gave them.
    pub properties: Vec<u64>,
    pub bytes: u32,
    /// Its `queue_t`, which is positive as an `int`.
    pub handle: u64,
    used: AtomicUsize,
}

/// What a command takes of its queue until it starts.
pub struct QueueRoom {
    queue: Arc<DeviceQueue>,
    bytes: usize,
}

/// Those of a context's devices. They do not keep their queues alive.
#[derive(Default)]
pub struct DefaultQueues(Mutex<Vec<(Arc<Device>, Weak<DeviceQueue>)>>);

impl DeviceQueue {
    /// A device has one default queue, so a request for another gives that one.
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        flags: u64,
        size: Option<u64>,
        properties: Vec<u64>,
    ) -> Result<Arc<DeviceQueue>> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        const NEEDED: u64 = cl::CL_QUEUE_ON_DEVICE | cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        ensure!(context.has(&device), CL_INVALID_DEVICE, "device does not belong to context");
        let unknown = flags & !(NEEDED | cl::CL_QUEUE_ON_DEVICE_DEFAULT | cl::CL_QUEUE_PROFILING_ENABLE);
        ensure!(unknown == 0, CL_INVALID_VALUE, "properties has unknown bits: {unknown:#x}");
        ensure!(flags & NEEDED == NEEDED, CL_INVALID_VALUE, "an on-device queue must be out of order");
        ensure!(limits::has(DEVICE_ENQUEUE), CL_INVALID_QUEUE_PROPERTIES, "the device has no on-device queues");
        let [preferred, most] = limits::device_queue_bytes();
        let bytes = size.unwrap_or(preferred.into());
        ensure!(bytes <= most.into(), CL_INVALID_VALUE, "CL_QUEUE_SIZE is {bytes}, but may be at most {most}");
        let new = Arc::new(DeviceQueue {
            identity: Identity::default(),
            context,
            device,
            flags,
            properties,
            bytes: if bytes == 0 { preferred } else { bytes as u32 },
            handle: COUNT.fetch_add(1, Relaxed) % i32::MAX as u64 + 1,
            used: AtomicUsize::new(0),
        });
        if flags & cl::CL_QUEUE_ON_DEVICE_DEFAULT == 0 {
            return Ok(new);
        }
        Ok(new.context.default_queues.update(&new.device, |present| present.unwrap_or_else(|| new.clone())))
    }

    pub fn make_default(self: &Arc<Self>) {
        self.context.default_queues.update(&self.device, |_| self.clone());
    }

    /// `None` if it is full.
    pub fn take_room(self: &Arc<Self>, bytes: usize) -> Option<QueueRoom> {
        let more = |used: usize| Some(used + bytes).filter(|&more| more <= self.bytes as usize);
        self.used.fetch_update(Relaxed, Relaxed, more).ok().map(|_| QueueRoom { queue: self.clone(), bytes })
    }
}

impl Drop for QueueRoom {
    fn drop(&mut self) {
        self.queue.used.fetch_sub(self.bytes, Relaxed);
    }
}

impl DefaultQueues {
    pub fn of(&self, device: &Arc<Device>) -> Option<Arc<DeviceQueue>> {
        lock(&self.0).iter().find(|(own, _)| Arc::ptr_eq(own, device))?.1.upgrade()
    }

    fn update(
        &self,
        device: &Arc<Device>,
        choose: impl FnOnce(Option<Arc<DeviceQueue>>) -> Arc<DeviceQueue>,
    ) -> Arc<DeviceQueue> {
        let mut all = lock(&self.0);
        let present = all.extract_if(.., |(own, _)| Arc::ptr_eq(own, device)).next();
        let chosen = choose(present.and_then(|(_, queue)| queue.upgrade()));
        all.push((device.clone(), Arc::downgrade(&chosen)));
        chosen
    }
}
