//! An error is the code that the specification asks for, and a sentence that says which rule was broken.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

#[derive(Clone, Debug)]
pub struct Error {
    pub code: i32,
    pub reason: String,
    /// The `param_name` of a query that the function does not have.
    pub unknown_query: Option<u32>,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub fn new(code: i32, reason: String) -> Error {
        Error { code, reason, unknown_query: None }
    }

    /// A panic is a fault of ours, which must not take the host down.
    pub fn catch<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
    }

    pub fn of_unknown_query(name: u32) -> Error {
        let error = error!(CL_INVALID_VALUE, "param_name is {name:#x}, which is not a query of this function");
        Error { unknown_query: Some(name), ..error }
    }

    fn from_panic(payload: &(dyn Any + Send)) -> Error {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        error!(CL_OUT_OF_RESOURCES, "internal error: {}", text.unwrap_or("unknown"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl std::error::Error for Error {}

/// An [`Error`] from the name of its code and a format string.
macro_rules! error {
    ($code:ident, $($reason:tt)+) => {
        $crate::runtime::Error::new(opencl_sys::$code, format!($($reason)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            return Err($crate::runtime::error!($($error)+));
        }
    };
}

pub(crate) use {ensure, error};
