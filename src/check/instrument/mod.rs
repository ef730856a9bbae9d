//! Puts the checks into a flattened kernel.
//!
//! Each pointer gets metadata that says where it stands in its object (`pointers`), and each value that may be unset
//! gets some that says so (`taint`). Metadata are plain values, so the optimiser removes all that it can decide.
//!
//! The examples in this folder give values names, and leave out the monitor, the site and the work-item with which
//! each call of the monitor starts.

mod access;
mod claims;
mod clocks;
mod environment;
mod footprint;
mod groups;
mod hazards;
mod ids;
mod images;
mod lifetimes;
mod pointers;
mod races;
mod set_bits;
mod sites;
mod subroutines;
mod taint;
mod texels;
mod wild;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::FxHashMap;

use self::claims::BlockClaims;
use self::clocks::Clocks;
use self::environment::Environment;
use self::lifetimes::DeadFlags;
use self::pointers::PointerBounds;
use self::taint::ValueTaint;
use self::wild::WildBase;
use super::analysis::accesses::{self, AccessRun};
use super::analysis::affine::LaunchInputs;
use super::analysis::divergence::Divergence;
use super::analysis::facts::ArgumentFacts;
use super::analysis::flat::{self, FlatKernel};
use super::analysis::image_calls::ImageCall;
use super::analysis::intervals::Intervals;
use super::analysis::marks::Mark;
use super::analysis::may_taint::{MayTaint, may_taint};
use super::analysis::points_to::PointsTo;
use super::analysis::rivals::RaceAnalysis;
use super::efficiency::probe;
use super::findings::Kinds;
use super::plan::{CheckPlan, CheckSite, HiddenArgument, Purpose, SiteKind, TaintOrigin};
use crate::debug;
use crate::ir::{
    ArgKind, Atomic, AtomicOp, Block, Builder, Emit, Error, Exit, FuncId, Function, Global, Kernel, KernelArg, Linkage,
    MemoryOrder, Module, Op, Role, Scope, Space, Span, SubGroupOp, Type, Value, Values,
};
use crate::opt::analysis::calls::{MOST_INSTRUCTIONS, callees, reachable};
use crate::opt::analysis::low_bits::LowZeros;
use crate::opt::passes::dead;

struct Instrumenter<'a> {
    b: Builder,
    source: &'a Module,
    code: &'a FlatKernel,
    points_to: &'a PointsTo,
    races: RaceAnalysis,
    /// With every barrier.
    intervals: Intervals,
    /// Of each pointer's offset in its object.
    low_zeros: LowZeros,
    facts: &'a [ArgumentFacts],
    kinds: Kinds,
    /// What is being made: the kernel with its hidden arguments, and the globals with their local shadows.
    kernel: Kernel,
    module: Module,
    plan: CheckPlan,
    sites: FxHashMap<CheckSite, u32>,
    /// The number by which cells know a site.
    recorded: FxHashMap<u32, u64>,
    origins: FxHashMap<TaintOrigin, u32>,
    uses: SecondaryMap<Value, u32>,
    bounds: SecondaryMap<Value, Option<PointerBounds>>,
    wild_bases: SecondaryMap<Value, Option<WildBase>>,
    may_taint: SecondaryMap<Value, MayTaint>,
    taints: SecondaryMap<Value, Option<ValueTaint>>,
    divergence: Divergence,
    /// For each read of an image, those of its components.
    colours: FxHashMap<Value, [Option<ValueTaint>; 4]>,
    dead_flags: DeadFlags,
    claims: BlockClaims,
    monitor: Value,
    /// The work-item's, in a subroutine, below its calling context. The kernel works it out where it is needed.
    linear_id: Option<Value>,
    clocks: Clocks,
    environment: Option<Environment>,
    /// For each call of a subroutine, what it gives for each parameter of the subroutine's exit.
    results: FxHashMap<Value, FxHashMap<Value, Value>>,
}

/// Gives a module whose one kernel is the checked form of the source's kernel at `index`.
///
/// With `inputs`, it leaves out the checks for races that such a launch cannot have, and its plan has premises.
pub fn instrument(
    source: &Module,
    index: usize,
    code: &FlatKernel,
    facts: &[ArgumentFacts],
    inputs: Option<&LaunchInputs>,
    kinds: Kinds,
) -> Result<(Module, CheckPlan), Error> {
    let (mut kernel, flat) = (source.kernels[index].clone(), &code.function);
    let mut points_to = PointsTo::new(source, &kernel, code, facts, kinds);
    let may_taint = may_taint(source, code, &mut points_to, facts, kinds);
    let divergence = Divergence::new(source, code, &points_to);
    let (races, premises) = RaceAnalysis::new(source, code, &mut points_to, inputs, !divergence.may_part_at_barriers);
    let mut b = Builder::new(flat.clone());
    b.function.blocks.values_mut().for_each(|block| block.insts.clear());
    let [launch, item_step] = [(); 2].map(|()| add_argument(&mut b, &mut kernel, NUMBERS));
    let (clocks, synchronisation) =
        Clocks::start(&mut b, source, flat, &points_to, [launch[1], launch[2], launch[3], item_step[0]], kinds);
    let environment = Environment::new(&mut b, code, &points_to);
    let mut pass = Instrumenter {
        b,
        source,
        code,
        points_to: &points_to,
        races,
        intervals: Intervals::new(code, |_| true),
        low_zeros: points_to.low_zeros(flat, facts),
        facts,
        kinds,
        kernel,
        module: Module { globals: source.globals.clone(), files: code.files.to_vec(), ..Module::default() },
        plan: CheckPlan {
            kernel: source.kernels[index].clone(),
            span: flat.span,
            files: code.files.clone(),
            contexts: code.contexts.list.clone(),
            assumed: facts.to_vec(),
            objects: points_to.objects.clone(),
            indirect: points_to.indirect,
            recorded: vec![0],
            intervals: FxHashMap::default(),
            premises,
            sites: vec![CheckSite { span: Span::default(), kind: SiteKind::Unknown }],
            origins: vec![TaintOrigin::Unknown],
            hidden: vec![HiddenArgument::Launch, HiddenArgument::ItemStep],
            marked: Vec::new(),
            synchronisation,
            writes_unknown_image: false,
        },
        sites: FxHashMap::default(),
        recorded: FxHashMap::default(),
        origins: FxHashMap::default(),
        uses: dead::count_uses(flat),
        bounds: SecondaryMap::new(),
        wild_bases: SecondaryMap::new(),
        may_taint,
        taints: SecondaryMap::new(),
        divergence,
        colours: FxHashMap::default(),
        dead_flags: DeadFlags::default(),
        claims: BlockClaims::default(),
        monitor: launch[0],
        linear_id: None,
        clocks,
        environment,
        results: FxHashMap::default(),
    };
    if flat.placed().any(|value| Mark::of(flat, value) == Some(Mark::Probe)) {
        probe::gather_sub_groups(&mut pass.b);
    }
    let local_shadows = pass.bind_objects();
    pass.declare_dead_flags();
    pass.fill_table();
    pass.share_state();
    pass.start_group(local_shadows);
    let in_subroutines = code.subroutines.values().flat_map(|subroutine| &subroutine.blocks);
    code.blocks[1..].iter().chain(in_subroutines).for_each(|&block| pass.add_metadata_params(flat, block));
    pass.body(&code.blocks)?;
    for subroutine in code.subroutines.values() {
        pass.enter_subroutine(subroutine);
        pass.body(&subroutine.blocks[..subroutine.blocks.len() - 1])?;
        pass.leave_subroutine(subroutine);
    }
    Ok(pass.finish())
}

/// Numbers that code is never specialised on, because they are a vector.
const NUMBERS: ArgKind = ArgKind::Numbers { ty: Type::I64, count: 4 };

fn add_argument(b: &mut Builder, kernel: &mut Kernel, kind: ArgKind) -> Values {
    kernel.args.push(KernelArg::new("", kind));
    let (ty, count) = if let ArgKind::Numbers { ty, count } = kind { (ty, count) } else { (Type::PTR, 1) };
    (0..count).map(|_| b.function.add_param(Function::ENTRY, ty)).collect()
}

impl Instrumenter<'_> {
    fn hidden(&mut self, hidden: HiddenArgument, kind: ArgKind) -> Values {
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

    fn add_metadata_params(&mut self, flat: &Function, block: Block) {
        for &param in &flat.blocks[block].params {
            self.add_bounds_params(block, param);
            self.add_taint_params(block, param);
        }
    }

    /// Adds the metadata of values that are passed to a block.
    fn pass_metadata(&mut self, args: &mut Values, to: Block) {
        for (arg, &param) in args.clone().into_iter().zip(&self.code.function.blocks[to].params) {
            args.extend(self.passed_bounds(arg, param));
            args.extend(self.passed_taint(arg, param));
        }
    }

    /// The blocks of the kernel or of a subroutine. The first goes on from the one that is being written.
    fn body(&mut self, blocks: &[Block]) -> Result<(), Error> {
        let (start, limit) = (self.b.block(), self.b.function.insts.len() + MOST_INSTRUCTIONS);
        blocks.iter().try_for_each(|&block| {
            self.b.switch_to(if block == blocks[0] { start } else { block });
            self.block(&self.code.function, block, limit)
        })
    }

    fn block(&mut self, flat: &Function, block: Block, limit: usize) -> Result<(), Error> {
        let (data, first_new) = (&flat.blocks[block], self.b.function.blocks.len());
        self.claims = BlockClaims::new(self.divergence.may_lack_items(block));
        for members in accesses::pieces(flat, &data.insts) {
            self.b.span = flat.insts[members[0]].span;
            match AccessRun::of(flat, members) {
                Some(run) => self.access(flat, run),
                None => self.instruction(flat, members[0]),
            }
            if self.b.function.insts.len() > limit {
                return Err(format!("its checks would add more than {MOST_INSTRUCTIONS} instructions to one function"));
            }
        }
        self.b.span = data.exit_span;
        let mut exit = data.exit.clone();
        exit.edges_mut().iter_mut().for_each(|edge| self.pass_metadata(&mut edge.args, edge.to));
        self.b.end(if exit == Exit::Unreachable { Exit::Return(Values::new()) } else { exit });
        self.b.function.blocks.values_mut().skip(first_new).for_each(|new| new.cold |= data.cold);
        Ok(())
    }

    fn instruction(&mut self, flat: &Function, value: Value) {
        let args = flat.args(value);
        match (Mark::of(flat, value), flat.op(value)) {
            (Some(Mark::Unset | Mark::UnsetMember), _) => self.declare(value),
            (Some(Mark::Member), _) => {}
            (Some(Mark::Fresh), _) => {
                self.set_dead(args[0], false);
                self.enter_object(args[0]);
                self.forget_contents(args[0]);
            }
            (Some(Mark::Decision), _) => self.require_set(args, Purpose::Branch),
            (Some(Mark::Count), _) => self.count(args[0], args[1], args[2]),
            (Some(Mark::Probe), _) => probe::lower(&mut self.b, flat, args),
            (Some(Mark::Hazard), _) => self.hazard(args),
            (Some(Mark::Whole), _) => self.check_whole(flat, args),
            (_, Op::Claim(claim)) => self.claim(flat, claim, args),
            (_, Op::Barrier(ordering)) => self.barrier(ordering, SiteKind::Barrier(self.claims.meeting)),
            (_, Op::Fence(ordering)) => self.fence(value, ordering),
            (_, Op::SubGroup(SubGroupOp::Barrier)) => self.sub_group_barrier(value),
            (_, Op::Call(id)) if let Some(callee) = self.code.callee(value) => self.call(value, id, callee),
            (_, Op::Result(_)) if let Some(callee) = self.code.callee(args[0]) => self.take_result(value, callee),
            (_, Op::Result(index)) if let Some(taints) = self.colours.get(&args[0]) => {
                self.taints[value] = taints[usize::from(index)];
                self.keep(value);
            }
            (_, Op::Call(callee)) if let Some(role) = self.source.functions[callee].role => match role {
                Role::ReadImage(_) | Role::WriteImage(_) => {
                    ImageCall::of(self.source, flat, value).into_iter().for_each(|call| self.image(call));
                }
                Role::AsyncCopy { element_bytes, is_to_local } => self.copy(value, element_bytes.into(), is_to_local),
                Role::WaitForCopies { events } => self.wait(args[0], args[1], events),
            },
            (_, op) => {
                if matches!(op, Op::Host(host) if !host.pure && !debug::is_hook(host)) {
                    self.require_set(args, Purpose::Argument);
                }
                self.keep(value);
                self.derive_bounds(flat, value);
                self.derive_taint(flat, value);
            }
        }
    }

    fn count(&mut self, address: Value, condition: Value, amount: Value) {
        let add = Atomic { op: AtomicOp::Add, space: Space::Global, order: MemoryOrder::Relaxed, scope: Scope::Device };
        let operands = [self.b.bitcast(address, Type::PTR), amount];
        self.b.when(condition, |b| _ = b.emit(Op::Atomic(add), Type::I64, &operands));
    }

    /// Parts the kernel from its subroutines, and adds the builtins that they still call, all under new numbers.
    fn finish(self) -> (Module, CheckPlan) {
        let (mut function, mut module, source) = (self.b.finish(), self.module, self.source);
        let mut numbers = FxHashMap::<FuncId, FuncId>::default();
        let mut functions = PrimaryMap::<FuncId, Function>::new();
        for callee in callees(&function).filter(|callee| !self.code.subroutines.contains_key(callee)) {
            for id in reachable(source, callee).unwrap_or_default() {
                numbers.entry(id).or_insert_with(|| functions.push(source.functions[id].clone()));
            }
        }
        module.library = functions.iter().map(|(id, function)| (function.name.clone(), id)).collect();
        for (&id, subroutine) in &self.code.subroutines {
            let results = &function.blocks[subroutine.exit].params;
            numbers
                .insert(id, functions.push(flat::cut_out(&function, subroutine.entry, results, &source.functions[id])));
        }
        if !self.code.subroutines.is_empty() {
            function = flat::cut_out(&function, Function::ENTRY, &[], &function);
        }
        for function in functions.values_mut().chain([&mut function]) {
            function.map_ops(|op| match op {
                Op::Call(callee) => Op::Call(numbers.get(&callee).copied().unwrap_or(callee)),
                other => other,
            });
        }
        module.kernels.push(Kernel { function: functions.push(function), ..self.kernel });
        (Module { functions, ..module }, self.plan)
    }
}
