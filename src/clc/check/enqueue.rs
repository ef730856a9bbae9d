//! The functions of device-side enqueue (OpenCL C 6.15.17).

use super::TypeChecker;
use crate::builtins::services::{BlockQuery, DEVICE_ENQUEUE, RANGE_WORDS, Service};
use crate::clc::token::Loc;
use crate::clc::tree::{FunctionId, Kind, Node};
use crate::clc::types::{Qualified, Qualifiers, Type};
use crate::ir::Space;

#[derive(Clone, Copy)]
pub enum EnqueueFunction {
    Plain(Service),
    Kernel,
    Marker,
    Ask(BlockQuery),
    Range(usize),
}

pub fn enqueue_function(name: &str) -> Option<EnqueueFunction> {
    use EnqueueFunction::*;
    Some(match name {
        "enqueue_kernel" => Kernel,
        "enqueue_marker" => Marker,
        "get_kernel_work_group_size" => Ask(BlockQuery::GroupSize),
        "get_kernel_preferred_work_group_size_multiple" => Ask(BlockQuery::PreferredMultiple),
        "get_kernel_sub_group_count_for_ndrange" => Ask(BlockQuery::SubGroupCount),
        "get_kernel_max_sub_group_size_for_ndrange" => Ask(BlockQuery::MaxSubGroupSize),
        "ndrange_1D" => Range(1),
        "ndrange_2D" => Range(2),
        "ndrange_3D" => Range(3),
        "get_default_queue" => Plain(Service::DefaultQueue),
        "create_user_event" => Plain(Service::CreateUserEvent),
        "is_valid_event" => Plain(Service::IsValidEvent),
        "retain_event" => Plain(Service::RetainEvent),
        "release_event" => Plain(Service::ReleaseEvent),
        "set_user_event_status" => Plain(Service::SetEventStatus),
        "capture_event_profiling_info" => Plain(Service::CaptureTimes),
        _ => return None,
    })
}

type Checked<'a> = Result<Node<'a>, Node<'a>>;

impl<'a> TypeChecker<'a, '_> {
    pub(super) fn call_enqueue_function(
        &mut self,
        name: &str,
        function: EnqueueFunction,
        given: &[Node<'a>],
        at: Loc,
    ) -> Node<'a> {
        if !self.require_feature(&format!("'{name}'"), DEVICE_ENQUEUE, at) {
            return self.poison(at);
        }
        let checked = match function {
            EnqueueFunction::Plain(Service::CaptureTimes) => self.capture_times(name, given, at),
            EnqueueFunction::Plain(service) => {
                let signature: (&[Type], _) = match service {
                    Service::DefaultQueue => (&[], Type::QUEUE),
                    Service::CreateUserEvent => (&[], Type::DEVICE_EVENT),
                    Service::IsValidEvent => (&[Type::DEVICE_EVENT], Type::BOOL),
                    Service::SetEventStatus => (&[Type::DEVICE_EVENT, Type::INT], Type::Void),
                    _ => (&[Type::DEVICE_EVENT], Type::Void),
                };
                Ok(self.call_service((name, service), signature, given, at))
            }
            EnqueueFunction::Marker => {
                let service = Service::EnqueueMarker { explains: self.options.debug_info };
                let parameters = [&[Type::QUEUE][..], &self.event_parameters()].concat();
                Ok(self.call_service((name, service), (&parameters, Type::INT), given, at))
            }
            EnqueueFunction::Kernel => self.enqueue_kernel(name, given, at),
            EnqueueFunction::Ask(query) => self.ask_about_block(name, query, given, at),
            EnqueueFunction::Range(dimensions) => self.nd_range(name, dimensions, given, at),
        };
        checked.unwrap_or_else(|error| error)
    }

    fn pointer_into(&self, space: Space, ty: Type<'a>, is_const: bool) -> Type<'a> {
        let qualifiers = Qualifiers { is_const, space: Some(space), ..Qualifiers::default() };
        self.pointer_to(Qualified { qualifiers, ..ty.into() })
    }

    /// The length of a wait list, the list, and where the new event goes.
    fn event_parameters(&self) -> [Type<'a>; 3] {
        [
            Type::UINT,
            self.pointer_into(Space::Generic, Type::DEVICE_EVENT, true),
            self.pointer_into(Space::Generic, Type::DEVICE_EVENT, false),
        ]
    }

    /// The result, after whatever effects an operand has that changes nothing here.
    fn after(&self, ignored: Node<'a>, result: Node<'a>) -> Node<'a> {
        self.node(Kind::Comma(ignored, result), result.ty, result.at)
    }

    fn capture_times(&mut self, name: &str, given: &[Node<'a>], at: Loc) -> Checked<'a> {
        let parameters = [Type::DEVICE_EVENT, Type::INT, self.pointer_into(Space::Global, Type::Void, false)];
        let arguments = self.service_arguments(name, &parameters, given, at)?;
        let operands = self.arena.alloc([arguments[0], arguments[2]]);
        Ok(self.after(arguments[1], self.node(Kind::Service(Service::CaptureTimes, operands), Type::Void, at)))
    }

    /// The function of a block that can be a kernel, what it has captured, and the number of its own parameters.
    fn child(&mut self, block: Node<'a>) -> Result<(FunctionId, &'a [Node<'a>], usize), Node<'a>> {
        let (Kind::Block(function, captures), Type::Block(signature)) = (block.kind, block.ty) else {
            return Err(self.unknown_block(block));
        };
        let is_local = |ty: &Type| matches!(ty, Type::Pointer(to) if to.space() == Space::Local) || ty.is_error();
        if signature.result != Type::Void || !signature.parameters.iter().all(is_local) {
            let message = "a block that is enqueued returns 'void', and takes only pointers to local memory";
            return Err(self.reject(block.at, &[signature.result], message.into()));
        }
        Ok((function, captures, signature.parameters.len()))
    }

    fn enqueue_kernel(&mut self, name: &str, given: &[Node<'a>], at: Loc) -> Checked<'a> {
        let has_events = given.len() > 4 && !matches!(given[3].ty, Type::Block(_));
        let mut parameters = vec![Type::QUEUE, Type::INT, Type::Range];
        parameters.extend(self.event_parameters().into_iter().filter(|_| has_events));
        let position = parameters.len();
        let Some(&block) = given.get(position) else {
            return Err(self.arity(name, position + 1, given, at).unwrap_or_else(|| self.poison(at)));
        };
        let (function, captures, local_count) = self.child(block)?;
        parameters.push(block.ty);
        parameters.extend(std::iter::repeat_n(Type::SIZE, local_count));
        let arguments = self.service_arguments(name, &parameters, given, at)?;

        let mut operands = vec![arguments[0], arguments[2]];
        match has_events {
            true => operands.extend(&arguments[3..position]),
            false => operands.extend(self.event_parameters().map(|ty| self.constant(ty, 0, at))),
        }
        for (index, &capture) in captures.iter().enumerate() {
            operands.push(self.passed_to_child(function, index, capture, block.at));
        }
        operands.extend(&arguments[position + 1..]);
        let service = Service::EnqueueKernel { child: 0, explains: self.options.debug_info };
        let call = Kind::ChildService(function, service, self.arena.alloc_slice_copy(&operands));
        // A child starts after its parent has ended, which each flag allows.
        Ok(self.after(arguments[1], self.node(call, Type::INT, at)))
    }

    /// A child has its own private and local memory, so a pointer to the parent's becomes null.
    fn passed_to_child(&mut self, function: FunctionId, index: usize, capture: Node<'a>, at: Loc) -> Node<'a> {
        if !matches!(capture.ty, Type::Pointer(to) if matches!(to.space(), Space::Private | Space::Local)) {
            return capture;
        }
        let parameter = self.program.functions[function].body.as_ref().map(|body| body.parameters[index]);
        let name = parameter.map_or("", |parameter| self.program.locals[parameter].name);
        self.log.warning(at, format!("this block captures '{name}', whose memory an enqueued kernel cannot reach"));
        self.constant(Type::SIZE, 0, at)
    }

    fn ask_about_block(&mut self, name: &str, query: BlockQuery, given: &[Node<'a>], at: Loc) -> Checked<'a> {
        let takes_range = matches!(query, BlockQuery::SubGroupCount | BlockQuery::MaxSubGroupSize);
        if takes_range && !self.require_feature(&format!("'{name}'"), "__opencl_c_subgroups", at) {
            return Err(self.poison(at));
        }
        let position = usize::from(takes_range);
        self.arity(name, position + 1, given, at).map_or(Ok(()), Err)?;
        let (function, ..) = self.child(given[position])?;
        let range = self.service_arguments(name, &[Type::Range][..position], &given[..position], at)?;
        let call = Kind::ChildService(function, Service::Ask { child: 0, query }, self.arena.alloc_slice_copy(&range));
        Ok(self.node(call, Type::UINT, at))
    }

    /// `(global)`, `(global, local)` or `(offset, global, local)`
    fn nd_range(&mut self, name: &str, dimensions: usize, given: &[Node<'a>], at: Loc) -> Checked<'a> {
        let parameter = |index: usize| match given.get(index).map(|argument| argument.ty) {
            _ if dimensions == 1 => Type::SIZE,
            Some(Type::Pointer(to)) => self.pointer_into(to.space(), Type::SIZE, true),
            _ => self.pointer_into(Space::Generic, Type::SIZE, true),
        };
        let parameters: Vec<_> = (0..given.len().clamp(1, 3)).map(parameter).collect();
        let arguments = self.service_arguments(name, &parameters, given, at)?;
        let zero = self.constant(Type::SIZE, 0, at);
        let mut lists = [zero; 3];
        lists[usize::from(arguments.len() < 3)..][..arguments.len()].copy_from_slice(&arguments);
        Ok(self.sharing(lists, |this, lists| {
            let mut words = [zero; RANGE_WORDS];
            words[0] = this.constant(Type::SIZE, dimensions as u64, at);
            for (list, axis) in (0..3).flat_map(|list| (0..dimensions).map(move |axis| (list, axis))) {
                let mut word = lists[list];
                if let Type::Pointer(_) = word.ty {
                    let element = this.index(word, this.constant(Type::LONG, axis as u64, at), at);
                    word = this.value(element);
                }
                words[1 + 3 * list + axis] = word;
            }
            this.node(Kind::Vector(this.arena.alloc(words)), Type::Range, at)
        }))
    }
}
