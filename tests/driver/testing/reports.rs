//! The files for CI.

use serde_json::{Value, json};

use super::*;
use crate::client::*;

const SOURCE: &str = "int unused(int x) {
    return x;
}
kernel void clip(global int *p, int n) {
    int i = get_global_id(0);
    if (i >= n)
        return;
    if (p[i] < 0)
        p[i] = 0;
    for (int k = 0; k < 2; k++)
        p[i] += 1; /* \"</script>\x1b[2J */
}";

fn clip() {
    Context::new().build(SOURCE, "").kernel("clip").run(8, [output(&mut [1; 4]), scalar(5)]);
}

/// Runs the host twice, and gives the file that an option has made.
fn report(host: &Host, options: &[&str], folder: &std::path::Path) -> (Outcome, String) {
    let path = folder.join("report");
    let outcome = host.run_twice(&[options, &[path.to_str().unwrap()]].concat());
    (outcome, std::fs::read_to_string(path).unwrap())
}

#[test]
fn coverage_is_merged_over_processes() {
    let (host, folder) = (host(clip), tempfile::tempdir().unwrap());
    let (outcome, lcov) = report(&host, &["--coverage"], folder.path());
    outcome.passes();
    let records = |tag: &str| lcov.lines().filter_map(|line| line.strip_prefix(tag)).collect::<Vec<_>>().join(" ");
    assert_eq!(std::fs::read_to_string(records("SF:")).unwrap(), SOURCE);
    assert_eq!(records("FNDA:"), "0,unused 16,clip");
    assert_eq!(records("DA:"), "1,0 2,0 4,16 5,16 6,16 7,6 8,10 9,0 10,30 11,20");
    assert_eq!(records("BRDA:"), "6,0,1,10 6,0,0,6 8,0,1,10 8,0,0,0 10,0,1,10 10,0,0,20");
}

#[test]
fn coverage_counts_loops_that_part_wait_and_jump() {
    let source = "kernel void k(global int *p) {
        int i = get_local_id(0);
        for (int round = 0; round < 3; round++) {
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int k = 0; k < i; k++)
                p[i]++;
        }
        if (i & 1) goto odd;
        even: p[i]--;
        odd: if (p[i]-- < 1)
            return;
        goto even;
    }";
    let host =
        host(|| Context::new().build(source, "").kernel("k").run(Range::new([5]).local([5]), [output(&mut [0; 5])]));
    let folder = tempfile::tempdir().unwrap();
    let (_, lcov) = report(&host, &["--check", "--coverage"], folder.path());
    // Two runs, in which the five work-items leave the loops with 0, 3, 6, 9 and 12.
    for record in ["DA:4,30", "DA:6,60", "DA:9,38", "DA:10,42", "DA:11,10", "BRDA:5,0,0,60", "BRDA:5,0,1,30"] {
        assert!(lcov.lines().any(|line| line == record), "{record} is not in:\n{lcov}");
    }
}

#[test]
fn findings_are_written_as_sarif() {
    let (host, folder) = (host(clip), tempfile::tempdir().unwrap());
    let (outcome, sarif) = report(&host, &["--check", "--report"], folder.path());
    assert!(outcome.status == 1 && !outcome.stderr.contains('\x1b'));
    let sarif: Value = serde_json::from_str(&sarif).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    let last = &results.last().unwrap();
    assert_eq!(
        (&sarif["version"], &last["ruleId"], &last["level"]),
        (&json!("2.1.0"), &json!("out-of-bounds"), &json!("error"))
    );
    let place = &last["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &place["region"]["startLine"]),
        (&json!("%3Csource%3E"), &json!(11))
    );
    assert_eq!(place["contextRegion"]["snippet"]["text"], SOURCE.lines().nth(10).unwrap());
    assert_eq!(results[0]["occurrenceCount"], 2);
    assert_eq!(host.run(&["--report", "/no/such/folder/report"]).stdout, "");
}

#[test]
fn the_timeline_has_builds_transfers_and_launches() {
    let (host, folder) = (host(clip), tempfile::tempdir().unwrap());
    let (outcome, trace) = report(&host, &["--summary", "--trace"], folder.path());
    let trace: Value = serde_json::from_str(&trace).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let names: Vec<_> =
        events.filter_map(|event| event["name"].as_str()).filter(|&name| name != "compile clip").collect();
    assert_eq!(names, ["build", "clip", "read"].repeat(2));
    let row = outcome.stderr.lines().find(|line| line.ends_with("  clip")).unwrap();
    assert_eq!(row.split_whitespace().nth(1), Some("2"));
}

#[test]
fn the_summary_gives_the_shapes_that_ran_and_why_they_have_no_lanes() {
    let host = host(|| {
        let source = "kernel void add(global int *p) { p[get_global_id(0)] += 1; }
            kernel void spin(volatile global int *p) { while (p[get_global_id(0)]) {} }";
        let program = Context::new().build(source, "");
        for (name, items) in [("add", 256), ("add", 256), ("spin", 256)] {
            program.kernel(name).run(items, [output(&mut [0; 256])]);
        }
    });
    let shapes = |lanes| {
        let summary = host.run_with(&["--summary"], &[("CRANECL_LANES", lanes)]).passes().stderr;
        ["  add", "  spin"].map(|name| {
            let below = summary.lines().skip_while(|line| !line.ends_with(name)).nth(1).unwrap();
            below.split_whitespace().collect::<Vec<_>>().join(" ")
        })
    };
    let [add, spin] = shapes("4");
    assert_eq!(add, "2 4 lanes along dimension 0");
    assert!(spin.starts_with("1 one work-item at a time, because a loop may wait"), "{spin}");
    assert!(shapes("1")[0].starts_with("2 one work-item at a time, because CRANECL_LANES is 1"));
}

#[test]
fn a_report_is_for_the_sizes_that_are_given() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let source = "kernel void k(global int *p) {
        p[get_global_id(0) + get_global_id(1) * get_global_size(0)] += 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }";
    std::fs::write(&file, source).unwrap();
    let report = |sizes: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
        command.arg("build").arg(file.path()).args(["--emit", "report"]).args(sizes.split(' '));
        let output = command.output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for (sizes, succeeds, words) in [
        ("--global 512,8 --local 64,2", true, ["lanes along dimension 0", "in groups of 64x2"]),
        ("-DX --local 1,64 --global=1,4096", true, ["lanes along dimension 1", "in groups of 1x64"]),
        ("--local 1", true, ["its group has only one", "in groups of 1\n"]),
        ("--global 100 --local 64", false, ["'k'", "does not divide"]),
        ("--global 8,8 --local 8", false, ["same number", "dimensions"]),
        ("--global 0", false, ["each size", "at least 1"]),
    ] {
        let (has_succeeded, text) = report(sizes);
        assert!(has_succeeded == succeeds && words.iter().all(|words| text.contains(words)), "{sizes}: {text}");
    }
}
