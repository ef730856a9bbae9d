//! Entry points for `cranecl replay`, for what OpenCL gives a host no way to do. They are no stable interface.

use std::ffi::{c_char, c_void};

use opencl_sys::*;

use super::handle::Handle;
use super::pointer::{Out, Text, Untyped};
use crate::runtime::{Caller, Context, Device, Memory, Program, Result, error};

pub type Restore = unsafe extern "C" fn(cl_context, cl_mem, *mut c_void, usize, *const c_void, *const c_void) -> cl_int;
pub type FindVariable =
    unsafe extern "C" fn(cl_device_id, cl_program, *const c_char, usize, *mut usize, *mut usize) -> cl_int;

/// Keeps findings from naming the replay's own calls.
pub extern "C" fn clHideCallerCRANECL() {
    Caller::hide();
}

/// Fills a new object, or else a new allocation, and leaves the bytes uninitialised that have a bit in `unset`.
pub fn clRestoreCRANECL(
    context: Handle<Context>,
    object: Handle<Memory>,
    allocation: Untyped,
    size: usize,
    contents: Untyped,
    unset: Untyped,
) -> Result {
    let (contents, unset) = (contents.bytes(size, "contents")?, unset.bytes(size.div_ceil(8), "unset")?);
    match object.optional("object")? {
        Some(object) => object.restore(contents, unset),
        None => context.get("context")?.svm.restore(allocation.address(), contents, unset),
    }
}

/// Finds a variable whatever its linkage, or else gives the address 0.
pub fn clFindVariableCRANECL(
    device: Handle<Device>,
    program: Handle<Program>,
    name: Text,
    rank: usize,
    size_ret: Out<usize>,
    address_ret: Out<usize>,
) -> Result {
    let name = name.text().ok_or_else(|| error!(CL_INVALID_VALUE, "name is NULL"))?;
    let addresses = program.get("program")?.find_global(&device.get("device")?, &name, rank)?.unwrap_or_default();
    size_ret.write(addresses.len());
    address_ret.write(addresses.start);
    Ok(())
}
