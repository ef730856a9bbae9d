//! Kernels that enqueue others.

use cl_sys::*;

use super::both_front_ends;
use crate::client::{Context, Range, input, object, output, scalar};

#[test]
fn a_sort_that_enqueues_its_halves_has_ended_when_its_event_has() {
    let source = "void sort(global int *a, int n) {
            if (n < 2) return;
            int pivot = a[n - 1], less = 0;
            for (int i = 0; i < n; i++) if (a[i] <= pivot) { int x = a[i]; a[i] = a[less]; a[less++] = x; }
            global int *upper = a + less;
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ sort(a, less - 1); });
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ sort(upper, n - less); });
        }
        kernel void k(global int *a, int n) { sort(a, n); }";
    let (context, mut random) = (Context::new(), fastrand::Rng::with_seed(2));
    let _default = context.device_queue(true, None);
    for program in both_front_ends(&context, source) {
        let mut values: Vec<i32> = (0..3000).map(|_| random.i32(..)).collect();
        let mut expected = values.clone();
        expected.sort_unstable();
        program.kernel("k").run(1, [output(&mut values), scalar(3000)]);
        assert!(values == expected);
        assert_eq!(info!(query_text, clGetProgramInfo(program.raw, CL_PROGRAM_KERNEL_NAMES)), "k");
    }
}

#[test]
fn a_child_gets_its_range_its_local_memory_and_all_that_it_captures() {
    let source = "typedef struct { char c; double d; } record;
        kernel void k(global long *out, constant int *table, queue_t queue) {
            record r = { 1, 20 };
            float3 v = (float3)(0, 0, 300);
            bool flag = table[0] == 4000;
            size_t offset[2] = { 5, 7 }, size[2] = { 12, 4 }, group[2] = { 4, 2 };
            enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(offset, size, group), ^(local void *a, local void *b) {
                local long *xs = a, *ys = b;
                size_t own = get_local_linear_id();
                xs[own] = get_global_id(0), ys[own] = get_global_id(1);
                barrier(CLK_LOCAL_MEM_FENCE);
                out[get_global_linear_id()] =
                    r.c + (int)r.d + (int)v.z + (flag ? table[0] : 0) + 10000 * xs[7 - own] + 1000000 * ys[7 - own];
            }, 64u, 64u);
        }";
    let context = Context::new();
    let queue = context.device_queue(false, None);
    for program in both_front_ends(&context, source) {
        let mut out = [0_i64; 48];
        program.kernel("k").run(1, [output(&mut out), input(&[4000]), object(&queue)]);
        let expected = |index: i64| 4321 + 10_000 * (5 + ((index % 12) ^ 3)) + 1_000_000 * (7 + ((index / 12) ^ 1));
        assert_eq!(out[..], (0..48).map(expected).collect::<Vec<_>>());
    }
}

#[test]
fn events_order_children_and_wait_for_their_descendants() {
    let source = "#define NOTE(digit) own[0] = own[0] * 10 + digit
        kernel void k(global long *log) {
            global long *own = log + 4 * get_global_id(0);
            queue_t q = get_default_queue();
            ndrange_t one = ndrange_1D(1);
            clk_event_t gate = create_user_event(), first, both[2], marker;
            enqueue_kernel(q, 0, one, 1, &gate, &first, ^{
                NOTE(2);
                enqueue_kernel(q, 0, ndrange_1D(1), ^{ NOTE(3); });
            });
            capture_event_profiling_info(first, CLK_PROFILING_COMMAND_EXEC_TIME, own + 2);
            both[0] = first, both[1] = gate;
            enqueue_marker(q, 2, both, &marker);
            enqueue_kernel(q, 0, one, 1, &marker, NULL, ^{ NOTE(4); own[1] = own[2] > 0 && own[3] >= own[2]; });
            enqueue_kernel(q, 0, one, ^{ NOTE(1); set_user_event_status(gate, CL_COMPLETE); release_event(gate); });
            release_event(first), release_event(marker);
        }";
    let context = Context::new();
    let _default = context.device_queue(true, None);
    for program in both_front_ends(&context, source) {
        let mut log = [[0_i64; 4]; 100];
        program.kernel("k").run(100, [output(&mut log)]);
        assert!(log.iter().all(|own| own[..2] == [1234, 1]), "{log:?}");
    }
}

#[test]
fn a_failed_enqueue_says_why_only_with_debug_information() {
    let source = "kernel void k(global int *codes, queue_t small) {
            ndrange_t one = ndrange_1D(1);
            clk_event_t none = CLK_NULL_EVENT, made;
            void (^nothing)(void) = ^{};
            codes[0] = enqueue_kernel(get_default_queue(), 0, one, nothing);
            codes[1] = enqueue_kernel(small, 0, ndrange_1D(1 << 20, 1 << 20), nothing);
            codes[2] = enqueue_kernel(small, 0, one, 1, &none, NULL, nothing);
            codes[3] = enqueue_kernel(small, 0, one, 1, NULL, NULL, nothing);
            codes[4] = enqueue_marker(small, 0, NULL, &made);
            codes[5] = enqueue_kernel(small, 0, one, ^(local void *p) {}, 0u);
            codes[6] = enqueue_kernel(small, 0, one, ^(local void *p) {}, 1u << 30);
            while ((codes[7] = enqueue_kernel(small, 0, one, nothing)) == CLK_SUCCESS) codes[8]++;
            codes[9] = get_default_queue() == CLK_NULL_QUEUE && !is_valid_event(none) && small != CLK_NULL_QUEUE;
            codes[10] = get_kernel_sub_group_count_for_ndrange(ndrange_1D(200, 100), nothing);
            codes[11] = get_kernel_work_group_size(nothing);
        }";
    let context = Context::new();
    let small = context.device_queue(false, Some(1024));
    for (options, failures) in [("-g", [-102, -160, -57, -57, -57, -51, -5, -161]), ("", [-101; 8])] {
        let kernel = context.build(source, &format!("-cl-std=CL3.0 {options}")).kernel("k");
        let mut codes = [0; 12];
        kernel.run(1, [output(&mut codes), object(&small)]);
        assert_eq!((&codes[..8], &codes[8..]), (&failures[..], &[16, 1, 4, 4096][..]));
    }
}

#[test]
fn a_child_that_cannot_end_fails_the_hosts_command() {
    let cases = [
        ("", "waits for an event that can never end"),
        ("set_user_event_status(gate, -7);", "has not run, because a user event was set to -7"),
        ("set_user_event_status(gate, CL_COMPLETE);", "the kernel 'k.block1' "),
    ];
    for (ending, sentence) in cases {
        let source = format!(
            "kernel void k(global int *nowhere) {{
                clk_event_t gate = create_user_event();
                enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 1, &gate, NULL, ^{{ *nowhere = 1; }});
                {ending}
            }}"
        );
        let context = Context::new();
        let _default = context.device_queue(true, None);
        let outcome = context.build(source, "-cl-std=CL2.0").kernel("k").try_run(1, [scalar(0_usize)]);
        let messages = context.messages();
        assert!(outcome.is_err() && messages.contains(sentence), "{ending}: {outcome:?} {messages}");
    }
}

#[test]
fn blocks_of_linked_units_and_of_binaries_keep_their_own_kernels() {
    let unit = |name: &str, digit: u32| {
        format!(
            "static void note(global int *p) {{ enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{{ *p = {digit}; }}); }}
            void {name}(global int *p) {{ note(p); }}"
        )
    };
    let main = "void a(global int *), b(global int *); kernel void k(global int *p) { a(p); b(p + 1); }";
    let context = Context::new();
    let _default = context.device_queue(true, None);
    let units = [main, &unit("a", 1), &unit("b", 2)].map(|unit| context.source(unit).compiled("-cl-std=CL2.0"));
    let (linked, code) = context.link("", &units.each_ref());
    assert_eq!(code, CL_SUCCESS, "{}", linked.log());
    for program in [context.binary(&linked.to_binary()).unwrap().built(""), linked] {
        let mut digits = [0; 2];
        program.kernel("k").run(Range::new([1]), [output(&mut digits)]);
        assert_eq!(digits, [1, 2]);
    }
}

#[test]
fn a_child_reads_an_image_that_it_has_captured() {
    let source = "kernel void k(read_only image1d_t image, sampler_t sampler, global int *out) {
            enqueue_kernel(get_default_queue(), 0, ndrange_1D(4), ^{
                out[get_global_id(0)] = read_imagei(image, sampler, (int)get_global_id(0)).x;
            });
        }";
    let context = Context::new();
    let _default = context.device_queue(true, None);
    let image = context.image(CL_MEM_OBJECT_IMAGE1D, [CL_R, CL_SIGNED_INT32], [3, 1, 1], &[5, 6, 7]);
    let (sampler, mut out) = (context.sampler(false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST), [0; 4]);
    context.build(source, "-cl-std=CL2.0").kernel("k").run(1, [object(&image), object(&sampler), output(&mut out)]);
    assert_eq!(out, [5, 6, 7, 7]);
}

#[test]
fn a_block_captures_a_variable_in_local_memory_as_a_copy() {
    let source = "kernel void k(global int *out) {
            local int shared;
            shared = 4;
            int (^peek)(void) = ^{ return shared; };
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{
                enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ out[2] = shared; });
            });
            shared = 5;
            out[0] = peek(), out[1] = shared;
        }";
    let (context, mut out) = (Context::new(), [0; 3]);
    let _default = context.device_queue(true, None);
    context.build(source, "-cl-std=CL2.0").kernel("k").run(1, [output(&mut out)]);
    assert_eq!(out, [4, 5, 4]);
}
