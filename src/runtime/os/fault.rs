//! Turns a fault in kernel code into a failed call, and passes every other signal on.
//!
//! The handler knows a kernel's thread by its stack pointer, which it looks up in a list that takes no lock.
//! Thread-locals will not do, because their first use in a shared library can allocate.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicUsize};
use std::sync::{Once, OnceLock};

use super::alarm::Alarm;
use crate::jit::{Cursor, Launch};
use crate::stack;

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

/// The host's actions for [`SIGNALS`].
static PREVIOUS: OnceLock<[libc::sigaction; 4]> = OnceLock::new();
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
        static INSTALL: Once = Once::new();
        INSTALL.call_once(install_handler);
        let mut link = &FIRST_THREAD;
        loop {
            let thread = *link.get_or_init(|| Box::leak(Box::default()));
            if !thread.taken.swap(true, Acquire) {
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

    /// The thread that is in a kernel with this stack pointer.
    fn find(stack_pointer: usize) -> Option<&'static KernelThread> {
        std::iter::successors(FIRST_THREAD.get(), |thread| thread.next.get()).copied().find(|thread| {
            !thread.launch.load(Acquire).is_null()
                && (thread.stack_start.load(Relaxed)..=thread.stack_end.load(Relaxed)).contains(&stack_pointer)
        })
    }
}

fn install_handler() {
    // SAFETY: zeros are a valid `sigaction`. The host's actions are saved before ours can run, and the library is
    // never unloaded.
    unsafe {
        PREVIOUS.get_or_init(|| {
            SIGNALS.map(|signal| {
                let mut previous = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut previous);
                previous
            })
        });
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = handle as *const () as usize;
        // The host's handler may need its alternate stack. A kernel's stack has room to spare for ours.
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
        for signal in SIGNALS {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the operating system passes both to a handler that has `SA_SIGINFO`.
    unsafe {
        if !recover(signal, &*info, &mut *context.cast()) && !Alarm::has_sent(&*info) {
            pass_on(signal, info, context);
        }
    }
}

/// Abandons the kernel that has faulted, if one has.
fn recover(signal: c_int, info: &libc::siginfo_t, context: &mut libc::ucontext_t) -> bool {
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

fn is_from_cpu(info: &libc::siginfo_t) -> bool {
    info.si_code > 0
}

/// Does what the operating system would have done without us.
///
/// # Safety
/// The arguments must be those of a signal handler.
unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let (Some(actions), Some(index)) = (PREVIOUS.get(), SIGNALS.iter().position(|&known| known == signal)) else {
        return;
    };
    let action = &actions[index];
    // SAFETY: all these calls are allowed in a handler, and the host's flags tell the type of its function.
    unsafe {
        match action.sa_sigaction {
            libc::SIG_IGN if !is_from_cpu(&*info) => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                // A fault comes again by itself, and then leaves a core dump that shows it.
                if !is_from_cpu(&*info) {
                    libc::raise(signal);
                }
            }
            function => {
                let mut blocked = action.sa_mask;
                if action.sa_flags & libc::SA_NODEFER == 0 {
                    libc::sigaddset(&mut blocked, signal);
                }
                libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, std::ptr::null_mut());
                if action.sa_flags & libc::SA_RESETHAND != 0 {
                    libc::signal(signal, libc::SIG_DFL);
                }
                if action.sa_flags & libc::SA_SIGINFO == 0 {
                    std::mem::transmute::<usize, extern "C" fn(c_int)>(function)(signal);
                } else {
                    type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
                    std::mem::transmute::<usize, Handler>(function)(signal, info, context);
                }
            }
        }
    }
}

/// Keeps signals that are meant for the host's threads away from this one. Faults and profilers still reach it.
pub fn block_host_signals() {
    // SAFETY: it changes only this thread's mask, from a set that `sigfillset` has initialised.
    unsafe {
        let mut blocked = std::mem::zeroed();
        libc::sigfillset(&mut blocked);
        for signal in SIGNALS.into_iter().chain([libc::SIGPROF, libc::SIGTRAP, libc::SIGSYS]) {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, std::ptr::null_mut());
    }
}
