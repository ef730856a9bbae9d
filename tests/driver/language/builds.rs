//! Options, included files, and sources as people save them.

use cl_sys::*;

use crate::client::{Context, Program, output};

fn result(program: &Program) -> i32 {
    let mut out = [0];
    program.kernel("k").run(1, [output(&mut out)]);
    out[0]
}

fn value_of(expression: &str, options: &str) -> i32 {
    result(&Context::new().build(format!("kernel void k(global int *out) {{ *out = {expression}; }}"), options))
}

#[test]
fn options_define_macros_and_choose_the_dialect() {
    assert_eq!(value_of("X * 3", r#"  -D X="1 + 2"  "#), 7);
    assert_eq!(value_of("sizeof(S) EMPTY", r#"-DS=\"ab\" -D EMPTY="#), 3);
    assert_eq!(value_of("ROW(DIG(1)DIG(2))", "-D DIG(a)=a+ -D ROW(x)=(x(0))"), 3);
    assert_eq!(value_of("sizeof(1.0)", "-cl-single-precision-constant"), 4);
    assert_eq!(value_of("__FAST_RELAXED_MATH__", "-cl-fast-relaxed-math -cl-opt-disable -g"), 1);
    assert_eq!(value_of("__opencl_c_generic_address_space", "-cl-std=CL3.0"), 1);
    for (name, number) in [("1.0", 100), ("1.1", 110), ("1.2", 120), ("2.0", 200), ("3.0", 300), ("3.1", 310)] {
        assert_eq!(value_of("__OPENCL_C_VERSION__", &format!("-cl-std=CL{name}")), number);
    }
}

#[test]
fn a_program_that_names_no_version_may_use_the_latest_with_a_warning() {
    let source = "int count = 5;
int read(const int *p) { return *p; }
kernel void k(global int *out) { *out = ctz(read(&count) + 3); *out = read(out) + __OPENCL_C_VERSION__; }";
    let context = Context::new();
    let program = context.build(source, "");
    assert!(program.log().starts_with("<source>:1:5: warning: this is beyond OpenCL C 1.2"), "{}", program.log());
    assert_eq!([result(&program), result(&context.binary(&program.to_binary()).unwrap().built(""))], [123; 2]);
    assert_eq!(context.build(source, "-w").log(), "");
    for strict in ["-cl-std=CL1.2", "-Werror"] {
        assert!(context.build_errors(source, strict).contains("must be 'constant'"), "{strict}");
    }
}

#[test]
fn single_quotes_group_unless_they_hold_a_character() {
    assert_eq!(value_of("(A) * (B) + C + D", r"-DA='1 + 2' -D 'B=2 + 2' -D'C=30' -DD='a'"), 12 + 30 + 97);
    assert_eq!(value_of("A + B", r"-DA=' ' -DB='\''"), 32 + 39);
}

#[test]
fn options_that_tune_other_compilers_are_ignored_with_a_warning() {
    let (context, options) = (Context::new(), "-O3 -Wall -s k.cl -cl-nv-arch sm_90 -cl-nv-verbose -Werror");
    let program = context.build("kernel void k(global int *out) { *out = 3; }", options);
    let named: Vec<_> = program.log().lines().map(|line| line.split('\'').nth(1).unwrap().to_owned()).collect();
    assert_eq!(named, ["-O3", "-Wall", "-s k.cl", "-cl-nv-arch sm_90", "-cl-nv-verbose"]);
    assert_eq!((result(&program), context.build("", "-O2 -w").log()), (3, String::new()));
}

#[test]
fn the_linker_ignores_the_options_of_the_compiler() {
    let (context, options) = (Context::new(), "-cl-std=CL3.0 -D N=4 -I . -O2 -cl-kernel-arg-info");
    let part = context.source("kernel void k(global int *out) { *out = N; }").compiled(options);
    assert_eq!(result(&context.link(options, &[&part]).0), 4);
}

#[test]
fn a_bad_option_is_named() {
    for (options, named) in
        [("-O9", "-O9"), ("-cl-std=CL9", "CL9"), ("-D", "-D"), ("-D 1=2", "1=2"), ("-I \"open", "\"")]
    {
        let program = Context::new().source("");
        assert_eq!(program.build(options), CL_INVALID_BUILD_OPTIONS, "{options}");
        assert!(program.log().contains(named), "{}", program.log());
    }
}

#[test]
fn files_are_found_and_a_binary_no_longer_needs_them() {
    let folder = tempfile::Builder::new().prefix("o'neill ").tempdir().unwrap();
    std::fs::create_dir(folder.path().join("sub")).unwrap();
    for (name, text) in [
        ("sub/outer.h", "#pragma once\n#include \"inner.h\"\nconstant int outer = INNER;"),
        ("sub/inner.h", "#ifndef INNER\n#define INNER 40\n#else\n#define AGAIN 1\n#endif\n"),
        ("guarded.h", "#ifndef GUARD\n#define GUARD\nSTEP\n#endif\n"),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let source = "#include <sub/outer.h>\n#include \"sub/../sub/outer.h\"\n#define QUOTE(x) #x\n#include QUOTE(sub/inner.h)\n\
        #define STEP + 1\nkernel void k(global int *out) { *out = outer + AGAIN + __has_include(<guarded.h>)\n\
        #include \"guarded.h\"\n#include \"guarded.h\"\n#undef GUARD\n#include \"guarded.h\"\n; }";
    let (context, options) = (Context::new(), format!("-I \"{}\"", folder.path().display()));
    let program = context.build(source, &options);
    assert_eq!(result(&program), 44);
    drop(folder);
    assert_eq!(result(&context.binary(&program.to_binary()).unwrap().built(&options)), 44);
}

#[test]
fn compiled_programs_share_functions_and_variables() {
    let context = Context::new();
    let header = "typedef struct { int a[3]; } three; three make(int); extern constant int base[]; inline int one() { return 1; }";
    let parts = [
        "#include \"lib/api.h\"\nstatic int own() { return 100; } kernel void k(global int *out) { *out = make(2).a[2] + base[1] + own() + one(); }",
        "#include <lib/api.h>\nconstant int base[] = { 0, 20 }; static int own() { return 3; } three make(int x) { return (three){ 0, 0, x * own() * one() }; }",
    ];
    let parts = parts.map(|source| context.source(source));
    parts.iter().for_each(|part| assert_eq!(part.compile("", &[("lib/api.h", header)]), CL_SUCCESS, "{}", part.log()));
    let (linked, code) = context.link("", &parts.each_ref());
    assert_eq!((code, result(&linked)), (CL_SUCCESS, 127));
}

#[test]
fn the_linker_takes_both_spellings_of_signed_zeros() {
    let context = Context::new();
    let part = context.source("kernel void k() {}").compiled("");
    assert_eq!(context.link("-cl-no-signed-zeros -cl-no-signed-zeroes", &[&part]).1, CL_SUCCESS);
}

#[test]
fn sources_build_however_they_were_saved() {
    let clean = "#define TWO \\\n 2 // note\nkernel void k(global int *out) {\n*out = TWO * __LINE__; /* note */\n}\n";
    let latin = clean.replace("note", "\u{e9}t\u{e9}").chars().map(|character| character as u8).collect();
    let texts = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace("\\\n", "\\ \t\n"),
        clean.replace("note", "注释 é"),
        clean.replace("out", "größe"),
        clean.replace("void ", "void\u{a0}"),
        clean.trim_end().into(),
        format!("\u{feff}{clean}"),
        format!("{clean}\0"),
        format!("{clean}\x1a"),
    ];
    for source in texts.map(String::into_bytes).into_iter().chain([latin]) {
        let program = Context::new().build(&source, "");
        assert_eq!((result(&program), program.log()), (8, String::new()), "{}", source.escape_ascii());
    }
    let wide: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(Context::new().build_errors(wide, "").contains("save it as UTF-8"));
}

#[test]
fn an_ignored_option_does_not_swallow_a_definition() {
    let mut value = [0];
    Context::new()
        .build("kernel void k(global int *p) { *p = A; }", "-s -DA=7")
        .kernel("k")
        .run(1, [output(&mut value)]);
    assert_eq!(value, [7]);
}
