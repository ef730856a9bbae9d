//! Widens the operations of a sub-group, whose work-items are the lanes of all copies of one pass.
//!
//! ```text
//! r = subgroupreduce[add] x      ->      s = add (select mask0, x0, 0), (select mask1, x1, 0)
//!                                        s = add s, (permute s, lane ^ 4);  ...;  r = first s
//! ```
//!
//! An idle lane puts in the neutral operand. Each round pairs the same work-items however they are spread over lanes and
//! copies, so floating-point results are the same on every back end.

use super::Widener;
use super::forms::Form;
use super::lanewise::element;
use super::memory::{place, read, write};
use crate::ir::{Binary, Builder, Emit, Input, Op, SubGroupOp, Type, Value, WideOp, eval};

/// How many levels of instructions are searched for the sources of a shuffle.
const DEPTH: u32 = 5;

/// Combines the values of two work-items. A minimum or a maximum passes over a NaN.
pub fn combine(b: &mut Builder, op: Binary, earlier: Value, later: Value) -> Value {
    let combined = b.binary(op, earlier, later);
    if !matches!(op, Binary::FMin | Binary::FMax) {
        return combined;
    }
    let is_number = b.equal(later, later);
    b.select(is_number, combined, earlier)
}

/// Gives each work-item the value of the one so many places before it, and the first ones `filling`.
fn shifted(b: &mut Builder, vectors: &[Value], distance: usize, filling: Value) -> Vec<Value> {
    let lanes = usize::from(b.ty(filling).lanes);
    let before = |copy: usize, back| copy.checked_sub(back).map_or(filling, |copy| vectors[copy]);
    let shift = |copy| match (distance / lanes, distance % lanes) {
        (whole, 0) => before(copy, whole),
        // The filling is the same in all lanes, so it can stay in place, and needs only a blend.
        (whole, rest) if copy == whole => b.permute(filling, vectors[0], |lane| {
            lane.checked_sub(rest as u64).map_or(lane, |source| lanes as u64 + source)
        }),
        (whole, _) if copy < whole => filling,
        (whole, rest) => b.permute(before(copy, whole + 1), before(copy, whole), |lane| lane + (lanes - rest) as u64),
    };
    (0..vectors.len()).map(shift).collect()
}

/// Each round doubles the run of predecessors that a value covers.
fn inclusive_scan(b: &mut Builder, op: Binary, mut vectors: Vec<Value>, neutral: Value) -> Vec<Value> {
    let (ty, copies) = (b.ty(neutral), vectors.len());
    // Integers may be combined in any order, so a copy can take the total of those before it at once.
    let span = usize::from(ty.lanes) * if ty.is_float() { copies } else { 1 };
    for level in 0..span.ilog2() {
        for run in vectors.chunks_mut(span / usize::from(ty.lanes)) {
            for (earlier, own) in shifted(b, run, 1 << level, neutral).into_iter().zip(run) {
                *own = if earlier == neutral { *own } else { combine(b, op, earlier, *own) };
            }
        }
    }
    for copy in (1..copies).filter(|_| !ty.is_float()) {
        let total = b.permute(vectors[copy - 1], vectors[copy - 1], |_| u64::from(ty.lanes) - 1);
        vectors[copy] = b.binary(op, total, vectors[copy]);
    }
    vectors
}

/// Combines each work-item's value with that of the one whose id differs in the bit `distance`.
fn butterfly(b: &mut Builder, op: Binary, vectors: &[Value], distance: usize) -> Vec<Value> {
    let (lanes, bit) = (usize::from(b.ty(vectors[0]).lanes), distance as u64);
    let round = |copy: usize| {
        let (own, other) = (vectors[copy], copy ^ (distance / lanes));
        if other != copy {
            return combine(b, op, vectors[copy.min(other)], vectors[copy.max(other)]);
        }
        if op.commutes() {
            let swapped = b.permute(own, own, |lane| lane ^ bit);
            return b.binary(op, own, swapped);
        }
        // Both must choose the same one of two zeros.
        let (lower, upper) = (b.permute(own, own, |lane| lane & !bit), b.permute(own, own, |lane| lane | bit));
        combine(b, op, lower, upper)
    };
    (0..vectors.len()).map(round).collect()
}

/// A vector whose first lane has all work-items combined. The far pairs come first, since they halve the copies.
pub fn total(b: &mut Builder, op: Binary, mut vectors: Vec<Value>) -> Value {
    while vectors.len() > 1 {
        let (lower, upper) = vectors.split_at(vectors.len() / 2);
        vectors = lower.iter().zip(upper).map(|(&lower, &upper)| combine(b, op, lower, upper)).collect();
    }
    (0..b.ty(vectors[0]).lanes.ilog2()).rfold(vectors[0], |vector, level| {
        let upper = b.permute(vector, vector, |lane| lane ^ 1 << level);
        combine(b, op, vector, upper)
    })
}

impl Widener<'_, '_> {
    pub(super) fn sub_group(&mut self, value: Value, op: SubGroupOp) {
        let (args, ty) = (self.source.args(value), self.source.ty(value));
        let vectors = match op {
            SubGroupOp::Barrier => return,
            SubGroupOp::Ballot => {
                let ballot = self.ballot(Some(args[0]));
                return self.define(value, |_, _| Form::Scalar(ballot));
            }
            SubGroupOp::Shuffle if self.lane_step(value).is_some() => {
                return self.define(value, |this, copy| Form::Scalar(this.broadcast(value, copy)));
            }
            SubGroupOp::Shuffle => return self.shuffle(value),
            SubGroupOp::Reduce(op) if args.len() == 1 => {
                let (operands, _) = self.operands(args[0], op);
                let total = total(self.b, op, operands);
                let total = self.b.wide(WideOp::First, ty, &[total]);
                return self.define(value, |_, _| Form::Scalar(total));
            }
            SubGroupOp::Reduce(op) => self.reduce_clusters(op, args[0], args[1]),
            SubGroupOp::InclusiveScan(op) => {
                let (operands, neutral) = self.operands(args[0], op);
                inclusive_scan(self.b, op, operands, neutral)
            }
            SubGroupOp::ExclusiveScan(op) => {
                let (operands, neutral) = self.operands(args[0], op);
                let inclusive = inclusive_scan(self.b, op, operands.clone(), neutral);
                match op {
                    Binary::Add => inclusive.into_iter().zip(operands).map(|(sum, own)| self.b.sub(sum, own)).collect(),
                    _ => shifted(self.b, &inclusive, 1, neutral),
                }
            }
        };
        self.define(value, |_, copy| Form::Vector(vectors[copy]));
    }

    /// A value in each copy with the neutral operand in its idle lanes, and a vector of that operand.
    fn operands(&mut self, value: Value, op: Binary) -> (Vec<Value>, Value) {
        let ty = self.source.ty(value);
        let neutral = self.b.constant(self.vector_type(ty), op.neutral(ty).expect("the verifier has seen to it"));
        let copies = 0..self.copies();
        let operand = |copy| {
            let own = self.vector(value, copy);
            self.b.select(self.masks[copy], own, neutral)
        };
        (copies.map(operand).collect(), neutral)
    }

    /// A size that is a constant, as it should be, leaves only the rounds that it needs.
    fn reduce_clusters(&mut self, op: Binary, value: Value, size: Value) -> Vec<Value> {
        let (mut vectors, _) = self.operands(value, op);
        for level in (0..(usize::from(self.lanes()) * self.copies()).ilog2()).rev() {
            for (copy, combined) in butterfly(self.b, op, &vectors, 1 << level).into_iter().enumerate() {
                let size = self.vector(size, copy);
                let is_within = self.b.ugt(size, 1 << level);
                vectors[copy] = self.b.select(is_within, combined, vectors[copy]);
            }
        }
        vectors
    }

    /// Puts a value of all work-items into memory, in 32 or 64 bits each, and gives its address and the type there.
    /// That serves all shuffles of it in one block, such as the broadcasts from each lane in a matrix product.
    fn spill_items(&mut self, value: Value) -> (Value, Type) {
        let ty = self.vector_type(self.source.ty(value));
        let word = if ty.bits() >= 32 { ty } else { ty.with_scalar(Type::I32) };
        if let Some(&area) = self.spilled.get(&value) {
            return (area, word);
        }
        let bytes = u32::from(ty.lanes) * word.bytes();
        let area = self.unit.reserve(u64::from(bytes) * self.copies() as u64, 64);
        let area = self.scratch(area);
        for copy in 0..self.copies() {
            let vector = self.vector(value, copy);
            let words = self.with_bits(vector, word);
            write(self.b, area, (copy as u32 * bytes) as i32, words);
        }
        self.spilled.insert(value, area);
        (area, word)
    }

    /// The same low bits in another type.
    fn with_bits(&mut self, value: Value, ty: Type) -> Value {
        if self.b.ty(value) == ty {
            return value;
        }
        let bits = self.b.bitcast(value, self.b.ty(value).as_int());
        let bits = self.b.resize(bits, ty.as_int(), false);
        self.b.bitcast(bits, ty)
    }

    /// A shuffle whose source is the same in all lanes of a copy.
    fn broadcast(&mut self, shuffle: Value, copy: usize) -> Value {
        let (args, ty) = (self.source.args(shuffle), self.source.ty(shuffle));
        if self.uniformity.is_uniform(args[0]) {
            return self.scalar(args[0], 0);
        }
        let ((area, word), index) = (self.spill_items(args[0]), self.scalar(args[1], copy));
        let index = self.b.and(index, u32::from(self.lanes()) * self.copies() as u32 - 1);
        let address = element(self.b, area, index, word.lane());
        let word = read(self.b, word.lane(), address, 0);
        self.with_bits(word, ty)
    }

    fn shuffle(&mut self, shuffle: Value) {
        let (args, lanes) = (self.source.args(shuffle), u32::from(self.lanes()));
        let ty = self.vector_type(self.source.ty(shuffle));
        let offered: Vec<_> = (0..self.copies()).map(|copy| self.vector(args[0], copy)).collect();
        self.define(shuffle, |this, copy| {
            if let Some(permuted) = this.permutation(&offered, args[1], copy) {
                return Form::Vector(permuted);
            }
            let index = this.vector(args[1], copy);
            let index = this.b.and(index, lanes * offered.len() as u32 - 1);
            if ty.bits() <= 32 && offered.len() <= 2 {
                return Form::Vector(this.choose_lanes(&offered, index));
            }
            let (area, word) = this.spill_items(args[0]);
            let (every, place) = (this.full_mask(), place(word, 0));
            let words = this.b.wide(WideOp::Gather { place, scale: place.bytes }, word, &[area, index, every]);
            Form::Vector(this.with_bits(words, ty))
        });
    }

    fn choose_lanes(&mut self, offered: &[Value], index: Value) -> Value {
        let ty = self.b.ty(offered[0]);
        if offered.len() == 1 || self.unit.target.has_paired_lookup() {
            return self.b.wide(WideOp::Lookup, ty, &[offered, &[index]].concat());
        }
        let [low, high] = [offered[0], offered[1]].map(|from| self.b.wide(WideOp::Lookup, ty, &[from, index]));
        let is_low = self.b.ult(index, u32::from(ty.lanes));
        self.b.select(is_low, low, high)
    }

    /// A copy's result of a shuffle whose sources follow from the ids alone, if they lie in one or two copies.
    fn permutation(&mut self, offered: &[Value], index: Value, copy: usize) -> Option<Value> {
        let lanes = u64::from(self.lanes());
        let source =
            |lane| Some(self.in_lane(index, copy as u64 * lanes + lane, DEPTH)? % (lanes * offered.len() as u64));
        let sources = (0..lanes).map(source).collect::<Option<Vec<_>>>()?;
        let first = sources[0] / lanes;
        let second = sources.iter().map(|source| source / lanes).find(|&copy| copy != first).unwrap_or(first);
        sources.iter().all(|source| [first, second].contains(&(source / lanes))).then(|| {
            self.b.permute(offered[first as usize], offered[second as usize], |lane| {
                let source = sources[lane as usize];
                source % lanes + if source / lanes == first { 0 } else { lanes }
            })
        })
    }

    /// The bits of a value in one lane of the pass, if it is computed from the lane's number and constants.
    fn in_lane(&self, value: Value, lane: u64, depth: u32) -> Option<u64> {
        let (function, args) = (self.source, self.source.args(value));
        match function.op(value) {
            Op::Const(bits) => Some(bits),
            Op::Input(Input::Lane) => Some(lane),
            Op::AtMost(_) => self.in_lane(args[0], lane, depth),
            op if op.is_pure() && depth > 0 => {
                let bits = args.iter().map(|&arg| self.in_lane(arg, lane, depth - 1)).collect::<Option<Vec<_>>>()?;
                eval::evaluate(op, function.ty(value), function.ty(*args.first()?), &bits)
            }
            _ => None,
        }
    }
}
