//! What a machine with many cores gets, by counting tasks and threads.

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
        println!("{}", threads_started_by(|| kernel.run(ITEMS, [object(&buffer)])));
        assert!(buffer.read::<i32>() == [1; ITEMS]);
    };
    // A launch that loses its CPU looks long, and rightly gets all threads then. So one narrow launch is enough.
    assert!((0..50).any(|_| stdout_of(&[MANY], count).trim().parse::<usize>().unwrap() <= 16));
}

#[test]
fn a_launch_that_is_far_longer_than_the_last_gets_all_threads() {
    stdout_of(&[MANY], || {
        let source = "kernel void k(global uint *p) {
            uint i = get_global_id(0), x = i;
            for (uint trip = p[i]; trip > 0; trip--) x = x * 3 + 1;
            p[i] = x;
        }";
        let kernel = Context::new().build(source, "").kernel("k");
        let (mut first, mut second) = ([0u32], vec![20_000u32; 1 << 15]);
        let started = threads_started_by(|| {
            (0..3).for_each(|_| kernel.run(1, [output(&mut first)]));
            kernel.run(second.len(), [output(&mut second)]);
        });
        assert!(started >= 32, "{started}");
        assert_eq!(second[7], (0..20_000).fold(7u32, |x, _| x.wrapping_mul(3).wrapping_add(1)));
    });
}

#[test]
fn a_large_copy_at_creation_is_spread() {
    stdout_of(&[MANY], || {
        let (context, values) = (Context::new(), (0..4 << 20).collect::<Vec<u32>>());
        assert_eq!(threads_started_by(|| drop(context.buffer(&values[..1 << 18]))), 0);
        let mut buffer = None;
        assert!(threads_started_by(|| buffer = Some(context.buffer(&values))) >= 32);
        assert!(buffer.unwrap().read::<u32>() == values);
    });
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
