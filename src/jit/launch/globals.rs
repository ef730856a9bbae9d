//! The memory of a program's global and constant objects. All variants of all its kernels share it.

use std::alloc::{self, Layout};

use cranelift_entity::SecondaryMap;

use crate::ir::limits::GLOBALS_GAP;
use crate::ir::{Error, GlobalId, Module, Space};

/// Room before and after the objects, so that a small overrun does not reach the allocator's own data.
const MARGIN: u64 = 256;

pub struct Globals {
    /// From `start`. Zero for local objects.
    pub offsets: SecondaryMap<GlobalId, u64>,
    pub start: usize,
    layout: Layout,
}

impl Globals {
    pub fn new(module: &Module) -> Result<Globals, Error> {
        let objects = || module.globals.iter().filter(|(_, global)| global.space != Space::Local);
        let (mut offsets, mut end, mut align) = (SecondaryMap::<GlobalId, u64>::new(), Some(MARGIN), 128);
        for (id, global) in objects() {
            align = align.max(global.align);
            offsets[id] =
                end.and_then(|end| end.checked_next_multiple_of(global.align.max(16).into())).unwrap_or(u64::MAX);
            end = offsets[id].checked_add(global.size.max(global.bytes.len() as u64).saturating_add(GLOBALS_GAP));
        }
        let refusal = || "there is not enough memory for the program's global variables".to_owned();
        let size = end.and_then(|end| usize::try_from(end.checked_add(MARGIN)?).ok()).ok_or_else(refusal)?;
        let layout = Layout::from_size_align(size, align as usize).map_err(|_| refusal())?;
        // SAFETY: the layout is not empty.
        let memory = unsafe { alloc::alloc_zeroed(layout) };
        if memory.is_null() {
            return Err(refusal());
        }
        // SAFETY: that is what was just allocated and cleared, and nothing else refers to it yet.
        let bytes = unsafe { std::slice::from_raw_parts_mut(memory, size) };
        let start = memory.expose_provenance();
        for (id, global) in objects() {
            let object = &mut bytes[offsets[id] as usize..];
            object[..global.bytes.len()].copy_from_slice(&global.bytes);
            for relocation in &global.relocations {
                let address = (start as u64 + offsets[relocation.target]).wrapping_add_signed(relocation.addend);
                object[relocation.offset as usize..][..8].copy_from_slice(&address.to_ne_bytes());
            }
        }
        Ok(Globals { offsets, start, layout })
    }
}

impl Drop for Globals {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout, and all code that uses it keeps this alive.
        unsafe { alloc::dealloc(std::ptr::with_exposed_provenance_mut(self.start), self.layout) };
    }
}
