//! The object file that holds the description of code that is already in memory.

use std::ops::Range;

use object::write::elf::{FileHeader, SectionHeader, Writer};
use object::{Endianness, elf};

use super::proxy::arch;
use crate::ir::Error;

/// With their names.
pub type Sections = Vec<(&'static str, Vec<u8>)>;

pub fn object(code: Range<usize>, sections: &Sections) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);
    writer.reserve_file_header();
    let mut reserve = |name: &'static str, size: usize| {
        writer.reserve_section_index();
        SectionHeader {
            name: Some(writer.add_section_name(name.as_bytes())),
            sh_type: elf::SHT_PROGBITS,
            sh_flags: 0,
            sh_addr: 0,
            sh_offset: writer.reserve(size, 1) as u64,
            sh_size: size as u64,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: 1,
            sh_entsize: 0,
        }
    };
    let mut headers = vec![SectionHeader {
        sh_type: elf::SHT_NOBITS,
        sh_flags: (elf::SHF_ALLOC | elf::SHF_EXECINSTR).into(),
        sh_addr: code.start as u64,
        sh_size: code.len() as u64,
        ..reserve(".text", 0)
    }];
    headers.extend(sections.iter().map(|(name, contents)| reserve(name, contents.len())));
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: 0,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: arch::MACHINE,
        e_entry: 0,
        e_flags: 0,
    };
    writer.write_file_header(&header).map_err(|error| error.to_string())?;
    sections.iter().for_each(|(_, contents)| writer.write(contents));
    writer.write_shstrtab();
    writer.write_null_section_header();
    headers.iter().for_each(|header| writer.write_section_header(header));
    writer.write_shstrtab_section_header();
    Ok(bytes)
}
