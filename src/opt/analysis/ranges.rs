//! The range of each integer where it is used, from the loops that make it and the branches that lead there.
//!
//! ```text
//! loop(i):                        i in 0..=16
//!     more = slt i, 16
//!     branch more, body, done
//! body:                           i in 0..=15
//!     p = offset.ptr[4] a, i      p in 0..=60
//! ```
//!
//! The range of a pointer is that of its distance from the start of its object. This is abstract interpretation with
//! widening and narrowing (Cousot and Cousot, POPL 1977). Unlike [`Bounds::of_value`], a result holds only for the
//! work-items that reach its place, so it may remove a test there but must not move anything.

use cranelift_entity::SecondaryMap;

use super::bounds::Bounds;
use crate::ir::{Binary, Block, Cfg, Cond, Convert, Exit, Function, Input, Op, Type, Value};

/// If the ranges still grow after so many rounds, those of block parameters are given up.
const MOST_ROUNDS: u32 = 24;
/// A range that grows jumps to the next of these. The first two leave room for a step that does not wrap around.
const CEILINGS: [i64; 3] = [1 << 20, 1 << 30, i64::MAX];
/// How many levels of operands are looked at again under the conditions of a use.
const DEPTH: u32 = 4;

pub struct Ranges<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    known: SecondaryMap<Value, Option<Bounds>>,
    /// What the edges of this round have passed to each parameter.
    arriving: SecondaryMap<Value, Option<Bounds>>,
    /// What the branches on the way have changed in `known`: the block where it holds, the value and its earlier range.
    trail: Vec<(Block, Value, Option<Bounds>)>,
}

impl<'a> Ranges<'a> {
    /// Shows `visit` each instruction, with the ranges that hold there.
    pub fn visit(function: &'a Function, cfg: &'a Cfg, mut visit: impl FnMut(&Ranges, Value)) {
        let mut ranges =
            Ranges { function, cfg, known: SecondaryMap::new(), arriving: SecondaryMap::new(), trail: Vec::new() };
        let heads = cfg.order.iter().filter(|&&block| cfg.starts_cycle(block));
        let carried: Vec<_> = heads.flat_map(|&block| &function.blocks[block].params).copied().collect();
        let has_settled = (0..MOST_ROUNDS).any(|_| {
            ranges.round(&mut |_, _| {});
            !ranges.widen(&carried)
        });
        // All that has arrived from ranges that hold is enough, and may be less.
        for &param in &carried {
            ranges.known[param] = ranges.arriving[param].filter(|_| has_settled).or(Some(ranges.whole(param)));
        }
        ranges.round(&mut visit);
    }

    fn whole(&self, value: Value) -> Bounds {
        Bounds::of_type(self.function.ty(value))
    }

    /// Gives whether any range has grown.
    fn widen(&mut self, carried: &[Value]) -> bool {
        let mut has_grown = false;
        for &param in carried {
            let (Some(old), Some(new), whole) = (self.known[param], self.arriving[param], self.whole(param)) else {
                continue;
            };
            let ceiling = |end: i64| CEILINGS.into_iter().find(|&ceiling| ceiling >= end).unwrap_or(i64::MAX);
            let floor = if new.min >= 0 { 0 } else { !ceiling(!new.min) };
            let min = if new.min < old.min { floor.max(whole.min) } else { old.min };
            let max = if new.max > old.max { ceiling(new.max).min(whole.max) } else { old.max };
            has_grown |= self.known[param].replace(Bounds { min, max }) != Some(Bounds { min, max });
        }
        has_grown
    }

    fn round(&mut self, visit: &mut dyn FnMut(&Ranges, Value)) {
        let (function, cfg) = (self.function, self.cfg);
        self.arriving.clear();
        for &block in &cfg.order {
            let data = &function.blocks[block];
            self.retreat(|holder| !cfg.dominates(holder, block));
            for &param in data.params.iter().filter(|_| block != Function::ENTRY) {
                self.known[param] = self.known[param].filter(|_| cfg.starts_cycle(block)).or(self.arriving[param]);
            }
            if let &[from] = cfg.preds(block)
                && let Exit::Branch(condition, edges) = &function.blocks[from].exit
            {
                self.assume(block, *condition, edges[0].to == block, DEPTH);
            }
            for &value in &data.insts {
                visit(self, value);
                self.known[value] = Some(self.of_result(value, 0));
            }
            self.leave(block);
        }
        self.retreat(|_| true);
    }

    fn leave(&mut self, block: Block) {
        let (function, exit) = (self.function, &self.function.blocks[block].exit);
        for (index, edge) in exit.edges().iter().enumerate().filter(|(_, edge)| !edge.args.is_empty()) {
            let before = self.trail.len();
            if let Exit::Branch(condition, _) = *exit {
                self.assume(block, condition, index == 0, DEPTH);
            }
            for (&param, &arg) in function.blocks[edge.to].params.iter().zip(&edge.args) {
                let passed = self.within(arg, 1);
                self.arriving[param] = Some(self.arriving[param].map_or(passed, |others| others.union(passed)));
            }
            for (_, value, earlier) in self.trail.drain(before..).rev() {
                self.known[value] = earlier;
            }
        }
    }

    fn retreat(&mut self, has_ended: impl Fn(Block) -> bool) {
        while let Some((_, value, earlier)) = self.trail.pop_if(|&mut (holder, ..)| has_ended(holder)) {
            self.known[value] = earlier;
        }
    }

    fn assume(&mut self, block: Block, condition: Value, holds: bool, depth: u32) {
        let (function, 1..) = (self.function, depth) else { return };
        let &[a, b] = function.args(condition) else { return };
        match (function.op(condition), holds) {
            (Op::Binary(Binary::And), true) | (Op::Binary(Binary::Or), false) => {
                [a, b].into_iter().for_each(|part| self.assume(block, part, holds, depth - 1));
            }
            (Op::Binary(Binary::Xor), _) if function.as_const(b) == Some(1) => self.assume(block, a, !holds, depth - 1),
            (Op::Compare(_), _) if !function.ty(a).is_int() => {}
            (Op::Compare(Cond::Eq), true) | (Op::Compare(Cond::Ne), false) => self.limit(block, a, self.within(b, 0)),
            (Op::Compare(cond @ (Cond::SLt | Cond::SLe | Cond::ULt | Cond::ULe)), _) => {
                let (cond, low, high) = if holds { (cond, a, b) } else { (cond.opposite_when_swapped(), b, a) };
                let (below, above) = (self.within(low, 0), self.within(high, 0));
                let (is_signed, gap) = (matches!(cond, Cond::SLt | Cond::SLe), matches!(cond, Cond::SLt | Cond::ULt));
                if is_signed || above.is_natural() {
                    let min = if is_signed { i64::MIN } else { 0 };
                    self.limit(block, low, Bounds { min, max: above.max.saturating_sub(gap.into()) });
                    self.limit(block, high, Bounds { min: below.min.saturating_add(gap.into()), max: i64::MAX });
                }
            }
            _ => {}
        }
    }

    /// Takes note that a value lies in `bounds` from the block on, and so does what it merely extends.
    fn limit(&mut self, block: Block, value: Value, bounds: Bounds) {
        let narrower = meet(self.within(value, 0), bounds);
        self.trail.push((block, value, self.known[value].replace(narrower)));
        let is_same = match (self.function.op(value), self.function.args(value)) {
            (Op::Convert(Convert::ZExt), &[source]) => self.within(source, 0).is_natural(),
            (Op::Convert(Convert::SExt), &[source]) => self.function.ty(source).is_int(),
            _ => false,
        };
        if is_same && self.function.ty(self.function.args(value)[0]).is_int() {
            self.limit(block, self.function.args(value)[0], narrower);
        }
    }

    /// The range of a value at the instruction that is being shown.
    pub fn of(&self, value: Value) -> Bounds {
        self.within(value, DEPTH)
    }

    fn within(&self, value: Value, depth: u32) -> Bounds {
        match self.known[value] {
            Some(known) if depth > 0 && self.function.op(value) != Op::Param => {
                meet(known, self.of_result(value, depth - 1))
            }
            Some(known) => known,
            None => self.of_result(value, 0),
        }
    }

    fn of_result(&self, value: Value, depth: u32) -> Bounds {
        let (function, ty) = (self.function, self.function.ty(value));
        let (args, of) = (function.args(value), |arg| self.within(arg, depth));
        match (function.op(value), args) {
            (Op::SlotAddr(_) | Op::GlobalAddr(_) | Op::Input(Input::Argument(_)) | Op::Undef, _) => Bounds::exactly(0),
            (Op::Const(bits), _) if ty.is_int() => Bounds::exactly(ty.signed(bits)),
            (Op::Offset { scale }, &[pointer, index]) => {
                let long = |op, a, b| Bounds::of_result(Op::Binary(op), Type::I64, Type::I64, &[a, b]);
                long(Binary::Add, of(pointer), long(Binary::Mul, of(index), Bounds::exactly(scale.into())))
            }
            (Op::Select, &[_, a, b]) => of(a).union(of(b)),
            (Op::Convert(Convert::Bitcast) | Op::Load(_) | Op::Atomic(_) | Op::Host(_), _) => self.whole(value),
            (op, &[a]) if ty.is_int() => Bounds::of_result(op, ty, function.ty(a), &[of(a)]),
            (op, &[a, b]) if ty.is_int() => Bounds::of_result(op, ty, function.ty(a), &[of(a), of(b)]),
            _ => self.whole(value),
        }
    }
}

/// Where they have nothing in common no work-item comes, and either will do.
fn meet(a: Bounds, b: Bounds) -> Bounds {
    let both = Bounds { min: a.min.max(b.min), max: a.max.min(b.max) };
    if both.min <= both.max { both } else { Bounds::exactly(both.min.min(a.max)) }
}
