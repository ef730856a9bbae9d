//! Programs that repeat one thing so often that work growing with its square would not end.

use crate::client::{self, output};

#[track_caller]
fn value_of(declarations: &str, body: &str) -> i32 {
    let mut out = [1];
    client::run(&format!("{declarations}\nkernel void k(global int *out) {{ {body} }}"), 1, [output(&mut out)]);
    out[0]
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

#[test]
fn nested_attributes_are_checked_once_for_all_declarators() {
    let nest = |open: &str, close: &str| format!("*out = {}4{};", open.repeat(60), close.repeat(60));
    let bodies = [
        (nest("_Alignof(struct { __attribute__((aligned(", "))) char a, b; })"), 4),
        (nest("sizeof(({ __attribute__((aligned(", "))) int a, b; a; }))"), 4),
        (nest("sizeof(({ typedef __attribute__((vector_size(", "))) short a, b; (b)0; }))"), 4),
        (nest("sizeof(({ kernel __attribute__((work_group_size_hint(1, 1, ", "))) void a(), b(); 0; }))"), 4),
    ];
    for (body, expected) in bodies {
        assert_eq!(value_of("", &body), expected, "{}", &body[..60]);
    }
}

#[test]
fn many_declarators_share_many_attributes() {
    const COUNT: usize = 30_000;
    let (attributes, names) = ("aligned(8), ".repeat(COUNT), each(COUNT, |n| format!("a{n}, ")));
    let declaration = format!("__attribute__(({attributes} unused)) char {names} last;");
    let declarations = format!("typedef {declaration} struct s {{ {declaration} }};");
    assert_eq!(value_of(&declarations, "*out = sizeof(struct s) / _Alignof(last);"), COUNT as i32 + 1);
}

#[test]
fn a_call_does_not_look_at_every_overload() {
    const COUNT: usize = 20_000;
    let overloads = each(COUNT, |n| {
        format!(
            "struct s{n}; __attribute__((overloadable)) int f(const struct s{n} *p, long n) {{ return {n} + n; }}
            int g{n}(struct s{n} *p) {{ return f(p, 1) + f((const struct s{n} *)p, 2L); }}"
        )
    });
    assert_eq!(value_of(&overloads, "*out = g1000(0);"), 2003);
}

#[test]
fn many_blocks_have_their_own_pragma() {
    let blocks = "{\n#pragma OPENCL FP_CONTRACT OFF\n;}".repeat(200_000);
    assert_eq!(value_of("", &format!("{blocks} *out = 2;")), 2);
}

#[test]
fn long_strings_initialise_arrays() {
    let (long, medium) = ("abcd".repeat(1 << 20), "wxyz".repeat(100));
    let declarations = format!(
        "constant char text[] = \"{long}\";
        #define MEDIUM \"{medium}\"
        constant struct {{ int n; uchar cut[400], rows[3][500]; }} s = {{ 1, MEDIUM, {{ [0 ... 1] = MEDIUM }} }};"
    );
    let body = "int n = *out; char fixed[] = MEDIUM, changed[600] = MEDIUM; changed[n] = '!';
        struct { int n; char text[402]; } mixed = { n, MEDIUM };
        *out = sizeof text == (4 << 20) + 1 && text[(4 << 20) - n] == 'd' && text[5] == 'b' && !text[n << 22]
            && s.cut[400 - n] == 'z' && s.rows[0][n] == 'x' && !s.rows[n][400] && !s.rows[n + 1][0]
            && fixed[n + 1] == 'y' && changed[n] == '!' && changed[n + 398] == 'z' && !changed[n + 500]
            && mixed.text[n + 2] == 'z' && !mixed.text[n + 400] ? 9 : 0;";
    assert_eq!(value_of(&declarations, body), 9);
}
