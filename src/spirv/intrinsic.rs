//! Imports whose names are reserved for compilers: instructions that are written as calls of `__spirv_*`, and the
//! intrinsics of LLVM that a translator has passed on. A call of one is translated where it stands.

use std::fmt::Debug;
use std::sync::LazyLock;

use ::spirv::{BuiltIn, Op, OpenclStd100Op as Std};
use rustc_hash::FxHashMap;

use super::binary::{Id, Instruction};
use super::group::takes_group_operation;
use super::llvm::LlvmIntrinsic;
use super::translator::Translator;
use super::types::Type;
use super::{Result, built_in, mangling};
use crate::builtins::Rounding;
use crate::ir::{self, Emit, Values};

pub enum Intrinsic {
    FailedAssertion,
    /// With the decorations that its name has.
    Instruction {
        op: Op,
        saturates: bool,
        rounding: Option<Rounding>,
    },
    Library(Std),
    /// With a dimension, if its name has one.
    BuiltIn(BuiltIn, Option<u32>),
    Llvm(LlvmIntrinsic),
}

fn by_name<T: Debug>(from_u32: fn(u32) -> Option<T>) -> FxHashMap<String, T> {
    (0..=u16::MAX.into()).filter_map(from_u32).map(|item| (format!("{item:?}"), item)).collect()
}

static INSTRUCTIONS: LazyLock<FxHashMap<String, Op>> = LazyLock::new(|| by_name(Op::from_u32));
static LIBRARY: LazyLock<FxHashMap<String, Std>> = LazyLock::new(|| by_name(Std::from_u32));

impl Intrinsic {
    pub fn named(symbol: &str) -> Option<Intrinsic> {
        if let Some(intrinsic) = symbol.strip_prefix("llvm.").and_then(LlvmIntrinsic::named) {
            return Some(Intrinsic::Llvm(intrinsic));
        }
        let whole = mangling::split(symbol).map_or(symbol, |(name, _)| name);
        if let Some(built_in) = whole.strip_prefix(built_in::PREFIX).and_then(built_in::named) {
            return Some(Intrinsic::BuiltIn(built_in, None));
        }
        let name = whole.strip_prefix("__spirv_")?;
        if let Some(name) = name.strip_prefix("ocl_") {
            // `_R` starts the type of the result.
            return LIBRARY.get(name.split("_R").next()?).copied().map(Intrinsic::Library);
        }
        let (stem, suffixes) = name.split_once('_').unwrap_or((name, ""));
        let has = |suffix| suffixes.split('_').any(|own| own == suffix);
        if let Some(built_in) = built_in::named(stem) {
            return Some(Intrinsic::BuiltIn(
                built_in,
                (0..).zip(["x", "y", "z"]).find(|axis| has(axis.1)).map(|axis| axis.0),
            ));
        }
        let modes =
            [("rte", Rounding::NearestEven), ("rtz", Rounding::Zero), ("rtp", Rounding::Up), ("rtn", Rounding::Down)];
        Some(Intrinsic::Instruction {
            op: *INSTRUCTIONS.get(stem).or_else(|| INSTRUCTIONS.get(stem.strip_suffix("KHR")?))?,
            saturates: has("sat"),
            rounding: modes.into_iter().find(|mode| has(mode.0)).map(|mode| mode.1),
        })
    }
}

/// The operand that is a literal in the instruction, and a constant in the call.
fn literal_operand(op: Op) -> Option<usize> {
    match op {
        _ if takes_group_operation(op) => Some(1),
        Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => Some(2),
        Op::ImageWrite => Some(3),
        _ => None,
    }
}

impl Translator<'_> {
    /// `call` has the arguments.
    pub(super) fn intrinsic(&mut self, intrinsic: &Intrinsic, ty: &Type, id: Id, call: &Instruction) -> Result<Values> {
        let mut operands = call.operands.to_vec();
        match *intrinsic {
            Intrinsic::FailedAssertion => self.fail_assertion(&operands).map(|()| Values::new()),
            Intrinsic::Instruction { op: Op::FunctionCall | Op::Phi | Op::Variable | Op::ExtInst, .. } => {
                Err("the instruction cannot be called".into())
            }
            Intrinsic::Instruction { op, saturates, rounding } => {
                self.make_literal(literal_operand(op).and_then(|index| operands.get_mut(index)))?;
                self.annotations.set_conversion(id, saturates, rounding);
                let mut instruction = call.replaced(op, &operands);
                self.body.op = Some(op);
                if self.effect(&mut instruction)? {
                    Ok(Values::new())
                } else {
                    self.computation(ty, id, &mut instruction)
                }
            }
            Intrinsic::Library(op) => {
                let rounds = matches!(op, Std::vstore_half_r | Std::vstore_halfn_r | Std::vstorea_halfn_r);
                self.make_literal(operands.get_mut(3).filter(|_| rounds))?;
                self.body.op = Some(Op::ExtInst);
                self.library_function(ty, op, &mut call.replaced(Op::ExtInst, &operands))
            }
            Intrinsic::BuiltIn(built_in, dimension) => {
                let index = match dimension {
                    Some(dimension) => Some(self.b.number(ir::Type::I32, dimension)),
                    None if operands.is_empty() => None,
                    None => Some(self.lanes(&mut { *call }, 1, |lane| lane == ir::Type::I32)?[0]),
                };
                let parts = match index {
                    Some(index) => self.built_in_component(built_in, index)?,
                    None => self.built_in(built_in)?,
                };
                self.fit(&parts, ty)
            }
            Intrinsic::Llvm(intrinsic) => self.llvm_intrinsic(intrinsic, ty, &mut { *call }),
        }
    }

    fn make_literal(&self, operand: Option<&mut u32>) -> Result<()> {
        operand.map_or(Ok(()), |operand| self.integer_constant(*operand).map(|number| *operand = number as u32))
    }
}
