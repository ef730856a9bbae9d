//! Memory that comes straight from the operating system, and so lies apart from the host's heap.

use std::io;
use std::ops::Range;

pub fn page_bytes() -> usize {
    // SAFETY: it only reads a value.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Zeroed pages, which take up memory only once they are touched.
pub struct Pages {
    mapped: Range<usize>,
    usable: Range<usize>,
}

impl Pages {
    /// At least `bytes` at a multiple of `align`, with at least `guard` bytes on each side that fault when touched.
    pub fn new(bytes: usize, align: usize, guard: usize) -> Option<Pages> {
        const OPEN: i32 = libc::PROT_READ | libc::PROT_WRITE;
        let page = page_bytes();
        let (bytes, align, guard) =
            (bytes.checked_next_multiple_of(page)?, align.max(page), guard.next_multiple_of(page));
        let length = bytes.checked_add(2 * guard + align - page)?;
        let protection = if guard == 0 { OPEN } else { libc::PROT_NONE };
        // SAFETY: a new anonymous mapping disturbs nothing.
        let base = unsafe {
            libc::mmap(std::ptr::null_mut(), length, protection, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)
        };
        if base == libc::MAP_FAILED {
            return None;
        }
        let base = base as usize;
        let start = (base + guard).next_multiple_of(align);
        let pages = Pages { mapped: base..base + length, usable: start..start + bytes };
        // SAFETY: the range lies inside the new mapping.
        (guard == 0 || unsafe { libc::mprotect(start as *mut _, bytes, OPEN) } == 0).then_some(pages)
    }

    pub fn addresses(&self) -> Range<usize> {
        self.usable.clone()
    }

    pub fn bytes(&self) -> usize {
        self.usable.len()
    }

    /// Asks for huge pages, which spare most page faults and misses in the translation buffer.
    pub fn prefer_huge(&self) {
        // SAFETY: the advice changes no contents, and does no harm where it is refused.
        unsafe { libc::madvise(self.usable.start as *mut _, self.bytes(), libc::MADV_HUGEPAGE) };
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and whoever took addresses from it held on to it meanwhile.
        unsafe { libc::munmap(self.mapped.start as *mut _, self.mapped.len()) };
    }
}

/// Pages of machine code. They are writable until they are filled, and executable from then on.
pub struct CodePages(Pages);

impl CodePages {
    /// Linux cleans the instruction cache for a page that becomes executable for the first time.
    pub fn new(code: &[u8]) -> io::Result<CodePages> {
        let pages = Pages::new(code.len(), 1, 0).ok_or_else(io::Error::last_os_error)?;
        let start = pages.usable.start as *mut u8;
        // SAFETY: the pages are ours, writable, and as long as the code.
        let refused = unsafe {
            start.copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::mprotect(start.cast(), code.len(), libc::PROT_READ | libc::PROT_EXEC) != 0
        };
        if refused { Err(io::Error::last_os_error()) } else { Ok(CodePages(pages)) }
    }

    pub fn start(&self) -> usize {
        self.0.usable.start
    }
}
