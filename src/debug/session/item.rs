//! The proxy of one work-item, which follows what that reports.

use std::io::Write;

use super::ids::Ids;
use crate::debug::frame::Field;
use crate::debug::proxy::{Context, Order, Proxy, ProxyFunction, Stub, arch};

/// The proxy keeps its address in a register, from which the debugger finds the ids.
#[repr(C)]
pub struct Item<'a> {
    context: Context,
    pub ids: Ids,
    proxy: &'a Proxy,
    stack_end: usize,
    /// The kernel's code never reads its variables back from the frames.
    is_read_only: bool,
    /// From the kernel inwards, each with the stub that it has reached.
    frames: Vec<(&'a ProxyFunction, Stub)>,
    /// A proxy does not return from its kernel, but starts it again for another work-item. So a step goes on to that.
    pub has_ended: bool,
}

impl<'a> Item<'a> {
    /// The stack must be its alone, and hold a frame of each function.
    pub(super) fn new(proxy: &'a Proxy, stack_end: usize, is_read_only: bool) -> Item<'a> {
        let context = proxy.new_context(stack_end);
        Item { context, ids: Ids::default(), proxy, stack_end, is_read_only, frames: Vec::new(), has_ended: true }
    }

    fn stub(&self) -> Stub {
        self.frames.last().map_or(Stub(self.proxy.root().start), |&(_, stub)| stub)
    }

    fn carry_out(&mut self, order: Order) {
        let mut spare = 0_u64;
        let destination = if order.destination == 0 { &raw mut spare as usize } else { order.destination };
        // SAFETY: each order of this file leads into the innermost of the frames, and writes to it or to the spare word.
        unsafe { self.proxy.resume(&raw mut self.context, &Order { destination, ..order }) };
    }

    fn go_to(&mut self, stub: Stub) {
        if let Some((_, reached)) = self.frames.last_mut() {
            *reached = stub;
            self.show(stub.0);
        }
    }

    /// Goes to a place where the debugger may stop.
    fn show(&mut self, target: usize) {
        let (start, bytes) = (self.context.stack_pointer as *mut u8, self.stack_end - self.context.stack_pointer);
        // SAFETY: these are its frames, on a stack that was zeroed, and the proxy does not run while they are borrowed.
        let frames = || unsafe { std::slice::from_raw_parts_mut(start, bytes) };
        let before = self.is_read_only.then(|| frames().to_vec());
        self.carry_out(Order { target, ..Order::default() });
        if let Some(before) = before.filter(|before| before != frames()) {
            frames().copy_from_slice(&before);
            let sentence =
                "CraneCL: with checks, counters or lock step, this kernel ignores a change of a scalar or a vector";
            _ = writeln!(std::io::stderr(), "{sentence}");
        }
    }

    pub fn enter(&mut self, function: usize) {
        let callee = &self.proxy.functions[function];
        match &mut self.frames[..] {
            _ if !std::mem::take(&mut self.has_ended) => {}
            [(outermost, stub)] if std::ptr::eq(*outermost, callee) => {
                *stub = callee.first_line();
                return self.carry_out(Order { target: callee.first_line().yields_again(), ..Order::default() });
            }
            _ => (self.context, self.frames) = (self.proxy.new_context(self.stack_end), Vec::new()),
        }
        let target = self.stub().calls();
        self.frames.push((callee, callee.first_line()));
        self.carry_out(Order {
            target,
            callee: callee.start,
            callee_frame_bytes: callee.layout.bytes,
            ..Order::default()
        });
    }

    pub fn reach(&mut self, statement: usize) {
        if let Some(&(function, _)) = self.frames.last() {
            self.go_to(function.statement(statement));
        }
    }

    /// The address and the contents of the word that has a field of the innermost frame.
    fn word_of(&self, field: Field) -> Option<(usize, u64)> {
        let (function, _) = self.frames.last().filter(|(function, _)| field.offset < function.layout.bytes)?;
        let address = self.context.frame_pointer - (function.layout.bytes - field.word()) as usize;
        // SAFETY: it lies in the frame, on a stack that was zeroed. A debugger may have changed it.
        Some((address, unsafe { (address as *const u64).read_volatile() }))
    }

    pub fn read(&self, field: Field) -> Option<u64> {
        self.word_of(field).map(|(_, word)| field.read(word))
    }

    pub fn write(&mut self, field: Field, bits: u64) {
        if let Some((destination, old)) = self.word_of(field) {
            let (target, word) = (self.stub().yields_again(), field.written(old, bits));
            self.carry_out(Order { target, destination, word, ..Order::default() });
        }
    }

    pub fn leave(&mut self) {
        let Some(&(function, _)) = self.frames.last() else { return };
        self.go_to(function.closing_brace());
        self.has_ended = self.frames.len() == 1;
        if !self.has_ended {
            let mut order = Order { target: function.epilogue(), ..Order::default() };
            self.pass_result(function, &mut order);
            self.frames.pop();
            self.carry_out(order);
        }
    }

    fn pass_result(&self, function: &ProxyFunction, order: &mut Order) {
        let Some((start, first)) = self.word_of(Field { offset: 0, bytes: 8 }) else { return };
        let (shape, mut words) = (&function.result, [0_u64; 4]);
        let address = if shape.is_indirect { first as usize } else { start };
        let bytes = size_of_val(&words).min(shape.bytes as usize);
        // SAFETY: the function has just reported its result, or the object of its caller's that has it.
        unsafe { words.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(address as *const u8, bytes) };
        arch::pass_result(order, shape, words, address);
    }

    /// Stops the debugger in the statement that it has reached.
    pub fn trap(&mut self) {
        self.show(self.stub().traps());
    }
}
