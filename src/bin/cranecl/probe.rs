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

use crate::client::{Handle, Table};
use crate::{Result, library};

const PATIENCE_SECONDS: u32 = 30;

type Answer<T> = std::result::Result<T, String>;
type GetPlatforms = unsafe extern "C" fn(u32, *mut Handle, *mut u32) -> i32;
type GetDevices = unsafe extern "C" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
type LookUp = unsafe extern "C" fn(*const c_char) -> Option<GetPlatforms>;

#[derive(clap::Subcommand)]
pub enum Question {
    Loader { library: PathBuf },
    Driver { library: PathBuf },
    Devices { library: PathBuf },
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

/// The names of the platform and the device, for each device of a driver.
pub fn devices(library: &Path) -> Answer<Vec<(String, String)>> {
    ask("devices", library, &[])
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
        match question {
            Question::Loader { library } => serde_json::to_string(&open(library).and_then(|loader| list(loader))),
            Question::Driver { library } => serde_json::to_string(&open_platforms(library).map(|all| all.len())),
            Question::Devices { library } => {
                let names = |(platform, device): (Handle, Handle)| {
                    let table = *platform.cast::<Table>();
                    let platform = table.clGetPlatformInfo.map(|get| name(get, platform, cl::CL_PLATFORM_NAME));
                    platform
                        .zip(table.clGetDeviceInfo.map(|get| name(get, device, cl::CL_DEVICE_NAME)))
                        .unwrap_or_default()
                };
                serde_json::to_string(&open_devices(library).map(|all| Vec::from_iter(all.into_iter().map(names))))
            }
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

/// It stays loaded, since unloading a driver is a risk of its own.
///
/// # Safety
/// The library's initialisers run in this process, and its functions must be OpenCL's if they have its names.
unsafe fn open(library: &Path) -> Answer<&'static Library> {
    // SAFETY: the caller's promise.
    unsafe { library::open(library) }.map(|library| &*Box::leak(Box::new(library)))
}

/// # Safety
/// As for [`open`].
unsafe fn open_platforms(driver: &Path) -> Answer<Vec<Handle>> {
    // SAFETY: the caller's promise, and `handles` gives the room that it claims.
    unsafe {
        let look_up: LookUp = function(open(driver)?, "clGetExtensionFunctionAddress")?;
        let get = look_up(c"clIcdGetPlatformIDsKHR".as_ptr()).ok_or("it has no function clIcdGetPlatformIDsKHR")?;
        Ok(handles(|room, list, count| get(room, list, count)))
    }
}

/// Each device of a driver, after its platform.
///
/// # Safety
/// As for [`open`].
pub unsafe fn open_devices(driver: &Path) -> Answer<Vec<(Handle, Handle)>> {
    let mut all = Vec::new();
    // SAFETY: the caller's promise, and an object of an ICD starts with the address of its table.
    unsafe {
        for platform in open_platforms(driver)? {
            let get = (*platform.cast::<Table>()).clGetDeviceIDs.ok_or("it has no function clGetDeviceIDs")?;
            let devices = handles(|room, list, count| get(platform, cl::CL_DEVICE_TYPE_ALL, room, list, count));
            all.extend(devices.into_iter().map(|device| (platform, device)));
        }
    }
    Ok(all)
}

/// # Safety
/// `get` must be the query for such an object.
unsafe fn name(get: GetInfo, object: Handle, key: u32) -> String {
    let mut text = [0; 1024];
    // SAFETY: the caller's promise, and the answer has the room that is claimed.
    unsafe { get(object, key, text.len(), text.as_mut_ptr().cast(), null_mut()) };
    CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
}

/// # Safety
/// As for [`open`].
unsafe fn list(loader: &'static Library) -> Answer<Listing> {
    // SAFETY: the caller's promise, and each query has the room that it claims.
    unsafe {
        let get_platforms: GetPlatforms = function(loader, "clGetPlatformIDs")?;
        let get_devices: GetDevices = function(loader, "clGetDeviceIDs")?;
        let (platform_info, device_info) =
            (function(loader, "clGetPlatformInfo")?, function(loader, "clGetDeviceInfo")?);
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
