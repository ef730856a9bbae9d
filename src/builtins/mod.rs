//! The OpenCL builtin library: one table of signatures, and one definition of each function.
//!
//! Each family of functions has a module with its rows of the table. A definition writes scalar IR for one
//! work-item, which the compiler then spreads over SIMD lanes. So common cases are free of branches and table
//! look-ups, and rare ones sit in cold blocks that run only when some lane needs them.

// The machinery.
mod code;
mod expr;
mod hazard;
mod name;
mod overload;
mod resolve;
mod signature;
mod table;

// What the language predefines.
mod constants;
mod extensions;

// The functions.
mod async_copy;
mod atomic;
mod clock;
mod collective;
mod common;
mod conversion;
mod geometric;
pub mod image;
pub mod int128;
mod integer;
mod math;
mod memmove;
mod printf;
mod relational;
pub mod services;
mod sub_group;
mod synchronization;
mod vector;
mod work_group;
mod work_item;

pub use clock::CLOCK;
pub use constants::*;
pub use conversion::convert;
pub use extensions::*;
pub use hazard::{HAZARD, Hazard, Operation};
pub use integer::integer_dot;
pub use memmove::{may_overlap, memmove};
pub use overload::Overload;
pub use printf::flush_printf;
pub use resolve::{
    Fit, Fits, fits_of, has_one_signature, is_at_least_as_good, is_builtin, is_builtin_in, needs_of_call, resolve,
};
pub use signature::*;
pub use synchronization::barrier;
pub use work_group::is_work_group_scratch;
