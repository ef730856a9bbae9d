//! Races between commands, and the host's own accesses. Most cases are a program with a switch that puts its bug in.

mod bytes;
mod cost;
mod loading;
mod mappings;
mod order;
mod recorded;
mod semaphores;
mod svm;
mod transfers;
mod usm;

use std::ptr::{null, null_mut};

use cl_sys::*;

use super::hosts::buffer;
use super::*;
use crate::client::*;

const CASE: &str = "CRANECL_TEST_CASE";
const ITEMS: usize = 256;
const BYTES: usize = 4 * ITEMS;
const PATTERN: i32 = 0x7ff5_a5a5;

const SOURCE: &str = "#define G get_global_id(0)
    kernel void fill(global int *a) { a[G] = 7; }
    kernel void twice(global int *b, global const int *a) { b[G] = 2 * a[G]; }
    kernel void spaced(global int *a, int step, int first) { a[G * step + first] = 7; }
    kernel void count(global int *a) { atomic_inc(a); }
    kernel void follow(global ulong *links) { ((global int *)links[0])[G] = 7; }";

/// Two in-order queues on the first of two devices.
struct Rig {
    context: Context,
    devices: [cl_device_id; 2],
    queues: [Queue; 2],
    program: Program,
}

/// A name, the program, and what the one finding says if the bug is in.
type Case = (&'static str, fn(&Rig, bool), &'static str);

impl Rig {
    fn new() -> Rig {
        let mut devices = [null_mut(); 2];
        check(cl!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 2, devices.as_mut_ptr(), null_mut())));
        let context = Context::of(&devices);
        let queues = [(); 2].map(|()| context.new_queue(0));
        Rig { program: context.build(SOURCE, "-cl-std=CL3.0"), context, devices, queues }
    }

    fn zeros(&self) -> Memory {
        self.context.buffer(&[0; ITEMS])
    }

    fn fill(&self, queue: &Queue, memory: &Memory, after: &[&Event]) -> Event {
        launch(&self.program.kernel("fill"), queue, ITEMS, &[object(memory)], after)
    }

    /// A launch that reads all of a buffer.
    fn consume(&self, queue: &Queue, memory: &Memory, after: &[&Event]) -> Event {
        launch(&self.program.kernel("twice"), queue, ITEMS, &[object(&self.zeros()), object(memory)], after)
    }
}

fn launch(kernel: &Kernel, queue: &Queue, range: impl Into<Range>, args: &[Arg], after: &[&Event]) -> Event {
    (0..).zip(args).for_each(|(index, arg)| check(kernel.set(index, arg)));
    kernel.enqueue(queue, range, after).unwrap()
}

fn flush(queue: &Queue) {
    check(cl!(clFlush(queue.raw)));
}

fn finish(queue: &Queue) {
    check(cl!(clFinish(queue.raw)));
}

fn start_read(queue: &Queue, memory: &Memory, target: *mut i32, after: &[&Event]) -> Event {
    enqueue!(clEnqueueReadBuffer(queue.raw, memory.raw, 0, 0, BYTES, target.cast()), after * after).unwrap()
}

fn start_write(queue: &Queue, memory: &Memory, source: *const i32, after: &[&Event]) -> Event {
    enqueue!(clEnqueueWriteBuffer(queue.raw, memory.raw, 0, 0, BYTES, source.cast()), after * after).unwrap()
}

fn peek(address: *const i32) -> i32 {
    // SAFETY: the tests pass memory that exists, whether or not OpenCL lets them use it.
    unsafe { address.read_volatile() }
}

fn poke(address: *mut i32, value: i32) {
    // SAFETY: as above.
    unsafe { address.write_volatile(value) }
}

/// All programs together must pass without their bugs, and each must have its finding with it. That must not depend on
/// whether commands run at once, or are held back until the host waits.
fn verify(kind: &str, cases: &[Case]) {
    let host = host(|| {
        let (rig, chosen) = (Rig::new(), std::env::var(CASE).ok());
        for &(name, program, _) in cases.iter().filter(|(name, ..)| chosen.as_ref().is_none_or(|chosen| chosen == name))
        {
            eprintln!("{name}");
            program(&rig, chosen.is_some());
            rig.queues.iter().chain([&*rig.context.queue]).for_each(finish);
        }
    });
    for schedule in [&[][..], &["--shuffle=1"]] {
        let options = [&["--check", "--as=gpu", "--devices=2", "--allow-empty"], schedule].concat();
        host.run(&options).passes();
        for (name, _, sentence) in cases {
            let outcome = host.run_with(&options, &[(CASE, name)]);
            let kinds: Vec<_> = outcome.errors().into_iter().map(|(_, kind)| kind).collect();
            assert_eq!((outcome.status, kinds), (1, vec![kind.to_owned()]), "{name} {schedule:?}: {}", outcome.stderr);
            outcome.says(sentence);
        }
    }
}
