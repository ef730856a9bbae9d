//! The checked program. Every conversion is explicit, constants are folded, and control flow is labels and jumps.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::extensions::MemoryFunction;
use super::integer::Integer;
use super::token::Loc;
use super::types::{Qualified, Qualifiers, Signature, Type};
use crate::builtins::Overload;
use crate::builtins::services::Service;
use crate::ir::{self, Inlining, Linkage};

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        entity_impl!($name);
    )*};
}

ids!(FunctionId, GlobalId, LocalId, OverloadId, Label, ScopeId);

#[derive(Default)]
pub struct Program<'a> {
    pub functions: PrimaryMap<FunctionId, Function<'a>>,
    pub globals: PrimaryMap<GlobalId, Global<'a>>,
    pub locals: PrimaryMap<LocalId, Local<'a>>,
    pub overloads: PrimaryMap<OverloadId, Overload>,
    /// Those inside functions, if the source is to be described.
    pub scopes: PrimaryMap<ScopeId, Scope>,
    /// The globals that are declared outside them, on the same condition.
    pub variables: BTreeSet<GlobalId>,
    /// The same for enumerators, each with its constant.
    pub enumerators: Vec<(&'a str, Node<'a>)>,
    /// The operation behind the bits of a folded constant, if hazards are marked.
    pub unfolded: RefCell<FxHashMap<*const u64, Node<'a>>>,
}

/// The variables that a block or a statement declares.
#[derive(Default)]
pub struct Scope {
    /// `None` for the body of a function.
    pub parent: Option<ScopeId>,
    pub locals: Vec<LocalId>,
    pub globals: Vec<GlobalId>,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub at: Loc,
    pub signature: &'a Signature<'a>,
    /// What it has once it is defined.
    pub linkage: Linkage,
    /// A declaration says `inline`, so this unit's calls never go to another's definition.
    pub is_inline: bool,
    /// A declaration at program scope says `extern` or lacks `inline`, so other units may call it (C99 6.7.4).
    pub is_external: bool,
    /// Its body is a call of the builtin of its name, which gives way to another unit's definition.
    pub is_fallback: bool,
    pub inlining: Inlining,
    pub is_overloadable: bool,
    /// The function of the same name that was declared before this one.
    pub previous_overload: Option<FunctionId>,
    pub kernel: Option<Kernel<'a>>,
    /// For a block, how many of its first parameters take what it has captured.
    pub captures: usize,
    pub body: Option<Body<'a>>,
}

impl<'a> Function<'a> {
    pub fn new(name: &'a str, at: Loc, signature: &'a Signature<'a>, linkage: Linkage) -> Function<'a> {
        Function {
            name,
            at,
            signature,
            linkage,
            is_inline: false,
            is_external: false,
            is_fallback: false,
            inlining: Inlining::Auto,
            is_overloadable: false,
            previous_overload: None,
            kernel: None,
            captures: 0,
            body: None,
        }
    }
}

#[derive(Clone, Default)]
pub struct Kernel<'a> {
    pub args: Vec<ir::KernelArg>,
    pub required_group_size: Option<[u64; 3]>,
    pub required_sub_group_size: Option<u32>,
    pub attributes: Vec<&'a str>,
}

pub struct Body<'a> {
    pub parameters: Vec<LocalId>,
    pub statements: Vec<Stmt<'a>>,
    /// Whether anything but its own variables may change while it runs.
    pub writes_memory: bool,
}

/// An object that outlives a call, or one in local memory.
pub struct Global<'a> {
    pub name: &'a str,
    pub at: Loc,
    pub ty: Qualified<'a>,
    /// What it has once it is defined.
    pub linkage: Linkage,
    pub is_defined: bool,
    pub data: Option<Data>,
}

/// The first bytes of an object, and by offset the addresses among them.
#[derive(Default)]
pub struct Data {
    pub bytes: Vec<u8>,
    pub addresses: BTreeMap<u64, (GlobalId, i64)>,
}

pub struct Local<'a> {
    pub name: &'a str,
    pub at: Loc,
    pub ty: Qualified<'a>,
    pub owner: Option<FunctionId>,
    pub is_addressed: bool,
    /// Whether it changes after its initialiser.
    pub is_written: bool,
    /// Whether it lives from its declaration to the end of its block, because no jump can enter between those.
    pub is_scoped: bool,
    /// What a `const` one always holds.
    pub value: Option<&'a [u64]>,
}

pub type Node<'a> = &'a Expr<'a>;

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub kind: Kind<'a>,
    pub ty: Type<'a>,
    /// `Some` for a place, which C calls an lvalue.
    pub place: Option<Qualifiers>,
    pub at: Loc,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Error,
    /// The bits of each component.
    Constant(&'a [u64]),

    Local(LocalId),
    Global(GlobalId),
    /// A compound literal, which is set each time that it is evaluated.
    Literal(LocalId, &'a Initializer<'a>),
    Deref(Node<'a>),
    /// A member at this offset. The flag marks an array whose length is meant as a bound.
    Field(Node<'a>, u64, bool),
    /// An array and a `long`.
    Element(Node<'a>, Node<'a>),
    /// Of a place or of a value. A lane beyond the width is padding.
    Swizzle(Node<'a>, &'a [u8]),
    /// A vector, as a place or as a value, and a `long`.
    Component(Node<'a>, Node<'a>),

    Load(Node<'a>),
    Address(Node<'a>),
    /// Component by component.
    Convert(Node<'a>),
    Splat(Node<'a>),
    Reinterpret(Node<'a>),
    /// The components of each part in turn.
    Vector(&'a [Node<'a>]),
    /// Of floating-point numbers.
    Negate(Node<'a>),
    /// A count of an integer's bits.
    Count(ir::Unary, Node<'a>),
    Binary(ir::Binary, Node<'a>, Node<'a>),
    /// Gives a `bool`, or -1 and 0 for vectors. The flag exchanges the operands after they are evaluated.
    Compare(ir::Cond, bool, Node<'a>, Node<'a>),
    /// `||` if the flag is set and `&&` if not, of `bool`s.
    Logical(bool, Node<'a>, Node<'a>),
    /// A pointer and a `long`.
    Offset(Node<'a>, Node<'a>),
    /// Evaluates one of the two, by a `bool`.
    Conditional(&'a [Node<'a>; 3]),
    /// Takes each component from one of the two, by the top bit of a vector's.
    Select(&'a [Node<'a>; 3]),
    Comma(Node<'a>, Node<'a>),
    /// A place and its new value. With the flag it gives the old value.
    Assign(Node<'a>, Node<'a>, bool),
    /// What the place of the innermost `Assign` holds.
    Previous,
    Call(FunctionId, &'a [Node<'a>]),
    Builtin(OverloadId, &'a [Node<'a>]),
    Service(Service, &'a [Node<'a>]),
    /// One that concerns the kernel of this block, which has no index yet.
    ChildService(FunctionId, Service, &'a [Node<'a>]),
    /// The function of a block, and the values that it has captured.
    Block(FunctionId, &'a [Node<'a>]),
    /// A pointer, which it also gives; another pointer or a `uchar`; and a number of bytes.
    Transfer(MemoryFunction, &'a [Node<'a>; 3]),
    /// Statements, then the value.
    Statements(&'a [Stmt<'a>], Node<'a>),
    Unreachable,
}

impl<'a> Expr<'a> {
    pub fn constant(&self) -> Option<&'a [u64]> {
        if let Kind::Constant(bits) = self.kind { Some(bits) } else { None }
    }

    /// The value of an integer constant.
    pub fn exact_integer(&self) -> Option<Integer> {
        let (format, words) = (self.ty.format()?, self.constant()?);
        Some(Integer::wrapping(words.iter().rfold(0, |bits, &word| bits << 64 | u128::from(word)), format))
    }

    /// The same for a count or an index, which is out of range long before it saturates.
    pub fn integer(&self) -> Option<i128> {
        self.exact_integer().map(Integer::saturated)
    }

    /// How many values it stands for in an initialiser, where only a long string is an array.
    pub fn value_count(&self) -> u64 {
        if let Type::Array(_) = self.ty { self.ty.stride() } else { 1 }
    }

    /// What a place is a part of.
    pub fn root(&'a self) -> Node<'a> {
        let mut place = self;
        while let Kind::Field(whole, ..)
        | Kind::Element(whole, _)
        | Kind::Swizzle(whole, _)
        | Kind::Component(whole, _) = place.kind
        {
            place = whole;
        }
        place
    }
}

#[derive(Clone, Copy)]
pub struct Initializer<'a> {
    /// Values and their offsets. A later one overrides an earlier one.
    pub parts: &'a [(u64, Node<'a>)],
    /// Whether something is left to be zero.
    pub has_gaps: bool,
}

/// One value or a range, in the type of the switch.
#[derive(Clone, Copy)]
pub struct Case {
    pub first: Integer,
    pub last: Integer,
    pub label: Label,
}

#[derive(Clone, Copy)]
pub enum Stmt<'a> {
    /// A place where a debugger can stop, before what follows runs.
    Stop(Loc, ScopeId),
    Evaluate(Node<'a>),
    Declare(LocalId, Option<Initializer<'a>>),
    /// A variable whose address has been taken is out of scope, if it ever was in it.
    End(LocalId),
    Label(Label),
    /// These two lie around a loop. The second has the label at its top.
    EnterLoop,
    LeaveLoop(Label),
    Goto(Label, Loc),
    /// Goes to the first label if the `bool` is true.
    Branch(Node<'a>, [Label; 2]),
    /// The cases in the order of their values, and then the default.
    Switch(Node<'a>, &'a [Case], Label),
    Return(Option<Node<'a>>, Loc),
    /// Inline assembly with instructions or results, which is an error only where it may run.
    Assembly(Loc),
}
