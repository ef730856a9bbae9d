//! The test device, through `cranecl run`.

mod captures;
mod card;
mod carried;
mod chains;
mod claims;
mod commands;
mod debug_info;
mod dialects;
mod efficiency;
#[cfg(target_arch = "x86_64")]
mod emulated;
mod footprint;
mod hazards;
mod head_start;
mod hosts;
mod images;
mod kernels;
mod large;
mod loaders;
mod lock_step;
mod page;
mod perf;
mod profiles;
mod races;
mod reports;
mod saved_files;
mod services;
mod shaking;
mod sources;
mod sub_groups;
mod thoroughness;
mod threads;
mod verdicts;

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::process::Command;

const CHILD: &str = "CRANECL_TEST_HOST";

#[derive(Debug)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

/// Makes `body` the host program of the calling test, which must call this before anything else.
///
/// The program is the test's own executable, which runs the test from its start and ends here.
fn host(body: impl FnOnce()) -> Host {
    if std::env::var_os(CHILD).is_some() {
        println!("{CHILD}");
        body();
        std::process::exit(0);
    }
    let (program, test) = (std::env::current_exe().unwrap(), std::thread::current().name().unwrap().to_owned());
    Host(vec![program.to_str().unwrap().to_owned(), "--exact".into(), "--nocapture".into(), test])
}

struct Host(Vec<String>);

fn outcome(command: &mut Command) -> Outcome {
    if command.get_envs().all(|(name, _)| name != "CRANECL_SOURCES") {
        // The driver would find each kernel in the file of its test.
        command.env("CRANECL_SOURCES", "off");
    }
    let output = command.env(CHILD, "1").env("TMPDIR", env!("CARGO_TARGET_TMPDIR")).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let stdout = stdout.split_once(&format!("{CHILD}\n")).map_or("", |(_, own)| own).to_owned();
    Outcome { status: output.status.code().unwrap(), stdout, stderr }
}

fn cranecl_run(options: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cranecl"));
    command.arg("run").args(options).arg("--").env("CRANECL_CACHE", "off");
    command
}

impl Host {
    fn run(&self, options: &[&str]) -> Outcome {
        self.run_with(options, &[])
    }

    fn run_with(&self, options: &[&str], variables: &[(&str, &str)]) -> Outcome {
        outcome(cranecl_run(options).args(&self.0).envs(variables.iter().copied()))
    }

    /// Twice, from a shell that ends with 0 whatever happens.
    fn run_twice(&self, options: &[&str]) -> Outcome {
        outcome(cranecl_run(options).args(["sh", "-c", "\"$@\"; \"$@\"; true", "sh"]).args(&self.0))
    }
}

impl Outcome {
    /// The line and the kind of each error.
    fn errors(&self) -> BTreeSet<(usize, String)> {
        let error = |line: &str| {
            let (place, rest) = line.split_once(": error[")?;
            Some((place.rsplit(':').nth(1)?.parse().ok()?, rest.split_once(']')?.0.to_owned()))
        };
        self.stderr.lines().filter_map(error).collect()
    }

    /// The report without the notes on the host's calls, whose lines are those of the tests' client.
    fn without_callers(&self) -> String {
        let mut is_caller = false;
        let is_kept = |line: &&str| {
            is_caller = line.contains(": note: the kernel was launched") || is_caller && line.contains(" | ");
            !is_caller
        };
        self.stderr.split_inclusive('\n').filter(is_kept).collect()
    }

    #[track_caller]
    fn says(&self, text: &str) {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
    }

    #[track_caller]
    fn passes(self) -> Outcome {
        assert_eq!((self.status, self.errors()), (0, BTreeSet::new()), "{}", self.stderr);
        self
    }
}

fn room<T: ?Sized>(value: &mut T) -> *mut c_void {
    std::ptr::from_mut(value).cast()
}
