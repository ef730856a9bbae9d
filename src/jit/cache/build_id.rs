//! The hash that the linker has made of this library.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use elf::endian::NativeEndian;
use elf::file::Class;
use elf::note::{Note, NoteIterator};

static BUILD_ID: LazyLock<Option<Vec<u8>>> = LazyLock::new(|| {
    let mut found = None;
    // SAFETY: `visit` takes a pointer to this type, and does not keep it.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
});

/// It is read from memory, since the file may have been replaced. `None` if the linker has left it out.
pub fn build_id() -> Option<&'static [u8]> {
    BUILD_ID.as_deref()
}

unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
    // SAFETY: the loader describes an object that stays loaded during the call, and passes our pointer on.
    let (base, headers, found) = unsafe {
        let headers = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
        ((*object).dlpi_addr, headers, &mut *found.cast::<Option<Vec<u8>>>())
    };
    let segments = |kind| {
        let of_kind = headers.iter().filter(move |header| header.p_type == kind);
        of_kind.map(|header| (base.wrapping_add(header.p_vaddr), header))
    };
    let own = (&raw const BUILD_ID) as u64;
    if !segments(libc::PT_LOAD).any(|(start, header)| (start..start + header.p_memsz).contains(&own)) {
        return 0;
    }
    let mut notes = segments(libc::PT_NOTE).flat_map(|(start, header)| {
        // SAFETY: the notes of our own library are mapped for reading.
        let bytes = unsafe { std::slice::from_raw_parts(start as *const u8, header.p_memsz as usize) };
        NoteIterator::new(NativeEndian, Class::ELF64, header.p_align as usize, bytes)
    });
    *found = notes.find_map(|note| if let Note::GnuBuildId(id) = note { Some(id.0.to_vec()) } else { None });
    1
}
