//! What the host lets kernels do with a piece of global memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::holder::Sharing;

/// A part of an allocation that the host has mapped.
pub struct Mapped {
    pub addresses: Range<usize>,
    pub is_for_writing: bool,
    /// Its map command has run, and its unmap command has not.
    pub is_active: AtomicBool,
}

/// What has been mapped and is not yet being unmapped. A host may have very many.
#[derive(Clone, Default)]
pub struct MappedParts(BTreeMap<PartKey, Arc<Mapped>>);

/// The first address, whether it is only for reading, and the identity of the mapping.
type PartKey = (usize, bool, usize);

fn key(mapped: &Arc<Mapped>) -> PartKey {
    (mapped.addresses.start, !mapped.is_for_writing, Arc::as_ptr(mapped) as usize)
}

impl MappedParts {
    pub fn insert(&mut self, mapped: Arc<Mapped>) {
        self.0.insert(key(&mapped), mapped);
    }

    pub fn remove(&mut self, mapped: &Arc<Mapped>) {
        self.0.remove(&key(mapped));
    }

    pub fn starting_at(&self, address: usize) -> impl Iterator<Item = &Arc<Mapped>> {
        self.0.range((address, false, 0)..=(address, true, usize::MAX)).map(|(_, mapped)| mapped)
    }

    pub fn overlapping(&self, addresses: &Range<usize>) -> MappedParts {
        let before_end = self.0.range(..(addresses.end, false, 0));
        let parts = before_end.filter(|(_, mapped)| addresses.start < mapped.addresses.end);
        MappedParts(parts.map(|(&key, mapped)| (key, mapped.clone())).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Mapped>> {
        self.0.values()
    }
}

#[derive(Clone, Default)]
pub struct Permissions {
    pub is_read_only: bool,
    pub is_write_only: bool,
    pub is_freed: bool,
    /// `None` unless the host has its address on the device.
    pub sharing: Option<Sharing>,
    pub mapped: MappedParts,
}

impl Permissions {
    /// Whether a read of some part could break them.
    pub(in crate::check) fn limit_reads(&self) -> bool {
        self.is_freed || self.is_write_only || self.mapped.iter().any(|mapped| mapped.is_for_writing)
    }

    pub(in crate::check) fn limit_writes(&self) -> bool {
        self.is_freed || self.is_read_only || !self.mapped.0.is_empty()
    }

    /// What speaks against an access, as the end of a sentence. `meets` says whether it touches a mapping.
    pub(in crate::check) fn objection(
        &self,
        reads: bool,
        writes: bool,
        meets: impl Fn(&Range<usize>) -> bool,
    ) -> Option<&'static str> {
        let is_hit = |mapped: &&Arc<Mapped>| {
            meets(&mapped.addresses) && (writes || mapped.is_for_writing) && mapped.is_active.load(Ordering::Relaxed)
        };
        Some(match self.mapped.iter().find(is_hit) {
            _ if self.is_freed => "which has been freed",
            _ if writes && self.is_read_only => "which was made with CL_MEM_READ_ONLY",
            _ if reads && self.is_write_only => "which was made with CL_MEM_WRITE_ONLY",
            Some(mapped) if mapped.is_for_writing => "while the host has it mapped for writing",
            Some(_) => "while the host has it mapped for reading",
            None => return None,
        })
    }
}
