//! What a machine with many cores gets, by counting tasks and threads.

use cl_sys::*;

use super::*;
use crate::client::*;

const MANY: (&str, &str) = ("CRANECL_THREADS", "64");

/// A thread starts when it is first called, so this is the most that any command has had.
fn threads_started_by(body: impl FnOnce()) -> usize {
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let before = threads();
    body();
    threads() - before
}

/// Whether any of many processes counts as expected. On few real CPUs, a command whose threads lose theirs looks long
/// and rightly gets more, and one may end before all its threads have started.
fn is_ever(expected: impl Fn(usize) -> bool, count: fn() -> usize) -> bool {
    (0..50).any(|_| expected(stdout_of(&[MANY], || println!("{}", count())).trim().parse().unwrap()))
}

#[test]
fn the_number_of_tasks_follows_the_number_of_threads() {
    let source = "kernel void k(global float *p) { p[get_global_id(0)] = pow(p[get_global_id(0)], 2.5f); }";
    let host = host(|| run(source, 1 << 22, [output(&mut vec![1f32; 1 << 22])]));
    let trace = tempfile::NamedTempFile::new().unwrap();
    let tasks = |threads| {
        host.run_with(&["--trace", trace.path().to_str().unwrap()], &[("CRANECL_THREADS", threads)]).passes();
        let text = std::fs::read_to_string(&trace).unwrap();
        text.split_once(" tasks").unwrap().0.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap()
    };
    assert_eq!(["2", "16", "64"].map(tasks), [256, 512, 2048]);
}

#[test]
fn a_launch_starts_only_the_threads_that_it_repays() {
    const ITEMS: usize = 1 << 17;
    let count = || {
        let context = Context::new();
        let kernel = context.build("kernel void k(global int *p) { p[get_global_id(0)] += 1; }", "").kernel("k");
        let buffer = context.buffer(&[0; ITEMS]);
        let started = threads_started_by(|| kernel.run(ITEMS, [object(&buffer)]));
        assert!(buffer.read::<i32>() == [1; ITEMS]);
        started
    };
    assert!(is_ever(|started| started <= 16, count));
}

#[test]
fn a_launch_that_is_far_longer_than_the_last_gets_more_threads() {
    const ITEMS: usize = 1 << 16;
    const TRIPS: u32 = 20_000;
    let count = || {
        let source = "kernel void k(global uint *p, global const uint *trips) {
            uint i = get_global_id(0), x = i;
            for (uint trip = *trips; trip > 0; trip--) x = x * 3 + 1;
            p[i] = x;
        }";
        let (context, mut pair) = (Context::new(), std::ptr::null_mut());
        let (kernel, values) = (context.build(source, "").kernel("k"), context.buffer(&[0u32; ITEMS]));
        let launch = |queue: &Queue, trips: u32| {
            let trips = context.buffer(&[trips]);
            assert_eq!([kernel.set(0, &object(&values)), kernel.set(1, &object(&trips))], [0; 2]);
            assert_eq!(kernel.enqueue(queue, ITEMS, &[]).unwrap().wait(), 0);
        };
        // The first launches, whose time is unknown, would start all threads on the whole device.
        let counts = [CL_DEVICE_PARTITION_BY_COUNTS as isize, 2, 0, 0];
        check(cl!(clCreateSubDevices(device(), counts.as_ptr(), 1, &mut pair, std::ptr::null_mut())));
        (0..3).for_each(|_| launch(&context.queue_on(pair), 0));
        let started = threads_started_by(|| launch(&context.queue, TRIPS));
        assert_eq!(values.read::<u32>()[7], (0..TRIPS).fold(7u32, |x, _| x.wrapping_mul(3).wrapping_add(1)));
        started
    };
    assert!(is_ever(|started| started >= 8, count));
}

#[test]
fn a_large_copy_at_creation_is_spread() {
    let count = || {
        let (context, values) = (Context::new(), Vec::from_iter(0..=250u8).repeat(1 << 17));
        assert_eq!(threads_started_by(|| drop(context.buffer(&values[..1 << 20]))), 0);
        let mut buffer = None;
        let started = threads_started_by(|| buffer = Some(context.buffer(&values)));
        assert!(buffer.unwrap().read::<u8>() == values);
        started
    };
    assert!(is_ever(|started| started >= 8, count));
}

#[test]
fn many_hosts_and_workers_lose_no_launch() {
    stdout_of(&[MANY], || {
        let program = Context::new().build("kernel void k(global int *p) { p[get_global_id(0)] += 1; }", "");
        let launch_often = |items: usize| {
            let (kernel, queue) = (program.kernel("k"), program.context.new_queue(0));
            let buffer = program.context.buffer(&vec![0; items]);
            kernel.set(0, &object(&buffer));
            for round in 1..=200 {
                let event = kernel.enqueue(&queue, items, &[]).unwrap();
                assert!(round % 5 != 0 || event.wait() == 0);
            }
            assert!(buffer.read::<i32>() == vec![200; items]);
        };
        std::thread::scope(|scope| (16..20).for_each(|order| drop(scope.spawn(move || launch_often(1 << order)))));
    });
}
