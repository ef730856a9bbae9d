//! Entry points for CraneCL's own tools, which find them by name. They are no stable interface.

use std::ffi::{CString, c_char};
use std::ptr::null_mut;

use super::pointer::{FromC, Text};
use crate::runtime::{InspectionRequest, lifecycle};

/// For the pytest plug-in, which blames a test for the commands that it has left running.
pub extern "C" fn clSettleCRANECL() {
    lifecycle::settle();
}

/// For `cranecl build`. It takes an [`InspectionRequest`] and returns its answer, both as JSON, because the command may
/// be of another release. The caller must `free` the answer, which is null for a request that is not understood.
///
/// # Safety
/// `request` must be null or a C string.
pub unsafe extern "C" fn clInspectCRANECL(request: *const c_char) -> *mut c_char {
    let answer = |request: Text| {
        let request: InspectionRequest = serde_json::from_slice(request.bytes()?).ok()?;
        CString::new(serde_json::to_vec(&request.answer()).ok()?).ok()
    };
    // SAFETY: the caller vouches for the request, and the answer is a C string.
    unsafe { answer(Text::from_c(request)).map_or(null_mut(), |answer| libc::strdup(answer.as_ptr())) }
}
