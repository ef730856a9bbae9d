//! `cranecl debug`: runs a program under gdb, with every kernel built for that.

use std::ffi::OsString;

use cranecl::runtime::Testing;

use crate::{Result, refuse, run};

const SETUP: &[&str] = &[
    // Kernels are built while the program runs.
    "set breakpoint pending on",
    "set print thread-events off",
];

/// The checks watch the host's accesses by protecting pages, which faults with the code `SEGV_ACCERR`.
const SETUP_FOR_CHECKS: &[&str] =
    &["handle SIGSEGV nostop noprint", "catch signal SIGSEGV", "condition $bpnum $_siginfo.si_code != 2"];

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// The debugger and its own options, as in 'gdb -tui' or 'gdb -batch -x commands'
    #[arg(long, value_name = "COMMAND")]
    pub gdb: Option<String>,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    debugger: Options,
    #[command(flatten)]
    run: run::Arguments,
}

pub fn run(Arguments { debugger, run }: Arguments) -> Result {
    debugger.run(run.options, None, run.command)
}

impl Options {
    /// A `kernel` gets a breakpoint.
    pub fn run(&self, mut options: run::Options, kernel: Option<&str>, program: Vec<OsString>) -> Result {
        let line = self.gdb.as_deref().unwrap_or("gdb");
        let Some(mut words) = shlex::split(line).filter(|words| !words.is_empty()) else {
            return Ok(refuse(&[format!("--gdb is {line:?}, but it must be a command with balanced quotes")]));
        };
        let is_checked = options.testing.check.is_some() || !Testing::get().checks.is_empty();
        let setup = SETUP.iter().chain(SETUP_FOR_CHECKS.iter().filter(|_| is_checked));
        // Any other name could be a command to gdb.
        if let Some(name) = kernel.filter(|name| name.chars().all(|next| next.is_alphanumeric() || next == '_')) {
            // It must come before the user's commands. Only a kernel knows the condition, so namesakes do not stop.
            let after_gdb = words.iter().position(|word| word.ends_with("gdb")).unwrap_or(0) + 1;
            // A namesake would also lend the condition its language, which may have no macros.
            let command = format!("with language c -- break -qualified {name} -force-condition if get_work_dim()");
            words.splice(after_gdb..after_gdb, ["-ex".into(), command]);
        }
        words.extend(setup.flat_map(|&command| ["-iex", command]).chain(["-quiet", "--args"]).map(String::from));
        options.testing.debug = true;
        run::run(&options, &words.into_iter().map(OsString::from).chain(program).collect::<Vec<_>>())
    }
}
