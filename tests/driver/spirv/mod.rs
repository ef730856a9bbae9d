//! SPIR-V. The programs of the language tests and the random kernels go through it too.

mod assembled;
mod compiled;
mod copies;
mod decorations;
mod extensions;
mod imports;
mod limits;
mod malformed;
mod sub_groups;
mod template;
mod unknown;
mod variables;
