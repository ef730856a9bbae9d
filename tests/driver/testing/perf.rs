//! What `perf` is told, read as its jitdump specification says.

use std::collections::BTreeSet;
use std::path::Path;

use super::*;
use crate::client::*;

const PROGRAMS: usize = 20;

#[derive(Default)]
struct Function {
    time: u64,
    name: String,
    addresses: std::ops::Range<u64>,
    /// The address, the path and the line of each row.
    rows: Vec<(u64, String, u64)>,
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn number(&mut self, bytes: usize) -> u64 {
        self.0.split_off(..bytes).unwrap().iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    fn string(&mut self) -> String {
        let text = std::ffi::CStr::from_bytes_until_nul(self.0).unwrap();
        self.0 = &self.0[text.count_bytes() + 1..];
        text.to_str().unwrap().to_owned()
    }
}

/// With the process that has written it.
fn read_dump(path: &Path) -> (u64, Vec<Function>) {
    let bytes = std::fs::read(path).unwrap();
    let (mut file, mut functions, mut rows) = (Reader(&bytes), Vec::new(), Vec::new());
    let [magic, version, size, _, _, process] = [4; 6].map(|bytes| file.number(bytes));
    assert_eq!((magic, version), (0x4a69_5444, 1));
    assert!(path.ends_with(format!("jit-{process}.dump")));
    file.0 = &bytes[size as usize..];
    while !file.0.is_empty() {
        let [kind, size, time] = [4, 4, 8].map(|bytes| file.number(bytes));
        let mut record = Reader(file.0.split_off(..size as usize - 16).unwrap());
        if kind == 2 {
            for _ in 0..[8, 8].map(|bytes| record.number(bytes))[1] {
                let [address, line, _] = [8, 4, 4].map(|bytes| record.number(bytes));
                rows.push((address, record.string(), line));
            }
            continue;
        }
        let [own, _, _, start, size, index] = [4, 4, 8, 8, 8, 8].map(|bytes| record.number(bytes));
        let (name, rows) = (record.string(), std::mem::take(&mut rows));
        assert_eq!((kind, own, index, size), (0, process, functions.len() as u64 + 1, record.0.len() as u64));
        functions.push(Function { time, name, addresses: start..start + size, rows });
    }
    (process, functions)
}

fn source(number: usize) -> String {
    let gap = "\n".repeat(number);
    format!("kernel void k{number}(global int *p) {{{gap}\n p[0] = p[1] / p[2];\n p[3] = p[4] * p[5];\n}}")
}

#[test]
fn each_kernel_has_its_lines_its_time_and_addresses_that_no_released_one_had() {
    let host = host(|| {
        let context = Context::new();
        for number in 0..PROGRAMS {
            context.build(source(number), "").kernel(&format!("k{number}")).run(1, [output(&mut [1; 6])]);
        }
    });
    for backend in ["auto", "cranelift"] {
        let folder = tempfile::tempdir().unwrap();
        let mut command = cranecl_run(&[]);
        command.args(["env", &format!("TMPDIR={}", folder.path().display())]).args(&host.0);
        outcome(command.env("CRANECL_PERF", "1").env("CRANECL_BACKEND", backend)).passes();
        let found = crate::toolchain::tool(folder.path(), "find", &[".", "-name", "jit-*.dump"]);
        let (process, functions) = read_dump(&folder.path().join(String::from_utf8(found).unwrap().trim()));
        let map = format!("/tmp/perf-{process}.map");
        let names = std::fs::read_to_string(&map).unwrap();
        std::fs::remove_file(map).unwrap();

        assert_eq!(functions.len(), PROGRAMS);
        assert!(functions.is_sorted_by(|earlier, later| earlier.time < later.time));
        let starts = BTreeSet::from_iter(functions.iter().map(|function| function.addresses.start));
        assert_eq!(starts.len(), PROGRAMS, "the map has two names for one address");
        for (number, Function { name, addresses, rows, .. }) in functions.iter().enumerate() {
            assert_eq!(*name, format!("k{number}"));
            assert!(names.contains(&format!("{:x} {:x} {name}\n", addresses.start, addresses.end - addresses.start)));
            assert!(rows.is_sorted_by_key(|row| row.0));
            assert_eq!(rows[0].0..rows[rows.len() - 1].0, *addresses);
            let lines = BTreeSet::from_iter(rows.iter().map(|row| row.2 as usize).filter(|&line| line > 1));
            assert_eq!(lines, BTreeSet::from([number + 2, number + 3]));
            assert_eq!(std::fs::read_to_string(&rows[0].1).unwrap(), source(number));
        }
    }
}
