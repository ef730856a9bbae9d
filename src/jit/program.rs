//! A linked module with its global objects, whose kernels are compiled as they are launched.

use super::{Argument, Launch, Options, Range, SUB_GROUP_SIZE};
use crate::ir::Module;

/// Why a program or a launch cannot run, as a sentence.
pub type Error = String;

pub struct Program {
    module: Module,
}

/// The memory that a kernel needs besides its arguments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    pub local_bytes: u64,
    pub private_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Ir,
    Assembly,
    Report,
}

impl Program {
    /// Fails if a kernel reaches recursion or something that is not defined.
    pub fn new(module: Module, _options: Options) -> Result<Program, Error> {
        Ok(Program { module })
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    /// `kernel` is an index into the module's kernels, here and below.
    pub fn resources(&self, _kernel: usize) -> Resources {
        Resources::default()
    }

    pub fn sub_group_size(&self, _kernel: usize) -> u32 {
        SUB_GROUP_SIZE
    }

    /// A good local size that divides `global`.
    pub fn suggest_local_size(&self, _kernel: usize, _global: [u64; 3]) -> [u64; 3] {
        [1; 3]
    }

    /// Finds or compiles the code for a launch. There is one argument of the right kind for each of the kernel's.
    pub fn prepare(&self, _kernel: usize, _range: &Range, _arguments: &[Argument]) -> Result<Launch, Error> {
        Err("there is no back end yet".into())
    }

    /// What a typical launch of the kernel is compiled to.
    pub fn listing(&self, _kernel: usize, _listing: Listing) -> Result<String, Error> {
        Err("there is no back end yet".into())
    }
}
