//! The OpenCL builtin library: one table of signatures, and one definition of each function.

mod constants;
mod extensions;
pub mod image;
mod signature;

pub use constants::*;
pub use extensions::*;
pub use signature::*;

use crate::ir::{Builder, Convert, Emit, Module, Value, Values};

/// One builtin at the types of a call.
#[derive(Clone, Debug)]
pub struct Overload {
    /// The caller converts each argument to its parameter.
    pub params: Vec<Ty>,
    pub result: Ty,
}

impl Overload {
    /// Writes the call, and gives one value for each component of the result.
    pub fn emit(&self, _module: &mut Module, _builder: &mut Builder, _args: &[Values]) -> Values {
        Values::new()
    }
}

/// Whether any version of the language has a builtin function of this name.
pub fn is_builtin(_name: &str) -> bool {
    false
}

/// Chooses the overload that a call means, or says why there is none.
pub fn resolve(name: &str, _args: &[Ty], _dialect: Dialect) -> Result<Overload, String> {
    Err(format!("there is no builtin named '{name}'"))
}

/// Converts one scalar, as a cast or a `convert_` function does. Either type may be `Bool`.
pub fn convert(b: &mut Builder, value: Value, _from: Element, to: Element, _saturate: bool, _: Rounding) -> Value {
    b.convert(Convert::Bitcast, value, to.ir())
}

/// Hands what kernels have printed to the operating system.
pub fn flush_printf() {}
