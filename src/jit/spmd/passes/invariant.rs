//! Takes out of a region what is the same for all its work-items, so that it can be computed ahead of their loops.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::regions::Carried;
use crate::ir::{Builder, Cfg, Emit, Exit, Function, Input, Op, Value, Values};

/// A function of one block and no parameters, which returns the value.
pub struct Invariant(pub Function);

pub struct Invariants<'a> {
    region: &'a Function,
    is_computed_once: SecondaryMap<Value, bool>,
}

impl<'a> Invariants<'a> {
    pub fn new(region: &'a Function) -> Invariants<'a> {
        let mut this = Invariants { region, is_computed_once: SecondaryMap::new() };
        for &value in Cfg::new(region).order.iter().flat_map(|&block| &region.blocks[block].insts) {
            this.is_computed_once[value] =
                region.op(value).is_pure() && region.args(value).iter().all(|&arg| this.has(arg));
        }
        this
    }

    pub fn has(&self, value: Value) -> bool {
        match self.region.op(value) {
            Op::Input(input) => !matches!(input, Input::Item(_) | Input::Lane),
            Op::Const(_) | Op::Undef => true,
            _ => self.is_computed_once[value],
        }
    }

    /// What `combine` makes of some invariant values.
    pub fn extract(&self, values: &[Value], combine: impl FnOnce(&mut Builder, &[Value]) -> Value) -> Invariant {
        let (mut b, mut copies) = (Builder::new(Function::new("invariant", &[], &[])), FxHashMap::default());
        let values: Values =
            values.iter().map(|&value| copy(self.region, value, &mut b, &mut copies, &|_| None)).collect();
        let result = combine(&mut b, &values);
        b.function.results = vec![b.ty(result)];
        b.ret(&[result]);
        Invariant(b.finish())
    }
}

impl Invariant {
    pub fn compute(&self, b: &mut Builder, carried: &Carried) -> Value {
        let Exit::Return(results) = &self.0.blocks[Function::ENTRY].exit else { unreachable!("it has one block") };
        let given = |op| if let Op::Input(Input::Carried(index)) = op { Some(carried[&index]) } else { None };
        copy(&self.0, results[0], b, &mut FxHashMap::default(), &given)
    }
}

fn copy(
    source: &Function,
    value: Value,
    b: &mut Builder,
    copies: &mut FxHashMap<Value, Value>,
    given: &impl Fn(Op) -> Option<Value>,
) -> Value {
    let (op, ty) = (source.op(value), source.ty(value));
    if op.is_floating() {
        return given(op).unwrap_or_else(|| b.function.floating(op, ty));
    }
    if !copies.contains_key(&value) {
        let args: Values = source.args(value).iter().map(|&arg| copy(source, arg, b, copies, given)).collect();
        copies.insert(value, b.emit(op, ty, &args));
    }
    copies[&value]
}
