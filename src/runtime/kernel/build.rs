//! Gets the machine code for a launch that has been checked, and makes work of it.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::declared::Declared;
use super::family::{Estate, Family};
use super::object::BoundArgument;
use super::run::{KernelRun, Retained};
use super::test_run::TestRun;
use crate::check::Monitor;
use crate::check::efficiency::Uncounted;
use crate::runtime::observe::{self, Compilation};
use crate::runtime::os::StandardFloatMode;
use crate::runtime::{DeviceQueue, Error, Executable, Result, Testing, Work, ensure, error, limits, on_large_stack};
use crate::{ir, jit};

pub struct Unbuilt {
    pub executable: Arc<Executable>,
    pub kernel: usize,
    pub range: ir::Range,
    pub held: SmallVec<[Retained; 8]>,
    pub declared: Declared,
    /// It could race with another command.
    pub has_rivals: bool,
    pub default_queue: Option<Arc<DeviceQueue>>,
}

/// It has a monitor if it has checks.
type Code = (jit::Launch, Option<Box<Monitor>>);

impl Unbuilt {
    pub fn name(&self) -> &str {
        &self.executable.kernels()[self.kernel].name
    }

    /// If it `may_defer`, it gives `None` in the place of a slow build.
    pub fn code(&self, bindings: &[Option<BoundArgument>], may_defer: bool) -> Result<Option<Code>> {
        let name = self.name();
        let arguments: SmallVec<[_; 8]> = bindings.iter().flatten().zip(&self.held).map(argument).collect();
        observe::notify(|observer| observer.compilation_started());
        let prepare = || self.prepare(&arguments, may_defer);
        let on_its_stack = || {
            if self.executable.checker.is_some() {
                return on_large_stack(prepare);
            }
            // Without checks, only a launch that has to compile changes to a large stack.
            let _mode = StandardFloatMode::enter();
            Ok(prepare())
        };
        let code = Error::catch(on_its_stack)
            .and_then(|prepared| prepared.map_err(|reason| error!(CL_OUT_OF_RESOURCES, "{reason}")))
            .map_err(|error| Error { reason: format!("the kernel '{name}' cannot be launched: {error}"), ..error })?;
        if code.is_some() {
            observe::notify(|observer| observer.compilation_ended(Compilation::Launch { kernel: name }));
        }
        Ok(code)
    }

    pub fn into_work(self, code: Code, bindings: &[Option<BoundArgument>]) -> Result<Box<dyn Work>> {
        if !self.executable.pace_model(self.kernel).makes_requests() {
            return self.into_run(code, bindings);
        }
        let estate = Estate {
            executable: self.executable.clone(),
            held: self.held.iter().chain(&self.declared.held).cloned().collect(),
            kinds: self.declared.kinds.to_vec(),
            default_queue: self.default_queue.clone(),
            has_rivals: self.has_rivals,
        };
        let kernel = self.kernel;
        Ok(Box::new(Family::new(self.into_run(code, bindings)?, kernel, estate)))
    }

    /// The launch alone, whose requests nothing answers.
    pub fn into_run(self, (launch, monitor): Code, bindings: &[Option<BoundArgument>]) -> Result<Box<dyn Work>> {
        let workspace_bytes = launch.scratch_bytes.saturating_add(launch.stack_bytes);
        ensure!(
            workspace_bytes <= limits::WORKSPACE_BYTES,
            CL_OUT_OF_RESOURCES,
            "a group of the kernel '{}' needs {workspace_bytes} bytes of private memory, but may have {}",
            self.name(),
            limits::WORKSPACE_BYTES
        );
        let Unbuilt { executable, kernel, range, mut held, declared, .. } = self;
        declared.held.into_iter().for_each(|declared| held.push(declared));
        let model = executable.pace_model(kernel);
        let fingerprint = fingerprint(&range, if model.depends_on_arguments() { bindings } else { &[] });
        let pace = model.pace(launch.instructions(), fingerprint);
        let checked_files = monitor.as_deref().map(Monitor::files);
        let is_watched = Testing::get().watches_launches() || executable.debuggee.is_some();
        let (crash, caller) = Default::default();
        let run = KernelRun {
            launch,
            range,
            executable,
            kernel,
            pace,
            fingerprint,
            crash,
            caller,
            checked_files,
            _held: held,
        };
        Ok(if is_watched { Box::new(TestRun::new(run, monitor)) } else { Box::new(run) })
    }

    fn prepare(&self, arguments: &[ir::Argument], may_defer: bool) -> std::result::Result<Option<Code>, ir::Error> {
        let Executable { code, checker, .. } = &*self.executable;
        if let Some(checker) = checker {
            match checker.prepare(code, self.kernel, &self.range, arguments, self.targets()) {
                Ok((launch, monitor)) => return Ok(Some((launch, Some(monitor)))),
                Err(reason) => {
                    observe::notify(|observer| observer.kernel_uncounted(&Uncounted::because(self.name(), &reason)));
                    checker
                        .unchecked_launch(code, self.kernel, &reason)
                        .iter()
                        .for_each(|finding| observe::notify(|observer| observer.finding_made(finding)));
                    for target in self.held.iter().chain(&self.declared.held).filter_map(Retained::target) {
                        target.shadow.set(target.addresses);
                        target.shadow.expose();
                    }
                }
            }
        }
        let launch = match may_defer {
            true => code.prepare_promptly(self.kernel, &self.range, arguments)?,
            false => Some(code.prepare(self.kernel, &self.range, arguments)?),
        };
        Ok(launch.map(|launch| (launch, None)))
    }
}

fn argument<'a>((binding, held): (&'a BoundArgument, &'a Retained)) -> ir::Argument<'a> {
    let memory =
        |address, extent: Range<usize>| ir::Argument::Memory { address, extent: Some((extent.start, extent.end)) };
    match (binding, held, held.extent()) {
        (BoundArgument::Bytes(bytes), ..) => ir::Argument::Bytes(bytes),
        (BoundArgument::Pipe(_, handle) | BoundArgument::Queue(_, handle), ..) => ir::Argument::Bytes(handle),
        (BoundArgument::Local(bytes), ..) => ir::Argument::Local(*bytes),
        (_, Retained::Image { descriptor, .. }, _) => ir::Argument::Image(descriptor.as_bytes()),
        (&BoundArgument::Address { address, .. }, _, Some(extent)) => memory(address, extent),
        (_, _, Some(extent)) => memory(extent.start, extent),
        (BoundArgument::Address { address: 0, .. } | BoundArgument::Object(_), ..) => memory(0, 0..0),
        (&BoundArgument::Address { address, .. }, ..) => ir::Argument::Memory { address, extent: None },
    }
}

fn fingerprint(range: &ir::Range, bindings: &[Option<BoundArgument>]) -> u64 {
    let mut hasher = FxHasher::default();
    (range.global, range.local).hash(&mut hasher);
    for binding in bindings {
        if let Some(BoundArgument::Bytes(bytes)) = binding {
            hasher.write(bytes);
        }
    }
    hasher.finish()
}
