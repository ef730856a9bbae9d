//! Statements and conditions.

use super::Lowering;
use super::reach::CallEdge;
use crate::clc::limits::with_stack;
use crate::clc::tree::{Case, Kind, Label, Node, Stmt};
use crate::clc::types::Type;
use crate::ir::{Binary, Block, Claim, Emit, LoopStatement, Values};

impl<'a> Lowering<'a, '_> {
    pub(super) fn block(&mut self, label: Label) -> Block {
        *self.blocks[label].get_or_insert_with(|| self.b.new_block())
    }

    pub(super) fn fall_into(&mut self, block: Block) {
        self.b.jump(block);
        self.b.switch_to(block);
    }

    pub(super) fn statements(&mut self, statements: &[Stmt<'a>]) {
        let mut loop_starts = Vec::new();
        for statement in statements {
            match *statement {
                Stmt::Stop(at, scope) => self.stop(at, scope),
                Stmt::Evaluate(node) => self.effect(node),
                Stmt::Declare(local, Some(initializer)) => {
                    self.claim_life(local, Claim::Alive);
                    self.initialize(local, &initializer);
                }
                Stmt::Declare(local, None) => {
                    self.at(self.program.locals[local].at);
                    self.forget(local);
                }
                Stmt::End(local) => self.claim_life(local, Claim::Dead),
                Stmt::Label(label) => {
                    let block = self.block(label);
                    self.fall_into(block);
                }
                Stmt::EnterLoop => loop_starts.push(self.b.function.insts.len()),
                Stmt::LeaveLoop(label) => {
                    let (header, end) = (self.block(label), self.b.function.insts.len());
                    let values = loop_starts.pop().unwrap_or(end)..end;
                    self.loops.push(LoopStatement { function: self.defining, header, values });
                }
                Stmt::Goto(label, at) => {
                    let block = self.block(label);
                    self.at(at);
                    self.b.jump(block);
                }
                Stmt::Branch(condition, labels) => {
                    let blocks = labels.map(|label| self.block(label));
                    self.branch(condition, blocks);
                }
                Stmt::Switch(node, cases, default) => self.switch(node, cases, default),
                Stmt::Assembly(at) => self.note(CallEdge::Assembly, at),
                Stmt::Return(value, at) => {
                    let mut values = Values::new();
                    match (value, self.result) {
                        (Some(value), Some(result)) => self.store(result, value),
                        (Some(value), None) => values = self.values(value),
                        (None, _) => {}
                    }
                    self.at(at);
                    self.b.ret(&values);
                }
            }
        }
    }

    fn switch(&mut self, node: Node<'a>, cases: &[Case], default: Label) {
        if let Some(known) = node.exact_integer() {
            let case = cases.iter().find(|case| (case.first..=case.last).contains(&known));
            let block = self.block(case.map_or(default, |case| case.label));
            return self.b.jump(block);
        }
        if let Type::Int128(wide) = node.ty {
            let default = self.block(default);
            return self.switch_int128(node, wide.is_signed, cases, default);
        }
        let value = self.scalar(node);
        self.at(node.at);
        let mut single = Vec::with_capacity(cases.len());
        for case in cases {
            let (first, more) = (case.first.bits as u64, case.last.bits.wrapping_sub(case.first.bits) as u64);
            let block = self.block(case.label);
            if more == 0 {
                single.push((first, block));
            } else {
                let distance = self.b.sub(value, first);
                let (is_inside, outside) = (self.b.ule(distance, more), self.b.new_block());
                self.b.branch(is_inside, block, outside);
                self.b.switch_to(outside);
            }
        }
        let default = self.block(default);
        self.b.switch(value, &single, default);
    }

    /// Goes to the first block if a `bool` is true. `&&`, `||` and `!` become jumps, and never values.
    pub(super) fn branch(&mut self, condition: Node<'a>, [if_true, if_false]: [Block; 2]) {
        with_stack(|| match condition.kind {
            Kind::Constant(bits) => self.b.jump(if bits == [0] { if_false } else { if_true }),
            Kind::Binary(Binary::Xor, operand, flip) if flip.constant() == Some(&[1]) => {
                self.branch(operand, [if_false, if_true])
            }
            Kind::Logical(is_or, left, right) => {
                let undecided = self.b.new_block();
                self.branch(left, if is_or { [if_true, undecided] } else { [undecided, if_false] });
                self.b.switch_to(undecided);
                self.branch(right, [if_true, if_false]);
            }
            _ => {
                let value = self.scalar(condition);
                self.at(condition.at);
                self.b.branch(value, if_true, if_false);
            }
        });
    }
}
