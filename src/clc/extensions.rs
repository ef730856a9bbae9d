//! The attributes and the `__builtin_` functions of other C compilers that programs lean on.

use super::token::Kind as Operator;
use crate::builtins::Element;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeKind {
    Aligned,
    Packed,
    RequiredGroupSize,
    GroupSizeHint,
    VectorTypeHint,
    RequiredSubGroupSize,
    AlwaysInline,
    NoInline,
    Overloadable,
    Weak,
    /// It takes a number of components.
    VectorType,
    /// It takes a number of bytes.
    VectorSize,
    /// Advice that changes no result.
    Hint,
}

impl AttributeKind {
    pub fn makes_vector(self) -> bool {
        matches!(self, AttributeKind::VectorType | AttributeKind::VectorSize)
    }
}

pub fn attribute(name: &str) -> Option<AttributeKind> {
    Some(match name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name) {
        "aligned" | "_Alignas" => AttributeKind::Aligned,
        "packed" => AttributeKind::Packed,
        "reqd_work_group_size" => AttributeKind::RequiredGroupSize,
        "work_group_size_hint" => AttributeKind::GroupSizeHint,
        "vec_type_hint" => AttributeKind::VectorTypeHint,
        "reqd_sub_group_size" | "intel_reqd_sub_group_size" => AttributeKind::RequiredSubGroupSize,
        "always_inline" => AttributeKind::AlwaysInline,
        "noinline" => AttributeKind::NoInline,
        "overloadable" => AttributeKind::Overloadable,
        "weak" => AttributeKind::Weak,
        "ext_vector_type" => AttributeKind::VectorType,
        "vector_size" => AttributeKind::VectorSize,
        "opencl_unroll_hint" | "endian" | "nosvm" | "unused" | "used" | "maybe_unused" | "const" | "pure"
        | "nothrow" | "noreturn" | "convergent" | "noduplicate" | "fallthrough" | "may_alias" | "hot" | "cold"
        | "flatten" | "deprecated" | "warn_unused_result" | "nonnull" | "format" | "visibility" | "optnone"
        | "nodebug" | "align_value" | "assume_aligned" | "annotate" | "internal_linkage" | "artificial"
        | "gnu_inline" | "leaf" | "minsize" | "malloc" | "returns_nonnull" | "noescape" => AttributeKind::Hint,
        _ => return None,
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intrinsic<'n> {
    /// The first argument, about which the others give a hint.
    Hinted,
    /// `(condition)`, which is not evaluated.
    Assume,
    Prefetch,
    Unreachable,
    IsConstant,
    /// An infinity or a NaN, whatever the arguments.
    Special(Element, f64),
    /// A builtin of OpenCL C, with its real arguments converted to the element if there is one.
    Alias(&'n str, Option<Element>),
    Bits(BitFunction, Element),
    /// `(value, count)`, to the left with the flag.
    Rotate(bool, Element),
    /// `(a, b, &result)`, with both operands converted to the element if there is one.
    Overflow(Operator, Option<Element>),
    /// `(a, b, carry, &carry)`
    Carry(Operator, Element),
    Transfer(Transfer),
    /// `(vector, vector, lanes..)`
    Shuffle,
    /// `(pointer)`
    Load,
    /// `(value, pointer)`
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BitFunction {
    Abs,
    LeadingZeros,
    TrailingZeros,
    /// One more than the position of the lowest one, or zero.
    FirstSet,
    Population,
    Parity,
    /// Turns the order of groups of this many bits around.
    Reverse(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Copy,
    /// The two ranges may overlap.
    Move,
    Fill,
}

pub fn intrinsic(name: &str) -> Option<Intrinsic<'_>> {
    if let Some(name) = name.strip_prefix("__sync_") {
        return atomic(name).map(|builtin| Intrinsic::Alias(builtin, None));
    }
    Some(match name.strip_prefix("__builtin_")? {
        "expect" | "expect_with_probability" | "unpredictable" | "assume_aligned" => Intrinsic::Hinted,
        "assume" => Intrinsic::Assume,
        "prefetch" => Intrinsic::Prefetch,
        "unreachable" => Intrinsic::Unreachable,
        "constant_p" => Intrinsic::IsConstant,
        "memcpy" | "memcpy_inline" => Intrinsic::Transfer(Transfer::Copy),
        "memmove" => Intrinsic::Transfer(Transfer::Move),
        "memset" | "memset_inline" => Intrinsic::Transfer(Transfer::Fill),
        "shufflevector" => Intrinsic::Shuffle,
        "nontemporal_load" => Intrinsic::Load,
        "nontemporal_store" => Intrinsic::Store,
        "abs" => Intrinsic::Bits(BitFunction::Abs, Element::Int),
        "labs" | "llabs" => Intrinsic::Bits(BitFunction::Abs, Element::Long),
        name @ ("printf" | "signbit" | "isnan" | "isinf" | "isfinite" | "isnormal" | "isgreater" | "isgreaterequal"
        | "isless" | "islessequal" | "islessgreater" | "isunordered") => Intrinsic::Alias(name, None),
        name => return overflow(name).or_else(|| integer(name)).or_else(|| real(name)),
    })
}

fn atomic(name: &str) -> Option<&'static str> {
    Some(match name {
        "fetch_and_add" => "atom_add",
        "fetch_and_sub" => "atom_sub",
        "fetch_and_and" => "atom_and",
        "fetch_and_or" => "atom_or",
        "fetch_and_xor" => "atom_xor",
        "lock_test_and_set" => "atom_xchg",
        "val_compare_and_swap" => "atom_cmpxchg",
        _ => return None,
    })
}

/// `add_overflow`, `usubl_overflow` and so on.
fn overflow(name: &str) -> Option<Intrinsic<'static>> {
    let name = name.strip_suffix("_overflow")?;
    let operators = [("add", Operator::Plus), ("sub", Operator::Minus), ("mul", Operator::Star)];
    let (around, operator) =
        operators.into_iter().find_map(|(word, operator)| Some((name.split_once(word)?, operator)))?;
    let element = match around {
        ("", "") => None,
        (sign @ ("s" | "u"), length @ ("" | "l" | "ll")) => {
            Some(Element::integer(if length.is_empty() { 32 } else { 64 }, sign == "s"))
        }
        _ => return None,
    };
    Some(Intrinsic::Overflow(operator, element))
}

/// A function of unsigned integers, whose name ends in their width or in a letter for their type.
fn integer(name: &str) -> Option<Intrinsic<'static>> {
    let by_width = [("8", 8), ("16", 16), ("32", 32), ("64", 64)].map(|suffix| (true, suffix));
    let by_letter = [("b", 8), ("s", 16), ("", 32), ("l", 64), ("ll", 64)].map(|suffix| (false, suffix));
    by_width.into_iter().chain(by_letter).find_map(|(is_width, (suffix, bits))| {
        let element = Element::integer(bits, false);
        let function = match (name.strip_suffix(suffix)?, is_width, bits) {
            ("rotateleft", true, _) => return Some(Intrinsic::Rotate(true, element)),
            ("rotateright", true, _) => return Some(Intrinsic::Rotate(false, element)),
            ("addc", false, _) => return Some(Intrinsic::Carry(Operator::Plus, element)),
            ("subc", false, _) => return Some(Intrinsic::Carry(Operator::Minus, element)),
            ("bitreverse", true, _) => BitFunction::Reverse(1),
            ("bswap", true, 16..) => BitFunction::Reverse(8),
            ("clz", false, 16..) => BitFunction::LeadingZeros,
            ("ctz", false, 16..) => BitFunction::TrailingZeros,
            ("ffs", false, 32..) => BitFunction::FirstSet,
            ("popcount", false, 32..) => BitFunction::Population,
            ("parity", false, 32..) => BitFunction::Parity,
            _ => return None,
        };
        Some(Intrinsic::Bits(function, element))
    })
}

/// A function of C's `math.h`, whose name ends as its type asks.
fn real(name: &str) -> Option<Intrinsic<'_>> {
    const SAME_IN_OPENCL: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 \
        exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma log log10 log1p log2 logb modf \
        nextafter pow remainder remquo rint round signbit sin sinh sqrt tan tanh tgamma trunc";
    let suffixes = [("", Element::Double), ("f", Element::Float), ("l", Element::Double), ("f16", Element::Half)];
    suffixes.into_iter().find_map(|(suffix, element)| {
        let builtin = match name.strip_suffix(suffix)? {
            "inf" | "huge_val" => return Some(Intrinsic::Special(element, f64::INFINITY)),
            "nan" => return Some(Intrinsic::Special(element, f64::NAN)),
            "nearbyint" | "roundeven" => "rint",
            "scalbn" => "ldexp",
            "powi" => "pown",
            stem => SAME_IN_OPENCL.split(' ').find(|&known| known == stem)?,
        };
        Some(Intrinsic::Alias(builtin, Some(element)))
    })
}

/// The answer of `__has_feature`.
pub fn has_feature(name: &str) -> bool {
    matches!(name, "c_static_assert" | "c_alignas" | "c_alignof" | "c_generic_selections" | "attribute_overloadable")
}
