//! The limits of the CPU device, and how far a profile may go beyond them.

pub const GROUP_SIZE: u64 = crate::jit::MAX_GROUP_SIZE;
/// The local memory of a group, which should stay in the second-level cache.
pub const LOCAL_BYTES: u64 = 256 << 10;
pub const IMAGE_2D_SIDE: usize = 16384;
pub const IMAGE_3D_SIDE: usize = 2048;
/// The size of `long16`, the largest type.
pub const ALIGNMENT: usize = 128;
/// The versions of SPIR-V, from the first on.
pub const SPIRV_VERSIONS: [&str; 7] = ["1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6"];

/// A quarter of what a thread may have for its local and private memory.
pub const MOST_LOCAL_BYTES: u64 = 256 << 20;
/// Up to here a `float` coordinate can still point to the middle of a texel.
pub const MOST_IMAGE_SIDE: u64 = 1 << 23;
/// A coordinate is an `int`.
pub const MOST_BUFFER_TEXELS: u64 = i32::MAX as u64;
pub const MOST_ALIGNMENT: u64 = 64 << 10;
