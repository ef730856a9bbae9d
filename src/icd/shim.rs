//! Makes C functions out of entry points.
//!
//! A shim wraps the arguments, catches panics, tells the context why a call has failed, and returns the code. Its
//! type is that of its slot in the dispatch table, so an entry point with the wrong parameters does not compile.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::{self as cl, cl_int};

use super::handle::{Handle, Object, context_of};
use super::pointer::{FromC, Out};
use crate::runtime::{Error, Result, observe, sanitizer};

/// Runs the entry point called `name`, whose first argument is `subject`, and gives its result or its error code.
pub fn guard<T>(name: &str, subject: usize, call: &mut dyn FnMut() -> Result<T>) -> std::result::Result<T, cl_int> {
    sanitizer::hidden(|| Error::catch(call).map_err(|error| report(name, subject, &error)))
}

#[cold]
fn report(path: &str, subject: usize, error: &Error) -> cl_int {
    let name = entry_point_name(path);
    observe::notify(|observer| observer.call_failed(&name, error));
    if let Some(context) = context_of(subject) {
        let message = format!("{name}: {}", error.reason);
        // The specification has one code for all that a driver cannot do, so the code alone would say nothing.
        if error.code == cl::CL_OUT_OF_RESOURCES { context.alert(&message) } else { context.report(&message) }
    }
    error.code
}

/// The name by which the host knows the Rust function with this path. A generic one serves several types.
fn entry_point_name(path: &str) -> String {
    let last = path.rsplit("::").next().unwrap_or(path);
    let object = path.rsplit_once('>').and_then(|(before, _)| before.rsplit("::").next()).map(|object| match object {
        "Queue" => "CommandQueue",
        "Memory" => "MemObject",
        same => same,
    });
    match (last, object) {
        ("retain", Some(object)) => format!("clRetain{object}"),
        ("release", Some(object)) => format!("clRelease{object}"),
        (_, Some(object)) if path.contains("::set_destructor_callback<") => format!("clSet{object}DestructorCallback"),
        _ => last.to_owned(),
    }
}

/// What a function with an `errcode_ret` returns.
pub trait Created {
    fn into_pointer(self) -> *mut c_void;
}

impl<T: Object> Created for Arc<T> {
    fn into_pointer(self) -> *mut c_void {
        // It may have the memory of an object that another thread has released.
        sanitizer::RELEASES.acquire();
        Handle::give(self).pointer()
    }
}

/// The address of a mapping.
impl Created for usize {
    fn into_pointer(self) -> *mut c_void {
        self as *mut c_void
    }
}

/// A first argument, which may be a handle that leads to a context.
trait Subject: Copy {
    fn address(self) -> usize {
        0
    }
}

impl Subject for *mut c_void {
    fn address(self) -> usize {
        self as usize
    }
}

impl Subject for u32 {}
impl<T> Subject for *const T {}

/// A function with the parameters `Parameters` that can fill a slot of the type `Slot`.
pub trait EntryPoint<Parameters, Slot> {
    fn shim(self) -> Slot;
}

/// A slot that can be filled with a function which only says that the operation is not supported.
pub trait Refusal {
    fn refusal() -> Self;
}

pub fn shim<Parameters, Slot>(entry_point: impl EntryPoint<Parameters, Slot>) -> Option<Slot> {
    Some(entry_point.shim())
}

pub fn refusal<Slot: Refusal>() -> Option<Slot> {
    Some(Slot::refusal())
}

/// The one value of the type of a function.
fn function<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: the type has no bytes, and `shim` was given a value of it that could have been copied.
    unsafe { std::mem::zeroed() }
}

fn unsupported(subject: usize) -> cl_int {
    let reason = "this function belongs to a feature that CraneCL does not have".to_owned();
    report("an unsupported call", subject, &Error::new(cl::CL_INVALID_OPERATION, reason))
}

/// Implements the traits for the parameters in brackets, and then for each longer list.
macro_rules! shims {
    ([$($a:ident $A:ident $C:ident)*]) => {};
    ([$($a:ident $A:ident $C:ident)*] $b:ident $B:ident $D:ident $($rest:ident)*) => {
        shims!(@one $($a $A $C)*);
        shims!([$($a $A $C)* $b $B $D] $($rest)*);
    };
    (@one $($a:ident $A:ident $C:ident)*) => {
        impl<F, A, C: Subject, $($A: FromC<$C>, $C),*> EntryPoint<(A, $($A),*), unsafe extern "C" fn(C, $($C),*) -> cl_int> for F
        where
            F: Fn(A, $($A),*) -> Result + Copy,
            A: FromC<C>,
            $($C: Copy,)*
        {
            fn shim(self) -> unsafe extern "C" fn(C, $($C),*) -> cl_int {
                unsafe extern "C" fn call<F, A, C: Subject, $($A: FromC<$C>, $C: Copy),*>(first: C, $($a: $C),*) -> cl_int
                where
                    F: Fn(A, $($A),*) -> Result + Copy,
                    A: FromC<C>,
                {
                    // SAFETY: the host vouches for its arguments.
                    let mut call = || unsafe { function::<F>()(A::from_c(first), $($A::from_c($a)),*) };
                    guard(std::any::type_name::<F>(), first.address(), &mut call).err().unwrap_or(cl::CL_SUCCESS)
                }
                call::<F, A, C, $($A, $C),*>
            }
        }

        impl<F, R: Created, A, C: Subject, $($A: FromC<$C>, $C),*>
            EntryPoint<(A, $($A),*), unsafe extern "C" fn(C, $($C,)* *mut cl_int) -> *mut c_void> for F
        where
            F: Fn(A, $($A),*) -> Result<R> + Copy,
            A: FromC<C>,
            $($C: Copy,)*
        {
            fn shim(self) -> unsafe extern "C" fn(C, $($C,)* *mut cl_int) -> *mut c_void {
                unsafe extern "C" fn call<F, R: Created, A, C: Subject, $($A: FromC<$C>, $C: Copy),*>(
                    first: C,
                    $($a: $C,)*
                    errcode_ret: *mut cl_int,
                ) -> *mut c_void
                where
                    F: Fn(A, $($A),*) -> Result<R> + Copy,
                    A: FromC<C>,
                {
                    // SAFETY: the host vouches for its arguments.
                    unsafe {
                        let mut call = || function::<F>()(A::from_c(first), $($A::from_c($a)),*).map(R::into_pointer);
                        let outcome = guard(std::any::type_name::<F>(), first.address(), &mut call);
                        Out::<cl_int>::from_c(errcode_ret).write(outcome.err().unwrap_or(cl::CL_SUCCESS));
                        outcome.unwrap_or_default()
                    }
                }
                call::<F, R, A, C, $($A, $C),*>
            }
        }

        impl<C: Subject, $($C),*> Refusal for unsafe extern "C" fn(C, $($C),*) -> cl_int {
            fn refusal() -> Self {
                extern "C" fn refuse<C: Subject, $($C),*>(first: C, $(_: $C),*) -> cl_int {
                    unsupported(first.address())
                }
                refuse::<C, $($C),*>
            }
        }

        impl<C: Subject, $($C),*> Refusal for unsafe extern "C" fn(C, $($C,)* *mut cl_int) -> *mut c_void {
            fn refusal() -> Self {
                unsafe extern "C" fn refuse<C: Subject, $($C),*>(first: C, $(_: $C,)* errcode_ret: *mut cl_int) -> *mut c_void {
                    // SAFETY: the host vouches for its arguments.
                    unsafe { Out::<cl_int>::from_c(errcode_ret) }.write(unsupported(first.address()));
                    std::ptr::null_mut()
                }
                refuse::<C, $($C),*>
            }
        }
    };
}

shims!([] a1 A1 C1 a2 A2 C2 a3 A3 C3 a4 A4 C4 a5 A5 C5 a6 A6 C6 a7 A7 C7 a8 A8 C8 a9 A9 C9 a10 A10 C10
    a11 A11 C11 a12 A12 C12 a13 A13 C13 a14 A14 C14 a15 A15 C15 a16 A16 C16);
