//! Expressions: names and literals, and the dispatch to the rules for each operator.

use super::block::Variable;
use super::convert::are_compatible;
use super::initializer::CurrentObject;
use super::leniency::ConstantUse;
use super::{NameBinding, TypeChecker};
use crate::builtins::{self, Element};
use crate::clc::dialect::Form;
use crate::clc::integer::Integer;
use crate::clc::literal;
use crate::clc::symbols::{Keyword, Symbol};
use crate::clc::syntax::{self, Designator, ExprKind, Indices, Name, TypeName, TypeOrExpr};
use crate::clc::token::{Kind as Operator, Loc};
use crate::clc::tree::{Kind, Node};
use crate::clc::types::Type;
use crate::ir::Space;

impl<'a> TypeChecker<'a, '_> {
    /// An expression whose value is used.
    pub(super) fn rvalue(&mut self, expression: &syntax::Expr<'a>) -> Node<'a> {
        let node = self.expression(expression);
        self.value(node)
    }

    /// An expression whose value is not used.
    pub(super) fn effect(&mut self, expression: &syntax::Expr<'a>) -> Node<'a> {
        let node = self.expression(expression);
        if node.ty.is_aggregate() || node.ty == Type::Void { node } else { self.value(node) }
    }

    pub(super) fn exact_constant(&mut self, expression: &syntax::Expr<'a>) -> Option<Integer> {
        let node = self.using_as(Some(ConstantUse::Integer), |this| this.rvalue(expression));
        if node.exact_integer().is_none() {
            self.reject(expression.at, &[node.ty], "this must be an integer constant".into());
        }
        node.exact_integer()
    }

    pub(super) fn integer_constant(&mut self, expression: &syntax::Expr<'a>) -> Option<i128> {
        self.exact_constant(expression).map(Integer::saturated)
    }

    /// The first and the last, which are the same for a single constant.
    pub(super) fn indices(&mut self, Indices { first, last }: Indices<'a>) -> Option<[Integer; 2]> {
        let first = self.exact_constant(first)?;
        Some([first, last.map_or(Some(first), |last| self.exact_constant(last))?])
    }

    /// A place or a value.
    pub(super) fn expression(&mut self, expression: &syntax::Expr<'a>) -> Node<'a> {
        let node =
            self.nested(expression.at, |this| this.dispatch(expression)).unwrap_or_else(|| self.poison(expression.at));
        if self.constant_use.is_some() && node.constant().is_some() {
            self.review_constant(expression, node);
        }
        node
    }

    fn dispatch(&mut self, &syntax::Expr { kind, at }: &syntax::Expr<'a>) -> Node<'a> {
        match kind {
            ExprKind::Error => self.poison(at),
            ExprKind::Name(symbol) => self.name(symbol, at),
            ExprKind::Number(symbol) => self.number(symbol, at),
            ExprKind::Character(symbol) => match literal::character(self.text(symbol)) {
                Ok(value) => {
                    let is_several = !(-128..256).contains(&value) && !self.text(symbol).starts_with('L');
                    self.log.meet_if(is_several, at, Form::Multicharacter);
                    self.constant(Type::INT, value as u64, at)
                }
                Err(message) => self.error(at, message),
            },
            ExprKind::String(bytes) => self.string(bytes, at),
            ExprKind::Bool(value) => self.constant(Type::BOOL, value.into(), at),
            ExprKind::Prefix(operator, operand) => self.prefix(operator, operand, at),
            ExprKind::Postfix(operator, operand) => self.step(operator, operand, true, at),
            ExprKind::Binary(operator, left, right) => self.infix(operator, left, right, at),
            ExprKind::Conditional([condition, if_true, if_false]) => {
                let condition = self.rvalue(condition);
                let holds = condition.integer().map(|value| value != 0);
                let if_true = self.unevaluated_if(holds == Some(false), |this| this.rvalue(if_true));
                let if_false = self.unevaluated_if(holds == Some(true), |this| this.rvalue(if_false));
                self.conditional([condition, if_true, if_false], at)
            }
            ExprKind::Choice([condition, if_true, if_false]) => match self.integer_constant(condition) {
                Some(holds) => self.expression(if holds != 0 { if_true } else { if_false }),
                None => self.poison(at),
            },
            ExprKind::SameType(a, b) => {
                let [a, b] = [a, b].map(|ty| self.type_name(ty).ty);
                let is_same = a == b || a.is_aggregate() && b.is_aggregate() && are_compatible(a, b);
                self.constant(Type::INT, is_same.into(), at)
            }
            ExprKind::Cast(ty, operand) => self.parenthesised_type(ty, std::slice::from_ref(operand), at),
            ExprKind::VectorLiteral(ty, parts) => self.parenthesised_type(ty, parts, at),
            ExprKind::LiteralOrCast(ty, operand) => self.literal_or_cast(ty, operand, at),
            ExprKind::Suffixed(whole) => self.suffixed(whole, at),
            ExprKind::CompoundLiteral(ty, initializer) => self.compound_literal(ty, initializer, at),
            ExprKind::Call(callee, arguments) => self.call(callee, arguments, at),
            ExprKind::Index(base, index) => {
                let (base, index) = (self.expression(base), self.expression(index));
                let element = self.index(base, index, at);
                self.review_index(element);
                element
            }
            ExprKind::Member(operator, base, symbol) => {
                let mut base = self.expression(base);
                if operator == Operator::Arrow {
                    base = self.value(base);
                    base = self.dereference(base, at);
                }
                self.member(base, Name { symbol, at })
            }
            ExprKind::Measure(keyword, operand) => self.measure(keyword, operand, at),
            ExprKind::Retype(keyword, operand, ty) => self.retype(keyword, operand, ty, at),
            ExprKind::Offsetof(ty, designators) => self.offset_of(ty, designators, at),
            ExprKind::Selection(operand, choices) => self.selection(operand, choices, at),
            ExprKind::Statements(statements, end) => self.statement_expression(statements, at..end),
            ExprKind::Block(literal) => self.block_literal(literal, at),
        }
    }

    fn name(&mut self, symbol: Symbol, at: Loc) -> Node<'a> {
        let text = self.text(symbol);
        match self.names.get(symbol).map(|(meaning, _)| meaning) {
            Some(NameBinding::Local(local)) => self.variable_place(Variable::Private(local), at),
            Some(NameBinding::Block(block, owner))
                if owner.is_none_or(|owner| Some(owner) == self.context.function) =>
            {
                self.node(block.kind, block.ty, at)
            }
            Some(NameBinding::Block(..)) => self.error(at, format!("a block cannot capture the block '{text}'")),
            Some(NameBinding::Global(global)) => self.variable_place(Variable::Shared(global), at),
            Some(NameBinding::Enumerator(constant)) => {
                if self.names.is_outermost(symbol) {
                    self.review_enumerator(text, at);
                }
                self.node(constant.kind, constant.ty, at)
            }
            Some(NameBinding::Type(_)) => self.error(at, format!("'{text}' is a type, and not a value")),
            None if matches!(text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") => {
                self.log.meet_if(text != "__func__", at, Form::CompilerMacro);
                self.string(&[self.context.name.as_bytes(), &[0]].concat(), at)
            }
            None if let Some(&(_, value)) = builtins::ENUMERATORS.iter().find(|known| known.0 == text) => {
                match builtins::feature_of(text).filter(|needed| !self.options.has(needed)) {
                    Some(needed) => self.error(at, format!("'{text}' needs {needed}, which the device does not have")),
                    None => {
                        self.log.refuse_if_lacking(at, text);
                        self.log.meet_if(!self.is_modern(), at, Form::EarlyEnumerator);
                        self.constant(Type::INT, value as u64, at)
                    }
                }
            }
            None if !builtins::is_builtin(text) || self.unknown_names.contains(&symbol) => self.undeclared(symbol, at),
            Some(NameBinding::Function(_)) | None => {
                self.error(at, format!("'{text}' is a function, which can only be called"))
            }
        }
    }

    /// Reports a name the first time that it is met.
    pub(super) fn undeclared(&mut self, symbol: Symbol, at: Loc) -> Node<'a> {
        if self.unknown_names.insert(symbol) {
            self.log.error(at, format!("'{}' is not declared", self.text(symbol)));
        }
        self.poison(at)
    }

    fn number(&mut self, symbol: Symbol, at: Loc) -> Node<'a> {
        let lacks_double = self.lacks_pragma_for(Type::scalar(Element::Double), at)
            && !self.options.dialect.takes(Form::DoubleWithoutPragma);
        let is_single = self.options.single_precision_constants || lacks_double;
        let unsuffixed = if is_single { Element::Float } else { Element::Double };
        let text = self.text(symbol);
        self.log.meet_if(matches!(text.as_bytes(), [b'0', b'b' | b'B', ..]), at, Form::BinaryLiteral);
        match literal::number(text, unsuffixed) {
            Ok((Type::Int128(_), bits)) if self.options.is_legacy && bits > i64::MAX as u128 => {
                self.constant(Type::SIZE, bits as u64, at)
            }
            Ok((ty, bits)) if ty.is_integer() => {
                self.log.meet_if(matches!(ty, Type::Int128(_)), at, Form::LongLongLiteral);
                self.integer(self.available(ty), Integer::natural(bits), at)
            }
            Ok((ty, bits)) => {
                if text.ends_with(['l', 'L']) {
                    self.warn_of_long_double(at);
                } else if lacks_double && !text.ends_with(['f', 'F', 'h', 'H']) {
                    self.log.warning(at, "this is taken as 'float', because no pragma has enabled cl_khr_fp64");
                }
                self.constant(ty, bits as u64, at)
            }
            Err(message) => self.error(at, message),
        }
    }

    pub(super) fn string(&mut self, bytes: &[u8], at: Loc) -> Node<'a> {
        let global = self.string_global(bytes, at);
        self.place(Kind::Global(global), self.program.globals[global].ty, at)
    }

    fn prefix(&mut self, operator: Operator, operand: &syntax::Expr<'a>, at: Loc) -> Node<'a> {
        match operator {
            Operator::PlusPlus | Operator::MinusMinus => self.step(operator, operand, false, at),
            Operator::Amp => {
                let place = self.allowing_ends(|this| this.expression(operand));
                self.address_of(place, at)
            }
            _ => {
                let value = self.rvalue(operand);
                if operator == Operator::Star { self.dereference(value, at) } else { self.unary(operator, value, at) }
            }
        }
    }

    /// `++` or `--`
    fn step(&mut self, operator: Operator, operand: &syntax::Expr<'a>, gives_old: bool, at: Loc) -> Node<'a> {
        let operator = if operator == Operator::PlusPlus { Operator::Plus } else { Operator::Minus };
        let target = self.expression(operand);
        self.count_change(operand);
        if let Some(number) = target.ty.number().filter(|number| number.element.is_float()) {
            self.log.meet(at, if number.width > 1 { Form::RealVectorIncrement } else { Form::RealIncrement });
        }
        // A vector's own element, which does not outrank it.
        let ty = target.ty.as_vector().map_or(Type::INT, |vector| Type::scalar(vector.element));
        let one = self.convert(self.constant(Type::INT, 1, at), ty);
        self.assign(target, Some(operator), one, gives_old, at)
    }

    fn infix(&mut self, operator: Operator, left: &syntax::Expr<'a>, right: &syntax::Expr<'a>, at: Loc) -> Node<'a> {
        if operator == Operator::Comma {
            let first = self.effect(left);
            self.review_discarded(left, first, at, Form::CommaOperand);
            let (left, right) = (first, self.rvalue(right));
            if left.constant().is_some() { right } else { self.node(Kind::Comma(left, right), right.ty, at) }
        } else if operator == Operator::Question {
            let (left, right) = (self.rvalue(left), self.rvalue(right));
            self.sharing([left], |this, [left]| this.conditional([left, left, right], at))
        } else if operator.precedence().is_some() {
            let left = self.rvalue(left);
            let is_decided = match operator {
                Operator::AmpAmp => left.integer() == Some(0),
                Operator::PipePipe => left.integer().is_some_and(|value| value != 0),
                _ => false,
            };
            let right = self.unevaluated_if(is_decided, |this| this.rvalue(right));
            self.binary(operator, left, right, at)
        } else {
            let (target, value) = (self.expression(left), self.rvalue(right));
            self.count_change(left);
            self.assign(target, operator.without_assignment(), value, false, at)
        }
    }

    /// A cast, or a vector literal.
    fn parenthesised_type(&mut self, ty: &TypeName<'a>, operands: &[syntax::Expr<'a>], at: Loc) -> Node<'a> {
        let ty = self.type_name(ty).ty;
        if let (Type::Void, [operand]) = (ty, operands) {
            let effect = self.effect(operand);
            return self.convert(effect, ty);
        }
        let values: smallvec::SmallVec<[_; 4]> = operands.iter().map(|operand| self.rvalue(operand)).collect();
        match (ty, &values[..]) {
            (_, [value]) => self.cast(value, ty, at),
            (Type::Number(vector), _) if vector.width > 1 => self.vector_of(vector, &values, at),
            _ => self.reject(at, &[ty], format!("'{ty}' is not a vector, so it is made from one value")),
        }
    }

    fn literal_or_cast(&mut self, ty: &TypeName<'a>, operand: &syntax::Expr<'a>, at: Loc) -> Node<'a> {
        let (ty, operand) = (self.type_name(ty).ty, self.expression(operand));
        if matches!(operand.ty, Type::Record(_)) || ty.as_vector().is_none() {
            self.log.meet_if(ty.as_vector().is_some(), at, Form::LateVectorCast);
            self.late_casts.insert(at, ty);
            return operand;
        }
        let value = self.value(operand);
        self.cast(value, ty, at)
    }

    fn suffixed(&mut self, whole: &syntax::Expr<'a>, at: Loc) -> Node<'a> {
        let node = self.expression(whole);
        let Some(ty) = self.late_casts.remove(&at) else { return node };
        let value = self.value(node);
        self.cast(value, ty, at)
    }

    fn compound_literal(&mut self, ty: &TypeName<'a>, initializer: &syntax::Initializer<'a>, at: Loc) -> Node<'a> {
        const NAME: &str = "compound literal";
        let mut ty = self.declared(ty).unplaced();
        if self.names.depth() == 0 || ty.space() == Space::Constant {
            ty.qualifiers.space.get_or_insert(Space::Constant);
            let global = self.new_global(NAME, ty, at);
            self.define_global(global, Some(initializer));
            return self.place(Kind::Global(global), self.program.globals[global].ty, at);
        }
        if ty.space() != Space::Private {
            return self.error(at, "a compound literal in a function is private or constant");
        }
        let local = self.new_local(NAME, ty, at);
        match self.initialize_local(local, Some(initializer)) {
            Some(initializer) => {
                self.place(Kind::Literal(local, self.arena.alloc(initializer)), self.program.locals[local].ty, at)
            }
            None => self.poison(at),
        }
    }

    fn measure(&mut self, keyword: Keyword, operand: TypeOrExpr<'a>, at: Loc) -> Node<'a> {
        let measured = self.type_of(operand, at);
        self.log.meet_if(measured.ty == Type::Void, at, Form::SizeOfVoid);
        match (keyword, measured.ty) {
            (_, Type::Error) => self.poison(at),
            (Keyword::VecStep, Type::Number(number)) => {
                self.constant(Type::INT, number.width.next_power_of_two().into(), at)
            }
            (Keyword::VecStep, Type::Int128(_)) => self.constant(Type::INT, 1, at),
            (Keyword::VecStep, ty) => {
                self.error(at, format!("vec_step takes a scalar or a vector, and this is '{ty}'"))
            }
            (_, ty) if ty.size().is_none() && ty != Type::Void => {
                self.error(at, format!("the incomplete type '{ty}' has no size or alignment"))
            }
            (Keyword::Sizeof, ty) => self.constant(Type::SIZE, ty.stride(), at),
            _ => self.constant(Type::SIZE, measured.align().into(), at),
        }
    }

    fn retype(&mut self, keyword: Keyword, operand: &syntax::Expr<'a>, ty: &TypeName<'a>, at: Loc) -> Node<'a> {
        let (value, to) = (self.rvalue(operand), self.type_name(ty).ty);
        match (value.ty, to) {
            _ if keyword != Keyword::ConvertVector => self.reinterpret(value, to, at),
            (Type::Number(a), Type::Number(b)) if a.width == b.width => self.convert(value, to),
            (from, _) => self.reject(at, &[from, to], format!("'{from}' and '{to}' are not vectors of one width")),
        }
    }

    fn offset_of(&mut self, ty: &TypeName<'a>, designators: &[Designator<'a>], at: Loc) -> Node<'a> {
        let mut path = vec![CurrentObject::new((self.type_name(ty).ty, 0))];
        let part = self.designate(&mut path, designators).and_then(|_| path.last()?.part());
        part.map_or_else(|| self.poison(at), |(_, offset)| self.constant(Type::SIZE, offset, at))
    }

    /// `_Generic`
    fn selection(
        &mut self,
        operand: &syntax::Expr<'a>,
        choices: &[(Option<&TypeName<'a>>, syntax::Expr<'a>)],
        at: Loc,
    ) -> Node<'a> {
        let ty = self.unevaluated_if(true, |this| this.rvalue(operand)).ty;
        let exact = choices.iter().find(|choice| choice.0.is_some_and(|named| self.type_name(named).ty == ty));
        match exact.or_else(|| choices.iter().find(|choice| choice.0.is_none())) {
            Some((_, chosen)) => self.expression(chosen),
            None => self.reject(at, &[ty], format!("this _Generic has no choice for '{ty}'")),
        }
    }
}
