//! A context: some devices, their shared virtual memory, and somebody to tell about errors.

use std::io::Write;
use std::sync::Arc;

use super::addressed::AddressedBuffers;
use super::device_queue::DefaultQueues;
use crate::runtime::observe::order::Queues;
use crate::runtime::{Device, Identity, Result, Svm, ensure};

type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub identity: Identity,
    pub devices: Vec<Arc<Device>>,
    /// As the host gave them.
    pub properties: Vec<isize>,
    pub svm: Svm,
    pub default_queues: DefaultQueues,
    pub(in crate::runtime) addressed: AddressedBuffers,
    pub(in crate::runtime) queues: Queues,
    listener: Option<Listener>,
}

impl Context {
    pub fn new(devices: Vec<Arc<Device>>, properties: Vec<isize>, listener: Option<Listener>) -> Arc<Context> {
        let mut distinct: Vec<Arc<Device>> = Vec::new();
        for device in devices {
            if !distinct.iter().any(|known| Arc::ptr_eq(known, &device)) {
                distinct.push(device);
            }
        }
        Arc::new(Context {
            identity: Identity::default(),
            devices: distinct,
            properties,
            svm: Svm::default(),
            default_queues: DefaultQueues::default(),
            addressed: AddressedBuffers::default(),
            queues: Queues::default(),
            listener,
        })
    }

    pub fn has(&self, device: &Device) -> bool {
        self.devices.iter().any(|own| device.is_part_of(own))
    }

    /// Checks that the argument called `name`, whose context is `other`, belongs to this one.
    pub fn owns(&self, other: &Context, name: &str) -> Result {
        ensure!(std::ptr::eq(self, other), CL_INVALID_CONTEXT, "{name} belongs to another context");
        Ok(())
    }

    /// Tells the host why a call has failed, if it listens.
    pub fn report(&self, message: &str) {
        if let Some(listener) = &self.listener {
            listener(message);
        }
    }

    /// Tells of a failure that no call returns. A host that does not listen would take wrong results for right
    /// ones, so then it goes to standard error.
    pub fn alert(&self, message: &str) {
        match &self.listener {
            Some(listener) => listener(message),
            None => _ = writeln!(std::io::stderr(), "CraneCL: {message}"),
        }
    }
}
