//! What is an error only where it may run.

use cl_sys::CL_SUCCESS;

use crate::client::{Context, output};

fn program(body: &str) -> String {
    format!(
        r#"int absent(void); extern constant int unknown;
        static int endless(int n) {{ return endless(n); }}
        static int foreign(int n) {{ __asm__ volatile("bfind %0, %1;" : [r] "=r"(n) : "r"((n)) : "cc"); return n; }}
        kernel void k(global int *out) {{ int n = *out; const int off = 0; {body} *out = 7; }}"#
    )
}

const FAULTS: [(&str, &str); 4] = [
    ("absent()", "never defined"),
    ("unknown", "not defined"),
    ("endless(n)", "is recursive"),
    ("foreign(n)", "<source>:3:37: error: inline assembly is not supported"),
];

#[test]
fn code_that_cannot_run_does_no_harm() {
    let dead = "if (off) n = X; while (0) n += X; n += 0 && X; n += 1 ? 2 : X; if (n && 0) n = X; if (1) {} else n = X;
        switch (-2) { case 0: n = X; case -3 ... -1: break; default: n = X; } goto end; n = X; end:;";
    let source = program(&dead.replace('X', &FAULTS.map(|fault| fault.0).join(" + ")));
    let context = Context::new();
    let (linked, code) = context.link("", &[&context.source(&source).compiled("")]);
    assert_eq!(code, CL_SUCCESS, "{}", linked.log());
    for program in [context.build(&source, ""), linked] {
        let mut out = [1];
        program.kernel("k").run(1, [output(&mut out)]);
        assert_eq!(out, [7]);
    }
}

#[test]
fn a_label_brings_code_back_into_reach() {
    for (fault, sentence) in FAULTS {
        let source = program(&format!("if (0) {{ back: n = {fault}; }} if (n) goto back;"));
        let log = Context::new().build_errors(source, "");
        assert!(log.contains(sentence), "{log}");
    }
}

#[test]
fn assembly_is_refused_where_another_program_may_call_it() {
    let (context, source) = (Context::new(), "void f(void) { __asm__(\"nop\"); }");
    context.build(source, "");
    let part = context.source(source);
    assert_ne!(part.compile("", &[]), CL_SUCCESS);
    assert!(part.log().contains("1:16: error: inline assembly is not supported"), "{}", part.log());
}
