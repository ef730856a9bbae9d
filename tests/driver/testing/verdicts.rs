//! No run passes by accident: not after a crash, not with nothing checked, and not with a bad variable.

use std::ptr::null_mut;

use cl_sys::*;

use super::*;
use crate::client::*;

/// Its loop keeps it from running inside the enqueue. Without a buffer it crashes at its end.
const SLOW: &str = "kernel void k(global int *p, int rounds) {
    volatile int sum = 0;
    for (int round = 0; round < rounds; round++) sum += round;
    *p = sum; }";
const WAY: &str = "CRANECL_TEST_WAY";

fn way() -> String {
    std::env::var(WAY).unwrap_or_default()
}

fn launch(context: &Context, buffer: Option<&Memory>, after: &[&Event]) -> Event {
    let kernel = context.build(SLOW, "").kernel("k");
    check(kernel.set(0, &buffer.map_or(scalar(0usize), |buffer| object(buffer))));
    check(kernel.set(1, &scalar(10_000_000)));
    kernel.enqueue(&context.queue, 1, after).unwrap()
}

fn leave_at_once() -> ! {
    // SAFETY: it ends the process.
    unsafe { libc::_exit(0) }
}

fn find_devices(kind: cl_device_type) -> cl_int {
    cl!(clGetDeviceIDs(platform(), kind, 0, null_mut(), &mut 0))
}

impl Host {
    /// With no `cranecl run` around it.
    fn run_bare(&self, variables: &[(&str, &str)]) -> Outcome {
        outcome(command(&self.0[0]).args(&self.0[1..]).envs(variables.iter().copied()))
    }

    /// From a program that starts it.
    fn run_through(&self, options: &[&str], starter: &[&str]) -> Outcome {
        outcome(cranecl_run(options).args(starter).args(&self.0))
    }
}

impl Outcome {
    #[track_caller]
    fn fails_with(&self, text: &str) {
        self.says(text);
        assert_eq!(self.status, 1, "{}", self.stderr);
    }

    #[track_caller]
    fn ends_with(&self, line: &str) {
        assert_eq!(self.stderr.lines().last(), Some(line), "{}", self.stderr);
    }
}

#[test]
fn a_crash_fails_the_run_whatever_the_program_does() {
    let host = host(|| {
        let crashed = launch(&Context::new(), None, &[]);
        if way() != "never waits" {
            crashed.wait();
        }
        if way() == "_exit" {
            leave_at_once();
        }
    });
    for way in ["ignores", "never waits", "_exit"] {
        host.run_with(&[], &[(WAY, way)]).fails_with("<source>:4:8: error[fault]");
        host.run_with(&["--check"], &[(WAY, way)]).fails_with("error[out-of-bounds]");
    }
    host.run_with(&["--shuffle=1"], &[(WAY, "never waits")]).fails_with("error[fault]");
    host.run_twice(&[]).fails_with("2 x fault");
    host.run_bare(&[]).passes();
    host.run_bare(&[("CRANECL_TIMEOUT", "60"), (WAY, "never waits")]).fails_with("error[fault]");

    let known = tempfile::NamedTempFile::new().unwrap();
    let options = ["--suppress", known.path().to_str().unwrap()];
    std::fs::write(&known, "* kernel:k").unwrap();
    host.run(&options).fails_with("error[fault]");
    std::fs::write(&known, "fault kernel:k").unwrap();
    host.run(&options).passes();
    host.run(&[options[0], options[1], "--summary"]).passes();
}

#[test]
fn a_checked_run_counts_its_launches() {
    let host = host(|| {
        let context = Context::new();
        let (buffer, gate) = (context.buffer(&[0]), context.user_event());
        launch(&context, Some(&buffer), &[]).wait();
        launch(&context, Some(&buffer), &[&gate]);
        if way() == "_exit" {
            leave_at_once();
        }
        gate.set(if way() == "cancels" { -1 } else { CL_COMPLETE });
    });
    host.run_twice(&["--check"]).passes().ends_with("cranecl: 4 launches checked");
    host.run_with(&["--check"], &[(WAY, "cancels")]).passes().ends_with("cranecl: 1 launch checked");
    host.run_with(&["--check"], &[(WAY, "_exit")]).fails_with("1 launch went unchecked");
    host.run_bare(&[("CRANECL_CHECK", "all")]).passes().ends_with("CraneCL: 2 launches checked");
    let inner = [env!("CARGO_BIN_EXE_cranecl"), "run", "--"];
    host.run_through(&["--check"], &inner).passes().ends_with("cranecl: 2 launches checked");
    for (change, words) in [("", "1 process launched kernels unchecked"), ("1", "1 process got no device")] {
        let script = format!("\"$@\"; CRANECL_CHECK={change} \"$@\"; true");
        host.run_through(&["--check"], &["sh", "-c", &script, "sh"]).fails_with(words);
    }
}

#[test]
fn a_checked_run_that_launches_nothing_fails_and_says_why() {
    let host = host(|| match way().as_str() {
        "wants a GPU" => _ = find_devices(CL_DEVICE_TYPE_GPU),
        "wants a CPU" => _ = find_devices(CL_DEVICE_TYPE_CPU),
        "builds" => drop(Context::new().build(SLOW, "")),
        _ => drop(Context::new()),
    });
    let dropped = host.run_through(&["--check"], &["env", "-u", "CRANECL_CHECK", "-u", "CRANECL_JOURNAL"]);
    dropped.fails_with("nothing was checked, because no process loaded the driver");
    dropped.ends_with("cranecl: 0 launches checked");
    host.run_with(&["--check"], &[(WAY, "wants a GPU")]).fails_with("found none. With `--as gpu`");
    host.run_with(&["--check", "--as=gpu"], &[(WAY, "wants a CPU")]).fails_with("another type of device");
    host.run_with(&["--check"], &[(WAY, "builds")]).fails_with("1 program was built, but no kernel was launched");
    host.run(&["--check"]).fails_with("built no kernel");
    host.run(&["--check", "--allow-empty"]).passes().ends_with("cranecl: 0 launches checked");

    let bare = |way, allow| host.run_bare(&[("CRANECL_CHECK", "all"), (WAY, way), ("CRANECL_ALLOW_EMPTY", allow)]);
    bare("wants a GPU", "").fails_with("CRANECL_DEVICE=gpu");
    bare("wants a GPU", "1").passes();
    bare("builds", "").passes().ends_with("CraneCL: 0 launches checked");
}

#[test]
fn a_bad_variable_gives_no_device() {
    let host = host(|| {
        let context =
            create(|code| cl!(clCreateContextFromType(null_mut(), CL_DEVICE_TYPE_ALL, None, null_mut(), code)));
        println!("{} {}", find_devices(CL_DEVICE_TYPE_ALL), context.is_ok());
    });
    for variable @ (name, value) in [
        ("CRANECL_CHECK", "1"),
        ("CRANECL_CHECK", "no-data-race"),
        ("CRANECL_ALLOW_EMPTY", "yes"),
        ("CRANECL_SUPPRESS", "/nowhere"),
        ("CRANECL_DEVICE", "toaster"),
        ("CRANECL_DEVICES", "0"),
        ("CRANECL_SHUFFLE", "on"),
        ("CRANECL_FAIL", "launch"),
        ("CRANECL_TIMEOUT", "10s"),
        ("CRANECL_JOURNAL", "/nowhere/journal"),
    ] {
        let outcome = host.run_bare(&[variable]);
        assert_eq!(outcome.stdout, format!("{CL_DEVICE_NOT_FOUND} false\n"), "{name}");
        outcome.says(&format!("CraneCL: {name} is {value:?}, but "));
        outcome.says("No device is offered.");
    }
    let outlives_its_run = ["sh", "-c", "rm \"$CRANECL_JOURNAL\"; \"$@\"", "sh"];
    assert_eq!(host.run_through(&[], &outlives_its_run).passes().stdout, "0 true\n");
    host.run_through(&["--check", "--allow-empty"], &outlives_its_run).fails_with("entries of the journal are lost");
}
