//! A folder of entries that outlive the process, and the name of the build that may read them.

mod build_id;
mod disk;

pub use build_id::build_id;
pub use disk::DiskCache;
