//! Integers of any width below 64 bits: `_BitInt`, and what LLVM's optimiser makes of sums, switches and masks.
//!
//! Such a value lies in the next larger integer, with zeros above it. An instruction that takes it as signed gets it
//! with its sign there, and every result is cut down again. The instructions for which that is not enough are refused.

use ::spirv::Op;
use smallvec::smallvec;

use super::Result;
use super::memory::{MemoryOperand, beyond};
use super::translator::{Operand, Translator};
use super::types::TypeData;
use crate::ir::{self, Emit, Value, Values};

/// Whether an instruction takes a narrow integer as signed, if it can take one.
fn is_signed(op: Op) -> Option<bool> {
    use Op::*;
    match op {
        SDiv | SRem | SMod | SConvert | ConvertSToF | ShiftRightArithmetic => Some(true),
        SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual => Some(true),
        AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => Some(true),
        IAdd | ISub | IMul | UDiv | UMod | SNegate | UConvert | ConvertUToF | ConvertUToPtr | Bitcast => Some(false),
        BitwiseAnd | BitwiseOr | BitwiseXor | Not | ShiftLeftLogical | ShiftRightLogical | BitCount => Some(false),
        IEqual | INotEqual | ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual => Some(false),
        Store | Select | CopyObject | CompositeConstruct | CompositeInsert | FunctionCall | ExpectKHR => Some(false),
        Branch | BranchConditional | Switch | ReturnValue | Variable => Some(false),
        _ => None,
    }
}

/// The offsets and the types of the integers that make up its bytes in memory.
fn pieces(bits: u32) -> impl Iterator<Item = (u32, ir::Type)> {
    let bytes = bits.div_ceil(8);
    let sizes = [8, 4, 2, 1].into_iter().filter(move |size| bytes & size != 0);
    sizes.map(move |size| (bytes & !(2 * size - 1), ir::Type::int(8 * size)))
}

impl Translator<'_> {
    /// An operand as the instruction in hand needs it.
    pub(super) fn read_narrow(&mut self, Operand { ty, parts }: Operand) -> Result<Operand> {
        let refusal = || format!("it cannot take an integer of {} bits", ty.narrow_bits.unwrap_or(0));
        if !self.body.op.and_then(is_signed).ok_or_else(refusal)? {
            return Ok(Operand { ty, parts });
        }
        let spare = ty.lane()?.bits() - ty.bits()?;
        let raised = self.b.shl(parts[0], spare);
        Ok(Operand { ty, parts: smallvec![self.b.ashr(raised, spare)] })
    }

    pub(super) fn cut_down(&mut self, ty: &TypeData, parts: Values) -> Values {
        match (ty.narrow_bits, &parts[..]) {
            (Some(bits), &[value]) if self.b.ty(value).is_int() => smallvec![self.b.and(value, (1_u64 << bits) - 1)],
            _ => parts,
        }
    }

    pub(super) fn load_narrow(&mut self, place: MemoryOperand, lane: ir::Type, bits: u32) -> Value {
        pieces(bits).fold(self.b.constant(lane, 0), |whole, (offset, ty)| {
            let (pointer, access) = beyond(place, offset.into());
            let piece = self.b.load(ty, pointer, access);
            let piece = self.b.resize(piece, lane, false);
            let piece = self.b.shl(piece, 8 * offset);
            self.b.or(whole, piece)
        })
    }

    pub(super) fn store_narrow(&mut self, place: MemoryOperand, value: Value, bits: u32) {
        for (offset, ty) in pieces(bits) {
            let ((pointer, access), piece) = (beyond(place, offset.into()), self.b.lshr(value, 8 * offset));
            let piece = self.b.resize(piece, ty, false);
            self.b.store(pointer, piece, access);
        }
    }

    /// `OpBitcast` between one integer and the integers or the `bool`s of a vector, which have as many bits together.
    pub(super) fn repack(&mut self, parts: &[Value], to: ir::Type, count: usize) -> Values {
        let width = |ty: ir::Type| if ty.is_bool() { 1 } else { ty.bits() };
        if let [whole] = *parts {
            let component = |index| {
                let low = self.b.lshr(whole, index * width(to));
                if to.is_bool() {
                    let bit = self.b.and(low, 1);
                    self.b.unequal(bit, 0)
                } else {
                    self.b.resize(low, to, false)
                }
            };
            return (0..count as u32).map(component).collect();
        }
        smallvec![(0_u32..).zip(parts).fold(self.b.constant(to, 0), |whole, (index, &part)| {
            let (shift, piece) = (index * width(self.b.ty(part)), self.b.resize(part, to, false));
            let piece = self.b.shl(piece, shift);
            self.b.or(whole, piece)
        })]
    }
}
