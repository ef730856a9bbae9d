//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use opencl_sys::*;

use super::device::devices_of_type;
use super::handle::{Handle, Object};
use super::platform::Platform;
use super::pointer::{self, In, Out, Untyped};
use super::query::{self, list, value};
use crate::runtime::{Context, Device, Result, error, observe, sanitizer};

type ErrorCallback = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);

/// A callback that takes a handle and the host's `user_data`.
pub type ObjectCallback = unsafe extern "C" fn(*mut c_void, *mut c_void);

fn checked_properties(properties: In<cl_context_properties>) -> Result<Vec<isize>> {
    let list = properties.terminated(2);
    for &[name, value] in pointer::properties(&list, CL_INVALID_PROPERTY)? {
        match name {
            CL_CONTEXT_PLATFORM => drop(Handle::<Platform>::at(value as usize).get("CL_CONTEXT_PLATFORM")?),
            CL_CONTEXT_INTEROP_USER_SYNC if matches!(value, 0 | 1) => {}
            _ => return Err(error!(CL_INVALID_PROPERTY, "the property {name:#x} cannot have the value {value:#x}")),
        }
    }
    Ok(list)
}

fn create(
    properties: Vec<isize>,
    devices: Vec<Arc<Device>>,
    notify: Option<ErrorCallback>,
    data: Untyped,
) -> Arc<Context> {
    let listener = notify.map(|notify| {
        Box::new(move |message: &str| {
            let message = CString::new(message.replace('\0', "\\0")).unwrap_or_default();
            // SAFETY: the host has given this function for this purpose.
            sanitizer::shown(|| unsafe { notify(message.as_ptr(), std::ptr::null(), 0, data.pointer()) })
        }) as _
    });
    Context::new(devices, properties, listener)
}

pub fn clCreateContext(
    properties: In<cl_context_properties>,
    num_devices: u32,
    devices: In<Handle<Device>>,
    pfn_notify: Option<ErrorCallback>,
    user_data: Untyped,
) -> Result<Arc<Context>> {
    let properties = checked_properties(properties)?;
    user_data.goes_with(&pfn_notify)?;
    Ok(create(properties, devices.nonempty_objects(num_devices, "devices")?, pfn_notify, user_data))
}

pub fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    device_type: cl_device_type,
    pfn_notify: Option<ErrorCallback>,
    user_data: Untyped,
) -> Result<Arc<Context>> {
    let properties = checked_properties(properties)?;
    user_data.goes_with(&pfn_notify)?;
    Ok(create(properties, devices_of_type(device_type)?.to_vec(), pfn_notify, user_data))
}

pub fn clGetContextInfo(handle: Handle<Context>, name: u32, size: usize, out: Untyped, size_ret: Out<usize>) -> Result {
    let context = handle.get("context")?;
    let answer = match name {
        CL_CONTEXT_REFERENCE_COUNT => value::<cl_uint>(handle.references()),
        CL_CONTEXT_NUM_DEVICES => value(context.devices.len() as cl_uint),
        CL_CONTEXT_DEVICES => list(&context.devices.iter().map(Handle::of).collect::<Vec<_>>()),
        CL_CONTEXT_PROPERTIES => list::<cl_context_properties>(&context.properties),
        _ => return Err(query::unknown(name)),
    };
    answer.send(size, out, size_ret)
}

/// `clSetContextDestructorCallback` and `clSetMemObjectDestructorCallback`.
pub fn set_destructor_callback<T: Object>(
    handle: Handle<T>,
    pfn_notify: Option<ObjectCallback>,
    user_data: Untyped,
) -> Result {
    let object = handle.get("the first argument")?;
    let notify = pfn_notify.ok_or_else(|| error!(CL_INVALID_VALUE, "pfn_notify is NULL"))?;
    object.identity().add_destructor(move || {
        sanitizer::hidden(|| observe::notify(|observer| observer.host_told_of_destruction()));
        // SAFETY: the host has given this function for this purpose.
        unsafe { notify(handle.pointer(), user_data.pointer()) }
    });
    Ok(())
}
