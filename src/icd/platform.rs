//! The platform, and what identifies this driver.

use std::sync::{Arc, LazyLock};

use opencl_sys::*;

use super::handle::Handle;
use super::pointer::{Out, Untyped};
use super::query::{self, names, names_and_versions, numeric_version, text, value};
use crate::builtins::{self, Capability};
use crate::runtime::{Identity, Result, ensure, lifecycle, limits};

pub const NAME: &str = "CraneCL";
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The version of OpenCL that the platform and the device report.
pub const VERSION: [u32; 3] = [3, 1, 0];

/// The platform has those of its one device.
pub fn extensions() -> Vec<Capability> {
    let profile = limits::profile();
    let of_language = builtins::EXTENSIONS.iter().copied().filter(|extension| limits::has(extension.name));
    let first_version = |name| Capability { name, version: [1, 0, 0] };
    let of_vendor = profile.and_then(|profile| profile.vendor_extension());
    super::extensions::listed().chain(of_language).chain(of_vendor.map(first_version)).collect()
}

/// The version whose rules the device follows, which a profile may lower.
pub fn device_version() -> [u32; 3] {
    limits::profile().map_or(VERSION, |profile| profile.version())
}

pub fn version_text() -> String {
    format!("OpenCL {}.{} {NAME} {RELEASE}", VERSION[0], VERSION[1])
}

pub struct Platform {
    pub identity: Identity,
}

impl Platform {
    /// Every program asks for this before anything else, so it is where the driver starts.
    pub fn handle() -> Handle<Platform> {
        static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
            // A panic becomes the error of its call, and is printed only for those who ask.
            if std::env::var_os("RUST_BACKTRACE").is_none() {
                std::panic::set_hook(Box::new(|_| {}));
            }
            lifecycle::start();
            Arc::new(Platform { identity: Identity::default() })
        });
        Handle::of(&PLATFORM)
    }
}

pub fn clGetPlatformIDs(num_entries: u32, platforms: Out<Handle<Platform>>, num_platforms: Out<u32>) -> Result {
    ensure!(!platforms.is_null() || !num_platforms.is_null(), CL_INVALID_VALUE, "platforms and num_platforms are NULL");
    query::send_entries(vec![Platform::handle()], num_entries, platforms, num_platforms)
}

pub fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: u32,
    size: usize,
    out: Untyped,
    size_ret: Out<usize>,
) -> Result {
    platform.optional("platform")?;
    let answer = match name {
        CL_PLATFORM_PROFILE => text("FULL_PROFILE"),
        CL_PLATFORM_VERSION => text(version_text()),
        CL_PLATFORM_NUMERIC_VERSION => value::<cl_version>(numeric_version(VERSION)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR | CL_PLATFORM_ICD_SUFFIX_KHR => text(NAME),
        CL_PLATFORM_EXTENSIONS => names(&extensions()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => names_and_versions(&extensions()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => value::<cl_ulong>(limits::has_host_timer().into()),
        CL_PLATFORM_SEMAPHORE_TYPES_KHR if let Some(types) = super::extensions::semaphore_types() => types,
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

/// The compiler is part of the library, and keeps nothing between builds.
pub fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> Result {
    platform.get("platform").map(drop)
}

pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}
