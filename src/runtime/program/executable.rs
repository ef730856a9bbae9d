//! A program that is ready to run, and what the runtime learns about its kernels.

use std::sync::OnceLock;

use super::pace::PaceModel;
use super::withheld::{WithheldKernel, withhold};
use crate::check::Finding;
use crate::debug::{self, Debuggee};
use crate::ir::{self, Space};
use crate::jit::{self, Checker};
use crate::runtime::os::is_in_scratch;
use crate::runtime::{Device, DeviceProfile, Settings, observe};

pub struct Executable {
    pub code: jit::Program,
    pub checker: Option<Checker>,
    pub debuggee: Option<Debuggee>,
    pub withheld: Vec<WithheldKernel>,
    paces: Vec<OnceLock<PaceModel>>,
}

impl Drop for Executable {
    fn drop(&mut self) {
        let globals = self.code.module().globals.iter().filter(|_| self.checker.is_some());
        for (id, global) in globals.filter(|(_, global)| global.space != Space::Local) {
            let start = self.code.address_of(id);
            observe::notify(|observer| observer.memory_released(&(start..start + global.size as usize)));
        }
    }
}

impl Executable {
    /// The error is a sentence.
    pub fn new(mut module: ir::Module) -> Result<Executable, String> {
        debug::instrument(&mut module, Settings::get().jit.lock_step);
        let withheld = withhold(&mut module)?;
        Settings::get().testing.profile.iter().try_for_each(|profile| profile.admit(&mut module))?;
        let executable = Executable::of_admitted(module, withheld)?;
        Settings::get().testing.profile.iter().try_for_each(|profile| profile.admit_memory(&executable.code))?;
        observe::notify(|observer| observer.executable_created());
        Ok(executable)
    }

    /// The same program, with variables of its own that have their first values.
    pub(super) fn with_new_variables(&self) -> Result<Executable, String> {
        Executable::of_admitted(self.code.module().clone(), self.withheld.clone())
    }

    fn of_admitted(module: ir::Module, withheld: Vec<WithheldKernel>) -> Result<Executable, String> {
        let paces = module.kernels.iter().map(|_| OnceLock::new()).collect();
        let Settings { jit, dump, cache, testing, .. } = Settings::get();
        let is_debugged = !module.debug_units.is_empty();
        let options = if is_debugged { jit::Options { lanes: 1, keeps_groups: true, ..*jit } } else { *jit };
        let code = jit::Program::new(module, options)?
            .guarded_by(testing.profile.as_ref().map(DeviceProfile::guards).unwrap_or_default())
            .for_threads(Device::thread_count())
            .cached_in(cache.clone().filter(|_| !is_debugged))
            .watched_by(dump.clone().map(jit::dump_to));
        let geometry = testing.profile.as_ref().map(|profile| profile.geometry).unwrap_or_default();
        let efficiency = testing.has_efficiency.then_some(geometry);
        let checker = testing
            .instruments()
            .then(|| Checker::new(&code, testing.checks, testing.has_coverage, efficiency, is_in_scratch, halt_at))
            .transpose()?;
        if let Some(coverage) = checker.as_ref().and_then(|checker| checker.coverage.as_ref()) {
            coverage.outline().iter().for_each(|file| observe::notify(|observer| observer.coverage_counted(file)));
        }
        let debuggee = is_debugged
            .then(|| Debuggee::new(code.module(), |id| code.address_of(id), testing.temporary_folder()))
            .transpose()?;
        Ok(Executable { code, checker, debuggee, withheld, paces })
    }

    /// For the build log.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.withheld.iter().map(|kernel| format!("warning: {kernel}\n"))
    }

    pub fn kernels(&self) -> &[ir::Kernel] {
        &self.code.module().kernels
    }

    /// Those at program scope that kernels can write.
    fn variables(&self) -> impl Iterator<Item = &ir::Global> {
        self.code.module().globals.values().filter(|global| global.space == Space::Global)
    }

    pub(super) fn has_variables(&self) -> bool {
        self.variables().next().is_some()
    }

    pub fn global_variable_bytes(&self) -> u64 {
        self.variables().map(|global| global.size).sum()
    }

    pub(in crate::runtime) fn has_launched(&self, kernel: usize) -> bool {
        self.paces[kernel].get().is_some()
    }

    pub(in crate::runtime) fn pace_model(&self, kernel: usize) -> &PaceModel {
        self.paces[kernel].get_or_init(|| PaceModel::of(self.code.module(), self.kernels()[kernel].function))
    }
}

fn halt_at(finding: &Finding, global_id: [u64; 3]) {
    debug::halt(Some(global_id), || (!observe::is_suppressed(finding)).then(|| finding.clone().on_disk().to_string()));
}
