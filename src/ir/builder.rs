//! Writes a function from top to bottom, with variables and structured control flow.

use super::{
    Access, Block, Edge, Emit, Exit, FuncId, Function, GlobalId, Op, SlotData, Span, Type, Value, Values, Var,
};

/// Ending a block does not leave it: what follows goes to a new block that nothing reaches, until `switch_to`.
pub struct Builder {
    pub function: Function,
    /// Given to each instruction from here on.
    pub span: Span,
    /// Given to each block that ends from here on.
    pub is_implicit: bool,
    block: Option<Block>,
}

impl Emit for Builder {
    fn function(&self) -> &Function {
        &self.function
    }

    fn function_mut(&mut self) -> &mut Function {
        &mut self.function
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let (value, block) = (self.function.create(op, ty, args, self.span), self.block());
        self.function.blocks[block].insts.push(value);
        value
    }
}

impl Builder {
    /// Starts at the end of the entry block.
    pub fn new(function: Function) -> Builder {
        Builder { span: function.span, function, is_implicit: false, block: Some(Function::ENTRY) }
    }

    /// Takes a function over, and leaves an empty one until the result of `finish` is put back.
    pub fn take(function: &mut Function) -> Builder {
        Builder::new(std::mem::replace(function, Function::new("", &[], &[])))
    }

    pub fn finish(self) -> Function {
        self.function
    }

    /// The block that is being written.
    pub fn block(&mut self) -> Block {
        *self.block.get_or_insert_with(|| self.function.new_block())
    }

    pub fn new_block(&mut self) -> Block {
        self.function.new_block()
    }

    pub fn switch_to(&mut self, block: Block) {
        self.block = Some(block);
    }

    /// Marks the block that is being written as seldom run.
    pub fn mark_cold(&mut self) {
        let block = self.block();
        self.function.blocks[block].cold = true;
    }

    pub fn end(&mut self, exit: Exit) {
        if let Some(block) = self.block.take() {
            self.function.blocks[block].exit = exit;
            self.function.blocks[block].exit_span = self.span;
            self.function.blocks[block].is_implicit = self.is_implicit;
        }
    }

    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.end(Exit::Jump(edge.into()));
    }

    pub fn branch(&mut self, condition: Value, if_true: impl Into<Edge>, if_false: impl Into<Edge>) {
        self.end(Exit::Branch(condition, [if_true.into(), if_false.into()]));
    }

    pub fn ret(&mut self, values: &[Value]) {
        self.end(Exit::Return(Values::from_slice(values)));
    }

    /// Goes to the case whose bits equal `value`, by a binary search. No two cases have the same bits.
    pub fn switch(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        let ones = self.ty(value).all_ones();
        let mut cases: Vec<_> = cases.iter().map(|&(bits, block)| (bits & ones, block)).collect();
        cases.sort_unstable();
        self.search(value, &cases, default);
    }

    fn search(&mut self, value: Value, cases: &[(u64, Block)], default: Block) {
        if cases.len() <= 3 {
            for &(bits, block) in cases {
                let (hit, next) = (self.equal(value, bits), self.new_block());
                self.branch(hit, block, next);
                self.switch_to(next);
            }
            return self.jump(default);
        }
        let (low, high) = cases.split_at(cases.len() / 2);
        let (below, blocks) = (self.ult(value, high[0].0), [self.new_block(), self.new_block()]);
        self.branch(below, blocks[0], blocks[1]);
        for (block, half) in blocks.into_iter().zip([low, high]) {
            self.switch_to(block);
            self.search(value, half, default);
        }
    }

    /// A variable. It is `Undef` until it is set.
    pub fn declare(&mut self, ty: Type) -> Var {
        self.function.vars.push(ty)
    }

    /// A variable that starts as `value`.
    pub fn variable(&mut self, value: Value) -> Var {
        let var = self.declare(self.ty(value));
        self.set(var, value);
        var
    }

    pub fn get(&mut self, var: Var) -> Value {
        self.emit(Op::Get(var), self.function.vars[var], &[])
    }

    pub fn set(&mut self, var: Var, value: Value) {
        self.emit(Op::Set(var), Type::VOID, &[value]);
    }

    /// Makes a private object and gives its address, which is valid anywhere in the function.
    pub fn slot(&mut self, name: &str, size: u64, align: u32) -> Value {
        let slot = self.function.slots_mut().push(SlotData { name: name.to_owned(), size, align, span: self.span });
        self.function.floating(Op::SlotAddr(slot), Type::PTR)
    }

    /// The address of a global, which is valid anywhere in the function.
    pub fn global(&mut self, global: GlobalId) -> Value {
        self.function.floating(Op::GlobalAddr(global), Type::PTR)
    }

    pub fn call(&mut self, callee: FuncId, args: &[Value], results: &[Type]) -> Values {
        let call = self.emit(Op::Call(callee), Type::VOID, args);
        (0..).zip(results).map(|(index, &ty)| self.emit(Op::Result(index), ty, &[call])).collect()
    }

    /// Runs `body` where `condition` holds.
    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Builder)) {
        let (then, done) = (self.new_block(), self.new_block());
        self.branch(condition, then, done);
        self.switch_to(then);
        body(self);
        self.jump(done);
        self.switch_to(done);
    }

    /// Runs `body` for each index from `start` up to `end`, which are unsigned, in steps of `step`.
    pub fn count(&mut self, start: Value, end: Value, step: Value, body: impl FnOnce(&mut Builder, Value)) {
        let (head, inside, done) = (self.new_block(), self.new_block(), self.new_block());
        let index = self.function.add_param(head, self.function.ty(start));
        self.jump(Edge::new(head, &[start]));
        self.switch_to(head);
        let more = self.ult(index, end);
        self.branch(more, inside, done);
        self.function.blocks[head].is_implicit = true;
        self.switch_to(inside);
        body(self, index);
        let next = self.add(index, step);
        self.jump(Edge::new(head, &[next]));
        self.switch_to(done);
    }

    /// Copies `size` bytes, or with no source clears them, in pieces as large as the alignment allows.
    pub fn copy_bytes(&mut self, to: (Value, Access), from: Option<(Value, Access)>, size: u64, align: u32) {
        let piece = 1 << (size | u64::from(align) | 8).trailing_zeros();
        let ty = Type::int(8 * piece as u32);
        let [start, end, step] = [0, size / piece, 1].map(|number| self.constant(Type::I64, number));
        self.count(start, end, step, |b, index| {
            let value = match from {
                Some((source, access)) => {
                    let source = b.offset(source, index, piece);
                    b.load(ty, source, access)
                }
                None => b.constant(ty, 0),
            };
            let target = b.offset(to.0, index, piece);
            b.store(target, value, to.1.raw());
        });
    }
}
