//! Puts the trips of loops into lanes, for kernels that are written as for a CPU: few work-items, each with long runs
//! of its own. All lanes then run one item, so everything outside those loops is uniform.
//!
//! ```text
//!                                            sums = (sum, 0, 0, ..)
//! loop: sum += from[i]; i += 1      ->       while 16 trips are left: sums += from[i + lane]; i += 16
//!                                            if lane < the trips left: sums += from[i + lane]
//!                                            sum = reduce.add sums
//! ```
//!
//! The trips must be independent. The loop itself stays for those that lanes cannot take: all of them if its accesses
//! lie too near each other or its counter may wrap around, and the last few if the target has no masks, or if any other
//! value than a reduction leaves.

use rustc_hash::FxHashMap;

use crate::ir::{Across, Binary, Block, Builder, Edge, Emit, Exit, Function, Input, Op, Ordering, Type, Value, Values};
use crate::jit::spmd::analysis::dependence::{Carried, Independent, Separation};
use crate::opt::analysis::loop_ends::jump_of;
use crate::opt::edit::clone::Copies;

/// The most instructions of a loop that gets a masked copy for its last trips.
const MOST_MASKED: usize = 400;

pub fn spread(kernel: &mut Function, loops: &[Independent], lanes: u8, has_masks: bool) {
    let mut b = Builder::take(kernel);
    loops.iter().for_each(|this| Spreader { b: &mut b, this, lanes }.spread(has_masks));
    *kernel = b.finish();
}

struct Spreader<'a> {
    b: &'a mut Builder,
    this: &'a Independent,
    lanes: u8,
}

impl Spreader<'_> {
    fn spread(&mut self, has_masks: bool) {
        let Independent { blocks, counter, bottom, .. } = self.this;
        let (header, lanes) = (blocks[0], u32::from(self.lanes));
        let at = self.b.function.blocks[header].params.iter().position(|&param| param == counter.value);
        let (at, leaving) = (at.expect("it is a parameter"), self.leaving_reductions());
        let [(head, state), (onward, after_pass), (done, last)] = [(); 3].map(|()| self.block_with_state());
        let [enter, rest] = [(); 2].map(|()| self.b.new_block());
        self.b.span = self.b.function.blocks[*bottom].exit_span;
        let size: usize = blocks.iter().map(|&block| self.b.function.blocks[block].insts.len()).sum();
        let is_masked = has_masks && size <= MOST_MASKED && leaving.is_some();
        self.start(head, is_masked);

        self.b.switch_to(head);
        self.test_drifting(&state);
        let is_whole = counter.trips(&self.b.function).is_some_and(|trips| trips.is_multiple_of(lanes.into()));
        let has_enough = match leaving {
            Some(_) if is_whole => self.b.constant(Type::BOOL, 1),
            Some(_) => counter.goes_on_for(self.b, state[at], lanes - 1),
            None => counter.goes_on_for(self.b, state[at], lanes),
        };
        self.b.branch(has_enough, enter, rest);
        self.b.switch_to(enter);
        self.pass(&state, onward);

        self.b.switch_to(onward);
        let all = self.b.number(Type::I32, lanes);
        let next = self.after_trips(&after_pass, all);
        let goes_on = counter.goes_on_to(self.b, next[at]);
        let Some(leaving) = leaving else {
            self.b.jump(Edge::new(head, &next));
            return self.finish_one_by_one(rest, &state);
        };
        self.b.branch(goes_on, Edge::new(head, &next), Edge::new(done, &next));

        if is_masked {
            self.b.switch_to(rest);
            let (lane, masked) = (self.lane(), self.b.new_block());
            let trips = self.b.resize(lane, self.b.ty(state[at]), false);
            let (is_first, is_reached) = (self.b.equal(lane, 0), counter.goes_on_for(self.b, state[at], trips));
            let is_due = self.b.or(is_first, is_reached);
            self.b.branch(is_due, masked, Edge::new(done, &state));
            self.b.switch_to(masked);
            self.pass(&state, done);
        } else {
            self.finish_one_by_one(rest, &state);
        }
        self.b.switch_to(done);
        // The lanes must meet here. If edges were led past an empty block, values behind it would seem to vary.
        self.b.emit(Op::Fence(Ordering::OF_PROGRAM), Type::VOID, &[]);
        let totals = self.reduced(&last);
        let after = self.b.function.blocks[*bottom].exit.edges()[self.this.way_out].to;
        self.b.jump(Edge { to: after, args: leaving.into_iter().map(|at| totals[at]).collect() });
    }

    /// For each value that leaves the loop, which of the header's parameters it is the reduction of.
    fn leaving_reductions(&self) -> Option<Vec<usize>> {
        let (function, this) = (&self.b.function, self.this);
        let reduction = |value: &Value| {
            let at = jump_of(function, this.ends.latch).args.iter().position(|next| next == value)?;
            matches!(this.carried[at], Carried::Reduction(_)).then_some(at)
        };
        function.blocks[this.bottom].exit.edges()[this.way_out].args.iter().map(reduction).collect()
    }

    /// A block that takes what the header does: the inductions of the first lane, and each lane's own reductions.
    fn block_with_state(&mut self) -> (Block, Vec<Value>) {
        let (block, function) = (self.b.new_block(), &mut self.b.function);
        let params = function.blocks[self.this.blocks[0]].params.clone();
        (block, params.into_iter().map(|param| function.add_param(block, function.ty(param))).collect())
    }

    fn lane(&mut self) -> Value {
        let lane = self.b.input(Input::Lane, Type::I32);
        self.b.emit(Op::AtMost(u32::from(self.lanes) - 1), Type::I32, &[lane])
    }

    /// Ends the preheader anew, with the tests of distances. A masked pass takes it for granted that it is the last.
    fn start(&mut self, head: Block, is_masked: bool) {
        let (header, starts) = (self.this.blocks[0], jump_of(&self.b.function, self.this.ends.preheader).args.clone());
        self.b.switch_to(self.this.ends.preheader);
        let mut is_allowed = self.are_apart(&starts, false);
        if is_masked {
            let ends_at_bound = self.this.counter.ends_at_bound(self.b);
            is_allowed = self.b.and(is_allowed, ends_at_bound);
        }
        let lane = self.lane();
        let is_first = self.b.equal(lane, 0);
        let initial = |(&start, &carried)| match carried {
            Carried::Reduction(Binary::Add | Binary::Xor) => self.b.select(is_first, start, 0),
            Carried::Reduction(Binary::Mul) => self.b.select(is_first, start, 1),
            _ => start,
        };
        let args = starts.iter().zip(&self.this.carried).map(initial).collect();
        self.b.branch(is_allowed, Edge { to: head, args }, Edge { to: header, args: starts });
    }

    /// Ranges that move on at different rates may come near each other in any pass.
    fn test_drifting(&mut self, state: &[Value]) {
        if self.this.separations.iter().any(drifts) {
            let (are_apart, [apart, near]) = (self.are_apart(state, true), [(); 2].map(|()| self.b.new_block()));
            self.b.branch(are_apart, apart, near);
            self.finish_one_by_one(near, state);
            self.b.switch_to(apart);
        }
    }

    /// Tests either the separations that drift or the others, for the pass that starts with this state.
    fn are_apart(&mut self, state: &[Value], drifting: bool) -> Value {
        let params = self.b.function.blocks[self.this.blocks[0]].params.iter().copied();
        let (mut first_trip, yes) = (params.zip(state.iter().copied()).collect(), self.b.constant(Type::BOOL, 1));
        self.this.separations.iter().filter(|separation| drifts(separation) == drifting).fold(yes, |all, separation| {
            let is_apart = self.is_apart(separation, &mut first_trip);
            self.b.and(all, is_apart)
        })
    }

    fn is_apart(
        &mut self,
        &Separation { ranges, advances }: &Separation,
        first_trip: &mut FxHashMap<Value, Value>,
    ) -> Value {
        let [first, second] = ranges.map(|range| {
            let pointer = self.in_first_trip(range.pointer, first_trip);
            let address = self.b.bitcast(pointer, Type::I64);
            let word = self.b.resize(address, Type::I32, false);
            self.b.add(word, range.offset)
        });
        // The bytes that all trips of a pass cover, from each address.
        let [(low, high), (other_low, other_high)] = [0, 1].map(|side| {
            let last = advances[side] * i64::from(self.lanes - 1);
            (last.min(0), last.max(0) + i64::from(ranges[side].bytes))
        });
        let (distance, meeting) = (self.b.sub(first, second), (other_high - low) - (other_low - high) - 1);
        let shifted = self.b.sub(distance, other_low - high + 1);
        let is_far = if meeting < 1 << 32 { self.b.uge(shifted, meeting) } else { self.b.constant(Type::BOOL, 0) };
        let is_same = self.b.equal(distance, 0);
        let keeps_to_trips =
            advances[0] == advances[1] && ranges.iter().all(|at| u64::from(at.bytes) <= advances[0].unsigned_abs());
        if keeps_to_trips { self.b.or(is_far, is_same) } else { is_far }
    }

    /// Computes a value that has an advance, and so comes of pure operations on inductions and invariants.
    fn in_first_trip(&mut self, value: Value, known: &mut FxHashMap<Value, Value>) -> Value {
        let is_inside = || self.this.blocks.iter().any(|&block| self.b.function.blocks[block].insts.contains(&value));
        if !known.contains_key(&value) && is_inside() {
            let inst = self.b.function.insts[value].clone();
            let args: Values = inst.args.iter().map(|&arg| self.in_first_trip(arg, known)).collect();
            known.insert(value, self.b.emit(inst.op, inst.ty, &args));
        }
        known.get(&value).copied().unwrap_or(value)
    }

    /// Ends the block in hand with one trip in each lane, and goes on to `then`.
    fn pass(&mut self, state: &[Value], then: Block) {
        let (lane, copy) = (self.lane(), Copies::within(&mut self.b.function, &self.this.blocks));
        let own = self.after_trips(state, lane);
        self.b.jump(Edge::new(copy.blocks[&self.this.blocks[0]], &own));
        let nexts = jump_of(&self.b.function, self.this.ends.latch).args.iter().zip(state).zip(&self.this.carried);
        let args = nexts
            .map(|((&next, &now), carried)| if let Carried::Reduction(_) = carried { copy.value(next) } else { now });
        let onward = Edge { to: then, args: args.collect() };
        self.b.function.blocks[copy.blocks[&self.this.bottom]].exit = Exit::Jump(onward);
    }

    fn finish_one_by_one(&mut self, rest: Block, state: &[Value]) {
        self.b.switch_to(rest);
        let totals = self.reduced(state);
        self.b.jump(Edge::new(self.this.blocks[0], &totals));
    }

    fn reduced(&mut self, state: &[Value]) -> Vec<Value> {
        let total = |(&value, &carried): (&Value, &Carried)| match carried {
            Carried::Reduction(op) => self.b.emit(Op::Across(Across::Reduce(op)), self.b.ty(value), &[value]),
            Carried::Induction(_) => value,
        };
        state.iter().zip(&self.this.carried).map(total).collect()
    }

    fn after_trips(&mut self, state: &[Value], trips: Value) -> Vec<Value> {
        let advanced = |(&value, &carried): (&Value, &Carried)| {
            let (Carried::Induction(step), ty) = (carried, self.b.ty(value)) else { return value };
            let trips = self.b.resize(trips, ty.as_int(), false);
            let distance = self.b.mul(trips, step);
            if ty.is_ptr() { self.b.offset(value, distance, 1) } else { self.b.add(value, distance) }
        };
        state.iter().zip(&self.this.carried).map(advanced).collect()
    }
}

fn drifts(separation: &Separation) -> bool {
    separation.advances[0] != separation.advances[1]
}
