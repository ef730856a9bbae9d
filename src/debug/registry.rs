//! gdb's JIT interface: a list of object files in memory, and a function on which the debugger has a breakpoint.

use std::ptr::null_mut;
use std::sync::Mutex;

use super::proxy::arch;
use crate::lock;

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    object: *const u8,
    bytes: u64,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    relevant: *mut Entry,
    first: *mut Entry,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor = Descriptor { version: 1, action: 0, relevant: null_mut(), first: null_mut() };

/// Guards the descriptor and its entries.
static LIST: Mutex<()> = Mutex::new(());

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn tell_debugger() {
    // SAFETY: it does nothing, but the compiler must assume that it reads the list.
    unsafe { std::arch::asm!("/* {} */", in(reg) &raw const DESCRIPTOR, options(nostack, preserves_flags)) };
}

/// Whether a debugger waits for code. A tracer such as strace does not, and would let a trap end the process.
pub fn is_debugger_attached() -> bool {
    let code = tell_debugger as *const u8;
    // SAFETY: the function is readable, and at least one instruction long.
    (0..).zip(arch::BREAKPOINT).all(|(offset, &byte)| unsafe { code.add(offset).read_volatile() } == byte)
}

/// An object file that debuggers know until this is dropped.
pub struct Registration {
    entry: usize,
    _object: Vec<u8>,
}

impl Registration {
    pub fn new(object: Vec<u8>) -> Registration {
        let entry =
            Entry { next: null_mut(), previous: null_mut(), object: object.as_ptr(), bytes: object.len() as u64 };
        let (entry, _list) = (Box::into_raw(Box::new(entry)), lock(&LIST));
        // SAFETY: the lock is held, and the list has only live entries.
        unsafe {
            (*entry).next = DESCRIPTOR.first;
            if let Some(next) = DESCRIPTOR.first.as_mut() {
                next.previous = entry;
            }
            (DESCRIPTOR.first, DESCRIPTOR.relevant, DESCRIPTOR.action) = (entry, entry, REGISTER);
        }
        tell_debugger();
        Registration { entry: entry as usize, _object: object }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let (entry, _list) = (self.entry as *mut Entry, lock(&LIST));
        // SAFETY: the lock is held, the list has only live entries, and this one came from a box.
        unsafe {
            let Entry { next, previous, .. } = *entry;
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => DESCRIPTOR.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            (DESCRIPTOR.relevant, DESCRIPTOR.action) = (entry, UNREGISTER);
            tell_debugger();
            drop(Box::from_raw(entry));
        }
    }
}
