//! Programs that check their own results. Most also go through clang and SPIR-V, which confirms what they expect and
//! tests the other front end.

use crate::client::{Context, Program, output, scalar};
use crate::toolchain::clang_spirv;

/// `HIDE` keeps a value from the constant folder, and `BOTH` checks `condition(F)` with and without that.
const PRELUDE: &str = "\
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define TEST kernel void test(global int *report, int zero)
#define CHECK(...) (report[0]++, (__VA_ARGS__) ? 0 : (report[++report[1] + 1] = __LINE__))
#define HIDE(x) (zero ? (x) - (x) : (x))
#define SHOW(x) (x)
#define BOTH(condition) (CHECK(condition(SHOW)), CHECK(condition(HIDE)))
#define SAME(a, b) CHECK(all((a) == (b)))
#line 1
";

#[track_caller]
fn assert_passes(program: &Program, route: &str) {
    let mut report = [0; 256];
    program.kernel("test").run(1, [output(&mut report), scalar(0)]);
    let [checks, failures, lines @ ..] = report;
    assert!(checks > 0);
    assert_eq!(lines[..failures as usize], [0; 0], "the checks on these lines fail {route}");
}

#[track_caller]
fn check(source: &str, options: &str, with_clang: bool) {
    let (context, source) = (Context::new(), [PRELUDE, source].concat());
    let program = context.build(&source, options);
    assert_eq!(program.log(), "");
    assert_passes(&program, "from source");
    if with_clang {
        assert_passes(&context.spirv(&clang_spirv(&source, options)).unwrap().built(""), "through clang and SPIR-V");
    }
}

macro_rules! programs {
    ($($name:ident: $options:literal, $with_clang:literal;)*) => {$(
        #[test]
        fn $name() {
            check(include_str!(concat!("programs/", stringify!($name), ".cl")), $options, $with_clang);
        }
    )*};
}

programs! {
    preprocessor: "-DFLAG -DVALUE=6*7 -DQUOTE(x)=#x -DLETTER='\\n' -DGONE -UGONE", true;
    scalars: "", true;
    vectors: "", true;
    aggregates: "", true;
    control: "", true;
    extensions: "", true;
    gnu: "", true;
    habits: "-w", true;
    // The LLVM translator has no form for several of these.
    intrinsics: "", false;
    generic: "-cl-std=CL2.0", true;
    blocks: "-cl-std=CL2.0", true;
    leniency: "-w", false;
    // clang has `typeof` and `asm` only in its GNU modes.
    borrowed: "-w", false;
    // SPIR-V has no integers of 128 bits.
    long_long: "", false;
    // clang lets these hide the builtins.
    namesakes: "", false;
}

#[test]
fn words_of_other_compilers_can_still_be_names() {
    check(
        "int typeof(int asm) { return asm + 1; } TEST { int pipe = 1, generic = 2; CHECK(typeof(pipe) == generic); }",
        "",
        false,
    );
}

#[test]
fn contraction_is_turned_off_among_other_options() {
    let source = "TEST {
        #pragma clang fp reassociate(off) contract(off)
        float x = 1 + 0x1p-13f + zero;
        CHECK(x * x - 1 == 0x1p-12f);
    }";
    check(source, "", false);
}
