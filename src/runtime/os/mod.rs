//! The operating system and the CPU: forks, clocks, faults, the memory that kernels run in, hardware and files.

mod alarm;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod clock;
mod fault;
mod hardware;
mod pressure;
mod process;
mod text_file;
mod workspace;

pub use arch::StandardFloatMode;
pub use clock::now;
pub use fault::{Fault, block_host_signals};
pub use hardware::Hardware;
pub use pressure::{ResidentLimit, memory_limit};
pub use process::PerProcess;
pub use text_file::read_text;
pub use workspace::{is_in_scratch, on_large_stack, run_tasks};
