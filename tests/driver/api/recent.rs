//! What OpenCL 3.0 and 3.1 added to the API, most of which `cl-sys` does not declare.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null;
use std::sync::Mutex;

use cl_sys::*;

use crate::client::*;
use crate::toolchain::assemble_spirv;

const CL_DEVICE_UUID: u32 = 0x106a;
const CL_DRIVER_UUID: u32 = 0x106b;
const CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS: u32 = 0x12b9;
const CL_DEVICE_SPIRV_EXTENSIONS: u32 = 0x12ba;
const CL_DEVICE_SPIRV_CAPABILITIES: u32 = 0x12bb;

unsafe extern "system" {
    fn clSetContextDestructorCallback(
        context: cl_context,
        notify: extern "C" fn(cl_context, usize),
        user_data: usize,
    ) -> cl_int;
}

#[test]
fn uuids_differ_from_each_other_but_not_between_processes() {
    let uuids =
        || [CL_DEVICE_UUID, CL_DRIVER_UUID].map(|name| -> [u8; 16] { info!(query, clGetDeviceInfo(device(), name)) });
    assert_eq!(stdout_of(&[], || println!("{:?}", uuids())).trim_end(), format!("{:?}", uuids()));
    assert_ne!(uuids()[0], uuids()[1]);
}

#[test]
fn a_module_may_declare_all_that_the_spirv_queries_list() {
    let names = |query_name| {
        let addresses: Vec<usize> = info!(query_list, clGetDeviceInfo(device(), query_name));
        // SAFETY: the query gives strings that live as long as the device.
        addresses.into_iter().map(|address| unsafe { CStr::from_ptr(address as *const c_char) })
    };
    let capabilities: Vec<u32> = info!(query_list, clGetDeviceInfo(device(), CL_DEVICE_SPIRV_CAPABILITIES));
    assert!(names(CL_DEVICE_SPIRV_EXTENSIONS).any(|name| name == c"SPV_KHR_integer_dot_product"));
    assert!(names(CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS).any(|name| name == c"OpenCL.std"));
    let builds = |capabilities: &[u32]| {
        let lines = (capabilities.iter().map(|number| format!("OpCapability !{number}")))
            .chain(names(CL_DEVICE_SPIRV_EXTENSIONS).map(|name| format!("OpExtension {name:?}")))
            .chain(["OpMemoryModel Physical64 OpenCL".to_owned()]);
        let module = assemble_spirv(&lines.collect::<Vec<_>>().join("\n"));
        Context::new().spirv(&module).is_ok_and(|program| program.compile("", &[]) == CL_SUCCESS)
    };
    assert!(builds(&capabilities));
    // Another one fails only the kernels that need it.
    let geometry = spirv::Capability::Geometry as u32;
    assert!(!capabilities.contains(&geometry) && builds(&[&capabilities[..], &[geometry]].concat()));
}

#[test]
fn the_suggested_local_size_is_the_one_that_a_launch_gets() {
    type Suggest =
        unsafe extern "system" fn(cl_command_queue, cl_kernel, u32, *const usize, *const usize, *mut usize) -> cl_int;
    let function =
        cl!(clGetExtensionFunctionAddressForPlatform(platform(), c"clGetKernelSuggestedLocalWorkSizeKHR".as_ptr()));
    // SAFETY: the extension gives the function this type.
    let suggest = unsafe { std::mem::transmute::<*mut c_void, Option<Suggest>>(function) }.unwrap();
    let source = "kernel void k(global ulong *sizes) {
        if (get_global_linear_id() == 0) for (int d = 0; d < 3; d++) sizes[d] = get_local_size(d); }";
    let context = Context::new();
    let (kernel, sizes) = (context.build(source, "-cl-std=CL3.1").kernel("k"), context.buffer(&[0_usize; 3]));
    check(kernel.set(0, &object(&sizes)));
    for global in [[1, 1, 1], [10_007, 1, 1], [640, 48, 1], [3, 50, 7]] {
        let mut suggested = [0; 3];
        check(cl!(suggest(context.queue.raw, kernel.raw, 3, null(), global.as_ptr(), suggested.as_mut_ptr())));
        kernel.run(global, []);
        assert_eq!(sizes.read::<usize>(), suggested);
    }
}

#[test]
fn a_local_argument_may_be_empty() {
    let mut out = [0];
    run("kernel void k(global int *out, local int *unused) { *out = 7; }", 1, [output(&mut out), local(0)]);
    assert_eq!(out, [7]);
}

#[test]
fn a_contexts_destructors_run_in_reverse_after_its_last_object_has_gone() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_context, number: usize) {
        CALLS.lock().unwrap().push(number);
    }
    let context = Context::new();
    let buffer = create(|code| cl!(clCreateBuffer(context.raw, 0, 4, std::ptr::null_mut(), code))).unwrap();
    for number in [1, 2] {
        check(cl!(clSetContextDestructorCallback(context.raw, note, number)));
    }
    drop(context);
    assert!(CALLS.lock().unwrap().is_empty());
    check(cl!(clReleaseMemObject(buffer)));
    assert_eq!(*CALLS.lock().unwrap(), [2, 1]);
}
