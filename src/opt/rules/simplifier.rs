//! Folding and value numbering, in one walk down the dominator tree.
//!
//! Each instruction is offered to the rules, which build their answers through [`Simplifier`], so that those are
//! simplified and numbered in turn. Branches that fold take their dead targets out of the same walk.
//!
//! ```text
//! a = mul.i32 x, y
//! b = mul.i32 y, x         ->      ret 0
//! ret (xor.i32 a, b)
//! ```
//!
//! An instruction gives way to an equal one only if that dominates it and neither reads memory. What a branch has
//! decided holds in the blocks that its edge dominates, for its condition and for an integer that it has found
//! equal to a constant.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Binary, Block, Cfg, Cond, Edge, Emit, Exit, Function, Op, Span, Type, Value, Values};
use crate::opt::analysis::bounds::Bounds;
use crate::opt::context::Context;
use crate::opt::edit::replacements::Replacements;
use crate::opt::rules;

pub struct Simplifier<'a> {
    pub context: &'a Context<'a>,
    function: &'a mut Function,
    cfg: Cfg,
    block: Block,
    span: Span,
    numbered: FxHashMap<(Op, Type, Values), (Value, Block)>,
    bounds: SecondaryMap<Value, Option<Bounds>>,
    replaced: Replacements,
    /// Conditions that a branch has decided for the blocks that one block dominates.
    decided: FxHashMap<Value, (Block, bool)>,
    /// The constant that a branch has found a value to be, for the blocks that one block dominates.
    pinned: FxHashMap<Value, (Block, Value)>,
    /// The edges into each block that can be taken, from the blocks so far.
    entries: SecondaryMap<Block, SmallVec<[(Block, u8); 2]>>,
}

/// Returns whether a branch was folded.
pub fn simplify(function: &mut Function, context: &Context) -> bool {
    simplify_with(function, context, |_, _| None)
}

/// Also offers each instruction to `lower`, ahead of the rules. It sees operands that are simplified already.
pub fn simplify_with(
    function: &mut Function,
    context: &Context,
    mut lower: impl FnMut(&mut Simplifier, Value) -> Option<Value>,
) -> bool {
    let mut pass = Simplifier {
        context,
        cfg: Cfg::new(function),
        block: Function::ENTRY,
        span: Span::default(),
        numbered: FxHashMap::with_capacity_and_hasher(function.size(), Default::default()),
        bounds: SecondaryMap::with_capacity(function.insts.len()),
        replaced: Replacements::default(),
        decided: FxHashMap::default(),
        pinned: FxHashMap::default(),
        entries: SecondaryMap::new(),
        function,
    };
    let mut folded = false;
    for block in pass.cfg.order.clone() {
        if pass.enter(block) {
            for value in std::mem::take(&mut pass.function.blocks[block].insts) {
                pass.visit(value, &mut lower);
            }
            folded |= pass.leave();
        }
    }
    let cfg = if folded { Cfg::new(pass.function) } else { pass.cfg };
    crate::opt::edit::ssa::drop_unreached(function, &cfg);
    folded
}

impl Emit for Simplifier<'_> {
    fn function(&self) -> &Function {
        self.function
    }

    fn function_mut(&mut self) -> &mut Function {
        self.function
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        rules::apply(self, op, ty, args).unwrap_or_else(|| self.emit_as_it_is(op, ty, args))
    }
}

impl Simplifier<'_> {
    /// Like `emit`, but without the rules.
    pub fn emit_as_it_is(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.find(op, ty, args).unwrap_or_else(|| {
            let value = self.function.create(op, ty, args, self.span);
            self.place(value);
            value
        })
    }

    pub fn bounds(&self, value: Value) -> Bounds {
        let ty = self.ty(value);
        match self.function.as_signed(value) {
            Some(number) if ty.is_int() => Bounds::exactly(number),
            _ => self.bounds[value].unwrap_or(Bounds::of_type(ty)),
        }
    }

    /// Takes note that an `I32` lies in `0..=max`.
    pub fn limit(&mut self, value: Value, max: u32) {
        self.bounds[value] = Some(self.bounds_of_result(Op::AtMost(max), Type::I32, &[value]));
    }

    pub fn op(&self, value: Value) -> Op {
        self.function.op(value)
    }

    pub fn arg(&self, value: Value, index: usize) -> Value {
        self.function.args(value)[index]
    }

    pub fn as_const(&self, value: Value) -> Option<u64> {
        self.function.as_const(value)
    }

    /// The operands of `value`, if it is this operation.
    pub fn as_binary(&self, value: Value, op: Binary) -> Option<(Value, Value)> {
        (self.op(value) == Op::Binary(op)).then(|| (self.arg(value, 0), self.arg(value, 1)))
    }

    /// The operands of `value`, if it is this operation with a constant on the right.
    pub fn as_binary_const(&self, value: Value, op: Binary) -> Option<(Value, u64)> {
        self.as_binary(value, op).and_then(|(a, b)| Some((a, self.as_const(b)?)))
    }

    /// Learns what the edges into a block tell. Returns whether any can be taken.
    fn enter(&mut self, block: Block) -> bool {
        self.block = block;
        let entries = std::mem::take(&mut self.entries[block]);
        let mut later =
            self.cfg.preds(block).iter().filter(|&&pred| self.cfg.position(pred) >= self.cfg.position(block));
        if block == Function::ENTRY || later.clone().next().is_some() {
            return block == Function::ENTRY
                || !entries.is_empty()
                || later.any(|&pred| !self.cfg.dominates(block, pred));
        }
        if let [(pred, index)] = entries[..]
            && let Exit::Branch(condition, _) = self.function.blocks[pred].exit
        {
            self.decided.insert(condition, (block, index == 0));
            self.pinned.insert(condition, (block, self.function.constant(Type::BOOL, (index == 0).into())));
            if self.op(condition) == Op::Compare(if index == 0 { Cond::Eq } else { Cond::Ne })
                && let &[value, constant] = self.function.args(condition)
                && self.as_const(constant).is_some()
                && self.ty(value).is_int()
                && !self.context.is_legal
            {
                self.pinned.insert(value, (block, constant));
            }
        }
        for (index, param) in self.function.blocks[block].params.clone().into_iter().enumerate() {
            let passed =
                |&(pred, edge): &(Block, u8)| self.function.blocks[pred].exit.edges()[usize::from(edge)].args[index];
            let Some(first) = entries.first().map(passed) else { break };
            if entries.iter().all(|entry| passed(entry) == first) {
                self.replaced.insert(param, first);
            } else {
                self.bounds[param] = entries.iter().map(|entry| self.bounds(passed(entry))).reduce(Bounds::union);
            }
        }
        !entries.is_empty()
    }

    fn visit(&mut self, value: Value, lower: &mut impl FnMut(&mut Simplifier, Value) -> Option<Value>) {
        let inst = &mut self.function.insts[value];
        for arg in &mut inst.args {
            *arg = self.replaced.resolve(*arg);
            let pinned = self.pinned.get(arg).filter(|(from, _)| self.cfg.dominates(*from, self.block));
            *arg = pinned.map_or(*arg, |&(_, constant)| constant);
        }
        self.span = inst.span;
        let (op, ty, args) = (inst.op, inst.ty, inst.args.clone());
        match lower(self, value).or_else(|| rules::apply(self, op, ty, &args)).or_else(|| self.find(op, ty, &args)) {
            Some(equal) => self.replaced.insert(value, equal),
            None => self.place(value),
        }
    }

    fn can_number(&self, op: Op) -> bool {
        matches!(op, Op::Result(_)) || self.context.is_movable(op)
    }

    fn find(&self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let &(value, home) = self.can_number(op).then(|| self.numbered.get(&(op, ty, args.into())))??;
        self.cfg.dominates(home, self.block).then_some(value)
    }

    pub fn bounds_of_result(&self, op: Op, ty: Type, args: &[Value]) -> Bounds {
        let ranges: SmallVec<[Bounds; 4]> = args.iter().map(|&arg| self.bounds(arg)).collect();
        Bounds::of_result(op, ty, args.first().map_or(ty, |&arg| self.ty(arg)), &ranges)
    }

    fn place(&mut self, value: Value) {
        let inst = &self.function.insts[value];
        if inst.ty.is_int() {
            self.bounds[value] = Some(self.bounds_of_result(inst.op, inst.ty, &inst.args));
        }
        if self.can_number(inst.op) {
            self.numbered.insert((inst.op, inst.ty, inst.args.clone()), (value, self.block));
        }
        self.function.blocks[self.block].insts.push(value);
    }

    fn leave(&mut self) -> bool {
        let mut exit = std::mem::take(&mut self.function.blocks[self.block].exit);
        exit.map_uses(|value| self.replaced.resolve(value));
        let mut taken: Option<Edge> = None;
        if let Exit::Branch(condition, edges) = &mut exit {
            if let Some((inner, _)) = self.as_binary_const(*condition, Binary::Xor) {
                *condition = inner;
                edges.swap(0, 1);
            }
            let known = match (self.op(*condition), self.decided.get(condition)) {
                (Op::Const(bit), _) => Some(bit != 0),
                (Op::Undef, _) => Some(false),
                (_, Some(&(from, holds))) if self.cfg.dominates(from, self.block) => Some(holds),
                _ => (edges[0] == edges[1]).then_some(true),
            };
            taken = known.map(|holds| edges[usize::from(!holds)].clone());
        }
        let folded = taken.is_some();
        let exit = taken.map_or(exit, Exit::Jump);
        (0..).zip(exit.edges()).for_each(|(index, edge)| self.entries[edge.to].push((self.block, index)));
        self.function.blocks[self.block].exit = exit;
        folded
    }
}
