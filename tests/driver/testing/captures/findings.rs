//! The findings of a launch come again in its replay.

use std::ptr::{null, null_mut};

use cl_sys::*;

use super::{Desk, EQUAL, host};
use crate::client::*;
use crate::testing::room;

#[test]
fn the_first_launch_with_a_finding_keeps_its_uninitialised_bytes() {
    let host = host(|| {
        let source = "kernel void k(global int *a, global int *out, int i) {\n if (a[i] > 3)\n *out = 1; }";
        let context = Context::new();
        // SAFETY: the write has the size that it claims, and blocks.
        let half_set = unsafe {
            let raw = create(|code| clCreateBuffer(context.raw, 0, 32, null_mut(), code)).unwrap();
            check(clEnqueueWriteBuffer(context.queue.raw, raw, 1, 4, 12, room(&mut [5; 3]), 0, null(), null_mut()));
            context.adopt_memory(raw)
        };
        let kernel = context.build(source, "").kernel("k");
        [1, 3, 4, 0].into_iter().for_each(|i| kernel.run(1, [object(&half_set), input(&[0]), scalar(i)]));
    });
    let desk = Desk::new();
    let run = desk.run(&host, &["--check", "--capture-finding", "--capture", "k:2"]).exits(1);
    assert_eq!(desk.names_in("."), ["k-2.capture", "k-3.capture"]);
    desk.replay(&["k-2.capture", "--check"]).passes().prints(EQUAL);
    let replay = desk.replay(&["--check", "k-3.capture"]).exits(1);
    assert_eq!([run.errors(), replay.errors()], [0; 2].map(|_| [(2, "uninitialised".into())].into()));
    ["had a finding: uninitialised at <source>:2:", EQUAL].into_iter().for_each(|text| replay.prints(text));
    assert!(!replay.stderr.contains("was launched"), "{}", replay.stderr);
}

#[test]
fn flags_bounds_the_profile_and_rare_kinds_carry_over() {
    let host = host(|| {
        let source = "kernel void k(global int *fixed, global int *two, int most) {
                fixed[0] = 1;
                two[2] = 1;
                two[0] = most + 1;
                two[1] = get_max_sub_group_size();
            }";
        let (context, flags) = (Context::new(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR);
        // SAFETY: the contents have this size.
        let fixed = create(|code| unsafe { clCreateBuffer(context.raw, flags, 4, room(&mut 0), code) }).unwrap();
        let arguments = [scalar(fixed), input(&[0; 2]), scalar(i32::MAX)];
        context.build(source, "-cl-std=CL2.0").kernel("k").run(Range::new([64]).local([64]), arguments);
    });
    let desk = Desk::new();
    let run = desk.run(&host, &["--check", "all,overflow", "--as", "amd", "--capture-finding"]).exits(1);
    let kinds = [(2, "access"), (3, "out-of-bounds"), (4, "overflow")];
    assert!(kinds.iter().all(|&(line, kind)| run.errors().contains(&(line, kind.into()))), "{}", run.stderr);
    let replay = desk.replay(&["k-1.capture", "--check"]).exits(1);
    assert_eq!(replay.errors(), run.errors());
    replay.prints(EQUAL);
}

#[test]
fn a_launch_that_fails_or_never_ends_leaves_its_inputs() {
    let host = host(|| {
        let source =
            "kernel void crash(global int *p) { *p = 1; } kernel void spin(volatile global int *p) { while (*p); }";
        let context = Context::new();
        let program = context.build(source, "");
        assert!(program.kernel("crash").try_run(1, [scalar(0_usize)]).is_err());
        let (spin, one) = (program.kernel("spin"), context.buffer(&[1]));
        check(spin.set(0, &object(&one)));
        spin.enqueue(&context.queue, 1, &[]).unwrap();
        // SAFETY: it takes only a handle.
        check(unsafe { clFlush(context.queue.raw) });
        while !std::path::Path::new("spin-1.capture").exists() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        // SAFETY: it only ends the process.
        unsafe { libc::_exit(0) };
    });
    let desk = Desk::new();
    desk.run(&host, &["--capture-finding", "--capture", "spin"]).exits(1);
    desk.replay(&["crash-1.capture"]).exits(1).prints("The launch has failed, as the captured one did.");
    desk.replay(&["spin-1.capture", "--timeout", "0.1"]).exits(1).says("error[timeout]");
    desk.replay(&["spin-1.capture", "--build-options", "-Dwhile=if"]).passes().prints("never ended");
}
