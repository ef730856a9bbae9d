//! The place where a builtin writes its instructions: control flow, library functions and calls into Rust.

use std::cell::{RefCell, RefMut};
use std::fmt::Write;
use std::mem;

use super::expr::{Expr, Exprs};
use super::{Dialect, Element};
use crate::ir::{Builder, Claim, Edge, Emit, Function, HostFn, Inlining, Module, Op, Operand, Type, Value, Values};

/// Holds the caller's module and builder while one builtin is written, so that every [`Expr`] can reach them.
pub struct Code {
    builder: RefCell<Builder>,
    module: RefCell<Module>,
    pub dialect: Dialect,
}

/// What a library function does besides giving results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effects {
    None,
    Any,
}

fn values(exprs: &[Expr]) -> Values {
    exprs.iter().map(|expr| expr.value).collect()
}

impl Code {
    pub fn write<T>(module: &mut Module, builder: &mut Builder, dialect: Dialect, write: impl FnOnce(&Code) -> T) -> T {
        let stand_in = Builder::new(Function::new("", &[], &[]));
        let code = Code { builder: mem::replace(builder, stand_in).into(), module: mem::take(module).into(), dialect };
        code.builder().is_implicit = true;
        let result = write(&code);
        code.builder().is_implicit = false;
        (*builder, *module) = (code.builder.into_inner(), code.module.into_inner());
        result
    }

    pub fn builder(&self) -> RefMut<'_, Builder> {
        self.builder.borrow_mut()
    }

    pub fn module(&self) -> RefMut<'_, Module> {
        self.module.borrow_mut()
    }

    pub fn expr(&self, value: Value, element: Element) -> Expr<'_> {
        Expr { code: self, value, ty: element.ir(), is_signed: element.is_signed_int() }
    }

    /// A pointer, or another value that is no number.
    pub fn opaque(&self, value: Value) -> Expr<'_> {
        Expr { code: self, value, ty: self.builder().ty(value), is_signed: false }
    }

    pub fn number(&self, element: Element, number: impl Operand) -> Expr<'_> {
        let value = self.builder().number(element.ir(), number);
        self.expr(value, element)
    }

    pub fn emit(&self, op: Op, result: Element, args: &[Expr]) -> Expr<'_> {
        let value = self.builder().emit(op, result.ir(), &values(args));
        self.expr(value, result)
    }

    /// Writes an instruction that gives no value.
    pub fn effect(&self, op: Op) {
        self.builder().emit(op, Type::VOID, &[]);
    }

    pub fn claim(&self, claim: Claim, operands: &[Expr]) {
        self.builder().claim(claim, &values(operands));
    }

    pub fn host(&self, function: &'static HostFn, result: Element, args: &[Expr]) -> Expr<'_> {
        self.emit(Op::Host(function), result, args)
    }

    /// A branch, whose arms give values of the same types.
    pub fn choose<'c, T: AsRef<[Expr<'c>]> + AsMut<[Expr<'c>]>>(
        &'c self,
        condition: Expr<'c>,
        if_true: impl FnOnce() -> T,
        if_false: impl FnOnce() -> T,
    ) -> T {
        let [then, otherwise, done] = [(); 3].map(|()| self.builder().new_block());
        self.builder().branch(condition.value, then, otherwise);
        self.builder().switch_to(then);
        let first = if_true();
        self.builder().jump(Edge::new(done, &values(first.as_ref())));
        self.builder().switch_to(otherwise);
        let mut results = if_false();
        let mut builder = self.builder();
        builder.jump(Edge::new(done, &values(results.as_ref())));
        builder.switch_to(done);
        for result in results.as_mut() {
            result.value = builder.function.add_param(done, result.ty);
        }
        results
    }

    /// Runs `body` where `condition` holds.
    pub fn when(&self, condition: Expr, body: impl FnOnce()) {
        let then = || {
            body();
            []
        };
        self.choose(self.expr(condition.value, Element::Bool), then, || []);
    }

    /// Replaces the `usual` values where `condition` holds. That costs nothing while it holds in no lane.
    pub fn rarely<'c, T: AsRef<[Expr<'c>]> + AsMut<[Expr<'c>]>>(
        &'c self,
        condition: Expr<'c>,
        usual: T,
        rare: impl FnOnce() -> T,
    ) -> T {
        let cold = || {
            self.builder().mark_cold();
            rare()
        };
        self.choose(condition, cold, || usual)
    }

    /// A loop over unsigned indices, which carries values from each round to the next and gives the last ones.
    pub fn fold<'c, const N: usize>(
        &'c self,
        [start, end, step]: [Expr<'c>; 3],
        initial: [Expr<'c>; N],
        round: impl FnOnce(Expr<'c>, [Expr<'c>; N]) -> [Expr<'c>; N],
    ) -> [Expr<'c>; N] {
        let [head, inside, done] = [(); 3].map(|()| self.builder().new_block());
        let param = |model: Expr<'c>| model.with(self.builder().function.add_param(head, model.ty));
        let (index, carried) = (param(start), initial.map(param));
        let repeat = |index, carried: [Expr; N]| {
            self.builder().jump(Edge::new(head, &values(&[&[index], &carried[..]].concat())));
        };
        repeat(start, initial);
        self.builder().switch_to(head);
        let more = index.lt(end);
        self.builder().branch(more.value, inside, done);
        self.builder().switch_to(inside);
        let next = round(index, carried);
        repeat(index + step, next);
        self.builder().switch_to(done);
        carried
    }

    /// Calls the library function that has this name and these parameter types. `body` defines it at its first use.
    pub fn library<'c, T: AsRef<[Expr<'c>]>>(
        &'c self,
        name: &str,
        effects: Effects,
        args: &[Expr<'c>],
        results: &[Element],
        body: impl FnOnce(&[Expr<'c>]) -> T,
    ) -> Exprs<'c> {
        let mut key = String::from(name);
        for arg in args {
            _ = write!(key, ".{}", if arg.ty.is_ptr() { "ptr" } else { arg.element().name() });
        }
        if self.dialect.unsafe_math {
            key.push_str(".relaxed");
        }
        let result_types: Vec<Type> = results.iter().map(|result| result.ir()).collect();
        let known = self.module().library.get(&key).copied();
        let callee = known.unwrap_or_else(|| {
            let param_types: Vec<Type> = args.iter().map(|arg| arg.ty).collect();
            let mut function = Function::new(key.clone(), &param_types, &result_types);
            function.pure = effects == Effects::None;
            function.inlining = if function.pure { Inlining::Auto } else { Inlining::Always };
            let params: Exprs = args.iter().zip(function.params()).map(|(arg, &param)| arg.with(param)).collect();
            let caller = self.builder.replace(Builder::new(function));
            let returned = body(&params);
            self.builder().ret(&values(returned.as_ref()));
            let mut module = self.module();
            let callee = module.functions.push(self.builder.replace(caller).finish());
            module.library.insert(key, callee);
            callee
        });
        let returned = self.builder().call(callee, &values(args), &result_types);
        returned.into_iter().zip(results).map(|(value, &element)| self.expr(value, element)).collect()
    }
}

impl<'c> Expr<'c> {
    /// Replaces this value where `condition` holds, on a path that is seldom taken.
    pub fn rarely(self, condition: Self, rare: impl FnOnce() -> Self) -> Self {
        self.code.rarely(condition, [self], || [rare()])[0]
    }

    /// `self ? if_true() : if_false()` as a branch, so that only what is needed runs.
    pub fn branch(self, if_true: impl FnOnce() -> Self, if_false: impl FnOnce() -> Self) -> Self {
        self.code.choose(self, || [if_true()], || [if_false()])[0]
    }
}
