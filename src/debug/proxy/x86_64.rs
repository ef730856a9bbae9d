//! The proxy on x86-64. It keeps the yielder's address in `rbx`, the driver's stack in `r12` and its context in `r13`.

use std::arch::naked_asm;
use std::mem::offset_of;

use gimli::write::CallFrameInstruction::{self, Cfa, Offset};
use gimli::{Register, X86_64};

use super::{CALL, Context, EPILOGUE_BYTES, Order, PROLOGUE_BYTES, ResultShape, STUB_BYTES, TRAP, YIELD_BYTES};

pub const MACHINE: u16 = object::elf::EM_X86_64;
pub const BREAKPOINT: &[u8] = &[0xcc];
pub const CONTEXT: Register = X86_64::R13;
pub const STACK_POINTER: Register = X86_64::RSP;
pub const FRAME_POINTER: Register = X86_64::RBP;
pub const RETURN_ADDRESS: Register = X86_64::RA;
/// How to unwind from the first instruction of a function.
pub const AT_ENTRY: &[CallFrameInstruction] = &[Cfa(STACK_POINTER, 8), Offset(RETURN_ADDRESS, -8)];

/// Where a prologue has pushed the frame record, and where it has set the frame pointer.
pub const PUSHED: u32 = 1;
pub const FRAMED: u32 = 4;
/// Where an epilogue has taken the frame down.
pub const POPPED: u32 = 1;
/// Where a stub yields, and where that returns.
pub const YIELD: usize = 1;
pub const RESUMPTION: usize = 3;

#[unsafe(naked)]
pub(super) unsafe extern "C" fn prologue() {
    naked_asm!("2: push rbp; mov rbp, rsp; sub rsp, rcx", ".org 2b + {}, 0x90", const PROLOGUE_BYTES)
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn stub() {
    naked_asm!(
        "2: nop",
        "3: call rbx; mov [r8], r9; jmp r11",
        ".org 2b + {call}, 0x90",
        "call r10; jmp 3b",
        ".org 2b + {trap}, 0x90",
        "int3; jmp 3b",
        ".org 2b + {end}, 0x90",
        call = const CALL,
        trap = const TRAP,
        end = const STUB_BYTES,
    )
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn epilogue() {
    naked_asm!("2: leave; ret", ".org 2b + {}, 0x90", const EPILOGUE_BYTES)
}

/// Returns from [`resume`].
#[unsafe(naked)]
pub(super) unsafe extern "C" fn yield_to_driver() {
    naked_asm!(
        "2: pop qword ptr [r13 + 16]; mov [r13], rsp; mov [r13 + 8], rbp",
        "mov rsp, r12; pop r13; pop r12; pop rbx; pop rbp; ret",
        ".org 2b + {}, 0x90",
        const YIELD_BYTES,
    )
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn resume(context: *mut Context, order: &Order, yielder: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13",
        "mov rbx, rdx; mov r12, rsp; mov r13, rdi",
        "mov r11, [rsi]; mov r8, [rsi + 8]; mov r9, [rsi + 16]; mov r10, [rsi + 24]; mov rcx, [rsi + 32]",
        "mov rax, [rsi + {integers}]; mov rdx, [rsi + {integers} + 8]",
        "movups xmm0, [rsi + {floats}]; movups xmm1, [rsi + {floats} + 16]",
        "mov rsp, [rdi]; mov rbp, [rdi + 8]; jmp [rdi + 16]",
        integers = const offset_of!(Order, integers),
        floats = const offset_of!(Order, floats),
    )
}

/// Puts a result where the System V convention has it. It starts with `words`, and lies at `address`.
pub fn pass_result(order: &mut Order, shape: &ResultShape, words: [u64; 4], address: usize) {
    if shape.bytes > 16 {
        order.integers[0] = address as u64;
        return;
    }
    let (mut integers, mut floats) = (0, 0);
    for (start, word) in [(0, words[0]), (8, words[1])] {
        let mut inside =
            shape.scalars.iter().filter(|scalar| scalar.offset < start + 8 && start < scalar.offset + scalar.bytes);
        if inside.all(|scalar| scalar.is_float) {
            order.floats[floats][0] = word;
            floats += 1;
        } else {
            order.integers[integers] = word;
            integers += 1;
        }
    }
}
