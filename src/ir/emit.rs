//! Short ways to write instructions, for anything that can append one.

use super::{Access, Binary, Cond, Convert, Function, Input, Op, Type, Unary, Value, WideOp, eval};

macro_rules! binary {
    ($($name:ident => $op:ident),*) => {$(
        fn $name(&mut self, a: Value, b: impl Operand) -> Value {
            self.binary(Binary::$op, a, b)
        }
    )*};
}

macro_rules! unary {
    ($($name:ident => $op:ident),*) => {$(
        fn $name(&mut self, a: Value) -> Value {
            self.unary(Unary::$op, a)
        }
    )*};
}

macro_rules! compare {
    ($($name:ident, $mirrored:ident => $cond:ident),*) => {$(
        fn $name(&mut self, a: Value, b: impl Operand) -> Value {
            self.compare(Cond::$cond, a, b)
        }

        fn $mirrored(&mut self, a: Value, b: impl Operand) -> Value {
            let b = self.like(a, b);
            self.compare(Cond::$cond, b, a)
        }
    )*};
}

/// A value, or a number that becomes a constant of the type that the instruction needs.
pub trait Operand: Copy {
    fn to_value(self, function: &mut Function, ty: Type) -> Value;
}

impl Operand for Value {
    fn to_value(self, _: &mut Function, _: Type) -> Value {
        self
    }
}

impl Operand for f64 {
    fn to_value(self, function: &mut Function, ty: Type) -> Value {
        debug_assert!(ty.is_float(), "{self} is no {ty}");
        function.constant(ty, eval::from_f64(ty, self))
    }
}

macro_rules! integer_operand {
    ($($int:ty),*) => {$(
        impl Operand for $int {
            fn to_value(self, function: &mut Function, ty: Type) -> Value {
                if ty.is_float() { (self as f64).to_value(function, ty) } else { function.constant(ty, self as u64) }
            }
        }
    )*};
}

integer_operand!(i32, u32, i64, u64);

pub trait Emit {
    fn function(&self) -> &Function;
    fn function_mut(&mut self) -> &mut Function;

    /// Appends an instruction, or finds a value that is equal to it.
    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value;

    fn ty(&self, value: Value) -> Type {
        self.function().ty(value)
    }

    /// The constant with these bits.
    fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function_mut().constant(ty, bits)
    }

    /// The constant with this value.
    fn number(&mut self, ty: Type, number: impl Operand) -> Value {
        number.to_value(self.function_mut(), ty)
    }

    /// The constant with this value and the type of `model`.
    fn like(&mut self, model: Value, number: impl Operand) -> Value {
        self.number(self.ty(model), number)
    }

    fn undef(&mut self, ty: Type) -> Value {
        self.function_mut().floating(Op::Undef, ty)
    }

    fn input(&mut self, input: Input, ty: Type) -> Value {
        self.function_mut().floating(Op::Input(input), ty)
    }

    fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit(Op::Unary(op), self.ty(a), &[a])
    }

    fn binary(&mut self, op: Binary, a: Value, b: impl Operand) -> Value {
        let b = self.like(a, b);
        self.emit(Op::Binary(op), self.ty(a), &[a, b])
    }

    fn compare(&mut self, cond: Cond, a: Value, b: impl Operand) -> Value {
        let b = self.like(a, b);
        self.emit(Op::Compare(cond), self.ty(a).with_scalar(Type::BOOL), &[a, b])
    }

    binary!(
        add => Add, sub => Sub, mul => Mul, smul_hi => SMulHi, umul_hi => UMulHi, sdiv => SDiv, udiv => UDiv,
        srem => SRem, urem => URem, and => And, or => Or, xor => Xor, shl => Shl, lshr => LShr, ashr => AShr,
        rotl => Rotl, smin => SMin, smax => SMax, umin => UMin, umax => UMax, fadd => FAdd, fsub => FSub,
        fmul => FMul, fdiv => FDiv, fmin => FMin, fmax => FMax
    );
    unary!(clz => Clz, ctz => Ctz, popcount => Popcount, fneg => FNeg, fabs => FAbs, sqrt => Sqrt);
    compare!(slt, sgt => SLt, sle, sge => SLe, ult, ugt => ULt, ule, uge => ULe, flt, fgt => FLt, fle, fge => FLe);

    fn equal(&mut self, a: Value, b: impl Operand) -> Value {
        self.compare(if self.ty(a).is_float() { Cond::FEq } else { Cond::Eq }, a, b)
    }

    fn unequal(&mut self, a: Value, b: impl Operand) -> Value {
        self.compare(if self.ty(a).is_float() { Cond::FNe } else { Cond::Ne }, a, b)
    }

    /// Flips every bit of an integer or a `Bool`.
    fn not(&mut self, a: Value) -> Value {
        self.xor(a, -1)
    }

    fn neg(&mut self, a: Value) -> Value {
        let zero = self.like(a, 0);
        self.sub(zero, a)
    }

    fn fma(&mut self, a: Value, b: impl Operand, c: impl Operand) -> Value {
        let args = [a, self.like(a, b), self.like(a, c)];
        self.emit(Op::Fma, self.ty(a), &args)
    }

    fn mul_add(&mut self, a: Value, b: impl Operand, c: impl Operand) -> Value {
        let args = [a, self.like(a, b), self.like(a, c)];
        self.emit(Op::MulAdd, self.ty(a), &args)
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: impl Operand) -> Value {
        let if_false = self.like(if_true, if_false);
        self.emit(Op::Select, self.ty(if_true), &[condition, if_true, if_false])
    }

    /// Converts each lane to the scalar of `to`. A value that has it already is returned as it is.
    fn convert(&mut self, how: Convert, a: Value, to: Type) -> Value {
        let to = self.ty(a).with_scalar(to);
        if self.ty(a) == to { a } else { self.emit(Op::Convert(how), to, &[a]) }
    }

    fn bitcast(&mut self, a: Value, to: Type) -> Value {
        self.convert(Convert::Bitcast, a, to)
    }

    /// Extends or truncates an integer, or extends a `Bool`.
    fn resize(&mut self, a: Value, to: Type, signed: bool) -> Value {
        let how = match (to.bits() < self.ty(a).bits(), signed) {
            (true, _) => Convert::Trunc,
            (false, true) => Convert::SExt,
            (false, false) => Convert::ZExt,
        };
        self.convert(how, a, to)
    }

    /// `pointer + index * scale`, where `index` is a signed `I64`.
    fn offset(&mut self, pointer: Value, index: impl Operand, scale: u64) -> Value {
        let index = self.number(self.ty(pointer).with_scalar(Type::I64), index);
        let (index, scale) = match u32::try_from(scale) {
            Ok(scale) => (index, scale),
            Err(_) => (self.mul(index, scale), 1),
        };
        self.emit(Op::Offset { scale }, self.ty(pointer), &[pointer, index])
    }

    fn load(&mut self, ty: Type, pointer: Value, access: Access) -> Value {
        self.emit(Op::Load(access), ty, &[pointer])
    }

    fn store(&mut self, pointer: Value, value: Value, access: Access) {
        self.emit(Op::Store(access), Type::VOID, &[pointer, value]);
    }

    fn wide(&mut self, op: WideOp, ty: Type, args: &[Value]) -> Value {
        self.emit(Op::Wide(op), ty, args)
    }

    fn splat(&mut self, scalar: Value, lanes: u8) -> Value {
        let ty = self.ty(scalar).with_lanes(lanes);
        match self.function().op(scalar) {
            _ if lanes == 1 => scalar,
            op @ (Op::Const(_) | Op::Undef) => self.function_mut().floating(op, ty),
            _ => self.wide(WideOp::Splat, ty, &[scalar]),
        }
    }

    /// The constant vector whose lanes have the bits that `lane` gives for their indices.
    fn lanes(&mut self, ty: Type, lane: impl Fn(u64) -> u64) -> Value {
        let bits: Vec<_> = (0..ty.lanes).map(|index| lane(index.into()) & ty.all_ones()).collect();
        if bits.iter().all(|&other| other == bits[0]) {
            return self.constant(ty, bits[0]);
        }
        let table = self.function_mut().table(bits);
        self.function_mut().floating(Op::Wide(WideOp::Table(table)), ty)
    }

    /// For each lane, the one that `source` names, counting through `a` and then `b`.
    fn permute(&mut self, a: Value, b: Value, source: impl Fn(u64) -> u64) -> Value {
        let ty = self.ty(a);
        let table = self.function_mut().table((0..ty.lanes.into()).map(source).collect());
        self.wide(WideOp::Permute(table), ty, &[a, b])
    }

    fn mask_bits(&mut self, mask: Value) -> Value {
        self.wide(WideOp::MaskBits, Type::I32, &[mask])
    }

    /// Whether a lane of the mask is set.
    fn any(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.unequal(bits, 0)
    }

    /// Whether every lane of the mask is set.
    fn all(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.equal(bits, (1u32 << self.ty(mask).lanes) - 1)
    }
}
