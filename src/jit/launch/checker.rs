//! Launches kernels with the checks of [`crate::check`] in them.

use std::sync::{Arc, Mutex, OnceLock};

use super::facts::{Facts, Stability};
use super::prepared::Launch;
use super::program::Program;
use crate::check::efficiency::{CountPlan, LaunchCounters, MemoryGeometry, Planner, Uncounted};
use crate::check::{
    self, ArgumentFacts, ArgumentMemory, Bindings, CheckPlan, CoverageCounters, Finding, FlatKernel, Kinds,
    LaunchInputs, Monitor, Setup, VariableShadows,
};
use crate::ir::{Argument, Error, Range};
use crate::jit::spmd::nests_too_deeply;
use crate::lock;

/// The most instrumented versions that are kept of one kernel.
const MOST_VERSIONS: usize = 16;
/// The most instructions of a kernel that is counted. It is built for a whole sub-group, which takes many times longer.
const MOST_COUNTED: usize = 300_000;
/// The most private memory of one of its sub-groups.
const MOST_COUNTED_PRIVATE: u64 = 64 << 20;

/// A kernel with its checks, as the one kernel of a program.
struct Instrumented {
    code: Program,
    plan: Arc<CheckPlan>,
}

struct Flattened {
    kernel: FlatKernel,
    /// If counts are wanted: what its probes mean, or why it has none.
    counting: Option<Result<Arc<CountPlan>, Error>>,
}

#[derive(Default)]
struct CheckedKernel {
    flat: OnceLock<Result<Flattened, Error>>,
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

/// Launches the kernels of one program with any of checks, counters of coverage, and probes of efficiency.
pub struct Checker {
    pub coverage: Option<CoverageCounters>,
    efficiency: Option<MemoryGeometry>,
    setup: Arc<Setup>,
    kernels: Vec<CheckedKernel>,
}

impl Checker {
    /// The functions are those of the [`Setup`].
    pub fn new(
        program: &Program,
        kinds: Kinds,
        has_coverage: bool,
        efficiency: Option<MemoryGeometry>,
        is_in_scratch: fn(usize) -> bool,
        on_finding: fn(&Finding, [u64; 3]),
    ) -> Result<Checker, Error> {
        let module = program.module();
        let variables = VariableShadows::new(module, |id| program.address_of(id))?;
        Ok(Checker {
            coverage: has_coverage.then(|| CoverageCounters::new(module)),
            efficiency,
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
        let mut monitor = bindings.monitor(plan.clone(), self.setup.clone(), range, code.sub_group_size(0))?;
        let counting = self.flattened(program, kernel)?.counting.clone().zip(self.efficiency);
        monitor.counters = counting.map(|(plan, geometry)| match plan {
            Ok(plan) => Ok(LaunchCounters::new(plan, geometry, code.sub_group_size(0), arguments)),
            Err(reason) => Err(Uncounted::because(&program.module().kernels[kernel].name, &reason)),
        });
        let launch = bindings.with_arguments(&monitor, |arguments| code.prepare(0, range, arguments))?;
        Ok((launch, monitor))
    }

    fn flattened(&self, program: &Program, kernel: usize) -> Result<&Flattened, Error> {
        let (module, declared) = (program.module(), &program.module().kernels[kernel]);
        let flatten =
            |planner: Option<&mut Planner>| check::flatten(module, declared.function, self.coverage.as_ref(), planner);
        let counted = || {
            if program.resources(kernel).private_bytes
                > MOST_COUNTED_PRIVATE / u64::from(program.sub_group_size(kernel))
            {
                return Err(format!(
                    "a sub-group needs more than {} MiB of private memory",
                    MOST_COUNTED_PRIVATE >> 20
                ));
            }
            if !module.debug_units.is_empty() {
                return Err("it is built for a debugger, which runs one work-item at a time".to_owned());
            }
            let mut planner = Planner::new(module, declared);
            let flat = flatten(Some(&mut planner))?;
            if flat.function.size() > MOST_COUNTED {
                return Err(format!("it has more than {MOST_COUNTED} instructions"));
            }
            if nests_too_deeply(&flat.function) {
                return Err("its control flow nests too deeply".to_owned());
            }
            Ok(Flattened { counting: Some(Ok(Arc::new(planner.finish(&flat.files)))), kernel: flat })
        };
        let make = || match self.efficiency.map(|_| counted()).transpose() {
            Ok(Some(flattened)) => Ok(flattened),
            other => Ok(Flattened { kernel: flatten(None)?, counting: other.err().map(Err) }),
        };
        self.kernels[kernel].flat.get_or_init(make).as_ref().map_err(Error::clone)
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
        let (source, flat) = (program.module(), &self.flattened(program, kernel)?.kernel);
        let mut versions = lock(&self.kernels[kernel].versions);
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
