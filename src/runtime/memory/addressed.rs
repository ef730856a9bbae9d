//! The buffers whose addresses the host may ask for and pass to kernels, as `cl_ext_buffer_device_address` allows.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use super::object::Storage;
use super::{Context, Memory};
use crate::check::{Permissions, Sharing};
use crate::runtime::lock;

/// Buffers that use the host's memory may start at one address, so the second number is a buffer's identity.
type Key = (usize, usize);

/// Those of a context.
#[derive(Default)]
pub struct AddressedBuffers(Mutex<BTreeMap<Key, Weak<Memory>>>);

/// A buffer's place among them.
pub(super) struct Listing(Arc<Context>, Key);

impl AddressedBuffers {
    pub fn all(&self) -> Vec<Arc<Memory>> {
        lock(&self.0).values().filter_map(Weak::upgrade).collect()
    }

    /// The buffer that an address lies in.
    pub fn find(&self, address: usize) -> Option<Arc<Memory>> {
        let nearest = lock(&self.0).range(..=(address, usize::MAX)).next_back()?.1.clone();
        nearest.upgrade().filter(|buffer| buffer.addresses.contains(&address))
    }
}

impl Memory {
    pub(super) fn with_device_address(self) -> Arc<Memory> {
        if let (Some(shadow), Storage::Own(_) | Storage::Apart(..)) = (self.shadow(), &self.storage) {
            *shadow.permissions() = Permissions { sharing: Some(Sharing::Addressed), ..self.flags.permissions() };
            shadow.expose();
        }
        Arc::new_cyclic(|buffer: &Weak<Memory>| {
            let key = (self.address(), buffer.as_ptr() as usize);
            lock(&self.context.addressed.0).insert(key, buffer.clone());
            Memory { listing: Some(Box::new(Listing(self.context.clone(), key))), ..self }
        })
    }

    /// Whether the host has asked for a fixed address, for this buffer or for its parent.
    pub fn has_device_address(&self) -> bool {
        self.image.is_none() && self.parent().map_or(self, Arc::as_ref).listing.is_some()
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        lock(&self.0.addressed.0).remove(&self.1);
    }
}
