//! The native stack of the host. The standard library reads the symbols and the debug information.
//!
//! Nothing here calls `dladdr`. It takes the lock that `dlopen` holds while a library's constructor runs, and that
//! constructor may be waiting for this thread.

use std::backtrace::Backtrace;
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::symbol::readable;
use super::{Frame, Owner};
use crate::lock;
use crate::runtime::os::{PerProcess, on_large_stack};

/// Those of the driver count too.
const MOST_FRAMES: usize = 64;
const MOST_STACKS: usize = 4096;

type Addresses = SmallVec<[usize; MOST_FRAMES]>;

/// By their return addresses, so that a call in a loop is looked up once.
static KNOWN: PerProcess<Mutex<FxHashMap<Vec<usize>, Arc<Stack>>>> = PerProcess::new(Mutex::default);

/// The threads that may hold the standard library's lock for backtraces. After a fork, none of them would release it.
static TRACING: AtomicUsize = AtomicUsize::new(0);
static MAY_TRACE: PerProcess<bool> = PerProcess::new(|| TRACING.load(Ordering::SeqCst) == 0);

pub struct Stack {
    /// Whether pyopencl has called the loader.
    pub is_pyopencl: bool,
    /// Those outside the driver and the loader.
    calls: Vec<Call>,
    trace: Backtrace,
    frames: OnceLock<Vec<Frame>>,
}

/// What the dynamic linker knows of a return address.
struct Call {
    address: usize,
    object: String,
    /// Where the object is loaded.
    base: usize,
}

impl Stack {
    pub fn capture() -> Option<Arc<Stack>> {
        if !MAY_TRACE.get() {
            return None;
        }
        let addresses = return_addresses();
        if let Some(known) = lock(KNOWN.get()).get(&addresses[..]) {
            return Some(known.clone());
        }
        let driver = Call::at(Stack::capture as *const () as usize)?.base;
        let is_host = |call: &Call| call.base != driver && !call.object.contains("libOpenCL");
        let calls: Vec<_> = addresses.iter().filter_map(|&address| Call::at(address)).filter(is_host).collect();
        let is_pyopencl = calls.first().is_some_and(|call| call.object.contains("/pyopencl/"));
        let stack =
            Arc::new(Stack { is_pyopencl, calls, trace: tracing(Backtrace::force_capture), frames: OnceLock::new() });
        let mut known = lock(KNOWN.get());
        if known.len() >= MOST_STACKS {
            known.clear();
        }
        known.insert(addresses.to_vec(), stack.clone());
        Some(stack)
    }

    pub(super) fn frames(&self) -> &[Frame] {
        self.frames.get_or_init(|| {
            let describe = || on_large_stack(|| tracing(|| format!("{:#}", self.trace))).ok();
            let symbols = symbols(&MAY_TRACE.get().then(describe).flatten().unwrap_or_default());
            self.calls.iter().flat_map(|call| call.frames(symbols.get(&call.address))).collect()
        })
    }
}

fn tracing<T>(work: impl FnOnce() -> T) -> T {
    TRACING.fetch_add(1, Ordering::SeqCst);
    let result = work();
    TRACING.fetch_sub(1, Ordering::SeqCst);
    result
}

fn return_addresses() -> Addresses {
    #[allow(improper_ctypes, reason = "the list is only passed on")]
    unsafe extern "C" {
        fn _Unwind_Backtrace(step: extern "C" fn(*mut c_void, &mut Addresses) -> c_int, all: &mut Addresses) -> c_int;
        fn _Unwind_GetIP(context: *mut c_void) -> usize;
    }
    extern "C" fn step(context: *mut c_void, addresses: &mut Addresses) -> c_int {
        // SAFETY: the unwinder has passed the context.
        addresses.push(unsafe { _Unwind_GetIP(context) });
        c_int::from(addresses.len() == MOST_FRAMES)
    }
    let mut addresses = Addresses::new();
    // SAFETY: it only passes the list on, and ends when a step gives anything but 0.
    unsafe { _Unwind_Backtrace(step, &mut addresses) };
    addresses
}

/// The frames at each address of a backtrace in its long form, with one for each function that is inlined there:
///
/// ```text
///    7:     0x55d0c1a1b2c3 - solve
///                                at /src/solver.c:41:5
/// ```
fn symbols(trace: &str) -> FxHashMap<usize, Vec<Frame>> {
    let (mut symbols, mut address) = (FxHashMap::<usize, Vec<Frame>>::default(), 0);
    for line in trace.lines().map(str::trim) {
        if let Some(place) = line.strip_prefix("at ") {
            let numbered =
                |text| Some(str::rsplit_once(text, ':')?).and_then(|(rest, last)| Some((rest, last.parse().ok()?)));
            let place = numbered(place).map(|last| numbered(last.0).unwrap_or(last));
            if let (Some((file, line)), Some(frame)) = (place, symbols.entry(address).or_default().last_mut()) {
                (frame.file, frame.line) = (file.to_owned(), line);
            }
        } else if let Some((number, name)) = line.split_once("0x").and_then(|(_, rest)| rest.split_once(" - ")) {
            address = usize::from_str_radix(number, 16).unwrap_or(0);
            let function = (name != "<unknown>").then(|| readable(name));
            symbols.entry(address).or_default().push(Frame { function, ..Frame::default() });
        }
    }
    symbols
}

impl Call {
    fn at(address: usize) -> Option<Call> {
        extern "C" fn step(object: *mut libc::dl_phdr_info, _: usize, call: *mut c_void) -> c_int {
            // SAFETY: the dynamic linker describes an object that stays loaded meanwhile, and passes our pointer on.
            let (object, call) = unsafe { (&*object, &mut *call.cast::<Call>()) };
            // SAFETY: as above.
            let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
            let mut segments = headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
                let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
                start..start + header.p_memsz as usize
            });
            let base = segments.clone().next().map_or(0, |first| first.start);
            if !segments.any(|segment| segment.contains(&call.address.wrapping_sub(1))) {
                return 0;
            }
            // SAFETY: as above.
            (call.object, call.base) = (unsafe { CStr::from_ptr(object.dlpi_name) }.to_string_lossy().into(), base);
            1
        }
        let mut call = Call { address, object: String::new(), base: 0 };
        // SAFETY: it only passes the pointer on, and ends with the first step that gives anything but 0.
        (unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut call).cast()) } != 0).then_some(())?;
        // The program has no name there.
        if call.object.is_empty() {
            call.object = std::env::args_os().next().unwrap_or_default().to_string_lossy().into();
        }
        Some(call)
    }

    /// DPC++'s runtime, or what its headers have added to the program.
    fn is_of_sycl(&self, frame: &Frame) -> bool {
        ["/libsycl.", "/libur_"].iter().any(|part| self.object.contains(part))
            || frame.file.contains("/include/sycl/")
            || frame.function.as_ref().is_some_and(|name| name.starts_with("sycl::"))
    }

    fn frames(&self, symbols: Option<&Vec<Frame>>) -> Vec<Frame> {
        let is_program = !self.object.ends_with(".so") && !self.object.contains(".so.");
        let complete = |mut frame: Frame| {
            let is_binding =
                ["/CL/cl", "/CL/opencl", "/usr/include/c++/", "/rustc/"].iter().any(|part| frame.file.contains(part))
                    || frame.function.as_ref().is_some_and(|name| name.starts_with("cl::"))
                    || self.is_of_sycl(&frame);
            let is_installed = ["/usr/", "/.cargo/"].iter().any(|part| frame.file.contains(part));
            let has_source = frame.file.starts_with('/') && frame.line > 0;
            frame.owner = match () {
                () if is_binding => Owner::Binding,
                () if (is_program || has_source) && !is_installed => Owner::Program,
                () => Owner::Library,
            };
            if frame.line == 0 {
                frame.file.clone_from(&self.object);
                frame.function.get_or_insert_with(|| format!("+{:#x}", self.address - 1 - self.base));
            }
            frame
        };
        symbols.cloned().unwrap_or_else(|| vec![Frame::default()]).into_iter().map(complete).collect()
    }
}
