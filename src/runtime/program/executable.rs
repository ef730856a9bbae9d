//! A program that is ready to run, and what the runtime learns about its kernels.

use std::sync::OnceLock;

use super::profile::Profile;
use crate::ir::{self, Space};
use crate::jit;
use crate::runtime::Settings;

pub struct Executable {
    pub code: jit::Program,
    profiles: Vec<OnceLock<Profile>>,
}

impl Executable {
    /// The error is a sentence.
    pub fn new(module: ir::Module) -> Result<Executable, String> {
        let profiles = module.kernels.iter().map(|_| OnceLock::new()).collect();
        Ok(Executable { code: jit::Program::new(module, Settings::get().jit)?, profiles })
    }

    pub fn kernels(&self) -> &[ir::Kernel] {
        &self.code.module().kernels
    }

    pub fn global_variable_bytes(&self) -> u64 {
        let globals = self.code.module().globals.values();
        globals.filter(|global| global.space == Space::Global).map(|global| global.size).sum()
    }

    pub(in crate::runtime) fn profile(&self, kernel: usize) -> &Profile {
        self.profiles[kernel].get_or_init(|| Profile::of(self.code.module(), self.kernels()[kernel].function))
    }
}
