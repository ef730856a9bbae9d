//! What is known of a launch when it is enqueued.

use std::sync::Arc;

use crate::ir::{self, ArgKind};
use crate::runtime::capture::{Sizes, Value};
use crate::runtime::kernel::build::Unbuilt;
use crate::runtime::kernel::object::{BoundArgument, Kernel};
use crate::runtime::kernel::run::Retained;
use crate::runtime::program::Origin;
use crate::runtime::{Context, Device, Executable, Memory, Sampler, UsmKind};

pub struct Subject {
    pub(super) context: Arc<Context>,
    pub(super) origin: Origin,
    pub(super) executable: Arc<Executable>,
    pub(super) kernel: usize,
    range: ir::Range,
    is_local_chosen: bool,
    bindings: Vec<BoundArgument>,
    /// For each argument.
    pub(super) held: Vec<Retained>,
    pub(super) declared: Vec<Retained>,
    pub(super) indirect: Vec<UsmKind>,
    /// Its handle and its size.
    pub(super) default_queue: Option<(u64, u32)>,
}

/// An argument, before it is known where in the capture its memory lies.
pub(super) enum Operand<'a> {
    Plain(Value),
    Object(&'a Arc<Memory>),
    Address(usize),
}

impl Subject {
    /// The error says why the launch cannot be captured.
    pub(in crate::runtime::kernel) fn new(
        kernel: &Kernel,
        device: &Device,
        launch: &Unbuilt,
        bindings: &[Option<BoundArgument>],
        is_local_chosen: bool,
    ) -> Result<Subject, String> {
        let context = kernel.program.context.clone();
        for (index, held) in launch.held.iter().enumerate() {
            let fault = match held {
                Retained::Pipe(_) => "is a pipe, whose packets no host can put back",
                Retained::Svm(allocation) if context.svm.find(allocation.addresses().start).is_none() => {
                    "points to memory that has been freed"
                }
                _ => continue,
            };
            return Err(format!("{} {fault}", describe(kernel.declaration(), index)));
        }
        Ok(Subject {
            context,
            origin: kernel.program.origin(device).ok_or("its program is no longer built")?,
            executable: launch.executable.clone(),
            kernel: launch.kernel,
            range: launch.range,
            is_local_chosen,
            bindings: bindings.iter().flatten().cloned().collect(),
            held: launch.held.to_vec(),
            declared: launch.declared.held.clone(),
            indirect: launch.declared.kinds.to_vec(),
            default_queue: launch.default_queue.as_ref().map(|queue| (queue.handle, queue.bytes)),
        })
    }

    pub(super) fn declaration(&self) -> &ir::Kernel {
        &self.executable.kernels()[self.kernel]
    }

    pub(super) fn sizes(&self) -> Sizes {
        let ir::Range { dimensions, offset, global, local } = self.range;
        let [offset, global, local] = [offset, global, local].map(|sizes| sizes[..dimensions as usize].to_vec());
        Sizes { offset, global, local, is_local_chosen: self.is_local_chosen }
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = Operand<'_>> {
        let all = self.bindings.iter().zip(&self.held).zip(&self.declaration().args);
        all.map(|((binding, held), parameter)| {
            Operand::Plain(match (binding, held) {
                (BoundArgument::Bytes(bits), _) if parameter.kind == ArgKind::Sampler => {
                    let (is_normalized, addressing, filter) = Sampler::modes(u32::from_ne_bytes(bits.as_chunks().0[0]));
                    Value::Sampler { is_normalized, addressing, filter }
                }
                (BoundArgument::Bytes(bytes), _) => Value::Bytes(bytes.to_vec().into()),
                (&BoundArgument::Local(bytes), _) => Value::Local(bytes),
                (&BoundArgument::Address { address: address @ 1.., .. }, _) => return Operand::Address(address),
                (_, Retained::Buffer(object) | Retained::Image { object, .. }) => return Operand::Object(object),
                (_, Retained::Queue(queue)) => {
                    let is_default = self.default_queue.is_some_and(|(handle, _)| handle == queue.handle);
                    Value::Queue { bytes: queue.bytes, is_default }
                }
                _ => Value::Null,
            })
        })
    }
}

pub(super) fn describe(kernel: &ir::Kernel, index: usize) -> String {
    format!("argument {index} ('{}')", kernel.args[index].name)
}
