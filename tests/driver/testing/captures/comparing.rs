//! The report on outputs that differ, and other drivers.

use std::fs;

use super::{Desk, EQUAL, add_three_times, host, library};
use crate::client::*;
use crate::toolchain::tool;

fn store_numbers() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef double real;
        typedef struct { char tag; real pair[2]; } Item;
        kernel void k(global float3 *f, global half *h, global Item *items) {
            f[1] = (float3)(as_float(0x3f800000 + NEAR), NEAR ? -0.0f : 0.0f, as_float(0x7fc00000 + NEAR));
            ((global int *)f)[3] = NEAR;
            for (int i = 0; i < 8; i++) h[i] = as_half((short)(0x3c00 + FAR * i));
            items[1].pair[1] = FAR ? NAN : 1;
            items[0].tag = -FAR;
        }";
    let arguments = [input(&[0_f32; 8]), input(&[0_u16; 8]), input(&[0_u64; 6])];
    Context::new().build(source, "-DNEAR=0 -DFAR=0").kernel("k").run(1, arguments);
}

#[test]
fn differences_are_named_by_element_and_measured_in_ulps() {
    let (host, desk) = (host(store_numbers), Desk::new());
    desk.run(&host, &["--capture", "k"]).passes();
    let all = desk.replay(&["k-1.capture", "--build-options", "-UNEAR -UFAR -DNEAR=2 -DFAR=1"]).passes();
    let expected = "\
The outputs differ from the captured ones:
  argument 0 'f': 1 of 2 elements, by up to 2 ulps
            captured   replayed
    f[1].x       1.0  1.0000002  2 ulps
    f[1].y       0.0       -0.0  the sign of zero
  argument 1 'h': 7 of 8 elements, by up to 7 ulps
          captured   replayed
    h[1]       1.0  1.0009766  1 ulp
    h[2]       1.0  1.0019531  2 ulps
    h[3]       1.0  1.0029297  3 ulps
    h[4]       1.0  1.0039063  4 ulps
    h[5]       1.0  1.0048828  5 ulps
    h[7]       1.0  1.0068359  7 ulps
  argument 2 'items': 2 of 2 elements
                      captured  replayed
    items[0].tag             0        -1
    items[1].pair[1]       1.0       NaN  NaN
";
    assert_eq!(all.stdout.split_once('\n').unwrap().1, expected);
    let near = |ulps| desk.replay(&["k-1.capture", "--build-options", "-UNEAR -DNEAR=2", "--ulps", ulps]);
    near("2").passes().prints("The outputs agree with the captured ones, up to 2 ulps.");
    assert!(!near("1").exits(1).stdout.contains("sign of zero"));
}

#[test]
fn another_driver_that_differs_fails_the_replay() {
    let host = host(|| {
        let source = "kernel void k(global float *x) { *x = as_float(as_int(*x) + get_max_sub_group_size()); }";
        Context::new().build(source, "-cl-std=CL2.0").kernel("k").run(Range::new([64]).local([64]), [input(&[1_f32])]);
    });
    let desk = Desk::new();
    fs::write(desk.path("other.icd"), library()).unwrap();
    fs::write(
        desk.path("one.cl"),
        "kernel void k(global float *x) { *x = as_float(0x3f800000 + get_max_sub_group_size()); }",
    )
    .unwrap();
    desk.run(&host, &["--capture", "k"]).passes();
    let with = |ulps| desk.replay(&["k-1.capture", "--source=one.cl", "--as=amd", "--on=other.icd", ulps]);
    with("--check").exits(1).prints("differ from CraneCL's:\n  argument 0 'x': 1 of 1 elements, by up to 32 ulps");
    with("--ulps=10000").passes().prints("agree with CraneCL's, up to 32 ulps.");
}

#[test]
fn another_driver_may_crash_or_hang() {
    const DRIVER: &str = "#include <dlfcn.h>
        #include <signal.h>
        #include <string.h>
        #include <unistd.h>
        __attribute__((constructor)) static void start(int count, char **words) {
            if (strcmp(words[1], \"probe\")) FAULT;
        }
        void *clGetExtensionFunctionAddress(const char *name) {
            return ((void *(*)(const char *))dlsym(dlopen(REAL, RTLD_NOW), __func__))(name);
        }";
    let (host, desk) = (host(add_three_times), Desk::new());
    desk.run(&host, &["--capture", "add"]).passes();
    fs::write(desk.path("driver.c"), DRIVER).unwrap();
    let faults = [
        ("raise(SIGILL)", "60", "has crashed"),
        ("_exit(0)", "60", "has ended"),
        ("pause()", "1", "stopped after 1 s"),
    ];
    for (fault, seconds, sentence) in faults {
        let macros = [format!("-DFAULT={fault}"), format!("-DREAL=\"{}\"", library())];
        tool(desk.0.path(), "cc", &["-shared", "-fPIC", "driver.c", "-o", "driver.so", &macros[0], &macros[1]]);
        let replay = desk.replay(&["add-1.capture", "--on", "driver.so", "--on-timeout", seconds]).exits(3);
        replay.says(sentence);
        replay.prints(EQUAL);
    }
    desk.replay(&["add-1.capture", "--on", "./driver.c"]).exits(2).says("driver.c cannot be used");
    desk.replay(&["add-1.capture", "--on", "no such driver"]).exits(2).says("--on is \"no such driver\", but");
}
