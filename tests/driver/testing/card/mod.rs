//! What an NVIDIA H200 with driver 580.178.04 has done with small programs, and that its profile does the same.

mod alignment;
mod interface;
mod limits;
mod local_range;

use cl_sys::*;

use super::*;
use crate::client::*;

/// The card has its own codes for a fault, none of which the standard allows there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Runs,
    RefusedByBuild,
    RefusedWith(cl_int),
    Faults,
}

use Verdict::*;

/// A kernel `k(global int *o MORE) { BODY }` after `top`, for one group of 32. `o` points to zeros.
#[derive(Clone, Copy, Default)]
struct Probe<'a> {
    top: &'a str,
    more: &'a str,
    body: &'a str,
}

fn body(body: &str) -> Probe<'_> {
    Probe { body, ..Probe::default() }
}

impl Probe<'_> {
    #[track_caller]
    fn gives<'a>(self, expected: Verdict, arguments: impl IntoIterator<Item = Arg<'a>>) {
        let Probe { top, more, body } = self;
        let (context, source) = (Context::new(), format!("{top}\nkernel void k(global int *o{more}) {{\n{body}\n}}"));
        let (program, zeros) = (context.source(source.as_str()), context.buffer(&[0; 4096]));
        let verdict = match program.build("") {
            CL_SUCCESS => launch(&context, &program.kernel("k"), &zeros, arguments),
            _ => RefusedByBuild,
        };
        assert_eq!(verdict, expected, "{:.900}\n{}{}", source, program.log(), context.messages());
    }
}

fn launch<'a>(context: &Context, kernel: &Kernel, zeros: &Memory, rest: impl IntoIterator<Item = Arg<'a>>) -> Verdict {
    check(kernel.set(0, &object(zeros)));
    let refusal = (1..).zip(rest).map(|(index, arg)| kernel.set(index, &arg)).find(|&code| code != CL_SUCCESS);
    let event = refusal.map_or_else(|| kernel.enqueue(&context.queue, Range::new([32]).local([32]), &[]), Err);
    match event.map(|event| event.wait()) {
        Ok(CL_SUCCESS) => Runs,
        Ok(_) => Faults,
        Err(code) => RefusedWith(code),
    }
}

fn file_with(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

impl Host {
    /// Its faults are meant, so they do not fail the run.
    #[track_caller]
    fn agrees(&self, profile: &str, variables: &[(&str, &str)]) {
        let allowed = file_with("fault kernel:k");
        self.run_with(&["--as", profile, "--suppress", allowed.path().to_str().unwrap()], variables).passes();
    }
}
