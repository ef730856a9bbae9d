//! Source that came as a string leads back to its files.

use std::path::Path;

use super::*;
use crate::client::*;

/// This file builds the programs, and so must not have their text.
fn helper() -> String {
    "int @(global int *p, int i) {\n    printf(\"\", \"%d\\n\");\n    return p[i];\n}\n".replace('@', "load")
}

fn kernel() -> String {
    "kernel void @(global int *p) {\n    if (p[0] == 0) {{\n        p[1] = load(p, 4);\n    }}\n}\n".replace('@', "k")
}

fn both() -> String {
    helper() + &kernel()
}

fn launch() {
    let source = std::env::var("CRANECL_TEST_SOURCE").unwrap();
    Context::new().build(&source, "").kernel("k").run(1, [output(&mut [0; 4])]);
}

fn folder_with(files: &[(&str, String)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn run_in(host: &Host, folder: &Path, source: &str, options: &[&str]) -> Outcome {
    let mut command = cranecl_run(&[&["--check=out-of-bounds"], options].concat());
    outcome(command.args(&host.0).current_dir(folder).env("CRANECL_TEST_SOURCE", source).env_remove("CRANECL_SOURCES"))
}

/// The place of the read, and that of its call.
fn places(host: &Host, files: &[(&str, String)], source: &str) -> String {
    let stderr = run_in(host, folder_with(files).path(), source, &[]).stderr;
    let summary = stderr.lines().find_map(|line| line.split_once(" x out-of-bounds at "));
    summary.expect(&stderr).1.split("  #").next().unwrap().replace(" in 'k' through", "")
}

fn quoted(text: &str, line_end: &str) -> String {
    let line = |line: &str| format!("  \"{}{line_end}\n", line.replace('\\', "\\\\").replace('"', "\\\""));
    text.lines().map(line).collect()
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {}\n", line.replace('\\', "\\\\"))).collect()
}

#[test]
fn files_are_found_however_they_were_saved_joined_or_quoted() {
    let host = host(launch);
    let (in_one, one_line) = ("k.cl:3:13 k.cl:7:16", both().replace('\n', ""));
    let parts = vec![("lib/load.cl", helper()), ("k.CL", format!("#include \"load.cl\"\n{}", kernel()))];
    let python = format!("import pyopencl\n\ndef go():\n    SOURCE = \"\"\"\n{}    \"\"\"\n", indented(&both()));
    let formatted = format!("source = f'''{}'''\n", both().replace('{', "{{").replace('}', "}}"));
    for (files, source, expected) in [
        (vec![("k.cl", both())], both(), in_one),
        (vec![("k.cl", format!("\u{feff}{}", both().replace('\n', "\r\n")))], both(), in_one),
        (vec![("k.cl", both())], format!("#define N 4\n\n{}constant int stamp = 1;", both()), in_one),
        (vec![("k.cl", both()), ("old.cl", both().replace("== 0", "!= 1"))], both(), in_one),
        (vec![("k.cl", both()), ("out/k.cl", both()), ("out/CMakeCache.txt", String::new())], both(), in_one),
        (parts, both(), "lib/load.cl:3:13 k.CL:4:16"),
        (vec![("go.py", python)], both(), "go.py:7:17 go.py:11:20"),
        (vec![("go.py", formatted)], both(), "go.py:3:13 go.py:7:16"),
        (vec![("k.c", format!("const char *s =\n{};", quoted(&both(), "\\n\"")))], both(), "k.c:4:16 k.c:8:19"),
        (vec![("k.c", format!("char *s[] = {{\n{}}};", quoted(&both(), "\\n\",")))], both(), "k.c:4:16 k.c:8:19"),
        (vec![("k.c", format!("const char *s =\n{};", quoted(&both(), "\"")))], one_line, "k.c:4:16 k.c:8:19"),
        (vec![("k.hpp", format!("auto s = R\"CL(\n{})CL\";", both()))], both(), "k.hpp:4:13 k.hpp:8:16"),
    ] {
        assert_eq!(places(&host, &files, &source), expected, "{files:?}");
    }
}

#[test]
fn an_unsure_match_is_none_and_a_line_directive_wins() {
    let host = host(launch);
    let (unknown, other) = ("<source>:3:13 <source>:7:16", kernel().replace("== 0", "!= 1"));
    for files in [
        vec![("a/k.cl", both()), ("b/k.cl", both())],
        vec![("like.cl", helper() + &other)],
        vec![("like.py", format!("s = '''{}'''", indented(&(helper() + &other))))],
        vec![("twice.py", format!("a = '''{0}'''\nb = '''{0}'''", indented(&both())))],
        vec![(".cache/k.cl", both()), ("old.info.sources/k.cl", both()), ("notes.md", both())],
    ] {
        assert_eq!(places(&host, &files, &both()), unknown, "{files:?}");
    }
    let numbered = format!("{}#line 40 \"made.cl\"\n{}", helper(), kernel());
    assert_eq!(places(&host, &[("k.cl", numbered.clone())], &numbered), "k.cl:3:13 made.cl:42:16");
}

#[test]
fn other_folders_can_be_named_and_the_search_switched_off() {
    let (host, here, there) = (host(launch), folder_with(&[]), folder_with(&[("k.cl", both())]));
    let path = there.path().canonicalize().unwrap();
    let path = path.to_str().unwrap();
    run_in(&host, here.path(), &both(), &["--sources", path]).says(&format!("\n{path}/k.cl:7:16: note"));
    run_in(&host, there.path(), &both(), &["--sources", "off"]).says("<source>:3:13: error");
    assert_eq!(run_in(&host, here.path(), &both(), &["--sources", "absent"]).status, 2);
}

#[test]
fn a_pipe_or_a_loop_of_links_does_not_stop_the_search() {
    let (host, folder) = (host(launch), folder_with(&[("k.cl", both())]));
    std::os::unix::fs::symlink(".", folder.path().join("again")).unwrap();
    std::os::unix::fs::symlink("k.cl", folder.path().join("link.cl")).unwrap();
    assert!(Command::new("mkfifo").arg(folder.path().join("pipe.cl")).status().unwrap().success());
    run_in(&host, folder.path(), &both(), &[]).says("k.cl:3:13: error");
}

#[test]
fn a_suppression_may_name_the_string_or_the_file() {
    let (host, folder) = (host(launch), folder_with(&[("cl/k.cl", both())]));
    for place in ["<source>:4:13", "cl/k.cl:3:13", "k.cl:7", "*/cl/*", "at cl/k.cl:3:13 in 'k' through cl/k.cl:7:16"] {
        std::fs::write(folder.path().join("known"), format!("out-of-bounds {place}\n")).unwrap();
        let outcome = run_in(&host, folder.path(), &format!("\n{}", both()), &["--suppress", "known"]).passes();
        assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    }
}

#[test]
fn reports_name_the_files() {
    let (host, folder) = (host(launch), folder_with(&[("load.cl", helper()), ("k.cl", kernel())]));
    let outcome = run_in(&host, folder.path(), &both(), &["--report", "found", "--coverage", "lines"]);
    outcome.says("at load.cl:3:13 in 'k' through k.cl:3:16  # string:3:13, string:7:16\n");
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    let sarif: serde_json::Value = serde_json::from_str(&read("found")).unwrap();
    let frames = sarif["runs"][0]["results"][0]["stacks"][0]["frames"].as_array().unwrap().iter();
    let places = frames.map(|frame| &frame["location"]["physicalLocation"]);
    let places = places.map(|place| format!("{}:{}", place["artifactLocation"]["uri"], place["region"]["startLine"]));
    assert_eq!(places.take(2).collect::<Vec<_>>(), ["\"load.cl\":3", "\"k.cl\":3"]);
    let lcov = read("lines");
    let functions = lcov.split("SF:").skip(1).map(|record| record.lines().take(2).collect::<Vec<_>>().join(" "));
    let functions = BTreeSet::from_iter(functions.map(|record| record.rsplit('/').next().unwrap().to_owned()));
    assert_eq!(functions, ["k.cl FN:1,k", "load.cl FN:1,load"].map(String::from).into());
}

#[test]
fn coverage_of_unknown_source_keeps_its_name_when_a_stamp_is_appended() {
    let (host, folder) = (host(launch), folder_with(&[]));
    let [first, second] = ["a", "b"].map(|stamp| {
        run_in(&host, folder.path(), &format!("{}\nconstant int {stamp} = 0;", both()), &["--coverage", "lines"]);
        std::fs::read_to_string(folder.path().join("lines")).unwrap()
    });
    assert!(first == second && first.contains("lines.sources/load-"), "{first}{second}");
}
