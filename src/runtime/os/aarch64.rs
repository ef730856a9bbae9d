//! The floating-point mode of AArch64.

use std::arch::asm;

/// While it lives, this thread rounds to nearest, keeps denormals and traps on nothing. Then the host has its own
/// mode back, and its own exception flags.
pub struct StandardFloatMode {
    control: u64,
    status: u64,
}

impl StandardFloatMode {
    pub fn enter() -> Self {
        let (control, status);
        // SAFETY: it sets the mode that Rust assumes.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", "msr fpcr, xzr", out(reg) control, out(reg) status) };
        StandardFloatMode { control, status }
    }
}

impl Drop for StandardFloatMode {
    fn drop(&mut self) {
        // SAFETY: it sets the mode in which the host called us.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status) };
    }
}
