//! Turns a fault in kernel code into a failed call.
//!
//! The handler knows a kernel's thread by its stack pointer, which it looks up in a list that takes no lock.
//! Thread-locals will not do, because their first use in a shared library can allocate.

use std::ffi::c_int;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize};

use super::alarm::Alarm;
use crate::jit::{Cursor, Launch};
use crate::stack;

static FIRST_THREAD: OnceLock<&'static KernelThread> = OnceLock::new();

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub instruction: usize,
    /// The memory that was touched, if that was the fault and the CPU has told.
    pub address: Option<usize>,
    pub is_memory_fault: bool,
    /// Nothing was wrong but that its time was up.
    pub is_overdue: bool,
    pub cursor: Cursor,
}

impl Fault {
    /// What the kernel did.
    pub fn action(&self) -> String {
        match self.address {
            Some(address) if address < 1 << 16 => format!("used a null pointer (address {address:#x})"),
            Some(address) => format!("touched the invalid address {address:#x}"),
            None if self.is_memory_fault => "touched an invalid address".to_owned(),
            None if self.is_overdue => "ran out of time".to_owned(),
            None => "ran an invalid instruction".to_owned(),
        }
    }
}

/// What the handler knows of one thread that runs kernels. The list of them only grows, and they are reused.
#[derive(Default)]
#[repr(align(128))]
pub struct KernelThread {
    next: OnceLock<&'static KernelThread>,
    taken: AtomicBool,
    /// The `pthread_t` that has taken it.
    owner: AtomicUsize,
    /// Null unless the thread is in a kernel.
    launch: AtomicPtr<Launch>,
    stack_start: AtomicUsize,
    stack_end: AtomicUsize,
    frame: AtomicUsize,
    signal: AtomicI32,
    code: AtomicI32,
    instruction: AtomicUsize,
    address: AtomicUsize,
    misses: AtomicUsize,
}

impl KernelThread {
    /// A record that is the caller's until it gives it back.
    pub fn take() -> &'static KernelThread {
        let mut link = &FIRST_THREAD;
        loop {
            let thread = *link.get_or_init(|| Box::leak(Box::default()));
            if !thread.taken.swap(true, Acquire) {
                thread.owner.store(this_thread(), Relaxed);
                return thread;
            }
            link = &thread.next;
        }
    }

    pub fn give_back(&self) {
        self.taken.store(false, Release);
    }

    /// Runs tasks of a launch on `stack`.
    ///
    /// # Safety
    /// The stack and the scratch memory must be the caller's alone, and as large as the launch asks.
    pub unsafe fn run(
        &self,
        launch: &Launch,
        tasks: Range<u64>,
        stack: Range<usize>,
        scratch: usize,
    ) -> Result<(), Fault> {
        self.stack_start.store(stack.start, Relaxed);
        self.stack_end.store(stack.end, Relaxed);
        self.frame.store(stack.end, Relaxed);
        self.launch.store(std::ptr::from_ref(launch).cast_mut(), Release);
        let (parameters, entry) = (launch.parameters() as usize, launch.entry as usize);
        let _known = stack::KnownStack::new(&stack, launch.stack_bytes);
        // SAFETY: these are the arguments of an entry, and the caller vouches for the memory.
        let returned =
            unsafe { stack::call_on(parameters, scratch, tasks.start, tasks.end, entry, self.frame.as_ptr()) };
        self.launch.store(std::ptr::null_mut(), Release);
        if returned {
            return Ok(());
        }
        let is_memory_fault = matches!(self.signal.load(Relaxed), libc::SIGSEGV | libc::SIGBUS);
        let knows_address = is_memory_fault && self.code.load(Relaxed) != libc::SI_KERNEL;
        let address = knows_address.then(|| self.address.load(Relaxed));
        // SAFETY: scratch memory is aligned and starts with a cursor, and any bytes are one.
        let cursor = unsafe { *(scratch as *const Cursor) };
        let is_overdue = self.code.load(Relaxed) == libc::SI_TIMER;
        Err(Fault { is_overdue, instruction: self.instruction.load(Relaxed), address, is_memory_fault, cursor })
    }

    fn in_kernels() -> impl Iterator<Item = &'static KernelThread> {
        let all = std::iter::successors(FIRST_THREAD.get(), |thread| thread.next.get()).copied();
        all.filter(|thread| !thread.launch.load(Acquire).is_null())
    }

    /// The thread that is in a kernel with this stack pointer.
    fn find(stack_pointer: usize) -> Option<&'static KernelThread> {
        KernelThread::in_kernels()
            .find(|thread| (thread.stack_start.load(Relaxed)..=thread.stack_end.load(Relaxed)).contains(&stack_pointer))
    }
}

fn this_thread() -> usize {
    // SAFETY: it only reads a register, also in a signal handler.
    unsafe { libc::pthread_self() as usize }
}

/// Abandons the kernel that has faulted, if one has.
pub fn recover(signal: c_int, info: &libc::siginfo_t, context: &mut libc::ucontext_t) -> bool {
    let (instruction, stack_pointer) = stack::position(context);
    let Some(thread) = KernelThread::find(stack_pointer).filter(|_| is_from_cpu(info) || Alarm::has_sent(info)) else {
        return false;
    };
    // SAFETY: a fault has an address, and this very thread is inside `KernelThread::run`, which borrows the launch.
    let (address, launch) = unsafe { (info.si_addr() as usize, &*thread.launch.load(Relaxed)) };
    // A kernel that overwrites its return address faults where it lands. Any other code outside the launch is a
    // host function, whose frames cannot be skipped.
    let jumped_astray = signal == libc::SIGSEGV && address == instruction;
    if !jumped_astray && launch.locate(instruction).is_none() {
        return false;
    }
    // The code between work-items has no line, so an alarm tries a few times for some that has.
    let has_line = launch.locate(instruction).is_some_and(|span| span.line > 0);
    if !is_from_cpu(info) && !has_line && thread.misses.fetch_add(1, Relaxed) % 16 != 15 {
        return false;
    }
    thread.signal.store(signal, Relaxed);
    thread.code.store(info.si_code, Relaxed);
    thread.instruction.store(instruction, Relaxed);
    thread.address.store(address, Relaxed);
    stack::abandon(context, thread.frame.load(Relaxed));
    true
}

/// Whether a handler of the host's has got a kernel's fault first, has put ours back and now raises the signal, as
/// crash reporters do. Once it returns, the fault itself comes again.
pub fn is_raised_again(info: &libc::siginfo_t, context: &libc::ucontext_t) -> bool {
    let is_below_handler = |thread: &KernelThread| {
        // SAFETY: this very thread is inside `KernelThread::run`, which borrows the launch.
        unsafe { &*thread.launch.load(Relaxed) }.locate(stack::position(context).0).is_none()
    };
    let mut own = KernelThread::in_kernels().filter(|thread| thread.owner.load(Relaxed) == this_thread());
    info.si_code == libc::SI_TKILL && own.any(is_below_handler)
}

pub fn is_from_cpu(info: &libc::siginfo_t) -> bool {
    info.si_code > 0
}
