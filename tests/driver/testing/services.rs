//! Pipes and device-side enqueue under the checks and the profiles.

use std::ptr::null;

use cl_sys::*;

use super::kernels::{marks, program_of, ways};
use super::*;
use crate::client::{Context, Range, create, device, object, output};

const BUGGY: &str = include_str!("services.cl");

/// Runs each kernel, with empty pipes of `int`s, and prints what it has written.
fn run_all(source: &str) {
    let context = Context::new();
    let (program, _default) = (program_of(&context, source), context.device_queue(true, None));
    for (name, _) in source.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split_once(')')) {
        let ([to, from, wide], mut out) = ([(); 3].map(|()| context.pipe(4, 256)), [0; 64]);
        let args = [output(&mut out), object(&to), object(&from), object(&wide)];
        _ = program.kernel(name).try_run(Range::new([64]).local([32]), args);
        println!("{name}: {out:?}");
    }
}

fn with_macros(kernels: &str) -> String {
    BUGGY.lines().take(3).chain([kernels]).collect::<Vec<_>>().join("\n")
}

#[test]
fn each_bug_is_found_at_its_line() {
    let host = host(|| run_all(BUGGY));
    for way in ways() {
        let outcome = host.run_with(&["--check"], &[way]);
        assert_eq!(outcome.errors(), marks(BUGGY), "{way:?}\n{}", outcome.stderr);
    }
}

#[test]
fn correct_kernels_pass_with_the_same_results() {
    let source = with_macros(
        "KERNEL(in_groups) {
            int x = get_global_id(0);
            reserve_id_t id = work_group_reserve_write_pipe(to, get_local_size(0));
            write_pipe(to, id, get_local_id(0), &x);
            work_group_commit_write_pipe(to, id);
            if (read_pipe(from, &x) != 0) out[get_global_id(0)] = x;
        }\nKERNEL(a_chain_of_events) {
            global int *own = out + get_global_id(0);
            clk_event_t before = create_user_event(), after;
            set_user_event_status(before, CL_COMPLETE);
            for (int i = 1; i < 4; i++, release_event(before), before = after)
                ENQUEUE(ndrange_1D(1), 1, &before, &after, ^{ *own = *own * 10 + i; });
            release_event(before);
        }\nKERNEL(atomics_and_reads) {
            ENQUEUE(ndrange_1D(3), ^{ atomic_add(out, out[1] + 1); });
        }",
    );
    let host = host(|| run_all(&source));
    let unchecked = host.run(&[]).passes().stdout;
    assert!(unchecked.contains("[123, 123, ") && unchecked.contains("[192, 0, "), "{unchecked}");
    for way in ways() {
        assert_eq!(host.run_with(&["--check"], &[way]).passes().stdout, unchecked, "{way:?}");
    }
    let folder = tempfile::tempdir().unwrap();
    let profile = folder.path().join("card.toml");
    std::fs::write(&profile, "without = []").unwrap();
    assert_eq!(host.run(&["--check", "--shuffle=1", "--as", profile.to_str().unwrap()]).passes().stdout, unchecked);
}

#[test]
fn what_a_child_writes_counts_as_set_for_a_launch_that_is_already_enqueued() {
    let host = host(|| {
        let source = "kernel void parent(global int *p) {
                enqueue_kernel(get_default_queue(), 0, ndrange_1D(15), ^{ p[get_global_id(0)] = 1; });
            }
            kernel void reader(global int *p, global int *out) {
                if (p[get_global_id(0) % 15]) out[get_global_id(0)] = 1;
                if (p[get_global_id(0)]) out[get_global_id(0)] = 2;
            }";
        let context = Context::new();
        let (program, _default) = (context.build(source, "-cl-std=CL2.0"), context.device_queue(true, None));
        let unset = hosts::buffer(&context, CL_MEM_READ_WRITE, 64, std::ptr::null_mut()).unwrap();
        let (gate, parent, reader) = (context.user_event(), program.kernel("parent"), program.kernel("reader"));
        let out = context.buffer(&[0; 16]);
        [parent.set(0, &object(&unset)), reader.set(0, &object(&unset)), reader.set(1, &object(&out))]
            .into_iter()
            .for_each(crate::client::check);
        parent.enqueue(&context.queue, 1, &[&gate]).unwrap();
        reader.enqueue(&context.queue, 16, &[]).unwrap();
        gate.set(CL_COMPLETE);
        context.finish();
    });
    let outcome = host.run(&["--check"]);
    assert_eq!(outcome.errors(), [(6, "uninitialised".to_owned())].into(), "{}", outcome.stderr);
}

#[test]
fn a_reservation_that_is_left_open_and_an_enqueue_that_fails_are_reported() {
    let source = with_macros(
        "KERNEL(forgetful) { reserve_write_pipe(to, 1); }\nKERNEL(hopeful) { ENQUEUE(ndrange_1D(1 << 20, 1 << 20), ^{}); }",
    );
    let outcome = host(|| run_all(&source)).run(&["--check"]);
    assert_eq!(outcome.errors(), [(4, "invalid-call".to_owned())].into(), "{}", outcome.stderr);
    outcome.says("ends with a reservation in a pipe that it has not committed");
    outcome.says("nothing is enqueued, because the block cannot run on this range");
}

#[test]
fn the_time_limit_ends_a_family_that_never_does() {
    let source =
        with_macros("void again(void) { ENQUEUE(ndrange_1D(1), ^{ again(); }); }\nKERNEL(endless) { FIRST; again(); }");
    let outcome = host(|| run_all(&source)).run(&["--timeout", "0.5"]);
    assert_eq!(outcome.status, 1, "{}", outcome.stderr);
    outcome.says("is still enqueuing children after 0.5 s");
}

#[test]
fn a_typical_gpu_has_neither() {
    let host = host(|| {
        let context = Context::new();
        assert_eq!(create(|code| cl!(clCreatePipe(context.raw, 0, 4, 4, null(), code))), Err(CL_INVALID_OPERATION));
        assert_eq!(cl!(clSetDefaultDeviceCommandQueue(context.raw, device(), context.queue.raw)), CL_INVALID_OPERATION);
        let on_device = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0];
        let queue =
            create(|code| cl!(clCreateCommandQueueWithProperties(context.raw, device(), on_device.as_ptr(), code)));
        assert_eq!(queue, Err(CL_INVALID_QUEUE_PROPERTIES));
        for name in [CL_DEVICE_MAX_PIPE_ARGS, CL_DEVICE_MAX_ON_DEVICE_QUEUES] {
            let limit: u32 = info!(query, clGetDeviceInfo(device(), name));
            assert_eq!(limit, 0);
        }
        let log = context.build_errors("kernel void k() { ^{}(); }", "-cl-std=CL3.0");
        assert!(log.contains("needs __opencl_c_device_enqueue, which the device does not have"), "{log}");
        context.build_errors("kernel void k(read_only pipe int p) {}", "-cl-std=CL3.0");
    });
    ["gpu", "nvidia", "mobile", "minimal"].into_iter().for_each(|name| _ = host.run(&["--as", name]).passes());
}
