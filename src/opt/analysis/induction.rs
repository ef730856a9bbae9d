//! Loops that count up to a bound, and test it at the bottom.
//!
//! Nothing is assumed about overflow: the distance to the bound is taken as unsigned, after a test that it lies ahead.

use super::loop_ends::{Ends, jump_of};
use crate::ir::{Binary, Block, Builder, Cfg, Cond, Emit, Exit, Function, Loops, Op, Operand, Value};

/// The loop goes on while `value + step` stands to `bound` as `cond` says.
pub struct Counter {
    /// A parameter of the header.
    pub value: Value,
    start: Value,
    step: i64,
    cond: Cond,
    pub bound: Value,
}

/// The constant that each trip adds to a parameter of the header. The loop is in its simple form.
pub fn step_of(function: &Function, ends: Ends, param: Value) -> Option<i64> {
    let back = jump_of(function, ends.latch);
    let next = back.args[function.blocks[back.to].params.iter().position(|&other| other == param)?];
    let scale = match function.op(next) {
        Op::Binary(Binary::Add) => 1,
        Op::Offset { scale } => scale.into(),
        _ => return None,
    };
    let &[from, by] = function.args(next) else { return None };
    function.as_signed(by).filter(|_| from == param)?.checked_mul(scale)
}

impl Counter {
    /// The loop is in its simple form. `homes` gives the block of each value.
    pub fn of(
        function: &Function,
        (cfg, loops): (&Cfg, &Loops),
        index: usize,
        homes: &cranelift_entity::SecondaryMap<Value, Option<Block>>,
    ) -> Option<Counter> {
        let header = loops.all[index].header;
        let ends = Ends::of(cfg, header);
        let &[bottom] = cfg.preds(ends.latch) else { return None };
        let Exit::Branch(condition, edges) = &function.blocks[bottom].exit else { return None };
        let (Op::Compare(cond), &[a, b]) = (function.op(*condition), function.args(*condition)) else { return None };
        let leaving = edges.iter().position(|edge| !loops.contains(index, edge.to))?;
        let (cond, next, bound) = match (cond, leaving) {
            (Cond::SLt | Cond::SLe | Cond::ULt | Cond::ULe | Cond::Ne, 1) => (cond, a, b),
            (Cond::SLt | Cond::SLe | Cond::ULt | Cond::ULe, _) => (cond.opposite_when_swapped(), b, a),
            (Cond::Eq, 0) => (Cond::Ne, a, b),
            _ => return None,
        };
        let at = jump_of(function, ends.latch).args.iter().position(|&arg| arg == next)?;
        let (value, start) = (function.blocks[header].params[at], jump_of(function, ends.preheader).args[at]);
        let step = step_of(function, ends, value).filter(|step| (1..1 << 24).contains(step))?;
        let is_fixed = homes[bound].is_none_or(|home| !loops.contains(index, home));
        (is_fixed && function.ty(value).is_int() && function.ty(value).bits() >= 32).then_some(Counter {
            value,
            start,
            step,
            cond,
            bound,
        })
    }

    /// How often the body runs, if that is known and no other exit is taken.
    pub fn trips(&self, function: &Function) -> Option<u64> {
        let natural = |value| function.as_signed(value).filter(|number| (0..1 << 30).contains(number));
        let is_inclusive = matches!(self.cond, Cond::SLe | Cond::ULe);
        let distance = u64::try_from(natural(self.bound)? + i64::from(is_inclusive) - natural(self.start)?).ok()?;
        let step = self.step as u64;
        (distance > 0 && (self.cond != Cond::Ne || distance % step == 0)).then(|| distance.div_ceil(step))
    }

    /// About how often it runs, also where the bound is a constant beyond the start.
    pub fn likely_trips(&self, function: &Function) -> Option<u64> {
        match (function.op(self.bound), function.args(self.bound)) {
            (Op::Binary(Binary::Add), &[start, length]) if start == self.start => {
                u64::try_from(function.as_signed(length)? / self.step).ok()
            }
            _ => self.trips(function),
        }
    }

    /// Whether the loop goes on with the counter at `next`.
    pub fn goes_on_to(&self, b: &mut Builder, next: Value) -> Value {
        b.compare(self.cond, next, self.bound)
    }

    /// Whether the loop is sure to end as soon as the counter reaches its bound. Otherwise it may wrap around and go on.
    pub fn ends_at_bound(&self, b: &mut Builder) -> Value {
        if self.cond == Cond::Ne {
            let distance = b.sub(self.bound, self.start);
            let rest = b.urem(distance, self.step);
            let (is_met, is_ahead) = (b.equal(rest, 0), b.unequal(distance, 0));
            return b.and(is_met, is_ahead);
        }
        let is_signed = matches!(self.cond, Cond::SLt | Cond::SLe);
        let last_safe = (b.ty(self.value).all_ones() >> u32::from(is_signed)) - self.step as u64;
        let greatest_bound = last_safe + u64::from(matches!(self.cond, Cond::SLt | Cond::ULt));
        let [first, last] = [(self.start, last_safe), (self.bound, greatest_bound)]
            .map(|(value, most)| if is_signed { b.sle(value, most) } else { b.ule(value, most) });
        b.and(first, last)
    }

    /// Whether the test is sure to hold after each of the next `count` trips, when the counter stands at `now`.
    pub fn goes_on_for(&self, b: &mut Builder, now: Value, count: impl Operand) -> Value {
        let (is_before, left) = (self.goes_on_to(b, now), b.sub(self.bound, now));
        let is_inclusive = matches!(self.cond, Cond::SLe | Cond::ULe);
        let count = b.like(now, count);
        let distance = b.mul(count, self.step);
        let is_far = if is_inclusive { b.uge(left, distance) } else { b.ugt(left, distance) };
        b.and(is_before, is_far)
    }
}
