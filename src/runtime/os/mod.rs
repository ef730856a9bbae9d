//! The operating system and the CPU: forks, clocks, threads, signals, sanitizers, the memory that kernels run in,
//! hardware, files and the host's stack.

mod alarm;
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod arch;
mod caller;
mod clock;
mod fault;
mod fence;
mod handlers;
mod hardware;
mod host_signals;
mod pressure;
mod process;
pub mod sanitizer;
mod text_file;
mod thread;
mod workspace;

pub use arch::StandardFloatMode;
pub use caller::Caller;
pub use clock::ThreadClock;
pub use fault::Fault;
pub use fence::{Fence, Fenced, Opening, Trespass};
pub use handlers::claim_fault_signals;
pub use hardware::Hardware;
pub use host_signals::review_host_signals;
pub use pressure::{ResidentLimit, memory_limit};
pub use process::PerProcess;
pub use text_file::read_text;
pub use thread::{is_driver_thread, start_thread};
pub use workspace::{is_in_scratch, on_large_stack, prepare_workspace, run_tasks, run_tasks_on, stack_bytes};
