//! The notes of the check `api`: calls that fail, and objects that are never released.

use super::Observer;
use super::reporter::report;
use crate::check::{Finding, Kind, SourceLocation};
use crate::runtime::Error;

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

pub struct ApiNotes;

impl Observer for ApiNotes {
    fn call_failed(&self, call: &str, Error { code, reason }: &Error) {
        let known = CODES.iter().find(|(known, _)| known == code);
        note(format!("{call} fails with {}: {reason}", known.map_or(code.to_string(), |&(_, name)| name.into())));
    }

    fn objects_leaked(&self, counts: &[(&str, usize)]) {
        let leaks = counts.iter().filter(|&&(_, count)| count > 0);
        let leaks: Vec<_> =
            leaks.map(|&(noun, count)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" })).collect();
        if !leaks.is_empty() {
            note(format!("the process ends without releasing {}", leaks.join(", ")));
        }
    }
}

fn note(sentence: String) {
    report(Finding::new(Kind::Api, SourceLocation::named("<host>"), sentence));
}
