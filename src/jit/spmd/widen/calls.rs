//! Widens the calls that inlining left. Nothing is recursive, so arguments, results and private objects have fixed
//! places in scratch memory, and a widened function takes just the address of that.
//!
//! Each copy makes a call of its own. In lock step, a function that writes shared memory runs all copies in one call,
//! and so does any in counted code that may have a probe.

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
        let is_counted = self.unit.is_counted && !self.unit.context.is_pure(callee);
        let together =
            if is_counted || (self.unit.in_step && self.unit.sharing.may_write(callee)) { self.copies() } else { 1 };
        let loans = self.loans.get_or_insert_with(|| AliasAnalysis::with_loans(self.source));
        let steps = args.iter().map(|&arg| self.uniformity.steps(arg));
        let signature = Signature {
            callee,
            copies: together as u8,
            elements: args.iter().map(|&arg| self.around.frame.elements[loans.slot_of(arg)?]).collect(),
            steps: steps.map(|steps| if together == 1 { Steps { copy: Some(0), ..steps } } else { steps }).collect(),
            is_masked: self.items() > 1 && !self.masks.iter().all(|&mask| self.is_full(mask)),
        };
        let Callee { id, cells } = match self.unit.callees.get(&signature) {
            Some(&known) => known,
            None => widen_callee(self.unit, Shape { lanes: self.items(), ..self.around.shape }, &signature),
        };
        let mut results = PerCopy::new();
        for first in (0..self.copies()).step_by(together) {
            let (cells, masks) = (self.scratch(cells), PerCopy::from_slice(&self.masks[first..][..together]));
            let mut passed = 0..;
            for (&arg, steps) in args.iter().zip(&signature.steps) {
                for (copy, index) in (first..first + if steps.copy.is_some() { 1 } else { together }).zip(&mut passed) {
                    let value = if steps.lane.is_some() { self.scalar(arg, copy) } else { self.vector(arg, copy) };
                    put(self.b, cells, index, value);
                }
            }
            let scratch = self.scratch(0);
            if signature.is_masked {
                masks.iter().zip(passed).for_each(|(&mask, index)| put(self.b, cells, index, mask));
                let live = masks[1..].iter().fold(masks[0], |live, &mask| self.b.or(live, mask));
                let is_wanted = self.b.any(live);
                self.b.when(is_wanted, |b| drop(b.call(id, &[scratch], &[])));
            } else {
                self.b.call(id, &[scratch], &[]);
            }
            let types = &self.unit.sources[&callee].results;
            for (index, &ty) in (0..together).flat_map(|_| types).enumerate() {
                results.push(match self.items() {
                    1 => Form::Scalar(take(self.b, cells, index, ty)),
                    _ => Form::Vector(take(self.b, cells, index, self.vector_type(ty))),
                });
            }
        }
        self.forms[call] = results;
    }

    /// Takes the arguments from their cells, runs the function, and leaves its results there.
    fn callee(&mut self, cells: u64, signature: &Signature) {
        let (cells, mut passed) = (self.scratch(cells), 0..);
        for (&param, steps) in self.source.params().iter().zip(&signature.steps) {
            let (form, ty) = match steps.lane {
                Some(_) => (Form::Scalar as fn(_) -> _, self.source.ty(param)),
                None => (Form::Vector as fn(_) -> _, self.vector_type(self.source.ty(param))),
            };
            let indices = passed.by_ref().take(self.form_count(param));
            self.forms[param] = indices.map(|index| form(take(self.b, cells, index, ty))).collect();
        }
        let (every, copies) = (self.full_mask(), self.copies());
        let mask = |index| if signature.is_masked { take(self.b, cells, index, self.b.ty(every)) } else { every };
        let masks = passed.take(copies).map(mask).collect();
        let results = self.body(masks);
        for (index, (copy, result)) in
            (0..copies).flat_map(|copy| results.iter().map(move |&it| (copy, it))).enumerate()
        {
            let result = self.vector(result, copy);
            put(self.b, cells, index, result);
        }
    }
}

fn widen_callee(unit: &mut Unit, shape: Shape, signature: &Signature) -> Callee {
    let mut source = unit.sources[&signature.callee].clone();
    let mut frame = Frame::lay_out(&source, &unit.summaries.usages(std::slice::from_ref(&source)), shape.lanes);
    for (index, &element) in signature.elements.iter().enumerate() {
        frame.elements[borrowed_slot(&source, index)] = element;
    }
    spread_addresses(&mut source, &frame.elements, shape.lanes);
    let (source, copies) = (&source, u64::from(signature.copies));
    let cells = unit.reserve(copies * CELL * source.results.len().max(source.params().len() + 1) as u64, 64);
    let frame_offset = unit.reserve(copies * frame.bytes, frame.align);

    let mut b = Builder::new(Function::new(source.name.clone(), &[Type::PTR], &[]));
    let scratch = b.function.params()[0];
    let frame_address = b.offset(scratch, frame_offset, 1);
    let around = Surroundings {
        shape: Shape { copies: signature.copies, ..shape },
        item: [scratch; 3],
        frame: &frame,
        frame_address,
        outputs: &[],
        carried: &Default::default(),
    };
    Widener::new(&mut b, unit, &around, source, &signature.steps).callee(cells, signature);
    b.ret(&[]);
    let mut function = b.finish();
    let input = function.floating(Op::Input(crate::ir::Input::Scratch), Type::PTR);
    function.map_uses(|value| if value == input { scratch } else { value });
    let callee = Callee { id: unit.functions.push(function), cells };
    unit.callees.insert(signature.clone(), callee);
    callee
}
