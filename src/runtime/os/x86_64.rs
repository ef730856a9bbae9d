//! The floating-point mode of x86-64.

use std::arch::asm;

/// While it lives, this thread rounds to nearest, keeps denormals and traps on nothing. Then the host has its own
/// mode back, and its own exception flags.
pub struct StandardFloatMode {
    host: u32,
}

impl StandardFloatMode {
    const STANDARD: u32 = 0x1f80;
    const FLAGS: u32 = 0x3f;

    pub fn enter() -> Self {
        let host = read_mxcsr();
        if host & !Self::FLAGS != Self::STANDARD {
            write_mxcsr(Self::STANDARD);
        }
        StandardFloatMode { host }
    }
}

impl Drop for StandardFloatMode {
    fn drop(&mut self) {
        if read_mxcsr() != self.host {
            write_mxcsr(self.host);
        }
    }
}

fn read_mxcsr() -> u32 {
    let mut value = 0;
    // SAFETY: it writes the four bytes of `value`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
    value
}

fn write_mxcsr(value: u32) {
    // SAFETY: the value is the mode that Rust assumes, or the one in which the host called us.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack, readonly)) };
}
