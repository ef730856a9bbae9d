//! Reading, changing and watching variables.

use super::{Bench, TOUR};

const IN_LOOP: &str = "tbreak k.cl:37 if get_global_id(0) == 5; run";

#[test]
fn variables_of_every_type_hold_their_values_after_a_barrier() {
    let values = [
        ("n", "7"),
        ("out[4]", "59"),
        ("v", "{5, 2, 3, 4}"),
        ("v.x", "5"),
        ("v.hi", "{3, 4}"),
        ("s", "{-1, 2, -3}"),
        ("s.z", "-3"),
        ("p", "{count = 5, mean = 1.5}"),
        ("grid", "{{1, 2}, {3, 5}}"),
        ("tile", "{8, 10, 12, 14}"),
        ("*first.next", "{key = 5, weight = 0.25, next = 0x0}"),
        ("((link *)first.next)->key", "5"),
        ("(int)u.bytes[2]", "3"),
        ("odd", "true"),
        ("h", "0.5"),
        ("d", "2.5"),
        ("big", "1099511627776"),
        ("table", "{10, 20, 30}"),
        ("TILE", "4"),
        ("sum", "12"),
        // The loop's own hides the kernel's.
        ("id", "2"),
    ];
    let script = String::from_iter(values.map(|(expression, _)| format!("; print {expression}")));
    let expected = Vec::from_iter(values.iter().zip(1..).map(|((_, value), number)| format!("${number} = {value}\n")));
    for flags in [&[][..], &["--check"]] {
        Bench { flags, ..Bench::of(TOUR) }
            .shows(&format!("{IN_LOOP}{script}"), &Vec::from_iter(expected.iter().map(String::as_str)));
    }
}

#[test]
fn a_variable_is_seen_only_in_its_scope() {
    Bench::of(TOUR).shows("break k.cl:39; run; print id; print i", &["$1 = 0", "No symbol \"i\""]);
}

#[test]
fn a_change_by_the_debugger_reaches_the_kernel() {
    Bench::of(TOUR).shows(
        &format!("{IN_LOOP}; set var n = 1007; set var v[0] = 10005; set var last.key = 100005; continue"),
        &["out = 25 37 49 31 59 111071 53 65"],
    );
}

#[test]
fn checked_code_says_that_it_ignores_a_change() {
    Bench { flags: &["--check"], ..Bench::of(TOUR) }
        .shows(&format!("{IN_LOOP}; set var n = 1007; continue"), &["ignores a change", super::TOUR_RESULT]);
}

#[test]
fn a_watchpoint_stops_at_the_line_that_writes() {
    Bench::of(TOUR).shows(
        &format!("{IN_LOOP}; watch sum; continue; delete; watch -location out[6]; continue; up; print id"),
        &["Old value = 12", "New value = 14", "sum += id;", "New value = 53", " in k (out=", "k.cl:39", "$1 = 6"],
    );
}

#[test]
fn enumerators_have_their_values_unless_a_name_hides_them() {
    let source = "enum Side { LEFT = -2, RIGHT, count = 5 };
    enum { WIDE = 1L << 40 };
    kernel void k(global int *out, int n) {
        enum Side side = get_global_id(0) == 3 ? RIGHT : LEFT;
        int count = get_global_id(0);
        out[count] = side;
    }";
    Bench::of(source).shows(
        "break k.cl:6 if side == RIGHT; run; print count; print LEFT; print WIDE",
        &["$1 = 3", "$2 = -2", "$3 = 1099511627776"],
    );
}
