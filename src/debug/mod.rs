//! Lets gdb and other debuggers follow the work-items of a kernel.
//!
//! The code of a kernel is a poor thing to step through. It is inlined, cut at its barriers into loops over
//! work-items, perhaps filled with checks, and for sub-groups widened. So the debugger is shown a *proxy* instead: a
//! real function for each one in the source, with a real frame that holds its variables, and a few instructions for each
//! statement. Each work-item runs the proxy on a stack of its own, as a coroutine of the kernel's code, which tells it
//! where to go through the calls that `instrument` has added. Stepping over a barrier therefore stays in one
//! work-item, and the kernel is compiled as ever, by any back end and with any checks.
//!
//! `proxy` makes that code, `dwarf` describes it, `registry` hands the description to the debugger, and a `Session`
//! runs it for one launch. `perf` describes the kernel's own code to a profiler.

mod dwarf;
mod elf;
mod frame;
mod hooks;
mod instrument;
mod perf;
mod proxy;
mod registry;
mod session;
mod sources;

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};

pub use self::hooks::{is_hook, is_reload};
pub use self::instrument::instrument;
pub use self::perf::{MachineFunction, announce_to_perf};
use self::proxy::Proxy;
use self::registry::Registration;
pub use self::registry::is_debugger_attached;
pub use self::session::{LaunchShape, Session, halt};
pub use self::sources::remove_copies;
use self::sources::{Copies, SourcePaths};
use crate::ir::debug::DebugUnit;
use crate::ir::{Error, GlobalId, Module};
use crate::lock;

/// How many variants of a program's kernels the debugger knows at a time.
const MOST_KNOWN_CODE: usize = 64;

/// Keeps a kernel's machine code in memory.
pub type CodeOwner = Arc<dyn Send + Sync>;

/// A program as debuggers know it.
pub struct Debuggee {
    /// These go before what they describe.
    _registration: Registration,
    known_code: Mutex<VecDeque<(Range<usize>, Registration, CodeOwner)>>,
    proxy: Proxy,
    /// The address of the context of the work-item that has run last.
    current: Box<AtomicUsize>,
    _copies: Copies,
}

impl Debuggee {
    /// For a module that [`instrument`] has changed, whose global objects lie at these addresses. Source that is in no
    /// file is copied into the folder.
    pub fn new(module: &Module, address_of: impl Fn(GlobalId) -> usize, folder: PathBuf) -> Result<Debuggee, Error> {
        let refusal = |error: &dyn std::fmt::Display| format!("the program cannot be shown to a debugger: {error}");
        let proxy = Proxy::new(module).map_err(|error| refusal(&error))?;
        let (spans, mut copies) = (module.debug_units.iter().flat_map(DebugUnit::spans), Copies::temporary_in(folder));
        let sources = SourcePaths::new(module, spans, &mut copies).map_err(|error| refusal(&error))?;
        let sections = dwarf::of_proxy(module, &proxy, &sources, &address_of).map_err(|error| refusal(&error))?;
        Ok(Debuggee {
            _registration: Registration::new(elf::object(proxy.addresses(), &sections)?),
            known_code: Mutex::default(),
            proxy,
            current: Box::default(),
            _copies: copies,
        })
    }

    /// Lets a backtrace lead from the machine code of a kernel to the proxy, as after a watchpoint or an interrupt.
    pub fn introduce(&self, code: Range<usize>, owner: CodeOwner) -> Result<(), Error> {
        let mut known = lock(&self.known_code);
        if known.iter().all(|(addresses, ..)| *addresses != code) {
            let sections = dwarf::of_kernel_code(code.clone(), self.current.as_ptr() as usize);
            let sections = sections.map_err(|error| error.to_string())?;
            known.truncate(MOST_KNOWN_CODE - 1);
            known.push_front((code.clone(), Registration::new(elf::object(code, &sections)?), owner));
        }
        Ok(())
    }

    /// `None` if the system refuses memory.
    pub fn session(&self, launch: LaunchShape) -> Option<Session<'_>> {
        Session::new(&self.proxy, &self.current, launch)
    }
}
