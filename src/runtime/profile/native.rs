//! The limits of the CPU device that a profile may lower, and never raises.

pub const GROUP_SIZE: u64 = crate::jit::MAX_GROUP_SIZE;
/// The local memory of a group, which should stay in the second-level cache.
pub const LOCAL_BYTES: u64 = 256 << 10;
pub const IMAGE_2D_SIDE: usize = 16384;
pub const IMAGE_3D_SIDE: usize = 2048;
