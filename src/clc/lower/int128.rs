//! Operations on 128-bit integers. Everything else treats one as the two words that hold it.

use smallvec::smallvec;

use super::Lowering;
use crate::builtins::int128::{self, Words};
use crate::clc::integer::{Integer, words};
use crate::clc::tree::{Case, Kind, Node};
use crate::clc::types::Type;
use crate::ir::{self, Block, Cond, Emit, Values};

impl<'a> Lowering<'a, '_> {
    /// `None` if the node is no such operation.
    pub(super) fn int128_operation(&mut self, node: Node<'a>) -> Option<Values> {
        Some(match (node.kind, node.ty) {
            (Kind::Convert(operand), to) => self.convert_int128(operand, to, node)?,
            (Kind::Binary(op, left, right), Type::Int128(_)) => {
                let (left, right) = self.operands([left, right], node.at, Self::words);
                Values::from_slice(&int128::binary(&mut self.module, &mut self.b, op, left, right))
            }
            (Kind::Compare(cond, exchanged, left, right), _) if let Type::Int128(_) = left.ty => {
                let (left, right) = self.operands([left, right], node.at, Self::words);
                let (left, right) = if exchanged { (right, left) } else { (left, right) };
                smallvec![int128::compare(&mut self.b, cond, left, right)]
            }
            (Kind::Count(op, operand), Type::Int128(_)) => {
                let operand = self.operand(operand, node);
                Values::from_slice(&int128::count(&mut self.b, op, [operand[0], operand[1]]))
            }
            _ => return None,
        })
    }

    fn convert_int128(&mut self, operand: Node<'a>, to: Type<'a>, node: Node<'a>) -> Option<Values> {
        Some(match (operand.ty, to) {
            (Type::Int128(_), Type::Int128(_)) => self.values(operand),
            (Type::Int128(from), Type::Number(to)) => {
                let operand = self.operand(operand, node);
                smallvec![int128::to_scalar(&mut self.b, [operand[0], operand[1]], from.is_signed, to.element)]
            }
            (Type::Number(from), Type::Int128(to)) => {
                let operand = self.operand(operand, node)[0];
                Values::from_slice(&int128::from_scalar(&mut self.b, operand, from.element, to.is_signed))
            }
            _ => return None,
        })
    }

    fn words(&mut self, node: Node<'a>) -> Words {
        let values = self.values(node);
        [values[0], values[1]]
    }

    /// Finds the case by a binary search.
    pub(super) fn switch_int128(&mut self, node: Node<'a>, is_signed: bool, cases: &[Case], default: Block) {
        let value = self.words(node);
        self.at(node.at);
        self.search(value, if is_signed { Cond::SLt } else { Cond::ULt }, cases, default);
    }

    fn search(&mut self, value: Words, less: Cond, cases: &[Case], default: Block) {
        let (below, [case, above @ ..]) = cases.split_at(cases.len() / 2) else { return self.b.jump(default) };
        let [first, last] = [case.first, case.last].map(|bound| self.constant_words(bound));
        for (side, [a, b]) in [(below, [value, first]), (above, [last, value])] {
            let is_outside = int128::compare(&mut self.b, less, a, b);
            let (outside, next) = (self.b.new_block(), self.b.new_block());
            self.b.branch(is_outside, outside, next);
            self.b.switch_to(outside);
            self.search(value, less, side, default);
            self.b.switch_to(next);
        }
        let block = self.block(case.label);
        self.b.jump(block);
    }

    fn constant_words(&mut self, value: Integer) -> Words {
        words(value.bits).map(|word| self.b.constant(ir::Type::I64, word))
    }
}
