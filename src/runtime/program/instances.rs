//! An executable for each device that runs a program.
//!
//! Each device has program-scope variables of its own, and machine code holds their addresses. So a program that has
//! any gets another instance when another device first uses it. All other programs have one instance.

use std::sync::{Arc, Mutex, Weak};

use super::Executable;
use crate::runtime::{Device, Result, error, lock, on_large_stack};

pub struct Instances {
    first: Arc<Executable>,
    /// `None` if all devices share the first.
    owned: Option<Mutex<Vec<Owned>>>,
}

struct Owned {
    device: Weak<Device>,
    executable: Arc<Executable>,
}

impl Instances {
    pub fn new(first: Executable) -> Instances {
        Instances { owned: first.has_variables().then(Mutex::default), first: Arc::new(first) }
    }

    /// For what all instances have in common.
    pub fn first(&self) -> &Executable {
        &self.first
    }

    pub fn on(&self, device: &Arc<Device>) -> Result<Arc<Executable>> {
        let Some(mut owned) = self.owned.as_ref().map(lock) else { return Ok(self.first.clone()) };
        if let Some(own) = owned.iter().find(|own| own.device.as_ptr() == Arc::as_ptr(device)) {
            return Ok(own.executable.clone());
        }
        let executable = if owned.is_empty() {
            self.first.clone()
        } else {
            let another = on_large_stack(|| self.first.with_new_variables())?;
            Arc::new(another.map_err(|reason| error!(CL_OUT_OF_RESOURCES, "{reason}"))?)
        };
        owned.retain(|own| own.device.strong_count() > 0);
        owned.push(Owned { device: Arc::downgrade(device), executable: executable.clone() });
        Ok(executable)
    }
}
