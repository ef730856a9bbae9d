//! The attributes and the `__builtin_` functions of other C compilers that programs lean on.

use super::integer::Int128;
use super::token::Kind as Operator;
use super::types::Type;
use crate::builtins::{Element, SUB_GROUP_SIZE_ATTRIBUTES};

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
    /// It takes the name of a size, such as `DI`.
    Mode,
    /// Advice that changes no result.
    Hint,
}

impl AttributeKind {
    pub fn makes_vector(self) -> bool {
        matches!(self, AttributeKind::VectorType | AttributeKind::VectorSize)
    }
}

pub fn without_underscores(name: &str) -> &str {
    name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).unwrap_or(name)
}

/// Whether it is an attribute of other compilers without which a program would compute something else.
pub fn changes_meaning(name: &str) -> bool {
    const NAMES: &str = "address_space alias cleanup constructor destructor enable_if ifunc matrix_type \
        opencl_constant opencl_generic opencl_global opencl_local opencl_private scalar_storage_order weakref";
    NAMES.split(' ').any(|known| known == without_underscores(name))
}

/// Whether OpenCL C itself has an attribute.
pub fn is_standard_attribute(name: &str) -> bool {
    const NAMES: &str = "aligned packed endian nosvm opencl_unroll_hint reqd_work_group_size vec_type_hint \
        work_group_size_hint _Alignas";
    NAMES.split(' ').any(|known| known == without_underscores(name))
}

pub fn attribute(name: &str) -> Option<AttributeKind> {
    Some(match without_underscores(name) {
        "aligned" | "_Alignas" => AttributeKind::Aligned,
        "packed" => AttributeKind::Packed,
        "reqd_work_group_size" => AttributeKind::RequiredGroupSize,
        "work_group_size_hint" => AttributeKind::GroupSizeHint,
        "vec_type_hint" => AttributeKind::VectorTypeHint,
        name if SUB_GROUP_SIZE_ATTRIBUTES.contains(&name) => AttributeKind::RequiredSubGroupSize,
        "always_inline" => AttributeKind::AlwaysInline,
        "noinline" => AttributeKind::NoInline,
        "overloadable" => AttributeKind::Overloadable,
        "weak" => AttributeKind::Weak,
        "ext_vector_type" => AttributeKind::VectorType,
        "vector_size" => AttributeKind::VectorSize,
        "mode" => AttributeKind::Mode,
        "opencl_unroll_hint" | "endian" | "nosvm" | "unused" | "used" | "maybe_unused" | "const" | "pure"
        | "nothrow" | "noreturn" | "convergent" | "noduplicate" | "fallthrough" | "may_alias" | "hot" | "cold"
        | "flatten" | "deprecated" | "warn_unused_result" | "nonnull" | "format" | "visibility" | "optnone"
        | "nodebug" | "align_value" | "assume_aligned" | "annotate" | "internal_linkage" | "artificial"
        | "gnu_inline" | "leaf" | "minsize" | "malloc" | "returns_nonnull" | "noescape" => AttributeKind::Hint,
        _ => return None,
    })
}

#[derive(Clone, Copy)]
pub enum Intrinsic<'n> {
    /// The first argument, about which the others give a hint.
    Hinted,
    /// `(condition)`, which is not evaluated.
    Assume,
    Prefetch,
    Unreachable,
    /// It ends the launch with a fault.
    Trap,
    Atomic(AtomicFunction<'n>),
    IsConstant,
    /// An infinity or a NaN, whatever the arguments.
    Special(Element, f64),
    /// A builtin of OpenCL C, with its real arguments converted to the element if there is one.
    Alias(&'n str, Option<Element>),
    Bits(BitFunction, Type<'n>),
    /// `(value, count)`, to the left with the flag.
    Rotate(bool, Type<'n>),
    /// `(a, b, &result)`, with both operands converted to the type if there is one.
    Overflow(Operator, Option<Type<'n>>),
    /// `(a, b, carry, &carry)`
    Carry(Operator, Type<'n>),
    Transfer(MemoryFunction),
    /// `(vector, vector, lanes..)`
    Shuffle,
    /// `(pointer)`
    Load,
    /// `(value, pointer)`
    Store,
}

/// One of GNU C's `__atomic_` functions, or one of its `__sync_` functions that OpenCL C 1.x does not have.
#[derive(Clone, Copy)]
pub enum AtomicFunction<'n> {
    /// The builtin of C11 that takes the same arguments.
    Plain(&'n str),
    /// `(pointer, operand, order?)`, which gives the new value.
    Updated(&'n str, Operator),
    /// `(pointer, &expected, desired, is_weak, order, order)`
    CompareExchange,
    /// `(pointer, expected, desired)`, which says whether it has stored.
    Swapped,
    /// `(order?)`
    Fence,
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
pub enum MemoryFunction {
    Copy,
    /// The two ranges may overlap.
    Move,
    Fill,
}

pub fn intrinsic(name: &str) -> Option<Intrinsic<'_>> {
    if let Some(builtin) = name.strip_prefix("__sync_").and_then(legacy_atomic) {
        return Some(Intrinsic::Alias(builtin, None));
    } else if let Some(function) = atomic(name) {
        return Some(Intrinsic::Atomic(function));
    }
    Some(match name.strip_prefix("__builtin_")? {
        "expect" | "expect_with_probability" | "unpredictable" | "assume_aligned" => Intrinsic::Hinted,
        "assume" => Intrinsic::Assume,
        "prefetch" => Intrinsic::Prefetch,
        "unreachable" => Intrinsic::Unreachable,
        "trap" | "debugtrap" => Intrinsic::Trap,
        "constant_p" => Intrinsic::IsConstant,
        "memcpy" | "memcpy_inline" => Intrinsic::Transfer(MemoryFunction::Copy),
        "memmove" => Intrinsic::Transfer(MemoryFunction::Move),
        "memset" | "memset_inline" => Intrinsic::Transfer(MemoryFunction::Fill),
        "shufflevector" => Intrinsic::Shuffle,
        "nontemporal_load" => Intrinsic::Load,
        "nontemporal_store" => Intrinsic::Store,
        "abs" => Intrinsic::Bits(BitFunction::Abs, Type::INT),
        "labs" => Intrinsic::Bits(BitFunction::Abs, Type::LONG),
        "llabs" => Intrinsic::Bits(BitFunction::Abs, integer_type(128, true)),
        name @ ("printf" | "signbit" | "isnan" | "isinf" | "isfinite" | "isnormal" | "isgreater" | "isgreaterequal"
        | "isless" | "islessequal" | "islessgreater" | "isunordered") => Intrinsic::Alias(name, None),
        name => return overflow(name).or_else(|| integer(name)).or_else(|| real(name)),
    })
}

fn atomic(name: &str) -> Option<AtomicFunction<'static>> {
    let updates = [
        ("add", "atomic_fetch_add_explicit", Some(Operator::Plus)),
        ("sub", "atomic_fetch_sub_explicit", Some(Operator::Minus)),
        ("and", "atomic_fetch_and_explicit", Some(Operator::Amp)),
        ("or", "atomic_fetch_or_explicit", Some(Operator::Pipe)),
        ("xor", "atomic_fetch_xor_explicit", Some(Operator::Caret)),
        ("min", "atomic_fetch_min_explicit", None),
        ("max", "atomic_fetch_max_explicit", None),
    ];
    let update = |word: &str| updates.into_iter().find(|update| update.0 == word);
    let between = |start: &str, end: &str| update(name.strip_prefix(start)?.strip_suffix(end)?);
    Some(match name {
        "__atomic_load_n" => AtomicFunction::Plain("atomic_load_explicit"),
        "__atomic_store_n" => AtomicFunction::Plain("atomic_store_explicit"),
        "__atomic_exchange_n" => AtomicFunction::Plain("atomic_exchange_explicit"),
        "__atomic_compare_exchange_n" => AtomicFunction::CompareExchange,
        "__sync_bool_compare_and_swap" => AtomicFunction::Swapped,
        "__atomic_thread_fence" | "__sync_synchronize" => AtomicFunction::Fence,
        _ if let Some((_, builtin, _)) = between("__atomic_fetch_", "") => AtomicFunction::Plain(builtin),
        _ => {
            let (_, builtin, operator) = between("__atomic_", "_fetch").or_else(|| between("__sync_", "_and_fetch"))?;
            AtomicFunction::Updated(builtin, operator?)
        }
    })
}

fn legacy_atomic(name: &str) -> Option<&'static str> {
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

fn integer_type<'n>(bits: u32, is_signed: bool) -> Type<'n> {
    if bits == 128 {
        Type::Int128(Int128::long_long(is_signed))
    } else {
        Type::scalar(Element::integer(bits, is_signed))
    }
}

/// `add_overflow`, `usubl_overflow` and so on.
fn overflow(name: &str) -> Option<Intrinsic<'_>> {
    let name = name.strip_suffix("_overflow")?;
    let operators = [("add", Operator::Plus), ("sub", Operator::Minus), ("mul", Operator::Star)];
    let (around, operator) =
        operators.into_iter().find_map(|(word, operator)| Some((name.split_once(word)?, operator)))?;
    let ty = match around {
        ("", "") => None,
        (sign @ ("s" | "u"), length @ ("" | "l" | "ll")) => Some(integer_type(32 << length.len(), sign == "s")),
        _ => return None,
    };
    Some(Intrinsic::Overflow(operator, ty))
}

/// A function of unsigned integers, whose name ends in their width or in a letter for their type.
fn integer(name: &str) -> Option<Intrinsic<'_>> {
    let by_width = [("8", 8), ("16", 16), ("32", 32), ("64", 64)].map(|suffix| (true, suffix));
    let by_letter = [("b", 8), ("s", 16), ("", 32), ("l", 64), ("ll", 128)].map(|suffix| (false, suffix));
    by_width.into_iter().chain(by_letter).find_map(|(is_width, (suffix, bits))| {
        let ty = integer_type(bits, false);
        let function = match (name.strip_suffix(suffix)?, is_width, bits) {
            ("rotateleft", true, _) => return Some(Intrinsic::Rotate(true, ty)),
            ("rotateright", true, _) => return Some(Intrinsic::Rotate(false, ty)),
            ("addc", false, _) => return Some(Intrinsic::Carry(Operator::Plus, ty)),
            ("subc", false, _) => return Some(Intrinsic::Carry(Operator::Minus, ty)),
            ("bitreverse", true, _) => BitFunction::Reverse(1),
            ("bswap", true, 16..) => BitFunction::Reverse(8),
            ("clz", false, 16..) => BitFunction::LeadingZeros,
            ("ctz", false, 16..) => BitFunction::TrailingZeros,
            ("ffs", false, 32..) => BitFunction::FirstSet,
            ("popcount", false, 32..) => BitFunction::Population,
            ("parity", false, 32..) => BitFunction::Parity,
            _ => return None,
        };
        Some(Intrinsic::Bits(function, ty))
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

/// Whether it is a function of `math.h` for `long double`.
pub fn takes_long_double(name: &str) -> bool {
    name.strip_prefix("__builtin_").and_then(|name| name.strip_suffix('l')).and_then(real).is_some()
}

/// The answer of `__has_feature`.
pub fn has_feature(name: &str) -> bool {
    matches!(name, "c_static_assert" | "c_alignas" | "c_alignof" | "c_generic_selections" | "attribute_overloadable")
}
