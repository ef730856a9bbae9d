//! What the device lacks fails only the kernels that need it.

use std::ffi::CString;

use cl_sys::*;

use super::malformed::refusal;
use super::template::{Template, mapped};
use crate::client::{Context, Program, create, query_text, stdout_of};

const DOUBLE: &str = "%y = OpIAdd %long %x %x";

/// A declaration, what the message calls it, and a use of it: more of the head, declarations, and instructions.
const CASES: [(&str, &str, [&str; 3]); 9] = [
    (
        "OpCapability GroupNonUniformQuad",
        "capability GroupNonUniformQuad",
        ["", "", "%a = OpGroupNonUniformQuadSwap %int %3i %1i %0i"],
    ),
    ("OpCapability !60000", "capability 60000", ["", "", "!0x0002fff0 %1i"]),
    (
        "OpCapability !60000",
        "capability 60000",
        ["OpDecorate %g !60001\n%g = OpDecorationGroup\nOpGroupDecorate %g %helper", "", ""],
    ),
    ("OpCapability !60000", "capability 60000", ["OpDecorate %a !60001", "", "%a = OpIAdd %int %1i %1i"]),
    (
        "OpCapability !60000",
        "capability 60000",
        ["", "%wide = OpTypeInt 128 0\n%row = OpTypeArray %wide %3i", "%a = OpUndef %row"],
    ),
    (
        "OpCapability DenormFlushToZero",
        "capability DenormFlushToZero",
        ["OpExecutionMode %needy DenormFlushToZero 32", "", ""],
    ),
    (
        "OpCapability FunctionFloatControlINTEL",
        "capability FunctionFloatControlINTEL",
        ["OpDecorate %helper FunctionRoundingModeINTEL 32 RTZ", "", ""],
    ),
    (
        "OpExtension \"SPV_ACME_magic\"",
        "extension \"SPV_ACME_magic\"",
        ["OpDecorate %v BuiltIn SMIDNV", "%v = OpVariable %input Input", "%a = OpLoad %long %v"],
    ),
    (
        "%glsl = OpExtInstImport \"GLSL.std.450\"",
        "instruction set \"GLSL.std.450\"",
        ["", "", "%a = OpExtInst %int %glsl SAbs %1i"],
    ),
];

fn kernel_error(program: &Program, name: &str) -> Option<cl_int> {
    let name = CString::new(name).unwrap();
    // SAFETY: the name is a C string.
    create(|error| unsafe { clCreateKernel(program.raw, name.as_ptr(), error) }).err()
}

fn kernel_names(program: &Program) -> String {
    // SAFETY: `query_text` gives room of the size that it says.
    query_text(|size, room, ret| unsafe { clGetProgramInfo(program.raw, CL_PROGRAM_KERNEL_NAMES, size, room, ret) })
}

/// A module in which the kernel `needy` reaches the use through a call.
fn module(declaration: &str, [head, declarations, instructions]: [&str; 3], body: &str) -> Vec<u8> {
    let head = format!("{declaration}\nOpEntryPoint Kernel %needy \"needy\"\n{head}");
    let declarations = format!(
        "{declarations}\n%plain = OpTypeFunction %void
        %helper = OpFunction %void None %plain\n%start = OpLabel\n{instructions}\nOpReturn\nOpFunctionEnd
        %needy = OpFunction %void None %plain\n%begin = OpLabel\n%call = OpFunctionCall %void %helper\nOpReturn\nOpFunctionEnd"
    );
    Template { head: &head, declarations: &declarations, body }.assembled()
}

#[test]
fn the_other_kernels_run() {
    for (declaration, name, usage) in CASES {
        let context = Context::new();
        let built = context.spirv(&module(declaration, usage, DOUBLE)).unwrap().built("");
        let loaded = context.binary(&built.to_binary()).unwrap().built("");
        for program in [built, loaded] {
            assert_eq!((mapped(&program, &[21]), kernel_names(&program)), (vec![42], "k".into()), "{name}");
            assert!(
                program.log().starts_with("warning: the kernel 'needy'") && program.log().contains(name),
                "{}",
                program.log()
            );
            assert_eq!(kernel_error(&program, "needy"), Some(CL_INVALID_KERNEL_DEFINITION));
            assert!(context.messages().contains(name), "{}", context.messages());
        }
    }
}

#[test]
fn a_declaration_alone_fails_nothing() {
    for (declaration, ..) in CASES {
        let program = Context::new().spirv(&module(declaration, [""; 3], DOUBLE)).unwrap().built("");
        assert_eq!((kernel_names(&program), program.log()), ("needy;k".into(), String::new()), "{declaration}");
    }
}

#[test]
fn the_build_fails_if_no_kernel_is_left() {
    let (declaration, name, usage) = CASES[0];
    let body = format!("%also = OpFunctionCall %void %helper\n{DOUBLE}");
    let program = Context::new().spirv(&module(declaration, usage, &body)).unwrap();
    assert_eq!(program.build(""), CL_BUILD_PROGRAM_FAILURE);
    assert_eq!(program.log().lines().filter(|line| line.starts_with("error:") && line.contains(name)).count(), 2);
}

#[test]
fn a_link_carries_the_need_to_other_modules() {
    let (context, (declaration, name, [_, declarations, instructions])) = (Context::new(), CASES[0]);
    let export = "OpDecorate %helper LinkageAttributes \"helper\" Export";
    let parts = [
        context.source("void helper(void); kernel void far(void) { helper(); } kernel void free(void) {}").compiled(""),
        context.spirv(&module(declaration, [export, declarations, instructions], DOUBLE)).unwrap().compiled(""),
    ];
    let (linked, code) = context.link("", &parts.each_ref());
    assert_eq!((code, kernel_names(&linked)), (CL_SUCCESS, "free;k".into()));
    assert!(linked.log().lines().any(|line| line.contains("'far'") && line.contains(name)), "{}", linked.log());
}

#[test]
fn what_a_profile_takes_away_fails_the_whole_build() {
    let cases = [
        ("cl_khr_subgroup_ballot", "GroupNonUniformBallot"),
        ("cl_khr_subgroup_non_uniform_vote", "GroupNonUniformVote"),
        ("cl_khr_subgroup_non_uniform_arithmetic", "GroupNonUniformArithmetic"),
        ("cl_khr_subgroup_clustered_reduce", "GroupNonUniformClustered"),
        ("cl_khr_work_group_uniform_arithmetic", "GroupUniformArithmeticKHR"),
        ("cl_ext_float_atomics", "AtomicFloat32AddEXT"),
        ("cl_khr_kernel_clock", "ShaderClockKHR"),
    ];
    let refusals = || {
        let refusal =
            |(_, capability)| refusal(&Context::new(), &module(&format!("OpCapability {capability}"), [""; 3], DOUBLE));
        cases.map(refusal)
    };
    let profile = concat!(env!("CARGO_TARGET_TMPDIR"), "/without-group-extensions.toml");
    std::fs::write(profile, format!("base = \"gpu\"\nwithout = {:?}", cases.map(|case| case.0))).unwrap();
    let logs = stdout_of(&[("CRANECL_DEVICE", profile)], || println!("{:?}", refusals()));
    assert!(
        cases.iter().all(|(_, capability)| logs.contains(&format!("does not have the capability {capability}"))),
        "{logs}"
    );
    assert_eq!(refusals(), [const { None }; 7]);
}
