//! Finds the loops whose trips may run together in lanes.
//!
//! Each parameter of such a loop grows by a constant or is an integer reduction, which is the same in any order. And no
//! store meets an access of another trip among as many as there are lanes: it is to another object, or both move on by
//! constants and lie far enough apart. Distances are taken modulo 2^32, since addresses that differ there do differ.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::advance::{Advances, add_advances};
use crate::ir::{Binary, Block, Cfg, Function, Loops, Op, Value};
use crate::opt::analysis::alias::{AliasAnalysis, Effect, Location};
use crate::opt::analysis::induction::{Counter, step_of};
use crate::opt::analysis::loop_ends::{Ends, jump_of};
use crate::opt::context::Context;

/// The most accesses of a loop, and the most tests of their distances. Each store is held against all others.
const MOST_ACCESSES: usize = 256;
const MOST_SEPARATIONS: usize = 40;
/// The most bytes by which a store may move on, so that all lanes together stay far below 2^32.
const MOST_ADVANCE: u64 = 1 << 24;

pub struct Independent {
    pub blocks: Vec<Block>,
    pub ends: Ends,
    pub counter: Counter,
    /// By the header's parameters.
    pub carried: Vec<Carried>,
    /// The block that tests the counter, and which of its edges leaves the loop.
    pub bottom: Block,
    pub way_out: usize,
    /// What has to be tested as the kernel runs.
    pub separations: Vec<Separation>,
    /// Each access, and what a trip adds to its address.
    pub accesses: Vec<(Location, Option<i64>)>,
}

#[derive(Clone, Copy)]
pub enum Carried {
    Induction(i64),
    Reduction(Binary),
}

/// Two ranges at a distance that is not known yet, and what each trip moves them on by.
pub struct Separation {
    pub ranges: [Location; 2],
    pub advances: [i64; 2],
}

/// The kernel is normalised.
pub struct Dependences<'a> {
    kernel: &'a Function,
    context: &'a Context<'a>,
    objects: AliasAnalysis,
    homes: SecondaryMap<Value, Option<Block>>,
    cfg: Cfg,
    pub loops: Loops,
}

impl<'a> Dependences<'a> {
    pub fn new(kernel: &'a Function, context: &'a Context) -> Dependences<'a> {
        let (cfg, loops) = Loops::of(kernel);
        let homes = crate::opt::edit::ssa::homes(kernel);
        Dependences { kernel, context, objects: AliasAnalysis::new(kernel), homes, cfg, loops }
    }

    pub fn is_in_loop(&self, value: Value) -> bool {
        self.homes[value].is_some_and(|home| self.loops.innermost(home).is_some())
    }

    pub fn counter(&self, index: usize) -> Option<Counter> {
        Counter::of(self.kernel, (&self.cfg, &self.loops), index, &self.homes)
    }

    pub fn independent(&self, index: usize, lanes: u8) -> Option<Independent> {
        let (kernel, blocks, counter) = (self.kernel, self.loops.blocks(index), self.counter(index)?);
        let &[(bottom, way_out)] = &self.loops.exits(kernel, index)[..] else { return None };
        let ends = Some(Ends::of(&self.cfg, blocks[0])).filter(|ends| kernel.blocks[ends.latch].insts.is_empty())?;
        let carry = |(&param, &next): (&Value, &Value)| match step_of(kernel, ends, param) {
            Some(step) => Some(Carried::Induction(step)),
            None => self.reduction(blocks, param, next).map(Carried::Reduction),
        };
        let carried = kernel.blocks[blocks[0]].params.iter().zip(&jump_of(kernel, ends.latch).args).map(carry);
        let carried: Vec<_> = carried.collect::<Option<_>>()?;

        let mut advances = Advances::with_default(Some(0));
        add_advances(kernel, blocks, ends, &mut advances);
        let mut accesses = Vec::new();
        for &value in blocks.iter().flat_map(|&block| &kernel.blocks[block].insts) {
            match Effect::of(kernel, self.context, value) {
                Effect::Reads(at) => accesses.push((at, false)),
                Effect::Writes(at) => accesses.push((at, true)),
                Effect::None if !matches!(kernel.op(value), Op::Call(_)) => {}
                _ => return None,
            }
        }
        let separations =
            (accesses.len() <= MOST_ACCESSES).then(|| self.separations(&accesses, &advances, lanes))??;
        let accesses = accesses.into_iter().map(|(at, _)| (at, advances[at.pointer])).collect();
        Some(Independent { blocks: blocks.to_vec(), ends, counter, carried, bottom, way_out, separations, accesses })
    }

    /// The one operation by which `next` comes of `param`, if the loop does nothing else with the values in between.
    fn reduction(&self, blocks: &[Block], param: Value, next: Value) -> Option<Binary> {
        use Binary::*;
        let (kernel, mut chain, mut size) = (self.kernel, FxHashSet::from_iter([param]), 0);
        let data = || blocks.iter().map(|&block| &kernel.blocks[block]);
        let passed = || {
            let inner = data().flat_map(|data| data.exit.edges()).filter(|edge| blocks[1..].contains(&edge.to));
            inner.flat_map(|edge| edge.args.iter().zip(&kernel.blocks[edge.to].params))
        };
        while std::mem::replace(&mut size, chain.len()) < chain.len() {
            for &value in data().flat_map(|data| &data.insts) {
                chain.extend(kernel.args(value).iter().any(|arg| chain.contains(arg)).then_some(value));
            }
            for (arg, &param) in passed() {
                chain.extend(chain.contains(arg).then_some(param));
            }
        }
        let mut found = None;
        for &value in data().flat_map(|data| &data.insts).filter(|value| chain.contains(value)) {
            let is_chained: Vec<_> = kernel.args(value).iter().map(|arg| chain.contains(arg)).collect();
            let op = match (kernel.op(value), &is_chained[..]) {
                (Op::Select, [false, true, true]) => continue,
                (Op::Binary(Sub), [true, false]) => Add,
                (Op::Binary(op @ (Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax)), [a, b]) if a != b => op,
                _ => return None,
            };
            (*found.get_or_insert(op) == op).then_some(())?;
        }
        let is_closed = passed().all(|(arg, param)| chain.contains(arg) == chain.contains(param))
            && jump_of(kernel, Ends::of(&self.cfg, blocks[0]).latch)
                .args
                .iter()
                .filter(|arg| chain.contains(arg))
                .eq([&next]);
        found.filter(|_| is_closed && kernel.ty(param).is_int())
    }

    /// `None` if two accesses may meet however far apart their pointers are. The flag tells the stores.
    fn separations(&self, accesses: &[(Location, bool)], advances: &Advances, lanes: u8) -> Option<Vec<Separation>> {
        let hull = |pointer| {
            let own = accesses.iter().map(|access| access.0).filter(|at| at.pointer == pointer);
            own.reduce(Location::hull).expect("the pointer is that of an access")
        };
        let mut found = Vec::<Separation>::new();
        for &(store, _) in accesses.iter().filter(|access| access.1) {
            let advance = advances[store.pointer].filter(|advance| advance.unsigned_abs() <= MOST_ADVANCE)?;
            for &(other, _) in accesses {
                if other.pointer == store.pointer {
                    let meets = |trips: i64| {
                        let distance = i64::from(other.offset) - i64::from(store.offset) + trips * advance;
                        (1 - i64::from(other.bytes)..store.bytes.into()).contains(&distance)
                    };
                    (1..lanes.into()).all(|trips| !meets(trips) && !meets(-trips)).then_some(())?;
                } else if self.objects.may_overlap(self.context, store, other) {
                    let is_modest = advances[other.pointer].is_some_and(|other| other.unsigned_abs() <= MOST_ADVANCE);
                    (is_modest && found.len() < MOST_SEPARATIONS).then_some(())?;
                    let pointers = [store.pointer.min(other.pointer), store.pointer.max(other.pointer)];
                    if !found.iter().any(|known| known.ranges.map(|at| at.pointer) == pointers) {
                        let advances = pointers.map(|pointer| advances[pointer].expect("both are modest"));
                        found.push(Separation { ranges: pointers.map(hull), advances });
                    }
                }
            }
        }
        Some(found)
    }
}
