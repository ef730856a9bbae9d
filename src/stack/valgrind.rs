//! Tells Valgrind about the stacks that we switch to. Without Valgrind, a request is a few idle instructions.

use std::ops::{Deref, DerefMut, Range};

use super::arch::valgrind_request;

const REGISTER_STACK: usize = 0x1501;
const DEREGISTER_STACK: usize = 0x1502;
const CHANGE_ERROR_DISABLEMENT: usize = 0x1801;
const MAKE_DEFINED: usize = 0x4d43_0002;
/// Covers a return address and the red zone below it.
const ENTRY_BYTES: usize = 512;

/// While it lives, Valgrind takes a move of the stack pointer to or from this stack for a switch, and not for a frame.
pub struct KnownStack(usize);

impl KnownStack {
    /// Memcheck closes what an earlier call has popped, and opens nothing at a switch or for a huge frame. So this
    /// opens the `frame_bytes` at the top.
    pub fn new(stack: &Range<usize>, frame_bytes: usize) -> KnownStack {
        let bytes = stack.len().min(frame_bytes + ENTRY_BYTES);
        valgrind_request(&[MAKE_DEFINED, stack.end - bytes, bytes, 0, 0, 0]);
        KnownStack(valgrind_request(&[REGISTER_STACK, stack.start, stack.end, 0, 0, 0]))
    }
}

impl Drop for KnownStack {
    fn drop(&mut self) {
        valgrind_request(&[DEREGISTER_STACK, self.0, 0, 0, 0, 0]);
    }
}

/// For work on the compiler's own data. Optimised code may test an enum's unset payload before its tag, or along with
/// it, which Memcheck takes for a use of the payload.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    struct Silence;

    impl Drop for Silence {
        fn drop(&mut self) {
            valgrind_request(&[CHANGE_ERROR_DISABLEMENT, usize::MAX, 0, 0, 0, 0]);
        }
    }

    valgrind_request(&[CHANGE_ERROR_DISABLEMENT, 1, 0, 0, 0, 0]);
    let _silence = Silence;
    work()
}

/// Data that outlives the compiler's run, and is dropped [`quietly`].
pub struct Quiet<T: Default>(pub T);

impl<T: Default> Deref for Quiet<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Default> DerefMut for Quiet<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}

impl<T: Default> Drop for Quiet<T> {
    fn drop(&mut self) {
        quietly(|| self.0 = T::default());
    }
}
