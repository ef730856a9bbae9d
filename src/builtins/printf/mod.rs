//! `printf`. A call hands its arguments to Rust, each after a tag with its type, so no format can misread them.

mod number;
mod template;

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::smallvec;

use self::template::PrintfArgument;
use super::expr::Exprs;
use super::table::Slot::{Const, Fixed};
use super::table::{Body, Builtin, Call, INT, READABLE};
use super::{Element, Ty};
use crate::ir::HostFn;

pub const TABLE: &[Builtin] =
    &[Builtin::new("printf", INT, &[Const(&Fixed(Element::Char, 1), READABLE)], Body::Whole(emit)).variadic()];

/// A tag holds one of these, and above it the number of components. A tag of 0 ends the arguments.
const INTEGER: u64 = 1;
const REAL: u64 = 2;
const ADDRESS: u64 = 3;
const INT128: u64 = 4;
const COUNT_SHIFT: u32 = 3;

fn emit<'c>(call: &Call<'c>) -> Exprs<'c> {
    let code = call.code;
    let mut words = vec![call.scalar(0)];
    for (components, &ty) in call.args.iter().zip(call.types).skip(1) {
        let (kind, widened) = match ty {
            Ty::Number(number) if number.element.is_float() => (REAL, Some(Element::Double)),
            Ty::Number(_) => (INTEGER, Some(Element::Long)),
            Ty::Int128 { .. } => (INT128, None),
            _ => (ADDRESS, None),
        };
        words.push(code.number(Element::UInt, (components.len() as u64) << COUNT_SHIFT | kind));
        words.extend(components.iter().map(|&component| widened.map_or(component, |element| component.to(element))));
    }
    words.push(code.number(Element::UInt, 0));
    smallvec![code.host(&PRINTF, Element::Int, &words)]
}

static PRINTF: HostFn = HostFn { name: "printf", call: print, pure: false };

static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    /// Sharing the C library's stream keeps a kernel's output in order with that of the host program.
    static stdout: *mut libc::FILE;
}

/// # Safety
/// `words` are as [`emit`] lays them out. The format, and pointers that it prints with `%s`, are null or strings.
unsafe extern "C" fn print(words: *const u64) -> u64 {
    const FAILURE: u64 = -1_i32 as u32 as u64;
    // SAFETY: the caller promises a string wherever the format asks for one.
    let string = |address: u64| (address != 0).then(|| unsafe { CStr::from_ptr(address as *const c_char) }.to_bytes());
    // SAFETY: the format comes first, and the arguments follow it.
    let (format, arguments) = unsafe { (string(*words), read_arguments(words.add(1))) };
    let Some(format) = format else { return FAILURE };
    let (text, is_well_formed) = template::fill(format, &arguments, string);
    // SAFETY: `stdout` is open for the life of the process. It is locked for the call, which keeps the text whole.
    let written = unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
    HAS_PRINTED.store(true, Ordering::Release);
    if is_well_formed && written == text.len() { 0 } else { FAILURE }
}

/// # Safety
/// `words` holds tags, each followed by as many words as it says, up to a tag of 0. They outlive the result.
unsafe fn read_arguments<'a>(mut words: *const u64) -> Vec<PrintfArgument<'a>> {
    let mut arguments = Vec::new();
    // SAFETY: as the caller promises.
    unsafe {
        while *words != 0 {
            let components = std::slice::from_raw_parts(words.add(1), (*words >> COUNT_SHIFT) as usize);
            arguments.push(match *words & ((1 << COUNT_SHIFT) - 1) {
                INTEGER => PrintfArgument::Integers(components),
                INT128 => PrintfArgument::Int128(u128::from(components[1]) << 64 | u128::from(components[0])),
                REAL => PrintfArgument::Reals(components),
                _ => PrintfArgument::Address(components[0]),
            });
            words = words.add(1 + components.len());
        }
    }
    arguments
}

/// Hands what kernels have printed to the operating system. It costs nothing if they have printed nothing.
pub fn flush_printf() {
    if HAS_PRINTED.load(Ordering::Acquire) {
        // The flag stays set: were it cleared, a second thread could return while the first is still flushing.
        // SAFETY: `stdout` is open for the life of the process.
        unsafe { libc::fflush(stdout) };
    }
}
