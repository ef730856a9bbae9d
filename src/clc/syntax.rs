//! The syntax tree: what the parser saw, with no types or meanings. It lives in an arena, so it is never dropped.

use super::extensions::AttributeKind;
use super::integer::Int128;
use super::symbols::{Keyword, Symbol};
use super::token::{Kind, Loc};
use crate::builtins::Element;
use crate::ir::{ImageAccess, Space};

#[derive(Clone, Copy, Debug)]
pub struct Name {
    pub symbol: Symbol,
    pub at: Loc,
}

#[derive(Clone, Copy)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    /// The operator, if there is one.
    pub at: Loc,
}

#[derive(Clone, Copy)]
pub enum ExprKind<'a> {
    /// What was there has been reported.
    Error,
    Name(Symbol),
    Number(Symbol),
    Character(Symbol),
    /// The bytes, with the final zero.
    String(&'a [u8]),
    Bool(bool),
    Prefix(Kind, &'a Expr<'a>),
    Postfix(Kind, &'a Expr<'a>),
    /// Assignments, the comma and `a ?: b` too.
    Binary(Kind, &'a Expr<'a>, &'a Expr<'a>),
    Conditional(&'a [Expr<'a>; 3]),
    /// `__builtin_choose_expr`
    Choice(&'a [Expr<'a>; 3]),
    /// `__builtin_types_compatible_p`
    SameType(&'a TypeName<'a>, &'a TypeName<'a>),
    Cast(&'a TypeName<'a>, &'a Expr<'a>),
    /// `(float4)(a, b)`
    VectorLiteral(&'a TypeName<'a>, &'a [Expr<'a>]),
    /// `(float4)(a)` before a `.`: a vector literal, unless `a` is a struct or the type is no vector.
    LiteralOrCast(&'a TypeName<'a>, &'a Expr<'a>),
    /// A `LiteralOrCast` at the same place with all its postfix operators, which come before a cast.
    Suffixed(&'a Expr<'a>),
    CompoundLiteral(&'a TypeName<'a>, &'a Initializer<'a>),
    Call(&'a Expr<'a>, &'a [Expr<'a>]),
    Index(&'a Expr<'a>, &'a Expr<'a>),
    /// With `.` or `->`.
    Member(Kind, &'a Expr<'a>, Symbol),
    /// `sizeof`, `_Alignof` or `vec_step`.
    Measure(Keyword, TypeOrExpr<'a>),
    /// `__builtin_astype`, `__builtin_bit_cast` or `__builtin_convertvector`.
    Retype(Keyword, &'a Expr<'a>, &'a TypeName<'a>),
    Offsetof(&'a TypeName<'a>, &'a [Designator<'a>]),
    /// `_Generic`, where no type stands for `default`.
    Selection(&'a Expr<'a>, &'a [(Option<&'a TypeName<'a>>, Expr<'a>)]),
    /// `({ .. })`, and where it ends.
    Statements(&'a [Stmt<'a>], Loc),
    Block(&'a BlockLiteral<'a>),
}

#[derive(Clone, Copy)]
pub struct BlockLiteral<'a> {
    /// The type of a function, or only that of its result.
    pub header: TypeName<'a>,
    /// It names no result, and `void` stands in for that.
    pub infers_result: bool,
    pub body: &'a [Stmt<'a>],
}

#[derive(Clone, Copy)]
pub enum TypeOrExpr<'a> {
    Type(&'a TypeName<'a>),
    Expr(&'a Expr<'a>),
}

#[derive(Clone, Copy)]
pub enum Initializer<'a> {
    Expr(Expr<'a>),
    List(&'a [(&'a [Designator<'a>], Initializer<'a>)], Loc),
}

impl Initializer<'_> {
    pub fn at(&self) -> Loc {
        match *self {
            Initializer::Expr(Expr { at, .. }) | Initializer::List(_, at) => at,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Designator<'a> {
    Field(Name),
    Index(Indices<'a>),
}

/// A constant, or `first ... last`.
#[derive(Clone, Copy)]
pub struct Indices<'a> {
    pub first: &'a Expr<'a>,
    pub last: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    pub kind: AttributeKind,
    pub name: Name,
    pub arguments: &'a [TypeOrExpr<'a>],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    pub space: Option<Space>,
}

#[derive(Clone, Copy)]
pub enum BaseType<'a> {
    /// What was there has been reported.
    Error,
    Void,
    Scalar(Element),
    Int128(Int128),
    LongDouble,
    Named(Name),
    /// It holds declarations and static assertions.
    Record(&'a Tagged<'a, Stmt<'a>>),
    Enum(&'a Tagged<'a, (Name, Option<Expr<'a>>)>),
    Typeof(TypeOrExpr<'a>),
    /// `__auto_type`
    Inferred,
}

/// A struct, a union or an enumeration.
#[derive(Clone, Copy)]
pub struct Tagged<'a, Member> {
    pub keyword: Keyword,
    pub at: Loc,
    pub tag: Option<Name>,
    /// The type after the `:` of an enumeration.
    pub underlying: Option<&'a TypeName<'a>>,
    pub members: Option<&'a [Member]>,
    pub attributes: &'a [Attribute<'a>],
}

impl<Member> Tagged<'_, Member> {
    pub fn is_union(&self) -> bool {
        self.keyword == Keyword::Union
    }
}

#[derive(Clone, Copy)]
pub struct Specifiers<'a> {
    pub at: Loc,
    pub base: BaseType<'a>,
    pub qualifiers: Qualifiers,
    pub access: Option<ImageAccess>,
    /// `typedef`, `extern` or `static`.
    pub storage: Option<Keyword>,
    pub is_inline: bool,
    pub is_kernel: bool,
    /// The base type is that of its packets.
    pub is_pipe: bool,
    /// Whether one of the attributes makes a vector of the base type.
    pub makes_vector: bool,
    pub attributes: &'a [Attribute<'a>],
}

impl<'a> Specifiers<'a> {
    pub fn new(base: BaseType<'a>, at: Loc) -> Specifiers<'a> {
        Specifiers {
            at,
            base,
            qualifiers: Qualifiers::default(),
            access: None,
            storage: None,
            is_inline: false,
            is_kernel: false,
            is_pipe: false,
            makes_vector: false,
            attributes: &[],
        }
    }
}

/// One step from a type to another that is made of it.
#[derive(Clone, Copy)]
pub enum Derivation<'a> {
    Pointer(Qualifiers),
    /// `^`
    Block,
    /// A parameter may have qualifiers in its brackets.
    Array(Option<&'a Expr<'a>>, Qualifiers),
    Function {
        parameters: &'a [TypeName<'a>],
        variadic: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Declarator<'a> {
    /// The name, or where it would stand.
    pub at: Loc,
    pub name: Option<Name>,
    /// From the base type outwards.
    pub derivations: &'a [Derivation<'a>],
    pub attributes: &'a [Attribute<'a>],
}

/// Also a parameter, which may have a name.
#[derive(Clone, Copy)]
pub struct TypeName<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarator: Declarator<'a>,
}

#[derive(Clone, Copy)]
pub struct Declaration<'a> {
    pub specifiers: Specifiers<'a>,
    pub declarators: &'a [(Declarator<'a>, Option<Initializer<'a>>)],
}

#[derive(Clone, Copy)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub at: Loc,
}

#[derive(Clone, Copy)]
pub enum StmtKind<'a> {
    Empty,
    Expr(&'a Expr<'a>),
    Declaration(&'a Declaration<'a>),
    /// At program scope only.
    Function(&'a TypeName<'a>, &'a [Stmt<'a>]),
    StaticAssert(&'a Expr<'a>, Option<Symbol>),
    Block(&'a [Stmt<'a>]),
    If(&'a Expr<'a>, &'a Stmt<'a>, Option<&'a Stmt<'a>>),
    Switch(&'a Expr<'a>, &'a Stmt<'a>),
    Loop(&'a Loop<'a>),
    /// Labels, then the statement that they stand before.
    Labelled(&'a [Stmt<'a>]),
    Label(Symbol),
    /// No value stands for `default`.
    Case(Option<Indices<'a>>),
    /// Inline assembly of no instructions: what its operands do, and whether it says that memory changes.
    EmptyAssembly {
        operands: &'a [Expr<'a>],
        /// The output and the input that share a register.
        tie: Option<[&'a Expr<'a>; 2]>,
        changes_memory: bool,
    },
    /// Any other inline assembly.
    Assembly,
    Goto(Name),
    Continue,
    Break,
    Return(Option<&'a Expr<'a>>),
}

#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub start: Option<Stmt<'a>>,
    pub condition: Option<Expr<'a>>,
    pub step: Option<Expr<'a>>,
    pub body: Stmt<'a>,
    /// False for `do`.
    pub tests_first: bool,
}

pub struct Unit<'a> {
    pub items: Vec<Stmt<'a>>,
    /// Names in text that was skipped after an error. That they are undeclared is no news.
    pub skipped_names: rustc_hash::FxHashSet<Symbol>,
}
