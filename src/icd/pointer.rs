//! The pointers that the host passes.
//!
//! Only a shim makes these types, out of the arguments of a C call. So each is null or points to what the
//! specification says, with the length that another argument of the call gives, and may be read without `unsafe`.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_void};

use crate::runtime::{HostMemory, Result, ensure, error};

/// A type that has the layout of the C type `C`.
pub trait FromC<C> {
    /// # Safety
    /// The value must be what the specification allows for the parameter that it is passed as.
    unsafe fn from_c(value: C) -> Self;
}

impl<C> FromC<C> for C {
    unsafe fn from_c(value: C) -> C {
        value
    }
}

/// Values that the host passes in.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct In<T>(*const T);

/// Room for values that we pass out.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// A `void *`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Untyped(usize);

/// A string that ends with a zero.
pub type Text = In<c_char>;

impl<C, T: FromC<C>> FromC<*const C> for In<T> {
    unsafe fn from_c(value: *const C) -> Self {
        In(value.cast())
    }
}

impl<C, T: FromC<C>> FromC<*mut C> for In<T> {
    unsafe fn from_c(value: *mut C) -> Self {
        In(value.cast())
    }
}

impl<C, T: FromC<C>> FromC<*mut C> for Out<T> {
    unsafe fn from_c(value: *mut C) -> Self {
        Out(value.cast())
    }
}

impl FromC<*const c_void> for Untyped {
    unsafe fn from_c(value: *const c_void) -> Self {
        Untyped(value as usize)
    }
}

impl FromC<*mut c_void> for Untyped {
    unsafe fn from_c(value: *mut c_void) -> Self {
        Untyped(value as usize)
    }
}

impl<T: Copy> In<T> {
    pub const NULL: In<T> = In(std::ptr::null());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn read(self) -> Option<T> {
        // SAFETY: see the module's documentation.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn items<'call>(self, count: usize) -> Option<&'call [T]> {
        // SAFETY: see the module's documentation.
        (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// A list that is either null with a count of 0, or has items.
    pub fn list<'call>(self, count: u32, name: &str) -> Result<&'call [T]> {
        ensure!(
            self.is_null() == (count == 0),
            CL_INVALID_VALUE,
            "{name} must be NULL if its count is 0, and only then"
        );
        Ok(self.items(count as usize).unwrap_or_default())
    }

    pub fn nonempty_list<'call>(self, count: u32, name: &str) -> Result<&'call [T]> {
        ensure!(!self.is_null() && count > 0, CL_INVALID_VALUE, "{name} is NULL, or its count is 0");
        self.list(count, name)
    }

    /// An origin or a region.
    pub fn triple(self, name: &str) -> Result<[T; 3]> {
        In(self.0.cast()).read().ok_or_else(|| error!(CL_INVALID_VALUE, "{name} is NULL"))
    }

    /// A list of groups of `stride` items with the zero that ends it, or nothing for null.
    pub fn terminated(self, stride: usize) -> Vec<T>
    where
        T: Default + PartialEq,
    {
        let goes_on = |index: &usize| In(self.0.wrapping_add(*index)).read().is_some_and(|item| item != T::default());
        let end = (0..).step_by(stride).find(|index| !goes_on(index)).unwrap_or(0);
        self.items(end + 1).unwrap_or_default().to_vec()
    }

    /// The items that follow the first.
    pub fn rest(self) -> In<T> {
        if self.is_null() { self } else { In(self.0.wrapping_add(1)) }
    }
}

impl Text {
    pub fn bytes<'call>(self) -> Option<&'call [u8]> {
        // SAFETY: see the module's documentation.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn text<'call>(self) -> Option<Cow<'call, str>> {
        self.bytes().map(String::from_utf8_lossy)
    }

    /// For a string whose length is given, and which need not end with a zero.
    pub fn bytes_of_length<'call>(self, length: usize) -> Option<&'call [u8]> {
        In(self.0.cast()).items(length)
    }
}

impl<T> Out<T> {
    pub const NULL: Out<T> = Out(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn required(self, name: &str) -> Result<Self> {
        ensure!(!self.is_null(), CL_INVALID_VALUE, "{name} is NULL");
        Ok(self)
    }

    /// Writes nothing if the host has passed null.
    pub fn write(&self, value: T) {
        self.write_all([value]);
    }

    /// Takes no item from `values` if the host has passed null.
    pub fn write_all(&self, values: impl IntoIterator<Item = T>) {
        if !self.is_null() {
            for (index, value) in values.into_iter().enumerate() {
                // SAFETY: see the module's documentation.
                unsafe { self.0.add(index).write_unaligned(value) };
            }
        }
    }
}

impl Untyped {
    pub fn is_null(self) -> bool {
        self.0 == 0
    }

    pub fn address(self) -> usize {
        self.0
    }

    /// To give it back to the host.
    pub fn pointer(self) -> *mut c_void {
        self.0 as *mut c_void
    }

    pub fn input<T>(self) -> In<T> {
        In(self.0 as *const T)
    }

    pub fn output<T>(self) -> Out<T> {
        Out(self.0 as *mut T)
    }

    pub fn bytes<'call>(self, count: usize, name: &str) -> Result<&'call [u8]> {
        ensure!(count <= isize::MAX as usize, CL_INVALID_VALUE, "{name} cannot have {count} bytes");
        self.input().items(count).ok_or_else(|| error!(CL_INVALID_VALUE, "{name} is NULL"))
    }

    /// Memory that a command or an object goes on using after the call.
    pub fn optional_memory(self) -> Option<HostMemory> {
        // SAFETY: the specification makes the host keep it valid for that long.
        (!self.is_null()).then(|| unsafe { HostMemory::new(self.0) })
    }

    pub fn memory(self, name: &str) -> Result<HostMemory> {
        self.optional_memory().ok_or_else(|| error!(CL_INVALID_VALUE, "{name} is NULL"))
    }

    /// Checks the `user_data` of an optional callback.
    pub fn goes_with<F>(self, callback: &Option<F>) -> Result {
        ensure!(callback.is_some() || self.is_null(), CL_INVALID_VALUE, "user_data is given, but pfn_notify is NULL");
        Ok(())
    }
}

/// The names and values of a list of properties, in which no name may come twice. `code` is the error for that.
pub fn properties<T: Copy + PartialEq + std::fmt::LowerHex>(list: &[T], code: i32) -> Result<&[[T; 2]]> {
    let (pairs, _) = list.as_chunks();
    match pairs.iter().enumerate().find(|(index, [name, _])| pairs[..*index].iter().any(|[other, _]| other == name)) {
        Some((_, [name, _])) => Err(crate::runtime::Error::new(code, format!("properties has {name:#x} twice"))),
        None => Ok(pairs),
    }
}
