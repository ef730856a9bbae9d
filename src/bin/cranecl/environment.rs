//! Where loaders look for drivers: on the system, and in conda and virtual environments.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use crate::library;

pub const SYSTEM_LOADER: &str = "libOpenCL.so.1";
/// Below the root, and below the prefix of a conda environment.
pub const VENDORS: &str = "etc/OpenCL/vendors";
pub const ICD_FILE: &str = "cranecl.icd";
/// Below `site-packages`. It holds the loader of pyopencl's wheel, which reads it besides the system's folder.
const PYOPENCL: &str = "pyopencl/.libs";

/// An empty variable counts as unset.
pub fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// For `OCL_ICD_VENDORS`. The loader of the CUDA toolkit puts nothing between that and a file's name.
pub fn with_slash(folder: &Path) -> PathBuf {
    folder.join("")
}

pub fn system_vendors() -> PathBuf {
    Path::new("/").join(VENDORS)
}

/// The prefix of the active environment. A virtual one may have been activated within a conda one.
pub fn active() -> Option<PathBuf> {
    path_in("VIRTUAL_ENV").or_else(|| path_in("CONDA_PREFIX"))
}

pub fn is_conda(prefix: &Path) -> bool {
    prefix.join("conda-meta").is_dir()
}

pub fn pyopencl_folders_in(prefix: &Path) -> BTreeSet<PathBuf> {
    let pythons = ["lib", "lib64"].into_iter().flat_map(|folder| entries(&prefix.join(folder)));
    pythons.filter_map(|python| python.join("site-packages").join(PYOPENCL).canonicalize().ok()).collect()
}

/// Those of the active environment, and that of the wheel which this command came in.
pub fn pyopencl_folders() -> BTreeSet<PathBuf> {
    let beside = env::current_exe().ok().and_then(|own| own.with_file_name("..").join(PYOPENCL).canonicalize().ok());
    active().iter().flat_map(|prefix| pyopencl_folders_in(prefix)).chain(beside).collect()
}

/// In order, and none if the folder cannot be read.
pub fn entries(folder: &Path) -> BTreeSet<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

pub fn icd_files(folder: &Path) -> Vec<PathBuf> {
    entries(folder).into_iter().filter(|path| path.extension() == Some("icd".as_ref())).collect()
}

/// The library that an `.icd` file names. As in the loaders, only a last line feed is no part of the name.
pub fn named_library(icd: &Path) -> io::Result<PathBuf> {
    let text = fs::read(icd)?;
    Ok(OsStr::from_bytes(text.strip_suffix(b"\n").unwrap_or(&text)).into())
}

/// The libraries of all drivers but CraneCL that any loader here may know, each after the name of its `.icd` file.
pub fn other_drivers() -> Vec<(String, PathBuf)> {
    let diverted = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().filter_map(path_in);
    let usual =
        active().map(|prefix| prefix.join(VENDORS)).into_iter().chain([system_vendors()]).chain(pyopencl_folders());
    let files = diverted.chain(usual).flat_map(|place| if place.is_file() { vec![place] } else { icd_files(&place) });
    let registered = files.filter_map(|file| Some((seen_from(file.parent()?, &named_library(&file).ok()?), file)));
    let listed = Vec::from_iter(path_in("OCL_ICD_FILENAMES").iter().flat_map(env::split_paths));
    let mut seen = BTreeSet::new();
    let all = listed.into_iter().map(|library| (library.clone(), library)).chain(registered);
    let others = all.filter(|(library, _)| !is_cranecl(library) && seen.insert(library.clone()));
    others.map(|(library, file)| (file.file_stem().unwrap_or_default().to_string_lossy().into(), library)).collect()
}

pub fn is_cranecl(library: &Path) -> bool {
    library.as_os_str().as_bytes().trim_ascii_end().ends_with(library::NAME.as_bytes())
}

/// Where the loader in pyopencl's `folder` finds a library: the dynamic linker looks there first.
pub fn seen_from(folder: &Path, library: &Path) -> PathBuf {
    match library.strip_prefix("$ORIGIN") {
        Ok(rest) => folder.join(rest),
        Err(_) if folder.join(library).is_file() => folder.join(library),
        Err(_) => library.to_owned(),
    }
}
