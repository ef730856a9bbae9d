//! The files that other tools read. A program's names and text stay text in each of them.

pub mod lcov;
pub mod sarif;
pub mod timeline;
