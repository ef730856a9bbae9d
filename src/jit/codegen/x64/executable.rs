//! Pages of machine code. They are writable until they are filled, and executable from then on.

use std::io;

pub struct Executable {
    start: usize,
    length: usize,
}

impl Executable {
    pub fn new(code: &[u8]) -> io::Result<Executable> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_POPULATE;
        // SAFETY: a new private mapping, at an address that the kernel picks, touches nothing else.
        let memory =
            unsafe { libc::mmap(std::ptr::null_mut(), code.len(), libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if memory == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let pages = Executable { start: memory.expose_provenance(), length: code.len() };
        // SAFETY: the mapping is ours, writable, and as long as the code.
        let refused = unsafe {
            memory.cast::<u8>().copy_from_nonoverlapping(code.as_ptr(), code.len());
            libc::mprotect(memory, code.len(), libc::PROT_READ | libc::PROT_EXEC) != 0
        };
        if refused { Err(io::Error::last_os_error()) } else { Ok(pages) }
    }

    pub fn start(&self) -> usize {
        self.start
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: this belongs to the `Code`, which every launch that could still run it keeps alive.
        unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.start), self.length) };
    }
}
