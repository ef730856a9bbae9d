//! Indices and pointers that are huge on their way to an element.

use std::ptr::null_mut;

use cl_sys::*;

use crate::client::{Context, Range, check, input, object, output, run, scalar};

#[test]
fn terms_that_would_overflow_in_another_order_reach_their_element() {
    let source = "kernel void k(global int *out, global const int *in, global const int *back, int now, int lead) {
        for (int j = 0; j < back[2]; j++) out[get_global_id(0)] += in[now + back[j] + lead];
    }";
    let (mut sums, back) = ([0; 40], [-i32::MAX, -i32::MAX + 1, 2]);
    run(source, 40, [output(&mut sums), input(&[1, 20, 300, 4000]), input(&back), scalar(i32::MAX - 1), scalar(3)]);
    assert_eq!(sums, [4300; 40]);
}

#[test]
fn large_terms_cancel_for_elements_of_every_size() {
    for (ty, bytes) in [("uchar", 1), ("ushort", 2), ("int3", 16), ("long8", 64)] {
        let source = format!(
            "kernel void k(global int *out, global const {ty} *table, global const int *stamps, int n) {{
                int stamp = stamps[get_global_id(0)];
                for (int j = 0; j < n; j++) out[get_global_id(0)] += *(global const uchar *)&table[stamp + stamps[64 + j]];
            }}"
        );
        let stamps: Vec<_> =
            (0..64).map(|id| 2_000_000_000 + id * 7 % 50).chain([-2_000_000_000, -1_999_999_999]).collect();
        let (table, mut sums): (Vec<_>, _) = ((0..40_000).map(|at| (at / bytes) as u8).collect(), [0; 64]);
        run(&source, 64, [output(&mut sums), input(&table), input(&stamps), scalar(2)]);
        assert!((0..).zip(sums).all(|(id, sum)| sum == id * 7 % 50 * 2 + 1), "{ty}: {sums:?}");
    }
}

#[test]
fn a_signed_index_wraps_like_any_other_sum() {
    let source = "kernel void k(global int *out, int a, int b) { int id = get_global_id(0); out[a + id + b] = id; }";
    let mut ids = [-1; 50];
    run(source, 50, [output(&mut ids), scalar(i32::MIN), scalar(i32::MIN)]);
    assert!(ids.into_iter().eq(0..50));
}

#[test]
fn a_pointer_far_outside_its_object_keeps_its_value_and_comes_back() {
    let source = "kernel void k(global long *chunk) {
        global long *whole = chunk - get_global_offset(0), *own = whole;
        for (int round = 0; round < get_global_size(0) / 50; round++) own += get_global_id(0) / 2;
        own[get_global_id(0) % 2] = whole < chunk ? chunk - whole : -1;
    }";
    let kernel = Context::new().build(source, "").kernel("k");
    for offset in [5, (1 << 31) - 50, 1 << 31, (1 << 32) - 50, 5 << 32] {
        let mut distances = [0; 100];
        kernel.run(Range::new([100]).offset([offset]), [output(&mut distances)]);
        assert_eq!(distances, [offset; 100]);
    }
}

#[test]
fn the_distance_between_two_objects_leads_from_one_to_the_other() {
    let source = "kernel void k(global int *a, global int *b) {
        size_t id = get_global_id(0);
        b[id] = 1;
        a[b - a + id] = 2;
        a[id] = b[id];
    }";
    // Buffers of such different sizes lie far apart.
    let (mut small, mut large) = ([0; 64], vec![0; 1 << 22]);
    run(source, 64, [output(&mut small), output(&mut large)]);
    assert_eq!(small, [2; 64]);
}

#[test]
fn the_address_of_a_variable_can_come_back_as_an_argument() {
    let source = "global int counter;
        kernel void tell(global ulong *address) { *address = (ulong)&counter; }
        kernel void k(global int *out, global int *alias) { counter = 1; *alias = 2; *out = counter; }";
    let program = Context::new().build(source, "-cl-std=CL3.0");
    let (mut address, out) = ([0_usize], program.context.buffer(&[0]));
    program.kernel("tell").run(1, [output(&mut address)]);
    let kernel = program.kernel("k");
    check(kernel.set(0, &object(&out)));
    // SAFETY: the variable lives as long as the program.
    check(unsafe { clSetKernelArgSVMPointer(kernel.raw, 1, address[0] as *const _) });
    assert_eq!(kernel.enqueue(&program.context.queue, 1, &[]).unwrap().wait(), CL_COMPLETE);
    assert_eq!(out.read::<i32>(), [2]);
}

#[test]
fn an_index_that_wraps_between_neighbours_reaches_both_ends_of_a_huge_object() {
    const BYTES: usize = 1 << 34;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: it asks for new memory, of which only a few pages are touched.
    let memory = unsafe { libc::mmap(null_mut(), BYTES, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    assert_ne!(memory, libc::MAP_FAILED);
    let cases = [
        ("uint", "uint", 0, u32::MAX - 4),
        ("int", "uint", BYTES / 2, i32::MAX as u32 - 4),
        ("uint", "ushort2", 0, u32::MAX - 4),
    ];
    for (round, (index, element, middle, first)) in (1..).zip(cases) {
        let source = format!(
            "kernel void k(global {element} *p, uint first) {{
                {index} at = first + (uint)get_global_id(0);
                p[at] += as_{element}((uint)get_global_id(0));
            }}"
        );
        let context = Context::new();
        let kernel = context.build(source, "").kernel("k");
        // SAFETY: the pointer and the words lie in the mapping.
        let ends = unsafe {
            check(clSetKernelArgSVMPointer(kernel.raw, 0, memory.add(middle)));
            check(kernel.set(1, &scalar(first)));
            assert_eq!(kernel.enqueue(&context.queue, 64, &[]).unwrap().wait(), CL_COMPLETE);
            (0..64).map(|id| *memory.cast::<u32>().add((BYTES / 4 - 5 + id) % (BYTES / 4))).collect::<Vec<_>>()
        };
        assert!((0..).zip(&ends).all(|(id, &word)| word == round * id), "{index} and {element}: {ends:?}");
    }
    // SAFETY: nothing uses it any more.
    unsafe { libc::munmap(memory, BYTES) };
}
