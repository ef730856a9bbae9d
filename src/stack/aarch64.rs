//! The trampoline for AArch64.

use std::arch::{asm, naked_asm};

/// Calls `function(a, b, c, d)` on the stack that ends at `*stack`, and meanwhile keeps in `*stack` the frame that
/// [`abandon`] needs. Gives false if the call was abandoned.
///
/// # Safety
/// The call must be sound and must not unwind. The stack must be large enough and aligned to 16 bytes.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on(a: usize, b: usize, c: u64, d: u64, function: usize, stack: *mut usize) -> bool {
    naked_asm!(
        ".cfi_startproc",
        "stp x29, x30, [sp, #-160]!",
        "mov x29, sp",
        ".cfi_def_cfa x29, 160",
        ".cfi_offset x29, -160",
        ".cfi_offset x30, -152",
        "stp x19, x20, [sp, #16]",
        "stp x21, x22, [sp, #32]",
        "stp x23, x24, [sp, #48]",
        "stp x25, x26, [sp, #64]",
        "stp x27, x28, [sp, #80]",
        "stp d8, d9, [sp, #96]",
        "stp d10, d11, [sp, #112]",
        "stp d12, d13, [sp, #128]",
        "stp d14, d15, [sp, #144]",
        "ldr x9, [x5]",
        "mov sp, x9",
        "str x29, [x5]",
        "blr x4",
        "mov w0, #1",
        "b {leave}",
        ".cfi_endproc",
        leave = sym leave,
    )
}

/// The end of [`call_on`], whose frame is in `x29` and whose result is in `x0`.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!(
        "mov sp, x29",
        "ldp x19, x20, [sp, #16]",
        "ldp x21, x22, [sp, #32]",
        "ldp x23, x24, [sp, #48]",
        "ldp x25, x26, [sp, #64]",
        "ldp x27, x28, [sp, #80]",
        "ldp d8, d9, [sp, #96]",
        "ldp d10, d11, [sp, #112]",
        "ldp d12, d13, [sp, #128]",
        "ldp d14, d15, [sp, #144]",
        "ldp x29, x30, [sp], #160",
        "ret",
    )
}

/// The instruction pointer and the stack pointer of an interrupted thread.
pub fn position(context: &libc::ucontext_t) -> (usize, usize) {
    (context.uc_mcontext.pc as usize, context.uc_mcontext.sp as usize)
}

/// Makes an interrupted thread go on by returning false from the [`call_on`] that has this frame.
pub fn abandon(context: &mut libc::ucontext_t, frame: usize) {
    context.uc_mcontext.pc = leave as *const () as u64;
    context.uc_mcontext.regs[29] = frame as u64;
    context.uc_mcontext.regs[0] = 0;
}

/// Gives Valgrind's answer to a code and its arguments, or 0.
pub fn valgrind_request(request: &[usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to whole turns, so a real CPU changes nothing.
    unsafe {
        asm!(
            "ror x12, x12, #3",
            "ror x12, x12, #13",
            "ror x12, x12, #51",
            "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") request,
            inout("x3") answer,
            options(nostack),
        );
    }
    answer
}
