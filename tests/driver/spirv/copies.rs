//! Copies whose ranges overlap, against the host's `copy_within`.

use crate::client::{Context, output, scalar};
use crate::toolchain::assemble_spirv;

const BYTES: usize = 4096;

/// A kernel in which each item brings its bytes into the storage class, copies among them, and brings them back.
fn module(class: &str, is_generic: bool, size: usize, copy: &str) -> Vec<u8> {
    let variable = format!("%home = OpVariable %to_all {class}");
    let (outside, inside) = match class {
        "Workgroup" => (variable.as_str(), ""),
        "Function" => ("", variable.as_str()),
        _ => ("", "%home = OpCopyObject %to_all %own"),
    };
    let (source_class, cast) = if is_generic { ("Generic", "OpPtrCastToGeneric") } else { (class, "OpCopyObject") };
    assemble_spirv(&format!(
        r#"OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k" %ids
        OpExecutionMode %k LocalSize 1 1 1
        OpDecorate %ids BuiltIn GlobalLinearId
        %void = OpTypeVoid
        %byte = OpTypeInt 8 0
        %long = OpTypeInt 64 0
        %length = OpConstant %long {BYTES}
        %size = OpConstant %long {size}
        %all = OpTypeArray %byte %length
        %part = OpTypeArray %byte %size
        %to_buffer = OpTypePointer CrossWorkgroup %all
        %to_all = OpTypePointer {class} %all
        %to_byte = OpTypePointer {class} %byte
        %to_part = OpTypePointer {class} %part
        %to_source = OpTypePointer {source_class} %part
        %to_id = OpTypePointer Input %long
        %ids = OpVariable %to_id Input
        {outside}
        %k_type = OpTypeFunction %void %to_buffer %long %long %long
        %k = OpFunction %void None %k_type
        %buffer = OpFunctionParameter %to_buffer
        %to = OpFunctionParameter %long
        %from = OpFunctionParameter %long
        %count = OpFunctionParameter %long
        %entry = OpLabel
        %id = OpLoad %long %ids
        %own = OpPtrAccessChain %to_buffer %buffer %id
        {inside}
        OpCopyMemory %home %own
        %target_byte = OpAccessChain %to_byte %home %to
        %source_byte = OpAccessChain %to_byte %home %from
        %target = OpBitcast %to_part %target_byte
        %source_part = OpBitcast %to_part %source_byte
        %source = {cast} %to_source %source_part
        {copy}
        OpCopyMemory %own %home
        OpReturn
        OpFunctionEnd"#
    ))
}

#[test]
fn overlapping_ranges_are_moved() {
    let context = Context::new();
    let copies = [
        (28, "OpCopyMemory %target %source"),
        (3000, "OpCopyMemory %target %source"),
        (2400, "OpCopyMemorySized %target %source %size Aligned 4"),
        (77, "OpCopyMemorySized %target %source %count"),
    ];
    for (class, is_generic) in
        [("CrossWorkgroup", false), ("Workgroup", false), ("Function", false), ("Function", true)]
    {
        for (size, copy) in copies {
            let kernel = context.spirv(&module(class, is_generic, size, copy)).unwrap().built("").kernel("k");
            for (to, from) in [(4, 0), (0, 4), (8, 8), (24, 0), (1000, 4)] {
                let mut bytes: Vec<u8> = (0..20 * BYTES).map(|index| (index % 251) as u8).collect();
                let mut wanted = bytes.clone();
                wanted.chunks_mut(BYTES).for_each(|own| own.copy_within(from..from + size, to));
                kernel.run(20, [output(&mut bytes), scalar(to), scalar(from), scalar(size)]);
                assert!(bytes == wanted, "{copy} of {size} bytes from {from} to {to} in {class}");
            }
        }
    }
}
