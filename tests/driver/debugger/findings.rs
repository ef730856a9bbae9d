//! Findings and faults stop the debugger where they happen.

use super::Bench;

const STRAY: &str = "void put(global int *to, int at) {
    to[at] = 1;
}
kernel void k(global int *out, int n) {
    int id = get_global_id(0);
    put(out, id < 6 ? id : 58 + id);
}";

#[test]
fn a_finding_stops_once_at_its_line_in_its_work_item() {
    for flags in [&["--check"][..], &["--check", "--as", "gpu"]] {
        for transcript in (Bench { flags, ..Bench::of(STRAY) }).debug("run; backtrace; continue") {
            transcript.has(&["error[out-of-bounds]", "SIGTRAP", "put (to=0x", "at=64) at", "k.cl:2", "work_item (x=6"]);
            transcript.has(&["work_item (x=6", "out = 1 1 1 1 1 1 0 0"]);
            assert!(!transcript.passes);
        }
    }
}

#[test]
fn a_race_and_a_branch_on_an_unset_variable_stop_too() {
    let source = "kernel void k(global int *out, int n) {
        int unset, id = get_global_id(0);
        if (id == 2 && unset)
            out[id] = 1;
        out[20 + id / 7] = id;
    }";
    Bench { flags: &["--check"], ..Bench::of(source) }.shows(
        "run; print id; continue; print id",
        &["error[data-race]", "k.cl:5", "$1 = 1", "error[uninitialised]", "k.cl:3", "$2 = 2"],
    );
}

#[test]
fn a_suppressed_finding_does_not_stop() {
    let bench = Bench { flags: &["--check", "--suppress", "known"], ..Bench::of(STRAY) };
    std::fs::write(bench.folder.path().join("known"), "out-of-bounds kernel:k\n").unwrap();
    bench.shows("run", &["out = 1 1 1 1 1 1 0 0"]);
}

#[test]
fn a_fault_stops_in_the_kernels_code_and_then_at_its_line() {
    let source = STRAY.replace("put(out, id < 6 ? id : 58 + id)", "put(id == 3 ? 0 : out, id)");
    Bench::of(&source).shows(
        "run; backtrace; continue; print at",
        &["SIGSEGV", " in put (to=0x0, at=3) at", "used a null pointer", "SIGTRAP", "k.cl:2", "$1 = 3"],
    );
}

#[test]
fn a_pointer_in_a_struct_keeps_its_object() {
    let source = "typedef struct { local int *cells; int count; } View;
    void fill(View *view, int at) {
        view->cells[at] = view->count;
    }
    kernel void k(global int *out, int n) {
        local int a[8], b[1024];
        int id = get_local_id(0);
        View view = {a, n};
        view.count += 2;
        b[id] = 0;
        fill(&view, id == 1 ? 200 : id);
        out[get_global_id(0)] = b[id];
    }";
    Bench { flags: &["--check"], ..Bench::of(source) }.shows(
        "run; print view->count; up; print view.count; print view.cells == &a[0]",
        &["past the end of the local variable 'a'", "k.cl:3", "$1 = 9", "$2 = 9", "$3 = 1"],
    );
}
