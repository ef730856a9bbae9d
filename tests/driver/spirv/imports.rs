//! Builtins that the LLVM translator leaves as imports.

use cl_sys::*;

use crate::client::{Context, output, scalar};
use crate::toolchain::{assemble_spirv, clang_spirv};

#[test]
fn packed_dot_products_are_supplied() {
    let (a, b, accumulator) = (0x80ff_037f_u32, 0xfe81_7f02_u32, i32::MAX - 10_000);
    let (mut declarations, mut calls, mut wanted) = (String::new(), String::new(), Vec::new());
    for (signs, ty) in [("uu", "uint"), ("ss", "int"), ("us", "int"), ("su", "int")] {
        let name = format!("4x8packed_{signs}_{ty}");
        declarations +=
            &format!("{ty} OVERLOADED dot_{name}(uint, uint); {ty} OVERLOADED dot_acc_sat_{name}(uint, uint, {ty});");
        calls += &format!("*out++ = dot_{name}(a, b); *out++ = dot_acc_sat_{name}(a, b, ({ty})c);");
        let bytes = |word: u32, is_signed| {
            word.to_le_bytes().map(|byte| if is_signed { i64::from(byte as i8) } else { byte.into() })
        };
        let pairs = bytes(a, signs.starts_with('s')).into_iter().zip(bytes(b, signs.ends_with('s')));
        let dot: i64 = pairs.map(|(a, b)| a * b).sum();
        let most = if ty == "uint" { i64::from(u32::MAX) } else { i32::MAX.into() };
        wanted.extend([dot, (dot + i64::from(accumulator)).min(most)]);
    }
    let source = format!("{declarations} kernel void k(global long *out, uint a, uint b, int c) {{ {calls} }}");
    let (module, mut out) = (clang_spirv(&source, "-DOVERLOADED=__attribute__((overloadable))"), [0_i64; 8]);
    let program = Context::new().spirv(&module).unwrap().built("");
    program.kernel("k").run(1, [output(&mut out), scalar(a), scalar(b), scalar(accumulator)]);
    assert_eq!(out[..], wanted);
}

/// A kernel that stores what an import gives for the vectors `(-1, 2)` and `(3, -4)`.
fn caller_of(name: &str) -> Vec<u8> {
    assemble_spirv(&format!(
        r#"OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        OpDecorate %import LinkageAttributes "{name}" Import
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %int2 = OpTypeVector %int 2
        %pointer = OpTypePointer CrossWorkgroup %int2
        %import_type = OpTypeFunction %int2 %int2 %int2
        %kernel_type = OpTypeFunction %void %pointer
        %minus1 = OpConstant %int 0xffffffff
        %two = OpConstant %int 2
        %three = OpConstant %int 3
        %minus4 = OpConstant %int 0xfffffffc
        %a = OpConstantComposite %int2 %minus1 %two
        %b = OpConstantComposite %int2 %three %minus4
        %import = OpFunction %int2 None %import_type
        %x = OpFunctionParameter %int2
        %y = OpFunctionParameter %int2
        OpFunctionEnd
        %k = OpFunction %void None %kernel_type
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        %result = OpFunctionCall %int2 %import %a %b
        OpStore %out %result
        OpReturn
        OpFunctionEnd"#
    ))
}

#[test]
fn the_mangled_name_chooses_the_overload() {
    let (context, mut out) = (Context::new(), [0_i32; 2]);
    for (name, wanted) in [("_Z3maxDv2_iS_", [3, 2]), ("_Z3maxDv2_jS_", [-1, -4])] {
        context.spirv(&caller_of(name)).unwrap().built("").kernel("k").run(1, [output(&mut out)]);
        assert_eq!(out, wanted, "{name}");
    }
    for name in ["_Z3maxDv2_fS_", "_Z3maxDv2_iS0_", "_Z3maxDv0_iS_", "_Z3fooDv2_iS_", "_Z99max", "_Z1é", "_Z"] {
        let program = context.spirv(&caller_of(name)).unwrap();
        assert_eq!(program.build(""), CL_BUILD_PROGRAM_FAILURE, "{name}");
        assert!(program.log().contains(name), "{}", program.log());
    }
}

#[test]
fn another_module_may_define_the_import() {
    let (context, mut out) = (Context::new(), [0_i32; 2]);
    let parts = [
        context.spirv(&caller_of("_Z3maxDv2_iS_")).unwrap().compiled(""),
        context.source("int2 _Z3maxDv2_iS_(int2 a, int2 b) { return a * b; }").compiled(""),
    ];
    context.link("", &parts.each_ref()).0.kernel("k").run(1, [output(&mut out)]);
    assert_eq!(out, [-3, -8]);
}
