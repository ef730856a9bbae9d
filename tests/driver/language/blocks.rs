//! What blocks and pipes may not do, and programs that have other uses for their words.

use crate::client::{Context, output};

const PRELUDE: &str = "typedef int (^unary)(int); typedef struct { int a; } record;
    kernel void k(global int *o, read_only pipe int in, write_only pipe int out, queue_t q, local int *l) {
    int n = o[0]; float f; ndrange_t r = ndrange_1D(1); unary b = ^(int x) { return x + n; };\n";

#[test]
fn wrong_uses_are_errors_that_say_why() {
    let cases = [
        ("unary c;", "needs a block as its initialiser"),
        ("extern unary c;", "cannot be 'extern'"),
        ("static unary c = ^(int x) { return n; };", "cannot capture variables"),
        ("b = b;", "cannot assign to"),
        ("^{ n = 1; };", "cannot assign to something that is 'const'"),
        ("^{ b(1); };", "cannot capture the block 'b'"),
        ("(n ? b : b)(1);", "'?:' cannot take"),
        ("(o[1]++, b)(1);", "must be a block literal or the name of a block"),
        ("&b;", "has no address"),
        ("unary *p;", "no pointer to 'int (^)(int)'"),
        ("unary all[2];", "no array of it"),
        ("struct s { unary u; };", "a member cannot have the type"),
        ("void take(unary u);", "a parameter cannot have the type"),
        ("unary give(void);", "a function cannot return"),
        ("unary c = ^(float x) { return 1; };", "cannot convert 'int (^)(float)' to 'int (^)(int)'"),
        ("^{ if (n) return 1; return 1.0f; };", "an earlier 'return' of the block gives 'int'"),
        ("for (;;) ^{ break; };", "'break' must be inside a loop"),
        ("^{ goto away; }; away:;", "away"),
        ("b(1, 2);", "takes 1 argument"),
        ("enqueue_kernel(q, 0, r, b, 4);", "takes only pointers to local memory"),
        ("enqueue_kernel(q, 0, r, ^(local void *p) {});", "takes 5 arguments"),
        ("enqueue_kernel(q, 0, r);", "takes 4 arguments"),
        ("enqueue_kernel(q, 0, 1, ^{});", "cannot convert 'int' to 'ndrange_t'"),
        ("enqueue_kernel(q, 0, r, n);", "must be a block literal"),
        ("void missing(void); enqueue_kernel(q, 0, r, ^{ missing(); });", "'missing' is declared, but never defined"),
        ("q + 1;", "'+' cannot take 'queue_t'"),
        ("clk_event_t e = q;", "cannot convert 'queue_t' to 'clk_event_t'"),
        ("(queue_t)n;", "cannot cast 'int' to 'queue_t'"),
        ("read_pipe(out, &n);", "'read_pipe' cannot take 'write_only pipe int'"),
        ("reserve_write_pipe(in, 1);", "cannot take 'read_only pipe int'"),
        ("read_pipe(in, &f);", "takes a pointer to 'int'"),
        ("read_pipe(in, (const int *)&n);", "takes a pointer to 'int'"),
        ("read_pipe(in);", "takes 2 arguments"),
        ("write_pipe(o, &n);", "must be a pipe"),
        ("commit_read_pipe(in, n);", "cannot convert 'int' to 'reserve_id_t'"),
        ("pipe int p;", "a pipe can only be a parameter"),
        ("in = in;", "cannot assign to"),
        ("void both(read_write pipe int p);", "either read_only or write_only"),
        ("void pointers(pipe int *p);", "no pointer to"),
        ("void images(pipe image2d_t p);", "the packets of a pipe cannot be"),
    ];
    let context = Context::new();
    for (body, sentence) in cases {
        let log = context.build_errors(format!("{PRELUDE}{body} }}"), "-cl-std=CL3.0 -w");
        assert!(log.contains(sentence), "{body}: {log}");
    }
    let log = context.build_errors("kernel void k() { ^{}(); }", "-cl-std=CL1.2");
    assert!(log.contains("a block needs -cl-std=CL2.0 or later"), "{log}");
    let source = format!("{PRELUDE} enqueue_kernel(q, 0, r, ^{{ o[0] = l[0]; }}); }}");
    let log = context.build(source, "-cl-std=CL2.0").log();
    assert!(log.contains("captures 'l', whose memory an enqueued kernel cannot reach"), "{log}");
}

#[test]
fn a_block_sees_an_array_itself_and_not_a_copy() {
    let source = "kernel void k(global int *o) {
        int list[3] = { 1, 2, 3 };
        int (^last)(void) = ^{ return list[2] + (int)sizeof(list); };
        list[2] = 30;
        o[0] = last();
    }";
    let mut result = [0];
    Context::new().build(source, "-cl-std=CL2.0").kernel("k").run(1, [output(&mut result)]);
    assert_eq!(result, [42]);
}

#[test]
fn their_words_can_still_be_names() {
    let source = "typedef struct pipe { int size; } pipe;
        typedef struct { int first; } queue_t;
        int read_pipe(pipe p) { return p.size; }
        int enqueue_kernel(const queue_t *q) { return q->first; }
        kernel void k(global int *o) {
            pipe p = { 2 };
            queue_t q = { 40 };
            int ndrange_t = 100;
            o[0] = read_pipe(p) + enqueue_kernel(&q) + ndrange_t;
        }";
    for options in ["-Werror", "-cl-std=CL2.0", "-cl-std=CL3.0"] {
        let mut result = [0];
        Context::new().build(source, options).kernel("k").run(1, [output(&mut result)]);
        assert_eq!(result, [142]);
    }
}
