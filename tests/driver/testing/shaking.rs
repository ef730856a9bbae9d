//! Shuffled orders, planned failures and time limits.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use cl_sys::*;

use super::hosts::buffer;
use super::*;
use crate::client::*;

#[test]
fn a_seed_decides_the_order_of_groups_and_of_unordered_commands() {
    let host = host(|| {
        let context = Context::new();
        let source =
            "kernel void k(global int *log, int first) { log[1 + atomic_inc(log)] = first + get_global_id(0); }";
        let (kernel, mut groups) = (context.build(source, "").kernel("k"), [0; 12]);
        kernel.run(Range::new([11]).local([1]), [output(&mut groups), scalar(0)]);
        let (queue, log) = (context.new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), context.buffer(&[0; 8]));
        check(kernel.set(0, &object(&log)));
        let launch = |number: i32, after: &[&Event]| {
            check(kernel.set(1, &scalar(number)));
            kernel.enqueue(&queue, 1, after).unwrap()
        };
        let events = [0, 1, 2, 3, 4, 5].map(|number| launch(number, &[]));
        launch(6, &[&events[0]]);
        check(cl!(clFinish(queue.raw)));
        let commands = &log.read::<i32>()[1..];
        assert_eq!(groups[1..].iter().copied().collect::<BTreeSet<_>>(), (0..11).collect());
        assert!(commands.iter().position(|&number| number == 0) < commands.iter().position(|&number| number == 6));
        println!("{groups:?}\n{commands:?}");
    });
    let [one, again, other] = ["1", "1", "2"].map(|seed| host.run(&["--shuffle", seed]).passes().stdout);
    assert_eq!(one, again);
    assert_eq!(one.lines().zip(other.lines()).filter(|(one, other)| one != other).count(), 2);
}

#[test]
fn shuffled_commands_progress_after_a_flush() {
    let host = host(|| {
        let (context, flag) = (Context::new(), AtomicBool::new(false));
        let source = context.buffer(&[1u8]);
        enqueue!(clEnqueueReadBuffer(context.queue.raw, source.raw, 0, 0, 1, flag.as_ptr().cast())).unwrap();
        assert!(!flag.load(Ordering::Relaxed));
        check(cl!(clFlush(context.queue.raw)));
        let nap = || std::thread::sleep(std::time::Duration::from_millis(10));
        assert!(std::iter::repeat_with(nap).take(6000).any(|()| flag.load(Ordering::Relaxed)));
    });
    host.run(&["--shuffle", "0"]).passes();
}

#[test]
fn the_nth_call_fails() {
    let host = host(|| {
        let context = Context::new();
        let allocations = [(); 3].map(|()| buffer(&context, 0, 4, null_mut()).err());
        assert_eq!(allocations, [None, Some(CL_MEM_OBJECT_ALLOCATION_FAILURE), None]);
        let program = context.source("kernel void k() {}");
        assert_eq!(program.build(""), CL_BUILD_PROGRAM_FAILURE);
        assert!(program.log().contains("fails on purpose"));
        let kernel = program.built("").kernel("k");
        assert_eq!([(); 4].map(|()| kernel.try_run(1, [])), [Ok(()), Ok(()), Err(CL_OUT_OF_RESOURCES), Ok(())]);
    });
    host.run(&["--fail", "alloc:2,build:1", "--fail", "launch:3"]).passes();
    assert_eq!(host.run(&["--fail", "alloc:0"]).status, 2);
}

#[test]
fn a_kernel_that_never_ends_is_stopped_at_its_line() {
    let source = "kernel void spin(volatile global int *p) {
        int sum = 0;
        while (p[0] == 0) sum++;
        p[1] = sum; }";
    let host = host(|| {
        let kernel = Context::new().build(source, "").kernel("spin");
        assert!(kernel.try_run(1, [output(&mut [0, 0])]).is_err());
        kernel.run(1, [output(&mut [1, 0])]);
        println!("goes on");
    });
    for options in [&["--timeout", "0.5"][..], &["--timeout", "0.5", "--check"]] {
        let outcome = host.run(options);
        assert_eq!((outcome.status, outcome.errors()), (1, [(3, "timeout".into())].into()), "{}", outcome.stderr);
        assert_eq!(outcome.stdout, "goes on\n");
    }
}
