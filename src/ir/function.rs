//! Functions: blocks of instructions, joined by edges that carry values.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Op, Space, Span, Type};

macro_rules! entity {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    };
}

entity!(
    /// An instruction, and the value that it gives.
    Value, "v"
);
entity!(Block, "b");
entity!(
    /// A private object in memory. Each work-item has its own, which lives as long as the call.
    Slot, "s"
);
entity!(
    /// A mutable scalar that has no address.
    Var, "var"
);
entity!(
    /// The lanes of a constant vector.
    Table, "t"
);
entity!(FuncId, "f");
entity!(GlobalId, "g");

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
    pub span: Span,
}

/// A jump to a block, with a value for each of its parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Edge {
        Edge { to, args: Values::new() }
    }
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Edge {
        Edge { to, args: Values::from_slice(args) }
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    Jump(Edge),
    /// Takes the first edge if the `Bool` is true.
    Branch(Value, [Edge; 2]),
    Return(Values),
    /// The source says that control never gets here. If it does, the function returns zeros.
    #[default]
    Unreachable,
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return(_) | Exit::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Exit::Jump(edge) => std::slice::from_mut(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return(_) | Exit::Unreachable => &mut [],
        }
    }

    /// The condition or the returned values: what is used other than on an edge.
    pub fn operands(&self) -> &[Value] {
        match self {
            Exit::Branch(condition, _) => std::slice::from_ref(condition),
            Exit::Return(values) => values,
            Exit::Jump(_) | Exit::Unreachable => &[],
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Exit::Branch(condition, _) => *condition = map(*condition),
            Exit::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            Exit::Jump(_) | Exit::Unreachable => {}
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|value| *value = map(*value));
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub exit: Exit,
    /// Where the branch or the return stands in the source.
    pub exit_span: Span,
    /// Seldom run, such as the path for huge arguments of `sin`.
    pub cold: bool,
    /// As a front end leaves it: the branch belongs to a builtin or a copy, and the source has no such decision.
    pub is_implicit: bool,
}

#[derive(Clone, Debug)]
pub struct SlotData {
    pub name: String,
    pub size: u64,
    pub align: u32,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// Seen in this module only.
    #[default]
    Internal,
    Export,
    /// Exported, but gives way to another definition.
    Weak,
    /// Declared here and defined by another module.
    Import,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Auto,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelAccess {
    /// Layers do not count.
    pub dimensions: u8,
    pub has_layer: bool,
    /// The components of its colour are signed integers.
    pub is_signed: bool,
    /// Unless this is zero, it moves so many bytes as they are, and its first coordinate counts bytes.
    pub raw_bytes: u8,
}

/// What a function of the builtin library stands for, where checking needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `(descriptor, order, data type, sampler, coordinates..)`.
    ReadImage(TexelAccess),
    /// `(descriptor, order, data type, four channels, coordinates..)`.
    WriteImage(TexelAccess),
    /// `(to, from, count, stride, event)`, which gives an event. The stride applies to global memory.
    AsyncCopy { element_bytes: u8, is_to_local: bool },
    /// `(count, events)`.
    WaitForCopies { events: Space },
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub linkage: Linkage,
    pub inlining: Inlining,
    /// The results depend on the arguments alone, and it always returns. Calls of such a function, as of `sin`,
    /// are merged and hoisted like single instructions before they are inlined.
    pub pure: bool,
    pub role: Option<Role>,
    pub span: Span,
    pub results: Vec<Type>,
    pub insts: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Shared until it is changed, since a kernel can be cut into thousands of functions with the same slots.
    pub slots: Arc<PrimaryMap<Slot, SlotData>>,
    pub vars: PrimaryMap<Var, Type>,
    pub tables: PrimaryMap<Table, Vec<u64>>,
    floating: FxHashMap<(Op, Type), Value>,
    table_ids: FxHashMap<Vec<u64>, Table>,
}

impl Function {
    /// Where a call starts. No edge leads to it.
    pub const ENTRY: Block = Block(0);

    /// A function whose entry block is empty.
    pub fn new(name: impl Into<String>, params: &[Type], results: &[Type]) -> Function {
        let mut function = Function {
            name: name.into(),
            linkage: Linkage::Internal,
            inlining: Inlining::Auto,
            pure: false,
            role: None,
            span: Span::default(),
            results: results.to_vec(),
            insts: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: Arc::default(),
            vars: PrimaryMap::new(),
            tables: PrimaryMap::new(),
            floating: FxHashMap::default(),
            table_ids: FxHashMap::default(),
        };
        function.new_block();
        for &ty in params {
            function.add_param(Function::ENTRY, ty);
        }
        function
    }

    /// Keeps the number of a function that has been left out of a module.
    pub fn placeholder() -> Function {
        Function { linkage: Linkage::Import, ..Function::new("", &[], &[]) }
    }

    pub fn is_placeholder(&self) -> bool {
        self.linkage == Linkage::Import && self.name.is_empty()
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[Function::ENTRY].params
    }

    pub fn param_types(&self) -> Vec<Type> {
        self.params().iter().map(|&param| self.ty(param)).collect()
    }

    pub fn slots_mut(&mut self) -> &mut PrimaryMap<Slot, SlotData> {
        Arc::make_mut(&mut self.slots)
    }

    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.create(Op::Param, ty, &[], Span::default());
        self.blocks[block].params.push(param);
        param
    }

    /// Makes an instruction that is in no block yet.
    pub fn create(&mut self, op: Op, ty: Type, args: &[Value], span: Span) -> Value {
        self.insts.push(Inst { op, ty, args: Values::from_slice(args), span })
    }

    /// The one value of an operation that belongs to no block.
    pub fn floating(&mut self, op: Op, ty: Type) -> Value {
        let insts = &mut self.insts;
        let make = || insts.push(Inst { op, ty, args: Values::new(), span: Span::default() });
        *self.floating.entry((op, ty)).or_insert_with(make)
    }

    /// Replaces each operation, those that belong to no block too.
    pub fn map_ops(&mut self, map: impl Fn(Op) -> Op) {
        self.insts.values_mut().for_each(|inst| inst.op = map(inst.op));
        self.floating = self.floating.drain().map(|((op, ty), value)| ((map(op), ty), value)).collect();
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.floating(Op::Const(bits & ty.all_ones()), ty)
    }

    pub fn table(&mut self, lanes: Vec<u64>) -> Table {
        *self.table_ids.entry(lanes).or_insert_with_key(|lanes| self.tables.push(lanes.clone()))
    }

    /// Every instruction that is in a block.
    pub fn placed(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| &block.insts).copied()
    }

    /// How many instructions are in blocks.
    pub fn size(&self) -> usize {
        self.blocks.values().map(|block| block.insts.len()).sum()
    }

    /// Every operand of every instruction and exit, as often as it is used.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        let exits = self.blocks.values().flat_map(|block| block.exit.uses());
        self.placed().flat_map(|value| self.args(value)).copied().chain(exits)
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &value in &block.insts {
                self.insts[value].args.iter_mut().for_each(|arg| *arg = map(*arg));
            }
            block.exit.map_uses(&mut map);
        }
    }

    /// Adds an instruction at the end of a block.
    pub fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.create(op, ty, args, self.blocks[block].exit_span);
        self.blocks[block].insts.push(value);
        value
    }

    /// Puts an empty block on the edge `index` of `from`. The edge's values are passed on from the new block.
    pub fn split_edge(&mut self, from: Block, index: usize) -> Block {
        let middle = self.new_block();
        let edge = std::mem::replace(&mut self.blocks[from].exit.edges_mut()[index], middle.into());
        self.blocks[middle].cold = self.blocks[from].cold || self.blocks[edge.to].cold;
        self.blocks[middle].exit_span = self.blocks[from].exit_span;
        self.blocks[middle].exit = Exit::Jump(edge);
        middle
    }

    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    pub fn op(&self, value: Value) -> Op {
        self.insts[value].op
    }

    pub fn args(&self, value: Value) -> &[Value] {
        &self.insts[value].args
    }

    /// The type that a store takes, or that any other access gives.
    pub fn accessed_type(&self, access: Value) -> Type {
        self.ty(if let Op::Store(_) = self.op(access) { self.args(access)[1] } else { access })
    }

    /// The bits of a constant, zero-extended.
    pub fn as_const(&self, value: Value) -> Option<u64> {
        match self.op(value) {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The value of a constant, sign-extended.
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).signed(bits))
    }
}
