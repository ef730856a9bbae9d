//! The attributes and the `__builtin_` functions of other C compilers that programs lean on.

use crate::builtins::{self, Element};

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
    VectorType,
    /// Advice that changes no result.
    Hint,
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
        "opencl_unroll_hint" | "endian" | "nosvm" | "unused" | "used" | "maybe_unused" | "const" | "pure"
        | "nothrow" | "noreturn" | "convergent" | "noduplicate" | "fallthrough" | "may_alias" | "hot" | "cold"
        | "flatten" | "deprecated" | "warn_unused_result" | "nonnull" | "format" | "visibility" | "optnone"
        | "nodebug" | "align_value" | "assume_aligned" | "annotate" | "internal_linkage" => AttributeKind::Hint,
        _ => return None,
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Intrinsic<'n> {
    /// `(value, likely_value)`
    Expect,
    /// `(condition)`, which is not evaluated.
    Assume,
    Unreachable,
    IsConstant,
    /// An infinity or a NaN, whatever the arguments.
    Special(Element, f64),
    /// A builtin of OpenCL C, with its arguments converted to the element if there is one.
    Alias(&'n str, Option<Element>),
}

pub fn intrinsic(name: &str) -> Option<Intrinsic<'_>> {
    Some(match name.strip_prefix("__builtin_")? {
        "expect" => Intrinsic::Expect,
        "assume" => Intrinsic::Assume,
        "unreachable" => Intrinsic::Unreachable,
        "constant_p" => Intrinsic::IsConstant,
        "inff" | "huge_valf" => Intrinsic::Special(Element::Float, f64::INFINITY),
        "inf" | "huge_val" => Intrinsic::Special(Element::Double, f64::INFINITY),
        "nanf" => Intrinsic::Special(Element::Float, f64::NAN),
        "nan" => Intrinsic::Special(Element::Double, f64::NAN),
        "rotateleft32" => Intrinsic::Alias("rotate", Some(Element::UInt)),
        "rotateleft64" => Intrinsic::Alias("rotate", Some(Element::ULong)),
        name @ ("clz" | "popcount") => Intrinsic::Alias(name, Some(Element::UInt)),
        name @ ("clzl" | "clzll" | "popcountl" | "popcountll") => {
            Intrinsic::Alias(name.trim_end_matches('l'), Some(Element::ULong))
        }
        name if builtins::is_builtin(name) => Intrinsic::Alias(name, None),
        name => {
            Intrinsic::Alias(name.strip_suffix('f').filter(|name| builtins::is_builtin(name))?, Some(Element::Float))
        }
    })
}

/// The answer of `__has_feature`.
pub fn has_feature(name: &str) -> bool {
    matches!(name, "c_static_assert" | "c_alignas" | "c_alignof" | "c_generic_selections" | "attribute_overloadable")
}
