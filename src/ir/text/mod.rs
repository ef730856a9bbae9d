//! The IR as text. Functions and modules print with `Display` and parse with `FromStr`.
//!
//! ```text
//! g0 = object table, constant, 8, align 4, bytes [1, 0, 0, 0, 2]
//! f0 = fn pick(v0: i64) -> i32 [pure] {
//! b0:
//!     v1 = offset.ptr[4] g0, v0
//!     v2 = load.i32[constant, align 4] v1 @3:12
//!     ret v2
//! }
//! ```
//!
//! `{:#}` prints all that the entry reaches. `{}` is for reading, and leaves out source positions and unused slots and
//! variables. Both number values and blocks afresh, so that a diff shows only real change.
//!
//! One row of `tables` serves both directions, and the compiler refuses an operation or a field that has none. The
//! driver only prints, so the linker leaves the parser out of the library.

mod constant;
mod notation;
mod parse;
mod print;
mod reader;
mod tables;

pub use notation::Notation;
pub(crate) use notation::{differs, record, variants};
pub use reader::{Parsed, Reader, SyntaxError};
