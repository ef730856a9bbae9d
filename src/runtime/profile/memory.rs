//! Refuses the programs whose variables the GPU of a profile has no room for.

use std::collections::BTreeSet;

use super::DeviceProfile;
use crate::ir::{Global, GlobalId, Linkage, Module, Space};
use crate::jit::Program;

/// The C front end's name for them. Nearly all are formats of `printf`, which a GPU keeps in global memory.
const STRING: &str = "string literal";

impl DeviceProfile {
    pub fn admit_memory(&self, program: &Program) -> Result<(), String> {
        let module = program.module();
        let is_too_large = |global: &&Global| global.space == Space::Global && global.size > self.global_variable_size;
        if let Some(Global { name, size, .. }) = module.globals.values().find(is_too_large) {
            return Err(format!("'{name}' has {size} bytes, but the device takes {}", self.global_variable_size));
        }
        // Without that key, the launch is what fails.
        let limit = if self.large_local_memory > 0 { self.large_local_memory.max(self.local_memory) } else { u64::MAX };
        for (index, kernel) in module.kernels.iter().enumerate() {
            let bytes = program.resources(index).local_bytes.saturating_add(self.reserved_bytes);
            if bytes > limit {
                return Err(format!(
                    "'{}' needs {bytes} bytes of local memory, but the device has {limit}",
                    kernel.name
                ));
            }
        }
        self.admit_constants(program)
    }

    /// All kernels share the constant memory. What no other unit could name counts only if optimised code reads it.
    fn admit_constants(&self, program: &Program) -> Result<(), String> {
        let module = program.module();
        if self.constant_bytes(module, module.globals.keys()) <= self.constant_memory {
            return Ok(());
        }
        let exported = module.globals.iter().filter(|(_, global)| global.linkage != Linkage::Internal);
        let mut work: Vec<_> = exported.map(|(id, _)| id).collect();
        for kernel in 0..module.kernels.len() {
            work.extend(program.needed_globals(kernel)?);
        }
        let mut needed = BTreeSet::new();
        while let Some(id) = work.pop() {
            if needed.insert(id) {
                work.extend(module.globals[id].relocations.iter().map(|relocation| relocation.target));
            }
        }
        let bytes = self.constant_bytes(module, needed.iter().copied());
        let constants = needed.iter().map(|&id| &module.globals[id]).filter(|global| is_counted(global));
        match constants.max_by_key(|global| global.size).filter(|_| bytes > self.constant_memory) {
            None => Ok(()),
            Some(Global { name, size, .. }) => Err(format!(
                "the program needs {bytes} bytes of constant memory, but the device has {}. Its largest constant is \
                 '{name}', with {size}",
                self.constant_memory
            )),
        }
    }

    fn constant_bytes(&self, module: &Module, globals: impl Iterator<Item = GlobalId>) -> u64 {
        let constants = globals.map(|id| &module.globals[id]).filter(|global| is_counted(global));
        constants
            .fold(self.reserved_bytes, |end, global| end.next_multiple_of(global.align.max(1).into()) + global.size)
    }
}

fn is_counted(global: &Global) -> bool {
    global.space == Space::Constant && global.name != STRING
}
