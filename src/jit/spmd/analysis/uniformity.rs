//! How values and control differ between the work-items that run together.
//!
//! Blocks run in a fixed order, and lanes that a divergent branch sends to a later block wait there (partial
//! linearisation: Moll and Hack, PLDI 2018). The set of blocks where lanes may be waiting answers both questions:
//! where control goes next, and which parameters get their lanes at different times and so cannot be uniform.
//!
//! A step is exact, modulo the width of the value, for every lane that holds a work-item, live or idle. The one
//! exception is the address that comes of an index in bounds, which is exact for the lanes that access it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::alignment::step_of_part;
use crate::builtins::CLOCK;
use crate::ir::{Binary, Block, Convert, Edge, Exit, Function, Input, Loops, Op, SubGroupOp, Type, Value};
use crate::jit::abi::shape::Shape;
use crate::opt::analysis::bounds::Bounds;

/// The greatest step of an index in bounds that its address inherits. All lanes and copies together then stay within
/// the room that a small object leaves.
const MOST_INDEX_STEP: u64 = 1 << 20;
/// How many levels of instructions are searched for the range of a value.
const BOUNDS_DEPTH: u32 = 6;
/// The same for the words that may wrap around in an address.
const ADDRESS_DEPTH: u32 = 6;
/// The most blocks at which lanes may be waiting, on average over a function, for it to be widened.
const MOST_WAITING: usize = 128;

/// What is added to a value from one lane to the next, and from one copy to the next. `None` means that it varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Steps {
    pub lane: Option<i64>,
    pub copy: Option<i64>,
}

impl Steps {
    pub const UNIFORM: Steps = Steps { lane: Some(0), copy: Some(0) };
    pub const VARYING: Steps = Steps { lane: None, copy: None };

    fn new(lane: Option<i64>, copy: Option<i64>) -> Steps {
        // A copy is derived from another by scalar arithmetic only.
        Steps { lane, copy: copy.filter(|&step| lane.is_some() || step == 0) }
    }

    fn meet(self, other: Steps) -> Steps {
        Steps::new(self.lane.filter(|_| self.lane == other.lane), self.copy.filter(|_| self.copy == other.copy))
    }
}

/// Positions in the order of blocks, ascending.
pub type Waiting = SmallVec<[u32; 4]>;

pub struct Uniformity<'a> {
    function: &'a Function,
    pub loops: Loops,
    steps: SecondaryMap<Value, Option<Steps>>,
    /// By position: the later blocks at which lanes may be waiting while that block runs.
    waiting: Vec<Waiting>,
    /// The steps of a value about which nothing is known: zero where there is just one lane or copy.
    unknown: Steps,
    /// That of a real pass, whose first lanes are aligned.
    shape: Option<Shape>,
    /// Instructions that vary whatever their operands do.
    sources: FxHashSet<Value>,
    changed: bool,
}

/// Whether so many branches are open at once that widening would take quadratic time: each block hands on the state
/// of all waiting lanes. Few lanes would still be together that deep down.
pub fn nests_too_deeply(function: &Function) -> bool {
    if function.blocks.len() <= 2 * MOST_WAITING {
        return false;
    }
    let (_, loops) = Loops::of(function);
    let (mut is_awaited, mut waits) = (SecondaryMap::<Block, bool>::new(), 0);
    for (position, &block) in loops.order.iter().enumerate() {
        for edge in function.blocks[block].exit.edges() {
            if !std::mem::replace(&mut is_awaited[edge.to], true) {
                waits += loops.position(edge.to).saturating_sub(position);
            }
        }
    }
    waits > MOST_WAITING * loops.order.len()
}

impl<'a> Uniformity<'a> {
    /// The function is normalised. `given` has the steps of its parameters and of the addresses of its private objects.
    pub fn in_shape(function: &'a Function, shape: Shape, given: impl Fn(Value) -> Steps) -> Uniformity<'a> {
        let (is_one_item, lanes) = (shape.items() == 1, i64::from(shape.lanes));
        let of_leaf = |value| match function.op(value) {
            Op::Input(Input::Item(axis)) => {
                let copy = if axis == shape.lane_axis { lanes } else { 1 };
                Steps::new(Some((axis == shape.lane_axis).into()), Some(if axis == shape.copy_axis { copy } else { 0 }))
            }
            Op::Input(Input::Lane) => Steps::new(Some(1), Some(lanes)),
            Op::SlotAddr(_) | Op::Param if !is_one_item => given(value),
            _ => Steps::UNIFORM,
        };
        let unknown = Steps { lane: (shape.lanes == 1).then_some(0), copy: (shape.copies == 1).then_some(0) };
        Uniformity::solve(function, (unknown, Some(shape)), of_leaf, FxHashSet::default())
    }

    /// Takes a whole group for one pass, with its lanes along the first axis and its copies along the second. The values
    /// of `sources` differ from item to item.
    pub fn in_group(function: &'a Function, mut sources: FxHashSet<Value>) -> Uniformity<'a> {
        // These are the same for a sub-group, or a real pass, only.
        let is_partial = |&value: &Value| match function.op(value) {
            Op::Host(host) => *host == CLOCK,
            op => matches!(op, Op::SubGroup(_) | Op::Across(_)),
        };
        sources.extend(function.placed().filter(is_partial));
        let of_leaf = |value| match function.op(value) {
            Op::Input(Input::Item(axis @ (0 | 1))) => Steps::new(Some((1 - axis).into()), Some(axis.into())),
            Op::Input(Input::Item(_) | Input::Lane) | Op::SlotAddr(_) | Op::Param => Steps::VARYING,
            _ => Steps::UNIFORM,
        };
        Uniformity::solve(function, (Steps::VARYING, None), of_leaf, sources)
    }

    fn solve(
        function: &'a Function,
        (unknown, shape): (Steps, Option<Shape>),
        given: impl Fn(Value) -> Steps,
        sources: FxHashSet<Value>,
    ) -> Self {
        let (_, loops) = Loops::of(function);
        let waiting = vec![Waiting::new(); loops.order.len()];
        let mut this = Uniformity {
            function,
            loops,
            steps: SecondaryMap::with_capacity(function.insts.len()),
            waiting,
            unknown,
            shape,
            sources,
            changed: true,
        };
        let floating = function.insts.iter().filter(|(_, inst)| inst.op.is_floating()).map(|(value, _)| value);
        floating
            .chain(function.params().iter().copied())
            .for_each(|value| this.steps[value] = Some(this.within(given(value))));
        while std::mem::take(&mut this.changed) {
            (0..this.loops.order.len()).for_each(|position| this.visit(position));
        }
        this
    }

    pub fn steps(&self, value: Value) -> Steps {
        self.steps[value].unwrap_or(self.unknown)
    }

    /// The step of an address from lane to lane, unless a 32-bit index in it wraps around between them. Where
    /// [`Uniformity::steps`] has none, code must test for that.
    pub fn likely_step(&self, pointer: Value) -> Option<i64> {
        self.steps(pointer).lane.or_else(|| self.step_unless_wrapping(pointer, ADDRESS_DEPTH).filter(|&step| step != 0))
    }

    fn step_unless_wrapping(&self, value: Value, depth: u32) -> Option<i64> {
        use {Binary::*, Convert::*};
        let is_linear = matches!(
            self.function.op(value),
            Op::Offset { .. } | Op::Binary(Add | Sub | Mul | Shl) | Op::Convert(SExt | ZExt)
        );
        match self.steps(value).lane {
            None if is_linear && self.function.ty(value).bits() == 64 && depth > 0 => {
                self.step(value, &|arg| self.step_unless_wrapping(arg, depth - 1), true)
            }
            exact => exact,
        }
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.steps(value) == Steps::UNIFORM
    }

    pub fn waiting(&self, block: Block) -> &[u32] {
        &self.waiting[self.loops.position(block)]
    }

    fn within(&self, steps: Steps) -> Steps {
        Steps::new(self.unknown.lane.or(steps.lane), self.unknown.copy.or(steps.copy))
    }

    fn visit(&mut self, position: usize) {
        let data = &self.function.blocks[self.loops.order[position]];
        for &value in &data.insts {
            let along =
                |direction: fn(Steps) -> Option<i64>| self.step(value, &|arg| direction(self.steps(arg)), false);
            let steps = match self.sources.contains(&value) {
                true => Steps::VARYING,
                false => Steps::new(
                    along(|steps| steps.lane).or_else(|| self.step_of_part(value)),
                    along(|steps| steps.copy),
                ),
            };
            self.steps[value] = Some(self.within(steps));
        }
        let mut pending = self.waiting[position].clone();
        match &data.exit {
            Exit::Branch(condition, edges) if !self.is_uniform(*condition) => {
                edges.iter().for_each(|edge| self.arrive(position, edge, &mut pending));
                self.go_on(position, &pending);
            }
            exit => {
                for edge in exit.edges() {
                    let mut pending = pending.clone();
                    self.arrive(position, edge, &mut pending);
                    self.go_on(position, &pending);
                }
            }
        }
        // A block that no lane wants is skipped.
        self.go_on(position, &self.waiting[position].clone());
    }

    fn step_of_part(&self, value: Value) -> Option<i64> {
        step_of_part(self.function, self.shape?, value, self.steps(*self.function.args(value).first()?).lane?)
    }

    fn arrive(&mut self, from: usize, edge: &Edge, pending: &mut Waiting) {
        let to = self.loops.position(edge.to);
        let joins = pending.binary_search(&(to as u32)).map_err(|at| pending.insert(at, to as u32)).is_ok();
        for (&param, &arg) in self.function.blocks[edge.to].params.iter().zip(&edge.args) {
            if self.function.op(arg) != Op::Undef || joins {
                let arriving = if joins { self.unknown } else { self.steps(arg) };
                let merged = Some(self.steps[param].map_or(arriving, |steps| steps.meet(arriving)));
                self.changed |= std::mem::replace(&mut self.steps[param], merged) != merged && to <= from;
            } else if self.steps[param].is_none() {
                self.steps[param] = Some(Steps::UNIFORM);
            }
        }
    }

    /// Control goes to the first of `pending`, and the others keep waiting.
    fn go_on(&mut self, from: usize, pending: &[u32]) {
        let Some((&next, rest)) = pending.split_first() else { return };
        let waiting = &mut self.waiting[next as usize];
        for position in rest {
            if let Err(at) = waiting.binary_search(position) {
                waiting.insert(at, *position);
                self.changed |= next as usize <= from;
            }
        }
    }

    /// The step of an instruction along one direction, from those of its operands. With `hopes`, words are taken not
    /// to wrap around.
    fn step(&self, value: Value, operand: &impl Fn(Value) -> Option<i64>, hopes: bool) -> Option<i64> {
        let function = self.function;
        let (ty, args) = (function.ty(value), function.args(value));
        let of = |index: usize| operand(args[index]);
        let extended = |index: usize, is_signed: bool| {
            let is_hoped =
                |step: i64| hopes && function.ty(args[index]) == Type::I32 && step.unsigned_abs() <= MOST_INDEX_STEP;
            of(index).filter(|&step| is_hoped(step) || keeps_step(function, args[index], is_signed, step))
        };
        // If all lanes run one work-item, its effects happen once.
        let once = self.shape.filter(|shape| shape.items() == 1).map(|_| 0);
        let step = match function.op(value) {
            Op::SubGroup(SubGroupOp::Ballot) | Op::Across(_) => return Some(0),
            Op::SubGroup(SubGroupOp::Reduce(_)) if args.len() == 1 => return Some(0),
            Op::SubGroup(SubGroupOp::Shuffle) if self.steps(args[1]).lane == Some(0) && of(1) == Some(0) => {
                return Some(0);
            }
            Op::Host(host) if *host == CLOCK => return Some(0),
            Op::Load(access) if access.volatile => return once,
            Op::Atomic(_) | Op::SubGroup(_) | Op::Call(_) | Op::Result(_) => return once,
            Op::Host(host) if !host.pure => return once,
            // Loads too: the lanes run it at one time.
            _ if (0..args.len()).all(|index| of(index) == Some(0)) => return Some(0),
            Op::Binary(Binary::Add) => of(0)?.wrapping_add(of(1)?),
            Op::Binary(Binary::Sub) => of(0)?.wrapping_sub(of(1)?),
            Op::Binary(Binary::Mul) => of(0)?.wrapping_mul(function.as_signed(args[1])?),
            Op::Binary(Binary::Shl) => of(0)?.wrapping_shl(function.as_const(args[1])? as u32 & (ty.bits() - 1)),
            Op::Binary(Binary::Xor) if function.as_signed(args[1]) == Some(-1) => of(0)?.wrapping_neg(),
            Op::AtMost(_) | Op::InBounds | Op::Convert(Convert::Trunc) => of(0)?,
            Op::Convert(Convert::Bitcast) if !ty.is_float() => of(0)?,
            Op::Convert(how @ (Convert::ZExt | Convert::SExt)) => extended(0, how == Convert::SExt)?,
            Op::Select if of(0) == Some(0) && of(1) == of(2) => of(1)?,
            Op::Offset { scale } => of(0)?.wrapping_add(extended(1, true)?.wrapping_mul(scale.into())),
            _ => return None,
        };
        Some(ty.signed(step as u64))
    }
}

/// Whether an integer still has its step once it is extended, because it cannot wrap around between neighbours.
fn keeps_step(function: &Function, value: Value, is_signed: bool, step: i64) -> bool {
    let ty = function.ty(value);
    match function.op(value) {
        _ if step == 0 || ty == Type::I64 => true,
        Op::InBounds if step.unsigned_abs() <= MOST_INDEX_STEP => true,
        // Two values that have wrapped lie further apart than the range allows.
        _ => {
            let bounds = Bounds::of_value(function, value, BOUNDS_DEPTH);
            (is_signed || bounds.is_natural()) && bounds.max.abs_diff(bounds.min) + step.unsigned_abs() <= ty.all_ones()
        }
    }
}
