//! Widens the calls that inlining left. Nothing is recursive, so arguments, results and private objects have fixed
//! places in scratch memory, and a widened function takes just the address of that.

use super::forms::Form;
use super::frame::Frame;
use super::memory::{read, write};
use super::{PerCopy, Surroundings, Widener};
use crate::ir::{Builder, Emit, FuncId, Function, Op, Type, Value};
use crate::jit::abi::shape::Shape;
use crate::jit::spmd::analysis::uniformity::Steps;
use crate::jit::spmd::passes::interleave::spread_addresses;
use crate::jit::spmd::unit::{Callee, Signature, Unit};
use crate::opt::analysis::alias::{AliasAnalysis, borrowed_slot};

/// The room for each argument and result: a vector of 64-bit lanes.
const CELL: u64 = 128;

fn put(b: &mut Builder, cells: Value, index: usize, value: Value) {
    let value = if b.ty(value).is_bool() { b.resize(value, Type::I32, true) } else { value };
    write(b, cells, index as i32 * CELL as i32, value);
}

fn take(b: &mut Builder, cells: Value, index: usize, ty: Type) -> Value {
    let value = read(b, if ty.is_bool() { ty.with_scalar(Type::I32) } else { ty }, cells, index as i32 * CELL as i32);
    if ty.is_bool() { b.unequal(value, 0) } else { value }
}

impl Widener<'_, '_> {
    pub(super) fn call(&mut self, call: Value, callee: FuncId) {
        let args = self.source.args(call);
        let loans = self.loans.get_or_insert_with(|| AliasAnalysis::with_loans(self.source));
        let signature = Signature {
            callee,
            elements: args.iter().map(|&arg| self.around.frame.elements[loans.slot_of(arg)?]).collect(),
            lane_steps: args.iter().map(|&arg| self.lane_step(arg)).collect(),
            is_masked: self.items() > 1 && !self.masks.iter().all(|&mask| self.is_full(mask)),
        };
        let Callee { id, cells } = match self.unit.callees.get(&signature) {
            Some(&known) => known,
            None => widen_callee(self.unit, Shape { lanes: self.items(), ..self.around.shape }, &signature),
        };
        let mut results = PerCopy::new();
        for copy in 0..self.copies() {
            let (cells, mask) = (self.scratch(cells), self.masks[copy]);
            for (index, &arg) in args.iter().enumerate() {
                let passed =
                    if self.lane_step(arg).is_some() { self.scalar(arg, copy) } else { self.vector(arg, copy) };
                put(self.b, cells, index, passed);
            }
            let scratch = self.scratch(0);
            if signature.is_masked {
                put(self.b, cells, args.len(), mask);
                let is_wanted = self.b.any(mask);
                self.b.when(is_wanted, |b| drop(b.call(id, &[scratch], &[])));
            } else {
                self.b.call(id, &[scratch], &[]);
            }
            for (index, &ty) in self.unit.sources[&callee].results.iter().enumerate() {
                results.push(match self.items() {
                    1 => Form::Scalar(take(self.b, cells, index, ty)),
                    _ => Form::Vector(take(self.b, cells, index, self.vector_type(ty))),
                });
            }
        }
        self.forms[call] = results;
    }
}

fn widen_callee(unit: &mut Unit, shape: Shape, signature: &Signature) -> Callee {
    let mut source = unit.sources[&signature.callee].clone();
    let mut frame = Frame::lay_out(&source, &unit.summaries.usages(std::slice::from_ref(&source)), shape.lanes);
    for (index, &element) in signature.elements.iter().enumerate() {
        frame.elements[borrowed_slot(&source, index)] = element;
    }
    spread_addresses(&mut source, &frame.elements, shape.lanes);
    let source = &source;
    let cells = unit.reserve(CELL * source.results.len().max(source.params().len() + 1) as u64, 64);
    let frame_offset = unit.reserve(frame.bytes, frame.align);

    let mut b = Builder::new(Function::new(source.name.clone(), &[Type::PTR], &[]));
    let scratch = b.function.params()[0];
    let frame_address = b.offset(scratch, frame_offset, 1);
    let around = Surroundings {
        shape: Shape { copies: 1, ..shape },
        item: [scratch; 3],
        frame: &frame,
        frame_address,
        outputs: &[],
        carried: &Default::default(),
    };
    let steps: Vec<_> = signature.lane_steps.iter().map(|&lane| Steps { lane, copy: Some(0) }).collect();
    let mut widener = Widener::new(&mut b, unit, &around, source, &steps);
    let address = widener.scratch(cells);
    for (index, (&param, steps)) in source.params().iter().zip(&steps).enumerate() {
        let (form, ty) = match steps.lane {
            Some(_) => (Form::Scalar as fn(_) -> _, source.ty(param)),
            None => (Form::Vector as fn(_) -> _, widener.vector_type(source.ty(param))),
        };
        widener.forms[param].push(form(take(widener.b, address, index, ty)));
    }
    let every = widener.full_mask();
    let mask = if signature.is_masked { take(widener.b, address, steps.len(), widener.b.ty(every)) } else { every };
    for (index, result) in widener.body(PerCopy::from_elem(mask, 1)).into_iter().enumerate() {
        let result = widener.vector(result, 0);
        put(widener.b, address, index, result);
    }
    b.ret(&[]);
    let mut function = b.finish();
    let input = function.floating(Op::Input(crate::ir::Input::Scratch), Type::PTR);
    function.map_uses(|value| if value == input { scratch } else { value });
    let callee = Callee { id: unit.functions.push(function), cells };
    unit.callees.insert(signature.clone(), callee);
    callee
}
