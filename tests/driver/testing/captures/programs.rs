//! Each form of program, and edits to it.

use std::fs;

use super::{Desk, EQUAL, host};
use crate::client::*;
use crate::toolchain::assemble_spirv;

fn scale_with_includes() {
    let source = "#define QUOTED(path) #path\r\n#define PATH(path) QUOTED(path)\r\n\
        #include PATH(FOLDER/outer.h) /* two\r\n\
        lines */\r\nkernel void k(global int *x) { *x = scaled(*x); }";
    fs::create_dir("headers").unwrap();
    fs::write("headers/outer.h", "#include \\\n \"../headers/inner.h\"\nint scaled(int x) { return x * SCALE; }")
        .unwrap();
    fs::write("headers/inner.h", "#define SCALE 7").unwrap();
    let context = Context::new();
    let binary = context.build(source, "-DFOLDER=headers").to_binary();
    fs::remove_dir_all("headers").unwrap();
    context.binary(&binary).unwrap().built("").kernel("k").run(1, [input(&[6])]);
}

#[test]
fn includes_travel_with_the_source() {
    let (host, desk) = (host(scale_with_includes), Desk::new());
    desk.run(&host, &["--capture", "k"]).passes();
    assert_eq!(desk.load("k-1.capture").blocks[0].output(), bytes_of(&[42]));
    desk.replays_everywhere("k-1.capture");
}

#[test]
fn extracted_source_can_be_edited() {
    let (host, desk) = (host(scale_with_includes), Desk::new());
    desk.run(&host, &["--capture", "k"]).passes();
    desk.replay(&["k-1.capture", "--extract", "own"]).passes().prints("own/02-inner.h: headers/../headers/inner.h");
    assert_eq!(desk.names_in("own"), ["01-outer.h", "02-inner.h", "source.cl"]);
    desk.replay(&["k-1.capture", "--source", "own"]).passes().prints(EQUAL);

    fs::write(desk.path("own/02-inner.h"), "#define SCALE -8").unwrap();
    desk.replay(&["k-1.capture", "--extract", "own"]).exits(1).says("exists, and may hold your edits");
    let edited = desk.replay(&["k-1.capture", "--source", "own", "--on", &super::library()]).passes();
    ["x[0]        42       -48", "equal CraneCL's."].into_iter().for_each(|text| edited.prints(text));
    desk.replay(&["k-1.capture", "--source", "own", "--ulps", "0"]).exits(1);

    let attempt = |source: &str| {
        fs::write(desk.path("new.cl"), source).unwrap();
        desk.replay(&["k-1.capture", "--source", "new.cl", "--check"]).exits(1)
    };
    attempt("kernel void k(global int *x) {\n    x[1] = 0;\n}").says("new.cl:2:10: error[out-of-bounds]");
    attempt("kernel void k(global int *x) { y; }").says(":1:32: error:");
    attempt("kernel void j(global int *x) {}").says("cannot get the kernel 'k' from the program");
    attempt("kernel void k(global int *x, int y) {}").says("takes 2 arguments, but the capture has 1");
    attempt("kernel void k(int x) {}").says("cannot set argument 0 'x'");
    desk.replay(&["k-1.capture", "--source", "."]).exits(2).says("has none of the files that --extract writes");
    desk.replay(&["k-1.capture", "--source", "lost.cl"]).exits(2).says("cannot read lost.cl");
}

#[test]
fn source_is_linked_with_specialised_spirv() {
    let host = host(|| {
        let module = assemble_spirv(
            r#"OpCapability Addresses
            OpCapability Kernel
            OpCapability Linkage
            OpMemoryModel Physical64 OpenCL
            OpDecorate %f LinkageAttributes "factor" Export
            OpDecorate %factor SpecId 4
            %int = OpTypeInt 32 0
            %factor = OpSpecConstant %int 1
            %signature = OpTypeFunction %int
            %f = OpFunction %int None %signature
            %entry = OpLabel
            OpReturnValue %factor
            OpFunctionEnd"#,
        );
        let context = Context::new();
        let library = context.spirv(&module).unwrap();
        let main = context.source("#include \"f.h\"\nkernel void k(global int *x) { *x = *x * factor() + EXTRA; }");
        assert_eq!([library.specialise(4, 9), main.compile("-DEXTRA=2", &[("f.h", "int factor(void);")])], [0; 2]);
        context.link("", &[&main, &library.compiled("")]).0.kernel("k").run(1, [input(&[5])]);
    });
    let desk = Desk::new();
    desk.run(&host, &["--capture", "k"]).passes();
    assert_eq!(desk.load("k-1.capture").blocks[0].output(), bytes_of(&[47]));
    desk.replays_everywhere("k-1.capture");
    desk.replay(&["k-1.capture", "--extract", "own"]).passes();
    assert_eq!(desk.names_in("own"), ["part1-01-f.h", "part1-source.cl", "part2-module.spv"]);
    desk.replay(&["k-1.capture", "--source", "own"]).passes().prints(EQUAL);
    desk.replay(&["k-1.capture", "--source", "own/part1-source.cl"]).exits(2).says("linked from parts");
}
