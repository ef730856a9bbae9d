//! Warnings about likely mistakes. `testing/dialects/` compares more of them with clang's.

use crate::client::Context;

fn kernel(body: &str) -> String {
    format!("enum side {{ LEFT, RIGHT }}; void f(global int *p, int i, float x, enum side side) {{ int a[4]; {body} }}")
}

#[test]
fn likely_mistakes_get_a_warning_that_can_be_an_error_or_silenced() {
    let context = Context::new();
    for (name, body, sentence) in [
        ("format", r#"printf("%5d", x);"#, "'%5d' does not print 'float'"),
        ("format", r#"printf("%v2hld", (int4)i);"#, "'%v2hld' does not print 'int4'"),
        ("format", r#"printf("%*d", i);"#, "printf has no argument for '%*d'"),
        ("format", r#"printf("%%d", i);"#, "does not use this argument"),
        ("format", r#"printf("%é", i);"#, "'%é' is not a conversion of printf"),
        ("return-type", "} int g(int i) { if (i) return 1;", "'g' should return 'int', but can reach its end"),
        ("array-bounds", "a[4] = 1;", "the index 4 is outside 'int[4]'"),
        ("array-bounds", "i = ({ int b[2][2]; b[1][-1]; });", "the index -1 is outside 'int[2]'"),
        ("constant-conversion", "uchar c = 300;", "300 becomes 44 as 'uchar'"),
        ("constant-conversion", "i = -1.5f;", "-1.5 becomes -1 as 'int'"),
        ("constant-conversion", "} constant short s = 40000; void g() {", "40000 becomes -25536 as 'short'"),
        ("unused-value", "float2 v = (1.0f, 2.0f);", "a vector is written '(float2)(a, b)'"),
        ("parentheses", "if (i = *p) x = 0;", "an assignment as a condition"),
        ("unsequenced", "p[i++] = i;", "'i' is changed and used here in no defined order"),
        ("unsequenced", "i = i++ + 1;", "'i' is changed and used here in no defined order"),
    ] {
        let log = context.build(kernel(body), "").log();
        assert!(log.contains(sentence) && log.matches(": warning: ").count() == 1, "{body}: {log}");
        assert!(context.build_errors(kernel(body), "-Werror").contains(sentence));
        context.build(kernel(body), &format!("-Werror -Wno-{name}"));
        context.build(format!("#pragma clang diagnostic ignored \"-W{name}\"\n{}", kernel(body)), "-Werror");
    }
}

#[test]
fn a_pragma_silences_a_warning_up_to_its_pop() {
    let body = "\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Warray-bounds\"\na[5] = 1;
        #pragma GCC diagnostic pop\na[6] = 1;";
    let log = Context::new().build(kernel(body), "").log();
    assert!(!log.contains("index 5") && log.contains("index 6"), "{log}");
}

#[test]
fn what_programs_do_on_purpose_gets_none() {
    for body in [
        r#"printf("%-+5.2f %#x %lu %c %s %v4hhu %p 100%%", x, i, sizeof a, 'a', "b", (uchar4)1, p);"#,
        "} int g(enum side s) { switch (s) { case LEFT: return 1; case RIGHT: return 2; }",
        "} int g(int i) { while (true) { if (i--) return 1; }",
        "} int g(int i) { if (i) return 1; __builtin_trap();",
        "} int g(int i) { again: if (i--) return 1; goto again;",
        "if (sizeof a > 16) a[4] = 1; if (i && 0) a[5] = 1; i = 0 && a[6]; i = 1 ? 0 : a[7]; i = sizeof a[8];",
        "switch (2) { case 8: a[7] = 0; } int *end = &a[4]; return; a[9] = 1;",
        "uchar c = -1; char d = 0xff; uint u = -2; ulong m = ~0ULL; c = (uchar)300; c &= ~0x80; i = 2.0f;",
        "for (i = 0, x = 1; i < 4; i++, x *= 2) {} i = ((void)x, 1);",
        "\n#define SECOND(a, b) (a, b)\ni = SECOND(1, 2); while ((i = *p++)) {}",
        "i = abs(i++); *p++ = i++; i += i; a[0] = i++ && i--; i = (i++, 2); i = i++ ? 1 : 2;",
    ] {
        assert_eq!(Context::new().build(kernel(body), "").log(), "", "{body}");
    }
}
