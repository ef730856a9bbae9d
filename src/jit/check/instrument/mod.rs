//! Puts the checks into a flattened kernel.
//!
//! Each pointer gets companions that say where it stands in its object (`pointers`), and each value that may be
//! unset gets some that say so (`taint`). They are plain values, so the optimiser removes all that it can decide.

mod access;
mod groups;
mod images;
mod pointers;
mod races;
mod taint;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use self::groups::Clocks;
use self::pointers::Bounds;
use self::taint::{Suspicion, Taint};
use super::marks::Mark;
use super::plan::{Deed, Hidden, Origin, Plan, Purpose, Site};
use super::runs::{self, Run};
use super::survey::Survey;
use super::{Given, Kinds};
use crate::ir::{
    ArgKind, Atomic, AtomicOp, Block, Builder, Cfg, Emit, Exit, FuncId, Function, Global, HostFn, Kernel, KernelArg,
    Linkage, Module, Op, Order, Query, Role, Scope, Space, Span, SubGroupOp, Type, Value, Values,
};
use crate::jit::closure::reachable;
use crate::jit::opt::{dead, inline::callees};

struct Instrumenter<'a> {
    b: Builder,
    source: &'a Module,
    survey: &'a Survey,
    given: &'a [Given],
    kinds: Kinds,
    /// What is being made: the kernel with its hidden arguments, and the globals with their local shadows.
    kernel: Kernel,
    module: Module,
    plan: Plan,
    sites: FxHashMap<Site, u32>,
    origins: FxHashMap<Origin, u32>,
    uses: SecondaryMap<Value, u32>,
    bounds: SecondaryMap<Value, Option<Bounds>>,
    suspicions: SecondaryMap<Value, Suspicion>,
    taints: SecondaryMap<Value, Option<Taint>>,
    observer: Value,
    clocks: Clocks,
}

/// Gives a module whose one kernel is the checked one.
pub fn instrument(source: &Module, kernel: usize, flat: &Function, given: &[Given], kinds: Kinds) -> (Module, Plan) {
    let kernel = &source.kernels[kernel];
    let survey = Survey::new(source, kernel, flat, given, kinds);
    let mut b = Builder::new(flat.clone());
    let order = Cfg::new(flat).order;
    order.iter().for_each(|&block| b.function.blocks[block].insts.clear());
    let mut kernel = kernel.clone();
    let launch = add_argument(&mut b, &mut kernel, NUMBERS);
    let (clocks, means) = Clocks::start(&mut b, source, flat, &survey, [launch[1], launch[2], launch[3]], kinds);
    let mut pass = Instrumenter {
        b,
        source,
        survey: &survey,
        given,
        kinds,
        kernel,
        module: Module { globals: source.globals.clone(), files: source.files.clone(), ..Module::default() },
        plan: Plan {
            objects: survey.objects.clone(),
            sites: vec![Site { span: Span::default(), deed: Deed::Unknown }],
            origins: vec![Origin::Unknown],
            hidden: vec![Hidden::Launch],
            means,
        },
        sites: FxHashMap::default(),
        origins: FxHashMap::default(),
        uses: dead::count_uses(flat),
        bounds: SecondaryMap::new(),
        suspicions: taint::suspicions(flat, &survey, kinds),
        taints: SecondaryMap::new(),
        observer: launch[0],
        clocks,
    };
    let local_shadows = pass.bind_objects();
    pass.start_group(local_shadows);
    let start = pass.b.block();
    order[1..].iter().for_each(|&block| pass.add_companions(flat, block));
    for &block in &order {
        pass.b.switch_to(if block == Function::ENTRY { start } else { block });
        pass.block(flat, block);
    }
    pass.finish()
}

/// Numbers that code is never specialised on, because they are a vector.
const NUMBERS: ArgKind = ArgKind::Numbers { ty: Type::I64, count: 4 };

fn add_argument(b: &mut Builder, kernel: &mut Kernel, kind: ArgKind) -> Values {
    let (name, type_name) = (String::new(), String::new());
    kernel.args.push(KernelArg { name, type_name, kind, is_const: false, is_restrict: false, is_volatile: false });
    let (ty, count) = if let ArgKind::Numbers { ty, count } = kind { (ty, count) } else { (Type::PTR, 1) };
    (0..count).map(|_| b.function.add_param(Function::ENTRY, ty)).collect()
}

fn query(b: &mut Builder, query: Query) -> Value {
    b.emit(Op::Query(query), Type::I64, &[])
}

/// The position of an id among all, where the first dimension counts fastest.
fn linear(b: &mut Builder, ids: [Value; 3], size: fn(u8) -> Query) -> Value {
    (0..2).rfold(ids[2], |outer, axis| {
        let size = query(b, size(axis));
        let before = b.mul(outer, size);
        b.add(before, ids[usize::from(axis)])
    })
}

fn global_linear_id(b: &mut Builder) -> Value {
    let ids = [0, 1, 2].map(|axis| {
        let (id, offset) = (query(b, Query::GlobalId(axis)), query(b, Query::GlobalOffset(axis)));
        b.sub(id, offset)
    });
    linear(b, ids, Query::GlobalSize)
}

impl Instrumenter<'_> {
    fn hidden(&mut self, hidden: Hidden, kind: ArgKind) -> Values {
        self.plan.hidden.push(hidden);
        add_argument(&mut self.b, &mut self.kernel, kind)
    }

    fn local_memory(&mut self, size: u64) -> Value {
        let global = self.module.globals.push(Global {
            name: "shadow".into(),
            linkage: Linkage::Internal,
            space: Space::Local,
            size,
            align: 64,
            bytes: Vec::new(),
            relocations: Vec::new(),
            span: Span::default(),
        });
        self.b.global(global)
    }

    /// The number of a deed at the position in hand.
    fn site(&mut self, deed: Deed) -> u32 {
        let site = Site { span: self.b.span, deed };
        *self.sites.entry(site).or_insert_with(|| {
            self.plan.sites.push(site);
            self.plan.sites.len() as u32 - 1
        })
    }

    /// Calls the observer, and gives its answer.
    fn observe(&mut self, call: &'static HostFn, site: u32, operands: &[Value]) -> Value {
        let common = [self.observer, self.b.number(Type::I32, site), global_linear_id(&mut self.b)];
        self.b.emit(Op::Host(call), Type::I64, &[&common, operands].concat())
    }

    fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let (then, done) = (self.b.new_block(), self.b.new_block());
        self.b.branch(condition, then, done);
        self.b.switch_to(then);
        body(self);
        self.b.jump(done);
        self.b.switch_to(done);
    }

    fn rarely(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        self.when(condition, |this| {
            this.b.mark_cold();
            body(this);
        });
    }

    fn observe_if(&mut self, condition: Value, call: &'static HostFn, site: u32, operands: &[Value]) {
        self.rarely(condition, |this| _ = this.observe(call, site, operands));
    }

    /// Puts an instruction of the source back as it is.
    fn keep(&mut self, value: Value) {
        let block = self.b.block();
        self.b.function.blocks[block].insts.push(value);
    }

    /// Puts it back as a copy of another value.
    fn redefine(&mut self, value: Value, equal: Value) {
        let args = [self.b.constant(Type::BOOL, 1), equal, equal];
        let inst = &mut self.b.function.insts[value];
        (inst.op, inst.args) = (Op::Select, args[..].into());
        self.keep(value);
    }

    fn add_companions(&mut self, flat: &Function, block: Block) {
        for &param in &flat.blocks[block].params {
            self.add_bounds_params(block, param);
            self.add_taint_params(block, param);
        }
    }

    fn block(&mut self, flat: &Function, block: Block) {
        let (data, first_new) = (&flat.blocks[block], self.b.function.blocks.len());
        for members in runs::pieces(flat, &data.insts) {
            self.b.span = flat.insts[members[0]].span;
            match Run::of(flat, members) {
                Some(run) => self.access(flat, run),
                None => self.instruction(flat, members[0]),
            }
        }
        self.b.span = data.exit_span;
        let mut exit = data.exit.clone();
        for edge in exit.edges_mut() {
            for (arg, &param) in edge.args.clone().into_iter().zip(&flat.blocks[edge.to].params) {
                edge.args.extend(self.passed_bounds(arg, param));
                edge.args.extend(self.passed_taint(arg, param));
            }
        }
        self.b.end(if exit == Exit::Unreachable { Exit::Return(Values::new()) } else { exit });
        self.b.function.blocks.values_mut().skip(first_new).for_each(|new| new.cold |= data.cold);
    }

    fn instruction(&mut self, flat: &Function, value: Value) {
        let args = flat.args(value);
        match (Mark::of(flat, value), flat.op(value)) {
            (Some(Mark::Unset), _) => self.declare(value),
            (Some(Mark::Fresh), _) => self.forget_contents(args[0]),
            (Some(Mark::Decision), _) => self.require_set(args, Purpose::Branch),
            (Some(Mark::Count), _) => self.count(args[0], args[1], args[2]),
            (Some(Mark::Whole), _) => self.check_whole(flat, args),
            (_, Op::Barrier(ordering)) => self.barrier(ordering, Deed::Barrier),
            (_, Op::Fence(ordering)) => self.fence(value, ordering),
            (_, Op::SubGroup(SubGroupOp::Barrier)) => self.sub_group_barrier(value),
            (_, Op::Call(callee)) if let Some(role) = self.source.functions[callee].role => match role {
                Role::ReadImage { dimensions } => self.image(flat, value, false, dimensions),
                Role::WriteImage { dimensions } => self.image(flat, value, true, dimensions),
                Role::AsyncCopy { element_bytes, is_to_local } => self.copy(value, element_bytes.into(), is_to_local),
                Role::WaitForCopies { events } => self.wait(args[0], args[1], events),
            },
            (_, op) => {
                match op {
                    Op::Host(host) if !host.pure => self.require_set(args, Purpose::Argument),
                    Op::SubGroup(SubGroupOp::Ballot) => self.require_set(args, Purpose::Argument),
                    _ => {}
                }
                self.keep(value);
                self.derive_bounds(flat, value);
                self.derive_taint(flat, value);
            }
        }
    }

    fn count(&mut self, address: Value, condition: Value, amount: Value) {
        let add = Atomic { op: AtomicOp::Add, space: Space::Global, order: Order::Relaxed, scope: Scope::Device };
        let operands = [self.b.bitcast(address, Type::PTR), amount];
        self.b.when(condition, |b| _ = b.emit(Op::Atomic(add), Type::I64, &operands));
    }

    /// Adds the builtins that the kernel still calls, under new numbers.
    fn finish(self) -> (Module, Plan) {
        let (mut function, mut module, source) = (self.b.finish(), self.module, self.source);
        let mut numbers = FxHashMap::<FuncId, FuncId>::default();
        let mut functions = PrimaryMap::<FuncId, Function>::new();
        for callee in callees(&function) {
            for id in reachable(source, callee).unwrap_or_default() {
                numbers.entry(id).or_insert_with(|| functions.push(source.functions[id].clone()));
            }
        }
        for function in functions.values_mut().chain([&mut function]) {
            function.map_ops(|op| match op {
                Op::Call(callee) => Op::Call(numbers.get(&callee).copied().unwrap_or(callee)),
                other => other,
            });
        }
        module.library = functions.iter().map(|(id, function)| (function.name.clone(), id)).collect();
        module.kernels.push(Kernel { function: functions.push(function), ..self.kernel });
        (Module { functions, ..module }, self.plan)
    }
}
