//! The notes of the check `api`: calls that fail, and objects that are never released.

use std::sync::atomic::{AtomicU32, Ordering};

use super::handle::{Object, held};
use crate::runtime::observe::journal;
use crate::runtime::{Context, Error, Event, Kernel, Memory, Program, Queue, Sampler, Testing, lifecycle};

macro_rules! named_codes {
    ($($code:ident)*) => { &[$((opencl_sys::$code, stringify!($code))),*] };
}

const CODES: &[(i32, &str)] = named_codes!(
    CL_DEVICE_NOT_FOUND CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
    CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP CL_IMAGE_FORMAT_MISMATCH CL_IMAGE_FORMAT_NOT_SUPPORTED
    CL_BUILD_PROGRAM_FAILURE CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    CL_COMPILE_PROGRAM_FAILURE CL_LINK_PROGRAM_FAILURE CL_DEVICE_PARTITION_FAILED CL_KERNEL_ARG_INFO_NOT_AVAILABLE
    CL_INVALID_VALUE CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT
    CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR CL_INVALID_MEM_OBJECT
    CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE CL_INVALID_SAMPLER CL_INVALID_BINARY
    CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL
    CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION
    CL_INVALID_WORK_GROUP_SIZE CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST
    CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_BUFFER_SIZE CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY
    CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_COMPILER_OPTIONS CL_INVALID_LINKER_OPTIONS
    CL_INVALID_DEVICE_PARTITION_COUNT CL_INVALID_SPEC_ID
);

/// The name by which the host knows the Rust function with this path. A generic one serves several types.
pub fn entry_point_name(path: &str) -> String {
    let last = path.rsplit("::").next().unwrap_or(path);
    let object = path.rsplit_once('>').and_then(|(before, _)| before.rsplit("::").next()).map(|object| match object {
        "Queue" => "CommandQueue",
        "Memory" => "MemObject",
        same => same,
    });
    match (last, object) {
        ("retain", Some(object)) => format!("clRetain{object}"),
        ("release", Some(object)) => format!("clRelease{object}"),
        (_, Some(object)) if path.contains("::set_destructor_callback<") => format!("clSet{object}DestructorCallback"),
        _ => last.to_owned(),
    }
}

pub fn note_failure(call: &str, error: &Error) {
    journal::note(|| {
        let code = CODES
            .iter()
            .find(|&&(code, _)| code == error.code)
            .map_or(error.code.to_string(), |&(_, name)| name.into());
        format!("{call} fails with {code}: {}", error.reason)
    });
}

/// The process that has started the driver, if it is tested with. A forked child holds objects that are not its own.
static WATCHED: AtomicU32 = AtomicU32::new(0);

pub fn watch_exit() {
    if Testing::get().judges() {
        WATCHED.store(std::process::id(), Ordering::Relaxed);
    }
}

/// Later than any `atexit` handler, and so after the destructors of the host's static objects.
#[used]
// SAFETY: the section is a list of such functions.
#[unsafe(link_section = ".fini_array")]
static AT_THE_END: extern "C" fn() = end;

extern "C" fn end() {
    if WATCHED.load(Ordering::Relaxed) != 0 {
        note_leaks();
        lifecycle::conclude_last();
    }
}

fn note_leaks() {
    fn leak<T: Object>() -> Option<String> {
        Some(held::<T>())
            .filter(|&count| count > 0)
            .map(|count| format!("{count} {}{}", T::NOUN, if count == 1 { "" } else { "s" }))
    }
    if WATCHED.load(Ordering::Relaxed) == std::process::id() {
        let kinds = [
            leak::<Context>,
            leak::<Queue>,
            leak::<Memory>,
            leak::<Sampler>,
            leak::<Program>,
            leak::<Kernel>,
            leak::<Event>,
        ];
        let leaks: Vec<_> = kinds.into_iter().filter_map(|leak| leak()).collect();
        if !leaks.is_empty() {
            journal::note(|| format!("the process ends without releasing {}", leaks.join(", ")));
        }
    }
}
