//! From widened IR to machine code: `legalise` and `spill`, and then one of two back ends.

pub mod code;
pub mod cranelift;
pub mod image;
pub mod legalise;
pub mod spill;
pub mod x64;
