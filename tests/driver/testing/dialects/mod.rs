//! The dialects, against the recorded verdicts of real compilers. The snapshots list all that we predict wrongly.

mod profiles;

use std::ffi::CString;
use std::ptr::{null, null_mut};

use cl_sys::*;
use insta::assert_snapshot;

use super::*;
use crate::client::*;

const CARD_OPTIONS: [&str; 4] = ["", "-cl-std=CL1.1", "-cl-std=CL1.2", "-cl-std=CL2.0"];
const CLANG_OPTIONS: [&str; 2] = ["-cl-std=CL1.2", "-cl-std=CL3.0"];

struct Probe {
    card: &'static str,
    clang: &'static str,
    text: &'static str,
}

fn rows(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter(|line| line.starts_with(['+', 'w', '-']))
}

fn probes() -> impl Iterator<Item = Probe> {
    rows(include_str!("forms.txt")).map(|line| Probe { card: &line[..4], clang: &line[5..7], text: &line[8..] })
}

fn source_of(text: &str) -> String {
    let (top, body) = text.rsplit_once("@@").unwrap_or(("", text));
    format!("{top}\nkernel void k(global int *o) {{\n{body}\n}}\n").replace('↵', "\n")
}

fn verdict(context: &Context, text: &str, options: &str) -> char {
    let program = context.source(source_of(text));
    match program.build(options) {
        CL_SUCCESS if program.log().contains(": warning: ") => 'w',
        CL_SUCCESS => '+',
        _ => '-',
    }
}

/// Prints their verdicts and ours for each probe on which those differ.
fn print_differences(options: &[&str], theirs: fn(&Probe) -> &str) {
    let context = Context::new();
    for probe in probes() {
        let ours: String = options.iter().map(|options| verdict(&context, probe.text, options)).collect();
        if ours != theirs(&probe) {
            println!("{} {ours} {}", theirs(&probe), probe.text);
        }
    }
}

/// Runs the host under a profile with this text.
fn run_as(host: &Host, profile: &str) -> Outcome {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, profile).unwrap();
    host.run(&["--as", file.path().to_str().unwrap()])
}

#[test]
fn nvidia_builds_what_the_card_does() {
    let host = host(|| print_differences(&CARD_OPTIONS, |probe| probe.card));
    assert_snapshot!(host.run(&["--as", "nvidia"]).passes().stdout);
}

#[test]
fn clang_builds_what_clang_does() {
    let host = host(|| print_differences(&CLANG_OPTIONS, |probe| probe.clang));
    assert_snapshot!(run_as(&host, "dialect = 'clang'").passes().stdout);
}

#[test]
fn gpu_builds_nothing_that_either_refuses() {
    let host = host(|| {
        let context = Context::new();
        // Without an option it has OpenCL C 1.2, and the card has 3.0.
        for (options, card, clang) in [("", 0, 0), ("-cl-std=CL1.2", 2, 0), ("-cl-std=CL3.0", 0, 1)] {
            probes()
                .filter(|probe| probe.card[card..].starts_with('-') || probe.clang[clang..].starts_with('-'))
                .filter(|probe| verdict(&context, probe.text, options) != '-')
                .for_each(|probe| println!("[{options}] {}", probe.text));
        }
    });
    assert_snapshot!(host.run(&["--as", "gpu"]).passes().stdout);
}

#[test]
fn the_plain_device_builds_what_either_does() {
    let context = Context::new();
    let taken = probes().filter(|probe| !probe.card.starts_with('-') || !probe.clang.starts_with('-'));
    let refused = taken.filter(|probe| verdict(&context, probe.text, "") == '-');
    assert_snapshot!(refused.map(|probe| probe.text).collect::<Vec<_>>().join("\n"));
}

#[test]
fn nvidia_takes_the_options_that_the_card_does() {
    let host = host(|| {
        let (context, source) = (Context::new(), source_of("*o = 1;"));
        let unit = context.source(&source).compiled("");
        for (theirs, options) in rows(include_str!("options.txt")).filter_map(|line| line.split_once(' ')) {
            let (text, mut linked) = (CString::new(options).unwrap(), 0);
            cl!(clLinkProgram(context.raw, 0, null(), text.as_ptr(), 1, &unit.raw, None, null_mut(), &mut linked));
            let codes = [context.source(&source).build(options), linked];
            let ours = String::from_iter(codes.map(|code| if code == CL_SUCCESS { '+' } else { '-' }));
            if ours != theirs {
                println!("{theirs} {ours} {options}");
            }
        }
    });
    assert_snapshot!(host.run(&["--as", "nvidia"]).passes().stdout);
}
