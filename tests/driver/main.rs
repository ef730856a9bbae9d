//! Tests of the driver as programs meet it: through the system's ICD loader.

#[macro_use]
mod api;
mod autotuner;
mod back_ends;
mod builtins;
pub mod client;
mod compiler;
mod debugger;
mod guest;
mod language;
mod random;
mod spirv;
mod testing;
mod toolchain;

/// How often a seeded test repeats: as usual, times `CRANECL_TEST_SCALE`.
fn rounds(usual: usize) -> usize {
    usual
        * std::env::var("CRANECL_TEST_SCALE").map_or(1, |scale| scale.parse().expect("CRANECL_TEST_SCALE is a number"))
}

/// For the tests that call the compiler without the loader.
fn jit_options(backend: cranecl::jit::Backend, lanes: u8) -> cranecl::jit::Options {
    cranecl::jit::Options { backend, lanes, shape: None, tells_perf: false, keeps_groups: false, lock_step: false }
}
