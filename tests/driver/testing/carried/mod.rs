//! Unset bytes that go through global memory, from launch to launch and from buffer to buffer.

use std::ptr::{null, null_mut};

use cl_sys::*;

use super::hosts::{buffer, errors};
use super::kernels::{marks, run_all, ways};
use super::*;
use crate::client::*;
use crate::toolchain::clang_spirv;

const SOURCE: &str = include_str!("kernels.cl");
const BYTES: usize = 16 * 24;
const MAKERS: [&str; 7] = [
    "make",
    "make_some_whole",
    "make_by_members",
    "make_by_words",
    "make_by_constant_words",
    "make_through_a_union",
    "make_asynchronously",
];

struct Bench {
    context: Context,
    program: Program,
}

impl Bench {
    fn new() -> Bench {
        let context = Context::new();
        let program = match std::env::var_os("CRANECL_TEST_SPIRV") {
            Some(_) => context.spirv(&clang_spirv(SOURCE, "-cl-std=CL2.0 -gline-tables-only")).unwrap().built(""),
            None => context.build(SOURCE, ""),
        };
        Bench { context, program }
    }

    fn set(&self) -> Memory {
        self.context.buffer(&[0u8; BYTES])
    }

    /// It does not wait, so later launches get their code before this one has run.
    fn launch(&self, name: &str, to: &Memory, from: &Memory) {
        let kernel = self.program.kernel(name);
        (0..).zip([to, from]).for_each(|(index, memory)| check(kernel.set(index, &object(memory))));
        kernel.enqueue(&self.context.queue, Range::new([16]).local([16]), &[]).unwrap();
    }

    fn copy(&self, to: &Memory, from: &Memory) {
        check(cl!(clEnqueueCopyBuffer(self.context.queue.raw, from.raw, to.raw, 0, 0, BYTES, 0, null(), null_mut())));
    }

    /// Holds back all that `enqueue` does until it has returned.
    fn at_once(&self, enqueue: impl FnOnce()) {
        let (gate, queue) = (self.context.user_event(), self.context.queue.raw);
        check(cl!(clEnqueueMarkerWithWaitList(queue, 1, &gate.raw, null_mut())));
        enqueue();
        gate.set(CL_COMPLETE);
        check(cl!(clFinish(queue)));
    }

    /// A buffer of shapes that lack their `padded_width`.
    fn made(&self, maker: &str) -> Memory {
        let shapes = self.set();
        self.launch(maker, &shapes, &self.set());
        shapes
    }
}

fn line_of(text: &str) -> usize {
    SOURCE.lines().position(|line| line.contains(text)).unwrap() + 1
}

#[test]
fn unset_members_and_padding_may_be_copied_in_any_way() {
    let host = host(|| {
        let bench = Bench::new();
        for maker in MAKERS {
            let (second, third) = (buffer(&bench.context, 0, BYTES, null_mut()).unwrap(), bench.set());
            bench.launch("pass_on_through_words", &second, &bench.made(maker));
            bench.launch("pass_on", &third, &second);
            bench.launch("use_the_rest", &second, &third);
            assert_eq!(second.read::<i64>()[3 * 5 + 1], 1 + 2 * 5, "{maker}");
        }
    });
    ways().into_iter().for_each(|way| _ = host.run_with(&["--check"], &[way]).passes());
}

#[test]
fn an_unset_member_is_found_where_it_is_used_however_it_got_there() {
    let host = host(|| {
        let bench = Bench::new();
        for maker in MAKERS {
            let [second, third, fourth] = [(); 3].map(|()| bench.set());
            bench.at_once(|| {
                bench.launch("pass_on_through_words", &second, &bench.made(maker));
                bench.copy(&third, &second);
                bench.launch("use_in_an_address", &fourth, &third);
            });
            bench.launch("use_as_a_result", &bench.set(), &third);
        }
        bench.launch("use_at_once", &bench.set(), &bench.set());
        bench.launch("give_an_unset_member", &bench.set(), &bench.set());
        check(cl!(clFinish(bench.context.queue.raw)));
    });
    for way in ways() {
        let outcome = host.run_with(&["--check"], &[way]);
        assert_eq!(outcome.errors(), marks(SOURCE), "{way:?}\n{}", outcome.stderr);
        let all = 16 * MAKERS.len() - 8;
        for text in ["padded_width & 1", "= from[G].padded_width;"] {
            let place = format!(":{}:", line_of(text));
            let is_counted = |line: &str| line.contains(&format!(" {all} x uninitialised")) && line.contains(&place);
            assert!(outcome.stderr.lines().any(is_counted), "{way:?}\n{}", outcome.stderr);
        }
        let place = format!(":{}:", line_of("to[G] = shape"));
        let is_origin = |line: &str| line.contains(&place) && line.contains("the kernel 'make' has copied unset bytes");
        assert!(outcome.stderr.lines().any(is_origin), "{way:?}\n{}", outcome.stderr);
    }
}

#[test]
fn whatever_writes_the_bytes_later_sets_them() {
    let host = host(|| {
        let bench = Bench::new();
        let queue = bench.context.queue.raw;
        let fill = |shapes: &Memory, offset, bytes| {
            check(cl!(clEnqueueFillBuffer(queue, shapes.raw, room(&mut 0u8), 1, offset, bytes, 0, null(), null_mut())));
        };
        let remedies: [&dyn Fn(&Memory); 5] = [
            &|shapes| bench.launch("mend", shapes, shapes),
            &|shapes| bench.launch("mend_atomically", shapes, shapes),
            &|shapes| bench.copy(shapes, &bench.set()),
            &|shapes| fill(shapes, 0, BYTES),
            &|shapes| (0..16).for_each(|index| fill(shapes, 24 * index + 20, 4)),
        ];
        for remedy in remedies {
            bench.at_once(|| {
                let shapes = bench.made("make");
                remedy(&shapes);
                bench.launch("use_in_an_address", &bench.set(), &shapes);
            });
        }

        // A launch that gets its code before anything is known of the unset bytes, and runs after they have come.
        let (shapes, gate, other) = (bench.set(), bench.context.user_event(), bench.context.new_queue(0));
        let mend = bench.program.kernel("mend");
        (0..2).for_each(|index| check(mend.set(index, &object(&shapes))));
        let mended = mend.enqueue(&other, 16, &[&gate]).unwrap();
        bench.at_once(|| bench.launch("make", &shapes, &bench.set()));
        gate.set(CL_COMPLETE);
        check(mended.wait());
        bench.at_once(|| bench.launch("use_in_an_address", &bench.set(), &shapes));
    });
    host.run(&["--check"]).passes();
}

#[test]
fn a_plainly_unset_result_is_found_where_it_is_stored() {
    let source = "#define KERNEL(name) kernel void name(global struct P *out, global int *in)
struct P { int sum, n; };
KERNEL(sum) { struct P p; p.n = 1; for (int i = 0; i < in[3]; i++) p.sum += i; if (!get_global_id(0)) *out = p; }
KERNEL(whole) { struct P p; if (in[0]) p.sum = p.n = 1; if (!get_global_id(0)) *out = p; }
KERNEL(assigned) { local int t[1]; struct P p = {t[0], 1}; if (!get_global_id(0)) *out = p; }
KERNEL(vector) { local int3 t[1]; if (!get_global_id(0)) *(global int3 *)out = t[0]; }
KERNEL(right) { int3 t[2]; t[0] = t[1] = 1; if (!get_global_id(0)) *(global int4 *)out = ((int4 *)t)[in[1]]; }";
    let outcome = host(|| run_all(source)).run(&["--check"]);
    assert_eq!(outcome.errors(), errors(&[3, 4, 5, 6], "uninitialised"), "{}", outcome.stderr);
}

#[test]
fn narrow_copies_and_masked_writes_are_followed() {
    let source = "kernel void k(global uchar *to, global uchar *from) {
        int i = get_global_id(0);
        to[i] = i < 8 ? 0 : from[i];
        from[i] = (from[i] & 0xf0) | 3;
        if (from[i] & 2) from[i] = (from[i] & 0x0f) | 0x50;
        if (from[i] == 0x53 && i < 8 && to[i]) to[i] = 1;
        if (to[i]) to[i] = 1; // uninitialised
    }";
    let host = host(|| {
        let context = Context::new();
        let [to, from] = [(); 2].map(|()| buffer(&context, 0, 16, null_mut()).unwrap());
        context.build(source, "").kernel("k").run(16, [object(&to), object(&from)]);
    });
    let outcome = host.run(&["--check"]);
    assert_eq!(outcome.errors(), marks(source), "{}", outcome.stderr);
}
