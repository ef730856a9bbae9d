//! A builtin at the types of one call, and how its definition is applied to the components of the arguments.

use std::fmt;

use smallvec::smallvec;

use super::atomic::float_features;
use super::code::{Code, Effects};
use super::expr::{Expr, Exprs};
use super::name::Suffixes;
use super::table::{Body, Builtin, Call};
use super::{Dialect, Element, Fits, Number, Ty};
use crate::ir::{Builder, Convert, Module, Space, Values};

/// One builtin at the types of a call.
#[derive(Clone)]
pub struct Overload {
    /// The caller converts each argument to its parameter.
    pub params: Vec<Ty>,
    pub result: Ty,
    pub fits: Fits,
    pub(super) builtin: &'static Builtin,
    pub(super) generic: Number,
    pub(super) suffixes: Suffixes,
    pub(super) dialect: Dialect,
}

impl fmt::Debug for Overload {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}{:?}", self.result, self.builtin.name, self.params)
    }
}

impl Overload {
    /// The extensions and features that it belongs to, where other overloads of its name do not.
    pub fn requirements(&self) -> impl Iterator<Item = &'static str> {
        let (name, element) = (self.builtin.name, self.generic.element);
        let space = if let Some(&Ty::Pointer { space, .. }) = self.params.first() { Some(space) } else { None };
        let is_narrow = name.starts_with("intel_sub_group") && !element.is_float();
        let extension = match (self.result, element.ir().bits()) {
            (Ty::Number(number), _) if name == "dot" && !number.element.is_float() => {
                Some("cl_khr_integer_dot_product")
            }
            _ if name.starts_with("intel_sub_group_block") && space == Some(Space::Local) => {
                Some("cl_intel_subgroup_local_block_io")
            }
            (_, 8) if is_narrow => Some("cl_intel_subgroups_char"),
            (_, 16) if is_narrow => Some("cl_intel_subgroups_short"),
            _ => None,
        };
        let of_atomic = space.filter(|_| self.is_atomic() && element.is_float());
        extension.into_iter().chain(of_atomic.into_iter().flat_map(move |space| float_features(name, element, space)))
    }

    /// Whether it is an atomic function, which accesses the one object that its first argument points to.
    pub fn is_atomic(&self) -> bool {
        self.builtin.name.starts_with("atom")
    }

    pub fn is_of_intel_sub_groups(&self) -> bool {
        self.builtin.extension.is_some_and(|name| name.starts_with("cl_intel_subgroup"))
    }

    /// Writes the call, and gives one value for each component of the result.
    pub fn emit(&self, module: &mut Module, builder: &mut Builder, args: &[Values]) -> Values {
        Code::write(module, builder, self.dialect, |code| {
            let typed = |(values, &ty): (&Values, &Ty)| {
                let expr = |&value| {
                    if let Ty::Number(number) = ty { code.expr(value, number.element) } else { code.opaque(value) }
                };
                values.iter().map(expr).collect()
            };
            let call = Call {
                code,
                name: self.builtin.name,
                suffixes: self.suffixes,
                generic: self.generic,
                types: &self.params,
                result: self.result,
                args: args.iter().zip(&self.params).map(typed).collect(),
            };
            let results = match self.builtin.body {
                Body::Whole(body) => body(&call),
                Body::Effect(body) => {
                    body(&call);
                    Exprs::new()
                }
                _ => self.each_component(&call),
            };
            results.into_iter().map(|result| finish(result, self.result).value).collect()
        })
    }

    fn each_component<'c>(&self, call: &Call<'c>) -> Exprs<'c> {
        let builtin = self.builtin;
        let working = |element| if builtin.widens_half && element == Element::Half { Element::Float } else { element };
        let input_count = call.args.len() - usize::from(matches!(builtin.body, Body::Pair(_)));
        let outputs = [self.result].into_iter().chain(self.params[input_count..].iter().copied());
        let outputs: Vec<Element> = outputs.map(Call::element_of).collect();
        let working_outputs: Vec<Element> = outputs.iter().copied().map(working).collect();
        let component = |index: usize| {
            let inputs = call.args[..input_count].iter().map(|arg| arg[index.min(arg.len() - 1)]);
            let inputs: Exprs = inputs.map(|input| input.to(working(input.element()))).collect();
            let results = match builtin.is_shared {
                true => call
                    .code
                    .library(builtin.name, Effects::None, &inputs, &working_outputs, |x| apply(builtin.body, x)),
                false => apply(builtin.body, &inputs),
            };
            if let Some(second) = results.get(1) {
                call.pointer(input_count).store(index, second.to(outputs[1]));
            }
            results[0]
        };
        (0..self.generic.width.into()).map(component).collect()
    }
}

fn apply<'c>(body: Body, x: &[Expr<'c>]) -> Exprs<'c> {
    match body {
        Body::Unary(body) => smallvec![body(x[0])],
        Body::Binary(body) => smallvec![body(x[0], x[1])],
        Body::Ternary(body) => smallvec![body(x[0], x[1], x[2])],
        Body::Many(body) => smallvec![body(x)],
        Body::Pair(body) => Exprs::from_slice(&body(x)),
        Body::Whole(_) | Body::Effect(_) => unreachable!("these take a whole call"),
    }
}

/// Brings what a definition gave to the type that the signature promises.
fn finish(result: Expr, ty: Ty) -> Expr {
    match ty {
        Ty::Number(number) if result.ty.is_bool() && number.width > 1 => result.convert(Convert::SExt, number.element),
        Ty::Number(number) => result.to(number.element),
        _ => result,
    }
}
