//! Building, compiling, linking and binaries.

use cl_sys::*;

use super::*;
use crate::client::*;

fn result_of(program: &Program) -> i32 {
    let mut value = [0];
    program.kernel("k").run(1, [output(&mut value)]);
    value[0]
}

fn linked(context: &Context, options: &str, inputs: &[&Program]) -> Program {
    let (program, code) = context.link(options, inputs);
    assert_eq!(code, CL_SUCCESS, "{}", program.log());
    program
}

#[test]
fn a_program_is_built_again_only_without_kernels() {
    let program = Context::new().source("kernel void k(global int *p) { *p = VALUE; }");
    let status = || -> i32 { info!(query, clGetProgramBuildInfo(program.raw, device(), CL_PROGRAM_BUILD_STATUS)) };
    assert_eq!(status(), CL_BUILD_NONE);
    assert_eq!((program.build("-frobnicate"), status()), (CL_INVALID_BUILD_OPTIONS, CL_BUILD_ERROR));
    assert!(program.log().contains("-frobnicate"));
    assert_eq!(program.build(""), CL_BUILD_PROGRAM_FAILURE);
    assert!(program.log().contains("VALUE"));
    assert_eq!((program.build("-DVALUE=1"), status(), result_of(&program)), (CL_SUCCESS, CL_BUILD_SUCCESS, 1));
    let kernel = program.kernel("k");
    assert_eq!(program.build("-DVALUE=2"), CL_INVALID_OPERATION);
    drop(kernel);
    assert_eq!((program.build("-DVALUE=2"), program.log(), result_of(&program)), (CL_SUCCESS, String::new(), 2));
}

#[test]
fn objects_and_libraries_link_also_from_their_binaries() {
    let context = Context::new();
    let main = context.source(
        "#include \"parts/scale.h\"
        static int own(void) { return 1; }
        kernel void k(global int *p) { *p = scale(*last) + own(); }",
    );
    check(main.compile("", &[("parts/scale.h", "int scale(int x); extern constant int *constant last;")]));
    let scale =
        "int offset(void); static int own(void) { return 10; } int scale(int x) { return x * own() + offset(); }";
    let data =
        "constant int table[] = {3, 4}; constant int *constant last = table + 1; int offset(void) { return 500; }";
    let [scale, data] = [scale, data].map(|source| context.source(source).compiled(""));
    let library = linked(&context, "-create-library", &[&data, &scale]);
    let executable = linked(&context, "", &[&main, &library]);
    assert_eq!(result_of(&executable), 541);

    let [main, library, executable] =
        [main, library, executable].map(|program| context.binary(&program.to_binary()).unwrap());
    let kind: u32 = info!(query, clGetProgramBuildInfo(library.raw, device(), CL_PROGRAM_BINARY_TYPE));
    assert_eq!(u64::from(kind), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    assert_eq!(result_of(&linked(&context, "", &[&library, &main])), 541);
    assert_eq!(result_of(&executable.built("")), 541);
}

#[test]
fn link_errors_name_the_symbol() {
    let context = Context::new();
    let main = context.source("int f(int x); kernel void k(global int *p) { *p = f(1); }").compiled("");
    let [right, wrong] = ["int f(int x) { return x; }", "\nfloat f(float x) { return x; }"]
        .map(|source| context.source(source).compiled(""));
    for (inputs, words) in [
        (&[&main][..], "'f'"),
        (&[&main, &right, &right], "'f' is defined twice"),
        (&[&main, &wrong], "'f' has different types"),
    ] {
        let (program, code) = context.link("", inputs);
        assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
        assert!(program.log().contains(words), "{}", program.log());
    }
}

#[test]
fn a_binary_needs_neither_its_includes_nor_its_options() {
    let (context, folder) = (Context::new(), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("base.h"), "#define BASE 40").unwrap();
    let source = "#include <base.h>\nkernel void k(global int *p) { *p = BASE + EXTRA; }";
    let binary = context.build(source, &format!("-I \"{}\" -D EXTRA=2", folder.path().display())).to_binary();
    drop(folder);
    let reloaded = Context::new().binary(&binary).unwrap().built("");
    assert_eq!((result_of(&reloaded), reloaded.to_binary()), (42, binary));
}

#[test]
fn any_damage_to_a_binary_is_noticed() {
    let context = Context::new();
    let binary = context.build(INCREMENT, "").to_binary();
    for index in 0..binary.len() {
        let mut flipped = binary.clone();
        flipped[index] ^= 1 << (index % 8);
        assert_eq!(context.binary(&flipped).err(), Some(CL_INVALID_BINARY));
        assert_eq!(context.binary(&binary[..index.max(1)]).err(), Some(CL_INVALID_BINARY));
    }
    assert_eq!(context.spirv(&binary).err(), Some(CL_INVALID_VALUE));
}

/// Applications keep binaries on disk, so later releases must still load these. The first is from source with an
/// included file, and the second from SPIR-V with a specialised constant.
#[test]
fn binaries_of_format_1_load() {
    for binary in [&include_bytes!("format-1.bin")[..], include_bytes!("format-1-spirv.bin")] {
        assert_eq!(result_of(&Context::new().binary(binary).unwrap()), 42);
    }
}
