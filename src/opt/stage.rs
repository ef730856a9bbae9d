//! What happens between two passes.

use crate::ir::Function;

/// In debug builds, stops at the first pass that breaks the IR.
pub fn checked(function: &Function, pass: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = crate::ir::verify_function(function)
    {
        panic!("after {pass}: {fault}\n{function}");
    }
}
