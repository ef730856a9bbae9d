//! A module that is wrong gets a sentence, whatever is wrong with it.

use cl_sys::*;

use super::assembled::INSTRUCTIONS;
use crate::client::Context;
use crate::toolchain::{assemble_spirv, back_end_spirv, clang_spirv, translated};

/// Why the module is refused, if it is.
pub fn refusal(context: &Context, module: &[u8]) -> Option<String> {
    match context.spirv(module) {
        Err(code) => {
            assert_eq!(code, CL_INVALID_VALUE);
            Some(context.messages())
        }
        Ok(program) => match program.build("") {
            CL_SUCCESS => None,
            code => {
                assert_eq!(code, CL_BUILD_PROGRAM_FAILURE);
                Some(program.log())
            }
        },
    }
}

#[test]
fn each_fault_is_named() {
    let faults = [
        ("Physical64", "Physical32", "takes Physical64"),
        ("OpUnreachable", "!0x0001fff0", "unknown opcode 65520"),
        ("OpDecorate %tight CPacked", "OpMemberDecorate %tight 1 Offset 4", "decoration Offset"),
        ("OpDecorate %tight CPacked", "OpDecorate %row ArrayStride 16", "decoration ArrayStride"),
        ("OpDecorate %tight CPacked", "OpDecorate %put LinkageAttributes \"put\" !9", "operand 9 has no meaning"),
        ("%pair = ", "%matrix = OpTypeMatrix %int2 2\n%pair = ", "OpTypeMatrix at word"),
        ("OpTypePointer Input %long\n", "OpTypePointer Uniform %long\n", "storage class Uniform"),
        ("OpEntryPoint Kernel", "OpEntryPoint GLCompute", "this is GLCompute"),
        ("%int %bytes %bytes", "%int %byte %byte", "32 packed bits"),
        ("OpTypeInt 8 0", "OpTypeInt 7 0", "7 bits"),
        ("OpSMod %int %minus7 %3", "OpSMod %int %minus7 %two", "OpSMod at word"),
        ("OpSMod %int %minus7 %3", "OpSMod %int %minus7 %depth", "not a value that is defined before"),
        ("OpIAdd %int %i %1", "OpIAdd %float %i %1", "its result cannot have the type"),
        ("%both 0", "%both 2", "has no member 2"),
        ("OpUnreachable", "", "does not end"),
        ("OpBranch %loop", "OpBranch %put_entry", "not a label of this function"),
        ("OpBranch %loop", "OpBranchConditional %flag %loop %right", "used where it is not defined"),
        ("OpTypeArray %int %length", "OpTypeArray %row %length", "not a type"),
        (
            "%rest = OpCompositeExtract %int %given 1",
            "%again = OpFunctionCall %pair %swap %given\n%rest = OpCopyObject %int %1",
            "recurs",
        ),
    ];
    // To declare what shaders need does not bring it.
    let module = format!("OpCapability Shader\nOpCapability Matrix\n{INSTRUCTIONS}");
    for (right, wrong, sentence) in faults {
        let refusal = refusal(&Context::new(), &assemble_spirv(&module.replacen(right, wrong, 1)));
        assert!(refusal.as_ref().is_some_and(|refusal| refusal.contains(sentence)), "{wrong}: {refusal:?}");
    }
}

#[test]
fn damaged_modules_build_or_are_refused() {
    let (builtins, groups) = (include_str!("modules/builtins.cl"), include_str!("modules/groups.cl"));
    let modules = [
        assemble_spirv(INSTRUCTIONS),
        assemble_spirv(&format!(
            "OpCapability !5844\n{}",
            INSTRUCTIONS.replace("OpTypeInt 8 0", "OpTypeInt 8 0\n%odd = OpTypeInt 24 0")
        )),
        clang_spirv(builtins, "-cl-std=CL2.0"),
        back_end_spirv(builtins, "-cl-std=CL2.0 -O2"),
        translated(groups, "-cl-std=CL2.0 -Xclang -cl-ext=+all -DDECLARE -O2 -g", "+all"),
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for round in 0..crate::rounds(600) {
        let mut words = modules[[0, 1, 0, 1, 0, 2, 3, 4][round % 8]].as_chunks::<4>().0.to_vec();
        let [target, source] = [(); 2].map(|()| random.usize(..words.len()));
        match random.u8(..8) {
            0 => words.truncate(target.max(1)),
            1 => words[target] = random.u32(..).to_le_bytes(),
            2 => words[target] = [0xff; 4],
            3 | 4 => words[target][0] = random.u8(..),
            _ => words[target] = words[source],
        }
        let refusal = refusal(&Context::new(), words.as_flattened());
        assert!(
            refusal.as_ref().is_none_or(|sentence| !sentence.is_empty() && !sentence.contains("internal error")),
            "round {round}: {refusal:?}"
        );
    }
}
