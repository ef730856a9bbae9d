//! The protocol of the `clGet*Info` calls.

use opencl_sys as cl;

use super::handle::Handle;
use super::pointer::{Out, Untyped};
use crate::builtins::Capability;
use crate::runtime::{Error, Result, ensure};

/// A C value without padding.
pub trait Plain: Copy {}

impl Plain for u8 {}
impl Plain for i32 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl Plain for isize {}
impl Plain for usize {}
impl Plain for cl::cl_name_version {}
impl<T> Plain for Handle<T> {}

/// The bytes that a query gives.
pub struct Answer(Vec<u8>);

pub fn value<T: Plain>(value: T) -> Answer {
    list(&[value])
}

pub fn list<T: Plain>(values: &[T]) -> Answer {
    // SAFETY: all the bytes of plain values are initialised.
    Answer(unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }.to_vec())
}

pub fn flag(is_true: bool) -> Answer {
    value::<cl::cl_bool>(is_true.into())
}

pub fn text(text: impl AsRef<[u8]>) -> Answer {
    Answer([text.as_ref(), &[0]].concat())
}

/// The names, with spaces between them.
pub fn names<'a>(capabilities: impl IntoIterator<Item = &'a Capability>) -> Answer {
    text(capabilities.into_iter().map(|capability| capability.name).collect::<Vec<_>>().join(" "))
}

pub fn names_and_versions<'a>(capabilities: impl IntoIterator<Item = &'a Capability>) -> Answer {
    let entry = |capability: &Capability| {
        let mut name = [0; cl::CL_NAME_VERSION_MAX_NAME_SIZE];
        name[..capability.name.len()].copy_from_slice(capability.name.as_bytes());
        cl::cl_name_version { version: numeric_version(capability.version), name }
    };
    list(&capabilities.into_iter().map(entry).collect::<Vec<_>>())
}

pub fn numeric_version([major, minor, patch]: [u32; 3]) -> cl::cl_version {
    cl::make_version(major, minor, patch)
}

pub fn unknown(param_name: u32) -> Error {
    Error::of_unknown_query(param_name)
}

impl Answer {
    pub fn send(self, param_value_size: usize, param_value: Untyped, param_value_size_ret: Out<usize>) -> Result {
        announce(self.0.len(), param_value_size, param_value, param_value_size_ret)?;
        copy_out(&self.0, param_value);
        Ok(())
    }
}

/// Checks that an answer of `size` bytes fits, if it is wanted, and tells its size.
pub fn announce(
    size: usize,
    param_value_size: usize,
    param_value: Untyped,
    param_value_size_ret: Out<usize>,
) -> Result {
    ensure!(
        param_value.is_null() || param_value_size >= size,
        CL_INVALID_VALUE,
        "param_value_size is {param_value_size}, but the answer has {size} bytes"
    );
    param_value_size_ret.write(size);
    Ok(())
}

pub fn copy_out(bytes: &[u8], destination: Untyped) {
    destination.output().write_all(bytes.iter().copied());
}

/// Answers a call that lists things: as many as there is room for, and how many there are.
pub fn send_entries<T>(entries: Vec<T>, num_entries: u32, room: Out<T>, count: Out<u32>) -> Result {
    ensure!(room.is_null() || num_entries > 0, CL_INVALID_VALUE, "num_entries is 0, but the list is not NULL");
    count.write(entries.len() as u32);
    room.write_all(entries.into_iter().take(num_entries as usize));
    Ok(())
}
