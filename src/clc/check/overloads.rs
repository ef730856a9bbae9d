//! The choice among `overloadable` functions of one name.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::TypeChecker;
use super::convert::{are_compatible, is_null, lies_within};
use crate::builtins::{Element, Fit};
use crate::clc::tree::{FunctionId, Node};
use crate::clc::types::{Array, Qualified, Record, Type};

/// The distance of a conversion that gets a warning, so that any call without one comes first.
const DOUBTFUL: u64 = 1 << 20;

/// For each parameter or argument, the struct that it is or leads to.
type Records<'a> = SmallVec<[Option<&'a Record<'a>>; 4]>;

/// The declared functions, indexed so that a call need not look at all of its name.
#[derive(Default)]
pub struct Overloads<'a> {
    names: FxHashSet<&'a str>,
    by_parameters: FxHashMap<(&'a str, &'a [Type<'a>]), FunctionId>,
    by_records: FxHashMap<(&'a str, Records<'a>), SmallVec<[FunctionId; 1]>>,
}

impl<'a> Overloads<'a> {
    pub fn add(&mut self, name: &'a str, parameters: &'a [Type<'a>], id: FunctionId) {
        self.names.insert(name);
        self.by_parameters.insert((name, parameters), id);
        self.by_records.entry((name, records(parameters))).or_default().push(id);
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn taking(&self, name: &str, parameters: &[Type<'a>]) -> Option<FunctionId> {
        self.by_parameters.get(&(name, parameters)).copied()
    }
}

fn records<'a>(types: &[Type<'a>]) -> Records<'a> {
    fn innermost(ty: Type<'_>) -> Option<&Record<'_>> {
        match ty {
            Type::Record(record) => Some(record),
            Type::Pointer(inner) | Type::Array(Array { element: inner, .. }) => innermost(inner.ty),
            _ => None,
        }
    }
    types.iter().copied().map(innermost).collect()
}

pub enum OverloadChoice {
    Nearest(FunctionId),
    Several,
    None,
}

/// Whether a scalar becomes the other by a promotion, and not by a conversion.
fn is_promotion(from: Type, to: Type) -> bool {
    let elements = from.number().zip(to.number()).map(|(from, to)| (from.element, to.element));
    elements
        .is_some_and(|(from, to)| to == Element::Int && from < to || (from, to) == (Element::Float, Element::Double))
}

/// How well an argument fits a parameter, on the scale of the builtins. `None` if it does not convert.
pub fn fit<'a>(argument: Node<'a>, parameter: Type<'a>) -> Option<Fit> {
    Some(match (distance(argument, parameter)?, argument.ty, parameter) {
        (0, ..) => Fit::Exact,
        (_, Type::Pointer(from), Type::Pointer(to)) if !are_compatible(from.ty, to.ty) => Fit::Mismatch,
        (..DOUBTFUL, Type::Pointer(from), Type::Pointer(to)) if from.ty == to.ty => Fit::Exact,
        _ if parameter.as_vector().is_some() => Fit::Splat,
        (_, from, to) if is_promotion(from, to) => Fit::Promotion,
        _ => Fit::Conversion,
    })
}

/// How far an argument is from a parameter, to choose between overloads. `None` if it does not convert.
fn distance<'a>(argument: Node<'a>, parameter: Type<'a>) -> Option<u64> {
    match (argument.ty, parameter) {
        (from, to) if from == to => Some(0),
        (from, to)
            if from.is_scalar_number()
                && let Some(vector) = to.as_vector() =>
        {
            Some(8 + distance(argument, Type::scalar(vector.element))?)
        }
        (from, to) if from.is_scalar_number() && to.is_scalar_number() => {
            Some(if is_promotion(from, to) { 2 } else { 4 })
        }
        (Type::Pointer(from), Type::Pointer(to)) if lies_within(from.space(), to.space()) => {
            let drops_const = from.qualifiers.is_const && !to.is_read_only();
            let doubts = u64::from(drops_const) + 2 * u64::from(!are_compatible(from.ty, to.ty));
            Some(1 + u64::from(from.space() != to.space()) + 2 * u64::from(from.ty != to.ty) + doubts * DOUBTFUL)
        }
        (_, Type::Pointer(_) | Type::Event) if is_null(argument) => Some(4),
        (from, Type::Sampler) if from.is_integer() => Some(4),
        _ => None,
    }
}

impl<'a> TypeChecker<'a, '_> {
    /// Chooses among `last` and the functions of its name that were declared before it.
    pub(super) fn choose_overload(&self, last: FunctionId, arguments: &[Node<'a>]) -> OverloadChoice {
        let functions = &self.program.functions;
        let (name, is_visible) = (functions[last].name, |id: &FunctionId| id.index() <= last.index());
        let types: SmallVec<[Type; 4]> = arguments.iter().map(|argument| argument.ty).collect();
        if let Some(id) = self.overloads.taking(name, &types).filter(is_visible) {
            return OverloadChoice::Nearest(id);
        }
        let alike = self.overloads.by_records.get(&(name, records(&types))).into_iter().flatten();
        match self.nearest(alike.copied().filter(is_visible), arguments) {
            OverloadChoice::Nearest(id) if is_unrivalled(arguments, functions[id].signature.parameters) => {
                OverloadChoice::Nearest(id)
            }
            _ => self.nearest(std::iter::successors(Some(last), |&id| functions[id].previous_overload), arguments),
        }
    }

    fn nearest(&self, candidates: impl Iterator<Item = FunctionId>, arguments: &[Node<'a>]) -> OverloadChoice {
        let (mut least, mut choice) = (u64::MAX, OverloadChoice::None);
        for id in candidates {
            let parameters = self.program.functions[id].signature.parameters;
            let distances =
                arguments.iter().zip(parameters).map(|(argument, &parameter)| distance(argument, parameter));
            match distances.sum::<Option<u64>>().filter(|_| parameters.len() == arguments.len()) {
                Some(total) if total < least => (least, choice) = (total, OverloadChoice::Nearest(id)),
                Some(total) if total == least => choice = OverloadChoice::Several,
                _ => {}
            }
        }
        choice
    }
}

/// Whether no argument would be nearer to a parameter that leads to another struct.
fn is_unrivalled<'a>(arguments: &[Node<'a>], parameters: &[Type<'a>]) -> bool {
    arguments.iter().zip(parameters).all(|(argument, &parameter)| {
        let fits_any_pointer =
            is_null(argument) || matches!(argument.ty, Type::Pointer(Qualified { ty: Type::Void, .. }));
        distance(argument, parameter).is_some_and(|distance| distance < if fits_any_pointer { 4 } else { DOUBTFUL })
    })
}
