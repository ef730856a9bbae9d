//! What each fuzzer does with an input. All go through to machine code, and none runs it or reads a file.

mod mutation;

use cranecl::jit::{self, Backend, Listing};
use cranecl::runtime::{ProgramBinary, Context, Device, Program, on_large_stack, translate_spirv};
use cranecl::{clc, ir};
pub use mutation::mutated;

/// A line of build options, then the source, and after a form feed the header `a.h`.
pub fn preprocessor(input: &[u8]) {
    let (options, rest) = split(input, b'\n');
    let (source, header) = split(rest, b'\x0c');
    let Ok(options) = clc::Options::parse(&String::from_utf8_lossy(options)) else { return };
    let includes = clc::compile(b"#if __has_include(\"a.h\")\n#endif", &clc::Options::default(), &[("a.h", header)]);
    build(source, options, &includes.includes);
}

/// A source. What is beyond OpenCL C 1.2 gets its second attempt, so both dialects are reached.
pub fn opencl_c(input: &[u8]) {
    build(input, clc::Options::default(), &clc::Includes::default());
}

pub fn spirv(input: &[u8]) {
    generate(input, || translate_spirv(input, &[(7, 3)], &clc::Options::default()).ok());
}

/// What follows the checksum in a program binary. The checksum is made to fit, as someone could do on purpose.
pub fn binary(input: &[u8]) {
    [1, 2].into_iter().for_each(|format| binary_of_format(format, input));
}

fn binary_of_format(format: u32, input: &[u8]) {
    let devices = vec![Device::root().clone()];
    let context = Context::new(devices.clone(), Vec::new(), None);
    let sealed = [b"CraneCL\0", &format.to_le_bytes()[..], blake3::hash(input).as_bytes(), input].concat();
    let Some(Ok(binary)) = ProgramBinary::load_all(&[Ok(input), Ok(&sealed)]).pop() else { return };
    let program = Program::from_binaries(context, devices, vec![binary]);
    let _ = program.build(&[], "");
    if let Some(executable) = program.builds()[0].executable() {
        on_large_stack(|| compile_kernels(&executable.first().code)).unwrap();
    }
}

fn split(bytes: &[u8], separator: u8) -> (&[u8], &[u8]) {
    let mut parts = bytes.splitn(2, |&byte| byte == separator);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

fn build(source: &[u8], options: clc::Options, includes: &clc::Includes) {
    generate(source, || {
        let output = clc::recompile(source, &clc::Options { whole_program: true, ..options }, includes);
        assert!(output.module.is_some() || output.log.contains("error"), "a refusal gives no reason");
        output.module
    });
}

/// The input's checksum chooses the back end.
fn generate(input: &[u8], translate: impl FnOnce() -> Option<ir::Module>) {
    let backend = Backend::ALL[usize::from(blake3::hash(input).as_bytes()[0]) % Backend::ALL.len()];
    let backend = if backend.is_supported() { backend } else { Backend::best() };
    let lanes = [4, 8, 16][backend as usize];
    let options = jit::Options { backend, lanes, shape: None, perf_map: false, keeps_groups: false, lock_step: false };
    let work = || translate().and_then(|module| jit::Program::new(module, options).ok()).inspect(compile_kernels);
    on_large_stack(work).unwrap();
}

fn compile_kernels(program: &jit::Program) {
    for kernel in 0..program.module().kernels.len() {
        if let Err(reason) = program.listing(kernel, Listing::Report, None) {
            assert!(reason.contains("limit"), "a kernel that has been accepted gets no code: {reason}");
        }
    }
}
