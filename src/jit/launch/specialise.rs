//! Puts the facts of a launch into a kernel, and finishes the optimisation of its work-item's code.

use std::mem::offset_of;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::facts::Facts;
use crate::builtins::image::Descriptor;
use crate::check::{Guarder, Guards, LocalExtent};
use crate::ir::{ArgKind, Emit, FuncId, Function, Input, Kernel, Op, Space, Type, Value};
use crate::jit::abi::geometry::Geometry;
use crate::jit::abi::parameters::{Field, Layout};
use crate::jit::spmd::Sharing;
use crate::jit::spmd::passes::normalise::normalise;
use crate::jit::spmd::passes::pin::pin_shared_accesses;
use crate::opt;
use crate::opt::analysis::calls::{callees, count_sites};
use crate::opt::call_graph::{CallGraph, is_worth_inlining};
use crate::opt::context::Context;
use crate::opt::passes::hoist;
use crate::opt::passes::inline::inline;
use crate::opt::rules::{Simplifier, simplify_with};

pub struct Specialiser<'a> {
    pub kernel: &'a Kernel,
    pub call_graph: &'a CallGraph,
    pub facts: &'a Facts,
    pub geometry: &'a Geometry,
    pub layout: &'a Layout,
    pub context: &'a Context<'a>,
    /// Where the kernel's own local objects end in scratch memory.
    pub local_end: u64,
    /// It is there if the work-items may rely on executing in step.
    pub in_step: Option<&'a Sharing>,
    pub guards: Guards,
}

/// A callee with those of its arguments that are the same in every launch of the variant.
type Instance = (FuncId, Vec<Option<Op>>);

impl Specialiser<'_> {
    /// The kernel with the facts in it, before any of its accesses has moved.
    pub fn bound(&self) -> Function {
        let mut kernel = self.call_graph.kernel.clone();
        let inputs = self.inputs();
        bind(&mut kernel, &inputs);
        kernel.blocks[Function::ENTRY].params.clear();
        self.lower(&mut kernel);
        kernel
    }

    /// The kernel, which has no parameters left, and the functions that it still calls.
    pub fn run(&self) -> (Function, FxHashMap<FuncId, Function>) {
        let mut kernel = self.bound();
        if self.guards.is_empty() {
            return self.finish_all(kernel);
        }
        let callees = self.guarder().run(&mut kernel, self.call_graph);
        let (library, without_code) = (self.call_graph.library.clone(), Function::placeholder());
        let call_graph = &CallGraph { kernel: without_code, callees, library, ..*self.call_graph };
        Specialiser { call_graph, ..*self }.finish_all(kernel)
    }

    fn guarder(&self) -> Guarder<'_> {
        let &Specialiser { kernel, guards, context, facts, layout, .. } = self;
        let mut sizes = kernel.args.iter().zip(&facts.values);
        let is_known = sizes.all(|(arg, size)| arg.kind != ArgKind::Pointer(Space::Local) || size.is_some());
        let least = guards.local_layout(kernel, |index| facts.values[index].unwrap_or(0)).reach();
        let extent = LocalExtent { least, actual: (!is_known).then_some(Input::Parameter(layout.local_reach)) };
        Guarder { guards, kernel, context, extent }
    }

    fn finish_all(&self, mut kernel: Function) -> (Function, FxHashMap<FuncId, Function>) {
        let mut instances = FxHashMap::default();
        self.finish(&mut kernel, &mut instances);
        let (mut called, mut work) = (FxHashMap::default(), callees(&kernel).collect::<Vec<_>>());
        while let Some(id) = work.pop() {
            called.entry(id).or_insert_with(|| {
                let mut function = self.call_graph.callees[&id].clone();
                self.finish(&mut function, &mut instances);
                normalise(&mut function);
                work.extend(callees(&function));
                function
            });
        }
        (kernel, called)
    }

    /// What stands for each of the kernel's parameters.
    fn inputs(&self) -> Vec<Option<Op>> {
        let mut inputs = Vec::new();
        for (index, arg) in self.kernel.args.iter().enumerate() {
            let offset = self.layout.arguments[index].0;
            match (arg.kind, self.facts.values[index]) {
                (ArgKind::Numbers { .. } | ArgKind::Sampler, Some(bits)) => inputs.push(Op::Const(bits)),
                (ArgKind::Numbers { ty, count }, None) => {
                    inputs.extend((0..u32::from(count)).map(|at| Op::Input(Input::Parameter(offset + at * ty.bytes()))))
                }
                _ => inputs.push(Op::Input(Input::Argument(index as u16))),
            }
        }
        inputs.into_iter().map(Some).collect()
    }

    /// Answers what the code asks about its launch.
    fn lower(&self, function: &mut Function) {
        simplify_with(function, self.context, |s, value| match s.op(value) {
            Op::Query(query) => Some(self.geometry.answer(s, query)),
            Op::InSpace(space) => Some(self.in_space(s, s.arg(value, 0), space)),
            Op::Load(access) => {
                self.descriptor_field(s, s.arg(value, 0), usize::try_from(access.offset).ok()?, s.ty(value))
            }
            _ => None,
        });
        opt::checked(function, "specialisation");
        opt::canonicalise(function, self.context);
    }

    fn image_index(&self, op: Op) -> Option<usize> {
        let Op::Input(Input::Argument(index)) = op else { return None };
        matches!(self.kernel.args.get(usize::from(index))?.kind, ArgKind::Image { .. }).then_some(index.into())
    }

    fn descriptor_field(&self, s: &mut Simplifier, image: Value, offset: usize, ty: Type) -> Option<Value> {
        let index = self.image_index(s.op(image))?;
        if offset + ty.bytes() as usize <= Descriptor::FORMAT_BYTES {
            return Some(s.constant(ty, self.facts.values[index]? >> (8 * offset)));
        }
        if offset != offset_of!(Descriptor, data) {
            return Some(s.input(Input::Parameter(self.layout.arguments[index].0 + offset as u32), ty));
        }
        let texels = s.input(Input::Argument((self.kernel.args.len() + index) as u16), Type::PTR);
        Some(s.bitcast(texels, ty))
    }

    /// Scratch memory holds the kernel's local objects, then all that is private, then the local arguments.
    fn in_space(&self, s: &mut Simplifier, pointer: Value, space: Space) -> Value {
        let scratch = s.input(Input::Scratch, Type::PTR);
        let [address, scratch] = [pointer, scratch].map(|pointer| s.bitcast(pointer, Type::I64));
        let (distance, private_end, end) =
            (s.sub(address, scratch), Field::LocalStart.read(s), Field::LocalEnd.read(s));
        let (is_early, is_before_arguments, is_inside) =
            (s.ult(distance, self.local_end), s.ult(distance, private_end), s.ult(distance, end));
        let is_private = s.xor(is_early, is_before_arguments);
        match space {
            Space::Private => is_private,
            Space::Local => s.xor(is_inside, is_private),
            _ => s.not(is_inside),
        }
    }

    /// Inlines the calls that were kept until now, so that they could be merged and hoisted first.
    fn finish(&self, function: &mut Function, instances: &mut FxHashMap<Instance, Rc<Function>>) {
        self.pin(function);
        if callees(function).any(|callee| self.context.is_pure(callee)) {
            hoist::hoist(function, self.context);
        }
        if self.inline_late(function, instances) {
            self.lower(function);
            self.pin(function);
        }
        opt::optimise(function, self.context);
    }

    fn pin(&self, function: &mut Function) {
        if let Some(sharing) = self.in_step {
            pin_shared_accesses(function, sharing, self.context);
        }
    }

    fn inline_late(&self, function: &mut Function, instances: &mut FxHashMap<Instance, Rc<Function>>) -> bool {
        let sites = count_sites([&*function]);
        inline(function, |caller, callee, args| {
            let body = &self.call_graph.callees[&callee];
            let fixed = |&arg: &Value| {
                Some(caller.op(arg)).filter(|&op| matches!(op, Op::Const(_)) || self.image_index(op).is_some())
            };
            let takes_image = args.iter().any(|&arg| self.image_index(caller.op(arg)).is_some());
            let is_small_builtin = self.call_graph.library.contains(&callee) && is_worth_inlining(body, sites[callee]);
            if !takes_image && !is_small_builtin {
                return None;
            }
            let instance = (callee, args.iter().map(|arg| fixed(arg).filter(|_| takes_image)).collect::<Vec<_>>());
            if !instances.contains_key(&instance) {
                let mut body = body.clone();
                if takes_image {
                    bind(&mut body, &instance.1);
                    self.lower(&mut body);
                }
                if self.inline_late(&mut body, instances) {
                    self.lower(&mut body);
                }
                instances.insert(instance.clone(), Rc::new(body));
            }
            Some(instances[&instance].clone())
        })
    }
}

/// Replaces the uses of those parameters for which there is an operation.
fn bind(function: &mut Function, inputs: &[Option<Op>]) {
    let params = function.params().to_vec().into_iter().zip(inputs);
    let bound: FxHashMap<_, _> =
        params.filter_map(|(param, &op)| Some((param, function.floating(op?, function.ty(param))))).collect();
    function.map_uses(|value| bound.get(&value).copied().unwrap_or(value));
}
