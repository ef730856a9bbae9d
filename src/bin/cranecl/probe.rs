//! Questions to loaders and to other people's drivers. A child process asks each, because they may crash or hang.

use std::ffi::{CStr, c_char, c_void};
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::ptr::null_mut;

use libloading::Library;
use opencl_sys as cl;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Result, library};

const PATIENCE_SECONDS: u32 = 30;

type Answer<T> = std::result::Result<T, String>;
type Handle = *mut c_void;
type GetPlatforms = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> i32;
type GetDevices = unsafe extern "C" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut u8, *mut usize) -> i32;
type LookUp = unsafe extern "C" fn(*const c_char) -> Option<GetPlatforms>;

#[derive(clap::Subcommand)]
pub enum Question {
    Loader { library: PathBuf },
    Driver { library: PathBuf },
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    /// Where the dynamic linker has found the loader.
    pub loader: String,
    /// The name of each, and those of its devices.
    pub platforms: Vec<(String, Vec<String>)>,
}

/// What a loader offers when these variables are set too.
pub fn platforms(loader: &Path, variables: &[(&str, &Path)]) -> Answer<Listing> {
    ask("loader", loader, variables)
}

/// How many platforms a driver offers.
pub fn driver(library: &Path) -> Answer<usize> {
    ask("driver", library, &[])
}

fn ask<T: DeserializeOwned>(role: &str, library: &Path, variables: &[(&str, &Path)]) -> Answer<T> {
    let output = std::env::current_exe().and_then(|own| {
        let mut probe = Command::new(own);
        // It is none of the processes that a run around this one counts.
        probe.env_remove("CRANECL_JOURNAL").envs(variables.iter().copied());
        probe.args(["probe", role, "--"]).arg(library).output()
    });
    let output = output.map_err(|error| error.to_string())?;
    // The library may have printed something too.
    let answer = output.stdout.rsplit(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok());
    answer.unwrap_or_else(|| match output.status.signal() {
        Some(libc::SIGALRM) => Err(format!("it hangs for more than {PATIENCE_SECONDS} seconds")),
        _ => Err(format!("it ends the process with {}", output.status)),
    })
}

/// The child's side.
pub fn answer(question: &Question) -> Result {
    // SAFETY: this process exists to take the risk, and the signatures are OpenCL's.
    let answer = unsafe {
        libc::alarm(PATIENCE_SECONDS);
        // Unloading a driver is a risk of its own.
        let open = |path| library::open(path).map(|library| &*Box::leak(Box::new(library)));
        match question {
            Question::Loader { library } => serde_json::to_string(&open(library).and_then(|loader| list(loader))),
            Question::Driver { library } => serde_json::to_string(&open(library).and_then(|driver| count(driver))),
        }
    };
    writeln!(io::stdout(), "\n{}", answer?)?;
    Ok(ExitCode::SUCCESS)
}

/// # Safety
/// `T` must be the function's type.
unsafe fn function<T: Copy>(library: &'static Library, name: &str) -> Answer<T> {
    // SAFETY: the caller vouches for the type, and the library stays loaded.
    unsafe { library.get::<T>(name.as_bytes()) }.map(|found| *found).map_err(|_| format!("it has no function {name}"))
}

/// # Safety
/// The library's functions must be OpenCL's, if they have its names.
unsafe fn count(driver: &'static Library) -> Answer<usize> {
    // SAFETY: the caller's promise, and `handles` gives the room that it claims.
    unsafe {
        let look_up: LookUp = function(driver, "clGetExtensionFunctionAddress")?;
        let get = look_up(c"clIcdGetPlatformIDsKHR".as_ptr()).ok_or("it has no function clIcdGetPlatformIDsKHR")?;
        Ok(handles(|room, list, count| get(room, list, count)).len())
    }
}

/// # Safety
/// As for [`count`].
unsafe fn list(loader: &'static Library) -> Answer<Listing> {
    // SAFETY: the caller's promise, and each query has the room that it claims.
    unsafe {
        let get_platforms: GetPlatforms = function(loader, "clGetPlatformIDs")?;
        let get_devices: GetDevices = function(loader, "clGetDeviceIDs")?;
        let (platform_info, device_info) =
            (function(loader, "clGetPlatformInfo")?, function(loader, "clGetDeviceInfo")?);
        let name = |get: GetInfo, object, key| {
            let mut text = [0; 1024];
            get(object, key, text.len(), text.as_mut_ptr(), null_mut());
            CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
        };
        let describe = |platform| {
            let devices = handles(|room, list, count| get_devices(platform, cl::CL_DEVICE_TYPE_ALL, room, list, count));
            let devices = devices.into_iter().map(|device| name(device_info, device, cl::CL_DEVICE_NAME));
            (name(platform_info, platform, cl::CL_PLATFORM_NAME), devices.collect())
        };
        let platforms = handles(|room, list, count| get_platforms(room, list, count));
        let mut place: libc::Dl_info = std::mem::zeroed();
        let is_placed = libc::dladdr(get_platforms as *const c_void, &mut place) != 0;
        let loader = if is_placed { CStr::from_ptr(place.dli_fname) } else { c"" };
        Ok(Listing {
            loader: loader.to_string_lossy().into(),
            platforms: platforms.into_iter().map(describe).collect(),
        })
    }
}

/// None if the query fails.
fn handles(query: impl Fn(u32, *mut Handle, *mut u32) -> i32) -> Vec<Handle> {
    let mut count = 0;
    query(0, null_mut(), &mut count);
    let mut list = vec![null_mut(); count as usize];
    if count > 0 && query(count, list.as_mut_ptr(), null_mut()) == cl::CL_SUCCESS { list } else { Vec::new() }
}
