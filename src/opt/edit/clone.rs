//! Copies blocks, within a function or into another.

use rustc_hash::FxHashMap;

use crate::ir::{Block, BlockData, Function, Op, Span, Value};

/// What the copies of blocks and values are. Whatever it does not hold stands for itself.
#[derive(Default)]
pub struct Copies {
    pub blocks: FxHashMap<Block, Block>,
    pub values: FxHashMap<Value, Value>,
    /// The target has the slots of the source already. Otherwise they are copied as they are met.
    pub shares_slots: bool,
}

impl Copies {
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    /// Copies `blocks`, in which dominators come first, within their function.
    pub fn within(function: &mut Function, blocks: &[Block]) -> Copies {
        let mut copies = Copies::default();
        copies.copy(None, function, blocks, None);
        copies
    }

    /// Copies `blocks` of `source` to `target`. Instructions that have no place in the source text get `span`.
    pub fn across(&mut self, source: &Function, target: &mut Function, blocks: &[Block], span: Span) {
        self.copy(Some(source), target, blocks, Some(span));
    }

    /// The counterpart in `target` of a value of `source`, which is made now if it belongs to no block.
    pub fn import(&mut self, source: &Function, target: &mut Function, value: Value) -> Value {
        *self.values.entry(value).or_insert_with(|| {
            let op = match source.op(value) {
                Op::SlotAddr(slot) if !self.shares_slots => {
                    Op::SlotAddr(target.slots_mut().push(source.slots[slot].clone()))
                }
                op => op,
            };
            debug_assert!(op.is_floating(), "{op:?} is used before it is copied");
            target.floating(op, source.ty(value))
        })
    }

    fn operand(&mut self, source: Option<&Function>, target: &mut Function, value: Value) -> Value {
        match source {
            Some(source) => self.import(source, target, value),
            None => self.value(value),
        }
    }

    fn copy(&mut self, source: Option<&Function>, target: &mut Function, blocks: &[Block], span: Option<Span>) {
        self.blocks.extend(blocks.iter().map(|&block| (block, target.new_block())));
        let placed = |own: Span| span.filter(|_| own.line == 0).unwrap_or(own);
        for block in blocks {
            let mut data: BlockData = source.unwrap_or(target).blocks[*block].clone();
            for value in data.params.iter_mut().chain(&mut data.insts) {
                let mut inst = source.unwrap_or(target).insts[*value].clone();
                inst.args.iter_mut().for_each(|arg| *arg = self.operand(source, target, *arg));
                inst.span = placed(inst.span);
                let copy = target.insts.push(inst);
                self.values.insert(std::mem::replace(value, copy), copy);
            }
            data.exit.map_uses(|value| self.operand(source, target, value));
            data.exit
                .edges_mut()
                .iter_mut()
                .for_each(|edge| edge.to = self.blocks.get(&edge.to).copied().unwrap_or(edge.to));
            data.exit_span = placed(data.exit_span);
            target.blocks[self.blocks[block]] = data;
        }
    }
}

/// The same function without the blocks, instructions and slots that it no longer has a use for.
pub fn compacted(function: &Function) -> Function {
    let mut fresh = Function::new(function.name.clone(), &[], &function.results);
    (fresh.linkage, fresh.inlining, fresh.pure, fresh.role, fresh.span) =
        (function.linkage, function.inlining, function.pure, function.role, function.span);
    fresh.blocks.clear();
    Copies::default().across(function, &mut fresh, &crate::ir::Cfg::new(function).order, Span::default());
    fresh
}
