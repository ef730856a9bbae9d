//! The kinds `overflow` and `nan`.

use super::kernels::{marks, run_all, ways};
use super::*;

const SOURCE: &str = include_str!("hazards.cl");

#[test]
fn each_operation_is_found_at_its_line_and_results_stay() {
    let host = host(|| run_all(SOURCE));
    let unchecked = host.run(&["--check"]).passes().stdout;
    for way in ways() {
        let is_told = |(_, kind): &(usize, String)| !(kind.ends_with('!') && way.0.ends_with("SPIRV"));
        let marks = marks(SOURCE).into_iter().filter(is_told).map(|(line, kind)| (line, kind.replace('!', "")));
        let outcome = host.run_with(&["--check=nan,all,overflow"], &[way]);
        assert_eq!(outcome.errors(), marks.collect(), "{way:?}\n{}", outcome.stderr);
        assert!(way.0.ends_with("SPIRV") || outcome.stdout == unchecked, "{way:?}");
    }
}

#[test]
fn findings_show_the_numbers_and_each_kind_is_asked_for_alone() {
    let host = host(|| run_all(SOURCE));
    let [overflow, nan] = ["overflow", "uninitialised,nan"].map(|kinds| host.run(&["--check", kinds]));
    assert!(!overflow.stderr.contains("[nan]") && !nan.stderr.contains("[overflow]"));
    for sentence in [
        "2147483647 + 1 overflows 'int'",
        "work-item (77)",
        "1 << 32 shifts by 0, because the count is taken modulo 32",
        "mul24(8388608, 1) has a factor beyond 24 bits",
        "clamp(0.0, 1.0, 0.0) has its bounds in the wrong order",
        "the conversion of 255.5 to 'uchar' is out of range",
    ] {
        overflow.says(sentence);
    }
    for sentence in [
        "sqrt(-1.0) makes a NaN",
        "ldexp(3.4028235e38, 1.0) makes an infinity",
        "the conversion of 65520 to 'half' makes an infinity",
        "'dot' of finite vectors makes an infinity",
    ] {
        nan.says(sentence);
    }
}
