//! Puts the trips of loops into lanes, for kernels that are written as for a CPU: few work-items, each with a long
//! run of its own. All lanes then run one item, so everything outside those loops is uniform.
//!
//! ```text
//! loop: to[i] = from[i]; i += 1      ->      while 16 trips are left: to[i + lane] = from[i + lane]; i += 16
//!                                            loop: to[i] = from[i]; i += 1
//! ```
//!
//! Trips are independent if each parameter of the loop grows by a constant, no value leaves it, and each store either
//! cannot meet another access or shares its pointer and moves on by more than both touch. Addresses that differ modulo
//! 2^32 do differ.

use crate::ir::{Block, Builder, Cfg, Edge, Emit, Exit, Function, Input, Loops, Op, Type, Value};
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::advance::{Advances, add_advances};
use crate::jit::spmd::cost::bundling::PIECE;
use crate::opt::analysis::alias::{AliasAnalysis, Effect, Location};
use crate::opt::analysis::induction::{Counter, step_of};
use crate::opt::analysis::loop_ends::Ends;
use crate::opt::context::Context;
use crate::opt::edit::clone::Copies;
use crate::opt::edit::ssa;

/// The most instructions of a kernel, and accesses of a loop. Each store is held against all others.
const MOST_INSTRUCTIONS: usize = 2000;
const MOST_ACCESSES: usize = 128;

/// The loops of a kernel whose trips do not depend on each other.
pub struct Spread {
    loops: Vec<Independent>,
    /// They hold all of the kernel's loops, are known to be long, and walk through memory in order.
    pub is_promising: bool,
}

struct Independent {
    blocks: Vec<Block>,
    ends: Ends,
    counter: Counter,
    /// What each trip adds to each parameter of the header.
    steps: Vec<i64>,
    /// The block that tests the counter, and the one that follows the loop.
    bottom: Block,
    after: Block,
    is_sequential: bool,
}

impl Spread {
    /// The kernel is normalised.
    pub fn find(kernel: &Function, context: &Context, lanes: u8) -> Option<Spread> {
        // Lanes that run one item must not repeat an effect, nor keep private objects of their own.
        let is_plain = |value| {
            !matches!(Effect::of(kernel, context, value), Effect::Synchronises)
                && !matches!(kernel.op(value), Op::Call(_))
        };
        let (cfg, loops) = (kernel.size() <= MOST_INSTRUCTIONS).then(|| Loops::of(kernel))?;
        if loops.all.is_empty()
            || !kernel.placed().all(is_plain)
            || kernel.uses().any(|value| matches!(kernel.op(value), Op::SlotAddr(_)))
        {
            return None;
        }

        let finder =
            Finder { kernel, context, objects: AliasAnalysis::new(kernel), homes: ssa::homes(kernel), cfg, loops };
        let (mut found, mut holds_one) = (Vec::new(), vec![false; finder.loops.all.len()]);
        for (index, this) in finder.loops.all.iter().enumerate() {
            if !holds_one[index]
                && let Some(independent) = finder.independent(index)
            {
                holds_one[index] = true;
                found.push(independent);
            }
            this.parent.into_iter().for_each(|parent| holds_one[parent] |= holds_one[index]);
        }
        let is_long =
            |one: &Independent| one.counter.likely_trips(kernel).is_some_and(|trips| trips >= 2 * u64::from(lanes));
        let is_promising = !holds_one.contains(&false) && found.iter().all(|one| one.is_sequential && is_long(one));
        (!found.is_empty()).then_some(Spread { loops: found, is_promising })
    }

    /// Puts a loop of `lanes` trips at a time before each loop, which is left with the last few.
    pub fn apply(&self, kernel: Function, lanes: u8) -> Function {
        let mut b = Builder::new(kernel);
        self.loops.iter().for_each(|independent| independent.spread(&mut b, lanes));
        b.finish()
    }
}

struct Finder<'a> {
    kernel: &'a Function,
    context: &'a Context<'a>,
    objects: AliasAnalysis,
    homes: cranelift_entity::SecondaryMap<Value, Option<Block>>,
    cfg: Cfg,
    loops: Loops,
}

impl Finder<'_> {
    fn independent(&self, index: usize) -> Option<Independent> {
        let (kernel, blocks) = (self.kernel, self.loops.blocks(index));
        let counter = Counter::of(kernel, (&self.cfg, &self.loops), index, &self.homes)?;
        let &[(bottom, way)] = &self.loops.exits(kernel, index)[..] else { return None };
        let after = Some(&kernel.blocks[bottom].exit.edges()[way]).filter(|edge| edge.args.is_empty())?.to;
        let ends = Ends::of(&self.cfg, blocks[0]);
        let steps =
            kernel.blocks[blocks[0]].params.iter().map(|&param| step_of(kernel, ends, param)).collect::<Option<_>>()?;

        let mut advances = Advances::with_default(Some(0));
        add_advances(kernel, blocks, ends, &mut advances);
        let insts = blocks.iter().flat_map(|&block| &kernel.blocks[block].insts);
        let access = |&value| match Effect::of(kernel, self.context, value) {
            Effect::Reads(at) => Some((at, false)),
            Effect::Writes(at) => Some((at, true)),
            _ => None,
        };
        let accesses: Vec<_> = insts.filter_map(access).collect();
        // What two accesses of one pointer touch in a trip must end before what they touch in the next.
        let stay_apart = |a: Location, b: Location| {
            if a.pointer != b.pointer {
                return !self.objects.may_overlap(self.context, a, b);
            }
            let span = (a.offset + a.bytes as i32).max(b.offset + b.bytes as i32) - a.offset.min(b.offset);
            advances[a.pointer].is_some_and(|advance| (span as u64..=PIECE.into()).contains(&advance.unsigned_abs()))
        };
        let mut stores = accesses.iter().filter(|access| access.1).peekable();
        let is_independent = accesses.len() <= MOST_ACCESSES
            && stores.peek().is_some()
            && stores.all(|store| accesses.iter().all(|other| stay_apart(store.0, other.0)));
        let is_sequential = accesses
            .iter()
            .all(|(at, _)| advances[at.pointer].is_some_and(|advance| advance.unsigned_abs() <= PIECE.into()));
        (is_independent && kernel.blocks[ends.latch].insts.is_empty()).then(|| Independent {
            blocks: blocks.to_vec(),
            ends,
            counter,
            steps,
            bottom,
            after,
            is_sequential,
        })
    }
}

impl Independent {
    fn spread(&self, b: &mut Builder, lanes: u8) {
        let (header, [head, enter, onward]) = (self.blocks[0], [(); 3].map(|()| b.new_block()));
        let params = b.function.blocks[header].params.clone();
        let state: Vec<_> = params.iter().map(|&param| b.function.add_param(head, b.function.ty(param))).collect();
        let counter = params.iter().position(|&param| param == self.counter.value).expect("it is a parameter");
        let copy = Copies::within(&mut b.function, &self.blocks);
        b.function.blocks[self.ends.preheader].exit.edges_mut()[0].to = head;
        b.function.blocks[copy.blocks[&self.bottom]].exit = Exit::Jump(onward.into());
        b.span = b.function.blocks[self.bottom].exit_span;

        b.switch_to(head);
        let has_enough = self.counter.goes_on_for(b, state[counter], usize::from(lanes) - 1);
        b.branch(has_enough, enter, Edge::new(header, &state));

        b.switch_to(enter);
        let lane = b.input(Input::Item(Shape::TRIPS), Type::I32);
        let lane = b.emit(Op::AtMost(u32::from(lanes) - 1), Type::I32, &[lane]);
        let own = self.after_trips(b, &state, lane);
        b.jump(Edge::new(copy.blocks[&header], &own));

        b.switch_to(onward);
        let all = b.number(Type::I32, u32::from(lanes));
        let next = self.after_trips(b, &state, all);
        let goes_on = self.counter.goes_on_to(b, next[counter]);
        b.branch(goes_on, Edge::new(head, &next), self.after);
    }

    fn after_trips(&self, b: &mut Builder, state: &[Value], trips: Value) -> Vec<Value> {
        let advanced = |(&value, &step): (&Value, &i64)| {
            let ty = b.ty(value);
            let trips = b.resize(trips, ty.as_int(), false);
            let distance = b.mul(trips, step);
            if ty.is_ptr() { b.offset(value, distance, 1) } else { b.add(value, distance) }
        };
        state.iter().zip(&self.steps).map(advanced).collect()
    }
}
