//! What the host lets kernels do with a piece of global memory.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A part of an allocation that the host has mapped.
pub struct Mapped {
    pub addresses: Range<usize>,
    pub is_for_writing: bool,
    /// Its map command has run, and its unmap command has not.
    pub is_active: AtomicBool,
}

#[derive(Clone, Default)]
pub struct Permissions {
    pub is_read_only: bool,
    pub is_write_only: bool,
    pub is_freed: bool,
    pub mapped: Vec<Arc<Mapped>>,
}

impl Permissions {
    /// Whether a read of some part could break them.
    pub(in crate::check) fn limit_reads(&self) -> bool {
        self.is_freed || self.is_write_only || self.mapped.iter().any(|mapped| mapped.is_for_writing)
    }

    pub(in crate::check) fn limit_writes(&self) -> bool {
        self.is_freed || self.is_read_only || !self.mapped.is_empty()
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
