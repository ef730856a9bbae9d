//! Handles that release themselves, and the conventions that all calls share.

use std::ffi::c_void;
use std::ptr::null_mut;

use cl_sys::*;

/// A type that has no padding, and of which any bytes are a value.
pub trait Plain: Copy + 'static {}

macro_rules! plain {
    ($($ty:ty),*) => { $(impl Plain for $ty {})* };
}

plain!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, half::f16, f32, f64, *mut c_void);

impl<T: Plain, const N: usize> Plain for [T; N] {}

pub fn bytes_of<T: Plain>(values: &[T]) -> &[u8] {
    // SAFETY: plain values have no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

pub(super) fn zeros<T: Plain>(count: usize) -> Vec<T> {
    // SAFETY: any bytes are a plain value.
    vec![unsafe { std::mem::zeroed() }; count]
}

#[track_caller]
pub fn check(code: cl_int) {
    assert_eq!(code, CL_SUCCESS, "an OpenCL call has failed");
}

/// Makes a call that ends with `errcode_ret`.
pub fn create(call: impl FnOnce(*mut cl_int) -> *mut c_void) -> Result<*mut c_void, cl_int> {
    let mut code = 1;
    let handle = call(&mut code);
    assert_eq!(handle.is_null(), code != CL_SUCCESS, "the result and the code {code} disagree");
    if code == CL_SUCCESS { Ok(handle) } else { Err(code) }
}

/// Makes a call that ends with the size, the room and the size of an answer.
#[track_caller]
pub fn query_list<T: Plain>(call: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Vec<T> {
    let mut size = 0;
    check(call(0, null_mut(), &mut size));
    assert_eq!(size % size_of::<T>(), 0, "the answer has another type");
    let mut answer = zeros::<T>(size / size_of::<T>());
    check(call(size, answer.as_mut_ptr().cast(), null_mut()));
    answer
}

#[track_caller]
pub fn query<T: Plain>(call: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> T {
    let answer = query_list(call);
    assert_eq!(answer.len(), 1, "the answer has another type");
    answer[0]
}

#[track_caller]
pub fn query_text(call: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> String {
    String::from_utf8_lossy(query_list::<u8>(call).strip_suffix(&[0]).expect("a string ends with a zero")).into_owned()
}

/// One reference to an object.
pub struct Object {
    pub raw: *mut c_void,
    release: unsafe extern "system" fn(*mut c_void) -> cl_int,
}

// SAFETY: all OpenCL calls that the tests share between threads are thread-safe.
unsafe impl Send for Object {}
// SAFETY: as above.
unsafe impl Sync for Object {}

impl Object {
    pub fn new(raw: *mut c_void, release: unsafe extern "system" fn(*mut c_void) -> cl_int) -> Object {
        Object { raw, release }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: this is our reference, and the function is the one for its kind.
        let code = unsafe { (self.release)(self.raw) };
        assert!(code == CL_SUCCESS || std::thread::panicking(), "a release has failed with {code}");
    }
}
