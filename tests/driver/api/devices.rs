//! Programs that have several devices.

use std::ffi::CString;
use std::ptr::{null, null_mut};

use cl_sys::*;

use super::*;
use crate::client::*;

const VALUE: &str = "kernel void k(global int *p) { *p = VALUE; }";
const COUNTER: &str = "global int calls = 10; global int *global last = &calls;
    kernel void k(global int *p) { *p = ++*last; }";

/// Runs the test in a process that has two devices, each of which can be split.
fn with_devices(test: impl FnOnce(&Context, [cl_device_id; 2])) {
    stdout_of(&[("CRANECL_DEVICES", "2"), ("CRANECL_THREADS", "2")], || {
        let mut devices = [null_mut(); 2];
        check(cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), null_mut())));
        test(&Context::of(&devices), devices);
    });
}

fn halves(device: cl_device_id) -> [cl_device_id; 2] {
    let (how, mut parts) = ([CL_DEVICE_PARTITION_EQUALLY as isize, 1, 0], [null_mut(); 2]);
    check(cl!(clCreateSubDevices(device, how.as_ptr(), 2, parts.as_mut_ptr(), null_mut())));
    parts
}

fn build(program: &Program, device: cl_device_id, options: &str) -> cl_int {
    let options = CString::new(options).unwrap();
    cl!(clBuildProgram(program.raw, 1, &device, options.as_ptr(), None, null_mut()))
}

fn compile(program: &Program, device: cl_device_id, options: &str) {
    let options = CString::new(options).unwrap();
    check(cl!(clCompileProgram(program.raw, 1, &device, options.as_ptr(), 0, null(), null(), None, null_mut())));
}

fn result_on(program: &Program, device: cl_device_id) -> Result<i32, cl_int> {
    let (kernel, out) = (program.kernel("k"), program.context.buffer(&[0]));
    check(kernel.set(0, &object(&out)));
    check(kernel.enqueue(&program.context.queue_on(device), 1, &[])?.wait());
    Ok(out.read()[0])
}

fn status(program: &Program, device: cl_device_id) -> cl_int {
    info!(query, clGetProgramBuildInfo(program.raw, device, CL_PROGRAM_BUILD_STATUS))
}

fn binaries(program: &Program) -> Vec<Vec<u8>> {
    let sizes: Vec<usize> = info!(query_list, clGetProgramInfo(program.raw, CL_PROGRAM_BINARY_SIZES));
    let mut binaries: Vec<_> = sizes.iter().map(|&size| vec![0; size]).collect();
    let mut rooms: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
    let size = size_of_val(&rooms[..]);
    check(cl!(clGetProgramInfo(program.raw, CL_PROGRAM_BINARIES, size, room(&mut rooms[..]), null_mut())));
    binaries
}

fn load(context: &Context, devices: [cl_device_id; 2], binaries: &[Vec<u8>]) -> Program {
    let (lengths, bytes): (Vec<_>, Vec<_>) = binaries.iter().map(|binary| (binary.len(), binary.as_ptr())).unzip();
    let (devices, lengths, bytes) = (devices.as_ptr(), lengths.as_ptr(), bytes.as_ptr());
    let raw = create(|code| cl!(clCreateProgramWithBinary(context.raw, 2, devices, lengths, bytes, null_mut(), code)));
    context.adopt_program(raw.unwrap())
}

#[test]
fn each_device_has_its_own_build() {
    with_devices(|context, devices @ [first, second]| {
        let program = context.source(VALUE);
        let texts = |name| devices.map(|device| info!(query_text, clGetProgramBuildInfo(program.raw, device, name)));
        check(build(&program, second, "-DVALUE=2"));
        assert_eq!(devices.map(|device| status(&program, device)), [CL_BUILD_NONE, CL_BUILD_SUCCESS]);
        assert_eq!(devices.map(|device| result_on(&program, device)), [Err(CL_INVALID_PROGRAM_EXECUTABLE), Ok(2)]);
        assert!(binaries(&program)[0].is_empty());

        assert_eq!(build(&program, first, "-w"), CL_BUILD_PROGRAM_FAILURE);
        assert_eq!(devices.map(|device| status(&program, device)), [CL_BUILD_ERROR, CL_BUILD_SUCCESS]);
        assert_eq!(texts(CL_PROGRAM_BUILD_OPTIONS), ["-w", "-DVALUE=2"]);
        assert_eq!(texts(CL_PROGRAM_BUILD_LOG).map(|log| log.contains("VALUE")), [true, false]);
        assert_eq!(devices.map(|device| result_on(&program, device)), [Err(CL_INVALID_PROGRAM_EXECUTABLE), Ok(2)]);

        check(build(&program, first, "-DVALUE=1"));
        assert_eq!(devices.map(|device| result_on(&program, device)), [Ok(1), Ok(2)]);
        let swapped = load(context, [second, first], &binaries(&program));
        check(build(&swapped, first, ""));
        assert_eq!(devices.map(|device| result_on(&swapped, device)), [Ok(2), Err(CL_INVALID_PROGRAM_EXECUTABLE)]);
        check(swapped.build(""));
        assert_eq!(devices.map(|device| result_on(&swapped, device)), [Ok(2), Ok(1)]);
    });
}

#[test]
fn a_sub_device_runs_its_parents_build_until_it_has_its_own() {
    with_devices(|context, [first, second]| {
        let (program, [left, right]) = (context.source(VALUE), halves(first));
        check(build(&program, first, "-DVALUE=1"));
        check(build(&program, right, "-DVALUE=2"));
        assert_eq!([first, left, right].map(|device| result_on(&program, device)), [Ok(1), Ok(1), Ok(2)]);
        assert_eq!(result_on(&program, halves(second)[0]), Err(CL_INVALID_PROGRAM_EXECUTABLE));
        assert_eq!(build(&program, right, ""), CL_BUILD_PROGRAM_FAILURE);
        assert_eq!(result_on(&program, right), Err(CL_INVALID_PROGRAM_EXECUTABLE));
        check(program.build("-DVALUE=3"));
        assert_eq!([second, left, right].map(|device| result_on(&program, device)), [Ok(3); 3]);
    });
}

#[test]
fn a_sub_device_of_the_context_reports_the_build_that_it_runs() {
    with_devices(|_, [first, second]| {
        let [left, right] = halves(first);
        let context = Context::of(&[left, right, first, second]);
        let program = context.source(VALUE);
        check(build(&program, first, "-DVALUE=1"));
        assert_eq!(build(&program, right, ""), CL_BUILD_PROGRAM_FAILURE);
        let expected = [CL_BUILD_SUCCESS, CL_BUILD_ERROR, CL_BUILD_SUCCESS, CL_BUILD_NONE];
        assert_eq!([left, right, first, second].map(|device| status(&program, device)), expected);
        assert_eq!(result_on(&program, left), Ok(1));
    });
}

#[test]
fn each_device_has_its_own_variables() {
    with_devices(|context, devices @ [first, second]| {
        let program = context.build(COUNTER, "-cl-std=CL3.0");
        let linked = context.link("", &[&context.source(COUNTER).compiled("-cl-std=CL3.0")]).0;
        let loaded = load(context, devices, &binaries(&program));
        for program in [&program, &linked, &loaded] {
            let counts = [second, second, first, halves(first)[0], second, first].map(|on| result_on(program, on));
            assert_eq!(counts, [11, 12, 11, 11, 13, 12].map(Ok));
        }
        check(build(&program, first, "-cl-std=CL3.0"));
        assert_eq!(devices.map(|device| result_on(&program, device)), [Ok(11), Ok(14)]);
    });
}

#[test]
fn a_kernel_needs_the_same_arguments_on_all_devices() {
    let source = "kernel __attribute__((reqd_work_group_size(SIZE, 1, 1))) void tuned(global int *p) {}
        kernel void typed(global TYPE *p) {}
        #if SIZE == 4
        kernel void extra(void) {}
        #endif";
    with_devices(|context, devices| {
        let program = context.source(source);
        check(build(&program, devices[0], "-DSIZE=2 -DTYPE=int"));
        check(build(&program, devices[1], "-DSIZE=4 -DTYPE=float"));
        let refusals = [c"typed", c"extra", c"absent"]
            .map(|name| create(|code| cl!(clCreateKernel(program.raw, name.as_ptr(), code))).unwrap_err());
        assert_eq!(refusals, [CL_INVALID_KERNEL_DEFINITION, CL_INVALID_KERNEL_DEFINITION, CL_INVALID_KERNEL_NAME]);
        assert_eq!(info!(query_text, clGetProgramInfo(program.raw, CL_PROGRAM_KERNEL_NAMES)), "tuned");
        let kernel = program.kernel("tuned");
        let sizes: [[usize; 3]; 2] = devices.map(|device| {
            info!(query, clGetKernelWorkGroupInfo(kernel.raw, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE))
        });
        assert_eq!(sizes, [[2, 1, 1], [4, 1, 1]]);
    });
}

#[test]
fn each_device_links_its_own_objects() {
    with_devices(|context, devices @ [first, second]| {
        let main = context.source("int f(void); kernel void k(global int *p) { *p = f(); }");
        let helper = context.source("int f(void) { return VALUE; }");
        compile(&main, first, "");
        compile(&helper, first, "-DVALUE=1");
        let (linked, code) = context.link("", &[&main, &helper]);
        assert_eq!((code, status(&linked, second)), (CL_SUCCESS, CL_BUILD_NONE));
        assert_eq!(devices.map(|device| result_on(&linked, device)), [Ok(1), Err(CL_INVALID_PROGRAM_EXECUTABLE)]);

        compile(&helper, second, "-DVALUE=2");
        let inputs = [main.raw, helper.raw];
        let link =
            |code| cl!(clLinkProgram(context.raw, 0, null(), null(), 2, inputs.as_ptr(), None, null_mut(), code));
        assert_eq!(create(link), Err(CL_INVALID_OPERATION));
        compile(&main, second, "");
        let linked = context.link("", &[&main, &helper]).0;
        assert_eq!(devices.map(|device| result_on(&linked, device)), [Ok(1), Ok(2)]);
    });
}
