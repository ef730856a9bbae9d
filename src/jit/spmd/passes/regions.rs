//! Cuts a kernel at its barriers (continuation-based synchronisation: Karrenberg and Hack, CC 2012).
//!
//! A region runs from one barrier to the next ones, and says which it reached. A value that lives across a barrier
//! is computed again if that is cheap, kept once if it has constant steps in the whole group, and otherwise stored in a
//! private object of its own. Where all lanes run one item, that has room for each lane of a value that differs in them.
//!
//! Items run a region one vector after another, so a load from one address is the same for all of them only if none
//! can have synchronised with a writer since the last barrier.
//!
//! ```text
//! x = load p[id]               region 0:  x = load p[id];  store kept, x;  next = 1
//! barrier              ->      region 1:  x = load kept;  store q[id], x
//! store q[id], x
//! ```

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::joins;
use super::normalise::normalise;
use crate::builtins::MAX_GROUP_SIZE;
use crate::ir::{Access, Block, Builder, Cfg, Emit, Exit, Function, Input, Inst, Op, Space, Type, Value, Var};
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::synchronisation::Observers;
use crate::jit::spmd::analysis::uniformity::{Steps, Uniformity};
use crate::opt;
use crate::opt::context::Context;
use crate::opt::edit::clone::Copies;
use crate::opt::edit::ssa;
use crate::opt::passes::reducible::make_reducible;

/// The `Output` that takes the number of the region that comes next. The least one that any item names wins.
pub const NEXT: u32 = 0;

/// The most instructions that computing a value again may take.
const RECOMPUTE_LIMIT: u32 = 14;

const PRIVATE: Access = Access::new(Space::Private);

/// What the outputs that a region reads held when it started, by their numbers.
pub type Carried = FxHashMap<u32, Value>;

pub struct Regions {
    /// The first is where the kernel starts. They all have the same slots.
    pub functions: Vec<Function>,
    /// The numbers of the regions that can follow each. The count of regions stands for the end of the kernel.
    pub successors: Vec<Vec<u32>>,
    /// The type of each `Output`.
    pub outputs: Vec<Type>,
}

impl Regions {
    /// Whether each lies in a loop. Regions are numbered in the order of blocks, so a loop is a run of them.
    pub fn are_repeated(&self) -> Vec<bool> {
        let (mut earliest, mut repeated) = (u32::MAX, vec![false; self.functions.len()]);
        for (number, successors) in self.successors.iter().enumerate().rev() {
            earliest = successors.iter().copied().fold(earliest, u32::min);
            repeated[number] = earliest as usize <= number;
        }
        repeated
    }
}

#[derive(Clone, Copy)]
enum Keeping {
    Recomputed,
    /// As what is left without the item's coordinates times these steps.
    Output(u32, [i64; 2]),
    Stored {
        slot: Value,
        /// How many of the item's lanes have a value of their own.
        lanes: u8,
    },
}

/// The kernel has one return, and its loops are simple and closed. `shape` is given if its lanes may run one item.
pub fn cut(mut kernel: Function, context: &Context, observers: &Observers, shape: Option<Shape>) -> Regions {
    joins::bound_copies(&mut kernel, context, observers);
    let barriers = end_blocks_at_barriers(&mut kernel);
    if barriers.is_empty() {
        return Regions { functions: vec![kernel], successors: vec![vec![1]], outputs: vec![Type::I32] };
    }
    let resumes = barriers.iter().map(|&(_, after)| after).collect();
    let uniformity = Uniformity::in_group(&kernel, observers.loads_after(&kernel, &resumes));
    let all_arrive = barriers.iter().all(|&(before, _)| uniformity.waiting(before).is_empty());
    let mut barriers = barriers;
    barriers.sort_by_key(|&(before, _)| uniformity.loops.position(before));

    let costs = recompute_costs(&kernel, &uniformity);
    let mut live = ssa::live_into(&kernel, &Vec::from_iter(barriers.iter().map(|&(_, after)| after)));
    let mut last_barrier = SecondaryMap::<Value, Option<usize>>::new();
    for (barrier, values) in live.iter_mut().enumerate() {
        *values = with_operands(&kernel, &costs, values, |value| last_barrier[value].replace(barrier) != Some(barrier));
    }
    let mut is_kept = SecondaryMap::<Value, bool>::new();
    let kept = live.iter().flatten().copied().filter(|&value| !std::mem::replace(&mut is_kept[value], true));
    let within_item = shape.filter(|shape| shape.lane_axis == Shape::WITHIN_ITEM);
    let in_item = within_item.map(|shape| (shape.lanes, Uniformity::in_shape(&kernel, shape, |_| Steps::UNIFORM)));
    let lanes = |value| in_item.iter().find(|(_, steps)| !steps.is_uniform(value)).map_or(1, |&(lanes, _)| lanes);
    let kept: Vec<_> = kept.map(|value| (value, exact_steps(&kernel, &uniformity, value), lanes(value))).collect();

    let mut cutter = Cutter {
        keeping: FxHashMap::default(),
        outputs: vec![Type::I32],
        homes: ssa::homes(&kernel),
        state: None,
        vars: SecondaryMap::new(),
        live,
        kernel,
    };
    kept.iter().for_each(|&(value, steps, lanes)| cutter.decide(value, costs[value].is_some(), steps, lanes));
    cutter.state = (!all_arrive).then(|| cutter.new_slot(Type::I32, 1));
    cutter.vars = ssa::variables_for(&mut cutter.kernel, kept.iter().map(|&(value, ..)| value));
    let originals = cutter.kernel.insts.clone();
    ssa::demote(&mut cutter.kernel, &cutter.vars, |value, block| cutter.homes[value] != Some(block));

    let mut numbers = FxHashMap::default();
    for (number, &(before, _)) in (1..).zip(&barriers) {
        cutter.kernel.blocks[before].exit = Exit::Return(Default::default());
        numbers.insert(before, number);
    }
    let starts = std::iter::once(Function::ENTRY).chain(barriers.iter().map(|&(_, after)| after));
    let (functions, successors) =
        (0..).zip(starts).map(|(number, start)| cutter.extract(number, start, &numbers, &originals, context)).unzip();
    Regions { functions, successors, outputs: cutter.outputs }
}

/// Those along the first two axes of the group. Any item's value then tells every other's.
fn exact_steps(kernel: &Function, uniformity: &Uniformity, value: Value) -> Option<[i64; 2]> {
    let steps = uniformity.steps(value);
    Some([steps.lane?, steps.copy?]).filter(|&steps| steps == [0; 2] || !serves_access(kernel, value))
}

/// Whether it is an index in bounds, or the address that comes of one.
fn serves_access(kernel: &Function, value: Value) -> bool {
    let index = if let Op::Offset { .. } = kernel.op(value) { kernel.args(value)[1] } else { value };
    kernel.op(index) == Op::InBounds
}

/// Adds the item's coordinates times these steps.
fn moved(b: &mut Builder, mut value: Value, steps: [i64; 2]) -> Value {
    for (axis, step) in (0..).zip(steps).filter(|&(_, step)| step != 0) {
        let (ty, item) = (b.ty(value), b.input(Input::Item(axis), Type::I32));
        let item = b.emit(Op::AtMost(MAX_GROUP_SIZE as u32 - 1), Type::I32, &[item]);
        let item = b.resize(item, ty.as_int(), false);
        let distance = b.mul(item, step);
        value = if ty.is_ptr() { b.offset(value, distance, 1) } else { b.add(value, distance) };
    }
    value
}

/// Where a lane keeps its value in a slot that has one for each of these lanes.
fn own_place(b: &mut Builder, slot: Value, ty: Type, lanes: u8) -> Value {
    if lanes == 1 {
        return slot;
    }
    let lane = b.input(Input::Lane, Type::I32);
    let lane = b.emit(Op::AtMost(u32::from(lanes) - 1), Type::I32, &[lane]);
    b.emit(Op::Offset { scale: in_memory(ty).bytes() }, Type::PTR, &[slot, lane])
}

fn in_memory(ty: Type) -> Type {
    if ty.is_bool() { Type::I32 } else { ty }
}

/// Takes each barrier out, and gives the blocks before and after it.
fn end_blocks_at_barriers(kernel: &mut Function) -> Vec<(Block, Block)> {
    let mut barriers = Vec::new();
    for mut block in Cfg::new(kernel).order {
        let insts = std::mem::take(&mut kernel.blocks[block].insts);
        let pieces: Vec<_> =
            insts.split(|&value| matches!(kernel.op(value), Op::Barrier(_))).map(<[_]>::to_vec).collect();
        for (index, piece) in pieces.into_iter().enumerate() {
            if index > 0 {
                let after = kernel.new_block();
                kernel.blocks[after].exit_span = kernel.blocks[block].exit_span;
                kernel.blocks[after].exit = std::mem::replace(&mut kernel.blocks[block].exit, Exit::Jump(after.into()));
                barriers.push((std::mem::replace(&mut block, after), after));
            }
            kernel.blocks[block].insts = piece;
        }
    }
    barriers
}

/// For the values that are better computed again than kept, how many instructions that takes.
fn recompute_costs(kernel: &Function, uniformity: &Uniformity) -> SecondaryMap<Value, Option<u32>> {
    let mut costs = SecondaryMap::<Value, Option<u32>>::new();
    for &value in uniformity.loops.order.iter().flat_map(|&block| &kernel.blocks[block].insts) {
        let (op, ty) = (kernel.op(value), kernel.ty(value));
        // An address is worth keeping the parts of, since they tell its object and often its step.
        let serves_access = serves_access(kernel, value);
        let is_address = ty.is_ptr() || serves_access;
        let is_shared =
            |arg| kernel.op(arg).is_floating() || (uniformity.is_uniform(arg) && !uniformity.is_uniform(value));
        let operands = kernel
            .args(value)
            .iter()
            .map(|&arg| if is_shared(arg) { Some(0) } else { costs[arg].or(is_address.then_some(0)) });
        let cost = operands.sum::<Option<u32>>().map(|cost| cost + u32::from(!serves_access));
        let cost = cost.filter(|&cost| cost <= RECOMPUTE_LIMIT);
        costs[value] = cost.filter(|_| {
            op.is_pure()
                && !ty.is_float()
                && !matches!(op, Op::Binary(op) if op.is_division() && kernel.as_const(kernel.args(value)[1]).is_none())
        });
    }
    costs
}

/// `values`, each after what computing it again needs.
fn with_operands(
    kernel: &Function,
    costs: &SecondaryMap<Value, Option<u32>>,
    values: &[Value],
    mut is_new: impl FnMut(Value) -> bool,
) -> Vec<Value> {
    let mut ordered = Vec::new();
    let mut work: Vec<_> = values.iter().map(|&value| (value, false)).collect();
    while let Some((value, is_ready)) = work.pop() {
        if is_ready {
            ordered.push(value);
        } else if !kernel.op(value).is_floating() && is_new(value) {
            work.push((value, true));
            work.extend(kernel.args(value).iter().filter(|_| costs[value].is_some()).map(|&arg| (arg, false)));
        }
    }
    ordered
}

struct Cutter {
    kernel: Function,
    homes: SecondaryMap<Value, Option<Block>>,
    live: Vec<Vec<Value>>,
    keeping: FxHashMap<Value, Keeping>,
    vars: SecondaryMap<Value, Option<Var>>,
    outputs: Vec<Type>,
    /// Where items may miss a barrier: a slot with the number of the region that each waits for.
    state: Option<Value>,
}

impl Cutter {
    fn new_slot(&mut self, ty: Type, count: u8) -> Value {
        let data = crate::ir::SlotData {
            name: "kept".into(),
            size: u64::from(ty.bytes()) * u64::from(count),
            align: ty.bytes(),
            span: Default::default(),
        };
        let slot = self.kernel.slots_mut().push(data);
        self.kernel.floating(Op::SlotAddr(slot), Type::PTR)
    }

    fn decide(&mut self, value: Value, is_cheap: bool, steps: Option<[i64; 2]>, lanes: u8) {
        let ty = self.kernel.ty(value);
        let keeping = if is_cheap {
            Keeping::Recomputed
        } else if let Some(steps) = steps {
            self.outputs.push(ty);
            Keeping::Output(self.outputs.len() as u32 - 1, steps)
        } else {
            Keeping::Stored { slot: self.new_slot(in_memory(ty), lanes), lanes }
        };
        self.keeping.insert(value, keeping);
    }

    fn var(&self, value: Value) -> Var {
        self.vars[value].expect("whatever lives across a barrier has a variable")
    }

    /// What a region needs of the values that are live at its start: those that it reads or may define anew, each after
    /// its operands. The others stay where they are.
    fn to_restore(&self, number: u32, blocks: &[Block], originals: &PrimaryMap<Value, Inst>) -> Vec<Value> {
        let Some(barrier) = number.checked_sub(1) else { return Vec::new() };
        let mut needed = FxHashSet::default();
        for &value in blocks.iter().flat_map(|&block| &self.kernel.blocks[block].insts) {
            if let Op::Get(var) | Op::Set(var) = self.kernel.op(value) {
                needed.insert(var);
            }
        }
        let mut values = Vec::new();
        for &value in self.live[barrier as usize].iter().rev() {
            if needed.contains(&self.var(value)) {
                values.push(value);
                if let Keeping::Recomputed = self.keeping[&value] {
                    needed.extend(originals[value].args.iter().filter_map(|&arg| self.vars[arg]));
                }
            }
        }
        values.reverse();
        values
    }

    fn extract(
        &self,
        number: u32,
        start: Block,
        numbers: &FxHashMap<Block, u32>,
        originals: &PrimaryMap<Value, Inst>,
        context: &Context,
    ) -> (Function, Vec<u32>) {
        let kernel = &self.kernel;
        let mut b = Builder::new(Function::new(kernel.name.clone(), &[], &[]));
        (b.function.slots, b.function.vars) = (kernel.slots.clone(), kernel.vars.clone());
        let mut copies = Copies { shares_slots: true, ..Copies::default() };
        let blocks = Cfg::reverse_postorder(kernel, start);
        copies.across(kernel, &mut b.function, &blocks, Default::default());
        let mut import = |b: &mut Builder, value| copies.import(kernel, &mut b.function, value);

        let (state, done) = (self.state.map(|slot| import(&mut b, slot)), b.new_block());
        if let (Some(state), 1..) = (state, number) {
            let (awaited, resume) = (b.load(Type::I32, state, PRIVATE), b.new_block());
            let is_due = b.equal(awaited, number);
            b.branch(is_due, resume, done);
            b.switch_to(resume);
        }
        for value in self.to_restore(number, &blocks, originals) {
            let inst = &originals[value];
            b.span = inst.span;
            let restored = match self.keeping[&value] {
                Keeping::Output(index, steps) => {
                    let shared = b.input(Input::Carried(index), inst.ty);
                    moved(&mut b, shared, steps)
                }
                Keeping::Recomputed => {
                    let operand = |&arg: &Value| {
                        if kernel.op(arg).is_floating() { import(&mut b, arg) } else { b.get(self.var(arg)) }
                    };
                    let args: Vec<_> = inst.args.iter().map(operand).collect();
                    b.emit(inst.op, inst.ty, &args)
                }
                Keeping::Stored { slot, lanes } => {
                    let slot = import(&mut b, slot);
                    let place = own_place(&mut b, slot, inst.ty, lanes);
                    let stored = b.load(in_memory(inst.ty), place, PRIVATE);
                    if inst.ty.is_bool() { b.unequal(stored, 0) } else { stored }
                }
            };
            b.set(self.var(value), restored);
        }
        b.jump(copies.blocks[&start]);

        let mut successors = Vec::new();
        for block in blocks.iter().filter(|&&block| matches!(kernel.blocks[block].exit, Exit::Return(_))) {
            let next = numbers.get(block).copied().unwrap_or(self.live.len() as u32 + 1);
            b.switch_to(copies.blocks[block]);
            let live = self.live.get(next as usize - 1).map_or(&[][..], Vec::as_slice);
            // What the region does not define is where an earlier one left it.
            for &value in live
                .iter()
                .filter(|&&value| self.homes[value].is_some_and(|home| copies.blocks.contains_key(&home)))
                .collect::<Vec<_>>()
            {
                let current = b.get(self.var(value));
                match self.keeping[&value] {
                    Keeping::Recomputed => {}
                    Keeping::Output(index, steps) => {
                        let shared = moved(&mut b, current, steps.map(i64::wrapping_neg));
                        b.emit(Op::Output(index), Type::VOID, &[shared]);
                    }
                    Keeping::Stored { slot, lanes } => {
                        let (slot, ty) = (copies.import(kernel, &mut b.function, slot), b.ty(current));
                        let place = own_place(&mut b, slot, ty, lanes);
                        let current = if ty.is_bool() { b.resize(current, Type::I32, true) } else { current };
                        b.store(place, current, PRIVATE);
                    }
                }
            }
            let number = b.number(Type::I32, next);
            state.into_iter().for_each(|state| b.store(state, number, PRIVATE));
            b.emit(Op::Output(NEXT), Type::VOID, &[number]);
            b.jump(done);
            successors.push(next);
        }
        b.switch_to(done);
        b.ret(&[]);
        let mut region = b.finish();
        ssa::drop_unused_variables(&mut region);
        ssa::construct(&mut region);
        opt::checked(&region, "cutting at barriers");
        make_reducible(&mut region);
        opt::clean(&mut region, context, true);
        normalise(&mut region);
        (region, successors)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_makes_nothing_for_the_values_that_only_pass_it() {
        let each = |text: fn(usize) -> String| (0..100).map(text).collect::<String>();
        let loads = each(|n| format!("x{n} = load.i32[global, +{n}] p; barrier[seqcst, workgroup, global]\n"));
        let stores = each(|n| format!("store[global, +{n}] p, x{n}\n"));
        let text = format!("fn k() {{ p = offset.ptr[4] argument(0), item(0):i32\n{loads}{stores} ret }}");
        let context =
            Context { globals: &Default::default(), pure: &Default::default(), arguments: &[], is_legal: false };
        let regions = cut(text.parse().unwrap(), &context, &Observers::new(&Default::default(), &context, false), None);
        assert_eq!(regions.functions[99].insts.len(), regions.functions[1].insts.len());
    }
}
