//! Turns a kernel, its arguments and a range of work-items into work for a queue.

use opencl_sys as cl;
use smallvec::SmallVec;

use super::build::Unbuilt;
use super::capturing::{Candidate, Subject};
use super::deferred::DeferredRun;
use super::object::BoundArgument;
use super::run::Retained;
use crate::ir;
use crate::runtime::observe;
use crate::runtime::os::review_host_signals;
use crate::runtime::schedule::Preparation;
use crate::runtime::{Command, DeviceKernel, NdRange, Queue, Request, Result, Rule, Testing, ensure, error, limits};

/// Inlining can make a kernel need many times the private memory that its functions declare.
const PRIVATE_MARGIN: u64 = 16;

impl DeviceKernel<'_> {
    pub fn range(&self, geometry: &NdRange) -> Result<ir::Range> {
        self.executable.range(self.index, geometry)
    }

    /// Checks that a launch could use the arguments.
    pub fn check_arguments(&self) -> Result {
        self.hold(&self.kernel.bindings()).map(drop)
    }

    /// A launch with the arguments as they are now.
    pub fn launch(self, kind: cl::cl_command_type, geometry: &NdRange, queue: &Queue) -> Result<Command> {
        let bindings = self.kernel.bindings();
        let held = self.hold(&bindings)?;
        match self.admitted_range(geometry, &bindings, &held)? {
            Some(range) => self.command(kind, (geometry, range), &bindings, held, queue, queue.has_rivals()),
            None => Ok(Command::empty(kind)),
        }
    }

    /// Checks that the device can take a launch. `None` if that has no work-items.
    #[inline(always)]
    pub(super) fn admitted_range(
        &self,
        geometry: &NdRange,
        bindings: &[Option<BoundArgument>],
        held: &[Retained],
    ) -> Result<Option<ir::Range>> {
        if geometry.global.contains(&0) {
            return Ok(None);
        }
        let name = &self.declaration().name;
        if let (None, Some(required)) = (geometry.local, self.declaration().required_group_size) {
            ensure!(
                !limits::keeps_old_rule(Rule::RequiredSize),
                CL_INVALID_WORK_GROUP_SIZE,
                "local_work_size is NULL, but must name the groups of {required:?} that the kernel '{name}' requires"
            );
        }
        let range = self.range(geometry)?;
        let local_bytes = self.local_bytes_with(bindings, range.local.iter().product());
        let limit = limits::local_bytes_for(self.executable.code.resources(self.index).local_bytes);
        ensure!(
            local_bytes <= limit,
            CL_OUT_OF_RESOURCES,
            "the kernel '{name}' needs {local_bytes} bytes of local memory, but the device has {limit}"
        );

        if let Some(profile) = limits::profile() {
            self.admit(profile, held)?;
        }
        Ok(Some(range))
    }

    /// A slow build is left to the pool, so that several go on at once.
    #[inline(always)]
    pub(super) fn command(
        self,
        kind: cl::cl_command_type,
        (geometry, range): (&NdRange, ir::Range),
        bindings: &[Option<BoundArgument>],
        held: SmallVec<[Retained; 8]>,
        queue: &Queue,
        has_rivals: bool,
    ) -> Result<Command> {
        observe::consult(|observer| observer.requested(Request::Launch))
            .map_err(|reason| error!(CL_OUT_OF_RESOURCES, "{reason}"))?;
        if !self.executable.has_launched(self.index) {
            review_host_signals();
        }
        let testing = Testing::get();
        let may_defer = !testing.watches_launches() && !testing.captures.are_made() && self.surely_fits(&range);
        let context = &self.kernel.program.context;
        let declared = self.kernel.declarations().resolve(context);
        let users = declared.users(context, &held);
        let makes_requests = self.executable.pace_model(self.index).makes_requests();
        let default_queue = makes_requests.then(|| context.default_queues.of(&queue.device)).flatten();
        let unbuilt = Unbuilt {
            executable: self.executable,
            kernel: self.index,
            range,
            held,
            declared,
            has_rivals,
            default_queue,
        };
        let code = unbuilt.code(bindings, may_defer).inspect_err(|error| {
            // Another driver would have failed the build, which is where a host looks.
            observe::notify(|observer| observer.command_failed(Some(unbuilt.name()), error, None));
        })?;
        let intent = unbuilt.intent(code.as_ref().and_then(|(_, monitor)| monitor.as_deref()));
        if let Some(code) = code {
            let work = match testing.captures.are_made().then(|| Candidate::count(unbuilt.name())).flatten() {
                Some(candidate) => {
                    let subject =
                        Subject::new(self.kernel, &queue.device, &unbuilt, bindings, geometry.local.is_none());
                    candidate.watch(subject, unbuilt.into_work(code, bindings)?)
                }
                None => unbuilt.into_work(code, bindings)?,
            };
            return Ok(Command { work: Some(work), intent, users, ..Command::empty(kind) });
        }
        let bindings = bindings.to_vec();
        let (run, build) = DeferredRun::new(unbuilt.name().to_owned(), move || {
            let code = unbuilt.code(&bindings, false)?.expect("it was not allowed to defer");
            unbuilt.into_work(code, &bindings)
        });
        let preparation = Preparation { work: Box::new(build), strand: self.kernel.strand.clone() };
        Ok(Command { preparation: Some(Box::new(preparation)), intent, users, ..Command::new(kind, run) })
    }

    /// A host may try a smaller group if the enqueue says that this one lacks memory, so that is not found out later.
    fn surely_fits(&self, range: &ir::Range) -> bool {
        let declared = self.executable.code.resources(self.index).private_bytes;
        declared.saturating_mul(PRIVATE_MARGIN * range.local.iter().product::<u64>().max(16))
            <= limits::WORKSPACE_BYTES as u64
    }

    pub(super) fn hold(&self, bindings: &[Option<BoundArgument>]) -> Result<SmallVec<[Retained; 8]>> {
        let mut held = SmallVec::new();
        for (index, binding) in bindings.iter().enumerate() {
            let unusable = |why| error!(CL_INVALID_KERNEL_ARGS, "{} {why}", self.kernel.describe(index));
            let released = || unusable("has been released since it was set");
            held.push(match binding.as_ref().ok_or_else(|| unusable("has not been set"))? {
                BoundArgument::Object(object) | BoundArgument::Pipe(object, _) => {
                    Retained::of(object.upgrade().ok_or_else(released)?)
                }
                BoundArgument::Queue(queue, _) => Retained::Queue(queue.upgrade().ok_or_else(released)?),
                BoundArgument::Address { address: 0, .. } => Retained::Nothing,
                &BoundArgument::Address { address, must_be_svm } => {
                    let context = &self.kernel.program.context;
                    match Retained::at(context, address).or_else(|| context.svm.find_freed(address).map(Retained::Svm))
                    {
                        Some(known) => known,
                        None if !must_be_svm || context.svm.is_shared(address) => Retained::Nothing,
                        None => return Err(unusable("is not from clSVMAlloc, and the device has no system SVM")),
                    }
                }
                BoundArgument::Bytes(_) | BoundArgument::Local(_) => Retained::Nothing,
            });
        }
        Ok(held)
    }
}
