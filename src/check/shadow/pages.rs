//! The memory that shadows live in.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use crate::ir::Error;

/// A shadow beyond this size gets no huge pages, and outlives no launch, so it costs just the pages that one touches.
pub(super) const LARGEST_KEPT: usize = 3 << 30;

/// Zeros that take up memory only where they are written.
pub struct ZeroPages(Range<usize>);

impl ZeroPages {
    pub fn new(bytes: usize) -> Result<Arc<ZeroPages>, Error> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(format!("the system refused {bytes} bytes of shadow memory"));
        }
        if bytes > LARGEST_KEPT {
            // SAFETY: the advice changes no contents.
            unsafe { libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE) };
        }
        Ok(Arc::new(ZeroPages(start as usize..start as usize + bytes)))
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    /// Makes it all zeros again, and gives its memory back.
    pub fn discard(&self) {
        // SAFETY: the mapping is ours and stays in place, and its contents are only ever accessed as atomics.
        unsafe { libc::madvise(self.0.start as *mut _, self.0.len(), libc::MADV_DONTNEED) };
    }

    pub(super) fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: the mapping is ours, and kernels may write to it meanwhile, which atomics allow.
        unsafe { std::slice::from_raw_parts(self.0.start as *const AtomicU8, self.0.len()) }
    }
}

impl Drop for ZeroPages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and each launch that uses it holds on to it.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}
