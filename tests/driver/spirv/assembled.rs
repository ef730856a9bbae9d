//! Instructions that only other compilers than clang write.

use cl_sys::*;

use crate::client::{Context, Program, output};
use crate::toolchain::assemble_spirv;

pub const INSTRUCTIONS: &str = include_str!("modules/instructions.spvasm");

const BY_DEFAULT: [i32; 17] = [2, 2, -7, 2, 3, 3, 2, 1, 255, 1, -1, 23, -4, -7, 3, 2, 2];

fn results(program: Program) -> [i32; 17] {
    let mut out = [0; 17];
    program.built("").kernel("k").run(1, [output(&mut out)]);
    out
}

#[test]
fn rare_instructions_give_what_the_specification_says() {
    assert_eq!(results(Context::new().spirv(&assemble_spirv(INSTRUCTIONS)).unwrap()), BY_DEFAULT);
}

#[test]
fn the_liberties_of_the_llvm_translator_are_taken() {
    let module = assemble_spirv(include_str!("modules/optimised.spvasm"));
    assert_eq!(results(Context::new().spirv(&module).unwrap())[..2], [128, 0b101]);
}

#[test]
fn declarations_that_change_nothing_pass() {
    let needless = r#"OpCapability Shader
        OpCapability Matrix
        OpCapability OptNoneINTEL
        OpCapability UnstructuredLoopControlsINTEL
        OpExtension "SPV_INTEL_unstructured_loop_controls"
        OpExtension "SPV_INTEL_fp_fast_math_mode"
        OpExtension "SPV_INTEL_optnone"
        OpExtension "SPV_EXT_optnone""#;
    let module = format!("{needless}\n{INSTRUCTIONS}")
        .replace("%void None", "%void OptNoneINTEL")
        .replace("OpBranch %loop", "OpLoopControlINTEL 1\nOpBranch %loop");
    assert_eq!(results(Context::new().spirv(&assemble_spirv(&module)).unwrap()), BY_DEFAULT);
}

#[test]
fn internal_linkage_keeps_a_name_from_other_modules() {
    let internal = "OpDecorate %put LinkageAttributes \"put\" !0x7ffffffe\nOpDecorate %tight";
    let (context, mut out) = (Context::new(), [0; 17]);
    let module = context.spirv(&assemble_spirv(&INSTRUCTIONS.replacen("OpDecorate %tight", internal, 1))).unwrap();
    let (linked, code) = context.link("", &[&module.compiled(""), &context.source("void put(void) {}").compiled("")]);
    assert_eq!(code, CL_SUCCESS, "{}", linked.log());
    linked.kernel("k").run(1, [output(&mut out)]);
    assert_eq!(out, BY_DEFAULT);
}

#[test]
fn either_byte_order_is_read() {
    let swapped: Vec<u8> = assemble_spirv(INSTRUCTIONS).chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    assert_eq!(results(Context::new().spirv(&swapped).unwrap()), BY_DEFAULT);
}

#[test]
fn specialisation_reaches_loops_types_and_other_constants() {
    let program = Context::new().spirv(&assemble_spirv(INSTRUCTIONS)).unwrap();
    assert_eq!([program.specialise(7, 3_i32), program.specialise(8, 1_u8)], [CL_SUCCESS; 2]);
    assert_eq!(program.specialise(7, 3_i64), CL_INVALID_VALUE);
    assert_eq!(results(program)[..5], [1, 1, 4, 3, 4]);
}
