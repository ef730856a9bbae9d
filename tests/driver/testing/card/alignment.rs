//! Misaligned accesses.

use super::*;

/// For each space: its qualifier, what makes `b` point to 512 aligned bytes in it, and what keeps stores alive.
const SPACES: [(&str, &str, &str); 4] = [
    ("global", "global char *b = (global char *)(o + 64);", ""),
    (
        "local",
        "local long16 l[4]; local char *b = (local char *)l; b[get_local_id(0)] = o[1]; barrier(CLK_LOCAL_MEM_FENCE);",
        "barrier(CLK_LOCAL_MEM_FENCE); o[1] = b[o[8]];",
    ),
    ("private", "long16 l[4]; char *b = (char *)l; for (int i = 0; i < 512; i++) b[i] = o[i];", "o[1] = b[o[8]];"),
    ("constant", "constant char *b = (constant char *)table;", ""),
];

/// `AT(T, N)` is a pointer to a `T`, so many bytes after `b`, which the compiler cannot see through.
#[track_caller]
fn access((space, before, after): (&str, &str, &str), access: &str, expected: Verdict) {
    let top = format!(
        "constant long16 table[4] = {{(long16)(1), (long16)(2)}};\n#define AT(T, N) (({space} T *)(b + N + o[9]))"
    );
    Probe { top: &top, ..body(&format!("{before}\n{access}\n{after}")) }.gives(expected, []);
}

fn read_whole(ty: &str, offset: u32) -> String {
    let width = ty.trim_start_matches(char::is_alphabetic).parse().unwrap_or(0);
    let sum: String = (0..width).map(|lane| format!(" + v.s{lane:x}")).collect();
    format!("{ty} v = *AT({ty}, {offset}); o[0] = {};", if width > 0 { &sum } else { "v + (v >> 32)" })
}

#[test]
fn each_space_needs_the_alignment_of_an_access_up_to_sixteen_bytes() {
    let host = host(|| {
        for space @ (name, ..) in SPACES {
            // A program's constants are read one scalar at a time.
            let of_vector = if name == "constant" { Runs } else { Faults };
            let reads = [("short", 1, Faults), ("int", 2, Faults), ("long", 4, Faults), ("int8", 16, Runs)];
            for (ty, offset, expected) in reads.into_iter().chain([("int2", 4, of_vector), ("int4", 8, of_vector)]) {
                access(space, &read_whole(ty, offset), expected);
            }
            if name != "constant" {
                access(space, "*AT(int, 1) = o[3];", Faults);
                access(space, "*AT(int4, 4) = o[3];", Faults);
                access(space, "*AT(int4, 16) = o[3];", Runs);
            }
        }
        access(SPACES[1], "atomic_inc(AT(int, 2));", Faults);
    });
    host.agrees("nvidia", &[]);
    host.agrees("gpu", &[("CRANECL_BACKEND", "cranelift")]);
}

#[test]
fn a_card_joins_up_to_four_components_that_are_used() {
    let host = host(|| {
        let global = |text: &str, expected| access(SPACES[0], text, expected);
        let faulting = [("char2", 1), ("char3", 2), ("char4", 2), ("char16", 2), ("short3", 4), ("short8", 4)];
        for (ty, offset) in faulting.into_iter().chain([("float3", 8), ("float8", 8), ("double2", 8)]) {
            global(&read_whole(ty, offset), Faults);
        }
        for (ty, offset) in [("char8", 4), ("char16", 8), ("short8", 8), ("float16", 16), ("double4", 16)] {
            global(&read_whole(ty, offset), Runs);
        }
        for (text, expected) in [
            ("o[0] = AT(int4, 4)->x;", Runs),
            ("o[0] = AT(int4, 2)->x;", Faults),
            ("int4 v = *AT(int4, 4); o[0] = v.x + v.w;", Runs),
            ("int4 v = *AT(int4, 4); o[0] = v.x + v.y;", Faults),
            ("int4 v = *AT(int4, 8); o[0] = v.x + v.y;", Runs),
            ("int4 v = *AT(int4, 8); o[0] = v.x + v.y + v.w;", Faults),
            ("AT(int4, 4)->x = o[3];", Faults),
            ("AT(int4, 8)->xy = o[3];", Faults),
            ("*AT(float3, 4) = o[3];", Faults),
            ("*AT(float3, 8) = o[3];", Runs),
            ("int4 v = *AT(int4, 4);", Runs),
            ("if (o[3]) *AT(int4, 4) = 1;", Runs),
            ("int v = *AT(volatile int, 1);", Faults),
            ("o[0] = (char)*AT(int, 1);", Runs),
        ] {
            global(text, expected);
        }
    });
    host.agrees("nvidia", &[]);
}

#[test]
fn builtins_and_structs_need_only_what_their_types_promise() {
    let host = host(|| {
        for (text, expected) in [
            ("int4 v = vload4(0, AT(int, 4)); o[0] = v.x + v.y + v.z + v.w;", Runs),
            ("int4 v = vload4(0, AT(int, 1)); o[0] = v.x + v.y + v.z + v.w;", Faults),
            ("o[0] = as_int(vload4(0, AT(uchar, 1)));", Runs),
            ("vstore4((int4)(o[3]), 0, AT(int, 2));", Faults),
            ("o[0] = vload_half(0, AT(half, 1));", Faults),
            ("o[0] = dot(vloada_half4(0, AT(half, 2)), (float4)(1));", Runs),
            ("atomic_cmpxchg(AT(int, 1), 0, 1);", Faults),
            ("atom_inc(AT(long, 4));", Faults),
            ("struct S { int a, b, c, d; }; *AT(struct S, -64) = *AT(struct S, 4);", Runs),
            ("struct S { int a, b, c, d; }; *AT(struct S, -64) = *AT(struct S, 2);", Faults),
            (
                "struct __attribute__((aligned(16))) S { int a, b, c, d; }; *AT(struct S, -64) = *AT(struct S, 4);",
                Faults,
            ),
            ("struct __attribute__((aligned(16))) S { int a, b, c, d; }; o[0] = AT(struct S, 4)->a;", Runs),
            ("struct S { int a[200]; }; *AT(struct S, 8000) = *AT(struct S, 2);", Faults),
            (
                "struct __attribute__((packed)) S { char c; int a; int4 v; }; AT(struct S, 0)->v = AT(struct S, 0)->a;",
                Runs,
            ),
            ("typedef int4 __attribute__((aligned(4))) loose; *AT(loose, 4) = o[3];", Runs),
            ("int v; __builtin_memcpy(&v, AT(char, 1), 4); o[0] = v;", Runs),
        ] {
            access(SPACES[0], text, expected);
        }
    });
    host.agrees("nvidia", &[]);
}

#[test]
fn a_variable_is_aligned_for_its_use_but_a_local_argument_only_for_its_type() {
    let host = host(|| {
        let read = "a[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); o[0] = dot(((local float4 *)a)[o[2]], 1.0f);";
        body(&format!("local float c[1], a[64]; c[o[1]] = o[2]; {read} o[1] = c[o[3]];")).gives(Runs, []);
        body("char a[8]; for (int i = 0; i < 8; i++) a[i] = o[i] + i; o[0] = *(int *)(a + 1);").gives(Runs, []);
        Probe { more: ", local float *a", ..body(read) }.gives(Faults, [local(256)]);
        Probe { more: ", local float4 *a", ..body(read) }.gives(Runs, [local(512)]);

        let source = "kernel void k(global int *o, local char *a, local char *b, local int *c, local int4 *d) {
            vstore4((int4)((size_t)a, (size_t)b, (size_t)c, (size_t)d) & 15, 0, o);
        }";
        let mut addresses = [0; 4];
        run(source, 1, [output(&mut addresses), local(3), local(3), local(4), local(16)]);
        assert_eq!(addresses, [1025, 1029, 1036, 1056].map(|on_card| on_card % 16));
    });
    host.agrees("nvidia", &[]);
}

/// Its pointers pass through a call, a loop and memory, where only the address can tell.
const INDIRECT: &str = "__attribute__((noinline)) int sum(global const char *bytes, int step) {
    int total = 0;
    for (int i = 0; i < 40; i++, bytes += step)
        total += *(global const int *)bytes;
    return total;
}
__attribute__((noinline)) int first(char **places, int which) { return *(int *)places[which]; }
kernel void k(global int *o, int step) {
    char odd[3] = {0}, bytes[8] = {0}, *places[] = {bytes, bytes + 4, odd};
    o[get_global_id(0)] = sum((global char *)(o + 64), get_global_id(0) == 21 ? step : 4) + first(places, o[99]);
}";

#[test]
fn a_misaligned_access_fails_the_run_with_its_kernel_and_its_line() {
    let host = host(|| {
        let kernel = Context::new().build(INDIRECT, "").kernel("k");
        let outcomes = [8, 6].map(|step| kernel.try_run(32, [output(&mut [0; 256]), scalar(step)]).is_ok());
        println!("{outcomes:?}");
    });
    for lanes in ["1", "16"] {
        let outcome = host.run_with(&["--as", "gpu"], &[("CRANECL_LANES", lanes)]);
        assert_eq!((outcome.status, outcome.errors()), (1, hosts::errors(&[4], "fault")));
        assert_eq!(outcome.stdout, "[true, false]\n");
        outcome.says("the kernel read 4 bytes at a misaligned address");
        outcome.says("in the kernel 'k'");
    }
    let checked = host.run(&["--as", "gpu", "--check"]);
    assert_eq!(checked.errors(), &hosts::errors(&[4], "fault") | &hosts::errors(&[4], "misaligned"));
    let lenient = file_with("unenforced = ['alignment']");
    for options in [&[][..], &["--as", lenient.path().to_str().unwrap()]] {
        assert_eq!(host.run(options).passes().stdout, "[true, true]\n");
    }
}

#[test]
fn an_argument_from_svm_may_be_misaligned() {
    let host = host(|| {
        let context = Context::new();
        let kernel = context.build("kernel void k(global int4 *p) { p[0] = 1; }", "").kernel("k");
        let start = cl!(clSVMAlloc(context.raw, 0, 64, 0));
        for (offset, is_aligned) in [(0, true), (4, false), (16, true)] {
            check(cl!(clSetKernelArgSVMPointer(kernel.raw, 0, start.wrapping_byte_add(offset))));
            assert_eq!(kernel.enqueue(&context.new_queue(0), 1, &[]).unwrap().wait() == CL_SUCCESS, is_aligned);
        }
    });
    host.agrees("nvidia", &[]);
}
