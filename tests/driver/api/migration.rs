//! Binaries of format 1 keep their meaning, though the language has changed under the source that they hold.
//!
//! The release that had that format wrote these files, and gave these results. `strings` shows their source.

use cl_sys::*;

use crate::client::*;

/// The kernel must give these results for the argument 3, also after it has been saved again. Gives the first log.
#[track_caller]
fn assert_results<const N: usize>(program: Program, wanted: [i64; N]) -> String {
    let saved = Context::new().binary(&program.to_binary()).unwrap().built("");
    for program in [&program, &saved] {
        let mut results = [0; N];
        program.kernel("k").run(1, [output(&mut results), scalar(3_i64)]);
        assert_eq!(results, wanted);
    }
    program.log()
}

fn built(binary: &[u8]) -> Program {
    Context::new().binary(binary).unwrap().built("")
}

#[test]
fn long_long_keeps_64_bits() {
    assert_eq!(assert_results(built(include_bytes!("format-1-long-long.bin")), [3, 16, 32, 15, 15, 62, 25]), "");
}

#[test]
fn what_is_refused_in_source_has_a_warning() {
    let log = assert_results(built(include_bytes!("format-1-refused.bin")), [2, -1, 3, 4]);
    for words in ["SELECT_ROUNDING_MODE", "'mode'", "'uchar4'", "'float4'", "'char4'", "own 'max'"] {
        assert!(log.lines().any(|line| line.contains("warning") && line.contains(words)), "{words}: {log}");
    }
}

#[test]
fn own_functions_keep_the_calls_that_a_builtin_fits_better() {
    assert_results(built(include_bytes!("format-1-namesakes.bin")), [8, 5]);
}

#[test]
fn modes_and_decorations_of_spirv_are_still_ignored() {
    assert_results(built(include_bytes!("format-1-modes.bin")), [6]);
}

#[test]
fn an_inline_function_serves_a_new_unit_which_has_the_new_language() {
    let context = Context::new();
    let old = context.binary(include_bytes!("format-1-inline.bin")).unwrap();
    let new =
        "int f(void), g(void); kernel void k(global long *out, long n) { out[0] = f() + g(); out[1] = sizeof 1LL; }";
    let (program, code) = context.link("", &[&old, &context.source(new).compiled("")]);
    assert_eq!(code, CL_SUCCESS, "{}", program.log());
    assert_results(program, [42, 16]);
}

#[test]
fn the_dialect_of_a_profile_changes_neither_options_nor_source() {
    for device in ["gpu", "nvidia"] {
        stdout_of(&[("CRANECL_DEVICE", device)], || {
            let stored = Context::new().binary(include_bytes!("format-1-dialect.bin")).unwrap();
            assert_results(stored.built("-cl-uniform-work-group-size"), [12592, 49, 3, 120, 3, 1, 3]);
        });
    }
}
