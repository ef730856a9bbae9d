//! The values of scalars and vectors.

use smallvec::{SmallVec, smallvec};

use super::Lowering;
use super::reach::CallEdge;
use crate::builtins::{self, Element, Hazard, Rounding};
use crate::clc::limits::with_stack;
use crate::clc::token::Loc;
use crate::clc::tree::{FunctionId, Kind, Node};
use crate::clc::types::Type;
use crate::ir::{self, Binary, Claim, Convert, Emit, Exit, Value, Values};

/// An operand of a sum.
enum Term {
    Value(Values),
    /// A product that is not rounded before it is added.
    Product(Values, Values),
}

/// Whether this is the old value of the target of a compound assignment.
fn is_previous(node: Node) -> bool {
    matches!(node.kind, Kind::Previous)
        || matches!(node.kind, Kind::Convert(operand) if matches!(operand.kind, Kind::Previous))
}

impl<'a> Lowering<'a, '_> {
    /// Evaluates anything, and drops the value.
    pub(super) fn effect(&mut self, node: Node<'a>) {
        if node.place.is_some() || node.ty.is_aggregate() {
            self.memory(node);
        } else {
            self.values(node);
        }
    }

    pub(super) fn scalar(&mut self, node: Node<'a>) -> Value {
        self.values(node)[0]
    }

    /// One value for each component, and none for `void`.
    pub(super) fn values(&mut self, node: Node<'a>) -> Values {
        with_stack(|| self.dispatch(node))
    }

    /// Evaluates an operand of `user`, and leaves the position at the user.
    pub(super) fn operand(&mut self, operand: Node<'a>, user: Node<'a>) -> Values {
        let values = self.values(operand);
        self.at(user.at);
        values
    }

    /// In `x += f(&x)` the call comes before `x` is read, as it does with other compilers.
    pub(super) fn operands<T>(
        &mut self,
        [left, right]: [Node<'a>; 2],
        at: Loc,
        evaluate: fn(&mut Self, Node<'a>) -> T,
    ) -> (T, T) {
        let early = is_previous(left).then(|| evaluate(self, right));
        let pair = (evaluate(self, left), early.unwrap_or_else(|| evaluate(self, right)));
        self.at(at);
        pair
    }

    fn dispatch(&mut self, node: Node<'a>) -> Values {
        if let Some(values) = self.int128_operation(node) {
            return values;
        }
        let (lane, count) = node.ty.components();
        match node.kind {
            Kind::Constant(bits) => {
                if self.input.options.marks_hazards {
                    self.unfold(bits);
                }
                bits.iter().map(|&bits| self.b.constant(lane, bits)).collect()
            }
            Kind::Load(place) => {
                let cells = self.cells(place);
                self.at(node.at);
                self.read(&cells)
            }
            Kind::Address(place) => smallvec![self.address_of(place, node.at, false)],
            Kind::Swizzle(vector, lanes) => {
                let values = self.values(vector);
                lanes
                    .iter()
                    .map(|&index| values.get(usize::from(index)).copied().unwrap_or_else(|| self.b.undef(lane)))
                    .collect()
            }
            Kind::Component(vector, index) => {
                let (values, index) = self.operands([vector, index], node.at, Self::values);
                self.b.claim(Claim::Component(values.len() as u32), &index);
                smallvec![self.b.extract(&values, index[0])]
            }
            Kind::Convert(operand) => self.convert(operand, node),
            Kind::Splat(scalar) => smallvec![self.scalar(scalar); count],
            Kind::Reinterpret(operand) => {
                let values = self.operand(operand, node);
                self.b.reinterpret(&values, lane, count)
            }
            Kind::Vector(parts) => parts.iter().flat_map(|part| self.values(part)).collect(),
            Kind::Negate(operand) => self.operand(operand, node).into_iter().map(|value| self.b.fneg(value)).collect(),
            Kind::Count(op, operand) => {
                let value = self.operand(operand, node)[0];
                smallvec![self.b.unary(op, value)]
            }
            Kind::Transfer(transfer, operands) => smallvec![self.transfer(transfer, operands, node.at)],
            Kind::Binary(op @ (Binary::FAdd | Binary::FSub), left, right) if self.input.contract.at(node.at) => {
                self.sum(op, [left, right], node.at)
            }
            Kind::Binary(op, left, right) => {
                let (left, right) = self.operands([left, right], node.at, Self::values);
                self.lanewise(op, &left, &right, node.ty.element().is_some_and(Element::is_signed_int))
            }
            Kind::Compare(cond, exchanged, left, right) => {
                let (left, right) = self.operands([left, right], node.at, Self::values);
                let compare = |(a, b)| {
                    let holds = if exchanged { self.b.compare(cond, b, a) } else { self.b.compare(cond, a, b) };
                    self.b.convert(Convert::SExt, holds, lane)
                };
                left.into_iter().zip(right).map(compare).collect()
            }
            Kind::Logical(is_or, left, right) => smallvec![self.logical(is_or, left, right)],
            Kind::Offset(pointer, index) if let Type::Pointer(pointee) = node.ty => {
                let (pointer, index) = self.operands([pointer, index], node.at, Self::scalar);
                smallvec![self.b.offset(pointer, index, pointee.ty.stride())]
            }
            Kind::Conditional(parts) => self.conditional(parts, lane, count),
            Kind::Select(parts) => self.select(parts, node.at),
            Kind::Comma(first, second) => {
                self.effect(first);
                self.values(second)
            }
            Kind::Assign(target, value, gives_old) => self.assign(target, value, gives_old, node.at),
            Kind::Previous => self.previous(node.at),
            Kind::Call(callee, arguments) => self.call(callee, None, arguments, node.at),
            Kind::Builtin(overload, arguments) => {
                self.has_intel_sub_groups |= self.program.overloads[overload].is_of_intel_sub_groups();
                let is_atomic = self.program.overloads[overload].is_atomic();
                let arguments: SmallVec<[Values; 4]> =
                    arguments.iter().map(|argument| self.argument(argument, is_atomic)).collect();
                self.at(node.at);
                let results = self.program.overloads[overload].emit(&mut self.module, &mut self.b, &arguments);
                if self.input.options.marks_hazards {
                    self.program.overloads[overload].mark_hazard(&mut self.b, &results, &arguments);
                }
                results
            }
            Kind::Service(service, arguments) => self.service(service, None, arguments, node.at),
            Kind::ChildService(block, service, arguments) => self.service(service, Some(block), arguments, node.at),
            Kind::Block(..) => Values::new(),
            Kind::Statements(statements, value) => {
                self.statements(statements);
                self.values(value)
            }
            Kind::Unreachable => {
                self.b.end(Exit::Unreachable);
                Values::new()
            }
            _ => unreachable!("the checker loads from places, and a program with errors is not lowered"),
        }
    }

    fn address_of(&mut self, place: Node<'a>, at: Loc, is_accessed: bool) -> Value {
        let memory = self.array_start(place, is_accessed);
        self.at(at);
        self.address(memory)
    }

    /// An atomic function accesses the very element whose address it is given.
    fn argument(&mut self, node: Node<'a>, is_atomic: bool) -> Values {
        match node.kind {
            Kind::Convert(operand)
                if is_atomic && matches!((node.ty, operand.ty), (Type::Pointer(_), Type::Pointer(_))) =>
            {
                with_stack(|| self.argument(operand, true))
            }
            Kind::Address(place) if is_atomic => smallvec![self.address_of(place, node.at, true)],
            _ => self.values(node),
        }
    }

    fn convert(&mut self, operand: Node<'a>, node: Node<'a>) -> Values {
        let (Some(from), Some(to)) = (operand.ty.representation(), node.ty.representation()) else {
            self.effect(operand);
            return Values::new();
        };
        let (values, lane) = (self.operand(operand, node), node.ty.components().0);
        let convert = |value| match self.b.ty(value) {
            ty if ty == lane => value,
            _ if lane.is_bool() => self.b.unequal(value, 0),
            _ => {
                let number = self.b.bitcast(value, from.element.ir());
                let number = builtins::convert(&mut self.b, number, from.element, to.element, false, Rounding::Default);
                self.b.bitcast(number, lane)
            }
        };
        let results: Values = values.iter().copied().map(convert).collect();
        self.hazard(|| Hazard::of_conversion(from.element, to.element, Rounding::Default), &results, &[&values]);
        results
    }

    fn lanewise(&mut self, op: Binary, left: &[Value], right: &[Value], is_signed: bool) -> Values {
        let results: Values = left.iter().zip(right).map(|(&a, &b)| self.b.binary(op, a, b)).collect();
        let ty = self.b.ty(left[0]);
        self.hazard(|| Hazard::of_operator(op, ty, is_signed), &results, &[left, right]);
        results
    }

    fn term(&mut self, node: Node<'a>) -> Term {
        let (product, is_negated) = if let Kind::Negate(operand) = node.kind { (operand, true) } else { (node, false) };
        let Kind::Binary(Binary::FMul, left, right) = product.kind else { return Term::Value(self.values(node)) };
        let (left, right) = self.operands([left, right], product.at, Self::values);
        Term::Product(self.negated_if(is_negated, left), right)
    }

    fn negated_if(&mut self, condition: bool, values: Values) -> Values {
        if condition { values.into_iter().map(|value| self.b.fneg(value)).collect() } else { values }
    }

    /// A floating-point sum or difference. A product on the left is contracted with it, or else one on the right.
    fn sum(&mut self, op: Binary, operands: [Node<'a>; 2], at: Loc) -> Values {
        let subtracts = op == Binary::FSub;
        let (a, b, c) = match self.operands(operands, at, Self::term) {
            (Term::Value(left), Term::Value(right)) => return self.lanewise(op, &left, &right, true),
            (Term::Value(left), Term::Product(a, b)) => (self.negated_if(subtracts, a), b, left),
            (Term::Product(a, b), Term::Value(right)) => (a, b, self.negated_if(subtracts, right)),
            (Term::Product(a, b), Term::Product(c, d)) => {
                let right = self.lanewise(Binary::FMul, &c, &d, true);
                (a, b, self.negated_if(subtracts, right))
            }
        };
        let results: Values = (0..a.len()).map(|index| self.b.mul_add(a[index], b[index], c[index])).collect();
        let ty = self.b.ty(a[0]);
        self.hazard(|| Hazard::of_mul_add(ty), &results, &[&a, &b, &c]);
        results
    }

    fn logical(&mut self, is_or: bool, left: Node<'a>, right: Node<'a>) -> Value {
        let (decided, undecided) = (self.b.new_block(), self.b.new_block());
        let early = self.b.constant(ir::Type::BOOL, is_or.into());
        let result = self.b.variable(early);
        self.branch(left, if is_or { [decided, undecided] } else { [undecided, decided] });
        self.b.switch_to(undecided);
        let late = self.scalar(right);
        self.b.set(result, late);
        self.fall_into(decided);
        self.b.get(result)
    }

    /// Writes both arms of a conditional, and joins them.
    pub(super) fn choose(
        &mut self,
        &[condition, if_true, if_false]: &[Node<'a>; 3],
        mut arm: impl FnMut(&mut Self, Node<'a>),
    ) {
        let (blocks, done) = ([self.b.new_block(), self.b.new_block()], self.b.new_block());
        self.branch(condition, blocks);
        for (block, node) in blocks.into_iter().zip([if_true, if_false]) {
            self.b.switch_to(block);
            arm(self, node);
            self.b.jump(done);
        }
        self.b.switch_to(done);
    }

    fn conditional(&mut self, parts: &[Node<'a>; 3], lane: ir::Type, count: usize) -> Values {
        let results: SmallVec<[_; 4]> = (0..count).map(|_| self.b.declare(lane)).collect();
        self.choose(parts, |this, arm| {
            results.iter().zip(this.values(arm)).for_each(|(&result, value)| this.b.set(result, value))
        });
        results.into_iter().map(|result| self.b.get(result)).collect()
    }

    fn select(&mut self, parts: &[Node<'a>; 3], at: Loc) -> Values {
        let [mask, if_set, if_clear] = parts.map(|part| self.values(part));
        self.at(at);
        let choose = |index: usize| {
            let is_set = self.b.slt(mask[index], 0);
            self.b.select(is_set, if_set[index], if_clear[index])
        };
        (0..mask.len()).map(choose).collect()
    }

    /// As with clang, the right side comes before the address on the left.
    fn assign(&mut self, target: Node<'a>, value: Node<'a>, gives_old: bool, at: Loc) -> Values {
        self.targets.push((target, None));
        let new = self.values(value);
        let (_, read) = self.targets.pop().expect("the target was pushed above");
        let (cells, old) = read.unwrap_or_else(|| (self.cells(target), Values::new()));
        self.at(at);
        self.write(&cells, &new);
        if gives_old { old } else { new }
    }

    fn previous(&mut self, at: Loc) -> Values {
        let (target, _) = self.targets.pop().expect("`Previous` is inside an `Assign`");
        let cells = self.cells(target);
        self.at(at);
        let old = self.read(&cells);
        self.targets.push((target, Some((cells, old.clone()))));
        old
    }

    /// `result` is where a struct is to be returned.
    pub(super) fn call(&mut self, id: FunctionId, result: Option<Value>, arguments: &[Node<'a>], at: Loc) -> Values {
        let mut values = Values::from_iter(result);
        for &argument in arguments {
            if !argument.ty.is_aggregate() {
                values.extend(self.values(argument));
                continue;
            }
            let memory = if self.program.functions[id].kernel.is_none() {
                self.aggregate(argument)
            } else {
                // A kernel counts on a copy that nothing else can reach.
                let copy = self.temporary(argument.ty);
                self.store(copy, argument);
                copy
            };
            values.push(self.address(memory));
        }
        self.note(CallEdge::Call(id), at);
        let callee = self.function(id);
        self.at(at);
        self.b.call(callee, &values, &self.module.functions[callee].results)
    }
}
