//! The `cranecl` command.

extern crate carry;

mod build;
mod child;
mod client;
mod debug;
mod demo;
mod doctor;
mod driver;
mod environment;
mod files;
mod install;
mod library;
mod plugin;
mod probe;
mod replay;
mod reports;
mod run;
mod runtimes;
mod supervise;
mod testing;

use std::error::Error;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::Parser;
use cranecl::runtime::Settings;

type Result<T = ExitCode> = std::result::Result<T, Box<dyn Error>>;

/// An OpenCL driver for the CPU.
#[derive(Parser)]
#[command(name = "cranecl", version)]
enum Command {
    /// Run a few kernels, check them against the host, and print their times
    Demo,
    /// Run a program with CraneCL as its only OpenCL platform
    Run(Box<run::Arguments>),
    /// Run a program under gdb, which can then step through its kernels
    Debug(Box<debug::Arguments>),
    /// Run a captured launch without its application
    Replay(Box<replay::Arguments>),
    /// Check an OpenCL C or SPIR-V file, and show its code
    Build(build::Arguments),
    /// Register the driver for the active conda or virtual environment, or else for the system
    Install(install::Arguments),
    /// Remove what `install` has written
    Uninstall(install::Arguments),
    /// Find out why a program sees no device
    Doctor,
    #[command(hide = true, subcommand)]
    Probe(probe::Question),
    #[command(hide = true, subcommand)]
    Plugin(plugin::Question),
    #[command(hide = true, subcommand)]
    ReplayStep(replay::Step),
}

/// For bad settings, with the status that clap has for a bad option.
fn refuse(complaints: &[String]) -> ExitCode {
    complaints.iter().for_each(|complaint| eprintln!("cranecl: {complaint}"));
    ExitCode::from(2)
}

fn main() -> ExitCode {
    let command = Command::parse();
    let complaints = &Settings::get().complaints;
    if !complaints.is_empty() && !matches!(command, Command::Doctor | Command::Probe(_) | Command::Plugin(_)) {
        return refuse(complaints);
    }
    let outcome = match command {
        Command::Demo => demo::run(),
        Command::Run(arguments) => run::run(&arguments.options, &arguments.command),
        Command::Debug(arguments) => debug::run(*arguments),
        Command::Replay(arguments) => replay::run(*arguments),
        Command::ReplayStep(step) => replay::step(step),
        Command::Build(arguments) => build::run(arguments),
        Command::Install(arguments) => install::install(&arguments),
        Command::Uninstall(arguments) => install::uninstall(&arguments),
        Command::Doctor => doctor::run(),
        Command::Probe(question) => probe::answer(&question),
        Command::Plugin(question) => plugin::answer(&question),
    };
    outcome.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_none_or(|error| error.kind() != ErrorKind::BrokenPipe) {
            eprintln!("cranecl: {error}");
        }
        ExitCode::FAILURE
    })
}
