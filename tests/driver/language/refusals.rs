//! What would give another value than the program asks for is an error, or has a warning.

use crate::client::Context;

fn kernel(body: &str) -> String {
    format!(
        "int max(int a, int b) {{ return a; }}
        kernel void k(uchar4 bytes, char4 chars, int4 ints, ulong2 longs, float4 reals, half2 halves, int n) {{
        {body}
        ; }}"
    )
}

#[track_caller]
fn assert_errors(bodies: &[&str], sentence: &str) {
    for body in bodies {
        let log = Context::new().build_errors(kernel(body), "-w");
        assert!(log.contains(sentence), "{body}: {log}");
    }
}

#[test]
fn a_constant_must_keep_its_value_to_join_a_vector() {
    let bodies = [
        "bytes < 256",
        "-1 == bytes",
        "bytes / 300",
        "bytes += 256",
        "chars & 0x80",
        "bytes && 256",
        "n ? bytes : 256",
        "chars ? bytes : 256",
        "chars ? 1 : 200",
        "ints > 0x80000000",
        "const long far = 1L << 32; ints % far",
        "longs < 1ULL << 64",
        "reals * 1e300",
        "reals / 1e-300",
        "reals == 0.1",
        "halves + 1e6f",
    ];
    assert_errors(&bodies, "would change its value");
    assert_errors(&["bytes < n", "chars ? n : 0", "reals * (double)n", "ints + 0.0f", "ints & 1ULL << n"], "outranks");
    let kept = "bytes < 255; chars + -128; chars ? 1 : -1; ints & 0x7fffffffu; longs + -1; reals < 0.5;
        reals * NAN; bytes = 255";
    assert_eq!(Context::new().build(kernel(kept), "").log(), "");
}

#[test]
fn an_argument_is_not_cut_for_a_namesake_of_a_builtin() {
    assert_errors(&["max(1.5f, 1)", "max(reals.x, 0.5)", "max(1L << 40, n)"], "more than one overload of 'max'");
}

#[test]
fn pragmas_and_attributes_that_change_a_result_are_not_ignored() {
    let bodies = [
        "#pragma OPENCL SELECT_ROUNDING_MODE rtz",
        "#pragma STDC FENV_ROUND FE_UPWARD",
        "#pragma clang fp reassociate(off) eval_method(double)",
        "#pragma options align=packed",
        "typedef int wide __attribute__((__mode__(V4SI)))",
        "int x __attribute__((cleanup(max)))",
        "__attribute__((address_space(3))) int x",
    ];
    assert_errors(&bodies, "is not supported");
}

#[test]
fn what_128_bits_cannot_do_is_an_error() {
    assert_errors(&["typedef long long v __attribute__((ext_vector_type(2)))"], "no vectors of 'long long'");
    assert_errors(&["#if 0x10000000000000000\n#endif", "0x100000000000000000000000000000000"], "does not fit");
    assert_errors(&["enum { A = ~0ULL, B }", "enum { A = -1, B = ~0ULL }"], "integer type");
    assert_errors(&["int a[1ULL << 64]", "int a[] = { [0 ... 1ULL << 64] = 1 }"], "beyond the limit");
}

#[test]
fn lost_bits_have_a_warning() {
    for (body, sentence) in [
        ("popcount(1ULL << n)", "'unsigned long long' has 128 bits, of which 'popcount' takes the low 64"),
        ("longs < 1ULL << n", "of which 'ulong2' takes the low 64"),
        ("as_double(1LL << n)", "of which 'double' takes the low 64"),
        ("local unsigned long long sum; atom_add(&sum, 1UL)", "takes this for a pointer to 'ulong'"),
        ("typedef unsigned long long size_t", "'size_t' keeps its 64 bits"),
        ("long double x", "'long double' is taken as 'double'"),
        ("1.0L", "'long double' is taken as 'double'"),
        ("__builtin_sqrtl(2)", "'long double' is taken as 'double'"),
        ("reals * 0.1", "this 'double' is rounded to 'float'"),
        ("max(get_global_id(0), n)", "this 'ulong' is narrowed to 'int' for the program's own 'max'"),
    ] {
        let log = Context::new().build(kernel(body), "").log();
        assert!(log.contains(sentence), "{body}: {log}");
    }
}

#[test]
fn ties_of_empty_assembly_that_are_no_plain_copy() {
    let bodies = [
        r#"asm("" : "=r"(n) : "0"(reals.x))"#,
        r#"int m = 1; asm("" : "=r"(n), "=r"(m) : "0"(m), "1"(n))"#,
        r#"asm("" : [x] "=r"(n) : "[x]"(ints.x))"#,
    ];
    assert_errors(&bodies, "is not supported");
}
