//! The functions that Cranelift's code calls in place of instructions which an old x86-64 CPU lacks.
//!
//! Cranelift would look for them in the process, which has no byte shuffle and need not have loaded `libm`.

use cranelift_codegen::ir::LibCall;

macro_rules! forwarded {
    ($($call:ident: $function:ident($($parameter:ident),*) -> $ty:ty,)*) => {
        [$({
            extern "C" fn call($($parameter: $ty),*) -> $ty {
                libm::$function($($parameter),*)
            }
            (LibCall::$call, call as *const u8)
        }),*]
    };
}

/// Each with the name by which Cranelift asks for it.
pub fn symbols() -> impl Iterator<Item = (String, *const u8)> {
    let name = cranelift_module::default_libcall_names();
    let math = forwarded! {
        CeilF32: ceilf(x) -> f32,
        CeilF64: ceil(x) -> f64,
        FloorF32: floorf(x) -> f32,
        FloorF64: floor(x) -> f64,
        TruncF32: truncf(x) -> f32,
        TruncF64: trunc(x) -> f64,
        NearestF32: roundevenf(x) -> f32,
        NearestF64: roundeven(x) -> f64,
        FmaF32: fmaf(a, b, c) -> f32,
        FmaF64: fma(a, b, c) -> f64,
    };
    let calls = math.into_iter();
    #[cfg(target_arch = "x86_64")]
    let calls = calls.chain([(LibCall::X86Pshufb, shuffle_bytes as *const u8)]);
    calls.map(move |(call, address)| (name(call), address))
}

#[cfg(target_arch = "x86_64")]
type Vector = std::arch::x86_64::__m128i;

/// SSSE3's `pshufb`.
#[cfg(target_arch = "x86_64")]
#[allow(improper_ctypes_definitions, reason = "the vector registers of SSE2 are part of the C ABI on x86-64")]
extern "C" fn shuffle_bytes(bytes: Vector, indices: Vector) -> Vector {
    // SAFETY: both types have 16 bytes, and any bits are valid in them.
    let [bytes, indices] = unsafe { std::mem::transmute::<[Vector; 2], [[u8; 16]; 2]>([bytes, indices]) };
    let shuffled = indices.map(|index| if index < 0x80 { bytes[usize::from(index % 16)] } else { 0 });
    // SAFETY: as above.
    unsafe { std::mem::transmute::<[u8; 16], Vector>(shuffled) }
}
