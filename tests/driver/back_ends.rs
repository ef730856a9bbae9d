//! The tests of kernel results again, on each other back end that the CPU has, and one work-item at a time on each.

use cranecl::jit::Backend;

use crate::client::command;

const RESULT_TESTS: [&str; 8] = [
    "builtins::",
    "compiler::",
    "language::lending",
    "language::long_indices",
    "language::programs",
    "language::sizes",
    "spirv::assembled",
    "spirv::compiled",
];

fn results_hold(backend: Backend, lanes: &str) {
    // The tests themselves run widened on the best one.
    if !backend.is_supported() || (backend == Backend::best() && lanes != "1") {
        return;
    }
    let mut tests = command(std::env::current_exe().unwrap());
    let output =
        tests.args(RESULT_TESTS).env("CRANECL_BACKEND", backend.name()).env("CRANECL_LANES", lanes).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
    RESULT_TESTS.iter().for_each(|tests| assert!(report.contains(&format!("test {tests}")), "{tests} did not run"));
}

#[test]
fn widened() {
    Backend::ALL.into_iter().for_each(|backend| results_hold(backend, "16"));
}

#[test]
fn one_item_at_a_time() {
    Backend::ALL.into_iter().for_each(|backend| results_hold(backend, "1"));
}
