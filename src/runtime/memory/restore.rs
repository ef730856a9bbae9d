//! Gives new memory the contents that a capture has kept, and keeps uninitialised what was.

use std::ops::Range;

use super::{Memory, Svm};
use crate::check::Shadow;
use crate::runtime::os::Opening;
use crate::runtime::{Result, ensure, error};

impl Memory {
    pub fn restore(&self, contents: &[u8], unset: &[u8]) -> Result {
        ensure!(self.parent().is_none(), CL_INVALID_MEM_OBJECT, "object is part of another");
        // SAFETY: the object is alive.
        unsafe { restore(self.addresses.clone(), self.shadow().map(AsRef::as_ref), contents, unset) }
    }
}

impl Svm {
    pub fn restore(&self, address: usize, contents: &[u8], unset: &[u8]) -> Result {
        let allocation = self.find(address).ok_or_else(|| error!(CL_INVALID_VALUE, "{address:#x} is no allocation"))?;
        // SAFETY: the allocation is alive.
        unsafe { restore(allocation.addresses(), allocation.shadow.as_deref(), contents, unset) }
    }
}

/// # Safety
/// The addresses must be those of memory that is alive.
unsafe fn restore(addresses: Range<usize>, shadow: Option<&Shadow>, contents: &[u8], unset: &[u8]) -> Result {
    ensure!(contents.len() == addresses.len(), CL_INVALID_VALUE, "size must be {}", addresses.len());
    let _opening = Opening::of(&addresses);
    // SAFETY: the caller's promise, and the sizes are equal.
    unsafe { std::ptr::copy(contents.as_ptr(), addresses.start as *mut u8, contents.len()) };
    shadow.into_iter().for_each(|shadow| shadow.restore_unset(unset));
    Ok(())
}
