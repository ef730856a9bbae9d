//! Images and samplers: what the runtime and kernels agree on, and the builtins that use them.

mod access;
mod descriptor;
mod format;
mod functions;
mod texel;

pub use access::coordinate_width;
pub use descriptor::{Descriptor, sampler};
pub use format::Format;
pub(super) use functions::{TABLE, read_bytes, write_bytes};
