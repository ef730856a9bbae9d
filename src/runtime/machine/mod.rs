//! The operating system and the CPU: pages, stacks, faults, and facts about the hardware.

mod alarm;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod fault;
mod hardware;
mod pages;
mod pressure;
mod workspace;

pub use arch::StandardFloatMode;
pub use fault::{Fault, block_host_signals};
pub use hardware::Hardware;
pub use pages::{Pages, page_bytes};
pub use pressure::{Ceiling, memory_limit};
pub use workspace::{is_in_scratch, on_large_stack, run_tasks};
