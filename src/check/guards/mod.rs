//! Makes a kernel fault where a GPU does.

mod layout;

pub use self::layout::LocalLayout;
