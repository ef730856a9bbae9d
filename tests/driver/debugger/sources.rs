//! The files from which gdb lists a kernel.

use super::{Bench, TOUR};

impl Bench {
    fn copies_left(&self) -> usize {
        let found = crate::toolchain::tool(self.folder.path(), "find", &["tmp", "-name", "*.cl"]);
        String::from_utf8(found).unwrap().lines().count()
    }
}

#[test]
fn a_string_is_listed_from_a_copy_that_is_removed() {
    let bench = Bench { flags: &["--sources", "off"], ..Bench::of(&format!("\u{feff}{}", TOUR.replace('\n', "\r\n"))) };
    bench.shows("break source.cl:8; run; list", &["source.cl:8", "7\tint twice(int x) {", "9\t    return doubled;"]);
    assert_eq!(bench.copies_left(), 0);
    assert!(bench.run(&["run"], &["env", "CRANECL_DEBUG=1"], "auto").passes);
    assert_eq!(bench.copies_left(), 0);
}

#[test]
fn lines_keep_the_names_and_numbers_that_a_directive_gives() {
    let source = "#line 40 \"../lib/helpers.cl\"\nint one(void) {\n return 1;\n}\n\
                  #line 7 \"main.cl\"\nkernel void k(global int *out, int n) {\n *out = one();\n}";
    Bench::of(source).shows(
        "break lib/helpers.cl:41; run; up",
        &["helpers.cl:41", "41\t return 1;", "main.cl:8", "8\t *out = one();"],
    );
}

#[test]
fn an_included_file_is_listed_where_it_lies() {
    let bench = Bench {
        options: "-I . -D STEP=3",
        ..Bench::of("#include \"step.h\"\nkernel void k(global int *o, int n) { *o = f(n); }")
    };
    std::fs::write(bench.folder.path().join("step.h"), "int f(int n) {\n return n + STEP;\n}").unwrap();
    let place = format!("{}/step.h:2", bench.folder.path().display());
    bench.shows("break step.h:2; run; print n + STEP", &[&place, "return n + STEP;", "$1 = 10"]);
}
