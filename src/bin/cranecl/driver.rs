//! The driver, loaded into this process.
//!
//! The command reaches the compiler only in this way. A direct call would link a second copy of it into the command.

use std::ffi::{CStr, CString, c_char, c_void};

use cranecl::runtime::{Inspection, InspectionRequest};
use libloading::Library;

use crate::{Result, library};

type LookUp = unsafe extern "C" fn(*const c_char) -> *mut c_void;
type Inspect = unsafe extern "C" fn(*const c_char) -> *mut c_char;

/// The library is linked never to be unloaded, so its functions outlive this.
pub struct Driver(Library);

impl Driver {
    pub fn load() -> Result<Driver> {
        library::load(&library::path()?).map(Driver)
    }

    /// # Safety
    /// `T` must be the function's type.
    pub unsafe fn function<T: Copy>(&self, name: &CStr) -> Result<T> {
        // SAFETY: the library's one export has OpenCL's signature, and the caller vouches for `T`.
        let found: Option<T> = unsafe {
            let look_up = self.0.get::<LookUp>(b"clGetExtensionFunctionAddress")?;
            std::mem::transmute_copy(&look_up(name.as_ptr()))
        };
        Ok(found.ok_or_else(of_another_release)?)
    }

    pub fn inspect(&self, request: &InspectionRequest) -> Result<Inspection> {
        let request = CString::new(serde_json::to_vec(request)?)?;
        // SAFETY: this is the function's type. Its answer is null, or a C string that the caller frees.
        let inspection = unsafe {
            let answer = self.function::<Inspect>(c"clInspectCRANECL")?(request.as_ptr());
            let inspection = (!answer.is_null()).then(|| serde_json::from_slice(CStr::from_ptr(answer).to_bytes()));
            libc::free(answer.cast());
            inspection
        };
        Ok(inspection.and_then(|parsed| parsed.ok()).ok_or_else(of_another_release)?)
    }
}

fn of_another_release() -> String {
    format!("{} is of another release than this command; `cranecl doctor` shows where it is", library::NAME)
}
