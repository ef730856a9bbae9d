//! The host reads and writes a program's variables by name.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use cl_sys::*;

use super::template::{Template, mapped};
use crate::client::{Context, Program, device, platform};

type Transfer = unsafe extern "C" fn(
    cl_command_queue,
    cl_program,
    *const c_char,
    cl_bool,
    usize,
    usize,
    *mut c_void,
    u32,
    *const cl_event,
    *mut cl_event,
) -> cl_int;
type Pointer = unsafe extern "C" fn(cl_device_id, cl_program, *const c_char, *mut usize, *mut *mut u64) -> cl_int;

const READ: &CStr = c"clEnqueueReadGlobalVariableINTEL";
const WRITE: &CStr = c"clEnqueueWriteGlobalVariableINTEL";

fn function(name: &CStr) -> *mut c_void {
    // SAFETY: the name is a C string.
    let function = unsafe { clGetExtensionFunctionAddressForPlatform(platform(), name.as_ptr()) };
    assert!(!function.is_null());
    function
}

fn transfer(which: &CStr, program: &Program, name: &CStr, offset: usize, bytes: &mut [u8]) -> cl_int {
    let (queue, size, host) = (program.context.new_queue(0), bytes.len(), bytes.as_mut_ptr().cast());
    // SAFETY: both functions have this type, and the call blocks.
    unsafe {
        let call = std::mem::transmute::<*mut c_void, Transfer>(function(which));
        call(queue.raw, program.raw, name.as_ptr(), CL_TRUE, size, offset, host, 0, null(), null_mut())
    }
}

/// The kernel swaps its element with a variable that starts as 7.
fn swapper(head: &str) -> Program {
    let declarations = "%seven = OpConstant %long 7\n%v = OpVariable %pointer CrossWorkgroup %seven";
    Template { head, declarations, body: "%y = OpLoad %long %v\nOpStore %v %x" }.program()
}

#[test]
fn host_and_kernels_see_each_others_values() {
    // The draft that DPC++ follows, the extension that has come of it, and a plain export.
    let heads = [
        "OpCapability !6146\nOpDecorate %v !6147 2 \"name\"\nOpDecorate %v !6148 0",
        "OpCapability !6187\nOpDecorate %v !6188 3 \"name\"",
        "OpDecorate %v LinkageAttributes \"name\" Export",
    ];
    for head in heads {
        let alone = swapper(head).built("");
        let object = swapper(head).compiled("");
        let other = object.context.source("global int first = 1;").compiled("-cl-std=CL2.0");
        for program in [alone, object.context.link("", &[&other, &object]).0] {
            assert_eq!(transfer(WRITE, &program, c"name", 1, &mut [2, 3]), CL_SUCCESS, "{head}");
            assert_eq!(mapped(&program, &[0xabcd]), [0x03_02_07]);
            let mut read = [0; 2];
            assert_eq!((transfer(READ, &program, c"name", 1, &mut read), read), (CL_SUCCESS, [0xab, 0]));
            let (mut size, mut address) = (0, null_mut());
            // SAFETY: the function has this type, and gives the address of a `ulong` that no kernel is using.
            unsafe {
                let call =
                    std::mem::transmute::<*mut c_void, Pointer>(function(c"clGetDeviceGlobalVariablePointerINTEL"));
                assert_eq!(call(device(), program.raw, c"name".as_ptr(), &mut size, &mut address), CL_SUCCESS);
                assert_eq!((size, *address), (8, 0xabcd));
            }
        }
    }
}

#[test]
fn wrong_use_gets_its_code() {
    let codes = |program: &Program, name| [READ, WRITE].map(|which| transfer(which, program, name, 0, &mut [0; 4]));
    let [ok, denied] = [CL_SUCCESS, CL_INVALID_OPERATION];
    let [none, read, write, both] = [[denied; 2], [ok, denied], [denied, ok], [ok; 2]];
    for (decoration, wanted) in [(6147, [read, write, both, none]), (6188, [none, read, write, both])] {
        let program = |access| swapper(&format!("OpDecorate %v !{decoration} {access} \"name\"")).built("");
        assert_eq!([0, 1, 2, 3].map(|access| codes(&program(access), c"name")), wanted);
    }
    let constant = Template {
        head: "OpDecorate %v LinkageAttributes \"name\" Export",
        declarations: "%constant = OpTypePointer UniformConstant %int\n%v = OpVariable %constant UniformConstant %3i",
        body: "%y = OpCopyObject %long %x",
    };
    assert_eq!(codes(&constant.program().built(""), c"name"), read);
    let source = "global int open; static global int hidden;";
    let program = Context::new().source(source);
    assert_eq!(codes(&program, c"open"), [CL_INVALID_PROGRAM_EXECUTABLE; 2]);
    let program = program.built("-cl-std=CL2.0");
    assert_eq!(codes(&program, c"open"), both);
    assert_eq!([c"hidden", c"absent"].map(|name| codes(&program, name)), [[CL_INVALID_ARG_VALUE; 2]; 2]);
    assert_eq!(
        [1, usize::MAX].map(|offset| transfer(READ, &program, c"open", offset, &mut [0; 4])),
        [CL_INVALID_VALUE; 2]
    );
}
