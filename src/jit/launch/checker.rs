//! Launches kernels with the checks of [`crate::check`] in them.

use std::sync::{Arc, Mutex, OnceLock};

use super::facts::{Facts, Stability};
use super::prepared::Launch;
use super::program::Program;
use crate::check::{
    self, ArgumentFacts, ArgumentMemory, Bindings, CheckPlan, CoverageCounters, Finding, FlatKernel, Kinds,
    LaunchInputs, Monitor, Setup, VariableShadows,
};
use crate::ir::{Argument, Error, Range};
use crate::lock;

/// The most instrumented versions that are kept of one kernel.
const MOST_VERSIONS: usize = 16;

/// A kernel with its checks, as the one kernel of a program.
struct Instrumented {
    code: Program,
    plan: Arc<CheckPlan>,
}

#[derive(Default)]
struct CheckedKernel {
    flat: OnceLock<Result<FlatKernel, Error>>,
    /// The latest used comes first.
    versions: Mutex<Vec<Arc<Instrumented>>>,
    lock_step: Mutex<LockStep>,
}

/// Which launches of a kernel need lock step. Checked code cannot tell, since its items always share the shadows.
#[derive(Default)]
struct LockStep {
    stability: Stability,
    known: Vec<(Facts, bool)>,
}

impl LockStep {
    fn is_needed(&mut self, program: &Program, kernel: usize, range: &Range, args: &[Argument]) -> Result<bool, Error> {
        let declared = &program.module().kernels[kernel];
        let facts = Facts::of(declared, range, args);
        if let Some(&(_, is_needed)) = self.known.iter().find(|(assumed, _)| assumed.hold_for(&facts)) {
            return Ok(is_needed);
        }
        let assumed = self.stability.assume(declared, facts, true, true);
        let is_needed = program.needs_lock_step(kernel, &assumed)?;
        self.known.truncate(MOST_VERSIONS);
        self.known.insert(0, (assumed, is_needed));
        Ok(is_needed)
    }
}

/// Launches the kernels of one program with checks, with counters of coverage, or with both.
pub struct Checker {
    pub coverage: Option<CoverageCounters>,
    setup: Arc<Setup>,
    kernels: Vec<CheckedKernel>,
}

impl Checker {
    /// The functions are those of the [`Setup`].
    pub fn new(
        program: &Program,
        kinds: Kinds,
        has_coverage: bool,
        is_in_scratch: fn(usize) -> bool,
        on_finding: fn(&Finding, [u64; 3]),
    ) -> Result<Checker, Error> {
        let module = program.module();
        let variables = VariableShadows::new(module, |id| program.address_of(id))?;
        Ok(Checker {
            coverage: has_coverage.then(|| CoverageCounters::new(module)),
            setup: Arc::new(Setup {
                kinds,
                variables,
                has_lock_step: program.has_lock_step(),
                is_in_scratch,
                on_finding,
            }),
            kernels: module.kernels.iter().map(|_| CheckedKernel::default()).collect(),
        })
    }

    /// Like [`Program::prepare`], with the memory behind each argument that has any. The monitor must outlive the
    /// launch's last task.
    pub fn prepare(
        &self,
        program: &Program,
        kernel: usize,
        range: &Range,
        arguments: &[Argument],
        memory: Vec<Option<ArgumentMemory>>,
    ) -> Result<(Launch, Box<Monitor>), Error> {
        let mut bindings = Bindings::new(arguments, memory)?;
        let lock_step = program.has_lock_step()
            && lock(&self.kernels[kernel].lock_step).is_needed(program, kernel, range, arguments)?;
        let inputs = LaunchInputs::new(&program.module().kernels[kernel], range, arguments);
        let Instrumented { code, plan } =
            &*self.instrumented(program, kernel, &bindings.facts(self.setup.kinds), &inputs, lock_step)?;
        let monitor = bindings.monitor(plan.clone(), self.setup.clone(), range, code.sub_group_size(0))?;
        let launch = bindings.with_arguments(&monitor, |arguments| code.prepare(0, range, arguments))?;
        Ok((launch, monitor))
    }

    /// The finding for a launch that [`Checker::prepare`] has refused, unless a pragma allows it.
    pub fn unchecked_launch(&self, program: &Program, kernel: usize, reason: &str) -> Option<Finding> {
        let module = program.module();
        Finding::of_unchecked_launch(module, &module.kernels[kernel], self.setup.kinds, reason)
    }

    fn instrumented(
        &self,
        program: &Program,
        kernel: usize,
        facts: &[ArgumentFacts],
        inputs: &LaunchInputs,
        lock_step: bool,
    ) -> Result<Arc<Instrumented>, Error> {
        let (source, CheckedKernel { flat, versions, .. }) = (program.module(), &self.kernels[kernel]);
        let mut versions = lock(versions);
        let flatten = || check::flatten(source, source.kernels[kernel].function, self.coverage.as_ref());
        let flat = flat.get_or_init(flatten).as_ref().map_err(Error::clone)?;
        let fits =
            |version: &Arc<Instrumented>| version.plan.holds_for(facts) && version.code.has_lock_step() == lock_step;
        match versions
            .iter()
            .position(|version| fits(version) && version.plan.premises.hold_for(&flat.function, inputs))
        {
            Some(found) => versions[..=found].rotate_right(1),
            None => {
                // After a premise has failed, a version without any spares the launches to come another build.
                let inputs = Some(inputs).filter(|_| !versions.iter().any(fits));
                let (module, plan) = check::instrument(source, kernel, flat, facts, inputs, self.setup.kinds)?;
                let code = program.derive(module, lock_step)?.guarded_like(
                    program,
                    kernel,
                    self.setup.kinds.concern_kernels(),
                );
                versions.insert(0, Arc::new(Instrumented { code, plan: Arc::new(plan) }));
                versions.truncate(MOST_VERSIONS);
            }
        }
        Ok(versions[0].clone())
    }
}
