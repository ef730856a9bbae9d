//! The calls from a kernel's code to the session of its thread. Each starts with the work-item's three global ids.

use super::frame::Field;
use super::session::with_item;
use crate::ir::HostFn;

macro_rules! hooks {
    ($($(#[$doc:meta])* $name:ident $text:literal [$($operand:ident),*] |$item:ident| $body:expr;)*) => {
        $($(#[$doc])* pub static $name: HostFn = {
            unsafe extern "C" fn call(words: *const u64) -> u64 {
                // SAFETY: instrumented code passes these operands.
                let [x, y, z, $($operand),*] = unsafe { words.cast::<[u64; _]>().read() };
                with_item([x, y, z], |$item| $body)
            }
            HostFn { name: concat!("debug.", $text), call, pure: false }
        };)*

        /// Such a call does not use its operands in the way that the program does: they may well be unset.
        pub fn is_hook(host: &HostFn) -> bool {
            [$(&$name),*].contains(&host)
        }
    };
}

hooks! {
    ENTER "enter" [function] |item| { item.enter(function as usize); 0 };
    STOP "stop" [statement] |item| { item.reach(statement as usize); 0 };
    WRITE "write" [field, bits] |item| { item.write(Field::from_bits(field), bits); 0 };
    /// Its last operand is what the variable holds unless a debugger has changed it.
    RELOAD "reload" [field, kept] |item| item.read(Field::from_bits(field)).unwrap_or(kept);
    LEAVE "leave" [] |item| { item.leave(); 0 };
}

/// Whether it gives its last operand, but for a change that a debugger has made.
pub fn is_reload(host: &HostFn) -> bool {
    *host == RELOAD
}
