//! Finds the faults of kernels as they run.
//!
//! Checks are ordinary IR, put in before the optimiser, so a checked kernel is still specialised, widened and
//! threaded. The code asks only cheap questions, whose answer in a correct program is nearly always no. On a yes it
//! calls its launch's [`Observer`], which looks closely and may still find nothing wrong.
//!
//! A kernel goes through `flatten`, `survey` and `instrument` once for each set of [`Given`] facts, and becomes a
//! program of its own with some hidden arguments.

mod cell;
mod coverage;
mod finding;
mod flatten;
mod instrument;
mod kinds;
mod marks;
mod observer;
mod plan;
mod runs;
mod shadow;
mod supply;
mod survey;
mod terms;

use std::sync::{Arc, Mutex, OnceLock};

use cranelift_entity::SecondaryMap;

pub use self::coverage::{Coverage, FileCoverage, Point};
pub use self::finding::{Finding, Place, printable};
pub use self::kinds::{Kind, Kinds};
pub use self::observer::Observer;
use self::plan::Plan;
pub use self::shadow::{Shadow, Target};
pub use self::terms::{Mapped, Terms};
use super::{Argument, Error, Launch, Program, Range};
use crate::ir::{Function, GlobalId, Space};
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
    finest_granule: usize,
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

#[derive(Default)]
struct KernelForms {
    flat: OnceLock<Result<Function, Error>>,
    /// The latest used comes first.
    forms: Mutex<Vec<Arc<Form>>>,
}

/// Launches the kernels of one program with checks, with counters of coverage, or with both.
pub struct Checker {
    kinds: Kinds,
    pub coverage: Option<Coverage>,
    kernels: Vec<KernelForms>,
    variables: SecondaryMap<GlobalId, Option<Arc<Shadow>>>,
}

impl Checker {
    pub fn new(program: &Program, kinds: Kinds, has_coverage: bool) -> Result<Checker, Error> {
        let (module, mut variables) = (program.module(), SecondaryMap::new());
        for (id, global) in module.globals.iter().filter(|(_, global)| global.space != Space::Local) {
            let address = program.address_of(id);
            variables[id] = Some(Shadow::new(address..address + global.size as usize, true)?);
        }
        let kernels = module.kernels.iter().map(|_| KernelForms::default()).collect();
        Ok(Checker { kinds, coverage: has_coverage.then(|| Coverage::new(module)), kernels, variables })
    }

    fn flat(&self, program: &Program, kernel: usize) -> Result<&Function, Error> {
        let module = program.module();
        let flatten = || flatten::flatten(module, module.kernels[kernel].function, self.coverage.as_ref());
        self.kernels[kernel].flat.get_or_init(flatten).as_ref().map_err(Error::clone)
    }

    fn form(&self, program: &Program, kernel: usize, given: Vec<Given>) -> Result<Arc<Form>, Error> {
        let mut forms = lock(&self.kernels[kernel].forms);
        match forms.iter().position(|form| form.given == given) {
            Some(found) => forms[..=found].rotate_right(1),
            None => {
                let flat = self.flat(program, kernel)?;
                let (module, plan) = instrument::instrument(program.module(), kernel, flat, &given, self.kinds);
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
        let mut supply = supply::Supply::new(arguments, targets);
        let form = self.form(program, kernel, supply.given())?;
        let observer = supply.observer(form.clone(), self, range)?;
        let launch = supply.with_arguments(&observer, |arguments| form.code.prepare(0, range, arguments))?;
        Ok((launch, observer))
    }
}
