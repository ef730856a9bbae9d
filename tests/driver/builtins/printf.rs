//! `printf`, against the C library's.

use std::ffi::{CStr, CString};

use super::run;
use crate::client::{input, output, stdout_of};

/// What the C library prints. The format takes one number.
fn host_text(format: &str, print: impl Fn(*mut i8, usize, *const i8) -> i32) -> String {
    let mut room = [0_u8; 1024];
    print(room.as_mut_ptr().cast(), room.len(), CString::new(format).unwrap().as_ptr().cast());
    CStr::from_bytes_until_nul(&room).unwrap().to_str().unwrap().to_owned()
}

fn formats(conversions: &[&str]) -> Vec<String> {
    let styles = ["", "-+12", " 012", "#", "#.0", ".0", "09.3", ".17"];
    conversions.iter().flat_map(|conversion| styles.map(|style| format!("[%{style}{conversion}]\n"))).collect()
}

#[test]
fn numbers_print_as_in_c() {
    let reals = [
        0.0,
        -0.0,
        0.5,
        1.5,
        -2.5,
        9.9999996,
        1e-5,
        0.0001,
        123456.0,
        999999.6e3,
        1e100,
        5e-324,
        -f64::INFINITY,
        f64::NAN,
    ];
    let integers = [0, 1, -1, 255, 70000, i64::MIN];
    let real_formats = formats(&["f", "F", "e", "E", "g", "G", "a", "A"]);
    let integer_formats = formats(&["ld", "lu", "lx", "lX", "lo", "i", "hd", "hhu"]);
    let printed = stdout_of(&[], || {
        let each = |formats: &[String], list: &str, count: usize| {
            let calls: String = formats.iter().map(|format| format!("printf({format:?}, {list}[i]);")).collect();
            format!("for (int i = 0; i < {count}; i++) {{ {calls} }}")
        };
        let body = each(&real_formats, "reals", reals.len()) + &each(&integer_formats, "integers", integers.len());
        run(
            &format!("kernel void k(global double *reals, global long *integers) {{ {body} }}"),
            1,
            [input(&reals), input(&integers)],
        );
    });
    let mut wanted = Vec::new();
    for x in reals {
        // SAFETY: the room has this size, and the format takes a double.
        let print =
            |room: *mut i8, size, format: *const i8| unsafe { libc::snprintf(room.cast(), size, format.cast(), x) };
        wanted.extend(real_formats.iter().map(|format| (format, host_text(format, print))));
    }
    for x in integers {
        // SAFETY: the room has this size, and the format takes an integer, which travels in 64 bits.
        let print =
            |room: *mut i8, size, format: *const i8| unsafe { libc::snprintf(room.cast(), size, format.cast(), x) };
        wanted.extend(integer_formats.iter().map(|format| (format, host_text(format, print))));
    }
    assert_eq!(printed.lines().count(), wanted.len());
    for (got, (format, wanted)) in printed.split_inclusive('\n').zip(wanted) {
        assert_eq!(got, wanted, "{format}");
    }
}

#[test]
fn vectors_strings_and_bad_formats_print_safely() {
    let source = r#"kernel void k(global int *codes) {
        codes[0] = printf("%v3hhd|%#v2hlx|%5.1v2hf|%c|%-5.3s|%*d|%zu%%\n", (char3)(1, -2, 3), (uint2)(10, 255),
            (half2)(0.5h, 2.0h), 'x', "abcdef", 3, 7, sizeof(int));
        codes[1] = printf("%s %d %n %99999999999999999999d %f %y %", 12345, 1.5f, codes, 1);
    }"#;
    let printed = stdout_of(&[], || {
        let mut codes = [9; 2];
        run(source, 1, [output(&mut codes)]);
        assert_eq!(codes, [0, -1]);
    });
    assert_eq!(printed, "1,-2,3|0xa,0xff|  0.5,  2.0|x|abc  |  7|4%\n%s %d %n %99999999999999999999d %f %y %");
}

#[test]
fn the_lines_of_many_work_items_stay_whole() {
    let source = r#"kernel void k() { int i = get_global_id(0); if (i % 3) printf("%05d and %d\n", i, -i); }"#;
    let printed = stdout_of(&[], || run(source, 30_000, []));
    let mut lines: Vec<&str> = printed.lines().collect();
    lines.sort_unstable();
    assert!(lines.into_iter().eq((0..30_000).filter(|i| i % 3 != 0).map(|i| format!("{i:05} and {}", -i))));
}
