//! The proxy on AArch64. It keeps the yielder's address in `x19`, the driver's stack in `x20` and its context in `x21`.

use std::arch::naked_asm;
use std::mem::offset_of;

use gimli::write::CallFrameInstruction::{self, Cfa, SameValue};
use gimli::{AArch64, Register};

use super::{CALL, Context, Order, ResultShape, STUB_BYTES, TRAP, YIELD_BYTES};

pub const MACHINE: u16 = object::elf::EM_AARCH64;
pub const BREAKPOINT: &[u8] = &0xd420_0000_u32.to_le_bytes();
pub const CONTEXT: Register = AArch64::X21;
pub const STACK_POINTER: Register = AArch64::SP;
pub const FRAME_POINTER: Register = AArch64::X29;
pub const RETURN_ADDRESS: Register = AArch64::X30;
/// How to unwind from the first instruction of a function.
pub const AT_ENTRY: &[CallFrameInstruction] = &[Cfa(STACK_POINTER, 0), SameValue(RETURN_ADDRESS)];

/// Where a prologue has pushed the frame record, and where it has set the frame pointer.
pub const PUSHED: u32 = 4;
pub const FRAMED: u32 = 8;
/// Where an epilogue has taken the frame down.
pub const POPPED: u32 = 8;
/// Where a stub yields, and where that returns.
pub const YIELD: usize = 4;
pub const RESUMPTION: usize = 8;

#[unsafe(naked)]
pub(super) unsafe extern "C" fn prologue() {
    naked_asm!("stp x29, x30, [sp, #-16]!", "mov x29, sp", "sub sp, sp, x13")
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn stub() {
    naked_asm!(
        "2: nop",
        "3: blr x19",
        "str x11, [x10]",
        "br x9",
        ".org 2b + {call}",
        "blr x12",
        "b 3b",
        ".org 2b + {trap}",
        "brk #0",
        "b 3b",
        ".org 2b + {end}",
        call = const CALL,
        trap = const TRAP,
        end = const STUB_BYTES,
    )
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn epilogue() {
    naked_asm!("mov sp, x29", "ldp x29, x30, [sp], #16", "ret")
}

/// Returns from [`resume`].
#[unsafe(naked)]
pub(super) unsafe extern "C" fn yield_to_driver() {
    naked_asm!(
        "2: mov x9, sp",
        "stp x9, x29, [x21]",
        "str x30, [x21, #16]",
        "mov sp, x20",
        "ldp x19, x20, [sp, #16]",
        "ldr x21, [sp, #32]",
        "ldp x29, x30, [sp], #48",
        "ret",
        ".org 2b + {}",
        const YIELD_BYTES,
    )
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn resume(context: *mut Context, order: &Order, yielder: usize) {
    naked_asm!(
        "stp x29, x30, [sp, #-48]!",
        "stp x19, x20, [sp, #16]",
        "str x21, [sp, #32]",
        "mov x19, x2",
        "mov x20, sp",
        "mov x21, x0",
        "ldp x9, x10, [x1]",
        "ldp x11, x12, [x1, #16]",
        "ldr x13, [x1, #32]",
        "add x14, x1, #{floats}",
        "ldp q0, q1, [x14]",
        "ldp q2, q3, [x14, #32]",
        "ldp x0, x1, [x1, #{integers}]",
        "ldp x14, x29, [x21]",
        "ldr x30, [x21, #16]",
        "mov sp, x14",
        "ret",
        integers = const offset_of!(Order, integers),
        floats = const offset_of!(Order, floats),
    )
}

/// Puts a result where the AAPCS64 has it. It starts with `words`. No register keeps the address of a large one.
pub fn pass_result(order: &mut Order, shape: &ResultShape, words: [u64; 4], _address: usize) {
    order.integers = [words[0], words[1]];
    if shape.is_vector && matches!(shape.bytes, 8 | 16) {
        order.floats[0] = order.integers;
        return;
    }
    for scalar in shape.scalars.iter().filter(|scalar| scalar.is_float) {
        if let Some(register) = order.floats.get_mut((scalar.offset / scalar.bytes) as usize) {
            register[0] = words[scalar.offset as usize / 8] >> (8 * (scalar.offset % 8));
        }
    }
}
