//! What the build log says.

use insta::assert_snapshot;

use crate::client::Context;

/// The first line of each message, for programs that have one fault on each line.
fn headings(source: &str, options: &str) -> String {
    let log = Context::new().build_errors(source, options);
    log.lines().filter_map(|line| line.strip_prefix("<source>:")).collect::<Vec<_>>().join("\n")
}

#[test]
fn errors_of_all_stages_come_in_order_with_their_lines() {
    let source = "#define HALVE(x) ((x) % 2.0f)
kernel void k(global flaot *in, global int *out) {
\tint größe = missing + missing
\tint größe;
\tout[0] = HALVE(3);
#error stop \x1b[31m here
\tfor (int i = 0; i < ; i++) { out[i] = 1; }
\tout[1] = (1 + ;
\tin[0] = *größe;
}";
    assert_snapshot!(Context::new().build_errors(source, ""));
}

#[test]
fn faults_of_extensions_are_named() {
    let faults = [
        ("switch (n) { case 1 ... 5: case 5 ... 6:; }", "already has a case for 5"),
        ("int a[4] = { [2 ... 4] = 1 };", "has no element 4"),
        ("int a[4] = { [2 ... 1] = 1 };", "this range is empty"),
        ("__auto_type a;", "'__auto_type' declares one plain variable"),
        ("enum e : uchar { A = 256 };", "'uchar' cannot hold 256"),
        ("enum e : uchar; enum e : int { A };", "'enum e' was declared to be stored as 'uchar'"),
        ("const k = 1; k++;", "the type is missing here, and is taken to be 'int'"),
        ("typedef int v __attribute__((vector_size(10)));", "a vector has 2, 3, 4, 8 or 16"),
        ("__builtin_memcpy(\"text\", &n, 1);", "'__builtin_memcpy' cannot take"),
        ("__builtin_shufflevector((int2)1, (int2)2, 4, 0);", "'__builtin_shufflevector' cannot take"),
        ("__builtin_add_overflow(1.0f, 1, &n);", "'__builtin_add_overflow' cannot take"),
        ("__builtin_bswap32();", "takes 1 argument"),
        ("__asm__(\"nop\");", "inline assembly is not supported"),
        ("asm volatile(\"mov %0, 1\" : \"=r\"(n));", "inline assembly is not supported"),
        ("__atomic_fetch_add((global short *)0, 1, 0);", "'__atomic_fetch_add' cannot take"),
        ("__atomic_add_fetch(n, 1, 0);", "'__atomic_add_fetch' cannot take"),
        ("union u { float f; }; (union u)n;", "cannot cast 'int' to 'union u'"),
        ("L'ab';", "a wide character constant has one character"),
        ("} int f(a) int a, b; {", "this name is not among the parameters"),
        ("\n#define F(...) __VA_OPT__(\n", "__VA_OPT__ takes tokens in parentheses"),
    ];
    for (body, sentence) in faults {
        let log = headings(&format!("kernel void k(int n) {{ {body} }}"), "");
        assert!(log.contains(sentence), "{body}: {log}");
    }
}

#[test]
fn a_long_line_shows_only_around_the_caret() {
    let padding = "out[0] = 1; ".repeat(1000);
    assert_snapshot!(
        Context::new()
            .build_errors(format!("#line 7 \"made.cl\"\nvoid f(int *out) {{ {padding} oops; {padding} }}"), "")
    );
}

#[test]
fn warnings_can_be_silenced_or_made_errors() {
    let source = "#pragma OPENCL EXTENSION cl_vendor_magic : enable
#define N 1
#define N 2
int __attribute__((sparkly(1, fast))) f(const int *p) { float *q = p; int a[1] = { 1, 2 }; }";
    let context = Context::new();
    assert_snapshot!(context.build(source, "").log());
    assert_eq!(context.build(source, "-w").log(), "");
    assert_eq!(context.build_errors(source, "-Werror").matches(": error: ").count(), 6);
}

#[test]
fn faults_of_directives() {
    let source = "#define\n#define F(a, a) a\n#define G(a) #b\n#define H ## x\n#define J(a, b) a##b\nJ(;, ;) J(1)\n\
        #if 1 +\n#elif 1 / 0\n#elif 1.5\n#else\n#else\n#endif\n#endif\n#frobnicate\n#line x\n@ '\n#ifdef OPEN\n";
    assert_snapshot!(headings(source, ""));
    assert_snapshot!(headings("#include <absent.h>\nnot reached", ""), @"1:2: error: cannot find the file 'absent.h': name its directory with -I");
    assert_snapshot!(headings("int f(); /* open", ""), @"1:10: error: this comment is never closed");
}

#[test]
fn faults_of_declarations() {
    let source = "int variable;
constant int unset;
int f(int); constant int computed = f(1);
float f(int);
kernel int returns() { return 0; }
kernel void arguments(int *p, bool b, event_t e) {}
struct bits { int a : 3; };
struct twice { int a; float a; struct twice inner; };
void (*pointer)(void);
void variadic(int n, ...) {}
void lengths(int n) { int a[n], b[-1], c[]; }
void spaces(global int x) { local int a; global int b; private local int c; }
kernel void nested() { { local int a; } local int b = 1; image2d_t image; }
void lists() { int a[2] = { [2] = 1 }, b[2] = 1; struct { int x; } s = { .y = 1 }; }
long float wrong; register int kept;
_Static_assert(sizeof(int) == 8, \"too small\");
kernel __attribute__((reqd_work_group_size(1, 0, 1), aligned(3))) void attributes(read_write image2d_t i) {}";
    assert_snapshot!(headings(source, ""));
}

#[test]
fn faults_of_expressions_and_statements() {
    let source = "struct s { int a; }; void g(int *p);
int f(float4 v, int4 w, global int *p, constant int *c, struct s t, const int k) {
v + w; w * 0.5f; v % v; ~v; v = w; (int4)v;
v.xq; v.s4; v.xx = 1; &v.x; (float4)(1, 2); if (v) {}
g(p); g(); (local int *)p; as_int(v); sin(t); dot(v, w); nothing(1);
*c = 1; k++; 1 = 2; t.b; t->a; p.a; k[1]; p[1.0f]; k(1);
1e; 08; 1uu; 999999999999999999999999999999999999999; '';
break; continue; case 1: goto nowhere; twice: twice: return;
switch (k) { case 1: case 1: case k: default: default: ; } switch (1.0f) {}
goto inside; ({ inside: 1; });
}";
    assert_snapshot!(headings(source, ""));
}

#[test]
fn recursion_and_missing_functions_are_located() {
    let source = "int odd(int n); int absent(void); int unreached(int n) { return unreached(n); }
int even(int n) { return n ? odd(n - 1) : 1; }
int odd(int n) { return n ? even(n - 1) : absent(); }
kernel void k(global int *out) { *out = even(*out); }";
    assert_snapshot!(headings(source, ""));
}
