//! CraneCL: an OpenCL driver for the CPU.
//!
//! Programs reach it through the ICD loader. The Rust modules are public for the command line and the tests, and
//! are no stable interface. Imports point down this list, never up: `icd`, `runtime`, `jit`, `check`, `debug`,
//! `opt`, `clc` and `spirv`, `builtins`, `ir`. Beneath them all lie `diagnostic`, `stack`, `clock`, `pages` and
//! `signal_mask`.

pub mod builtins;
pub mod check;
pub mod clc;
mod clock;
pub mod debug;
pub mod diagnostic;
pub mod icd;
pub mod ir;
pub mod jit;
mod opt;
mod pages;
pub mod runtime;
mod signal_mask;
pub mod spirv;
mod stack;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic has been reported as an error of its own call, and is no reason for later calls to fail.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
