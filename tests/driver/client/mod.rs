//! A small safe client over `cl-sys`. Whatever should work and does not makes it panic.
//!
//! ```ignore
//! let mut sums = [0; 4];
//! let source = "kernel void k(global int *o, global int *a, int n) { o[get_global_id(0)] = a[get_global_id(0)] + n; }";
//! client::run(source, 4, [output(&mut sums), input(&[1, 2, 3, 4]), scalar(10)]);
//!
//! let program = Context::new().build(source, "-cl-std=CL3.0");
//! program.kernel("k").run(Range::new([64, 2]).local([16, 1]), [..]);
//! ```

mod context;
pub mod extensions;
mod kernel;
mod loader;
mod object;
mod recording;

pub use context::{Context, Event, Memory, Program, Queue, Sampler};
pub use kernel::{Arg, Kernel, Range, input, local, object, output, run, scalar};
pub use loader::{OTHER_VENDORS, command, device, platform, stdout_of};
pub use object::{Object, Plain, bytes_of, check, create, query, query_list, query_text};
pub use recording::{CommandBuffer, Recorded, Semaphore};
