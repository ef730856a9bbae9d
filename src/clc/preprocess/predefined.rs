//! The predefined macros. Each is looked up when the program first uses its name.

use std::borrow::Cow;

use super::macros::Special;
use crate::builtins::services::{DEVICE_ENQUEUE, ENQUEUE_MACROS, PIPES};
use crate::builtins::{self, EXTENSIONS, FEATURES};
use crate::clc::options::{Options, VERSIONS, version_digits};

pub fn special(name: &str) -> Option<Special> {
    Some(match name {
        "__FILE__" => Special::File,
        "__LINE__" => Special::Line,
        "__COUNTER__" => Special::Counter,
        "_Pragma" => Special::Pragma,
        "defined" => Special::Defined,
        "__has_include" => Special::HasInclude,
        "__has_builtin" => Special::HasBuiltin,
        "__has_attribute" => Special::HasAttribute,
        "__has_feature" | "__has_extension" => Special::HasFeature,
        _ => return None,
    })
}

/// What follows the name in the macro's `#define`.
pub fn definition(name: &str, options: &Options) -> Option<Cow<'static, str>> {
    let is_of_half = || name.starts_with("HALF_") || name.starts_with("M_") && name.ends_with("_H");
    own_definition(name, options).filter(|_| {
        !options.dialect.lacks.cover(name) && (options.lists("cl_khr_fp16") || options.is_legacy || !is_of_half())
    })
}

/// Whether a predefined macro is one of other compilers, and not of the standard.
pub fn is_foreign(name: &str) -> bool {
    let property = name.strip_prefix("__").and_then(|name| name.strip_suffix("__")).and_then(property_of_type);
    property.is_some() || name.contains("ORDER_") || name.starts_with("__ATOMIC_")
}

fn own_definition(name: &str, options: &Options) -> Option<Cow<'static, str>> {
    let version = options.version();
    let number = |number: u16| Some(number.to_string().into());
    Some(Cow::Borrowed(match name {
        "__OPENCL_C_VERSION__" => return number(version),
        "__OPENCL_VERSION__" => return number(options.device_version.unwrap_or(VERSIONS[VERSIONS.len() - 1])),
        "__IMAGE_SUPPORT__" if !options.has("__opencl_c_images") => return None,
        _ if !options.lists(name) => return None,
        PIPES | DEVICE_ENQUEUE if options.is_legacy => return None,
        "__CRANECL__" | "__ENDIAN_LITTLE__" | "__IMAGE_SUPPORT__" | "__STDC__" | "FP_FAST_FMA" | "FP_FAST_FMAF" => "1",
        "__FAST_RELAXED_MATH__" if options.math.fast_relaxed => "1",
        "__STDC_VERSION__" => "199901L",
        "__ROUNDING_MODE__" if version == 100 => "rte",
        // Fixed, so that building twice gives the same program.
        "__DATE__" => "\"Jan  1 1970\"",
        "__TIME__" => "\"00:00:00\"",
        "__LITTLE_ENDIAN__" => "1",
        "__BYTE_ORDER__" | "__ORDER_LITTLE_ENDIAN__" => "1234",
        "__ORDER_BIG_ENDIAN__" => "4321",
        _ if options.is_legacy && name.starts_with("__ATOMIC_") => return None,
        "__ATOMIC_RELAXED" => "0",
        "__ATOMIC_CONSUME" | "__ATOMIC_ACQUIRE" => "2",
        "__ATOMIC_RELEASE" => "3",
        "__ATOMIC_ACQ_REL" => "4",
        "__ATOMIC_SEQ_CST" => "5",
        "__SIZEOF_LONG_LONG__" if options.is_legacy => "8",
        "__SIZEOF_INT128__" | "__LONG_LONG_MAX__" if options.is_legacy => return None,
        "MAX_WORK_DIM" => "3",
        "NULL" => " ((void *)0)",
        "ATOMIC_VAR_INIT" if options.usable_version() >= 200 => "(value) (value)",
        "ATOMIC_FLAG_INIT" if options.usable_version() >= 200 => "0",
        "CLK_NULL_RESERVE_ID" if options.has_modern(PIPES) => " ((reserve_id_t)-1)",
        _ if name.starts_with("CL")
            && options.has_modern(DEVICE_ENQUEUE)
            && let Some((_, value)) = ENQUEUE_MACROS.iter().find(|known| known.0 == name) =>
        {
            return Some(format!(" {value}").into());
        }
        "kernel_exec" | "__kernel_exec" => {
            "(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1), vec_type_hint(type)))"
        }
        _ if let Some(digits) = name.strip_prefix("CL_VERSION_") => {
            return number(VERSIONS.into_iter().find(|&known| version_digits(known, '_') == digits)?);
        }
        _ if name.starts_with("cl_") && is_extension(name) => "1",
        _ if name.starts_with("__opencl_c_") && version >= 200 && FEATURES.iter().any(|known| known.name == name) => {
            "1"
        }
        _ if name.starts_with(char::is_uppercase) => return constant(name),
        _ => return property_of_type(name.strip_prefix("__")?.strip_suffix("__")?),
    }))
}

/// What headers that are shared with a host ask its compiler, such as `__INT_MAX__` and `__UINT32_TYPE__`.
fn property_of_type(name: &str) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match name {
        "SIZEOF_SHORT" => "2",
        "SIZEOF_INT" | "SIZEOF_FLOAT" => "4",
        "SIZEOF_LONG" | "SIZEOF_DOUBLE" | "SIZEOF_POINTER" | "SIZEOF_SIZE_T" => "8",
        "SIZEOF_LONG_LONG" | "SIZEOF_INT128" => "16",
        "LONG_LONG_MAX" => "0x7fffffffffffffffffffffffffffffffLL",
        "INT8_TYPE" => "signed char",
        "INT16_TYPE" => "short",
        "INT32_TYPE" => "int",
        "INT64_TYPE" | "INTPTR_TYPE" | "PTRDIFF_TYPE" => "long",
        "UINT8_TYPE" => "unsigned char",
        "UINT16_TYPE" => "unsigned short",
        "UINT32_TYPE" => "unsigned",
        "UINT64_TYPE" | "UINTPTR_TYPE" | "SIZE_TYPE" => "unsigned long",
        "CHAR_BIT" | "SCHAR_MAX" | "SHRT_MAX" | "INT_MAX" | "LONG_MAX" => return constant(name),
        _ if name.starts_with("FLT_") || name.starts_with("DBL_") => return constant(name),
        _ => return None,
    }))
}

/// The blank keeps a `(` from starting parameters.
fn constant(name: &str) -> Option<Cow<'static, str>> {
    Some(format!(" {}", builtins::constant(name)?).into())
}

pub fn is_extension(name: &str) -> bool {
    EXTENSIONS.iter().any(|extension| extension.name == name)
}
