//! The checker: gives every name its meaning and every expression its type, and reports what the language forbids.

mod arguments;
mod atomic;
mod attributes;
mod bits;
mod block;
mod call;
mod common_type;
mod convert;
mod doubts;
mod enqueue;
mod enumeration;
mod expression;
mod function;
mod initializer;
mod intrinsic;
mod leniency;
mod operators;
mod overloads;
mod pipe;
mod place;
mod record;
mod shadowing;
mod statement;
mod stops;
mod types;
mod variable;

use bumpalo::Bump;
use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use self::call::CallSignature;
use self::enumeration::ForwardEnums;
use self::initializer::InitializerBudget;
use self::leniency::ConstantUse;
use self::overloads::Overloads;
use self::statement::FunctionContext;
use super::diagnostics::Diagnostics;
use super::dialect::Form;
use super::integer::{Integer, words};
use super::limits::{self, Recursive};
use super::options::Options;
use super::preprocess::Pragmas;
use super::symbols::{Scopes, Symbol, Symbols};
use super::syntax::{self, Name, Unit};
use super::token::{Loc, Token};
use super::tree::{Expr, FunctionId, GlobalId, Kind, Label, LocalId, Node, OverloadId, Program};
use super::types::{Qualified, Type};

/// What an ordinary name means.
#[derive(Clone, Copy)]
enum NameBinding<'a> {
    Type(&'a Qualified<'a>),
    /// A constant.
    Enumerator(Node<'a>),
    Local(LocalId),
    Global(GlobalId),
    /// The last of its overloads.
    Function(FunctionId),
    /// With the function whose automatic variable it is.
    Block(Node<'a>, Option<FunctionId>),
}

struct TypeChecker<'a, 'c> {
    arena: &'a Bump,
    symbols: &'c Symbols<'a>,
    options: &'c Options,
    pragmas: &'c Pragmas,
    tokens: &'c [Token],
    log: &'c mut Diagnostics,
    program: Program<'a>,
    /// With where each was declared.
    names: Scopes<(NameBinding<'a>, Loc)>,
    tags: Scopes<(Type<'a>, Loc)>,
    /// Functions and variables that have linkage, even if only a block has declared them.
    linked: FxHashMap<Symbol, NameBinding<'a>>,
    overloads: Overloads<'a>,
    defined_functions: FxHashSet<Symbol>,
    forward: ForwardEnums<'a>,
    /// By where they stand, the casts that wait for the end of an [`syntax::ExprKind::Suffixed`].
    late_casts: FxHashMap<Loc, Type<'a>>,
    /// Undeclared names about which enough has been said.
    unknown_names: FxHashSet<Symbol>,
    resolved: FxHashMap<CallSignature<'a>, OverloadId>,
    labels: PrimaryMap<Label, ()>,
    /// Of the function that is being checked.
    context: FunctionContext<'a>,
    usage: InitializerBudget,
    /// Why the expression that is being checked has to be a constant, if it has.
    constant_use: Option<ConstantUse>,
    depth: u32,
    too_deep: bool,
    has_met_long_double: bool,
}

/// The program is fit to lower only if the log has no error.
pub fn check<'a>(
    arena: &'a Bump,
    unit: Unit<'a>,
    tokens: &[Token],
    symbols: &Symbols<'a>,
    pragmas: &Pragmas,
    options: &Options,
    log: &mut Diagnostics,
) -> Program<'a> {
    let defined_name = |item: &syntax::Stmt| match item.kind {
        syntax::StmtKind::Function(header, _) => header.declarator.name.map(|name| name.symbol),
        _ => None,
    };
    let (earlier_log, mut forward) = (log.clone(), ForwardEnums::default());
    loop {
        let mut checker = TypeChecker {
            arena,
            symbols,
            options,
            pragmas,
            tokens,
            log,
            program: Program::default(),
            names: Scopes::new(symbols),
            tags: Scopes::new(symbols),
            linked: FxHashMap::default(),
            overloads: Overloads::default(),
            forward,
            late_casts: FxHashMap::default(),
            defined_functions: unit.items.iter().filter_map(defined_name).collect(),
            unknown_names: unit.skipped_names.clone(),
            resolved: FxHashMap::default(),
            labels: PrimaryMap::new(),
            context: FunctionContext::default(),
            usage: InitializerBudget::default(),
            constant_use: None,
            depth: 0,
            too_deep: false,
            has_met_long_double: false,
        };
        for item in &unit.items {
            checker.statement(item);
            checker.voice_doubts(|_| true);
        }
        checker.supply_builtins();
        let Some(revised) = checker.forward.revised() else { return checker.program };
        (*log, forward) = (earlier_log.clone(), revised);
    }
}

impl Recursive for TypeChecker<'_, '_> {
    fn depth(&mut self) -> &mut u32 {
        &mut self.depth
    }
}

impl<'a> TypeChecker<'a, '_> {
    fn text(&self, symbol: Symbol) -> &'a str {
        self.symbols.name(symbol)
    }

    /// Whether the language has the generic address space and variables that outlive a kernel.
    fn is_modern(&self) -> bool {
        self.options.usable_version() >= 200
    }

    fn scoped<T>(&mut self, part: impl FnOnce(&mut Self) -> T) -> T {
        self.names.open();
        self.tags.open();
        self.enter_noted_scope();
        let result = part(self);
        self.leave_noted_scope();
        self.tags.close();
        self.names.close();
        result
    }

    /// Checks a part that may contain one like itself. `None` if that goes too deep.
    #[inline]
    fn nested<T>(&mut self, at: Loc, part: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let result = self.descend(part);
        if result.is_none() && !std::mem::replace(&mut self.too_deep, true) {
            self.log.error(at, limits::too_deep());
        }
        result
    }

    /// Gives a name its meaning in the innermost scope, where it must have no other.
    fn define(&mut self, name: Name, meaning: NameBinding<'a>) {
        match (self.names.get_innermost(name.symbol), meaning) {
            (None, _) => self.review_new_name(name, meaning),
            (Some((NameBinding::Function(_), _)), NameBinding::Function(_)) => {}
            (Some((NameBinding::Global(old), _)), NameBinding::Global(new)) if old == new => {}
            (Some((NameBinding::Type(old), _)), NameBinding::Type(new)) if old == new || new.ty.is_error() => {
                self.log.meet(name.at, Form::RepeatedTypedef);
            }
            (Some((_, earlier)), _) => {
                self.log.conflict(
                    name.at,
                    format!("'{}' is already declared in this scope", self.text(name.symbol)),
                    earlier,
                );
            }
        }
        self.note_in_scope(name, meaning);
        self.names.define(name.symbol, (meaning, name.at));
    }

    /// A value, folded if its operands are constants.
    #[inline]
    fn node(&self, kind: Kind<'a>, ty: Type<'a>, at: Loc) -> Node<'a> {
        let node = |kind| &*self.arena.alloc(Expr { kind, ty, place: None, at });
        let Some(bits) = self.program.fold(kind, ty) else { return node(kind) };
        let bits = &*self.arena.alloc_slice_copy(&bits);
        if self.options.marks_hazards && self.may_hide_hazard(kind, ty) {
            self.program.unfolded.borrow_mut().insert(bits.as_ptr(), node(kind));
        }
        node(Kind::Constant(bits))
    }

    /// Whether an operation on constants may overflow, or has an operand in which one may.
    fn may_hide_hazard(&self, kind: Kind<'a>, ty: Type<'a>) -> bool {
        let unfolded = self.program.unfolded.borrow();
        let hides = |node: Node<'a>| node.constant().is_some_and(|bits| unfolded.contains_key(&bits.as_ptr()));
        let is_float = |ty: Type| ty.number().is_some_and(|number| number.element.is_float());
        match kind {
            Kind::Binary(_, left, right) => !is_float(ty) || hides(left) || hides(right),
            Kind::Compare(_, _, left, right) => hides(left) || hides(right),
            Kind::Convert(operand) => is_float(operand.ty) && !is_float(ty) || hides(operand),
            Kind::Splat(operand) | Kind::Negate(operand) | Kind::Reinterpret(operand) => hides(operand),
            Kind::Vector(parts) => parts.iter().any(|part| hides(part)),
            _ => false,
        }
    }

    fn place(&self, kind: Kind<'a>, ty: Qualified<'a>, at: Loc) -> Node<'a> {
        self.arena.alloc(Expr { kind, ty: ty.ty, place: Some(ty.qualifiers), at })
    }

    /// The constant that has these bits in every component of a vector, or as the low bits of a scalar.
    fn constant(&self, ty: Type<'a>, bits: u64, at: Loc) -> Node<'a> {
        if let Type::Int128(_) = ty {
            return self.integer(ty, Integer::natural(bits.into()), at);
        }
        let (lane, count) = ty.components();
        self.node(Kind::Constant(self.arena.alloc_slice_fill_copy(count, bits & lane.all_ones())), ty, at)
    }

    /// The constant of an integer type that has the low bits of this value.
    fn integer(&self, ty: Type<'a>, value: Integer, at: Loc) -> Node<'a> {
        match ty {
            Type::Int128(_) => self.node(Kind::Constant(self.arena.alloc(words(value.bits))), ty, at),
            _ => self.constant(ty, value.bits as u64, at),
        }
    }

    /// Stands for an expression whose fault is in the log.
    fn poison(&self, at: Loc) -> Node<'a> {
        self.node(Kind::Error, Type::Error, at)
    }

    #[cold]
    fn error(&mut self, at: Loc, message: impl Into<String>) -> Node<'a> {
        self.log.error(at, message);
        self.poison(at)
    }

    /// An error, unless it only follows from one in an operand.
    #[cold]
    fn reject(&mut self, at: Loc, operands: &[Type<'a>], message: String) -> Node<'a> {
        if operands.iter().any(|ty| ty.is_error()) { self.poison(at) } else { self.error(at, message) }
    }
}
