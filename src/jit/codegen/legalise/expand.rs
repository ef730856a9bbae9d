//! Writes each operation that the target lacks as a sequence of those that it has.
//!
//! ```text
//! r = rotl.i32x8 x, 5      ->      r = or (shl x, 5), (lshr x, 27)
//! ```
//!
//! Each sequence gives the bits of `ir::eval` for every input, those of idle lanes too. The bounds of a vector hold for
//! all its lanes, since widening leaves `AtMost` only on scalars, whose item is real or whose results no live lane
//! uses.

use super::{convert, divide};
use crate::ir::{Binary, Cond, Convert, Emit, Function, Op, Type, Unary, Value, Values, WideOp};
use crate::jit::options::Backend;
use crate::jit::target::Target;
use crate::opt::context::Context;
use crate::opt::rules::{Simplifier, simplify_with};

pub fn expand(function: &mut Function, context: &Context, target: &Target) {
    simplify_with(function, context, |s, value| {
        let (op, ty, args) = (s.op(value), s.ty(value), Values::from_slice(s.function().args(value)));
        Legal { s, target }.expansion(op, ty, &args)
    });
}

/// Takes any operation, and emits only legal ones.
pub struct Legal<'a, 'b> {
    pub s: &'a mut Simplifier<'b>,
    pub target: &'a Target,
}

impl Emit for Legal<'_, '_> {
    fn function(&self) -> &Function {
        self.s.function()
    }

    fn function_mut(&mut self) -> &mut Function {
        self.s.function_mut()
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.expansion(op, ty, args).unwrap_or_else(|| self.s.emit(op, ty, args))
    }
}

impl Legal<'_, '_> {
    pub fn is(&self, backend: Backend) -> bool {
        self.target.backend == backend
    }

    fn expansion(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let is_portable = self.is(Backend::Cranelift);
        Some(match (op, args) {
            (Op::AtMost(max), &[a]) => {
                self.s.limit(a, max);
                a
            }
            (Op::MulAdd, _) if self.target.has_fma => self.emit(Op::Fma, ty, args),
            (Op::MulAdd, &[a, b, c]) => {
                let product = self.fmul(a, b);
                self.fadd(product, c)
            }
            (Op::Unary(Unary::RoughRsqrt), &[a]) if is_portable => {
                let (one, root) = (self.like(a, 1), self.sqrt(a));
                self.fdiv(one, root)
            }
            (Op::Binary(op), &[a, b]) if op.is_division() => divide::divide(self, op, a, b),
            (Op::Convert(how), &[a]) => convert::convert(self, how, ty, a)?,
            (Op::Wide(WideOp::FromHalf), &[a]) if is_portable => convert::from_half(self, a),
            (Op::Wide(WideOp::ToHalf), &[a]) if is_portable => convert::to_half(self, a),
            (Op::Offset { scale }, &[pointer, index])
                if self.ty(index) != Type::I64 || !matches!(scale, 1 | 2 | 4 | 8) =>
            {
                let (index, unit) = (self.resize(index, Type::I64, true), 1 << (scale | 8).trailing_zeros());
                let index = self.mul(index, scale / unit);
                self.offset(pointer, index, unit.into())
            }
            (Op::Select, &[condition, a, b]) if ty.is_bool() => {
                let differ = self.xor(a, b);
                let flip = self.and(differ, condition);
                self.xor(flip, b)
            }
            _ if ty.is_vector() => self.vector(op, ty, args)?,
            _ => return None,
        })
    }

    fn vector(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let (is_long, has_all) = (ty.bits() == 64, self.target.is_avx512());
        Some(match (op, args) {
            (Op::Wide(WideOp::Splat), &[a]) if ty.is_bool() && !has_all => {
                let word = self.resize(a, Type::I32, true);
                let words = self.splat(word, ty.lanes);
                self.slt(words, 0)
            }
            (Op::Unary(Unary::Popcount), &[a]) if !self.target.has_vector_popcount => self.count_bits(a),
            (Op::Unary(Unary::Ctz), &[a]) => {
                let (below, clear) = (self.sub(a, 1), self.not(a));
                let trailing = self.and(below, clear);
                let (width, leading) = (self.like(a, ty.bits()), self.clz(trailing));
                self.sub(width, leading)
            }
            (Op::Binary(Binary::Mul), &[a, b]) if is_long => self.multiply_long(a, b)?,
            (Op::Binary(op @ (Binary::SMulHi | Binary::UMulHi)), &[a, b]) if is_long => {
                self.multiply_high_long(op, a, b)
            }
            (Op::Binary(Binary::AShr), &[a, count]) if is_long && self.is(Backend::Avx2) => {
                let negative = self.slt(a, 0);
                let signs = self.resize(negative, ty, true);
                let flipped = self.xor(a, signs);
                let shifted = self.lshr(flipped, count);
                self.xor(shifted, signs)
            }
            (Op::Binary(Binary::Shl | Binary::LShr | Binary::AShr), &[a, count]) if !self.is(Backend::Cranelift) => {
                let count = self.uniformly(count, |this, count| this.and(count, ty.bits() - 1));
                self.s.emit(op, ty, &[a, count])
            }
            _ if has_all => return None,
            (Op::Unary(Unary::Clz), &[a]) => self.count_leading_zeros(a),
            (Op::Binary(Binary::Rotl), &[a, count]) => {
                if self.is(Backend::Cranelift) && !is_long && self.as_uniform(count).is_none() {
                    return None;
                }
                let back = self.uniformly(count, |this, count| this.neg(count));
                let (up, down) = (self.shl(a, count), self.lshr(a, back));
                self.or(up, down)
            }
            (Op::Binary(op @ (Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax)), &[a, b]) if is_long => {
                let less = if matches!(op, Binary::SMin | Binary::SMax) { self.slt(a, b) } else { self.ult(a, b) };
                if matches!(op, Binary::SMin | Binary::UMin) {
                    self.select(less, a, b)
                } else {
                    self.select(less, b, a)
                }
            }
            _ if self.is(Backend::Cranelift) => return None,
            (Op::Compare(cond @ (Cond::ULt | Cond::ULe)), &[a, b]) => {
                let sign = 1u64 << (self.ty(a).bits() - 1);
                let (a, b) = (self.xor(a, sign), self.xor(b, sign));
                self.compare(if cond == Cond::ULt { Cond::SLt } else { Cond::SLe }, a, b)
            }
            _ => return None,
        })
    }

    /// The scalar that every lane holds, if that is plain to see.
    pub fn as_uniform(&mut self, vector: Value) -> Option<Value> {
        match self.s.op(vector) {
            Op::Wide(WideOp::Splat) => Some(self.s.arg(vector, 0)),
            Op::Const(bits) => Some(self.constant(self.ty(vector).lane(), bits)),
            _ => None,
        }
    }

    /// Applies `make` to the scalar behind a splat, so that the result is one too.
    fn uniformly(&mut self, vector: Value, make: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let Some(scalar) = self.as_uniform(vector) else { return make(self, vector) };
        let made = make(self, scalar);
        self.splat(made, self.ty(vector).lanes)
    }

    fn count_bits(&mut self, a: Value) -> Value {
        let ones = self.ty(a).all_ones();
        let (odd, mut sums) = (self.lshr(a, 1), a);
        let odd = self.and(odd, ones / 3);
        sums = self.sub(sums, odd);
        let (low, high) = (self.and(sums, ones / 5), self.lshr(sums, 2));
        let high = self.and(high, ones / 5);
        sums = self.add(low, high);
        for level in 2..self.ty(a).bits().ilog2() {
            let high = self.lshr(sums, 1 << level);
            sums = self.add(sums, high);
            sums = if level == 2 { self.and(sums, ones / 17) } else { sums };
        }
        self.and(sums, 0x7f)
    }

    fn count_leading_zeros(&mut self, a: Value) -> Value {
        if self.ty(a).bits() == 64 {
            let smeared = (0..6).fold(a, |bits, level| {
                let lowered = self.lshr(bits, 1 << level);
                self.or(bits, lowered)
            });
            let above = self.not(smeared);
            return self.popcount(above);
        }
        // The exponent of the nearest `float`, with a bit cleared so that it cannot round up. The sign makes it negative.
        let lowered = self.lshr(a, 8);
        let keep = self.not(lowered);
        let thinned = self.and(a, keep);
        let number = self.convert(Convert::SToF, thinned, Type::F32);
        let bits = self.bitcast(number, Type::I32);
        let (top, exponent) = (self.like(a, 158), self.lshr(bits, 23));
        let zeros = self.sub(top, exponent);
        let zeros = self.smax(zeros, 0);
        self.smin(zeros, 32)
    }

    fn low_product(&mut self, a: Value, b: Value) -> Value {
        if [a, b].iter().any(|&factor| self.s.as_const(factor) == Some(0)) {
            return self.like(a, 0);
        }
        self.wide(WideOp::MulLowHalves, self.ty(a), &[a, b])
    }

    fn multiply_long(&mut self, a: Value, b: Value) -> Option<Value> {
        if self.s.as_const(b).is_some_and(u64::is_power_of_two) {
            return None;
        }
        if self.s.bounds(a).union(self.s.bounds(b)).is_within(u32::MAX.into()) {
            return Some(self.low_product(a, b));
        }
        self.is(Backend::Avx2).then(|| {
            let (a_high, b_high) = (self.lshr(a, 32), self.lshr(b, 32));
            let (low, left, right) = (self.low_product(a, b), self.low_product(a_high, b), self.low_product(a, b_high));
            let cross = self.add(left, right);
            let high = self.shl(cross, 32);
            self.add(low, high)
        })
    }

    fn multiply_high_long(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let (a_high, b_high) = (self.lshr(a, 32), self.lshr(b, 32));
        let [low, left, right, high] =
            [(a, b), (a_high, b), (a, b_high), (a_high, b_high)].map(|(x, y)| self.low_product(x, y));
        let carry = self.lshr(low, 32);
        let first = self.add(left, carry);
        let first_low = self.and(first, u32::MAX);
        let second = self.add(right, first_low);
        let [first, second] = [first, second].map(|middle| self.lshr(middle, 32));
        let carries = self.add(first, second);
        let unsigned = self.add(high, carries);
        // A negative factor counts 2^64 too much when it is read as unsigned.
        [(a, b), (b, a)].into_iter().filter(|_| op == Binary::SMulHi).fold(unsigned, |sum, (factor, other)| {
            let signs = self.ashr(factor, 63);
            let excess = self.and(signs, other);
            self.sub(sum, excess)
        })
    }
}
