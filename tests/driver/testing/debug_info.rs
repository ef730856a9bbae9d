//! Findings in SPIR-V from C++: their lines, their calls and their names.

use super::*;
use crate::client::*;
use crate::toolchain::{assemble_spirv, translated};

/// A kernel as SYCL has it: a header calls the user's code, which calls the header's.
const LAYERED: &str = r#"#line 1 "/opt/compiler/include/sycl/accessor.hpp"
namespace sycl { inline namespace _V1 {
template <class T> struct accessor { global T *data; void put(int at, T value) { data[at] = value; } };
template <class F> void launch(F work, global int *data) { work(accessor<int>{data}, (int)get_global_id(0)); }
}}
#line 1 "user.cpp"
namespace grid { template <int N> void shift(sycl::accessor<int> a, int i) {
    a.put(i + N, 5);
}}
struct work { void operator()(sycl::accessor<int> a, int i) {
    grid::shift<1>(a, i);
}};
#line 50 "/opt/compiler/include/sycl/handler.hpp"
kernel void k(global int *data) { sycl::launch(work(), data); }
"#;

/// The lines of a report that name places in a kernel, without folders and columns.
fn places(outcome: &Outcome) -> Vec<String> {
    let place = |line: &str| {
        let [file, number, _, text] = line.splitn(4, ':').collect::<Vec<_>>().try_into().ok()?;
        number.parse::<u32>().is_ok().then(|| format!("{}:{number}:{text}", file.rsplit('/').next().unwrap()))
    };
    outcome.without_callers().lines().filter(|line| !line.starts_with(' ')).filter_map(place).collect()
}

fn launch(module: &[u8], name: &str) {
    Context::new().spirv(module).unwrap().built("").kernel(name).run(4, [output(&mut [0; 4])]);
}

#[test]
fn the_frames_of_headers_are_folded_away() {
    let host = host(|| {
        launch(&translated(LAYERED, &format!("-cl-std=CLC++ -g {}", std::env::var("LEVEL").unwrap()), "-all"), "k")
    });
    for level in ["-O0", "-O2"] {
        let places = places(&host.run_with(&["--check"], &[("LEVEL", level)]));
        assert!(places.len() == 2 && places[0].starts_with("user.cpp:2: error[out-of-bounds]"), "{level}: {places:?}");
        assert_eq!(places[1], "user.cpp:5: note: in 'grid::shift<1>', which is called here", "{level}");
    }
}

/// A store at line 2 of `file`, in a function that is inlined at line 3. The layout of `DebugInlinedAt` differs.
fn non_semantic(version: &str, file: &str) -> Vec<u8> {
    let (set, column) = if version == "200" { ("200", "%n5") } else { ("101", "") };
    assemble_spirv(&format!(
        r#"%debug = OpExtInstImport "NonSemantic.Shader.DebugInfo.{set}"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "_ZTSN3app4FillIiEE"
        %name = OpString "{file}"
        %plain = OpString "put"
        %mangled = OpString "_ZN3app3putEPi"
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %n1 = OpConstant %int 1
        %n2 = OpConstant %int 2
        %n3 = OpConstant %int 3
        %n5 = OpConstant %int 5
        %pointer = OpTypePointer CrossWorkgroup %int
        %signature = OpTypeFunction %void %pointer
        %none = OpExtInst %void %debug 0
        %source = OpExtInst %void %debug 35 %name
        %outer = OpExtInst %void %debug 20 %plain %none %source %n3 %n1 %none %plain %n1 %n3
        %inner = OpExtInst %void %debug 20 %plain %none %source %n1 %n1 %none %mangled %n1 %n1
        %block = OpExtInst %void %debug 21 %source %n2 %n1 %inner
        %call = OpExtInst %void %debug 25 %n3 {column} %outer
        %cycle = OpExtInst %void %debug 25 %n5 {column} %outer %cycle
        %k = OpFunction %void None %signature
        %data = OpFunctionParameter %pointer
        %entry = OpLabel
        %a = OpExtInst %void %debug 23 %block %cycle
        %beyond = OpPtrAccessChain %pointer %data %n5
        %b = OpExtInst %void %debug 103 %source %n2 %n2 %n3 %n3
        %c = OpExtInst %void %debug 23 %block %call
        OpStore %beyond %n1
        OpReturn
        OpFunctionEnd"#
    ))
}

#[test]
fn non_semantic_lines_lead_to_the_file_on_disk() {
    let variable = |name| std::env::var(name).unwrap();
    let host = host(|| launch(&non_semantic(&variable("VERSION"), &variable("FILE")), "_ZTSN3app4FillIiEE"));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("app.cpp");
    std::fs::write(&file, "void put(int *p) {\n{ p[5] = 1; } }\nk { put(p); }\n").unwrap();
    for (version, column) in [("100", 1), ("200", 5)] {
        let variables = [("VERSION", version), ("FILE", file.to_str().unwrap()), ("CRANECL_SOURCES", "")];
        let outcome = host.run_with(&["--check"], &variables);
        outcome.says("app.cpp:2:3: error[out-of-bounds]");
        outcome.says("    2 | { p[5] = 1; } }\n      |   ^\n  in the kernel 'app::Fill<int>'");
        outcome
            .says(&format!("app.cpp:3:{column}: note: in 'app::put', which is called here\n    3 | k {{ put(p); }}"));
    }
}

#[test]
fn an_assertion_that_fails_says_so_and_fails_the_run() {
    // DPC++ gives the function a body, which only notes the failure.
    let source =
        "void __devicelib_assert_fail(constant char *condition, constant char *file, int line, constant char *function,
            ulong x, ulong y, ulong z, ulong u, ulong v, ulong w) {}
        kernel void k(global int *data) {
            size_t id = get_global_id(0);
            if (id == 2) __devicelib_assert_fail(\"id != 2\", \"a.cpp\", 7, \"f()\", id, 0, 0, 1, 0, 0);
        }";
    let host = host(|| {
        let program = Context::new().spirv(&translated(source, "-g -O0", "-all")).unwrap().built("");
        _ = program.kernel("k").try_run(4, [output(&mut [0; 4])]);
    });
    for options in [&[][..], &["--check"]] {
        let outcome = host.run(options);
        assert_eq!(outcome.stdout, "a.cpp:7: f(): global id: [2,0,0], local id: [1,0,0] Assertion `id != 2` failed.\n");
        assert_eq!((outcome.status, outcome.errors()), (1, [(5, "fault".to_owned())].into()), "{}", outcome.stderr);
        outcome.says("assertion");
    }
}
