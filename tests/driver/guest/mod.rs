//! The driver among a host's own threads, signals and tools. Each host is a C program in this folder.

use std::process::Output;

use tempfile::TempDir;

use crate::client::command;
use crate::toolchain::tool;

struct Host(TempDir);

impl Host {
    fn build(name: &str, flags: &[&str]) -> Host {
        let folder = tempfile::tempdir().unwrap();
        let source = format!("{}/tests/driver/guest/{name}.c", env!("CARGO_MANIFEST_DIR"));
        let usual = ["-g", "-Wall", "-Werror", "-pthread", &source, "-lOpenCL", "-ldl", "-o", "host"];
        tool(folder.path(), "cc", &[&usual, flags].concat());
        Host(folder)
    }

    /// Runs a line of words, among which `./host` is this program.
    fn run(&self, line: &str) -> Output {
        command("env").args(line.split_whitespace()).current_dir(&self.0).output().unwrap()
    }

    #[track_caller]
    fn passes(&self, line: &str) {
        let Output { status, stderr, .. } = self.run(line);
        assert!(status.success() && stderr.is_empty(), "{line}: {status}\n{}", String::from_utf8_lossy(&stderr));
    }
}

#[test]
fn the_hosts_code_never_runs_inside_its_own_calls() {
    let host = Host::build("threads", &[]);
    for threads in [1, 3] {
        host.passes(&format!("CRANECL_THREADS={threads} ./host hold-lock"));
        host.passes(&format!("CRANECL_THREADS={threads} ./host call-host"));
    }
    host.passes("CRANECL_SHUFFLE=1 ./host never-wait");
}

#[test]
fn a_loop_that_has_been_brief_runs_without_the_host_and_not_in_its_enqueue() {
    let host = Host::build("threads", &[]);
    for threads in [1, 3] {
        host.passes(&format!("CRANECL_THREADS={threads} ./host turn-endless"));
        host.passes(&format!("CRANECL_THREADS={threads} ./host stay-away"));
    }
}

#[test]
fn commands_end_however_few_threads_the_system_grants() {
    let host = Host::build("threads", &[]);
    for granted in 0..3 {
        for setting in ["CRANECL_THREADS=1", "CRANECL_THREADS=3", "CRANECL_SHUFFLE=1"] {
            host.passes(&format!("THREADS_GRANTED={granted} {setting} ./host never-wait"));
        }
    }
}

#[test]
fn faults_and_time_limits_fail_the_command_after_the_host_has_changed_its_signals() {
    let host = Host::build("signals", &[]);
    for (line, expected) in [
        ("./host block new-kernel", &["survived "][..]),
        ("./host raise new-kernel", &["survived reported "]),
        ("./host forward new-kernel", &["survived reported "]),
        // The driver sees the new handler in time only if the launch is the first of the thread that runs it.
        ("./host raise same-kernel", &["reported survived ", "survived reported "]),
        ("CRANECL_TIMEOUT=0.5 ./host block endless", &["survived "]),
        ("CRANECL_TIMEOUT=0.5 ./host raise endless", &["survived reported "]),
    ] {
        let Output { status, stdout, stderr } = host.run(&format!("CRANECL_THREADS=1 {line}"));
        let [stdout, stderr] = [&stdout, &stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(status.code() == Some(42) && expected.contains(&&*stdout), "{line}: {status}, {stdout:?}\n{stderr}");
    }
}

#[test]
fn a_collector_scans_a_thread_that_builds_launches_and_waits() {
    Host::build("collector", &["-lgc"]).passes("./host");
}

#[test]
fn thread_sanitizer_reports_only_the_races_of_the_host() {
    let host = Host::build("tools", &["-fsanitize=thread"]);
    // Older sanitizers cannot start where addresses are as random as Linux now makes them.
    host.passes("CRANECL_THREADS=3 setarch -R ./host");
    // Its kernels take memory from `calloc`.
    let profile = "svm = ['coarse-grain-buffer', 'fine-grain-system']\nglobal_memory = '1 GiB'";
    std::fs::write(host.0.path().join("gpu.toml"), profile).unwrap();
    host.passes("CRANECL_THREADS=3 CRANECL_DEVICE=gpu.toml setarch -R ./host");
    for (device, size) in [("", "small"), ("", "large"), ("CRANECL_DEVICE=gpu.toml", "small")] {
        let report = String::from_utf8(host.run(&format!("{device} setarch -R ./host {size}")).stderr).unwrap();
        assert!(report.contains("ThreadSanitizer: data race") && report.contains("tools.c"), "{size}: {report}");
    }
}

#[test]
fn valgrind_finds_nothing_in_a_correct_host() {
    let leaks = "--leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite";
    Host::build("tools", &[]).passes(&format!("valgrind -q --error-exitcode=1 {leaks} ./host"));
}

#[test]
fn the_doctor_notes_a_system_that_refuses_threads() {
    let refuser = Host::build("threads", &["-shared", "-fPIC"]);
    let report = |granted| {
        let mut doctor = command(env!("CARGO_BIN_EXE_cranecl"));
        doctor.arg("doctor").env("LD_PRELOAD", refuser.0.path().join("host"));
        String::from_utf8(
            doctor.envs([("CRANECL_THREADS", "3"), ("THREADS_GRANTED", granted)]).output().unwrap().stdout,
        )
        .unwrap()
    };
    assert!(report("2").contains("the system grants 2 of 4 threads"));
    assert!(!report("99").contains("the system grants"));
}
