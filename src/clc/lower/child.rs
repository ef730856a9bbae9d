//! The kernels of blocks that are enqueued.

use super::Lowering;
use crate::builtins::services::{Service, add_child_kernel};
use crate::clc::token::Loc;
use crate::clc::tree::{FunctionId, Local, Node};
use crate::clc::types::{Type, in_memory};
use crate::ir::{self, ArgKind, KernelArg, Space, Values};

/// How a captured variable, or one of the block's `own` parameters, gets to the child.
fn argument(local: &Local, is_own: bool) -> KernelArg {
    let (ty, (lane, count)) = (local.ty.ty, local.ty.ty.components());
    let kind = match ty {
        Type::Pointer(_) if is_own => ArgKind::Pointer(Space::Local),
        Type::Pointer(to) => match to.space() {
            Space::Private | Space::Local => ArgKind::Numbers { ty: ir::Type::I64, count: 1 },
            Space::Global | Space::Generic => ArgKind::Pointer(Space::Global),
            Space::Constant => ArgKind::Pointer(Space::Constant),
        },
        Type::Image(shape, access) => ArgKind::Image { shape, access },
        Type::Sampler => ArgKind::Sampler,
        _ if ty.is_aggregate() => ArgKind::Aggregate { size: ty.stride(), align: ty.align() },
        _ => ArgKind::Numbers { ty: in_memory(lane), count: count as u8 },
    };
    KernelArg { type_name: ty.to_string(), ..KernelArg::new(local.name, kind) }
}

impl<'a> Lowering<'a, '_> {
    /// The index of a block's kernel.
    fn child(&mut self, id: FunctionId) -> usize {
        if let Some(&known) = self.children.get(&id) {
            return known;
        }
        let function = &self.program.functions[id];
        let parameters = function.body.iter().flat_map(|body| &body.parameters).enumerate();
        let args = parameters.map(|(index, &local)| argument(&self.program.locals[local], index >= function.captures));
        let (args, body) = (args.collect(), self.function(id));
        let index = add_child_kernel(&mut self.module, body, args, self.input.options.uniform_groups);
        self.children.insert(id, index);
        index
    }

    pub(super) fn service(
        &mut self,
        mut service: Service,
        block: Option<FunctionId>,
        args: &[Node<'a>],
        at: Loc,
    ) -> Values {
        if let (Service::EnqueueKernel { child, .. } | Service::Ask { child, .. }, Some(block)) = (&mut service, block)
        {
            *child = self.child(block);
        }
        let mut operands = Vec::new();
        for &argument in args {
            if argument.ty.is_aggregate() {
                let memory = self.aggregate(argument);
                operands.push(self.address(memory));
            } else {
                operands.extend(self.values(argument));
            }
        }
        self.at(at);
        service.emit(&mut self.module, &mut self.b, &operands)
    }
}
