//! The notes of the check `api`: calls that fail, and objects that are never released.

use super::Observer;
use super::reporter::report;
use crate::check::{Finding, Kind, Relation, SourceLocation};
use crate::runtime::{Caller, Error};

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
    CL_INVALID_DEVICE_PARTITION_COUNT CL_INVALID_SPEC_ID CL_INVALID_KERNEL_DEFINITION CL_INVALID_COMMAND_BUFFER_KHR
    CL_INVALID_SYNC_POINT_WAIT_LIST_KHR CL_INVALID_MUTABLE_COMMAND_KHR CL_INVALID_SEMAPHORE_KHR
);

pub struct ApiNotes;

impl Observer for ApiNotes {
    fn call_failed(&self, call: &str, error @ Error { code, reason, .. }: &Error) {
        if !is_probe(call, error) {
            let known = CODES.iter().find(|(known, _)| known == code);
            let code = known.map_or(code.to_string(), |&(_, name)| name.into());
            note(format!("{call} fails with {code}: {reason}"), &super::caller());
        }
    }

    fn objects_leaked(&self, counts: &[(&str, usize)]) {
        // DPC++'s runtime keeps some objects for good. Its users can release only what they allocate.
        let is_under_sycl = std::fs::read_to_string("/proc/self/maps").is_ok_and(|maps| maps.contains("/libsycl."));
        let is_the_programs = |noun: &str| noun.starts_with("USM") || !is_under_sycl;
        let leaks = counts.iter().filter(|&&(noun, count)| count > 0 && is_the_programs(noun));
        let leaks: Vec<_> =
            leaks.map(|&(noun, count)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" })).collect();
        if !leaks.is_empty() {
            note(format!("the process ends without releasing {}", leaks.join(", ")), &Caller::default());
        }
    }
}

/// Whether the error is the answer to a question, which is how a host learns what a platform has.
///
/// Other objects are probed only for what extensions add. A name of the standard has then gone to the wrong function.
fn is_probe(call: &str, error: &Error) -> bool {
    const FIRST_OF_EXTENSIONS: u32 = 0x2000;
    let asks_for_features = matches!(call, "clGetPlatformInfo" | "clGetDeviceInfo");
    matches!(error.code, opencl_sys::CL_DEVICE_NOT_FOUND | opencl_sys::CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
        || error.unknown_query.is_some_and(|name| asks_for_features || name >= FIRST_OF_EXTENSIONS)
}

fn note(sentence: String, caller: &Caller) {
    let notes = caller.notes(Relation::Host, "it was called");
    report(Finding { notes, ..Finding::new(Kind::Api, SourceLocation::named("<host>"), sentence) });
}
