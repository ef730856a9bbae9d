//! Statements, flattened to labels and jumps.

use std::collections::BTreeMap;
use std::ops::Range;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::block::BlockContext;
use super::convert::ConversionContext;
use super::doubts::Doubts;
use super::{NameBinding, TypeChecker};
use crate::clc::dialect::Form;
use crate::clc::integer::Integer;
use crate::clc::symbols::Symbol;
use crate::clc::syntax::{self, ExprKind, Indices, Loop, Name, StmtKind, TypeOrExpr};
use crate::clc::token::Loc;
use crate::clc::tree::{Case, FunctionId, Kind, Label, LocalId, Node, ScopeId, Stmt};
use crate::clc::types::Type;

/// What is known about the function that is being checked.
#[derive(Default)]
pub struct FunctionContext<'a> {
    pub function: Option<FunctionId>,
    pub name: &'a str,
    pub is_kernel: bool,
    pub statements: Vec<Stmt<'a>>,
    pub writes_memory: bool,
    pub doubts: Doubts,
    pub block: Option<BlockContext>,
    /// How many block literals it has had.
    pub blocks: u32,
    /// The innermost, if the source is to be described.
    pub scope: Option<ScopeId>,
    /// `None` at program scope.
    pub result: Option<Type<'a>>,
    break_to: Option<Label>,
    continue_to: Option<Label>,
    switch: Option<Switch<'a>>,
    named_labels: FxHashMap<Symbol, NamedLabel>,
    gotos: Vec<Name>,
    /// The variables in scope that no label has followed yet.
    open: Vec<LocalId>,
    /// The innermost statement expression.
    enclosing: Option<Range<Loc>>,
}

impl<'a> FunctionContext<'a> {
    pub fn of_function(id: FunctionId, name: &'a str, result: Type<'a>, is_kernel: bool) -> FunctionContext<'a> {
        FunctionContext { function: Some(id), name, is_kernel, result: Some(result), ..FunctionContext::default() }
    }
}

struct Switch<'a> {
    ty: Type<'a>,
    /// By their first values, and with their last.
    cases: BTreeMap<Integer, (Integer, Label, Loc)>,
    default: Option<(Label, Loc)>,
    /// Whether every case is the name of an enumerator.
    is_enumerated: bool,
    /// How many variables there were before it.
    first_local: usize,
}

struct NamedLabel {
    label: Label,
    /// Where it stands, and in which statement expression.
    definition: Option<(Loc, Option<Range<Loc>>)>,
}

impl<'a> TypeChecker<'a, '_> {
    fn push(&mut self, statement: Stmt<'a>) {
        self.context.statements.push(statement);
    }

    fn new_labels<const N: usize>(&mut self) -> [Label; N] {
        [(); N].map(|()| self.labels.push(()))
    }

    pub(super) fn open_scope_of(&mut self, local: LocalId) {
        self.program.locals[local].is_scoped = true;
        self.context.open.push(local);
    }

    /// Takes the open variables from the `first` of the program on.
    fn close_scopes(&mut self, first: usize) -> Vec<LocalId> {
        let open = &mut self.context.open;
        open.split_off(open.partition_point(|local| local.index() < first))
    }

    /// A jump to here could pass over the declarations from the `first` on. Those variables live as long as the call.
    fn enter_scopes(&mut self, first: usize) {
        self.close_scopes(first).into_iter().for_each(|local| self.program.locals[local].is_scoped = false);
    }

    /// Ends the variables from the `first` on, inner ones too, since a jump may have left their blocks.
    fn end_scopes(&mut self, first: usize) {
        self.close_scopes(first);
        if matches!(self.context.statements.last(), Some(Stmt::Return(..) | Stmt::Goto(..))) {
            return;
        }
        let locals = &self.program.locals;
        let inside = (first..locals.len()).map(LocalId::new).filter(|&id| locals[id].owner == self.context.function);
        self.context
            .statements
            .extend(inside.filter(|&id| locals[id].is_scoped && locals[id].is_addressed).map(Stmt::End));
    }

    pub(super) fn statement(&mut self, statement: &syntax::Stmt<'a>) {
        self.stop_before(statement);
        self.nested(statement.at, |this| this.dispatch_statement(statement));
    }

    fn dispatch_statement(&mut self, &syntax::Stmt { kind, at }: &syntax::Stmt<'a>) {
        match kind {
            StmtKind::Empty => {}
            StmtKind::Expr(expression) => {
                let effect = self.evaluate(expression);
                self.review_discarded(expression, effect, expression.at, Form::UnusedResult);
            }
            StmtKind::Declaration(declaration) => self.declaration(declaration),
            StmtKind::Function(header, body) => drop(self.function_definition(header, body)),
            StmtKind::StaticAssert(condition, message) => {
                if self.integer_constant(condition) == Some(0) {
                    let message = message.map_or(String::new(), |message| format!(": {}", self.text(message)));
                    self.log.error(at, format!("this assertion fails{message}"));
                }
            }
            StmtKind::Block(statements) => {
                let first_local = self.program.locals.len();
                self.scoped(|this| statements.iter().for_each(|inner| this.statement(inner)));
                self.end_scopes(first_local);
            }
            StmtKind::Labelled(statements) => statements.iter().for_each(|inner| self.statement(inner)),
            StmtKind::If(condition, then, otherwise) => {
                self.scoped(|this| this.if_statement(condition, then, otherwise))
            }
            StmtKind::Switch(value, body) => self.scoped(|this| this.switch(value, body)),
            StmtKind::Loop(parts) => self.scoped(|this| this.loop_statement(parts, at)),
            StmtKind::Label(symbol) => self.label(symbol, at),
            StmtKind::Case(value) => self.case(value, at),
            StmtKind::Assembly => self.push(Stmt::Assembly(at)),
            StmtKind::EmptyAssembly { operands, tie, changes_memory } => {
                let types = tie.map(|sides| sides.map(|side| self.type_of(TypeOrExpr::Expr(side), at).ty));
                // An assignment would convert the value, where a register keeps its bits.
                if let Some([to, from]) =
                    types.filter(|[to, from]| to != from && !(to.is_integer() && from.is_integer()))
                {
                    self.reject(at, &[to, from], format!("assembly that ties '{from}' to '{to}' is not supported"));
                }
                operands.iter().for_each(|operand| _ = self.evaluate(operand));
                if changes_memory {
                    const LOCAL_AND_GLOBAL: u64 = 3;
                    let fence = self.call_builtin("mem_fence", &[self.constant(Type::INT, LOCAL_AND_GLOBAL, at)], at);
                    self.push(Stmt::Evaluate(fence));
                }
            }
            StmtKind::Goto(name) => {
                self.context.gotos.push(name);
                let label = self.named_label(name.symbol).label;
                self.push(Stmt::Goto(label, at));
            }
            StmtKind::Continue => self.jump(self.context.continue_to, "'continue' must be inside a loop", at),
            StmtKind::Break => self.jump(self.context.break_to, "'break' must be inside a loop or a switch", at),
            StmtKind::Return(value) => self.return_statement(value, at),
        }
    }

    fn evaluate(&mut self, expression: &syntax::Expr<'a>) -> Node<'a> {
        let effect = self.full_expression(expression, Self::effect);
        self.push(Stmt::Evaluate(effect));
        effect
    }

    fn branch(&mut self, condition: &syntax::Expr<'a>, labels: [Label; 2]) {
        let condition = self.full_expression(condition, Self::rvalue);
        let condition = self.truth(condition);
        self.push(Stmt::Branch(condition, labels));
    }

    fn jump(&mut self, target: Option<Label>, misplaced: &str, at: Loc) {
        match target {
            Some(label) => self.push(Stmt::Goto(label, at)),
            None => self.log.error(at, misplaced),
        }
    }

    fn if_statement(
        &mut self,
        condition: &syntax::Expr<'a>,
        then: &syntax::Stmt<'a>,
        otherwise: Option<&syntax::Stmt<'a>>,
    ) {
        let [if_true, if_false, end] = self.new_labels();
        self.branch(condition, [if_true, if otherwise.is_some() { if_false } else { end }]);
        self.push(Stmt::Label(if_true));
        self.statement(then);
        if let Some(otherwise) = otherwise {
            self.push(Stmt::Goto(end, then.at));
            self.push(Stmt::Label(if_false));
            self.statement(otherwise);
        }
        self.push(Stmt::Label(end));
    }

    fn loop_statement(&mut self, parts: &Loop<'a>, at: Loc) {
        let ([head, body, next, end], first_local) = (self.new_labels(), self.program.locals.len());
        self.stop_at(at);
        parts.start.iter().for_each(|start| self.statement(start));
        self.push(Stmt::EnterLoop);
        self.push(Stmt::Label(head));
        if let Some(condition) = parts.condition.as_ref().filter(|_| parts.tests_first) {
            self.stop_at(condition.at);
            self.branch(condition, [body, end]);
            self.push(Stmt::Label(body));
        }
        let outer = (self.context.continue_to.replace(next), self.context.break_to.replace(end));
        let first_in_body = self.program.locals.len();
        self.statement(&parts.body);
        (self.context.continue_to, self.context.break_to) = outer;
        self.push(Stmt::Label(next));
        self.end_scopes(first_in_body);
        if let Some(step) = &parts.step {
            self.stop_at(step.at);
            self.evaluate(step);
        }
        match parts.condition.as_ref().filter(|_| !parts.tests_first) {
            Some(condition) => {
                self.stop_at(condition.at);
                self.branch(condition, [head, end]);
            }
            None => self.push(Stmt::Goto(head, at)),
        }
        self.push(Stmt::LeaveLoop(head));
        self.push(Stmt::Label(end));
        self.end_scopes(first_local);
    }

    fn switch(&mut self, value: &syntax::Expr<'a>, body: &syntax::Stmt<'a>) {
        let mut value = self.rvalue(value);
        value = match value.ty {
            ty if ty.is_integer() => self.promote(value),
            ty => self.reject(value.at, &[ty], format!("'switch' takes an integer, and this is '{ty}'")),
        };
        let ([end], position) = (self.new_labels(), self.context.statements.len());
        self.push(Stmt::Switch(value, &[], end));
        let first_local = self.program.locals.len();
        let outer_switch = self.context.switch.replace(Switch {
            ty: value.ty,
            cases: BTreeMap::new(),
            default: None,
            is_enumerated: true,
            first_local,
        });
        let outer_break = self.context.break_to.replace(end);
        self.statement(body);
        self.context.break_to = outer_break;
        if let Some(Switch { cases, default, is_enumerated, .. }) =
            std::mem::replace(&mut self.context.switch, outer_switch)
        {
            if is_enumerated && default.is_none() && !cases.is_empty() {
                self.context.doubts.unlikely_defaults.insert(end);
            }
            let cases = cases.into_iter().map(|(first, (last, label, _))| Case { first, last, label });
            let (cases, default) = (self.arena.alloc_slice_fill_iter(cases), default.map_or(end, |default| default.0));
            self.context.statements[position] = Stmt::Switch(value, cases, default);
        }
        self.push(Stmt::Label(end));
        self.end_scopes(first_local);
    }

    fn case(&mut self, values: Option<Indices<'a>>, at: Loc) {
        let meaning = |values: Indices| match values.first.kind {
            ExprKind::Name(name) => self.names.get(name),
            _ => None,
        };
        let is_enumerator = matches!(values.and_then(meaning), Some((NameBinding::Enumerator(_), _)));
        let (values, [label]) = (values.map(|values| self.indices(values)), self.new_labels());
        let Some(switch) = &mut self.context.switch else {
            return self.log.error(at, "this label must be inside a switch");
        };
        switch.is_enumerated &= is_enumerator;
        let first_local = switch.first_local;
        let earlier = match (values, switch.ty.format()) {
            (None, Some(_)) => switch.default.replace((label, at)).map(|(_, earlier)| ("a default".into(), earlier)),
            (Some(Some(values)), Some(format)) => {
                let [first, last] = values.map(|value| Integer::wrapping(value.bits, format));
                let shared = switch.cases.range(..=last).next_back().filter(|(_, case)| case.0 >= first);
                let earlier = shared.map(|(&start, case)| (format!("a case for {}", start.max(first)), case.2));
                if first > last {
                    return self.log.warning(at, "this range is empty");
                }
                switch.cases.insert(first, (last, label, at));
                earlier
            }
            _ => None,
        };
        if let Some((case, earlier)) = earlier {
            self.log.conflict(at, format!("this switch already has {case}"), earlier);
        }
        self.enter_scopes(first_local);
        self.push(Stmt::Label(label));
    }

    fn named_label(&mut self, symbol: Symbol) -> &mut NamedLabel {
        self.context
            .named_labels
            .entry(symbol)
            .or_insert_with(|| NamedLabel { label: self.labels.push(()), definition: None })
    }

    fn label(&mut self, symbol: Symbol, at: Loc) {
        let enclosing = self.context.enclosing.clone();
        let named = self.named_label(symbol);
        let label = named.label;
        if let Some((earlier, _)) = named.definition.replace((at, enclosing)) {
            self.log.conflict(at, format!("there is already a label '{}'", self.text(symbol)), earlier);
        }
        self.enter_scopes(0);
        self.push(Stmt::Label(label));
    }

    pub(super) fn check_gotos(&mut self) {
        for goto in &self.context.gotos {
            let name = self.text(goto.symbol);
            match &self.context.named_labels[&goto.symbol].definition {
                None if self.unknown_names.contains(&goto.symbol) => {}
                None => self.log.error(goto.at, format!("this function has no label '{name}'")),
                Some((_, Some(enclosing))) if !enclosing.contains(&goto.at) => {
                    self.log.error(
                        goto.at,
                        format!("the label '{name}' is inside a statement expression, which no jump may enter"),
                    );
                }
                Some(_) => {}
            }
        }
    }

    fn return_statement(&mut self, value: Option<&syntax::Expr<'a>>, at: Loc) {
        let value = value.map(|value| self.full_expression(value, Self::rvalue));
        self.infer_result(value.map_or(Type::Void, |value| value.ty), at);
        let (result, name) = (self.context.result.unwrap_or(Type::Error), self.context.name);
        let value = match value {
            Some(value) if result == Type::Void && value.ty != result => Some(self.reject(
                value.at,
                &[value.ty],
                format!("'{name}' returns 'void', so it cannot return a value"),
            )),
            Some(value) => Some(self.coerce(value, result, ConversionContext::Return)),
            None if result == Type::Void => None,
            None => Some(self.reject(at, &[result], format!("'{name}' must return '{result}'"))),
        };
        self.push(Stmt::Return(value, at));
    }

    /// `({ statements })`, which has the value of the last one.
    pub(super) fn statement_expression(&mut self, statements: &[syntax::Stmt<'a>], extent: Range<Loc>) -> Node<'a> {
        let at = extent.start;
        if self.context.result.is_none() {
            return self.error(at, "a statement expression must be inside a function");
        }
        self.log.meet(at, Form::StatementExpression);
        let start = self.context.statements.len();
        let outer = (self.context.enclosing.replace(extent), self.context.switch.take());
        let value = self.scoped(|this| {
            let (statements, last) = match statements {
                [before @ .., syntax::Stmt { kind: StmtKind::Expr(last), .. }] => (before, Some(last)),
                _ => (statements, None),
            };
            statements.iter().for_each(|statement| this.statement(statement));
            last.map(|last| this.rvalue(last)).unwrap_or_else(|| this.constant(Type::Void, 0, at))
        });
        (self.context.enclosing, self.context.switch) = outer;
        self.context.doubts.merge_into(start);
        let statements = self.arena.alloc_slice_fill_iter(self.context.statements.drain(start..));
        self.node(Kind::Statements(statements, value), value.ty, at)
    }
}
