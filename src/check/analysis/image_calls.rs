//! The operands of the builtins that read and write images.

use crate::ir::{Function, Module, Op, Role, Value};

#[derive(Clone, Copy)]
pub struct ImageCall<'a> {
    pub instruction: Value,
    pub descriptor: Value,
    /// Only a read has one.
    pub sampler: Option<Value>,
    /// Only a write has one.
    pub colour: &'a [Value],
    /// One for each dimension, and then the layer of an array.
    pub coordinates: &'a [Value],
    pub dimensions: usize,
    /// What the components of its colour are.
    pub is_float: bool,
    pub is_signed: bool,
    /// Those of a work-item's share of a block, or else zero.
    pub raw_bytes: u32,
}

impl<'a> ImageCall<'a> {
    pub fn of(module: &Module, function: &'a Function, instruction: Value) -> Option<ImageCall<'a>> {
        let (Op::Call(callee), args) = (function.op(instruction), function.args(instruction)) else { return None };
        let (texel, sampler, colour, ty) = match module.functions[callee].role? {
            Role::ReadImage(texel) => (texel, Some(args[3]), &[][..], module.functions[callee].results[0]),
            Role::WriteImage(texel) => (texel, None, &args[3..7], function.ty(args[3])),
            _ => return None,
        };
        let (first, dimensions) = (3 + colour.len().max(1), usize::from(texel.dimensions));
        Some(ImageCall {
            instruction,
            descriptor: args[0],
            sampler,
            colour,
            coordinates: &args[first..][..dimensions + usize::from(texel.has_layer)],
            dimensions,
            is_float: !ty.is_int(),
            is_signed: texel.is_signed,
            raw_bytes: texel.raw_bytes.into(),
        })
    }

    pub fn writes(self) -> bool {
        self.sampler.is_none()
    }
}
