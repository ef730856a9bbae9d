//! What a module asks for beside its instructions is done or refused.

use cl_sys::*;

use crate::client::{Context, Program, Range, output};
use crate::toolchain::{assemble_spirv, tool};

/// A kernel whose items each store `%result`, a 32-bit integer. `%old` is what was there.
fn module(head: &str, declarations: &str, body: &str) -> Vec<u8> {
    let text = format!(
        r#"OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k" %ids
        {head}
        OpDecorate %ids BuiltIn GlobalLinearId
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %long = OpTypeInt 64 0
        %float = OpTypeFloat 32
        %global = OpTypePointer CrossWorkgroup %int
        %to_id = OpTypePointer Input %long
        %ids = OpVariable %to_id Input
        {declarations}
        %k_type = OpTypeFunction %void %global
        %k = OpFunction %void None %k_type
        %out = OpFunctionParameter %global
        %entry = OpLabel
        %id = OpLoad %long %ids
        %own = OpPtrAccessChain %global %out %id
        %old = OpLoad %int %own
        {body}
        OpStore %own %result
        OpReturn
        OpFunctionEnd"#
    );
    assemble_spirv(&text)
}

fn program(head: &str, declarations: &str, body: &str) -> Program {
    Context::new().spirv(&module(head, declarations, body)).unwrap()
}

fn results<const N: usize>(program: Program, mut data: [u32; N]) -> [u32; N] {
    program.built("").kernel("k").run(Range::new([N]).local([N.min(4)]), [output(&mut data)]);
    data
}

/// `x * x - 1`
fn square_less_one(head: &str) -> Program {
    let body = "%x = OpBitcast %float %old
        %square = OpFMul %float %x %x
        %less = OpFSub %float %square %one
        %result = OpBitcast %int %less";
    program(head, "%one = OpConstant %float 1", body)
}

#[test]
fn arithmetic_is_not_contracted() {
    let x = 1.0_f32 + 1.0 / 8192.0;
    assert_ne!(x * x - 1.0, x.mul_add(x, -1.0));
    let program = square_less_one("OpExecutionMode %k ContractionOff\nOpDecorate %less FPRoundingMode RTE");
    assert_eq!(results(program, [x.to_bits()]), [(x * x - 1.0).to_bits()]);
}

#[test]
fn other_ways_of_rounding_are_refused() {
    for (head, word) in [
        ("OpExecutionMode %k RoundingModeRTZ 32", "RoundingModeRTZ"),
        ("OpExecutionMode %k DenormFlushToZero 32", "DenormFlushToZero"),
        ("OpDecorate %less FPRoundingMode RTP", "FPRoundingMode"),
        ("OpDecorate %less SaturatedConversion", "SaturatedConversion"),
    ] {
        let program = square_less_one(head);
        assert_eq!(program.build(""), CL_BUILD_PROGRAM_FAILURE, "{head}");
        assert!(program.log().contains(word), "{}", program.log());
    }
}

#[test]
fn a_specialisation_constant_is_converted_as_it_is_decorated() {
    let declarations = "%real = OpSpecConstant %float 2.25\n%result = OpSpecConstantOp %int ConvertFToU %real";
    assert_eq!(results(program("OpDecorate %result FPRoundingMode RTP", declarations, ""), [0]), [3]);
}

#[test]
fn an_alignment_may_be_a_constant() {
    let declarations = "%bytes = OpConstant %int 2048
        %first = OpVariable %global CrossWorkgroup
        %second = OpVariable %global CrossWorkgroup";
    let body = "%a = OpConvertPtrToU %int %first\n%b = OpConvertPtrToU %int %second\n%result = OpBitwiseOr %int %a %b";
    let head = "OpDecorateId %first AlignmentId %bytes\nOpDecorateId %second AlignmentId %bytes";
    assert_eq!(results(program(head, declarations, body), [0])[0] % 2048, 0);
}

#[test]
fn each_group_starts_from_the_initialiser_of_a_local_variable() {
    for (initializer, start) in [("OpConstant %int 40", 40), ("OpConstantNull %int", 0)] {
        let declarations = format!(
            "%local = OpTypePointer Workgroup %int
            %start = {initializer}
            %group = OpConstant %int 2
            %fence = OpConstant %int 0x110
            %count = OpVariable %local Workgroup %start"
        );
        let body = "%earlier = OpAtomicIAdd %int %count %group %fence %old
            OpControlBarrier %group %group %fence
            %result = OpLoad %int %count";
        assert_eq!(results(program("", &declarations, body), [1; 256]), [start + 4; 256]);
    }
}

#[test]
fn a_volatile_object_is_read_each_time() {
    let loads = |head| {
        let body = "%again = OpLoad %int %own\n%result = OpISub %int %old %again";
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("k.spv"), module(head, "", body)).unwrap();
        let ir = tool(folder.path(), env!("CARGO_BIN_EXE_cranecl"), &["build", "--emit", "ir", "k.spv"]);
        String::from_utf8(ir).unwrap().matches("load").count()
    };
    assert!(loads("OpDecorate %out Volatile") > loads(""));
}
