//! Builtins and instructions that compilers leave as imports.

use cl_sys::*;

use super::template::Template;
use crate::client::{Context, object, output, scalar};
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

/// Runs `body`, in which `%f` is an import of this name and this type: the result, and then the parameters.
#[track_caller]
fn calling(name: &str, types: &str, body: &str, inputs: &[u64]) -> Vec<u64> {
    let (result, parameters) = types.split_once(' ').unwrap_or((types, ""));
    let parameter = |(index, ty)| format!("%p{index} = OpFunctionParameter {ty}\n");
    let parameters: String = parameters.split_whitespace().enumerate().map(parameter).collect();
    let declarations =
        format!("%type = OpTypeFunction {types}\n%f = OpFunction {result} None %type\n{parameters}OpFunctionEnd");
    let head = format!("OpDecorate %f LinkageAttributes \"{name}\" Import");
    Template { head: &head, declarations: &declarations, body }.map(inputs)
}

#[test]
fn builtins_that_take_pointers_are_supplied() {
    let body = |arguments| format!("%old = OpFunctionCall %long %f %own {arguments}\n%y = OpLoad %long %own");
    let inputs = [5, -5_i64 as u64, 0];
    let cases = [
        ("_Z8atom_incPU3AS1Vm", "%long %pointer", "", [6, -4, 1]),
        ("_Z8atom_maxPU3AS1Vll", "%long %pointer %long", "%id", [5, 1, 2]),
        ("_Z8atom_maxPU8CLglobalVmm", "%long %pointer %long", "%id", [5, -5, 2]),
        (
            "_Z25atomic_fetch_sub_explicitPU3AS1VU7_Atomicll12memory_order12memory_scope",
            "%long %pointer %long %int %int",
            "%id %0i %1i",
            [5, -6, -2],
        ),
    ];
    for (name, types, arguments, wanted) in cases {
        assert_eq!(calling(name, types, &body(arguments), &inputs), wanted.map(|number: i64| number as u64), "{name}");
    }
    // The second order repeats the fifth type that has been spelt.
    let name = "_Z39atomic_compare_exchange_strong_explicitPU3AS1VU7_AtomicmPU3AS1mm12memory_orderS4_";
    let body = "%same = OpFunctionCall %bool %f %own %own %id %0i %0i\n%y = OpLoad %long %own";
    assert_eq!(calling(name, "%bool %pointer %pointer %long %int %int", body, &inputs), [0, 1, 2]);
}

#[test]
fn builtins_that_take_images_are_supplied() {
    let module = assemble_spirv(
        r#"OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        OpDecorate %read LinkageAttributes "_Z11read_imagei14ocl_image2d_ro11ocl_samplerDv2_i" Import
        %void = OpTypeVoid
        %int = OpTypeInt 32 0
        %int2 = OpTypeVector %int 2
        %int4 = OpTypeVector %int 4
        %image = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
        %sampler = OpTypeSampler
        %edge = OpConstantSampler %sampler ClampToEdge 0 Nearest
        %nine = OpConstant %int 9
        %far = OpConstantComposite %int2 %nine %nine
        %pointer = OpTypePointer CrossWorkgroup %int4
        %read_type = OpTypeFunction %int4 %image %sampler %int2
        %kernel_type = OpTypeFunction %void %pointer %image
        %read = OpFunction %int4 None %read_type
        %a = OpFunctionParameter %image
        %b = OpFunctionParameter %sampler
        %c = OpFunctionParameter %int2
        OpFunctionEnd
        %k = OpFunction %void None %kernel_type
        %out = OpFunctionParameter %pointer
        %in = OpFunctionParameter %image
        %entry = OpLabel
        %texel = OpFunctionCall %int4 %read %in %edge %far
        OpStore %out %texel
        OpReturn
        OpFunctionEnd"#,
    );
    let (context, mut out) = (Context::new(), [0_i32; 4]);
    let image =
        context.image(CL_MEM_OBJECT_IMAGE2D, [CL_RGBA, CL_SIGNED_INT8], [2, 1, 1], &[1_i8, 2, 3, 4, -5, -6, -7, -8]);
    context.spirv(&module).unwrap().built("").kernel("k").run(1, [output(&mut out), object(&image)]);
    assert_eq!(out, [-5, -6, -7, -8]);
}

#[test]
fn instructions_and_intrinsics_may_be_calls() {
    let cases = [
        ("_Z33__spirv_BuiltInGlobalInvocationIdi", "%long %int", "%0i", [0, 1, 2]),
        ("_Z28__spirv_GlobalInvocationId_xv", "%long", "", [0, 1, 2]),
        ("_Z23__spirv_WorkgroupSize_yv", "%long", "", [1, 1, 1]),
        ("_Z17__spirv_GroupIAddiim", "%long %int %int %long", "%2i %1i %x", [5, 0, 1]),
        (
            "_Z18__spirv_AtomicIAddPU3AS1mN5__spv5Scope4FlagENS1_19MemorySemanticsMask4FlagEm",
            "%long %pointer %int %int %long",
            "%own %1i %0i %id",
            [5, -5, 1],
        ),
        ("_Z17__spirv_ocl_s_maxll", "%long %long %long", "%x %id", [5, 1, 2]),
        ("_Z17__spirv_ocl_u_maxmm", "%long %long %long", "%x %id", [5, -5, 2]),
        ("llvm.usub.sat.i64", "%long %long %long", "%x %id", [5, -6, 0]),
        ("llvm.fshr.i64", "%long %long %long %long", "%id %x %id", [5, -3, i64::MIN]),
        ("llvm.smin.i64", "%long %long %long", "%x %id", [0, -5, 1]),
    ];
    for (name, types, arguments, wanted) in cases {
        let found = calling(name, types, &format!("%y = OpFunctionCall %long %f {arguments}"), &[5, -5_i64 as u64, 1]);
        assert_eq!(found, wanted.map(|number: i64| number as u64), "{name}");
    }
    let narrowing = "%a = OpFunctionCall %char %f %x\n%y = OpSConvert %long %a";
    assert_eq!(calling("_Z26__spirv_SConvert_Rchar_satl", "%char %long", narrowing, &[5, 300]), [5, 127]);
    let barrier = "%next = OpPtrAccessChain %pointer %data %1i\n%y = OpLoad %long %next\n%b = OpFunctionCall %void %f %2i %2i %0i";
    assert_eq!(calling("_Z22__spirv_ControlBarrieriii", "%void %int %int %int", barrier, &[1, 2, 3]), [2; 3]);
}
