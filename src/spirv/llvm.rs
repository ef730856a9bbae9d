//! The intrinsics of LLVM that reach a module as functions.

use super::Result;
use super::binary::Instruction;
use super::translator::Translator;
use super::types::TypeData;
use crate::builtins::Ty;
use crate::ir::{Builder, Emit, Value, Values};

#[derive(Clone, Copy)]
pub enum LlvmIntrinsic {
    Builtin {
        name: &'static str,
        arguments: usize,
        is_signed: bool,
    },
    /// Shifts two integers as one, and gives the high half or the low.
    FunnelShift {
        is_left: bool,
    },
    /// An unsigned product, and whether it has overflowed.
    CheckedProduct,
}

/// Those that are builtins of OpenCL C: on so many of their arguments, which may be signed.
const BUILTINS: [(&str, &str, usize, bool); 16] = [
    ("abs", "abs", 1, true),
    ("bitreverse", "bit_reverse", 1, false),
    ("ctlz", "clz", 1, false),
    ("ctpop", "popcount", 1, false),
    ("cttz", "ctz", 1, false),
    ("maxnum", "fmax", 2, true),
    ("minnum", "fmin", 2, true),
    ("roundeven", "rint", 1, true),
    ("sadd.sat", "add_sat", 2, true),
    ("smax", "max", 2, true),
    ("smin", "min", 2, true),
    ("ssub.sat", "sub_sat", 2, true),
    ("uadd.sat", "add_sat", 2, false),
    ("umax", "max", 2, false),
    ("umin", "min", 2, false),
    ("usub.sat", "sub_sat", 2, false),
];

impl LlvmIntrinsic {
    /// By what follows `llvm.` in its name, which ends in its type.
    pub fn named(name: &str) -> Option<LlvmIntrinsic> {
        let (stem, ty) = name.rsplit_once('.')?;
        if !matches!(ty.rsplit(['i', 'f']).next()?, "8" | "16" | "32" | "64") {
            return None;
        }
        Some(match stem {
            "fshl" | "fshr" => LlvmIntrinsic::FunnelShift { is_left: stem == "fshl" },
            "umul.with.overflow" => LlvmIntrinsic::CheckedProduct,
            _ => {
                let (_, name, arguments, is_signed) = BUILTINS.into_iter().find(|row| row.0 == stem)?;
                LlvmIntrinsic::Builtin { name, arguments, is_signed }
            }
        })
    }

    /// The one that the LLVM translator has written a function for, such as `spirv.llvm_fshl_i32`. Those functions are
    /// wrong for a product that fits and for a shift by zero. Drivers that are built on LLVM go by the name as well.
    pub fn defined_as(name: &str) -> Option<LlvmIntrinsic> {
        LlvmIntrinsic::named(&name.strip_prefix("spirv.llvm_")?.replace('_', "."))
    }
}

/// The half that leaves moves in two steps, since a shift by all its bits would be one by none.
fn funnel_shift(b: &mut Builder, [high, low, count]: [Value; 3], is_left: bool) -> Value {
    let most = b.ty(high).bits() - 1;
    let count = b.and(count, most);
    let rest = b.xor(count, most);
    let (high, low) = if is_left { (high, b.lshr(low, 1)) } else { (b.shl(high, 1), low) };
    let (up, down) = if is_left { (count, rest) } else { (rest, count) };
    let (high, low) = (b.shl(high, up), b.lshr(low, down));
    b.or(high, low)
}

impl Translator<'_> {
    /// `call` has the arguments.
    pub(super) fn llvm_intrinsic(
        &mut self,
        intrinsic: LlvmIntrinsic,
        ty: &TypeData,
        call: &mut Instruction,
    ) -> Result<Values> {
        self.body.op = Some(::spirv::Op::ExtInst);
        match intrinsic {
            LlvmIntrinsic::Builtin { name, arguments, is_signed } => {
                let ids = call.operands.get(..arguments).ok_or("it has too few operands")?;
                let arguments = self.arguments(ids, is_signed)?;
                self.call_for(ty, name, &arguments)
            }
            LlvmIntrinsic::FunnelShift { is_left } => match self.integers(ty, call)? {
                [high, low, count] if is_left && high == low => {
                    let number = Ty::Number(ty.number()?);
                    self.call("rotate", &[(number, high), (number, count)])
                }
                [high, low, count] => {
                    let shift = |at: usize| funnel_shift(&mut self.b, [high[at], low[at], count[at]], is_left);
                    Ok((0..high.len()).map(shift).collect())
                }
            },
            LlvmIntrinsic::CheckedProduct => {
                let [left, right] = self.integers(&ty.member(0)?.0, call)?;
                let product = |(&x, &y): (&Value, &Value)| {
                    let high = self.b.umul_hi(x, y);
                    (self.b.mul(x, y), self.b.unequal(high, 0))
                };
                let (products, overflows) = left.iter().zip(&right).map(product).unzip();
                self.aggregate_of(ty, &[products, overflows])
            }
        }
    }

    /// The next operands, which have this type.
    fn integers<const N: usize>(&mut self, ty: &TypeData, call: &mut Instruction) -> Result<[Values; N]> {
        let (lane, mut all) = (ty.lane()?, std::array::from_fn(|_| Values::new()));
        for operand in &mut all {
            *operand = self.lanes(call, ty.parts().count(), |given| given == lane && lane.is_int())?;
        }
        Ok(all)
    }
}
