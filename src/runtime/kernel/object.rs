//! Kernel objects and their arguments.

use std::sync::{Arc, Mutex, MutexGuard, Weak};

use opencl_sys as cl;
use smallvec::SmallVec;

use super::declared::Declarations;
use crate::check::LocalLayout;
use crate::ir::{self, ArgKind, ImageAccess, Space};
use crate::runtime::program::KernelDefinition;
use crate::runtime::schedule::Strand;
use crate::runtime::{
    Device, DeviceQueue, Executable, Identity, Memory, Program, Result, Sampler, ensure, error, limits, lock,
};

pub struct Kernel {
    pub identity: Identity,
    pub program: Arc<Program>,
    definition: KernelDefinition,
    arguments: Mutex<Vec<Option<BoundArgument>>>,
    declarations: Mutex<Declarations>,
    /// For the builds of its launches.
    pub(super) strand: Arc<Strand>,
}

/// A kernel object with the code that one device runs for it.
pub struct DeviceKernel<'a> {
    pub(super) kernel: &'a Kernel,
    pub(super) executable: Arc<Executable>,
    pub(super) index: usize,
}

/// What the host passes for an argument.
pub enum ArgumentValue<'a> {
    Bytes(&'a [u8]),
    Object(Arc<Memory>),
    /// Shared virtual memory of any kind, or null.
    Svm(usize),
    /// USM, a device address, or any other value that the kernel does not follow.
    Address(usize),
    Local(usize),
    Sampler(&'a Sampler),
    Queue(Arc<DeviceQueue>),
}

#[derive(Clone)]
pub(super) enum BoundArgument {
    Bytes(SmallVec<[u8; 16]>),
    /// A kernel object must not keep its arguments alive.
    Object(Weak<Memory>),
    Address {
        address: usize,
        must_be_svm: bool,
    },
    Local(u64),
    /// These two have the handle that the kernel gets.
    Pipe(Weak<Memory>, [u8; 8]),
    Queue(Weak<DeviceQueue>, [u8; 8]),
}

impl Kernel {
    fn new(program: &Arc<Program>, definition: KernelDefinition) -> Arc<Kernel> {
        program.count_kernels(1);
        let arguments = Mutex::new(vec![None; definition.declaration().args.len()]);
        Arc::new(Kernel {
            identity: Identity::default(),
            program: program.clone(),
            definition,
            arguments,
            declarations: Mutex::default(),
            strand: Arc::default(),
        })
    }

    pub fn named(program: &Arc<Program>, name: &str) -> Result<Arc<Kernel>> {
        Ok(Kernel::new(program, program.executables()?.kernel(name)?))
    }

    pub fn all(program: &Arc<Program>) -> Result<Vec<Arc<Kernel>>> {
        Ok(program.executables()?.kernels().map(|definition| Kernel::new(program, definition)).collect())
    }

    /// Another object for the same kernel, with the same arguments.
    pub fn duplicate(&self) -> Arc<Kernel> {
        let copy = Kernel::new(&self.program, self.definition.clone());
        copy.bindings().clone_from(&self.bindings());
        copy.declarations().clone_from(&self.declarations());
        copy
    }

    pub fn declarations(&self) -> MutexGuard<'_, Declarations> {
        lock(&self.declarations)
    }

    /// Its name and its arguments hold for all devices. The rest may differ.
    pub fn declaration(&self) -> &ir::Kernel {
        self.definition.declaration()
    }

    pub fn on(&self, device: &Arc<Device>) -> Result<DeviceKernel<'_>> {
        let located = self.definition.on(device).ok_or_else(|| {
            let name = &self.declaration().name;
            error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program of the kernel '{name}' is not built for this device")
        })?;
        Ok(DeviceKernel { kernel: self, executable: located.instances.on(device)?, index: located.index })
    }

    pub fn parameter(&self, index: usize) -> Result<&ir::KernelArg> {
        let ir::Kernel { name, args, .. } = self.declaration();
        let count = args.len();
        args.get(index).ok_or_else(|| error!(CL_INVALID_ARG_INDEX, "arg_index is {index}, but '{name}' takes {count}"))
    }

    /// How messages name an argument.
    pub fn describe(&self, index: usize) -> String {
        let kernel = self.declaration();
        format!("argument {index} ('{}') of the kernel '{}'", kernel.args[index].name, kernel.name)
    }

    pub fn set_argument(&self, index: usize, argument: ArgumentValue) -> Result {
        let binding = match (self.parameter(index)?.kind, argument) {
            (kind, ArgumentValue::Bytes(bytes)) if kind.value_size() == Some(bytes.len() as u64) => {
                BoundArgument::Bytes(bytes.into())
            }
            (ArgKind::Pointer(Space::Local), ArgumentValue::Local(bytes)) => BoundArgument::Local(bytes as u64),
            (ArgKind::Pointer(space), ArgumentValue::Address(address)) if space != Space::Local => {
                BoundArgument::Address { address, must_be_svm: false }
            }
            (ArgKind::Pointer(space), ArgumentValue::Svm(address)) if space != Space::Local => {
                BoundArgument::Address { address, must_be_svm: true }
            }
            (ArgKind::Sampler, ArgumentValue::Sampler(sampler)) => {
                BoundArgument::Bytes(sampler.bits.to_ne_bytes()[..].into())
            }
            (_, ArgumentValue::Queue(queue)) => {
                ensure!(
                    Arc::ptr_eq(&queue.context, &self.program.context),
                    CL_INVALID_DEVICE_QUEUE,
                    "the queue for {} belongs to another context",
                    self.describe(index)
                );
                BoundArgument::Queue(Arc::downgrade(&queue), queue.handle.to_ne_bytes())
            }
            (kind, ArgumentValue::Object(object)) => {
                self.check_object(index, kind, &object)?;
                match object.pipe {
                    Some(_) => BoundArgument::Pipe(Arc::downgrade(&object), (index as u64 + 1).to_ne_bytes()),
                    None => BoundArgument::Object(Arc::downgrade(&object)),
                }
            }
            _ => return Err(error!(CL_INVALID_ARG_VALUE, "{} cannot take this kind of value", self.describe(index))),
        };
        self.bindings()[index] = Some(binding);
        Ok(())
    }

    fn check_object(&self, index: usize, kind: ArgKind, object: &Memory) -> Result {
        let argument = || self.describe(index);
        let (shape, denied) = match kind {
            ArgKind::Image { shape, access: ImageAccess::ReadOnly } => (Some(shape), cl::CL_MEM_WRITE_ONLY),
            ArgKind::Image { shape, access: ImageAccess::WriteOnly } => (Some(shape), cl::CL_MEM_READ_ONLY),
            ArgKind::Image { shape, access: ImageAccess::ReadWrite } => (Some(shape), 0),
            _ => (None, 0),
        };
        ensure!(
            Arc::ptr_eq(&object.context, &self.program.context),
            CL_INVALID_MEM_OBJECT,
            "the object for {} belongs to another context",
            argument()
        );
        let is_pipe = self.declaration().args[index].is_pipe();
        ensure!(
            object.pipe.is_some() == is_pipe,
            CL_INVALID_MEM_OBJECT,
            "{} is {} pipe, unlike this memory object",
            argument(),
            if is_pipe { "a" } else { "no" }
        );
        ensure!(
            object.image.map(|image| image.shape) == shape,
            CL_INVALID_MEM_OBJECT,
            "{} is a {}, which this memory object is not",
            argument(),
            self.declaration().args[index].type_name
        );
        let only_reads = match kind {
            ArgKind::Image { access, .. } => access == ImageAccess::ReadOnly,
            _ => kind == ArgKind::Pointer(Space::Constant) || self.declaration().args[index].is_const,
        };
        ensure!(
            only_reads || !object.flags.is_immutable(),
            CL_INVALID_ARG_VALUE,
            "the object is immutable, but {} may be written",
            argument()
        );
        ensure!(!object.flags.has(denied), CL_INVALID_ARG_VALUE, "the image's flags deny the access of {}", argument());
        Ok(())
    }

    pub(super) fn bindings(&self) -> MutexGuard<'_, Vec<Option<BoundArgument>>> {
        lock(&self.arguments)
    }
}

impl DeviceKernel<'_> {
    pub fn declaration(&self) -> &ir::Kernel {
        &self.executable.kernels()[self.index]
    }

    /// The local memory of the kernel's variables, of the arguments that are set, and of the largest group's
    /// collectives.
    pub fn local_bytes(&self) -> u64 {
        let required =
            self.declaration().required_group_size.map(|sizes| sizes.into_iter().fold(1, u64::saturating_mul));
        self.local_bytes_with(&self.kernel.bindings(), required.unwrap_or(u64::MAX).min(limits::group_size()))
    }

    /// For a group of so many `items`.
    pub(super) fn local_bytes_with(&self, bindings: &[Option<BoundArgument>], items: u64) -> u64 {
        local_bytes(&self.executable, self.index, bindings, items)
    }

    pub fn private_bytes(&self) -> u64 {
        self.executable.code.resources(self.index).private_bytes
    }

    pub fn sub_group_size(&self) -> usize {
        self.executable.code.sub_group_size(self.index) as usize
    }
}

pub(super) fn local_bytes(
    executable: &Executable,
    kernel: usize,
    bindings: &[Option<BoundArgument>],
    items: u64,
) -> u64 {
    let resources = executable.code.resources(kernel);
    let own = resources.local_bytes.saturating_add(resources.collective_bytes * (items + 1));
    let size_of = |index: usize| if let Some(BoundArgument::Local(bytes)) = bindings[index] { bytes } else { 0 };
    match limits::profile() {
        Some(profile) => LocalLayout::new(&executable.kernels()[kernel], own, profile.reserved_bytes, size_of).bytes,
        None => (0..bindings.len()).map(size_of).fold(own, u64::saturating_add),
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.count_kernels(-1);
    }
}
