//! The machine code that the debugger steps through.
//!
//! A function is a prologue, a *stub* for its first line, one for each statement, one for its closing brace, and an
//! epilogue. A stub yields to the driver, and carries out the [`Order`] that it gets back: it stores a word and jumps.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
pub mod arch;
mod result;

use std::io;
use std::ops::Range;

pub use self::result::ResultShape;
use super::frame::FrameLayout;
use crate::ir::Module;
use crate::pages::CodePages;

const PROLOGUE_BYTES: usize = 12;
const EPILOGUE_BYTES: usize = 12;
const STUB_BYTES: usize = 32;
const YIELD_BYTES: usize = 96;
/// Where a stub calls [`Order::callee`], and where it traps. It yields again after either.
const CALL: usize = 16;
const TRAP: usize = 24;

/// The registers of a proxy that has yielded.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Context {
    pub stack_pointer: usize,
    pub frame_pointer: usize,
    pub instruction: usize,
}

#[derive(Default)]
#[repr(C)]
pub struct Order {
    pub target: usize,
    /// Where to store `word` first. The proxy does that itself, so that a watchpoint stops in it.
    pub destination: usize,
    pub word: u64,
    pub callee: usize,
    pub callee_frame_bytes: u64,
    /// The registers in which a debugger looks for what a function has returned.
    pub integers: [u64; 2],
    pub floats: [[u64; 2]; 4],
}

/// The address of one.
#[derive(Clone, Copy)]
pub struct Stub(pub usize);

impl Stub {
    /// Past the place of a breakpoint on its line.
    pub fn yields_again(self) -> usize {
        self.0 + arch::YIELD
    }

    pub fn calls(self) -> usize {
        self.0 + CALL
    }

    pub fn traps(self) -> usize {
        self.0 + TRAP
    }
}

pub struct ProxyFunction {
    pub start: usize,
    statements: usize,
    pub layout: FrameLayout,
    pub result: ResultShape,
}

impl ProxyFunction {
    pub fn first_line(&self) -> Stub {
        Stub(self.start + PROLOGUE_BYTES)
    }

    /// The closing brace follows the last.
    pub fn statement(&self, index: usize) -> Stub {
        Stub(self.first_line().0 + (1 + index) * STUB_BYTES)
    }

    pub fn closing_brace(&self) -> Stub {
        self.statement(self.statements)
    }

    pub fn epilogue(&self) -> usize {
        self.closing_brace().0 + STUB_BYTES
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start..self.epilogue() + EPILOGUE_BYTES
    }
}

pub struct Proxy {
    code: CodePages,
    bytes: usize,
    /// For the subprograms of each unit in turn.
    pub functions: Vec<ProxyFunction>,
}

impl Proxy {
    pub fn new(module: &Module) -> io::Result<Proxy> {
        let (stub, mut functions) = (template(arch::stub, STUB_BYTES), Vec::new());
        let mut bytes = [template(arch::yield_to_driver, YIELD_BYTES), stub].concat();
        for unit in &module.debug_units {
            for subprogram in &unit.subprograms {
                let (layout, result) = (FrameLayout::of(unit, subprogram), ResultShape::of(unit, subprogram));
                let statements = subprogram.statements.len();
                functions.push(ProxyFunction { start: bytes.len(), statements, layout, result });
                bytes.extend(template(arch::prologue, PROLOGUE_BYTES));
                bytes.extend(stub.repeat(statements + 2));
                bytes.extend(template(arch::epilogue, EPILOGUE_BYTES));
            }
        }
        let code = CodePages::new(&bytes)?;
        functions.iter_mut().for_each(|function| function.start += code.start());
        Ok(Proxy { code, bytes: bytes.len(), functions })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.code.start()..self.code.start() + self.bytes
    }

    /// What stubs call. It is a copy, as a debugger would step into the driver's own if that has line numbers.
    pub fn yielder(&self) -> Range<usize> {
        self.code.start()..self.code.start() + YIELD_BYTES
    }

    /// The outermost frame of a work-item, which calls the kernel.
    pub fn root(&self) -> Range<usize> {
        self.yielder().end..self.yielder().end + STUB_BYTES
    }

    /// A proxy that seems to have yielded from its root, on the stack that ends here.
    pub fn new_context(&self, stack_end: usize) -> Context {
        Context { stack_pointer: stack_end, frame_pointer: 0, instruction: self.root().start + arch::RESUMPTION }
    }

    /// Runs a proxy until it yields again.
    ///
    /// # Safety
    /// The context must be a new one or have yielded, with a stack that holds all frames. The order must lead to a stub
    /// or the epilogue of the function that it is in, and name a word that may be written.
    pub unsafe fn resume(&self, context: *mut Context, order: &Order) {
        // SAFETY: as the caller promises.
        unsafe { arch::resume(context, order, self.yielder().start) }
    }
}

fn template(function: unsafe extern "C" fn(), bytes: usize) -> &'static [u8] {
    // SAFETY: each template is padded to its size, and the driver's code is readable.
    unsafe { std::slice::from_raw_parts(function as *const u8, bytes) }
}
