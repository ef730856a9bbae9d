//! What the host has attached to an object.

use std::sync::{Mutex, OnceLock};

use super::lock;
use super::sanitizer::{ENDED_COMMANDS, RELEASES, shown};

/// The name by which the host knows an object, and those who want to hear of its end.
///
/// It is the first field of its object, so that they hear before the object's parts are dropped.
#[derive(Default)]
pub struct Identity {
    name: OnceLock<IssuedName>,
    destructors: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

struct IssuedName {
    value: usize,
    retire: fn(usize),
}

impl Identity {
    /// The object's name, which `issue` makes when it is first wanted and `retire` takes back at the object's end.
    pub fn name(&self, issue: impl FnOnce() -> usize, retire: fn(usize)) -> usize {
        self.name.get_or_init(|| IssuedName { value: issue(), retire }).value
    }

    /// Destructors run from the last that was added to the first.
    pub fn add_destructor(&self, destructor: impl FnOnce() + Send + 'static) {
        RELEASES.release();
        lock(&self.destructors).push(Box::new(destructor));
    }
}

impl Drop for Identity {
    fn drop(&mut self) {
        if let Some(name) = self.name.get() {
            (name.retire)(name.value);
        }
        if let Some(destructors) = self.destructors.get_mut().ok().filter(|destructors| !destructors.is_empty()) {
            RELEASES.acquire();
            ENDED_COMMANDS.acquire();
            shown(|| destructors.drain(..).rev().for_each(|destructor| destructor()));
        }
    }
}
