//! Gives memory the shadows that the checks in kernels consult, and tells those what the host does.

use std::sync::atomic::Ordering;

use super::{MemoryKind, NewMemory, Observer};
use crate::check::{Kind, Mapped, Shadow, Sharing};
use crate::runtime::Testing;

pub struct ShadowKeeper;

impl Observer for ShadowKeeper {
    fn memory_created(&self, memory: &mut NewMemory) -> Result<(), String> {
        // The host writes unseen to its own memory, to SVM, and to all USM but the device's.
        let is_set = match &memory.kind {
            MemoryKind::Device { is_initialised } => *is_initialised,
            MemoryKind::Host => true,
            MemoryKind::Svm(permissions) => permissions.sharing != Some(Sharing::DeviceUsm),
        };
        let shadow = memory.shadow.insert(Shadow::new(memory.addresses.clone(), is_set)?);
        match &memory.kind {
            MemoryKind::Device { .. } => shadow.register(),
            MemoryKind::Host => shadow.expose(),
            MemoryKind::Svm(permissions) => {
                shadow.register();
                *shadow.permissions() = permissions.clone();
                shadow.expose();
            }
        }
        Ok(())
    }

    fn memory_mapped(&self, mapping: &Mapped, shadow: Option<&Shadow>) {
        mapping.is_active.store(true, Ordering::Relaxed);
        if let Some(shadow) = shadow.filter(|_| mapping.is_for_writing) {
            shadow.set(mapping.addresses.clone());
        }
    }

    fn memory_unmapped(&self, mapping: &Mapped) {
        mapping.is_active.store(false, Ordering::Relaxed);
    }

    fn memory_freed(&self, shadow: &Shadow) {
        shadow.permissions().is_freed = Testing::get().checks.has(Kind::Access);
    }
}
