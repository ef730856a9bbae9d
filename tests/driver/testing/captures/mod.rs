//! `--capture` and `cranecl replay`.

mod arguments;
mod comparing;
mod files;
mod findings;
mod programs;

use std::path::{Path, PathBuf};
use std::process::Command;

use cranecl::runtime::capture::Capture;
use tempfile::TempDir;

use super::{Host, Outcome, cranecl_run, host, outcome};
use crate::client::*;

const EQUAL: &str = "The outputs equal the captured ones.";

const ADD: &str = "kernel void add(global int *sums, int step) { sums[get_global_id(0)] += step; }";

/// The working directory of a test's commands.
struct Desk(TempDir);

impl Desk {
    fn new() -> Desk {
        Desk(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, host: &Host, options: &[&str]) -> Outcome {
        outcome(cranecl_run(options).args(&host.0).current_dir(&self.0))
    }

    fn replay(&self, arguments: &[&str]) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
        command.arg("replay").args(arguments).current_dir(&self.0).env("CRANECL_CACHE", "off");
        let output = command.env("TMPDIR", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap(), stdout, stderr }
    }

    /// Also through the calls that other drivers get.
    #[track_caller]
    fn replays_everywhere(&self, file: &str) {
        let replay = self.replay(&[file, "--on", &library()]).passes();
        replay.prints(EQUAL);
        replay.prints("equal CraneCL's.");
    }

    fn load(&self, name: &str) -> Capture {
        Capture::load(&self.path(name)).unwrap()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(folder)).unwrap();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }
}

/// CraneCL itself serves as the other driver.
fn library() -> String {
    std::env::current_exe().unwrap().with_file_name("libcranecl.so").to_str().unwrap().into()
}

fn stored(name: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/driver/testing/captures").join(name).to_str().unwrap().into()
}

impl Outcome {
    #[track_caller]
    fn prints(&self, text: &str) {
        assert!(self.stdout.contains(text), "{text:?} is not in:\n{}{}", self.stdout, self.stderr);
    }

    #[track_caller]
    fn exits(self, status: i32) -> Outcome {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }
}

/// Three launches of `add`, which all wait until the last is enqueued.
fn add_three_times() {
    let context = Context::new();
    let (kernel, sums, gate) =
        (context.build(ADD, "").kernel("add"), context.buffer(&[1, 2, 3, 4]), context.user_event());
    for step in [10, 100, 1000] {
        assert_eq!([kernel.set(0, &object(&sums)), kernel.set(1, &scalar(step))], [0; 2]);
        kernel.enqueue(&context.queue, Range::new([2]).offset([1]), &[&gate]).unwrap();
    }
    gate.set(cl_sys::CL_COMPLETE);
    assert_eq!(sums.read::<i32>(), [1, 1112, 1113, 4]);
}

#[test]
fn memory_is_taken_when_the_launch_starts() {
    let (host, desk) = (host(add_three_times), Desk::new());
    let run = desk.run(&host, &["--capture", "add:3", "--capture", "add"]).passes();
    run.says("captured launch 3 of the kernel 'add' in /");
    assert_eq!(desk.names_in("."), ["add-1.capture", "add-3.capture"]);
    let Capture { blocks, .. } = desk.load("add-3.capture");
    assert_eq!([&*blocks[0].before, blocks[0].output()], [bytes_of(&[1, 112, 113, 4]), bytes_of(&[1, 1112, 1113, 4])]);
    let replay = desk.replay(&["add-3.capture"]).passes();
    assert_eq!(
        replay.stdout,
        format!("Launch 3 of the kernel 'add': [2] work-items from [1] in groups of [2]\n{EQUAL}\n")
    );
}

#[test]
fn no_process_replaces_the_file_of_another() {
    let (host, desk) = (host(add_three_times), Desk::new());
    let mut command = cranecl_run(&["--capture", "add:2", "--capture-to", "new/folder"]);
    command.args(["sh", "-c", "cd /; \"$@\" & \"$@\" & \"$@\"; wait", "sh"]).args(&host.0);
    outcome(command.current_dir(&desk.0)).passes();
    assert_eq!(desk.names_in("new/folder"), ["add-2.2.capture", "add-2.3.capture", "add-2.capture"]);
    desk.replay(&["new/folder/add-2.3.capture"]).passes().prints(EQUAL);
}

#[test]
fn a_request_that_nothing_meets_is_named() {
    let (host, desk) = (host(add_three_times), Desk::new());
    let run = desk.run(&host, &["--capture", "add:4,sum", "--capture-finding"]).passes();
    run.says("launch 4 of the kernel 'add' is not captured: no process has launched it more than 3 times");
    run.says("launch 1 of the kernel 'sum' is not captured: no kernel of that name was launched, only add");
    run.says("no launch had an error to capture");
    assert_eq!(desk.names_in("."), [""; 0]);
    for bad in ["add:0", "add:x", ":1", "add,"] {
        desk.run(&host, &["--capture", bad]).exits(2).says("but it must be a list of KERNEL or KERNEL:N");
    }
}

#[test]
fn the_variables_work_without_the_command() {
    let (host, desk) = (host(add_three_times), Desk::new());
    let mut command = Command::new(&host.0[0]);
    let run = outcome(command.args(&host.0[1..]).current_dir(&desk.0).env("CRANECL_CAPTURE", "add:2,sum")).passes();
    run.says("CraneCL: captured launch 2 of the kernel 'add'");
    run.says("CraneCL: warning: launch 1 of the kernel 'sum' is not captured");
    desk.replays_everywhere("add-2.capture");
}

#[test]
fn a_replay_takes_the_options_of_run_and_stops_in_gdb() {
    let (host, desk) = (host(add_three_times), Desk::new());
    desk.run(&host, &["--capture", "add:2"]).passes();
    desk.replay(&["add-2.capture", "--as", "nvidia", "--shuffle", "1", "--coverage", "lcov.info"])
        .passes()
        .prints(EQUAL);
    assert!(std::fs::read_to_string(desk.path("lcov.info")).unwrap().contains("DA:1,2"));
    let gdb = "gdb -nx -batch -ex run -ex 'print step' -ex 'print sums[1]' -ex delete -ex continue";
    let debugged = desk.replay(&["--debug", "--gdb", gdb, "add-2.capture"]).passes();
    ["$1 = 100", "$2 = 12", EQUAL].into_iter().for_each(|text| debugged.prints(text));
}
