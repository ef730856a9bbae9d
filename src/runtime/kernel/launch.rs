//! Turns a kernel, its arguments and a range of work-items into work for a queue.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHasher;
use smallvec::SmallVec;

use super::object::BoundArgument;
use super::run::{KernelRun, Retained};
use super::test_run::TestRun;
use crate::check::Monitor;
use crate::ir::{self, ArgKind, Space};
use crate::jit;
use crate::runtime::observe::{self, Compilation};
use crate::runtime::{
    DeviceKernel, Error, Executable, Request, Result, Testing, Work, ensure, error, limits, on_large_stack,
};

/// The work-items that the host asks for. Unused dimensions have size 1 and offset 0.
#[derive(Clone, Copy, Debug)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: Option<[u64; 3]>,
}

impl DeviceKernel<'_> {
    /// Checks a launch's geometry, and chooses a local size if it has none.
    pub fn range(&self, geometry: &NdRange) -> Result<ir::Range> {
        let &NdRange { dimensions, offset, global, local } = geometry;
        let (kernel, used) = (self.declaration(), ..dimensions as usize);
        let name = &kernel.name;
        ensure!(
            (0..3).all(|axis| offset[axis].checked_add(global[axis]).is_some()),
            CL_INVALID_GLOBAL_OFFSET,
            "global_work_offset plus global_work_size does not fit in a size_t"
        );
        ensure!(
            global.into_iter().try_fold(1, u64::checked_mul).is_some(),
            CL_INVALID_GLOBAL_WORK_SIZE,
            "the number of work-items in {:?} does not fit in a size_t",
            &global[used]
        );
        let (limit, limits) = (limits::group_size(), limits::group_sizes());
        let suggest =
            || self.executable.code.suggest_local_size(self.index, global.map(|size| size.max(1)), limit, limits);
        let sub_group = self.sub_group_size() as u64;
        let by_count = || kernel.required_sub_group_count.map(|count| group_of(count, sub_group, global, limits));
        let local = local.or(kernel.required_group_size).or_else(by_count).unwrap_or_else(suggest);
        if let Some(required) = kernel.required_group_size {
            ensure!(
                local == required,
                CL_INVALID_WORK_GROUP_SIZE,
                "the kernel '{name}' requires groups of {required:?}"
            );
        }
        ensure!(
            (0..3).all(|axis| local[axis] <= limits[axis]),
            CL_INVALID_WORK_ITEM_SIZE,
            "local_work_size is {:?}, but may be at most {:?}",
            &local[used],
            &limits[used]
        );
        ensure!(
            (1..=limit).contains(&local.iter().product()),
            CL_INVALID_WORK_GROUP_SIZE,
            "local_work_size is {:?}, but a group must have from 1 to {limit} work-items",
            &local[used]
        );
        if let Some(count) = kernel.required_sub_group_count {
            ensure!(
                local.iter().product::<u64>().div_ceil(sub_group) == count,
                CL_INVALID_WORK_GROUP_SIZE,
                "local_work_size is {:?}, but the kernel '{name}' requires {count} sub-groups of {sub_group}",
                &local[used]
            );
        }
        ensure!(
            !kernel.uniform_groups || (0..3).all(|axis| global[axis].is_multiple_of(local[axis])),
            CL_INVALID_WORK_GROUP_SIZE,
            "the local size {:?} does not divide global_work_size {:?}, and the kernel '{name}' needs uniform groups",
            &local[used],
            &global[used]
        );
        Ok(ir::Range { dimensions, offset, global, local })
    }

    /// Checks that a launch could use the arguments.
    pub fn check_arguments(&self) -> Result {
        self.hold(&self.kernel.bindings()).map(drop)
    }

    /// The work of a launch, with the arguments as they are now. It is `None` if there are no work-items.
    pub fn launch(self, geometry: &NdRange) -> Result<Option<Box<dyn Work>>> {
        let bindings = self.kernel.bindings();
        let held = self.hold(&bindings)?;
        if geometry.global.contains(&0) {
            return Ok(None);
        }
        let range = self.range(geometry)?;
        let name = &self.declaration().name;
        let local_bytes = self.local_bytes_with(&bindings);
        ensure!(
            local_bytes <= limits::local_bytes(),
            CL_OUT_OF_RESOURCES,
            "the kernel '{name}' needs {local_bytes} bytes of local memory, but the device has {}",
            limits::local_bytes()
        );

        let arguments: SmallVec<[_; 8]> = bindings.iter().flatten().zip(&held).map(argument).collect();
        observe::consult(|observer| observer.requested(Request::Launch))
            .map_err(|reason| error!(CL_OUT_OF_RESOURCES, "{reason}"))?;
        if let Some(profile) = limits::profile() {
            self.check_constants(&held, profile.constant_memory)?;
        }
        observe::notify(|observer| observer.compilation_started());
        let (launch, monitor) = Error::catch(|| on_large_stack(|| self.prepare(&range, &arguments, &held)))
            .and_then(|prepared| prepared.map_err(|reason| error!(CL_OUT_OF_RESOURCES, "{reason}")))
            .map_err(|error| Error { reason: format!("the kernel '{name}' cannot be launched: {error}"), ..error })
            // Another driver would have failed the build, which is where a host looks.
            .inspect_err(|error| observe::notify(|observer| observer.command_failed(Some(name), error, None)))?;
        observe::notify(|observer| observer.compilation_ended(Compilation::Launch { kernel: name }));
        drop(arguments);
        let workspace_bytes = launch.scratch_bytes.saturating_add(launch.stack_bytes);
        ensure!(
            workspace_bytes <= limits::WORKSPACE_BYTES,
            CL_OUT_OF_RESOURCES,
            "a group of the kernel '{name}' needs {workspace_bytes} bytes of private memory, but may have {}",
            limits::WORKSPACE_BYTES
        );

        let model = self.executable.pace_model(self.index);
        let fingerprint = fingerprint(&range, if model.depends_on_arguments() { &bindings } else { &[] });
        let pace = model.pace(launch.instructions(), fingerprint);
        let DeviceKernel { executable, index: kernel, .. } = self;
        let run =
            KernelRun { launch, range, executable, kernel, pace, fingerprint, crash: OnceLock::new(), _held: held };
        Ok(Some(if Testing::get().watches_launches() { Box::new(TestRun::new(run, monitor)) } else { Box::new(run) }))
    }

    fn prepare(
        &self,
        range: &ir::Range,
        arguments: &[ir::Argument],
        held: &[Retained],
    ) -> std::result::Result<(jit::Launch, Option<Box<Monitor>>), ir::Error> {
        let Executable { code, checker, .. } = &*self.executable;
        if let Some(checker) = checker {
            match checker.prepare(code, self.index, range, arguments, held.iter().map(Retained::target).collect()) {
                Ok((launch, monitor)) => return Ok((launch, Some(monitor))),
                Err(reason) => {
                    checker
                        .unchecked_launch(code, self.index, &reason)
                        .iter()
                        .for_each(|finding| observe::notify(|observer| observer.finding_made(finding)));
                    for target in held.iter().filter_map(Retained::target) {
                        target.shadow.set(target.addresses);
                        target.shadow.expose();
                    }
                }
            }
        }
        Ok((code.prepare(self.index, range, arguments)?, None))
    }

    fn check_constants(&self, held: &[Retained], limit: u64) -> Result {
        for (index, (arg, held)) in self.declaration().args.iter().zip(held).enumerate() {
            if let (ArgKind::Pointer(Space::Constant), Retained::Buffer(buffer)) = (arg.kind, held) {
                let (argument, size) = (|| self.kernel.describe(index), buffer.size() as u64);
                ensure!(
                    size <= limit,
                    CL_OUT_OF_RESOURCES,
                    "{} has {size} bytes, but constant memory {limit}",
                    argument()
                );
            }
        }
        Ok(())
    }

    fn hold(&self, bindings: &[Option<BoundArgument>]) -> Result<SmallVec<[Retained; 8]>> {
        let mut held = SmallVec::new();
        for (index, binding) in bindings.iter().enumerate() {
            let unusable = |why| error!(CL_INVALID_KERNEL_ARGS, "{} {why}", self.kernel.describe(index));
            held.push(match binding.as_ref().ok_or_else(|| unusable("has not been set"))? {
                BoundArgument::Object(object) => {
                    let object = object.upgrade().ok_or_else(|| unusable("has been released since it was set"))?;
                    match object.image.map(|image| image.descriptor(object.address())) {
                        Some(descriptor) => Retained::Image { object, descriptor: Box::new(descriptor) },
                        None => Retained::Buffer(object),
                    }
                }
                BoundArgument::Address(address) => {
                    let svm = &self.kernel.program.context.svm;
                    svm.find(*address).or_else(|| svm.find_freed(*address)).map_or(Retained::Nothing, Retained::Svm)
                }
                BoundArgument::Bytes(_) | BoundArgument::Local(_) => Retained::Nothing,
            });
        }
        Ok(held)
    }
}

/// A local size that makes `count` sub-groups, and that divides `global` if any does.
fn group_of(count: u64, sub_group: u64, global: [u64; 3], limits: [u64; 3]) -> [u64; 3] {
    let most = count * sub_group;
    let divisors = |axis: usize, room: u64| {
        (1..=room.min(limits[axis])).rev().filter(move |&size| global[axis].is_multiple_of(size))
    };
    let planes = divisors(0, most).flat_map(|x| divisors(1, most / x).map(move |y| (x, y)));
    let mut groups = planes.flat_map(|(x, y)| divisors(2, most / (x * y)).map(move |z| [x, y, z]));
    groups.find(|group| group.iter().product::<u64>() > most - sub_group).unwrap_or([most, 1, 1])
}

fn argument<'a>((binding, held): (&'a BoundArgument, &'a Retained)) -> ir::Argument<'a> {
    let memory =
        |address, extent: Range<usize>| ir::Argument::Memory { address, extent: Some((extent.start, extent.end)) };
    match (binding, held) {
        (BoundArgument::Bytes(bytes), _) => ir::Argument::Bytes(bytes),
        (BoundArgument::Local(bytes), _) => ir::Argument::Local(*bytes),
        (_, Retained::Buffer(buffer)) => memory(buffer.address(), buffer.address()..buffer.address() + buffer.size()),
        (_, Retained::Image { descriptor, .. }) => ir::Argument::Image(descriptor.as_bytes()),
        (BoundArgument::Address(address), Retained::Svm(allocation)) => memory(*address, allocation.addresses()),
        (BoundArgument::Address(0) | BoundArgument::Object(_), _) => memory(0, 0..0),
        (BoundArgument::Address(address), _) => ir::Argument::Memory { address: *address, extent: None },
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
