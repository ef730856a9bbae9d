//! What a debugger needs to know about the source, as a front end describes it.
//!
//! It refers to values and variables of functions as they leave the front end, so it must be used before any pass runs.

use cranelift_entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use super::{Builder, Emit, FuncId, Function, GlobalId, HostFn, Op, Span, Type, Value, Var};

/// `(statement: I32)`: the statement with this index in its [`Subprogram`] is about to run.
pub static STATEMENT: HostFn = {
    extern "C" fn ignore(_: *const u64) -> u64 {
        0
    }
    HostFn { name: "mark.statement", call: ignore, pure: false }
};

/// One source that was compiled, with all that it includes.
#[derive(Clone, Debug, Default)]
pub struct DebugUnit {
    pub language: Language,
    pub types: PrimaryMap<TypeId, SourceType>,
    pub subprograms: Vec<Subprogram>,
    /// Those at program scope.
    pub variables: Vec<(GlobalId, TypeId)>,
    /// The enumerators at program scope, with their bits.
    pub constants: Vec<(String, TypeId, u64)>,
    /// What follows `#define` in each macro that is still defined at the end.
    pub macros: Vec<String>,
    /// Its code has been made to report to a debugger, but takes no changes of variables from that.
    pub is_read_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    OpenClC,
    Cpp,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

#[derive(Clone, Debug)]
pub enum SourceType {
    Number {
        name: String,
        encoding: Encoding,
        bytes: u8,
    },
    /// Three components take the room of four.
    Vector {
        element: TypeId,
        count: u8,
    },
    /// `None` stands for `void`.
    Pointer(Option<TypeId>),
    Array {
        element: TypeId,
        length: Option<u64>,
    },
    /// It has no size if it is incomplete.
    Record {
        name: Option<String>,
        is_union: bool,
        size: Option<u64>,
        members: Vec<Member>,
    },
    Alias {
        name: String,
        of: TypeId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Option<String>,
    pub ty: TypeId,
    pub offset: u64,
}

/// A function of the source.
#[derive(Clone, Debug)]
pub struct Subprogram {
    pub function: FuncId,
    pub name: String,
    pub start: Span,
    /// The closing brace.
    pub end: Span,
    pub result: Option<TypeId>,
    /// Where it puts a result that it does not return as values.
    pub result_place: Option<Value>,
    /// Those of a scope and of the scopes inside it stand together.
    pub statements: Vec<Statement>,
    /// The parent of each scope, which comes before it. The first is the function's body, and has none.
    pub scopes: Vec<Option<usize>>,
    pub variables: Vec<SourceVariable>,
}

#[derive(Clone, Copy, Debug)]
pub struct Statement {
    pub span: Span,
    pub scope: usize,
}

#[derive(Clone, Debug)]
pub struct SourceVariable {
    pub name: String,
    pub ty: TypeId,
    pub scope: usize,
    pub is_parameter: bool,
    pub storage: Storage,
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// Nothing uses it.
    Nowhere,
    /// One for each component.
    Variables(SmallVec<[Var; 4]>),
    /// The same for a handle, on whose origin the compiler relies.
    Fixed(SmallVec<[Var; 4]>),
    /// At an address that is a parameter of the function, or belongs to no block.
    Memory(Value),
}

impl DebugUnit {
    pub fn size_of(&self, ty: TypeId) -> u64 {
        match self.types[ty] {
            SourceType::Number { bytes, .. } => bytes.into(),
            SourceType::Vector { element, count } => {
                self.size_of(element).saturating_mul(u64::from(count).next_power_of_two())
            }
            SourceType::Pointer(_) => 8,
            SourceType::Array { element, length } => self.size_of(element).saturating_mul(length.unwrap_or(0)),
            SourceType::Record { size, .. } => size.unwrap_or(0),
            SourceType::Alias { of, .. } => self.size_of(of),
        }
    }

    /// Each place where a debugger can stop.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        self.subprograms.iter().flat_map(|Subprogram { start, end, statements, .. }| {
            statements.iter().map(|statement| statement.span).chain([*start, *end])
        })
    }

    pub(super) fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        self.subprograms.iter_mut().flat_map(|Subprogram { start, end, statements, .. }| {
            statements.iter_mut().map(|statement| &mut statement.span).chain([start, end])
        })
    }
}

impl Function {
    /// Gives the statements with these indices the indices from 0 on.
    pub fn renumber_statements(&mut self, order: &[usize]) {
        let mut new = vec![0; order.len()];
        (0..).zip(order).for_each(|(index, &old)| new[old] = index);
        for mark in Vec::from_iter(self.placed().filter(|&value| self.op(value) == Op::Host(&STATEMENT))) {
            let old = self.as_const(self.args(mark)[0]).unwrap_or(0);
            self.insts[mark].args[0] = self.constant(Type::I32, new[old as usize]);
        }
    }
}

impl Builder {
    pub fn mark_statement(&mut self, index: usize) {
        let index = self.constant(Type::I32, index as u64);
        self.emit(Op::Host(&STATEMENT), Type::VOID, &[index]);
    }
}
