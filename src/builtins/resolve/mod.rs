//! Overload resolution, by the rules of C++ that OpenCL C compilers apply to builtins.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::name::{self, Suffixes};
use super::overload::Overload;
use super::table::{Builtin, Slot};
use super::{Dialect, Element, Number, Pointee, Ty, feature_of};
use super::{async_copy, atomic, clock, common, conversion, geometric, image, integer, math, printf, relational};
use super::{sub_group, synchronization, vector, work_group, work_item};
use crate::ir::ImageShape;

const TABLES: &[&[Builtin]] = &[
    async_copy::TABLE,
    atomic::TABLE,
    clock::TABLE,
    common::TABLE,
    conversion::TABLE,
    geometric::TABLE,
    image::TABLE,
    integer::TABLE,
    math::TABLE,
    printf::TABLE,
    relational::TABLE,
    synchronization::TABLE,
    vector::TABLE,
    work_item::TABLE,
];

fn rows() -> impl Iterator<Item = &'static Builtin> {
    [TABLES, sub_group::TABLES, work_group::TABLES].into_iter().flatten().copied().flatten()
}

type OverloadSet = SmallVec<[&'static Builtin; 2]>;

static BY_NAME: LazyLock<FxHashMap<&str, OverloadSet>> = LazyLock::new(|| {
    let mut by_name = FxHashMap::<_, OverloadSet>::with_capacity_and_hasher(1024, Default::default());
    for builtin in rows() {
        by_name.entry(builtin.name).or_default().push(builtin);
    }
    by_name
});

/// A number for the name of a row.
pub(super) fn row_named(name: &str) -> Option<usize> {
    rows().position(|builtin| builtin.name == name)
}

pub(super) fn name_of_row(row: usize) -> Option<&'static str> {
    rows().nth(row).map(|builtin| builtin.name)
}

/// Whether any version of the language has a builtin function of this name.
pub fn is_builtin(name: &str) -> bool {
    BY_NAME.contains_key(name::split(name).0)
}

/// Whether this version of the language has it.
pub fn is_builtin_in(name: &str, version: u16) -> bool {
    BY_NAME.get(name::split(name).0).is_some_and(|rows| rows.iter().any(|builtin| builtin.since <= version))
}

/// Whether a builtin has only one signature, so that C's rules hold for its name.
pub fn has_one_signature(name: &str) -> bool {
    matches!(BY_NAME.get(name).map(|rows| &rows[..]), Some([only]) if only.elements.len() * only.widths.len() == 1)
}

/// The extensions and features that a call of a builtin needs, where the types of its arguments do not show that.
pub fn needs_of_call(name: &str, arguments: usize) -> impl Iterator<Item = &'static str> {
    let (family, suffixes) = name::split(name);
    let of_result = match suffixes.element {
        Some(Element::Double) => Some("cl_khr_fp64"),
        Some(Element::Half) => Some("cl_khr_fp16"),
        _ => None,
    };
    let of_rows = BY_NAME.get(family).into_iter().flatten().flat_map(move |builtin| {
        let are_given = builtin.optional > 0 && arguments >= builtin.params().len();
        let defaults = if are_given { &[] } else { builtin.defaults };
        builtin.extension.into_iter().chain(defaults.iter().copied().filter_map(feature_of))
    });
    of_result.into_iter().chain(of_rows)
}

/// How well an argument fits a parameter, from the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Exact,
    Promotion,
    Conversion,
    /// A scalar for a vector.
    Splat,
    /// A pointer to another type, which C compilers accept with a warning.
    Mismatch,
}

/// For each argument of a call.
pub type Fits = SmallVec<[Fit; 4]>;

pub fn is_at_least_as_good(ours: &[Fit], theirs: &[Fit]) -> bool {
    match [ours, theirs].map(|fits| fits.contains(&Fit::Mismatch)) {
        [false, true] => true,
        [true, false] => false,
        _ => ours.iter().zip(theirs).all(|(ours, theirs)| ours <= theirs),
    }
}

struct Candidate {
    builtin: &'static Builtin,
    generic: Number,
    params: SmallVec<[Ty; 4]>,
    fits: Fits,
}

impl Candidate {
    fn is_at_least_as_good_as(&self, other: &Candidate) -> bool {
        is_at_least_as_good(&self.fits, &other.fits)
    }
}

/// Chooses the overload that a call means, or says why there is none.
pub fn resolve(name: &str, args: &[Ty], dialect: Dialect) -> Result<Overload, String> {
    let (family, suffixes) = name::split(name);
    let rows = BY_NAME.get(family).ok_or_else(|| format!("there is no builtin function named '{name}'"))?;
    let candidates = candidates(rows, suffixes, args, dialect);
    let is_best = |best: &&Candidate| {
        let beats = |other| best.is_at_least_as_good_as(other) && !Candidate::is_at_least_as_good_as(other, best);
        candidates.iter().all(|other| other.params == best.params || beats(other))
    };
    let Some(best) = candidates.iter().find(is_best) else {
        return Err(failure(name, rows, args, &candidates));
    };
    if dialect.version < best.builtin.since {
        return Err(format!("'{name}' needs a later version of OpenCL C: build with -cl-std=CL3.0"));
    }
    let instance = Instantiation { generic: best.generic, suffixes, args };
    Ok(Overload {
        params: best.params.to_vec(),
        result: instance.ty(best.builtin.result),
        fits: best.fits.clone(),
        builtin: best.builtin,
        generic: best.generic,
        suffixes,
        dialect,
    })
}

/// How the arguments fit each overload that is in the running, for a front end that has candidates of its own.
pub fn fits_of(name: &str, args: &[Ty], dialect: Dialect) -> Vec<Fits> {
    let (family, suffixes) = name::split(name);
    let candidates = BY_NAME.get(family).into_iter().flat_map(|rows| candidates(rows, suffixes, args, dialect));
    candidates.filter(|candidate| candidate.builtin.since <= dialect.version).map(|candidate| candidate.fits).collect()
}

fn takes(builtin: &Builtin, count: usize) -> bool {
    let most = builtin.params().len();
    count >= most - builtin.optional && (count <= most || builtin.is_variadic)
}

/// The overloads that can take the arguments, or just the one that takes them as they are.
fn candidates(rows: &OverloadSet, suffixes: Suffixes, args: &[Ty], dialect: Dialect) -> Vec<Candidate> {
    let exists = |&&element: &&Element| match element {
        Element::Half => dialect.has_half,
        Element::Double => dialect.has_double,
        _ => true,
    };
    let mut candidates = Vec::new();
    for &builtin in rows.iter().filter(|builtin| takes(builtin, args.len())) {
        for &width in builtin.widths.iter().filter(|&&width| suffixes.width.is_none_or(|named| named == width)) {
            for &element in builtin.elements.iter().filter(exists) {
                let instance = Instantiation { generic: Number { element, width }, suffixes, args };
                match instance.candidate(builtin) {
                    Some(exact) if exact.fits.iter().all(|&fit| fit == Fit::Exact) => return vec![exact],
                    candidate => candidates.extend(candidate),
                }
            }
        }
    }
    candidates
}

fn failure(name: &str, rows: &OverloadSet, args: &[Ty], candidates: &[Candidate]) -> String {
    let list = |types: &[Ty]| types.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ");
    let is_unbeaten = |candidate: &&Candidate| {
        candidates
            .iter()
            .all(|other| candidate.is_at_least_as_good_as(other) || !other.is_at_least_as_good_as(candidate))
    };
    let mut rivals: Vec<_> = candidates.iter().filter(is_unbeaten).map(|rival| list(&rival.params)).collect();
    let mut seen = rustc_hash::FxHashSet::default();
    rivals.retain(|rival| seen.insert(rival.clone()));
    match &rivals[..] {
        [others @ .., last] if !others.is_empty() => {
            let others = others[..others.len().min(2)].join("), (");
            format!("the call '{name}({})' is ambiguous: it could take ({others}) or ({last})", list(args))
        }
        _ if rows.iter().any(|builtin| takes(builtin, args.len())) => format!("no '{name}' takes ({})", list(args)),
        _ => format!("no '{name}' takes {} argument{}", args.len(), if args.len() == 1 { "" } else { "s" }),
    }
}

/// A choice of `gentype` for one call.
struct Instantiation<'a> {
    generic: Number,
    suffixes: Suffixes,
    args: &'a [Ty],
}

impl Instantiation<'_> {
    fn candidate(&self, builtin: &'static Builtin) -> Option<Candidate> {
        let (mut params, mut fits) = (SmallVec::new(), SmallVec::new());
        for (index, &arg) in self.args.iter().enumerate() {
            let (param, fit) = match builtin.params().get(index) {
                Some(&slot) => self.fit(slot, arg)?,
                None => matches!(arg, Ty::Number(_) | Ty::Int128 { .. } | Ty::Pointer { .. })
                    .then_some((arg, Fit::Exact))?,
            };
            params.push(param);
            fits.push(fit);
        }
        Some(Candidate { builtin, generic: self.generic, params, fits })
    }

    fn fit(&self, slot: Slot, arg: Ty) -> Option<(Ty, Fit)> {
        match (slot, arg) {
            (Slot::Mut(target, spaces) | Slot::Const(target, spaces), Ty::Pointer { to, space, is_const }) => {
                let (wanted, reads_only) = (self.pointee(*target), matches!(slot, Slot::Const(..)));
                let fit = match (to, wanted) {
                    _ if !spaces.contains(&space) => return None,
                    (Pointee::Atomic(element), Pointee::Number(number))
                    | (Pointee::Number(number), Pointee::Atomic(element))
                        if number == (Number { element, width: 1 }) =>
                    {
                        Fit::Conversion
                    }
                    _ if to != wanted => Fit::Mismatch,
                    _ if is_const && !reads_only => Fit::Conversion,
                    _ => Fit::Exact,
                };
                Some((Ty::Pointer { to: wanted, space, is_const: reads_only }, fit))
            }
            (Slot::Image(shapes, accesses), Ty::Image { shape, access }) => {
                (shapes.contains(&shape) && accesses.contains(&access)).then_some((arg, Fit::Exact))
            }
            (Slot::Event, Ty::Event) | (Slot::Sampler, Ty::Sampler) => Some((arg, Fit::Exact)),
            (_, Ty::Int128 { is_signed }) => {
                let (param, fit) =
                    self.fit(slot, Ty::Number(Number { element: Element::integer(64, is_signed), width: 1 }))?;
                Some((param, fit.max(Fit::Conversion)))
            }
            (_, Ty::Number(from)) => match self.ty(slot) {
                param @ Ty::Number(to) => Some((param, number_fit(from, to)?)),
                param @ (Ty::Event | Ty::Sampler) if from.width == 1 && !from.element.is_float() => {
                    Some((param, Fit::Conversion))
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn pointee(&self, slot: Slot) -> Pointee {
        match (slot, self.ty(slot), self.args.first()) {
            (Slot::Atomic, ..) => Pointee::Atomic(self.generic.element),
            (Slot::Anything, _, Some(&Ty::Pointer { to, .. })) => to,
            (_, Ty::Number(number), _) => Pointee::Number(number),
            (_, Ty::Event, _) => Pointee::Event,
            _ => Pointee::Other,
        }
    }

    /// `Void` for the slots whose type only an argument can give.
    fn ty(&self, slot: Slot) -> Ty {
        let Number { element, width } = self.generic;
        let bits = element.ir().bits();
        let (element, width) = match (slot, self.args.first()) {
            (Slot::Gen, _) => (element, width),
            (Slot::Width(width), _) => (element, width),
            (Slot::Each(element), _) => (element, width),
            (Slot::Fixed(element, width), _) => (element, width),
            (Slot::Truth, _) if width == 1 => (Element::Int, 1),
            (Slot::Signed | Slot::Truth, _) => (Element::integer(bits, true), width),
            (Slot::Unsigned, _) => (Element::integer(bits, false), width),
            (Slot::Mask(width), _) => (Element::integer(bits, false), width),
            (Slot::Doubled, _) => (Element::integer(2 * bits, element.is_signed_int()), width),
            (Slot::Named, _) => (self.suffixes.element.unwrap_or(element), width),
            (Slot::Coordinates, Some(&Ty::Image { shape, .. })) => (element, image::coordinate_width(shape)),
            (Slot::Colour(element), Some(Ty::Image { shape: ImageShape::D2Depth | ImageShape::D2ArrayDepth, .. })) => {
                (element, 1)
            }
            (Slot::Colour(element), _) => (element, 4),
            (Slot::Within(space), Some(&Ty::Pointer { to, is_const, .. })) => {
                return Ty::Pointer { to, space, is_const };
            }
            (Slot::Event, _) => return Ty::Event,
            (Slot::Sampler, _) => return Ty::Sampler,
            _ => return Ty::Void,
        };
        Ty::Number(Number { element, width })
    }
}

fn number_fit(from: Number, to: Number) -> Option<Fit> {
    use Element::*;
    match (from.element, to.element) {
        _ if from == to => Some(Fit::Exact),
        _ if from.width > 1 => None,
        _ if to.width > 1 => Some(Fit::Splat),
        (Bool | Char | UChar | Short | UShort, Int) | (Float, Double) => Some(Fit::Promotion),
        _ => Some(Fit::Conversion),
    }
}

#[cfg(test)]
mod tests;
