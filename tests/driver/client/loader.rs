//! Makes the library that Cargo has just built the loader's only driver.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null_mut;
use std::sync::LazyLock;

use cl_sys::*;

use super::check;

/// The variable that names another driver's folder of `.icd` files, to use in its place.
pub const OTHER_VENDORS: &str = "CRANECL_TEST_VENDORS";

static VENDORS: LazyLock<PathBuf> = LazyLock::new(|| {
    let vendors = std::env::var_os(OTHER_VENDORS).map_or_else(own_vendors, PathBuf::from);
    // SAFETY: the loader reads it only after this, and the tests' own threads use the environment through `std`.
    unsafe {
        std::env::set_var("OCL_ICD_VENDORS", &vendors);
        // A test compiles for itself, and leaves nothing in the user's cache.
        std::env::set_var("CRANECL_CACHE", std::env::var_os("CRANECL_CACHE").unwrap_or("off".into()));
    }
    vendors
});

fn own_vendors() -> PathBuf {
    let tests = std::env::current_exe().unwrap();
    let vendors = tests.with_file_name("vendors");
    std::fs::create_dir_all(&vendors).unwrap();
    // Other test processes may be reading the file.
    let mut file = tempfile::NamedTempFile::new_in(&vendors).unwrap();
    file.write_all(tests.with_file_name("libcranecl.so").as_os_str().as_bytes()).unwrap();
    file.persist(vendors.join("cranecl.icd")).unwrap();
    vendors
}

pub fn platform() -> cl_platform_id {
    LazyLock::force(&VENDORS);
    static PLATFORM: LazyLock<usize> = LazyLock::new(|| {
        let mut platform = null_mut();
        // SAFETY: there is room for one platform.
        check(unsafe { clGetPlatformIDs(1, &mut platform, null_mut()) });
        platform as usize
    });
    *PLATFORM as cl_platform_id
}

pub fn device() -> cl_device_id {
    let mut device = null_mut();
    // SAFETY: there is room for one device.
    check(unsafe { clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()) });
    device
}

/// Another program, which finds the same driver.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env("OCL_ICD_VENDORS", Path::new(&*VENDORS));
    command
}

/// Runs `body` in a new process that has these variables, and gives what it wrote to standard output.
///
/// The new process runs the calling test from its start, and ends with the first call whose variables match.
pub fn stdout_of(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    const CHILD: &str = "CRANECL_TEST_CHILD";
    const START: &str = "-- the child's output --\n";
    let key = format!("{variables:?}");
    if let Ok(wanted) = std::env::var(CHILD) {
        if wanted == key {
            std::io::stdout().write_all(START.as_bytes()).unwrap();
            body();
            std::process::exit(0);
        }
        return String::new();
    }
    let mut child = command(std::env::current_exe().unwrap());
    // With more threads, the harness would write a warning into the output of a slow child.
    child.args(["--exact", "--nocapture", "--test-threads=1", std::thread::current().name().unwrap()]);
    let output = child.envs(variables.iter().copied()).env(CHILD, key).output().unwrap();
    assert!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).split_once(START).expect("the child ran the body").1.to_owned()
}
