//! How a finding is reached: through calls and macros, and from the host.

use std::ptr::null_mut;

use cl_sys::*;

use super::*;
use crate::client::*;

const CALLERS: &str = "#define AT(p, i) p[i]
#define PAIR(p, i) (AT(p, i) + AT(p, i + 1))
int load(global const int *p, int i) { return AT(p, i); }
int twice(global const int *p, int i) { return 2 * load(p, i); }
kernel void k(global int *out, global const int *in) {
    out[0] = load(in, -1);
    out[1] = twice(out, 9);
    out[2] = load(in, 0) + PAIR(in, 3);
    #pragma cranecl ignore out-of-bounds
    out[3] = twice(in, 7);
}";

fn launch(source: &str, items: usize) {
    Context::new().build(source, "").kernel("k").run(items, [output(&mut [0; 4]), input(&[1; 4])]);
}

/// The headings of the report, without the name of the source.
fn headings(outcome: &Outcome) -> Vec<String> {
    outcome.stderr.lines().filter_map(|line| line.strip_prefix("<source>:")).map(String::from).collect()
}

#[test]
fn each_caller_of_a_helper_has_its_own_finding() {
    let outcome = host(|| launch(CALLERS, 1)).run_twice(&["--check"]);
    let error = "error[out-of-bounds]: read of 4 bytes at offset";
    let expected = [
        &format!("3:47: {error} -4 is before the start of the buffer 'in' (16 bytes)"),
        "1:19: note: expanded from the macro 'AT'",
        "6:14: note: in 'load', which is called here",
        &format!("3:47: {error} 36 is past the end of the buffer 'out' (16 bytes)"),
        "1:19: note: expanded from the macro 'AT'",
        "4:52: note: in 'load', which is called here",
        "7:14: note: in 'twice', which is called here",
        &format!("8:28: {error} 16 is past the end of the buffer 'in' (16 bytes)"),
        "2:32: note: expanded from the macro 'PAIR'",
        "1:19: note: expanded from the macro 'AT'",
    ];
    assert_eq!(headings(&outcome), expected);
    outcome.says("2 x out-of-bounds at <source>:3:47 in 'k' through <source>:1:19, <source>:6:14\n");
}

#[test]
fn both_sides_of_a_race_have_their_calls() {
    let source = "void put(global int *p, int x) { *p = x; }
        kernel void k(global int *out, global const int *in) {
            if (get_global_id(0) == 0) put(out, 1);
            if (get_global_id(0) == 1) put(out, 2);
        }";
    let headings = headings(&host(|| launch(source, 2)).run(&["--check"]));
    let mut lines: Vec<_> = headings.iter().map(|heading| &heading[..1]).collect();
    lines.sort_unstable();
    assert_eq!(lines, ["1", "1", "3", "4"], "{headings:?}");
}

#[test]
fn calls_that_stay_in_a_large_kernel_are_named_too() {
    let levels: String =
        (1..=15).map(|n| format!("uint f{n}(uint x) {{ return f{0}(f{0}(x) + 1); }} ", n - 1)).collect();
    let bulk = ["i * i"; 400].join(" ^ ");
    let source = format!(
        "uint f0(uint x) {{ return (x * 5 + 1) ^ x >> 3; }} {levels}
        int load(global const int *p, int i) {{ return ({bulk}) + p[i]; }}
        int outer(global const int *p, int i) {{ return load(p, 0) +
            load(p, i); }}
        kernel void k(global int *out, global const int *in) {{
            out[0] = f15(in[0]) + outer(in, 1) + load(in, 2);
            out[1] = outer(in, 4);
            out[2] = load(in, 5);
        }}"
    );
    let headings = headings(&host(|| launch(&source, 1)).run(&["--check"]));
    let lines: Vec<_> = headings.iter().map(|heading| &heading[..1]).collect();
    assert_eq!(lines, ["2", "4", "7", "2", "8"], "{headings:?}");
}

#[test]
fn a_helper_that_fails_for_every_caller_does_not_flood_the_report() {
    let source = format!(
        "int load(global const int *p) {{ return p[4]; }} kernel void k(global int *out, global const int *in) {{ {} }}",
        "out[0] += load(in); ".repeat(40)
    );
    let outcome = host(|| launch(&source, 1)).run(&["--check"]);
    outcome.says("errors in 32 places");
    outcome.says(" 9 x out-of-bounds");
}

#[test]
fn a_suppression_that_matches_nothing_gets_a_warning() {
    let (host, known) = (host(|| launch(CALLERS, 1)), tempfile::NamedTempFile::new().unwrap());
    let lines = "out-of-bounds <source>:6\nout-of-bounds <source>:99\ndata-race kernel:k\n* <source>:1\n";
    std::fs::write(&known, lines).unwrap();
    let path = known.path().to_str().unwrap();
    let variables = [("CRANECL_CHECK", "out-of-bounds"), ("CRANECL_SUPPRESS", path)];
    let alone = outcome(command(&host.0[0]).args(&host.0[1..]).envs(variables));
    for outcome in [host.run_twice(&["--check=out-of-bounds", "--suppress", path]).passes(), alone.passes()] {
        outcome.says("in line 2, the suppression \"out-of-bounds <source>:99\" has matched nothing\n");
        assert_eq!(outcome.stderr.matches("warning").count(), 1, "{}", outcome.stderr);
    }
}

#[test]
fn a_probe_gets_no_note_and_a_mistake_does() {
    let outcome = host(|| {
        let (context, mut answer) = (Context::new(), [0_u64; 8]);
        let buffer = context.buffer(&[0]);
        let (answer, vendors_own) = (room(&mut answer), 0x4000);
        assert_eq!(cl!(clGetDeviceInfo(device(), vendors_own, 64, answer, null_mut())), CL_INVALID_VALUE);
        assert_eq!(cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_GPU, 0, null_mut(), &mut 0)), CL_DEVICE_NOT_FOUND);
        assert_eq!(cl!(clGetDeviceInfo(device(), CL_DEVICE_NAME, 1, answer, null_mut())), CL_INVALID_VALUE);
        assert_eq!(cl!(clGetMemObjectInfo(buffer.raw, CL_IMAGE_WIDTH, 64, answer, null_mut())), CL_INVALID_VALUE);
    })
    .run(&["--check=api"]);
    assert_eq!(outcome.stderr.matches("note[api]").count(), 2, "{}", outcome.stderr);
    outcome.says("clGetMemObjectInfo fails");
}

const NATIVE_HOST: &str = r#"#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
__attribute__((noinline)) void solve(cl_command_queue queue, cl_kernel kernel) {
    clEnqueueNDRangeKernel(queue, kernel, 1, 0, &(size_t){8}, 0, 0, 0, 0);
    clFinish(queue);
}
int main(void) {
    const char *source = "kernel void k(global int *p) {\n"
                         "    p[get_global_id(0)] = 1;\n"
                         "}\n";
    cl_context context = clCreateContextFromType(0, CL_DEVICE_TYPE_ALL, 0, 0, 0);
    cl_device_id device;
    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, 0);
    cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
    clBuildProgram(program, 0, 0, 0, 0, 0);
    cl_kernel kernel = clCreateKernel(program, "k", 0);
    cl_mem buffer = clCreateBuffer(context, 0, 16, 0, 0);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    solve(clCreateCommandQueue(context, device, 0, 0), kernel);
}
"#;

#[test]
fn a_native_caller_is_named_as_far_as_its_program_tells() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("host.c"), NATIVE_HOST).unwrap();
    for (option, note) in [
        ("-g", "\nhost.c:4:5: note: the kernel was launched here, in 'solve'\n"),
        ("-O2", "\n./host:0:0: note: the kernel was launched in 'solve'\n"),
        ("-s", "\n./host:0:0: note: the kernel was launched in '+0x"),
    ] {
        let words = [option, "host.c", "-o", "host", "-lOpenCL"];
        assert!(Command::new("cc").args(words).current_dir(&folder).status().unwrap().success());
        let outcome =
            outcome(cranecl_run(&["--check"]).arg("./host").current_dir(&folder).env_remove("CRANECL_SOURCES"));
        outcome.says("host.c:9:51: error[out-of-bounds]");
        outcome.says(note);
    }
}
