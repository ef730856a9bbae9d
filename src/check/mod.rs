//! Finds the faults of kernels as they run.
//!
//! Checks are ordinary IR, put in before the optimiser, so a checked kernel is still specialised, widened and
//! threaded. The code asks only cheap questions, whose answer in a correct program is nearly always no. On a yes it
//! calls its launch's [`Observer`], which looks closely and may still find nothing wrong.
//!
//! A kernel goes through `flatten`, `survey` and `instrument` once for each set of [`Given`] facts, and becomes a
//! program of its own with some hidden arguments.
//!
//! Nothing is skipped in silence: what cannot be checked is a finding of the kind [`Kind::Unchecked`].

mod cell;
mod coverage;
mod family;
mod finding;
mod flat;
mod flatten;
mod instrument;
mod kinds;
mod marks;
mod observer;
mod permissions;
mod plan;
mod runs;
mod shadow;
mod supply;
mod survey;

use std::sync::{Arc, Mutex, OnceLock};

pub use crate::check::coverage::{Coverage, FileCoverage, Point};
pub use crate::check::finding::{Finding, SourceLocation, printable};
use crate::check::flat::Flat;
pub use crate::check::kinds::{Kind, Kinds};
pub use crate::check::observer::Observer;
pub use crate::check::permissions::{Mapped, Permissions};
use crate::check::plan::Plan;
use crate::check::shadow::Variables;
pub use crate::check::shadow::{Shadow, Target};
use crate::check::survey::Root;
use crate::ir::{Argument, Error, Range, Space};
use crate::jit::{Launch, Program};
use crate::lock;

/// The most instrumented forms that are kept of one kernel.
const MOST_FORMS: usize = 16;

/// What instrumented code may assume about an argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Given {
    /// The first argument that lies in the same allocation.
    first_alias: usize,
    /// It points into memory that the driver has not allocated, whose bounds nobody knows.
    is_foreign: bool,
    /// It points beyond the start of its object.
    is_displaced: bool,
    is_partly_unset: bool,
    /// Its address may be in memory already.
    is_exposed: bool,
    /// The lowest bits of its object's distance from the start of the allocation.
    phase: u32,
    /// Its flags or its mappings forbid reads, or writes, of some part.
    limits_reads: bool,
    limits_writes: bool,
}

/// A kernel with its checks, as the one kernel of a program.
struct Form {
    given: Vec<Given>,
    code: Program,
    plan: Plan,
}

impl Form {
    /// An argument may be exposed where the code has allowed for that, or follows no stray pointer that could reach it.
    /// So a kernel that exposes a buffer needs no second form for its second launch.
    fn serves(&self, given: &[Given]) -> bool {
        let Plan { objects, indirect, .. } = &self.plan;
        let is_sought = |index| objects.iter().any(|object| object.root == Root::Argument(index) && object.is_sought);
        let may_be_exposed = |index| !(indirect.is_read || indirect.is_written) || is_sought(index);
        self.given.iter().zip(given).enumerate().all(|(index, (&assumed, &given))| {
            assumed == given || (assumed == Given { is_exposed: assumed.is_exposed, ..given } && may_be_exposed(index))
        })
    }
}

#[derive(Default)]
struct KernelForms {
    flat: OnceLock<Result<Flat, Error>>,
    /// The latest used comes first.
    forms: Mutex<Vec<Arc<Form>>>,
}

/// Launches the kernels of one program with checks, with counters of coverage, or with both.
pub struct Checker {
    kinds: Kinds,
    pub coverage: Option<Coverage>,
    kernels: Vec<KernelForms>,
    variables: Arc<Variables>,
    is_in_scratch: fn(usize) -> bool,
}

impl Checker {
    /// `is_in_scratch` says whether an address lies in or around the private and local memory of the calling thread.
    pub fn new(
        program: &Program,
        kinds: Kinds,
        has_coverage: bool,
        is_in_scratch: fn(usize) -> bool,
    ) -> Result<Checker, Error> {
        let module = program.module();
        let variables = module.globals.iter().filter(|(_, global)| global.space != Space::Local);
        let variables =
            variables.map(|(id, global)| program.address_of(id)..program.address_of(id) + global.size as usize);
        let variables = Arc::new(Variables::new(variables)?);
        let kernels = module.kernels.iter().map(|_| KernelForms::default()).collect();
        Ok(Checker { kinds, coverage: has_coverage.then(|| Coverage::new(module)), kernels, variables, is_in_scratch })
    }

    fn flat(&self, program: &Program, kernel: usize) -> Result<&Flat, Error> {
        let module = program.module();
        let flatten = || flatten::flatten(module, module.kernels[kernel].function, self.coverage.as_ref());
        self.kernels[kernel].flat.get_or_init(flatten).as_ref().map_err(Error::clone)
    }

    fn form(&self, program: &Program, kernel: usize, given: Vec<Given>) -> Result<Arc<Form>, Error> {
        let mut forms = lock(&self.kernels[kernel].forms);
        match forms.iter().position(|form| form.serves(&given)) {
            Some(found) => forms[..=found].rotate_right(1),
            None => {
                let flat = self.flat(program, kernel)?;
                let (module, plan) = instrument::instrument(program.module(), kernel, flat, &given, self.kinds)?;
                forms.insert(0, Arc::new(Form { given, code: program.derive(module)?, plan }));
                forms.truncate(MOST_FORMS);
            }
        }
        Ok(forms[0].clone())
    }

    /// Like [`Program::prepare`], with the memory behind each argument that has any. The observer must outlive the
    /// launch's last task.
    pub fn prepare(
        &self,
        program: &Program,
        kernel: usize,
        range: &Range,
        arguments: &[Argument],
        targets: Vec<Option<Target>>,
    ) -> Result<(Launch, Box<Observer>), Error> {
        let mut supply = supply::Supply::new(arguments, targets)?;
        let form = self.form(program, kernel, supply.given(self.kinds))?;
        let observer = supply.observer(form.clone(), self, program, range)?;
        let launch = supply.with_arguments(&observer, |arguments| form.code.prepare(0, range, arguments))?;
        Ok((launch, observer))
    }

    /// What is to be said of a launch that [`Checker::prepare`] has refused, unless a pragma allows it.
    pub fn excuse(&self, program: &Program, kernel: usize, reason: &str) -> Option<Finding> {
        let (module, kernel) = (program.module(), &program.module().kernels[kernel]);
        let (name, span) = (&kernel.name, module.functions[kernel.function].span);
        let place = SourceLocation::new(&module.files, span);
        if !self.kinds.has(Kind::Unchecked) {
            return Some(Finding::new(Kind::Api, place, format!("the kernel '{name}' is not counted: {reason}")));
        }
        let sentence = format!("the whole launch runs unchecked: {reason}");
        let finding = Finding { kernel: Some(name.clone()), ..Finding::new(Kind::Unchecked, place, sentence) };
        (!finding::is_ignored(&module.files, Kind::Unchecked, span)).then(|| finding.into_unchecked())
    }
}
