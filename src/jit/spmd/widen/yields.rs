//! Lets a pass that waits in a loop give way to the other passes of its group, so that sub-groups make progress
//! independently.
//!
//! ```text
//! for each pass:                       do for each pass that has not ended:
//!     while (!load flag) {}      ->        go to its start, or restore its values and go to `poll`
//!     ..                                   poll: while (!load flag) { if it has spun for long { save; next pass } }
//!                                          ..
//!                                      while a pass has given way
//! ```
//!
//! It works on widened code, where masks and the state of waiting lanes are plain values. So the items of a pass meet
//! exactly as they would otherwise. Passes may run in any order between barriers, and this only cuts that order finer.

use std::ops::Range;

use cranelift_entity::EntityRef;

use super::memory::{read, write};
use crate::ir::{Block, Builder, Edge, Emit, Function, Type, Value, Var};
use crate::opt::edit::ssa;
use crate::opt::passes::reducible::make_reducible;

/// The trips after which a pass gives way in a loop that seems to get on by itself. It may yet be waiting.
const PATIENCE: u32 = 1 << 16;
/// The same in a loop that only waits, perhaps for another thread.
const SPINS: u32 = 32;

/// The loop that repeats the loops over passes until all have ended.
pub struct Rounds {
    head: Block,
    is_first: Value,
    has_yielded: Var,
}

impl Rounds {
    pub fn open(b: &mut Builder) -> Rounds {
        let (head, [no, yes]) = (b.new_block(), [0, 1].map(|bit| b.constant(Type::BOOL, bit)));
        b.jump(Edge::new(head, &[yes]));
        b.switch_to(head);
        Rounds { head, is_first: b.function.add_param(head, Type::BOOL), has_yielded: b.variable(no) }
    }

    pub fn close(self, b: &mut Builder) {
        let (again, no, done) = (b.get(self.has_yielded), b.constant(Type::BOOL, 0), b.new_block());
        b.branch(again, Edge::new(self.head, &[no]), done);
        b.switch_to(done);
    }
}

/// The code of a pass that can be left and entered again.
pub struct Coroutine {
    /// Memory of the pass's own. It starts with the number of the place at which to go on, or zero after its end.
    area: Value,
    has_yielded: Var,
    trips: Var,
    /// Where later rounds enter, and where the next pass comes.
    dispatch: Block,
    next: Block,
    blocks: Range<usize>,
    /// The blocks in which it gives way, and goes on. Until [`connect`], one leads straight to the other.
    pauses: Vec<[Block; 2]>,
}

impl Coroutine {
    pub fn open(b: &mut Builder, rounds: &Rounds, area: Value) -> Coroutine {
        let zero = b.constant(Type::I32, 0);
        let (trips, [dispatch, next, start]) = (b.variable(zero), [(); 3].map(|()| b.new_block()));
        b.branch(rounds.is_first, start, dispatch);
        b.switch_to(start);
        let (has_yielded, blocks) = (rounds.has_yielded, start.index()..start.index());
        Coroutine { area, has_yielded, trips, dispatch, next, blocks, pauses: Vec::new() }
    }

    /// Takes the edge back of a loop that polls.
    pub fn repeat(&mut self, b: &mut Builder, back: Edge, advances: bool) {
        let (before, pause @ [leave, resume]) = (b.get(self.trips), [(); 2].map(|()| b.new_block()));
        let trips = b.add(before, if advances { 1 } else { PATIENCE / SPINS });
        b.set(self.trips, trips);
        let is_due = b.uge(trips, PATIENCE);
        b.branch(is_due, leave, back.clone());
        for (block, onward) in [(leave, resume.into()), (resume, back)] {
            b.switch_to(block);
            b.mark_cold();
            b.jump(onward);
        }
        self.pauses.push(pause);
    }

    pub fn close(mut self, b: &mut Builder) -> Coroutine {
        self.blocks.end = b.function.blocks.len();
        self.leave(b, 0);
        b.switch_to(self.next);
        self
    }

    fn leave(&self, b: &mut Builder, place: u64) {
        let place = b.constant(Type::I32, place);
        write(b, self.area, 0, place);
        b.jump(self.next);
    }

    /// Saves and restores these variables at each pause. Gives the bytes of the area.
    fn connect(&self, b: &mut Builder, live: &[Vec<Var>]) -> u64 {
        let (mut cases, mut most) = (Vec::new(), 0);
        for ((place, &[leave, resume]), vars) in (1..).zip(&self.pauses).zip(live) {
            let (enter, mut end) = (b.new_block(), Type::I32.bytes());
            for &var in vars {
                let ty = b.function.vars[var];
                let stored = if ty.is_bool() { ty.with_scalar(Type::I32) } else { ty };
                let bytes = stored.bytes() * u32::from(ty.lanes);
                let offset = end.next_multiple_of(bytes.min(64));
                end = offset + bytes;
                b.switch_to(leave);
                let value = b.get(var);
                let value = if ty.is_bool() { b.resize(value, stored, true) } else { value };
                write(b, self.area, offset as i32, value);
                b.switch_to(enter);
                let value = read(b, stored, self.area, offset as i32);
                let value = if ty.is_bool() { b.unequal(value, 0) } else { value };
                b.set(var, value);
            }
            b.switch_to(enter);
            b.mark_cold();
            b.jump(resume);
            b.switch_to(leave);
            let yes = b.constant(Type::BOOL, 1);
            b.set(self.has_yielded, yes);
            self.leave(b, place);
            cases.push((place, enter));
            most = most.max(end);
        }
        b.switch_to(self.dispatch);
        let place = read(b, Type::I32, self.area, 0);
        b.switch(place, &cases, self.next);
        most.into()
    }
}

/// Makes the pauses real in a function that is otherwise whole. Gives the most bytes that an area needs.
pub fn connect(function: &mut Function, coroutines: &[Coroutine]) -> u64 {
    let owners = || coroutines.iter().flat_map(|owner| owner.pauses.iter().map(move |pause| (owner, pause[1])));
    let (homes, resumes) = (ssa::homes(function), Vec::from_iter(owners().map(|(_, resume)| resume)));
    let mut live = ssa::live_into(function, &resumes);
    // What is computed around a pass is the same when it goes on.
    for (values, (owner, _)) in live.iter_mut().zip(owners()) {
        values.retain(|&value| homes[value].is_some_and(|home| owner.blocks.contains(&home.index())));
    }
    let vars = ssa::variables_for(function, live.iter().flatten().copied());
    ssa::demote(function, &vars, |value, block| homes[value] != Some(block));
    let mut live = live.iter().map(|values| Vec::from_iter(values.iter().filter_map(|&value| vars[value])));
    let (mut b, mut bytes) = (Builder::take(function), 0);
    for coroutine in coroutines {
        bytes = bytes.max(coroutine.connect(&mut b, &Vec::from_iter(live.by_ref().take(coroutine.pauses.len()))));
    }
    *function = b.finish();
    bytes
}

/// A pass goes on in the middle of the loops around one that polls, which later stages do not allow.
pub fn restructure(function: &mut Function) {
    ssa::construct(function);
    make_reducible(function);
}
