//! The trampoline for x86-64.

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
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push rbx; push r12; push r13; push r14; push r15",
        "mov rsp, [r9]",
        "mov [r9], rbp",
        "call r8",
        "mov eax, 1",
        "jmp {leave}",
        ".cfi_endproc",
        leave = sym leave,
    )
}

/// The end of [`call_on`], whose frame is in `rbp` and whose result is in `rax`.
#[unsafe(naked)]
unsafe extern "C" fn leave() {
    naked_asm!("lea rsp, [rbp - 40]", "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp", "ret")
}

/// The instruction pointer and the stack pointer of an interrupted thread.
pub fn position(context: &libc::ucontext_t) -> (usize, usize) {
    let registers = &context.uc_mcontext.gregs;
    (registers[libc::REG_RIP as usize] as usize, registers[libc::REG_RSP as usize] as usize)
}

/// Makes an interrupted thread go on by returning false from the [`call_on`] that has this frame.
pub fn abandon(context: &mut libc::ucontext_t, frame: usize) {
    let registers = &mut context.uc_mcontext.gregs;
    registers[libc::REG_RIP as usize] = leave as *const () as i64;
    registers[libc::REG_RBP as usize] = frame as i64;
    registers[libc::REG_RAX as usize] = 0;
}

/// Gives Valgrind's answer to a code and its arguments, or 0.
pub fn valgrind_request(request: &[usize; 6]) -> usize {
    let mut answer = 0;
    // SAFETY: the rotations add up to whole turns, so a real CPU changes only its flags.
    unsafe {
        asm!(
            "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") request,
            inout("rdx") answer,
            options(nostack),
        );
    }
    answer
}
