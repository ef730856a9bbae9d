//! Finds the driver's shared library: beside the command, or inside it.

use std::error::Error;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use elf::ElfStream;
use elf::endian::AnyEndian;

use crate::{Result, files};

pub const NAME: &str = "libcranecl.so";

carry::library_in_section!(".cranecl.library");

enum Library {
    File(PathBuf),
    Carried { command: File, offset: u64, bytes: u64 },
}

impl Library {
    fn find() -> Result<Library> {
        let own = std::env::current_exe()?;
        let near = |folders: [&str; 2]| {
            let mut places = folders.into_iter().map(|folder| own.with_file_name(folder).join(NAME));
            places.find_map(|place| place.canonicalize().ok()).map(Library::File)
        };
        // `cargo run` and `cargo test` refresh only the copy in `deps`. One in `../lib` may be of another release.
        let found =
            near(["deps", ""]).or_else(|| Library::carried(&own)).or_else(|| near(["../lib", "../lib/cranecl"]));
        Ok(found.ok_or_else(|| format!("{NAME} is neither in {}, nor beside it, nor in ../lib", own.display()))?)
    }

    fn carried(command: &Path) -> Option<Library> {
        let command = File::open(command).ok()?;
        let mut sections = ElfStream::<AnyEndian, _>::open_stream(&command).ok()?;
        let section = *sections.section_header_by_name(".cranecl.library").ok()??;
        Some(Library::Carried { command, offset: section.sh_offset, bytes: section.sh_size })
    }

    fn contents(&self) -> Result<Vec<u8>> {
        match self {
            Library::File(path) => {
                Ok(fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?)
            }
            Library::Carried { command, offset, bytes } => {
                let mut contents = vec![0; *bytes as usize];
                command.read_exact_at(&mut contents, *offset)?;
                Ok(contents)
            }
        }
    }
}

pub fn contents() -> Result<Vec<u8>> {
    Library::find()?.contents()
}

/// The library as a file that is known to load. A loader would skip one that does not, and not say why.
pub fn path() -> Result<PathBuf> {
    let library = Library::find()?;
    match &library {
        Library::File(path) => load(path).map(|_| path.clone()),
        Library::Carried { bytes, .. } => files::in_own_folder(&format!("{DIGEST:016x}"), |folder| {
            let path = folder.join(NAME);
            if !path.metadata().is_ok_and(|found| found.len() == *bytes) {
                files::replace(&path, &library.contents()?)?;
            }
            load(&path).map(|_| path)
        }),
    }
}

/// Loads a copy of our own library.
pub fn load(path: &Path) -> Result<libloading::Library> {
    // SAFETY: the driver runs no code as it is loaded.
    Ok(unsafe { open(path) }.map_err(|reason| format!("the driver does not load: {reason}"))?)
}

/// The error has the dynamic linker's own words.
///
/// # Safety
/// The library's initialisers run in this process.
pub unsafe fn open(path: &Path) -> std::result::Result<libloading::Library, String> {
    // SAFETY: the caller's promise is the same.
    unsafe { libloading::Library::new(path) }.map_err(|error| error.source().unwrap_or(&error).to_string())
}
